"""Skills for the small town, and files that hold them."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from tests.agents.navigate.planning import road, sensible, town
from trafficsim.agents.navigate import wording
from trafficsim.policies.routes.learned.skills import CitySkills, Skill, city_key
from trafficsim.policies.routes.learned.weights import NavigatorWeights


def skill(number, junctions, **fields):
    roads = [road(*ends) for ends in pairwise(junctions.split())]
    return Skill(**{"most_delay_s": 20, "most_sent": 4, "score": 0.8, "uses": 50} | fields, number=number, roads=roads)


def with_skills(question, attempt=0):
    """A sensible model that looks the skills up first."""
    if question.prefix != wording.TOOLS_WITH_SKILLS_PREFIX:
        return sensible(question)
    return "skills" if "not looked up" in question.text else sensible(question._replace(prefix=wording.TOOL_PREFIX))


def write_navigator(skills, *, city=None, learnt=None, file="town.safetensors"):
    own = CitySkills(scenario="town", skills=skills, learnt=learnt or len(skills))
    weights = NavigatorWeights.untrained(4, np.random.default_rng(0))
    Path(file).write_bytes(replace(weights, skills={city_key((city or town()[1]).network): own}).to_bytes())
    return file
