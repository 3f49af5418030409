"""The facts about a candidate route. They are in bands, and beside the other candidates, so that questions repeat."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from trafficsim.engine.decisions.declaration import Facts, word
from trafficsim.engine.jit.codes import NOTHING, RoutePlan, names
from trafficsim.engine.jit.kernel import Array, Records
from trafficsim.engine.routing.candidates import JAM_S

SLOWER_S = (10, 60, 180)
MORE_TURNS = (1, 3)
LONGER_FACTOR = 1.15


@dataclass(frozen=True)
class RouteFacts:
    plan: str = word(names(RoutePlan), "Its present route, that route with a way round a jam, or a new one")
    time: str = word(
        ("quickest", "under_a_minute_slower", "minutes_slower", "far_slower"),
        "Against the quickest: within 10 s, up to 1 minute slower, up to 3, or more",
    )
    trouble: str = word(("none", "jam", "blocked"), "A road on it has a minute's delay, or has every lane blocked")
    turns: str = word(("fewest", "more", "many_more"), "Against the fewest: the same, 1 or 2 more, or 3 and over")
    length: str = word(("shortest", "longer"), "Whether it is over 15% longer than the shortest")


ROUTE_FACTS = Facts(RouteFacts, most_bits=15)  # a trip keeps its latest candidates' in 16 signed bits each


def describe(candidates: Records, counts: Array) -> Array:
    """The packed facts of each of (consultations, candidates), or NOTHING."""
    is_there, bit = np.arange(candidates.shape[1]) < counts[:, None], ROUTE_FACTS.bit

    def least(name: str) -> Array:
        return np.asarray(reduce(np.minimum, np.where(is_there, candidates[name], np.inf).T))[:, None]  # `min` is slow

    packed = (
        bit.plan * candidates["plan"].astype(np.int64)
        + bit.time * np.digitize(candidates["time_s"] - least("time_s"), SLOWER_S)
        + bit.trouble * np.maximum(candidates["worst_delay_s"] >= JAM_S, 2 * candidates["is_blocked"])
        + bit.turns * np.digitize(candidates["turns"] - least("turns"), MORE_TURNS)
        + bit.length * (candidates["length_m"] > LONGER_FACTOR * least("length_m"))
    )
    return np.where(is_there, packed, NOTHING)
