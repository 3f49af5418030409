"""Holds branches as a tree of tokens, so that the words that they start with are computed once.

prefix ─ The ── light ── is ─┬─ red ── .          "red" attends to the prefix and to "The light is",
                             └─ green ── .        and never to "green".
"""

from collections.abc import Hashable, Sequence

import numpy as np

from trafficsim.scheduler.embedded.passes import ForwardPass

Tokens = tuple[int, ...]


class TokenTree:
    """A trie of tokens, whose nodes are numbered from 0 in the order in which they were added."""

    def __init__(self) -> None:
        self._children: dict[tuple[Hashable, int], int] = {}
        self.tokens: list[int] = []
        self.computed: set[int] = set()

    def add(self, prefix: Tokens, branch: Tokens) -> list[int]:
        """Adds a branch, and returns its nodes from the prefix outwards."""
        path: list[int] = []
        for token in branch:
            node = self._children.setdefault((path[-1] if path else prefix, token), len(self.tokens))
            if node == len(self.tokens):
                self.tokens.append(token)
            path.append(node)
        return path

    def lay_out(self, paths: Sequence[Sequence[int]], wanted: Sequence[int], prefix_length: int) -> ForwardPass:
        """Returns the pass that computes the last node of each path, and predicts after the wanted nodes."""
        nodes = [path[-1] for path in paths]
        seen = sorted(set().union(*paths).difference(nodes))
        column = {node: index for index, node in enumerate(seen + nodes)}
        attends = np.zeros((len(nodes), len(column)), np.bool_)
        for row, path in zip(attends, paths, strict=True):
            row[[column[node] for node in path]] = True
        return ForwardPass(
            tokens=[self.tokens[node] for node in nodes],
            positions=[prefix_length + len(path) - 1 for path in paths],
            seen=seen,
            attends=attends,
            wanted=[column[node] - len(seen) for node in wanted],
        )
