"""Finds collisions. This runs with the shield on too, and shares no logic with it."""

from trafficsim.engine.jit.codes import NOTHING, Action, Body, Claim, Collision, Side, Status
from trafficsim.engine.jit.kernel import Record, kernel, phase
from trafficsim.engine.junctions.crossings import PAVEMENT_M, from_centre_m
from trafficsim.engine.movement.halts import end_wait
from trafficsim.engine.movement.pedestrians import way_of
from trafficsim.engine.network.graph import LANE_WIDTH_M, Network
from trafficsim.engine.state import Routes, Rules, Traffic
from trafficsim.engine.trips.groups import totals_for

TOUCH_M = 1e-3  # a smaller overlap is rounding


@kernel
def collide(traffic: Traffic, routes: Routes, one: Record, other: Record, kind: int, rules: Rules) -> None:
    """Count a collision, and make wrecks of its vehicles. For the kerb, pass the same vehicle twice."""
    if one.kind != Body.VEHICLE and other.kind != Body.VEHICLE:
        return
    totals = totals_for(traffic, one if one.kind == Body.VEHICLE else other)
    totals.collisions[kind if one.kind == other.kind or kind == Collision.PEDESTRIAN else Collision.OBSTACLE.value] += 1
    for body in (one, other):
        if body.kind == Body.VEHICLE or body.kind == Body.WALKER:
            body.kind = Body.WRECK.value if body.kind == Body.VEHICLE else Body.GONE.value
            body.speed_mps, body.indicating = 0.0, Side.NONE
            body.until_tick = traffic.region[0].tick + rules.wreck_s
            trip = routes.trips[body.row]
            trip.status, trip.end_tick = Status.CRASHED, traffic.region[0].tick
            trip.distance_m += body.position_m
            end_wait(body, trip)
            totals_for(traffic, body).driving -= 1
            totals_for(traffic, body).crashed += 1


@kernel
def lane_collision(leader: Record, follower: Record) -> Collision:
    least, most = min(leader.action, follower.action), max(leader.action, follower.action)
    both_changed_lane = least >= Action.CHANGE_LEFT and most <= Action.CHANGE_RIGHT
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
                if conflict.merges:  # they are in single file, so measure both from where they meet
                    ahead_m = (
                        one.front_m - movement.length_m - other.front_m + network.movements[other.movement].length_m
                    )
                    is_level = TOUCH_M - other_body.length_m < ahead_m < body.length_m - TOUCH_M
                    return bool(is_level and one.front_m > conflict.enter_m and other.front_m > conflict.other_enter_m)
                return _swept(one.front_m, rear_m, body, conflict.enter_m, conflict.leave_m) and _swept(
                    other.front_m, other_rear_m, other_body, conflict.other_enter_m, conflict.other_leave_m
                )
    return False


@kernel
def check_occupant(network: Network, traffic: Traffic, occupant: Record) -> None:
    """Note an occupant's crashes with those listed before it in its junction."""
    previous = occupant.previous
    while previous != NOTHING:
        other = traffic.occupants[previous]
        if junction_collision(network, traffic, occupant, other):
            kind = Collision.REAR_END if occupant.movement == other.movement else Collision.JUNCTION
            note_crash(network, traffic, network.movements[other.movement].from_lane, occupant.slot, other.slot, kind)
        previous = other.previous


@kernel
def note_crash(network: Network, traffic: Traffic, lane: int, one: int, other: int, kind: Collision) -> None:
    """Add a crash to a list that is sorted by junction, so that its order doesn't depend on the regions."""
    region, junction = traffic.region[0], network.lanes[lane].junction
    crashes, place = traffic.crashes[region.number], region.crashes
    is_news = traffic.bodies[one].kind == Body.VEHICLE or traffic.bodies[other].kind == Body.VEHICLE
    if is_news and place < len(crashes):
        region.crashes += 1
        while place and crashes[place - 1].junction > junction:
            crashes[place] = crashes[place - 1]
            place -= 1
        crash = crashes[place]
        crash.junction, crash.one, crash.other, crash.kind = junction, one, other, kind


@kernel
def apply_crashes(traffic: Traffic, routes: Routes, rules: Rules) -> bool:
    """Make wrecks of the vehicles in every region's list of crashes. Returns whether there were any."""
    found = False
    for region in traffic.regions:
        found |= region.crashes != 0
        for place in range(region.crashes * (traffic.region[0].number == 0)):
            crash = traffic.crashes[region.number, place]
            collide(traffic, routes, traffic.bodies[crash.one], traffic.bodies[crash.other], crash.kind, rules)
    return found


@kernel
def _swept(front_m: float, rear_m: float, body: Record, enter_m: float, leave_m: float) -> bool:
    return bool(front_m > enter_m + TOUCH_M and rear_m - body.speed_mps < leave_m - TOUCH_M)


@phase
def find_pedestrian_collisions(network: Network, traffic: Traffic, routes: Routes) -> None:
    """A vehicle that is moving hits whoever stands in its lane of a crossing that it sweeps through."""
    for slot in traffic.walking[: traffic.region[0].walking]:
        walker, way = traffic.bodies[slot], way_of(routes, slot)
        if walker.kind != Body.WALKER or walker.claim == Claim.NONE:
            continue
        across_m = from_centre_m(network, way, walker.position_m)
        is_over_road_in = (across_m < 0) == way.starts_over_road_in
        road = network.roads[way.road_in if is_over_road_in else way.road_out]
        lane = road.first_lane + road.lane_count - 1 - int(abs(across_m) / LANE_WIDTH_M)
        if lane < road.first_lane:  # still on the pavement
            continue
        previous = traffic.junctions[way.junction].last_occupant
        while previous != NOTHING:
            occupant = traffic.occupants[previous]
            movement, car = network.movements[occupant.movement], traffic.bodies[occupant.slot]
            at_m = PAVEMENT_M if is_over_road_in else movement.length_m - PAVEMENT_M
            is_its_lane = lane == (movement.from_lane if is_over_road_in else movement.to_lane)
            if is_its_lane and _sweeps(car, occupant.front_m, at_m, walker.length_m / 2):
                note_crash(network, traffic, movement.from_lane, occupant.slot, slot, Collision.PEDESTRIAN)
            previous = occupant.previous


@kernel
def _sweeps(car: Record, front_m: float, at_m: float, reach_m: float) -> bool:
    is_moving = car.kind == Body.VEHICLE and car.speed_mps > 0
    return bool(is_moving and front_m > at_m - reach_m and front_m - car.length_m - car.speed_mps < at_m + reach_m)
