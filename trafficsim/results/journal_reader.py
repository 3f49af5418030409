"""Reading a run folder's journal, as data and nothing more."""

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from trafficsim._input.files import numbered_lines, reading_line
from trafficsim._input.validation import Table
from trafficsim.engine.commands import PlainCommand, unpacked
from trafficsim.engine.jit.codes import CAUSES, MANOEUVRES
from trafficsim.engine.jit.kernel import Array, Records
from trafficsim.engine.perception.situation import FACTS, MOST_GROUPS, MOST_MANOEUVRES, QUOTE_BITS, pack_memory
from trafficsim.engine.state import CHOICE
from trafficsim.engine.steering import roads, trips  # noqa: F401, for their subclasses of `PlainCommand`
from trafficsim.errors import InputError, check_word
from trafficsim.policies.decisions.point import Logged
from trafficsim.policies.decisions.policy import Observation
from trafficsim.policies.drivers.changes import ForkChange
from trafficsim.policies.drivers.choices import Choice
from trafficsim.policies.kinds import KINDS
from trafficsim.results import migrations
from trafficsim.results.journal import FORMAT, JOURNAL_FILE, ORDERS_FILE, PLACE_TYPE, Index, TripPlan, command_name
from trafficsim.scenarios.assembly import EngineOptions


class _Format(BaseModel):
    format: int = Field(strict=True, ge=1)


class _Header(BaseModel):
    engine: EngineOptions
    quotes: list[str] = []


class _SavedSituation(BaseModel):
    model_config = ConfigDict(extra="allow")  # the facts

    memory: Annotated[list[tuple[str, str]], Field(max_length=MOST_MANOEUVRES)] = []
    view: Index = 0
    quotes: Index = 0
    group: int = Field(default=0, ge=0, lt=MOST_GROUPS)
    notices: Index = 0


class _Landing(BaseModel):
    model_config = ConfigDict(extra="allow", strict=True)  # the answer

    tick: Index


class _AnswerLine(Table):
    decision: str
    situation: _SavedSituation
    fallback: dict[str, Any]
    answers: list[_Landing]


class _CommandLine(Table):
    tick: Index
    command: str
    arguments: dict[str, Any]


class _OrdersLine(Table):
    tick: Index
    group: int
    choices: list[dict[str, Any]]
    vehicles: str


class Orders(NamedTuple):
    tick: int
    group: int
    choices: Records
    packed_places: str

    def places(self, vehicles: int) -> Array | None:
        """Each vehicle's place in `choices`, by rising trip. None if they aren't for this many."""
        size = vehicles * np.dtype(PLACE_TYPE).itemsize
        data = unpacked(self.packed_places, size + 1)
        places = np.frombuffer(data, PLACE_TYPE) if len(data) == size else None
        return places if places is not None and places.max(initial=0) < len(self.choices) else None


class JournalReader:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.logs: dict[str, dict[Observation, Logged[Any]]] = defaultdict(dict)  # by decision
        self.plans: list[TripPlan] = []
        self.changes: list[ForkChange] = []
        self.commands: list[tuple[int, PlainCommand]] = []  # each with its tick
        version = self._read(folder / JOURNAL_FILE)
        if version == 1 and (folder / migrations.ROUTES_FILE).exists():
            self._read(folder / migrations.ROUTES_FILE)

    def orders(self) -> Iterator[Orders]:
        path = self._folder / ORDERS_FILE
        for number, text in numbered_lines(path) if path.exists() else ():
            with reading_line(path, number):
                line = _OrdersLine.model_validate_json(text)
                choices = np.array([*map(Choice.from_fields, line.choices)], CHOICE)
            yield Orders(line.tick, line.group, choices, line.vehicles)

    def _read(self, path: Path) -> int:
        """Returns the file's format."""
        lines = numbered_lines(path)
        number, text = next(lines, (1, b""))
        with reading_line(path, number):
            version = _Format.model_validate(header := json.loads(text)).format
            if version > (FORMAT if path.name == JOURNAL_FILE else 1):
                raise InputError(f"{path} has format {version}, from a newer trafficsim.")
            if path.name == JOURNAL_FILE:
                self._take_header(_Header.model_validate(migrations.header(header)))
        for number, text in lines:
            with reading_line(path, number):
                for line in migrations.lines(json.loads(text), version):
                    self._take(line)
        return version

    def _take_header(self, header: _Header) -> None:
        self.options, self.quotes = header.engine, header.quotes
        for name in self.options.facts:
            check_word(name, FACTS.by_name, "a fact")
        if self.options.causes != CAUSES[: len(self.options.causes)]:
            raise ValueError("its causes aren't this release's")

    def _take(self, line: dict[str, Any]) -> None:
        if "plan" in line:
            self.plans.append(TripPlan.model_validate(line["plan"]))
        elif "change" in line:
            self.changes.append(ForkChange.model_validate(line["change"]))
        elif "command" in line:
            given = _CommandLine.model_validate(line)
            self.commands.append((given.tick, _command_reader(given.command).validate_python(given.arguments)))
        else:
            self._take_answers(_AnswerLine.model_validate(line))

    def _take_answers(self, line: _AnswerLine) -> None:
        kinds, situation = {kind.name: kind for kind in KINDS}, line.situation
        check_word(line.decision, kinds, "a decision")
        kind, facts = kinds[line.decision], situation.model_extra or {}
        kind.facts.check(facts)
        for action, cause in situation.memory:
            check_word(action, MANOEUVRES, "a manoeuvre")
            check_word(cause, CAUSES, "a cause")
        ages = range(MOST_MANOEUVRES)
        if any((situation.quotes >> QUOTE_BITS * age) % (1 << QUOTE_BITS) > len(self.quotes) for age in ages):
            raise ValueError("it quotes a reason that line 1 doesn't list")
        packed = kind.facts.pack(facts), pack_memory(situation.memory)
        observation = Observation(*packed, situation.view, situation.quotes, situation.group, situation.notices)
        read = kind.no_answer.from_fields
        answers = [(each.tick, read(each.model_extra)) for each in line.answers]
        self.logs[line.decision][observation] = Logged(read(line.fallback), answers)


@cache
def _command_reader(name: str) -> TypeAdapter[PlainCommand]:
    kinds = {command_name(kind): kind for kind in PlainCommand.__subclasses__()}
    check_word(name, kinds, "a command")
    return TypeAdapter(kinds[name])
