"""Are a model's words for a skill true to its roads, and does the model use skills in `navigate`?"""

import argparse
import cmath
import math
import random
import re
from collections import Counter
from contextlib import closing
from itertools import pairwise

from trafficsim._util.terminal import escape_controls, progress_lines
from trafficsim.agents import skill_names
from trafficsim.agents.navigate.planner import RoutePlanner
from trafficsim.agents.navigate.roads import RoadMap
from trafficsim.agents.skill_facts import SkillDescriber
from trafficsim.cli.options import given
from trafficsim.policies.routes.learned.skills import Skill
from trafficsim.scenarios.city.loading import city_of
from trafficsim.scenarios.city.street_names import StreetNames
from trafficsim.scenarios.groups import model_settings
from trafficsim.scenarios.loading import load_scenario
from trafficsim.scheduler.client import ModelClient
from trafficsim.scheduler.store import user_store

HEADINGS = {"east": 1, "north": 1j, "west": -1, "south": -1j}
HEADINGS |= {one + other: HEADINGS[one] + HEADINGS[other] for one in ("north", "south") for other in ("east", "west")}
DIRECTION = re.compile(rf"\b({'|'.join(sorted(HEADINGS, key=len, reverse=True))})(?!\w* zone)", re.IGNORECASE)
# These are model-written, after the prompts were fixed.
PLAIN = ["from {start} to {goal}", "get me from {start} to {goal}", "I need to reach {goal} from {start}, quickly"]
NAMING = [
    "from {start} to {goal} via {skill}",
    "go from {start} to {goal}, and take the {skill}",
    "from {start} to {goal} by way of {skill}",
    "drive from {start} to {goal}, using {skill}",
    "follow {skill} on the way from {start} to {goal}",
    "from {start} to {goal}, I'd like to go along the {skill}",
    "take me from {start} to {goal} through {skill}",
    "{start} to {goal}, use {skill}",
    "we start at {start} and need to get to {goal}, passing along {skill}",
    "get to {goal} from {start}, and be sure to take {skill}",
    "route me from {start} to {goal} over the {skill}",
    "from {start} to {goal}; my usual way is the {skill}",
]


def random_skills(road_map: RoadMap, count: int, rng: random.Random) -> list[Skill]:
    """Stretches of three to six roads, which mostly go straight on."""
    skills, drivable = list[Skill](), [road for road, is_open in enumerate(road_map.is_drivable) if is_open]
    while len(skills) < count:
        roads = [rng.choice(drivable)]
        for _ in range(rng.randint(2, 5)):
            if onward := road_map.onward[roads[-1]]:
                roads += rng.choices([*onward], [1 if is_turn else 5 for is_turn in onward.values()])
        figures = {"most_delay_s": rng.uniform(3, 50), "most_sent": rng.uniform(1, 20), "score": rng.uniform(0.5, 1)}
        skills += [Skill(number=len(skills), roads=roads, uses=9, **figures)] if len(set(roads)) > 2 else []
    return skills


def is_true(text: str, skill: Skill, road_map: RoadMap, streets: list[str]) -> bool:
    """It states a direction or a street. Each is one of the skill's, and its first of each belong to one road."""

    def heads(road: int, word: str) -> bool:
        span = road_map.places_m[road_map.ends[road]] - road_map.places_m[road_map.starts[road]]
        return abs(cmath.phase(span / HEADINGS[word.lower()])) < math.pi / 4

    known = "|".join([*map(re.escape, sorted({*streets} - {""}, key=len, reverse=True)), r"(?:Row|Column) \d+"])
    named = re.findall(rf"\b(?:{known})\b", text)
    directions = DIRECTION.findall(re.sub(known, "", text))
    checks = [
        named or directions,
        all(any(heads(road, word) for road in skill.roads) for word in directions),
        {*named} <= {streets[road] for road in skill.roads},
        not (named and directions) or any(streets[at] == named[0] and heads(at, directions[0]) for at in skill.roads),
    ]
    return all(checks)


def measure_names(client: ModelClient, source: str, count: int, seed: int) -> None:
    city = city_of(scenario := load_scenario(source))
    describer, streets = SkillDescriber(scenario, city), [*StreetNames.of(scenario, city).by_road]
    road_map = describer.road_map
    for road in range(0 if city.map_details else len(streets)):
        (x, y), (onward_x, _) = (re.findall(r"\d+", name) for name in road_map.junction_names([road]))
        streets[road] = streets[road] or (f"Column {x}" if x == onward_x else f"Row {y}")
    skills = random_skills(road_map, count, random.Random(seed))
    named = [each for each in skill_names.named_skills(client, scenario, city, skills, progress_lines()) if each.name]
    for skill in named:
        print(escape_controls(f"{skill_names.description_facts(skill, describer.facts(skill))}"))
        print(escape_controls(f"    {skill.name}: {skill.description}"))
    print(f"{source}: {len(named)} of {count} are named.")
    questions = {
        "name": [skill_names.name_question(skill_names.name_facts(describer.facts(each))) for each in skills],
        "description": [
            skill_names.description_question(skill_names.description_facts(each, describer.facts(each)))
            for each in skills
        ],
    }
    for part, asked in questions.items():
        rows = {
            "first reply": [(each.value or "", skill) for each, skill in zip(client.write(asked), skills, strict=True)],
            "kept": [(getattr(skill, part), skill) for skill in named],
            "another skill's": [(getattr(one, part), other) for one, other in pairwise([*named, *named[:1]])],
        }
        for row, pairs in rows.items():
            print(f"  {part}, {row}: {sum(is_true(*pair, road_map, streets) for pair in pairs)} of {len(pairs)} true")


def measure_use(client: ModelClient, source: str, navigator: str, count: int, seed: int) -> None:
    city, rng, counts = (
        city_of(scenario := load_scenario(source, {"navigator.name": navigator})),
        random.Random(seed),
        Counter[str](),
    )
    planner, plain = RoutePlanner(scenario, city, client), RoutePlanner(load_scenario(source), city, client)
    if not (skills := [skill.place for skill in planner.directory.skills]):
        raise SystemExit(f"{navigator} has no skills for {source}.")
    for trip in range(count):
        (start, goal), skill = rng.sample(city.junction_names, 2), rng.choice(skills)
        sentence = PLAIN[trip % len(PLAIN)].format(start=start, goal=goal)
        outcome, unaided = planner.plan(sentence), plain.plan(sentence)
        counts["the model called the tool"] += any(step.tool == "skills" for step in outcome.steps)
        counts["the route has a skill"] += bool(outcome.skills)
        counts["it differs from the route without the tool"] += outcome.roads != unaided.roads
        counts["without the tool, it has one by chance"] += any(each.lies_on(unaided.roads) for each in skills)
        outcome = planner.plan(sentence := NAMING[trip % len(NAMING)].format(start=start, goal=goal, skill=skill.name))
        is_met = skill in outcome.skills and (outcome.junctions[0], outcome.junctions[-1]) == (start, goal)
        counts["a named skill is taken, between the right ends"] += is_met
        counts["without its name, it is taken by chance"] += skill.lies_on(unaided.roads)
        if not is_met and trip < len(NAMING):  # the model reads only the wording, so later misses are the same
            print(escape_controls(f"Missed: {sentence} -> {outcome.constraints or outcome.message}"))
    for name, times in counts.items():
        print(f"{name}: {times} of {count}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["names", "use"])
    parser.add_argument("scenario", nargs="?", default="rush-hour")
    parser.add_argument("--count", type=int, help="of skills to name (18), or of trips (600)")
    parser.add_argument("--seed", type=int, default=2, help="the prompts were tuned on seed 1")
    parser.add_argument("--navigator", default="learned")
    parser.add_argument("--model")
    parser.add_argument("--threads", type=int)
    flags = parser.parse_args()
    settings = model_settings(load_scenario("rush-hour", given({"llm.model": flags.model})))
    with closing(ModelClient(settings, store=user_store(), threads=flags.threads)) as client:
        if flags.part == "names":
            measure_names(client, flags.scenario, flags.count or 18, flags.seed)
        else:
            measure_use(client, flags.scenario, flags.navigator, flags.count or 600, flags.seed)


if __name__ == "__main__":
    main()
