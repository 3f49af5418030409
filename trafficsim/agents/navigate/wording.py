"""The questions that a model is asked.

Small models choose badly among abstract labels, such as "destination", and well among paraphrases of a clause.
"""

from collections.abc import Iterable

from trafficsim.agents.navigate import examples
from trafficsim.agents.navigate.constraints import Objective
from trafficsim.agents.navigate.instruction import Clause
from trafficsim.agents.navigate.outcome import Step
from trafficsim.agents.navigate.roles import Role
from trafficsim.agents.navigate.tools import RouteStatus
from trafficsim.scheduler.messages import Question

TOOLS = ("summary", "neighbours", "search", "validate", "finish")
TOOLS_WITH_SKILLS = (*TOOLS, "skills")
STAGES: dict[RouteStatus, str] = {
    "skills unread": "The skills are not looked up yet.",
    "new": "There is no route yet.",
    "outdated": "The old route is blocked, so there is no route yet.",
    "found": "The route is not validated yet.",
    "validated": "The route is validated.",
    "impossible": "The search is finished.",
}
ROLES: dict[Role, str] = {"start": "start from", "goal": "drive to", "avoid": "avoid", "via": "pass through"}
OBJECTIVES: dict[Objective | None, str] = {
    "fastest": "minimise time",
    "shortest": "minimise distance",
    "fewest turns": "minimise turns",
    None: "no preference",
}
PLACE = "a place"
KINDS = (PLACE, "a person", "a thing", "an event")
NAMES_TOKENS = 32


def _role_examples() -> Iterable[str]:
    for number, (clause, role) in enumerate(examples.ROLES):
        cities = {
            ord(letter): examples.CITIES[(number + 5 * at) % len(examples.CITIES)] for at, letter in enumerate("XYZ")
        }
        yield f'"{clause}" means {ROLES[role]} X'.translate(cities)


def _prefix(heading: str, lines: Iterable[str]) -> str:
    return "\n".join([heading, "", *lines, ""])


TOOL_PREFIX = """You plan a car trip by calling tools. Reply with the next tool's name alone.
summary: describes the map.
neighbours: lists the junctions next to a place.
search: finds a route for the request.
validate: checks the route that was found.
finish: hands over a validated route, or reports that the goal is unreachable.

State: There is no route yet. Tool: search
State: Found a route. The route is not validated yet. Tool: validate
State: The route is valid. The route is validated. Tool: finish
State: There is no route yet. Tool: search
State: The goal is unreachable. The search is finished. Tool: finish
State: The old route is blocked, so there is no route yet. Tool: search
"""
TOOLS_WITH_SKILLS_PREFIX = """You plan a car trip by calling tools. Reply with the next tool's name alone.
summary: describes the map.
neighbours: lists the junctions next to a place.
skills: looks up the stretches that often go well and fit the trip.
search: finds a route for the request.
validate: checks the route that was found.
finish: hands over a validated route, or reports that the goal is unreachable.

State: The skills are not looked up yet. Tool: skills
State: There is no route yet. Tool: search
State: Found a route. The route is not validated yet. Tool: validate
State: The route is valid. The route is validated. Tool: finish
State: The skills are not looked up yet. Tool: skills
State: There is no route yet. Tool: search
State: The goal is unreachable. The search is finished. Tool: finish
State: The old route is blocked, so there is no route yet. Tool: search
"""
ROLE_PREFIX = _prefix("Directions to a driver, and what they mean.", _role_examples())
OBJECTIVE_PREFIX = _prefix(
    "Directions to a driver, and what they say about the best route.",
    (f'"{clause}" means {OBJECTIVES[objective]}' for clause, objective in examples.OBJECTIVES),
)
NAMES_PREFIX = _prefix(
    "Directions to a driver, and the places that they name.",
    (f'"{clause}" names: {names}' for clause, names in examples.NAMES),
)
KIND_PREFIX = _prefix(
    "Words from directions to a driver, and what they are.", (f'"{name}" is {kind}' for name, kind in examples.KINDS)
)


def tool_question(stage: RouteStatus, last: Step | None, tools: tuple[str, ...] = TOOLS) -> Question:
    # Skills' names are a file's words, and a small model that hears of skills looks them up again and again.
    result = f"{last.result} " if last and last.is_valid and last.tool != "skills" else ""
    prefix = TOOL_PREFIX if tools == TOOLS else TOOLS_WITH_SKILLS_PREFIX
    return Question(prefix, f"State: {result}{STAGES[stage]} Tool:", _options(tools))


def place_question(names: Iterable[str]) -> Question:
    return Question("Name the place whose neighbours you want to see.\n\n", "Place:", _options(names))


def role_question(clause: Clause, about: int) -> Question:
    options = _options(f"{words} {clause.stand_ins[0]}" for words in ROLES.values())
    return Question(ROLE_PREFIX, f'"{clause.text(about)}" means', options)


def objective_question(clause: Clause) -> Question:
    return Question(OBJECTIVE_PREFIX, f'"{clause.text()}" means', _options(OBJECTIVES.values()))


def names_question(clause: Clause) -> Question:
    return Question(NAMES_PREFIX, f'"{clause.text()}" names:', write_tokens=NAMES_TOKENS)


def kind_question(name: str) -> Question:
    return Question(KIND_PREFIX, f'"{name}" is', _options(KINDS))


def framed(question: Question, last: Step | None, *, lists_options: bool) -> Question:
    """Adds the last step's error, if any, and the options, which a chat model sees only if they are in the text."""
    lines = [f"Error: {last.result}"] if last and not last.is_valid else []
    if lists_options:
        choice = f", with one of:{','.join(question.options)}" if question.options else ", as in the examples"
        lines.append(f"Reply with the rest of this line alone{choice}.")
    return question._replace(text="\n".join([*lines, question.text]))


def _options(words: Iterable[str]) -> tuple[str, ...]:
    return tuple(f" {word}" for word in words)
