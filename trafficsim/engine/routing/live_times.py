"""How long each road takes now, as a traffic service would know it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from trafficsim.engine.jit.codes import NOTHING, Body, Side, Turn
from trafficsim.engine.jit.kernel import Array, Record, Records, by_pointer, indices, kernel, phase, record
from trafficsim.engine.jit.thread_pool import wait_for_threads
from trafficsim.engine.movement.halts import standing_s
from trafficsim.engine.network.graph import Network
from trafficsim.engine.routing.router import Landmarks, MarkSearch, fill_marks
from trafficsim.engine.routing.search import Router
from trafficsim.engine.state import STANDING_SHIFT, Traffic

KEPT = 0.85  # of what was measured before, at each refresh: a memory of about two minutes, or two signal cycles
DOUBT = 4.0  # so many unseen vehicles are taken to have had the usual delay, or else every empty lane would tempt
BLOCKED_S = 300.0  # what a road is taken to cost with every lane blocked. Nobody knows when it will clear
LONGEST_S = 1800.0
LONGEST_RED_S = 60
TURNS_S = {Turn.LEFT: 6.0, Turn.RIGHT: 3.0}  # for leaving the signals' rhythm, which no lane's average shows

# A lane's time and distance in all and of late, what was lost of late, and how often its length was driven.
LANE_TIMES = record(**dict.fromkeys(("all_s", "all_m", "recent_s", "recent_m", "lost_s", "passes", "delay_s"), float))


@by_pointer
class LiveCosts(NamedTuple):
    """What a refresh reads and writes. A link's place is its index among all roads' links, end to end."""

    free_links: Records
    free_road_s: Array
    turns_s: Array  # by place
    links: Array  # the places of those that have lanes
    first_of_link: Array  # into `lanes_by_link`, and one more
    lanes_by_link: Array
    lanes: Records
    busy_s: Array
    measured_s: Array  # for each road
    delays_s: Array
    is_blocked: Array
    costs_s: Array  # by place
    searches_often: bool
    landmarks: MarkSearch  # one thread's own


class LiveTimes:
    """Holds the roads' delays, and for each thread a router that goes by them."""

    def __init__(self, network: Network, routers: Sequence[Router], *, searches_often: bool = True) -> None:
        """If they seldom search, the routers keep the bounds of empty roads, which still hold."""
        router = routers[0]
        road_s, marks = router.road_s.copy(), router.marks.copy()
        self.routers = [
            each._replace(
                links=each.links.copy(),
                road_s=road_s,
                marks=marks,
                search=np.repeat(each.search, 8)[4:5],  # clear of other threads' cache lines
                visits=each.visits.copy(),
                trail=np.zeros(len(network.roads) + 64, np.int32),
            )
            for each in routers
        ]
        self.router = self.routers[0]
        self.costs_s = router.links["cost_s"].ravel().copy()  # a search may raise its router's for a moment
        self.delays_s, self.is_blocked = np.zeros(len(network.roads), np.float32), np.zeros(len(network.roads), bool)
        self.lanes = np.zeros(len(network.lanes), LANE_TIMES)
        turns_s = np.array([TURNS_S.get(turn, 0) for turn in Turn], np.float32)[router.links["turn"].ravel()]
        lawful = network.movements[network.movements["lawful_side"] == Side.NONE]
        places = network.lanes["road"][lawful["from_lane"]] * router.links.shape[1] + lawful["way"]
        order = np.argsort(places, kind="stable")
        links, firsts = np.unique(places[order], return_index=True)
        by_link = links, np.append(firsts, len(order)), lawful["from_lane"][order]
        live = self.lanes, np.zeros(len(network.lanes)), np.zeros(len(network.roads)), self.delays_s, self.is_blocked
        shared = router.links, router.road_s, turns_s, *by_link, *live, self.costs_s, searches_often
        self.costs = [LiveCosts(*shared, Landmarks(network, router.links).search) for _ in routers]


@phase
def refresh(network: Network, traffic: Traffic, router: Router, costs: LiveCosts) -> None:
    """The first thread measures the roads. Then each gives its router their costs, and finds some of the bounds."""
    number = traffic.region[0].number
    if number == 0:
        count = _measure_lanes(network.lanes, traffic.lane_uses, costs.lanes, costs.busy_s)
        _price_roads(network.roads, traffic, router, _median(costs.busy_s, count) if count else 0.0, costs)
    wait_for_threads(traffic)
    for road in indices(0, len(router.links)):
        for way in indices(0, router.links.shape[1]):
            router.links[road, way].cost_s = costs.costs_s[road * np.uint64(router.links.shape[1]) + way]
    if costs.searches_often:
        fill_marks(router.links, router.marks, costs.landmarks, number, len(traffic.regions))
    wait_for_threads(traffic)


@kernel
def _median(values: Array, count: int) -> float:
    """Of the first `count`, which it reorders (Hoare's selection)."""
    middle, low, high = count // 2, 0, count - 1
    while low < high:
        pivot, left, right = values[middle], low, high
        while left <= right:
            while values[left] < pivot:
                left += 1
            while values[right] > pivot:
                right -= 1
            if left <= right:
                values[left], values[right], left, right = values[right], values[left], left + 1, right - 1
        low, high = left if right < middle else low, right if middle < left else high
    below = values[middle * (count % 2)]
    for index in range(middle):
        below = max(below, values[index])
    return float(below + values[middle]) / 2


@kernel
def _measure_lanes(lanes: Records, uses: Records, times: Records, busy_s: Array) -> int:
    """Lists the delay of each lane that has been driven more than once of late. Returns how many there are."""
    count = 0
    for index in range(len(lanes)):
        own, all_s, all_m = times[index], float(uses[index].ticks % (1 << STANDING_SHIFT)), uses[index].mm / 1000
        own.recent_s, own.recent_m = KEPT * own.recent_s + all_s - own.all_s, KEPT * own.recent_m + all_m - own.all_m
        own.all_s, own.all_m = all_s, all_m
        own.lost_s = max(own.recent_s - own.recent_m / lanes[index].limit_mps, 0.0)
        own.passes = own.recent_m / lanes[index].length_m
        if own.passes > 1:
            busy_s[count], count = own.lost_s / (own.passes + 1), count + 1
    return count


@kernel
def _price_roads(roads: Records, traffic: Traffic, router: Router, usual_s: float, costs: LiveCosts) -> None:
    """A road costs its best lane's delay. A turn costs whatever more its own lanes have."""
    states, bodies, times = traffic.lanes, traffic.bodies, costs.lanes
    for road in range(len(roads)):
        measured_s, is_blocked = LONGEST_S, True
        for lane in range(roads[road].first_lane, roads[road].first_lane + roads[road].lane_count):
            times[lane].delay_s = _delay_s(times[lane], states[lane], bodies, usual_s)
            measured_s = min(measured_s, times[lane].delay_s)
            is_blocked &= traffic.lane_contents[lane].has_blockage
        costs.measured_s[road], costs.is_blocked[road] = measured_s, is_blocked
        costs.delays_s[road] = max(measured_s, is_blocked * BLOCKED_S)
        free_s = costs.free_road_s[road]
        router.road_s[road] = free_s if free_s < 0 else free_s + costs.delays_s[road]
    width = costs.free_links.shape[1]
    for road in range(len(roads)):
        for way in range(width):
            link, place = costs.free_links[road, way], road * width + way
            costs.costs_s[place] = link.cost_s if link.onward == NOTHING else link.cost_s + costs.delays_s[link.onward]
    for number in range(len(costs.links)):
        place, turn_s = costs.links[number], LONGEST_S
        for index in range(costs.first_of_link[number], costs.first_of_link[number + 1]):
            turn_s = min(turn_s, times[costs.lanes_by_link[index]].delay_s)
        costs.costs_s[place] += turn_s - costs.measured_s[place // width]
    for place in range(len(costs.costs_s)):
        costs.costs_s[place] += costs.turns_s[place]


@kernel
def _delay_s(times: Record, state: Record, bodies: Records, usual_s: float) -> float:
    """The time lost in a lane, for each time that its length was driven, to a tenth of a second."""
    delay_s = (times.lost_s + DOUBT * usual_s) / (times.passes + DOUBT)
    if state.end > state.first and bodies[state.first].kind == Body.VEHICLE:
        # Averages are slow to show a lane that has stopped dead.
        delay_s = max(delay_s, standing_s(bodies[state.first]) - LONGEST_RED_S)
    return float(np.rint(min(delay_s, LONGEST_S) * 10) / 10)
