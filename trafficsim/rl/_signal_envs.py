"""Traffic lights as agents: all of them for PettingZoo, or one for Gymnasium. The defaults are sumo-rl's."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from trafficsim.engine.jit.kernel import Array
from trafficsim.errors import InputError
from trafficsim.rl._rendering import RENDERING, Renderer
from trafficsim.rl._signal_city import SignalCity, SignalObservation, SignalReward, largest_junction
from trafficsim.runtime.episodes import ScenarioName, Settings, next_seed

Infos = dict[str, dict[str, Any]]


class SignalEnv(ParallelEnv):  # type: ignore[misc]
    """Each junction with lights, or each of `junctions`, is an agent. Its action is its next green."""

    metadata = {"name": "trafficsim_signals_v0", **RENDERING}

    def __init__(
        self,
        scenario: ScenarioName = "downtown",
        *,
        junctions: Sequence[str] | None = None,
        settings: Settings = None,
        step_s: int = 5,
        yellow_s: int = 2,
        min_green_s: int = 5,
        observation: SignalObservation | None = None,
        reward: SignalReward | None = None,
        render_mode: str | None = None,
    ) -> None:
        self.render_mode, self._renderer = render_mode, Renderer(render_mode)
        timing = {"step_s": step_s, "yellow_s": yellow_s, "min_green_s": min_green_s}
        named = [junctions] if isinstance(junctions, str) else junctions
        self._city = city = SignalCity(scenario, settings, named, timing, observation, reward)
        self.possible_agents, self.agents = [*city.names], list[str]()
        self.observation_spaces = {name: city.observation_space(place) for place, name in enumerate(city.names)}
        self.action_spaces = dict(zip(city.names, map(spaces.Discrete, city.phase_counts), strict=True))
        self._renderer.focus = city.junctions.tolist() if named else []
        self._rng = np.random.default_rng()

    @property
    def state_space(self) -> spaces.Box:
        return spaces.Box(0, 1, (self._city.feature_count,), np.float32)

    def observation_space(self, agent: str) -> spaces.Box:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> "spaces.Discrete[np.int64]":
        return self.action_spaces[agent]

    def phase_names(self, agent: str) -> list[str]:
        """What each of an agent's actions lets go."""
        return self._city.phase_names(self.possible_agents.index(agent))

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[dict[str, Array], Infos]:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        observations, self.agents = (
            self._city.restart(next_seed(self._rng) if seed is None else seed),
            [*self._city.names],
        )
        self._renderer.show_if_human(self._city.engine)
        return dict(zip(self.agents, observations, strict=True)), self._city.infos()

    def step(
        self, actions: dict[str, Any]
    ) -> tuple[dict[str, Array], dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        city, names = self._city, self._city.names
        try:
            wanted = [actions[name] for name in self.agents]
        except KeyError as missing:
            raise InputError(f"The agent {missing.args[0]} has no action.") from None
        observations, rewards = city.step(wanted)
        if city.is_over:
            self.agents = []
        self._renderer.show_if_human(city.engine)
        by_agent = dict(zip(names, observations, strict=True)), dict(zip(names, rewards, strict=True))
        return *by_agent, dict.fromkeys(names, False), dict.fromkeys(names, city.is_over), city.infos()

    def state(self) -> Array:
        """Every agent's default observation, end to end."""
        self._city.check_started()
        return self._city.features.copy()

    def summary(self) -> dict[str, Any]:
        """The episode's scores so far, as a run's summary has them."""
        return self._city.summary()

    def render(self) -> Array | None:
        self._city.check_started()
        return self._renderer.render(self._city.engine)

    def close(self) -> None:
        self._renderer.close()


class SingleSignalEnv(gymnasium.Env[Array, np.int64]):
    """One junction's lights. Any others keep their plans, or the scenario's controller."""

    metadata = RENDERING

    def __init__(
        self,
        scenario: ScenarioName = "crossroads",
        *,
        junction: str | None = None,
        render_mode: str | None = None,
        **options: Any,
    ) -> None:
        """`options` are `SignalEnv`'s. The default `junction` is the one that has the most lanes."""
        junction = largest_junction(scenario, options.get("settings")) if junction is None else junction
        self._all = SignalEnv(scenario, junctions=[junction], render_mode=render_mode, **options)
        self.junction, *others = self._all.possible_agents
        if others:
            raise InputError(f"junction: {junction} has {len(others) + 1:,} junctions with lights. Name just one.")
        self.render_mode, self.phase_names = render_mode, self._all.phase_names(self.junction)
        self.observation_space = self._all.observation_space(self.junction)
        self.action_space = self._all.action_space(self.junction)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        observations, infos = self._all.reset(next_seed(self.np_random) if seed is None else seed)
        return observations[self.junction], infos[self.junction]

    def step(self, action: np.int64 | int) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        observations, rewards, _, truncated, infos = self._all.step({(own := self.junction): action})
        return observations[own], rewards[own], False, truncated[own], infos[own]

    def summary(self) -> dict[str, Any]:
        """The episode's scores so far, as a run's summary has them."""
        return self._all.summary()

    def render(self) -> Any:
        return self._all.render()

    def close(self) -> None:
        self._all.close()
