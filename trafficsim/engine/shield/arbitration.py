"""The shield's second half: of actions that are each safe alone, grant those that are safe together.

A vehicle that loses a tie waits a tick. That is not a veto.
"""

from trafficsim.engine.decisions.memory import cause_to_change, cause_to_turn, remember
from trafficsim.engine.decisions.watchdog import count_violation, misuse_bus_lane
from trafficsim.engine.jit.codes import FAR_M, NOTHING, Action, Body, Claim, Side, Signal, StopSign, Turn, Violation
from trafficsim.engine.jit.kernel import Record, kernel, phase
from trafficsim.engine.jit.prefetch import STEP, prefetch
from trafficsim.engine.jit.worklist import has
from trafficsim.engine.junctions import right_of_way
from trafficsim.engine.junctions.crossings import Presence, walkers_in_way
from trafficsim.engine.junctions.signals import lets_go, signal_for
from trafficsim.engine.movement.krauss import can_follow, following_speed
from trafficsim.engine.network.graph import Network
from trafficsim.engine.perception.neighbours import gap_in, rear_m
from trafficsim.engine.perception.situation import BIT, MASK
from trafficsim.engine.state import Concern, Physics, Routes, Rules, Traffic
from trafficsim.engine.trips.vehicle_types import class_of, physics_of


@phase
def arbitrate(network: Network, traffic: Traffic, routes: Routes, physics: Physics, rules: Rules) -> None:
    for place in range(traffic.region[0].requests):
        _prefetch_requests(network, traffic, place)
        request = traffic.requests[place]
        car = traffic.bodies[request.slot]
        if car.kind != Body.VEHICLE:
            continue
        if request.lane == NOTHING:
            _claim(network, traffic, routes, request, physics, rules)
        elif request.partner != NOTHING:
            if _partner_agrees(traffic, place):
                traffic.plans.speed_mps[request.slot] = 0.0
                _change_lane(network, traffic, routes, request, rules)
        elif not (rules.shield and _gap_taken(traffic, place, physics)):
            _take_gap(traffic, request)
            _change_lane(network, traffic, routes, request, rules)


@kernel
def _prefetch_requests(network: Network, traffic: Traffic, place: int) -> None:
    if place + 2 * STEP < traffic.region[0].requests:
        far, near = traffic.requests[place + 2 * STEP], traffic.requests[place + STEP]
        prefetch(traffic.bodies, far.slot)
        prefetch(network.movements, far.movement)
        prefetch(traffic.movements, far.movement)
        prefetch(network.lanes, traffic.bodies[near.slot].lane)


@kernel
def _same_junction(one: Record, other: Record) -> bool:
    return bool(one.order >> 40 == other.order >> 40)


@kernel
def _partner_agrees(traffic: Traffic, place: int) -> bool:
    request = traffic.requests[place]
    while place and _same_junction(traffic.requests[place - 1], request):
        place -= 1
    while place < traffic.region[0].requests and _same_junction(traffic.requests[place], request):
        other = traffic.requests[place]
        if other.slot == request.partner:
            still_driving = traffic.bodies[other.slot].kind == Body.VEHICLE
            return bool(still_driving and other.lane != NOTHING and other.partner == request.slot)
        place += 1
    return False


@kernel
def _gap_taken(traffic: Traffic, place: int, physics: Physics) -> bool:
    """Whether a vehicle from the far side has just been given the same space."""
    request = traffic.requests[place]
    car = traffic.bodies[request.slot]
    while place and _same_junction(traffic.requests[place - 1], request):
        place -= 1
        earlier = traffic.requests[place]
        other = traffic.bodies[earlier.slot]
        if earlier.granted and earlier.lane == request.lane and other.lane != car.lane:
            leader, follower = (other, car) if other.position_m > car.position_m else (car, other)
            # Neither has planned for the other, so there must be room for a tick at full throttle.
            fastest_mps = follower.speed_mps + physics.accel_mps2
            if not can_follow(
                fastest_mps, rear_m(leader) - follower.position_m - fastest_mps, leader.speed_mps, physics
            ):
                return True
    return False


@kernel
def _take_gap(traffic: Traffic, request: Record) -> None:
    """Make a vehicle follow its new leader, and its new follower follow it, from this tick on."""
    car, speeds_mps = traffic.bodies[request.slot], traffic.plans.speed_mps
    gap = gap_in(traffic, request.lane, car)
    safe_mps = following_speed(car.speed_mps, gap.ahead_m, gap.ahead_mps, physics_of(traffic, car))
    speeds_mps[request.slot] = min(speeds_mps[request.slot], safe_mps)
    if gap.follower != NOTHING:
        its = physics_of(traffic, traffic.bodies[gap.follower])
        safe_mps = following_speed(gap.behind_mps, gap.behind_m, car.speed_mps, its)
        speeds_mps[gap.follower] = min(speeds_mps[gap.follower], safe_mps)
        traffic.sight.concerns[gap.follower] |= Concern.CUT_IN.value
    state = traffic.lanes[request.lane]
    if rear_m(car) < state.tail_m:
        state.tail_m, state.tail_mps, traffic.used_lanes[request.lane] = rear_m(car), car.speed_mps, 1


@kernel
def _change_lane(network: Network, traffic: Traffic, routes: Routes, request: Record, rules: Rules) -> None:
    car, situation = traffic.bodies[request.slot], traffic.plans.situation[request.slot]
    request.granted = True
    if situation & MASK.last_chance and not _needs_another(network, car, request.lane):
        traffic.plans.hold_m[request.slot] = network.lanes[request.lane].length_m + car.arriving * FAR_M
    if request.lane > car.lane:
        remember(routes, car, Action.CHANGE_LEFT, cause_to_change(situation, Side.LEFT), rules)
    else:
        remember(routes, car, Action.CHANGE_RIGHT, cause_to_change(situation, Side.RIGHT), rules)
    if car.position_m > network.lanes[car.lane].solid_from_m:
        count_violation(traffic, routes, car, Violation.SOLID_LINE, rules)
    side = Side.LEFT.value if request.lane > car.lane else Side.RIGHT.value
    is_needed = situation & MASK.needed_lane == side * BIT.needed_lane
    closed_to = network.lanes[request.lane].closed_to
    if closed_to and closed_to & class_of(routes, car) and not is_needed:
        misuse_bus_lane(network, traffic, routes, car, rules)


@kernel
def _needs_another(network: Network, car: Record, lane: int) -> bool:
    """Whether its route will still need a lane change once it is in this lane."""
    if car.movement == NOTHING:
        return False
    movement = network.lanes[lane].first_movement + network.movements[car.movement].way
    return bool(network.movements[movement].lawful_side != Side.NONE)


@kernel
def _claim(network: Network, traffic: Traffic, routes: Routes, request: Record, physics: Physics, rules: Rules) -> None:
    car, situation = traffic.bodies[request.slot], traffic.plans.situation[request.slot]
    lane, movement = network.lanes[car.lane], network.movements[request.movement]
    junction = traffic.junctions[lane.junction]
    through = right_of_way.enters_conflicts(car, movement)
    if has(traffic.sight.concerns[request.slot], Concern.CUT_IN):
        return
    is_checked = (through or routes.is_map) and rules.shield
    if is_checked and right_of_way.is_busy(network, traffic, request.movement, car, junction, through):
        return
    heeds_walkers = junction.has_crossings and rules.shield
    if heeds_walkers and walkers_in_way(network, traffic, routes, car, movement) == Presence.STEPPING:
        return
    if car.claim == Claim.NONE:
        car.movement, signal = request.movement, signal_for(movement, junction)
        if not lets_go(signal):
            routes.trips[car.row].claimed_against = signal
        if right_of_way.may_not_enter(network, routes, car, lane, request.movement):
            count_violation(traffic, routes, car, Violation.NO_ENTRY, rules)
    car.claim = Claim.THROUGH if through else Claim.TO_WAITING_POINT
    traffic.sight.concerns[request.slot] |= Concern.HAS_CLAIM.value
    if through:
        right_of_way.mark_committed(network, traffic, car, lane, physics)
        if movement.turn != Turn.FORWARD:
            action = Action.LEFT if movement.turn == Turn.LEFT else Action.RIGHT
            remember(routes, car, action, cause_to_turn(situation, movement.turn), rules)
    else:
        right_of_way.mark_waiting(network, traffic, car, lane)
    if situation & MASK.stop_sign == StopSign.AHEAD.value * BIT.stop_sign:
        count_violation(traffic, routes, car, Violation.STOP_SIGN, rules)
    elif request.cuts_off and routes.trips[car.row].claimed_against != Signal.RED:  # or else that is the offence
        count_violation(traffic, routes, car, Violation.FAILURE_TO_YIELD, rules)
