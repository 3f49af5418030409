"""The routes that a vehicle can choose among: its own, its own with a way round a jam, and different ones."""

from typing import NamedTuple

import numpy as np

from trafficsim.engine.jit.codes import FAR_M, NOTHING, RoutePlan, Side, Turn, Via
from trafficsim.engine.jit.kernel import Array, Record, Records, by_pointer, kernel, phase, record
from trafficsim.engine.network.graph import Network
from trafficsim.engine.routing.planning import add_exit, extend_trail, is_passed, plan_route
from trafficsim.engine.routing.search import NEVER_MS, add_to_frontier, begin_search, in_ms, run_search
from trafficsim.engine.state import EXIT_BITS, ONCE_MORE, STRETCH_RUNS, Routes

JAM_S = 60.0  # a road with this much delay is jammed
JAM_HORIZON_ROADS = 12  # how far along its route a vehicle hears of a jam
DIFFERENT_SHARE = 0.25  # the least share of a candidate's length that is off each other one
DETOUR_FACTOR, DETOUR_S = 1.5, 60.0  # a candidate takes at most this x the fastest, plus that
PENALTY_FACTOR, TURN_S, OUT_OF_REACH_S = 1.6, 60.0, 3600.0
NEW_ROADS_NOTED = 8

CANDIDATE = record(
    time_s=np.float32,  # these three are from the end of the vehicle's road, or from its origin
    length_m=np.float32,
    turns=np.int32,
    worst_delay_s=np.float32,
    notices=np.int64,  # those in force on any of its roads
    first_road=np.int32,
    new_roads=(np.int32, NEW_ROADS_NOTED),  # the first that aren't on its own route, or NOTHING
    links=np.int32,
    is_blocked=np.bool_,
    plan=np.uint8,
    runs=np.uint8,
    route=(np.uint8, STRETCH_RUNS),
)


@by_pointer
class CandidateSearch(NamedTuple):
    """The roads' live times, and scratch arrays. The `Routes` passed with it must have the live router."""

    costs_s: Array
    delays_s: Array
    is_blocked: Array
    notices: Array
    trails: Array  # for each candidate
    on_candidates: Array  # for each road, a bit for each
    trip: Records  # one row, to plan with
    least_saving_s: float  # `live` leaves a route for no less than both
    least_saving_share: float


@phase
def find_candidates(
    network: Network,
    routes: Routes,
    scratch: CandidateSearch,
    row: int,
    road: int,
    lane: int,
    found: Records,
    only_faster: bool,
) -> int:
    """Fill `found`, and return the count. `road` is NOTHING before the start; `lane`, while it can be changed."""
    trip = routes.trips[row]
    first_road = trip.road if road == NOTHING else road
    if not trace_own_route(network, routes, scratch, row, first_road):
        return 0
    count = _add(network, routes, scratch, found, 0, first_road, road, RoutePlan.KEEP.value)
    if lane != NOTHING:
        _penalise_other_lanes_exits(network, routes, lane)
    if only_faster:
        enough_s = found[0].time_s - max(scratch.least_saving_s, scratch.least_saving_share * found[0].time_s)
        routes.router.search[0].limit_ms = in_ms(enough_s)
        for place in scratch.trails[0, : found[0].links]:
            routes.router.search[0].limit_ms += 1000 * _link(routes, place).penalty_s
        start = plan_fastest(network, routes, scratch, row, road, 0.0)
        routes.router.search[0].limit_ms = NEVER_MS
        count += start != NOTHING and _describe(network, routes, scratch, found, 1, start, road) < enough_s
    else:
        count = _add_others(network, routes, scratch, row, road, found)
    _restore_costs(routes, scratch, found, count, road)
    return count


@kernel
def _add_others(network: Network, routes: Routes, scratch: CandidateSearch, row: int, road: int, found: Records) -> int:
    """Try the fastest route, a repair, the route with fewest turns, and the fastest that avoids those three."""
    count, longest_s = 1, FAR_M
    for attempt in range(4):
        if count == len(found):
            break
        if attempt == 1:
            start = _repair(routes, scratch, row, found[0])
        else:
            for earlier in range(count * (attempt == 3)):
                for place in scratch.trails[earlier, : found[earlier].links]:
                    _link(routes, place).cost_s = max(
                        _link(routes, place).cost_s, scratch.costs_s[place] * PENALTY_FACTOR
                    )
            start = plan_fastest(network, routes, scratch, row, road, TURN_S * (attempt == 2))
        if start == NOTHING:
            continue
        time_s = _describe(network, routes, scratch, found, count, start, road)
        longest_s = min(longest_s, DETOUR_FACTOR * time_s + DETOUR_S)
        avoids_jam = found[0].worst_delay_s >= JAM_S > found[count].worst_delay_s or time_s < found[0].time_s - JAM_S
        least_share = 1e-6 if attempt == 1 or (attempt == 0 and avoids_jam) else DIFFERENT_SHARE
        if time_s <= longest_s and _new_share(network, routes, scratch, found, count) >= least_share:
            plan = RoutePlan.REPAIR.value if attempt == 1 else RoutePlan.AFRESH.value
            count = _add(network, routes, scratch, found, count, start, road, plan)
    return count


@kernel
def jam_ahead(routes: Routes, scratch: CandidateSearch, trip: Record, road: int) -> int:
    """The first jammed road among the next few of a trip's route, or NOTHING."""
    seen = 0
    for run in trip.route[trip.run : trip.runs]:
        for _ in range(1 + (run >> EXIT_BITS)):
            road, seen = routes.router.links[road, run % ONCE_MORE].onward, seen + 1
            if road == NOTHING or seen > JAM_HORIZON_ROADS:
                return NOTHING
            if scratch.delays_s[road] >= JAM_S:
                return int(road)
    return NOTHING


@kernel
def _link(routes: Routes, place: int) -> Record:
    return routes.router.links[place // routes.router.links.shape[1], place % routes.router.links.shape[1]]


@phase
def trace_own_route(network: Network, routes: Routes, scratch: CandidateSearch, row: int, road: int) -> bool:
    """Put the trip's stored route in the trail, then the fastest way on from there. False if there is none."""
    router, search, trip = routes.router, routes.router.search[0], scratch.trip[0]
    scratch.trip[0], search.passed, search.skips_given = routes.trips[row], 0, False
    _pass_vias(network, routes, trip, road)
    for run in trip.route[trip.run : trip.runs]:
        for _ in range(min(1 + (run >> EXIT_BITS), len(router.trail) - search.passed)):
            router.trail[search.passed], search.passed = (
                road * router.links.shape[1] + run % ONCE_MORE,
                search.passed + 1,
            )
            road = router.links[road, run % ONCE_MORE].onward
            if road == NOTHING:
                return False
            _pass_vias(network, routes, trip, road)
    is_there = trip.next_via == trip.end_via and network.roads[road].end == trip.destination
    return bool(is_there or plan_route(network, routes, trip, road, False, 0, trip.plate)[0] != NOTHING)


@kernel
def _pass_vias(network: Network, routes: Routes, trip: Record, road: int) -> None:
    while trip.next_via < trip.end_via:
        if not is_passed(routes.vias[trip.next_via], network.lanes[network.roads[road].first_lane]):
            break
        trip.next_via += 1


@phase
def plan_fastest(network: Network, routes: Routes, scratch: CandidateSearch, row: int, road: int, turn_s: float) -> int:
    """Put the fastest route in the trail. Returns its first road, or NOTHING."""
    search, trip = routes.router.search[0], scratch.trip[0]
    scratch.trip[0], search.passed, search.skips_given, search.turn_ms = routes.trips[row], 0, True, in_ms(turn_s)
    start = plan_route(network, routes, trip, road, False, 0, trip.plate)[0]
    search.turn_ms = 0
    return start


@phase
def _repair(routes: Routes, scratch: CandidateSearch, row: int, own: Record) -> int:
    """Put in the trail the trip's own route with a way round the jam. Returns its first road, or NOTHING."""
    router, search, trip, trail = routes.router, routes.router.search[0], routes.trips[row], scratch.trails[0]
    for via in routes.vias[trip.next_via : trip.end_via]:
        if via.kind == Via.JUNCTION or (via.kind == Via.ROAD and via.junction != trip.destination):
            return NOTHING  # the way round might miss it
    rejoin = NOTHING
    for index in range(min(own.links, JAM_HORIZON_ROADS)):
        if scratch.delays_s[_link(routes, trail[index]).onward] >= JAM_S and (rejoin == NOTHING or index <= rejoin):
            rejoin = min(index + 2, own.links - 1)
    if rejoin == NOTHING:
        return NOTHING
    goal = _link(routes, trail[rejoin]).onward
    begin_search(router, goal, goal + 1)
    search.extra_ms[Turn.LEFT.value] = search.extra_ms[Turn.RIGHT.value] = 0
    add_to_frontier(router, own.first_road, 0, NOTHING, 0)
    road, taken, search.passed = run_search(router), 0, 0
    if road == NOTHING:
        return NOTHING
    while router.visits[road].came_from != NOTHING:
        router.exits_taken[taken], road, taken = router.visits[road].came_by, router.visits[road].came_from, taken + 1
    extend_trail(router, road, taken)
    for index in range(rejoin + 1, min(own.links, rejoin + 1 + len(router.trail) - search.passed)):
        router.trail[search.passed], search.passed = trail[index], search.passed + 1
    return int(road)


@phase
def _describe(
    network: Network, routes: Routes, scratch: CandidateSearch, found: Records, number: int, start: int, road: int
) -> float:
    """Describe the trail as this candidate. Returns its time, or FAR_M if the vehicle's lane doesn't allow it."""
    router, each = routes.router, found[number]
    each.first_road, each.links, each.plan = start, router.search[0].passed, RoutePlan.AFRESH
    each.turns = each.runs = each.notices = new_roads = 0
    each.time_s = each.length_m = each.worst_delay_s = each.is_blocked = is_full = False
    for index in range(NEW_ROADS_NOTED):
        each.new_roads[index] = NOTHING
    for index in range(-(road == NOTHING), each.links):
        onward = start
        if index < 0:
            each.time_s += router.road_s[start]
        else:
            place = scratch.trails[number, index] = router.trail[index]
            onward, each.time_s = _link(routes, place).onward, each.time_s + scratch.costs_s[place]
            each.turns += _link(routes, place).turn != Turn.FORWARD
            is_full = is_full or not add_exit(each, place % router.links.shape[1])
        each.length_m += network.lanes[network.roads[onward].first_lane].length_m
        each.worst_delay_s = max(each.worst_delay_s, scratch.delays_s[onward])
        each.is_blocked |= scratch.is_blocked[onward]
        each.notices |= scratch.notices[onward]
        if new_roads < NEW_ROADS_NOTED and not scratch.on_candidates[onward] & 1:
            each.new_roads[new_roads], new_roads = onward, new_roads + 1
    is_out_of_reach = (
        each.links and _link(routes, router.trail[0]).cost_s >= scratch.costs_s[router.trail[0]] + OUT_OF_REACH_S / 2
    )
    return FAR_M if is_out_of_reach else float(each.time_s)


@kernel
def _add(
    network: Network,
    routes: Routes,
    scratch: CandidateSearch,
    found: Records,
    number: int,
    start: int,
    road: int,
    plan: int,
) -> int:
    if plan == RoutePlan.KEEP:
        _describe(network, routes, scratch, found, number, start, road)
    found[number].plan = plan
    scratch.on_candidates[start] |= 1 << number
    for place in scratch.trails[number, : found[number].links]:
        scratch.on_candidates[_link(routes, place).onward] |= 1 << number
    return number + 1


@kernel
def _new_share(network: Network, routes: Routes, scratch: CandidateSearch, found: Records, number: int) -> float:
    """The smallest share of a candidate's length that it doesn't have in common with an earlier one."""
    least_m = FAR_M
    for earlier in range(number):
        new_m = 0.0
        for place in scratch.trails[number, : found[number].links]:
            onward = _link(routes, place).onward
            is_new = not scratch.on_candidates[onward] >> earlier & 1
            new_m += is_new * network.lanes[network.roads[onward].first_lane].length_m
        least_m = min(least_m, new_m)
    return float(least_m / max(found[number].length_m, 1))


@kernel
def _penalise_other_lanes_exits(network: Network, routes: Routes, index: int) -> None:
    lane = network.lanes[index]
    for way in range(network.roads[lane.road].exit_count):
        if network.movements[lane.first_movement + way].lawful_side != Side.NONE:
            routes.router.links[lane.road, way].cost_s += OUT_OF_REACH_S


@kernel
def _restore_costs(routes: Routes, scratch: CandidateSearch, found: Records, count: int, road: int) -> None:
    width = routes.router.links.shape[1]
    for place in range(max(road, 0) * width, (road + 1) * width):
        _link(routes, place).cost_s = scratch.costs_s[place]
    for number in range(count):
        scratch.on_candidates[found[number].first_road] = 0
        for place in scratch.trails[number, : found[number].links]:
            link = _link(routes, place)
            link.cost_s, scratch.on_candidates[link.onward] = scratch.costs_s[place], 0
