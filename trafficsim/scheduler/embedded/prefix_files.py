"""Keeps the states of long prefixes on disk, since a run with only a few new questions would spend its time on them."""

import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from trafficsim._util.checksums import digest, read_checked, trim, write_checked
from trafficsim.scheduler.embedded.passes import Floats
from trafficsim.scheduler.embedded.tree import Tokens

LEAST_BYTES = 8 << 20  # a shorter prefix is soon computed again
MOST_BYTES = 500_000_000  # for one model. The least recently used go first


def kept_states(folder: Path, prefix: Tokens, blank: Floats, compute: Callable[[], Floats]) -> Floats:
    """Returns the prefix's states, in the shape of `blank`. The folder is that of the converted model."""
    if not LEAST_BYTES <= blank.nbytes <= MOST_BYTES:
        return compute()
    path = folder / f"{digest(repr(prefix).encode())}.prefix"
    if content := read_checked(path):
        with suppress(OSError):
            os.utime(path)
        return np.frombuffer(content, np.float32).reshape(blank.shape)
    write_checked(path, (states := compute()).tobytes())
    trim(folder, "*.prefix", MOST_BYTES)
    return states
