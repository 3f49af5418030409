"""The signal as a decision. Every few seconds, each junction that may switch goes to its best rated phase."""

from collections.abc import Callable, Mapping
from typing import Any, cast

import numpy as np

from trafficsim._util.paths import user_path
from trafficsim.engine.commands import ChoosePhases, ControlSignals, RatePhases
from trafficsim.engine.engine import Engine
from trafficsim.engine.jit.codes import Source
from trafficsim.engine.jit.kernel import Array, Records
from trafficsim.errors import InputError, suggestion
from trafficsim.policies.decisions.decision import Decision, DelayQueue
from trafficsim.policies.decisions.point import DecisionPoint
from trafficsim.policies.decisions.policy import Models, Policy, ledger_shares
from trafficsim.policies.decisions.rating import NO_RATING, ModelRater, Rating
from trafficsim.policies.drivers.reasons import Report, reasons_wanted
from trafficsim.policies.signals.by_model import ModelRatings, SeenPhases, write_reasons
from trafficsim.policies.signals.facts import PHASE_FACTS
from trafficsim.policies.signals.function import ROLE, PhaseFunction
from trafficsim.policies.signals.layout import controlled_junctions, phase_rows, timings_s
from trafficsim.policies.signals.network import SignalWeights
from trafficsim.policies.signals.numbers import BUILTIN, builtin_ratings, deciding_junctions, live_phase_numbers
from trafficsim.policies.signals.prompter import SignalPrompter
from trafficsim.scenarios.assembly import Assembly
from trafficsim.scenarios.groups import LLM
from trafficsim.scenarios.loading import driver_file
from trafficsim.scenarios.schema.city import PLAN
from trafficsim.scenarios.schema.scenario import Scenario
from trafficsim.scheduler.messages import Question

LEDGER = ("controller", "cache", "late", "invalid")
NAMES = (PLAN, *BUILTIN, LLM)


class _NoController:
    """Stands in for a user's controller that can't be run. It rates nothing, so the fallback chooses."""

    def rate(self, numbers: Records, junctions: Array, tick: int) -> Array:
        return np.full(len(numbers), np.nan)


NO_CONTROLLER = _NoController()


class SignalChoices(Decision[Rating]):
    """A replay works the built-in controllers out again. A function's or a network's ratings are journalled."""

    name, facts, no_answer = "signal", PHASE_FACTS, NO_RATING

    def __init__(self, assembly: Assembly) -> None:
        super().__init__(assembly)
        self._controller, self._every_s = self.scenario.signals.controller, self.scenario.signals.decide_every_s
        self.own: PhaseFunction | SignalWeights | _NoController | None = None  # the user's, once it is loaded
        self.by_model = ModelRatings(assembly) if self._controller == LLM else None
        self._next_round = 0
        if self.is_on:
            self._junctions = controlled_junctions(self.scenario, assembly.city, self.scenario.signals.at)

    @property
    def is_on(self) -> bool:
        return self._controller != PLAN

    @staticmethod
    def asks_a_model(scenario: Scenario) -> bool:
        return scenario.signals.controller == LLM

    def load(self, function: Callable[..., Any] | None) -> None:
        name = self._controller
        if function or (file := driver_file(name)) not in (None, name):
            self.own = PhaseFunction(name, function or self.load_function(name, ROLE), self.assembly.city)
        elif file:
            self.own = SignalWeights.load(user_path(name))
        elif name not in NAMES:
            hint = suggestion(name, NAMES) or f" Use {', '.join(NAMES)}, FILE.py:FUNCTION or FILE.safetensors."
            raise InputError(f"There is no {ROLE} {name!r}.{hint}")
        elif self.by_model:
            self.prompter = SignalPrompter(self.scenario, self.assembly.notices)

    def policies(self, models: Models) -> list[Policy[Rating]]:
        """With no model, as in a rehearsal, there are none, and `llm` goes by pressure."""
        return [ModelRater(next(iter(models)), self.prompter.question)] if models and self.by_model else []

    def start(self, engine: Engine, point: DecisionPoint[Rating]) -> None:
        super().start(engine, point)
        self._pending = DelayQueue[SeenPhases](engine, asks_a_model=True)
        ControlSignals(self._junctions, *timings_s(self.scenario, engine.city)[:, self._junctions]).apply(engine)

    def next_tick(self) -> int:
        return min(self._next_round, self._pending.next_tick())

    def before_tick(self) -> None:
        engine, tick = self.engine, self.engine.tick
        if tick >= self._next_round:
            if len(junctions := self._deciding(tick + engine.rules.delay_ticks * bool(self.by_model))):
                self._decide(junctions)
            self._next_round = tick - tick % self._every_s + self._every_s
        for _, seen in self._pending.take_due():
            assert self.by_model
            may_switch = np.isin(seen.junctions, self._deciding(tick))
            if may_switch.any():
                seen = seen.only(may_switch, phase_rows(engine.city, seen.junctions)[1])
                ChoosePhases(self.by_model.rate(seen, self.point)).apply(engine)

    def questions(self) -> list[Question]:
        """Those that a model got, or in a rehearsal would have."""
        return (
            [*map(self.prompter.question, [*self.by_model.uses, *self.by_model.notices_read])] if self.by_model else []
        )

    def write_reasons(self, report: Report) -> None:
        for policy in self.point.policies if self.by_model else ():
            assert self.by_model and policy and policy.client
            most_used = self.by_model.uses.most_common(reasons_wanted(self.scenario.llm, policy.client))
            write_reasons(policy.client, self.prompter, self.point, [each for each, _ in most_used], report)

    def report(self) -> dict[str, Any]:
        if not self.is_on:
            return {"signals": None}
        controls, sources = self.engine.traffic.signal_controls[self._junctions], np.zeros(len(Source), np.int64)
        sources[Source.INVALID] = self.engine.phase_fallbacks
        sources[Source.DRIVER] = controls["decisions"].sum() - self.engine.phase_fallbacks
        return {
            "signals": {
                "junctions": len(controls),
                "decisions": int(controls["decisions"].sum()),
                "switches": int(controls["switches"].sum()),
                "signal_questions": len(self.by_model.uses) if self.by_model else 0,
                "signal_ledger": ledger_shares(self.by_model.sources if self.by_model else sources, LEDGER),
            }
        }

    def _deciding(self, tick: int) -> Array:
        return deciding_junctions(self.engine.traffic.junctions, self.engine.traffic.signal_controls, tick)

    def _decide(self, junctions: Array) -> None:
        engine, tick = self.engine, self.engine.tick
        if self.by_model:
            self._pending.add(self.by_model.observe(live_phase_numbers(engine, junctions), junctions, tick))
        elif self.own:
            ratings = self.own.rate(numbers := live_phase_numbers(engine, junctions), junctions, tick)
            fallbacks = (
                self._fall_back(ratings, numbers, junctions) if self.sandboxed or self.own is NO_CONTROLLER else 0
            )
            self.give(RatePhases.of(ratings, fallbacks))
        elif self._controller in BUILTIN:
            ratings = builtin_ratings(self._controller, live_phase_numbers(engine, junctions), self.scenario.seed, tick)
            ChoosePhases(ratings).apply(engine)

    def _fall_back(self, ratings: Array, numbers: Records, junctions: Array) -> int:
        """Rates by pressure at each junction where a phase has no rating. Returns how many there are."""
        rows, counts = phase_rows(self.engine.city, junctions)
        has_failed = np.logical_or.reduceat(np.isnan(ratings[rows]), np.cumsum(counts) - counts)
        rows = rows[np.repeat(has_failed, counts)]
        ratings[rows] = numbers["pressure"][rows]
        return int(has_failed.sum())


def signals_in(decisions: Mapping[str, Decision[Any]]) -> SignalChoices:
    return cast(SignalChoices, decisions[SignalChoices.name])


def signal_warnings(summary: dict[str, Any]) -> list[str]:
    ledger = (summary["signals"] or {}).get("signal_ledger")
    if not ledger or ledger["late"] is None or ledger["late"] + ledger["invalid"] <= 0.5:
        return []
    return [
        f"The signal controller made only {int(100 * (ledger['controller'] + ledger['cache']))}% of the choices of "
        "green. In the rest it had no usable answer in time, and `pressure` chose."
    ]
