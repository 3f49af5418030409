"""Finding collisions. This runs with the shield on too, and shares no logic with it."""

from trafficsim.engine.codes import NOTHING, Action, Body, Collision, Side, Status
from trafficsim.engine.kernel import Record, kernel
from trafficsim.engine.network import Network
from trafficsim.engine.state import Routes, Rules, Traffic

TOUCH_M = 1e-3  # a smaller overlap is rounding


@kernel
def collide(traffic: Traffic, routes: Routes, one: Record, other: Record, kind: Collision, rules: Rules) -> None:
    """One collision, which leaves the vehicles in it as wrecks. For the kerb, pass the same one twice."""
    if one.kind != Body.VEHICLE and other.kind != Body.VEHICLE:
        return
    totals = traffic.totals[0]
    totals.collisions[kind.value if one.kind == other.kind else Collision.OBSTACLE.value] += 1
    for body in (one, other):
        if body.kind == Body.VEHICLE:
            body.kind, body.speed_mps, body.indicating = Body.WRECK, 0.0, Side.NONE
            body.until_tick = traffic.clock[0].tick + rules.wreck_s
            trip = routes.trips[body.trip]
            trip.status, trip.end_tick = Status.CRASHED, traffic.clock[0].tick
            trip.distance_m += body.position_m
            totals.driving -= 1
            totals.crashed += 1


@kernel
def lane_collision(leader: Record, follower: Record) -> Collision:
    both_changed_lane = min(leader.action, follower.action) >= Action.CHANGE_LEFT
    return Collision.SIDE_SWIPE if both_changed_lane else Collision.REAR_END


@kernel
def junction_collision(network: Network, traffic: Traffic, one: Record, other: Record) -> bool:
    """Whether two occupants of a junction overlap on one movement, or swept through a conflict in one tick."""
    body, other_body = traffic.bodies[one.slot], traffic.bodies[other.slot]
    rear_m, other_rear_m = one.front_m - body.length_m, other.front_m - other_body.length_m
    if one.movement == other.movement:
        return bool(min(one.front_m, other.front_m) > max(rear_m, other_rear_m) + TOUCH_M)
    movement = network.movements[one.movement]
    if movement.foes & network.movements[other.movement].bit:
        for row in range(movement.first_conflict, movement.first_conflict + movement.conflict_count):
            conflict = network.conflicts[row]
            if one.movement + conflict.other == other.movement:
                return _swept(one.front_m, rear_m, body, conflict.enter_m, conflict.leave_m) and _swept(
                    other.front_m, other_rear_m, other_body, conflict.other_enter_m, conflict.other_leave_m
                )
    return False


@kernel
def check_occupant(network: Network, traffic: Traffic, routes: Routes, occupant: Record, rules: Rules) -> None:
    """Against those listed in its junction before it."""
    previous = occupant.previous
    while previous != NOTHING:
        other = traffic.occupants[previous]
        if junction_collision(network, traffic, occupant, other):
            kind = Collision.REAR_END if occupant.movement == other.movement else Collision.JUNCTION
            collide(traffic, routes, traffic.bodies[occupant.slot], traffic.bodies[other.slot], kind, rules)
        previous = other.previous


@kernel
def _swept(front_m: float, rear_m: float, body: Record, enter_m: float, leave_m: float) -> bool:
    return bool(front_m > enter_m + TOUCH_M and rear_m - body.speed_mps < leave_m - TOUCH_M)
