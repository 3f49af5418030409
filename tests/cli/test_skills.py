import json
from pathlib import Path
from xml.etree import ElementTree

import matplotlib
import pytest
import tomli_w
from typer.testing import CliRunner

from tests.agents.navigate.planning import TOWN
from tests.agents.skilled import skill, with_skills, write_navigator
from tests.cli.test_navigate import HOSTILE, Chatting, navigate
from trafficsim import InputError
from trafficsim.cli.main import app

WORDS = {"name": "Quiet Stairs", "description": "Climbs north.", "named_by": "a/model"}
SKILLS = [skill(7, "x0y2 x1y2 x1y3 x2y3", **WORDS), skill(2, "x0y1 x1y1 x2y1", score=0.5)]


@pytest.fixture(autouse=True)
def town_files(own_folders):
    Path("town.toml").write_text(tomli_w.dumps(TOWN), "utf-8")
    write_navigator(SKILLS, learnt=8)


def skills(*flags, scenario="town.toml"):
    done = CliRunner().invoke(
        app, ["skills", scenario, "--navigator", "town.safetensors", *flags], catch_exceptions=False
    )
    assert done.exit_code == 0
    return done.stdout


def test_it_lists_each_skill_and_says_who_named_it():
    assert " ".join(skills().split()) == (
        "town.safetensors has 2 skills for town, and has forgotten 6. "
        'Skill 7: Quiet Stairs "Climbs north." '
        "From x0y2 to x2y3, 600 m: east on Row 2, then left and north on Column 1, then right and east on Row 3. "
        "Works while each road has at most 20 s of delay and 4.0 vehicles a lane sent. "
        "Score 0.80. Uses: 50. Named by a/model. "
        "Skill 2 From x0y1 to x2y1, 400 m: east on Rue de l'Été. "
        "Works while each road has at most 20 s of delay and 4.0 vehicles a lane sent. "
        "Score 0.50. Uses: 50. No model has named it."
    )


def test_json_has_null_for_words_that_nobody_wrote():
    found = json.loads(skills("--json"))
    named, unnamed = found["skills"]
    assert named.items() >= WORDS.items() and {unnamed[key] for key in WORDS} == {None}
    assert (found["forgotten"], unnamed["junctions"]) == (6, ["x0y1", "x1y1", "x2y1"])


def test_another_city_is_told_where_there_are_skills_and_how_to_learn_some():
    shown = " ".join(skills("--set", "grid.block_m=150", "--draw", "skills.png").split())
    assert "has no skills for town." in shown and "It has some for town." in shown
    assert shown.endswith("trafficsim train town.toml --task navigator --set=grid.block_m=150")
    assert not Path("skills.png").exists()


def test_a_files_words_stay_text_in_the_terminal_and_the_picture():
    write_navigator([skill(0, "x0y1 x1y1 x2y1", **dict.fromkeys(WORDS, f"{HOSTILE}\nSkill 9"))])
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        shown = skills("--draw", "skills.svg")
    escaped = HOSTILE.replace("\x1b", "\\x1b")
    assert "\x1b" not in shown and shown.count(escaped) == 3 and "\nSkill 9" not in shown
    picture = ElementTree.parse("skills.svg").getroot()
    assert f"0  {escaped} Skill 9" in picture.itertext()
    assert not [element for element in picture.iter() if element.tag.endswith("script")]


def test_a_navigator_that_cant_have_skills_is_refused():
    with pytest.raises(InputError, match="--navigator live: only learned"):
        skills("--navigator", "live")


def test_navigate_says_which_skills_it_took():
    with Chatting(with_skills) as server:
        lines = navigate(server, "from x0y2 to x3y3", "--navigator", "town.safetensors").stdout.splitlines()
    assert lines[0] == "1. skills(from x0y2 to x3y3, fastest) -> Found 2 skills: Quiet Stairs, Skill 2."
    assert "Skills taken: Quiet Stairs" in lines
