"""Commit a tick: put the bodies back in driving order, and note what the next tick must know of them."""

from trafficsim.engine.codes import FAR_M, NOTHING, STANDING_MPS, Body, Claim, Side
from trafficsim.engine.crashes import TOUCH_M, check_occupant, collide, lane_collision
from trafficsim.engine.kernel import Record, kernel, phase
from trafficsim.engine.lane_choice import ask_to_be_let_in
from trafficsim.engine.neighbours import rear_m, shares_path
from trafficsim.engine.network import Network
from trafficsim.engine.right_of_way import is_exit_full, mark_claim, mark_committed
from trafficsim.engine.signals import lets_go, signal_for
from trafficsim.engine.state import Physics, Routes, Rules, Traffic


@phase
def put_in_order(traffic: Traffic) -> None:
    """A counting sort by lane, then insertion by position, which few bodies need."""
    clock = traffic.clock[0]
    moved = clock.bodies + clock.newcomers
    for slot in range(moved):
        if traffic.moved[slot].lane != NOTHING:
            traffic.lanes[traffic.moved[slot].lane].next_count += 1
    bodies = 0
    for index in range(len(traffic.lanes)):
        state = traffic.lanes[index]
        state.first = state.end = bodies
        bodies += state.next_count
        state.next_count = 0
    clock.bodies, clock.newcomers = bodies, 0
    for slot in range(moved):
        body = traffic.moved[slot]
        if body.lane != NOTHING:
            state = traffic.lanes[body.lane]
            place = state.end
            state.end += 1
            while place > state.first and traffic.bodies[place - 1].position_m < body.position_m:
                traffic.bodies[place] = traffic.bodies[place - 1]
                place -= 1
            traffic.bodies[place] = body


@phase
def survey(network: Network, traffic: Traffic, routes: Routes, physics: Physics, rules: Rules) -> None:
    _forget(network, traffic)
    occupants = 0
    for slot in range(traffic.clock[0].bodies):
        body = traffic.bodies[slot]
        lane, state = network.lanes[body.lane], traffic.lanes[body.lane]
        if slot > state.first:
            leader = traffic.bodies[slot - 1]
            if body.position_m > rear_m(leader) + TOUCH_M and shares_path(leader, body, lane):
                collide(traffic, routes, leader, body, lane_collision(leader, body), rules)
        _mark_lane(body, lane, state, physics)
        if body.claim == Claim.THROUGH:
            mark_committed(network, traffic, body, lane, physics)
        if body.position_m > lane.length_m:
            occupants = _list_occupant(
                network, traffic, occupants, slot, body.movement, body.position_m - lane.length_m
            )
        if rear_m(body) < body.speed_mps and body.came_by != NOTHING:
            front_m = network.movements[body.came_by].length_m + body.position_m
            occupants = _list_occupant(network, traffic, occupants, slot, body.came_by, front_m)
            if rear_m(body) < 0:
                _mark_overhang(network, traffic, body, front_m - body.length_m)
        if body.indicating != Side.NONE:
            ask_to_be_let_in(traffic, body, physics)
    for index in range(occupants):
        occupant = traffic.occupants[index]
        check_occupant(network, traffic, routes, occupant, rules)
        _mark_clearing(network, traffic, traffic.bodies[occupant.slot], physics)


@kernel
def _forget(network: Network, traffic: Traffic) -> None:
    for index in range(len(traffic.lanes)):
        state = traffic.lanes[index]
        state.tail_m = state.overhang_m = state.incoming_m = FAR_M
        state.tail_mps = state.overhang_mps = state.incoming_mps = state.promised_m = 0.0
        state.room_m, state.has_blockage = network.lanes[index].length_m, False
    for index in range(len(traffic.junctions)):
        junction = traffic.junctions[index]
        junction.claimed = junction.clearing = 0
        junction.last_occupant = NOTHING


@kernel
def _mark_lane(body: Record, lane: Record, state: Record, physics: Physics) -> None:
    if rear_m(body) < min(state.tail_m, lane.length_m + lane.fork_m):
        state.tail_m, state.tail_mps = rear_m(body), body.speed_mps
    state.has_blockage |= body.kind != Body.VEHICLE
    if body.speed_mps < STANDING_MPS:
        state.room_m = min(rear_m(body), lane.length_m)
    elif body.claim != Claim.THROUGH:
        state.room_m -= body.length_m + physics.min_gap_m


@kernel
def _mark_overhang(network: Network, traffic: Traffic, body: Record, past_line_m: float) -> None:
    """Its front is in the next lane, but its rear is still this far past the last stop line."""
    mark_claim(network, traffic, body.came_by, past_line_m)
    from_lane = network.movements[body.came_by].from_lane
    lane, state = network.lanes[from_lane], traffic.lanes[from_lane]
    position_m = lane.length_m + past_line_m
    if past_line_m < lane.fork_m and position_m < state.overhang_m:
        state.overhang_m, state.overhang_mps = position_m, body.speed_mps
        if position_m < state.tail_m:
            state.tail_m, state.tail_mps = position_m, body.speed_mps


@kernel
def _list_occupant(network: Network, traffic: Traffic, count: int, slot: int, movement: int, front_m: float) -> int:
    junction = traffic.junctions[network.lanes[network.movements[movement].from_lane].junction]
    occupant = traffic.occupants[count]
    occupant.slot, occupant.movement, occupant.front_m = slot, movement, front_m
    occupant.previous, junction.last_occupant = junction.last_occupant, count
    return count + 1


@kernel
def _mark_clearing(network: Network, traffic: Traffic, body: Record, physics: Physics) -> None:
    """Cross traffic waits for a vehicle caught at its waiting point, if that one can go and means to."""
    if body.claim == Claim.TO_WAITING_POINT and body.kind == Body.VEHICLE and body.stalled_s == 0:
        movement = network.movements[body.movement]
        junction = traffic.junctions[network.lanes[body.lane].junction]
        if not (lets_go(signal_for(movement, junction)) or is_exit_full(network, traffic, movement, body, physics)):
            traffic.movements[body.movement].clearing_tick = traffic.clock[0].tick
            junction.clearing |= movement.bit
