"""Whole commands, by CPU time: a warm start against importing numpy and numba, and real maps against SUMO."""

import json
import os
import re
import resource
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from cities import Case
from figures import Figure, in_turn

from trafficsim import Situation
from trafficsim.policies.drivers.builtin import rule

ROUNDS, MOST_START = 5, 2.0
BARS = {"cologne8": (25, 1.0), "ingolstadt7": (60, 2.5), "bologna_acosta": (100, 10.0)}  # the loop, and the command
SUMO_OPTIONS = "--time-to-teleport -1 --no-step-log --no-warnings --xml-validation never --verbose"
# An idle BLAS thread spins, which would count against whoever imports numpy. A warm start has its byte-code.
VARIABLES = os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": ""}


def own_rule(situation: Situation) -> str:
    """It drives as `rule` does, but the engine must stop to ask it."""
    return rule(situation)


def timed(*command: str | Path) -> tuple[float, str]:
    """Its CPU time, and what it printed."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    printed = subprocess.run(command, check=True, capture_output=True, text=True, env=VARIABLES).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, printed


def ours_s(out: Path, *words: str | Path) -> float:
    shutil.rmtree(out, ignore_errors=True)
    return timed(sys.executable, "-m", "trafficsim", "run", *words, "--driver=rule", "--threads=1", "--out", out)[0]


def medians_s(ours: Callable[[], float], theirs: Callable[[], float]) -> tuple[float, float]:
    """The two take turns, so that a change in the machine's load meets both."""
    own_s, other_s = zip(*((ours(), theirs()) for _ in range(ROUNDS)), strict=True)
    return median(own_s), median(other_s)


def warm_start(folder: Path, name: str, scenario: str | Path) -> Figure:
    ours_s(out := folder / "run", *(words := (scenario, "--duration", "1")))  # which fills the caches
    own_s, other_s = medians_s(
        lambda: ours_s(out, *words), lambda: timed(sys.executable, "-c", "import numpy, numba")[0]
    )
    what = f"{name}, a warm start over importing numpy and numba ({own_s:.2f} and {other_s:.2f} s)"
    return Figure(what, own_s / other_s, most=MOST_START)


def real_maps(folder: Path, maps: Path | None) -> Iterator[Figure]:
    for name in BARS:
        if not (configs := sorted((maps / name).glob("*.sumocfg")) if maps else []):
            print(f"Skipped {name}, since --maps has no folder of that name with a .sumocfg.", file=sys.stderr)
            continue
        copy = shutil.copytree(configs[0].parent, folder / name, copy_function=shutil.copyfile)
        copy.chmod(0o700)  # SUMO writes its outputs beside the config
        yield warm_start(folder, name, copy / configs[0].name)
        yield from against_sumo(folder / "run", copy / configs[0].name)


def against_sumo(out: Path, config: Path) -> Iterator[Figure]:
    """SUMO simulates the same span. It writes no results but those that the config asks for."""
    from sumo_peer import PROGRAMS

    ours_s(out, config)
    summary, name = json.loads((out / "summary.json").read_text("utf-8")), config.parent.name
    begin_s, commands_s = summary["map"]["begin_s"], list[tuple[float, float]]()
    options = f"{SUMO_OPTIONS} --begin {begin_s} --end {begin_s + summary['simulated_s']}".split()

    case = Case(str(config), {})

    def sumos_rate() -> float:
        own_s, (other_s, printed) = ours_s(out, config), timed(PROGRAMS / "sumo", "-c", config, *options)
        commands_s.append((own_s, other_s))
        return float(re.findall(r"UPS: ([\d.]+)", printed)[0])

    ratio, detail = in_turn(ROUNDS, lambda: case.rate(3), sumos_rate)
    yield Figure(f"{name}, the loop, times SUMO {detail}", ratio, least=BARS[name][0])
    ratio, detail = in_turn(ROUNDS, case.rate, lambda: case.rate(driver=own_rule))
    yield Figure(f"{name}, the loop's time under a function of your own, over rule's {detail}", ratio)
    own_s, other_s = map(median, zip(*commands_s, strict=True))
    what = f"{name}, the whole command, times SUMO ({own_s:.2f} and {other_s:.2f} s)"
    yield Figure(what, other_s / own_s, least=BARS[name][1])
