"""Branches as a tree of tokens, so that the words that they start with are computed once.

trunk ── The ── light ── is ─┬─ red ── .          "red" attends to the trunk and to "The light is",
                             └─ green ── .        and never to "green".
"""

from collections.abc import Hashable, Sequence

import numpy as np

from trafficsim.scheduler.embedded.network import Pass

Tokens = tuple[int, ...]


class Tree:
    """Nodes are numbered from 0 in the order in which they were added."""

    def __init__(self) -> None:
        self._children: dict[tuple[Hashable, int], int] = {}
        self.tokens: list[int] = []
        self.computed: set[int] = set()

    def add(self, trunk: Tokens, branch: Tokens) -> list[int]:
        """The branch's nodes, from the trunk outwards."""
        path: list[int] = []
        for token in branch:
            node = self._children.setdefault((path[-1] if path else trunk, token), len(self.tokens))
            if node == len(self.tokens):
                self.tokens.append(token)
            path.append(node)
        return path

    def lay_out(self, paths: Sequence[Sequence[int]], wanted: Sequence[int], trunk_length: int) -> Pass:
        """The pass that computes the last node of each path, and predicts after the wanted nodes."""
        nodes = [path[-1] for path in paths]
        seen = sorted(set().union(*paths).difference(nodes))
        column = {node: index for index, node in enumerate(seen + nodes)}
        attends = np.zeros((len(nodes), len(column)), np.bool_)
        for row, path in zip(attends, paths, strict=True):
            row[[column[node] for node in path]] = True
        return Pass(
            tokens=[self.tokens[node] for node in nodes],
            positions=[trunk_length + len(path) - 1 for path in paths],
            seen=seen,
            attends=attends,
            wanted=[column[node] - len(seen) for node in wanted],
        )
