"""Many copies of one city, whose lights a learner sets, as one vector environment of Gymnasium's."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from trafficsim._util.cores import thread_count
from trafficsim.engine.jit.batched_calls import BatchedCalls
from trafficsim.engine.jit.kernel import Array
from trafficsim.engine.jit.thread_pool import ThreadPool
from trafficsim.errors import InputError
from trafficsim.rl._readings import read_city, signal_arrays, switch_city
from trafficsim.rl._signal_city import REWARD_SCALE_S, SignalCity, SignalObservation, SignalReward, largest_junction
from trafficsim.runtime.episodes import ScenarioName, Settings, next_seed
from trafficsim.runtime.loops import Loops
from trafficsim.runtime.simulation.arguments import whole_number

MOST_CITIES = 4096
Infos = dict[str, Array]


class SignalVectorEnv(VectorEnv[Array, Array, Array]):
    """`num_envs` cities, each as `SingleSignalEnv` would be. A step runs no Python for any one of them.

    With several junctions, a city's action has a phase for each, their observations lie end to end, and their rewards
    are summed.
    """

    metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}

    def __init__(
        self,
        num_envs: int = 1,
        scenario: ScenarioName = "crossroads",
        *,
        junction: str | Sequence[str] | None = None,
        settings: Settings = None,
        step_s: int = 5,
        yellow_s: int = 2,
        min_green_s: int = 5,
        observation: SignalObservation | None = None,
        reward: SignalReward | None = None,
        threads: int = 1,
    ) -> None:
        if not 1 <= (count := whole_number(num_envs, "num_envs")) <= MOST_CITIES:
            raise InputError(f"num_envs is {num_envs}, but should be from 1 to {MOST_CITIES:,}.")
        junction = largest_junction(scenario, settings) if junction is None else junction
        timing = {"step_s": step_s, "yellow_s": yellow_s, "min_green_s": min_green_s}
        named = [junction] if isinstance(junction, str) else junction
        first = SignalCity(scenario, settings, named, timing, observation, reward)
        self.num_envs, self.junctions, self._has_functions = count, [*first.names], bool(observation or reward)
        self._agents, self._features = np.tile(first.agents, (count, 1)), np.zeros((count, first.feature_count), "f4")
        self._cities = [first.another(agents) for agents in self._agents]
        self._wanted = np.zeros(self._agents.shape, np.int64)
        thread_pool = ThreadPool(min(thread_count(threads) or 1, count))
        self._switch, self._read = BatchedCalls(count, ThreadPool(1)), BatchedCalls(count, thread_pool)
        self._loops = Loops(count, thread_pool)
        self._loops.on_change = self._hold_arrays
        self._end_ticks, self._is_over = np.zeros(count, np.int64), np.ones(count, bool)
        self._has_started = False
        self._set_spaces(first)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, Infos]:
        """City number n gets the seed `seed + n`."""
        super().reset(seed=seed)
        first_seed = next_seed(self.np_random) if seed is None else seed
        observations = np.array([self._restart(place, first_seed + place) for place in range(self.num_envs)])
        self._has_started = True
        return observations, self._infos()

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Infos]:
        """A city whose episode ended in the last step ignores its action, and starts again."""
        if not self._has_started:
            raise InputError("Call reset first.")
        self._wanted[:] = self._checked(actions)
        going, ended = np.flatnonzero(~self._is_over), np.flatnonzero(self._is_over).tolist()
        self._switch.make(going, self._loops.ticks)
        self._run_until(self._loops.ticks + self._cities[0].step_s * ~self._is_over)
        observations, rewards = self._read_all(going)
        for place in ended:
            observations[place], rewards[place] = self._restart(place, next_seed(self.np_random)), 0
        return observations, rewards, np.zeros(self.num_envs, bool), self._is_over.copy(), self._infos()

    def summaries(self) -> list[dict[str, Any]]:
        """Each city's scores so far, as a run's summary has them."""
        return [city.summary() for city in self._cities]

    def _set_spaces(self, city: SignalCity) -> None:
        boxes, counts = [*map(city.observation_space, range(len(city.names)))], city.phase_counts
        self.single_observation_space = spaces.flatten_space(spaces.Tuple(boxes)) if boxes[1:] else boxes[0]
        self.single_action_space = spaces.MultiDiscrete(counts) if boxes[1:] else spaces.Discrete(counts[0])
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)

    def _checked(self, actions: Array) -> Array:
        given, counts = np.asarray(actions), self._agents["phase_count"]
        if given.shape != self.action_space.shape or given.dtype.kind not in "iu":
            raise InputError(f"The actions should be whole numbers, in an array of shape {self.action_space.shape}.")
        wanted = given.reshape(counts.shape)
        if (is_wrong := (wanted < 0) | (wanted >= counts)).any():
            place, agent = np.argwhere(is_wrong)[0]
            raise InputError(
                f"The action of {self.junctions[agent]} in city {place} is {wanted[place, agent]}, "
                f"but should be a phase from 0 to {counts[place, agent] - 1}."
            )
        return wanted

    def _restart(self, place: int, seed: int) -> Array:
        city = self._cities[place]
        observation = self._joined(city.restart(seed))
        self._loops.put(place, city.loop)
        self._end_ticks[place], self._is_over[place] = city.ending.next_stop_s(), False
        return observation

    def _hold_arrays(self, place: int) -> None:
        city = self._cities[place]
        own = city.junctions, self._wanted[place], city.approaches, city.agents, self._features[place]
        self._switch.put(place, (switch_city, arrays := signal_arrays(city.engine, *own)))
        self._read.put(place, (read_city, arrays))

    def _run_until(self, until_ticks: Array) -> None:
        """Overtime puts a city's end off, some seconds at a time."""
        while (self._loops.ticks < (stop_ticks := np.minimum(until_ticks, self._end_ticks))).any():
            self._loops.run_until(stop_ticks)
            for place in np.flatnonzero((self._loops.ticks >= self._end_ticks) & ~self._is_over).tolist():
                self._end_ticks[place] = self._cities[place].ending.next_stop_s()
        self._is_over = self._loops.ticks >= self._end_ticks

    def _read_all(self, going: Array) -> tuple[Array, Array]:
        if not self._has_functions:
            self._features[:] = 0
            self._read.make(going, self._loops.ticks)
            return self._features.copy(), (self._agents["waiting_fall_s"] / REWARD_SCALE_S).sum(axis=1)
        observations, rewards = np.zeros(self.observation_space.shape or (), np.float32), np.zeros(self.num_envs)
        for place in going.tolist():
            seen, earned = self._cities[place].read(with_rewards=True)
            observations[place], rewards[place] = self._joined(seen), sum(earned)
        return observations, rewards

    def _joined(self, observations: list[Array]) -> Array:
        return np.concatenate([each.ravel() for each in observations]) if observations[1:] else observations[0]

    def _infos(self) -> Infos:
        """As Gymnasium has them: each key with a mask of the cities that it is for."""
        shape, everyone = self.action_space.shape or (), np.ones(self.num_envs, bool)
        columns = {name: self._agents[name].reshape(shape).copy() for name in ("queue", "waiting_s")}
        return columns | {f"_{name}": everyone for name in columns}
