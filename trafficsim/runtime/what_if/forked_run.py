"""A run that follows a run folder's journal, but for its changes and whatever comes of them."""

from collections import deque
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from trafficsim._util.cores import default_threads
from trafficsim.engine.commands import HandChecks, PickRoutes, PlainCommand, RatePhases
from trafficsim.errors import InputError
from trafficsim.policies.decisions.decision import Hook
from trafficsim.policies.decisions.point import DecisionPoint
from trafficsim.policies.drivers.changes import ChangedTrips, ForkChange
from trafficsim.policies.drivers.choices import observations
from trafficsim.policies.drivers.usage import uses
from trafficsim.policies.kinds import groups_by_model
from trafficsim.policies.routes.decision import RouteChoices
from trafficsim.policies.signals.decision import NO_CONTROLLER, signals_in
from trafficsim.results.counts import CountStations
from trafficsim.results.ending import Ending
from trafficsim.results.journal import Journal
from trafficsim.results.record import RunRecord, Timing, read_inputs
from trafficsim.results.trajectories import Trajectories
from trafficsim.runtime.loop import Loop, decisions_of, manoeuvres_in
from trafficsim.runtime.what_if.answers import ForkDriver, ForkPolicy, RecordedPicks
from trafficsim.runtime.what_if.deciders import Deciders
from trafficsim.runtime.what_if.parting import parting
from trafficsim.runtime.what_if.situations import SituationNames
from trafficsim.runtime.what_if.watching import LastTick, WatchedReplay


class ForkedRun(Hook):
    """As a hook, it gives the original's commands and the orders of per-vehicle drivers."""

    def __init__(
        self,
        original: WatchedReplay,
        deciders: Deciders,
        changes: Sequence[ForkChange],
        threads: int | None,
        spool: Path | None,
    ) -> None:
        """The original is at its start. If it is itself a fork, its changes hold here too."""
        self._original, self._deciders, recorded = original, deciders, original.journal
        assembly, scenario, self._commands = deciders.assembly, deciders.scenario, deque(recorded.commands)
        self.engine = engine = assembly.engine(recorded.options, threads=threads or default_threads(), spool=spool)
        self._decisions, self._ending = decisions_of(assembly), Ending(engine, scenario)
        active = [decision for decision in self._decisions.values() if decision.is_on]
        self._journal = journal = Journal(recorded.options, active, spool)
        journal.plans, journal.changes = [*recorded.plans], [*recorded.changes, *changes]
        self._loop, inputs = Loop(assembly, engine, journal), read_inputs(scenario, original.folder)
        name = original.recorded["scenario"]
        self.record = record = RunRecord(
            name, scenario, inputs, engine, journal, self._decisions, deciders.llms, Timing(), assembly
        )
        record.prompter = deciders.prompter if groups_by_model(scenario) else None
        record.trajectories = Trajectories(engine, scenario, spool) if scenario.output.trajectories_every_s else None
        record.count_stations = None if assembly.counts is None else CountStations(engine, assembly.counts)
        self._loop.hooks += filter(None, [self, record.trajectories, record.count_stations])

        manoeuvres, names = manoeuvres_in(self._decisions), SituationNames(lambda: deciders.prompter)
        self._driver = ForkDriver(engine, original, manoeuvres, deciders)
        by_tick = sorted(journal.changes, key=lambda each: each.tick)
        self._driver.changes = [(each, names.test(each)) for each in by_tick if each.situation]
        self._superseded: tuple[type[PlainCommand], ...] = ()  # the original's commands that no longer apply
        self._routes = cast(RouteChoices, self._decisions[RouteChoices.name])
        if self._routes.learned:  # it remembers its earlier checks, so it works from the start
            self._routes.load(None)
            self._superseded += (HandChecks,)
        self._policies: dict[str, ForkPolicy[Any]] = {}
        for decision in active:
            policy = self._driver if decision is manoeuvres else ForkPolicy(engine, original, decision, deciders)
            ordered = recorded.options.per_vehicle if decision is manoeuvres else ()
            by_group = [None if group in ordered else policy for group in range(engine.rules.groups)]
            decision.start(engine, DecisionPoint(engine, by_group, policy.fallback, waits=False))
            decision.give, self._policies[decision.name] = self._loop.give, policy
        self._changed_trips, self.last = ChangedTrips(engine, journal.changes), LastTick(engine)
        self._loop.hooks += [*active, self._changed_trips, self.last]

        self.parted: dict[str, Any] | None = None  # where
        self._picks, self._is_timed_as_recorded, self._refused = RecordedPicks(original.engine), False, 0

    @property
    def is_over(self) -> bool:
        """A fork of a run that was stopped early stops there too."""
        return self._ending.is_over or (self._original.recorded.get("partial", False) and self._original.is_over)

    def change_trip(self, change: ForkChange) -> None:
        """Call it before the `step` of the change's tick."""
        self._journal.changes.append(change)
        self._changed_trips.add(change)

    def step(self) -> None:
        """Runs one tick, which the original has just run, unless that is over."""
        if self._is_timed_as_recorded and self.engine.tick >= self._original.engine.tick:
            signals_in(self._decisions).own = NO_CONTROLLER
        with self.record.timing.add("loop_s"):
            self._loop.run_until(self.engine.tick + 1)
        if self.is_over:
            self.before_tick()  # a command may have come after the last tick
        if not self.parted and (parted := parting(self._original.last, self.last)):
            self.parted = parted
            self._stop_following()

    def before_tick(self) -> None:
        while self._commands and self._commands[0][0] <= self.engine.tick:
            if not isinstance(command := self._commands.popleft()[1], self._superseded):
                try:
                    self._loop.give(command)
                except InputError:  # as for a vehicle that is elsewhere by now
                    self._refused += 1

    def mid_tick(self) -> None:
        for group in self._original.journal.options.per_vehicle:
            self._driver.order(group, self._loop.give, has_parted=bool(self.parted))

    def close(self) -> None:
        """Completes the record, after the last tick."""
        record, asked = self.record, {(llm.client.name, text) for llm in self.record.llms for text in llm.exchanges}
        if record.trajectories:
            record.trajectories.sample_if_due()
        models, prompter, lines = self._deciders.model_names, record.prompter, []
        for model in dict.fromkeys(models.values()):
            assert prompter
            for use in uses(prompter, self.engine, [group for group in models if models[group] == model]):
                line = self._driver.transcript.get((model, prompter.question(use.description).text))
                if line and (model, use.description) not in asked:
                    counts = {"decisions": use.decisions, "vetoes": use.vetoes, "rule_actions": dict(use.rule_actions)}
                    lines.append(line | {"from_store": True} | counts)
        record.recorded_questions = lines

    def stand_ins(self) -> dict[str, Any]:
        """What the original's journal couldn't settle."""
        entries, new = self.engine.entries, {name: [*each.new.values()] for name, each in self._policies.items()}
        used = {*observations(entries[entries["decisions"] > 0])}
        new[manoeuvres_in(self._decisions).name] = [own for each, own in self._driver.new.items() if each in used]
        return {
            "new_questions": {name: len(each) for name, each in new.items()},
            "left_to_fallback": {name: each.count(False) for name, each in new.items()},
            "fallback": self._deciders.fallback.name,
            "routes_kept": self._picks.missing,
            "lights_as_recorded": self._is_timed_as_recorded,
            "commands_refused": self._refused,
        }

    def _stop_following(self) -> None:
        """A user's navigator or controller is in the journal as its picks for the original's traffic."""
        given, names = {type(command) for _, command in self._original.journal.commands}, self._deciders.names
        routes, signals = self._routes, signals_in(self._decisions)
        if routes.is_on and not routes.learned:
            self._superseded += (PickRoutes,)
            routes.load(None) if self._deciders.can_ask(names[routes.name]) else routes.rate_with(self._picks)
        if RatePhases in given and self._deciders.can_ask(names[signals.name]):
            self._superseded += (RatePhases,)
            signals.load(None)
        else:
            self._is_timed_as_recorded = RatePhases in given
