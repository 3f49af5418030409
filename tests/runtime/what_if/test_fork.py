import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import trafficsim
from tests.releases.probes import command
from tests.runtime.simulation.test_forks import CLOSURES, INSTRUCTED, RESIDENTS
from tests.runtime.simulation.towns import town
from tests.runtime.what_if.forking import RULE, fork, made, replays, rows_of, summary_of
from tests.scripted import ScriptedModel
from trafficsim import InputError, TrafficsimError
from trafficsim.policies.drivers.builtin import rule
from trafficsim.runtime.what_if.deciders import Permission

RELEASE = Path(__file__).parents[2] / "releases" / "release_1" / "run_folders"
LARGER = {"grid.size": [4, 4]}
EVERY_MODEL = {"driver": "llm", "navigator": "llm", "signals": "llm", "style": "llm"}
CHANCE = np.random.default_rng()
RUNS = {
    "random": (CLOSURES | {"output.trajectories_every_s": 7}, {"driver": "random", "navigator": "live"}),
    "functions": (
        {},
        {"driver": lambda seen: rule(seen), "navigator": lambda turns: turns, "signals": lambda queue: queue},
    ),
    "a driver with chance": ({}, {"driver": trafficsim.per_vehicle(lambda fleet: CHANCE.choice([0, 3], len(fleet)))}),
    "a network": (
        {"driver.decision_interval": 2, "pedestrians.trips_per_s": 0.3},
        {"driver": "dqn", "style": "random"},
    ),
    "a learned navigator": ({}, {"navigator": "learned", "signals": "pressure"}),
    "a late model": (CLOSURES | {"llm.quote_reasons": True}, EVERY_MODEL | {"delay_ticks": 2}),
    "asking ahead": ({"clock.ask_ahead": True, "clock.most_ahead": 20}, {"delay_ticks": 2}),
    "realtime": ({"clock.speed": 500}, {"driver": "llm", "navigator": "llm", "clock": "realtime"}),
    "no store": ({"driver.cache": False, "driver.share": 0.1}, {"driver": "llm", "delay_ticks": 1}),
    "residents": (LARGER | RESIDENTS, {}),
    "instructions": (LARGER | CLOSURES | INSTRUCTED, {}),
}


@pytest.fixture(autouse=True)
def model(monkeypatch):
    scripted = ScriptedModel()
    monkeypatch.setattr("trafficsim.scheduler.connection.open_model", lambda *settings: scripted)
    return scripted


def is_unchanged(folder, **options):
    report = fork(folder, **options)
    return report["state_hash"]["fork"] == summary_of(folder)["state_hash"] and not report["warnings"]


@pytest.mark.slow
@pytest.mark.parametrize(("settings", "options"), RUNS.values(), ids=RUNS)
def test_no_change_gives_the_original_hash_and_a_change_gives_a_run_that_replays(settings, options, model):
    folder, asked = made(settings, **options | {"duration_s": 25}), len(model.asked)
    assert is_unchanged(folder)
    first = fork(folder, 1, "flash", 3, for_s=3, out="one")
    second = fork("one", 10, "stop", situation="kind=road, moving, lane_left", out="two")
    assert first["parted"]["time_s"] == first["change"]["time_s"] and first["parted"]["trip_count"] == 1
    assert second["state_hash"]["original"] == first["state_hash"]["fork"] != second["state_hash"]["fork"]
    assert second["changed_ticks"] > 0 and replays("two") and is_unchanged("two") and len(model.asked) == asked


@pytest.mark.slow
@pytest.mark.parametrize("name", ["sumo", "osm", "model-temperature-view", "per-vehicle"])
def test_a_first_releases_folder_forks_to_its_hash(name):
    assert is_unchanged(RELEASE / name, out="same") and replays("same")


def test_a_scripts_commands_are_given_again_unless_they_no_longer_fit():
    with town(10, {"safety.watchdog": False}, duration_s=200, threads=1) as city:
        city.close_road("x1y1 to x2y1")
        city.add_trip("x0y0", "x3y3")
        city.step(40)
        for trip, road, is_moving in cars_of(city):
            if not is_moving:
                city.set_route(trip, [road])
        folder = city.save()
    assert is_unchanged(folder)
    report = fork(folder, 0, "stop", situation="kind=road", out="stopped")
    assert report["stand_ins"]["commands_refused"] and "no longer fitted" in report["warnings"][-1]
    assert (summary_of("stopped")["simulated_s"], replays("stopped")) == (50, True)


def cars_of(city):
    cars = city.vehicles()
    return zip(cars["trip"].tolist(), cars["road"].tolist(), cars["speed_mps"] > 0, strict=True)


def test_one_trip_does_as_it_is_told_in_one_tick_and_the_ledger_says_so():
    folder = made({"output.trajectories_every_s": 1})
    report = json.loads(
        command("fork", folder, "--at", 2, "--trip", 3, "--action", "stop", "--out", "stopped", "--json")
    )
    before, after = (
        [row for row in rows_of(each / "trajectories.csv") if int(row["time_s"]) <= 3]
        for each in (folder, Path("stopped"))
    )
    ((was, now),) = [pair for pair in zip(before, after, strict=True) if pair[0] != pair[1]]
    assert (now["trip"], now["time_s"], now["action"], now["decided_by"]) == ("3", "3", "stop", "fork")
    assert float(now["speed_mps"]) < float(was["speed_mps"]) and report["change"]["original"]["action"] == was["action"]
    assert [row["time_s"] for row in rows_of("stopped/ticks.csv") if row["ledger_fork"] != "0"] == ["3"]
    summary = summary_of("stopped")
    assert (
        summary["ledger"]["fork"] == 1 / summary["timing"]["vehicle_updates"]
        and "fork" not in summary_of(folder)["ledger"]
    )
    assert "changed by a fork" in command("replay", "stopped")


def test_an_action_that_the_trip_took_anyway_changes_nothing():
    folder = made()
    action = fork(folder, 2, "stop", 3)["change"]["original"]["action"]
    report = fork(folder, 2, action, 3)
    assert report["is_same"] and report["changed_ticks"] == 0


def test_the_report_has_what_the_two_tables_of_trips_show():
    folder = made(duration_s=120)
    report = fork(folder, 2, "stop", 3, for_s=15, out="stopped")
    pairs = [*zip(rows_of(folder / "trips.csv"), rows_of("stopped/trips.csv"), strict=True)]
    later_s = [
        float(b["trip_s"]) - float(a["trip_s"])
        for a, b in pairs
        if a["status"] == b["status"] == "arrived" and a["trip"] != "3"
    ]
    others = report["others"]
    assert others["lost_s"] == pytest.approx(sum(max(each, 0) for each in later_s)) and others["lost_s"] > 0
    assert others["faster"] == sum(each < 0 for each in later_s)
    assert report["trip"]["fork"]["trip_s"] == float(pairs[3][1]["trip_s"]) > report["trip"]["original"]["trip_s"]
    assert report["city"]["fork"]["mean_trip_s"] == summary_of("stopped")["mean_trip_s"]


@pytest.mark.slow
def test_with_leave_to_ask_a_changed_answer_is_the_run_of_a_driver_that_gives_it():
    own = "def route(turns, travel_s):\n    return turns - travel_s\ndef light(queue):\n    return queue\n"
    own += "def drive(seen):\n    return rule(seen)\n"
    Path("mine.py").write_text(
        RULE + own + "def shy(seen):\n    return 'stop' if seen.faster_lane == 'left' else rule(seen)"
    )
    others = {"navigator": "mine.py:route", "signals": "mine.py:light", "duration_s": 90}
    folder, expected = (made(LARGER, driver=f"mine.py:{name}", **others) for name in ("drive", "shy"))
    report = fork(folder, 0, "stop", situation="faster_lane=left", permission=Permission())
    assert report["state_hash"]["fork"] == summary_of(expected)["state_hash"] != report["state_hash"]["original"]
    assert report["stand_ins"]["new_questions"]["manoeuvre"] and not report["warnings"]


def test_none_of_a_folders_code_runs_unless_asked_and_then_only_as_it_was():
    Path("mine.py").write_text(
        RULE + "open('ran', 'w').close()\ndrive = lambda seen: rule(seen)\nlight = lambda queue: queue"
    )
    folder = made(
        {"overtime": True, "safety.watchdog": False}, driver="mine.py:drive", signals="mine.py:light", duration_s=20
    )
    Path("ran").unlink()
    report = fork(folder, 0, "stop", 3, for_s=400, out="slow")
    assert report["stand_ins"]["left_to_fallback"]["manoeuvre"] and report["stand_ins"]["lights_as_recorded"]
    longer = summary_of("slow")
    assert longer["ledger"]["late"] > 0 and longer["signals"]["signal_ledger"]["invalid"] > 0 and replays("slow")

    scenario = folder / "scenario.toml"
    Path("mine.py").write_text(Path("mine.py").read_text() + "\n")
    with pytest.raises(InputError, match="has changed since"):
        fork(folder, permission=Permission())
    shutil.copy(folder / "driver.py.txt", folder / "mine.py")
    scenario.write_text(scenario.read_text().replace(str(Path("mine.py").absolute()), str(folder / "mine.py")))
    with pytest.raises(InputError, match="inside the run folder"):
        fork(folder, permission=Permission())
    assert not Path("ran").exists()


def test_a_model_is_asked_only_with_leave_and_only_what_is_new(model, monkeypatch):
    folder, change = made(driver="llm"), {"action": "forward", "situation": "the light is red"}
    known = {*model.asked}
    unasked = fork(folder, **change)
    assert unasked["stand_ins"]["left_to_fallback"]["manoeuvre"] and {*model.asked} == known
    report = fork(folder, **change, permission=Permission(), out="asked")
    new = model.asked[len(known) :]
    assert report["model_calls"] == len(new) == summary_of("asked")["model"]["calls"] > 0 and not report["warnings"]
    assert summary_of("asked")["model"]["cache_hit_rate"] is None
    assert not any("light is red." in each.text for each in new) and summary_of("asked")["ledger"]["late"] == 0
    questions = {json.loads(line)["question"] for line in Path("asked/questions.jsonl").read_text().splitlines()}
    assert questions & {each.text for each in new} and questions & {each.text for each in known}

    model.identity = "another"
    with pytest.raises(InputError, match="but scripted drove"):
        fork(folder, **change, permission=Permission(), out="refused")
    assert not Path("refused").exists()


def test_a_server_that_the_folder_names_must_be_given_again(monkeypatch):
    monkeypatch.setattr("trafficsim.scheduler.connection.open_model", lambda *settings: pytest.fail("it was opened"))
    with pytest.raises(InputError, match="give --server"):
        fork(RELEASE / "served", permission=Permission())


def test_a_situation_can_be_named_in_each_way_that_it_is_shown():
    folder = made(driver="llm", duration_s=30)
    by_trip = json.loads(
        command("fork", folder, *["--at", "2", "--trip", "3", "--situation", "--action", "stop", "--json"])
    )
    question, facts = by_trip["change"]["situation"], by_trip["change"]["original"]["situation"]
    lines = (folder / "questions.jsonl").read_text().splitlines()
    (as_saved,) = [each for line in lines if (each := json.loads(line)["question"]) == question + " Action:"]

    def changed(text):
        return fork(folder, 2, "stop", situation=text)

    assert changed(as_saved)["state_hash"] == by_trip["state_hash"]
    assert changed(f"Situation({facts})")["state_hash"] == changed(facts)["state_hash"]
    counts = [each["change"]["situations"] for each in (changed(facts), by_trip, changed("kind=road"))]
    assert counts[0] < counts[1] < counts[2]
    assert changed("you are ON  the road")["state_hash"] == changed("kind=road")["state_hash"]


@pytest.mark.parametrize(
    ("what_if", "message"),
    [
        ({"action": "stpo", "trip": 1}, "Did you mean 'stop'"),
        ({"action": "stop"}, "whose decision"),
        ({"trip": 1}, "Give the --action"),
        ({"action": "stop", "trip": 1, "at_s": 20}, "ended at 20 s"),
        ({"action": "stop", "trip": 42}, r"isn't on the road at 0 s. It drives from \d+ s"),
        ({"action": "stop", "trip": 9999}, "none with that number"),
        ({"action": "stop", "situation": "signl=red"}, "Did you mean 'signal'"),
        ({"action": "stop", "situation": "road_user=bus"}, "was ever in a situation"),
        ({"action": "stop", "situation": "a giraffe"}, "No question"),
        ({"action": "stop", "situation": "moving", "for_s": 5}, "--for is for one trip"),
    ],
)
def test_a_change_that_makes_no_sense_is_refused(what_if, message):
    with pytest.raises(InputError, match=message):
        fork(made(duration_s=20), **what_if)


def test_a_folder_that_doesnt_replay_isnt_forked():
    folder = made(duration_s=20)
    (folder / "summary.json").write_text(json.dumps(summary_of(folder) | {"state_hash": "0"}))
    with pytest.raises(TrafficsimError, match="differs from the run"):
        fork(folder, out="never")
    assert not Path("never").exists()
