"""Who may enter a junction: claims on space, the law's priorities, turns at a four-way stop, and courtesy."""

from trafficsim.engine.jit.codes import NOTHING, STANDING_MPS, Body, Claim, Room, Side, Signal, StopSign
from trafficsim.engine.jit.kernel import Record, indices, kernel, phase
from trafficsim.engine.junctions.signals import lets_go, signal_for
from trafficsim.engine.movement.halts import stalled_s, standing_s
from trafficsim.engine.movement.krauss import ROUNDING_M, can_follow, stopping_distance, travel_time
from trafficsim.engine.network.graph import Network
from trafficsim.engine.perception.situation import BIT
from trafficsim.engine.routing.lookahead import is_bound_for
from trafficsim.engine.routing.search import is_barred
from trafficsim.engine.state import Physics, Routes, Traffic
from trafficsim.engine.trips.vehicle_types import class_of, physics_of

FLOW_S = 5  # the green that must be left beyond a short road, for more to enter it than it holds
AT_LINE_M = 1.0
BACKED_UP_M = 20.0  # a queue that stands this near the start of its lane is about to fill it
LET_OUT_AFTER_S = 60  # on a map, a stream with priority then lets out a vehicle that waits for a gap in it


@kernel
def hold_point_m(network: Network, car: Record, lane: Record) -> float:
    """Where a vehicle with no claim to go through must halt."""
    if car.claim == Claim.TO_WAITING_POINT:
        return float(lane.length_m + network.movements[car.movement].wait_m)
    return float(lane.length_m)


@kernel
def lawful_movement(network: Network, routes: Routes, car: Record, lane: Record) -> int:
    """The route's movement if this lane allows it, else one that it does allow."""
    allowed = network.movements[car.movement].lawful_side == Side.NONE or is_diverted(network, routes, car, lane)
    return int(car.movement if allowed else lane.first_movement + lane.own_exit)


@kernel
def is_diverted(network: Network, routes: Routes, car: Record, lane: Record) -> bool:
    """Whether the lane's own exit is barred to the vehicle, which may then take any other."""
    return may_not_enter(network, routes, car, lane, lane.first_movement + lane.own_exit)


@kernel
def may_not_enter(network: Network, routes: Routes, car: Record, lane: Record, movement: int) -> bool:
    if not (routes.has_bars | routes.is_map):
        return False
    onward = network.lanes[network.movements[movement].to_lane].road
    if routes.is_map and network.closed_to[movement] & class_of(routes, car):
        return True
    trip = routes.trips[car.row]
    return is_barred(routes.router, lane.road, onward, trip.plate, trip.signs_seen)


@kernel
def enters_conflicts(car: Record, movement: Record) -> bool:
    """Whether passing the next hold point leads through the junction, not just to its waiting point."""
    return bool(car.claim == Claim.TO_WAITING_POINT or movement.wait_m == 0)


@kernel
def use_junction(traffic: Traffic, index: int) -> Record:
    """A junction's state, to note something in that the next survey must clear."""
    traffic.used_junctions[index] = 1
    return traffic.junctions[index]


@kernel
def mark_claim(network: Network, traffic: Traffic, index: int, rear_m: float, speed_mps: float) -> None:
    movement, state, tick = network.movements[index], traffic.movements[index], traffic.region[0].tick
    is_last = (state.claimed_tick != tick) | (rear_m < state.rear_m)
    state.rear_m, state.rear_mps = rear_m if is_last else state.rear_m, speed_mps if is_last else state.rear_mps
    state.claimed_tick = tick
    use_junction(traffic, network.lanes[movement.from_lane].junction).claimed |= movement.bit


@kernel
def mark_committed(network: Network, traffic: Traffic, car: Record, lane: Record, physics: Physics) -> None:
    """Let crossing traffic, and the lane beyond, know that this vehicle is coming through."""
    movement = network.movements[car.movement]
    front_m = car.position_m - lane.length_m
    mark_claim(network, traffic, car.movement, front_m - car.length_m, car.speed_mps)
    beyond, traffic.used_lanes[movement.to_lane] = traffic.lanes[movement.to_lane], 1
    beyond.promised_m += car.length_m + physics.min_gap_m
    if movement.length_m - front_m < beyond.incoming_m:
        beyond.incoming_m, beyond.incoming_mps = movement.length_m - front_m, car.speed_mps


@kernel
def mark_waiting(network: Network, traffic: Traffic, car: Record, lane: Record) -> None:
    traffic.movements[car.movement].waiting_tick = traffic.region[0].tick
    use_junction(traffic, lane.junction).claimed |= network.movements[car.movement].bit


@kernel
def is_busy(network: Network, traffic: Traffic, index: int, car: Record, junction: Record, goes_through: bool) -> bool:
    """Whether a claim on a crossing movement has yet to clear the place where the two meet.

    On a map, a waiting point may lie beyond the paths of traffic that has a red light meanwhile. And where two
    movements merge, a vehicle that needn't give way may follow the other through.
    """
    movement, tick = network.movements[index], traffic.region[0].tick
    if junction.claimed & movement.foes:
        for row in range(movement.first_conflict, movement.first_conflict + movement.conflict_count):
            conflict = network.conflicts[row]
            other = traffic.movements[index + conflict.other]
            is_claimed = other.claimed_tick == tick and other.rear_m < conflict.other_leave_m
            may_follow = conflict.merges and (conflict.takes_turns or not conflict.gives_way)
            if is_claimed and may_follow and goes_through:
                is_claimed = not _can_follow_through(network, traffic, index, index + conflict.other, car)
            if not goes_through:
                if conflict.enter_m < movement.wait_m and (is_claimed or other.waiting_tick == tick):
                    return True
            elif is_claimed or (
                other.waiting_tick == tick and conflict.other_enter_m < network.movements[index + conflict.other].wait_m
            ):
                return True
    return False


@phase
def _can_follow_through(network: Network, traffic: Traffic, index: int, other: int, car: Record) -> bool:
    """Whether a vehicle is far enough behind the last to have claimed a movement that merges with its own."""
    state, to_merge_m = traffic.movements[other], network.lanes[car.lane].length_m + network.movements[index].length_m
    gap_m = to_merge_m - car.position_m - (network.movements[other].length_m - state.rear_m)
    return can_follow(car.speed_mps, gap_m, state.rear_mps, physics_of(traffic, car))


@phase
def is_too_far_to_see(network: Network, traffic: Traffic, index: int, to_hold_m: float) -> bool:
    """Whether a vehicle on a map must come nearer before it can tell that nobody with priority is coming."""
    movement = network.movements[index]
    junction = traffic.junctions[network.lanes[movement.from_lane].junction]
    if to_hold_m > network.map_rules.approaches[index].sight_m + ROUNDING_M:
        for row in range(movement.first_conflict, movement.first_conflict + movement.conflict_count):
            conflict = network.conflicts[row]
            gives_way = conflict.gives_way_unlit if junction.failures else conflict.gives_way
            if gives_way and lets_go(signal_for(network.movements[index + conflict.other], junction)):
                return True
    return False


@kernel
def is_exit_full(network: Network, traffic: Traffic, movement: Record, length_m: float, physics: Physics) -> bool:
    room = movement.room
    return bool(room != Room.NONE and lacks_room(network, traffic, movement.to_lane, length_m, room, physics))


@kernel
def lacks_room(network: Network, traffic: Traffic, lane: int, length_m: float, room: int, physics: Physics) -> bool:
    """Whether there will be no room once everyone has closed up on the last vehicle that stands still."""
    beyond, room_m = traffic.lanes[lane], network.lanes[lane].length_m
    is_for_two = (room == Room.FOR_TWO) | (room == Room.FOR_TWO_UNLESS_FLOWING)
    # An empty road has room for one, however short it is.
    needed_m = min((length_m + physics.min_gap_m) * (1 + is_for_two), room_m) + beyond.promised_m
    for slot in range(beyond.end - 1, beyond.first - 1, -1):
        body = traffic.bodies[slot]
        if traffic.sight.speed_mps[slot] < STANDING_MPS:  # the copy, since another region may be making it a wreck
            return bool(min(body.position_m - body.length_m, room_m) < needed_m)
        needed_m += (body.claim != Claim.THROUGH) * (body.length_m + physics.min_gap_m)
    if room == Room.FOR_TWO_UNLESS_FLOWING:
        return bool(
            room_m < needed_m and not (_is_flowing(network, traffic, lane) and _runs_free(network, traffic, lane))
        )
    return bool(room_m < needed_m and not (room == Room.UNLESS_FLOWING and _is_flowing(network, traffic, lane)))


@phase
def _runs_free(network: Network, traffic: Traffic, index: int) -> bool:
    """Whether nobody stands near the start of any lane that this one leads to."""
    lane = network.lanes[index]
    for movement in network.movements[lane.first_movement : lane.first_movement + network.roads[lane.road].exit_count]:
        state = traffic.lanes[movement.to_lane]
        for slot in range(state.first, state.end):
            if traffic.sight.speed_mps[slot] < STANDING_MPS and traffic.sight.position_m[slot] < BACKED_UP_M:
                return False
    return True


@kernel
def _is_flowing(network: Network, traffic: Traffic, index: int) -> bool:
    lane = network.lanes[index]
    if lane.own_exit == NOTHING:
        return True
    lights = traffic.junctions[lane.junction]
    signal = signal_for(network.movements[lane.first_movement + lane.own_exit], lights)
    return bool(
        signal == Signal.NONE or (signal == Signal.GREEN and lights.phase_end_tick > traffic.region[0].tick + FLOW_S)
    )


@kernel
def has_waited_enough(network: Network, routes: Routes, car: Record, movement: Record) -> bool:
    """Whether a vehicle on a map stops yielding. It would otherwise never get into a creeping queue."""
    return bool(routes.is_map and movement.signal_group == NOTHING and standing_s(car) >= network.map_rules.patience_s)


@kernel
def must_yield(
    network: Network, traffic: Traffic, routes: Routes, index: int, car: Record, margin_s: float, physics: Physics
) -> bool:
    """`margin_s` is the time that the driver wants to spare. The law wants none."""
    movement = network.movements[index]
    lane = network.lanes[movement.from_lane]
    junction = traffic.junctions[lane.junction]
    if junction.is_four_way_stop:
        return bool(turn_facts(network, traffic, index, car) & BIT.must_yield)
    lets_clear = car.claim == Claim.NONE and (junction.clearing & movement.foes) != 0
    if not (movement.yields or lets_clear or junction.failures):
        return False
    is_let_clear = network.map_rules.makes_room and car.claim != Claim.NONE and junction.clearing & movement.bit != 0
    if is_let_clear or has_waited_enough(network, routes, car, movement):
        return False
    for row in range(movement.first_conflict, movement.first_conflict + movement.conflict_count):
        conflict = network.conflicts[row]
        other = index + conflict.other
        is_waiting = lets_clear and traffic.movements[other].waiting_tick == traffic.region[0].tick
        if is_waiting and junction.clearing & network.movements[other].bit:
            return True
        gives_way = conflict.gives_way_unlit if junction.failures else conflict.gives_way
        if gives_way and lets_go(signal_for(network.movements[other], junction)):
            crossing_m = lane.length_m - car.position_m + conflict.leave_m + car.length_m
            crossing_s = travel_time(crossing_m, car.speed_mps, movement.limit_mps, physics_of(traffic, car))
            # In a circle the one that has stood longest goes first. Half a second settles a tie.
            waited_s = (standing_s(car) + 0.5 * (conflict.other > 0)) * conflict.is_circular
            boldness = min(standing_s(car) * network.map_rules.boldness_per_s, 1.0)
            if _commits_within(
                network,
                traffic,
                routes,
                other,
                crossing_s + margin_s - conflict.grace_s,
                waited_s,
                conflict.takes_turns,
                boldness,
                physics,
            ):
                return True
    return False


@kernel
def _commits_within(
    network: Network,
    traffic: Traffic,
    routes: Routes,
    index: int,
    time_s: float,
    waited_s: float,
    takes_turns: bool,
    boldness: float,
    physics: Physics,
) -> bool:
    """Whether a vehicle bound for this movement would have to brake for over a tick if it stayed blocked so long.

    One that could halt with the share `boldness` of its brakes doesn't count.
    """
    from_lane = network.movements[index].from_lane
    lane, state = network.lanes[from_lane], traffic.lanes[from_lane]
    for slot in range(state.first, state.end):
        other = traffic.bodies[slot]
        if other.claim == Claim.THROUGH:
            continue
        its = physics_of(traffic, other)
        free_m = lane.length_m - other.position_m - stopping_distance(other.speed_mps, its) + other.speed_mps
        if other.kind != Body.VEHICLE or travel_time(free_m, other.speed_mps, lane.limit_mps, its) >= time_s:
            return False
        if other.speed_mps < STANDING_MPS:  # unless it moves off, it holds up everyone behind it
            movement = network.movements[index]
            is_first = other.movement == index and standing_s(other) >= waited_s
            return is_first and not is_exit_full(network, traffic, movement, other.length_m, physics)
        if other.movement == index:
            return not (takes_turns or other.speed_mps**2 < 2 * boldness * its.brake_mps2 * free_m)
    return bool(
        len(network.map_rules.feeders) > 0
        and not takes_turns
        and _comes_from_afar(network, traffic, routes, index, time_s, boldness)
    )


@phase
def _comes_from_afar(
    network: Network, traffic: Traffic, routes: Routes, index: int, time_s: float, boldness: float
) -> bool:
    """`_commits_within`, for the roads before a short one. They may be another region's, which makes wrecks now."""
    rules, sight, from_lane = network.map_rules, traffic.sight, network.movements[index].from_lane
    for feeder in rules.feeders[rules.first_feeders[from_lane] : rules.first_feeders[from_lane + 1]]:
        movement = network.movements[feeder.movement]
        lane, state = network.lanes[movement.from_lane], traffic.lanes[movement.from_lane]
        is_free = not movement.yields and lets_go(signal_for(movement, traffic.junctions[lane.junction]))
        for slot in range(state.first, state.end):
            other, speed_mps = traffic.bodies[slot], sight.speed_mps[slot]
            its = physics_of(traffic, other)
            to_line_m = lane.length_m - sight.position_m[slot] + feeder.upstream_m
            free_m = to_line_m - stopping_distance(speed_mps, its) + speed_mps
            if speed_mps < STANDING_MPS or travel_time(free_m, speed_mps, lane.limit_mps, its) >= time_s:
                break
            is_coming = other.movement == feeder.movement and (is_free or other.claim == Claim.THROUGH)
            is_coming &= speed_mps**2 >= 2 * boldness * its.brake_mps2 * free_m
            if is_coming and is_bound_for(network, routes.trips[other.row], other, index, feeder.upstream_m):
                return True
    return False


@phase
def turn_facts(network: Network, traffic: Traffic, index: int, car: Record) -> int:
    """The facts `stop_sign`, `must_yield` and `flashed_at`, for a vehicle that would take this movement.

    At a four-way stop, of two whose paths cross, the first to have halted goes first.
    """
    movement, own = network.movements[index], traffic.turns[car.lane]
    since_tick = own.since_tick if own.trip == car.trip else traffic.region[0].tick + 1
    must_yield = is_awaited = is_flashed_at = False
    for row in range(movement.first_conflict, movement.first_conflict + movement.conflict_count):
        other = index + network.conflicts[row].other
        turn = traffic.turns[network.movements[other].from_lane]
        if turn.trip != NOTHING and turn.movement == other and turn.can_go:
            if network.map_rules.makes_room and _is_held_anyway(network, traffic, other):
                continue
            is_earlier = turn.since_tick < since_tick or (turn.since_tick == since_tick and other < index)
            must_yield, is_awaited = must_yield | is_earlier, is_awaited | (not is_earlier)
            is_flashed_at |= turn.flashes and not is_earlier
    if must_yield:
        return int(StopSign.HALTED.value * BIT.stop_sign | BIT.must_yield)
    sign = StopSign.AWAITED.value if is_awaited and own.can_go else StopSign.HALTED.value
    return int(sign * BIT.stop_sign | is_flashed_at * BIT.flashed_at)


@phase
def _is_held_anyway(network: Network, traffic: Traffic, index: int) -> bool:
    """Whether a vehicle has just set off across this movement. Another can then go beside it, at nobody's cost."""
    movement = network.movements[index]
    for row in range(movement.first_conflict, movement.first_conflict + movement.conflict_count):
        other = traffic.movements[index + network.conflicts[row].other]
        if other.claimed_tick == traffic.region[0].tick and other.rear_m < 0:
            return True
    return False


@phase
def note_long_waits(network: Network, traffic: Traffic, routes: Routes, physics: Physics) -> None:
    """Give a vehicle that has waited very long, and can go, the priority of one that is clearing the junction."""
    region = traffic.region[0]
    for slot in indices(region.first_slot, region.end_slot):
        car = traffic.bodies[slot]
        if standing_s(car) < LET_OUT_AFTER_S or car.kind != Body.VEHICLE or car.movement == NOTHING:
            continue
        lane = network.lanes[car.lane]
        if car.claim == Claim.NONE and lane.length_m - car.position_m <= AT_LINE_M and stalled_s(car) == 0:
            movement = network.movements[car.movement]
            is_lawful = lawful_movement(network, routes, car, lane) == car.movement
            is_unlit = movement.signal_group == NOTHING
            if is_lawful and is_unlit and not is_exit_full(network, traffic, movement, car.length_m, physics):
                traffic.movements[car.movement].waiting_tick = region.tick
                use_junction(traffic, lane.junction).clearing |= movement.bit
