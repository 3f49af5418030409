"""A lone vehicle's journey: the closures that it meets, and a new plan whenever one is on its route."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from trafficsim.agents.navigate.outcome import Outcome
from trafficsim.agents.navigate.places import Place
from trafficsim.agents.navigate.planner import RoutePlanner
from trafficsim.agents.navigate.roads import RoadMap
from trafficsim.engine.jit.codes import ALL_PLATES
from trafficsim.engine.network.graph import City
from trafficsim.engine.routing.router import roads_shut_by
from trafficsim.errors import InputError
from trafficsim.scenarios.city.places import PlaceNames, find_road, place_obstacles
from trafficsim.scenarios.events.planning import EventPlanner
from trafficsim.scenarios.events.schedule import Closure
from trafficsim.scenarios.schema.scenario import Scenario


class TimedPlan(NamedTuple):
    at_s: float
    outcome: Outcome


class Journey(NamedTuple):
    plans: list[TimedPlan]  # the last says how it ended
    roads: list[int]  # as driven
    closed: set[int]  # when any of the plans was made

    @property
    def skills(self) -> list[Place]:
        """Those of its plans that were driven to their ends."""
        planned = dict.fromkeys(skill for plan in self.plans for skill in plan.outcome.skills)
        return [skill for skill in planned if skill.lies_on(self.roads)]

    def summary(self, road_map: RoadMap) -> str:
        """Returns the last plan's message, with the whole trip's totals if that plan covers only the rest."""
        last = self.plans[-1].outcome
        is_in_parts = len(self.plans) > 1 and last.roads
        return f"{last.message} The whole trip: {road_map.measure(self.roads)}." if is_in_parts else last.message

    def as_dict(self, road_map: RoadMap) -> dict[str, Any]:
        """Returns the last outcome's fields, but for the whole trip, with each plan."""
        plans = [{"at_s": round(at_s, 3), **outcome.as_dict()} for at_s, outcome in self.plans]
        return self.plans[-1].outcome.as_dict() | {
            "message": self.summary(road_map),
            "steps": [step._asdict() for plan in self.plans for step in plan.outcome.steps],
            "roads": self.roads,
            "junctions": road_map.junction_names(self.roads),
            "skills": [skill.name for skill in self.skills],
            **(road_map.measure(self.roads)._asdict() if self.roads else {}),
            "plans": plans,
        }


def travel(
    planner: RoutePlanner,
    sentence: str,
    closures: Sequence[Closure],
    depart_s: float = 0,
    on_closure: Callable[[float, int], None] = lambda at_s, road: None,
) -> Journey:
    """Drives the trip. The vehicle hears of a closure at the first junction after it begins, and never before."""

    def closed_at(time_s: float) -> set[int]:
        return {
            road
            for closure in closures
            if closure.from_tick <= time_s < closure.until_tick
            for road in closure.roads.tolist()
        }

    now_s, closed = depart_s, closed_at(depart_s)
    outcome = planner.plan(sentence, closed)
    journey, ahead = Journey([TimedPlan(now_s, outcome)], [], closed), outcome.roads
    while ahead:
        road, ahead = ahead[0], ahead[1:]
        now_s += planner.road_map.times_ms[road] / 1000
        closed = closed_at(now_s)
        if blocked := [each for each in ahead if each in closed]:
            on_closure(now_s, blocked[0])
            outcome = planner.replan(outcome, road, journey.roads, closed)
            journey.plans.append(TimedPlan(now_s, outcome))
            journey.closed.update(closed)
            ahead = outcome.roads[1:]
        journey.roads.append(road)
    return journey


def closures_of(scenario: Scenario, city: City, more: list[str]) -> list[Closure]:
    """Returns all closures. Each of `more` is FROM,TO or a map's id, and may end in @S, the second when it closes."""
    place_names = PlaceNames.of(city, scenario.zones)
    obstacles = place_obstacles(scenario, city, place_names)
    closures = EventPlanner(scenario, city, place_names, obstacles).schedule().closures
    closures.append(Closure(0, sys.maxsize, roads_shut_by(obstacles, city.network), ALL_PLATES))
    for text in more:
        name, at, from_s = text.partition("@")
        ends = name.split(",")
        if len(ends) > 2 or (len(ends) < 2 and not city.map_details) or (at and not from_s.strip().isdecimal()):
            raise InputError(
                f"--close {text}: write it as x0y0,x1y0 or as a map's id, and add @30 to close it at 30 s."
            )
        road = find_road(city, place_names, ends if ends[1:] else name, f"--close {text}")
        closures.append(Closure(int(from_s or 0), sys.maxsize, np.array([road]), ALL_PLATES))
    return closures
