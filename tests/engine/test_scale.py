"""What large and long runs rely on: threads, trips that come and go, and far routes."""

import signal
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import trafficsim
from tests.engine.routing.test_routing import fastest_s
from tests.engine.test_invariants import erratic, random_street, reckless
from tests.scripted import ScriptedModel, run_with
from trafficsim import InputError, TrafficsimError
from trafficsim.engine.jit.thread_pool import ThreadPool
from trafficsim.engine.routing.planning import MOST_DISLIKE_S, NEAR_MS
from trafficsim.engine.routing.search import GREED
from trafficsim.policies.drivers.builtin import random, rule
from trafficsim.runtime.api import make_run
from trafficsim.runtime.runner import Runner
from trafficsim.scenarios.assembly import Assembly
from trafficsim.scenarios.loading import load_scenario

FILES = ("trips.csv", "ticks.csv", "journal.jsonl")


@pytest.fixture(autouse=True)
def threads_for_small_cities(monkeypatch):
    monkeypatch.setattr("trafficsim.engine.jit.regions.LEAST_LANES_A_THREAD", 1)
    monkeypatch.setattr("trafficsim.runtime.run.default_threads", lambda: 1)


def everything(result):
    summary = {key: value for key, value in result.summary.items() if key not in ("timing", "model")}
    return summary, [(result.folder / name).read_text() for name in FILES]


@pytest.mark.slow
@settings(max_examples=16)
@given(st.integers(0, 10**6), st.sampled_from([rule, random, erratic, reckless]), st.booleans(), st.integers(2, 5))
def test_any_number_of_threads_gives_the_same_run_on_any_network(seed, drive, shield, threads):
    one, many = (
        random_street(seed, drive, shield=shield, watchdog=True, wreck_s=15, threads=count).run(150)
        for count in (1, threads)
    )
    assert (one.engine.threads, many.engine.threads) == (1, threads)
    assert (one.engine.state_hash(), one.scores, one.seen) == (many.engine.state_hash(), many.scores, many.seen)


@pytest.mark.slow
@pytest.mark.parametrize(
    "more",
    [
        {},
        {"llm.temperature": 0.4, "safety.shield": False},
        {"clock.delay_ticks": 2},
        {"driver.cache": False, "duration_s": 4},
        {"pedestrians.trips_per_s": 6, "llm.temperature": 0.4, "safety.shield": False},
    ],
)
def test_two_threads_write_the_same_run_folder_as_one(more):
    def run(threads):
        settings = {"duration_s": 100, "llm.reasons": "none", **more}
        model = ScriptedModel(identity=str(threads))
        return everything(
            Runner(
                make_run("downtown", settings, driver="llm", seed=0, model_object=model, threads=threads), None
            ).run()
        )

    (summary, files), (other_summary, other_files) = run(1), run(2)
    compared = FILES.index("journal.jsonl") + ("clock.delay_ticks" not in more)  # answers land when they arrive
    assert (summary, files[:compared]) == (other_summary, other_files[:compared])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scenario", "options"),
    [
        ("mixed-traffic", {}),
        ("mixed-traffic", {"driver": "random", "settings": {"safety.shield": False, "pedestrians.trips_per_s": 4}}),
        ("mixed-traffic", {"signals": "pressure", "navigator": "live"}),
        ("incident", {"navigator": "live"}),
        ("incident", {"navigator": "random"}),
        ("incident", {"navigator": "learned"}),
    ],
)
def test_pedestrians_navigators_and_controllers_give_the_same_folder_on_three_threads(scenario, options):
    runs = [make_run(scenario, **{"driver": "rule"} | options, duration_s=400, threads=count) for count in (1, 3)]
    one, three = (everything(Runner(run, None).run()) for run in runs)
    assert [run.engine.threads for run in runs] == [1, 3]
    assert one == three


@pytest.mark.parametrize("navigator", ["live", "random"])
@pytest.mark.parametrize("threads", [1, 2])
def test_a_round_that_fills_its_list_goes_on_where_it_stopped(monkeypatch, navigator, threads):
    def run(threads):
        return everything(
            trafficsim.run("incident", driver="rule", navigator=navigator, duration_s=400, threads=threads)
        )

    roomy = run(1)
    monkeypatch.setattr("trafficsim.engine.routing.rerouter.AT_ONCE", 3)
    assert run(threads) == roomy and roomy[0]["navigation"]["detours"]


def test_ctrl_c_waits_for_every_thread_and_a_failure_releases_the_others():
    done, released = [], threading.Event()

    def interrupted(number):
        if number:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            released.wait(0.2)
        done.append(number)

    def failing(number):
        done.append(released.wait(30) if number else 1 / 0)

    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            ThreadPool(2).run(interrupted)
    finally:
        signal.signal(signal.SIGINT, usual)
    assert sorted(done) == [0, 1]
    with pytest.raises(ZeroDivisionError):
        ThreadPool(2).run(failing, released.set)
    assert done[2] is True


@pytest.mark.slow
@pytest.mark.parametrize(
    ("driver", "more"),
    [("rule", {}), ("rule", {"demand.trips_per_s": 4}), ("forward", {"safety.shield": False, "safety.wreck_s": 400})],
)
def test_shelving_finished_trips_and_past_ticks_changes_nothing(monkeypatch, driver, more):
    def run(threads):
        return everything(trafficsim.run("crossroads", driver=driver, duration_s=1100, settings=more, threads=threads))

    at_once = run(1)
    monkeypatch.setattr("trafficsim.scenarios.demand.flows.TRIPS_AT_ONCE", 7)
    assert run(1) == at_once == run(3)


def test_a_long_run_holds_only_the_trips_that_are_not_over(monkeypatch):
    monkeypatch.setattr("trafficsim.scenarios.demand.flows.TRIPS_AT_ONCE", 100)
    with trafficsim.Simulation("crossroads", driver="rule", duration_s=20_000) as simulation:
        simulation.step(20_000)
        engine, lines = simulation._run.engine, (simulation.save() / "trips.csv").read_text().splitlines()
    assert len(engine.trip_rows) < len(engine.traffic.bodies) < 300
    assert [int(line.partition(",")[0]) for line in lines[1:]] == [*range(8015)]


def test_the_ledgers_distance_is_the_trips_distance():
    result = trafficsim.run("crossroads", driver="rule")
    trips = np.genfromtxt(result.folder / "trips.csv", delimiter=",", names=True)
    driven_m = result.summary["mean_speed_mps"] * result.summary["timing"]["vehicle_updates"]
    assert driven_m == pytest.approx(trips["distance_m"].sum(), rel=1e-4)


def test_a_far_trips_route_is_nearly_the_best_and_such_trips_spread_out(tmp_path):
    (tmp_path / "far.csv").write_text("depart_s,origin,destination\n" + "0,x1y1,x12y9\n" * 100)
    more = {
        "grid": {"size": [14, 11], "block_m": 600},
        "demand": {"trips": str(tmp_path / "far.csv"), "initial_vehicles": 0},
    }
    engine = Assembly.of(load_scenario("downtown", more)).engine()
    trips = engine.trip_rows
    best_s = fastest_s(engine.city.network, trips["origin"][0], trips["destination"][0])
    assert NEAR_MS / 1000 < best_s <= trips["free_flow_s"].min() + 1e-3
    assert trips["free_flow_s"].max() <= best_s * (1 + 1 / GREED) + MOST_DISLIKE_S
    assert np.sort(np.bincount(trips["road"]))[-2] > 30


@pytest.mark.parametrize(
    ("more", "limit"),
    [
        ({"grid.size": [1000, 1000]}, "500,000 junctions"),
        ({"grid.size": [600, 600], "grid.lanes": 3}, "4,000,000"),
        ({"demand.initial_vehicles": 10**8}, "10,000,000"),
        ({"demand.trips_per_s": 10**4, "duration_s": 10**5}, "500,000,000 trips"),
        ({"duration_s": 10**7}, "604,800"),
    ],
)
def test_a_scenario_past_a_limit_is_refused_before_anything_is_built(more, limit):
    with pytest.raises(InputError, match=f"over the limit of {limit}"):
        load_scenario("megacity", more)


def test_an_oversized_trip_list_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(10**9)
    with pytest.raises(InputError, match="over the limit of 250 MB"):
        trafficsim.run(settings={"demand.trips": "huge.csv"})


@pytest.mark.slow
def test_too_many_situations_or_trips_at_once_end_a_run_with_the_limit_named(monkeypatch):
    monkeypatch.setattr("trafficsim.engine.engine.MOST_SITUATIONS", 4096)
    with pytest.raises(TrafficsimError, match="limit of 4,096 distinct situations"):
        run_with(ScriptedModel(), "downtown", llm__view=True)
    monkeypatch.setattr("trafficsim.engine.trips.pool.MOST_TRIPS_AT_ONCE", 50_000)
    with pytest.raises(TrafficsimError, match="limit of 50,000 trips waiting or under way"):
        trafficsim.run("crossroads", driver="rule", settings={"demand.trips_per_s": 1000}, save=False)
