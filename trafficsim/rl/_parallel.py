"""Every vehicle as an agent, as a PettingZoo parallel environment."""

import zlib
from collections import defaultdict
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from trafficsim.engine.engine import Engine
from trafficsim.engine.jit.codes import ACTION_COUNT
from trafficsim.engine.jit.kernel import Array
from trafficsim.errors import InputError
from trafficsim.rl._learner_city import LearnerCity, action_codes
from trafficsim.rl._readings import lane_state
from trafficsim.rl._rendering import RENDERING, Renderer
from trafficsim.rl._rewards import RewardFunction
from trafficsim.runtime.episodes import ScenarioName, Settings, next_seed

Infos = dict[str, dict[str, Any]]


class FleetEnv(ParallelEnv):  # type: ignore[misc]
    """The agent "trip_7" joins when that trip gets on the road, and leaves when it ends or is overdue."""

    metadata = {"name": "trafficsim_fleet_v0", **RENDERING}
    render_mode: str | None = None

    def __init__(
        self,
        scenario: ScenarioName = "crossroads",
        *,
        settings: Settings = None,
        reward: RewardFunction | None = None,
        render_mode: str | None = None,
    ) -> None:
        self.render_mode, self._renderer = render_mode, Renderer(render_mode)
        self._city = city = LearnerCity(scenario, settings, reward)
        self.feature_names = city.feature_names
        self.possible_agents = [f"trip_{number}" for number in range(city.trip_count)]
        self.agents: list[str] = []
        self.state_space = spaces.Box(0, 1, (3 * city.lane_count,), np.float32)
        self._trips, self._rng = np.zeros(0, np.int64), np.random.default_rng()
        self._observation_spaces: dict[str, spaces.Box] = defaultdict(city.observation_space)
        self._action_spaces: dict[str, spaces.Discrete[np.int64]] = {}

    def observation_space(self, agent: str) -> spaces.Box:
        return self._observation_spaces[agent]

    def action_space(self, agent: str) -> "spaces.Discrete[np.int64]":
        """Returns a seeded space, since an agent that joins late is sampled before anyone could seed it."""
        if agent not in self._action_spaces:
            self._action_spaces[agent] = spaces.Discrete(ACTION_COUNT, seed=zlib.crc32(agent.encode()))
        return self._action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[dict[str, Array], Infos]:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self._city.restart(next_seed(self._rng) if seed is None else seed)
        observations = self._admit_agents(self._trips[:0])
        return observations, {agent: {} for agent in observations}

    def step(
        self, actions: dict[str, Any]
    ) -> tuple[dict[str, Array], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        acting = self.agents
        if not acting:
            return {}, {}, {}, {}, {}
        if missing := [agent for agent in acting if agent not in actions]:
            raise InputError(f"The agent {missing[0]} has no action.")
        step = self._city.step(self._trips, action_codes([actions[agent] for agent in acting], len(acting)))
        joined = self._admit_agents(self._trips[~(step.terminated | step.truncated)])

        def by_agent(values: Array, for_newcomers: Any) -> dict[str, Any]:
            return dict(zip(acting, values.tolist(), strict=True)) | dict.fromkeys(joined, for_newcomers)

        observations = dict(zip(acting, step.observations, strict=True)) | joined
        flags = by_agent(step.terminated, False), by_agent(step.truncated, False)
        return observations, by_agent(step.rewards, 0.0), *flags, {agent: {} for agent in observations}

    def state(self) -> Array:
        """For every lane in turn its density; then its queue's density; then whether its light is yellow or red."""
        return lane_state(self._started_engine())

    def render(self) -> Array | None:
        return self._renderer.render(self._started_engine())

    def close(self) -> None:
        self._renderer.close()

    def _started_engine(self) -> Engine:
        if not self._city.has_started:
            raise InputError("Call reset first.")
        return self._city.engine

    def _admit_agents(self, staying: Array) -> dict[str, Array]:
        """Adds new agents, and returns their observations. Time with none is skipped, or the episode would end."""
        city = self._city
        new = city.free_trips(staying) if len(staying) else city.wait_for(1)
        new = staying[:0] if new is None else new[::-1]
        self._trips = np.concatenate([staying, new])
        self.agents = [self.possible_agents[trip] for trip in self._trips.tolist()]
        self._renderer.show_if_human(city.engine)
        return dict(zip(self.agents[len(staying) :], city.observe(new), strict=True))
