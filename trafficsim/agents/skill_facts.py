"""What can be said of a skill in plain words: its streets, turns and length, and the places that it joins."""

import cmath
import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from trafficsim.agents.navigate.places import Directory
from trafficsim.agents.navigate.roads import RoadMap
from trafficsim.engine.jit.codes import Turn
from trafficsim.engine.network.graph import City
from trafficsim.policies.routes.learned.skills import Skill
from trafficsim.scenarios.city.street_names import StreetNames
from trafficsim.scenarios.schema.scenario import Scenario

COMPASS = ("east", "northeast", "north", "northwest", "west", "southwest", "south", "southeast")
_TURNS = {Turn.LEFT.value: "left", Turn.RIGHT.value: "right"}


class Leg(NamedTuple):
    """Roads of one street, with no turn between them."""

    turn: str  # into it: left, right or nothing
    heading: str
    street: str  # a map may name none. A grid's without a name is its row or column
    length_m: float

    @property
    def course(self) -> str:
        return f"{self.heading} on {self.street or 'an unnamed road'}"


class SkillFacts(NamedTuple):
    legs: list[Leg]
    length_m: float
    start: str  # a junction, by its streets on a map
    end: str
    start_area: str  # a landmark or a zone, or nothing
    end_area: str
    passed: list[str]  # the others on the way
    is_in_one_area: bool


def way_of(legs: Sequence[Leg]) -> str:
    return ", then ".join(f"{leg.turn} and " * bool(leg.turn) + leg.course for leg in legs)


class SkillDescriber:
    def __init__(self, scenario: Scenario, city: City) -> None:
        self.road_map, self._city = RoadMap(city), city
        self.directory, self._streets = Directory(scenario, self.road_map), StreetNames.of(scenario, city)

    def facts(self, skill: Skill) -> SkillFacts:
        junctions = [self.road_map.starts[skill.roads[0]], *(self.road_map.ends[road] for road in skill.roads)]
        start_area, *between, end_area = map(self._area, junctions)
        passed = [area for area in dict.fromkeys(between) if area not in ("", start_area, end_area)]
        ends = self._junction(junctions[0]), self._junction(junctions[-1])
        length_m = self.road_map.measure(skill.roads).length_m
        is_in_one_area = {start_area, *between} == {end_area}
        return SkillFacts(self._legs(skill.roads), length_m, *ends, start_area, end_area, passed, is_in_one_area)

    def _legs(self, roads: Sequence[int]) -> list[Leg]:
        groups = [("", [roads[0]])]
        for before, road in pairwise(roads):
            if (turn := self._turn(before, road)) or self._street(road) != self._street(before):
                groups.append((turn, []))
            groups[-1][1].append(road)
        return [
            Leg(turn, self._heading(own[0], own[-1]), self._street(own[0]), self.road_map.measure(own).length_m)
            for turn, own in groups
        ]

    def _turn(self, road: int, onward: int) -> str:
        network = self._city.network
        first, count = network.roads[road][["first_lane", "lane_count"]]
        begin, end = np.searchsorted(network.movements["from_lane"], [first, first + count])
        own = network.movements[begin:end]
        turns = own["turn"][network.lanes["road"][own["to_lane"]] == onward]
        return _TURNS.get(int(turns.max(initial=0)), "")

    def _heading(self, first: int, last: int) -> str:
        span_m = self.road_map.places_m[self.road_map.ends[last]] - self.road_map.places_m[self.road_map.starts[first]]
        return COMPASS[round(cmath.phase(span_m) / math.tau * len(COMPASS)) % len(COMPASS)]

    def _street(self, road: int) -> str:
        if (name := self._streets.by_road[road]) or self._city.map_details:
            return name
        (column, row), (onward_column, _) = (name[1:].split("y") for name in self.road_map.junction_names([road]))
        return f"Column {column}" if column == onward_column else f"Row {row}"

    def _junction(self, junction: int) -> str:
        streets = self._streets.at_junction(junction)[:2] if self._city.map_details else []
        return " & ".join(streets) or self._city.junction_names[junction]

    def _area(self, junction: int) -> str:
        """Landmarks come first in the directory."""
        found = (place for place in self.directory.named if not place.roads and junction in place.junctions)
        return next((f"the {place.name} zone" if place.kind == "zone" else place.name for place in found), "")
