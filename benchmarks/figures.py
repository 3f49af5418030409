"""A measured figure with its bar, and the timing of two rivals in turn."""

from collections.abc import Callable
from statistics import median
from typing import NamedTuple


class Figure(NamedTuple):
    what: str
    value: float
    least: float = 0
    most: float = float("inf")

    def is_met(self) -> bool:
        return self.least <= self.value <= self.most

    def __str__(self) -> str:
        bar = f"at least {self.least:g}" if self.least else f"at most {self.most:g}"
        if not self.least and self.most == float("inf"):
            return f"{self.value:8.2f}  {'no bar':21} {self.what}"
        return f"{self.value:8.2f}  {bar:13} {'met   ' if self.is_met() else 'MISSED'}  {self.what}"


def in_turn(rounds: int, one: Callable[[], float], other: Callable[[], float]) -> tuple[float, str]:
    """The median ratio of two speeds, and in words. `one` runs on each side of `other`, since the machine drifts."""
    ones, others = [one()], []
    for _ in range(rounds):
        others.append(other())
        ones.append(one())
    ratios = [(before + after) / 2 / between for before, after, between in zip(ones, ones[1:], others, strict=False)]
    speeds = f"{median(ones) / 1e6:.3g} and {median(others) / 1e6:.3g} million updates/s"
    return median(ratios), f"({speeds}; rounds {min(ratios):.3g} to {max(ratios):.3g})"
