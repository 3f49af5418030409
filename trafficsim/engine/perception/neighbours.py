"""Who is ahead of a vehicle, and beside it."""

from typing import NamedTuple

from trafficsim.engine.jit.codes import FAR_M, NOTHING, STANDING_MPS, Body, Claim, Side
from trafficsim.engine.jit.kernel import Record, kernel
from trafficsim.engine.jit.worklist import has
from trafficsim.engine.movement.krauss import can_follow
from trafficsim.engine.network.graph import Network
from trafficsim.engine.state import Concern, Physics, Traffic
from trafficsim.engine.trips.vehicle_types import physics_of

LEVEL_M = 0.05  # vehicles that halt at the same hold point are level to well within this


class Gap(NamedTuple):
    """The space that a vehicle would have in another lane, bumper to bumper."""

    ahead_m: float
    ahead_mps: float
    behind_m: float
    behind_mps: float
    leader: int  # slots, or NOTHING
    follower: int


@kernel
def rear_m(body: Record) -> float:
    return float(body.position_m - body.length_m)


@kernel
def lane_beside(lane: int, side: Side) -> int:
    return lane + 1 if side == Side.LEFT else lane - 1


@kernel
def has_lane(lane: Record, side: Side) -> bool:
    return bool((lane.lanes_left if side == Side.LEFT else lane.lanes_right) > 0)


@kernel
def first_slot_behind(traffic: Traffic, state: Record, position_m: float) -> int:
    """The lane's first slot that isn't ahead of a position, or its end slot if there is none."""
    slot = state.first + 0
    while slot < state.end and traffic.sight.position_m[slot] > position_m:
        slot += 1
    return int(slot)


@kernel
def gap_in(traffic: Traffic, lane: int, car: Record) -> Gap:
    state = traffic.lanes[lane]
    slot = first_slot_behind(traffic, state, car.position_m)
    leader, ahead_m, ahead_mps = NOTHING, state.overhang_m, state.overhang_mps
    if slot > state.first:
        leader = slot - 1
        ahead_m, ahead_mps = rear_m(traffic.bodies[leader]), traffic.bodies[leader].speed_mps
    follower, behind_m, behind_mps = NOTHING, -state.incoming_m, state.incoming_mps
    if slot < state.end:
        follower = slot
        behind_m, behind_mps = traffic.bodies[slot].position_m, traffic.bodies[slot].speed_mps
    return Gap(ahead_m - car.position_m, ahead_mps, rear_m(car) - behind_m, behind_mps, leader, follower)


@kernel
def is_safe(traffic: Traffic, gap: Gap, car: Record, physics: Physics) -> bool:
    """Whether the vehicle and its new follower can both keep clear with ordinary braking."""
    return (
        rear_m(car) >= 0
        and can_follow(car.speed_mps, gap.ahead_m, gap.ahead_mps, physics_of(traffic, car))
        and can_follow(gap.behind_mps, gap.behind_m, car.speed_mps, physics)
        and (gap.follower == NOTHING or may_get_ahead_of(traffic, gap.follower))
    )


@kernel
def may_get_ahead_of(traffic: Traffic, slot: int) -> bool:
    """Claims are granted in driving order, so nobody may move in ahead of one that matters."""
    return bool(traffic.bodies[slot].claim == Claim.NONE or has(traffic.sight.concerns[slot], Concern.CLAIMS_NOTHING))


@kernel
def swap_partner(network: Network, traffic: Traffic, gap: Gap, car: Record, side: Side) -> int:
    rival = level_rival(network, traffic, gap, car, side)
    return rival if rival != NOTHING and traffic.bodies[rival].length_m == car.length_m else NOTHING


@kernel
def level_rival(network: Network, traffic: Traffic, gap: Gap, car: Record, side: Side) -> int:
    """The slot of a vehicle that stands level with this one and needs its lane, or NOTHING."""
    if car.speed_mps >= STANDING_MPS or rear_m(car) < 0:
        return NOTHING
    for slot in (gap.leader, gap.follower):
        if slot != NOTHING:
            other = traffic.bodies[slot]
            level = abs(other.position_m - car.position_m) < LEVEL_M and other.speed_mps < STANDING_MPS
            if level and other.kind == Body.VEHICLE and other.claim == Claim.NONE and other.movement != NOTHING:
                needed = network.movements[other.movement].lawful_side
                if needed != Side.NONE and needed != side:
                    return slot
    return NOTHING


@kernel
def clear_run_m(traffic: Traffic, lane: int, car: Record) -> float:
    """How far it is to the next obstacle or wreck in a lane, counting one alongside."""
    if traffic.lane_contents[lane].has_blockage:
        state = traffic.lanes[lane]
        for slot in range(state.end - 1, state.first - 1, -1):
            body = traffic.bodies[slot]
            if body.kind != Body.VEHICLE and body.position_m > rear_m(car):
                return float(rear_m(body) - car.position_m)
    return FAR_M
