"""Commands: the only way to change a running city from outside the tick.

A `PlainCommand` holds only plain values, so a journal can keep it, and it checks them before it changes anything.
The others carry a decision's answers into the engine. A replay gives those again, from the journalled answers.
"""

import base64
import sys
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from trafficsim.engine.engine import Engine
from trafficsim.engine.jit.codes import ALL_PLATES, NOTHING, Body, Claim, Source, Status
from trafficsim.engine.jit.kernel import Array, Records
from trafficsim.engine.junctions.signal_control import SetBy, switch_phases, take_best_rated, take_over, want_phases
from trafficsim.engine.routing.diversions import follow_given_route
from trafficsim.engine.state import BLOCKAGE
from trafficsim.engine.trips.pool import given_route
from trafficsim.errors import InputError

LONGEST_PHASE_S = 3600
MOST_CHECK_BYTES = 1 << 20  # more than a batch has


class Command:
    def apply(self, engine: Engine) -> object:
        raise NotImplementedError


class PlainCommand(Command):
    """For between ticks. A subclass is a frozen dataclass, and a journal knows it by its name and its fields' names."""


@dataclass(frozen=True)
class SetClosures(PlainCommand):
    """Make these the scenario's closures, each road to its plates, and find new routes for whoever needs one."""

    roads: list[int]
    plates: list[int]
    until_tick: int | None = None  # when they next change; trips that leave later aren't diverted yet
    unannounced: list[int] = field(default_factory=list)  # more roads, closed to all

    def apply(self, engine: Engine) -> None:
        check_indices([*self.roads, *self.unannounced], len(engine.bars), "a road")
        check_indices(self.plates, ALL_PLATES + 1, "a plate")
        if len(self.plates) != len(self.roads):
            raise InputError("Give the plates for each closed road.")
        plates, is_unannounced = np.zeros_like(engine.bars), np.zeros(len(engine.bars), bool)
        plates[self.roads], is_unannounced[self.unannounced] = self.plates, True
        engine.closures.schedule(plates, is_unannounced, sys.maxsize if self.until_tick is None else self.until_tick)
        engine.divert()


@dataclass(frozen=True)
class SetSignalFailures(PlainCommand):
    """Turn these junctions' lights off, and all others on."""

    junctions: list[int]

    def apply(self, engine: Engine) -> None:
        lights = engine.traffic.junctions
        check_indices(self.junctions, len(lights), "a junction")
        lights["failures"] = np.bincount(np.array(self.junctions, np.int64), minlength=len(lights))


@dataclass(frozen=True)
class SetPhase(PlainCommand):
    """Have a junction go to this green phase and hold it. With None, its controller or its plan takes over again."""

    junction: int
    phase: int | None
    yellow_s: int
    min_green_s: int

    def apply(self, engine: Engine) -> None:
        phases, lights, controls = engine.city.green_phases, engine.traffic.junctions, engine.traffic.signal_controls
        check_indices([self.junction], len(lights), "a junction")
        name, count = engine.city.junction_names[self.junction], np.ptp(phases.firsts[self.junction :][:2])
        if not count:
            raise InputError(f"The junction {name} has no lights that change.")
        if self.phase is not None and not 0 <= self.phase < count:
            raise InputError(f"The junction {name} has the phases 0 to {count - 1}, not {self.phase}.")
        if not (0 <= self.yellow_s <= LONGEST_PHASE_S and 1 <= self.min_green_s <= LONGEST_PHASE_S):
            raise InputError(f"A yellow lasts 0 to {LONGEST_PHASE_S} s, and a minimum green 1 to {LONGEST_PHASE_S} s.")
        junctions, control = np.array([self.junction]), controls[self.junction]
        if self.phase is not None:
            take_over(phases, lights, controls, junctions, SetBy.SCRIPT)
            control["yellow_s"], control["min_green_s"] = self.yellow_s, self.min_green_s
            want_phases(phases, lights, controls, junctions, np.array([self.phase]), engine.tick)
        elif control["set_by"] == SetBy.SCRIPT:
            control["set_by"] = SetBy.CONTROLLER if control["has_controller"] else SetBy.PLAN
            control["yellow_s"], control["min_green_s"] = self.yellow_s, self.min_green_s
            want_phases(phases, lights, controls, junctions, np.array([control["wanted"]], np.int64), engine.tick)


@dataclass(frozen=True)
class ControlSignals(Command):
    """Give these junctions to the run's controller, or to an environment, each with its yellow and minimum green."""

    junctions: Array
    yellows_s: Array | int
    min_greens_s: Array | int
    by: SetBy = SetBy.CONTROLLER

    def apply(self, engine: Engine) -> None:
        phases, lights, controls = engine.city.green_phases, engine.traffic.junctions, engine.traffic.signal_controls
        junctions, present = self.junctions, take_over(phases, lights, controls, self.junctions, self.by)
        controls["yellow_s"][junctions], controls["min_green_s"][junctions] = self.yellows_s, self.min_greens_s
        want_phases(phases, lights, controls, junctions, present, engine.tick)
        if self.by == SetBy.CONTROLLER:
            controls["has_controller"][junctions], engine.phase_ratings = True, np.full(len(phases.greens), np.nan)


@dataclass(frozen=True)
class SwitchPhases(Command):
    """Have each of an environment's junctions go to its phase now, unless it may not switch yet."""

    junctions: Array
    phases: Array

    def apply(self, engine: Engine) -> None:
        lights, controls = engine.traffic.junctions, engine.traffic.signal_controls
        switch_phases(engine.city.green_phases, lights, controls, self.junctions, self.phases, engine.tick)


@dataclass(frozen=True)
class ChoosePhases(Command):
    """Have each of the controller's junctions that may switch go to its best rated phase. NaN is no rating."""

    ratings: Array  # for all of the city's green phases

    def apply(self, engine: Engine) -> None:
        traffic, engine.phase_ratings = engine.traffic, engine.phase_ratings.copy()
        lights, controls = traffic.junctions, traffic.signal_controls
        take_best_rated(engine.city.green_phases, lights, controls, self.ratings, engine.phase_ratings, engine.tick)


@dataclass(frozen=True)
class RatePhases(PlainCommand):
    """`ChoosePhases`, for ratings that a replay couldn't work out again."""

    ratings: str  # little-endian doubles, compressed, in base 64
    fallbacks: int = 0  # the junctions whose ratings are the fallback's

    @classmethod
    def of(cls, ratings: Array, fallbacks: int = 0) -> "RatePhases":
        return cls(base64.b64encode(zlib.compress(ratings.astype("<f8").tobytes(), 1)).decode(), fallbacks)

    def apply(self, engine: Engine) -> None:
        size = engine.phase_ratings.nbytes
        packed = unpacked(self.ratings, size + 1)
        if not size or len(packed) != size or not 0 <= self.fallbacks <= len(engine.phase_ratings):
            raise InputError("It has ratings that aren't for its scenario's phases.")
        ChoosePhases(np.frombuffer(packed, "<f8").astype(np.float64)).apply(engine)
        engine.phase_fallbacks += self.fallbacks


class Blockage(NamedTuple):
    lane: int
    rear_m: float
    front_m: float
    from_tick: int
    until_tick: int
    kind: Body  # a wreck or an obstacle


@dataclass(frozen=True)
class AddBlockages(PlainCommand):
    """Each goes into its lane at its `from_tick`, or as soon after as there is room."""

    blockages: list[Blockage]

    def apply(self, engine: Engine) -> None:
        lanes, rows = engine.city.network.lanes, np.zeros(len(self.blockages), BLOCKAGE)
        check_indices([each.lane for each in self.blockages], len(lanes), "a lane")
        for place, each in enumerate(self.blockages):
            is_in_lane = 0 <= each.rear_m < each.front_m <= lanes["length_m"][each.lane]
            is_in_time = 0 <= each.from_tick <= each.until_tick < 2**31
            if not (is_in_lane and is_in_time and each.kind in (Body.WRECK, Body.OBSTACLE)):
                raise InputError(f"{each} isn't a wreck or an obstacle within its lane, with an end after its start.")
            rows[[*Blockage._fields]][place] = each
        engine.add_blockages(rows)


@dataclass(frozen=True)
class SetRoute(PlainCommand):
    """Hold a vehicle that isn't committed to a junction to these roads, which begin with its own."""

    trip: int | str  # its number or its name
    roads: list[int]

    def apply(self, engine: Engine) -> None:
        network, cars = engine.city.network, engine.bodies
        check_indices(self.roads, len(network.roads), "a road")
        slot = engine.slot_of(self.trip)
        if slot is None or cars["claim"][slot] != Claim.NONE:
            raise InputError(f"Trip {self.trip} has no vehicle that is free to take a new route.")
        if self.roads[:1] != [network.lanes["road"][cars["lane"][slot]]]:
            raise InputError(f"A new route for trip {self.trip} must begin with the road that it is on.")
        pool, vias = engine.pool, given_route(network, self.roads)
        trip = pool.rows[cars["row"][slot]]
        trip["next_via"], trip["end_via"] = pool.add_vias(vias)
        trip["destination"], trip["run"], trip["runs"] = vias["junction"][-1], 1, 1  # as if its stretch had run out
        follow_given_route(network, engine.traffic, engine.routes(), slot)


@dataclass(frozen=True)
class PickRoutes(PlainCommand):
    """Hand over a user's function's picks for one batch of this tick's consultations, as a digit for each."""

    picks: str

    def apply(self, engine: Engine) -> None:
        if not (engine.rerouter and self.picks.isascii() and self.picks.isdigit()):
            raise InputError("It has picks that aren't for its scenario's navigator.")
        engine.rerouter.picks.append(np.frombuffer(self.picks.encode(), np.uint8).astype(np.int64) - ord("0"))


@dataclass(frozen=True)
class HandChecks(PlainCommand):
    """Hand over a learned navigator's checks of one batch of this tick's consultations, and then its new routes."""

    checks: str  # their bytes, compressed, in base 64

    @classmethod
    def of(cls, content: bytes) -> "HandChecks":
        packer = zlib.compressobj(1, memLevel=5, strategy=zlib.Z_RLE)  # little in them repeats, but for zeros
        command = cls(base64.b64encode(packer.compress(content) + packer.flush()).decode())
        vars(command)["content"] = content  # which spares the run that made them the unpacking
        return command

    @cached_property
    def content(self) -> bytes:
        return unpacked(self.checks, MOST_CHECK_BYTES)

    def apply(self, engine: Engine) -> None:
        if not (engine.rerouter and self.content):
            raise InputError("It has checks that aren't for its scenario's navigator.")
        engine.rerouter.checks.append(self.content)


@dataclass(frozen=True)
class ChooseRoutes(Command):
    """Put each consulting vehicle on the candidate that was picked for it. The first is its own route."""

    listed: Records
    found: Records
    picks: Array
    sources: Array  # who picked
    found_tick: int

    def apply(self, engine: Engine) -> tuple[Array, Array]:
        """Returns the picks and sources as they came out: a route that can't be taken any more counts as late."""
        assert engine.rerouter
        listed, picks, trips = self.listed, self.picks, engine.trip_rows
        is_there = np.ones(len(listed), bool) if engine.tick == self.found_tick else find_again(engine, listed)
        changing, is_stale = np.flatnonzero((picks > 0) & is_there), picks > 0
        chosen = self.found.take(changing * self.found.shape[1] + picks[changing])  # indexing records is far slower
        is_stale[changing[engine.rerouter.take(engine.traffic, engine.routes(), listed.take(changing), chosen)]] = False
        picks, sources = np.where(is_stale, 0, picks), np.where(is_stale, Source.LATE.value, self.sources)
        rows = listed["row"][is_there]
        trips["chosen"][rows], trips["chosen_by"][rows] = picks[is_there], sources[is_there]
        return picks, sources


def find_again(engine: Engine, listed: Records) -> Array:
    """Brings consultations' rows and slots up to date. Returns which trips are still waiting or under way."""
    trips, bodies = engine.trip_rows, engine.bodies
    if not len(trips):
        return np.zeros(len(listed), bool)
    rows = listed["row"] = engine.pool.rows_of(listed["trip"])
    slots, vehicles = np.full(len(trips), NOTHING), np.flatnonzero(bodies["kind"] == Body.VEHICLE)
    slots[bodies["row"][vehicles]] = vehicles
    listed["slot"] = slots[rows]
    return np.asarray((trips["number"][rows] == listed["trip"]) & (trips["status"][rows] <= Status.DRIVING))


@dataclass(frozen=True)
class SetAnswers(Command):
    """From now on, vehicles in these entries' situations get these choices: their driver's, or else the fallback's."""

    entries: Sequence[int]
    choices: Records
    are_fallbacks: bool = False

    def apply(self, engine: Engine) -> None:
        (engine.table.fallbacks if self.are_fallbacks else engine.table.answers).put(self.entries, self.choices)


@dataclass(frozen=True)
class GiveOrders(Command):
    """Mid-tick, give each of a group's deciding vehicles the choice at its place in `which`, for this tick alone."""

    group: int
    slots: Array
    choices: Records
    which: Array

    def apply(self, engine: Engine) -> None:
        engine.traffic.orders.put(self.slots, self.choices.take(self.which))


def unpacked(text: str, most_bytes: int) -> bytes:
    """Bytes that a journal holds compressed, in base 64. Nothing, if they are damaged."""
    try:
        return zlib.decompressobj().decompress(base64.b64decode(text), most_bytes)
    except (ValueError, zlib.error):
        return b""


def check_indices(indices: Sequence[int], count: int, what: str) -> None:
    if indices and not 0 <= min(indices) <= max(indices) < count:
        raise InputError(f"It names {what} that its scenario hasn't.")
