"""Does a tuned SmolLM2-135M drive as `rule`, its teacher, does? Run this whenever the facts or the recipe change.

`neutral` holds a model that is told every fact against its teacher and two controls. `guided` also times a cold run
against the default model's. Each trains first, unless its folder has that training already.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import closing
from pathlib import Path
from statistics import median

from rich.table import Table

from trafficsim._util.paths import cache_folder
from trafficsim._util.terminal import console
from trafficsim.engine.jit.codes import ACTIONS
from trafficsim.maps.formats import short_name
from trafficsim.policies.drivers.prompter import Prompter
from trafficsim.runtime.api import make_run
from trafficsim.runtime.runner import Runner
from trafficsim.scenarios.groups import model_settings
from trafficsim.scenarios.loading import load_scenario
from trafficsim.scheduler.client import ModelClient
from trafficsim.scheduler.store import user_store
from trafficsim.studies.measures import estimate, paired_difference

BASE = "HuggingFaceTB/SmolLM2-135M-Instruct"
COMMAND = [sys.executable, "-m", "trafficsim"]
SEEDS = range(101, 111)  # training draws its own at random, and runs only driving-school
GRIDS = ("downtown", "mixed-traffic")
SETTINGS = {"safety.watchdog": False, "overtime": True, "llm.reasons": "none"}
MOST_CPU_MINUTES = {"neutral": 120, "guided": 20}  # an hour, and ten minutes, of two cores
LEAST_ON_TIME, MOST_POINTS_BEHIND, MOST_RED_SHARE, LEAST_SPEED_UP = 97, 3, 0.001, 3


def shown(found, sign=""):
    return f"{found.mean:{sign}.2f} ± {found.margin or 0:.2f}"


def drive(scenario, threads, met=None, **who):
    """Returns a summary for each seed. `met` gets the teacher's decisions in each question that the model was asked."""
    summaries, settings = {}, SETTINGS | who.pop("settings", {})
    for seed in SEEDS:
        run = make_run(scenario, settings, seed=seed, threads=threads, **who)
        summaries[seed] = Runner(run, None, save=False).run().summary
        for use in run.record.llm.uses(run.engine) if met is not None else ():
            met[use.description] += use.rule_actions
    return summaries


def driving(folder, scenarios, threads, met):
    table = Table("scenario", "driver", "on time (%)", "worst", "less rule's", "trip less rule's (s)", box=None)
    for heading in ("reds / crossings", "own ticks (%)", "bar"):
        table.add_column(heading)
    drivers = {
        "rule": {"driver": "rule"},
        "tuned": {"driver": "llm", "model": folder, "met": met},
        "untuned": {"driver": "llm", "model": BASE, "settings": {"llm.wording": str(folder / "wording.toml")}},
        "forward": {"driver": "forward"},
    }
    as_expected = True
    for scenario in scenarios:
        for name, who in drivers.items():
            print(f"{short_name(scenario)}: {name}", file=sys.stderr)
            runs = drive(scenario, threads, **who)
            on_time = {seed: 100 * run["success_rate"] for seed, run in runs.items()}
            trip_s = {seed: run["mean_trip_s"] for seed, run in runs.items()}
            if name == "rule":
                its_on_time, its_trip_s = on_time, trip_s
            behind = paired_difference(on_time, its_on_time)
            reds = sum(run["violations"]["red_light"] for run in runs.values())
            crossings = sum(run["crossings"] for run in runs.values())
            is_timely = (
                estimate(on_time).mean >= LEAST_ON_TIME if scenario in GRIDS else behind.mean >= -MOST_POINTS_BEHIND
            )
            meets = is_timely and reds < MOST_RED_SHARE * crossings
            as_expected &= meets == (name in ("rule", "tuned"))
            table.add_row(
                short_name(scenario),
                name,
                shown(estimate(on_time)),
                f"{min(on_time.values()):.1f}",
                shown(behind, "+"),
                shown(paired_difference(trip_s, its_trip_s), "+"),
                f"{reds:,} / {crossings:,}",
                f"{100 * min(run['ledger']['driver'] + run['ledger']['cache'] for run in runs.values()):.2f}",
                "meets" if meets else "misses",
            )
    return table, as_expected


def answers(model, folder, descriptions, threads):
    """The embedded model's action for each, in the student's wording."""
    scenario = load_scenario("driving-school", {"llm.model": model, "llm.wording": folder / "wording.toml"})
    prompter = Prompter(scenario)
    with closing(ModelClient(model_settings(scenario), store=user_store(), threads=threads)) as client:
        chances = [each.value for each in client.choose([*map(prompter.question, descriptions)])]
    return [ACTIONS[prompter.offered[each.index(max(each))]] for each in chances]


def agreement(folder, threads, met):
    rows = [json.loads(line) for line in (folder / "questions.jsonl").read_text("utf-8").splitlines()]
    known = {row["situation"] for row in rows}
    labels = {text: counts for text, counts in met.items() if counts and text not in known}
    commonest = sum((Counter(row["teacher"]) for row in rows), Counter()).most_common(1)[0][0]
    table = Table(f"{len(labels):,} questions that training never met", "agree (%)", "by use (%)", box=None)
    chosen = {name: answers(model, folder, labels, threads) for name, model in (("tuned", folder), ("untuned", BASE))}
    for name, actions in (chosen | {commonest: [commonest] * len(labels)}).items() if labels else ():
        agreed = [(counts[action], counts.total()) for counts, action in zip(labels.values(), actions, strict=True)]
        share = sum(count / total for count, total in agreed) / len(agreed)
        by_use = sum(count for count, _ in agreed) / sum(total for _, total in agreed)
        table.add_row(name, f"{100 * share:.1f}", f"{100 * by_use:.1f}")
    return table


def cold_run(flags, threads):
    """The CPU time and prompt tokens of a whole command, with no stored answer. Models and kernels are ready."""
    with tempfile.TemporaryDirectory() as cache:
        for kept in ("models", "kernels"):
            (cache_folder() / kept).mkdir(parents=True, exist_ok=True)
            Path(cache, kept).symlink_to(cache_folder() / kept)
        line = [*COMMAND, "run", "--seed", str(SEEDS[0]), "--json", "--out", f"{cache}/run", *flags]
        line += ["--threads", str(threads)] if threads else []
        before = os.times()
        done = subprocess.run(line, env=os.environ | {"TRAFFICSIM_CACHE": cache}, check=True, capture_output=True)
        return sum(os.times()[2:4]) - sum(before[2:4]), json.loads(done.stdout)["model"]["prompt_tokens"]


def cold_runs(folder, threads, repeats=3):
    arms = {"tuned": ["--model", str(folder)], "default": [], "default, no reasons": ["--set", "llm.reasons=none"]}
    cold_run(["--duration", "1", *arms["default, no reasons"]], threads)  # which converts that model, if need be
    turns = [{name: cold_run(flags, threads) for name, flags in arms.items()} for _ in range(repeats)]
    cpu_s = {name: median(turn[name][0] for turn in turns) for name in arms}
    table = Table("cold run of downtown", "CPU (s)", "times the tuned model's", "prompt tokens", box=None)
    for name in arms:
        table.add_row(name, f"{cpu_s[name]:.1f}", f"{cpu_s[name] / cpu_s['tuned']:.1f}", f"{turns[0][name][1]:,}")
    return table, cpu_s["default, no reasons"] >= LEAST_SPEED_UP * cpu_s["tuned"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wording", choices=MOST_CPU_MINUTES)
    parser.add_argument("--folder", type=Path, help="by default runs/tuned-WORDING")
    parser.add_argument("--maps", nargs="*", default=[], help="real maps, which the training never sees")
    parser.add_argument("--threads", type=int)
    arguments = parser.parse_args()
    wording, threads = arguments.wording, arguments.threads
    folder = (arguments.folder or Path("runs", f"tuned-{wording}")).absolute()
    line = ["train", "--task", "model", "--model", BASE, "--teacher", "rule", "--set", f"llm.wording={wording}"]
    subprocess.run([*COMMAND, *line, "--out", str(folder)], check=True)
    minutes = json.loads((folder / "tuning.json").read_text("utf-8"))["cpu_s"] / 60

    screen, met = console(), defaultdict(Counter)
    screen.width = max(screen.width, 150)
    table, is_met = driving(folder, [*GRIDS, *arguments.maps], threads, met)
    screen.print(f"Training took {minutes:.1f} CPU-minutes.", table, "", agreement(folder, threads, met), sep="\n")
    if wording == "guided":
        table, is_quick = cold_runs(folder, threads)
        screen.print("", table, sep="\n")
        is_met &= is_quick
    is_met &= minutes <= MOST_CPU_MINUTES[wording]
    print("The tuned model meets the bar, and every control misses it." if is_met else "The bar is NOT met.")
    return int(not is_met)


if __name__ == "__main__":
    sys.exit(main())
