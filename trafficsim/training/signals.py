"""Trains a signal controller by an evolution strategy, and writes its weights and learning curve to a folder.

Each step runs the scenario once for each of some networks near the present one, all with the same trips, and moves
towards those with the shortest mean trip. That is the separable natural evolution strategy. It needs only numpy.
"""

import math
import time
from collections.abc import Callable, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from trafficsim._util.figures import new_figure, save_figure
from trafficsim._util.interrupts import ctrl_c_held
from trafficsim._util.progress import Progress
from trafficsim._util.writing import writing
from trafficsim.engine.jit.kernel import Array
from trafficsim.errors import InputError
from trafficsim.policies.signals.decision import SignalChoices
from trafficsim.policies.signals.layout import controlled_junctions
from trafficsim.policies.signals.network import SCALES, SignalWeights
from trafficsim.results.ending import Ending
from trafficsim.results.metrics import scores
from trafficsim.results.record import package_versions
from trafficsim.runtime.episodes import Episodes, next_seed
from trafficsim.scenarios.assembly import compile_engine
from trafficsim.training.curve import CURVE_NAME, write_curve
from trafficsim.training.hyperparameters import SignalSearch

WEIGHTS_FILE = "signals.safetensors"
TRAINING = "Training"


class SearchPoint(NamedTuple):
    """How the network does with the scenario's own seed, which it doesn't learn from."""

    steps: int
    elapsed_s: float
    mean_trip_s: float
    pressure_trip_s: float

    def __str__(self) -> str:
        return (
            f"{self.steps:>5,} steps, {self.elapsed_s:,.0f} s: mean trip {self.mean_trip_s:.1f} s, "
            f"against {self.pressure_trip_s:.1f} s under pressure"
        )


class SignalTrainer:
    """One training. Its constructor checks all of the input."""

    def __init__(self, scenario: str, settings: Mapping[str, Any], params: SignalSearch, *, command: str = "") -> None:
        self._episodes, self._params = Episodes.of(scenario, settings, {"signals.controller": "pressure"}), params
        self.scenario = self._episodes.scenario
        controlled_junctions(self.scenario, self._episodes.assembly.city, self.scenario.signals.at)
        self._shapes = [*pairwise([len(SCALES), *params.hidden, 1])]
        self._origin = {"command": command, "version": package_versions()["trafficsim"], "recipe": params.model_dump()}
        self.points: list[SearchPoint] = []
        self.kept: SearchPoint | None = None

    def train(self, folder: Path, progress: Progress, on_point: Callable[[SearchPoint], None]) -> None:
        """Trains, keeping the curve and the best weights so far in the folder."""
        compile_engine(progress, with_navigation=bool(self._episodes.assembly.navigator))
        params, rng, began_s = self._params, np.random.default_rng(self.scenario.seed), time.monotonic()
        size, pressure_s = sum((inputs + 1) * outputs for inputs, outputs in self._shapes), self._trip_s(None)
        means, spreads = rng.normal(0, params.spread, size), np.full(size, params.spread)
        try:
            for step in range(params.steps + 1):
                progress(TRAINING, step, params.steps)
                if step:
                    means, spreads = self._search(means, spreads, rng)
                weights = self._weights(means, step)
                point = SearchPoint(step, round(time.monotonic() - began_s, 1), self._trip_s(weights), pressure_s)
                self._note(folder, point, weights)
                on_point(point)
        finally:
            if self.kept:
                with ctrl_c_held():
                    self._draw(folder, self.kept)

    def _search(self, means: Array, spreads: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        half, seed = rng.standard_normal((self._params.pairs, len(means))), next_seed(rng)
        draws = np.concatenate([half, -half])
        trips_s = np.array([self._trip_s(self._weights(means + spreads * draw), seed) for draw in draws])
        ranks = 1 + (trips_s[:, None] > trips_s).sum(axis=1)
        merits = np.maximum(math.log(len(draws) / 2 + 1) - np.log(ranks), 0)
        merits = merits / merits.sum() - 1 / len(draws)
        spread_rate = (3 + math.log(len(means))) / (5 * math.sqrt(len(means)))
        return means + spreads * (merits @ draws), spreads * np.exp(spread_rate / 2 * (merits @ (draws**2 - 1)))

    def _weights(self, values: Array, steps: int = 0) -> SignalWeights:
        """In single precision, as its file will have it."""
        ends = np.cumsum([(inputs + 1) * outputs for inputs, outputs in self._shapes])
        parts = zip(np.split(values.astype(np.float32), ends[:-1]), self._shapes, strict=True)
        tables = [part.reshape(outputs, inputs + 1) for part, (inputs, outputs) in parts]
        return SignalWeights(SCALES, [(each[:, :-1], each[:, -1]) for each in tables], self._origin | {"steps": steps})

    def _trip_s(self, weights: SignalWeights | None, seed: int | None = None) -> float:
        """The mean trip of a whole run under these weights, or with none, under `pressure`."""
        loop, scenario = self._episodes.start(self.scenario.seed if seed is None else seed)
        next(hook for hook in loop.hooks if isinstance(hook, SignalChoices)).own = weights
        ending = Ending(loop.engine, scenario)
        while not ending.is_over:
            loop.run_until(ending.next_stop_s())
        trip_s: float | None = scores(loop.engine, scenario)["mean_trip_s"]
        if trip_s is None:
            raise InputError("This scenario has no trips to learn from.")
        return trip_s

    def _note(self, folder: Path, point: SearchPoint, weights: SignalWeights) -> None:
        with ctrl_c_held():
            self.points.append(point)
            write_curve(folder, self.points)
            if self.kept is None or point.mean_trip_s <= self.kept.mean_trip_s:
                with writing(path := folder / WEIGHTS_FILE):
                    path.write_bytes(weights.to_bytes())
                self.kept = point

    def _draw(self, folder: Path, kept: SearchPoint) -> None:
        with new_figure() as (figure, (panel,)):
            panel.plot([each.steps for each in self.points], [each.mean_trip_s for each in self.points], marker=".")
            panel.axhline(kept.pressure_trip_s, color="grey", label="pressure")
            panel.axvline(kept.steps, color="grey", linestyle=":", label="The weights kept")
            panel.set(xlabel="Steps", ylabel="Mean trip (s)")
            panel.legend()
            save_figure(figure, folder / CURVE_NAME, ("svg", "png"))
