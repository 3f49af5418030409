from itertools import islice
from pathlib import Path

import numpy as np
import pytest

from trafficsim import Action
from trafficsim.engine.jit.codes import ACTION_COUNT
from trafficsim.engine.perception.situation import Manoeuvre, Situation, pack
from trafficsim.policies.decisions.policy import Observation
from trafficsim.policies.drivers.prompter import Prompter
from trafficsim.scenarios.loading import load_scenario
from trafficsim.training.language.dataset import Dataset, TeacherAnswers, agreement, batches
from trafficsim.training.language.wording import student_wording

FORWARD, STOP = np.eye(ACTION_COUNT)[[Action.FORWARD, Action.STOP]]


def test_situations_that_read_alike_share_a_question_and_each_answer_counts_by_its_use():
    dataset = Dataset()
    dataset.add(["red", "red", "unanswered"], np.array([30 * STOP, 10 * FORWARD, 0 * STOP]), 0)
    dataset.add(["red", "green"], np.array([20 * STOP, 40 * FORWARD]), 0)
    assert Dataset.of_rows(dataset.rows()).rows() == [
        {"situation": "red", "teacher": {"forward": 10, "stop": 50}, "kept_out": False},
        {"situation": "green", "teacher": {"forward": 40}, "kept_out": False},
    ]
    always_stop = np.full(2, Action.STOP)
    assert agreement(always_stop, dataset.part(kept_out=False)[1]) == pytest.approx((5 / 12, 0.5))
    assert agreement(always_stop[:0], dataset.part(kept_out=True)[1]) == (None, None)


def test_only_rare_questions_are_kept_out_and_they_stay_out():
    dataset, texts = Dataset(), [f"question {number}" for number in range(1000)]
    dataset.add(texts, np.outer([10_000] * 100 + [1] * 900, STOP), 0.3)
    kept_out = dataset.part(kept_out=True)[0]
    assert 220 < len(kept_out) < 320 and not {*kept_out} & {*texts[:100]}
    dataset.add(kept_out[:1], np.array([1e9 * STOP]), 0.3)
    assert dataset.part(kept_out=True)[0] == kept_out


def test_a_kept_out_question_that_is_missed_is_taught_but_still_counts_as_missed():
    dataset = Dataset(
        green=TeacherAnswers(30 * FORWARD, is_kept_out=True), red=TeacherAnswers(10 * STOP, is_kept_out=True)
    )
    always_forward = np.full(2, Action.FORWARD)
    before = dataset.kept_out_agreement(always_forward)
    dataset.release_misses(always_forward)
    dataset = Dataset.of_rows(dataset.rows())
    assert dataset.part(kept_out=False)[0] == ["red"]
    assert dataset.kept_out_agreement(always_forward[:1]) == before == (2, 0.5, 0.75)


def test_batches_follow_the_weights_as_they_change():
    weights = np.repeat([9.0, 1.0], 5000)
    drawn = batches(weights, 8, np.random.default_rng(0))
    assert np.mean(np.concatenate([*islice(drawn, 240)]) < 5000) == pytest.approx(0.9, abs=0.03)
    weights[:5000] = 0
    assert np.concatenate([*islice(drawn, 24, 48)]).min() >= 5000


@pytest.mark.parametrize("name", ["neutral", "guided", "zero_shot", "chinese"])
def test_the_students_wording_has_the_same_sentences_and_nothing_else(name):
    Path("own.toml").write_text(student_wording(name, manoeuvres=0, personas=False), "utf-8")
    own, whole = (Prompter(load_scenario("mixed-traffic", {"llm.wording": each})) for each in ("own.toml", name))
    facts, memory = pack(Situation(kind="junction", signal="red", memory=(Manoeuvre("left", "route"),)))
    question = own.question(own.describe(Observation(facts, memory, group=4)))
    assert question.prefix == "" and question.reply_start is None and question.options == whole.options
    assert question.text.startswith(whole.describe(Observation(facts)))


def test_the_student_can_be_told_its_persona_and_as_many_manoeuvres_as_it_trained_on():
    Path("own.toml").write_text(student_wording("neutral", manoeuvres=1, personas=True), "utf-8")
    prompter = Prompter(load_scenario("mixed-traffic", {"llm.wording": "own.toml", "driver.memory": 2}))
    situation = Situation(memory=(Manoeuvre("left", "route"), Manoeuvre("stop", "queue")))
    text = prompter.describe(Observation(*pack(situation), group=4))
    assert "late for work" in text and "turned left" in text and "stopped" not in text
