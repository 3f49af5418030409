"""Advances many cities together. Their ticks run in one compiled call, and each one's own loop takes only its stops."""

from collections.abc import Callable

import numpy as np

from trafficsim.engine.jit.batched_calls import BatchedCalls
from trafficsim.engine.jit.kernel import Array
from trafficsim.engine.jit.thread_pool import ThreadPool
from trafficsim.runtime.loop import UPDATES_AT_ONCE, Loop


class Loops:
    """Each engine must have one thread. The cities are shared out among the pool's."""

    def __init__(self, count: int, thread_pool: ThreadPool) -> None:
        self._loops, self._calls = dict[int, Loop](), BatchedCalls(count, thread_pool)
        self.ticks, self._stop_ticks, self._bodies = np.zeros((3, count), np.int64)
        self._updates_at_once = 10 * UPDATES_AT_ONCE * thread_pool.size  # so that Ctrl-C is heard within seconds
        self.on_change: Callable[[int], None] = lambda place: None  # when a city's arrays may have been replaced

    def put(self, place: int, loop: Loop) -> None:
        self._loops[place], engine = loop, loop.engine
        self.ticks[place], self._stop_ticks[place] = engine.tick, loop.next_stop_tick()
        self._bodies[place] = len(engine.bodies) + len(engine.trip_rows) // 10
        self._calls.put(place, engine.advancing_call())
        self.on_change(place)

    def run_until(self, until_ticks: Array) -> None:
        while (is_behind := self.ticks < until_ticks).any():
            ticks_at_once = 1 + self._updates_at_once // (1 + int(self._bodies.sum()))
            wanted = np.minimum(np.minimum(until_ticks, self._stop_ticks), self.ticks + ticks_at_once)
            going, reached = np.flatnonzero(wanted > self.ticks), wanted.copy()
            self._calls.make(going, reached)
            needs_python = is_behind & ((wanted <= self.ticks) | (reached < wanted))
            self.ticks[going] = reached[going]
            for place in np.flatnonzero(needs_python).tolist():
                (loop := self._loops[place]).take_stop()
                self.put(place, loop)
