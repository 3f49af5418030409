"""The manual's figures, in one style."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

FOLDER = Path(__file__).parents[1] / "docs" / "figures"
# Okabe and Ito's, which colour-blind people can tell apart.
BLUE, ORANGE, GREEN, RED, PURPLE, GREY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#666666"


@contextmanager
def figure(name: str, panels: int = 1) -> Iterator[Any]:
    """Gives the axes, and saves them afterwards."""
    drawing = Figure(figsize=(2 + 4.6 * panels, 4.2), layout="constrained")
    axes = drawing.subplots(1, panels)
    yield axes
    for each in drawing.axes:
        each.spines[["top", "right"]].set_visible(False)
        each.grid(alpha=0.25)
        if each.get_legend_handles_labels()[0]:
            each.legend(frameon=False, fontsize="small")
    FOLDER.mkdir(exist_ok=True)
    drawing.savefig(FOLDER / f"{name}.png", dpi=110, metadata={"Software": None})
