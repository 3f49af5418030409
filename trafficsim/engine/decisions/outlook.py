"""Asking ahead. A vehicle asks about a batch of situations that it may soon be in, chosen by its outlook.

It has one batch open at a time. When that lands, a full delay later, it keeps those answers in place of the last
batch's, and asks again. So an outlook must reach two delays ahead. A batch's situations have no memory, since a
driver doesn't know what it will have done by then.
"""

from dataclasses import dataclass

from trafficsim.engine.decisions.declaration import Facts, flag, word
from trafficsim.engine.decisions.table import UNSEEN
from trafficsim.engine.jit.codes import NOTHING, UNANSWERED, Body, Claim, RoadUser, Side, Turn, Urgency, names
from trafficsim.engine.jit.kernel import Record, indices, kernel, phase
from trafficsim.engine.movement.krauss import stopping_distance
from trafficsim.engine.network.graph import Network
from trafficsim.engine.state import EXIT_BITS, ONCE_MORE, DecisionTable, Routes, Rules, Traffic
from trafficsim.engine.trips.groups import group_of
from trafficsim.engine.trips.vehicle_types import physics_of

REALTIME_DELAY_TICKS = 5  # under `realtime`, nobody knows how long an answer will take
WANTED = -1  # in place of a batch's end, until Python has listed its situations


@dataclass(frozen=True, kw_only=True)
class Outlook:
    """What a driver can see, or knows from its route, of the stretch that it may cover."""

    road_user: str = word(names(RoadUser), "What it is")
    one_lane: bool = flag("A road there has one lane")
    two_lanes: bool = flag("One has two")
    more_lanes: bool = flag("One has more")
    forward: bool = flag("Its route goes straight on at a junction there")
    left: bool = flag("It turns left at one")
    right: bool = flag("It turns right at one")
    lights: bool = flag("One of those junctions has working lights")
    no_lights: bool = flag("One has none")
    stop_signs: bool = flag("One is a four-way stop")
    crossings: bool = flag("People cross at one")
    wrong_lane: bool = flag("It has yet to get into lane for the next")
    own_stop: bool = flag("It has a stop or a drop to make")
    bus_lane: bool = flag("A road there has a bus lane")


OUTLOOK_BITS = 15
OUTLOOK = Facts(Outlook, OUTLOOK_BITS)
_SEES = OUTLOOK.bit


@phase
def ask_ahead(network: Network, traffic: Traffic, routes: Routes, table: DecisionTable, rules: Rules) -> None:
    """After `note_urgency`: land and ask the batches that are due, and find whose situation was in one."""
    region = traffic.region[0]
    for slot in indices(region.first_slot, region.end_slot):
        if traffic.bodies[slot].kind == Body.VEHICLE:
            _renew_batch(network, traffic, routes, traffic.bodies[slot], rules)
    for slot in traffic.walking[: region.walking]:
        _renew_batch(network, traffic, routes, traffic.bodies[slot], rules)
    for slot in traffic.deciders[: region.deciders]:
        trip = routes.trips[traffic.bodies[slot].row]
        trip.early_entry = _entry_in(traffic, trip.landed_batch, traffic.plans.situation[slot] & rules.entry_facts_mask)
        if trip.early_entry != UNSEEN and traffic.plans.urgency[slot] == Urgency.WANTED:
            entry = table.entries[trip.early_entry]
            if table.answers[trip.early_entry].action == UNANSWERED and not entry.is_due:
                entry.is_due = region.is_asking = True


@phase
def use_early_answers(traffic: Traffic, routes: Routes, table: DecisionTable) -> None:
    """Before `apply_answers`: an answer that was asked for ahead stands in until the vehicle's own has landed."""
    plans = traffic.plans
    for slot in traffic.deciders[: traffic.region[0].deciders]:
        early = routes.trips[traffic.bodies[slot].row].early_entry
        has_own = plans.urgency[slot] == Urgency.DUE and table.answers[plans.entry[slot]].action != UNANSWERED
        if plans.urgency[slot] != Urgency.NONE and not has_own and table.answers[early].action != UNANSWERED:
            plans.entry[slot], plans.urgency[slot] = early, Urgency.DUE


@phase
def _renew_batch(network: Network, traffic: Traffic, routes: Routes, car: Record, rules: Rules) -> None:
    """A batch's number is one more than its group and outlook, so that a new trip's 0 is none."""
    region, trip = traffic.region[0], routes.trips[car.row]
    if region.tick < trip.batch_lands_tick:
        return
    outlook = RoadUser.PEDESTRIAN.value * _SEES.road_user
    if car.kind == Body.VEHICLE:
        outlook = _outlook(network, traffic, routes, car, 2 * (rules.delay_ticks or REALTIME_DELAY_TICKS))
    trip.landed_batch, trip.open_batch = trip.open_batch, 1 + (group_of(car) << OUTLOOK_BITS | outlook)
    trip.batch_lands_tick = region.tick + max(rules.delay_ticks, 1)
    if traffic.batches.spans[trip.open_batch, 1] == 0:
        traffic.batches.spans[trip.open_batch, 1], region.is_asking = WANTED, True


@kernel
def _entry_in(traffic: Traffic, batch: int, facts: int) -> int:
    """The entry for these facts if the batch has them, by a binary search."""
    batches = traffic.batches
    first, end = batches.spans[batch, 0], batches.spans[batch, 1]
    while first < end:
        middle = (first + end) // 2
        if batches.facts[middle] == facts:
            return int(batches.entries[middle])
        first, end = (middle + 1, end) if batches.facts[middle] < facts else (first, middle)
    return UNSEEN


@kernel
def _outlook(network: Network, traffic: Traffic, routes: Routes, car: Record, horizon_s: int) -> int:
    """Walk along the route as far as the vehicle could get, and would then have to start braking for."""
    trip, lane, own = routes.trips[car.row], network.lanes[car.lane], physics_of(traffic, car)
    top_mps = min(car.speed_mps + horizon_s * own.accel_mps2, max(car.speed_mps, lane.limit_mps * car.speed_factor))
    left_m = horizon_s * top_mps + stopping_distance(top_mps, own) - (lane.length_m - car.position_m)
    road, is_through = lane.road, car.claim == Claim.THROUGH
    road_user = traffic.vehicle_types[car.vehicle_type].road_user
    has_stop = trip.call_m != 0 or (road_user != RoadUser.CAR and trip.next_via < trip.end_via)
    outlook = road_user * _SEES.road_user | has_stop * _SEES.own_stop | _lanes_of(network, road)
    if car.movement != NOTHING and left_m >= 0:
        outlook |= (network.movements[car.movement].lawful_side != Side.NONE) * _SEES.wrong_lane
    for run in trip.route[trip.run : trip.runs]:
        for _ in range(1 + (run >> EXIT_BITS)):
            link = routes.router.links[road, run % ONCE_MORE]
            if left_m < 0 or link.onward == NOTHING:
                return int(outlook)
            if not is_through:
                outlook |= _junction_of(network, traffic, network.roads[road].end, link.turn)
            road, is_through = link.onward, False
            outlook |= _lanes_of(network, road)
            left_m -= network.lanes[network.roads[road].first_lane].length_m
    return int(outlook)


@kernel
def _lanes_of(network: Network, index: int) -> int:
    road = network.roads[index]
    lanes = _SEES.one_lane if road.lane_count == 1 else _SEES.two_lanes if road.lane_count == 2 else _SEES.more_lanes
    first, last = network.lanes[road.first_lane], network.lanes[road.first_lane + road.lane_count - 1]
    return int(lanes | (first.is_bus_lane or last.is_bus_lane) * _SEES.bus_lane)


@kernel
def _junction_of(network: Network, traffic: Traffic, index: int, turn: int) -> int:
    state = traffic.junctions[index]
    has_lights = network.junctions[index].phase_count != 0 and not state.failures
    control = _SEES.stop_signs if state.is_four_way_stop else _SEES.lights if has_lights else _SEES.no_lights
    way = _SEES.left if turn == Turn.LEFT else _SEES.right if turn == Turn.RIGHT else _SEES.forward
    return int(control | way | state.has_crossings * _SEES.crossings)
