"""Predicts the next token after many contexts, computing what they share only once."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np

from trafficsim.scheduler.embedded.cancellation import CancelToken
from trafficsim.scheduler.embedded.passes import Floats, ForwardPass, PrefixStates, Transformer
from trafficsim.scheduler.embedded.prefix_files import kept_states
from trafficsim.scheduler.embedded.tree import Tokens, TokenTree

PASS_TOKENS = 128  # more would be no faster for each token. It shapes a prefix's rounding, and so the answers
PASS_NODES = 384  # seen or computed: a token pays for every one, even those that are masked out
PREFIX_BYTES = 768 << 20  # for the states of the latest prefixes
TREE_BYTES = 512 << 20  # for the states of branches, which are kept from batch to batch
FEWEST_NODES, MOST_NODES = 1024, 8192


class Context(NamedTuple):
    prefix: Tokens
    branch: Tokens  # never empty

    def then(self, *tokens: int) -> "Context":
        return Context(self.prefix, self.branch + tokens)


Prediction = tuple[Context, Floats]  # with the log-probability of each token coming next


class Predictor:
    def __init__(self, network: Transformer, folder: Path) -> None:
        """`folder` keeps prefixes between runs."""
        self._network, self._folder = network, folder
        self._prefixes: dict[Tokens, PrefixStates] = {}  # the most recently used last
        self._tree = TokenTree()
        self.capacity = min(max(TREE_BYTES // network.blank_states(1).nbytes, FEWEST_NODES), MOST_NODES)
        self._node_states = network.blank_states(self.capacity)

    def predict(self, contexts: Iterable[Context], stop: CancelToken) -> Iterator[Prediction]:
        """Yields a prediction for each distinct context, and before those of the contexts that continue it."""
        # Sorting puts branches that start alike in the same pass.
        for prefix, alike in groupby(sorted(set(contexts)), key=lambda context: context.prefix):
            yield from self._predict_after(prefix, alike, stop)

    def _predict_after(self, prefix: Tokens, contexts: Iterable[Context], stop: CancelToken) -> Iterator[Prediction]:
        prefix_states = self._cached_prefix(prefix, stop)
        paths: dict[int, list[int]] = {}  # to each node that the next pass computes
        wanted: dict[int, Context] = {}
        involved: set[int] = set()

        def run_pass() -> Iterator[Prediction]:
            if paths:
                work = self._tree.lay_out(list(paths.values()), list(wanted), len(prefix))
                logits, states = self._network.run(work, prefix_states, self._node_states, stop)
                self._node_states[:, :, :, list(paths)] = states
                self._tree.computed.update(paths)
                yield from zip(wanted.values(), map(_log_softmax, logits), strict=True)
            paths.clear()
            wanted.clear()
            involved.clear()

        for context in contexts:
            path = self._tree.add(*context)
            if len(self._tree.tokens) > self.capacity:
                yield from run_pass()
                self._start_new_tree(len(path))
                path = self._tree.add(*context)
            for depth, node in enumerate(path, 1):
                # Logits aren't kept, so the last node is computed even if its state is known.
                if depth == len(path) or not (node in self._tree.computed or node in paths):
                    if len(paths) == PASS_TOKENS:
                        yield from run_pass()
                    paths[node] = path[:depth]
            wanted[path[-1]] = context
            involved.update(path)
            if len(involved) >= max(PASS_NODES, 2 * len(path)):
                yield from run_pass()
        yield from run_pass()

    def _start_new_tree(self, branch_length: int) -> None:
        """Forget every branch: the common beginnings are soon back."""
        self._tree = TokenTree()
        if 2 * branch_length > self.capacity:
            self.capacity = 2 * branch_length  # it may be a line that is still growing
            self._node_states = self._network.blank_states(self.capacity)

    def _cached_prefix(self, tokens: Tokens, stop: CancelToken) -> PrefixStates | None:
        if not tokens:
            return None
        known = self._prefixes.pop(tokens, None)
        self._prefixes[tokens] = known or self._load_prefix(tokens, stop)
        while len(self._prefixes) > 1 and sum(kept.nbytes for kept in self._prefixes.values()) > PREFIX_BYTES:
            del self._prefixes[next(iter(self._prefixes))]
        return self._prefixes[tokens]

    def _load_prefix(self, tokens: Tokens, stop: CancelToken) -> PrefixStates:
        blank = self._network.blank_states(len(tokens))
        states = kept_states(self._folder, tokens, blank, lambda: self._compute_prefix(tokens, blank, stop))
        return self._network.as_prefix_states(states)

    def _compute_prefix(self, tokens: Tokens, states: Floats, stop: CancelToken) -> Floats:
        for start in range(0, len(tokens), PASS_TOKENS):
            piece = tokens[start : start + PASS_TOKENS]
            end = start + len(piece)
            work = ForwardPass(piece, range(start, end), seen=[], attends=np.tri(len(piece), dtype=np.bool_), wanted=[])
            so_far = self._network.as_prefix_states(states[:, :, :, :start]) if start else None
            _, states[:, :, :, start:end] = self._network.run(work, so_far, self._node_states, stop)
        return states


def _log_softmax(logits: Floats) -> Floats:
    shifted: Floats = logits - logits.max()
    shifted -= np.log(np.exp(shifted).sum())
    return shifted
