"""What a fork changes of drivers' decisions, and the hook that gives one trip another action for a tick."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from pydantic import Field, model_validator

from trafficsim._input.validation import Table
from trafficsim.engine.commands import GiveOrders
from trafficsim.engine.engine import Engine
from trafficsim.engine.jit.codes import ACTIONS, UNANSWERED, Source, Urgency
from trafficsim.engine.jit.kernel import Array
from trafficsim.engine.state import CHOICE
from trafficsim.errors import check_word
from trafficsim.policies.decisions.decision import NEVER, Hook
from trafficsim.policies.drivers.choices import Choice


class ForkChange(Table):
    """An action for one trip in one tick, or for everyone in a situation from that tick on."""

    tick: int = Field(ge=0)
    action: str
    trip: int | None = Field(default=None, ge=0, lt=2**31)
    situation: str | None = None
    is_whole: bool = False  # the text names a whole situation, and not just some of its facts or words

    @model_validator(mode="after")
    def _check(self) -> Self:
        check_word(self.action, ACTIONS, "an action")
        if (self.trip is None) == (self.situation is None):
            raise ValueError("a change is for a trip or for a situation")
        return self

    @property
    def choice(self) -> Choice:
        return Choice(ACTIONS.index(self.action), Source.FORK)


class ChangedTrips(Hook):
    """Carries out the changes that are for a trip. It comes after every other hook that gives orders.

    The table has one answer for all in a situation, so in such a tick every vehicle gets its answer as an order.
    """

    def __init__(self, engine: Engine, changes: Iterable[ForkChange]) -> None:
        self._engine, self._ordered = engine, engine.rules.per_vehicle
        self._due: dict[int, list[ForkChange]] = {}  # by tick
        for change in changes:
            self.add(change)

    def add(self, change: ForkChange) -> None:
        if change.trip is not None:
            self._due.setdefault(change.tick, []).append(change)

    def next_tick(self) -> int:
        tick = self._engine.tick
        return tick + 1 if tick in self._due else min((each for each in self._due if each > tick), default=NEVER)

    def before_tick(self) -> None:
        if self._engine.tick in self._due:
            self._order_groups((1 << self._engine.rules.groups) - 1)

    def mid_tick(self) -> None:
        engine = self._engine
        if not (changes := self._due.get(engine.tick)):
            return
        for group in range(engine.rules.groups):
            if not self._ordered >> group & 1:
                slots = engine.deciding_slots(group, Urgency.NONE)
                GiveOrders(group, slots, engine.table.answers, self._answering_entries(slots)).apply(engine)
        deciders = engine.deciding_slots(None, Urgency.NONE)
        for change in changes:
            slots = deciders[engine.bodies["trip"][deciders] == change.trip]
            engine.traffic.orders[slots] = np.array([change.choice], CHOICE)
            engine.traffic.plans.urgency[slots] = Urgency.DUE  # whatever the clock, it takes effect now

    def after_tick(self) -> None:
        if self._due.pop(self._engine.tick - 1, None):
            self._order_groups(self._ordered)

    def _order_groups(self, groups: int) -> None:
        self._engine.rules = self._engine.rules._replace(per_vehicle=groups)

    def _answering_entries(self, slots: Array) -> Array:
        """Each vehicle's own entry, or the one that `use_early_answers` is about to put in its place."""
        engine, plans = self._engine, self._engine.traffic.plans
        own, actions = plans.entry[slots], engine.table.answers["action"]
        if not engine.rules.asks_ahead:
            return np.asarray(own)
        early = engine.trip_rows["early_entry"][engine.bodies["row"][slots]]
        has_own = (plans.urgency[slots] == Urgency.DUE) & (actions[own] != UNANSWERED)
        return np.where(has_own | (actions[early] == UNANSWERED), own, early)
