"""The manoeuvre as a decision. Each new situation is asked about once, and the engine's table keeps the answer."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from trafficsim.engine.commands import SetAnswers
from trafficsim.engine.decisions.table import UNSEEN
from trafficsim.engine.engine import Engine
from trafficsim.engine.jit.codes import UNANSWERED
from trafficsim.engine.perception.situation import FACTS
from trafficsim.engine.state import CHOICE
from trafficsim.errors import InputError, ReplayMismatch
from trafficsim.policies.decisions.decision import Decision
from trafficsim.policies.decisions.point import DecisionPoint, Logged
from trafficsim.policies.decisions.policy import Inquiry, Models, Observation, Policy
from trafficsim.policies.drivers.ahead import AskAhead
from trafficsim.policies.drivers.choices import NO_ANSWER, Choice, observations
from trafficsim.policies.drivers.compiled_rule import answer_by_rule
from trafficsim.policies.drivers.fleet import FleetDriver
from trafficsim.policies.drivers.function import FunctionDriver
from trafficsim.policies.drivers.llm import LlmDriver
from trafficsim.policies.drivers.orders import Give, ModelOrders, order_fleet
from trafficsim.policies.drivers.prompter import Prompter
from trafficsim.policies.drivers.selection import Drivers, python_driver
from trafficsim.scenarios.assembly import Assembly, EngineOptions
from trafficsim.scenarios.groups import groups_of

HOLDS_UP_THE_CITY = 1 << 40  # counts as this many vehicles waiting


class Manoeuvres(Decision[Choice]):
    name, facts, no_answer = "manoeuvre", FACTS, NO_ANSWER
    give_orders: Give  # set by whoever journals them

    def __init__(self, assembly: Assembly) -> None:
        super().__init__(assembly)
        self.llms: list[LlmDriver] = []  # one for each model, even if it drives no group
        self._drivers: Sequence[FunctionDriver | FleetDriver | LlmDriver | None] = ()
        self._unwanted: dict[int, Observation] = {}  # by entry: only vehicles between decisions have been in these
        self._open: dict[Inquiry[Choice], int] = {}  # with its entry
        self._ordered_at: dict[int, int] = {}  # by group, so that a tick that is resumed gives no orders twice

    @cached_property
    def prompter(self) -> Prompter:
        return Prompter(self.scenario)

    def load(self, function: Callable[..., Any] | None) -> None:
        drivers = Drivers(self.scenario, function)
        self.use(drivers.of_groups, drivers.fallback)
        self.sandboxed = drivers.sandboxed

    def use(self, drivers: Sequence[FunctionDriver | FleetDriver | None], fallback: FunctionDriver) -> None:
        """Sets each group's driver, which is None where a model drives."""
        self._drivers, self._fallback = drivers, fallback

    def policies(self, models: Models) -> list[Policy[Choice] | None]:
        """Where there is no model, as in a rehearsal, `rule` drives in its place."""
        self.llms = [LlmDriver(self.prompter, client, groups) for client, groups in models.items()]
        by_model = {group: llm for llm in self.llms for group in llm.groups}
        self._drivers = [
            each or by_model.get(group) or python_driver("rule") for group, each in enumerate(self._drivers)
        ]
        return [driver if isinstance(driver, Policy) else None for driver in self._drivers]

    def fallback(self, observations: Sequence[Observation]) -> list[Choice]:
        return self._fallback.answer(observations)

    def engine_options(self, *, rehearsal: bool) -> EngineOptions:
        """After `policies`. A rehearsal has the situations that a model would get."""
        by_model, llm = any(isinstance(each, LlmDriver) for each in self._drivers), self.scenario.llm
        drivers = (*self._drivers, self._fallback)
        reads_memory = rehearsal or any(not isinstance(each, FunctionDriver) or each.reads_memory for each in drivers)
        return EngineOptions(
            memory=reads_memory or self.scenario.clock.wait_ticks > 0,  # a new memory starts a new wait for all alike
            quotes=by_model and llm.quote_reasons,
            view=(by_model or rehearsal) and llm.view,
            per_vehicle=self._ordered_groups(),
        )

    def start(self, engine: Engine, point: DecisionPoint[Choice]) -> None:
        super().start(engine, point)
        self._personas, self._ordered = [group.persona for group in groups_of(self.scenario)], self._ordered_groups()
        uncached = [group for group in self._ordered if isinstance(self._drivers[group], LlmDriver)]
        self._model_orders = ModelOrders(engine, point, uncached) if uncached else None
        self._is_shared = [bool(each) and group not in self._ordered for group, each in enumerate(point.policies)]
        if engine.rules.asks_ahead and engine.rules.per_vehicle:
            raise InputError(
                "clock.ask_ahead needs questions that repeat, so it can't be used with a per-vehicle driver."
            )
        self._ahead = AskAhead(engine, self.scenario.clock.most_ahead) if engine.rules.asks_ahead else None
        self._urgencies = self._ahead.urgencies if self._ahead else {}
        # Under a timed clock, a model is asked only once some vehicle wants its answer.
        self._on_demand = [bool(each and each.client and engine.rules.timed) for each in point.policies]
        is_all_rule = all(isinstance(each, FunctionDriver) and each.is_rule for each in point.policies)
        if is_all_rule and self._fallback.is_rule and not (engine.rules.timed or engine.rules.per_vehicle):
            engine.use_answerer(answer_by_rule)

    @property
    def log(self) -> dict[Observation, Logged[Choice]]:
        """What the engine had answered without a stop is logged only now."""
        log, table = self.point.log, self.engine.table
        if table.answerer:
            new = slice(UNSEEN + 1 + len(log), table.size[0])
            ticks, answers = table.entries["met_tick"][new].tolist(), table.answers[["action", "source"]][new].tolist()
            for observation, tick, answer in zip(observations(table.entries[new]), ticks, answers, strict=True):
                log[observation] = Logged(choice := Choice(*answer), [(tick, choice)])
        return log

    @property
    def unanswered(self) -> int:
        """How many questions a model has yet to answer."""
        own = self._model_orders.inquiries if self._model_orders else []
        shared = {
            (self.point.policies[each.observation.group], each.request and each.request.question) for each in self._open
        }
        return len(shared) + sum(not each.is_settled for each in own)

    def before_tick(self) -> None:
        if self._open:
            if not self.point.waits:
                for inquiry, count in zip(self._open, self._waiting([*self._open.values()]), strict=True):
                    self.point.hurry(inquiry, count)
            self._land()

    def mid_tick(self) -> None:
        if self._ahead:
            self._ahead.list_new_batches()
        self._ask(self._meet_situations())
        if self._model_orders and self.engine.tick not in self._ordered_at.values():
            self._model_orders.ask()
        self._land()
        if self._open and self.point.waits:
            self.point.wait_for(self._due() if self.engine.rules.timed else self._open)
            self._land()
        if self._open and not self.engine.rules.timed and any(each.answer is None for each in self._open):
            raise ReplayMismatch("it needs an answer that the run didn't have")
        for group in self._ordered:
            if self._ordered_at.get(group) == self.engine.tick:
                continue
            if isinstance(driver := self._drivers[group], FleetDriver):
                order_fleet(self.engine, driver, group, self._personas[group], self.give_orders)
            elif self._model_orders:
                self._model_orders.order(group, self.give_orders)
            self._ordered_at[group] = self.engine.tick

    def finish(self) -> None:
        """A clock that waits gets all that it asked for, so that the next run finds it stored."""
        if self.point.waits:
            self.point.wait_for(self._open)
            self._land()
        self.point.withdraw([*self._open, *(self._model_orders.inquiries if self._model_orders else ())])
        self.point.take_last_replies()

    def report(self) -> dict[str, Any]:
        return {
            "ask_ahead": self._ahead
            and self._ahead.report(lambda each: self.prompter.describe(each), groups_of(self.scenario))
        }

    def _ordered_groups(self) -> tuple[int, ...]:
        """Returns the groups whose vehicles each get their own orders."""
        return tuple(
            group
            for group, each in enumerate(self._drivers)
            if isinstance(each, FleetDriver) or (isinstance(each, LlmDriver) and not each.client.has_store)
        )

    def _meet_situations(self) -> dict[int, Observation]:
        """Give the table's new entries their fallbacks. Returns those that are to be asked about now."""
        table, new = self.engine.table, self.engine.unanswered
        met = dict(enumerate(observations(table.entries[new]), start=new.start)) if new.stop > new.start else {}
        if met:
            fallbacks = self.point.fallbacks([*met.values()])
            if any(each.action == UNANSWERED for each in fallbacks):
                raise ReplayMismatch("it meets a situation that the run never met")
            SetAnswers([*met], np.array(fallbacks, CHOICE), are_fallbacks=True).apply(self.engine)
        met = {entry: each for entry, each in met.items() if self._is_shared[each.group]}
        if not any(self._on_demand):
            return met
        self._unwanted |= {entry: met.pop(entry) for entry, each in [*met.items()] if self._on_demand[each.group]}
        wanted = table.entries["is_wanted"][[*self._unwanted]] if self._unwanted else ()
        return met | {entry: self._unwanted.pop(entry) for entry in compress([*self._unwanted], wanted)}

    def _ask(self, wanted: dict[int, Observation]) -> None:
        if wanted:
            waiting = self._waiting([*wanted]) if self.llms else None
            self._open |= zip(self.point.ask(wanted.values(), waiting), wanted, strict=True)

    def _waiting(self, entries: list[int]) -> list[float]:
        """How many vehicles wait for each. A situation that is yet to come counts for less than one."""
        counts = self.engine.table.entries["waiting"][entries].tolist()
        return [count or self._urgencies.get(entry, 0) for entry, count in zip(entries, counts, strict=True)]

    def _due(self) -> list[Inquiry[Choice]]:
        due = list(compress(self._open, self.engine.table.entries["is_due"][[*self._open.values()]]))
        for inquiry in due:
            self.point.hurry(inquiry, inquiry.waiting % HOLDS_UP_THE_CITY + HOLDS_UP_THE_CITY)
        return due

    def _land(self) -> None:
        if changed := [each for each in self.point.changes() if each in self._open]:
            self.point.land(changed)
            entries = [self._open.pop(each) if each.is_settled else self._open[each] for each in changed]
            SetAnswers(entries, np.array([each.answer for each in changed], CHOICE)).apply(self.engine)
