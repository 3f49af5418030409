"""Vehicle-updates per second on one thread, against SUMO on the same trips in the same invocation.

Ours counts the whole loop under the rule driver: perception, table, shield, counters and Python's share.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from statistics import median

import sumo_peer

import trafficsim
from trafficsim.scenarios.loading import load_scenario

BAR = 100
OUR_RUNS_A_ROUND = 5  # on each side of SUMO's, because ours is too short to average out a noisy machine
HEAVY = {"demand.initial_vehicles": 0, "duration_s": 1800}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scenario", nargs="?", help="a TOML file; by default downtown, from empty, for 30 minutes")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    source, settings = (arguments.scenario, {}) if arguments.scenario else ("downtown", HEAVY)
    scenario = load_scenario(source, settings)

    def ours() -> list[dict]:
        runs = range(OUR_RUNS_A_ROUND)
        return [trafficsim.run(source, driver="rule", threads=1, settings=settings, save=False).summary for _ in runs]

    ratios = []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        sumo_peer.prepare(scenario, folder)
        for _ in range(arguments.rounds):
            before, peer, after = ours(), sumo_peer.run(scenario, folder), ours()
            speed = median(run["timing"]["vehicle_updates"] / run["timing"]["loop_s"] for run in before + after)
            ratios.append(speed / peer.updates_per_s)
            print(f"trafficsim {speed:,.0f}/s   SUMO {peer.version} {peer.updates_per_s:,.0f}/s   {ratios[-1]:.0f}x")
        peer = sumo_peer.run(scenario, folder, with_trip_times=True)
    print(f"Mean trip: trafficsim {after[0]['mean_trip_s']:.1f} s, SUMO {peer.mean_trip_s:.1f} s")
    print(f"Median: {median(ratios):.0f}x SUMO. The bar is {BAR}x.")
    return int(median(ratios) < BAR)


if __name__ == "__main__":
    try:
        sys.exit(main())
    except trafficsim.TrafficsimError as error:
        sys.exit(f"Error: {error}")
