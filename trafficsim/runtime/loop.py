"""The one loop that advances an engine, for runs, replays and environments alike, and its realtime clock."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, cast

from trafficsim._util.interrupts import ctrl_c_held
from trafficsim._util.iterators import Repeatable
from trafficsim.engine.commands import GiveOrders, PlainCommand
from trafficsim.engine.engine import Engine
from trafficsim.policies.decisions.decision import NEVER, Decision, Hook
from trafficsim.policies.decisions.point import DecisionPoint
from trafficsim.policies.decisions.policy import Models, Policy
from trafficsim.policies.drivers.decision import Manoeuvres
from trafficsim.policies.drivers.function import FunctionDriver
from trafficsim.policies.kinds import KINDS
from trafficsim.results.journal import Journal
from trafficsim.scenarios.assembly import Assembly, EngineOptions

UPDATES_AT_ONCE = 2_000_000  # a kernel call this long still hears Ctrl-C in time
Decisions = dict[str, Decision[Any]]  # by name
LONGEST_SLEEP_S = 0.1


class Loop:
    """Each tick has the scenario's events first, then any other commands, then each hook in turn."""

    def __init__(self, assembly: Assembly, engine: Engine, journal: Journal | None = None) -> None:
        self.engine, self._journal = engine, journal
        self.hooks: list[Hook] = []
        self.on_stop: Callable[[], None] = lambda: None  # mid-tick too; it may raise
        self._events = Repeatable(partial(assembly.schedule.commands, len(engine.bars)))
        self._next_event, self._stop_tick = next(self._events, None), 0

    @classmethod
    def of_functions(
        cls,
        assembly: Assembly,
        drivers: Sequence[FunctionDriver],
        fallback: FunctionDriver,
        options: EngineOptions | None = None,
        threads: int = 1,
    ) -> "Loop":
        """Makes a loop with a function as each group's driver, and with no model or journal."""
        loop, decisions = cls(assembly, assembly.engine(options, threads=threads)), decisions_of(assembly)
        manoeuvres_in(decisions).use(drivers, fallback)
        for name in decisions.keys() - {Manoeuvres.name}:
            decisions[name].load(None)
        loop.add_decisions(policies_of(decisions, Models()))
        return loop

    def add_decisions(self, policies: Mapping[Decision[Any], Sequence[Policy[Any] | None]], waits: bool = True) -> None:
        for decision, by_group in policies.items():
            decision.start(self.engine, DecisionPoint(self.engine, by_group, decision.fallback, waits=waits))
            decision.give = self.give
            self.hooks.append(decision)

    def give(self, command: PlainCommand | GiveOrders) -> None:
        """Apply a command that follows neither from the scenario nor from a decision's answers, and journal it."""
        if not isinstance(command, GiveOrders):
            self._begin_tick()
        command.apply(self.engine)
        if self._journal:
            self._journal.note(self.engine, command)

    def run_until(self, until_tick: int) -> None:
        while self.engine.tick < until_tick:
            if not self.run_to_answers(until_tick):
                self.engine.mark_answered()

    def run_to_answers(self, until_tick: int) -> bool:
        """Run to the next stop. Returns False if that is mid-tick, when the caller may still give orders."""
        engine = self.engine
        if engine.is_between_ticks:
            ticks_at_once = 1 + UPDATES_AT_ONCE // (len(engine.bodies) + 10_000)
            self._stop_tick = min(self._begin_tick(), engine.tick + ticks_at_once)
            for hook in self.hooks:
                hook.before_tick()
        stop_tick = min(self._stop_tick, until_tick, *(hook.next_tick() for hook in self.hooks))
        is_there = engine.advance(max(stop_tick, engine.tick + 1))
        for hook in self.hooks if is_there else ():
            hook.after_tick()
        self.on_stop()
        for hook in () if is_there else self.hooks:
            hook.mid_tick()
        return is_there

    def next_stop_tick(self) -> int:
        """Until then, the engine may be advanced without this loop. Then call `take_stop`."""
        event_tick = self._next_event[0] if self._next_event else NEVER
        hook_ticks = (hook.next_tick() for hook in self.hooks)
        return min(self.engine.next_stop_tick(), event_tick, *hook_ticks) if self.engine.tick else 0

    def take_stop(self) -> None:
        """Runs one tick, or the rest of one, after the engine was advanced without this loop."""
        for hook in self.hooks if self.engine.is_between_ticks else ():
            hook.after_tick()
        self.run_until(self.engine.tick + 1)

    def _begin_tick(self) -> int:
        """Plan this tick's trips, and give its events. Returns the tick when that must next be done."""
        next_tick = self.engine.begin_tick()
        while self._next_event and self._next_event[0] <= self.engine.tick:
            with ctrl_c_held():
                self._next_event[1].apply(self.engine)
                self._next_event = next(self._events, None)
        return min(next_tick, self._next_event[0] if self._next_event else NEVER)


def decisions_of(assembly: Assembly) -> Decisions:
    return {kind.name: kind(assembly) for kind in KINDS}


def manoeuvres_in(decisions: Decisions) -> Manoeuvres:
    return cast(Manoeuvres, decisions[Manoeuvres.name])


def policies_of(decisions: Decisions, models: Models) -> dict[Decision[Any], Sequence[Policy[Any] | None]]:
    """Returns the policies of each decision that is on."""
    return {decision: decision.policies(models) for decision in decisions.values() if decision.is_on}


class Pacer(Hook):
    """Keeps the realtime clock. A tick that ends late is counted, and later ones don't hurry to catch up."""

    def __init__(self, engine: Engine, speed: float, check_cancelled: Callable[[], None]) -> None:
        self._engine, self._tick_s, self._check_cancelled = engine, 1 / speed, check_cancelled
        self._deadline_s = 0.0
        self.missed_deadlines = 0

    def resume(self) -> None:
        """Time that passed while nobody was stepping doesn't count."""
        self._deadline_s = time.monotonic()

    def next_tick(self) -> int:
        return self._engine.tick + 1

    def after_tick(self) -> None:
        self._deadline_s += self._tick_s
        if time.monotonic() > self._deadline_s:
            self.missed_deadlines += 1
            self.resume()
        while (left_s := self._deadline_s - time.monotonic()) > 0:
            self._check_cancelled()
            time.sleep(min(left_s, LONGEST_SLEEP_S))
