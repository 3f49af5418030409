"""stable-baselines3's DQN, fitted to many learners in one city."""

from typing import Any

import numpy as np
import torch
from gymnasium.vector import AutoresetMode
from stable_baselines3 import DQN
from stable_baselines3.common.vec_env import VecEnv

from trafficsim.engine.jit.codes import ACTION_COUNT
from trafficsim.engine.jit.kernel import Array
from trafficsim.policies.dense import Layer
from trafficsim.rl import DriveVectorEnv
from trafficsim.training.hyperparameters import Hyperparameters
from trafficsim.training.shaping import ModelShaping

FIRST_EXPLORING = 0.5  # any more, and the city is one jam from which little can be learnt


class VectorDqn(DQN):
    def __init__(
        self,
        env: DriveVectorEnv,
        params: Hyperparameters,
        seed: int,
        *,
        is_pretrained: bool,
        shaping: ModelShaping | None,
    ) -> None:
        """A pretrained network starts at the final rate of exploration."""
        first_exploring = params.last_exploring if is_pretrained else max(FIRST_EXPLORING, params.last_exploring)
        super().__init__(
            "MlpPolicy",
            _VectorEnvAdapter(env, params.reward_scale, shaping),
            learning_rate=lambda left: params.learning_rate * max(left, 0),
            buffer_size=params.buffer_size,
            learning_starts=0,
            batch_size=params.batch_size,
            gamma=params.discount,
            n_steps=params.returns_over,
            train_freq=1,
            target_update_interval=params.target_every * params.learners,
            exploration_fraction=params.exploring_share,
            exploration_initial_eps=first_exploring,
            exploration_final_eps=params.last_exploring,
            policy_kwargs={"net_arch": params.hidden, "optimizer_kwargs": {"fused": True}},
            seed=seed,
            device="cpu",
        )
        self._rng = np.random.default_rng(seed)

    def predict(self, observation: Any, *arguments: Any, **options: Any) -> tuple[Array, None]:
        """Picks actions, each learner exploring independently. The base class has all explore in the same tick."""
        with torch.no_grad():
            best = self.q_net.q_net(torch.from_numpy(observation)).argmax(dim=1).numpy()
        explores = self._rng.random(len(best)) < self.exploration_rate
        return np.where(explores, self._rng.integers(ACTION_COUNT, size=len(best)), best), None

    def layers(self) -> list[Layer]:
        """Returns the layers for a vehicle that must decide, without the inputs that say what a committed one did."""
        dense = [layer for layer in self.q_net.q_net if isinstance(layer, torch.nn.Linear)]
        (weights, biases), *rest = [
            (each.weight.detach().numpy().copy(), each.bias.detach().numpy().copy()) for each in dense
        ]
        return [(weights[:, :-ACTION_COUNT], biases), *rest]


class _VectorEnvAdapter(VecEnv):
    """Presents a Gymnasium vector environment as stable-baselines3's `VecEnv`."""

    def __init__(self, env: DriveVectorEnv, reward_scale: float, shaping: ModelShaping | None) -> None:
        assert env.metadata["autoreset_mode"] == AutoresetMode.SAME_STEP
        self._env, self._reward_scale, self._shaping = env, reward_scale, shaping
        super().__init__(env.num_envs, env.single_observation_space, env.single_action_space)

    def reset(self) -> Array:
        self._seen: Array = self._env.reset(seed=self._seeds[0])[0]
        return self._seen

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Array, Array, Array, list[dict[str, Any]]]:
        observations, rewards, terminated, truncated, final = self._env.step(self._actions)
        if self._shaping:
            rewards = rewards + self._shaping.rewards(self._seen, self._actions)
        self._seen = observations
        infos: list[dict[str, Any]] = [{}] * self.num_envs
        for slot in np.flatnonzero(terminated | truncated):
            infos[slot] = {"terminal_observation": final["final_obs"][slot], "TimeLimit.truncated": truncated[slot]}
        return observations, (self._reward_scale * rewards).astype(np.float32), terminated | truncated, infos

    def close(self) -> None:
        self._env.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self._env, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        setattr(self._env, attr_name, value)

    def env_method(self, method_name: str, *arguments: Any, indices: Any = None, **options: Any) -> list[Any]:
        return [getattr(self._env, method_name)(*arguments, **options)]

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
