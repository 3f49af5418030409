"""A tuning's learning curve, with a point for each round."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trafficsim._util.figures import new_figure, save_figure
from trafficsim.training.curve import CURVE_NAME


class RoundPoint(NamedTuple):
    """Agreements are shares of the questions, or of the decisions where they are by use."""

    round: int
    steps: int
    elapsed_s: float
    cpu_s: float
    questions: int
    agreement: float | None
    agreement_by_use: float | None
    kept_out_questions: int
    kept_out_agreement: float | None
    kept_out_agreement_by_use: float | None
    success_rate: float | None
    teacher_success_rate: float | None
    red_lights_per_crossing: float | None

    def __str__(self) -> str:
        parts = [f"agrees on {self.agreement or 0:.1%} of {self.questions:,} questions"]
        if self.kept_out_agreement is not None:
            parts.append(f"on {self.kept_out_agreement:.1%} of {self.kept_out_questions:,} kept out")
        on_time = "" if self.success_rate is None else f"; {self.success_rate:.1%} of trips on time"
        if self.teacher_success_rate is not None:
            on_time += f", against the teacher's {self.teacher_success_rate:.1%}"
        return f"Round {self.round}, {self.elapsed_s:,.0f} s: {', and '.join(parts)}{on_time}"


_PANELS = {
    "Questions answered as the teacher does (%)": {"agreement": "Trained on", "kept_out_agreement": "Kept out"},
    "Trips on time (%)": {"success_rate": "Student", "teacher_success_rate": "Teacher, on the same trips"},
}


def draw_curve(folder: Path, points: Sequence[RoundPoint]) -> None:
    with new_figure(columns=2, size_in=(9, 3.2), sharex=True) as (figure, panels):
        for panel, (title, lines) in zip(panels, _PANELS.items(), strict=True):
            for (name, label), marker in zip(lines.items(), "ox", strict=True):
                values = 100 * np.array([getattr(point, name) for point in points], float)
                panel.plot([point.round for point in points], values, marker=marker, label=label)
            panel.set(title=title, xlabel="Round")
            panel.set_ylim(top=min(panel.get_ylim()[1], 100.5))
            panel.locator_params(axis="x", integer=True, min_n_ticks=1)
            panel.legend()
        save_figure(figure, folder / CURVE_NAME, ("svg", "png"))
