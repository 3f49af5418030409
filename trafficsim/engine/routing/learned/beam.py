"""The search for a new plan. The router and the skills propose next steps, and the critic's best few go on.

First the router searches back from the goal, by the prices, so that it knows what is left from each road on the way.
For one vehicle the chance of being timely falls as its expected time rises, so steps are ranked by that time.
"""

from trafficsim.engine.jit.codes import FAR_M, NOTHING, Side, Turn
from trafficsim.engine.jit.kernel import Record, kernel, phase
from trafficsim.engine.network.graph import Network
from trafficsim.engine.routing.learned.critic import state_of, step_time_s
from trafficsim.engine.routing.learned.layouts import HORIZON, PLANS, SKILLS_TRIED, Planning
from trafficsim.engine.routing.search import (
    MARKS,
    ROAD_BITS,
    add_to_frontier,
    begin_search,
    in_ms,
    is_barred,
    is_closed,
    pop,
)
from trafficsim.engine.state import EXIT_BITS, Routes

OWN, SEARCHED, PROPOSED, FASTEST = range(PLANS)  # the rows of `Planning.plans`
SLACK_MS = 15_000  # the router proposes steps that are up to this much dearer than the cheapest way
PRUNED_S = 30.0  # a step that is this much worse than the best plan so far goes no further


@phase
def search_plan(network: Network, routes: Routes, planning: Planning, trip: Record, rejoin: int) -> bool:
    """Make the SEARCHED plan: a way to this step of the trip's own, or with NOTHING, to its destination."""
    own, router = planning.plans[OWN], routes.router
    first_goal, end_goal = router.first_roads_in[trip.destination], router.first_roads_in[trip.destination + 1]
    if rejoin != NOTHING:
        first_goal, end_goal = own[rejoin] >> EXIT_BITS, (own[rejoin] >> EXIT_BITS) + 1
    roots = _list_roots(network, routes, planning, trip)
    _search_back(routes, planning, trip, roots, first_goal, end_goal)
    best = _run_beam(network, routes, planning, trip, roots, rejoin)
    return best != NOTHING and _write_plan(planning, best, rejoin)


@kernel
def _list_roots(network: Network, routes: Routes, planning: Planning, trip: Record) -> int:
    """Make a node for each road that the plan may begin with. Returns how many."""
    asker, origin, own_road = planning.asker[0], network.junctions[trip.origin], planning.plans[OWN, 0] >> EXIT_BITS
    asker.nodes, vehicle_class = 0, routes.vehicle_types[trip.vehicle_type].vehicle_class
    for index in range(-1, origin.exit_count * asker.may_start_elsewhere):
        road = own_road if index < 0 else network.exits[origin.first_exit + index]
        is_open = routes.router.road_s[road] >= 0 and not network.roads[road].closed_to & vehicle_class
        if index < 0 or (
            road != own_road and is_open and not is_closed(routes.router, road, trip.plate, trip.signs_seen)
        ):
            root, asker.nodes = planning.nodes[asker.nodes], asker.nodes + 1
            root.road, root.parent, root.skill, root.turn = road, NOTHING, NOTHING, Turn.NONE
            root.time_s, root.penalty_s, root.depth = asker.ahead_s, 0, 0
    return int(asker.nodes)


@kernel
def _search_back(routes: Routes, planning: Planning, trip: Record, roots: int, first_goal: int, end_goal: int) -> None:
    """Leave in `backward.visits` the price from each road to the goal, for all that a plan could well take."""
    back, search, arrival = planning.backward, planning.backward.search[0], routes.router.links.shape[1]
    begin_search(back, planning.nodes[0].road, planning.nodes[0].road + 1)
    for root in planning.nodes[1:roots]:
        for mark in range(MARKS):
            search.goal_marks[mark] = max(search.goal_marks[mark], back.marks[root.road, mark])
    search.first_goal, search.end_goal = first_goal, end_goal
    own = planning.scored[OWN]
    search.limit_ms = in_ms(min(own.price_s + own.penalty_s, 86_400.0)) + SLACK_MS
    for road in range(first_goal, end_goal):
        add_to_frontier(back, road, in_ms(planning.steps[road, arrival].price_s), NOTHING, 0)
    while search.size and back.frontier[0] >> ROAD_BITS < search.limit_ms:
        road = back.frontier[0] & ((1 << ROAD_BITS) - 1)
        search.size, visit = pop(back.frontier, search.size), back.visits[road]
        if visit.is_settled:
            continue
        visit.is_settled = True
        planning.asker[0].searched += 1
        for root in planning.nodes[:roots]:
            if root.road == road:
                search.limit_ms = min(search.limit_ms, visit.cost_ms + SLACK_MS)
        for index in range(back.links.shape[1]):
            before, way = back.links[road, index].onward, back.links[road, index].turn
            if before != NOTHING and not first_goal <= before < end_goal and may_take(routes, trip, before, way):
                cost_ms = in_ms(planning.steps[before, way].price_s) + 1000 * routes.router.links[before, way].penalty_s
                add_to_frontier(back, before, visit.cost_ms + cost_ms, road, way)


@kernel
def may_take(routes: Routes, trip: Record, road: int, way: int) -> bool:
    link = routes.router.links[road, way]
    if link.onward == NOTHING or link.closed_to & routes.vehicle_types[trip.vehicle_type].vehicle_class:
        return False
    return not is_barred(routes.router, road, link.onward, trip.plate, trip.signs_seen)


@kernel
def is_within_reach(network: Network, planning: Planning, way: int) -> bool:
    """Whether the asker can still get to a lane for this exit from its road."""
    lane = planning.asker[0].fixed_lane
    if lane == NOTHING or way == planning.plans[OWN, 0] % (1 << EXIT_BITS):
        return True
    return bool(network.movements[network.lanes[lane].first_movement + way].lawful_side == Side.NONE)


@kernel
def _left_s(planning: Planning, road: int) -> float:
    visit = planning.backward.visits[road]
    return visit.cost_ms / 1000 if visit.search == planning.backward.search[0].number else FAR_M


@kernel
def _is_goal(planning: Planning, road: int) -> bool:
    return bool(planning.backward.search[0].first_goal <= road < planning.backward.search[0].end_goal)


@kernel
def _run_beam(network: Network, routes: Routes, planning: Planning, trip: Record, roots: int, rejoin: int) -> int:
    """Returns the best node that is at the goal or the horizon, or NOTHING."""
    best, best_s, count, level = NOTHING, FAR_M, roots, 0
    for root in range(roots):
        planning.beams[0, root], planning.nodes[root].total_s = root, _left_s(planning, planning.nodes[root].road)
    while count:
        kept = 0
        for index in planning.beams[level & 1, :count]:
            node = planning.nodes[index]
            if node.total_s >= min(best_s + PRUNED_S, FAR_M):
                continue
            if _is_goal(planning, node.road):  # its last step, too, depends on those before
                arrival = node.road << EXIT_BITS | planning.steps.shape[1] - 1
                last = arrival if rejoin == NOTHING else planning.plans[OWN, rejoin]
                takes_s = step_time_s(planning, routes, last, float(node.time_s), int(node.turn))
                node.total_s += takes_s - state_of(planning, last).price_s
            if _is_goal(planning, node.road) or node.depth >= HORIZON:
                best, best_s = (int(index), float(node.total_s)) if node.total_s < best_s else (best, best_s)
            else:
                kept = _propose(network, routes, planning, trip, index, 1 - (level & 1), kept)
        count, level = kept, level + 1
    return best


@kernel
def _propose(
    network: Network, routes: Routes, planning: Planning, trip: Record, index: int, beam: int, kept: int
) -> int:
    """Score the skills that fit and the router's steps from a node. Returns how many the next level has then."""
    road, is_root, tried = planning.nodes[index].road, planning.nodes[index].depth == 0, 0
    for skill in planning.skills[planning.first_skills[road] : planning.first_skills[road + 1]]:
        is_in_reach = not is_root or is_within_reach(network, planning, skill.exits[0])
        if tried < SKILLS_TRIED and is_in_reach and _fits(routes, planning, trip, skill, road):
            end, tried = index, tried + 1
            for way in skill.exits[: skill.count]:
                end = _add_step(routes, planning, end, way, skill.number)
            kept = _keep_if_among_best(planning, end, beam, kept)
    for way in range(routes.router.links.shape[1]):
        if may_take(routes, trip, road, way) and (not is_root or is_within_reach(network, planning, way)):
            left_s = _left_s(planning, routes.router.links[road, way].onward)
            if left_s < _left_s(planning, road) or (is_root and left_s < FAR_M):  # so that it never goes in circles
                kept = _keep_if_among_best(planning, _add_step(routes, planning, index, way, NOTHING), beam, kept)
    return kept


@kernel
def _fits(routes: Routes, planning: Planning, trip: Record, skill: Record, road: int) -> bool:
    """Whether a skill's conditions hold, and each of its steps leads nearer the goal."""
    for way in skill.exits[: skill.count]:
        own, onward = planning.steps[road, way], routes.router.links[road, way].onward
        if _is_goal(planning, road) or not may_take(routes, trip, road, way):
            return False
        if own.delay_s > skill.most_delay_s or own.sent * own.per_lane > skill.most_sent:
            return False
        if _left_s(planning, onward) >= _left_s(planning, road):
            return False
        road = onward
    return True


@phase
def _add_step(routes: Routes, planning: Planning, parent: int, way: int, skill: int) -> int:
    asker, before = planning.asker[0], planning.nodes[parent]
    node, step, link = (
        planning.nodes[asker.nodes],
        before.road << EXIT_BITS | way,
        routes.router.links[before.road, way],
    )
    node.road, node.parent, node.way, node.skill, node.depth = link.onward, parent, way, skill, before.depth + 1
    node.turn, node.penalty_s = (
        max(state_of(planning, step).turn, Turn.FORWARD.value),
        before.penalty_s + link.penalty_s,
    )
    node.time_s = before.time_s + step_time_s(planning, routes, step, float(before.time_s), int(before.turn))
    node.total_s = node.time_s + node.penalty_s + _left_s(planning, node.road)
    asker.nodes += 1
    return int(asker.nodes - 1)


@kernel
def _keep_if_among_best(planning: Planning, index: int, beam: int, kept: int) -> int:
    """Of two that end on the same road, only the better goes on. Returns how many are kept."""
    others, node, rival = planning.beams[beam], planning.nodes[index], 0
    planning.asker[0].searched += 1
    for place in range(kept):
        if planning.nodes[others[place]].road == node.road:
            rival = place
            break
        rival = place if planning.nodes[others[place]].total_s > planning.nodes[others[rival]].total_s else rival
    if kept < planning.tuning[0].beam and not (kept and planning.nodes[others[rival]].road == node.road):
        others[kept] = index
        return kept + 1
    if node.total_s < planning.nodes[others[rival]].total_s:
        others[rival] = index
    return kept


@kernel
def _write_plan(planning: Planning, best: int, rejoin: int) -> bool:
    """The node's steps, the router's way on from there, and what is left of the trip's own plan. False if too long."""
    steps, plan, node = planning.plans[SEARCHED], planning.scored[SEARCHED], planning.nodes[best]
    count, road, plan.skill = int(node.depth), int(node.road), NOTHING
    while node.parent != NOTHING:
        steps[node.depth - 1] = planning.nodes[node.parent].road << EXIT_BITS | node.way
        if node.skill != NOTHING:
            plan.skill, plan.skill_step = node.skill, node.depth - 1
        node = planning.nodes[node.parent]
    rest = 1 if rejoin == NOTHING else planning.scored[OWN].count - rejoin
    while not _is_goal(planning, road) and count < len(steps):
        visit = planning.backward.visits[road]
        steps[count], count, road = road << EXIT_BITS | visit.came_by, count + 1, int(visit.came_from)
    if count + rest > len(steps):
        return False
    steps[count] = road << EXIT_BITS | planning.steps.shape[1] - 1
    for index in range(rest * (rejoin != NOTHING)):
        steps[count + index] = planning.plans[OWN, rejoin + index]
    plan.count = count + rest
    return True
