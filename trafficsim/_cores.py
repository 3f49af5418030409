"""How many threads to compute on."""

import os

MOST_DEFAULT_THREADS = 8


def default_threads() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(usable, MOST_DEFAULT_THREADS)
