"""Notes what each vehicle decided in the last tick, of a replay or a fork."""

import os
from typing import Any

import numpy as np

from trafficsim._util.progress import Progress, silent
from trafficsim.engine.engine import Engine
from trafficsim.engine.jit.codes import ACTIONS, Source, Urgency, names
from trafficsim.engine.jit.kernel import Array, Records
from trafficsim.policies.decisions.decision import Hook
from trafficsim.policies.decisions.policy import Observation
from trafficsim.policies.drivers.choices import observations
from trafficsim.runtime.replay import Replay
from trafficsim.runtime.what_if.situations import facts_text

_SITUATION = ("facts", "memory", "surroundings", "quotes")


class LastTick(Hook):
    """`slots`, `trips`, `entries`, `actions` and `sources` have an item for each vehicle that had a situation.

    An action is what the vehicle did, so after the shield and the watchdog.
    """

    def __init__(self, engine: Engine) -> None:
        self.engine, self._ordered = engine, engine.rules.per_vehicle
        self._orders: dict[int, tuple[Array, Records, Records]] = {}  # by group: trips, their entries and orders
        self._orders_tick = -1
        self._note(np.zeros(0, np.int64))

    def next_tick(self) -> int:
        return self.engine.tick + 1

    def mid_tick(self) -> None:
        engine, self._orders_tick = self.engine, self.engine.tick
        for group in range(engine.rules.groups):
            if self._ordered >> group & 1:
                slots = engine.deciding_slots(group)
                slots = slots[np.argsort(engine.bodies["trip"][slots])]
                entries = engine.table.entries[engine.traffic.plans.entry[slots]]
                self._orders[group] = engine.bodies["trip"][slots], entries, engine.traffic.orders[slots]

    def after_tick(self) -> None:
        self._note(self.engine.deciding_slots(None, Urgency.NONE))

    def decision_of(self, trip: int) -> dict[str, Any] | None:
        """None if it had no decision to make."""
        if (observation := self.observation_of(trip)) is None:
            return None
        place = int(np.argmax(self.trips == trip))
        return {
            "action": ACTIONS[self.actions[place]],
            "decided_by": names(Source)[self.sources[place]],
            "situation": facts_text(observation),
        }

    def observation_of(self, trip: int) -> Observation | None:
        return next(iter(observations(self.engine.table.entries[self.entries[self.trips == trip]])), None)

    def orders_for(self, tick: int, group: int, trips: Array, entries: Records) -> tuple[Array, Records]:
        """Which of these trips had an order of their own in that tick and in the same situation, and those orders."""
        if tick != self._orders_tick or not len(self._orders[group][0]):
            return np.zeros(len(trips), bool), self.engine.traffic.orders[:0]
        own_trips, own_entries, orders = self._orders[group]
        places = np.searchsorted(own_trips, trips).clip(max=len(own_trips) - 1)
        is_same = own_trips[places] == trips
        for name in _SITUATION:
            is_same &= own_entries[name][places] == entries[name]
        return is_same, orders[places[is_same]]

    def _note(self, slots: Array) -> None:
        traffic = self.engine.traffic
        self.slots, self.entries = slots, traffic.plans.entry[slots]
        self.trips, self.actions, self.sources = (traffic.moved[name][slots] for name in ("trip", "action", "source"))


class WatchedReplay(Replay):
    """A replay that goes a tick at a time, and whose caller reports the progress."""

    def __init__(self, folder: str | os.PathLike[str], progress: Progress, threads: int | None) -> None:
        super().__init__(folder, progress, threads)
        self._progress = silent

    def rewind(self) -> None:
        super().rewind()
        self.last = LastTick(self.engine)
        self._loop.hooks.append(self.last)

    def step(self) -> None:
        """Once the run is over, this does nothing."""
        self.advance(self.engine.tick + 1)
