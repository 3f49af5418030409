"""A real map, ready to drive on. It holds only arrays and plain values, so that it can be cached on disk."""

from typing import Any, NamedTuple

from trafficsim.engine.jit.codes import RoadUser
from trafficsim.engine.network.graph import City, Network
from trafficsim.engine.network.map_details import MapDetails, Polylines, Projection
from trafficsim.engine.network.map_rules import MapRules
from trafficsim.engine.network.permissions import VehicleClass
from trafficsim.engine.trips.vehicle_types import VehicleType
from trafficsim.maps import left_out
from trafficsim.maps.raw_map import OVERRUN_S, LeftOut
from trafficsim.maps.raw_trips import Departures
from trafficsim.scenarios.demand.map_routes import RouteTable
from trafficsim.scenarios.demand.map_trips import Distributions, FileTrips
from trafficsim.scenarios.schema.scenario import Scenario

HOUR_S = 3600


class LoadedMap(NamedTuple):
    city: City
    trips: FileTrips
    about: dict[str, Any]  # for the summary
    left_out: LeftOut
    included_files: list[str]  # that its files take in

    def warnings(self, scenario: Scenario) -> list[str]:
        """What the run lacks of its files that would change the traffic."""
        found = [left_out.sentence(left_out.bearing_on_traffic(self.left_out))]
        is_usual_hour = scenario.duration_s == HOUR_S and scenario.map and scenario.map.end_s is None
        if is_usual_hour and (last_s := self.trips.last_departure_s) > HOUR_S + OVERRUN_S:
            found.append(f"The files' vehicles depart until {last_s:,.0f} s, but duration_s is only an hour.")
        return [*filter(None, found)]


# All that one is made of, for `unpack`.
CLASSES: list[type] = [LoadedMap, City, Network, MapRules, MapDetails, Polylines, Projection]
CLASSES += [FileTrips, Departures, Distributions, RouteTable, VehicleType, RoadUser, VehicleClass]
