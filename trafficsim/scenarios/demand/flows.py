"""Random trips: how many start when, and between which places."""

import math
from collections.abc import Iterator

import numpy as np

from trafficsim._util.paths import user_path
from trafficsim.engine.jit.kernel import Array
from trafficsim.engine.network.graph import City
from trafficsim.engine.trips.pool import Trips
from trafficsim.errors import InputError
from trafficsim.scenarios.city.places import PlaceNames, reachability_of
from trafficsim.scenarios.demand.csv_files import read_od_table
from trafficsim.scenarios.schema.scenario import MOST_TRIPS, Scenario
from trafficsim.scenarios.seeding import Stream, bits, uniforms

TRIPS_AT_ONCE = 32_768


class DepartureTimes:
    """Spaces random trips evenly, as far as the demand's profile allows."""

    def __init__(self, scenario: Scenario, trips_per_s: float, most: int, where: str) -> None:
        trips_per_s *= scenario.demand.scale
        self._trips_per_s, total = trips_per_s, trips_per_s * scenario.duration_s
        self._due: Array | None = None  # by the end of each second
        if profile := scenario.demand.profile:
            times_s, factors = np.transpose(profile)
            due = np.cumsum(np.interp(np.arange(scenario.duration_s) + 0.5, times_s, factors)) * trips_per_s
            self._due, total = np.round(due, 9), due[-1]
        if total > most:
            raise InputError(f"{where}: {total:,.0f} trips are over the limit of {most:,}.")
        self.count = math.ceil(round(total, 9))

    def depart_s(self, numbers: Array) -> Array:
        if self._due is None:
            return np.asarray(np.floor(np.round(numbers / self._trips_per_s, 9)))
        return np.asarray(np.searchsorted(self._due, numbers, side="right"), float)


class Flows:
    """The random trips, evenly spaced by the profile. Each draws its flow by the rates, and then its two junctions."""

    def __init__(self, scenario: Scenario, city: City, place_names: PlaceNames, trips_per_s: float) -> None:
        demand, self.served = scenario.demand, np.flatnonzero(city.network.junctions["exit_count"])
        reached = np.flatnonzero(np.bincount(city.network.roads["end"]))
        entries = [
            (f"demand.flows[{number}]", flow.origin, flow.destination, flow.trips_per_h)
            for number, flow in enumerate(demand.flows, start=1)
        ]
        entries += read_od_table(user_path(demand.od), place_names) if demand.od else []
        self._ends = (
            [*reachability_of(city).od_sets] if city.map_details and trips_per_s else [(self.served, self.served)]
        )
        rates = [trips_per_s / len(self._ends)] * len(self._ends)
        starts: dict[str, Array] = {}  # by place, since a matrix names each many times
        ends: dict[str, Array] = {}
        for where, origin, destination, trips_per_h in entries:
            if origin not in starts:
                starts[origin] = np.intersect1d(place_names.zone(origin, where), self.served)
            if destination not in ends:
                ends[destination] = np.intersect1d(place_names.zone(destination, where), reached)
            origins, destinations = starts[origin], ends[destination]
            are_one = len(origins) == len(destinations) == 1 and origins[0] == destinations[0]
            if trips_per_h and (are_one or not (len(origins) and len(destinations))):
                raise InputError(
                    f"{where}: {origin} and {destination} should have two different junctions on a street."
                )
            self._ends.append((origins, destinations))
            rates.append(trips_per_h / 3600)
        self._rates_per_s = np.cumsum(rates)
        self._times = DepartureTimes(scenario, self._rates_per_s[-1], MOST_TRIPS, "demand")
        self.count = self._times.count

    def trips(self, seed: int) -> Iterator[Trips]:
        for first in range(0, self.count, TRIPS_AT_ONCE):
            numbers = np.arange(first, min(first + TRIPS_AT_ONCE, self.count))
            drawn = uniforms(seed, Stream.FLOWS, len(numbers), first) * self._rates_per_s[-1]
            flows = np.searchsorted(self._rates_per_s, drawn, side="right")
            draw = bits(seed, Stream.TRIPS, 2 * len(numbers), 2 * first)
            origins, destinations = np.zeros((2, len(numbers)), np.int64)
            by_flow = np.argsort(flows, kind="stable")
            for its in np.split(by_flow, np.flatnonzero(np.diff(flows[by_flow])) + 1):
                starts, ends = self._ends[flows[its[0]]]
                starts = starts if len(ends) > 1 else starts[starts != ends[0]]
                origins[its] = starts[draw[0::2][its] % len(starts)]
                destinations[its] = other_junctions(origins[its], ends, draw[1::2][its])
            yield Trips(self._times.depart_s(numbers), origins, np.ones(len(numbers), np.int64), destinations)


def other_junctions(origins: Array, among: Array, draw: Array) -> Array:
    """For each origin, a different junction drawn from `among`, which is sorted."""
    places = np.searchsorted(among, origins) % len(among)
    is_among = among[places] == origins
    return np.asarray(among[(places + 1 + draw % (len(among) - is_among)) % len(among)])
