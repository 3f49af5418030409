"""Planning a trip's route, and following it. A trip keeps only the next stretch, as runs of the same exit."""

from trafficsim.engine.jit.codes import FAR_M, NOTHING, Barring, Guidance, Side, Status, Turn, Via
from trafficsim.engine.jit.kernel import Record, entry_point, kernel, phase
from trafficsim.engine.jit.random import Purpose, uniform
from trafficsim.engine.network.graph import Network
from trafficsim.engine.network.permissions import movement_open_to
from trafficsim.engine.routing.calls import begin_call
from trafficsim.engine.routing.lookahead import look_ahead
from trafficsim.engine.routing.search import (
    Router,
    add_to_frontier,
    begin_search,
    in_ms,
    is_barred,
    is_closed,
    least_ms,
    run_search,
)
from trafficsim.engine.state import EXIT_BITS, ONCE_MORE, STRETCH_RUNS, Concern, Routes
from trafficsim.engine.trips.vehicle_types import class_of

# Each driver counts a left turn, and a right one, as up to this much longer than it is. Without that, of two
# almost equal routes everyone would take the same, and a grid's right lanes would jam.
MOST_DISLIKE_S = 8.0
UNTIL_SEEN = 2**31 - 1  # in place of `ORIGIN.call_tick`
NEAR_MS = 600_000  # the way to a goal that is any farther is found greedily


@entry_point
def plan_trips(network: Network, routes: Routes, first: int, end: int) -> None:
    """Give these trips a free-flow time and a route, or reject them. Bars are ignored here."""
    for row in range(first, end):
        trip = routes.trips[row]
        if trip.walk != NOTHING:
            continue
        road, trip.free_flow_s = plan_route(network, routes, trip, trip.road, False, NEAR_MS, 0)
        for via in routes.vias[trip.next_via : trip.end_via]:
            trip.free_flow_s += via.dwell_s
        if trip.ends != NOTHING:
            trip.free_flow_s -= routes.ends[trip.ends].undriven_s
        if road == NOTHING:
            trip.status = Status.REJECTED
        elif not routes.router.search[0].is_greedy or trip.next_via < trip.end_via:
            road, _ = plan_route(network, routes, trip, trip.road, True, NEAR_MS, 0)
            if road == NOTHING:  # with penalties, the way to one stop may be a dead end
                road, _ = plan_route(network, routes, trip, trip.road, False, NEAR_MS, 0)
        trip.road = road


@phase
def plan_route(
    network: Network, routes: Routes, trip: Record, road: int, with_penalties: bool, near_ms: int, plate: int
) -> tuple[int, float]:
    """Store the fastest way from a road (or, with NOTHING, the origin) through each stop left, in turn.

    Returns the first road and the seconds from its start, or NOTHING if a stop can't be reached.
    """
    router, search = routes.router, routes.router.search[0]
    search.extra_ms[Turn.LEFT.value] = with_penalties * _penalty_ms(routes, trip, 0) + search.turn_ms
    search.extra_ms[Turn.RIGHT.value] = with_penalties * _penalty_ms(routes, trip, 1) + search.turn_ms
    first_road, total_s, dwelt_s, search.plate = road, 0.0, 0, plate
    trip.run = trip.runs = 0
    search.signs_seen = trip.signs_seen * (plate != 0)
    vehicle_type, is_full = routes.vehicle_types[trip.vehicle_type], False
    search.vehicle_class, top_mps = vehicle_type.vehicle_class, min(vehicle_type.top_mps, vehicle_type.cruise_mps)
    for index in range(trip.next_via, trip.end_via + 1):
        goal, named, kind = trip.destination, NOTHING, Via.JUNCTION.value
        if index < trip.end_via:
            goal, named, kind = routes.vias[index].junction, routes.vias[index].road, routes.vias[index].kind
        if kind == Via.DROPPED or (kind == Via.GIVEN_ROAD and search.skips_given):
            continue
        if kind == Via.JUNCTION:
            begin_search(router, router.first_roads_in[goal], router.first_roads_in[goal + 1])
        else:
            begin_search(router, named, named + (named != NOTHING))
        is_on_line = _take_named_road(network, router, trip, road, named)
        if road == NOTHING and not is_on_line:
            _leave_origin(network, routes, trip, near_ms, with_penalties or not len(router.trail))
        elif not is_on_line:
            search.is_greedy = least_ms(router, road) > near_ms
            add_to_frontier(router, road, 0, NOTHING, 0)
        road = run_search(router)
        if road == NOTHING:
            trip.runs = 0
            return NOTHING, FAR_M
        taken, back = 0, road
        while router.visits[back].came_from != NOTHING:
            way, back = router.visits[back].came_by, router.visits[back].came_from
            router.exits_taken[taken], taken = way, taken + 1
            total_s += router.links[back, way].cost_s
            if top_mps < FAR_M:
                total_s += _lost_s(network, router.links[back, way].onward, top_mps)
        if first_road == NOTHING:
            first_road = back
        if index < trip.end_via and routes.vias[index].kind == Via.ROAD:
            dwelt_s += routes.vias[index].dwell_s
            if routes.vias[index].until_s:  # a timetable may hold it back
                left_s = (1 - routes.vias[index].along) * router.road_s[road] - router.road_s[first_road]
                total_s = max(total_s, routes.vias[index].until_s - dwelt_s + left_s)
        is_full = is_full or not _store_exits(router, trip, taken)
        if len(router.trail):
            extend_trail(router, back, taken)
    lane = network.lanes[network.roads[first_road].first_lane]
    return first_road, total_s + lane.length_m / min(lane.limit_mps, top_mps)


@kernel
def _take_named_road(network: Network, router: Router, trip: Record, road: int, named: int) -> bool:
    """Make the named road the search's only choice, however slow, if the vehicle can turn into it now."""
    if named == NOTHING or not _is_open(network, router, named):
        return False
    if named == road or (road == NOTHING and network.roads[named].start != trip.origin):
        return False
    if road == NOTHING:
        add_to_frontier(router, named, 0, NOTHING, 0)
        return True
    for way in range(router.links.shape[1]):
        link = router.links[road, way]
        if link.onward == named and not link.closed_to & router.search[0].vehicle_class:
            router.visits[road].came_from = NOTHING
            add_to_frontier(router, named, 0, road, way)
            return True
    return False


@kernel
def extend_trail(router: Router, road: int, taken: int) -> None:
    """Add to the trail the first `taken` of `exits_taken`, which lead on from this road."""
    search = router.search[0]
    for index in range(taken - 1, max(taken + search.passed - len(router.trail), 0) - 1, -1):
        way = router.exits_taken[index]
        router.trail[search.passed], search.passed = road * router.links.shape[1] + way, search.passed + 1
        road = router.links[road, way].onward


@kernel
def _is_open(network: Network, router: Router, road: int) -> bool:
    search = router.search[0]
    is_for_it = not network.roads[road].closed_to & search.vehicle_class
    return bool(is_for_it and router.road_s[road] >= 0 and not is_closed(router, road, search.plate, search.signs_seen))


@kernel
def _lost_s(network: Network, road: int, top_mps: float) -> float:
    """The time that a vehicle loses on a road because its top speed is below the limit."""
    lane = network.lanes[network.roads[road].first_lane]
    return float(lane.length_m / min(lane.limit_mps, top_mps) - lane.length_m / lane.limit_mps)


@kernel
def has_route(trip: Record) -> bool:
    """Whether any of the trip's stored route is left."""
    return bool(trip.run < trip.runs)


@kernel
def next_exit(trip: Record) -> int:
    return int(trip.route[trip.run] & (ONCE_MORE - 1))


@kernel
def pass_junction(trip: Record) -> None:
    if trip.route[trip.run] >= ONCE_MORE:
        trip.route[trip.run] -= ONCE_MORE
    else:
        trip.run += 1


@kernel
def route_movement(lane: Record, trip: Record) -> int:
    """The movement from this lane to the route's next road; with no route left, any lawful one."""
    way = next_exit(trip) if has_route(trip) else lane.own_exit
    return NOTHING if way == NOTHING else int(lane.first_movement + way)


@kernel
def enter_road(network: Network, routes: Routes, car: Record) -> None:
    """Point a vehicle at its next movement, planning again if its stretch is used up or was dropped."""
    trip, lane = routes.trips[car.row], network.lanes[car.lane]
    if routes.has_bars and routes.router.junction_signs[lane.junction]:
        _read_signs(routes, trip, lane)
    if not trip.runs:
        drop_given_roads(routes, trip)
    _pass_vias(routes, car, trip, lane)
    is_running_out = network.map_rules.foresight_m and trip.runs == STRETCH_RUNS and trip.run >= STRETCH_RUNS // 2
    if not car.arriving and (is_running_out or not has_route(trip)):
        _plan_again(network, routes, car, trip)
    if trip.call_m:
        routes.origins[lane.road].call_tick = UNTIL_SEEN
    car.movement = NOTHING if car.arriving else route_movement(lane, trip)
    note_lane_wish(network, routes, car)


@phase
def _read_signs(routes: Routes, trip: Record, lane: Record) -> None:
    """Learn of the unannounced closures at the junction ahead, and drop a route that meets one."""
    trip.signs_seen |= routes.router.junction_signs[lane.junction]
    if meets_bar(routes, trip, int(lane.road)):
        drop_barred_route(trip)


@kernel
def drop_barred_route(trip: Record) -> None:
    trip.runs, trip.was_diverted = 0, True
    trip.diversions += 1


@kernel
def meets_bar(routes: Routes, trip: Record, road: int) -> bool:
    for run in trip.route[trip.run : trip.runs]:
        for _ in range(1 + (run >> EXIT_BITS)):
            onward = routes.router.links[road, run % ONCE_MORE].onward
            if is_barred(routes.router, road, onward, trip.plate, trip.signs_seen):
                return True
            road = onward
    return False


@kernel
def drop_given_roads(routes: Routes, trip: Record) -> None:
    for via in routes.vias[trip.next_via : trip.end_via]:
        if via.kind == Via.GIVEN_ROAD:
            via.kind = Via.DROPPED


@kernel
def is_passed(via: Record, lane: Record) -> bool:
    is_here = via.junction == lane.junction if via.kind == Via.JUNCTION else via.road == lane.road
    return bool(is_here or via.kind == Via.DROPPED)


@kernel
def _pass_vias(routes: Routes, car: Record, trip: Record, lane: Record) -> None:
    while trip.next_via < trip.end_via:
        via = routes.vias[trip.next_via]
        if not is_passed(via, lane):
            break
        trip.next_via += 1
        if via.dwell_s and via.kind == Via.ROAD and trip.call_m:
            trip.later_calls += 1
        elif via.dwell_s and (via.road == NOTHING or via.road == lane.road):
            begin_call(routes, trip, trip.next_via - 1, lane)
        elif via.dwell_s:
            trip.missed_stops += 1
    car.arriving = trip.next_via == trip.end_via and trip.destination == lane.junction


@phase
def _plan_again(network: Network, routes: Routes, car: Record, trip: Record) -> None:
    """Find a new route. If the bars or a map's edge leave none, the vehicle leaves at the end of its road."""
    lane = network.lanes[car.lane]
    road = int(lane.road)
    for _ in range(1 + (routes.is_map or trip.guidance == Guidance.INSTRUCTION)):
        if car.arriving or plan_route(network, routes, trip, road, True, 0, trip.plate)[0] != NOTHING:
            return
        drop_given_roads(routes, trip)
        _pass_vias(routes, car, trip, lane)
    if plan_route(network, routes, trip, road, True, 0, 0)[0] != NOTHING:
        car.arriving, trip.barring = True, Barring.GAVE_UP
    elif routes.is_map:
        car.arriving, trip.barring = True, Barring.LOST
    trip.runs = 0


@kernel
def note_lane_wish(network: Network, routes: Routes, car: Record) -> None:
    """Note which lanes suit the vehicle's route. Call this whenever its lane or route changes."""
    lane = network.lanes[car.lane]
    needs, left, right = False, lane.lanes_left > 0, lane.lanes_right > 0
    if routes.is_map and car.movement == NOTHING:
        left = left and not network.lanes[car.lane + 1].closed_to & class_of(routes, car)
        right = right and not network.lanes[car.lane - 1].closed_to & class_of(routes, car)
    elif routes.is_map:
        car.movement = movement_open_to(network, car.movement, class_of(routes, car))
    if car.movement != NOTHING:
        movement = network.movements[car.movement]
        needs, left, right = movement.lawful_side != Side.NONE, movement.lawful_on_left, movement.lawful_on_right
    spare = left * Concern.LEFT_WOULD_DO.value | right * Concern.RIGHT_WOULD_DO.value
    wish = Concern.MAY_NEED_LANE.value if needs else spare | (spare != 0) * Concern.MAY_OVERTAKE.value
    car.concerns = Concern.FREE.value | wish
    if routes.is_map and car.movement != NOTHING and not needs and has_route(routes.trips[car.row]):
        look_ahead(network, routes, car)


@kernel
def _penalty_ms(routes: Routes, trip: Record, choice: int) -> int:
    return in_ms(MOST_DISLIKE_S * uniform(routes.seed, trip.number, choice, Purpose.ROUTE))


@kernel
def _leave_origin(network: Network, routes: Routes, trip: Record, near_ms: int, with_penalties: bool) -> None:
    """Put the origin's exits on the frontier. A greedy search keeps its first road, so these get the penalties."""
    router, origin = routes.router, network.junctions[trip.origin]
    exits = network.exits[origin.first_exit : origin.first_exit + origin.exit_count]
    is_far = True
    for road in exits:
        is_far &= least_ms(router, road) > near_ms
    router.search[0].is_greedy = is_far
    for way in range(len(exits)):
        if _is_open(network, router, exits[way]):
            cost_ms = in_ms(router.road_s[exits[way]]) + (is_far and with_penalties) * _penalty_ms(
                routes, trip, 2 + way
            )
            add_to_frontier(router, exits[way], cost_ms, NOTHING, 0)


@kernel
def _store_exits(router: Router, trip: Record, taken: int) -> bool:
    """Add the exits taken, which are listed last first. Returns whether they all fitted."""
    while taken and add_exit(trip, router.exits_taken[taken - 1]):
        taken -= 1
    return taken == 0


@kernel
def add_exit(stretch: Record, way: int) -> bool:
    """Append an exit to a record that has `route` and `runs`. Returns whether it fitted."""
    last = stretch.route[stretch.runs - 1] if stretch.runs else 255
    if last & (ONCE_MORE - 1) == way and last + ONCE_MORE <= 255:
        stretch.route[stretch.runs - 1] += ONCE_MORE
    elif stretch.runs < STRETCH_RUNS:
        stretch.route[stretch.runs] = way
        stretch.runs += 1
    else:
        return False
    return True
