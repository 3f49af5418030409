"""The Gymnasium environments: one learner among other drivers, or many in one city as a vector environment."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from trafficsim.engine.jit.codes import ACTION_COUNT
from trafficsim.engine.jit.kernel import Array
from trafficsim.errors import InputError
from trafficsim.rl._learner_city import LearnerCity, Transition, action_codes
from trafficsim.rl._rewards import RewardFunction
from trafficsim.runtime.episodes import ScenarioName, Settings, next_seed

Infos = dict[str, Any]


class DriveEnv(gymnasium.Env[Array, np.int64]):
    """An episode is one vehicle's trip. A reset with no seed takes the newest vehicle of the same city."""

    def __init__(
        self,
        scenario: ScenarioName = "crossroads",
        *,
        settings: Settings = None,
        reward: RewardFunction | None = None,
        render_mode: None = None,
    ) -> None:
        self._city = LearnerCity(scenario, settings, reward)
        self._trips: Array | None = None
        self.feature_names = self._city.feature_names
        self.observation_space = self._city.observation_space()
        self.action_space = gymnasium.spaces.Discrete(ACTION_COUNT)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        city = self._city
        free = city.wait_for(1) if seed is None and city.has_started else None
        if free is None:
            city.restart(next_seed(self.np_random) if seed is None else seed)
            if (free := city.wait_for(1)) is None:
                raise InputError("This scenario has no vehicle to drive.")
        self._trips = free[:1]
        return city.observe(self._trips)[0], {"trip": int(free[0])}

    def step(self, action: np.int64 | int) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        if (trips := self._trips) is None:
            raise InputError("No trip is under way. Call reset first.")
        step = self._city.step(trips, action_codes([action], 1))
        terminated, truncated = bool(step.terminated[0]), bool(step.truncated[0])
        if terminated or truncated:
            self._trips = None
        return step.observations[0], float(step.rewards[0]), terminated, truncated, {"trip": int(trips[0])}


class DriveVectorEnv(VectorEnv[Array, Array, Array]):
    """Each slot drives one vehicle, and takes the newest free one when that trip ends.

    When the scenario ends, or no vehicle is free, every episode is truncated and a new city starts.
    """

    def __init__(
        self,
        num_envs: int = 64,
        scenario: ScenarioName = "downtown",
        *,
        settings: Settings = None,
        reward: RewardFunction | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: None = None,
    ) -> None:
        if num_envs < 1:
            raise InputError(f"num_envs is {num_envs}, but should be 1 or more.")
        if (mode := AutoresetMode(autoreset_mode)) == AutoresetMode.DISABLED:
            raise InputError("The learners share a city, so they can't wait for a reset. Use NextStep or SameStep.")
        self.metadata, self.num_envs = {"autoreset_mode": mode}, num_envs
        self._city = LearnerCity(scenario, settings, reward)
        self.feature_names = self._city.feature_names
        self.single_observation_space = self._city.observation_space()
        self.single_action_space = spaces.Discrete(ACTION_COUNT)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._trips, self._is_idle = np.zeros(num_envs, np.int64), np.zeros(num_envs, bool)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, Infos]:
        super().reset(seed=seed)
        self._restart(next_seed(self.np_random) if seed is None else seed)
        return self._city.observe(self._trips), {}

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Infos]:
        if not self._city.has_started:
            raise InputError("Call reset first.")
        codes = action_codes(actions, self.num_envs)
        if self.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP:
            return self._step_and_reset(codes)
        return (*self._reset_or_step(codes), {})

    def _step_and_reset(self, codes: Array) -> tuple[Array, Array, Array, Array, Infos]:
        observations, rewards, terminated, truncated = self._city.step(self._trips, codes)
        if not (is_done := terminated | truncated).any():
            return observations, rewards, terminated, truncated, {}
        if not self._assign_vehicles(is_done):
            truncated, is_done = ~terminated, np.ones_like(is_done)
            self._restart(next_seed(self.np_random))
        final = np.full(self.num_envs, None, object)
        for slot in np.flatnonzero(is_done):
            final[slot] = observations[slot]
        infos = {"final_obs": final, "_final_obs": is_done, "final_info": {}, "_final_info": is_done}
        return self._city.observe(self._trips), rewards, terminated, truncated, infos

    def _reset_or_step(self, codes: Array) -> Transition:
        """Steps every slot, except that one that was done gets its new vehicle's first observation and no reward."""
        was_idle, city = self._is_idle, self._city
        rewards, (terminated, truncated) = np.zeros(self.num_envs), np.zeros((2, self.num_envs), bool)
        if was_idle.all():
            if not self._assign_vehicles(was_idle):
                self._restart(next_seed(self.np_random))
        else:
            step = city.step(self._trips[~was_idle], codes[~was_idle])
            rewards[~was_idle], terminated[~was_idle], truncated[~was_idle] = step[1:]
            if city.is_over or not self._assign_vehicles(was_idle):
                truncated = ~terminated
        self._is_idle = terminated | truncated
        return Transition(city.observe(self._trips), rewards, terminated, truncated)

    def _assign_vehicles(self, is_empty: Array) -> bool:
        """Gives each empty slot a vehicle, or returns False if too few are free. One just let go isn't taken again."""
        if not (wanted := int(is_empty.sum())):
            return True
        free = self._city.free_trips(self._trips)
        if self._city.is_over or len(free) < wanted:
            return False
        self._trips[is_empty] = free[:wanted]
        return True

    def _restart(self, seed: int) -> None:
        self._city.restart(seed)
        if (free := self._city.wait_for(self.num_envs)) is None:
            raise InputError(
                f"This scenario never has {self.num_envs:,} vehicles to drive at once. "
                "Use fewer learners, or more demand.initial_vehicles."
            )
        self._trips, self._is_idle = free[: self.num_envs].copy(), np.zeros(self.num_envs, bool)
