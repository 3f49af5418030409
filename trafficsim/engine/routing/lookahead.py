"""On a map, roads can be too short to change lane on, so a vehicle picks its lanes for the next few together."""

import numpy as np

from trafficsim.engine.jit.codes import FAR_M, NOTHING, Side
from trafficsim.engine.jit.kernel import Array, Record, kernel, phase, record, signed
from trafficsim.engine.jit.random import scramble
from trafficsim.engine.network.graph import Network
from trafficsim.engine.network.permissions import end_movement
from trafficsim.engine.routing.calls import next_stop
from trafficsim.engine.state import EXIT_BITS, ONCE_MORE, Concern, Routes
from trafficsim.engine.trips.vehicle_types import class_of

MOST_ROADS_AHEAD = 128
FIXED_ROADS_AHEAD, FIXED_FORESIGHT_M = 8, 150.0  # without `MapRules.foresight_m`
# A lane change costs one over the length of the road that it must be made on.
CHANGE_NOW = 1 / FIXED_FORESIGHT_M
LONG_ROAD_M = 140.0  # a change on a longer road is no easier, so one that will be needed is never put off
CLOSED_LANE = 0.1  # one that it may use only to turn
FAR_CHANGE = 1e-4  # enough to choose the lane beyond a junction, but never worth a change now
TIE = 1e-6
EXITS_A_WORD = 21
# The first four hold all that a choice of lanes depends on.
LANE_CHOICE = record(
    near_exits=np.int64,
    far_exits=np.int64,
    vehicle=np.int64,
    rest=np.int64,
    lane_ends_m=np.float32,
    movement=np.int32,
    concerns=np.uint8,
)


@phase
def look_ahead(network: Network, routes: Routes, car: Record) -> None:
    """Choose the lane beyond the junction. If a lane beside is better, set MAY_NEED_LANE and its WOULD_DO."""
    trip = routes.trips[car.row]
    count, is_last_far = _list_roads(network, routes, car)
    stop = next_stop(routes, trip)
    place, is_known = _earlier_choice(network, routes, car, count, is_last_far, stop)
    choice = routes.router.lane_choices[place]
    if not is_known:
        _cost_lanes(network, routes, car, count, is_last_far, stop)
        _choose_lanes(network, routes, car, choice)
    car.movement, car.concerns, trip.lane_ends_m = choice.movement, choice.concerns, choice.lane_ends_m


@kernel
def _earlier_choice(
    network: Network, routes: Routes, car: Record, count: int, is_last_far: bool, stop: int
) -> tuple[int, bool]:
    """Many vehicles go the same way. Returns where the choice for this one's is kept, and whether it is there."""
    near_exits = far_exits = 0
    for way in routes.router.ahead[1, :count]:
        far_exits = far_exits << EXIT_BITS | near_exits >> EXIT_BITS * (EXITS_A_WORD - 1) & ONCE_MORE - 1
        near_exits = near_exits << EXIT_BITS | way & ONCE_MORE - 1
    vehicle = signed(car.lane) << 32 | class_of(routes, car)
    rest = ((count * ONCE_MORE + network.movements[car.movement].way) * 2 + is_last_far) * 2 + car.trip % 2
    if stop != NOTHING:
        rest |= (np.int64(routes.vias[stop].road + 1) << 8 | routes.vias[stop].lane) << 16
    place = scramble(scramble(near_exits ^ rest << 40) ^ vehicle) >> 32 & len(routes.router.lane_choices) - 1
    choice = routes.router.lane_choices[place]
    has_same_exits = choice.near_exits == near_exits and choice.far_exits == far_exits
    is_known = has_same_exits and choice.vehicle == vehicle and choice.rest == rest
    choice.near_exits, choice.far_exits, choice.vehicle, choice.rest = near_exits, far_exits, vehicle, rest
    return place, is_known and count <= 2 * EXITS_A_WORD


@kernel
def _choose_lanes(network: Network, routes: Routes, car: Record, choice: Record) -> None:
    lane, leaving = network.lanes[car.lane], routes.router.lane_costs[1]
    own, way = lane.lanes_right, network.movements[car.movement].way
    choice.movement = _best_movement(network, routes, car, car.lane, way)[0]
    choice.lane_ends_m = routes.router.lane_costs[3, own]
    best, least = own + 0, leaving[own]
    for other in range(own + lane.lanes_left + 1):
        if leaving[other] + abs(other - own) * CHANGE_NOW < least:
            best, least = other, leaving[other] + abs(other - own) * CHANGE_NOW
    left = lane.lanes_left > 0 and leaving[own + 1] <= leaving[own] + CHANGE_NOW
    right = own > 0 and leaving[own - 1] <= leaving[own] + CHANGE_NOW
    left, right = left and best >= own, right and best <= own
    spare = left * Concern.LEFT_WOULD_DO.value | right * Concern.RIGHT_WOULD_DO.value
    wish = Concern.MAY_OVERTAKE.value if best == own else Concern.MAY_NEED_LANE.value
    choice.concerns = Concern.FREE.value | spare | (spare != 0) * wish


@kernel
def _cost_lanes(network: Network, routes: Routes, car: Record, count: int, is_last_far: bool, stop: int) -> None:
    """Work out, from the farthest road back, each lane's cost of entering the next road and leaving this one."""
    router, entering, leaving = routes.router, routes.router.lane_costs[0], routes.router.lane_costs[1]
    serves_beyond_m, serves_m = routes.router.lane_costs[2], routes.router.lane_costs[3]
    for lane in range(len(entering)):
        entering[lane], serves_beyond_m[lane] = 0.0, FAR_M
    # Traffic uses every lane into a roundabout, if it has a stretch of the ring to change lane on before its last.
    spreads_out = network.map_rules.foresight_m > 0 and not network.roads[network.lanes[car.lane].road].is_roundabout
    goes_round = False
    for place in range(count - 1, -1, -1):
        road, way = network.roads[router.ahead[0, place]], router.ahead[1, place]
        length_m = network.lanes[road.first_lane].length_m
        for lane in range(road.lane_count):
            leaving[lane] = CLOSED_LANE * (network.lanes[road.first_lane + lane].closed_to & class_of(routes, car) != 0)
            serves_m[lane] = length_m if way != NOTHING else FAR_M
            if way != NOTHING:
                index, cost = _best_movement(network, routes, car, road.first_lane + lane, way)
                leaving[lane] += cost
                if cost < FAR_M:
                    movement = network.movements[index]
                    serves_m[lane] += movement.length_m + serves_beyond_m[network.lanes[movement.to_lane].lanes_right]
        change = 1 / (min(length_m, LONG_ROAD_M) if network.map_rules.foresight_m else length_m)
        if is_last_far and place == count - 1:
            change = FAR_CHANGE
        if spreads_out and road.is_roundabout and goes_round:
            change = 0.0
        goes_round = road.is_roundabout
        for lane in range(road.lane_count if place else 0):
            entering[lane], serves_beyond_m[lane] = FAR_M, serves_m[lane]
            for other in range(road.lane_count):
                entering[lane] = min(entering[lane], leaving[other] + abs(other - lane) * change)
        if place and stop != NOTHING and routes.vias[stop].road == router.ahead[0, place]:
            _cost_stop(entering, road, routes.vias[stop].lane, change)


@kernel
def _cost_stop(entering: Array, road: Record, stop_lane: int, change: float) -> None:
    """Whatever lane a vehicle enters a road by, it must get to its stop's, even if that is a bay that leads nowhere."""
    onward = entering[stop_lane]
    for lane in range(road.lane_count):
        entering[lane] = onward + abs(lane - stop_lane) * change


@kernel
def _list_roads(network: Network, routes: Routes, car: Record) -> tuple[int, bool]:
    """List the vehicle's road and the next few, each with the exit that it takes there.

    Returns how many, and whether the last ends too far off to change lane for yet.
    """
    ahead, trip = routes.router.ahead, routes.trips[car.row]
    lane, count, seen_m, foresight_m = network.lanes[car.lane], 0, 0.0, network.map_rules.foresight_m
    left_m, changes, is_far = lane.length_m - car.position_m, 1, False
    for run in trip.route[trip.run : trip.runs]:
        for _ in range(1 + (run >> EXIT_BITS)):
            ahead[0, count], ahead[1, count], count = lane.road, run % ONCE_MORE, count + 1
            if is_far or (not foresight_m and (seen_m >= FIXED_FORESIGHT_M or count == FIXED_ROADS_AHEAD)):
                return count, is_far
            movement = network.movements[lane.first_movement + run % ONCE_MORE]
            changes = max(changes, lane.lanes_left + lane.lanes_right)
            lane = network.lanes[movement.to_lane]
            seen_m, left_m = seen_m + lane.length_m, left_m + movement.length_m + lane.length_m
            is_far = foresight_m > 0 and (left_m > changes * foresight_m or count == MOST_ROADS_AHEAD - 1)
    ahead[0, count], ahead[1, count] = lane.road, NOTHING
    return count + 1, False


@kernel
def is_bound_for(network: Network, trip: Record, car: Record, index: int, within_m: float) -> bool:
    """Whether a vehicle's route takes it by this movement's road and exit, within a distance of its stop line."""
    lane, goal = network.lanes[car.lane], network.movements[index]
    for run in trip.route[trip.run : trip.runs]:
        for _ in range(1 + (run >> EXIT_BITS)):
            if lane.road == network.lanes[goal.from_lane].road:
                return bool(run % ONCE_MORE == goal.way)
            if within_m < 0:
                return False
            lane = network.lanes[network.movements[lane.first_movement + run % ONCE_MORE].to_lane]
            within_m -= lane.length_m
    return False


@kernel
def _best_movement(network: Network, routes: Routes, car: Record, lane: int, way: int) -> tuple[int, float]:
    """The lane's cheapest lawful movement to an exit, and its cost. Ties go by trip, to spread the traffic."""
    first, entering = network.lanes[lane].first_movement, routes.router.lane_costs[0]
    best, least = first + way, FAR_M
    for index in range(first, end_movement(network, lane)):
        movement = network.movements[index]
        is_open = not network.closed_to[index] & class_of(routes, car)
        if movement.way == way and movement.lawful_side == Side.NONE and is_open:
            cost = entering[network.lanes[movement.to_lane].lanes_right] + TIE * ((car.trip + index) & 1)
            if cost < least:
                best, least = index, cost
    return best, least
