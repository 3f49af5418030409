"""The result of planning a route from an instruction, with the steps that led to it."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from trafficsim.agents.navigate.constraints import Constraints
from trafficsim.agents.navigate.places import Place
from trafficsim.agents.navigate.roads import RouteTotals

Status = Literal["found", "fallback", "unreachable", "question"]


class Step(NamedTuple):
    tool: str  # as the model wrote it, if there is no such tool
    arguments: str
    result: str
    is_valid: bool = True

    def __str__(self) -> str:
        return f"{self.tool}({self.arguments}) -> {'' if self.is_valid else 'Error: '}{self.result}"


@dataclass(frozen=True)
class Outcome:
    sentence: str
    status: Status
    message: str  # one line
    constraints: Constraints | None  # as understood; after a fallback, plain search's. None with a question
    steps: tuple[Step, ...]
    roads: tuple[int, ...] = ()  # in driving order. A new plan's begin with the road that the vehicle is on
    junctions: tuple[str, ...] = ()  # along those roads
    measures: RouteTotals | None = None
    by_fallback: bool = False  # plain search decided, be it that there is a route or that there is none
    skills: tuple[Place, ...] = ()  # those that were retrieved or asked for, and lie on the route

    def as_dict(self) -> dict[str, Any]:
        return {
            "sentence": self.sentence,
            "status": self.status,
            "message": self.message,
            "by_fallback": self.by_fallback,
            "constraints": self.constraints.as_dict() if self.constraints else None,
            "steps": [step._asdict() for step in self.steps],
            "roads": list(self.roads),
            "junctions": list(self.junctions),
            "skills": [skill.name for skill in self.skills],
            **(self.measures._asdict() if self.measures else dict.fromkeys(RouteTotals._fields)),
        }
