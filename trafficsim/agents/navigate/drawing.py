"""Draws a journey: the streets, the route, and the places that shaped it."""

import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from trafficsim._util.colours import BLACK, BLUE, GREEN, ORANGE, PURPLE, SKY, VERMILION, YELLOW
from trafficsim._util.figures import new_figure
from trafficsim._util.terminal import escape_controls
from trafficsim.agents.navigate.journey import Journey
from trafficsim.agents.navigate.places import Place
from trafficsim.agents.navigate.roads import RoadMap
from trafficsim.engine.jit.kernel import Array

MARGIN_M = 200  # shown around the route and its places
TITLE_LETTERS = 85


def draw(road_map: RoadMap, journey: Journey, file: Path) -> None:
    outcome = journey.plans[-1].outcome
    with new_figure(size_in=(7.5, 8)) as (figure, (axes,)):
        draw_streets(axes, road_map)
        given_up = {road for plan in journey.plans[:-1] for road in plan.outcome.roads} - set(journey.roads)
        _roads(axes, road_map, journey.roads, color=BLUE, linewidth=3, label="route", zorder=3)
        _roads(axes, road_map, given_up, color=SKY, linewidth=2, linestyle=":", label="given up")
        _roads(axes, road_map, journey.closed, color=BLACK, linewidth=4, label="closed")
        shown = {road_map.ends[road] for road in (*journey.roads, *given_up)}
        if wanted := outcome.constraints:
            markers = [("start", wanted.start, GREEN, "o"), ("goal", wanted.goal, PURPLE, "s")]
            markers += [("via", place, ORANGE, "D") for place in wanted.via]
            markers += [("avoid", place, VERMILION, "X") for place in wanted.avoid]
            markers += [("skill", place, YELLOW, "") for place in journey.skills if place not in wanted.via]
            for role, place, colour, marker in markers:
                _place(axes, road_map, place, escape_controls(f"{role}: {place.name}"), colour, marker)
                shown |= place.junctions
            figure.legend(loc="outside lower center", ncols=3)
        fit_axes(axes, road_map.places_m[sorted(shown)] if shown else road_map.places_m)
        titles = f'"{outcome.sentence}"', journey.summary(road_map)
        axes.set_title("\n".join(textwrap.fill(escape_controls(title), TITLE_LETTERS) for title in titles))
        figure.savefig(file, dpi=130)


def draw_streets(axes: Axes, road_map: RoadMap) -> None:
    _roads(axes, road_map, np.flatnonzero(road_map.is_drivable).tolist(), color="#d0d0d0", linewidth=1)


def _place(axes: Axes, road_map: RoadMap, place: Place, label: str, colour: str, marker: str) -> None:
    if place.roads:
        _roads(axes, road_map, place.roads, color=colour, linewidth=7, label=label, zorder=1)
    else:
        places_m = road_map.places_m[sorted(place.junctions)]
        axes.scatter(places_m.real, places_m.imag, 90, colour, marker=marker, label=label, zorder=4, edgecolors="white")


def _roads(axes: Axes, road_map: RoadMap, roads: Iterable[int], **style: Any) -> None:
    lines = [np.column_stack([line_m.real, line_m.imag]) for line_m in (road_line_m(road_map, road) for road in roads)]
    if lines:
        axes.add_collection(LineCollection(lines, capstyle="round", **style))


def road_line_m(road_map: RoadMap, road: int) -> Array:
    city, ends_m = road_map.city, road_map.places_m[[road_map.starts[road], road_map.ends[road]]]
    if not city.map_details:
        return np.asarray(ends_m)
    lane_m = city.map_details.lane_lines.line(city.network.roads["first_lane"][road])
    return np.concatenate([ends_m[:1], lane_m, ends_m[1:]])


def fit_axes(axes: Axes, places_m: Array) -> None:
    axes.set_xlim(places_m.real.min() - MARGIN_M, places_m.real.max() + MARGIN_M)
    axes.set_ylim(places_m.imag.min() - MARGIN_M, places_m.imag.max() + MARGIN_M)
    axes.set(aspect="equal", xlabel="metres east", ylabel="metres north")
    axes.grid(False)
