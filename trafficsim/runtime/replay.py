"""Replays a run from its folder alone. No driver, model or user's code takes part."""

import logging
import os
from collections import deque
from typing import Any

import numpy as np

from trafficsim._util.cores import default_threads
from trafficsim._util.paths import user_path
from trafficsim._util.progress import Progress, silent
from trafficsim.engine.commands import GiveOrders
from trafficsim.errors import InputError, ReplayMismatch, TrafficsimError
from trafficsim.policies.decisions.decision import NEVER, Decision, Hook
from trafficsim.policies.decisions.point import DecisionPoint, LoggedPolicy
from trafficsim.policies.drivers.changes import ChangedTrips
from trafficsim.policies.drivers.decision import Manoeuvres
from trafficsim.results.ending import Ending
from trafficsim.results.folder_reader import read_scenario, read_summary
from trafficsim.results.journal import first_routes
from trafficsim.results.journal_reader import JournalReader
from trafficsim.results.metrics import reports, scores
from trafficsim.results.record import Timing, package_versions
from trafficsim.revisions import REVISION
from trafficsim.runtime.loop import Loop, decisions_of
from trafficsim.scenarios.assembly import Assembly, compile_engine
from trafficsim.scenarios.groups import groups_of
from trafficsim.scenarios.schema.scenario import Scenario

REPLAYING = "Replaying"
log = logging.getLogger("trafficsim")


class _JournalPlayer(Hook):
    """Gives a journal's commands and orders again, and stops the loop for its answers."""

    def __init__(self, loop: Loop, journal: JournalReader, groups: int) -> None:
        self._loop, self._engine, self._journal, self._groups = loop, loop.engine, journal, groups
        self._commands, self._orders = deque(journal.commands), journal.orders()
        self._policies: list[LoggedPolicy[Any]] = []

    def start(self, decision: Decision[Any]) -> None:
        policy = LoggedPolicy(self._engine, self._journal.logs[decision.name], decision.no_answer)
        ordered = self._journal.options.per_vehicle if isinstance(decision, Manoeuvres) else ()
        by_group = [None if group in ordered else policy for group in range(self._groups)]
        decision.start(self._engine, DecisionPoint(self._engine, by_group, policy.fallback, waits=False))
        decision.give = self._loop.give
        self._loop.hooks.append(decision)
        self._policies += [policy] * isinstance(decision, Manoeuvres)  # the others ask when they need an answer

    def next_tick(self) -> int:
        ticks = [policy.next_tick for policy in self._policies] + [self._commands[0][0] if self._commands else None]
        return min((tick for tick in ticks if tick is not None), default=NEVER)

    def before_tick(self) -> None:
        while self._commands and self._commands[0][0] <= self._engine.tick:
            try:
                self._loop.give(self._commands.popleft()[1])
            except InputError as error:
                raise ReplayMismatch(f"a command is refused ({str(error).removesuffix('.')})") from None

    def mid_tick(self) -> None:
        engine = self._engine
        for group in self._journal.options.per_vehicle:
            if len(slots := engine.deciding_slots(group)):
                orders = next(self._orders, None)
                places = orders.places(len(slots)) if orders and orders[:2] == (engine.tick, group) else None
                if orders is None or places is None:
                    raise ReplayMismatch("it has other vehicles to give orders to")
                by_trip = slots[np.argsort(engine.bodies["trip"][slots])]
                self._loop.give(GiveOrders(group, by_trip, orders.choices, places))


class Replay:
    def __init__(
        self,
        folder: str | os.PathLike[str],
        progress: Progress = silent,
        threads: int | None = None,
        scenario: Scenario | None = None,
    ) -> None:
        """A caller that has the run's `scenario` can give it, so that a map that is loaded isn't read again."""
        self.folder, self._progress, self._threads, self._timing = user_path(folder), progress, threads, Timing()
        with self._timing.add("setup_s"):
            self.recorded = read_summary(self.folder)
            self.scenario, self.journal = scenario or read_scenario(self.folder), JournalReader(self.folder)
            assembly, self._groups = Assembly.of(self.scenario), len(groups_of(self.scenario))
            if not set(self.journal.options.per_vehicle) <= set(range(self._groups)):
                raise self._difference("its journal has a group that its scenario hasn't")
            roads = len(assembly.city.network.roads)
            for plan in self.journal.plans:
                if plan.instruction >= len(self.scenario.instructed_trips) or max(plan.roads, default=0) >= roads:
                    raise self._difference("it has a route for a trip, or by a road, that its scenario hasn't")
            self.assembly = assembly.with_routes(first_routes(self.journal.plans))
        with self._timing.add("compile_s"):
            is_logged = bool(self.scenario.output.intervals_s)
            compile_engine(progress, with_navigation=bool(self.assembly.navigator), with_log=is_logged)
        self.rewind()

    def rewind(self) -> None:
        with self._timing.add("setup_s"):
            self.engine = self.assembly.engine(self.journal.options, threads=self._threads or default_threads())
        self._ending, self._loop = Ending(self.engine, self.scenario), Loop(self.assembly, self.engine)
        self.decisions = decisions_of(self.assembly)
        self._player = _JournalPlayer(self._loop, self.journal, self._groups)
        self._loop.hooks.append(self._player)
        for decision in self.decisions.values():
            if decision.is_on:
                self._player.start(decision)
        if self.journal.changes:
            self._loop.hooks.append(ChangedTrips(self.engine, self.journal.changes))

    def earliest_end_s(self) -> int:
        return min(int(self.recorded["simulated_s"]), self._ending.next_stop_s())

    @property
    def is_over(self) -> bool:
        return self.engine.tick >= self.earliest_end_s()

    def check(self) -> None:
        """Raises unless the finished replay has the run's state hash."""
        if (found := self.engine.state_hash()) != self.recorded["state_hash"]:
            raise self._difference(f"it ends with the state hash {found}, not {self.recorded['state_hash']}")
        if self.recorded["engine_revision"] != self.scenario.revision:
            log.warning("%s This run didn't meet the difference.", self._other_engine())

    def run(self) -> dict[str, Any]:
        """The run's summary, with every score worked out afresh."""
        with self._timing.add("loop_s"):
            self.advance(self.recorded["simulated_s"])
        self.check()
        nothing_asked = dict.fromkeys(("calls", "prompt_tokens", "completion_tokens", "unreadable_replies"), 0)
        nothing_paid = dict.fromkeys(("money", "latency_s", "answers_per_s", "audit"))
        return {
            **self.recorded,
            "style": self.scenario.style.name,
            "signal_controller": self.scenario.signals.controller,
            **scores(self.engine, self.scenario),
            **reports(self.engine, self.assembly, self.decisions.values()),
            "model": self.recorded["model"] | nothing_asked | nothing_paid,
            "other_models": [each | nothing_asked | nothing_paid for each in self.recorded["other_models"]],
            "timing": self._timing.report(self.engine),
        }

    def advance(self, until_tick: int) -> None:
        self._loop.on_stop = lambda: self._progress(REPLAYING, self.engine.tick, until_tick)
        try:
            while self.engine.tick < (stop_tick := min(until_tick, self.earliest_end_s())):
                self._loop.run_until(stop_tick)
            if self.is_over:  # a command may have come after the last tick
                self._player.before_tick()
        except ReplayMismatch as symptom:
            raise self._difference(f"at {self.engine.tick:,} s {symptom}") from None

    def _difference(self, symptom: str) -> TrafficsimError:
        made_with, here = self.recorded["packages"], package_versions()
        others = [
            f"{name} {made_with[name]} (here {here.get(name)})"
            for name in made_with
            if made_with[name] != here.get(name)
        ]
        if self.recorded["engine_revision"] != self.scenario.revision:
            cause = f"{self._other_engine()} Install that release to replay it."
        else:
            cause = (
                f"It was made by trafficsim {self.recorded['version']}, whose engine should behave as this one does. "
            )
            cause += "Its files may have been changed"
            cause += f", or it may matter that it had {', '.join(others)}." if others else "."
        return TrafficsimError(f"The replay of {self.folder} differs from the run: {symptom}. {cause}")

    def _other_engine(self) -> str:
        return (
            f"The run was made by trafficsim {self.recorded['version']}, whose engine behaves differently: "
            f"it is revision {self.recorded['engine_revision']}, and this is {REVISION}."
        )
