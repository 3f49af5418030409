"""From the names that users give to places in the network: junctions, and obstacles on roads."""

import numpy as np

from trafficsim.engine.kernel import Records
from trafficsim.engine.network import City
from trafficsim.engine.trips import PLACE
from trafficsim.errors import InputError
from trafficsim.scenarios.schema import Scenario

# Beyond one vehicle's space: room to get round an obstacle after a junction, and back into lane before the next.
CLEAR_START_M = 12.5
CLEAR_END_M = 22.5


class Gazetteer:
    def __init__(self, city: City) -> None:
        self._names = city.junction_names
        self._index = {name.casefold(): index for index, name in enumerate(city.junction_names)}

    def junction(self, name: str, place: str) -> int:
        """`place` says where the user wrote the name."""
        index = self._index.get(name.strip().casefold())
        if index is None:
            raise InputError(
                f"{place}: there is no junction {name!r}. They run from {self._names[0]} to {self._names[-1]}."
            )
        return index


def place_obstacles(scenario: Scenario, city: City) -> Records:
    gazetteer, roads = Gazetteer(city), city.network.roads
    space_m = scenario.vehicle.length_m + scenario.vehicle.min_gap_m
    places = np.zeros(len(scenario.obstacles), PLACE)
    for number, obstacle in enumerate(scenario.obstacles):
        where = f"obstacles[{number + 1}]"
        start, end = (gazetteer.junction(name, f"{where}.road") for name in obstacle.road)
        found = roads[(roads["start"] == start) & (roads["end"] == end)]
        if not len(found):
            raise InputError(f"{where}.road: no road runs from {obstacle.road[0]} straight to {obstacle.road[1]}.")
        if obstacle.lane >= found[0]["lane_count"]:
            raise InputError(
                f"{where}.lane is {obstacle.lane}, but that road's lanes are 0 to {found[0]['lane_count'] - 1}."
            )
        lane = found[0]["first_lane"] + obstacle.lane
        first_m, last_m = space_m + CLEAR_START_M, city.network.lanes["length_m"][lane] - space_m - CLEAR_END_M
        front_m = obstacle.position_m + obstacle.length_m
        if obstacle.position_m < first_m or front_m > last_m:
            raise InputError(
                f"{where} reaches from {obstacle.position_m:g} to {front_m:g} m, but must lie between "
                f"{first_m:g} and {last_m:g} m, clear of the junctions."
            )
        earlier = places[:number]
        overlaps = (earlier["position_m"] > obstacle.position_m) & (
            earlier["position_m"] - earlier["length_m"] < front_m
        )
        if (clashes := np.flatnonzero(overlaps & (earlier["lane"] == lane))).size:
            raise InputError(f"{where} overlaps obstacles[{clashes[0] + 1}].")
        places[number] = lane, front_m, obstacle.length_m
    return places
