"""Makes many calls of compiled functions in one, so that many small cities cost no Python each."""

from collections.abc import Callable
from typing import Any

import numpy as np

from trafficsim.engine.jit.kernel import Array, Records, address_of, call_address, entry_point, intrinsic, record
from trafficsim.engine.jit.thread_pool import ThreadPool

MOST_WORDS = 768  # of an argument
_CALL = record(function=np.int64, argument=np.int64)  # their addresses
_copy_words = intrinsic("copy_words")
Call = tuple[Callable[[Any, Array, int], None], Any]


class BatchedCalls:
    """Each call is an entry point and a `by_pointer` tuple. It also gets an array of numbers, and its place in that."""

    def __init__(self, count: int, thread_pool: ThreadPool) -> None:
        self._calls, self._words = np.zeros(count, _CALL), np.zeros((count, MOST_WORDS), np.int64)
        self._calls["argument"] = self._words.ctypes.data + self._words.strides[0] * np.arange(count)
        self._arguments: list[Any] = [None] * count  # which keeps their arrays alive
        self._thread_pool = thread_pool

    def __deepcopy__(self, memo: dict[int, Any]) -> None:
        raise TypeError("Batched calls hold addresses, so they can't be copied.")

    def put(self, place: int, call: Call) -> None:
        """Call it again whenever one of the argument's arrays is replaced."""
        function, self._arguments[place] = call
        self._calls["function"][place] = address_of(function, call[1], self._words[place], place)
        if not _store(call[1], self._words[place]):
            raise OverflowError(f"An argument of {function.__name__} has over {MOST_WORDS} words.")

    def make(self, places: Array, numbers: Array) -> None:
        """Makes the calls at these places. Each thread takes the same ones every time, for its cache's sake."""
        size = self._thread_pool.size
        self._thread_pool.run(lambda number: _call_each(self._calls, places, numbers, number, size))


@entry_point
def _store(argument: Any, words: Array) -> bool:
    return bool(_copy_words(argument, words))


@entry_point
def _call_each(calls: Records, places: Array, numbers: Array, share: int, shares: int) -> None:
    for place in places:
        if place * shares // len(calls) == share:
            call_address(calls[place].function, (calls[place].argument, numbers, place))
