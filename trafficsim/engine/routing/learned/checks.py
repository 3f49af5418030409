"""Checks vehicles' plans: the critic scores each, the policy says whether to think again, and the search does."""

from trafficsim.engine.jit.codes import NOTHING, Claim, Occasion, RoutePlan, Status, Via
from trafficsim.engine.jit.kernel import Array, Record, Records, entry_point, indices, kernel, phase
from trafficsim.engine.network.graph import Network
from trafficsim.engine.routing.candidates import NEW_ROADS_NOTED, CandidateSearch, plan_fastest, trace_own_route
from trafficsim.engine.routing.learned.beam import (
    FASTEST,
    OWN,
    PROPOSED,
    SEARCHED,
    is_within_reach,
    may_take,
    search_plan,
)
from trafficsim.engine.routing.learned.critic import score_plan, state_of
from trafficsim.engine.routing.learned.facts import CHECK_WIDTH, CHECKED
from trafficsim.engine.routing.learned.layouts import EXIT_DIGIT_BITS, HORIZON, TIMELY_FACTOR, Planning, Proposer
from trafficsim.engine.routing.planning import add_exit, is_passed
from trafficsim.engine.routing.rerouting import TOO_LATE_M
from trafficsim.engine.routing.search import MARKS
from trafficsim.engine.state import EXIT_BITS, ONCE_MORE, Routes, Traffic

# Of many plans, the one that looks best is a little overrated, and the more so the longer they are.
LEAST_SAVING_S, LEAST_SAVING_SHARE = 1.0, 0.025
REPAIRED_STEPS = 4  # a repair rejoins after at least these, and two beyond the worst step
REPAIR_BELOW, AFRESH_BELOW = 50, 25  # the thresholds on the score that can stand in for the policy
ACTIONS = len(RoutePlan)


@entry_point
def check_plans(
    network: Network,
    traffic: Traffic,
    routes: Routes,
    scratch: CandidateSearch,
    planning: Planning,
    listed: Records,
    proposed: Records,
    checks: Records,
    new_routes: Records,
) -> int:
    """Fill a check for each of `listed`, and a new route for each that changes. Returns how many do.

    `proposed` is empty, or has a model's candidate for each, with no `links` where it proposes none.
    """
    changed = 0
    for index in range(len(listed)):
        asking, check, trip = listed[index], checks[index], routes.trips[listed[index].row]
        check.skill = NOTHING
        if not _trace_own_plan(network, traffic, routes, scratch, planning, asking):
            continue
        score_plan(planning, routes, OWN, NOTHING)
        check.action, best = _choose_action(planning, asking, check), OWN
        if check.action != RoutePlan.KEEP:
            rejoin = _rejoining_step(network, routes, planning, trip, check.action == RoutePlan.REPAIR)
            if search_plan(network, routes, planning, trip, rejoin) and not _is_own(planning, SEARCHED):
                best = _better(planning, routes, check, best, SEARCHED)
            if planning.asker[0].has_calls and _trace_fastest(network, routes, scratch, planning, asking.row):
                best = _better(planning, routes, check, best, FASTEST)
        if len(proposed) and _trace_proposal(network, routes, planning, trip, proposed[index]):
            best = _better(planning, routes, check, best, PROPOSED)
        _settle(planning, routes, asking, check, best, index)
        if best != OWN:
            _write_route(planning, best, new_routes[changed])
            changed += 1
    return changed


@phase
def _trace_own_plan(
    network: Network, traffic: Traffic, routes: Routes, scratch: CandidateSearch, planning: Planning, asking: Record
) -> bool:
    """Describe the asker, and list the steps that it has. False if it has no way to its goal."""
    trip, asker, tick, road = routes.trips[asking.row], planning.asker[0], traffic.region[0].tick, NOTHING
    asker.tick, asker.slack_s = tick, trip.depart_s + TIMELY_FACTOR * trip.free_flow_s - tick
    asker.is_departure, asker.searched, asker.fixed_lane = asking.slot == NOTHING, 0, NOTHING
    asker.ahead_s, asker.share_left, asker.vehicles_ahead = max(trip.depart_s - tick, 0), 1, 0
    asker.may_start_elsewhere = asker.is_departure and asking.row >= traffic.region[0].next_row
    if asker.is_departure:
        road = int(trip.road) if trip.status == Status.WAITING else NOTHING  # it may have parked while a model thought
    elif traffic.bodies[asking.slot].claim == Claim.NONE and not traffic.bodies[asking.slot].arriving:
        car = traffic.bodies[asking.slot]
        lane = network.lanes[car.lane]
        road, asker.share_left = int(lane.road), max(1 - car.position_m / lane.length_m, 0)
        asker.vehicles_ahead = asking.slot - traffic.lanes[car.lane].first
        asker.fixed_lane = car.lane if lane.length_m - car.position_m < TOO_LATE_M else NOTHING
    if road == NOTHING or not trace_own_route(network, routes, scratch, asking.row, road):
        return False
    _copy_trail(routes, planning, OWN, road)
    return True


@phase
def _trace_fastest(network: Network, routes: Routes, scratch: CandidateSearch, planning: Planning, row: int) -> bool:
    """The search stops at a trip's next call, so the router proposes a whole plan through all of them."""
    road = planning.plans[OWN, 0] >> EXIT_BITS
    if plan_fastest(network, routes, scratch, row, road, 0.0) == NOTHING:
        return False
    _copy_trail(routes, planning, FASTEST, road)
    planning.asker[0].searched += planning.scored[FASTEST].count
    return planning.scored[FASTEST].count > 1 and is_within_reach(
        network, planning, planning.plans[FASTEST, 0] % ONCE_MORE
    )


@kernel
def _copy_trail(routes: Routes, planning: Planning, which: int, road: int) -> None:
    steps, width, count = planning.plans[which], routes.router.links.shape[1], routes.router.search[0].passed
    for index in range(count):
        way = routes.router.trail[index] - road * width
        steps[index], road = road << EXIT_BITS | way, int(routes.router.links[road, way].onward)
    steps[count], planning.scored[which].count, planning.scored[which].skill = (
        road << EXIT_BITS | width,
        count + 1,
        NOTHING,
    )


@phase
def _choose_action(planning: Planning, asking: Record, check: Record) -> int:
    """Keep, repair or afresh, by the state and the last three scores."""
    own, tuning = planning.scored[OWN], planning.tuning[0]
    score, last = own.scores[min(own.count, HORIZON) - 1], planning.last_scores[asking.trip % len(planning.last_scores)]
    check.own_scores[0], check.by_threshold = score, tuning.by_threshold
    for age in range(2):
        check.own_scores[1 + age] = last.scores[age] if last.trip == asking.trip else score
    _gather_facts(planning, asking, check)
    if tuning.forced != NOTHING:
        return int((asking.trip + tuning.forced) % ACTIONS)
    if asking.draw < tuning.exploring:
        return int(asking.draw / tuning.exploring * ACTIONS)
    if tuning.by_threshold:
        is_afresh = asking.occasion == Occasion.DEPARTURE or score < AFRESH_BELOW
        return RoutePlan.AFRESH.value if is_afresh else RoutePlan.REPAIR.value * (score < REPAIR_BELOW)
    _sum_hidden(planning)
    best, keep_s, most_s = RoutePlan.KEEP.value, _worth_s(planning, RoutePlan.KEEP.value), 0.0
    for action in range(1, ACTIONS):
        gain_s = _worth_s(planning, action) - keep_s
        check.worth_s[action - 1] = round(min(max(gain_s, -127.0), 127.0))
        best, most_s = (action, gain_s) if gain_s > most_s else (best, most_s)
    return best


@kernel
def _gather_facts(planning: Planning, asking: Record, check: Record) -> None:
    own, facts, steps, least_ms = planning.scored[OWN], planning.check_facts, planning.plans[OWN], 0
    marks, last = planning.backward.marks, steps[own.count - 1]
    for mark in range(MARKS):
        least_ms = max(least_ms, marks[last >> EXIT_BITS, mark] - marks[steps[0] >> EXIT_BITS, mark])
    facts[CHECKED.score], facts[CHECKED.last_score] = check.own_scores[0] / 100, check.own_scores[1] / 100
    facts[CHECKED.score_before] = check.own_scores[2] / 100
    facts[CHECKED.is_departure] = asking.occasion == Occasion.DEPARTURE
    facts[CHECKED.is_incident] = asking.occasion == Occasion.INCIDENT
    facts[CHECKED.is_jam] = asking.occasion == Occasion.JAM
    facts[CHECKED.left_s], facts[CHECKED.steps_left], facts[CHECKED.turns_left] = own.time_s, own.count, own.turns
    facts[CHECKED.worst_delay_s] = own.worst_delay_s
    facts[CHECKED.over_least_s] = own.price_s - least_ms / 1000 - state_of(planning, last).price_s
    facts[CHECKED.over_price_s], facts[CHECKED.under_price_s] = own.time_s - own.price_s, own.price_s - own.time_s
    for column in range(CHECK_WIDTH):
        facts[column] = min(max(facts[column] * planning.policy.per_most[column], 0.0), 1.0)


@kernel
def _sum_hidden(planning: Planning) -> None:
    for unit in indices(0, len(planning.hidden)):
        value = planning.policy.biases[unit]
        for column in indices(0, CHECK_WIDTH):
            value += planning.policy.weights[column, unit] * planning.check_facts[column]
        planning.hidden[unit] = value


@kernel
def _worth_s(planning: Planning, action: int) -> float:
    worth_s = planning.policy.output_biases[action]
    for unit in indices(0, len(planning.hidden)):
        worth_s += (planning.hidden[unit] > 0) * planning.hidden[unit] * planning.policy.output_weights[action, unit]
    return float(worth_s)


@phase
def _rejoining_step(network: Network, routes: Routes, planning: Planning, trip: Record, is_repair: bool) -> int:
    """The step of its own plan that a new one must lead to, or NOTHING. It never passes over a place to call at."""
    own, steps = planning.scored[OWN], planning.plans[OWN]
    planning.asker[0].has_calls = False
    rejoin = min(max(own.worst_step + 2, REPAIRED_STEPS), own.count - 1) if is_repair else own.count
    for via in routes.vias[trip.next_via : trip.end_via]:
        if via.kind == Via.JUNCTION or via.kind == Via.ROAD:
            step = 0
            while step < own.count - 1 and not is_passed(via, _first_lane(network, steps[step])):
                step += 1
            if step:
                planning.asker[0].has_calls = step < own.count - 1
                return int(min(rejoin, step))
            planning.asker[0].may_start_elsewhere = False
    return NOTHING if rejoin == own.count else int(rejoin)


@kernel
def _first_lane(network: Network, step: int) -> Record:
    return network.lanes[network.roads[step >> EXIT_BITS].first_lane]


@phase
def _trace_proposal(network: Network, routes: Routes, planning: Planning, trip: Record, route: Record) -> bool:
    """Make a model's route the PROPOSED plan, from the asker's road on. False if it can't be driven to the goal."""
    steps, own_road, road, count = planning.plans[PROPOSED], planning.plans[OWN, 0] >> EXIT_BITS, route.first_road, 0
    for run in route.route[: route.runs * (route.links > 0)]:
        for _ in range(1 + (run >> EXIT_BITS)):
            if count or road == own_road or planning.asker[0].may_start_elsewhere:
                is_in_reach = count > 0 or is_within_reach(network, planning, run % ONCE_MORE)
                if not (is_in_reach and may_take(routes, trip, road, run % ONCE_MORE)):
                    return False
                steps[count], count = road << EXIT_BITS | run % ONCE_MORE, count + 1
            road = routes.router.links[road, run % ONCE_MORE].onward
    steps[count], planning.scored[PROPOSED].count = road << EXIT_BITS | routes.router.links.shape[1], count + 1
    planning.scored[PROPOSED].skill = NOTHING
    planning.asker[0].searched += count
    return bool(count and network.roads[road].end == trip.destination)


@kernel
def _is_own(planning: Planning, other: int) -> bool:
    is_same = planning.scored[other].count == planning.scored[OWN].count
    for index in range(is_same * planning.scored[OWN].count):
        is_same &= planning.plans[other, index] == planning.plans[OWN, index]
    return bool(is_same)


@kernel
def _better(planning: Planning, routes: Routes, check: Record, best: int, other: int) -> int:
    score_plan(planning, routes, other, NOTHING)
    saving_s = _cost_s(planning.scored[OWN]) - _cost_s(planning.scored[other])
    if best != OWN and _cost_s(planning.scored[other]) >= _cost_s(planning.scored[best]):
        return best
    check.saving_ds = round(10 * min(max(saving_s, 0.0), 3000.0))
    return other if saving_s >= LEAST_SAVING_S + LEAST_SAVING_SHARE * planning.scored[OWN].time_s else best


@kernel
def _cost_s(plan: Record) -> float:
    return float(plan.time_s + plan.penalty_s)


@phase
def _settle(planning: Planning, routes: Routes, asking: Record, check: Record, best: int, index: int) -> None:
    """Note the plan that came of a check, and count the vehicle among those that were sent its way."""
    plan, steps, asker = planning.scored[best], planning.plans[best], planning.asker[0]
    check.first_road, check.steps = steps[0] >> EXIT_BITS, min(plan.count, HORIZON)
    check.searched, check.skill, check.skill_step = min(asker.searched, 0xFFFF), plan.skill, plan.skill_step
    if best != OWN:
        by_search = Proposer.ROUTER.value if plan.skill == NOTHING else Proposer.SKILL.value
        check.proposer = Proposer.MODEL.value if best == PROPOSED else by_search
    exits = 0
    for step in range(check.steps):
        check.scores[step], exits = plan.scores[step], exits | steps[step] % ONCE_MORE << EXIT_DIGIT_BITS * step
    check.exits, last = exits, planning.last_scores[asking.trip % len(planning.last_scores)]
    last.trip, last.scores[0], last.scores[1] = asking.trip, check.scores[check.steps - 1], check.own_scores[1]
    if len(planning.check_notes):
        note = planning.check_notes[index]
        score_plan(planning, routes, best, index)
        for column in range(CHECK_WIDTH):
            note.facts[column] = planning.check_facts[column]
        note.own_s, note.price_s = planning.scored[OWN].time_s, plan.price_s
        note.ahead_s, note.slack_s = asker.ahead_s, asker.slack_s
    if best != OWN and not asker.is_departure:
        _send(planning, planning.plans[OWN, : min(planning.scored[OWN].count, HORIZON)], -1.0)
    if best != OWN or asker.is_departure:
        _send(planning, steps[: check.steps], 1.0)


@kernel
def _send(planning: Planning, steps: Array, vehicles: float) -> None:
    for step in steps:
        state_of(planning, step).sent = max(state_of(planning, step).sent + vehicles, 0)
        planning.sent_on_roads[step >> EXIT_BITS] = max(planning.sent_on_roads[step >> EXIT_BITS] + vehicles, 0)


@phase
def _write_route(planning: Planning, best: int, route: Record) -> None:
    steps, own = planning.plans[best, : planning.scored[best].count], planning.plans[OWN, : planning.scored[OWN].count]
    route.first_road, is_full, new_roads = steps[0] >> EXIT_BITS, False, 0
    for step in steps[: len(steps) - 1]:
        is_full = is_full or not add_exit(route, step % ONCE_MORE)
    for step in own:
        planning.is_on_own[step >> EXIT_BITS] = True
    for step in steps:
        if new_roads < NEW_ROADS_NOTED and not planning.is_on_own[step >> EXIT_BITS]:
            route.new_roads[new_roads], new_roads = step >> EXIT_BITS, new_roads + 1
    for place in range(new_roads, NEW_ROADS_NOTED):
        route.new_roads[place] = NOTHING
    for step in own:
        planning.is_on_own[step >> EXIT_BITS] = False
