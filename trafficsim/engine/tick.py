"""The tick, as a list of phases."""

from trafficsim.engine.codes import FAR_M, Body
from trafficsim.engine.departures import admit, start_trip, starting_speed
from trafficsim.engine.grants import grant
from trafficsim.engine.kernel import Records, entry_point, phase
from trafficsim.engine.motion import move
from trafficsim.engine.neighbours import rear_m
from trafficsim.engine.network import Network
from trafficsim.engine.order import put_in_order
from trafficsim.engine.perception import perceive
from trafficsim.engine.signals import switch_signals
from trafficsim.engine.state import Physics, Routes, Rules, Table, Traffic
from trafficsim.engine.steering import steer
from trafficsim.engine.survey import survey
from trafficsim.engine.table import look_up
from trafficsim.engine.timing import note_urgency, settle_orders


@entry_point
def advance(
    network: Network,
    traffic: Traffic,
    routes: Routes,
    table: Table,
    history: Records,
    physics: Physics,
    rules: Rules,
    until_tick: int,
) -> None:
    """Run ticks. Return early, with `clock.asking` set, when Python must answer; the next call goes on."""
    clock = traffic.clock[0]
    if not clock.started:
        _start(network, traffic, routes, physics, rules)
    while clock.tick < until_tick:
        if not clock.perceived:
            perceive(network, traffic, physics, rules)
        if not clock.perceived or clock.table_full:
            clock.perceived, clock.table_full = True, False
            look_up(network, traffic, routes, table, rules)
            clock.asking = clock.answered < clock.entries or rules.per_vehicle
            if rules.timed and not clock.table_full:
                note_urgency(traffic, routes, table, rules)
        if clock.asking or clock.table_full:
            return
        if rules.timed:
            settle_orders(traffic, routes, table, rules)
        steer(network, traffic, routes, table, physics, rules)
        grant(network, traffic, routes, physics, rules)
        admit(network, traffic, routes, physics, rules)
        move(network, traffic, routes, physics, rules)
        clock.tick, clock.perceived = clock.tick + 1, False
        switch_signals(network, traffic)
        put_in_order(traffic)
        survey(network, traffic, routes, physics, rules)
        history[clock.tick - 1] = traffic.totals[0]


@phase
def _start(network: Network, traffic: Traffic, routes: Routes, physics: Physics, rules: Rules) -> None:
    """Set going the vehicles that Python has put in `traffic.moved`."""
    traffic.clock[0].started = True
    put_in_order(traffic)
    for slot in range(traffic.clock[0].bodies):
        car = traffic.bodies[slot]
        if car.kind == Body.VEHICLE:
            start_trip(network, traffic, routes, car, physics, rules)
            gap_m, leader_mps = FAR_M, 0.0
            if slot > traffic.lanes[car.lane].first:
                leader = traffic.bodies[slot - 1]
                gap_m, leader_mps = rear_m(leader) - car.position_m, leader.speed_mps
            lane = network.lanes[car.lane]
            car.speed_mps = starting_speed(lane, car.trip, car.position_m, gap_m, leader_mps, physics, rules)
    switch_signals(network, traffic)
    survey(network, traffic, routes, physics, rules)
