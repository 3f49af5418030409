"""Counts how a run's drivers answered each situation, and finds where two runs' drivers answer otherwise."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from trafficsim.engine.jit.codes import ACTION_COUNT, ACTIONS, NOTHING, Source, Urgency
from trafficsim.engine.jit.kernel import Array
from trafficsim.engine.perception.situation import MANOEUVRE_BITS, MEMORY_BITS
from trafficsim.policies.decisions.policy import Observation
from trafficsim.policies.drivers.choices import observations
from trafficsim.policies.drivers.prompter import Prompter
from trafficsim.runtime.what_if.situations import facts_text
from trafficsim.runtime.what_if.watching import WatchedReplay
from trafficsim.scenarios.groups import LLM, groups_of

LEAST_CHANCE = 1e-4  # below this, two probabilities differ only by rounding


class AnswerTally:
    """For each situation and action, the vehicle-ticks for which that was the answer. A draw counts by its chances.

    These are the driver's own answers, or a fork's: before the shield and the watchdog, and never the fallback's.
    """

    def __init__(self, run: WatchedReplay) -> None:
        self.run, self._ticks = run, np.zeros((0, ACTION_COUNT))  # by entry

    def add_last_tick(self) -> None:
        engine, last, rules = self.run.engine, self.run.last, self.run.engine.rules
        if (more := len(engine.table.entries) - len(self._ticks)) > 0:
            self._ticks = np.concatenate([self._ticks, np.zeros((more, ACTION_COUNT))])
        choices, groups = engine.table.answers.take(last.entries), engine.table.entries["memory"][last.entries]
        is_ordered = (np.int64(rules.per_vehicle) >> (groups >> MEMORY_BITS) & 1).astype(bool)
        is_ordered |= (last.sources == Source.FORK) & (choices["source"] != Source.FORK)  # a change to one trip
        choices[is_ordered] = engine.traffic.orders[last.slots[is_ordered]]
        is_own = (choices["source"] <= Source.CACHE) | (choices["source"] == Source.FORK)
        if rules.timed:
            is_own &= engine.traffic.plans.urgency[last.slots] == Urgency.DUE
        is_sure, is_drawn = is_own & (choices["action"] >= 0), is_own & (choices["action"] == NOTHING)
        np.add.at(self._ticks, (last.entries[is_sure], choices["action"][is_sure]), 1)
        if is_drawn.any():
            np.add.at(self._ticks, last.entries[is_drawn], np.diff(choices["cumulative"][is_drawn], prepend=0))

    def by_situation(self, memory: int, *, with_groups: bool, with_view: bool) -> dict[Observation, Array]:
        """Situations that differ only in what is left out are one. `memory` is how many manoeuvres count."""
        used = np.flatnonzero(self._ticks.any(axis=1))
        found: dict[Observation, Array] = defaultdict(lambda: np.zeros(ACTION_COUNT))
        for each, ticks in zip(observations(self.run.engine.table.entries[used]), self._ticks[used], strict=True):
            remembered = each.memory % (1 << MANOEUVRE_BITS * memory)
            found[Observation(each.facts, remembered, each.view * with_view, group=each.group * with_groups)] += ticks
        return dict(found)


@dataclass
class _Disagreement:
    """Situations that read alike, and in which each side's likeliest action is the same."""

    situations: list[tuple[float, Observation]] = field(default_factory=list)  # each with its weight
    ticks: Array = field(default_factory=lambda: np.zeros((2, ACTION_COUNT)))


def disagreements(a: AnswerTally, b: AnswerTally) -> dict[str, Any]:
    """A situation's weight is the chance that its answers differ, times its mean share of the two runs' decisions."""
    runs, groups = (a.run, b.run), [groups_of(each.run.scenario) for each in (a, b)]
    with_groups = len({tuple((each.name, each.persona) for each in own) for own in groups}) == 1
    memory = min(each.scenario.driver.memory * each.journal.options.memory for each in runs)
    with_view = all(each.journal.options.view for each in runs)
    in_a, in_b = (each.by_situation(memory, with_groups=with_groups, with_view=with_view) for each in (a, b))
    totals = np.array([max(sum(each.sum() for each in side.values()), 1) for side in (in_a, in_b)])
    by_model = [run for run, own in zip(runs, groups, strict=True) if any(each.driver == LLM for each in own)]
    prompter, rows = Prompter([*by_model, *runs][0].scenario), defaultdict[Any, _Disagreement](_Disagreement)
    compared, differing, common = np.zeros(2), np.zeros(2), [each for each in in_a if each in in_b]
    for situation in common:
        ticks = np.array([in_a[situation], in_b[situation]])
        uses, chances = ticks.sum(axis=1), ticks / ticks.sum(axis=1, keepdims=True)
        compared += uses
        if (chance := abs(chances[0] - chances[1]).sum() / 2) > LEAST_CHANCE:
            differing += chance * uses
            row = rows[prompter.in_words(situation), situation.group, *chances.argmax(axis=1).tolist()]
            row.situations.append((float(chance * (uses / totals).mean()), situation))
            row.ticks += ticks
    named = [each.name if with_groups and len(groups[0]) > 1 else None for each in groups[0]]
    listed = [_listed(words, named[group], row) for (words, group, *_), row in rows.items()]
    return {
        "situations_in_both": len(common),
        "compared_share": dict(zip("ab", (compared / totals).tolist(), strict=True)),
        "disagreement_share": dict(zip("ab", (differing / totals).tolist(), strict=True)),
        "disagreements": sorted(listed, key=lambda each: -each["weight"]),
    }


def _listed(words: str, group: str | None, row: _Disagreement) -> dict[str, Any]:
    sides = {
        side: {
            "decisions": round(ticks.sum()),
            "actions": {
                ACTIONS[action]: float(ticks[action] / ticks.sum())
                for action in np.argsort(-ticks, kind="stable")
                if ticks[action] > LEAST_CHANCE * ticks.sum()
            },
        }
        for side, ticks in zip("ab", row.ticks, strict=True)
    }
    weight, commonest = sum(weight for weight, _ in row.situations), max(row.situations)[1]
    about = {"words": words, "group": group, "situations": len(row.situations), "facts": facts_text(commonest)}
    return {"weight": weight, **about, **sides}
