"""The model's side of a call: a short question for the tool, and others for its arguments."""

import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from trafficsim.agents.navigate import wording
from trafficsim.agents.navigate.constraints import Constraints, Objective
from trafficsim.agents.navigate.instruction import Clause, Instruction
from trafficsim.agents.navigate.outcome import Step
from trafficsim.agents.navigate.places import Directory, Place, UnclearInstruction
from trafficsim.agents.navigate.roles import Chances, likeliest_roles
from trafficsim.agents.navigate.tools import InvalidCall, RouteStatus
from trafficsim.scenarios.city.street_names import key_of
from trafficsim.scheduler import replies
from trafficsim.scheduler.client import ModelClient, Response, raise_outage
from trafficsim.scheduler.faults import one_line
from trafficsim.scheduler.messages import Question

LONGEST_QUOTE = 40
Option = TypeVar("Option")
IDLE_CLAUSE = 0.1  # weighs "no preference" for a clause with no place in it, since few say nothing at all
# What models overlook: "avoid hospital", with no article, and the last item of a list, as in "... and the hospital".
_OVERLOOKED = re.compile(r"(?:\b(?:avoid|avoiding|via) |\A(?=the \w+\Z))([^\n]+)\Z")


class UnknownTool(InvalidCall):
    def __init__(self, name: str, tools: Sequence[str]) -> None:
        super().__init__(f"There is no such tool. Reply with one of: {', '.join(tools)}.")
        self.name = name


class Caller:
    """For one step. If the `last` one was an error, each question says so."""

    def __init__(
        self, instruction: Instruction, directory: Directory, client: ModelClient, last: Step | None, **how: Any
    ) -> None:
        """`how` has keywords for the client's `ask`."""
        self._instruction, self._directory, self._client = instruction, directory, client
        self._last, self._how = last, how

    def tool(self, stage: RouteStatus) -> str:
        tools = wording.TOOLS_WITH_SKILLS if self._directory.skills else wording.TOOLS
        (response,) = self._put(self._client.choose, [wording.tool_question(stage, self._last, tools)])
        if not response.value:
            raise UnknownTool(_quoted(response), tools)
        return _likeliest(tools, response.value)

    def place(self) -> Place:
        places = {place.name: place for place in map(self._directory.only_place, self._instruction.mentions)}
        if not places:
            raise InvalidCall("The request names no place.")
        (chances,) = self._weigh([wording.place_question(places)]) if len(places) > 1 else [(1.0,)]
        return _likeliest(list(places.values()), chances)

    def constraints(self) -> Constraints:
        instruction = self._instruction
        places = [self._directory.only_place(mention) for mention in instruction.mentions]
        self._refuse_unknown_places()
        questions = [
            wording.role_question(each, at) for each in instruction.clauses for at in range(len(each.mentions))
        ]
        roles = likeliest_roles(
            [Chances(*each) for each in self._weigh(questions)],
            [number for number, clause in enumerate(instruction.clauses) for _ in clause.mentions],
            has_origin=bool(instruction.origin),
            has_destination=bool(instruction.destination),
        )
        if roles is None:
            raise InvalidCall("A trip has one start and one goal. Any other place is to avoid or to pass.")
        start, goal, avoid, via = (
            tuple(place for place, own in zip(places, roles, strict=True) if own == role) for role in Chances._fields
        )
        ends = instruction.ends(next(iter(start), None), next(iter(goal), None))
        if ends[0].junctions == ends[1].junctions and not via:
            raise UnclearInstruction(f"The trip starts and ends at {ends[0].name}. Where should it go?")
        return Constraints(*ends, avoid, via, self._objective())

    def _objective(self) -> Objective:
        """That of the clause which most surely states one."""
        clauses, stated = self._instruction.clauses, []
        rows = self._weigh([wording.objective_question(clause) for clause in clauses])
        for clause, (*chances, none) in zip(clauses, rows, strict=True):
            none *= 1 if clause.mentions else IDLE_CLAUSE
            if objective := _likeliest(list(wording.OBJECTIVES), [*chances, none]):
                stated.append((max(chances), objective))
        return max(stated)[1] if stated else "fastest"

    def _refuse_unknown_places(self) -> None:
        """Only a model can tell that "the hospital" is a place, when the map has no such name."""
        clauses = self._instruction.clauses
        listings = self._put(self._client.write, [wording.names_question(clause) for clause in clauses])
        names = [
            name
            for clause, listing in zip(clauses, listings, strict=True)
            for name in _unmatched(clause, listing.value or "") or _OVERLOOKED.findall("\n".join(clause.pieces))
        ]
        for name, row in zip(names, self._weigh([wording.kind_question(name) for name in names]), strict=True):
            if _likeliest(wording.KINDS, row) == wording.PLACE:
                raise UnclearInstruction(self._directory.clarifying_question(name))

    def _weigh(self, questions: Sequence[Question]) -> list[tuple[float, ...]]:
        rows = []
        for response in self._put(self._client.choose, questions):
            if not response.value:
                raise InvalidCall(f"{_quoted(response)!r} isn't one of:{','.join(response.question.options)}.")
            rows.append(response.value)
        return rows

    def _put(self, ask: Callable[..., list[Response[Option]]], questions: Sequence[Question]) -> list[Response[Option]]:
        """Raises unless all are answered. A bad reply gets an error in the next step, which beats asking again."""
        framed = [wording.framed(each, self._last, lists_options=not self._client.terms.chooses) for each in questions]
        raise_outage(responses := ask(framed, retry=False, **self._how))
        for response in responses:
            response.answer()
        return responses


def _quoted(response: Response[Any]) -> str:
    return one_line(replies.line(response.question, response.answer().reply), LONGEST_QUOTE)


def _likeliest(options: Sequence[Option], chances: Sequence[float]) -> Option:
    return options[chances.index(max(chances))]


def _unmatched(clause: Clause, listed: str) -> list[str]:
    """Of the names that a model listed, those that really stand among the clause's other words, spelt as there."""
    names = (name.strip(' ."*') for name in re.split(r"[;,]", listed))
    patterns = [rf"(?<!\w){re.escape(name)}(?!\w)" for name in names if key_of(name) not in ((), ("none",))]
    return [found[0] for pattern in patterns if (found := re.search(pattern, "\n".join(clause.pieces), re.IGNORECASE))]
