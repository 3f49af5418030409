"""Reduce what each vehicle sees to a situation, and find that in the decision table."""

from trafficsim.engine.codes import FAR_M, NOTHING, STANDING_MPS, Ahead, Body, Claim, Kind, Side, Signal
from trafficsim.engine.facts import BIT, MEMORY_SHIFT
from trafficsim.engine.kernel import Record, kernel, phase
from trafficsim.engine.krauss import braked, can_stop, following_speed, overshoots
from trafficsim.engine.lane_choice import SIGHT_M, WORTHWHILE_MPS, faster_side, prospect_mps, route_side, way_round
from trafficsim.engine.luck import Purpose, chance
from trafficsim.engine.neighbours import clear_run_m, gap_in, is_safe, lane_beside, leader_gap, swap_partner
from trafficsim.engine.network import Network
from trafficsim.engine.right_of_way import enters_conflicts, hold_point_m, is_busy, is_exit_full, must_yield
from trafficsim.engine.signals import signal_for
from trafficsim.engine.state import Physics, Rules, Table, Traffic
from trafficsim.engine.table import look_up
from trafficsim.engine.view import look_around


@phase
def perceive(network: Network, traffic: Traffic, table: Table, physics: Physics, rules: Rules) -> None:
    """Start every plan as "follow the lane". Nothing else changes, so this can be run twice."""
    clock = traffic.clock[0]
    for slot in range(clock.bodies):
        car, plan = traffic.bodies[slot], traffic.plans[slot]
        plan.lane, plan.hold_m, plan.situation = car.lane, FAR_M, NOTHING
        if car.kind != Body.VEHICLE:
            continue
        lane = network.lanes[car.lane]
        gap_m, leader_mps = leader_gap(traffic, slot, lane)
        free_mps = min(car.speed_mps + physics.accel_mps2, lane.limit_mps * car.speed_factor)
        possible_mps = min(free_mps, following_speed(car.speed_mps, gap_m, leader_mps, physics))
        luck = chance(rules.seed, car.trip, clock.tick, Purpose.DAWDLE)
        plan.speed_mps = _dawdled(possible_mps, car.speed_mps, luck, physics)
        if car.claim == Claim.THROUGH:
            continue

        approaching = not car.arriving and overshoots(
            free_mps, hold_point_m(network, car, lane) - car.position_m, physics
        )
        if car.claim == Claim.TO_WAITING_POINT and not approaching:
            continue
        situation = (car.speed_mps >= STANDING_MPS) * BIT.moving | car.memory << MEMORY_SHIFT
        ahead = Ahead.CLEAR
        if possible_mps < free_mps:
            ahead = Ahead.QUEUE if leader_mps < STANDING_MPS else Ahead.TRAFFIC
        if car.claim == Claim.NONE:
            situation |= plan.asked_to_yield * BIT.neighbour_waiting
            facts, approaching = _lane_facts(
                network, traffic, car, lane, ahead, gap_m, leader_mps, free_mps, approaching, physics
            )
            situation |= facts
        if approaching:
            situation |= _junction_facts(network, traffic, car, lane, physics)
        plan.situation = situation

        view = look_around(traffic, car, lane) if rules.with_view else 0
        if situation != table.entries[car.entry].situation or view != table.entries[car.entry].surroundings:
            car.entry = look_up(table, clock, situation, view)


@kernel
def _dawdled(possible_mps: float, speed_mps: float, luck: float, physics: Physics) -> float:
    """Krauss's random slowing, which never takes hard braking."""
    slowed_mps = possible_mps - physics.dawdle * min(physics.accel_mps2, possible_mps) * luck
    return max(slowed_mps, min(possible_mps, braked(speed_mps, physics)))


@kernel
def _lane_facts(
    network: Network,
    traffic: Traffic,
    car: Record,
    lane: Record,
    ahead: Ahead,
    gap_m: float,
    leader_mps: float,
    free_mps: float,
    approaching: bool,
    physics: Physics,
) -> tuple[int, bool]:
    """Also returns whether the junction is the next decision: in the wrong lane the solid line comes first."""
    to_solid_m = lane.solid_from_m - car.position_m
    facts = (lane.lanes_left > 0) * BIT.lane_left | (lane.lanes_right > 0) * BIT.lane_right
    facts |= (to_solid_m < 0) * BIT.solid_line

    clear_m = clear_run_m(traffic, car.lane, car)
    if clear_m <= SIGHT_M:
        ahead, needed = Ahead.BLOCKED, way_round(traffic, car, lane, clear_m)
    else:
        needed = route_side(network, traffic, car)
    facts |= ahead.value * BIT.ahead

    if needed != Side.NONE:
        gap = gap_in(traffic, lane_beside(car.lane, needed), car)
        safe = is_safe(traffic, gap, car, physics) or swap_partner(network, traffic, gap, car, needed) != NOTHING
        facts |= needed.value * BIT.needed_lane | safe * BIT.gap_safe
        # A vehicle that would not yet be wholly in the lane at the solid line has no chance to wait for.
        if lane.solid_from_m >= car.length_m and can_stop(car.speed_mps, to_solid_m, physics):
            return facts | overshoots(free_mps, to_solid_m, physics) * BIT.last_chance, False
    elif not approaching and to_solid_m >= 0:
        desired_mps = lane.limit_mps * car.speed_factor
        own_mps = prospect_mps(gap_m, leader_mps, desired_mps)
        if own_mps + WORTHWHILE_MPS <= desired_mps:
            faster = faster_side(network, traffic, car, lane, own_mps, desired_mps, physics)
            facts |= faster.value * BIT.faster_lane | (faster != Side.NONE) * BIT.gap_safe
    return facts, approaching


@kernel
def _junction_facts(network: Network, traffic: Traffic, car: Record, lane: Record, physics: Physics) -> int:
    facts = Kind.JUNCTION.value * BIT.kind
    if car.movement == NOTHING:  # a dead end
        return int(facts)
    index = car.movement
    facts |= network.movements[index].turn * BIT.route
    if network.movements[index].lawful_side != Side.NONE:
        index = lane.first_movement + lane.own_exit
    movement, junction = network.movements[index], traffic.junctions[lane.junction]
    facts |= movement.turn * BIT.lane_exit

    if car.claim == Claim.TO_WAITING_POINT:
        facts |= BIT.waiting_point
    else:
        signal = signal_for(movement, junction)
        facts |= signal.value * BIT.signal
        if signal == Signal.RED:
            return int(facts)
    facts |= is_exit_full(network, traffic, movement, car, physics) * BIT.exit_full
    if enters_conflicts(car, movement):
        facts |= is_busy(network, traffic, index, junction) * BIT.junction_busy
        facts |= must_yield(network, traffic, index, car, physics) * BIT.must_yield
    return int(facts)
