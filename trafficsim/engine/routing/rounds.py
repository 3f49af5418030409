"""The navigator's rounds. Between ticks, each thread lists its region's vehicles that consult, with candidates."""

from typing import Any, NamedTuple

import numpy as np

from trafficsim.engine.jit.codes import NOTHING, Body, Claim, NavigatorKind, Occasion, Source, Status, TickStage
from trafficsim.engine.jit.kernel import (
    Array,
    Record,
    Records,
    by_pointer,
    call_address,
    entry_point,
    kernel,
    phase,
    record,
    signed,
)
from trafficsim.engine.jit.prefetch import STEP, prefetch
from trafficsim.engine.jit.thread_pool import wait_for_threads
from trafficsim.engine.network.graph import Network
from trafficsim.engine.routing.candidates import CandidateSearch, find_candidates, jam_ahead
from trafficsim.engine.routing.live_times import LiveCosts, refresh
from trafficsim.engine.routing.rerouting import TOO_LATE_M, is_navigated, occasion_of, start_consultation, take_route
from trafficsim.engine.state import DecisionTable, Physics, Routes, Rules, Traffic
from trafficsim.engine.tick import Advancing, is_log_full
from trafficsim.engine.trips.vehicle_types import physics_in

ROUND_S, REFRESH_S = 5, 20

# How far one region has got.
ROUND = record(
    next_tick=np.int64,
    refreshed_tick=np.int64,
    row=np.int64,  # the next trip and the next vehicle to look at
    slot=np.int64,
    count=np.int64,  # of `Rounds.listed`
    has_news=np.bool_,  # if not, vehicles on the road are skipped
    is_full=np.bool_,  # the round goes on once Python has emptied the list
    is_begun=np.bool_,
    apart=(np.int64, 10),  # keeps threads off each other's cache lines
)


@by_pointer
class Rounds(NamedTuple):
    """One region's. Only `progress`, and the times in `costs`, are shared."""

    progress: Records
    network: Network  # with no temporary speed limit
    routes: Routes  # with the live router
    costs: LiveCosts
    search: CandidateSearch
    map_search: CandidateSearch  # for a map's trips that have no route
    listed: Records
    found: Records  # a row of candidates for each
    navigator: int
    every_s: int
    share: float  # of the trips, which have the navigator
    routes_map_trips: bool


@entry_point
def advance_with_rounds(
    addresses: tuple[int, int],
    network: Network,
    traffic: Traffic,
    routes: Routes,
    table: DecisionTable,
    physics: Physics,
    rules: Rules,
    rounds: Rounds,
    until_tick: int,
    rounds_end_tick: int,
) -> None:
    """Call `advance` and `do_round`, which are at these addresses, by turns. So rounds need no stop for Python."""
    region, own = traffic.region[0], rounds.progress[traffic.region[0].number]
    while region.tick < until_tick and not own.is_begun:
        stop_tick = min(until_tick, own.next_tick)
        call_address(addresses[0], (network, traffic, routes, table, physics, rules, stop_tick))
        if region.tick < stop_tick or region.stage != TickStage.BETWEEN_TICKS:
            return
        if own.next_tick <= region.tick < rounds_end_tick:
            call_address(addresses[1], (traffic, rounds))
        if traffic.log.address and is_log_full(traffic):
            return


@by_pointer
class AdvancingWithRounds(NamedTuple):
    """For a batched call. The city's address is that of `advance`."""

    address: int
    round_address: int
    city: Advancing
    rounds: Rounds


@entry_point
def advance_city_with_rounds(own: AdvancingWithRounds, ticks: Array, place: int) -> None:
    city, addresses, until_tick = own.city, (own.city.address, own.round_address), ticks[place]
    physics, traffic = physics_in(city.physics[0]), city.traffic
    call_address(
        own.address,
        (
            addresses,
            city.network,
            traffic,
            city.routes,
            city.table,
            physics,
            city.rules,
            own.rounds,
            until_tick,
            until_tick,
        ),
    )
    ticks[place] = traffic.region[0].tick


@entry_point
def do_round(traffic: Traffic, rounds: Rounds) -> None:
    """Begin a round, or go on with one that stopped for lack of room."""
    own = rounds.progress[traffic.region[0].number]
    if not own.is_begun:
        _begin(traffic, rounds, own)
    if rounds.navigator != NavigatorKind.STATIC:
        _consult(traffic, rounds, own)
    own.is_full, own.is_begun = own.count == len(rounds.listed), False
    wait_for_threads(traffic)
    for other in rounds.progress:
        own.is_begun |= other.is_full


@kernel
def _begin(traffic: Traffic, rounds: Rounds, own: Record) -> None:
    region = traffic.region[0]
    if region.tick >= own.refreshed_tick + REFRESH_S:
        refresh(rounds.network, traffic, rounds.routes.router, rounds.costs)
        own.has_news, own.refreshed_tick = True, region.tick
    own.next_tick = region.tick - region.tick % ROUND_S + ROUND_S
    own.row = region.next_row + region.number  # the threads take the trips in turn
    own.slot, own.has_news = region.first_slot if own.has_news else region.end_slot, False
    if rounds.routes_map_trips:
        _route_map_trips(traffic, rounds, own)


@kernel
def _route_map_trips(traffic: Traffic, rounds: Rounds, own: Record) -> None:
    """Give the fastest route to each trip that is about to leave with none from its file."""
    routes, search, static = rounds.routes, rounds.map_search, NavigatorKind.STATIC.value
    consultation, found, row = rounds.listed[own.count], rounds.found[own.count], own.row
    while row < len(routes.trips) and routes.trips[row].depart_s < own.next_tick:
        if _is_new(routes.trips[row]) and is_navigated(routes, routes.trips[row], static, 1.0):
            start_consultation(routes, consultation, row, NOTHING, Occasion.DEPARTURE.value, traffic.region[0].tick)
            if find_candidates(rounds.network, routes, search, row, NOTHING, NOTHING, found, True) > 1:
                take_route(rounds.network, traffic, routes, search, consultation, found[1])
            if rounds.navigator != static:  # which starts from that route
                routes.trips[row].consulted_tick = NOTHING
        row += len(traffic.regions)


@kernel
def _consult(traffic: Traffic, rounds: Rounds, own: Record) -> None:
    """List the trips that leave before the next round, and the vehicles that have an occasion, as many as fit."""
    routes, region, trips = rounds.routes, traffic.region[0], rounds.routes.trips
    while own.row < len(trips) and trips[own.row].depart_s < own.next_tick and own.count < len(rounds.listed):
        trip = trips[own.row]
        if _is_new(trip) and is_navigated(routes, trip, rounds.navigator, rounds.share):
            jam = jam_ahead(routes, rounds.search, trip, trip.road)
            _list(traffic, rounds, own.row, NOTHING, Occasion.DEPARTURE.value, jam)
        own.row += len(traffic.regions)
    while own.slot < region.end_slot and own.count < len(rounds.listed):
        car, later = traffic.bodies[own.slot], traffic.bodies[min(own.slot + 2 * STEP, region.end_slot - 1)]
        prefetch(trips, later.row)
        if car.kind == Body.VEHICLE and not car.arriving and car.claim == Claim.NONE:
            trip = trips[car.row]
            jam = jam_ahead(routes, rounds.search, trip, rounds.network.lanes[car.lane].road)
            occasion = occasion_of(rounds.search, trip, jam, region.tick, rounds.every_s)
            if occasion != NOTHING and is_navigated(routes, trip, rounds.navigator, rounds.share):
                trip.heard_of = jam
                _list(traffic, rounds, signed(car.row), own.slot, occasion, jam)
        own.slot += 1


@phase
def _list(traffic: Traffic, rounds: Rounds, row: int, slot: int, occasion: int, jam: int) -> None:
    """List one consultation with its candidates. `live` takes the faster one at once."""
    network, routes, own = rounds.network, rounds.routes, rounds.progress[traffic.region[0].number]
    consultation, found, trip = rounds.listed[own.count], rounds.found[own.count], routes.trips[row]
    start_consultation(routes, consultation, row, slot, occasion, traffic.region[0].tick)
    consultation.jam, own.count = jam, own.count + 1
    if rounds.navigator == NavigatorKind.LEARNED:
        return
    road: Any = NOTHING
    fixed_lane: Any = NOTHING
    if slot != NOTHING:
        car = traffic.bodies[slot]
        lane = network.lanes[car.lane]
        road, fixed_lane = lane.road, signed(car.lane) if lane.length_m - car.position_m < TOO_LATE_M else NOTHING
    is_live = rounds.navigator == NavigatorKind.LIVE
    consultation.count = find_candidates(network, routes, rounds.search, row, road, fixed_lane, found, is_live)
    if consultation.count < 2:
        trip.chosen = 0
    elif is_live:
        consultation.is_taken = take_route(network, traffic, routes, rounds.search, consultation, found[1])
        trip.chosen = consultation.is_taken
        trip.chosen_by = Source.DRIVER.value if consultation.is_taken else Source.LATE.value


@kernel
def _is_new(trip: Record) -> bool:
    return bool(trip.status == Status.WAITING and trip.consulted_tick == NOTHING)
