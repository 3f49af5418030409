"""Everything that reached the engine from outside, and when. With the scenario, that is all that a replay needs."""

import base64
import json
import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from trafficsim._input.validation import Table
from trafficsim._util.spool import Spool
from trafficsim.engine.commands import GiveOrders, PlainCommand
from trafficsim.engine.engine import Engine
from trafficsim.engine.perception.situation import unpack_memory
from trafficsim.policies.decisions.decision import Decision
from trafficsim.policies.decisions.policy import Observation
from trafficsim.policies.drivers.changes import ForkChange
from trafficsim.policies.drivers.choices import Choice
from trafficsim.scenarios.assembly import EngineOptions

FORMAT = 2
JOURNAL_FILE, ORDERS_FILE = "journal.jsonl", "orders.jsonl"
PLACE_TYPE = "<u4"
Index = Annotated[int, Field(ge=0)]


class TripPlan(Table):
    """A model's plan for an instructed trip. Its first has no tick, since it is made before the run."""

    tick: Index | None
    instruction: Index  # its place in the scenario's list
    roads: list[Index]
    status: str
    message: str
    understood: str
    steps: list[str]


def first_routes(plans: Sequence[TripPlan]) -> dict[int, list[int]]:
    """Returns the first route of each instructed trip that has one, by its place in the scenario's list."""
    return {plan.instruction: plan.roads for plan in plans if plan.tick is None and plan.roads}


def command_name(kind: type[PlainCommand]) -> str:
    return re.sub(r"\B(?=[A-Z])", "_", kind.__name__).lower()


class Journal:
    """Answers come from each decision point's log. Orders can be many, so they wait in a temporary file."""

    def __init__(self, options: EngineOptions, decisions: Sequence[Decision[Any]], spool: Path | None) -> None:
        self._options, self._decisions, self._orders = options, decisions, Spool(spool)
        self.plans: list[TripPlan] = []
        self.changes: list[ForkChange] = []
        self._commands: list[str] = []  # as lines

    def note(self, engine: Engine, command: PlainCommand | GiveOrders) -> None:
        if isinstance(command, GiveOrders):
            by_trip = command.which[np.argsort(engine.bodies["trip"][command.slots])].astype(PLACE_TYPE)
            vehicles = base64.b64encode(zlib.compress(by_trip.tobytes(), 1)).decode()
            rows = command.choices.tolist()
            choices = [Choice(a, source, (*sums.tolist(),), quote).as_fields() for a, source, sums, quote in rows]
            line = {"tick": engine.tick, "group": command.group, "choices": choices, "vehicles": vehicles}
            self._orders.write(_line(line).encode())
        else:
            arguments = asdict(command)  # type: ignore[call-overload]
            line = {"tick": engine.tick, "command": command_name(type(command)), "arguments": arguments}
            self._commands.append(_line(line))

    def write(self, folder: Path, quotes: Sequence[str]) -> None:
        with (folder / JOURNAL_FILE).open("w", encoding="utf-8", newline="") as file:
            file.write(_line({"format": FORMAT, "engine": asdict(self._options), "quotes": quotes}))
            for decision in self._decisions:
                file.writelines(map(_line, _answer_lines(decision)))
            file.writelines([*(_line({"plan": plan.model_dump()}) for plan in self.plans), *self._commands])
            file.writelines(_line({"change": each.model_dump(exclude_defaults=True)}) for each in self.changes)
        if self._orders:
            self._orders.copy_to(folder / ORDERS_FILE)


def _answer_lines(decision: Decision[Any]) -> Iterator[dict[str, Any]]:
    for observation, logged in decision.log.items():
        yield {
            "decision": decision.name,
            "situation": decision.facts.applying(observation.facts) | _beside_facts(observation),
            "fallback": logged.fallback.as_fields(),
            "answers": [{"tick": tick, **answer.as_fields()} for tick, answer in logged.answers],
        }


def _beside_facts(observation: Observation) -> dict[str, Any]:
    fields = observation._asdict() | {"facts": None, "memory": unpack_memory(observation.memory)}
    return {name: value for name, value in fields.items() if value}


def _line(fields: dict[str, Any]) -> str:
    return json.dumps(fields) + "\n"
