"""The student's distinct questions, each with the teacher's answers and its use."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from trafficsim.engine.jit.codes import ACTION_COUNT, ACTIONS
from trafficsim.engine.jit.kernel import Array

COMMON_SHARE = 0.001  # of a run's decisions. A question that is this common is never kept out
DRAWS, NEIGHBOURS = 192, 4


@dataclass
class TeacherAnswers:
    """Situations that read alike to the student may differ to the teacher, so each action has its own count."""

    decisions: Array  # by the teacher's action
    is_kept_out: bool
    was_missed: bool = False  # while it was kept out. It is trained on since, and still counts against the student


class Dataset(dict[str, TeacherAnswers]):
    """By each question's description."""

    def add(self, descriptions: Sequence[str], decisions: Array, kept_out_share: float) -> None:
        """`decisions` is (descriptions, actions), for one run."""
        merged: dict[str, Array] = {}
        for description, row in zip(descriptions, decisions, strict=True):
            if row.any():
                merged[description] = merged.get(description, 0) + row
        common = COMMON_SHARE * decisions.sum()
        for description, row in merged.items():
            is_kept_out = row.sum() < common and zlib.crc32(description.encode()) < kept_out_share * 2**32
            self.setdefault(description, TeacherAnswers(np.zeros(ACTION_COUNT), bool(is_kept_out))).decisions += row

    def part(self, *, kept_out: bool) -> tuple[list[str], Array]:
        """Returns the sorted descriptions, and their decisions as (descriptions, actions)."""
        descriptions = sorted(text for text, each in self.items() if each.is_kept_out == kept_out)
        return descriptions, np.array([self[text].decisions for text in descriptions]).reshape(-1, ACTION_COUNT)

    def release_misses(self, chosen: Array) -> None:
        """Moves the kept-out questions to which `chosen` are wrong answers into training."""
        for description, action in zip(self.part(kept_out=True)[0], chosen, strict=True):
            if (each := self[description]).decisions[action] < each.decisions.max():
                each.is_kept_out, each.was_missed = False, True

    def kept_out_agreement(self, chosen: Array) -> tuple[int, float | None, float | None]:
        """How many questions were ever kept out, and `agreement` on them. `chosen` answers those that still are."""
        missed = [each.decisions.sum() for each in self.values() if each.was_missed]
        return len(chosen) + len(missed), *agreement(chosen, self.part(kept_out=True)[1], missed)

    def rows(self) -> list[dict[str, Any]]:
        """As plain values, the most used first."""
        return [
            {
                "situation": description,
                "teacher": {ACTIONS[action]: count for action, count in enumerate(each.decisions.tolist()) if count},
                "kept_out": each.is_kept_out,
            }
            | ({"missed": True} if each.was_missed else {})
            for description, each in sorted(self.items(), key=lambda item: -item[1].decisions.sum())
        ]

    @classmethod
    def of_rows(cls, rows: Sequence[dict[str, Any]]) -> "Dataset":
        dataset = cls()
        for row in rows:
            decisions = np.array([row["teacher"].get(action, 0) for action in ACTIONS], float)
            dataset[row["situation"]] = TeacherAnswers(decisions, row["kept_out"], "missed" in row)
        return dataset


def agreement(chosen: Array, decisions: Array, missed: Sequence[float] = ()) -> tuple[float | None, float | None]:
    """How often these actions are the teacher's: as a share of the questions, and of the decisions.

    `missed` has the decisions of more questions, which count as wrong.
    """
    agreed = np.pad(decisions[np.arange(len(chosen)), chosen], (0, len(missed)))
    uses = np.concatenate([decisions.sum(axis=1), missed])
    return (float(np.mean(agreed / uses)), float(agreed.sum() / uses.sum())) if len(uses) else (None, None)


def batches(weights: Array, size: int, rng: np.random.Generator) -> Iterator[Array]:
    """Yields batches of indices without end, drawn by `weights`, which the caller may change as it goes.

    The questions must be sorted. A batch is then a few runs of neighbours, which share most of their tokens.
    """
    while True:
        drawn = np.unique(rng.choice(len(weights), max(DRAWS, size), p=weights / weights.sum()))
        runs = np.array_split(drawn, -(-len(drawn) // NEIGHBOURS))
        shuffled = np.concatenate([runs[place] for place in rng.permutation(len(runs))])
        yield from np.array_split(shuffled, -(-len(shuffled) // size))
