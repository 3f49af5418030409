"""Runs a scenario with the teacher or the student at the wheel, and counts the situations that it met."""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any, NamedTuple

from trafficsim._util.progress import Progress
from trafficsim.engine.jit.codes import Source
from trafficsim.engine.jit.kernel import Array
from trafficsim.policies.decisions.policy import Observation
from trafficsim.policies.drivers.builtin import rule
from trafficsim.policies.drivers.choices import Choice, drawn, observations
from trafficsim.policies.drivers.function import FunctionDriver
from trafficsim.policies.drivers.selection import Drivers
from trafficsim.results.metrics import scores
from trafficsim.runtime.run import Run
from trafficsim.scenarios.groups import LLM
from trafficsim.scenarios.schema.scenario import Scenario

Probabilities = Callable[[Sequence[Observation]], Array]  # (observations, actions)


class Driven(NamedTuple):
    observations: list[Observation]
    decisions: Array  # the vehicle-ticks that each decided
    scores: dict[str, Any]


class _BatchDriver(FunctionDriver):
    """Asks about a tick's new situations together. `rule` drives where there is no answer."""

    def __init__(self, probabilities: Probabilities) -> None:
        super().__init__("rule", rule, builtin=True)
        self._probabilities = probabilities

    def answer(self, observations: Sequence[Observation]) -> list[Choice]:
        rows = zip(self._probabilities(observations).tolist(), super().answer(observations), strict=True)
        return [drawn(row, Source.DRIVER) if any(row) else fallback for row, fallback in rows]


def drive(scenario: Scenario, probabilities: Probabilities, progress: Progress) -> Driven:
    """`probabilities` drives the groups that a model would."""
    drivers, driver = Drivers(scenario), _BatchDriver(probabilities)
    groups = [number for number, each in enumerate(drivers.groups) if each.is_own or each.driver == LLM]
    with closing(Run("training", scenario, threads=1, progress=progress)) as run:
        chosen = [driver if number in groups else each for number, each in enumerate(drivers.of_groups)]
        run.manoeuvres.use(chosen, drivers.fallback)
        run.start(rehearsal=True)
        run.step()
        entries = run.engine.entries_of(groups)
        entries = entries[entries["decisions"] > 0]
        return Driven(observations(entries), entries["decisions"], scores(run.engine, scenario))
