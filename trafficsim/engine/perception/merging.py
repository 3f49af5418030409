"""Making room on a map: vehicles that must share a lane soon follow each other, gently, before they are in it.

This only works the pedals. Each driver still chooses whether to change lane or to enter the junction.
"""

from trafficsim.engine.jit.codes import FAR_M, NOTHING, Body, Claim, Side
from trafficsim.engine.jit.kernel import Record, indices, kernel, phase
from trafficsim.engine.jit.worklist import has
from trafficsim.engine.movement.halts import stalled_s, standing_s
from trafficsim.engine.movement.krauss import can_follow, following_speed, safe_speed, stopping_distance
from trafficsim.engine.network.graph import Network
from trafficsim.engine.perception.lane_choice import lookahead_side, route_side
from trafficsim.engine.perception.neighbours import first_slot_behind, gap_in, lane_beside, may_get_ahead_of, rear_m
from trafficsim.engine.perception.situation import MASK
from trafficsim.engine.state import Concern, Physics, Routes, Traffic
from trafficsim.engine.trips.vehicle_types import physics_of

URGENT_S = 7.0  # at the limit, for each lane on that side: how near the end of its lane a driver works for a gap
GENTLE = 0.4  # the share of its brakes that a driver uses to fall back
PASSING_SHARE = 0.75  # of what is left of its lane, that a driver will use to get ahead of a neighbour
PASSING_MPS = 2.0  # a neighbour that is this much faster drives on past, so nobody slows by more to fall behind
PULLING_AHEAD_M = 3.0  # the road that a vehicle needs, beyond its gap, to get ahead of one that waits alongside
STUCK_S = 4  # nobody waits alongside a vehicle that has stood this long
OVERLAP = 0.25  # two streams that fall into step for a zipper may overlap by this share of the way that is left


@phase
def make_room(network: Network, traffic: Traffic, routes: Routes, physics: Physics) -> None:
    """Lower the planned speeds of those who merge, and of those on the same road who let them in."""
    for index in indices(0, traffic.region[0].deciders):
        slot = traffic.deciders[index]
        car, concerns = traffic.bodies[slot], traffic.sight.concerns[slot]
        if car.claim != Claim.NONE or car.movement == NOTHING:
            continue
        needs_lane = has(concerns, Concern.MAY_NEED_LANE) and not has(concerns, Concern.HAS_WISH)
        if needs_lane and not traffic.plans.situation[slot] & MASK.gap_safe and not stalled_s(car):
            _seek_gap(network, traffic, routes, slot, physics)
        if network.lanes[car.lane].length_m - car.position_m < network.map_rules.approaches[car.movement].zipper_m:
            _fall_in_step(network, traffic, slot)


@phase
def make_room_ahead(network: Network, traffic: Traffic, physics: Physics) -> None:
    """Slow those who are about to enter a lane that somebody needs to get into. It may be another region's."""
    region, has_entrants = traffic.region[0], False
    for other in traffic.regions:
        has_entrants |= other.entrant_tick == region.tick
    for slot in indices(region.first_slot, region.end_slot if has_entrants else region.first_slot):
        car = traffic.bodies[slot]
        if car.movement != NOTHING and car.kind == Body.VEHICLE:
            movement = network.movements[car.movement]
            entrant = traffic.entrants[movement.to_lane]
            if entrant.tick == region.tick and movement.lawful_side == Side.NONE:
                gap_m = network.lanes[car.lane].length_m - car.position_m + movement.length_m + entrant.rear_m
                _drops_back(traffic, slot, gap_m, entrant.speed_mps, entrant.spare_m, physics)


@phase
def merging_speed(network: Network, traffic: Traffic, car: Record) -> float:
    """The speed that keeps a vehicle behind those that claimed the same lane before it, by other movements."""
    movement, own, speed_mps = network.movements[car.movement], physics_of(traffic, car), FAR_M
    to_merge_m, beyond = _to_merge_m(network, car), traffic.lanes[movement.to_lane]
    for row in range(movement.first_conflict, movement.first_conflict + movement.conflict_count):
        index = car.movement + network.conflicts[row].other
        if network.conflicts[row].merges and traffic.movements[index].claimed_tick == traffic.region[0].tick:
            gap_m, leader_mps = _next_ahead(network, traffic, index, to_merge_m, True)
            if gap_m == FAR_M:
                gap_m, leader_mps = to_merge_m + beyond.tail_m, beyond.tail_mps
            speed_mps = min(speed_mps, following_speed(car.speed_mps, gap_m, leader_mps, own))
    return speed_mps


@kernel
def _seek_gap(network: Network, traffic: Traffic, routes: Routes, slot: int, physics: Physics) -> None:
    """Near the end of its lane, drop in behind the vehicle ahead in the next, and have one behind drop back."""
    car = traffic.bodies[slot]
    lane, own, is_stuck = network.lanes[car.lane], physics_of(traffic, car), standing_s(car) >= STUCK_S
    side, left_m = route_side(network, traffic, car), lane.length_m - car.position_m
    if side == Side.NONE:
        side, left_m = lookahead_side(traffic, car), routes.trips[car.row].lane_ends_m - car.position_m
    urgent_m = URGENT_S * lane.limit_mps * (lane.lanes_left if side == Side.LEFT else lane.lanes_right)
    if side == Side.NONE or left_m > urgent_m or (is_stuck and rear_m(car) < 0):
        return
    target = lane_beside(car.lane, side)
    gap, state = gap_in(traffic, target, car), traffic.lanes[target]
    if gap.leader != NOTHING:
        leader = traffic.bodies[gap.leader]
        stays_beside = gap.ahead_m < own.min_gap_m and (standing_s(leader) >= STUCK_S or leader.indicating != Side.NONE)
        if stays_beside or _can_pass(car, leader, PASSING_SHARE * left_m, own):
            return
        _fall_behind(traffic, slot, gap.ahead_m, gap.ahead_mps, own)
    spare_m = 0.0 if is_stuck else left_m
    for behind in range(first_slot_behind(traffic, state, car.position_m), state.end):
        other = traffic.bodies[behind]
        # Of two that are exactly level and both need a gap, the one in the right lane goes first.
        goes_first = other.position_m == car.position_m and behind < slot and has(other.concerns, Concern.MAY_NEED_LANE)
        may_help = may_get_ahead_of(traffic, behind) and not goes_first  # or else it would wait for nothing
        if may_help and _drops_back(traffic, behind, rear_m(car) - other.position_m, car.speed_mps, spare_m, physics):
            return
    entrant, tick = traffic.entrants[target], traffic.region[0].tick
    traffic.region[0].entrant_tick = tick
    if entrant.tick != tick or rear_m(car) < entrant.rear_m:
        entrant.rear_m, entrant.speed_mps, entrant.spare_m, entrant.tick = rear_m(car), car.speed_mps, spare_m, tick


@phase
def _drops_back(traffic: Traffic, slot: int, gap_m: float, ahead_mps: float, spare_m: float, physics: Physics) -> bool:
    """Have a vehicle leave a gap for one ahead in the next lane, which can drive `spare_m` more. False if it can't."""
    speed_mps = traffic.bodies[slot].speed_mps
    if can_follow(speed_mps, gap_m, ahead_mps, physics):
        _ease_off(traffic, slot, safe_speed(gap_m, ahead_mps, physics), 1.0)
    elif speed_mps - ahead_mps < PASSING_MPS and gap_m + spare_m > physics.min_gap_m + PULLING_AHEAD_M:
        _fall_behind(traffic, slot, gap_m, ahead_mps, physics)
    else:
        return False
    return True


@kernel
def _can_pass(car: Record, other: Record, within_m: float, own: Physics) -> bool:
    """Whether it can get ahead of a slower vehicle in the next lane, and still have room to stop."""
    gain_m = other.position_m - rear_m(car) + own.min_gap_m + other.speed_mps * own.reaction_s
    closing_mps, room_m = car.speed_mps - other.speed_mps, within_m - stopping_distance(car.speed_mps, own)
    return bool(closing_mps > 0 and closing_mps * room_m > gain_m * car.speed_mps)


@kernel
def _fall_in_step(network: Network, traffic: Traffic, slot: int) -> None:
    """Near a zipper merge, follow the vehicle of the other stream that is next ahead."""
    car = traffic.bodies[slot]
    movement, to_line_m = network.movements[car.movement], network.lanes[car.lane].length_m - car.position_m
    for row in range(movement.first_conflict, movement.first_conflict + movement.conflict_count):
        conflict = network.conflicts[row]
        if conflict.merges and conflict.takes_turns:
            other = car.movement + conflict.other
            gap_m, leader_mps = _next_ahead(network, traffic, other, _to_merge_m(network, car), False)
            wanted_mps = safe_speed(gap_m + OVERLAP * to_line_m, leader_mps, physics_of(traffic, car))
            _ease_off(traffic, slot, wanted_mps, GENTLE)


@kernel
def _to_merge_m(network: Network, car: Record) -> float:
    return float(network.lanes[car.lane].length_m + network.movements[car.movement].length_m - car.position_m)


@phase
def _next_ahead(
    network: Network, traffic: Traffic, index: int, to_merge_m: float, is_claimed: bool
) -> tuple[float, float]:
    """The gap to the last vehicle on a movement that is nearer to its end, and its speed; FAR_M if there is none.

    Only those count that have claimed the movement, or without `is_claimed`, that are bound for it and not stuck.
    """
    movement = network.movements[index]
    state, gap_m, leader_mps = traffic.lanes[movement.from_lane], FAR_M, 0.0
    level_m = network.lanes[movement.from_lane].length_m + movement.length_m - to_merge_m
    for slot in range(state.first, state.end):
        other = traffic.bodies[slot]
        is_stuck = other.kind != Body.VEHICLE or standing_s(other) >= STUCK_S
        if other.position_m <= level_m or (is_stuck and not is_claimed):
            break
        if other.movement == index and (other.claim == Claim.THROUGH or not is_claimed):
            gap_m, leader_mps = rear_m(other) - level_m, other.speed_mps
    return gap_m, leader_mps


@kernel
def _fall_behind(traffic: Traffic, slot: int, gap_m: float, ahead_mps: float, physics: Physics) -> None:
    """Slow a vehicle that is too near one in the next lane, but only to just under its speed: both keep rolling."""
    _ease_off(traffic, slot, max(safe_speed(gap_m, ahead_mps, physics), ahead_mps - PASSING_MPS), GENTLE)


@kernel
def _ease_off(traffic: Traffic, slot: int, wanted_mps: float, share: float) -> None:
    """Slow a vehicle towards a speed, with a share of its brakes."""
    car, speeds_mps = traffic.bodies[slot], traffic.plans.speed_mps
    gentle_mps = car.speed_mps - share * physics_of(traffic, car).brake_mps2
    speeds_mps[slot] = min(speeds_mps[slot], max(wanted_mps, gentle_mps, 0.0))
