"""Tunes a tiny random model. torch is slow to import, and every worker collects this file, so that comes late."""

import json
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pytest
import tomli_w

import trafficsim
from tests.scheduler.embedded.tiny import TinyLlama
from tests.scheduler.servers.stand_in import StandIn
from tests.studies.studying import PARKED, compared, plan_of, sheet
from trafficsim import InputError
from trafficsim._util.progress import silent
from trafficsim.cli.readout import print_summary
from trafficsim.cli.train import train
from trafficsim.cli.train_model import train_model
from trafficsim.policies.wording.schema import wording_path
from trafficsim.scheduler.embedded.answerer import Answerer
from trafficsim.scheduler.embedded.cancellation import CancelToken
from trafficsim.scheduler.embedded.checkpoint import locate
from trafficsim.scheduler.messages import Question
from trafficsim.studies import tables

pytestmark = pytest.mark.slow
SMALL = {"duration_s": 40, "demand.initial_vehicles": 40, "safety.watchdog": False}
# No other driver stops at green and goes at red, so only a student that learnt from this one does.
CONTRARY = "def drive(situation):\n    return 'stop' if situation.signal == 'green' else 'forward'\n"


@pytest.fixture(autouse=True)
def no_plots(monkeypatch):
    """Drawing takes longer than a tiny training. `tuned` is made before this, so it has its plot."""
    monkeypatch.setattr("trafficsim.training.language.trainer.draw_curve", lambda *_: None)


def prepare(folder):
    """A tiny model, a teacher, and a wording that is short even at a token a letter."""
    TinyLlama(folder / "tiny", number_type="bfloat16")
    (folder / "contrary.py").write_text(CONTRARY)
    wording = tomllib.loads(wording_path("neutral").read_text("utf-8"))
    facts = {"ahead": ["queue", "traffic"], "route": ["left", "right"], "signal": ["red", "yellow", "green"]}
    wording["sentences"] = [{"when": {name: each}, "say": each} for name, values in facts.items() for each in values]
    wording["layout"] |= {"situation": "> ", "action": " A: "}
    wording["actions"] = {action: [str(number)] for number, action in enumerate(wording["actions"])}
    (folder / "short.toml").write_text(tomli_w.dumps(wording))


def tune(home, out, teacher=None, settings=(), **recipe):
    recipe = {"rounds": 1, "steps": 3, "teacher_runs": 1, "layers": 1, "learning_rate": 0.01} | recipe
    settings = {**SMALL, "llm.wording": str(home / "short.toml"), **dict(settings)}
    teacher = teacher or f"{home / 'contrary.py'}:drive"
    train_model("crossroads", settings, {"train": recipe}, model=str(home / "tiny"), teacher=teacher, out=str(out))
    return Path(out)


def questions(folder):
    return [json.loads(line) for line in (folder / "questions.jsonl").read_text().splitlines()]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    prepare(folder := tmp_path_factory.mktemp("tuning"))
    return folder


@pytest.fixture(scope="module")
def tuned(home):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRAFFICSIM_CACHE", str(home / "cache"))
        return tune(home, home / "tuned", steps=60, kept_out=0.0)


def test_the_folder_drives_as_its_teacher_does_and_results_name_the_teacher(home, tuned, capsys):
    teacher = f"{home / 'contrary.py'}:drive"
    student = trafficsim.run("crossroads", model=tuned, settings=SMALL)
    taught = trafficsim.run("crossroads", driver=teacher, settings=SMALL, save=False).summary
    for key in ("trips", "mean_trip_s", "violations"):
        assert student.summary[key] == taught[key]
    assert taught["violations"]["red_light"] > 0 and (student.folder / "prefix.txt").read_text() == ""
    assert student.summary["model"]["teacher"] == teacher
    print_summary(trafficsim.replay(student.folder).summary, None)
    assert "taught by" in " ".join(capsys.readouterr().out.split())
    record, (point,) = json.loads((tuned / "tuning.json").read_text()), sheet(tuned / "curve.csv")
    assert (record["format"], record["base_model"], record["scenarios"]) == (1, str(home / "tiny"), ["crossroads"])
    assert point["success_rate"] == point["teacher_success_rate"]
    assert float(point["agreement"]) == 1 and (tuned / "curve.png").exists()


def test_another_wording_is_obeyed_with_a_warning(home, tuned):
    def warnings(settings):
        summary = trafficsim.run("crossroads", model=tuned, duration_s=1, settings=settings, save=False).summary
        return [each for each in summary["warnings"] if "another wording" in each]

    assert warnings({"llm.wording": home / "short.toml", "llm.examples": 0}) and not warnings({})


def test_a_served_model_is_known_by_its_wording(tuned):
    with StandIn() as server:
        settings = {"llm.wording": tuned / "wording.toml", "llm.reasons": "none"}
        server.gives_logprobs = False
        summary = trafficsim.run("crossroads", server=server.url, duration_s=1, settings=settings, save=False).summary
    assert summary["model"]["name"] == "tiny" and summary["model"]["teacher"].endswith("contrary.py:drive")


def test_a_study_names_the_teacher_and_runs_afresh_after_more_training(tuned):
    shutil.copytree(tuned, "copy")
    drivers = [{"name": "student", "llm": {"model": "copy"}}]
    study = {"drivers": drivers, "seeds": 1, "controls": False, "settings": {"duration_s": 5, "overtime": False}}
    study["settings"] |= {"review.questions": 0, "review.trips": 0}
    comparison = compared(**study)
    assert tables.headline(comparison).rows[0][1].startswith("student, taught by ")
    record = Path("copy/tuning.json")
    record.write_text(json.dumps(json.loads(record.read_text()) | {"rounds": 2}))
    assert plan_of(**study).digest != comparison.plan.digest


def test_a_resumed_training_ends_as_an_unbroken_one_and_the_store_tells_its_rounds_apart(home):
    from safetensors.torch import load_file

    whole, resumed = tune(home, "whole", rounds=2), tune(home, "resumed")
    first = locate("resumed", silent).identity
    with pytest.raises(InputError, match=r"another training, in which train\.rank differs"):
        tune(home, "resumed", rounds=2, rank=2)
    tune(home, "resumed", rounds=2)
    assert locate("resumed", silent).identity != first and questions(whole) == questions(resumed)
    ours, theirs = (load_file(each / "resume" / "state.safetensors") for each in (whole, resumed))
    assert all(np.allclose(ours[name], theirs[name], atol=1e-3) for name in ours)
    (resumed / "resume" / "state.safetensors").write_bytes(b"cut off")
    with pytest.raises(InputError, match="is damaged"):
        tune(home, "resumed", rounds=3)


def test_a_training_does_not_go_on_once_its_teacher_has_been_edited(home):
    Path("own.py").write_text(CONTRARY)
    tune(home, "out", teacher="own.py:drive", steps=1)
    Path("own.py").write_text(PARKED)
    with pytest.raises(InputError, match="--teacher differs"):
        tune(home, "out", teacher="own.py:drive", steps=1, rounds=2)


def test_the_teacher_labels_where_the_student_ends_up(home):
    """The teacher never moves, so only the student reaches a junction."""
    from trafficsim.training.language.student import Student

    def always_forward(self, asked, *report):
        return [np.eye(len(each.options))[trafficsim.Action.FORWARD] for each in asked]

    Path("parked.py").write_text(PARKED)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Student, "probabilities", always_forward)
        folder = tune(home, "out", teacher="parked.py:drive", steps=1, kept_out=0.0)
    (point,), asked = sheet(folder / "curve.csv"), questions(folder)
    assert len(asked) > int(point["questions"]) and all([*each["teacher"]] == ["stop"] for each in asked)


def test_a_model_can_teach(home):
    with StandIn() as server:
        folder = tune(home, "out", teacher="tiny", settings={"server.url": server.url})
    record = json.loads((folder / "tuning.json").read_text())
    assert record["teacher"] == "tiny" and record["teacher_identity"]
    labels = {each["situation"]: [*each["teacher"]] for each in questions(folder)}
    assert labels["> red"] == ["stop"] and "left" in labels["> left green"]


@pytest.mark.parametrize("architecture", ["llama", "qwen3"])
def test_the_packed_student_gives_the_probabilities_that_its_merged_folder_gives_embedded(tmp_path, architecture):
    import torch

    from trafficsim.training.language.folder import copy_settings, write_model
    from trafficsim.training.language.student import Student

    tiny = TinyLlama(tmp_path / "base", model_type=architecture, tie_word_embeddings=False)
    base, merged = locate(tiny.name, silent), tmp_path / "merged"
    asked = [Question("", text, (" ac", " bc", " bd")) for text in ("is red:", "is green:", "is red now:", "no:")]
    torch.manual_seed(0)
    student = Student(base, 1, 4)
    before, optimiser = student.probabilities(asked), torch.optim.Adam(student.parameters, 0.01)
    for _ in range(15):
        student.learn(asked, np.full((4, 3), 1 / 3), optimiser)
    merged.mkdir()
    copy_settings(merged, base)
    write_model(merged, base, student.weight_changes())
    replies = Answerer(locate(str(merged), silent), 1, silent, CancelToken()).reply(asked, 0, CancelToken())
    after = student.probabilities(asked)
    assert np.allclose([each.probabilities for each in replies], after, atol=0.08)
    assert not np.allclose(before, after, atol=0.2)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"teacher": "rul"}, "no driver or model 'rul'.*rule"),
        ({"teacher": "fleet.py:drive"}, "from the situation alone"),
        ({"rank": 0}, "train.rank"),
        ({"settings": {"demand.initial_vehicles": 0, "demand.trips_per_s": 0}}, "nothing to learn from"),
    ],
)
def test_bad_input_is_refused_and_leaves_no_folder(home, change, message):
    Path("fleet.py").write_text("import trafficsim\n@trafficsim.per_vehicle\ndef drive(fleet):\n    return 0\n")
    with pytest.raises(InputError, match=message):
        tune(home, "out", **change)
    assert not Path("out").exists()


def test_flags_of_one_task_are_refused_for_another():
    with pytest.raises(InputError, match="--teacher are for --task model"):
        train(None, taught_by="rule")
    with pytest.raises(InputError, match="--reward are for --task driving"):
        train(None, task="model", reward="a.py:b")
