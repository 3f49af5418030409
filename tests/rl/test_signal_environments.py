from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test, parallel_seed_test

import trafficsim
from tests.maps.sumo_maps import crossroads, vehicle
from tests.policies.signals.lights import PLAN
from trafficsim import InputError
from trafficsim.rl import FleetEnv, SignalEnv, SingleSignalEnv

SHORT = {"duration_s": 60}


def one_car_from_the_south(**options):
    """Phase 0 is red for it. The lanes are those from the east, north, south and west, each 134 m long."""
    tables = crossroads(*PLAN).tables(vehicle("SCN"))
    env = SingleSignalEnv(tables["map"]["file"], settings=tables | SHORT, **options)
    env.reset(seed=0)
    return env


@pytest.mark.slow
def test_they_pass_both_libraries_checkers():
    parallel_api_test(SignalEnv("crossroads", settings=SHORT), num_cycles=30)
    parallel_seed_test(lambda: SignalEnv("crossroads", settings=SHORT), num_cycles=30)
    check_env(gymnasium.make("trafficsim/Signal-v0", settings=SHORT, render_mode="rgb_array").unwrapped)


def test_the_observation_and_the_reward_are_sumo_rls():
    env, share = one_car_from_the_south(), np.float32(7.5 / 134)
    steps = [env.step(0) for _ in range(6)]
    assert steps[0][0].tolist() == [1, 0, 1, 0, 0, share, 0, 0, 0, 0, 0] and steps[0][1] == 0
    assert steps[-1][0].tolist() == [1, 0, 1, 0, 0, share, 0, 0, 0, share, 0] and steps[-1][1] == pytest.approx(-0.05)
    waited_s = steps[-1][4]["waiting_s"]
    assert sum(step[1] for step in steps) == pytest.approx(-waited_s / 100) and steps[-1][4]["queue"] == 1
    observation, reward, *_ = env.step(1)
    assert observation[:3].tolist() == [0, 1, 0] and reward == pytest.approx(waited_s / 100)


def test_an_action_is_ignored_until_the_minimum_green_is_over_and_the_end_is_a_truncation():
    env = one_car_from_the_south()
    steps = [env.step(action) for action in (1, 1, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1)]
    assert [int(step[0][1]) for step in steps[:7]] == [0, 1, 1, 0, 0, 1, 1]
    assert [step[2:4] for step in steps] == [(False, False)] * 11 + [(False, True)]
    assert env.summary()["trips"]["arrived"] == 1
    with pytest.raises(InputError, match="Call reset"):
        env.step(0)


def test_agents_that_follow_pressure_end_as_the_controller_does():
    settings = {"duration_s": 200, "signals.yellow_s": 2, "signals.min_green_s": 5, "demand.trips_per_s": 0.8}
    env = SignalEnv("crossroads", settings=settings, observation=lambda state: state.phases["pressure"])
    env.reset(seed=3)
    while env.agents:  # an earlier episode leaves no trace
        env.step(dict.fromkeys(env.agents, 0))
    (observations, _), phases = env.reset(seed=4), dict.fromkeys(env.agents, 0)
    assert env.observation_space("x1y1").shape == (2,)
    for step in range(40):
        for agent, pressures in observations.items():
            may_switch = env._city.agents["may_switch"][env.agents.index(agent)]
            if may_switch and pressures.max() > pressures[phases[agent]]:
                phases[agent] = int(pressures.argmax())
        observations, *_, truncated, _ = env.step(phases)
        assert all(truncated.values()) == (step == 39)
    run = trafficsim.run("crossroads", driver="rule", signals="pressure", seed=4, settings=settings, save=False)
    assert env.summary()["signal_measures"] == run.summary["signal_measures"]


def test_a_reward_of_ones_own_gets_the_junctions_state():
    env = one_car_from_the_south(reward=lambda state: -state.queue.sum() - state.time_s)
    assert [env.step(0)[1] for _ in range(6)][::5] == [-5, -31]


def test_the_other_junctions_keep_their_plan_or_the_scenarios_controller():
    env = SingleSignalEnv(settings={"signals.controller": "random"})
    env.reset(seed=0)
    for _ in range(20):
        env.step(0)
    switches = env._all._city.engine.traffic.signal_controls["switches"]
    assert env.junction == "x1y1" and switches[4] == 0 and switches[[1, 3, 5, 7]].all()


@pytest.mark.parametrize("action", [2, -1, 0.5, "1", None, [0, 1]])
def test_a_bad_action_is_refused(action):
    with pytest.raises(InputError, match="should be a phase from 0 to 1"):
        one_car_from_the_south().step(action)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"junction": "W"}, "no traffic lights at W"),
        ({"step_s": 0}, "step_s is 0"),
        ({"render_mode": "ansi"}, "render_mode is 'ansi'"),
        ({"observation": lambda state: [float("nan")]}, "finite numbers"),
        ({"observation": lambda state: [0] * (1 + state.time_s)}, "of one shape"),
        ({"reward": lambda state: state.queue}, "one finite number"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        one_car_from_the_south(**options).step(0)


@pytest.mark.slow
def test_a_picture_shows_the_lights():
    def pixels(picture, colour):
        return (picture == colour).all(axis=2)

    env, green = one_car_from_the_south(render_mode="rgb_array"), (0x1A, 0x98, 0x50)
    before = env.render()
    env.step(0), env.step(1)
    (rows, columns), (later_rows, later_columns) = (np.nonzero(pixels(each, green)) for each in (before, env.render()))
    assert (
        before.shape == (640, 640, 3) and np.ptp(columns) > np.ptp(rows) and np.ptp(later_rows) > np.ptp(later_columns)
    )
    window = one_car_from_the_south(render_mode="human")
    assert window.render() is None
    window.close()


@pytest.mark.slow
def test_the_fleet_has_a_state_and_a_picture():
    env = FleetEnv(settings=SHORT, render_mode="rgb_array")
    env.reset(seed=0)
    densities, queues, must_stop = (state := env.state()).reshape(3, -1)
    assert env.state_space.contains(state) and densities.any() and must_stop.any() and (queues <= densities).all()
    first = env.render()
    env.step(dict.fromkeys(env.agents, 0))
    assert (env.render() != first).any()


@pytest.mark.slow
def test_the_example_runs(capsys):
    example = (Path(__file__).parents[2] / "examples" / "learn_one_signal.py").read_text()
    exec(example.replace("20_000", "150").replace("106", "102"), {})
    assert "Learnt: " in capsys.readouterr().out and len(example.splitlines()) < 40
