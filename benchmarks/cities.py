"""Grids with listed trips, which every simulator can be given alike."""

from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import trafficsim
from trafficsim.engine.state import ONCE_MORE
from trafficsim.runtime.api import Driver
from trafficsim.scenarios.assembly import Assembly
from trafficsim.scenarios.loading import load_scenario

BURST_S = 20


@dataclass(frozen=True)
class Case:
    source: str
    settings: dict[str, Any]

    def run(self, driver: Driver = "rule", threads: int = 1) -> dict[str, Any]:
        settings = {"safety.watchdog": driver != "random", **self.settings}  # else `rule` would drive for `random`
        return trafficsim.run(self.source, driver=driver, threads=threads, settings=settings, save=False).summary

    def rate(self, runs: int = 1, driver: Driver = "rule", threads: int = 1) -> float:
        """The loop's vehicle updates a second, as the median of some runs."""
        return median(updates_per_s(self.run(driver, threads)) for _ in range(runs))

    def assembly(self) -> Assembly:
        return Assembly.of(load_scenario(self.source, self.settings))


def updates_per_s(summary: dict[str, Any]) -> float:
    return float(summary["timing"]["vehicle_updates"] / summary["timing"]["loop_s"])


def listed_grid(
    folder: Path, size: int, trips_per_s: float, duration_s: int, *, burst: int = 0, seed: int = 0, **more: Any
) -> Case:
    """Trips between random junctions, each with one turn at most. `burst` more fill the city at the start.

    `more` has further settings, with two underscores for the dot.
    """
    rng, steady = np.random.default_rng(seed), round(trips_per_s * duration_s)
    departures_s = np.sort([*(np.arange(burst) * BURST_S // max(burst, 1)), *(np.arange(steady) // trips_per_s)])
    origins = rng.integers(size * size, size=len(departures_s))
    destinations = (origins + rng.integers(1, size * size, len(origins))) % (size * size)
    lines = ["depart_s,origin,destination,via"]
    for depart_s, origin, destination in zip(departures_s, origins, destinations, strict=True):
        (x, y), (to_x, to_y) = divmod(origin, size), divmod(destination, size)
        corner = f"x{x}y{to_y}" if rng.random() < 0.5 else f"x{to_x}y{y}"
        lines.append(f"{depart_s:g},x{x}y{y},x{to_x}y{to_y},{corner if x != to_x and y != to_y else ''}")
    (folder / "trips.csv").write_text("\n".join(lines) + "\n")
    settings = {"grid.size": [size, size], "demand.trips": str(folder / "trips.csv"), "demand.initial_vehicles": 0}
    settings |= {key.replace("__", "."): value for key, value in more.items()}
    return Case("downtown", {"duration_s": duration_s, "seed": seed, **settings})


def routes(assembly: Assembly) -> list[tuple[float, list[int]]]:
    """Each trip's departure, and the roads that our engine plans for it."""
    scenario, network = assembly.scenario, assembly.city.network
    if not scenario.demand.trips or scenario.demand.initial_vehicles or scenario.obstacles:
        raise trafficsim.InputError("A peer can be given only listed trips, on an empty grid with no obstacles.")
    first_movements = network.lanes["first_movement"][network.roads["first_lane"]].tolist()
    onward = network.lanes["road"][network.movements["to_lane"]].tolist()
    planned = []
    for trip in assembly.engine().trip_rows:
        roads = [int(trip["road"])]
        for more, way in (divmod(run, ONCE_MORE) for run in trip["route"][: trip["runs"]].tolist()):
            for _ in range(more + 1):
                roads.append(onward[first_movements[roads[-1]] + way])
        if roads[0] < 0 or network.roads["end"][roads[-1]] != trip["destination"]:
            raise trafficsim.InputError(
                f"Trip {trip['number']} has no route, or one with too many turns to give a peer."
            )
        planned.append((float(trip["depart_s"]), roads))
    return planned
