"""What a forward pass takes and gives, whichever code runs it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trafficsim.scheduler.embedded.cancellation import CancelToken
from trafficsim.scheduler.embedded.config import ModelConfig

Floats = NDArray[np.float32]


class PrefixStates(NamedTuple):
    """The keys and values of a prefix's tokens, laid out to be multiplied as they are."""

    length: int
    arrays: tuple[Floats, ...]

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays)


class ForwardPass(NamedTuple):
    """Tokens that follow a prefix, and what each attends to."""

    tokens: Sequence[int]
    positions: Sequence[int]
    seen: Sequence[int]  # the nodes whose states are needed
    attends: NDArray[np.bool_]  # (tokens, seen + tokens)
    wanted: Sequence[int]  # the indices of the tokens after which to predict


class Transformer(ABC):
    def __init__(self, config: ModelConfig) -> None:
        self.config, self._rope_rates = config, config.rope_rad_per_token()

    def blank_states(self, tokens: int) -> Floats:
        """Returns zeroed states, as (layers, 2 for keys and values, state heads, tokens, head size)."""
        config = self.config
        return np.zeros((config.num_hidden_layers, 2, config.state_heads, tokens, config.head_size), np.float32)

    def rope(self, positions: Any) -> tuple[Floats, Floats]:
        """Returns the cosines and sines at these positions, as (positions, head size / 2)."""
        angles = np.outer(positions, self._rope_rates)
        return np.cos(angles).astype(np.float32), np.sin(angles).astype(np.float32)

    @abstractmethod
    def as_prefix_states(self, states: Floats) -> PrefixStates: ...

    @abstractmethod
    def run(
        self, work: ForwardPass, prefix: PrefixStates | None, node_states: Floats, stop: CancelToken
    ) -> tuple[Floats, Floats]:
        """Returns the logits after each wanted token, and the states of all the tokens."""
