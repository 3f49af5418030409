"""A city in which any vehicles can be driven from outside, a tick at a time. Every environment is a view of this."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from trafficsim.engine.commands import GiveOrders
from trafficsim.engine.jit.codes import ACTION_COUNT, ACTIONS, NOTHING, STANDING_MPS, Action, Body, Claim, Status
from trafficsim.engine.jit.kernel import Array
from trafficsim.engine.perception.situation import MASK
from trafficsim.errors import InputError
from trafficsim.policies.drivers.features import Features
from trafficsim.policies.drivers.orders import EACH_ACTION
from trafficsim.results.ending import Ending, deadlines_s
from trafficsim.rl._rewards import Events, Reward, RewardFunction
from trafficsim.runtime.episodes import Episodes, ScenarioName, Settings
from trafficsim.scenarios.assembly import EngineOptions
from trafficsim.scenarios.groups import own_groups
from trafficsim.scenarios.loading import load_scenario


class Transition(NamedTuple):
    observations: Array
    rewards: Array
    terminated: Array
    truncated: Array


class LearnerCity:
    """Between calls the engine stands in the middle of a tick, waiting for orders. Learners go by trip number."""

    def __init__(self, scenario: ScenarioName, settings: Settings, reward: RewardFunction | None) -> None:
        self.scenario = load_scenario(scenario, {"safety.watchdog": False, **(settings or {}), "driver.name": "rule"})
        self._episodes, self._reward = Episodes(self.scenario, has_learners=True), reward or Reward()
        self._groups, assembly = own_groups(self._episodes.groups), self._episodes.assembly  # learners come from these
        self.features = Features.with_memory(self.scenario.driver.memory)
        self.feature_names = (*self.features.names, *(f"committed={action}" for action in ACTIONS))
        self.trip_count = len(assembly.trips.depart_s) + assembly.trips.later_count
        self.lane_count = len(assembly.city.network.lanes)
        self.has_started = False

    def observation_space(self) -> spaces.Box:
        return spaces.Box(0, 1, (len(self.feature_names),), np.float32)

    def restart(self, seed: int) -> None:
        self._loop, scenario = self._episodes.start(seed, EngineOptions(per_vehicle=self._groups))
        self.engine = self._loop.engine
        self._ending, self.has_started = Ending(self.engine, scenario), True
        # By trip. A committed vehicle is asked nothing, so it keeps the situation and action that committed it.
        self._slots = np.zeros(self.trip_count, np.int64)
        self._entries, self._actions = np.zeros(self.trip_count, np.int64), np.zeros(self.trip_count, np.int8)
        self._asked_at = np.full(self.trip_count, NOTHING, np.int32)
        self._has_parked = np.zeros(self.trip_count, bool)  # which ends its episode
        self._begin_tick()

    @property
    def is_over(self) -> bool:
        return self._ending.is_over

    def free_trips(self, taken: Array) -> Array:
        """Those that must decide now, aren't taken and aren't overdue, the newest first."""
        engine = self.engine
        cars = engine.bodies.take(self._deciders)  # indexing records is ten times slower
        in_time = deadlines_s(engine.trip_rows.take(cars["row"]), self.scenario.metrics) > engine.tick
        in_time &= ~self._has_parked[cars["trip"]]
        return np.setdiff1d(cars["trip"][in_time], taken, assume_unique=True)[::-1].astype(np.int64)

    def wait_for(self, count: int) -> Array | None:
        """Drive on with no learners until this many trips are free. None if the scenario ends first."""
        nobody = np.zeros(0, np.int64)
        while not self.is_over:
            if len(free := self.free_trips(nobody)) >= count:
                return free
            self.step(nobody, nobody)
        return None

    def entries(self, trips: Array) -> Array:
        """Each one's situation, as an entry of the decision table."""
        return np.asarray(self._entries[trips])

    def _facts(self, trips: Array) -> Array:
        return np.asarray(self.engine.table.entries["facts"][self._entries[trips]])

    def observe(self, trips: Array) -> Array:
        is_committed = self._asked_at[trips] != self.engine.tick
        committed = (self._actions[trips, None] == np.arange(ACTION_COUNT)) & is_committed[:, None]
        features = self.features.of(self.engine.situations(self._entries[trips]))
        return np.concatenate([features, committed], axis=1, dtype=np.float32)

    def step(self, trips: Array, actions: Array) -> Transition:
        engine, traffic = self.engine, self.engine.traffic
        slots, is_asked = self._slots[trips], self._asked_at[trips] == engine.tick
        rows = traffic.bodies["row"][slots]
        before, deciders = engine.trip_rows.take(rows), self._deciders
        self._actions[trips[is_asked]] = actions[is_asked]
        GiveOrders(NOTHING, deciders, engine.table.answers, traffic.plans.entry[deciders]).apply(engine)
        GiveOrders(NOTHING, slots[is_asked], EACH_ACTION, actions[is_asked]).apply(engine)
        was_calling = is_asked & (self._facts(trips) & MASK.own_stop != 0)
        engine.mark_answered()
        self._loop.run_until(engine.tick + 1)

        after, cars = engine.trip_rows.take(rows), traffic.moved.take(slots)
        terminated = after["status"] != Status.DRIVING
        is_past_line = cars["position_m"] > engine.city.network.lanes["length_m"][cars["lane"]]
        self._begin_tick()
        # A stop is found to be missed as the next tick begins.
        missed_stops, is_on_road = after["missed_stops"].copy(), ~terminated & ~after["is_parking"]
        missed_stops[is_on_road] = engine.trip_rows["missed_stops"][
            engine.bodies["row"][self._slots[trips[is_on_road]]]
        ]
        events = Events(
            trip=trips,
            distance_m=cars["speed_mps"],
            on_foot=after["walk"] != NOTHING,
            stopping=(cars["action"] == Action.STOP) | (cars["action"] == Action.FLASH),
            flashing=cars["action"] == Action.FLASH,
            calling=was_calling & (cars["speed_mps"] < STANDING_MPS),
            needs_lane=(self._facts(trips) & MASK.needed_lane != 0) & (self._asked_at[trips] == engine.tick),
            blocking=is_past_line & (cars["claim"] == Claim.THROUGH) & (cars["speed_mps"] < STANDING_MPS),
            crashed=after["status"] == Status.CRASHED,
            arrived=after["status"] == Status.ARRIVED,
            missed_stops=missed_stops - before["missed_stops"],
            **{name: after[name] - before[name] for name in ("missed_turns", "vetoes", "violations")},
        )
        self._has_parked[trips] = after["is_parking"]
        is_overdue = deadlines_s(after, self.scenario.metrics) <= engine.tick
        truncated = ~terminated & (self.is_over | is_overdue | self._has_parked[trips])
        return Transition(self.observe(trips), self._rewards(events), terminated, truncated)

    def _rewards(self, events: Events) -> Array:
        if not len(events.trip):
            return np.zeros(0)
        rewards = np.asarray(self._reward(events))
        if rewards.shape != events.trip.shape or rewards.dtype.kind not in "biuf" or not np.isfinite(rewards).all():
            raise InputError(f"The reward must be a finite number for each of {len(events.trip)} learners: {rewards!r}")
        return rewards.astype(np.float64)

    def _begin_tick(self) -> None:
        engine = self.engine
        self._loop.run_to_answers(engine.tick + 1)
        trips, kinds = engine.bodies["trip"], engine.bodies["kind"]
        deciders = self._deciders = np.concatenate([engine.deciding_slots(group) for group in self._groups])
        driving = np.flatnonzero((kinds == Body.VEHICLE) | (kinds == Body.WALKER))
        self._slots[trips[driving]] = driving
        self._entries[trips[deciders]] = engine.traffic.plans.entry[deciders]
        self._asked_at[trips[deciders]] = engine.tick


def action_codes(actions: Any, count: int) -> Array:
    codes = np.asarray(actions)
    is_usable = codes.shape == (count,) and (not count or codes.dtype.kind in "iu")
    if not is_usable or ((codes < 0) | (codes >= ACTION_COUNT)).any():
        raise InputError(f"Give each of {count} learners an action from 0 to {ACTION_COUNT - 1}, not {actions!r}.")
    return codes
