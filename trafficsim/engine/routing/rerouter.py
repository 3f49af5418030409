"""Keeps the arrays for the navigator's rounds, and hands over the consultations that those list."""

from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from trafficsim.engine.jit.batched_calls import Call
from trafficsim.engine.jit.codes import NOTHING, NavigatorKind
from trafficsim.engine.jit.kernel import Array, Records, address_of, specialised
from trafficsim.engine.network.graph import Network
from trafficsim.engine.routing.candidates import CANDIDATE, CandidateSearch
from trafficsim.engine.routing.facts import describe
from trafficsim.engine.routing.live_times import LiveTimes
from trafficsim.engine.routing.rerouting import CONSULTATION, take_routes
from trafficsim.engine.routing.rounds import (
    ROUND,
    AdvancingWithRounds,
    Rounds,
    advance_city_with_rounds,
    advance_with_rounds,
    do_round,
)
from trafficsim.engine.state import TRIP, Routes, Traffic
from trafficsim.engine.tick import Advancing, advance

AT_ONCE = 4096  # consultations. A journal has a function's picks in batches of this many
SUMO_SAVING_S = 0.01  # a map's trip with no route takes the fastest, however narrowly


class NavigatorSettings(NamedTuple):
    navigator: NavigatorKind
    every_s: int
    candidates: int
    least_saving_s: float
    least_saving_share: float
    share: float = 1
    routes_map_trips_first: bool = False  # as with no navigator, which then starts from that route


class Rerouter:
    def __init__(self, network: Network, arguments: Sequence[tuple[Any, ...]], settings: NavigatorSettings) -> None:
        """`arguments` are those of `advance`, for each region."""
        self._network, self._settings = network, settings
        self.chooses_by_itself = settings.navigator <= NavigatorKind.LIVE  # so the engine does the rounds as it goes
        self.picks = deque[Array]()  # a user's function's, for the batches of this round
        self.checks = deque[bytes]()  # and a learned navigator's checks, with its new routes
        searches_often = settings.navigator != NavigatorKind.LEARNED or settings.routes_map_trips_first
        self.times = LiveTimes(network, [each[2].router for each in arguments], searches_often=searches_often)
        self.notices, self._progress = np.zeros(len(network.roads), np.int64), np.zeros(len(arguments), ROUND)
        self._rounds = [self._new_rounds(number, each[2]) for number, each in enumerate(arguments)]
        self._collected: list[tuple[Records, Records]] = []
        (_, traffic, routes, *_), rounds = arguments[0], self._rounds[0]
        self._do_round: Any = specialised(do_round, traffic, rounds)
        if self.chooses_by_itself:
            self._addresses = address_of(advance, *arguments[0], 0), address_of(do_round, traffic, rounds)
            self._advance: Any = specialised(advance_with_rounds, self._addresses, *arguments[0], rounds, 0, 0)
        else:
            outputs = rounds.listed, rounds.found[0], np.zeros(0, bool)
            self._take: Any = specialised(take_routes, *self.arguments(traffic, routes), *outputs)

    @property
    def next_tick(self) -> int:
        """When the next round is due."""
        return int(self._progress["next_tick"][0])

    @property
    def refreshed_tick(self) -> int:
        return int(self._progress["refreshed_tick"][0])

    def advance(self, number: int, arguments: tuple[Any, ...], until_tick: int, rounds_end_tick: int) -> None:
        """As `tick.advance` for one region, with the rounds that are due before a tick. Call `finish_round` next."""
        self._advance(self._addresses, *arguments, self._rounds_of(number, arguments[2]), until_tick, rounds_end_tick)

    def advancing_call(self, city: Advancing, arguments: tuple[Any, ...]) -> Call:
        """`advance`, as a batched call."""
        rounds = self._rounds_of(0, city.routes)
        address = address_of(advance_with_rounds, self._addresses, *arguments, rounds, 0, 0)
        return advance_city_with_rounds, AdvancingWithRounds(address, self._addresses[1], city, rounds)

    def begin_round(self, *, has_news: bool) -> None:
        """Call `do_round` for each region next, and then `finish_round`."""
        self._progress["has_news"] = has_news

    def do_round(self, number: int, traffic: Traffic, routes: Routes) -> None:
        self._do_round(traffic, self._rounds_of(number, routes))

    def finish_round(self, do_round_on_threads: Callable[[], None]) -> None:
        while self._progress["is_begun"][0]:
            self._collect()
            do_round_on_threads()

    def consultations(self, trips: Records) -> list[tuple[Records, Records]]:
        """Those since the last call, in batches, each with a row of candidates. Their order is that of one thread."""
        self._collect()
        if not self._collected:
            return []
        (listed, found), *more = self._collected
        if more:
            listed, found = (_joined(arrays) for arrays in zip(*self._collected, strict=True))
            is_new = listed["slot"] == NOTHING
            order = np.lexsort((np.where(is_new, listed["row"], listed["slot"]), ~is_new, listed["tick"]))
            listed, found = listed.take(order), found.take(order, axis=0)
        self._collected = []
        if self._settings.navigator != NavigatorKind.LEARNED:
            options = trips["options"]  # for the viewer
            options[listed["row"]] = NOTHING
            options[listed["row"], : found.shape[1]] = describe(found, np.maximum(listed["count"], 1))
        return [(listed[at : at + AT_ONCE], found[at : at + AT_ONCE]) for at in range(0, len(listed), AT_ONCE)]

    def take(self, traffic: Traffic, routes: Routes, listed: Records, chosen: Records) -> Array:
        """Put each vehicle on its chosen route. Returns which could still take theirs."""
        self._take(*self.arguments(traffic, routes), listed, chosen, is_taken := np.zeros(len(listed), bool))
        return is_taken

    def arguments(self, traffic: Traffic, routes: Routes) -> tuple[Any, ...]:
        rounds = self._rounds_of(0, routes)
        return self._network, traffic, rounds.routes, rounds.search

    def _rounds_of(self, number: int, routes: Routes) -> Rounds:
        """The trips' arrays are replaced as they grow."""
        rounds = self._rounds[number]
        if (
            rounds.routes.trips is not routes.trips
            or rounds.routes.vias is not routes.vias
            or routes.has_bars != rounds.routes.has_bars
        ):
            rounds = self._rounds[number] = rounds._replace(routes=routes._replace(router=rounds.routes.router))
        return rounds

    def _collect(self) -> None:
        for rounds, count in zip(self._rounds, self._progress["count"].tolist(), strict=True):
            if count:
                self._collected.append((_joined([rounds.listed[:count]]), _joined([rounds.found[:count]])))
        self._progress["count"] = 0

    def _new_rounds(self, number: int, routes: Routes) -> Rounds:
        settings, times, router = self._settings, self.times, self.times.routers[number]
        width = 2 if self.chooses_by_itself else settings.candidates
        search = CandidateSearch(
            times.costs_s,
            times.delays_s,
            times.is_blocked,
            self.notices,
            trails=np.zeros((width, len(router.trail)), np.int32),
            on_candidates=np.zeros(len(times.delays_s), np.uint8),
            trip=np.zeros(1, TRIP),
            least_saving_s=float(settings.least_saving_s),
            least_saving_share=float(settings.least_saving_share),
        )
        return Rounds(
            self._progress,
            self._network,
            routes._replace(router=router),
            times.costs[number],
            search,
            map_search=search._replace(least_saving_s=SUMO_SAVING_S, least_saving_share=0.0),
            listed=np.zeros(AT_ONCE, CONSULTATION),
            found=np.zeros((AT_ONCE, width), CANDIDATE),
            navigator=int(settings.navigator),
            every_s=settings.every_s,
            share=float(settings.share),
            routes_map_trips=settings.routes_map_trips_first or settings.navigator == NavigatorKind.STATIC,
        )


def _joined(parts: Sequence[Records]) -> Records:
    """A copy of them, end to end. It is made as bytes, since numpy copies records field by field."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)
