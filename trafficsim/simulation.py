"""The one loop that joins the engine, the drivers and the scheduler."""

import logging
import os
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from trafficsim._cores import default_threads
from trafficsim._dispatch.asking import OwnDispatcher, SharedDispatcher
from trafficsim._dispatch.base import Dispatcher
from trafficsim._dispatch.immediate import FleetDispatcher, FunctionDispatcher
from trafficsim._dispatch.pacer import Pacer
from trafficsim._models import in_process, open_model, through_redis
from trafficsim._progress import Progress, silent
from trafficsim.engine.codes import Status
from trafficsim.engine.engine import Engine
from trafficsim.errors import InputError
from trafficsim.policies.builtin import BUILTIN
from trafficsim.policies.fleet import FleetDriver
from trafficsim.policies.follow_up import audit, write_reasons
from trafficsim.policies.function import FunctionDriver
from trafficsim.policies.llm import LlmDriver
from trafficsim.policies.prompter import Prompter
from trafficsim.policies.selection import LLM, fallback_driver, function_name, python_driver
from trafficsim.results.journal import Journal
from trafficsim.results.record import RunRecord, Timing, read_inputs
from trafficsim.scenarios.assembly import Assembly, EngineOptions, compile_engine
from trafficsim.scenarios.loading import load_scenario
from trafficsim.scheduler.faults import Unreachable
from trafficsim.scheduler.messages import Model
from trafficsim.scheduler.meter import Budget, BudgetSpent

UPDATES_AT_ONCE = 2_000_000  # a kernel call this long still hears Ctrl-C in time
NAMED_REJECTIONS = 5
COMPILING, DRIVING, WRITING_REASONS = "Compiling the engine", "Driving", "Writing reasons"
Driver = FunctionDriver | FleetDriver | LlmDriver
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
            if scenario.driver.name == self._fallback.name and self._fallback.name in BUILTIN:
                self._recipe = self._fallback  # so that it works each answer out once
            self._inputs = read_inputs(scenario)

    def start(self, *, rehearsal: bool = False, folder: Path | None = None) -> None:
        """In a rehearsal, situations are what a model would get, whoever drives, and no clock is kept to.

        What piles up during the run goes to nameless files in `folder`.
        """
        driver = self.llm_driver(self._recipe) if isinstance(self._recipe, Prompter) else self._recipe
        with self.timing.add("compile_s"):
            self._report(COMPILING, 0, None)
            compile_engine()
            self._report(COMPILING, 1, 1)
        with self.timing.add("setup_s"):
            options = self._engine_options(driver, rehearsal)
            self.engine = self._assembly.engine(options, threads=self._threads or default_threads(), spool=folder)
        _name_rejected_trips(self.engine)
        journal, clock = Journal(self.engine, options, folder), self.scenario.clock
        self._pacer = Pacer(clock.speed, self._heed) if clock.mode == "realtime" and not rehearsal else None
        self._dispatcher = self._dispatcher_for(driver, journal)
        llm = driver if isinstance(driver, LlmDriver) else None
        self.record = RunRecord(self.name, self.scenario, self._inputs, self.engine, journal, llm, self.timing)

    def step(self, ticks: int) -> None:
        engine, pacer, duration_s = self.engine, self._pacer, self.scenario.duration_s
        until_tick = min(engine.tick + ticks, duration_s)
        if engine.tick == until_tick:
            return
        try:
            with self.timing.add("loop_s"):
                self._report(DRIVING, engine.tick, duration_s)
                if pacer:
                    pacer.resume()
                while engine.tick < until_tick:
                    self._advance(min(until_tick, engine.tick + (1 if pacer else ticks_at_once(engine))))
                    if pacer:
                        pacer.end_tick()
                if engine.tick == duration_s:
                    self._dispatcher.finish()
        finally:
            self.record.unanswered = self._dispatcher.unanswered
            self.record.missed_deadlines = pacer.missed_deadlines if pacer else None

    def follow_up(self, *, reasons: bool = True) -> None:
        """Ask what no decision waits for: reasons, and the audit. A spent budget or an outage only cuts this short."""
        llm, scenario = self.record.llm, self.scenario
        if llm is None:
            return
        try:
            with self.timing.add("reasons_s"):
                if reasons:
                    write_reasons(llm, self.engine.entries, lambda *done: self._report(WRITING_REASONS, *done))
                if scenario.cost.audit:
                    self.record.audit = audit(llm, scenario.cost.audit, scenario.seed)
        except BudgetSpent as spent:
            log.warning("%s Some reasons, or the audit, are left out.", spent)
        except Unreachable:
            log.warning("The model can't be reached, so some reasons, or the audit, are left out.")

    def close(self) -> None:
        self.cancelled.set()
        self._resources.close()

    def llm_driver(self, prompter: Prompter) -> LlmDriver:
        scenario = self.scenario
        if scenario.redis.url and not self._model:
            name, model, queue = through_redis(scenario.llm, scenario.server, scenario.redis)
        else:
            opened = self._model or open_model(scenario.llm, scenario.server, self._threads, self._report)
            name, model, queue = in_process(opened, scenario.server, self._resources)
        self.scenario = scenario.model_copy(update={"llm": scenario.llm.model_copy(update={"model": name})})
        budget = Budget(**scenario.cost.model_dump(exclude={"audit"}))
        driver = LlmDriver(prompter, model, queue, cache=scenario.driver.cache, budget=budget, heed=self._heed)
        self._resources.callback(driver.service.close)
        return driver

    def _advance(self, until_tick: int) -> None:
        self._dispatcher.land()
        while not self.engine.advance(until_tick):
            self._report(DRIVING, self.engine.tick, self.scenario.duration_s)
            self._dispatcher.answer()
            self.engine.mark_answered()
        self._report(DRIVING, self.engine.tick, self.scenario.duration_s)

    def _engine_options(self, driver: Driver, rehearsal: bool) -> EngineOptions:
        by_model, llm = isinstance(driver, LlmDriver), self.scenario.llm
        reads_memory = by_model or rehearsal or not {driver.name, self._fallback.name} <= BUILTIN.keys()
        return EngineOptions(
            memory=reads_memory or self.scenario.clock.wait_ticks > 0,  # a new memory starts a new wait for all alike
            quotes=by_model and llm.quote_reasons,
            view=(by_model or rehearsal) and llm.view,
            per_vehicle=not driver.cache if isinstance(driver, LlmDriver) else isinstance(driver, FleetDriver),
        )

    def _dispatcher_for(self, driver: Driver, journal: Journal) -> Dispatcher:
        common = self.engine, journal, self._fallback
        if isinstance(driver, LlmDriver):
            return (SharedDispatcher if driver.cache else OwnDispatcher)(*common, driver, waits=not self._pacer)
        if isinstance(driver, FleetDriver):
            return FleetDispatcher(*common, driver)
        return FunctionDispatcher(*common, driver)

    def _report(self, stage: str, done: float, total: float | None) -> None:
        self._heed()
        self._progress(stage, done, total)

    def _heed(self) -> None:
        if self.cancelled.is_set():
            raise CancelledError


def ticks_at_once(engine: Engine) -> int:
    return 1 + UPDATES_AT_ONCE // (len(engine.bodies) + 10_000)


def _name_rejected_trips(engine: Engine) -> None:
    trips, junctions = engine.trip_rows, engine.city.junction_names
    rejected = np.flatnonzero(trips["status"] == Status.REJECTED)
    if len(rejected):
        ends = zip(trips["origin"][rejected], trips["destination"][rejected], strict=True)
        named = ", ".join(
            f"trip {number} ({junctions[origin]} to {junctions[destination]})"
            for number, (origin, destination) in zip(rejected[:NAMED_REJECTIONS], ends, strict=False)
        )
        more = f" and {len(rejected) - NAMED_REJECTIONS:,} more" if len(rejected) > NAMED_REJECTIONS else ""
        log.warning("No route exists for %s%s. Such trips count as rejected.", named, more)
