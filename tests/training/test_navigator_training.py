"""Training a navigator: labels, forks, the store, skills and the command."""

import shlex
from pathlib import Path

import numpy as np
import pytest

import trafficsim
from tests.forks import command
from tests.policies.routes.driving import EAST, GRID, WEST, crash
from tests.scenarios.towns import write
from tests.scripted import ScriptedModel
from tests.studies.studying import sheet
from trafficsim import InputError
from trafficsim._util.progress import silent
from trafficsim.engine.jit.codes import RoutePlan
from trafficsim.engine.routing.learned.facts import CHECKED, STEP
from trafficsim.policies import dense
from trafficsim.policies.routes.learned.skills import CitySkills
from trafficsim.policies.routes.learned.weights import NavigatorWeights
from trafficsim.scheduler.messages import Reply
from trafficsim.training.navigator.experience import LIVED_CHECK, LIVED_STEP, Experience, ExperienceStore
from trafficsim.training.navigator.fitting import fit_critic, fit_policy
from trafficsim.training.navigator.recipe import NavigatorRecipe
from trafficsim.training.navigator.rollouts import TrainingCity
from trafficsim.training.navigator.skill_library import revised
from trafficsim.training.navigator.trainer import NavigatorTrainer

BRIEF = {"runs": 1, "forks": 1, "updates": 20, "name_skills": False}
SMALL = {"duration_s": 120, "grid.size": [4, 4], "demand.trips_per_s": 1, "demand.initial_vehicles": 0}


def untrained():
    return NavigatorWeights.untrained(8, np.random.default_rng(0))


def lived(count, steps=1):
    run = Experience(np.zeros(count, LIVED_CHECK), np.zeros(count * steps, LIVED_STEP))
    run.checks["trip"], run.checks["steps"] = np.arange(count), steps
    return run


def test_each_step_is_labelled_with_the_time_that_it_took_and_a_failed_trip_is_kept():
    scenario = write([(30, "x0y0", "x4y0"), (30, WEST, EAST)], grid=GRID, events=[crash()], duration_s=35)
    run = TrainingCity(scenario, {}).evaluate(untrained())[1]
    trip_s = trafficsim.run(scenario, duration_s=400).trips["trip_s"][0]
    free, stuck = (run.of_checks(np.array([place])) for place in (0, 1))
    assert free.steps["took_s"].sum() == trip_s and len(free.steps) == 4 and free.checks["has_arrived"]
    assert not stuck.checks["has_arrived"] and not stuck.checks["is_timely"] and stuck.checks["saved_s"] < -300


def test_forks_play_out_each_action_for_the_same_check():
    scenario = write([(22, WEST, EAST)], grid=GRID, events=[crash()], duration_s=40)
    forks = TrainingCity(scenario, {}).explore(untrained(), np.random.default_rng(0), 0, 2)[1].checks.reshape(-1, 3)
    assert len(forks) == 2 and (np.sort(forks["action"]) == [*RoutePlan]).all() and forks["is_forked"].all()
    assert (forks["facts"] == forks["facts"][:, :1]).all()
    assert (forks["is_changed"] == (forks["action"] != RoutePlan.KEEP)).all()
    assert forks["saved_s"][forks["is_changed"]].min() > forks["saved_s"][~forks["is_changed"]].max() + 100


@pytest.mark.parametrize(("labels", "within_s"), [("steps", 1), ("outcome", 6)])
def test_the_critic_learns_what_a_left_turn_costs(labels, within_s):
    rng, run = np.random.default_rng(0), lived(4000, 2)
    turns = run.steps["facts"][:, STEP.turns_left] = rng.random(8000) < 0.5
    run.steps["free_s"], run.steps["took_s"] = 15, 15 + 20 * turns + rng.normal(0, 2, 8000)
    run.steps["rest_s"][::2], run.checks["slack_s"], run.checks["price_s"] = 25, rng.uniform(20, 80, 4000), 50
    run.checks["is_timely"] = run.steps["took_s"].reshape(-1, 2).sum(axis=1) <= run.checks["slack_s"]
    if labels == "outcome":
        run.steps["took_s"] = 0
    critic = fit_critic(untrained(), run, NavigatorRecipe(critic=labels, updates=250, learning_rate=0.02), rng).critic
    straight_s, left_s = dense.outputs(critic, run.steps["facts"][[turns.argmin(), turns.argmax()]])[:, 0]
    assert left_s - straight_s == pytest.approx(20, abs=within_s)


@pytest.mark.parametrize(
    ("step_cost_s", "when_low"), [(0.01, RoutePlan.AFRESH), (0.2, RoutePlan.REPAIR), (2, RoutePlan.KEEP)]
)
def test_the_policy_thinks_only_where_that_is_worth_its_cost(step_cost_s, when_low):
    rng, run = np.random.default_rng(0), lived(3000)
    checks, is_low = run.checks.reshape(-1, 3), rng.random((1000, 1)) < 0.5
    checks["is_forked"], checks["action"], checks["searched"] = True, [2, 0, 1], [200, 0, 20]
    checks["facts"][..., CHECKED.score], checks["is_changed"] = ~is_low, is_low * np.array([True, False, True])
    checks["saved_s"] = rng.normal(0, 30, (1000, 1)) + is_low * [20, 0, 10] + rng.normal(0, 3, (1000, 3))
    recipe = NavigatorRecipe(step_cost_s=step_cost_s, updates=250, learning_rate=0.05)
    worth_s = dense.outputs(
        fit_policy(untrained(), run, recipe, rng).policy, checks["facts"][[is_low.argmax(), is_low.argmin()], 0]
    )
    assert worth_s.argmax(axis=1).tolist() == [when_low, RoutePlan.KEEP]


def along_one_stretch(count, went_well, delay_s=5):
    """Trips that plan the roads 0 to 3, and then arrive. The first road isn't a whole step."""
    run = lived(count, 5)
    steps = run.steps.reshape(count, 5)
    steps["road"], steps["onward"], steps["free_s"], steps["delay_s"] = range(5), [1, 2, 3, 4, -1], 10, delay_s
    steps["took_s"] = np.where(np.arange(count) < went_well, 12, 30)[:, None]
    return run


def test_a_skill_is_learnt_scored_again_by_use_and_forgotten():
    nothing = CitySkills(scenario="town")
    assert not revised(nothing, [along_one_stretch(100, 60)], 9).skills
    assert not revised(nothing, [along_one_stretch(20, 20)], 9).skills
    assert not revised(nothing, [Experience.joined([along_one_stretch(10, 10)] * 9)], 9).skills  # the same ten trips
    learnt = revised(nothing, [along_one_stretch(100, 90), along_one_stretch(100, 0, delay_s=50)], 9)
    (skill,) = learnt.skills
    assert (skill.roads, skill.most_delay_s, skill.score, skill.uses) == ([1, 2, 3, 4], 5, 0.9, 100)
    worse = revised(learnt, [along_one_stretch(100, 50)], 9)
    assert [(each.number, each.score, each.uses) for each in worse.skills] == [(0, 0.7, 200)]
    forgotten = revised(worse, [along_one_stretch(100, 30)], 9)
    assert (forgotten.skills, forgotten.learnt) == ([], 1)
    assert [each.number for each in revised(forgotten, [along_one_stretch(100, 100)], 9).skills] == [1]
    for is_left in (True, True, False):  # its conditions no longer come about
        learnt = revised(learnt, [along_one_stretch(100, 0, delay_s=50)], 9)
        assert bool(learnt.skills) == is_left


def test_the_store_is_bounded_and_opens_again_without_a_generation_that_was_cut_short():
    store = ExperienceStore(folder := Path("experience"), 250, 0)
    for generation in (1, 2, 3):
        store.add(generation, 0, along_one_stretch(20, generation))
        store.commit()
    assert sorted(path.stem for path in folder.iterdir()) == ["002-000000", "003-000000"]
    kept = store.since(0)
    store.add(4, 0, along_one_stretch(90, 0))
    assert len(store.since(0).steps) == 225
    again = ExperienceStore(folder, 250, 3).since(0)
    assert all((one == other).all() for one, other in zip(again, kept, strict=True))
    path = folder / "003-000000.safetensors"
    path.write_bytes(path.read_bytes().replace(b'format\\": 1', b'format\\": 2'))
    with pytest.raises(InputError, match="newer trafficsim"):
        ExperienceStore(folder, 250, 3)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="cut off or damaged"):
        ExperienceStore(folder, 250, 3)


def trained(folder, steps, settings=SMALL, scenario="downtown", **recipe):
    trainer = NavigatorTrainer(
        scenario, settings, NavigatorRecipe(steps=steps, **BRIEF | recipe), start=None, command=""
    )
    trainer.resume(Path(folder)) if Path(folder).exists() else Path(folder).mkdir()
    trainer.train(Path(folder), silent, lambda point: None)
    return NavigatorWeights.load(f"{folder}/navigator.safetensors")


@pytest.mark.slow
def test_a_training_that_goes_on_ends_as_one_that_never_stopped():
    first, whole = trained("halves", 1), trained("whole", 2)
    halves = trained("halves", 2)
    for one, other, earlier in zip(*(each.networks() for each in (halves, whole, first)), strict=True):
        assert (one.weights == other.weights).all() and (one.weights != earlier.weights).any()
    with pytest.raises(InputError, match=r"had 20 for train\.updates, not 21"):
        trained("halves", 3, updates=21)


@pytest.mark.slow
def test_a_model_names_the_skills_at_the_end(monkeypatch):
    model = ScriptedModel(lambda question, attempt: Reply("Long quiet straight run home"))
    monkeypatch.setattr("trafficsim.scheduler.connection.open_model", lambda *settings: model)
    tables = {"grid": {"size": [6, 1]}, "signals": {"control": "priority"}, "duration_s": 200}
    scenario = write([(4 * number, "x0y0", "x5y0") for number in range(50)], **tables)
    (city,) = trained("named", 1, {}, scenario, name_skills=True).skills.values()
    assert [(skill.name, bool(skill.named_by)) for skill in city.skills] == [("Long quiet straight run home", True)]


@pytest.mark.slow
def test_the_command_writes_weights_that_run_as_they_did_in_training():
    keys = {f"train.{key}": str(value).lower() for key, value in BRIEF.items()} | SMALL
    flags = [f"--set={key}={value}" for key, value in keys.items()]
    done = command(
        "train", "downtown", "--task", "navigator", "--steps", "1", "--from", "learned", "--out", "net", *flags
    )
    assert done.returncode == 0 and all(Path(f"net/{name}.svg").exists() for name in ("curve", "calibration"))
    learned_s, static_s = (
        trafficsim.run(driver="rule", navigator=name, settings=SMALL, save=False).summary["mean_trip_s"]
        for name in (shlex.split(done.stdout.splitlines()[-1])[-1], "static")
    )
    assert float(sheet("net/curve.csv")[0]["saved_s"]) == pytest.approx(static_s - learned_s, abs=1e-3)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--reward mine.py:reward", "is for driving"),
        ("--set train.learners=8", "unknown key 'train.learners'"),
        ("--set navigator.share=0 --set duration_s=40 --set train.runs=1", "nothing to learn from"),
    ],
)
def test_bad_options_leave_no_folder(flags, message):
    done = command("train", "crossroads", "--task", "navigator", "--out", "net", *flags.split())
    assert done.returncode == 2 and message in done.stderr and not Path("net").exists()
