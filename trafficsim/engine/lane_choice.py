"""The facts behind a lane change: which lane a vehicle needs, and which is faster."""

from trafficsim.engine.codes import NOTHING, Body, Side
from trafficsim.engine.kernel import Record, kernel
from trafficsim.engine.krauss import can_stop, overshoots, safe_speed
from trafficsim.engine.neighbours import clear_run_m, first_slot_behind, gap_in, is_safe, lane_beside, rear_m
from trafficsim.engine.network import Network
from trafficsim.engine.state import Physics, Traffic

SIGHT_M = 60.0  # how far off a blockage starts to matter
PASSING_M = 10.0  # a lane must stay open this much longer than one's own to be a way round
HORIZON_S = 5.0  # lanes are compared by how far one could get in this time
WORTHWHILE_MPS = 2.0
POLITE_MPS = 1.0  # the most that a change for speed may slow the new follower


@kernel
def way_round(traffic: Traffic, car: Record, lane: Record, own_run_m: float) -> Side:
    """The side of the nearest lane that gets past the blockage ahead."""
    for across in range(1, max(lane.lanes_left, lane.lanes_right) + 1):
        if across <= lane.lanes_left and clear_run_m(traffic, car.lane + across, car) > own_run_m + PASSING_M:
            return Side.LEFT
        if across <= lane.lanes_right and clear_run_m(traffic, car.lane - across, car) > own_run_m + PASSING_M:
            return Side.RIGHT
    return Side.NONE


@kernel
def route_side(network: Network, traffic: Traffic, car: Record) -> Side:
    """The side that the route needs, once any blockage in that lane is behind."""
    if car.movement == NOTHING:
        return Side.NONE
    lawful_side = network.movements[car.movement].lawful_side
    if lawful_side == Side.NONE:
        return Side.NONE
    side = Side.LEFT if lawful_side == Side.LEFT else Side.RIGHT
    return side if clear_run_m(traffic, lane_beside(car.lane, side), car) > SIGHT_M else Side.NONE


@kernel
def prospect_mps(gap_m: float, leader_mps: float, desired_mps: float) -> float:
    """The mean speed that a lane promises."""
    return min(desired_mps, gap_m / HORIZON_S + leader_mps)


@kernel
def faster_side(
    network: Network, traffic: Traffic, car: Record, lane: Record, own_mps: float, desired_mps: float, physics: Physics
) -> Side:
    left, right = lane.lanes_left > 0, lane.lanes_right > 0
    if car.movement != NOTHING:
        movement = network.movements[car.movement]
        left, right = movement.lawful_on_left, movement.lawful_on_right
    for side in (Side.LEFT, Side.RIGHT):
        if left if side == Side.LEFT else right:
            beside = lane_beside(car.lane, side)
            gap = gap_in(traffic, beside, car)
            if (
                prospect_mps(gap.ahead_m, gap.ahead_mps, desired_mps) >= own_mps + WORTHWHILE_MPS
                and is_safe(traffic, gap, car, physics)
                and safe_speed(gap.behind_m, car.speed_mps, physics) >= gap.behind_mps - POLITE_MPS
                and clear_run_m(traffic, beside, car) > SIGHT_M
            ):
                return side
    return Side.NONE


@kernel
def ask_to_be_let_in(traffic: Traffic, car: Record, physics: Physics) -> None:
    """Catch the eye of the first vehicle in the needed lane that can still leave a gap."""
    state = traffic.lanes[lane_beside(car.lane, car.indicating)]
    for slot in range(first_slot_behind(traffic, state, car.position_m), state.end):
        other = traffic.bodies[slot]
        room_m = rear_m(car) - physics.min_gap_m - other.position_m
        if other.kind == Body.VEHICLE and can_stop(other.speed_mps, room_m, physics):
            if overshoots(other.speed_mps + physics.accel_mps2, room_m, physics):
                traffic.plans[slot].asked_to_yield = True
            return
