"""Finds the vehicles that are due to think about their routes, and their candidates, by the live travel times."""

from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from trafficsim.engine.jit.codes import NOTHING, NavigatorKind
from trafficsim.engine.jit.kernel import Array, Records, specialised
from trafficsim.engine.network.graph import Network
from trafficsim.engine.routing.candidates import CANDIDATE, CandidateSearch
from trafficsim.engine.routing.facts import describe
from trafficsim.engine.routing.live_times import LiveTimes
from trafficsim.engine.routing.rerouting import CONSULTATION, Round, consult, take_routes
from trafficsim.engine.state import TRIP, Routes, Traffic

ROUND_S, REFRESH_S = 5, 20
AT_ONCE = 4096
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
    def __init__(self, network: Network, traffic: Traffic, routes: Routes, settings: NavigatorSettings) -> None:
        self._network, self._settings, self.refreshed_tick = network, settings, 0
        self.only_routes_map_trips = settings.navigator == NavigatorKind.STATIC
        self.routed_until = 0  # in that case, the tick of the first round that isn't done
        self.picks = deque[Array]()  # a user's function's, for the batches of this round
        self.checks = deque[bytes]()  # and a learned navigator's checks, with its new routes
        searches_often = settings.navigator != NavigatorKind.LEARNED or settings.routes_map_trips_first
        self.times = times = LiveTimes(network, routes.router, searches_often=searches_often)
        width = 2 if settings.navigator <= NavigatorKind.LIVE else settings.candidates
        trails = np.zeros((width, len(times.router.trail)), np.int32)
        marks, self.notices = np.zeros(len(times.delays_s), np.uint8), np.zeros(len(times.delays_s), np.int64)
        savings = (settings.least_saving_s, settings.least_saving_share)
        self._scratch = CandidateSearch(
            times.costs_s,
            times.delays_s,
            times.is_blocked,
            self.notices,
            trails,
            marks,
            np.zeros(1, TRIP),
            *map(float, savings),
        )
        self._sumo_scratch = self._scratch._replace(least_saving_s=SUMO_SAVING_S, least_saving_share=0.0)
        self._listed, self._found = np.zeros(AT_ONCE, CONSULTATION), np.zeros((AT_ONCE, width), CANDIDATE)
        arguments = self.arguments(traffic, routes)
        self._consult: Any = specialised(consult, *arguments, Round(0, 0, 0, False), self._listed, self._found)
        self._take: Any = specialised(take_routes, *arguments, self._listed, self._found[0], np.zeros(0, bool))

    def consultations(
        self, traffic: Traffic, routes: Routes, until_tick: int, has_news: bool
    ) -> Iterator[tuple[Records, Records]]:
        """Yields batches of the trips due now or leaving before `until_tick`, each with a row of candidates."""
        tick, settings, count = int(traffic.region["tick"][0]), self._settings, AT_ONCE
        if tick >= self.refreshed_tick + REFRESH_S:
            self.times.refresh(traffic)
            has_news, self.refreshed_tick = True, tick
        if self.only_routes_map_trips:  # and nothing is left to choose
            self.route_ahead(traffic, routes, until_tick)
            return
        if settings.routes_map_trips_first:
            for rows in self._route_map_trips(traffic, routes, until_tick):
                routes.trips["consulted_tick"][rows] = NOTHING
        round_ = Round(int(settings.navigator), settings.every_s, until_tick, has_news, float(settings.share))
        while count == AT_ONCE:
            count = self._consult(*self.arguments(traffic, routes), round_, self._listed, self._found)
            listed, found = self._listed[:count], self._found[:count]
            if settings.navigator != NavigatorKind.LEARNED:
                options = routes.trips["options"]  # for the viewer
                options[listed["row"]] = NOTHING
                options[listed["row"], : found.shape[1]] = describe(found, np.maximum(listed["count"], 1))
                routes.trips["chosen"][listed["row"][listed["count"] < 2]] = 0
            yield listed, found

    def route_ahead(self, traffic: Traffic, routes: Routes, end_tick: int) -> None:
        """Does at once the rounds before this tick. Until then, nothing that a route depends on may change."""
        self._route_map_trips(traffic, routes, until_tick := end_tick + -end_tick % ROUND_S)
        self.routed_until = until_tick

    def take(self, traffic: Traffic, routes: Routes, listed: Records, chosen: Records) -> Array:
        """Put each vehicle on its chosen route. Returns which could still take theirs."""
        self._take(*self.arguments(traffic, routes), listed, chosen, is_taken := np.zeros(len(listed), bool))
        return is_taken

    def _route_map_trips(self, traffic: Traffic, routes: Routes, until_tick: int) -> list[Array]:
        """Gives the fastest route to each trip that is about to leave with none from its file. Returns their rows."""
        arguments = self._network, traffic, routes._replace(router=self.times.router), self._sumo_scratch
        round_ = Round(NavigatorKind.STATIC.value, self._settings.every_s, until_tick, False)
        routed, count = [], AT_ONCE
        while count == AT_ONCE:
            count = self._consult(*arguments, round_, self._listed, self._found)
            routed.append(self._listed["row"][:count].copy())
            if len(faster := (self._listed["count"][:count] > 1).nonzero()[0]):
                self.take(traffic, routes, self._listed.take(faster), self._found.take(faster, axis=0)[:, 1].copy())
        return routed

    def arguments(self, traffic: Traffic, routes: Routes) -> tuple[Any, ...]:
        return self._network, traffic, routes._replace(router=self.times.router), self._scratch
