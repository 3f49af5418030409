"""The constraints on a route, the check that a route meets them, and the search for the best that does."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from heapq import heappop, heappush
from itertools import pairwise
from typing import Any, Literal, NamedTuple

from trafficsim.agents.navigate.places import Place, SkillPlace
from trafficsim.agents.navigate.roads import RoadMap

Objective = Literal["fastest", "shortest", "fewest turns"]
Node = tuple[int, int]  # a road, and how many of the places to pass are behind at its end
Cost = tuple[int, int, float]  # the objective, and what breaks its ties. The last is less the scores of its skills
SKILL_CREDIT = 0.1  # the share of its time that a skill with a score of 1 is let off, in the search for the fastest


class TripState(NamedTuple):
    closed: frozenset[int] = frozenset()
    driven: tuple[int, ...] = ()  # from the start. The vehicle is on the last of them, and its route begins with that


@dataclass(frozen=True)
class Constraints:
    start: Place
    goal: Place
    avoid: tuple[Place, ...] = ()
    via: tuple[Place, ...] = ()  # in order
    objective: Objective = "fastest"

    def __str__(self) -> str:
        parts = [f"from {self.start.name} to {self.goal.name}"]
        parts += [f"via {' then '.join(place.name for place in self.via)}"] if self.via else []
        parts += [f"avoiding {' and '.join(place.name for place in self.avoid)}"] if self.avoid else []
        return ", ".join([*parts, self.objective])

    def as_dict(self) -> dict[str, Any]:
        return {
            "start": self.start.name,
            "goal": self.goal.name,
            "avoid": [place.name for place in self.avoid],
            "via": [place.name for place in self.via],
            "objective": self.objective,
        }

    @cached_property
    def _avoided(self) -> tuple[set[int], set[int]]:
        junctions = {junction for place in self.avoid if not place.roads for junction in place.junctions}
        return {road for place in self.avoid for road in place.roads}, junctions

    @cached_property
    def to_pass(self) -> list[Place]:
        """`via`, with each of a skill's roads as a place of its own."""
        return [
            each
            for place in self.via
            for each in [place._replace(roads=frozenset([road])) for road in place.path] or [place]
        ]

    def avoids(self, road_map: RoadMap, road: int) -> bool:
        roads, junctions = self._avoided
        return road in roads or road_map.ends[road] in junctions

    def passed_after(self, road_map: RoadMap, road: int, passed: int) -> int:
        """Returns how many of `to_pass` are behind a vehicle at the end of this road, if `passed` were at its start."""
        for junction, along in ((road_map.starts[road], None), (road_map.ends[road], road)):
            for place in self.to_pass[passed:]:
                if not (along in place.roads if place.roads else junction in place.junctions):
                    break
                passed += 1
        return passed

    def passed_along(self, road_map: RoadMap, roads: Sequence[int]) -> int:
        passed = 0
        for road in roads:
            passed = self.passed_after(road_map, road, passed)
        return passed

    def fault(self, road_map: RoadMap, roads: Sequence[int], now: TripState) -> str | None:
        """Returns the first thing that is wrong with a route, or None."""
        ahead = roads[1:] if now.driven else roads
        begins_well = roads[0] == now.driven[-1] if now.driven else road_map.starts[roads[0]] in self.start.junctions
        faults = {
            "begins in the wrong place": not begins_well,
            "ends short of the goal": road_map.ends[roads[-1]] not in self.goal.junctions,
            "has a turn that isn't allowed": any(other not in road_map.onward[one] for one, other in pairwise(roads)),
            "takes a closed road": not now.closed.isdisjoint(ahead),
            "enters a place to avoid": any(self.avoids(road_map, road) for road in ahead),
            "misses a place to pass": self.passed_along(road_map, [*now.driven, *ahead]) < len(self.to_pass),
        }
        return next((fault for fault, is_there in faults.items() if is_there), None)


def best_route(
    road_map: RoadMap, wanted: Constraints, now: TripState, skills: Sequence[SkillPlace] = ()
) -> tuple[int, ...]:
    """Returns the best route's roads, or (). Dijkstra's search is over roads, so forbidden turns are no edges.

    Each of `skills`, whose turns must be lawful, is one more edge, from its first road to its last.
    """
    frontier: list[tuple[Cost, Node, Node | None, tuple[int, ...]]] = []
    previous: dict[Node, tuple[Node | None, tuple[int, ...]]] = {}  # with the roads since that
    amounts = road_map.lengths_mm if wanted.objective == "shortest" else road_map.times_ms
    credit, skills_from = SKILL_CREDIT * (wanted.objective == "fastest"), defaultdict(list)
    for skill in skills:
        skills_from[skill.place.path[0]].append(skill)

    def push(roads: tuple[int, ...], turns: int, cost: Cost, earlier: Node | None, score: float = 0) -> None:
        amount, passed = 0, earlier[1] if earlier else 0
        for road in roads:
            if road in now.closed or wanted.avoids(road_map, road):
                return
            amount, passed = amount + amounts[road], wanted.passed_after(road_map, road, passed)
        amount -= round(credit * score * amount)
        step = (turns, amount) if wanted.objective == "fewest turns" else (amount, turns)
        if (node := (roads[-1], passed)) not in previous:
            heappush(frontier, ((cost[0] + step[0], cost[1] + step[1], cost[2] - score), node, earlier, roads))

    if now.driven:
        frontier.append(((0, 0, 0), (now.driven[-1], wanted.passed_along(road_map, now.driven)), None, now.driven[-1:]))
    else:
        for junction in wanted.start.junctions:
            for road in road_map.exits[junction]:
                push((road,), 0, (0, 0, 0), None)

    while frontier:
        cost, node, earlier, roads = heappop(frontier)
        if node in previous:
            continue
        previous[node], (road, passed) = (earlier, roads), node
        if passed == len(wanted.to_pass) and road_map.ends[road] in wanted.goal.junctions:
            return _trace_back(node, previous)
        for onward, is_turn in road_map.onward[road].items():
            push((onward,), is_turn, cost, node)
        for skill in skills_from.get(road, ()):
            push(skill.place.path[1:], road_map.measure(skill.place.path).turns, cost, node, skill.score)
    return ()


def _trace_back(node: Node | None, previous: dict[Node, tuple[Node | None, tuple[int, ...]]]) -> tuple[int, ...]:
    backwards: list[int] = []
    while node:
        node, roads = previous[node]
        backwards += reversed(roads)
    return tuple(reversed(backwards))
