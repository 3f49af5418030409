"""A situation as numbers, for learners: a 1 for each thing that is so."""

from collections.abc import Sequence

import numpy as np

from trafficsim.engine.jit.codes import CAUSES, MANOEUVRES
from trafficsim.engine.jit.kernel import Array
from trafficsim.engine.perception.situation import ACTION_BITS, FACTS, MANOEUVRE_BITS, MOST_MANOEUVRES

Bits = tuple[int, int]  # a mask, and what must be under it


def _memory_features(age: int) -> dict[str, Bits]:
    shift = age * MANOEUVRE_BITS
    action_mask = (1 << ACTION_BITS) - 1
    cause_mask = (1 << MANOEUVRE_BITS) - 1 - action_mask
    actions = {f"action={name}": (action_mask, code + 1) for code, name in enumerate(MANOEUVRES) if code}
    causes = {f"cause={name}": (cause_mask, code << ACTION_BITS) for code, name in enumerate(CAUSES) if code}
    return {
        f"memory[{age}].{name}": (mask << shift, bits << shift) for name, (mask, bits) in (actions | causes).items()
    }


_OF_FACTS = FACTS.features()
_OF_MEMORY = {name: bits for age in range(MOST_MANOEUVRES) for name, bits in _memory_features(age).items()}
KNOWN_FEATURES = _OF_FACTS | _OF_MEMORY


class Features:
    def __init__(self, named: Sequence[str]) -> None:
        self.names = tuple(named)
        self._masks, self._bits = np.array([KNOWN_FEATURES[name] for name in named], np.int64).reshape(-1, 2).T
        self._is_memory = np.array([name in _OF_MEMORY for name in named], bool)
        self.has_memory = bool(self._is_memory.any())

    @classmethod
    def with_memory(cls, manoeuvres: int) -> "Features":
        return cls([*_OF_FACTS, *(name for age in range(manoeuvres) for name in _memory_features(age))])

    def of(self, situations: Array) -> Array:
        """Returns (situations, features), from a row of packed facts and memory for each."""
        return np.asarray(situations[:, self._is_memory.astype(int)] & self._masks == self._bits, np.float32, order="C")

    def situations(self, features: Array) -> Array:
        """The inverse of `of`. Whatever has no feature here is left out."""
        return np.asarray(features.astype(np.int64) @ (self._bits[:, None] * (self._is_memory[:, None] == (0, 1))))
