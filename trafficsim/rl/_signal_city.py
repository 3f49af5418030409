"""A city whose lights are set from outside, a few seconds at a time. The signal environments are views of this."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike, NDArray

from trafficsim.engine.commands import ControlSignals, SwitchPhases
from trafficsim.engine.jit.kernel import Array, Records
from trafficsim.engine.junctions.signal_control import SetBy
from trafficsim.errors import InputError
from trafficsim.policies.signals.layout import controlled_junctions, describe_phases, phase_links, phase_rows
from trafficsim.policies.signals.numbers import columns_of, live_phase_numbers
from trafficsim.results.ending import Ending
from trafficsim.results.metrics import scores
from trafficsim.rl._readings import AGENT, APPROACH, read_signals, signal_arrays
from trafficsim.runtime.episodes import Episodes, ScenarioName, Settings
from trafficsim.runtime.simulation.arguments import whole_number
from trafficsim.scenarios.city.loading import city_of
from trafficsim.scenarios.loading import load_scenario

REWARD_SCALE_S = 100.0


@dataclass(frozen=True, kw_only=True)
class SignalState:
    """One junction at the end of a step, as an observation or a reward of your own gets it."""

    junction: str
    time_s: int
    phase: int  # the green that it shows, or is changing to
    may_switch: bool
    waiting_fall_s: float  # how far the sum of `waiting_s` has fallen in this step
    # These have an item for each lane that has a light.
    vehicles: NDArray[Any]
    queue: NDArray[Any]
    density: NDArray[Any]  # the share of its length that its vehicles take, with their gaps
    queue_density: NDArray[Any]  # the same, of those that are standing
    waiting_s: NDArray[Any]  # all the time for which its vehicles have stood on this road
    phases: dict[str, NDArray[Any]]  # the numbers that a controller gets, with an item for each phase

    def __str__(self) -> str:
        return f"the junction {self.junction} at {self.time_s:,} s"


SignalObservation = Callable[[SignalState], ArrayLike]
SignalReward = Callable[[SignalState], float]


class SignalCity:
    """Agents go by their place in `names`."""

    def __init__(
        self,
        scenario: ScenarioName,
        settings: Settings,
        junctions: Sequence[str] | None,
        timing: dict[str, Any],
        observation: SignalObservation | None,
        reward: SignalReward | None,
    ) -> None:
        """`timing` has `step_s`, `yellow_s` and `min_green_s`."""
        self.step_s, self._yellow_s, self._min_green_s = (_seconds(name, value) for name, value in timing.items())
        self._episodes, self._observation, self._reward = Episodes.of(scenario, settings), observation, reward
        self.city = city = self._episodes.assembly.city
        self.junctions = controlled_junctions(self._episodes.scenario, city, junctions or (), "junctions")
        self.names = [city.junction_names[junction] for junction in self.junctions.tolist()]
        self.phase_counts = phase_rows(city, self.junctions)[1].tolist()
        lanes = [sorted({link.lane for its in phase_links(city, each) for link in its}) for each in self.junctions]
        self.agents, self.approaches = np.zeros(len(lanes), AGENT), np.zeros(sum(map(len, lanes)), APPROACH)
        self.agents["junction"], self.agents["phase_count"] = self.junctions, self.phase_counts
        self.agents["lane_count"], self.approaches["lane"] = [*map(len, lanes)], np.concatenate(lanes)
        self._lanes = _slices(self.agents["lane_count"])
        self._features = _slices(self.agents["phase_count"] + 1 + 2 * self.agents["lane_count"])
        self._shapes: list[tuple[int, ...]] = [(each.stop - each.start,) for each in self._features]
        self.feature_count, self.is_over = self._features[-1].stop, True
        if observation:
            self._shapes = []
            self._shapes = [each.shape for each in self.restart(0)]
            self.is_over = True

    def another(self, agents: Records) -> "SignalCity":
        """A city like this one, for episodes of its own. It keeps its agents in these rows."""
        city = copy(self)
        city.agents, city.approaches = agents, self.approaches.copy()
        return city

    def observation_space(self, agent: int) -> spaces.Box:
        most = float(np.finfo(np.float32).max) if self._observation else 1.0
        return spaces.Box(-most if self._observation else 0.0, most, self._shapes[agent], np.float32)

    def phase_names(self, agent: int) -> list[str]:
        return describe_phases(self.city, self.junctions[agent])

    def restart(self, seed: int) -> list[Array]:
        """Returns the first observations. Every agent starts by going to its phase 0."""
        self.loop, self._scenario = self._episodes.start(seed)
        self.engine = self.loop.engine
        self.ending, self.is_over = Ending(self.engine, self._scenario), False
        ControlSignals(self.junctions, self._yellow_s, self._min_green_s, SetBy.SCRIPT).apply(self.engine)
        SwitchPhases(self.junctions, np.zeros(len(self.names), np.int64)).apply(self.engine)
        self.agents["waiting_s"] = 0
        return self.read(with_rewards=False)[0]

    def step(self, actions: Sequence[Any]) -> tuple[list[Array], list[float]]:
        if self.is_over:
            raise InputError("No episode is under way. Call reset first.")
        SwitchPhases(self.junctions, self._checked(actions)).apply(self.engine)
        tick, until_tick = self.engine.tick, self.engine.tick + self.step_s
        while tick < min(until_tick, end_tick := self.ending.next_stop_s()):
            self.loop.run_until(tick := min(until_tick, end_tick))
        self.is_over = tick >= end_tick
        return self.read(with_rewards=True)

    def infos(self) -> dict[str, dict[str, Any]]:
        columns = self.agents["queue"].tolist(), self.agents["waiting_s"].tolist()
        return {name: {"queue": queue, "waiting_s": s} for name, queue, s in zip(self.names, *columns, strict=True)}

    def summary(self) -> dict[str, Any]:
        self.check_started()
        return scores(self.engine, self._scenario)

    def check_started(self) -> None:
        if not hasattr(self, "engine"):
            raise InputError("Call reset first.")

    def _checked(self, actions: Sequence[Any]) -> Array:
        try:
            wanted = [action.__index__() for action in actions]
        except (AttributeError, TypeError):
            wanted = [_as_index(action) for action in actions]
        for name, action, phase, count in zip(self.names, actions, wanted, self.phase_counts, strict=True):
            if not 0 <= phase < count:
                raise InputError(f"The action of {name} is {action!r}, but should be a phase from 0 to {count - 1}.")
        return np.array(wanted, np.int64)

    def read(self, *, with_rewards: bool) -> tuple[list[Array], list[float]]:
        self.features = features = np.zeros(self.feature_count, np.float32)
        own = self.junctions, self.junctions, self.approaches, self.agents, features  # no phases are wanted of it
        read_signals(signal_arrays(self.engine, *own), self.engine.tick)
        states = self._states() if self._observation or self._reward else []
        observations = [features[each] for each in self._features]
        rewards: list[float] = (self.agents["waiting_fall_s"] / REWARD_SCALE_S).tolist()
        if self._observation:
            observations = [*map(self._own_observation, range(len(states)), states)]
        return observations, [*map(self._own_reward, states)] if self._reward and with_rewards else rewards

    def _states(self) -> list[SignalState]:
        tick, firsts = self.engine.tick, self.city.green_phases.firsts
        numbers = live_phase_numbers(self.engine, self.junctions)
        approaches, columns = self.approaches.copy(), columns_of(numbers)
        rows = self.agents[["junction", "phase", "may_switch", "waiting_fall_s"]].tolist()
        return [
            SignalState(
                junction=name,
                time_s=tick,
                phase=phase,
                may_switch=bool(may_switch),
                waiting_fall_s=fall_s,
                **{column: approaches[column][lanes] for column in (APPROACH.names or ())[1:]},
                phases={key: column[firsts[junction] : firsts[junction + 1]] for key, column in columns.items()},
            )
            for name, lanes, (junction, phase, may_switch, fall_s) in zip(self.names, self._lanes, rows, strict=True)
        ]

    def _own_observation(self, agent: int, state: SignalState) -> Array:
        assert self._observation
        given = np.asarray(self._observation(state))
        has_its_shape = not self._shapes or given.shape == self._shapes[agent]
        if not (given.ndim and has_its_shape and given.dtype.kind in "biuf" and np.isfinite(given).all()):
            raise InputError(
                f"The observation must be an array of finite numbers, of one shape. For {state}: {given!r}"
            )
        return given.astype(np.float32)

    def _own_reward(self, state: SignalState) -> float:
        assert self._reward
        given = np.asarray(self._reward(state))
        if given.ndim or given.dtype.kind not in "biuf" or not np.isfinite(given):
            raise InputError(f"The reward must be one finite number. For {state}: {given!r}")
        return float(given)


def largest_junction(scenario: ScenarioName, settings: Settings) -> str:
    """The junction with lights that has the most lanes leading to it. Of several, the nearest to their middle."""
    loaded = load_scenario(scenario, settings or {})
    lit = controlled_junctions(loaded, city := city_of(loaded), ())
    junctions = city.network.junctions[lit]
    places_m = junctions["x_m"] + 1j * junctions["y_m"]
    order = np.lexsort((np.abs(places_m - places_m.mean()), junctions["first_lane"] - junctions["end_lane"]))
    return city.junction_names[int(lit[order[0]])]


def _seconds(name: str, value: Any) -> int:
    least = int(name != "yellow_s")
    if not least <= (seconds := whole_number(value, name)) <= 3600:
        raise InputError(f"{name} is {value}, but should be from {least} to 3,600.")
    return seconds


def _as_index(action: Any) -> int:
    """An action as a number, if it is an array of one whole number, and otherwise -1."""
    given = np.asarray(action, object)
    return int(given.item()) if given.size == 1 and isinstance(given.item(), int | np.integer) else -1


def _slices(sizes: Array) -> list[slice]:
    return [slice(*each) for each in pairwise([0, *np.cumsum(sizes).tolist()])]
