"""The base class of each kind of decision and of whatever else the loop calls, and a queue for the delay clock."""

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, ClassVar, Generic, TypeVar

from trafficsim.engine.commands import PlainCommand
from trafficsim.engine.decisions.declaration import Facts
from trafficsim.engine.engine import Engine
from trafficsim.policies.decisions.point import DecisionPoint, Logged
from trafficsim.policies.decisions.policy import A, Models, Observation, Policy
from trafficsim.policies.sandbox.function import Sandboxed
from trafficsim.policies.user_code import UserFunction, load_function
from trafficsim.scenarios.assembly import Assembly
from trafficsim.scenarios.schema.scenario import Scenario
from trafficsim.scheduler.messages import Question

NEVER = sys.maxsize
Case = TypeVar("Case")


class Hook:
    """The loop runs many ticks at once. It calls every hook whenever it stops, for whatever reason."""

    def next_tick(self) -> int:
        """The latest tick at which the loop must stop next. It is asked after `before_tick`.

        `Loops` asks before that too. So keep the tick when work is next due, and change it only once that is done.
        """
        return NEVER

    def before_tick(self) -> None:
        """Runs between ticks, when the loop is about to go on. This is the time for commands."""

    def mid_tick(self) -> None:
        """Runs when vehicles have perceived, and the engine waits for their actions."""

    def after_tick(self) -> None:
        """Runs between ticks, when the loop has stopped."""

    def finish(self) -> None:
        """Runs after the run's last tick."""


class Decision(Hook, Generic[A]):
    """One kind of decision in one run. Its hooks get answers from `point`, and give commands to `engine`.

    A replay calls the same hooks, but never `load`, `policies` or `fallback`: the journal gives the answers.
    """

    name: ClassVar[str]  # in the journal
    facts: ClassVar[Facts]
    no_answer: A  # of the type that all its answers have
    give: Callable[[PlainCommand], None]  # applies a command that a replay couldn't work out, and journals it

    def __init__(self, assembly: Assembly) -> None:
        self.assembly, self.scenario = assembly, assembly.scenario
        self.sandboxed: dict[str, Sandboxed] = {}  # by their names in the scenario

    @property
    def is_on(self) -> bool:
        """A kind that is off takes no part in the run."""
        return True

    @property
    def log(self) -> dict[Observation, Logged[A]]:
        """All that came of each observation so far."""
        return self.point.log

    @staticmethod
    def asks_a_model(scenario: Scenario) -> bool:
        """Whether it needs `llm.model`, even if that drives nobody."""
        return False

    def load(self, function: Callable[..., Any] | None) -> None:
        """Read and check the user's files, before anything slow. `function` stands in for the scenario's policy."""

    def load_function(self, name: str, role: str) -> UserFunction:
        """Loads FILE.py:FUNCTION. If that is sandboxed, its faults go into the run's summary."""
        if isinstance(function := load_function(name, role), Sandboxed):
            self.sandboxed[name] = function
        return function

    def policies(self, models: Models) -> Sequence[Policy[A] | None]:
        """Returns a policy for each group. `models` is empty in a rehearsal."""
        raise NotImplementedError

    def fallback(self, observations: Sequence[Observation]) -> list[A]:
        """The answers that stand in for a policy's, when those are late or invalid."""
        return [self.no_answer] * len(observations)

    def start(self, engine: Engine, point: DecisionPoint[A]) -> None:
        self.engine, self.point = engine, point

    def questions(self) -> Sequence[Question]:
        """What it has asked `llm.model`, or in a rehearsal would have, for an estimate of the cost."""
        return ()

    def write_reasons(self, report: Callable[[int, int], None]) -> None:
        """After a run, has its model give reasons. `report` takes how many are written, of how many."""

    def report(self) -> dict[str, Any]:
        """Its keys in the run's summary. A replay works them out again. It is called even if the kind is off."""
        return {}


class DelayQueue(Generic[Case]):
    """Holds each case until its answer is due: after the clock's delay if a model answers, and otherwise at once.

    It is for a decision that is made now and then. For manoeuvres, the engine keeps the delay.
    """

    def __init__(self, engine: Engine, *, asks_a_model: bool) -> None:
        self._engine, self._delay_ticks = engine, engine.rules.delay_ticks * asks_a_model
        self._cases: list[tuple[int, Case]] = []

    def add(self, case: Case, due_tick: int | None = None) -> None:
        self._cases.append((self._engine.tick + self._delay_ticks if due_tick is None else due_tick, case))

    def take_due(self) -> Iterator[tuple[int, Case]]:
        """Yields each case with the tick when it fell due. One whose handling raises stays, for the next step."""
        for due in [each for each in self._cases if each[0] <= self._engine.tick]:
            yield due
            self._cases = [each for each in self._cases if each is not due]

    def next_tick(self) -> int:
        return min((due_tick for due_tick, _ in self._cases if due_tick > self._engine.tick), default=NEVER)
