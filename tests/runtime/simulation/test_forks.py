"""A fork that is left alone ends as its parent does, and neither can change the other."""

import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import trafficsim
from tests.runtime.simulation.towns import finish, town
from tests.scripted import ScriptedModel
from trafficsim import InputError, TrafficsimError
from trafficsim.policies.kinds import KINDS

EXAMPLES = Path(trafficsim.__file__).parents[1] / "examples"
CLOSURES = {"events": [{"kind": "closed_road", "per_hour": 300, "duration_s": 20}]}
INSTRUCTED = {"instructed_trips": [{"instruction": "Go.", "origin": "x0y0", "destination": "x3y3"}]}
RESIDENTS = {
    "places": [{"name": "Flats", "at": "x0y0", "kind": "home"}, {"name": "Offices", "at": "x3y2", "kind": "office"}],
    "residents": [{"name": "clerks", "count": 300, "text": "an office worker"}],
    "days.planner": "template",
    "starts_at": "2026-01-06 08:30",
}
RUNS = {
    "residents": (RESIDENTS, {}),
    "events": (CLOSURES | {"output.trajectories_every_s": 7}, {"driver": "random", "navigator": "live"}),
    "a learned navigator": (CLOSURES | {"navigator.check_s": 20}, {"navigator": "learned"}),
    "threads": ({}, {"threads": 2, "signals": "pressure"}),
    "a driver with state": ({}, {"driver": f"{EXAMPLES}/slow_starter.py:drive"}),
    "a network": ({"driver.decision_interval": 2}, {"driver": "dqn", "navigator": lambda turns: -turns}),
    "pedestrians": ({"pedestrians.trips_per_s": 0.5, "riders.trips_per_s": 0.1}, {"style": "random"}),
    "realtime": ({"clock.speed": 1000}, {"clock": "realtime", "signals": lambda queue: queue}),
    "a model": ({"llm.quote_reasons": True, "review.trips": 5}, {"driver": "llm", "navigator": "llm"}),
    "a late model": (
        CLOSURES,
        {"driver": "llm", "navigator": "llm", "signals": "llm", "style": "llm", "delay_ticks": 3},
    ),
    "no store": ({"driver.cache": False, "driver.share": 0.1}, {"driver": "llm", "delay_ticks": 2}),
    "instructions": (CLOSURES | INSTRUCTED, {}),
}


@pytest.fixture(autouse=True)
def model(monkeypatch):
    """It is slow enough for questions to be open at the fork."""
    scripted = ScriptedModel(delay_s=0.001)
    monkeypatch.setattr("trafficsim.scheduler.connection.open_model", lambda *settings: scripted)
    return scripted


def outcome(simulation):
    finish(simulation)
    return {key: value for key, value in simulation.summary().items() if key not in ("timing", "model", "clock")}


@pytest.mark.slow
@pytest.mark.parametrize(("settings", "options"), RUNS.values(), ids=RUNS)
def test_a_fork_ends_as_its_parent_does_and_replays(settings, options, monkeypatch):
    monkeypatch.setattr("trafficsim.scenarios.demand.flows.TRIPS_AT_ONCE", 7)
    monkeypatch.setattr("trafficsim.engine.jit.regions.LEAST_LANES_A_THREAD", 1)
    with town(23, settings, **{"duration_s": 60, "threads": 1, **options}) as parent, parent.fork() as child:
        child.step(9)
        with child.fork() as grandchild:
            ends = [outcome(each) for each in (child, parent, grandchild)]
            assert ends[0] == ends[1] == ends[2]
            assert trafficsim.replay(grandchild.save()).summary["state_hash"] == ends[0]["state_hash"]


def test_those_runs_have_every_kind_of_decision():
    """A new kind needs a run above."""
    on = set()
    for settings, options in RUNS.values():
        with town(0, settings, **options) as simulation:
            on |= {name for name, decision in simulation._run.decisions.items() if decision.is_on}
    assert on == {kind.name for kind in KINDS}


def steer(simulation):
    simulation.close_road("x1y1 to x2y1", announced=False)
    simulation.set_speed_limit("x2y1 to x2y2", 10)
    simulation.add_trip("x0y0", "x3y3", via=["x2y1"])
    simulation.remove_trip(simulation.vehicles()["trip"][0])
    return simulation


def test_steering_a_fork_leaves_its_parent_alone_and_the_other_way_round():
    parent = town(30, navigator="live")
    steered, untouched = steer(parent.fork()), parent.fork()
    heir = steer(parent).fork()
    assert finish(steered) == finish(parent) == finish(heir) != finish(untouched) == finish(town(navigator="live"))
    assert trafficsim.replay(heir.save()).summary["state_hash"] == finish(parent)


def test_forks_on_threads_share_the_model_and_the_last_to_close_frees_it(model):
    parent = town(5, driver="llm", duration_s=30, delay_ticks=2)
    forks = [parent.fork() for _ in range(3)]
    parent.close()
    with ThreadPoolExecutor(3) as threads:
        assert len(set(threads.map(finish, forks))) == 1
    assert len(model.asked) == len(set(model.asked))
    assert [model.closed or fork.close() for fork in forks] == [None] * 3
    assert model.closed
    with pytest.raises(InputError, match="closed"):
        parent.fork()


def test_a_fork_that_is_dropped_is_freed_at_once_and_lets_go_of_the_model(model):
    fork = town(5).fork()
    trips = weakref.ref(fork._engine.pool)
    del fork
    assert trips() is None
    with town(5, driver="llm") as parent:
        parent.fork().step(5)
    assert model.closed


def test_a_fork_keeps_none_of_a_scripts_other_globals_alive():
    script = {"__name__": "script"}
    exec("def drive(fleet):\n    return [ACTION] * len(fleet)\nACTION = 'forward'", script)
    parent = town(driver=trafficsim.per_vehicle(script["drive"]), duration_s=5)
    script["fork"] = parent.fork()
    earlier = weakref.ref(script["fork"])
    script["fork"] = parent.fork()
    assert earlier() is None
    assert finish(script["fork"]) == finish(parent)


def test_a_fork_gets_its_own_copy_of_what_a_driver_closes_over():
    draws, ticks, lock = np.random.default_rng(1), [], threading.Lock()

    @trafficsim.per_vehicle
    def drive(fleet):
        with lock:
            ticks.append(fleet.tick)
        return np.where(draws.random(len(fleet)) < 0.2, "stop", "forward")

    parent = town(10, driver=drive, duration_s=20)
    assert finish(parent.fork()) == finish(parent)
    assert ticks == [*range(20)]


def test_a_driver_that_holds_a_generator_cant_be_forked():
    actions = ("forward" for _ in range(1000))
    parent = town(driver=trafficsim.per_vehicle(lambda fleet: [next(actions)] * len(fleet)))
    with pytest.raises(TrafficsimError, match="holds the generator"):
        parent.fork()
