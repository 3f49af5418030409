from contextlib import closing
from pathlib import Path

import pytest

from tests.agents.navigate.planning import town
from tests.agents.skilled import skill
from tests.maps.osm_maps import Sketch
from tests.scripted import ScriptedModel
from trafficsim._util.progress import silent
from trafficsim.agents.skill_facts import SkillDescriber, way_of
from trafficsim.agents.skill_names import NAME_PREFIX, TRIES, named_skills
from trafficsim.scenarios.city.loading import city_of
from trafficsim.scenarios.groups import model_settings
from trafficsim.scenarios.loading import load_scenario
from trafficsim.scheduler.client import ModelClient
from trafficsim.scheduler.messages import Reply

BEND = "x0y1 x1y1 x2y1 x3y1 x3y2"
NAME, DESCRIPTION = "Été Eastbound Run", "Runs east and turns left onto Column 3"


def named(skills, name=lambda draw: NAME, description=lambda draw: DESCRIPTION):
    model = ScriptedModel(lambda question, _: (name if question.prefix == NAME_PREFIX else description)(question.draw))
    with closing(ModelClient(model_settings(town()[0]), store=None, model=model)) as client:
        return named_skills(client, *town(), skills, silent), model.asked


def test_the_model_is_told_the_facts_and_credited_with_its_words():
    (found,), asked = named([skill(3, BEND)])
    assert [question.text for question in asked] == [
        "Facts: east on Rue de l'Été. Passes the old town zone.\nName:",
        "Facts: east on Rue de l'Été, then left and north on Column 3. 800 m. Passes the old town zone. "
        "Usually works, with delays up to 20 s, in light traffic.\nDescription:",
    ]
    assert found == skill(3, BEND, name=NAME, description=f"{DESCRIPTION}.", named_by="scripted")


@pytest.mark.parametrize(("way", "stays"), [("x2y1 x2y2 x2y1", True), ("x2y1 x3y1 x3y2 x2y2", False)])
def test_a_skill_stays_in_a_zone_only_if_it_never_leaves_it(way, stays):
    assert ("Stays in the old town zone" in named([skill(0, way)])[1][0].text) == stays


def test_a_name_is_kept_and_no_other_skill_gets_it():
    skills = [skill(0, BEND), skill(1, BEND, name=NAME.upper()), skill(2, BEND)]
    found, _ = named(skills, lambda draw: ("East Dash", "East Glide")[draw % 2] if draw else NAME)
    assert [each.name for each in found] == ["East Glide", NAME.upper(), "East Dash"]
    assert named(found) == (found, [])


@pytest.mark.parametrize(
    "name",
    [
        "",
        "Dash",
        "Westbound Dash",
        "Row 7 Run",
        "Mill Lane Run",
        "Old Town",
        "School Run",
        "East to Town",
        "A\x1b[2J b",
    ],
)
def test_a_skill_with_no_usable_name_stays_unnamed(name):
    found, asked = named([skill(0, BEND)], lambda draw: name)
    assert (found, len(asked)) == ([skill(0, BEND)], TRIES)


@pytest.mark.parametrize(
    "text",
    [
        "Runs east and turns right",
        "Runs east along Baker Street",
        "Runs east from the old town zone",
        "Runs east, and nearly always works",
        "Runs east for 900 m",
        Reply("Runs east and then it", cut_off="writing"),
    ],
)
def test_a_description_that_leaves_the_facts_is_asked_for_again(text):
    (found,), _ = named([skill(0, BEND)], description=lambda draw: DESCRIPTION if draw else text)
    assert found.description == f"{DESCRIPTION}."
    assert named([skill(0, BEND)], description=lambda draw: text)[0] == [skill(0, BEND)]


def test_a_maps_skill_goes_by_its_streets():
    sketch = Sketch({1: 0, 2: 200, 3: 400, 4: 350 - 150j, 5: 200 + 200j})
    for way, (name, nodes) in enumerate({"Quay": [1, 2, 3], "Hill Road": [5, 2, 4]}.items()):
        sketch.way(10 + way, nodes, name=name)
    Path("town.osm").write_text(sketch.text(), "utf-8")
    describer = SkillDescriber(scenario := load_scenario("town.osm"), city_of(scenario))
    pairs = [[one, other] for one, onward in enumerate(describer.road_map.onward) for other in onward]
    facts = [describer.facts(skill(0, BEND).model_copy(update={"roads": roads})) for roads in pairs]
    ways = {way_of(each.legs): (each.start, each.end) for each in facts}
    assert ways["west on Quay, then right and north on Hill Road"] == ("Quay", "Hill Road")
    assert {"east on Quay", "west on Quay, then left and southeast on Hill Road"} <= {*ways}
