"""Carry out the plans: the engine works the pedals, and counts what happens."""

from trafficsim.engine.codes import NOTHING, STANDING_MPS, Body, Claim, Side, Signal, Source, Status, Violation
from trafficsim.engine.kernel import Record, kernel, phase
from trafficsim.engine.krauss import following_speed, overshoots, slowing_speed, stopping_speed
from trafficsim.engine.network import Network
from trafficsim.engine.right_of_way import hold_point_m
from trafficsim.engine.routing import EXIT_BITS, enter_road, next_exit
from trafficsim.engine.signals import signal_for
from trafficsim.engine.state import Physics, Routes, Rules, Traffic
from trafficsim.engine.watchdog import count_violation

LONGEST_COUNTED_S = 65_535


@phase
def move(network: Network, traffic: Traffic, routes: Routes, physics: Physics, rules: Rules) -> None:
    """Write each body's next state to `traffic.moved`. One that leaves the road gets lane NOTHING."""
    clock = traffic.clock[0]
    for slot in range(clock.bodies):
        traffic.moved[slot] = traffic.bodies[slot]
        car, plan = traffic.moved[slot], traffic.plans[slot]
        plan.asked_to_yield = plan.cut_in = False
        if car.kind != Body.VEHICLE:
            if car.kind == Body.WRECK and clock.tick >= car.until_tick:
                car.lane = NOTHING
            continue
        if plan.lane != car.lane:
            if car.movement != NOTHING:
                car.movement += network.lanes[plan.lane].first_movement - network.lanes[car.lane].first_movement
            car.lane, car.indicating = plan.lane, Side.NONE
        lane = network.lanes[car.lane]
        before_m = car.position_m
        _drive(network, traffic, car, plan, lane, physics)
        _count_tick(traffic, routes, car)
        if car.position_m <= lane.length_m:
            continue
        if car.arriving:
            _arrive(traffic, routes, car, lane)
            continue
        if before_m <= lane.length_m:
            _cross_stop_line(network, traffic, routes, car, lane, rules)
        if car.position_m > lane.length_m + network.movements[car.movement].length_m:
            _leave_junction(network, traffic, routes, car, lane)


@kernel
def _drive(network: Network, traffic: Traffic, car: Record, plan: Record, lane: Record, physics: Physics) -> None:
    speed_mps, hold_m = plan.speed_mps, plan.hold_m
    if car.claim != Claim.NONE:
        movement = network.movements[car.movement]
        to_line_m = lane.length_m - car.position_m
        turning_mps = movement.limit_mps * car.speed_factor
        if speed_mps > turning_mps:
            speed_mps = min(speed_mps, slowing_speed(max(to_line_m, 0.0), turning_mps, physics))
        if car.claim == Claim.THROUGH:
            beyond = traffic.lanes[movement.to_lane]
            gap_m = to_line_m + movement.length_m + beyond.tail_m
            speed_mps = min(speed_mps, following_speed(car.speed_mps, gap_m, beyond.tail_mps, physics))
            hold_m = lane.length_m + movement.length_m + network.lanes[movement.to_lane].length_m
    if car.claim != Claim.THROUGH and not car.arriving:
        hold_m = min(hold_m, hold_point_m(network, car, lane))
    if overshoots(speed_mps, hold_m - car.position_m, physics):
        speed_mps = stopping_speed(hold_m - car.position_m, physics)
    car.speed_mps = speed_mps
    car.position_m = min(car.position_m + speed_mps, hold_m)  # rounding must not carry it over the line


@kernel
def _count_tick(traffic: Traffic, routes: Routes, car: Record) -> None:
    totals = traffic.totals[0]
    totals.ledger_ticks[car.source] += 1
    totals.ledger_m[car.source] += car.speed_mps
    if car.source > Source.CACHE and car.source != Source.SHIELD:
        routes.trips[car.trip].fallback_ticks += 1
    standing = car.speed_mps < STANDING_MPS
    car.standing_s = min(car.standing_s + 1, LONGEST_COUNTED_S) * standing
    car.stalled_s *= standing
    car.halt_remembered &= standing
    if car.standing_s > totals.longest_standstill_s:
        totals.longest_standstill_s, totals.longest_standstill_lane = car.standing_s, car.lane
        totals.longest_standstill_end_tick = traffic.clock[0].tick + 1


@kernel
def _arrive(traffic: Traffic, routes: Routes, car: Record, lane: Record) -> None:
    trip, totals = routes.trips[car.trip], traffic.totals[0]
    trip.status, trip.end_tick = Status.ARRIVED, traffic.clock[0].tick + 1
    trip.distance_m += lane.length_m
    totals.driving -= 1
    totals.arrived += 1
    car.lane = NOTHING


@kernel
def _cross_stop_line(
    network: Network, traffic: Traffic, routes: Routes, car: Record, lane: Record, rules: Rules
) -> None:
    movement = network.movements[car.movement]
    traffic.totals[0].crossings += 1
    if signal_for(movement, traffic.junctions[lane.junction]) == Signal.RED:
        if car.claimed_on == Signal.GREEN:
            traffic.totals[0].unavoidable_reds += 1
        else:
            count_violation(traffic, routes, car, Violation.RED_LIGHT, rules)
    if movement.wrong_way:
        count_violation(traffic, routes, car, Violation.WRONG_WAY, rules)
    elif movement.lawful_side != Side.NONE:
        count_violation(traffic, routes, car, Violation.WRONG_LANE, rules)


@kernel
def _leave_junction(network: Network, traffic: Traffic, routes: Routes, car: Record, lane: Record) -> None:
    movement, trip = network.movements[car.movement], routes.trips[car.trip]
    if car.movement - lane.first_movement == next_exit(trip):
        trip.route >>= EXIT_BITS
    elif trip.route:
        trip.route = 0
        trip.missed_turns += 1
        traffic.totals[0].missed_turns += 1
    passed_m = lane.length_m + movement.length_m
    trip.distance_m += passed_m
    car.position_m = min(car.position_m - passed_m, network.lanes[movement.to_lane].length_m)
    car.lane, car.came_by, car.claim, car.indicating = movement.to_lane, car.movement, Claim.NONE, Side.NONE
    enter_road(network, routes, traffic.clock[0], car)
