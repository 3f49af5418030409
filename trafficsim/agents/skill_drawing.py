"""Draws a city's skills, each as a numbered arrow beside its roads."""

import textwrap
from collections import defaultdict
from collections.abc import Sequence
from itertools import count, cycle
from pathlib import Path

import numpy as np
from matplotlib.patheffects import withStroke

from trafficsim._util.colours import DISTINCT, YELLOW
from trafficsim._util.figures import new_figure
from trafficsim._util.terminal import escape_controls
from trafficsim._util.writing import writing
from trafficsim.agents.navigate.drawing import draw_streets, fit_axes, road_line_m
from trafficsim.agents.navigate.roads import RoadMap
from trafficsim.engine.jit.kernel import Array
from trafficsim.policies.routes.learned.skills import Skill

MOST_DRAWN = 40
LONGEST_LABEL = 40
GAP_SHARE = 0.011  # of the picture's width, between skills on one road
ABREAST_SHARE = 0.4  # of a usual road's length, which they take up at most, so that each stays by its own street


def draw_skills(road_map: RoadMap, skills: Sequence[Skill], title: str, file: Path) -> None:
    """The best come first, and only `MOST_DRAWN` are drawn."""
    drawn, colours = skills[:MOST_DRAWN], cycle(colour for colour in DISTINCT if colour != YELLOW)
    lines_m = [np.concatenate([road_line_m(road_map, road) for road in skill.roads]) for skill in drawn]
    shown_m = np.concatenate(lines_m) if road_map.city.map_details else road_map.places_m
    places, road_m = _places_abreast(drawn), np.median(road_map.lengths_mm) / 1000
    gap_m = min(GAP_SHARE * max(np.ptp(shown_m.real), np.ptp(shown_m.imag)), ABREAST_SHARE * road_m / (max(places) + 1))
    with new_figure(size_in=(10.5, 7.5)) as (figure, (axes,)):
        draw_streets(axes, road_map)
        for skill, line_m, place, colour in zip(drawn, lines_m, places, colours, strict=False):
            points_m = _to_the_right(line_m, (place + 0.7) * gap_m)
            name = textwrap.shorten(escape_controls(skill.name or "unnamed"), LONGEST_LABEL, placeholder="…")
            axes.plot(points_m.real, points_m.imag, color=colour, linewidth=2, label=f"{skill.number}  {name}")
            tip, before = ((point_m.real, point_m.imag) for point_m in points_m[:-3:-1])
            head = {"arrowstyle": "-|>", "color": colour, "shrinkA": 0, "shrinkB": 0, "linewidth": 0}
            axes.annotate("", tip, before, arrowprops=head | {"mutation_scale": 14})
            start_m, halo = points_m[0], [withStroke(linewidth=3, foreground="white")]
            label = {"color": colour, "size": 8, "weight": "bold", "ha": "center", "va": "center", "path_effects": halo}
            axes.text(start_m.real, start_m.imag, str(skill.number), label, zorder=5)
        fit_axes(axes, shown_m)
        axes.set_title(escape_controls(title) + f"; the best {MOST_DRAWN} are drawn" * (len(skills) > MOST_DRAWN))
        figure.legend(loc="outside right upper", fontsize=8)
        with writing(file):
            figure.savefig(file, dpi=110, bbox_inches="tight")


def _places_abreast(skills: Sequence[Skill]) -> list[int]:
    """For each, the place nearest to its roads that no earlier skill has on any of them."""
    taken, places = defaultdict[int, set[int]](set), []
    for skill in skills:
        places.append(next(place for place in count() if all(place not in taken[road] for road in skill.roads)))
        for road in skill.roads:
            taken[road].add(places[-1])
    return places


def _to_the_right(line_m: Array, offset_m: float) -> Array:
    """Points that are nearer together than the offset are dropped, since they would make loops."""
    points_m = [line_m[0]]
    for point_m in line_m[1:-1]:
        if min(abs(point_m - points_m[-1]), abs(point_m - line_m[-1])) > offset_m:
            points_m.append(point_m)
    points_m.append(line_m[-1])
    rights = np.exp(1j * (np.angle(np.diff(points_m)) - np.pi / 2))
    into, onward = np.append(rights[0], rights), np.append(rights, rights[-1])
    return np.asarray(points_m + offset_m * (into + onward) / np.maximum(1 + (into / onward).real, 0.5))
