"""Does a model's opinion help the DQN to learn? Short trainings with it, without it, and with it shuffled.

Each network then drives a city that it didn't train in, with the watchdog off.
"""

import argparse
import random
import tempfile
import time
from pathlib import Path

import numpy as np
from model_bar import red_lights_per_100
from scipy import stats

import trafficsim
from trafficsim._util.progress import silent
from trafficsim.policies.drivers.dqn import Weights
from trafficsim.training.hyperparameters import Hyperparameters
from trafficsim.training.shaping import ModelShaping
from trafficsim.training.trainer import WEIGHTS_FILE, Trainer

FIGURES = ("on time (%)", "mean trip (s)", "reds in 100", "CPU (s)")


class Shuffled(ModelShaping):
    """The same probabilities, dealt to the actions at random, once for each question. Uniform ones shape nothing."""

    def shortfalls(self, question, probabilities):
        dealer = random.Random(f"{self._scenario.seed} {question.text}")
        return super().shortfalls(question, dealer.sample(probabilities, len(probabilities)))


def trial(shaping, seed: int, steps: int) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        began_s, weights = time.process_time(), Path(folder, WEIGHTS_FILE)
        trainer = Trainer("driving-school", {"seed": seed}, Hyperparameters(steps=steps, checks=1), shaping=shaping)
        trainer.train(Path(folder), silent, lambda point: None)
        spent_s, asked = time.process_time() - began_s, Weights.load(weights).origin["reward_from_model"]
        settings = {"overtime": True, "safety.watchdog": False}
        run = trafficsim.run(driver=str(weights), seed=101 + seed, settings=settings, threads=1, save=False).summary
    figures = [100 * run["success_rate"], run["mean_trip_s"], red_lights_per_100(run), spent_s]
    print(seed, getattr(shaping, "__name__", "none"), *(f"{each:.2f}" for each in figures), asked or "", flush=True)
    return figures


def interval(values: np.ndarray) -> str:
    return f"{values.mean():.1f} ± {stats.sem(values) * stats.t.ppf(0.975, len(values) - 1):.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=400_000)
    parser.add_argument("--seeds", type=int, default=5)
    given = parser.parse_args()
    arms = {"none": None, "model": ModelShaping, "shuffled": Shuffled}
    found = np.array([[trial(each, seed, given.steps) for each in arms.values()] for seed in range(given.seeds)])
    print("shaping", *FIGURES, sep=" | ")
    for place, name in enumerate(arms):
        print(name, *map(interval, found[:, place].T), sep=" | ")
    for place, name in [*enumerate(arms)][1:]:
        print(f"{name} less none, paired", *map(interval, (found[:, place] - found[:, 0]).T), sep=" | ")


if __name__ == "__main__":
    main()
