"""A grid scenario in SUMO: the same streets, signals, trips and routes."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

import sumo

from trafficsim.engine.codes import Status
from trafficsim.engine.engine import Engine
from trafficsim.engine.routing import EXIT_BITS, plan_trips
from trafficsim.errors import InputError
from trafficsim.scenarios.assembly import Assembly
from trafficsim.scenarios.schema import Scenario, Vehicle

PROGRAMS = Path(sumo.SUMO_HOME) / "bin"


@dataclass(frozen=True)
class SumoRun:
    version: str
    updates_per_s: float  # SUMO's own figure, for its simulation loop alone
    mean_trip_s: float


def prepare(scenario: Scenario, folder: Path) -> None:
    if scenario.demand.initial_vehicles or scenario.obstacles or scenario.vehicle != Vehicle():
        raise InputError("SUMO can be given only trips from an empty grid, with the default car and no obstacles.")
    assembly = Assembly.of(scenario)
    _write_network(assembly, folder)
    engine = assembly.engine()
    vehicles = [
        f'<vehicle id="{number}" depart="{trip["depart_s"]}" departLane="best" departSpeed="max">'
        f'<route edges="{" ".join(f"r{road}" for road in _route(engine, number))}"/></vehicle>'
        for number, trip in enumerate(engine.routes.trips)
        if trip["status"] != Status.REJECTED
    ]
    (folder / "trips.rou.xml").write_text("\n".join(["<routes>", *vehicles, "</routes>"]))


def run(scenario: Scenario, folder: Path, *, with_trip_times: bool = False) -> SumoRun:
    """Gathering trip times slows SUMO, so time it without them."""
    flags = f"-n grid.net.xml -r trips.rou.xml --end {scenario.duration_s} --time-to-teleport -1 --no-step-log -v"
    if with_trip_times:
        flags += " --duration-log.statistics --tripinfo-output.write-unfinished"
    report = _call("sumo", flags, folder)

    def figure(pattern: str) -> str:
        return found[1] if (found := re.search(pattern, report, re.S)) else "nan"

    trip_s = float(figure(r"Statistics.*? Duration: ([\d.]+)")) + float(figure(r"DepartDelay: ([\d.]+)"))
    return SumoRun(figure(r"version (\S+)"), float(figure(r"UPS: ([\d.]+)")), trip_s)


def _write_network(assembly: Assembly, folder: Path) -> None:
    network, grid, signals = assembly.city.network, assembly.scenario.grid, assembly.scenario.signals
    nodes = [
        f'<node id="j{number}" x="{x_m}" y="{y_m}" type="{"traffic_light" if phases else "priority"}"/>'
        for number, (x_m, y_m, phases) in enumerate(network.junctions[["x_m", "y_m", "phase_count"]].tolist())
    ]
    edges = [
        f'<edge id="r{number}" from="j{start}" to="j{end}" numLanes="{grid.lanes}" speed="{grid.speed_kmh / 3.6}"/>'
        for number, (start, end) in enumerate(network.roads[["start", "end"]].tolist())
    ]
    (folder / "grid.nod.xml").write_text("\n".join(["<nodes>", *nodes, "</nodes>"]))
    (folder / "grid.edg.xml").write_text("\n".join(["<edges>", *edges, "</edges>"]))
    cycle_s = 2 * (signals.green_s + signals.yellow_s)
    timing = f"--tls.cycle.time {cycle_s} --tls.yellow.time {signals.yellow_s} --tls.left-green.time 0"
    _call("netconvert", f"-n grid.nod.xml -e grid.edg.xml -o grid.net.xml --no-turnarounds {timing}", folder)


def _route(engine: Engine, number: int) -> list[int]:
    """Follow the trip's stretch of route, planning the next whenever one runs out, as its vehicle would."""
    network, trip, stops = engine.city.network, engine.routes.trips[number], engine.routes.stops
    roads = [int(trip["road"])]
    while True:
        road = network.roads[roads[-1]]
        while trip["next_stop"] < trip["last_stop"] and stops[trip["next_stop"]] == road["end"]:
            trip["next_stop"] += 1
        if stops[trip["next_stop"]] == road["end"]:
            return roads
        if not trip["route"]:
            trip["road"] = roads[-1]
            plan_trips(network, engine.routes, engine.traffic.clock, number, number + 1)
        trip["route"], way = divmod(int(trip["route"]), 1 << EXIT_BITS)
        movement = network.movements[network.lanes[road["first_lane"]]["first_movement"] + way - 1]
        roads.append(int(network.lanes[movement["to_lane"]]["road"]))


def _call(program: str, flags: str, folder: Path) -> str:
    command = [PROGRAMS / program, *flags.split(), "--xml-validation", "never"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{program} failed: {done.stderr}")
    return done.stdout
