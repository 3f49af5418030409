"""One run of a scenario: it puts the engine, the decisions and their models together in a loop."""

import logging
import sys
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from trafficsim._util.cores import default_threads, thread_count
from trafficsim._util.progress import Progress, silent
from trafficsim.engine.engine import Engine
from trafficsim.engine.jit.codes import Barring, Status
from trafficsim.policies.decisions.decision import Hook
from trafficsim.policies.decisions.policy import Models, Observation
from trafficsim.policies.drivers.prompter import Prompter
from trafficsim.policies.drivers.reasons import audit, write_common_reasons
from trafficsim.policies.drivers.review import Tracer, review
from trafficsim.policies.kinds import groups_by_model
from trafficsim.results.counts import CountStations
from trafficsim.results.ending import Ending
from trafficsim.results.journal import Journal, first_routes
from trafficsim.results.record import RunRecord, Timing, read_inputs
from trafficsim.results.trajectories import Trajectories
from trafficsim.runtime.loop import Loop, Pacer, decisions_of, manoeuvres_in, policies_of
from trafficsim.scenarios.assembly import Assembly, compile_engine
from trafficsim.scenarios.groups import model_settings, with_model
from trafficsim.scenarios.schema.scenario import Scenario
from trafficsim.scenarios.tuned_models import read_tuning
from trafficsim.scheduler.client import ModelClient
from trafficsim.scheduler.faults import Unreachable
from trafficsim.scheduler.messages import Model
from trafficsim.scheduler.meter import BudgetSpent
from trafficsim.scheduler.store import user_store

NAMED_REJECTIONS = 5
DRIVING, WRITING_REASONS, CHECKING_REASONS = "Driving", "Writing reasons", "Checking reasons"
log = logging.getLogger("trafficsim")


class Run:
    """Making one checks all of the input, quickly. `start` does the slow part: download, compile, routing."""

    SHARED_WITH_FORKS = ("_model", "_assembly", "_inputs")

    def __init__(
        self,
        name: str,
        scenario: Scenario,
        *,
        functions: Mapping[str, Callable[..., Any]] | None = None,
        model_object: Model | None = None,
        store: Path | None = None,
        assembly: Assembly | None = None,
        threads: int | None = None,
        progress: Progress = silent,
        check_cancelled: Callable[[], None] = lambda: None,
    ) -> None:
        """`functions`, by their decisions' names, `model_object` and `store` stand in for the scenario's own.

        So does `assembly`, with which the run can't be saved.
        `check_cancelled` is called now and then, from any thread, and may raise `CancelledError`.
        """
        threads = thread_count(threads)
        self.name, self.scenario, self.timing = name, scenario, Timing()
        self._store = (store or user_store()) if scenario.driver.cache else None
        self.cancelled = threading.Event()  # another thread's way to interrupt
        self._model, self._threads, self._progress = model_object, threads, progress
        self._clients, self._outside_check = list[ModelClient](), check_cancelled
        with self.timing.add("setup_s"):
            self._assembly = assembly or Assembly.of(scenario)
            self.decisions = decisions_of(self._assembly)
            self.manoeuvres = manoeuvres_in(self.decisions)
            for decision in self.decisions.values():
                decision.load((functions or {}).get(decision.name))
            if groups_by_model(scenario):
                self.manoeuvres.prompter = Prompter(scenario)  # which checks the wording
            self._inputs = [] if assembly else read_inputs(scenario)

    def start(self, *, rehearsal: bool = False, paced: bool = True, folder: Path | None = None) -> None:
        """In a rehearsal, situations are what a model would get, but none is asked, and no clock is kept to.

        Unless it is `paced`, the caller keeps the realtime clock. Growing tables go to temporary files in `folder`.
        """
        models = self._compile_and_open({} if rehearsal else groups_by_model(self.scenario))
        scenario, is_realtime = self.scenario, self.scenario.clock.mode == "realtime" and not rehearsal
        with self.timing.add("setup_s"):
            policies = policies_of(self.decisions, models)
            options, llms = self.manoeuvres.engine_options(rehearsal=rehearsal), self.manoeuvres.llms
            journal = Journal(options, [*policies], folder)
            planner = None
            if models and scenario.instructed_trips:
                from trafficsim.runtime.instructed_trips import InstructedTripPlanner  # which imports its agent

                planner = InstructedTripPlanner(self._assembly, llms[0].client, journal.plans)
            assembly = self._assembly.with_routes(first_routes(journal.plans))
            self.engine = engine = assembly.engine(options, threads=self._threads or default_threads(), spool=folder)
        _name_rejected_trips(engine)
        self.ending, self.loop = Ending(engine, scenario), Loop(assembly, engine, journal)
        self.record = record = RunRecord(
            self.name, scenario, self._inputs, engine, journal, self.decisions, llms, self.timing, assembly
        )
        record.tunings = {each.name: tuning for each in models if (tuning := read_tuning(scenario, each.name))}
        is_traced = llms and llms[0].groups and scenario.review.trips
        self._tracer = Tracer(engine, scenario, llms[0].groups) if is_traced else None
        self._pacer = Pacer(engine, scenario.clock.speed, self._check_cancelled) if is_realtime and paced else None
        if scenario.output.trajectories_every_s and not rehearsal:
            record.trajectories = Trajectories(engine, scenario, folder)
        if assembly.counts is not None:
            record.count_stations = CountStations(engine, assembly.counts)
        if planner:
            planner.start(self.loop, waits=not is_realtime)
            record.instructed_trips = planner.report
        hooks: list[Hook | None] = [record.trajectories, record.count_stations, self._tracer, self._pacer, planner]
        self.loop.hooks += filter(None, hooks)
        self.loop.add_decisions(policies, waits=not is_realtime)
        self.loop.on_stop, self.manoeuvres.give_orders = self._report_driving, self.loop.give

    def step(self, ticks: int = sys.maxsize) -> None:
        """Runs this many ticks, or by default to the end."""
        engine, pacer, until_tick = self.engine, self._pacer, self.engine.tick + ticks
        if not ticks or self.ending.is_over:
            return
        try:
            with self.timing.add("loop_s"):
                self._report_driving()
                if pacer:
                    pacer.resume()
                while engine.tick < (stop_tick := min(until_tick, self.ending.next_stop_s())):
                    self.loop.run_until(stop_tick)
                if self.ending.is_over:
                    for hook in self.loop.hooks:
                        hook.finish()
        finally:
            self.record.unanswered = self.manoeuvres.unanswered
            self.record.missed_deadlines = pacer.missed_deadlines if pacer else None
            if self.record.trajectories:
                self.record.trajectories.sample_if_due()

    def follow_up(self, *, reasons: bool = True) -> None:
        """Asks for reasons and the audit, which no decision waits for. A spent budget or an outage cuts this short."""
        record, llm, scenario = self.record, self.record.llm, self.scenario
        if llm is None:
            return
        try:
            with self.timing.add("reasons_s"):
                used = llm.uses(self.engine)
                if llm.groups and (scenario.review.questions or self._tracer):
                    record.review = review(llm, used, self._tracer, scenario, partial(self._report, CHECKING_REASONS))
                for each in record.llms if reasons else ():
                    its_uses = used if each is llm else each.uses(self.engine)
                    write_common_reasons(each, its_uses, partial(self._report, WRITING_REASONS))
                for decision in self.decisions.values() if reasons else ():
                    decision.write_reasons(partial(self._report, WRITING_REASONS))
                if scenario.cost.audit:
                    record.audit = audit(llm, scenario.cost.audit, scenario.seed)
        except BudgetSpent as spent:
            record.cut_short_by = spent
            log.warning("%s Some reasons, or the audit, are left out.", spent)
        except Unreachable as fault:
            record.cut_short_by = fault
            log.warning("The model can't be reached, so some reasons, or the audit, are left out.")

    def close(self) -> None:
        self.cancelled.set()
        with ExitStack() as stack:
            for client in self._clients:
                stack.callback(client.close)

    def open_models(self, shares: Mapping[str | None, tuple[int, ...]]) -> Models:
        """Opens each named model, or for None `llm.model`, for the groups that it drives. They share one budget."""
        models = Models()
        for name, groups in shares.items():
            client = ModelClient(
                model_settings(self.scenario, name),
                store=self._store,
                model=None if name else self._model,
                threads=self._threads,
                progress=self._report,
                check_cancelled=self._check_cancelled,
            )
            self._clients.append(client)
            models[client] = groups
            client.meter.share_budget_with(next(iter(models)).meter)
            self.scenario = self.scenario if name else with_model(self.scenario, client.name)  # a server may choose
        return models

    def _compile_and_open(self, shares: Mapping[str | None, tuple[int, ...]]) -> Models:
        """On a first run, the engine compiles while the models are downloaded and converted."""

        def compile_() -> None:
            with self.timing.add("compile_s"):
                compile_engine(
                    self._report,
                    with_navigation=bool(self._assembly.navigator),
                    with_log=bool(self.scenario.output.intervals_s),
                    with_planner=self.scenario.navigator.is_learned,
                )

        if not shares:
            compile_()
            return Models()
        with ThreadPoolExecutor(1, "trafficsim-compiler") as thread:
            compiling = thread.submit(compile_)
            try:
                models = self.open_models(shares)
                prompter = self.manoeuvres.prompter
                for client, groups in models.items():
                    examples = [prompter.question(prompter.describe(Observation(0)))] if groups else []
                    client.warm_up(
                        examples, wait=self.scenario.clock.mode == "realtime"
                    )  # a clock that won't wait later
                compiling.result()
            except BaseException:
                self.cancelled.set()  # which ends the compile
                raise
        return models

    def _report_driving(self) -> None:
        self._report(DRIVING, min(self.engine.tick, self.scenario.duration_s), self.scenario.duration_s)

    def _report(self, stage: str, done: float, total: float | None) -> None:
        self._check_cancelled()
        self._progress(stage, done, total)

    def _check_cancelled(self) -> None:
        self._outside_check()
        if self.cancelled.is_set():
            raise CancelledError


def _name_rejected_trips(engine: Engine) -> None:
    trips, junctions = engine.trip_rows, engine.city.junction_names
    rejected = np.flatnonzero((trips["status"] == Status.REJECTED) & (trips["barring"] != Barring.CANCELLED))
    if len(rejected):
        ends = zip(trips["origin"][rejected], trips["destination"][rejected], strict=True)
        named = ", ".join(
            f"trip {number} ({junctions[origin]} to {junctions[destination]})"
            for number, (origin, destination) in zip(rejected[:NAMED_REJECTIONS], ends, strict=False)
        )
        more = f" and {len(rejected) - NAMED_REJECTIONS:,} more" if len(rejected) > NAMED_REJECTIONS else ""
        log.warning("No route exists for %s%s. Such trips count as rejected.", named, more)
