"""Gives a scenario's city, grid or map. Only a map imports what loads one."""

from typing import TYPE_CHECKING

from trafficsim.engine.jit.codes import Control
from trafficsim.engine.network.graph import City
from trafficsim.scenarios.city.grid import build_grid
from trafficsim.scenarios.schema.scenario import Scenario

if TYPE_CHECKING:
    from trafficsim.scenarios.city.loaded_map import LoadedMap


def map_of(scenario: Scenario) -> "LoadedMap | None":
    if not scenario.map:
        return None
    from trafficsim.scenarios.city.map_loading import load_map

    return load_map(scenario)


def city_of(scenario: Scenario) -> City:
    return loaded.city if (loaded := map_of(scenario)) else build_grid(scenario)


def has_four_way_stops(scenario: Scenario) -> bool:
    if loaded := map_of(scenario):
        return bool((loaded.city.network.junctions["control"] == Control.FOUR_WAY_STOP).any())
    return "four_way_stop" in (scenario.signals.control, *(each.control for each in scenario.junctions))


def has_file_stops(scenario: Scenario) -> bool:
    return bool((loaded := map_of(scenario)) and loaded.trips.has_stops)


def has_bus_lanes(scenario: Scenario) -> bool:
    if loaded := map_of(scenario):
        return bool(loaded.city.network.lanes["is_bus_lane"].any())
    return any(street.bus_lane for street in scenario.streets)
