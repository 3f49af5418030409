"""The tools, and the state that they share. A route stays here: the model only hears whether there is one."""

from collections import Counter
from typing import Literal

from trafficsim.agents.navigate.constraints import Constraints, TripState, best_route
from trafficsim.agents.navigate.places import Directory, Place, SkillPlace
from trafficsim.agents.navigate.roads import RoadMap
from trafficsim.agents.navigate.skills import fitting_skills

RouteStatus = Literal["skills unread", "new", "outdated", "found", "validated", "impossible"]
MOST_NEIGHBOURS = 6


class InvalidCall(Exception):
    """Raised for a wrong call of a tool. Its message goes back to the model."""


class Tools:
    """The tools that the model calls. Each returns a short result."""

    def __init__(
        self, road_map: RoadMap, directory: Directory, now: TripState, constraints: Constraints | None = None
    ) -> None:
        """`constraints` are those of an earlier plan, if this is a new plan on the way."""
        self._map, self._directory, self.now, self.constraints = road_map, directory, now, constraints
        self.stage: RouteStatus = "outdated" if constraints else "new"
        self.roads: tuple[int, ...] = ()
        self.is_finished, self.retrieved = False, list[SkillPlace]()
        if directory.skills:
            self.stage = "skills unread"

    def summary(self) -> str:
        kinds = Counter[str](place.kind for place in self._directory.named)
        counts = {"junction": len(self._map.exits), "road": sum(self._map.is_drivable), **kinds}
        counts["closed road"] = len(self.now.closed)
        return f"The map has {', '.join(counted(count, noun) for noun, count in counts.items())}."

    def neighbours(self, place: Place) -> str:
        exits = {road for junction in place.junctions for road in self._map.exits[junction]} - self.now.closed
        beyond = sorted({self._map.ends[road] for road in exits} - place.junctions)
        names = [self._map.city.junction_names[junction] for junction in beyond[:MOST_NEIGHBOURS]]
        more = f" and {len(beyond) - len(names)} more" if len(beyond) > len(names) else ""
        return f"Open roads lead to {', '.join(names) or 'nowhere'}{more}."

    def skills(self, constraints: Constraints) -> str:
        """Retrieves the skills that fit the trip, for the next search."""
        self.constraints, self.stage, self.roads = constraints, "new", ()
        self.retrieved = fitting_skills(self._map, self._directory.skills, constraints, self.now)
        names = ", ".join(skill.place.name for skill in self.retrieved)
        return f"Found {counted(len(self.retrieved), 'skill')}: {names}." if names else "No skill fits the trip."

    def search(self, constraints: Constraints) -> str:
        self.constraints, self.roads = constraints, best_route(self._map, constraints, self.now, self.retrieved)
        self.stage = "found" if self.roads else "impossible"
        return "Found a route." if self.roads else "The goal is unreachable."

    def validate(self) -> str:
        if not (self.roads and self.constraints):
            raise InvalidCall("There is no route to validate.")
        if fault := self.constraints.fault(self._map, self.roads, self.now):
            self.stage, self.roads = "outdated", ()
            return f"The route {fault}."
        self.stage = "validated"
        return "The route is valid."

    def finish(self) -> str:
        """Ends the task, given a validated route or a search that has shown that there is none."""
        if self.stage not in ("validated", "impossible"):
            raise InvalidCall("The route isn't validated." if self.roads else "There is no route to finish with.")
        self.is_finished = True
        return "Done."

    def skills_taken(self) -> tuple[Place, ...]:
        """Those that were retrieved or asked for and lie on the route, in driving order."""
        offered = [*(skill.place for skill in self.retrieved), *(self.constraints.via if self.constraints else ())]
        taken = [place for place in dict.fromkeys(offered) if place.path and place.lies_on(self.roads)]
        return tuple(sorted(taken, key=lambda place: self.roads.index(place.path[0])))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
