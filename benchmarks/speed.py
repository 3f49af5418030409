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
from functools import partial
from pathlib import Path
from typing import Any

import commands
import many_cities
import model_speed
from cities import Case, listed_grid, updates_per_s
from figures import Figure, in_turn

import trafficsim

Summary = dict[str, Any]
SHORT = {"duration_s": 120}


def peers(folder: Path) -> Iterator[Figure]:
    import uxsim_peer
    from sumo_peer import Sumo

    small = listed_grid(folder, 10, 9.5, 1800, burst=1400)
    assembly = small.assembly()
    ratio, detail = in_turn(9, small.rate, lambda: uxsim_peer.updates_per_s(assembly))
    yield Figure(f"10x10, times UXsim {detail}", ratio, least=2.5)

    filling = listed_grid(folder, 30, 46, 600)
    ratio, detail = in_turn(1, lambda: filling.rate(5), Sumo(filling.assembly(), folder).updates_per_s)
    vehicles = filling.run()["trips"]["driving"]
    yield Figure(f"30x30 filling from empty to {vehicles:,} vehicles, times SUMO {detail}", ratio, least=200)

    large = listed_grid(folder, 30, 32, 120, burst=20_000)
    assembly = large.assembly()
    ratio, detail = in_turn(5, lambda: large.rate(3), lambda: uxsim_peer.updates_per_s(assembly))
    yield Figure(f"30x30 steady, times UXsim {detail}", ratio, least=10)
    sumo = Sumo(assembly, folder)
    ratio, detail = in_turn(1, lambda: large.rate(5), sumo.updates_per_s)
    yield Figure(f"30x30 steady, times SUMO {detail}", ratio, least=250)

    trips = folder / "trips.csv"  # like duarouter, we get only each trip's ends
    trips.write_text("".join(line.rpartition(",")[0] + "\n" for line in trips.read_text().splitlines()))
    ours_s, theirs_s = large.run()["timing"]["setup_s"], sumo.setup_s()
    yield Figure(f"30x30, set-up over SUMO's ({ours_s:.2f} and {theirs_s:.1f} s)", ours_s / theirs_s, most=0.2)


def costs(folder: Path) -> Iterator[Figure]:
    """The cost of an update, over that on a plain grid."""
    downtown, city, live = Case("downtown", {}), Case("city", {}), {"navigator.name": "live"}
    for what, case, plain, rounds in [
        ("mixed-traffic", Case("mixed-traffic", {}), downtown, 15),
        ("rush-hour under live", Case("rush-hour", live), downtown, 15),
        ("downtown under live", Case("downtown", live), downtown, 15),
        ("city under live", Case("city", live), city, 3),
    ]:
        ratio, detail = in_turn(rounds, plain.rate, case.rate)
        yield Figure(f"{what}, cost of an update over plain {plain.source}'s {detail}", ratio, most=1.5)
    ratio, detail = in_turn(3, city.rate, lambda: city.rate(driver="random"))
    yield Figure(f"city, cost of an update under random over rule's {detail}", ratio, most=3)
    ratio, detail = in_turn(3, lambda: Case("city", SHORT).rate(3), Case("metropolis", SHORT).rate)
    yield Figure(f"metropolis, cost of an update over city's {detail}", ratio, most=2)


def scaling(folder: Path) -> Iterator[Figure]:
    for what, settings in {
        "metropolis": {},
        "metropolis with pedestrians": {"pedestrians.trips_per_s": 400},
        "metropolis under live and pressure": {"navigator.name": "live", "signals.controller": "pressure"},
    }.items():
        case, hashes = Case("metropolis", SHORT | settings), set()

        def rate(threads: int, case: Case = case, hashes: set[str] = hashes) -> float:
            hashes.add((summary := case.run(threads=threads))["state_hash"])
            return updates_per_s(summary)

        ratio, detail = in_turn(3, partial(rate, 2), partial(rate, 1))
        yield Figure(f"{what}, two threads over one {detail}", ratio, least=1.7)
        yield Figure(f"{what}, distinct state hashes on one thread and two", len(hashes), most=1)


def million(folder: Path) -> Iterator[Figure]:
    """With the real model, whose answers are kept in the usual store. Only a run that asks it nothing counts."""
    summary, peak_mb = command(folder, "megacity --threads 2")
    if summary["model"]["calls"]:
        summary, peak_mb = command(folder, "megacity --threads 2")
    timing = summary["timing"]
    tick_s = timing["loop_s"] / summary["simulated_s"]
    yield Figure("megacity under the model, calls", summary["model"]["calls"], most=0)
    yield Figure(
        f"megacity, simulated seconds a second ({updates_per_s(summary) / 1e6:.3g} million updates/s)",
        1 / tick_s,
        least=15,
    )
    yield Figure("megacity, peak memory in GB", peak_mb / 1000, most=1.5)
    yield Figure(
        f"megacity, set-up in ticks' worth of time ({timing['setup_s']:.1f} s)", timing["setup_s"] / tick_s, most=300
    )


def endurance(folder: Path) -> Iterator[Figure]:
    (_, short_mb), (day, long_mb) = (command(folder, f"--driver rule --duration {hours * 3600}") for hours in (4, 24))
    what = f"downtown, peak memory over 24 hours and {day['trips']['arrived']:,} trips, over 4 hours'"
    yield Figure(f"{what} ({long_mb:.0f} and {short_mb:.0f} MB)", long_mb / short_mb, most=1.05)


def starting(folder: Path) -> Iterator[Figure]:
    began_s = time.perf_counter()
    command(folder, "crossroads --driver rule", NUMBA_CACHE_DIR=str(folder / "kernels"))
    yield Figure("crossroads, seconds for the first start, which compiles", time.perf_counter() - began_s, most=40)
    yield commands.warm_start(folder, "crossroads", "crossroads")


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
    parts = {part.__name__: part for part in (starting, endurance, million, scaling, costs, peers)}
    parts["maps"] = lambda folder: commands.real_maps(folder, arguments.maps)
    parts |= {"many": many_cities.figures, "model": model_speed.figures}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--maps", nargs="?", type=Path, help=f"holds the folders {', '.join(commands.BARS)}")
    arguments, missed = parser.parse_args(), 0
    for name in filter(arguments.only.__contains__, parts):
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
