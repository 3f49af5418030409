"""Many small cities at once, against the same cities one by one."""

import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

import gymnasium
import numpy as np
from figures import Figure

import trafficsim
import trafficsim.rl

CITIES, ROUNDS = 64, 5


def times_as_fast(what: str, together: Callable[[], object], one_by_one: Callable[[], object]) -> Figure:
    def seconds(work: Callable[[], object]) -> float:
        began_s = time.perf_counter()
        work()
        return time.perf_counter() - began_s

    _, *rounds = [(seconds(together), seconds(one_by_one)) for _ in range(1 + ROUNDS)]
    own_s, other_s = map(median, zip(*rounds, strict=True))
    return Figure(f"{what} ({own_s:.2f} and {other_s:.2f} s)", median(other / own for own, other in rounds), least=1)


def episode(env: gymnasium.vector.VectorEnv) -> None:
    """With its reset, and random phases."""
    rng, _ = np.random.default_rng(0), env.reset(seed=0)
    while not env.step(rng.integers(env.single_action_space.n, size=env.num_envs))[3].any():
        pass


def figures(folder: Path) -> Iterator[Figure]:
    hour = {"duration_s": 3600}
    singles = gymnasium.make_vec("trafficsim/Signal-v0", CITIES, "sync", settings=hour)
    variants = [
        {"seed": seed, "signals.green_s": green_s} for green_s in (15, 20, 25, 30) for seed in range(CITIES // 4)
    ]
    for threads in (1, 2):
        vector = trafficsim.rl.SignalVectorEnv(CITIES, settings=hour, threads=threads)
        what = f"an hour of {CITIES} crossroads, SignalVectorEnv with threads={threads}, times SyncVectorEnv"
        yield times_as_fast(what, lambda vector=vector: episode(vector), lambda: episode(singles))
        yield times_as_fast(
            f"the same cities, sweep with threads={threads}, times run",
            lambda threads=threads: trafficsim.sweep("crossroads", variants, settings=hour, threads=threads),
            lambda: [
                trafficsim.run("crossroads", driver="rule", settings=hour | each, save=False) for each in variants
            ],
        )
