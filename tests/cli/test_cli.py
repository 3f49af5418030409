import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.forks import command
from tests.processes import COMMAND, command_afresh
from tests.scheduler.servers.stand_in import StandIn
from tests.scripted import ScriptedModel, run_with
from trafficsim.cli.main import _HOMES
from trafficsim.cli.readout import print_summary

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def trafficsim(line, how=command):
    return how(*line.split())


@pytest.mark.slow
@pytest.mark.first
def test_a_real_model_drives_from_one_command_and_the_second_run_is_free():
    """On one thread, since a second would spin while the other tests hold its core."""
    line = f"run crossroads --model {SMALL_MODEL} --threads 1 --duration 60 --set llm.common_reasons=3 --json --out "
    first, second = (json.loads(trafficsim(line + out, command_afresh).stdout) for out in ("first", "second"))
    rows = [json.loads(row) for row in Path("first/questions.jsonl").read_text().splitlines()]
    assert first["model"]["calls"] == len(rows) + 3 > 20
    assert first["ledger"]["driver"] > 0.5 and first["ledger"]["invalid"] == 0
    assert all(sum(row["probabilities"].values()) == pytest.approx(1) for row in rows)
    assert len({row["action"] for row in rows}) > 2
    assert all(len(row["reason"].split()) > 1 for row in rows[:3])
    assert (second["model"]["calls"], second["state_hash"]) == (0, first["state_hash"])


def test_a_run_ends_with_a_readable_summary_and_a_folder():
    done = trafficsim("run crossroads --driver rule --seed 3 --set grid.lanes=3 --out here", command_afresh)
    assert done.returncode == 0
    assert "Who drove" in done.stdout and "Run folder: here" in done.stdout
    assert "Driving" in done.stderr
    assert json.loads(Path("here/summary.json").read_text())["state_hash"] in done.stdout
    assert "lanes = 3" in Path("here/scenario.toml").read_text()


@pytest.mark.slow
def test_json_is_all_that_standard_output_holds_even_if_a_driver_prints():
    Path("loud.py").write_text("print('hello')\ndef drive(situation):\n    print(situation)\n    return 'forward'\n")
    assert json.loads(trafficsim("run crossroads --driver loud.py:drive --json").stdout)["format"] == 1


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run crossroads --set grid.lane=3", "Did you mean 'lanes'?"),
        ("run crossroads --set grid.lanes", "write it as table.key=value"),
        ("run crossroads --driver rules", "Did you mean 'rule'?"),
        ("run gone.toml", "gone.toml: No such file"),
        ("run crossroads --driver gone.py:drive", "no driver file gone.py"),
        ("run crossroads --driver mine.py:drvie", "Did you mean 'drive'?"),
        ("run crossroads --driver broken.py:drive", "broken.py, line 1: SyntaxError"),
        ("run crossroads --model ./no/such/folder", "no/such/folder"),
        ("run crossroads --out mine.py", "Can't make the run folder mine.py"),
        ("prompt crossroads --set llm.wording=guided2", "Did you mean 'guided'?"),
    ],
)
def test_bad_input_gets_one_message_exit_code_2_and_no_folder(line, message):
    Path("mine.py").write_text("def drive(situation): ...\n")
    Path("broken.py").write_text("def drive(:\n")
    done = trafficsim(line)
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert message in done.stderr
    assert not list(Path().glob("runs/*"))


@pytest.mark.slow
def test_a_driver_that_raises_is_named_with_its_line_and_the_result_so_far_is_kept():
    Path("mine.py").write_text("def drive(s):\n    return 1 / 0 if s.signal == 'yellow' else 'forward'\n")
    done = trafficsim("run crossroads --driver mine.py:drive --out here", command_afresh)
    assert done.returncode == 2
    assert "mine.py, line 2: ZeroDivisionError" in done.stderr and "signal='yellow'" in done.stderr
    assert "Traceback" not in done.stderr
    assert json.loads(Path("here/summary.json").read_text())["partial"]


@pytest.mark.slow
def test_ctrl_c_keeps_a_partial_result_marked_as_such():
    Path("slow.py").write_text(
        "import time, trafficsim\n"
        "@trafficsim.per_vehicle\n"
        "def drive(fleet):\n"
        "    if fleet.tick == 5:\n"
        "        print('now', flush=True)\n"
        "        time.sleep(300)\n"
        "    return ['forward'] * len(fleet)\n"
    )
    line = "run crossroads --driver slow.py:drive --out here"
    with subprocess.Popen([*COMMAND, *line.split()], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        assert run.stdout.readline() == "now\n"
        run.send_signal(signal.SIGINT)
        output, errors = run.communicate(timeout=60)
    assert run.returncode == 130
    assert "PARTIAL: stopped after 5 of 400 s" in output and "Traceback" not in errors
    assert json.loads(Path("here/summary.json").read_text())["partial"]


@pytest.mark.slow
def test_prompt_shows_exactly_what_a_model_is_asked():
    shown = json.loads(trafficsim("prompt crossroads --count 0 --json --set driver.memory=2", command_afresh).stdout)
    model = ScriptedModel()  # it drives as the rule does
    run_with(model, driver__memory=2, llm__reasons="none")
    assert {(question.prefix, question.text, question.options) for question in model.asked} == {
        (shown["prefix"], row["question"], tuple(shown["options"])) for row in shown["questions"]
    }
    assert shown["prefix"] in trafficsim("prompt crossroads --set driver.memory=2").stdout


def test_other_peoples_text_stays_text_in_the_terminal(capsys):
    summary = run_with(ScriptedModel(), duration_s=5).summary
    summary["watchdog"]["situations"] = [{"question": "[bold]\x1b[2J:smile:"}]
    print_summary(summary, Path("here"))
    assert "[bold]\\x1b[2J:smile:" in capsys.readouterr().out


def test_help_imports_nothing_heavy():
    heavy = {"numpy", "numba", "pydantic", "onnxruntime"}
    homes = "; ".join(f"import trafficsim.cli.{home}" for home in ("main", *_HOMES.values()))
    script = f"import sys; {homes}; print({heavy} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.mark.slow
def test_an_estimate_writes_no_folder_and_a_budget_stops_a_run():
    with StandIn() as server:
        line = f"run crossroads --server {server.url} --set cost.max_calls=12"
        estimated = trafficsim(line + " --estimate")
        assert "over the budget cost.max_calls" in estimated.stdout
        assert not server.requests and not Path("runs").exists()
        stopped = trafficsim(line + " --out here")
    assert stopped.returncode == 1
    assert "The budget is spent" in stopped.stderr and "The result so far is in here." in stopped.stderr


@pytest.mark.slow
def test_scenarios_lists_the_bundled_ones_and_copies_one_out_that_runs_alike():
    assert "odd-even" in trafficsim("scenarios", command_afresh).stdout
    assert trafficsim("scenarios incident").returncode == 0
    lines = (f"run {name} --driver rule --duration 250 --json" for name in ("incident", "incident.toml"))
    assert len({json.loads(trafficsim(line).stdout)["state_hash"] for line in lines}) == 1
    Path("incident.toml").write_text("mine")
    again, unknown = trafficsim("scenarios incident"), trafficsim("scenarios incidnet")
    assert again.returncode == unknown.returncode == 2 and Path("incident.toml").read_text() == "mine"
    assert "Did you mean 'incident'" in unknown.stderr
