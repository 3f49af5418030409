"""Turns the routes of a map's files into the engine's vias."""

import math
from collections import defaultdict
from itertools import groupby
from typing import NamedTuple

import numpy as np

from trafficsim.engine.jit.codes import NOTHING, Guidance, Via
from trafficsim.engine.jit.kernel import Array, Records
from trafficsim.engine.network.graph import City
from trafficsim.engine.network.permissions import VehicleClass
from trafficsim.engine.state import VIA
from trafficsim.engine.trips.pool import Trips, no_calls
from trafficsim.maps.raw_map import RawMap
from trafficsim.maps.raw_trips import Route, RouteStop
from trafficsim.scenarios.demand.merging import merge_trips
from trafficsim.scenarios.schema.city import WEEK_S

CLEAR_OF_ENDS_M = 0.1
MOST_CALLS_A_ROAD = 1000
Passed = tuple[int, int, Via]  # a junction, the road to reach it by, and how firmly
_CALL_FIELDS = ["along", "dwell_s", "until_s", "bay_m", "lane", "parks"]


class RouteTable(NamedTuple):
    """The routes of a map's files. The arrays of roads have one more row, for NOTHING."""

    origins: Array
    guidances: Array
    stop_counts: Array
    stops: Array
    calls: Records
    end_roads: Array  # each route's first and last, or NOTHING for one that is folded
    road_lengths_m: Array  # as the file has them
    road_limits_mps: Array
    lanes_in_file: Array  # for each road, each lane's index in the file, and then NOTHING

    def as_trips(self) -> Trips:
        """A trip for each route."""
        depart_s = np.zeros(len(self.origins))
        return merge_trips(
            [Trips(depart_s, self.origins, self.stop_counts, self.stops, calls=self.calls, guidances=self.guidances)]
        )


class FileRoutes:
    def __init__(self, city: City, raw: RawMap) -> None:
        assert city.map_details
        self._raw, self._inner_roads = raw, city.map_details.inner_roads
        self._road_names = city.map_details.road_names
        self._roads = {name: road for road, name in enumerate(self._road_names)}
        self._ends = city.network.roads[["start", "end"]].tolist()
        self._origins, self._guidances, self._counts = list[int](), list[int](), list[int]()
        self._passed, self._calls = list[Passed](), dict[int, tuple[float, ...]]()  # the calls by place in `_passed`
        self._end_roads = list[list[int]]()

    def add(self, route: Route) -> int:
        """Adds a route and returns its number, or NOTHING. A road that was folded stands for its junction."""
        runs = [(name, [*places]) for name, places in groupby(range(len(route.roads)), route.roads.__getitem__)]
        if not all(name in self._roads or name in self._inner_roads for name, _ in runs):
            return NOTHING
        first, stops = self._roads.get(runs[0][0]), self._stops_by_place(route)
        origin = self._inner_roads[runs[0][0]] if first is None else self._ends[first][0]
        passed, calls = list[Passed](), dict[int, tuple[float, ...]]()
        for number, (name, places) in enumerate(runs):
            own = [stop for place in places for stop in stops.get(place, ())][:MOST_CALLS_A_ROAD]
            is_firm = route.is_open or number in (0, len(runs) - 1) or own
            if (road := self._roads.get(name)) is not None:
                calls |= {len(self._passed) + len(passed) + index: self._call(stop) for index, stop in enumerate(own)}
                passed += [(self._ends[road][1], road, Via.ROAD if is_firm else Via.GIVEN_ROAD)] * max(len(own), 1)
            elif is_firm and number:
                passed.append((self._inner_roads[name], NOTHING, Via.JUNCTION))
        if all(each == (origin, NOTHING, Via.JUNCTION) for each in passed):
            return NOTHING
        self._origins.append(origin)
        self._guidances.append(Guidance.TIMES_AT_DEPARTURE if route.is_open else Guidance.NONE)
        self._counts.append(len(passed) + 1)
        self._passed += [*passed, (passed[-1][0], NOTHING, Via.JUNCTION)]
        self._calls |= calls
        self._end_roads.append([self._roads.get(name, NOTHING) for name in (route.roads[0], route.roads[-1])])
        return len(self._origins) - 1

    def table(self) -> RouteTable:
        passed = np.array(self._passed, np.int64).reshape(-1, 3)
        vias, counts = no_calls(len(passed)), np.array(self._counts, np.int64)
        vias["road"], vias["kind"] = passed[:, 1], passed[:, 2]
        vias[_CALL_FIELDS][[*self._calls]] = np.array([*self._calls.values()], VIA[_CALL_FIELDS])
        origins, guidances = np.array([self._origins, self._guidances], np.int64)
        end_roads, size = np.array(self._end_roads, np.int64).reshape(-1, 2), len(self._ends) + 1
        lengths_m, limits_mps = np.zeros(size), np.full(size, np.inf)
        most_lanes = max(len(road.lanes) for road in self._raw.roads.values())
        lanes_in_file = np.full((size, most_lanes), NOTHING, np.int32)
        for number in np.unique(end_roads[end_roads != NOTHING]):  # no other road's row is read
            road = self._raw.roads[self._road_names[number]]
            lengths_m[number], limits_mps[number] = road.length_m, road.limit_mps
            lanes_in_file[number, : len(road.lanes)] = [lane.index_in_file for lane in road.lanes]
        stops = passed[:, 0]
        return RouteTable(origins, guidances, counts, stops, vias, end_roads, lengths_m, limits_mps, lanes_in_file)

    def _stops_by_place(self, route: Route) -> dict[int, list[RouteStop]]:
        """A stop on a road that was folded moves to the end of the road before, or else the start of the next."""
        found = defaultdict[int, list[RouteStop]](list)
        kept = [place for place, name in enumerate(route.roads) if name in self._roads] if route.stops else []
        for stop in route.stops if kept else ():
            place = stop.place
            if stop.road not in self._roads:
                place = max((each for each in kept if each < place), default=kept[0])
                stop = stop._replace(road=route.roads[place], lane=None, end_m=math.inf if place < stop.place else 0)
            found[place].append(stop)
        return found

    def _call(self, stop: RouteStop) -> tuple[float, ...]:
        road = self._raw.roads[stop.road]
        from_kerb = [*enumerate(road.lanes)][:: -1 if self._raw.keeps_left else 1]
        named = [place for place, lane in from_kerb if lane.index_in_file == stop.lane]
        usual = [place for place, lane in from_kerb if not lane.closed_to & VehicleClass.PASSENGER]
        length_m = max(road.length_m, 2 * CLEAR_OF_ENDS_M)
        along = min(max(stop.end_m, CLEAR_OF_ENDS_M), length_m - CLEAR_OF_ENDS_M) / length_m
        dwell_s, until_s = (math.ceil(min(time_s, 2 * WEEK_S)) for time_s in (stop.duration_s, stop.until_s))
        return along, dwell_s, until_s, int(min(stop.bay_m, 255)), [*named, *usual, from_kerb[0][0]][0], stop.parks
