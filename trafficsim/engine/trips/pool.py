"""The trips of a run. Only those that are planned and not yet over are in memory."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from trafficsim.engine.jit.codes import NOTHING, Barring, Guidance, Plate, Status, Via
from trafficsim.engine.jit.kernel import Array, Records, record
from trafficsim.engine.network.graph import Network
from trafficsim.engine.state import ENDS, TRIP, VIA
from trafficsim.errors import TrafficsimError

MOST_TRIPS_AT_ONCE = 20_000_000  # on the road, waiting or planned
ROWS_AT_ONCE = 50_000
PLACE = record(lane=np.int32, position_m=np.float64, length_m=np.float64)
_REPORTED = "depart_s free_flow_s distance_m number origin destination group plate barring start_tick end_tick status"
_COUNTED = "vetoes violations missed_turns fallback_ticks detours diversions stops_made missed_stops waiting_s halts"
COUNTED = tuple(_COUNTED.split())
OUTCOME = np.dtype([(name, TRIP[name]) for name in (*_REPORTED.split(), "vehicle_type", "label", *COUNTED)])


@dataclass(frozen=True)
class Trips:
    """Trips in order of departure. The first `len(under_way)` start on the road, at those places."""

    depart_s: Array
    origins: Array
    stop_counts: Array
    stops: Array  # each trip's junctions to pass and then its destination, end to end
    under_way: Records = field(default_factory=lambda: np.zeros(0, PLACE))
    later: Callable[[], Iterator["Trips"]] = lambda: iter(())  # those that follow, some at a time
    later_count: int = 0
    groups: Array | int = 0
    plates: Array | int = Plate.EXEMPT.value
    barrings: Array | int = Barring.NONE.value
    calls: Records | None = None  # a `VIA` for each of `stops`, whose junction isn't read
    walks: Array | int = NOTHING  # a pedestrian's, in `Pavements.walks`
    walks_s: Array | float = 0.0  # and its free-flow time
    vehicle_types: Array | int = NOTHING  # in place of its group's
    guidances: Array | int = Guidance.NONE.value
    labels: Array | int = NOTHING
    ends: Array | int = NOTHING  # into `ends_table`
    ends_table: Records = field(default_factory=lambda: np.zeros(0, ENDS))
    names: Sequence[str] = ()  # what a map's files call their vehicles


def no_calls(count: int) -> Records:
    calls = np.zeros(count, VIA)
    calls["road"] = NOTHING
    return calls


def given_route(network: Network, roads: Sequence[int]) -> Records:
    """The vias that hold a trip to these roads."""
    vias = no_calls(len(roads))
    vias["road"], vias["junction"], vias["kind"] = roads, network.roads["end"][[*roads]], Via.GIVEN_ROAD
    return vias


class RowStore(Protocol):
    """Numbered rows, kept out of memory."""

    def put(self, numbers: Array, rows: Records) -> None:
        """Store rows under these numbers, which must rise."""

    def put_from(self, first: int, rows: Records) -> None:
        """Store rows under this number and those after it."""

    def get(self, first: int, end: int) -> Records:
        """The rows with numbers in this range. Those that were never put are zeros."""


class TripPool:
    """Holds the open trips as `rows`, in order of departure, and archives the finished ones.

    The scenario's trips are numbered in that order. Those that a script adds come after them all, so that they change
    nobody else's number, and so nobody else's luck.
    """

    def __init__(self, new_row_store: Callable[[np.dtype[Any]], RowStore], scenario_trips: int) -> None:
        self._archive, self._added_archive = new_row_store(OUTCOME), new_row_store(OUTCOME)
        self.rows = self._room = np.zeros(0, TRIP)
        self.vias = self._via_room = np.zeros(0, VIA)
        self.count, self.first_added, self.added = 0, scenario_trips, 0  # `count` is of the scenario's, so far

    @property
    def next_added(self) -> int:
        return self.first_added + self.added

    @property
    def capacity(self) -> int:
        return len(self._room)

    def archive(self, due: int) -> Array:
        """Archive the finished trips among the first `due` rows. Returns each row's new index."""
        is_over = self.rows["status"] > Status.DRIVING
        is_over[due:], kept = False, 0
        for first in range(0, len(self.rows), ROWS_AT_ONCE):
            rows, over = self.rows[first : first + ROWS_AT_ONCE], is_over[first : first + ROWS_AT_ONCE]
            self._put(_outcomes(rows[over]))
            left = rows[~over]
            self.rows[kept : kept + len(left)], kept = left, kept + len(left)
        self.rows = self._room[:kept]
        return np.cumsum(~is_over, dtype=np.int32) - 1

    def add(self, trips: Trips, *, is_added: bool = False) -> Records:
        """Add trips, and return their rows, which have no routes yet. Then call `sort`."""
        held, count = len(self.rows), len(trips.depart_s)
        if held + count > MOST_TRIPS_AT_ONCE:
            raise TrafficsimError(f"The limit of {MOST_TRIPS_AT_ONCE:,} trips waiting or under way has been reached.")
        # Spare room keeps archiving rare. Growing takes twice the memory, so none is kept for trips that won't come.
        spare = held // 8 if is_added else min(held // 8, max(self.first_added - self.count - count, 0))
        if held + count + spare > self.capacity:
            self._room = np.zeros((held + count) * 5 // 4, TRIP)
            self._room[:held] = self.rows
        self.rows = self._room[: held + count]
        rows, lasts = self.rows[held:], np.cumsum(trips.stop_counts) - 1
        rows.view(np.uint8)[:] = 0
        rows["number"] = (self.next_added if is_added else self.count) + np.arange(count)
        self.count, self.added = self.count + count * (not is_added), self.added + count * is_added
        rows["depart_s"], rows["origin"], rows["destination"] = trips.depart_s, trips.origins, trips.stops[lasts]
        rows["group"], rows["plate"], rows["barring"] = trips.groups, trips.plates, trips.barrings
        rows["vehicle_type"], rows["label"] = (
            np.where(trips.vehicle_types == NOTHING, trips.groups, trips.vehicle_types),
            trips.labels,
        )
        rows["ends"] = trips.ends
        rows["guidance"], rows["heard_of"], rows["consulted_tick"] = trips.guidances, NOTHING, NOTHING
        rows["end_via"] = len(self.vias) + np.cumsum(trips.stop_counts - 1)
        rows["next_via"] = rows["end_via"] - (trips.stop_counts - 1)
        rows["road"] = rows["start_tick"] = rows["end_tick"] = rows["next_waiting"] = NOTHING
        rows["bus_lane_road"], rows["walk"], rows["free_flow_s"] = NOTHING, trips.walks, trips.walks_s
        junctions = np.delete(trips.stops, lasts)
        vias = no_calls(len(junctions)) if trips.calls is None else np.delete(trips.calls, lasts)
        vias["junction"] = junctions
        self.add_vias(vias)
        return rows

    def add_vias(self, vias: Records) -> tuple[int, int]:
        """Returns where they begin and end."""
        first, end = len(self.vias), len(self.vias) + len(vias)
        if end > len(self._via_room):
            self._via_room = np.zeros(end * 5 // 4, VIA)
            self._via_room[:first] = self.vias
        self.vias = self._via_room[:end]
        self.vias[first:] = vias
        return first, end

    def sort(self, first_future: int, first_new: int) -> None:
        """Merges the rows from `first_new` on with the others that aren't due yet."""
        depart_s = self.rows["depart_s"]
        if first_future < first_new < len(depart_s) and depart_s[first_new] < depart_s[first_new - 1]:
            first = first_future + np.searchsorted(depart_s[first_future:first_new], depart_s[first_new], "right")
            self.rows[first:] = self.rows[first:].take(np.argsort(depart_s[first:], kind="stable"))

    def rows_of(self, numbers: Array) -> Array:
        """Each of these trips' rows, or some other row for one that isn't held."""
        order = np.argsort(self.rows["number"], kind="stable")
        return order[np.minimum(np.searchsorted(self.rows["number"], numbers, sorter=order), len(order) - 1)]

    def outcomes(self, first_future: int) -> Iterator[Records]:
        """The outcomes of the trips that are due, by number, in batches. There is always one, even if it is empty."""
        future = self.rows["number"][first_future:]
        future_added = future[future >= self.first_added]
        order = np.argsort(self.rows["number"][:first_future], kind="stable")
        numbers, count = self.rows["number"][order], self.count - len(future) + len(future_added)

        def batches(archive: RowStore, base: int, size: int) -> Iterator[Records]:
            for first in range(base, base + size, ROWS_AT_ONCE):
                end = min(first + ROWS_AT_ONCE, base + size)
                outcomes = archive.get(first - base, end - base)
                held = self.rows.take(order[slice(*np.searchsorted(numbers, [first, end]))])
                outcomes[held["number"] - first] = _outcomes(held)
                yield np.delete(outcomes, future_added[(first <= future_added) & (future_added < end)] - first)

        yield from batches(self._archive, 0, count) if count else [np.zeros(0, OUTCOME)]
        yield from batches(self._added_archive, self.first_added, self.added)

    def _put(self, outcomes: Records) -> None:
        is_added = outcomes["number"] >= self.first_added
        self._archive.put(outcomes["number"][~is_added], outcomes[~is_added])
        added = np.sort(outcomes[is_added], order="number")
        self._added_archive.put(added["number"] - self.first_added, added)


def _outcomes(rows: Records) -> Records:
    return rows[list(OUTCOME.names or ())].astype(OUTCOME)
