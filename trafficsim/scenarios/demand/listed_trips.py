"""Turns the vehicles and flows that a map's reader lists into `FileTrips`, and counts those that can't be driven."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from trafficsim.engine.jit.codes import NOTHING
from trafficsim.engine.network.graph import City
from trafficsim.engine.perception.situation import MOST_GROUPS
from trafficsim.engine.trips.vehicle_types import MOST_VEHICLE_TYPES, VehicleType
from trafficsim.maps.raw_map import LeftOut, RawMap
from trafficsim.maps.raw_trips import DAY_S, MapTrip, Route, Thing, TripEnds, Weighted
from trafficsim.scenarios.demand.map_routes import FileRoutes
from trafficsim.scenarios.demand.map_trips import Distributions, FileTrips


def file_trips(trips: Sequence[MapTrip], city: City, begin_s: float, raw: RawMap) -> FileTrips:
    vehicle_types, type_numbers = _commonest_types(trips, raw.left_out)
    map_types = [*dict.fromkeys(each for trip in trips for each, _ in trip.vehicle_types)]
    routes, times = FileRoutes(city, raw), [trip.departures for trip in trips]
    route_numbers = {
        each: routes.add(each) for each in dict.fromkeys(each for trip in trips for each, _ in trip.routes)
    }
    raw.left_out.update(kind for trip in trips if (kind := _why_left_out(trip, route_numbers, begin_s)))
    ends_s = (each.last_s if each.last_s < each.begin_s + DAY_S - 1 else each.begin_s for each in times)
    return FileTrips(
        names=[trip.name for trip in trips],
        begin_s=begin_s,
        single_depart_s=np.array([each.begin_s if each.spacing == "single" else np.nan for each in times], float),
        flows={label: each for label, each in enumerate(times) if each.spacing != "single"},
        routes=_distributions([trip.routes for trip in trips], route_numbers),
        map_types=_distributions(
            [trip.vehicle_types for trip in trips], {each: place for place, each in enumerate(map_types)}
        ),
        has_ends=np.array([trip.ends is not None for trip in trips], bool),
        given_ends=np.array([trip.ends or TripEnds() for trip in trips], float),
        route_table=routes.table(),
        type_numbers=np.array([type_numbers[each.vehicle_type] for each in map_types], np.int64),
        speed_factors=np.array([each.speed_factors for each in map_types], float),
        vehicle_types=vehicle_types,
        has_stops=any(route.stops for route in route_numbers),
        last_departure_s=max(ends_s, default=0) - begin_s,
    )


def _distributions(by_label: Sequence[Weighted[Thing]], number_of: Mapping[Thing, int]) -> Distributions:
    distinct: dict[Weighted[Thing], int] = {}
    numbered = [distinct.setdefault(weighted, len(distinct)) for weighted in by_label]
    return Distributions(
        np.array(numbered, np.int64),
        np.cumsum([0, *map(len, distinct)]),
        np.array([number_of[thing] for weighted in distinct for thing, _ in weighted], np.int64),
        np.array([weight for weighted in distinct for _, weight in weighted], float),
    )


def _why_left_out(trip: MapTrip, route_numbers: Mapping[Route, int], begin_s: float) -> str | None:
    what = "vehicles" if trip.departures.spacing == "single" else "flows"
    if any(each.vehicle_type is None for each, _ in trip.vehicle_types):
        return f"{what} that are or may be trams, trains or the like"
    if any(route_numbers[route] == NOTHING for route, _ in trip.routes):
        return f"{what} that use a closed road, or stay within one junction"
    if trip.departures.begin_s < begin_s:
        return "vehicles due before the begin" if what == "vehicles" else "flows' earlier vehicles"
    return None


def _commonest_types(
    trips: Sequence[MapTrip], left_out: LeftOut
) -> tuple[list[VehicleType], dict[VehicleType | None, int]]:
    """The types that fit within the engine's limit, and each type's number. The rest take the nearest's."""
    uses = Counter(each.vehicle_type for trip in trips for each, _ in trip.vehicle_types if each.vehicle_type)
    kept = [vehicle_type for vehicle_type, _ in uses.most_common(MOST_VEHICLE_TYPES - MOST_GROUPS)]
    numbers: dict[VehicleType | None, int] = {None: NOTHING} | {each: number for number, each in enumerate(kept)}
    left_out["rarer vehicle types, which drive as the likest of the others"] += len(uses) - len(kept)
    figures, classes = np.log1p(np.array(kept, float)), np.array([each.vehicle_class for each in kept])
    for vehicle_type in uses.keys() - kept:
        unlikeness = np.abs(figures - np.log1p(np.array(vehicle_type, float))).sum(axis=1)
        numbers[vehicle_type] = int(np.lexsort((unlikeness, classes != vehicle_type.vehicle_class))[0])
    return kept, numbers
