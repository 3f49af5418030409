"""Moves the vehicles as planned, and counts what happens."""

import numpy as np

from trafficsim.engine.decisions.watchdog import count_violation
from trafficsim.engine.jit import codes
from trafficsim.engine.jit.codes import NOTHING, Action, Body, Claim, Side, Signal, Source, Violation
from trafficsim.engine.jit.kernel import Record, call_address, indices, kernel, phase
from trafficsim.engine.jit.prefetch import (
    STEP,
    prefetch,
    prefetch_ahead,
    prefetch_block,
    prefetch_trip,
)
from trafficsim.engine.jit.random import Purpose, uniform
from trafficsim.engine.jit.worklist import BLOCK, note_having, note_if
from trafficsim.engine.junctions.right_of_way import is_diverted
from trafficsim.engine.junctions.signals import signal_for
from trafficsim.engine.movement.conduct import count_conduct
from trafficsim.engine.movement.halts import STANDING_S, end_wait, standing_s
from trafficsim.engine.movement.krauss import following_speed, slowing_speed, stopping_speed
from trafficsim.engine.movement.order import leave_road, transfer
from trafficsim.engine.movement.pedestrians import walk
from trafficsim.engine.network.graph import Network
from trafficsim.engine.perception.following import dawdled
from trafficsim.engine.perception.merging import make_room_ahead, merging_speed
from trafficsim.engine.perception.neighbours import rear_m
from trafficsim.engine.routing.planning import enter_road, has_route, next_exit, note_lane_wish, pass_junction
from trafficsim.engine.state import STANDING_SHIFT, Concern, Physics, Routes, Rules, Traffic
from trafficsim.engine.trips.arrivals import arrive, leave_mid_road
from trafficsim.engine.trips.groups import totals_for
from trafficsim.engine.trips.vehicle_types import gather_brakes, gathered_physics, physics_of

RETHINK_M = 100.0


@phase
def move(network: Network, traffic: Traffic, routes: Routes, physics: Physics, rules: Rules) -> None:
    """Write each body's next state to `traffic.moved`."""
    region = traffic.region[0]
    region.population, region.joiners, region.walked_off = region.end_slot - region.first_slot, 0, 0
    finishing, count = traffic.worklists[0], 0
    if network.map_rules.makes_room:
        make_room_ahead(network, traffic, physics)
    for first in range(region.first_slot, region.end_slot, BLOCK):
        count = _move_block(network, traffic, routes, first, min(first + BLOCK, region.end_slot), count, physics, rules)
    if network.map_rules.foresight_m:
        _look_further(network, traffic, routes)
    for place in range(region.requests):
        request = traffic.requests[place]
        if request.granted:
            _change_lane(network, traffic, routes, request.slot, request.lane)
    for index in range(count):
        prefetch_ahead(network, traffic, traffic.moved, finishing, index, count)
        prefetch_trip(routes, traffic.moved[finishing[min(index + 2 * STEP, count - 1)]])
        prefetch(routes.vias, routes.trips[traffic.moved[finishing[min(index + STEP, count - 1)]].row].next_via)
        _pass_line(network, traffic, routes, finishing[index], rules)
    if len(routes.ends):
        leave_mid_road(network, traffic, routes)
    if traffic.log.address:
        call_address(traffic.log.address, (network, traffic, routes, np.int64(count)))
    if region.walking:
        walk(traffic, routes)


@kernel
def _move_block(
    network: Network,
    traffic: Traffic,
    routes: Routes,
    first: int,
    end: int,
    finishers: int,
    physics: Physics,
    rules: Rules,
) -> int:
    """Move a block of slots. Those past their stop line join the first worklist, whose length is returned."""
    plans, crossing = traffic.plans, traffic.worklists[1]
    crossers = note_having(Concern.HAS_CLAIM.value, traffic.sight.concerns, first, end, crossing, 0)
    prefetch_block(network, traffic, first, end)
    for index in range(crossers):
        prefetch_ahead(network, traffic, traffic.bodies, crossing, index, crossers)
        _plan_crossing(network, traffic, crossing[index], rules)
    _plan_braking(traffic, first, end, physics, rules)
    moving_off, starters = traffic.worklists[1], 0
    for slot in indices(first, end):
        body, car = traffic.bodies[slot], traffic.moved[slot]
        traffic.moved[slot] = body
        if body.kind == Body.VEHICLE:
            speed_mps = traffic.braking_mps[slot - np.uint64(first)]
            position_m = min(body.position_m + speed_mps, plans.hold_m[slot])  # rounding must not cross the line
            car.speed_mps, car.position_m = speed_mps, position_m
            _count_tick(traffic, routes, body, car, speed_mps)
            starters = note_if((body.halt >= STANDING_S) & (car.halt == 0), slot, moving_off, starters)
            finishers = note_if(position_m > network.lanes[body.lane].length_m, slot, traffic.worklists[0], finishers)
        elif 0 < body.until_tick <= traffic.region[0].tick:
            leave_road(traffic, slot)
    for index in indices(0, starters):  # apart, so that their trips are fetched side by side
        starter = traffic.bodies[moving_off[index]]
        end_wait(starter, routes.trips[starter.row])
    if rules.counts_conduct:
        count_conduct(network, traffic, first, end)
    return finishers


@kernel
def _plan_braking(traffic: Traffic, first: int, end: int, physics: Physics, rules: Rules) -> None:
    """Note each slot's planned speed, or the lower one from which it can halt where it must."""
    start = np.uint64(first)
    if rules.is_mixed:
        for slot in indices(first, end):
            gather_brakes(traffic, slot - start, traffic.vehicle_types[traffic.bodies[slot].vehicle_type])
        for slot in indices(first, end):
            own = gathered_physics(traffic, slot - start, physics)
            traffic.braking_mps[slot - start] = _braked_for_hold(traffic, slot, own)
    else:
        for slot in indices(first, end):
            traffic.braking_mps[slot - start] = _braked_for_hold(traffic, slot, physics)


@kernel
def _braked_for_hold(traffic: Traffic, slot: int, own: Physics) -> float:
    room_m = traffic.plans.hold_m[slot] - traffic.sight.position_m[slot]
    return float(min(traffic.plans.speed_mps[slot], stopping_speed(room_m, own)))


@kernel
def _plan_crossing(network: Network, traffic: Traffic, slot: int, rules: Rules) -> None:
    """Slow a vehicle with a claim for its turn, and for what lies beyond the line."""
    car, plans = traffic.bodies[slot], traffic.plans
    lane, movement = network.lanes[car.lane], network.movements[car.movement]
    to_line_m, turning_mps = lane.length_m - car.position_m, movement.limit_mps * car.speed_factor
    speed_mps, own = plans.speed_mps[slot], physics_of(traffic, car)
    if speed_mps > turning_mps or network.map_rules.dawdles_in_junctions:
        speed_mps = slowing_speed(max(to_line_m, 0.0), turning_mps, own)
    beyond = traffic.lanes[movement.to_lane]
    gap_m, leader_mps = to_line_m + movement.length_m + beyond.tail_m, beyond.tail_mps
    for ahead in range(traffic.lanes[car.lane].first, slot):
        leader = traffic.bodies[ahead]
        if leader.movement == car.movement:
            gap_m, leader_mps = rear_m(leader) - car.position_m, leader.speed_mps
    speed_mps = min(speed_mps, following_speed(car.speed_mps, gap_m, leader_mps, own))
    if network.map_rules.makes_room and car.claim == Claim.THROUGH and movement.conflict_count:
        speed_mps = min(speed_mps, merging_speed(network, traffic, car))
    if network.map_rules.dawdles_in_junctions:
        draw = uniform(rules.seed, car.trip, traffic.region[0].tick, Purpose.DAWDLE)
        speed_mps = dawdled(speed_mps, car.speed_mps, draw, own)
    plans.speed_mps[slot] = min(plans.speed_mps[slot], speed_mps)
    next_line_m = movement.length_m + network.lanes[movement.to_lane].length_m
    plans.hold_m[slot] = lane.length_m + (next_line_m if car.claim == Claim.THROUGH else movement.wait_m)


@phase
def _look_further(network: Network, traffic: Traffic, routes: Routes) -> None:
    """Have each vehicle on a long road of a map think about its lane again, every so often."""
    region, due, count = traffic.region[0], traffic.worklists[1], 0
    for slot in indices(region.first_slot, region.end_slot):
        car = traffic.moved[slot]
        past_m = car.position_m - RETHINK_M * np.floor(car.position_m / RETHINK_M)  # `%` is a slow call
        count = note_if((car.position_m > RETHINK_M) & (past_m < car.speed_mps), slot, due, count)
    for slot in due[:count]:
        car = traffic.moved[slot]
        if car.kind == Body.VEHICLE and car.claim == Claim.NONE:
            note_lane_wish(network, routes, car)


@kernel
def _change_lane(network: Network, traffic: Traffic, routes: Routes, slot: int, lane: int) -> None:
    car = traffic.moved[slot]
    if car.movement != NOTHING:
        car.movement = network.lanes[lane].first_movement + network.movements[car.movement].way
    car.came_by = NOTHING  # it was clear of the junction, and is now beside those that follow it out
    transfer(traffic, slot, lane)
    note_lane_wish(network, routes, car)


@kernel
def _pass_line(network: Network, traffic: Traffic, routes: Routes, slot: int, rules: Rules) -> None:
    car = traffic.moved[slot]
    lane = network.lanes[car.lane]
    is_at_line = traffic.bodies[slot].position_m <= lane.length_m
    traffic.lane_uses[car.lane].passed += is_at_line
    if car.arriving:
        arrive(traffic, routes, slot, lane.length_m)
        return
    if is_at_line:
        _cross_stop_line(network, traffic, routes, car, lane, rules)
    if car.position_m > lane.length_m + network.movements[car.movement].length_m:
        _leave_junction(network, traffic, routes, slot, lane)


@kernel
def _count_tick(traffic: Traffic, routes: Routes, before: Record, car: Record, speed_mps: float) -> None:
    totals, source = totals_for(traffic, before), before.source
    use, driven_mm = traffic.lane_uses[before.lane], int(1000 * speed_mps + 0.5)
    is_standing = speed_mps < codes.STANDING_MPS
    totals.ledger_ticks[source] += 1
    totals.ledger_mm[source] += driven_mm
    use.ticks, use.mm = use.ticks + (1 | np.int64(is_standing) << STANDING_SHIFT), use.mm + driven_mm
    if source > Source.CACHE and source != Source.SHIELD:
        routes.trips[before.row].fallback_ticks += 1
    car.halt = (before.halt + STANDING_S) * is_standing
    if standing_s(car) > totals.longest_standstill_s:
        totals.longest_standstill_s, totals.longest_standstill_lane = standing_s(car), before.lane
        totals.longest_standstill_end_tick = traffic.region[0].tick + 1


@kernel
def _cross_stop_line(
    network: Network, traffic: Traffic, routes: Routes, car: Record, lane: Record, rules: Rules
) -> None:
    movement = network.movements[car.movement]
    totals_for(traffic, car).crossings += 1
    signal = signal_for(movement, traffic.junctions[lane.junction])
    totals_for(traffic, car).yellow_entries += signal == Signal.YELLOW
    if signal == Signal.RED:
        if routes.trips[car.row].claimed_against == Signal.NONE:
            totals_for(traffic, car).unavoidable_reds += 1
        else:
            count_violation(traffic, routes, car, Violation.RED_LIGHT, rules)
    if movement.wrong_way:
        count_violation(traffic, routes, car, Violation.WRONG_WAY, rules)
    elif movement.lawful_side != Side.NONE and not is_diverted(network, routes, car, lane):
        count_violation(traffic, routes, car, Violation.WRONG_LANE, rules)


@kernel
def _leave_junction(network: Network, traffic: Traffic, routes: Routes, slot: int, lane: Record) -> None:
    car = traffic.moved[slot]
    movement, trip = network.movements[car.movement], routes.trips[car.row]
    if has_route(trip) and movement.way == next_exit(trip):
        pass_junction(trip)
    elif has_route(trip):
        trip.runs = 0
        trip.missed_turns += 1
        totals_for(traffic, car).missed_turns += 1
    passed_m = lane.length_m + movement.length_m
    trip.distance_m, trip.claimed_against, trip.road_waiting_s = trip.distance_m + passed_m, Signal.NONE, 0
    car.position_m = min(car.position_m - passed_m, network.lanes[movement.to_lane].length_m)
    car.came_by, car.claim, car.action = car.movement, Claim.NONE, Action.FORWARD  # a turn happens once
    transfer(traffic, slot, movement.to_lane)
    enter_road(network, routes, car)
