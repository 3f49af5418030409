"""Reduce what each vehicle sees to a situation."""

from trafficsim.engine.jit.codes import NOTHING, Ahead, Claim, Kind, Side, Signal, StopSign
from trafficsim.engine.jit.kernel import Record, kernel, phase
from trafficsim.engine.jit.prefetch import (
    prefetch_ahead,
    prefetch_block,
)
from trafficsim.engine.jit.worklist import BLOCK, has, note_having
from trafficsim.engine.junctions import right_of_way
from trafficsim.engine.junctions.crossings import Presence, walkers_in_way
from trafficsim.engine.junctions.signals import signal_for
from trafficsim.engine.junctions.stop_signs import note_turns
from trafficsim.engine.movement.krauss import can_stop, overshoots
from trafficsim.engine.movement.pedestrians import perceive_on_foot
from trafficsim.engine.movement.style import drive_in_style, style_of
from trafficsim.engine.network.graph import Network
from trafficsim.engine.perception import lane_choice
from trafficsim.engine.perception.following import follow
from trafficsim.engine.perception.merging import make_room
from trafficsim.engine.perception.mixed_traffic import follow_by_vehicle_type
from trafficsim.engine.perception.neighbours import clear_run_m, gap_in, is_safe, lane_beside, level_rival
from trafficsim.engine.perception.situation import BIT, MASK
from trafficsim.engine.state import Concern, Physics, Routes, Rules, Traffic
from trafficsim.engine.trips.entering import has_just_entered
from trafficsim.engine.trips.vehicle_types import physics_of


@phase
def perceive(network: Network, traffic: Traffic, routes: Routes, physics: Physics, rules: Rules) -> None:
    """Start every plan as "follow the lane", and give a situation to each vehicle with something to decide."""
    region = traffic.region[0]
    region.deciders = 0
    if rules.has_stop_signs:
        note_turns(network, traffic, routes, rules)
    if routes.is_map:
        right_of_way.note_long_waits(network, traffic, routes, physics)
    if region.walking:
        perceive_on_foot(network, traffic, routes)
    for first in range(region.first_slot, region.end_slot, BLOCK):
        end = min(first + BLOCK, region.end_slot)
        _perceive_block(network, traffic, routes, first, end, physics, rules)
        if rules.has_styles:
            drive_in_style(network, traffic, routes, first, end, physics, rules)
    if network.map_rules.makes_room:
        make_room(network, traffic, routes, physics)


@kernel
def _perceive_block(
    network: Network, traffic: Traffic, routes: Routes, first: int, end: int, physics: Physics, rules: Rules
) -> None:
    region, plans = traffic.region[0], traffic.plans
    if rules.is_mixed:
        follow_by_vehicle_type(network, traffic, routes, first, end, physics, rules)
    else:
        follow(traffic.sight, plans, first, end, region.tick, physics, rules)
    changing, impeded, approaching = traffic.worklists[0], traffic.worklists[1], traffic.worklists[2]
    concerns, decides = traffic.sight.concerns, Concern.FREE.value | Concern.APPROACHING.value
    region.deciders = note_having(decides, concerns, first, end, traffic.deciders, region.deciders)
    changers = note_having(Concern.MAY_NEED_LANE.value, concerns, first, end, changing, 0)
    overtakers = note_having(Concern.MAY_OVERTAKE.value, concerns, first, end, impeded, 0)
    approachers = note_having(Concern.APPROACHING.value, concerns, first, end, approaching, 0)
    prefetch_block(network, traffic, first, end)

    for index in range(changers):
        _add_needed_lane(network, traffic, changing[index], physics)
    for index in range(overtakers):
        _add_faster_lane(traffic, routes, impeded[index], physics, rules)
    for index in range(approachers):
        prefetch_ahead(network, traffic, traffic.bodies, approaching, index, approachers)
        slot = approaching[index]
        if not plans.situation[slot] & MASK.last_chance:  # in the wrong lane, the solid line comes first
            plans.situation[slot] |= _junction_facts(network, traffic, routes, traffic.bodies[slot], physics, rules)


@kernel
def _add_needed_lane(network: Network, traffic: Traffic, slot: int, physics: Physics) -> None:
    car, situations = traffic.bodies[slot], traffic.plans.situation
    lane = network.lanes[car.lane]
    clear_m, own, may_wait = clear_run_m(traffic, car.lane, car), physics_of(traffic, car), True
    only_if_safe = False
    if clear_m <= lane_choice.SIGHT_M:
        situations[slot] = situations[slot] & ~MASK.ahead | Ahead.BLOCKED.value * BIT.ahead
        needed = lane_choice.bypass_side(traffic, car, lane, clear_m)
    elif has(traffic.sight.concerns[slot], Concern.HAS_WISH):
        needed, may_wait = lane_choice.wished_side(traffic, slot), False
    else:
        needed = lane_choice.route_side(network, traffic, car)
        is_near = has(traffic.sight.concerns[slot], Concern.APPROACHING)
        if needed == Side.NONE and (network.map_rules.makes_room or not is_near):
            needed, may_wait, only_if_safe = lane_choice.lookahead_side(traffic, car), False, is_near
    if needed == Side.NONE:
        return
    gap = gap_in(traffic, lane_beside(car.lane, needed), car)
    safe = is_safe(traffic, gap, car, physics)
    if only_if_safe and not safe:  # the junction comes first
        return
    rival = NOTHING if safe else level_rival(network, traffic, gap, car, needed)
    if rival != NOTHING:  # only vehicles of one length can swap; otherwise the shorter gives up its place
        safe = car.length_m == traffic.bodies[rival].length_m
        may_wait &= car.length_m >= traffic.bodies[rival].length_m
    situations[slot] |= needed.value * BIT.needed_lane | safe * BIT.gap_safe
    to_solid_m = lane.solid_from_m - car.position_m
    # A vehicle that would not yet be wholly in the lane at the solid line has no chance to wait for.
    if may_wait and lane.solid_from_m >= car.length_m and can_stop(car.speed_mps, to_solid_m, own):
        free_mps = min(car.speed_mps + own.accel_mps2, traffic.sight.desired_mps[slot])
        situations[slot] |= overshoots(free_mps, to_solid_m, own) * BIT.last_chance


@kernel
def _add_faster_lane(traffic: Traffic, routes: Routes, slot: int, physics: Physics, rules: Rules) -> None:
    if not traffic.plans.situation[slot] & MASK.needed_lane:
        car = traffic.bodies[slot]
        faster = lane_choice.faster_side(traffic, slot, style_of(traffic, routes, car, rules).gain_mps, physics)
        if faster != Side.NONE and len(routes.ends) and has_just_entered(traffic, routes.trips[car.row]):
            faster = Side.NONE
        found = faster != Side.NONE
        traffic.plans.situation[slot] |= faster.value * BIT.faster_lane | found * BIT.gap_safe
        car.concerns = car.concerns & ~Concern.SAW_FASTER_LANE.value | found * Concern.SAW_FASTER_LANE.value


@kernel
def _junction_facts(
    network: Network, traffic: Traffic, routes: Routes, car: Record, physics: Physics, rules: Rules
) -> int:
    lane = network.lanes[car.lane]
    facts = Kind.JUNCTION.value * BIT.kind
    if car.movement == NOTHING:  # a dead end
        return int(facts)
    facts |= network.movements[car.movement].turn * BIT.route
    index = right_of_way.lawful_movement(network, routes, car, lane)
    movement, junction = network.movements[index], traffic.junctions[lane.junction]
    facts |= movement.turn * BIT.lane_exit

    if car.claim == Claim.TO_WAITING_POINT:
        facts |= BIT.waiting_point
    else:
        signal = signal_for(movement, junction)
        facts |= signal.value * BIT.signal
        if signal == Signal.RED:
            return int(facts)
    if junction.is_four_way_stop:
        if traffic.turns[car.lane].trip != car.trip:
            return int(facts | StopSign.AHEAD.value * BIT.stop_sign)
        facts |= right_of_way.turn_facts(network, traffic, index, car)
    if junction.has_crossings:
        facts |= (walkers_in_way(network, traffic, routes, car, movement) != Presence.NONE) * BIT.pedestrian
    facts |= right_of_way.is_exit_full(network, traffic, movement, car.length_m, physics) * BIT.exit_full
    goes_through = right_of_way.enters_conflicts(car, movement)
    if goes_through or routes.is_map:
        facts |= right_of_way.is_busy(network, traffic, index, car, junction, goes_through) * BIT.junction_busy
    if goes_through:
        margin_s = style_of(traffic, routes, car, rules).gap_margin_s
        facts |= right_of_way.must_yield(network, traffic, routes, index, car, margin_s, physics) * BIT.must_yield
    return int(facts)
