"""The search behind every route: A* over roads, so that reachability follows turns, guided by landmarks.

A road's times to and from a few junctions at the edge of the city bound its time to any goal from below, by the
triangle inequality. The bounds stay true when roads close or get slower. Times here are whole milliseconds.
"""

from typing import NamedTuple

import numpy as np

from trafficsim.engine.jit.codes import ALL_PLATES, NOTHING, Turn
from trafficsim.engine.jit.kernel import Array, Records, by_pointer, kernel, phase, record

LANDMARKS = 4
MARKS = 2 * LANDMARKS  # for each, the time to it, and minus the time from it
NEVER_MS = 1 << 29  # six days
ROAD_BITS = 24  # the frontier holds an estimate and a road in each integer
# A search for a far goal overrates what is left by one part in this many. It then goes nearly straight there, in
# place of trying every route that is almost as good, and its route is at most that much slower than the best.
GREED = 64

# A link leads from a road's end, through its junction, to the next road's end.
# Its penalty keeps through traffic off roads that are for access only, and is no part of any route's time.
LINK = record(onward=np.int32, cost_s=np.float32, closed_to=np.uint32, penalty_s=np.uint16, turn=np.uint8)
VISIT = record(search=np.int32, cost_ms=np.int32, came_from=np.int32, came_by=np.uint8, is_settled=np.bool_)
SEARCH = record(
    number=np.int32,
    size=np.int32,  # of the frontier
    first_goal=np.int32,  # any road in this range is a goal
    end_goal=np.int32,
    vehicle_class=np.uint32,
    is_greedy=np.bool_,
    skips_given=np.bool_,  # the roads in the middle of a file's route needn't be passed
    passed=np.int32,  # how much of `Router.trail` is filled
    plate=np.uint8,  # 0 to heed no bars
    signs_seen=np.int64,
    limit_ms=np.int32,  # routes that take this long are abandoned
    turn_ms=np.int32,  # added to each turn's random penalty
    extra_ms=(np.int64, len(Turn)),  # for each kind of turn
    goal_marks=(np.int32, MARKS),
)


@by_pointer
class Router(NamedTuple):
    links: Records  # (roads, exits); `onward` is NOTHING where the way is shut
    road_s: Array  # negative if it is shut
    bars: Array  # for each road, the plates that may not turn into it now, as all know
    signs: Array  # for each road, its bit if it is closed unannounced
    junction_signs: Array  # those of the roads that leave each junction
    first_roads_in: Array  # for each junction, and one more
    marks: Array  # (roads, MARKS)
    # The rest is one thread's own.
    search: Records  # one row
    visits: Records
    frontier: Array
    exits_taken: Array
    trail: Array  # a navigator's has room for a whole route, as places in `links`; any other has none
    ahead: Array  # these three are for `lookahead`
    lane_costs: Array
    lane_choices: Records


@kernel
def begin_search(router: Router, first_goal: int, end_goal: int) -> None:
    """Start a new search, whose goal is any road from `first_goal` up to `end_goal`."""
    search = router.search[0]
    search.first_goal, search.end_goal = first_goal, end_goal
    search.number, search.size, search.is_greedy = (search.number + 1) & 0x7FFFFFFF, 0, False
    for mark in range(MARKS):
        highest = -2 * NEVER_MS
        for road in range(first_goal, end_goal):
            highest = max(highest, router.marks[road, mark])
        search.goal_marks[mark] = highest


@kernel
def least_ms(router: Router, road: int) -> int:
    """A lower bound on the time from a road's end to the goal."""
    least, marks, goal_marks = 0, router.marks[np.uint32(road)], router.search[0].goal_marks
    for mark in range(MARKS):
        least = max(least, marks[mark] - goal_marks[mark])
    return least


@kernel
def add_to_frontier(router: Router, road: int, cost_ms: int, came_from: int, came_by: int) -> None:
    """Put a road on the frontier, unless this search already has a way to it that is as fast."""
    search, visit = router.search[0], router.visits[np.uint32(road)]
    if visit.search == search.number and (visit.is_settled or visit.cost_ms <= cost_ms):
        return
    left_ms = least_ms(router, road)
    if cost_ms + left_ms < search.limit_ms:
        visit.search, visit.cost_ms, visit.is_settled = search.number, cost_ms, False
        visit.came_from, visit.came_by = came_from, came_by
        estimate_ms = cost_ms + left_ms + search.is_greedy * (left_ms // GREED)
        search.size = _push(router.frontier, search.size, estimate_ms << ROAD_BITS | road)


@phase
def run_search(router: Router) -> int:
    """Expand the frontier until a goal road is its best. Returns that road, or NOTHING if none can be reached."""
    search = router.search[0]
    first_goal, end_goal = search.first_goal, search.end_goal
    while search.size:
        road = np.uint32(router.frontier[0] & ((1 << ROAD_BITS) - 1))
        search.size = pop(router.frontier, search.size)
        visit = router.visits[road]
        if visit.is_settled:
            continue
        if first_goal <= road < end_goal:
            return int(road)
        visit.is_settled = True
        for way in range(router.links.shape[1]):
            link = router.links[road, way]
            is_there = (link.onward != NOTHING) & (link.closed_to & search.vehicle_class == 0)
            if is_there and not is_barred(router, int(road), link.onward, search.plate, search.signs_seen):
                cost_ms = in_ms(link.cost_s) + search.extra_ms[link.turn] + 1000 * link.penalty_s
                add_to_frontier(router, link.onward, visit.cost_ms + cost_ms, int(road), way)
    return NOTHING


@kernel
def is_barred(router: Router, road: int, onward: int, plate: int, signs_seen: int) -> bool:
    """Whether a plate may not turn into `onward`. A vehicle that is already inside a zone may drive on in it."""
    if signs_seen and router.signs[onward] & signs_seen:
        return True
    bars = router.bars
    return bool(bars[np.uint32(onward)] & plate and (bars[onward] == ALL_PLATES or not bars[road] & plate))


@kernel
def is_closed(router: Router, road: int, plate: int, signs_seen: int) -> bool:
    """Whether a trip may not start on this road."""
    return bool(router.bars[road] & plate or (signs_seen and router.signs[road] & signs_seen))


@kernel
def in_ms(time_s: float) -> int:
    return int(time_s * np.float32(1000))


@kernel
def _push(heap: Array, size: int, key: int) -> int:
    place = np.uint32(size)
    while place and heap[np.uint32((place - 1) >> 1)] > key:
        heap[place] = heap[np.uint32((place - 1) >> 1)]
        place = np.uint32((place - 1) >> 1)
    heap[place] = key
    return size + 1


@kernel
def pop(heap: Array, size: int) -> int:
    size -= 1
    key, place, child = heap[np.uint32(size)], 0, 1
    while child < size:
        child += heap[np.uint32(child + 1)] < heap[np.uint32(child)]  # at worst that is `key` itself
        if heap[np.uint32(child)] >= key:
            break
        heap[np.uint32(place)] = heap[np.uint32(child)]
        place, child = child, 2 * child + 1
    heap[np.uint32(place)] = key
    return size
