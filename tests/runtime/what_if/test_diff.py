import json

import pytest

import trafficsim
from tests.releases.probes import command
from tests.runtime.what_if.forking import fork, made, rows_of
from tests.scripted import ScriptedModel
from trafficsim.policies.drivers.builtin import rule
from trafficsim.runtime.what_if.diff import diff_runs

EACH_TICK = {"output.trajectories_every_s": 1}


def runs_yellows(situation):
    return situation.lane_exit if situation.signal == "yellow" and situation.lane_exit != "none" else rule(situation)


def test_two_drivers_part_where_their_trajectories_do_and_disagree_only_at_yellow():
    a, b = made(EACH_TICK), made(EACH_TICK, driver=runs_yellows)
    report = json.loads(command("diff", a, b, "--json"))
    pairs = zip(rows_of(a / "trajectories.csv"), rows_of(b / "trajectories.csv"), strict=False)
    first = next(one for one, other in pairs if one != other)
    parted, rows = report["parted"], report["disagreements"]
    assert (parted["time_s"] + 1, parted["cause"]) == (int(first["time_s"]), "decisions")
    (trip,) = [each for each in parted["trips"] if each["trip"] == int(first["trip"])]
    assert trip["a"]["action"] == "stop" != trip["b"]["action"] and "signal='yellow'" in trip["a"]["situation"]
    assert rows and all("light is yellow" in row["words"] and row["a"]["actions"] == {"stop": 1} for row in rows)
    assert [row["weight"] for row in rows] == sorted((row["weight"] for row in rows), reverse=True)
    assert sum(row["weight"] for row in rows) == pytest.approx(sum(report["disagreement_share"].values()) / 2)
    assert [*report["settings"]] == ["driver.name"] and rows[0]["words"] in command("diff", a, b)
    assert fork(a, 0, "forward", situation=rows[0]["words"])["changed_ticks"] > 0


def test_a_driver_that_draws_counts_by_its_chances_and_a_fleet_by_its_orders():
    stopping = trafficsim.per_vehicle(lambda fleet: ["stop"] * len(fleet))
    report = diff_runs(made(driver="random", duration_s=20), made(driver=stopping, duration_s=20))
    for side in "ab":
        assert report["disagreement_share"][side] == pytest.approx(5 / 6 * report["compared_share"][side])
    assert report["compared_share"]["b"] > 0


def test_a_fork_differs_from_its_original_by_its_change():
    fork(folder := made(), 2, "stop", 3, out="stopped")
    report = diff_runs(folder, "stopped")
    ((trip,), (row,)) = report["parted"]["trips"], report["disagreements"]
    assert (report["parted"]["time_s"], trip["trip"], trip["b"]["decided_by"]) == (2, 3, "fork")
    assert row["b"]["actions"]["stop"] == pytest.approx(1 / row["b"]["decisions"])


@pytest.mark.parametrize(
    ("settings", "cause", "told"),
    [
        ({}, None, "never part"),
        ({"seed": 1}, "start", "from the start"),
        ({"grid.size": [2, 4]}, "start", "grid.size: [3, 3] -> [2, 4]"),
        ({"signals.controller": "pressure"}, "lights", "by the lights at x"),
        ({"navigator.name": "random"}, "routes", "by the routes of"),
        ({"vehicle.dawdle": 0.1}, "traffic", "moved"),
    ],
)
def test_one_driver_agrees_with_itself_whatever_else_differs(settings, cause, told):
    a, b = made(duration_s=40), made(settings, duration_s=40)
    report = diff_runs(a, b)
    assert (report["parted"] or {}).get("cause") == cause and report["is_same"] == (cause is None)
    assert report["situations_in_both"] > 10 and not report["disagreements"] and told in command("diff", a, b)


def test_a_run_that_was_stopped_early_is_the_same_until_then():
    with trafficsim.Simulation("crossroads", driver="rule", duration_s=30) as city:
        city.step(12)
        short = city.save()
        city.step(18)
        parted = diff_runs(city.save(), short)["parted"]
    assert (parted["cause"], parted["time_s"]) == ("end", 12)


def test_a_models_fallback_isnt_taken_for_the_model(monkeypatch):
    mute = ScriptedModel(lambda *asked: "Who knows, really, in the end?")
    monkeypatch.setattr("trafficsim.scheduler.connection.open_model", lambda *settings: mute)
    report = diff_runs(made({"llm.free_text": True}, driver="llm", duration_s=10), made(duration_s=10))
    assert report["is_same"] and report["situations_in_both"] == 0
