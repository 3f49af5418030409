"""Skills: stretches of one city that have often gone well, each with the conditions in which it did."""

import hashlib
from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated

import numpy as np
from pydantic import Field

from trafficsim._input.validation import Table
from trafficsim.engine.jit.kernel import Array, Records
from trafficsim.engine.network.graph import Network
from trafficsim.engine.routing.learned.layouts import SKILL, SKILL_STEPS

MOST_SKILLS = 1000  # in one city


class Skill(Table):
    number: int = Field(ge=0, lt=2**15)  # no other skill of its city has had it
    roads: list[Annotated[int, Field(ge=0)]] = Field(min_length=2, max_length=SKILL_STEPS + 1)  # it ends on the last
    most_delay_s: float = Field(ge=0)  # it is proposed while none of its roads has more live delay,
    most_sent: float = Field(ge=0)  # or more vehicles for each lane that were just sent that way
    score: float = Field(ge=0, le=1)  # how often it has gone well in those conditions, lately above all
    uses: int = Field(ge=0)
    idle_generations: int = Field(default=0, ge=0)
    name: str = ""
    description: str = ""
    named_by: str = ""  # the model that wrote those two

    @property
    def title(self) -> str:
        return self.name or f"Skill {self.number}"


class CitySkills(Table):
    scenario: str  # the one that they were learnt in
    skills: list[Skill] = Field(default=[], max_length=MOST_SKILLS)  # the best first
    learnt: int = Field(default=0, ge=0)  # so far, with those that have been forgotten


def city_key(network: Network) -> str:
    """The same for two cities only if they have the same roads."""
    lengths_m = network.lanes["length_m"][network.roads["first_lane"]].round()
    columns = [*(network.roads[name] for name in ("start", "end", "lane_count")), lengths_m]
    return hashlib.sha256(np.stack(columns).astype("<i8").tobytes()).hexdigest()[:16]


def exits_of(skill: Skill, onward: Array) -> list[int] | None:
    """`onward` has the roads that each road leads to. None if the skill can't be driven, as past an obstacle."""
    if max(skill.roads) >= len(onward):
        return None
    ways = [np.flatnonzero(onward[road] == then) for road, then in pairwise(skill.roads)]
    return [int(way[0]) for way in ways] if all(map(len, ways)) else None


def skill_table(skills: Sequence[Skill], onward: Array) -> tuple[Records, Array]:
    """The skills as the search takes them, and where each road's begin."""
    rows, roads = np.zeros(len(skills), SKILL), list[int]()
    for skill in sorted(skills, key=lambda skill: (skill.roads[0], -skill.score)):
        if exits := exits_of(skill, onward):
            padded = exits + [0] * (SKILL_STEPS - len(exits))
            rows[len(roads)] = skill.most_delay_s, skill.most_sent, skill.number, len(exits), padded
            roads.append(skill.roads[0])
    return rows[: len(roads)], np.searchsorted(roads, np.arange(len(onward) + 1)).astype(np.int32)
