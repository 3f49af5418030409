"""What the route search needs to know of a city, worked out once."""

from typing import NamedTuple

import numpy as np

from trafficsim.engine.jit.codes import NOTHING, Side
from trafficsim.engine.jit.kernel import Array, Records, by_pointer, entry_point, indices, kernel, phase, specialised
from trafficsim.engine.jit.worklist import note_if
from trafficsim.engine.network.graph import MOST_EXITS, Network
from trafficsim.engine.routing.lookahead import LANE_CHOICE, MOST_ROADS_AHEAD
from trafficsim.engine.routing.search import LANDMARKS, LINK, MARKS, NEVER_MS, SEARCH, VISIT, Router, in_ms

MOST_CHOICE_BITS = 16
UNREACHED_MS = 2 * NEVER_MS - 1
CLOSING_M = 20.0  # obstacles this close together in every lane leave no way through
ACCESS_PENALTY_S = 900  # for turning into roads that are for access only, and for turning out of them


def build_routers(network: Network, obstacles: Records, threads: int) -> list[Router]:
    roads, first_lanes = network.roads, network.lanes[network.roads["first_lane"]]
    road_s = first_lanes["length_m"] / first_lanes["limit_mps"]
    links = _links(network, road_s)
    _shut(np.flatnonzero(roads["wrong_way"]), links, road_s)
    marks = Landmarks(network, links).marks(links)
    _shut(roads_shut_by(obstacles, network), links, road_s)
    first_roads_in = np.searchsorted(roads["end"], np.arange(len(network.junctions) + 1)).astype(np.int32)
    searches = np.zeros(8, SEARCH)
    searches["limit_ms"] = NEVER_MS
    bars = np.zeros(len(roads), np.uint8)
    signs, junction_signs = np.zeros(len(roads), np.int64), np.zeros(len(network.junctions), np.int64)
    return [
        Router(
            links,
            road_s,
            bars,
            signs,
            junction_signs,
            first_roads_in,
            marks,
            search=searches.copy()[4:5],  # clear of other threads' cache lines
            visits=np.zeros(len(roads), VISIT),
            frontier=np.zeros(links.size + MOST_EXITS + 1, np.int64),
            exits_taken=np.zeros(len(roads), np.uint8),
            trail=np.zeros(0, np.int32),
            ahead=np.zeros((2, MOST_ROADS_AHEAD), np.int32),
            lane_costs=np.zeros((4, roads["lane_count"].max())),
            lane_choices=np.zeros(1 << min(len(network.closed_to).bit_length() + 4, MOST_CHOICE_BITS), LANE_CHOICE),
        )
        for _ in range(threads)
    ]


def _links(network: Network, road_s: Array) -> Records:
    """The links from each road to its exits. Each is timed from the rightmost lane that allows it."""
    lanes, movements = network.lanes, network.movements
    links = np.zeros((len(road_s), max(network.roads["exit_count"].max(), 1)), LINK)
    links["onward"] = NOTHING
    lawful = np.flatnonzero(movements["lawful_side"] == Side.NONE)
    every_place = lanes["road"][movements["from_lane"][lawful]] * links.shape[1] + movements["way"][lawful]
    places, firsts = np.unique(every_place, return_index=True)
    taken, flat = lawful[firsts], links.reshape(-1)
    onward = flat["onward"][places] = lanes["road"][movements["to_lane"][taken]]
    flat["cost_s"][places] = movements["length_m"][taken] / movements["limit_mps"][taken] + road_s[onward]
    flat["turn"][places] = movements["turn"][taken]
    if len(network.closed_to):
        flat["closed_to"][places] = np.iinfo(np.uint32).max
        np.bitwise_and.at(flat["closed_to"], every_place, network.closed_to[lawful])
        is_access_only = network.roads["is_access_only"]
        is_at_edge = is_access_only[places // links.shape[1]] != is_access_only[onward]
        flat["penalty_s"][places] = ACCESS_PENALTY_S * is_at_edge
    return links


def _shut(roads: Array, links: Records, road_s: Array) -> None:
    links["onward"][np.isin(links["onward"], roads)] = NOTHING
    road_s[roads] = -1


@by_pointer
class MarkSearch(NamedTuple):
    backwards: Records
    pairs: Array  # each link's road and way, then those of the same link in `backwards`
    is_there: Array  # (MARKS, roads)
    times_ms: Array
    is_open: Array  # for each road, whether its time is yet to be passed on
    open_roads: Array
    near_roads: Array


class Landmarks:
    def __init__(self, network: Network, links: Records) -> None:
        landmarks = np.array(_landmarks(network.junctions))[:, None]
        is_there = np.stack([network.roads[end] == landmarks for end in ("end", "start")], axis=1).reshape(MARKS, -1)
        roads, ways = np.nonzero(links["onward"] != NOTHING)
        order = np.argsort(links["onward"][roads, ways], kind="stable")
        roads, ways = roads[order], ways[order]
        onward = links["onward"][roads, ways]
        back_ways = np.arange(len(onward)) - np.searchsorted(onward, onward)
        backwards = np.zeros((len(links), back_ways.max(initial=0) + 1), LINK)
        backwards["onward"] = NOTHING
        backwards["onward"][onward, back_ways], backwards["turn"][onward, back_ways] = roads, ways
        self.backwards = backwards  # from each road to those before it. In place of a turn, each has its exit
        pairs = np.stack([roads, ways, onward, back_ways], axis=1)
        room = (np.zeros(len(links) + 1, kind) for kind in (np.int64, bool, np.uint32, np.uint32))
        self.search = MarkSearch(backwards, pairs, is_there, *room)
        self._fill = specialised(_fill_all_marks, links, np.zeros((len(links), MARKS), np.int32), self.search)

    def marks(self, links: Records) -> Array:
        """Each road's times to and from the landmarks. The links must be the same as at first, but for their costs."""
        self.fill(links, marks := np.zeros((len(links), MARKS), np.int32))
        return marks

    def fill(self, links: Records, marks: Array) -> None:
        self._fill(links, marks, self.search)


@entry_point
def _fill_all_marks(links: Records, marks: Array, search: MarkSearch) -> None:
    fill_marks(links, marks, search, 0, 1)


@phase
def fill_marks(links: Records, marks: Array, search: MarkSearch, share: int, shares: int) -> None:
    """Fill one of so many shares of the columns."""
    pairs, times_ms, total_ms = search.pairs, search.times_ms, 0
    for pair in range(len(pairs)):
        cost_s = links[pairs[pair, 0], pairs[pair, 1]].cost_s
        search.backwards[pairs[pair, 2], pairs[pair, 3]].cost_s, total_ms = cost_s, total_ms + in_ms(cost_s)
    for mark in range(share, MARKS, shares):
        is_from, count = mark % 2 == 1, 0
        for road in indices(0, len(links)):
            search.is_open[road] = is_there = search.is_there[mark, road]
            times_ms[road], count = UNREACHED_MS * (not is_there), note_if(is_there, road, search.open_roads, count)
        _spread_times(links if is_from else search.backwards, search, count, total_ms // max(len(pairs), 1))
        for road in indices(0, len(links)):
            marks[road, mark] = -times_ms[road] if is_from else times_ms[road]


@kernel
def _spread_times(links: Records, search: MarkSearch, count: int, step_ms: int) -> None:
    """The least times from the `count` open roads to all others.

    It takes at once all open roads within a step of the nearest, and opens a road again if a better way turns up.
    That is twice as fast as Dijkstra's heap, whose branches the CPU can't predict.
    """
    times_ms, open_roads, near_roads = search.times_ms, search.open_roads, search.near_roads
    while count:
        least_ms, near, far = UNREACHED_MS, 0, 0
        for road in open_roads[:count]:
            least_ms = min(least_ms, times_ms[road])
        for road in open_roads[:count]:
            is_near = times_ms[road] <= least_ms + step_ms
            near, far = note_if(is_near, road, near_roads, near), note_if(not is_near, road, open_roads, far)
        count = far
        for road in near_roads[:near]:
            search.is_open[road] = False
            for way in indices(0, links.shape[1]):
                onward = links[road, way].onward  # NOTHING gives the spare last item, whose time is 0
                time_ms = times_ms[road] + in_ms(links[road, way].cost_s)
                is_better = time_ms < times_ms[onward]
                count = note_if(is_better > search.is_open[onward], onward, open_roads, count)
                times_ms[onward] = min(times_ms[onward], time_ms)
                search.is_open[onward] |= is_better


def _landmarks(junctions: Records) -> list[int]:
    """The outermost junction in each of several directions. On a grid these are the corners."""
    places_m = junctions["x_m"] + 1j * junctions["y_m"]
    headings_rad = (np.arange(LANDMARKS) + 0.5) * 2 * np.pi / LANDMARKS
    return [int((places_m * np.exp(-1j * heading_rad)).real.argmax()) for heading_rad in headings_rad]


def roads_shut_by(obstacles: Records, network: Network) -> Array:
    roads = network.lanes["road"][obstacles["lane"]]
    rears_m = obstacles["position_m"] - obstacles["length_m"]
    closed = []
    for road, rear_m in zip(roads, rears_m, strict=True):
        level = (roads == road) & (rears_m <= rear_m) & (obstacles["position_m"] > rear_m - CLOSING_M)
        if len(set(obstacles["lane"][level])) == network.roads["lane_count"][road]:
            closed.append(road)
    return np.array(closed, np.int64)
