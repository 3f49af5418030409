"""Speed and memory, against SUMO and UXsim on the same trips in the same invocation, and against ourselves at scale.

Ours counts the whole loop: perception, table, shield, counters and Python's share.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from cities import Case, listed_grid
from figures import Figure, in_turn

import trafficsim

Summary = dict[str, Any]


def rate(summary: Summary) -> float:
    return float(summary["timing"]["vehicle_updates"] / summary["timing"]["loop_s"])


def peers(folder: Path) -> Iterator[Figure]:
    import uxsim_peer
    from sumo_peer import Sumo

    small = listed_grid(folder, 10, 9.5, 1800, burst=1400)
    assembly = small.assembly()
    ratio, detail = in_turn(9, lambda: rate(small.run()), lambda: uxsim_peer.updates_per_s(assembly))
    yield Figure(f"10x10, times UXsim {detail}", ratio, least=2)

    large = listed_grid(folder, 30, 32, 120, burst=20_000)
    assembly = large.assembly()
    ratio, detail = in_turn(3, lambda: rate(large.run()), lambda: uxsim_peer.updates_per_s(assembly))
    yield Figure(f"30x30, times UXsim {detail}", ratio, least=5)
    sumo = Sumo(assembly, folder)
    ratio, detail = in_turn(1, lambda: median(rate(large.run()) for _ in range(5)), sumo.updates_per_s)
    yield Figure(f"30x30, times SUMO {detail}", ratio, least=150)

    trips = folder / "trips.csv"  # like duarouter, we get only each trip's ends
    trips.write_text("".join(line.rpartition(",")[0] + "\n" for line in trips.read_text().splitlines()))
    ours_s, theirs_s = large.run()["timing"]["setup_s"], sumo.setup_s()
    yield Figure(f"30x30, set-up over SUMO's ({ours_s:.2f} and {theirs_s:.1f} s)", ours_s / theirs_s, most=0.2)


def scaling(folder: Path) -> Iterator[Figure]:
    city, metropolis, hashes = Case("city", {"duration_s": 120}), Case("metropolis", {"duration_s": 120}), set()

    def large(threads: int) -> float:
        summary = metropolis.run(threads=threads)
        hashes.add(summary["state_hash"])
        return rate(summary)

    ratio, detail = in_turn(3, lambda: large(2), lambda: large(1))
    yield Figure(f"metropolis, two threads over one {detail}", ratio, least=1.5)
    ratio, detail = in_turn(3, lambda: median(rate(city.run()) for _ in range(3)), lambda: large(1))
    yield Figure(f"metropolis, cost of an update over city's {detail}", ratio, most=2)
    yield Figure("metropolis, distinct state hashes on one thread and two", len(hashes), most=1)
    whole = Case("city", {})
    ratio, detail = in_turn(3, lambda: rate(whole.run()), lambda: rate(whole.run("random")))
    yield Figure(f"city, cost of an update under random over rule's {detail}", ratio, most=3)


def million(folder: Path) -> Iterator[Figure]:
    """With the real model, whose answers are kept in the usual store. Only a run that asks it nothing counts."""
    summary, peak_mb = command(folder, "megacity --threads 2")
    if summary["model"]["calls"]:
        summary, peak_mb = command(folder, "megacity --threads 2")
    timing = summary["timing"]
    tick_s = timing["loop_s"] / summary["simulated_s"]
    yield Figure("megacity under the model, calls", summary["model"]["calls"], most=0)
    yield Figure(
        f"megacity, simulated seconds a second ({rate(summary) / 1e6:.3g} million updates/s)", 1 / tick_s, least=5
    )
    yield Figure("megacity, peak memory in GB", peak_mb / 1000, most=2)
    yield Figure(
        f"megacity, set-up in ticks' worth of time ({timing['setup_s']:.1f} s)", timing["setup_s"] / tick_s, most=300
    )


def endurance(folder: Path) -> Iterator[Figure]:
    (_, short_mb), (day, long_mb) = (command(folder, f"--driver rule --duration {hours * 3600}") for hours in (4, 24))
    what = f"downtown, peak memory over 24 hours and {day['trips']['arrived']:,} trips, over 4 hours'"
    yield Figure(f"{what} ({long_mb:.0f} and {short_mb:.0f} MB)", long_mb / short_mb, most=1.05)


def starting(folder: Path) -> Iterator[Figure]:
    def seconds() -> float:
        began_s = time.perf_counter()
        command(folder, "crossroads --driver rule", NUMBA_CACHE_DIR=str(folder / "kernels"))
        return time.perf_counter() - began_s

    yield Figure("crossroads, seconds for the first start, which compiles", seconds(), most=40)
    yield Figure("crossroads, seconds for a later start", median(seconds() for _ in range(5)), most=2.5)


def command(folder: Path, line: str, **environment: str) -> tuple[Summary, float]:
    """`trafficsim run` as a user would: its summary, and its peak memory in MB."""
    words = [sys.executable, "-m", "trafficsim", "run", *line.split(), "--json"]
    with tempfile.TemporaryDirectory(dir=folder) as place, tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen(
            words, cwd=place, env=os.environ | environment, stdout=output, stderr=subprocess.DEVNULL
        )
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise trafficsim.TrafficsimError(f"trafficsim run {line} failed.")
        output.seek(0)
        return json.load(output), usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)


def main() -> int:
    # A process starts with its parent's peak memory, so those that measure it come before the others.
    parts = {part.__name__: part for part in (starting, endurance, million, scaling, peers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    chosen, missed = parser.parse_args().only, 0
    for name in filter(chosen.__contains__, parts):
        with tempfile.TemporaryDirectory() as folder:
            for figure in parts[name](Path(folder)):
                print(figure, flush=True)
                missed += not figure.is_met()
    return int(missed > 0)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except trafficsim.TrafficsimError as error:
        sys.exit(f"Error: {error}")
