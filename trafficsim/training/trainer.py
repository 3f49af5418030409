"""Trains a DQN, and writes its weights and learning curve to a folder."""

import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import torch

from trafficsim._util.interrupts import ctrl_c_held
from trafficsim._util.progress import Progress
from trafficsim.policies.drivers.dqn import Weights
from trafficsim.results.record import package_versions
from trafficsim.rl import DriveVectorEnv
from trafficsim.rl._learner_city import LearnerCity
from trafficsim.rl._rewards import RewardFunction
from trafficsim.scenarios.assembly import compile_engine
from trafficsim.training.curve import CurvePoint, draw_curve, evaluate, write_curve
from trafficsim.training.demonstrations import FIRST_UPDATES, Demonstrations
from trafficsim.training.hyperparameters import Hyperparameters
from trafficsim.training.learner import VectorDqn
from trafficsim.training.shaping import ModelShaping

WEIGHTS_FILE = "dqn.safetensors"
IMITATION_SHARE = 0.5  # of the steps, over which recorded answers count for less and less
TRAINING, COPYING = "Training", "Copying the recorded answers"


class Trainer:
    """One training. Its constructor checks all of the input."""

    def __init__(
        self,
        scenario: str,
        settings: Mapping[str, Any],
        params: Hyperparameters,
        *,
        reward: RewardFunction | None = None,
        teacher: Path | None = None,
        shaping: Callable[..., ModelShaping] | None = None,
        command: str = "",
    ) -> None:
        """For a reward from the scenario's model, `shaping` is the class `ModelShaping`."""
        settings = {"driver.memory": 0, **settings}
        self._eval_city, self._params = LearnerCity(scenario, settings, reward), params
        self._env = DriveVectorEnv(
            params.learners, scenario, settings=settings, reward=reward, autoreset_mode="SameStep"
        )
        self._lessons = Demonstrations(teacher, self._eval_city.features) if teacher else None
        self._shaping = shaping and shaping(self._eval_city.scenario, self._eval_city.features, params.shaping)
        self._origin = {
            "command": command,
            "version": package_versions()["trafficsim"],
            "recipe": params.model_dump(exclude=None if shaping else {"shaping"}),
            "taught_by": self._lessons and self._lessons.teacher,
        }
        self.scenario = self._eval_city.scenario
        self.points: list[CurvePoint] = []
        self.kept: CurvePoint | None = None

    def train(self, folder: Path, progress: Progress, on_point: Callable[[CurvePoint], None]) -> None:
        """Trains, keeping the curve and the weights that have earned most so far in the folder."""
        self._folder, self._progress, self._on_point = folder, progress, on_point
        compile_engine(progress)
        with self._shaping.connected(progress) if self._shaping else nullcontext():
            self._learn()

    def _learn(self) -> None:
        self._began_s, seed, threads = time.monotonic(), self._eval_city.scenario.seed, torch.get_num_threads()
        torch.set_num_threads(1)  # the network is too small to gain from more, and one thread is repeatable
        try:
            self._learner = VectorDqn(
                self._env, self._params, seed % 2**32, is_pretrained=bool(self._lessons), shaping=self._shaping
            )
            for update in range(FIRST_UPDATES if self._lessons else 0):
                self._imitate(1)
                self._progress(COPYING, update + 1, FIRST_UPDATES)
            self._evaluate()
            if self._params.steps:
                self._learner.learn(self._params.steps, self._after_tick)
                self._evaluate()
        finally:
            torch.set_num_threads(threads)
            if self.kept:
                with ctrl_c_held():
                    draw_curve(self._folder, self.points, self.kept)

    def _after_tick(self, *context: object) -> bool:
        done, steps = self._learner.num_timesteps, self._params.steps
        self._progress(TRAINING, min(done, steps), steps)
        if self._lessons and done < IMITATION_SHARE * steps:
            self._imitate(1 - done / (IMITATION_SHARE * steps))
        if steps * len(self.points) / self._params.checks <= done < steps:
            self._evaluate()
        return True

    def _imitate(self, weight: float) -> None:
        assert self._lessons
        self._lessons.teach(self._learner.q_net.q_net, self._learner.policy.optimizer, weight)

    def _evaluate(self) -> None:
        steps, city = self._learner.num_timesteps, self._eval_city
        origin = {**self._origin, "steps": steps, "reward_from_model": self._shaping and self._shaping.about()}
        weights = Weights(city.features, self._learner.layers(), origin)
        point = evaluate(weights, city, city.scenario.seed, steps, round(time.monotonic() - self._began_s, 1))
        with ctrl_c_held():
            self.points.append(point)
            write_curve(self._folder, self.points)
            if self.kept is None or point.reward_per_tick >= self.kept.reward_per_tick:
                (self._folder / WEIGHTS_FILE).write_bytes(weights.to_bytes())
                self.kept = point
        self._on_point(point)
