"""The one loop that joins the engine, the drivers and the scheduler."""

import logging
import os
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError, Future, wait
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from trafficsim._progress import Progress, silent
from trafficsim.engine.codes import Source, Status
from trafficsim.engine.engine import Engine
from trafficsim.errors import InputError
from trafficsim.policies.builtin import BUILTIN
from trafficsim.policies.choices import Sighting
from trafficsim.policies.fleet import Fleet, FleetDriver
from trafficsim.policies.function import FunctionDriver
from trafficsim.policies.llm import LlmDriver
from trafficsim.policies.prompter import Prompter
from trafficsim.policies.selection import LLM, fallback_driver, function_name, python_driver
from trafficsim.results.record import RunRecord, Timing, read_inputs
from trafficsim.scenarios.assembly import Assembly, compile_engine
from trafficsim.scenarios.loading import load_scenario
from trafficsim.scheduler.messages import Answer, Model
from trafficsim.scheduler.meter import Budget, BudgetSpent

UPDATES_AT_ONCE = 2_000_000  # a kernel call this long still hears Ctrl-C in time
NAMED_REJECTIONS = 5
COMPILING, DRIVING, WRITING_REASONS = "Compiling the engine", "Driving", "Writing reasons"
log = logging.getLogger("trafficsim")


class Loop:
    """Making one checks all of the input, quickly. `start` does the slow part: download, compile, routing."""

    def __init__(
        self,
        source: str | os.PathLike[str],
        settings: Mapping[str, Any],
        *,
        function: Callable[..., Any] | None = None,
        model: Model | None = None,
        threads: int | None = None,
        progress: Progress = silent,
    ) -> None:
        """`function` drives in place of the scenario's driver, and `model` answers in place of its model."""
        if threads is not None and threads < 1:
            raise InputError(f"threads is {threads}, but should be 1 or more.")
        self.name, self.timing = Path(source).stem, Timing()
        self.cancelled = threading.Event()  # another thread's way to interrupt
        self._model, self._threads, self._progress = model, threads, progress
        self._resources = ExitStack()
        with self.timing.add("setup_s"):
            named = {"driver.name": function_name(function)} if function else {}
            self.scenario = scenario = load_scenario(source, {**settings, **named})
            self._assembly = Assembly.of(scenario)
            self._fallback = fallback_driver(scenario.driver.fallback)
            by_model = scenario.driver.name == LLM
            self._recipe = Prompter(scenario) if by_model else python_driver(scenario.driver.name, function)
            self._inputs = read_inputs(scenario)

    def start(self, *, as_for_model: bool = False) -> None:
        """`as_for_model` makes situations what a model would get, whoever drives."""
        self._driver: FunctionDriver | FleetDriver | LlmDriver
        self._driver = self.llm_driver(self._recipe) if isinstance(self._recipe, Prompter) else self._recipe
        llm = self._driver if isinstance(self._driver, LlmDriver) else None
        with self.timing.add("compile_s"):
            self._report(COMPILING, 0, None)
            compile_engine()
            self._report(COMPILING, 1, 1)
        with self.timing.add("setup_s"):
            per_vehicle = not llm.cache if llm else isinstance(self._driver, FleetDriver)
            for_model = as_for_model or llm is not None
            self.engine = self._assembly.engine(
                memory=for_model or not {self._driver.name, self._fallback.name} <= BUILTIN.keys(),
                view=for_model and self.scenario.llm.view,
                per_vehicle=per_vehicle,
            )
        _name_rejected_trips(self.engine)
        self.record = RunRecord(self.name, self.scenario, self._inputs, self.engine, llm, self.timing)

    def step(self, ticks: int) -> None:
        engine, duration_s = self.engine, self.scenario.duration_s
        until_tick = min(engine.tick + ticks, duration_s)
        with self.timing.add("loop_s"):
            self._report(DRIVING, engine.tick, duration_s)
            while engine.tick < until_tick:
                goal = min(until_tick, engine.tick + 1 + UPDATES_AT_ONCE // (len(engine.bodies) + 10_000))
                if not engine.advance(goal):
                    self._fill_table()
                    if engine.rules.per_vehicle:
                        self._give_orders()
                    engine.mark_answered()
                self._report(DRIVING, engine.tick, duration_s)

    def follow_up(self, *, reasons: bool = True) -> None:
        """Ask what no decision waits for: reasons, and the audit. A spent budget only cuts this short."""
        llm, scenario = self.record.llm, self.scenario
        if llm is None:
            return
        try:
            with self.timing.add("reasons_s"):
                if reasons:
                    llm.write_reasons(
                        self.engine.entries, lambda done, total: self._report(WRITING_REASONS, done, total)
                    )
                if scenario.cost.audit:
                    llm.audit(scenario.cost.audit, scenario.seed)
        except BudgetSpent as spent:
            log.warning("%s Some reasons, or the audit, are left out.", spent)

    def close(self) -> None:
        self.cancelled.set()
        self._resources.close()

    def _fill_table(self) -> None:
        table, new = self.engine.table, self.engine.unanswered
        sightings = self._sightings(table.entries[new])
        if not sightings:
            return
        table.fallbacks[new] = fallbacks = self._fallback.answer(sightings)
        if isinstance(self._driver, FunctionDriver):
            table.answers[new] = self._driver.answer(sightings)
        elif isinstance(self._driver, LlmDriver) and self._driver.cache:
            table.answers[new] = self._driver.answer(sightings, fallbacks)

    def _give_orders(self) -> None:
        engine, slots = self.engine, self.engine.deciding_slots()
        if not len(slots):
            return
        cars, orders = engine.bodies[slots], engine.traffic.orders
        entries = engine.table.entries[cars["entry"]]
        if isinstance(self._driver, FleetDriver):
            orders["action"][slots] = self._driver.actions(Fleet(engine.tick, cars["trip"], entries["situation"]))
            orders["source"][slots] = Source.DRIVER
        elif isinstance(self._driver, LlmDriver):  # with the cache off, each vehicle asks for itself
            sightings = self._sightings(entries)
            orders[slots] = self._driver.answer(sightings, self._fallback.answer(sightings))

    @staticmethod
    def _sightings(entries: Any) -> list[Sighting]:
        return [Sighting(situation, view, waiting) for situation, view, waiting, *_ in entries.tolist()]

    def llm_driver(self, prompter: Prompter) -> LlmDriver:
        model = self._model or (self._server_model() if self.scenario.server.url else self._embedded_model())
        self._resources.callback(model.close)
        workers = self.scenario.server.concurrency if self.scenario.server.url else 1
        budget = Budget(**self.scenario.cost.model_dump(exclude={"audit"}))
        driver = LlmDriver(
            prompter, model, cache=self.scenario.driver.cache, wait=self._wait, budget=budget, workers=workers
        )
        self._resources.callback(driver.service.close)
        return driver

    def _embedded_model(self) -> Model:
        from trafficsim.scheduler.embedded.model import EmbeddedModel  # slow to import

        return EmbeddedModel(self.scenario.llm.model, threads=self._threads, progress=self._report)

    def _server_model(self) -> Model:
        from trafficsim.scheduler.servers.connect import connect  # slow to import
        from trafficsim.scheduler.servers.endpoint import Endpoint

        llm = self.scenario.llm
        named = llm.model if "model" in llm.model_fields_set else None
        model = connect(Endpoint(model=named, **self.scenario.server.model_dump(exclude={"concurrency"})))
        self.scenario = self.scenario.model_copy(update={"llm": llm.model_copy(update={"model": model.endpoint.model})})
        return model

    def _wait(self, answers: Future[list[Answer]]) -> list[Answer]:
        """The lockstep clock: the city stands still until the model has answered."""
        while not wait([answers], timeout=0.1).done:
            self._heed_cancellation()
        return answers.result()

    def _report(self, stage: str, done: float, total: float | None) -> None:
        self._heed_cancellation()
        self._progress(stage, done, total)

    def _heed_cancellation(self) -> None:
        if self.cancelled.is_set():
            raise CancelledError


def _name_rejected_trips(engine: Engine) -> None:
    trips, junctions = engine.routes.trips, engine.city.junction_names
    rejected = np.flatnonzero(trips["status"] == Status.REJECTED)
    if len(rejected):
        ends = zip(trips["origin"][rejected], engine.routes.stops[trips["last_stop"][rejected]], strict=True)
        named = ", ".join(
            f"trip {number} ({junctions[origin]} to {junctions[destination]})"
            for number, (origin, destination) in zip(rejected[:NAMED_REJECTIONS], ends, strict=False)
        )
        more = f" and {len(rejected) - NAMED_REJECTIONS:,} more" if len(rejected) > NAMED_REJECTIONS else ""
        log.warning("No route exists for %s%s. Such trips count as rejected.", named, more)
