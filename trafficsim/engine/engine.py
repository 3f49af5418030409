"""The engine as Python sees it: this keeps the arrays, the kernels do the work, and `commands` make changes."""

import hashlib
import sys
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from itertools import count
from typing import Any

import numpy as np

from trafficsim._util.interrupts import ctrl_c_held
from trafficsim._util.iterators import Repeatable
from trafficsim.engine import state
from trafficsim.engine.decisions.outlook import OUTLOOK_BITS
from trafficsim.engine.decisions.table import UNSEEN, add_entries, grown, new_table
from trafficsim.engine.jit.batched_calls import Call
from trafficsim.engine.jit.codes import NOTHING, Barring, Body, Status, TickStage, Urgency, Via
from trafficsim.engine.jit.kernel import Array, Records, address_of, specialised
from trafficsim.engine.jit.regions import HISTORY_TICKS, empty_traffic, region_count, sum_totals, with_slots
from trafficsim.engine.jit.thread_pool import ThreadPool, release_threads
from trafficsim.engine.jit.worklist import SPARE_SLOTS
from trafficsim.engine.network.footpaths import Footpaths
from trafficsim.engine.network.graph import City
from trafficsim.engine.network.speed_limits import LiveLimits
from trafficsim.engine.perception.detectors import waiting_times
from trafficsim.engine.perception.situation import MEMORY_BITS
from trafficsim.engine.recording.recorder import Counters, Recorder
from trafficsim.engine.recording.warm_up import WarmUp
from trafficsim.engine.routing.closures import RoadClosures
from trafficsim.engine.routing.diversions import divert_trips, divert_vehicles, queue_again
from trafficsim.engine.routing.planning import plan_trips
from trafficsim.engine.routing.rerouter import NavigatorSettings, Rerouter
from trafficsim.engine.routing.router import build_routers
from trafficsim.engine.state import Routes, Rules
from trafficsim.engine.tick import Advancing, advance, advance_city
from trafficsim.engine.trips.pool import PLACE, ROWS_AT_ONCE, RowStore, TripPool, Trips
from trafficsim.engine.trips.vehicle_types import worst_case
from trafficsim.errors import TrafficsimError

FIRST_TABLE_SIZE = 4096
MOST_SITUATIONS = 1 << 22
TRIPS_PLANNED_AT_ONCE = 20_000  # Ctrl-C is only heard between kernel calls
SHARE_OF_TRIPS = 500
_COUNTED_BY_ENTRY = ("decisions", "vetoes")


class Engine:
    """Call `begin_tick` and `advance`. While that returns False, answer what is unanswered, and mark it so."""

    table: state.DecisionTable

    def __init__(
        self,
        city: City,
        trips: Trips,
        obstacles: Records,
        vehicle_types: Records,
        rules: Rules,
        *,
        new_row_store: Callable[[np.dtype[Any]], RowStore],
        footpaths: Footpaths | None = None,
        navigator: NavigatorSettings | None = None,
        has_closures: bool = False,
        intervals_s: int = 0,
        warm_up_s: int = 0,
        threads: int = 1,
    ) -> None:
        self.city, self.physics, self.rules = city, worst_case(vehicle_types), rules
        self.pavements = pavements = (footpaths or Footpaths()).pavements(len(city.network.roads))
        self._thread_pool = ThreadPool(region_count(city.network, threads))
        self._regions = empty_traffic(city.network, self._thread_pool.size, rules.groups, vehicle_types)
        if rules.asks_ahead:
            spans = np.zeros((1 + (rules.groups << OUTLOOK_BITS), 2), np.int32)
            self._share(batches=self.traffic.batches._replace(spans=spans))
        crossed = pavements.ways["junction"][pavements.legs]
        self.traffic.junctions["has_crossings"][crossed[crossed != NOTHING]] = True
        self._routers = build_routers(city.network, obstacles, self._thread_pool.size)
        self.closures = RoadClosures(city.network, self._routers[0], is_used=has_closures)
        self.limits = LiveLimits(city.network, self.physics.brake_mps2)
        self._origins = np.full(len(city.network.roads), NOTHING, state.ORIGIN)
        self.pool = TripPool(new_row_store, len(trips.depart_s) + trips.later_count)
        self._later = Repeatable(trips.later)
        self.trip_names, self._ends = trips.names, trips.ends_table
        self._spare_slots = len(obstacles) + len(pavements.walks)
        self._history, self._archived_ticks = new_row_store(state.TOTALS), 0
        self._answered = UNSEEN + 1
        self._planned_until_tick, self.trips_added_tick = 0, NOTHING
        self.last_deadline_s: int | None = None  # where overtime ends, which no later command moves
        self.phase_fallbacks = 0  # choices of green at which a function failed
        self.phase_ratings = np.zeros(0)  # a controller's latest. It is replaced, and never written to
        self._ticks_done, self._stages = self.traffic.regions["tick"], self.traffic.regions["stage"]
        self.warm_up = WarmUp(warm_up_s)
        self.recorder: Recorder | None = None
        self._use_table(new_table(FIRST_TABLE_SIZE))
        self.add_trips(trips)
        self._plan_ahead()
        self._place(trips.under_way, obstacles)
        self._advance: Callable[..., None] = specialised(advance, *self._arguments(0), 0)
        self._add_entries = specialised(add_entries, self.table, self.traffic.misses, self.traffic.plans.entry, 0)
        self._run(0)
        if intervals_s:
            self.recorder = Recorder(city.network, self.traffic, self.routes(), intervals_s, new_row_store)
            self._share(log=self.recorder.log)
        network, traffic, routes = city.network, self.traffic, self.routes()
        if has_closures:  # compiled now, and not in the middle of the run
            specialised(divert_vehicles, network, traffic, routes)
            specialised(divert_trips, network, traffic, routes, 0, 0)
            specialised(queue_again, traffic, routes)
        self.rerouter = navigator and Rerouter(network, [*map(self._arguments, range(self.threads))], navigator)

    @property
    def is_between_ticks(self) -> bool:
        return bool(self._stages[0] == TickStage.BETWEEN_TICKS.value)

    @property
    def tick(self) -> int:
        return int(self._ticks_done[0])

    @property
    def threads(self) -> int:
        return self._thread_pool.size

    @property
    def traffic(self) -> state.Traffic:
        """The first region's state, which has the arrays that all regions share."""
        return self._regions[0]

    @property
    def totals(self) -> Records:
        return sum_totals([row for traffic in self._regions for row in traffic.totals[:, None]])[0]

    @property
    def totals_by_group(self) -> Records:
        return sum_totals([traffic.totals for traffic in self._regions])

    @property
    def counters(self) -> Counters:
        """The lanes' and movements' totals since the warm-up."""
        return self.warm_up.counters_since(Counters.of(self.traffic))

    @property
    def counted_s(self) -> int:
        """The time since the warm-up."""
        return max(self.tick - self.warm_up.end_s, 0)

    @property
    def bodies(self) -> Records:
        return self.traffic.bodies[: self.traffic.regions["end_slot"][-1]]

    @property
    def parked(self) -> list[Records]:
        """Each region's vehicles that are calling off the road, and so have no slot."""
        counts = self.traffic.regions["parked"]
        return [bodies[:count] for bodies, count in zip(self.traffic.parked, counts, strict=True)]

    @property
    def bars(self) -> Array:
        """For each road, the plates that may not turn into it now, whether their drivers know it or not."""
        return self.closures.bars

    @property
    def first_future_row(self) -> int:
        """The first trip that isn't due yet."""
        return int(self.traffic.regions["next_row"][0])

    @property
    def trip_rows(self) -> Records:
        """The trips that are in memory. A vehicle's `row` is its place among them."""
        return self.pool.rows

    @property
    def entries(self) -> Records:
        """The situations met so far."""
        entries = self.table.entries[UNSEEN + 1 : self._size]
        for name in _COUNTED_BY_ENTRY:
            entries[name] = sum(getattr(traffic, name)[UNSEEN + 1 : self._size] for traffic in self._regions)
        return entries

    def entries_of(self, groups: Sequence[int]) -> Records:
        entries = self.entries
        return entries[np.isin(entries["memory"] >> MEMORY_BITS, groups)]

    @property
    def unanswered(self) -> slice:
        """The table's entries that need an answer and a fallback."""
        return slice(self._size if self.table.answerer else self._answered, self._size)

    @property
    def _size(self) -> int:
        return int(self.table.size[0])

    def use_answerer(self, answerer: Callable[[state.DecisionTable, int], None]) -> None:
        """Has this entry point give each new entry its answer and fallback, so that no tick stops for them."""
        self.table = self.table._replace(answerer=address_of(answerer, self.table, 0))

    def inherit_answers(self, earlier: "Engine") -> None:
        """Before the first tick, takes on the situations that a run with the same pure drivers has had answered."""
        table = state.DecisionTable._make(map(copy, earlier.table))
        table.entries[["stalls", "waiting", "banned"]] = 0
        self._use_table(table)
        self._answered = self._size

    def mark_answered(self) -> None:
        self._answered = self._size
        self.traffic.regions["is_asking"], self._stages[:] = False, TickStage.ANSWERED.value

    def deciding_slots(self, group: int | None, least: Urgency = Urgency.DUE) -> Array:
        """Mid-tick, the group's vehicles (with None, everyone's) that need an action at least this urgently.

        Until the next tick begins they are still those slots of `traffic.plans`, and of `traffic.moved`.
        """
        plans = self.traffic.plans
        slots = np.concatenate([traffic.deciders[: traffic.region["deciders"][0]] for traffic in self._regions])
        slots = slots[self._as_on_one_thread(slots)]
        if self.rules.groups > 1 and group is not None:
            slots = slots[self.table.entries["memory"][plans.entry[slots]] >> MEMORY_BITS == group]
        return slots[plans.urgency[slots] >= least] if self.rules.timed else slots

    def situations(self, numbers: Array) -> Array:
        """A row of packed facts and memory for each of these entries."""
        entries = self.table.entries
        return np.stack([entries["facts"][numbers], entries["memory"][numbers] % (1 << MEMORY_BITS)], axis=1)

    def begin_tick(self) -> int:
        """Between ticks, before any command: plan this tick's trips. Returns the tick when it must next be called."""
        if self.tick >= self._next_planning_tick():
            with ctrl_c_held():
                self._plan_ahead()
                self._archive_history()
        return self._next_planning_tick()

    def advance(self, until_tick: int) -> bool:
        """Returns True once it is there, or False in the middle of a tick that needs answers."""
        while self.tick < until_tick:
            stage = int(self._stages[0])
            if stage == TickStage.ASKED:
                return False
            if stage == TickStage.LOOKED_UP:
                self._add_missing_entries()
                if not self.rules.timed:  # nothing is left to do before the answers
                    self._stages[:] = TickStage.ASKED.value
                    return False
            if stage == TickStage.BETWEEN_TICKS and self.tick >= self._next_upkeep_tick():
                self._keep_up()
            if self.recorder and self.recorder.is_full:
                with ctrl_c_held():
                    self.recorder.store_passages()
            stop_tick = min(until_tick, self._next_upkeep_tick())
            if self.rerouter and self.rerouter.chooses_by_itself:
                self._run_with_rounds(self.rerouter, stop_tick, until_tick)  # a tick's round comes before its upkeep
            else:
                self._run(stop_tick)
        return True

    def advancing_call(self) -> Call:
        """`advance` as a batched call, for one thread. It is good until `next_stop_tick`, or any command or stop."""
        network, traffic, routes, table, physics, rules = arguments = self._arguments(0)
        worst = np.array([(*physics, 0, 0, 0, False)], state.VEHICLE_TYPE)
        city = Advancing(address_of(advance, *arguments, 0), network, traffic, routes, table, worst, rules)
        if self.rerouter and self.rerouter.chooses_by_itself:
            return self.rerouter.advancing_call(city, arguments)
        return advance_city, city

    def next_stop_tick(self) -> int:
        """When `begin_tick` or `advance` next has something to do in Python."""
        return min(self._next_planning_tick(), self._next_upkeep_tick())

    def do_round(self, *, has_news: bool) -> None:
        """Between ticks, has the rerouter list those who consult. With news, vehicles on the road may too."""
        assert self.rerouter
        self.rerouter.begin_round(has_news=has_news)
        self._go_on_with_round()
        self.rerouter.finish_round(self._go_on_with_round)

    def on_threads(self, work: Callable[[int], None]) -> None:
        """Calls `work` on each of the engine's threads, with its number."""
        self._thread_pool.run(work, lambda: release_threads(self.traffic.barrier))

    def add_trips(self, trips: Trips, *, is_added: bool = False) -> None:
        """Plans more of the scenario's trips, or with `is_added`, a script's."""
        if self.tick and len(self.pool.rows) + len(trips.depart_s) > self.pool.capacity:
            self._archive_trips()
        first, rows = len(self.pool.rows), self.pool.add(trips, is_added=is_added)
        rows["road"][: len(trips.under_way)] = self.city.network.lanes["road"][trips.under_way["lane"]]
        self._fit_slots()
        self._plan(first, first + len(rows))
        if self.closures.diverted_until_tick > self.tick:  # or else all are about to be looked at
            self._divert_trips(first, first + len(rows))
        self.pool.sort(self.first_future_row, first)
        self.trips_added_tick = self.tick if is_added else self.trips_added_tick

    def plan_again(self, first: int, end: int) -> None:
        """Gives the waiting trips in these rows their routes afresh, as if nothing were closed."""
        self.pool.rows["road"][first:end] = NOTHING
        self._plan(first, end)

    def resurvey(self) -> None:
        """Between ticks, after a change to the bodies or to what the survey notes of them."""
        self._stages[:] = TickStage.CHANGED.value
        self._run(0)

    def divert(self) -> None:
        """After a change to `closures`: put it in force, and find new routes for all that need one."""
        self.closures.apply(self.pool.rows, self.tick)
        divert_vehicles(self.city.network, self.traffic, self.routes())
        self.divert_waiting(0, len(self.pool.rows))

    def divert_waiting(self, first: int, end: int) -> None:
        self._divert_trips(first, end)
        self.queue_again()

    def queue_again(self) -> None:
        """After trips that wait to start have been given other first roads, or none."""
        for traffic in self._regions:
            queue_again(traffic, self.routes())

    def undo_early_diversions(self) -> None:
        """Trips are diverted well before they leave, so when a closure ends early they get their routes back."""
        first, trips = self.first_future_row, self.pool.rows[self.first_future_row :]
        is_cancelled = trips["barring"] == Barring.CANCELLED
        trips["status"][is_cancelled], trips["barring"][is_cancelled] = Status.WAITING, Barring.NONE
        rows = np.flatnonzero(trips["status"] == Status.WAITING)
        for next_via, end_via in trips[["next_via", "end_via"]][rows].tolist():
            kinds = self.pool.vias["kind"][next_via:end_via]
            kinds[kinds == Via.DROPPED] = Via.GIVEN_ROAD
        for run in np.split(first + rows, np.flatnonzero(np.diff(rows) > 1) + 1) if len(rows) else ():
            self.plan_again(int(run[0]), int(run[-1]) + 1)

    def add_blockages(self, rows: Records) -> None:
        blockages = np.concatenate([self.traffic.blockages, rows], dtype=state.BLOCKAGE)
        self._share(blockages=blockages)
        self._spare_slots += len(rows)
        self._fit_slots()

    def use_styles(self, styles: state.Styles) -> None:
        self._share(styles=styles)
        self.rules = self.rules._replace(has_styles=True)

    def add_batch(self, batch: int, situations: Records) -> Array:
        """Mid-tick, lists a batch of `MISS`es that vehicles ask about ahead. Returns each one's entry."""
        situations["slot"], entries = np.arange(len(situations)), np.zeros(len(situations), np.uint32)
        self._enter(situations, entries)
        np.subtract.at(self.table.entries["waiting"], entries, 1)
        self.table.entries["is_wanted"][entries] = True
        (spans, facts, listed), order = self.traffic.batches, np.argsort(situations["facts"])
        spans[batch] = len(facts), len(facts) + len(order)
        facts, listed = np.append(facts, situations["facts"][order]), np.append(listed, entries[order])
        self._share(batches=state.Batches(spans, facts, listed))
        return entries

    def slot_of(self, trip: int | str) -> int | None:
        """Returns a trip's slot, by its number or name, or None unless it is a vehicle on the road."""
        slots = np.flatnonzero(self.bodies["kind"] == Body.VEHICLE)
        if isinstance(trip, str):
            label = max((label for label, name in enumerate(self.trip_names) if name == trip), default=sys.maxsize)
            slots = slots[self.pool.rows["label"][self.bodies["row"][slots]] == label]
        else:
            slots = slots[self.bodies["trip"][slots] == trip]
        return int(slots[0]) if len(slots) else None

    def has_left_its_route(self, row: int) -> bool:
        """Whether a closure or a wrong turn has taken a trip off the roads that it was given."""
        trip = self.pool.rows[row]
        return bool(trip["was_diverted"] or self.pool.vias["kind"][trip["end_via"] - 1] == Via.DROPPED)

    def trip_outcomes(self) -> Iterator[Records]:
        """The trips due so far, in order, some at a time. A wait that isn't over counts as far as it has got."""
        slots = np.flatnonzero(np.isin(self.bodies["kind"], (Body.VEHICLE, Body.WALKER)))
        slots = slots[np.argsort(self.bodies["trip"][slots])]
        numbers, (_, waiting_s, halts) = self.bodies["trip"][slots], waiting_times(self.bodies, self.trip_rows, slots)
        for trips in self.pool.outcomes(self.first_future_row):
            is_driving = np.isin(trips["number"], numbers)  # not one that is parked
            places = np.searchsorted(numbers, trips["number"][is_driving])
            trips["waiting_s"][is_driving], trips["halts"][is_driving] = waiting_s[places], halts[places]
            yield trips

    def history(self) -> Iterator[Records]:
        """The totals at the end of each tick, some at a time."""
        for first in range(0, self._archived_ticks, ROWS_AT_ONCE // 10):
            yield self._history.get(first, min(first + ROWS_AT_ONCE // 10, self._archived_ticks))
        yield self._recent_history()

    def state_hash(self) -> str:
        """A digest of where everything is and how each trip stands, but not of who decided."""
        digest = hashlib.sha256(str(self.tick).encode())
        for name in ("trip", "kind", "lane", "position_m", "speed_mps"):
            digest.update(self.bodies[name].tobytes())
        for outcomes in self.trip_outcomes():
            columns = [outcomes[name] for name in ("status", "start_tick", "end_tick", "distance_m")]
            digest.update(np.stack(columns, axis=1, dtype=np.float64).tobytes())
        return digest.hexdigest()[:32]

    def _run(self, until_tick: int) -> None:
        self.on_threads(lambda number: self._advance(*self._arguments(number), until_tick))

    def _run_with_rounds(self, rerouter: Rerouter, until_tick: int, rounds_end_tick: int) -> None:
        self.on_threads(lambda number: rerouter.advance(number, self._arguments(number), until_tick, rounds_end_tick))
        rerouter.finish_round(self._go_on_with_round)

    def _go_on_with_round(self) -> None:
        rerouter = self.rerouter
        assert rerouter
        self.on_threads(lambda number: rerouter.do_round(number, self._regions[number], self.routes(number)))

    def _arguments(self, number: int) -> tuple[Any, ...]:
        return self.limits.network, self._regions[number], self.routes(number), self.table, self.physics, self.rules

    def routes(self, region: int = 0) -> Routes:
        """The trips and a region's router, as kernels take them."""
        shared = self.pool.rows, self.pool.vias, self._ends, self.traffic.vehicle_types, self.pavements, self._origins
        is_map = self.city.map_details is not None
        return Routes(*shared, self._routers[region], self.rules.seed, self.closures.is_used, is_map)

    def _next_planning_tick(self) -> int:
        return min(self._planned_until_tick, self._archived_ticks + HISTORY_TICKS)

    def _next_upkeep_tick(self) -> int:
        tick = min(self.closures.diverted_until_tick, self.limits.next_tick, self.warm_up.next_tick)
        return min(tick, self.recorder.next_tick) if self.recorder else tick

    def _keep_up(self) -> None:
        """Before a tick, copies the counters if it is time, and does what a script's closures and limits need."""
        if self.tick >= self.warm_up.next_tick:  # a copy that Ctrl-C cuts short is made again
            self.warm_up.end(Counters.of(self.traffic), self.totals_by_group)
        if self.recorder and self.tick >= self.recorder.next_tick:
            self.recorder.end_interval()
        if self.tick < self._next_upkeep_tick():
            return
        with ctrl_c_held():
            if self.tick >= self.limits.next_tick:
                self.limits.advance(self.tick)
            if self.tick >= self.closures.diverted_until_tick:
                self.closures.diverted_until_tick = self.tick + 1
                self._divert_trips(self.first_future_row, len(self.pool.rows))

    def _divert_trips(self, first: int, end: int) -> None:
        """Diverts the trips in these rows that leave before the closures may change again."""
        if self.bars.any():
            count = np.searchsorted(self.pool.rows["depart_s"][first:end], self.closures.diverted_until_tick)
            divert_trips(self.city.network, self.traffic, self.routes(), first, first + int(count))

    def _archive_history(self) -> None:
        if self.tick == self._archived_ticks + HISTORY_TICKS:
            self._history.put_from(self._archived_ticks, self._recent_history())
            self._archived_ticks = self.tick

    def _recent_history(self) -> Records:
        ticks = self.tick - self._archived_ticks
        return sum_totals([column for traffic in self._regions for column in traffic.history[:ticks].T])

    def _share(self, **arrays: Any) -> None:
        self._regions = [traffic._replace(**arrays) for traffic in self._regions]

    def _add_missing_entries(self) -> None:
        misses, *more = (traffic.misses[: traffic.region["misses"][0]] for traffic in self._regions)
        if more:
            misses = np.concatenate([misses, *more], dtype=state.MISS)
            misses = misses[self._as_on_one_thread(misses["slot"])]
        self._enter(misses, self.traffic.plans.entry)
        self.traffic.regions["misses"], self.traffic.regions["is_asking"] = 0, True

    def _as_on_one_thread(self, slots: Array) -> Array | slice:
        """The order for the regions' lists of slots, end to end. One region lists its pedestrians first, by trip."""
        if self.threads == 1 or not len(self.pavements.walks):
            return slice(None)
        is_walker = slots < len(self.pavements.walks)
        return np.argsort(np.where(is_walker, self.traffic.bodies["trip"][slots], np.inf), kind="stable")

    def _enter(self, misses: Records, slot_entries: Array) -> None:
        while len(misses):
            added = self._add_entries(self.table, misses, slot_entries, self.tick)
            if len(misses := misses[added:]):
                if self._size >= MOST_SITUATIONS:
                    raise TrafficsimError(
                        f"The limit of {MOST_SITUATIONS:,} distinct situations has been reached. "
                        "Use less memory, or no view."
                    )
                self._use_table(grown(self.table))

    def _use_table(self, table: state.DecisionTable) -> None:
        self.table = table
        for number, traffic in enumerate(self._regions):
            more = np.zeros(len(table.entries) - len(traffic.decisions), np.int64)
            counts: dict[str, Any] = {
                name: np.concatenate([getattr(traffic, name), more]) for name in _COUNTED_BY_ENTRY
            }
            self._regions[number] = traffic._replace(**counts)

    def _plan_ahead(self) -> None:
        """Plans trips until every one of this tick has its route."""
        while self._planned_until_tick <= self.tick:
            if trips := next(self._later, None):
                self.add_trips(trips)
                self._planned_until_tick = int(trips.depart_s[-1])
            else:
                self._planned_until_tick = sys.maxsize

    def _fit_slots(self) -> None:
        # A wreck's trip may be archived already.
        others = self._spare_slots + np.count_nonzero(self.bodies["kind"] == Body.WRECK) + SPARE_SLOTS
        if len(self.pool.rows) + others > len(self.traffic.bodies):
            self._regions = with_slots(self._regions, self.pool.capacity + 2 * int(others))
            if self.recorder:
                self.recorder.fit(len(self.traffic.bodies))
                self._share(log=self.recorder.log)

    def _plan(self, first: int, end: int) -> None:
        for start in range(first, end, TRIPS_PLANNED_AT_ONCE):
            self._plan_on_threads(start, min(start + TRIPS_PLANNED_AT_ONCE, end))

    def _plan_on_threads(self, first: int, end: int) -> None:
        firsts = count(first, SHARE_OF_TRIPS)

        def work(number: int) -> None:
            routes = self.routes(number)
            plan = specialised(plan_trips, self.city.network, routes, 0, 0)
            while (start := next(firsts)) < end:
                plan(self.city.network, routes, start, min(start + SHARE_OF_TRIPS, end))

        self._thread_pool.run(work)

    def _archive_trips(self) -> None:
        due, regions = self.traffic.regions["next_row"][0], self.traffic.regions
        rows_before = len(self.pool.rows)
        places = np.append(self.pool.archive(due), np.int32(NOTHING))  # so that NOTHING stays NOTHING
        if self.recorder:
            self.recorder.move_rows(places[:-1])
        regions["next_row"] = due - (rows_before - len(self.pool.rows))
        waiting = self._origins["first_waiting"] != NOTHING
        self._origins["last_waiting"][~waiting] = self._origins["last_held"][:] = NOTHING
        self.pool.rows["next_waiting"][self.pool.rows["status"] != Status.WAITING] = NOTHING
        queues = self._origins["first_waiting"], self._origins["last_waiting"], self.pool.rows["next_waiting"]
        self.bodies["row"][self.bodies["kind"] == Body.GONE] = NOTHING
        for rows in (self.bodies["row"], *queues, *(bodies["row"] for bodies in self.parked)):
            rows[:] = places[rows]

    def _place(self, under_way: Records, obstacles: Records) -> None:
        trips = self.pool.rows[: len(under_way)]
        routed = np.flatnonzero(trips["status"] != Status.REJECTED)
        totals, regions = self.traffic.totals, self.traffic.regions
        totals["requested"], regions["next_row"] = np.bincount(trips["group"], minlength=len(totals)), len(trips)
        totals["rejected"] = totals["requested"] - np.bincount(trips["group"][routed], minlength=len(totals))
        trips["start_tick"][routed] = 0
        trips["free_flow_s"] -= under_way["position_m"] / self.city.network.lanes["limit_mps"][under_way["lane"]]

        walkers = self.traffic.bodies[: len(self.pavements.walks)]
        walkers["kind"] = Body.GONE
        walkers["trip"] = walkers["row"] = walkers["movement"] = walkers["came_by"] = NOTHING

        places = np.concatenate([under_way[routed], obstacles], dtype=PLACE)
        rows = np.concatenate([routed, np.full(len(obstacles), NOTHING)])
        for traffic, region in zip(self._regions, regions, strict=True):
            is_here = (region["first_lane"] <= places["lane"]) & (places["lane"] < region["end_lane"])
            region["newcomers"] = is_here.sum()
            bodies = traffic.newcomers[: region["newcomers"]]
            for name in ("lane", "position_m", "length_m"):
                bodies[name] = places[name][is_here]
            bodies["trip"] = bodies["row"] = rows[is_here]
            bodies["movement"] = bodies["came_by"] = NOTHING
            bodies["kind"][bodies["trip"] == NOTHING] = Body.OBSTACLE
