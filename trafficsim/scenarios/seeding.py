"""A scenario's random numbers. They are made from raw bits, which numpy keeps the same between versions."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from trafficsim.engine.jit.kernel import Array


class Stream(IntEnum):
    PLACES = 0
    DESTINATIONS = 1
    TRIPS = 2
    GROUPS = 3
    FLOWS = 4
    PLATES = 5
    PERSONAS = 6
    RIDERS = 7
    PEDESTRIANS = 8
    EVENTS = 9  # and one more for each after the first
    SCALING = 1 << 29
    STYLES = 1 << 30
    RESIDENTS = 1 << 40  # and a hash of what is drawn


def bits(seed: int, stream: int, count: int, skipped: int = 0) -> Array:
    """Random whole numbers from 0, below 2**63."""
    raw = np.random.PCG64([seed, int(stream)]).advance(skipped).random_raw(count)
    raw >>= np.uint64(1)
    return raw.view(np.int64)


def uniforms(seed: int, stream: int, count: int, skipped: int = 0) -> Array:
    """Random numbers, uniform in [0, 1)."""
    return np.asarray((bits(seed, stream, count, skipped) >> 10) / 2**53)


def uniforms_at(seed: int, stream: int, places: Sequence[int]) -> Array:
    """Those at these places, which must rise, of what `uniforms` gives."""
    generator, raw, used = np.random.PCG64([seed, int(stream)]), np.zeros(len(places), np.uint64), 0
    for index, place in enumerate(places):
        raw[index], used = generator.advance(place - used).random_raw(), place + 1
    return np.asarray((raw >> np.uint64(11)) / 2**53)
