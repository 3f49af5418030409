"""A training's learning curve, and the critic's calibration."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from trafficsim._util.figures import new_figure, save_figure
from trafficsim.engine.jit.codes import RoutePlan
from trafficsim.engine.jit.kernel import Array
from trafficsim.training.curve import CURVE_NAME
from trafficsim.training.navigator.experience import Experience

CALIBRATION_NAME = "calibration"
BANDS, FEWEST_IN_BAND = 10, 20


class GenerationPoint(NamedTuple):
    """How a generation does with the scenarios' own seeds, which it doesn't learn from. Means are over scenarios."""

    generation: int
    elapsed_s: float
    saved_s: float  # a trip, against `static`
    live_saved_s: float
    brier_score: float  # the mean square of the critic's errors
    constant_brier_score: float  # and of always telling the share that was timely
    thinking_share: float  # of the checks
    skills: int

    def __str__(self) -> str:
        return (
            f"Generation {self.generation}, {self.elapsed_s:,.0f} s: saves {self.saved_s:.1f} s a trip, where live "
            f"saves {self.live_saved_s:.1f}; thinks again at {self.thinking_share:.0%} of checks; {self.skills} skills"
        )


def scores_and_outcomes(lived: Experience) -> tuple[Array, Array]:
    """Each step's score, and whether its trip was timely."""
    return lived.steps["score"] / 100, np.repeat(lived.checks["is_timely"], lived.checks["steps"])


def measures_of(lived: Experience) -> tuple[float, float, float]:
    scores, is_timely = scores_and_outcomes(lived)
    return (
        float(np.mean((scores - is_timely) ** 2)),
        float(is_timely.var()),
        float(np.mean(lived.checks["action"] != RoutePlan.KEEP)),
    )


def draw_generations(folder: Path, points: Sequence[GenerationPoint]) -> None:
    columns = dict(zip(GenerationPoint._fields, zip(*points, strict=True), strict=True))
    panels_of: dict[str, dict[str, str | None]] = {
        "Saved a trip, against static (s)": {"saved_s": "learned", "live_saved_s": "live"},
        "The critic's Brier score": {"brier_score": "critic", "constant_brier_score": "a constant"},
        "Share of checks that think again": {"thinking_share": None},
        "Skills": {"skills": None},
    }
    with new_figure(rows=2, columns=2, sharex=True) as (figure, panels):
        for panel, (title, lines) in zip(panels, panels_of.items(), strict=True):
            for name, label in lines.items():
                panel.plot(columns["generation"], columns[name], marker=".", label=label)
            panel.set_title(title)
            panel.locator_params("x", integer=True)
        for panel in panels[:2]:
            panel.legend()
        figure.supxlabel("Generation")
        save_figure(figure, folder / CURVE_NAME, ("svg", "png"))


def draw_calibration(stem: Path, by_name: dict[str, Experience]) -> None:
    with new_figure(size_in=(5.5, 5.5)) as (figure, (panel,)):
        panel.plot([0, 1], [0, 1], color="grey", linestyle=":")
        for name, lived in by_name.items():
            _plot_bands(panel, name, *scores_and_outcomes(lived))
        panel.set(
            xlabel="The critic's score for a step", ylabel="Share of those trips that were timely", aspect="equal"
        )
        panel.legend()
        save_figure(figure, stem, ("svg", "png"))


def _plot_bands(panel: Axes, name: str, scores: Array, is_timely: Array) -> None:
    bands = np.minimum(scores * BANDS, BANDS - 1).astype(np.int64)
    counts, told, found = (np.bincount(bands, amounts, BANDS) for amounts in (None, scores, is_timely))
    shown = counts >= FEWEST_IN_BAND
    panel.plot(told[shown] / counts[shown], found[shown] / counts[shown], marker="o", label=name)
