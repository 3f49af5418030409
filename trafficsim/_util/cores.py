"""Counts the cores that this process may use."""

import os
from numbers import Integral

from trafficsim.errors import InputError

MOST_DEFAULT_THREADS = 8


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def default_threads() -> int:
    return min(usable_cores(), MOST_DEFAULT_THREADS)


def thread_count(threads: int | None) -> int | None:
    """Checks what a caller gave."""
    if threads is not None and not (isinstance(threads, Integral) and threads >= 1):
        raise InputError(f"threads is {threads!r}, but should be a whole number, 1 or more.")
    return threads
