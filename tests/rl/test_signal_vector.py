import gymnasium
import numpy as np
import pytest

from trafficsim import InputError
from trafficsim.rl import SignalEnv, SignalVectorEnv

FUNCTIONS = {"observation": lambda state: state.queue, "reward": lambda state: -state.vehicles.sum()}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("scenario", "junctions", "options", "threads"),
    [
        ("crossroads", ["x1y1"], {"settings": {"duration_s": 1100}, "step_s": 7}, 1),
        ("crossroads", ["x1y1"], {"settings": {"duration_s": 60, "overtime": True}}, 2),
        ("crossroads", ["x1y1"], {"settings": {"duration_s": 60}, **FUNCTIONS}, 1),
        ("incident", ["x2y2", "x3y3"], {"settings": {"duration_s": 400, "navigator.name": "live"}}, 2),
        ("incident", ["x2y2", "x3y3"], {"settings": {"duration_s": 90, "driver.name": "dqn"}}, 2),
    ],
)
def test_each_city_goes_as_it_would_alone(scenario, junctions, options, threads):
    many = SignalVectorEnv(3, scenario, junction=junctions, threads=threads, **options)
    alone = dict(enumerate(SignalEnv(scenario, junctions=junctions, **options) for _ in range(3)))
    observations, _ = many.reset(seed=5)
    for place, env in alone.items():
        assert observations[place].tolist() == np.concatenate([*env.reset(seed=5 + place)[0].values()]).tolist()
    many.action_space.seed(0)
    while alone:
        actions = many.action_space.sample()
        observations, rewards, terminated, truncated, infos = many.step(actions)
        assert observations in many.observation_space and not terminated.any()
        for place, env in [*alone.items()]:
            seen, earned, _, _, info = env.step(dict(zip(junctions, np.ravel(actions[place]), strict=True)))
            assert observations[place].tolist() == np.concatenate([*seen.values()]).tolist()
            assert rewards[place] == pytest.approx(sum(earned.values())) and truncated[place] == (not env.agents)
            assert np.ravel(infos["queue"][place]).tolist() == [each["queue"] for each in info.values()]
            if not env.agents:
                assert many.summaries()[place] == alone.pop(place).summary()


def test_a_city_that_has_ended_starts_again_in_the_next_step():
    many = gymnasium.make_vec("trafficsim/Signal-v0", 2, settings={"duration_s": 10})
    assert isinstance(many, SignalVectorEnv)
    many.reset(seed=0)
    steps = [many.step(np.ones(2, int)) for _ in range(5)]
    assert [step[3].tolist() for step in steps] == [[each] * 2 for each in (False, True, False, False, True)]
    assert steps[2][0][:, :2].tolist() == [[1, 0]] * 2 and steps[2][1].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("actions", "message"),
    [([0, 2], "x1y1 in city 1 is 2, but should be a phase from 0 to 1"), ([0], "shape"), ([0.5, 1], "whole numbers")],
)
def test_bad_actions_are_refused(actions, message):
    many = SignalVectorEnv(2)
    with pytest.raises(InputError, match="Call reset first"):
        many.step(actions)
    many.reset()
    with pytest.raises(InputError, match=message):
        many.step(actions)


@pytest.mark.parametrize("count", [0, 5000, 1.5])
def test_a_bad_number_of_cities_is_refused(count):
    with pytest.raises(InputError, match="num_envs"):
        SignalVectorEnv(count)
