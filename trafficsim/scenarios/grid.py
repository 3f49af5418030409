"""A rectangular city of two-way streets, with signals in step."""

from itertools import product

import numpy as np

from trafficsim.engine.builder import SOLID_LINE_M, Phase, RoadPlan, build_city
from trafficsim.engine.codes import NOTHING
from trafficsim.engine.junctions import KERB_RADIUS_M
from trafficsim.engine.network import LANE_WIDTH_M, City
from trafficsim.errors import InputError
from trafficsim.scenarios.schema import Scenario

NORTH_SOUTH, EAST_WEST = 0, 1  # signal groups


def build_grid(scenario: Scenario) -> City:
    grid, signals = scenario.grid, scenario.signals
    junction_m = 2 * (KERB_RADIUS_M + grid.lanes * LANE_WIDTH_M)
    shortest_m = round(junction_m + SOLID_LINE_M + scenario.vehicle.length_m + scenario.vehicle.min_gap_m, 6)
    if grid.block_m < shortest_m:
        raise InputError(
            f"grid.block_m is {grid.block_m:g}, but with {grid.lanes} lanes it must be {shortest_m:g} or more."
        )

    places = list(product(*map(range, grid.size)))
    index = {place: number for number, place in enumerate(places)}
    roads = []
    for (x, y), end in index.items():
        neighbours = {(x, y - 1): NORTH_SOUTH, (x, y + 1): NORTH_SOUTH, (x - 1, y): EAST_WEST, (x + 1, y): EAST_WEST}
        arms = [(index[place], group) for place, group in neighbours.items() if place in index]
        # Where only two streets meet no paths cross, so there is no signal.
        roads += [
            RoadPlan(start, end, grid.lanes, grid.speed_kmh / 3.6, group if len(arms) > 2 else NOTHING)
            for start, group in arms
        ]
    phases = [
        phase
        for group in (NORTH_SOUTH, EAST_WEST)
        for phase in (Phase(signals.green_s, green=1 << group), Phase(signals.yellow_s, yellow=1 << group))
        if phase.duration_s
    ]
    return build_city([f"x{x}y{y}" for x, y in places], np.array(places) * float(grid.block_m), roads, phases)
