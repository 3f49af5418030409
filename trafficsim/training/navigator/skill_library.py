"""Finds skills in a generation's experience, scores the known ones again, and forgets those that no longer work."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from trafficsim.engine.jit.codes import NOTHING
from trafficsim.engine.jit.kernel import Array
from trafficsim.engine.routing.learned.layouts import SKILL_STEPS
from trafficsim.policies.routes.learned.skills import CitySkills, Skill
from trafficsim.training.navigator.experience import Experience

FEWEST_STEPS = 3
WELL_FACTOR = 1.5  # a stretch has gone well if it took at most this many times its free-flow time
USES_TO_LEARN, USES_TO_SCORE = 30, 10  # in one generation
LEARNT_ABOVE, FORGOTTEN_BELOW = 0.75, 0.6  # scores
MOST_IDLE_GENERATIONS = 2
CONDITIONS_QUANTILE = 0.95  # of the times that it went well
NEWS_WEIGHT = 0.5  # of a generation's uses, in the score


class _Uses(NamedTuple):
    """The times that one stretch was driven as planned, with the worst conditions on it when it was planned."""

    went_well: Array
    delay_s: Array
    sent: Array

    def within(self, most_delay_s: float, most_sent: float) -> Array:
        return np.asarray(self.went_well[(self.delay_s <= most_delay_s) & (self.sent <= most_sent)])


def revised(known: CitySkills, runs: Sequence[Experience], most: int) -> CitySkills:
    uses = {roads: each for steps in range(FEWEST_STEPS, SKILL_STEPS + 1) for roads, each in _stretches(runs, steps)}
    rescored = (_rescored(skill, uses.get(tuple(skill.roads))) for skill in known.skills)
    skills = [
        each for each in rescored if each.score >= FORGOTTEN_BELOW and each.idle_generations <= MOST_IDLE_GENERATIONS
    ]
    skills, learnt = sorted(skills, key=lambda skill: -skill.score)[:most], known.learnt
    taken = {step for skill in skills for step in pairwise(skill.roads)}
    for skill in _promising(uses):
        steps = {*pairwise(skill.roads)}
        if len(skills) < most and 2 * len(steps & taken) < len(steps):
            skills.append(skill.model_copy(update={"number": learnt}))
            learnt, taken = learnt + 1, taken | steps
    return CitySkills(scenario=known.scenario, skills=sorted(skills, key=lambda skill: -skill.score), learnt=learnt)


def _rescored(skill: Skill, uses: _Uses | None) -> Skill:
    went_well = uses.within(skill.most_delay_s, skill.most_sent) if uses else np.zeros(0)
    if len(went_well) < USES_TO_SCORE:
        return skill.model_copy(update={"idle_generations": skill.idle_generations + 1})
    score = round((1 - NEWS_WEIGHT) * skill.score + NEWS_WEIGHT * float(went_well.mean()), 3)
    return skill.model_copy(update={"score": score, "uses": skill.uses + len(went_well), "idle_generations": 0})


def _promising(uses: dict[tuple[int, ...], _Uses]) -> list[Skill]:
    """The stretches that would make skills. First come those that most often went well over the most steps."""
    found = []
    for roads, each in uses.items():
        if np.count_nonzero(each.went_well) >= USES_TO_LEARN:
            delay_s, sent = (float(np.ceil(np.quantile(at[each.went_well], CONDITIONS_QUANTILE))) for at in each[1:])
            went_well = each.within(delay_s, sent)
            if (score := round(float(went_well.mean()), 3)) >= LEARNT_ABOVE:
                conditions: dict[str, Any] = {"most_delay_s": delay_s, "most_sent": sent}
                found.append(Skill(number=0, roads=[*roads], **conditions, score=score, uses=len(went_well)))
    return sorted(found, key=lambda skill: (FORGOTTEN_BELOW - skill.score) * skill.uses * len(skill.roads))


def _stretches(runs: Sequence[Experience], length: int) -> list[tuple[tuple[int, ...], _Uses]]:
    """Each stretch of this many steps that was driven often enough to be scored, by its roads."""
    roads, columns = [np.zeros((0, length + 1), np.int32)], [np.zeros((0, 3))]
    for run in runs:
        of_check = np.repeat(np.arange(len(run.checks)), run.checks["steps"])
        depth = np.arange(len(run.steps)) - run.first_steps[of_check]
        is_whole = ~np.isnan(run.steps["took_s"]) & (run.steps["onward"] != NOTHING)
        places = np.flatnonzero(is_whole & (depth >= length))[::-1, None] + np.arange(1 - length, 1)
        its_roads = np.column_stack([run.steps["road"][places], run.steps["onward"][places[:, -1]]])
        # A trip plans the same stretch at several checks, and the last of them counts.
        latest = _distinct_rows(np.column_stack([run.checks["trip"][of_check[places[:, 0]]], its_roads]))[0]
        steps = run.steps.take(places[latest])
        went_well = steps["took_s"].sum(axis=1) <= WELL_FACTOR * steps["free_s"].sum(axis=1)
        roads.append(its_roads[latest])
        columns.append(np.column_stack([went_well, steps["delay_s"].max(axis=1), steps["sent"].max(axis=1)]))
    all_roads, all_columns = np.concatenate(roads), np.concatenate(columns)
    firsts, which = _distinct_rows(all_roads)
    groups = np.split(all_columns[np.argsort(which, kind="stable")], np.bincount(which).cumsum())
    return [
        (tuple(all_roads[first].tolist()), _Uses(rows[:, 0] > 0, rows[:, 1], rows[:, 2]))
        for first, rows in zip(firsts, groups, strict=False)
        if len(rows) >= USES_TO_SCORE
    ]


def _distinct_rows(rows: Array) -> tuple[Array, Array]:
    """Where each distinct row first stands, and each row's place among those."""
    as_bytes = np.ascontiguousarray(rows).view(f"V{rows.itemsize * rows.shape[1]}").ravel()
    return np.unique(as_bytes, return_index=True, return_inverse=True)[1:]
