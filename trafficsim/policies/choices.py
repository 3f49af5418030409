"""A driver's answer, in the form that the decision table holds."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from trafficsim.engine.codes import ACTION_COUNT, NOTHING, Source

_UNUSED = (0.0,) * ACTION_COUNT


class Choice(NamedTuple):
    """A row of the engine's `CHOICE`."""

    action: int
    source: int
    cumulative: tuple[float, ...] = _UNUSED


def drawn(weights: Sequence[float], source: Source) -> Choice:
    """Each vehicle draws its own action, each tick."""
    possible = [action for action, weight in enumerate(weights) if weight > 0]
    if len(possible) == 1:
        return Choice(possible[0], source)
    sums = list(accumulate(weights))
    return Choice(NOTHING, source, tuple(total / sums[-1] for total in sums))


class Sighting(NamedTuple):
    """A packed situation and view, and how many vehicles wait for the answer."""

    situation: int
    view: int
    waiting: int
