"""A warm start against importing numpy and numba, and the whole command against SUMO's, by CPU time."""

import argparse
import json
import os
import resource
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median

from sumo_peer import PROGRAMS

MOST_START = 2.0  # times the import's
LEAST_SPEED_UPS = {"cologne8": 1.0, "ingolstadt7": 2.5, "bologna_acosta": 10.0}
SUMO_OPTIONS = "--time-to-teleport -1 --no-step-log --no-warnings --xml-validation never"
# An idle BLAS thread spins, which would count against whoever imports numpy. A warm start has its byte-code.
VARIABLES = os.environ | {"OPENBLAS_NUM_THREADS": "1", "PYTHONDONTWRITEBYTECODE": ""}


def cpu_s(*command: str | Path) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=True, capture_output=True, env=VARIABLES)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def ours_s(out: Path, *words: str | Path) -> float:
    shutil.rmtree(out, ignore_errors=True)
    return cpu_s(sys.executable, "-m", "trafficsim", "run", *words, "--driver", "rule", "--threads", "1", "--out", out)


def medians_s(ours: Callable[[], float], theirs: Callable[[], float], rounds: int) -> tuple[float, float]:
    """The two take turns, so that a change in the machine's load meets both."""
    own_s, other_s = zip(*((ours(), theirs()) for _ in range(rounds)), strict=True)
    return median(own_s), median(other_s)


def start(out: Path, rounds: int, name: str, scenario: str | Path) -> bool:
    ours_s(out, *(words := (scenario, "--duration", "1")))  # which fills the caches
    own_s, other_s = medians_s(
        lambda: ours_s(out, *words), lambda: cpu_s(sys.executable, "-c", "import numpy, numba"), rounds
    )
    ratio = own_s / other_s
    return row(f"One second of {name}, over the import", own_s, other_s, ratio, MOST_START, ratio <= MOST_START)


def whole_command(out: Path, rounds: int, config: Path) -> bool:
    """SUMO simulates the same span. It writes no results but those that the config asks for."""
    ours_s(out, config)
    summary, name = json.loads((out / "summary.json").read_text("utf-8")), config.parent.name
    begin_s = summary["map"]["begin_s"]
    options = f"{SUMO_OPTIONS} --begin {begin_s} --end {begin_s + summary['simulated_s']}".split()
    own_s, other_s = medians_s(
        lambda: ours_s(out, config), lambda: cpu_s(PROGRAMS / "sumo", "-c", config, *options), rounds
    )
    ratio, least = other_s / own_s, LEAST_SPEED_UPS[name]
    return row(f"All of {name}, SUMO's over ours", own_s, other_s, ratio, least, ratio >= least)


def row(what: str, own_s: float, other_s: float, ratio: float, bar: float, is_met: bool) -> bool:
    print(f"| {what} | {own_s:.2f} | {other_s:.2f} | {ratio:.2f} | {bar:g}{'' if is_met else ': missed'} |", flush=True)
    return is_met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("maps", nargs="?", type=Path, help=f"holds the folders {', '.join(LEAST_SPEED_UPS)}")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    print("| Command | Ours (CPU s) | Theirs (CPU s) | Ratio | Bar |\n" + "|---" * 5 + "|")
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder, "run")
        met = [start(out, arguments.rounds, "crossroads", "crossroads")]
        for name in LEAST_SPEED_UPS:
            configs = sorted((arguments.maps / name).glob("*.sumocfg")) if arguments.maps else []
            if not configs:
                print(f"Skipped {name}, since no folder of that name has a .sumocfg.", file=sys.stderr)
                continue
            copy = shutil.copytree(configs[0].parent, Path(folder, name), copy_function=shutil.copyfile)
            copy.chmod(0o700)  # SUMO writes its outputs beside the config
            met.append(start(out, arguments.rounds, name, copy / configs[0].name))
            met.append(whole_command(out, arguments.rounds, copy / configs[0].name))
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
