"""The tick, as a list of phases. Each region's thread runs them all, and waits where it needs another's work."""

from typing import NamedTuple

from trafficsim.engine.decisions.outlook import ask_ahead, use_early_answers
from trafficsim.engine.decisions.table import look_up
from trafficsim.engine.decisions.timing import apply_answers, note_urgency
from trafficsim.engine.decisions.watchdog import ban_situations
from trafficsim.engine.jit.codes import FAR_M, Body, TickStage
from trafficsim.engine.jit.kernel import Array, Records, by_pointer, call_address, entry_point, kernel, phase
from trafficsim.engine.jit.thread_pool import wait_for_threads
from trafficsim.engine.junctions.signals import switch_signals
from trafficsim.engine.movement.motion import move
from trafficsim.engine.movement.order import leave_road, put_in_order
from trafficsim.engine.movement.pedestrians import take_over_walkers
from trafficsim.engine.network.graph import Network
from trafficsim.engine.perception.neighbours import rear_m
from trafficsim.engine.perception.perceive import perceive
from trafficsim.engine.perception.survey import survey, survey_all_lanes
from trafficsim.engine.shield.arbitration import arbitrate
from trafficsim.engine.shield.precheck import precheck
from trafficsim.engine.state import PASSAGES_HELD, DecisionTable, Physics, Routes, Rules, Traffic
from trafficsim.engine.trips.departures import admit, start_trip, starting_speed
from trafficsim.engine.trips.vehicle_types import physics_in, physics_of


@entry_point
def advance(
    network: Network,
    traffic: Traffic,
    routes: Routes,
    table: DecisionTable,
    physics: Physics,
    rules: Rules,
    until_tick: int,
) -> None:
    """Run ticks. Return in the middle of one when Python must add entries or answer; the next call goes on."""
    region = traffic.region[0]
    if region.stage == TickStage.UNSTARTED:
        _start(network, traffic, routes, physics, rules)
    if region.stage == TickStage.CHANGED:
        _survey_again(network, traffic, routes, physics, rules)
    while region.tick < until_tick:
        if region.stage == TickStage.BETWEEN_TICKS:
            perceive(network, traffic, routes, physics, rules)
            look_up(network, traffic, routes, table, rules)
            region.stage = TickStage.LOOKED_UP.value
            wait_for_threads(traffic)
            if _needs_python(traffic):
                return
        if region.stage == TickStage.LOOKED_UP:
            region.stage = TickStage.ASKED.value
            if rules.timed:
                wait_for_threads(traffic)
                note_urgency(traffic, routes, table, rules)
                if rules.asks_ahead:
                    ask_ahead(network, traffic, routes, table, rules)
                wait_for_threads(traffic)
            if rules.per_vehicle or _needs_python(traffic):
                return
        if rules.asks_ahead:
            use_early_answers(traffic, routes, table)
        if rules.timed:
            apply_answers(traffic, routes, table, rules)
        precheck(network, traffic, routes, table, physics, rules)
        wait_for_threads(traffic)
        ban_situations(traffic, table, rules)
        arbitrate(network, traffic, routes, physics, rules)
        wait_for_threads(traffic)
        admit(network, traffic, routes, physics, rules)
        wait_for_threads(traffic)
        move(network, traffic, routes, physics, rules)
        region.tick, region.stage = region.tick + 1, TickStage.BETWEEN_TICKS.value
        switch_signals(network, traffic)
        put_in_order(network, traffic, len(routes.pavements.walks))
        if len(routes.pavements.walks):
            take_over_walkers(traffic, routes)
        survey(network, traffic, routes, physics, rules)
        for group in range(rules.groups):
            traffic.history[(region.tick - 1) % len(traffic.history), group] = traffic.totals[group]
        if traffic.log.address and is_log_full(traffic):
            return


@by_pointer
class Advancing(NamedTuple):
    """`advance`'s address and arguments, for a batched call."""

    address: int
    network: Network
    traffic: Traffic
    routes: Routes
    table: DecisionTable
    physics: Records  # as one vehicle type
    rules: Rules


@entry_point
def advance_city(city: Advancing, ticks: Array, place: int) -> None:
    """Advance to the tick at this place, and leave there the tick that it has reached."""
    physics = physics_in(city.physics[0])
    call_address(city.address, (city.network, city.traffic, city.routes, city.table, physics, city.rules, ticks[place]))
    ticks[place] = city.traffic.region[0].tick


@kernel
def is_log_full(traffic: Traffic) -> bool:
    is_full = False
    for other in traffic.regions:
        is_full |= other.passages >= PASSAGES_HELD
    return is_full


@kernel
def _needs_python(traffic: Traffic) -> bool:
    needs = False
    for other in traffic.regions:
        needs |= other.misses != 0 or other.is_asking
    return needs


@phase
def _survey_again(network: Network, traffic: Traffic, routes: Routes, physics: Physics, rules: Rules) -> None:
    """After a command: take the bodies that are gone out of their lanes, with no time passing."""
    region = traffic.region[0]
    region.stage, region.population = TickStage.BETWEEN_TICKS.value, region.end_slot - region.first_slot
    region.joiners = region.newcomers = 0
    for slot in range(region.first_slot, region.end_slot):
        traffic.moved[slot] = traffic.bodies[slot]
        if traffic.bodies[slot].kind == Body.GONE:
            leave_road(traffic, slot)
    put_in_order(network, traffic, len(routes.pavements.walks))
    survey(network, traffic, routes, physics, rules)


@phase
def _start(network: Network, traffic: Traffic, routes: Routes, physics: Physics, rules: Rules) -> None:
    """Start the trips of the initial vehicles, which Python has put among the newcomers."""
    region = traffic.region[0]
    region.stage = TickStage.BETWEEN_TICKS.value
    put_in_order(network, traffic, len(routes.pavements.walks))
    for slot in range(region.first_slot, region.end_slot):
        car = traffic.bodies[slot]
        if car.kind == Body.VEHICLE:
            start_trip(network, traffic, routes, car, rules)
            gap_m, leader_mps = FAR_M, 0.0
            if slot > traffic.lanes[car.lane].first:
                leader = traffic.bodies[slot - 1]
                gap_m, leader_mps = rear_m(leader) - car.position_m, leader.speed_mps
            lane, own = network.lanes[car.lane], physics_of(traffic, car)
            car.speed_mps = starting_speed(lane, car.trip, car.position_m, gap_m, leader_mps, own, rules)
    survey_all_lanes(network, traffic)
    survey(network, traffic, routes, physics, rules)
