"""When a vehicle consults its navigator, and how it is put on the route that was chosen. Runs between ticks."""

import numpy as np

from trafficsim.engine.jit.codes import NOTHING, Claim, Guidance, NavigatorKind, Occasion, RoadUser, Status
from trafficsim.engine.jit.kernel import Array, Record, Records, entry_point, kernel, phase, record, signed
from trafficsim.engine.jit.random import Purpose, uniform
from trafficsim.engine.network.graph import Network
from trafficsim.engine.routing.candidates import CandidateSearch
from trafficsim.engine.routing.diversions import follow_new_route
from trafficsim.engine.routing.planning import add_exit, drop_given_roads, meets_bar
from trafficsim.engine.routing.search import is_closed
from trafficsim.engine.state import EXIT_BITS, ONCE_MORE, Routes, Traffic

JAM_NEWS_EVERY_S = 60  # the least time between consultations about jams
ONCE_A_TRIP = 2**31 - 1  # in place of a draw's tick
TOO_LATE_M = 40.0  # this near the line, a vehicle considers only the exits that its lane allows

CONSULTATION = record(
    draw=np.float64,
    tick=np.int32,
    trip=np.int32,
    row=np.int32,
    slot=np.int32,  # NOTHING before the start
    jam=np.int32,  # the road that it has heard of, or NOTHING
    group=np.uint8,
    occasion=np.uint8,
    count=np.uint8,  # of its candidates
    is_taken=np.bool_,  # `live` has put it on the second
)


@kernel
def is_navigated(routes: Routes, trip: Record, navigator: int, share: float) -> bool:
    if trip.walk != NOTHING or trip.guidance == Guidance.INSTRUCTION:
        return False
    if navigator != NavigatorKind.STATIC and not _has_navigator(routes.seed, trip.number, share):
        return False
    if trip.guidance == Guidance.TIMES_AT_DEPARTURE:
        return True
    return bool(navigator != NavigatorKind.STATIC and routes.vehicle_types[trip.vehicle_type].road_user != RoadUser.BUS)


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
def occasion_of(scratch: CandidateSearch, trip: Record, jam: int, tick: int, every_s: int) -> int:
    """Why a vehicle consults now, or NOTHING. Initial vehicles are spread over the first interval."""
    if trip.consulted_tick == tick:
        return NOTHING
    if trip.was_diverted:
        return Occasion.INCIDENT.value
    if jam != NOTHING and jam != trip.heard_of and scratch.is_blocked[jam]:
        return Occasion.INCIDENT.value
    last_tick = trip.consulted_tick if trip.consulted_tick != NOTHING else trip.start_tick - trip.number % every_s
    if jam != NOTHING and jam != trip.heard_of and tick - last_tick >= min(JAM_NEWS_EVERY_S, every_s):
        return Occasion.JAM.value
    return Occasion.ROUTINE.value if tick - last_tick >= every_s else NOTHING


@kernel
def start_consultation(routes: Routes, consultation: Record, row: int, slot: int, occasion: int, tick: int) -> None:
    trip = routes.trips[row]
    trip.consulted_tick, trip.occasion, trip.chosen, trip.was_diverted = tick, occasion, NOTHING, False
    consultation.trip, consultation.row, consultation.slot = trip.number, row, slot
    consultation.group, consultation.occasion = trip.group, occasion
    consultation.tick, consultation.count, consultation.is_taken = tick, 0, False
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
    for index in range(len(listed)):
        is_taken[index] = take_route(network, traffic, routes, scratch, listed[index], chosen[index])


@phase
def take_route(
    network: Network, traffic: Traffic, routes: Routes, scratch: CandidateSearch, consultation: Record, route: Record
) -> bool:
    """Put a trip on its chosen route, unless that is now barred or its vehicle has left it."""
    row, slot = consultation.row, consultation.slot
    trip, stretch = routes.trips[row], scratch.trip[0]
    road = trip.road if row < traffic.region[0].next_row else route.first_road
    if slot != NOTHING:
        road = network.lanes[traffic.bodies[slot].lane].road
    scratch.trip[0] = trip
    if not _copy_remainder(routes, route, road, stretch) or meets_bar(routes, stretch, road):
        return False
    if slot == NOTHING:
        if trip.status != Status.WAITING or is_closed(routes.router, road, trip.plate, trip.signs_seen):
            return False
    else:
        car = traffic.bodies[slot]
        if car.arriving or (
            car.claim != Claim.NONE and network.movements[car.movement].way != stretch.route[0] % ONCE_MORE
        ):
            return False
    routes.trips[row] = stretch
    trip.detours += consultation.occasion != Occasion.DEPARTURE
    drop_given_roads(routes, trip)
    if slot == NOTHING:
        trip.road = road
    else:
        follow_new_route(network, traffic, routes, signed(slot))
    return True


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
