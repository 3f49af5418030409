"""The learned navigator in the readout, a run folder, a study and the inspector."""

from pathlib import Path

import numpy as np
import pytest

from tests.agents.skilled import write_navigator
from tests.policies.routes.driving import EAST, GRID, WEST, crash, navigated
from tests.scenarios.towns import write
from tests.studies.studying import plan_of
from tests.viewer.watching import finished
from trafficsim import InputError
from trafficsim.agents.navigate.roads import RoadMap
from trafficsim.cli.readout import print_summary
from trafficsim.engine.routing.learned.layouts import CHECK
from trafficsim.policies.routes.learned import weights
from trafficsim.policies.routes.learned.skills import Skill
from trafficsim.results.folder_reader import read_scenario
from trafficsim.runtime.api import make_run
from trafficsim.scenarios.city.loading import city_of
from trafficsim.scenarios.loading import load_scenario
from trafficsim.viewer.feed import plan_inspection
from trafficsim.viewer.feed.inspection import _row_of
from trafficsim.viewer.feed.run_source import LiveSource, ReplaySource, SourceSpec

THRESHOLD = {"navigator.replanning": "threshold"}


@pytest.fixture
def detour(own_folders):
    """One trip, whose road is blocked, and a navigator for which every three roads in a row are a skill."""
    scenario = write([(30, WEST, EAST)], grid=GRID, events=[crash()], duration_s=40)
    onward = RoadMap(city := city_of(load_scenario(scenario))).onward
    ways = [[one, two, three] for one, others in enumerate(onward) for two in others for three in onward[two]]
    fields = {"most_delay_s": 30, "most_sent": 9, "score": 0.9, "uses": 9, "description": "It goes round."}
    skills = [Skill(number=at, roads=roads, name=f"Way {at}", **fields) for at, roads in enumerate(ways)]
    return scenario, write_navigator(skills, city=city)


def check_in(source):
    while source.engine.tick < 35:
        source.step()
    return plan_inspection.check_of(source, _row_of(source.engine, 0), -1, 35)


def source_of(kind, folder, **spec):
    return kind(SourceSpec(folder=str(folder), threads=1, **spec), lambda *_: None, lambda: None)


def test_the_readout_counts_checks_and_new_plans_and_does_without_them(detour, capsys):
    summary = navigated(None, detour[0], THRESHOLD, detour[1]).summary
    print_summary(summary, None)
    shown, searched = " ".join(capsys.readouterr().out.split()), summary["navigation"].pop("learned")["steps_searched"]
    assert f"1 afresh; {searched} steps searched New plans 1 from a skill and the router" in shown
    print_summary(summary, None)
    assert "Plans checked" not in capsys.readouterr().out


@pytest.mark.slow
def test_the_inspector_shows_each_steps_score_and_why_the_plan_changed(detour):
    with finished(navigated(None, detour[0], THRESHOLD, detour[1]).folder, start_s=35, trip=0) as watcher:
        check, text = watcher.inspection()["check"], watcher.text()
    roads = [step["road"].split(" to ") for step in check["steps"]]
    assert (roads[0][0], roads[-1][1], check["steps"][-1]["turn"], check["step_now"]) == (WEST, EAST, "arrive", 0)
    assert [start for start, _ in roads[1:]] == [end for _, end in roads[:-1]] and ["x2y1", "x3y1"] not in roads
    assert check["last_scores"][-1] < check["steps"][-1]["score"]
    for words in ("chosen, at departure", "from a skill and the router", "Skill: Way ", "It goes round."):
        assert words in text


def test_a_folder_keeps_the_shipped_skills_and_shows_no_others_name(detour, monkeypatch):
    monkeypatch.setattr(weights, "SHIPPED_NAVIGATOR", Path(detour[1]))
    Path("out").mkdir()
    scenario = make_run(detour[0], THRESHOLD, driver="rule", navigator="learned").scenario.as_given()
    seen = check_in(live := source_of(LiveSource, "out", scenario=scenario))
    live.close()
    assert seen["skill"]["title"].startswith("Way ") and seen["skill"]["steps"] == 2
    Path(detour[1]).unlink()
    assert check_in(source_of(ReplaySource, "out")) == seen and read_scenario(Path("out")).navigator.name == "learned"

    number = int(seen["skill"]["title"].split()[1])
    other = live.skills[number - 9].model_copy(update={"number": number})
    write_navigator([other], city=live.engine.city, file="out/navigator.safetensors")
    assert check_in(source_of(ReplaySource, "out"))["skill"]["title"] == f"Skill {number}"
    Path("out/navigator.safetensors").write_text("damaged")
    assert check_in(source_of(ReplaySource, "out"))["skill"]["title"] == f"Skill {number}"


def test_a_damaged_checks_steps_end_at_the_first_exit_that_isnt_there(detour):
    engine = source_of(ReplaySource, navigated(None, detour[0], THRESHOLD, detour[1]).folder).engine
    onward, (check,) = engine.routes().router.links["onward"], np.zeros(1, CHECK)
    check["steps"], check["scores"] = 12, 255
    for road, way in ((0, 15), np.argwhere(onward < 0)[0]):
        check["first_road"], check["exits"] = road, way
        assert plan_inspection._steps(engine, check) == []
    check["first_road"], check["exits"] = 0, onward.shape[1]
    assert [(step["turn"], step["score"]) for step in plan_inspection._steps(engine, check)] == [("arrive", 1)]


@pytest.mark.parametrize("name", ["learned", "town.safetensors"])
def test_a_study_notices_that_the_file_has_changed_or_is_damaged(name, monkeypatch):
    def keys():
        plan = plan_of(sweeps=[{"vary": {"navigator.name": ["static", name]}}])
        return {Path(trial.arm.scenario.navigator.name).name: trial.key for trial in plan.trials}

    monkeypatch.setattr(weights, "SHIPPED_NAVIGATOR", Path(write_navigator([])))
    before = keys()
    write_navigator([], learnt=1)
    assert [each for each, key in keys().items() if key != before[each]] == [name]
    Path("town.safetensors").write_text("damaged")
    with pytest.raises(InputError, match="Can't use the weights"):
        keys()
