"""The trips that a map's own files list, as arrays, and the draws that turn those into one run's trips."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from trafficsim.engine.jit.codes import NOTHING
from trafficsim.engine.jit.kernel import Array
from trafficsim.engine.trips.pool import Trips
from trafficsim.engine.trips.vehicle_types import VehicleType
from trafficsim.errors import InputError
from trafficsim.maps.raw_trips import Departures
from trafficsim.scenarios.demand.map_routes import RouteTable
from trafficsim.scenarios.demand.merging import select
from trafficsim.scenarios.demand.trip_ends import ends_table
from trafficsim.scenarios.groups import STREAM_STRIDE
from trafficsim.scenarios.seeding import Stream, uniforms, uniforms_at

MOST_FILE_TRIPS = 5_000_000  # they are all in memory from the start
MOST_ROADS_NAMED = 50_000_000
_BLOCK = STREAM_STRIDE // 4  # of random numbers, for one kind of draw of one vehicle or flow


class Distributions(NamedTuple):
    """What each vehicle or flow draws its route, or its type, from. Many may share one distribution."""

    by_label: Array
    firsts: Array  # each distribution's first choice, and one more
    numbers: Array  # of each choice
    weights: Array

    def is_drawn(self, labels: Array | int) -> Array:
        """Whether there is more than one choice."""
        distributions = self.by_label[labels]
        return np.asarray(self.firsts[distributions + 1] - self.firsts[distributions] > 1)

    def chosen(self, labels: Array, draws: Array) -> Array:
        """The number that each trip's draw, from 0 to 1, picks by weight."""
        distributions, drawn = self.by_label[labels], np.flatnonzero(self.is_drawn(labels))
        choices, drawn = self.firsts[distributions], drawn[np.argsort(distributions[drawn])]
        distinct, starts = np.unique(distributions[drawn], return_index=True)
        for distribution, trips in zip(distinct, np.split(drawn, starts)[1:], strict=True):
            weights = self.weights[self.firsts[distribution] : self.firsts[distribution + 1]]
            choices[trips] += np.searchsorted(np.cumsum(weights), draws[trips] * weights.sum(), side="right")
        return np.asarray(self.numbers[choices])


@dataclass(frozen=True)
class FileTrips:
    """The files' vehicles and flows. A label is the number of one of those."""

    names: list[str]  # by label
    begin_s: float  # the files' clock at the start
    single_depart_s: Array  # by label and the files' clock; NaN for a flow
    flows: dict[int, Departures]  # by label
    routes: Distributions  # of rows in `route_table`, or NOTHING
    map_types: Distributions  # of rows in `type_numbers` and `speed_factors`
    has_ends: Array  # by label
    given_ends: Array  # by label, with the fields of `TripEnds`
    route_table: RouteTable
    type_numbers: Array  # into `vehicle_types`, or NOTHING
    speed_factors: Array  # with the fields of `SpeedFactors`
    vehicle_types: list[VehicleType]
    has_stops: bool
    last_departure_s: float  # by the run's clock. A flow that has no end of its own counts for its start

    def __bool__(self) -> bool:
        return bool(self.names)

    def trips(self, seed: int, duration_s: int, first_type: int) -> Trips:
        """The trips that leave during a run. `first_type` is the engine's number for the first of `vehicle_types`."""
        columns = [self._singles(seed, duration_s)]
        room = MOST_FILE_TRIPS - columns[0].shape[1]
        for label in self.flows:
            columns.append(self._flow(label, seed, duration_s, room))
            room -= columns[-1].shape[1]
        table = np.concatenate(columns, axis=1)
        depart_s, labels, route_draws, type_draws = table[:, np.lexsort((table[1], table[0]))]
        labels = labels.astype(np.int64)
        routes, map_types = self.routes.chosen(labels, route_draws), self.map_types.chosen(labels, type_draws)
        kept = (routes != NOTHING) & (self.type_numbers[map_types] != NOTHING)
        depart_s, labels, routes, map_types = depart_s[kept], labels[kept], routes[kept], map_types[kept]
        if self.route_table.stop_counts[routes].sum() > MOST_ROADS_NAMED:
            raise InputError(f"demand.trips: the routes would name over the limit of {MOST_ROADS_NAMED:,} roads.")
        routed, vehicle_types = select(self.route_table.as_trips(), routes), first_type + self.type_numbers[map_types]
        trips = replace(routed, depart_s=depart_s, vehicle_types=vehicle_types, labels=labels, names=self.names)
        return self._with_ends(trips, routes, map_types, labels, seed)

    def _singles(self, seed: int, duration_s: int) -> Array:
        """The single vehicles' departure times, labels, draws for a route and draws for a type."""
        depart_s = self.single_depart_s - self.begin_s
        labels = np.flatnonzero((depart_s >= 0) & (depart_s < duration_s))
        if len(labels) > MOST_FILE_TRIPS:
            _within(MOST_FILE_TRIPS, len(labels), self.names[labels[MOST_FILE_TRIPS]])
        is_drawn = np.stack([self.routes.is_drawn(labels), self.map_types.is_drawn(labels)], axis=1)
        blocks = (np.cumsum(is_drawn, axis=1) - 1 + (labels[:, None] + 1) * (STREAM_STRIDE // _BLOCK))[is_drawn]
        draws = np.zeros(is_drawn.shape)
        draws[is_drawn] = uniforms_at(seed, Stream.FLOWS, [block * _BLOCK for block in blocks.tolist()])
        return np.array([depart_s[labels], labels, *draws.T])

    def _flow(self, label: int, seed: int, duration_s: int, room: int) -> Array:
        """The same for one flow's vehicles."""
        stream = _RandomStream(seed, label)
        depart_s = _departures_s(self.flows[label], self.names[label], self.begin_s, duration_s, stream, room)
        count, kinds = len(depart_s), (self.routes, self.map_types)
        draws = [stream.uniforms(count) if kind.is_drawn(label) else np.zeros(count) for kind in kinds]
        return np.array([depart_s, np.full(count, label), *draws])

    def _with_ends(self, trips: Trips, routes: Array, map_types: Array, labels: Array, seed: int) -> Trips:
        has_ends = self.has_ends[labels]
        if not has_ends.any():
            return trips
        assert trips.calls is not None
        last_vias = np.cumsum(trips.stop_counts) - 2
        table = ends_table(self.given_ends[labels], self.speed_factors[map_types], self.route_table, routes, seed)
        table["last_road"] = np.where(table["arrival_along"] < 1, trips.calls["road"][last_vias], NOTHING)
        return replace(trips, ends=np.where(has_ends, np.arange(len(table)), NOTHING), ends_table=table)


class _RandomStream:
    """The random numbers of one flow."""

    def __init__(self, seed: int, label: int) -> None:
        self._seed, self._used = seed, (label + 1) * STREAM_STRIDE

    def uniforms(self, count: int) -> Array:
        """The next block. Its start is the same whatever the count, so a longer run has a shorter one's trips."""
        self._used += _BLOCK
        return uniforms(self._seed, Stream.FLOWS, count, self._used - _BLOCK)


def _departures_s(
    due: Departures, name: str, begin_s: float, duration_s: int, stream: _RandomStream, room: int
) -> Array:
    """The departure times of a flow, by the run's clock."""
    from_s = due.begin_s - begin_s
    if due.spacing == "together":
        count = due.most * (0 <= from_s < duration_s)
        return np.full(int(_within(room, count, name)), from_s)
    until_s = min(due.end_s - begin_s, duration_s)
    skipped = max(math.ceil(round(-from_s * due.per_s, 9)), 0) if due.spacing == "even" else 0
    span_s = max(until_s - max(from_s, 0), 0)
    if not (usual := _within(room, min(span_s * due.per_s, max(due.most - skipped, 0)), name)):
        return np.zeros(0)
    depart_s: Array
    if due.spacing == "even":
        depart_s = from_s + np.arange(skipped, min(skipped + usual + 1, due.most)) / due.per_s
    elif due.spacing == "each_second":
        depart_s = max(from_s, 0) + np.flatnonzero(stream.uniforms(math.ceil(span_s)) < due.per_s)
    else:
        gaps_s = -np.log1p(-stream.uniforms(int(usual + 10 * math.sqrt(usual)) + 20)) / due.per_s
        depart_s = max(from_s, 0) + np.round(np.cumsum(gaps_s), 3)
    depart_s = np.round(depart_s[: int(min(due.most, len(depart_s)))], 6)
    return np.asarray(depart_s[depart_s < until_s])


def _within(room: int, count: float, name: str) -> float:
    if count > room:
        raise InputError(f"demand.trips: with {name!r}, there are over the limit of {MOST_FILE_TRIPS:,} trips.")
    return count
