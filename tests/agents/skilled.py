"""Skills for the small town, and files that hold them."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from tests.agents.navigate.planning import road, town
from trafficsim.policies.routes.learned.skills import CitySkills, Skill, city_key
from trafficsim.policies.routes.learned.weights import NavigatorWeights


def skill(number, junctions, **fields):
    roads = [road(*ends) for ends in pairwise(junctions.split())]
    return Skill(**{"most_delay_s": 20, "most_sent": 4, "score": 0.8, "uses": 50} | fields, number=number, roads=roads)


def write_navigator(skills, *, city=None, learnt=None, file="town.safetensors"):
    own = CitySkills(scenario="town", skills=skills, learnt=learnt or len(skills))
    weights = NavigatorWeights.untrained(4, np.random.default_rng(0))
    Path(file).write_bytes(replace(weights, skills={city_key((city or town()[1]).network): own}).to_bytes())
    return file
