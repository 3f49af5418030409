"""After a tick: note what the next one must know of each body, lane and junction, and find collisions."""

from trafficsim.engine.jit.codes import FAR_M, NOTHING, Body, Claim, Side
from trafficsim.engine.jit.kernel import Record, indices, kernel, phase
from trafficsim.engine.jit.prefetch import STEP, prefetch, prefetch_ahead
from trafficsim.engine.jit.thread_pool import wait_for_threads
from trafficsim.engine.jit.worklist import BLOCK_LANES, note_having, note_if
from trafficsim.engine.junctions import right_of_way
from trafficsim.engine.junctions.signals import lets_go, signal_for
from trafficsim.engine.movement import collisions
from trafficsim.engine.movement.halts import stalled_s
from trafficsim.engine.network.graph import Network
from trafficsim.engine.perception.lane_choice import ask_to_be_let_in
from trafficsim.engine.perception.neighbours import rear_m
from trafficsim.engine.perception.situation import BIT
from trafficsim.engine.state import Concern, Physics, Routes, Rules, Traffic


@phase
def survey(network: Network, traffic: Traffic, routes: Routes, physics: Physics, rules: Rules) -> None:
    """Survey the junctions and settle any crashes. Every lane must have been surveyed first."""
    region = traffic.region[0]
    while True:
        wait_for_threads(traffic)
        region.crashes = 0
        _survey_junctions(network, traffic, physics)
        for index in range(region.irregulars):
            _survey_irregular(network, traffic, traffic.irregulars[index], physics)
        if region.walking:
            collisions.find_pedestrian_collisions(network, traffic, routes)
        wait_for_threads(traffic)
        if not collisions.apply_crashes(traffic, routes, rules):
            return
        wait_for_threads(traffic)
        survey_all_lanes(network, traffic)  # new wrecks change what was noted


@kernel
def begin_survey(traffic: Traffic) -> None:
    region = traffic.region[0]
    region.crossers = region.leavers = region.irregulars = 0


@kernel
def survey_all_lanes(network: Network, traffic: Traffic) -> None:
    region = traffic.region[0]
    begin_survey(traffic)
    for index in indices(region.first_lane, region.end_lane):
        if traffic.used_lanes[index]:
            clear_lane(traffic, index)
    survey_slots(network, traffic, region.first_slot, region.end_slot)


@kernel
def clear_lane(traffic: Traffic, index: int) -> None:
    state = traffic.lanes[index]
    state.tail_m = state.overhang_m = state.incoming_m = FAR_M
    state.tail_mps = state.overhang_mps = state.incoming_mps = state.promised_m = 0.0
    traffic.lane_contents[index].has_blockage = False


@phase
def survey_slots(network: Network, traffic: Traffic, first: int, end: int) -> None:
    """Fill the columns as if each body were a vehicle with no claim, led by the slot before it. List the others.

    Their lanes must have been cleared.
    """
    region, sight = traffic.region[0], traffic.sight
    leaving, crossers, leavers = traffic.leavers[region.number], region.crossers, region.leavers
    for slot in indices(first, end):
        body = traffic.bodies[slot]
        lane, state = network.lanes[body.lane], traffic.lanes[body.lane]
        position_m, speed_mps, leader_m = body.position_m, body.speed_mps, state.tail_m
        sight.leader_m[slot], sight.leader_mps[slot] = leader_m, state.tail_mps
        state.tail_m, state.tail_mps = rear_m(body), speed_mps
        leavers = note_if(state.tail_m < speed_mps, slot, leaving, leavers)
        sight.position_m[slot], sight.speed_mps[slot], sight.trip[slot] = position_m, speed_mps, body.trip
        sight.desired_mps[slot], sight.concerns[slot] = lane.limit_mps * body.speed_factor, body.concerns
        sight.facts[slot] = lane.facts | (position_m > lane.solid_from_m) * BIT.solid_line
        sight.memory[slot] = body.memory
        traffic.plans.hold_m[slot] = lane.length_m + body.arriving * FAR_M
        crossers = note_if(body.claim != Claim.NONE, slot, traffic.crossers, crossers)
        if (body.kind | body.indicating != 0) | (position_m > leader_m + collisions.TOUCH_M):
            region.irregulars = note_if(True, slot, traffic.irregulars, region.irregulars)
    region.crossers, region.leavers = crossers, leavers


@kernel
def _skip_as_leader(traffic: Traffic, slot: int) -> None:
    """Make a vehicle's follower ignore it, since it has forked off inside the junction."""
    sight, state = traffic.sight, traffic.lanes[traffic.bodies[slot].lane]
    if slot + 1 < state.end:
        sight.leader_m[slot + 1], sight.leader_mps[slot + 1] = sight.leader_m[slot], sight.leader_mps[slot]
    else:
        state.tail_m, state.tail_mps = sight.leader_m[slot], sight.leader_mps[slot]


@kernel
def _survey_irregular(network: Network, traffic: Traffic, slot: int, physics: Physics) -> None:
    """Survey a body that isn't a vehicle, overlaps its leader, or asks to be let in."""
    body = traffic.bodies[slot]
    lane = network.lanes[body.lane]
    for ahead in range(traffic.lanes[body.lane].first, slot):
        leader = traffic.bodies[ahead]
        if rear_m(body) >= lane.length_m + lane.fork_m and leader.movement != body.movement:
            continue  # it has forked off, and is being passed
        if rear_m(leader) == traffic.sight.leader_m[slot] and body.position_m > rear_m(leader) + collisions.TOUCH_M:
            collisions.note_crash(network, traffic, body.lane, ahead, slot, collisions.lane_collision(leader, body))
    if body.kind != Body.VEHICLE:
        _mark_blockage(traffic, slot)
    elif body.indicating != Side.NONE:
        ask_to_be_let_in(traffic, slot, physics)


@kernel
def _mark_blockage(traffic: Traffic, slot: int) -> None:
    lane, concerns = traffic.bodies[slot].lane, traffic.sight.concerns
    traffic.lane_contents[lane].has_blockage, concerns[slot] = True, 0
    for behind in range(slot + 1, traffic.lanes[lane].end):
        concerns[behind] |= (concerns[behind] & Concern.FREE.value != 0) * Concern.MAY_NEED_LANE.value


@kernel
def _survey_junctions(network: Network, traffic: Traffic, physics: Physics) -> None:
    region = traffic.region[0]
    for first in range(region.first_junction, region.end_junction, BLOCK_LANES):
        _clear_junctions(traffic, first, min(first + BLOCK_LANES, region.end_junction))
    occupants = 0
    for index in range(region.crossers):
        prefetch_ahead(network, traffic, traffic.bodies, traffic.crossers, index, region.crossers)
        slot = traffic.crossers[index]
        body = traffic.bodies[slot]
        lane = network.lanes[body.lane]
        traffic.sight.facts[slot] = 0
        is_half_way = body.claim == Claim.TO_WAITING_POINT
        traffic.sight.concerns[slot] = Concern.HAS_CLAIM.value | is_half_way * Concern.HALF_WAY.value
        traffic.plans.hold_m[slot] = right_of_way.hold_point_m(network, body, lane)
        if network.map_rules.makes_room:
            movement = network.movements[body.movement]
            is_plain = movement.conflict_count == 0 and movement.signal_group == NOTHING
            traffic.sight.concerns[slot] |= is_plain * Concern.CLAIMS_NOTHING.value
        if body.claim == Claim.THROUGH:
            right_of_way.mark_committed(network, traffic, body, lane, physics)
        else:
            right_of_way.mark_waiting(network, traffic, body, lane)
        if body.position_m > lane.length_m:
            occupants = _list_occupant(
                network, traffic, occupants, slot, body.movement, body.position_m - lane.length_m
            )
            if rear_m(body) >= lane.length_m + lane.fork_m:
                _skip_as_leader(traffic, slot)
    occupants = _list_leavers(network, traffic, occupants)
    for index in range(occupants):
        later = traffic.occupants[min(index + 2 * STEP, occupants - 1)]
        prefetch(traffic.bodies, later.slot)
        prefetch(network.movements, later.movement)
        occupant = traffic.occupants[index]
        collisions.check_occupant(network, traffic, occupant)
        if traffic.bodies[occupant.slot].movement == occupant.movement:
            _mark_clearing(network, traffic, traffic.bodies[occupant.slot], physics)


@kernel
def _clear_junctions(traffic: Traffic, first: int, end: int) -> None:
    for place in indices(0, note_having(1, traffic.used_junctions, first, end, traffic.listed_places, 0)):
        junction = traffic.junctions[traffic.listed_places[place]]
        junction.claimed, junction.clearing, junction.buttons, junction.last_occupant = 0, 0, 0, NOTHING
        traffic.used_junctions[traffic.listed_places[place]] = 0


@kernel
def _first_slot_from(traffic: Traffic, lane: int) -> int:
    """The first slot in this lane or a later one."""
    low, high = traffic.regions[0].first_slot, traffic.regions[-1].end_slot
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if traffic.bodies[middle].lane < lane else (low, middle)
    return int(low)


@kernel
def _list_leavers(network: Network, traffic: Traffic, occupants: int) -> int:
    """Add to the occupants the vehicles that have just left this region's junctions. Returns the new count."""
    region = traffic.region[0]
    first_slot, end_slot = region.first_slot, region.end_slot
    if len(traffic.regions) > 1:
        first_slot, end_slot = (
            _first_slot_from(traffic, region.first_outlet),
            _first_slot_from(traffic, region.last_outlet + 1),
        )
    for other in traffic.regions:
        for index in range(other.leavers):
            slot = traffic.leavers[other.number, index]
            if first_slot <= slot < end_slot:
                prefetch_ahead(network, traffic, traffic.bodies, traffic.leavers[other.number], index, other.leavers)
                body = traffic.bodies[slot]
                if region.first_movement <= body.came_by < region.end_movement:
                    front_m = network.movements[body.came_by].length_m + body.position_m
                    occupants = _list_occupant(network, traffic, occupants, slot, body.came_by, front_m)
                    if rear_m(body) < 0:
                        _mark_overhang(network, traffic, body, front_m - body.length_m)
    return occupants


@kernel
def _mark_overhang(network: Network, traffic: Traffic, body: Record, past_line_m: float) -> None:
    """Note a vehicle whose front is in the next lane, and whose rear is this far past the last stop line."""
    right_of_way.mark_claim(network, traffic, body.came_by, past_line_m, body.speed_mps)
    from_lane = network.movements[body.came_by].from_lane
    lane, state = network.lanes[from_lane], traffic.lanes[from_lane]
    position_m = lane.length_m + past_line_m
    if past_line_m < lane.fork_m and position_m < state.overhang_m:
        state.overhang_m, state.overhang_mps, traffic.used_lanes[from_lane] = position_m, body.speed_mps, 1
        if position_m < state.tail_m:
            state.tail_m, state.tail_mps = position_m, body.speed_mps
        for slot in range(state.first, state.end):
            if traffic.sight.leader_m[slot] > position_m > traffic.sight.position_m[slot]:
                traffic.sight.leader_m[slot], traffic.sight.leader_mps[slot] = position_m, body.speed_mps


@kernel
def _list_occupant(network: Network, traffic: Traffic, count: int, slot: int, movement: int, front_m: float) -> int:
    junction = right_of_way.use_junction(traffic, network.lanes[network.movements[movement].from_lane].junction)
    occupant = traffic.occupants[count]
    occupant.slot, occupant.movement, occupant.front_m = slot, movement, front_m
    occupant.previous, junction.last_occupant = junction.last_occupant, count
    return count + 1


@kernel
def _mark_clearing(network: Network, traffic: Traffic, body: Record, physics: Physics) -> None:
    """Make cross traffic wait for a vehicle caught at its waiting point, if that can go and isn't stalling."""
    if body.claim == Claim.TO_WAITING_POINT and body.kind == Body.VEHICLE and stalled_s(body) == 0:
        movement = network.movements[body.movement]
        junction = traffic.junctions[network.lanes[body.lane].junction]
        if not (
            lets_go(signal_for(movement, junction))
            or right_of_way.is_exit_full(network, traffic, movement, body.length_m, physics)
        ):
            junction.clearing |= movement.bit
