"""A* over roads, so that reachability follows turns. A trip keeps only the next stretch of its route."""

from math import sqrt

from trafficsim.engine.codes import FAR_M, NOTHING, Side, Status, Turn
from trafficsim.engine.kernel import Record, Records, entry_point, kernel, phase
from trafficsim.engine.luck import Purpose, chance
from trafficsim.engine.network import Network
from trafficsim.engine.state import Concern, Routes

EXIT_BITS = 3
STRETCH_EXITS = 21
# Each driver counts a left turn, and a right one, as up to this much longer than it is. Without that, of two
# almost equal routes everyone would take the same, and a grid's right lanes would jam.
MOST_DISLIKE_S = 8.0


@entry_point
def plan_trips(network: Network, routes: Routes, clock: Records, first: int, end: int) -> None:
    """Give these trips the best route's free-flow time and a route of their own, or reject them."""
    for index in range(first, end):
        trip = routes.trips[index]
        trip.left_dislike_s = trip.right_dislike_s = 0
        road, trip.free_flow_s = plan_route(network, routes, clock[0], trip, trip.road)
        if road == NOTHING:
            trip.status, trip.road = Status.REJECTED, NOTHING
            continue
        trip.left_dislike_s = MOST_DISLIKE_S * chance(routes.seed, index, 0, Purpose.ROUTE)
        trip.right_dislike_s = MOST_DISLIKE_S * chance(routes.seed, index, 1, Purpose.ROUTE)
        own_road, _ = plan_route(network, routes, clock[0], trip, trip.road)
        if own_road == NOTHING:  # its own way to one stop leads nowhere
            trip.left_dislike_s = trip.right_dislike_s = 0
            own_road, _ = plan_route(network, routes, clock[0], trip, trip.road)
        trip.road = own_road


@phase
def plan_route(network: Network, routes: Routes, clock: Record, trip: Record, road: int) -> tuple[int, float]:
    """Store the fastest way from a road (or, with NOTHING, the origin) through each stop left, in turn.

    Returns the first road and the seconds from its start, or NOTHING if a stop can't be reached.
    """
    first_road, total_s, stored = road, 0.0, 0
    trip.route = 0
    for stop in range(trip.next_stop, trip.last_stop + 1):
        goal = routes.stops[stop]
        clock.searches += 1
        size = 0
        if road != NOTHING:
            start_s = total_s if stop > trip.next_stop else _road_s(network, road)
            size = _reach(network, routes, clock.searches, size, goal, road, start_s, NOTHING, 0)
        else:
            origin = network.junctions[trip.origin]
            for index in range(origin.first_exit, origin.first_exit + origin.exit_count):
                way = network.exits[index]
                if _is_open(network, routes, way):
                    size = _reach(network, routes, clock.searches, size, goal, way, _road_s(network, way), NOTHING, 0)
        road = _search(network, routes, trip, clock.searches, size, goal)
        if road == NOTHING:
            trip.route = 0
            return NOTHING, FAR_M
        total_s = routes.roads[road].cost_s

        taken, back = 0, road
        while routes.roads[back].reached_from != NOTHING:
            routes.exits_taken[taken] = routes.roads[back].reached_by
            taken, back = taken + 1, routes.roads[back].reached_from
        if first_road == NOTHING:
            first_road = back
        while taken and stored < STRETCH_EXITS:
            taken -= 1
            trip.route |= (routes.exits_taken[taken] + 1) << (EXIT_BITS * stored)
            stored += 1
    return first_road, total_s


@kernel
def next_exit(trip: Record) -> int:
    """NOTHING when the stretch has run out."""
    return int((trip.route & ((1 << EXIT_BITS) - 1)) - 1)


@kernel
def route_movement(lane: Record, trip: Record) -> int:
    """The movement from this lane to the route's next road; with no route left, any lawful one."""
    way = next_exit(trip) if trip.route else lane.own_exit
    return NOTHING if way == NOTHING else int(lane.first_movement + way)


@kernel
def enter_road(network: Network, routes: Routes, clock: Record, car: Record) -> None:
    """Point a vehicle at its next movement, planning again if its stretch is used up or was dropped."""
    trip, lane = routes.trips[car.trip], network.lanes[car.lane]
    while trip.next_stop < trip.last_stop and routes.stops[trip.next_stop] == lane.junction:
        trip.next_stop += 1
    car.arriving = routes.stops[trip.next_stop] == lane.junction
    if not car.arriving and trip.route == 0:
        plan_route(network, routes, clock, trip, int(lane.road))
    car.movement = NOTHING if car.arriving else route_movement(lane, trip)
    note_lane_wish(network, car)


@kernel
def note_lane_wish(network: Network, car: Record) -> None:
    """Call this whenever the vehicle's lane or route changes."""
    lane = network.lanes[car.lane]
    needs, left, right = False, lane.lanes_left > 0, lane.lanes_right > 0
    if car.movement != NOTHING:
        movement = network.movements[car.movement]
        needs, left, right = movement.lawful_side != Side.NONE, movement.lawful_on_left, movement.lawful_on_right
    spare = left * Concern.LEFT_WOULD_DO.value | right * Concern.RIGHT_WOULD_DO.value
    wish = Concern.MAY_NEED_LANE.value if needs else spare | (spare != 0) * Concern.MAY_OVERTAKE.value
    car.concerns = Concern.FREE.value | wish


@kernel
def _search(network: Network, routes: Routes, trip: Record, search: int, size: int, goal: int) -> int:
    """Grow the frontier until a road that ends at the goal comes first."""
    while size:
        road, cost_s = routes.frontier[0].road, routes.frontier[0].cost_s
        size = _pop(routes.frontier, size)
        if cost_s > routes.roads[road].cost_s:
            continue
        if network.roads[road].end == goal:
            return int(road)
        for way in range(network.roads[road].exit_count):
            movement = _lawful_movement(network, road, way)
            onward = network.lanes[movement.to_lane].road
            if _is_open(network, routes, onward):
                onward_s = cost_s + movement.length_m / movement.limit_mps + _road_s(network, onward)
                onward_s += (movement.turn == Turn.LEFT) * trip.left_dislike_s
                onward_s += (movement.turn == Turn.RIGHT) * trip.right_dislike_s
                size = _reach(network, routes, search, size, goal, onward, onward_s, road, way)
    return NOTHING


@kernel
def _lawful_movement(network: Network, road: int, way: int) -> Record:
    lane = network.roads[road].first_lane
    while network.movements[network.lanes[lane].first_movement + way].lawful_side != Side.NONE:
        lane += 1
    return network.movements[network.lanes[lane].first_movement + way]


@kernel
def _is_open(network: Network, routes: Routes, road: int) -> bool:
    return not (routes.roads[road].closed or network.roads[road].wrong_way)


@kernel
def _road_s(network: Network, road: int) -> float:
    lane = network.lanes[network.roads[road].first_lane]
    return float(lane.length_m / lane.limit_mps)


@kernel
def _reach(
    network: Network, routes: Routes, search: int, size: int, goal: int, road: int, cost_s: float, back: int, way: int
) -> int:
    """Put a road on the frontier, unless this search has a way to it that is as fast."""
    known = routes.roads[road]
    if known.search == search and known.cost_s <= cost_s + 1e-9:
        return size
    known.search, known.cost_s, known.reached_from, known.reached_by = search, cost_s, back, way
    return _push(routes.frontier, size, cost_s + _least_s(network, routes, road, goal), cost_s, road)


@kernel
def _least_s(network: Network, routes: Routes, road: int, goal: int) -> float:
    """A lower bound on the time from a road's end to the goal."""
    here, there = network.junctions[network.roads[road].end], network.junctions[goal]
    return sqrt((here.x_m - there.x_m) ** 2 + (here.y_m - there.y_m) ** 2) / routes.top_speed_mps


@kernel
def _push(heap: Records, size: int, estimate_s: float, cost_s: float, road: int) -> int:
    place = size
    while place and heap[(place - 1) >> 1].estimate_s > estimate_s:
        heap[place] = heap[(place - 1) >> 1]
        place = (place - 1) >> 1
    heap[place].estimate_s, heap[place].cost_s, heap[place].road = estimate_s, cost_s, road
    return size + 1


@kernel
def _pop(heap: Records, size: int) -> int:
    size -= 1
    place, child = 0, 1
    while child < size:
        child += child + 1 < size and heap[child + 1].estimate_s < heap[child].estimate_s
        if heap[child].estimate_s >= heap[size].estimate_s:
            break
        heap[place] = heap[child]
        place, child = child, 2 * child + 1
    heap[place] = heap[size]
    return size
