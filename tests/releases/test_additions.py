"""What release 1 stored still works in a copy of the package that has gained a fact, an action and a cause."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import trafficsim

RELEASE = Path(__file__).with_name("release_1")
# Each is put before a line of a file. The fact goes first, so that every other fact's bits move.
ADDITIONS = [
    ("engine/perception/situation.py", "    kind: str = word(", '    fast: bool = flag("Over 8 m/s")\n'),
    (
        "engine/perception/following.py",
        "    glances = ",
        "    plans.situation[slot] |= (speed_mps > 8) * BIT.fast\n",
    ),
    ("engine/jit/codes.py", "\n\nclass Turn(", "    HONK = 7\n"),
    ("engine/jit/codes.py", "\n\nclass Source(", "    WHIM = 17\n"),
    (
        "engine/decisions/memory.py",
        "    return Cause.FASTER_LANE if",
        "    if situation & MASK.faster_lane != side.value * BIT.faster_lane:\n        return Cause.WHIM\n",
    ),
]
CHECKS = """
import json, trafficsim
from trafficsim.policies.drivers.prompter import Prompter
from trafficsim.policies.decisions.policy import Observation
from trafficsim.engine.perception.situation import Manoeuvre, pack
from trafficsim.scenarios.loading import load_scenario

seen = set()
def drive(situation):
    seen.update([situation.fast, *(cause for _, cause in situation.memory)])
    return {"forward": 0.8, "change_left": 0.1, "change_right": 0.1}
trafficsim.run("crossroads", driver=drive, duration_s=60, save=False)

for name in ("model", "model-temperature-view", "model-no-cache", "per-vehicle", "random", "delay"):
    trafficsim.replay(f"run_folders/{name}")
prompter = Prompter(load_scenario("crossroads", {"llm.wording": "inputs/wording.toml"}))
def words(cause, **facts):
    return prompter.describe(Observation(*pack(trafficsim.Situation(**facts, memory=(Manoeuvre("left", cause),)))))
print(json.dumps({
    "are_in_use": {True, "whim"} <= seen and trafficsim.Action.HONK == 7,
    "words_stay": words("whim", fast=True) == words("none") and len(prompter.options) == 6,
    "weights": trafficsim.run("run_folders/weights/scenario.toml", save=False).summary["state_hash"],
}))
"""


@pytest.mark.slow
@pytest.mark.first  # it compiles its own engine, while another worker compiles the real one
def test_a_new_fact_action_and_cause_break_no_journal_wording_or_weights(monkeypatch):
    package = shutil.copytree(Path(trafficsim.__file__).parent, Path("later/trafficsim").absolute())
    for name, line, addition in ADDITIONS:
        source = (package / name).read_text("utf-8")
        assert source.count(line) == 1, f"{name} has changed"
        (package / name).write_text(source.replace(line, addition + line), "utf-8")
    monkeypatch.setenv("PYTHONPATH", str(package.parent))
    done = subprocess.run([sys.executable, "-c", CHECKS], cwd=RELEASE, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    pinned = json.loads((RELEASE / "run_folders/weights/summary.json").read_text())["state_hash"]
    assert json.loads(done.stdout) == {"are_in_use": True, "words_stay": True, "weights": pinned}
