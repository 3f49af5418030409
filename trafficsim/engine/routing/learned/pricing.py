"""Gathers each step's facts from the live times, and has the critic price it."""

from trafficsim.engine.jit.codes import FAR_M, NOTHING, Control, Side, Turn
from trafficsim.engine.jit.kernel import Array, Record, Records, entry_point, indices, kernel, phase
from trafficsim.engine.network.graph import Network
from trafficsim.engine.routing.learned.critic import expected_s, put_sent
from trafficsim.engine.routing.learned.facts import CONTEXT_WIDTH, STEP, STEP_WIDTH
from trafficsim.engine.routing.learned.layouts import Planning
from trafficsim.engine.routing.live_times import BLOCKED_S
from trafficsim.engine.state import EXIT_BITS, Routes, Traffic

SENT_KEPT = 0.75  # of those that were sent each way, at each refresh: a memory of about 80 s
VEHICLE_M = 7.5


@entry_point
def price_steps(network: Network, traffic: Traffic, routes: Routes, planning: Planning, lane_times: Records) -> None:
    """`routes` has the free-flow router."""
    arrival = routes.router.links.shape[1]
    for column in range(CONTEXT_WIDTH):
        planning.context[column] = 0
    for road in range(len(network.roads)):
        planning.sent_on_roads[road] *= SENT_KEPT
        for way in range(arrival + 1):
            if way == arrival or routes.router.links[road, way].onward != NOTHING:
                own, step = planning.steps[road, way], road << EXIT_BITS | way
                own.sent *= SENT_KEPT
                _gather_facts(network, traffic, routes, planning, lane_times, road, way)
                _sum_facts(planning, planning.step_facts[road, way], planning.step_sums[road, way])
                put_sent(planning, step)
                own.price_s = expected_s(planning, step, float(own.free_s))
                if way < arrival:
                    planning.priced_links[road, way].cost_s = own.price_s


@phase
def _gather_facts(
    network: Network, traffic: Traffic, routes: Routes, planning: Planning, lane_times: Records, road: int, way: int
) -> None:
    own, facts, its_road = planning.steps[road, way], planning.step_facts[road, way], network.roads[road]
    first, arrives = network.lanes[its_road.first_lane], way == routes.router.links.shape[1]
    for column in range(STEP_WIDTH):
        facts[column] = 0
    queue, delay_s, movement, is_blocked = FAR_M, FAR_M, NOTHING, True
    for index in range(its_road.first_lane, its_road.first_lane + its_road.lane_count):
        state, taken = traffic.lanes[index], network.lanes[index].first_movement + way
        has_blockage = traffic.lane_contents[index].has_blockage
        is_blocked &= has_blockage
        if arrives or network.movements[taken].lawful_side == Side.NONE:
            queue, movement = min(queue, float(state.end - state.first)), taken
            delay_s = min(delay_s, lane_times[index].delay_s)
            facts[STEP.exit_lanes] += 1
            facts[STEP.flow] = max(facts[STEP.flow], lane_times[index].passes)
            facts[STEP.has_blockage] = max(facts[STEP.has_blockage], has_blockage)
    own.line_s = own.free_s = first.length_m / first.limit_mps
    own.delay_s, own.cycle_s, own.turn = max(delay_s, is_blocked * BLOCKED_S), 0, Turn.NONE
    own.per_lane, own.per_road_lane = 1 / facts[STEP.exit_lanes], 1 / its_road.lane_count
    if not arrives:
        taken_movement, onward = network.movements[movement], routes.router.links[road, way].onward
        own.free_s, own.turn = own.line_s + taken_movement.length_m / taken_movement.limit_mps, taken_movement.turn
        facts[STEP.gives_way], facts[STEP.fullness_beyond] = taken_movement.yields, _fullness(network, traffic, onward)
        facts[STEP.delay_beyond_s] = lane_times[taken_movement.to_lane].delay_s
        if taken_movement.signal_group != NOTHING and not traffic.junctions[first.junction].failures:
            _read_lights(network, traffic, own, facts, first.junction, taken_movement.signal_group)
    facts[STEP.free_s], facts[STEP.length_m], facts[STEP.limit_mps] = own.free_s, first.length_m, first.limit_mps
    facts[STEP.turns_left], facts[STEP.turns_right] = own.turn == Turn.LEFT, own.turn == Turn.RIGHT
    facts[STEP.lanes], facts[STEP.arrives], facts[STEP.is_blocked] = its_road.lane_count, arrives, is_blocked
    facts[STEP.delay_s], facts[STEP.queue], facts[STEP.fullness] = own.delay_s, queue, _fullness(network, traffic, road)


@kernel
def _fullness(network: Network, traffic: Traffic, road: int) -> float:
    first, count, vehicles = network.roads[road].first_lane, network.roads[road].lane_count, 0.0
    for index in range(first, first + count):
        vehicles += traffic.lanes[index].end - traffic.lanes[index].first
    return float(vehicles * VEHICLE_M / (count * network.lanes[first].length_m + VEHICLE_M))


@kernel
def _read_lights(network: Network, traffic: Traffic, own: Record, facts: Array, junction: int, group: int) -> None:
    """Only a plan with fixed times is a timetable that a navigator could know. Its longest green is noted."""
    plan, lights = network.junctions[junction], traffic.junctions[junction]
    cycle_s = green_s = run_s = longest_s = from_s = after_s = 0
    for later in range(1, 2 * plan.phase_count + 1):  # twice round, for a green that spans the cycle's end
        showing = network.phases[plan.first_phase + (lights.phase + later) % plan.phase_count]
        is_green, after_s = showing.green >> group & 1, after_s + showing.duration_s
        run_s = is_green * (run_s + showing.duration_s)
        if run_s > longest_s:
            longest_s, from_s = run_s, after_s - run_s
        if later <= plan.phase_count:
            cycle_s, green_s = after_s, green_s + is_green * showing.duration_s
    facts[STEP.has_light], facts[STEP.green_share] = 1, green_s / max(cycle_s, 1)
    if plan.control == Control.FIXED and not traffic.signal_controls[junction].is_off_plan and green_s < cycle_s:
        facts[STEP.has_timetable] = 1
        own.cycle_s, own.green_s, own.green_from_s = cycle_s, longest_s, (lights.phase_end_tick + from_s) % cycle_s


@kernel
def _sum_facts(planning: Planning, facts: Array, sums: Array) -> None:
    critic = planning.critic
    for column in indices(0, STEP_WIDTH):
        facts[column] = min(facts[column] * critic.per_most[column], 1.0)
    for unit in indices(0, len(sums)):
        total = critic.biases[unit]
        for column in indices(0, STEP_WIDTH):
            total += critic.weights[column, unit] * facts[column]
        sums[unit] = total
