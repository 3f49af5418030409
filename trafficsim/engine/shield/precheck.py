"""Give each vehicle its action, and let the shield judge each action on its own."""

import numpy as np

from trafficsim.engine.decisions.memory import cause_to_stop, remember, waits_for_gap
from trafficsim.engine.decisions.smoothness import count_change
from trafficsim.engine.decisions.watchdog import count_stall, count_veto, misuse_bus_lane
from trafficsim.engine.jit import codes
from trafficsim.engine.jit.codes import FAR_M, NOTHING, Action, Body, Cause, Claim, Collision, Side, Source
from trafficsim.engine.jit.kernel import Record, indices, kernel, phase, signed
from trafficsim.engine.jit.prefetch import prefetch_ahead, prefetch_trip
from trafficsim.engine.jit.random import Purpose, uniform
from trafficsim.engine.jit.worklist import BLOCK, note_if
from trafficsim.engine.junctions import right_of_way
from trafficsim.engine.junctions.crossings import Presence, walkers_in_way
from trafficsim.engine.movement.collisions import collide
from trafficsim.engine.movement.halts import REMEMBERED, halts
from trafficsim.engine.movement.krauss import braked, overshoots
from trafficsim.engine.movement.pedestrians import precheck_on_foot
from trafficsim.engine.network.graph import Network
from trafficsim.engine.perception.neighbours import gap_in, has_lane, is_safe, lane_beside, swap_partner
from trafficsim.engine.perception.situation import BIT, MASK
from trafficsim.engine.state import DecisionTable, Physics, Routes, Rules, Traffic
from trafficsim.engine.trips.groups import is_answered_per_vehicle
from trafficsim.engine.trips.vehicle_types import physics_of

INDICATING_MPS = 3.0  # a vehicle asks to be let in once it is this slow
# Within a junction, requests are served in this order, and then by trip.
_LANE_CHANGE, _CLEARING, _LOWEST_RANK = 0, 1, 255


@phase
def precheck(
    network: Network, traffic: Traffic, routes: Routes, table: DecisionTable, physics: Physics, rules: Rules
) -> None:
    region = traffic.region[0]
    region.requests = region.stalled = 0
    for first in range(0, region.deciders, BLOCK):
        _precheck_block(network, traffic, routes, table, first, min(first + BLOCK, region.deciders), physics, rules)
    if region.walking:
        precheck_on_foot(network, traffic, routes, rules)


@kernel
def _precheck_block(
    network: Network,
    traffic: Traffic,
    routes: Routes,
    table: DecisionTable,
    first: int,
    end: int,
    physics: Physics,
    rules: Rules,
) -> None:
    if rules.timed or rules.per_vehicle or rules.quote_mask:
        count = _give_actions(traffic, routes, table, first, end, False, rules)
    else:
        count = _give_actions(traffic, routes, table, first, end, True, rules)
    manoeuvring, last_actions, changers = traffic.worklists[0], traffic.worklists[1], 0
    for index in indices(0, count):
        prefetch_ahead(network, traffic, traffic.bodies, manoeuvring, signed(index), count)
        slot, last_action = manoeuvring[index], last_actions[index]
        car = traffic.bodies[slot]
        if car.kind == Body.VEHICLE:  # unless a neighbour has just hit it
            _check_action(network, traffic, routes, slot, physics, rules)
            last_actions[np.uint64(changers)] = last_action
            changers = note_if(car.action != last_action, slot, manoeuvring, changers)
    for index in indices(0, changers):
        prefetch_trip(routes, traffic.bodies[manoeuvring[index]])
    for index in indices(0, changers):
        count_change(traffic, routes, traffic.bodies[manoeuvring[index]], last_actions[index])


@kernel
def _give_actions(
    traffic: Traffic, routes: Routes, table: DecisionTable, first: int, end: int, is_plain: bool, rules: Rules
) -> int:
    """Lists those that do more than follow their lanes, with their last actions, and returns how many.

    `is_plain` is a constant, so a run whose answers all come straight from the table gets a loop of its own.
    """
    tick, manoeuvring, last_actions, count = traffic.region[0].tick, traffic.worklists[0], traffic.worklists[1], 0
    for index in indices(first, end):
        slot = traffic.deciders[index]
        car, number = traffic.bodies[slot], traffic.plans.entry[slot]
        entry, choice = table.entries[number], table.answers[number]
        traffic.decisions[number] += is_plain or not rules.timed
        if not is_plain and is_answered_per_vehicle(car, rules) | rules.timed:
            choice = traffic.orders[slot]
        source = choice.source
        if entry.banned | (car.until_tick > tick):
            choice, source = table.fallbacks[number], Source.WATCHDOG.value
        action = choice.action if choice.action != NOTHING else _draw(choice, car, tick, rules)
        last_action = last_actions[np.uint64(count)] = car.action
        car.action, car.source, car.indicating = action, source, Side.NONE
        if not is_plain and rules.quote_mask:
            routes.trips[car.row].quote = choice.quote
        keeps_on = (action == Action.FORWARD) & (last_action == Action.FORWARD)
        just_follows = keeps_on & (entry.facts & (MASK.kind | MASK.needed_lane) == 0)
        count = note_if(not just_follows, slot, manoeuvring, count)
    return count


@kernel
def _check_action(
    network: Network, traffic: Traffic, routes: Routes, slot: int, physics: Physics, rules: Rules
) -> None:
    car, situation, vetoed = traffic.bodies[slot], traffic.plans.situation[slot], False
    off_the_kerb = Action.CHANGE_RIGHT.value if rules.keeps_left else Action.CHANGE_LEFT.value
    if situation & MASK.bus_lane and situation & MASK.gap_safe and car.action != off_the_kerb:
        misuse_bus_lane(network, traffic, routes, car, rules)
    if car.action == Action.CHANGE_LEFT or car.action == Action.CHANGE_RIGHT:
        vetoed = _try_lane_change(network, traffic, routes, slot, physics, rules)
    elif not halts(car.action) and situation & MASK.kind:
        vetoed = _try_junction(network, traffic, routes, slot, physics, rules)
    elif car.action == Action.LEFT or car.action == Action.RIGHT:
        vetoed = _hit_kerb(traffic, routes, car, rules)
    if car.kind != Body.VEHICLE:
        return
    if vetoed:
        car.action, routes.trips[car.row].quote = Action.STOP, 0
    if halts(car.action):
        _stop(network, traffic, routes, slot, vetoed, rules)
    if not situation & MASK.moving:
        count_stall(traffic, slot, rules)
    if vetoed:
        count_veto(traffic, routes, slot, rules)
    if waits_for_gap(situation) and car.speed_mps < INDICATING_MPS and not situation & MASK.solid_line:
        car.indicating = (situation & MASK.needed_lane) // BIT.needed_lane


@kernel
def _draw(choice: Record, car: Record, tick: int, rules: Rules) -> int:
    draw = uniform(rules.seed, car.trip, tick, Purpose.ACTION)
    action = 0
    for index in range(codes.ACTION_COUNT - 1):
        action += draw >= choice.cumulative[index]
    return action


@kernel
def _stop(network: Network, traffic: Traffic, routes: Routes, slot: int, vetoed: bool, rules: Rules) -> None:
    """Brake a vehicle that chose to stop. At a junction, motion already halts every vehicle that has no claim."""
    car, plans, situation = traffic.bodies[slot], traffic.plans, traffic.plans.situation[slot]
    if situation & MASK.last_chance:
        plans.hold_m[slot] = network.lanes[car.lane].solid_from_m
    elif situation & MASK.own_stop:
        plans.hold_m[slot] = min(plans.hold_m[slot], max(routes.trips[car.row].call_m, car.position_m))
    elif not situation & MASK.kind:
        plans.speed_mps[slot] = min(plans.speed_mps[slot], braked(car.speed_mps, physics_of(traffic, car)))
    if not (situation & MASK.moving or car.halt & REMEMBERED):
        car.halt |= REMEMBERED
        remember(routes, car, Action.STOP, Cause.VETO if vetoed else cause_to_stop(situation), rules)


@kernel
def _hit_kerb(traffic: Traffic, routes: Routes, car: Record, rules: Rules) -> bool:
    """Crash a vehicle into the kerb, unless the shield is on. Like each `_try`, returns whether it was vetoed."""
    if not rules.shield:
        collide(traffic, routes, car, car, Collision.KERB.value, rules)
    return rules.shield


@kernel
def _try_lane_change(
    network: Network, traffic: Traffic, routes: Routes, slot: int, physics: Physics, rules: Rules
) -> bool:
    car = traffic.bodies[slot]
    lane = network.lanes[car.lane]
    side = Side.LEFT if car.action == Action.CHANGE_LEFT else Side.RIGHT
    if car.claim != Claim.NONE or not has_lane(lane, side) or car.position_m < car.length_m:
        return _hit_kerb(traffic, routes, car, rules)
    target = lane_beside(car.lane, side)
    gap = gap_in(traffic, target, car)
    partner = swap_partner(network, traffic, gap, car, side)
    if partner == NOTHING and not is_safe(traffic, gap, car, physics):
        if rules.shield:
            return True
        struck = gap.leader if gap.ahead_m < 0 else gap.follower if gap.behind_m < 0 else NOTHING
        if struck != NOTHING:
            collide(traffic, routes, car, traffic.bodies[struck], Collision.SIDE_SWIPE.value, rules)
            return False
    if traffic.plans.situation[slot] & MASK.last_chance:  # until it is granted a lane that suits its route
        traffic.plans.hold_m[slot] = lane.solid_from_m
    request = _request(traffic, slot, lane, _LANE_CHANGE)
    request.lane, request.partner, request.granted = target, partner, False
    return False


@kernel
def _try_junction(
    network: Network, traffic: Traffic, routes: Routes, slot: int, physics: Physics, rules: Rules
) -> bool:
    car = traffic.bodies[slot]
    lane = network.lanes[car.lane]
    index = _movement_labelled(network, routes, car, lane, car.action + 1)
    if index == NOTHING:
        return _hit_kerb(traffic, routes, car, rules)
    room_m = traffic.plans.hold_m[slot] - car.position_m
    if not overshoots(traffic.plans.speed_mps[slot], room_m, physics_of(traffic, car)):
        return False
    if routes.is_map:
        if not _is_next_to_claim(network, traffic, slot, index, physics):
            return False
    elif slot > traffic.lanes[car.lane].first:
        leader = traffic.bodies[slot - 1]
        if leader.claim != Claim.THROUGH and not leader.arriving:  # claims are granted in driving order
            return False
    movement, junction, cuts_off = network.movements[index], traffic.junctions[lane.junction], False
    if junction.has_crossings:
        walkers = walkers_in_way(network, traffic, routes, car, movement)
        if walkers == Presence.WALKING and rules.shield:
            return True
        cuts_off = walkers != Presence.NONE
    goes_through = right_of_way.enters_conflicts(car, movement)
    if goes_through or routes.is_map:
        busy = right_of_way.is_busy(network, traffic, index, car, junction, goes_through)
        if busy and rules.shield:
            return True
        cuts_off = cuts_off or busy
        if goes_through and not cuts_off:
            cuts_off = right_of_way.must_yield(network, traffic, routes, index, car, 0.0, physics)
    may_wait = len(network.map_rules.approaches) > 0 and goes_through and car.speed_mps >= codes.STANDING_MPS
    if may_wait and right_of_way.is_too_far_to_see(network, traffic, index, room_m):
        return False
    goes_first = car.claim != Claim.NONE or right_of_way.has_waited_enough(network, routes, car, movement)
    request = _request(traffic, slot, lane, _CLEARING if goes_first else _LOWEST_RANK - movement.rank)
    request.lane, request.movement, request.cuts_off, request.granted = NOTHING, index, cuts_off, False
    return False


@phase
def _is_next_to_claim(network: Network, traffic: Traffic, slot: int, index: int, physics: Physics) -> bool:
    """Whether no vehicle ahead must claim first. In a large junction, several can queue for a waiting point."""
    car = traffic.bodies[slot]
    fork_m, goes_through = network.lanes[car.lane].fork_m, right_of_way.enters_conflicts(car, network.movements[index])
    queue_m = room_m = FAR_M  # past the line: the back of all who will wait, and of those in its way
    for ahead in range(traffic.lanes[car.lane].first, slot):
        leader = traffic.bodies[ahead]
        if leader.claim == Claim.TO_WAITING_POINT:
            queue_m = min(queue_m - physics.min_gap_m, network.movements[leader.movement].wait_m) - leader.length_m
            if leader.movement == index or (queue_m < fork_m and car.claim == Claim.NONE):
                room_m = queue_m
        elif leader.claim == Claim.NONE and not leader.arriving:
            return False
    return room_m == FAR_M or (not goes_through and room_m > physics.min_gap_m)


@kernel
def _movement_labelled(network: Network, routes: Routes, car: Record, lane: Record, turn: int) -> int:
    """The movement that makes this turn: the route's if it does, else the nearest, else NOTHING."""
    if car.movement == NOTHING:
        return NOTHING
    lawful = right_of_way.lawful_movement(network, routes, car, lane)
    if network.movements[lawful].turn == turn:  # the facts were about this one, so it comes first
        return lawful
    if network.movements[car.movement].turn == turn:
        return int(car.movement)
    nearest, wanted = NOTHING, lane.first_movement + network.movements[car.movement].way
    if car.claim == Claim.NONE:
        for index in range(lane.first_movement, lane.first_movement + network.roads[lane.road].exit_count):
            nearer = nearest == NOTHING or abs(index - wanted) < abs(nearest - wanted)
            if network.movements[index].turn == turn and nearer:
                nearest = index
    return nearest


@kernel
def _request(traffic: Traffic, slot: int, lane: Record, precedence: int) -> Record:
    """Add a request, keeping them sorted. Slots come junction by junction, so it never has far to go."""
    order = np.int64(lane.junction) << 40 | precedence << 32 | traffic.bodies[slot].trip
    place = traffic.region[0].requests
    traffic.region[0].requests += 1
    while place and traffic.requests[place - 1].order > order:
        traffic.requests[place] = traffic.requests[place - 1]
        place -= 1
    request = traffic.requests[place]
    request.order, request.slot = order, slot
    return request
