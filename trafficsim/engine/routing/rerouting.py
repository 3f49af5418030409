"""Lists the vehicles that consult their navigator, and puts them on the routes that it chose. Runs between ticks."""

from typing import Any, NamedTuple

import numpy as np

from trafficsim.engine.jit.codes import NOTHING, Body, Claim, Guidance, NavigatorKind, Occasion, RoadUser, Status
from trafficsim.engine.jit.kernel import Array, Record, Records, entry_point, kernel, record
from trafficsim.engine.jit.random import Purpose, uniform
from trafficsim.engine.network.graph import Network
from trafficsim.engine.routing.candidates import CandidateSearch, find_candidates, jam_ahead
from trafficsim.engine.routing.diversions import follow_new_route
from trafficsim.engine.routing.planning import add_exit, drop_given_roads, meets_bar
from trafficsim.engine.routing.search import is_closed
from trafficsim.engine.state import EXIT_BITS, ONCE_MORE, Routes, Traffic

JAM_NEWS_EVERY_S = 60  # the least time between consultations about jams
ONCE_A_TRIP = 2**31 - 1  # in place of a draw's tick
TOO_LATE_M = 40.0  # this near the line, a vehicle considers only the exits that its lane allows

CONSULTATION = record(
    draw=np.float64,
    trip=np.int32,
    row=np.int32,
    slot=np.int32,  # NOTHING before the start
    jam=np.int32,  # the road that it has heard of, or NOTHING
    group=np.uint8,
    occasion=np.uint8,
    count=np.uint8,  # of its candidates
)


class Round(NamedTuple):
    navigator: int
    every_s: int
    until_s: int  # trips that leave before this are planned now
    has_news: bool  # if not, vehicles on the road are skipped
    share: float = 1.0  # of the trips, which have the navigator


@entry_point
def consult(
    network: Network,
    traffic: Traffic,
    routes: Routes,
    scratch: CandidateSearch,
    round_: Round,
    listed: Records,
    found: Records,
) -> int:
    """List the trips that are due to consult, as many as fit, each with its candidates. Returns how many."""
    count, tick, trips = 0, traffic.region[0].tick, routes.trips
    only_faster, finds = round_.navigator <= NavigatorKind.LIVE, round_.navigator != NavigatorKind.LEARNED
    row = traffic.region[0].next_row
    while row < len(trips) and trips[row].depart_s < round_.until_s and count < len(listed):
        trip = trips[row]
        if trip.status == Status.WAITING and trip.consulted_tick == NOTHING and _is_navigated(routes, trip, round_):
            _start_consultation(routes, listed[count], row, NOTHING, Occasion.DEPARTURE.value, tick)
            listed[count].jam = jam_ahead(routes, scratch, trip, trip.road)
            if finds:
                listed[count].count = find_candidates(
                    network, routes, scratch, row, NOTHING, NOTHING, found[count], only_faster
                )
            count += 1
        row += 1
    for slot in range(traffic.regions[-1].end_slot * (round_.has_news and round_.navigator != NavigatorKind.STATIC)):
        car = traffic.bodies[slot]
        if car.kind != Body.VEHICLE or car.arriving or car.claim != Claim.NONE or count == len(listed):
            continue
        trip, lane = trips[car.row], network.lanes[car.lane]
        jam = jam_ahead(routes, scratch, trip, lane.road)
        occasion = _occasion(scratch, trip, jam, tick, round_)
        if occasion != NOTHING and _is_navigated(routes, trip, round_):
            _start_consultation(routes, listed[count], car.row, slot, occasion, tick)
            listed[count].jam = trip.heard_of = jam
            fixed: Any = np.int64(car.lane) if lane.length_m - car.position_m < TOO_LATE_M else NOTHING
            if finds:
                listed[count].count = find_candidates(
                    network, routes, scratch, car.row, lane.road, fixed, found[count], only_faster
                )
            count += 1
    return count


@kernel
def _is_navigated(routes: Routes, trip: Record, round_: Round) -> bool:
    if trip.walk != NOTHING or trip.guidance == Guidance.INSTRUCTION:
        return False
    if round_.navigator != NavigatorKind.STATIC and not _has_navigator(routes.seed, trip.number, round_.share):
        return False
    if trip.guidance == Guidance.TIMES_AT_DEPARTURE:
        return True
    return bool(
        round_.navigator != NavigatorKind.STATIC and routes.vehicle_types[trip.vehicle_type].road_user != RoadUser.BUS
    )


@kernel
def _has_navigator(seed: int, trip: int, share: float) -> bool:
    """A trip that has one at some share has one at any larger share."""
    return uniform(seed, trip, ONCE_A_TRIP, Purpose.NAVIGATOR) < share


def have_navigators(numbers: Array, seed: int, share: float) -> Array:
    """Which of these trips are among the navigator's share."""
    have = np.ones(len(numbers), bool)
    if share < 1:
        _draw_navigators(numbers.astype(np.int64), seed, float(share), have)
    return have


@entry_point
def _draw_navigators(numbers: Array, seed: int, share: float, have: Array) -> None:
    for place in range(len(numbers)):
        have[place] = _has_navigator(seed, numbers[place], share)


@kernel
def _occasion(scratch: CandidateSearch, trip: Record, jam: int, tick: int, round_: Round) -> int:
    """Why a vehicle consults now, or NOTHING. Initial vehicles are spread over the first interval."""
    if trip.consulted_tick == tick:
        return NOTHING
    if trip.was_diverted:
        return Occasion.INCIDENT.value
    if jam != NOTHING and jam != trip.heard_of and scratch.is_blocked[jam]:
        return Occasion.INCIDENT.value
    last_tick = (
        trip.consulted_tick if trip.consulted_tick != NOTHING else trip.start_tick - trip.number % round_.every_s
    )
    if jam != NOTHING and jam != trip.heard_of and tick - last_tick >= min(JAM_NEWS_EVERY_S, round_.every_s):
        return Occasion.JAM.value
    return Occasion.ROUTINE.value if tick - last_tick >= round_.every_s else NOTHING


@kernel
def _start_consultation(routes: Routes, consultation: Record, row: int, slot: int, occasion: int, tick: int) -> None:
    trip = routes.trips[row]
    trip.consulted_tick, trip.occasion, trip.chosen, trip.was_diverted = tick, occasion, NOTHING, False
    consultation.trip, consultation.row, consultation.slot = trip.number, row, slot
    consultation.group, consultation.occasion = trip.group, occasion
    consultation.draw = uniform(routes.seed, trip.number, tick, Purpose.NAVIGATOR)


@entry_point
def take_routes(
    network: Network,
    traffic: Traffic,
    routes: Routes,
    scratch: CandidateSearch,
    listed: Records,
    chosen: Records,
    is_taken: Array,
) -> None:
    """Put trips on their chosen routes, unless a route is now barred or its vehicle has left it."""
    for index in range(len(listed)):
        row, slot, route = listed[index].row, listed[index].slot, chosen[index]
        trip, stretch = routes.trips[row], scratch.trip[0]
        is_queued = row < traffic.region[0].next_row
        road = (
            network.lanes[traffic.bodies[slot].lane].road
            if slot != NOTHING
            else trip.road
            if is_queued
            else route.first_road
        )
        scratch.trip[0] = trip
        is_taken[index] = _copy_remainder(routes, route, road, stretch) and not meets_bar(routes, stretch, road)
        if slot == NOTHING:
            is_open = not is_closed(routes.router, road, trip.plate, trip.signs_seen)
            is_taken[index] &= trip.status == Status.WAITING and is_open
        elif is_taken[index]:
            car = traffic.bodies[slot]
            is_free = car.claim == Claim.NONE or network.movements[car.movement].way == stretch.route[0] % ONCE_MORE
            is_taken[index] = is_free and not car.arriving
        if is_taken[index]:
            routes.trips[row] = stretch
            trip.detours += listed[index].occasion != Occasion.DEPARTURE
            drop_given_roads(routes, trip)
            if slot == NOTHING:
                trip.road = road
            else:
                follow_new_route(network, traffic, routes, slot)


@kernel
def _copy_remainder(routes: Routes, route: Record, road: int, stretch: Record) -> bool:
    """Copy the route from this road on into `stretch`. Returns whether the road is on the route."""
    here, is_on_it, stretch.run, stretch.runs = route.first_road, False, 0, 0
    for run in route.route[: route.runs]:
        for _ in range(1 + (run >> EXIT_BITS)):
            is_on_it |= here == road
            if is_on_it:
                add_exit(stretch, run % ONCE_MORE)
            is_an_exit = run % ONCE_MORE < routes.router.links.shape[1]
            here = routes.router.links[here, run % ONCE_MORE].onward if is_an_exit else NOTHING
            if here == NOTHING:  # only a damaged journal has such a route
                return False
    return is_on_it or (route.runs == 0 and here == road)
