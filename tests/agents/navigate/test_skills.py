"""A learned navigator's skills as a tool, and as places in a sentence."""

import hashlib

import pytest

from tests.agents.navigate.planning import TOWN, planner_with, road, sensible, town
from tests.agents.skilled import skill, with_skills, write_navigator
from trafficsim.agents.navigate import wording
from trafficsim.agents.navigate.journey import closures_of, travel
from trafficsim.scenarios.schema.scenario import Scenario

# Every way north and east between these two takes the same time.
TRIP = "from x0y2 to x3y3"
STAIRS = skill(0, "x0y2 x1y2 x1y3 x2y3", name="Quiet Stairs")
BACK = skill(1, "x3y3 x2y3 x1y3", name="Back Lane")
ROUND = skill(2, "x1y0 x2y0 x3y0")


def skilled(skills=(STAIRS, BACK, ROUND), script=with_skills, **keys):
    scenario = Scenario.model_validate(TOWN | {"navigator": {"name": write_navigator([*skills]), **keys}})
    return planner_with(script, (scenario, town()[1]))


def plan(sentence, closed=(), **how):
    with skilled(**how) as planner:
        return planner.plan(sentence, closed)


def test_the_tool_retrieves_what_is_on_the_way_and_the_search_takes_it():
    outcome = plan(TRIP)
    assert [(step.tool, step.result) for step in outcome.steps[:2]] == [
        ("skills", "Found 1 skill: Quiet Stairs."),
        ("search", "Found a route."),
    ]
    assert (" ".join(outcome.junctions), outcome.as_dict()["skills"]) == ("x0y2 x1y2 x1y3 x2y3 x3y3", ["Quiet Stairs"])


def test_a_model_that_skips_the_tool_gets_no_skill():
    def hasty(question, attempt):
        return "search" if "not looked up" in question.text else with_skills(question)

    outcome = plan(TRIP, script=hasty)
    assert (outcome.status, outcome.skills, outcome.measures.turns) == ("found", (), 1)


@pytest.mark.parametrize(
    ("more", "closed"),
    [(", avoid x1y3", ()), (", avoid Quiet Stairs", ()), (", few turns", ()), ("", ("x1y3", "x2y3"))],
)
def test_a_skill_that_is_avoided_closed_or_against_the_objective_doesnt_fit(more, closed):
    outcome = plan(TRIP + more, [road(*closed)] if closed else ())
    assert (outcome.steps[0].result, outcome.status, outcome.skills) == ("No skill fits the trip.", "found", ())


def test_the_better_of_two_skills_is_taken():
    other = skill(5, "x0y2 x1y2 x2y2 x2y3", score=0.9)
    assert [each.name for each in plan(TRIP, skills=[STAIRS, other]).skills] == ["Skill 5"]


@pytest.mark.parametrize(
    ("name", "way"), [("the back lane", "x3y3 x2y3 x1y3"), ("skill 1", "x3y3 x2y3 x1y3"), ("Skill 2", "x1y0 x2y0 x3y0")]
)
def test_a_sentence_can_name_a_skill_to_go_by(name, way):
    outcome = plan(f"{TRIP} via {name}")
    assert way in " ".join(outcome.junctions) and outcome.constraints.via[0] in outcome.skills


@pytest.mark.parametrize("name", ["to", "x0y2 to x3y3", "North Station", "avoid the school"])
def test_a_skills_name_never_hides_a_place_or_the_sentences_own_words(name):
    skills = [skill(1, "x3y3 x2y3 x1y3", name=name)]
    wanted = plan(f"{TRIP} via North Station, avoid the school", skills=skills).constraints
    assert str(wanted) == "from x0y2 to x3y3, via North Station, avoiding school, fastest"
    assert wanted.via[0].kind == "landmark"


def test_a_skills_words_never_reach_the_model():
    with skilled() as planner:
        assert planner.plan(f"{TRIP} via Quiet Stairs").skills
        assert not [question for question in planner.model.asked if "Stairs" in question.prefix + question.text]


def test_a_skill_that_cant_be_driven_is_never_offered():
    broken = STAIRS.model_copy(update={"roads": STAIRS.roads[::2]})
    assert plan(TRIP, skills=[broken]).steps[0].result == "No skill fits the trip."


def test_a_skill_that_closes_on_the_way_isnt_said_to_be_taken():
    with skilled() as planner:
        journey = travel(planner, TRIP, closures_of(*town(), ["x1y3,x2y3@10"]))
    assert [len(each.outcome.skills) for each in journey.plans] == [1, 0]
    assert journey.as_dict(planner.road_map)["skills"] == [] and journey.plans[1].outcome.status == "found"


@pytest.mark.parametrize("how", [{"skills": []}, {"name": "live"}])
def test_with_no_skills_the_questions_are_those_that_were_measured(how):
    with skilled(script=sensible, **how) as planner, planner_with() as plain:
        assert planner.plan(TRIP) == plain.plan(TRIP) and planner.model.asked == plain.model.asked
    assert plain.model.asked[0] == (
        wording.TOOL_PREFIX,
        "State: There is no route yet. Tool:",
        *plain.model.asked[0][2:],
    )
    assert (
        hashlib.sha256(repr((wording.TOOL_PREFIX, plain.model.asked[0].options)).encode()).hexdigest()[:8] == "e483ebcd"
    )
