"""The threads that work on a city, one for each region, and how they wait for each other between phases."""

import weakref
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Any

import numpy as np

from trafficsim.engine.jit.kernel import Array, intrinsic, phase
from trafficsim.engine.state import Traffic

# Before it sleeps, which takes longer than most waits. To yield instead would give a busy core away for milliseconds.
SPINS = 100_000
_sleep, _store_release, _load_acquire = map(intrinsic, ("sleep", "store_release", "load_acquire"))


class ThreadPool:
    def __init__(self, size: int) -> None:
        self.size = size
        self._threads = ThreadPoolExecutor(size, "trafficsim-engine")
        weakref.finalize(self, self._threads.shutdown, wait=False)

    def __deepcopy__(self, memo: dict[int, Any]) -> "ThreadPool":
        return ThreadPool(self.size)

    def run(self, work: Callable[[int], None], on_failure: Callable[[], None] = lambda: None) -> None:
        """Call `work` on each thread, with its number. Ctrl-C waits for all, so that none is left at a barrier."""
        if self.size == 1:
            work(0)
            return

        def guarded(number: int) -> None:
            try:
                work(number)
            except BaseException:
                on_failure()
                raise

        def lead() -> None:
            others = [self._threads.submit(guarded, number) for number in range(1, self.size)]
            try:
                guarded(0)
            finally:
                wait(others)
            for other in others:
                other.result()

        _wait_despite_ctrl_c(self._threads.submit(lead))


def _wait_despite_ctrl_c(work: Future[None]) -> None:
    try:
        work.result()
    finally:
        while not work.done():
            with suppress(KeyboardInterrupt):
                wait([work])


@phase
def wait_for_threads(traffic: Traffic) -> None:
    """Wait until every thread is here. Each can then read what the others wrote before."""
    barrier = traffic.barrier
    if len(barrier) > 1:
        own = barrier[traffic.region[0].number]
        _store_release(own, own[0] + 1)
        for other in range(len(barrier)):
            spins = 0
            while _load_acquire(barrier[other]) < own[0]:
                spins += 1
                if spins > SPINS:
                    _sleep(np.uint32(1))  # as briefly as the system can


def release_threads(barrier: Array) -> None:
    """End every wait for good, so that no thread waits for one that has failed."""
    barrier[:] = 1 << 62
