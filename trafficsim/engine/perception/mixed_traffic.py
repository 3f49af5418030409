"""Perception where vehicles differ: each follows by its own dynamics, and heeds its stops and the bus lanes."""

import numpy as np

from trafficsim.engine.jit.codes import NOTHING, STANDING_MPS, Side, Via
from trafficsim.engine.jit.kernel import Record, indices, kernel, phase
from trafficsim.engine.jit.worklist import has, note_having, note_if
from trafficsim.engine.movement.halts import REMEMBERED, STANDING_S, end_wait
from trafficsim.engine.movement.krauss import braked, can_stop, overshoots, stopping_distance
from trafficsim.engine.network.graph import Network
from trafficsim.engine.perception.following import dawdle, keep_safe, look_at_leader
from trafficsim.engine.perception.passing import passing_side
from trafficsim.engine.perception.situation import BIT, MASK
from trafficsim.engine.routing.calls import end_call
from trafficsim.engine.routing.planning import UNTIL_SEEN
from trafficsim.engine.state import STANDING_SHIFT, Concern, Physics, Routes, Rules, Traffic
from trafficsim.engine.trips.vehicle_types import gather_physics, gathered_physics, is_bus, physics_of

ROUNDING_M = 0.01  # a call's place is kept in single precision


@phase
def follow_by_vehicle_type(
    network: Network, traffic: Traffic, routes: Routes, first: int, end: int, physics: Physics, rules: Rules
) -> None:
    sight, plans, tick, start = traffic.sight, traffic.plans, traffic.region[0].tick, np.uint64(first)
    for slot in indices(first, end):
        car = traffic.bodies[slot]
        vehicle_type = traffic.vehicle_types[car.vehicle_type]
        top_mps = min(vehicle_type.top_mps, vehicle_type.cruise_mps * car.speed_factor)
        sight.desired_mps[slot] = min(sight.desired_mps[slot], top_mps)
        sight.facts[slot] |= vehicle_type.road_user * BIT.road_user
        gather_physics(traffic, slot - start, vehicle_type)
    for slot in indices(first, end):
        keep_safe(sight, plans, slot, gathered_physics(traffic, slot - start, physics))
    for slot in indices(first, end):
        look_at_leader(sight, plans, slot, tick, gathered_physics(traffic, slot - start, physics))
    for slot in indices(first, end):
        dawdle(sight, plans, slot, tick, gathered_physics(traffic, slot - start, physics), rules)
    _heed_stops_and_bus_lanes(network, traffic, routes, first, end, rules)


@kernel
def _heed_stops_and_bus_lanes(
    network: Network, traffic: Traffic, routes: Routes, first: int, end: int, rules: Rules
) -> None:
    sight = traffic.sight
    for slot in traffic.worklists[0, : _list_heeding(network, traffic, routes, first, end, rules)]:
        car = traffic.bodies[slot]
        trip, lane, vehicle_type = (
            routes.trips[car.row],
            network.lanes[car.lane],
            traffic.vehicle_types[car.vehicle_type],
        )
        to_kerb = lane.lanes_left if rules.keeps_left else -lane.lanes_right
        if trip.call_m or routes.origins[lane.road].call_tick == UNTIL_SEEN:
            routes.origins[lane.road].call_tick = traffic.region[0].tick
        if trip.call_m and _is_at_call(traffic, routes, trip, slot, lane, physics_of(traffic, car)):
            traffic.plans.situation[slot] |= BIT.own_stop
            sight.concerns[slot] = Concern.FREE.value
        elif trip.call_m:
            via = routes.vias[trip.call]
            to_left = via.lane - lane.lanes_right if via.kind == Via.ROAD else to_kerb
            _wish(traffic, slot, (to_left != 0) * _side_bits(to_left > 0)[1])
        elif _passes_stopped_vehicle(network, traffic, routes, slot, rules):
            continue
        elif network.lanes[car.lane + to_kerb].is_bus_lane:
            may_use_it = not network.lanes[car.lane + to_kerb].closed_to & vehicle_type.vehicle_class
            if is_bus(traffic, car) == may_use_it:  # to a taxi that may use it, it is a lane like any other
                _heed_bus_lane(traffic, slot, abs(to_kerb), rules.keeps_left)


@kernel
def _list_heeding(network: Network, traffic: Traffic, routes: Routes, first: int, end: int, rules: Rules) -> int:
    """List the vehicles with no claim whose road has a bus lane, a stop in use or a call. Returns how many."""
    slots, count, last_tick = traffic.worklists[0], 0, max(traffic.region[0].tick - 1, 0)
    for index in indices(0, note_having(Concern.FREE.value, traffic.sight.concerns, first, end, slots, 0)):
        car = traffic.bodies[slots[index]]
        lane = network.lanes[car.lane]
        kerb = network.lanes[np.uint32(car.lane + (lane.lanes_left if rules.keeps_left else -lane.lanes_right))]
        road = routes.origins[np.uint32(lane.road)]
        count = note_if(
            kerb.is_bus_lane | (max(road.stopped_tick, road.call_tick) >= last_tick), slots[index], slots, count
        )
    return count


@kernel
def _passes_stopped_vehicle(network: Network, traffic: Traffic, routes: Routes, slot: int, rules: Rules) -> bool:
    car = traffic.bodies[slot]
    if routes.origins[network.lanes[car.lane].road].stopped_tick < max(traffic.region[0].tick - 1, 0):
        return False
    side = passing_side(network, traffic, routes, car, rules.keeps_left)
    if side != NOTHING:
        _wish(traffic, slot, (side != Side.NONE.value) * _side_bits(side == Side.LEFT.value)[1])
    return side != NOTHING


@kernel
def _is_at_call(traffic: Traffic, routes: Routes, trip: Record, slot: int, lane: Record, own: Physics) -> bool:
    """Whether it must brake for a call now, or is dwelling at one. This also ends calls, made or missed."""
    car, desired_mps = traffic.bodies[slot], traffic.sight.desired_mps[slot]
    while trip.call_m:
        if not can_stop(car.speed_mps, trip.call_m - car.position_m + ROUNDING_M, own):
            if trip.is_calling:
                end_call(routes, trip, lane, False)
                continue
            # It entered the road too fast to stop there, so the call moves to where it can.
            halt_m = car.position_m + stopping_distance(braked(car.speed_mps, own), own) + ROUNDING_M
            trip.call_m = min(halt_m, lane.length_m)
        is_standing, via = car.speed_mps < STANDING_MPS, routes.vias[trip.call]
        if is_standing and via.along * lane.length_m - car.position_m < via.bay_m - car.length_m / 2 and via.bay_m:
            trip.call_m = min(trip.call_m, car.position_m + ROUNDING_M)
        is_near = overshoots(min(car.speed_mps + own.accel_mps2, desired_mps), trip.call_m - car.position_m, own)
        if trip.is_calling and is_near and is_standing and _dwell(traffic, routes, trip, via, car):
            end_call(routes, trip, lane, True)
        else:
            trip.is_calling |= is_near
            return is_near
    return False


@kernel
def _dwell(traffic: Traffic, routes: Routes, trip: Record, via: Record, car: Record) -> bool:
    """Spend a second at a call. Returns whether that was the last."""
    trip.dwell_s, trip.dwelt_s = trip.dwell_s - 1, trip.dwelt_s + (car.halt >= STANDING_S)
    traffic.lane_uses[car.lane].ticks -= 1 | 1 << STANDING_SHIFT  # a dwell is no delay
    if via.kind == Via.ROAD:  # a file's stop. However long it lasts, it earns no right of way
        trip.dwell_s = max(trip.dwell_s, int(trip.depart_s) + via.until_s - traffic.region[0].tick)
        trip.is_parking, routes.origins[via.road].stopped_tick = via.parks, traffic.region[0].tick
        end_wait(car, trip)
        car.halt &= REMEMBERED
    return bool(trip.dwell_s <= 0)


@kernel
def _heed_bus_lane(traffic: Traffic, slot: int, lanes_to_kerb: int, keeps_left: bool) -> None:
    """Send a bus towards the bus lane, and keep others out of it but to turn, call or pass a blockage."""
    car, concerns = traffic.bodies[slot], traffic.sight.concerns
    is_settled = has(concerns[slot], Concern.APPROACHING) or traffic.plans.situation[slot] & MASK.solid_line != 0
    (kerb_would_do, wishes_kerb), (inner_would_do, wishes_inner) = _side_bits(keeps_left), _side_bits(not keeps_left)
    if is_bus(traffic, car):
        if car.concerns & kerb_would_do and not is_settled:
            _wish(traffic, slot, wishes_kerb)
        concerns[slot] &= ~Concern.MAY_OVERTAKE.value
    elif lanes_to_kerb == 0:
        if car.concerns & inner_would_do and not is_settled:
            traffic.plans.situation[slot] |= BIT.bus_lane
            _wish(traffic, slot, wishes_inner)
    elif lanes_to_kerb == 1:
        car.concerns &= ~kerb_would_do
        if not car.concerns & inner_would_do:
            concerns[slot] &= ~Concern.MAY_OVERTAKE.value


@kernel
def _side_bits(is_left: bool) -> tuple[int, int]:
    if is_left:
        return Concern.LEFT_WOULD_DO.value, Concern.WISHES_LEFT.value
    return Concern.RIGHT_WOULD_DO.value, Concern.WISHES_RIGHT.value


@kernel
def _wish(traffic: Traffic, slot: int, side: int) -> None:
    """Make a vehicle want the lane on one side. It won't stop to wait for it, as it would for its route's."""
    wish = Concern.MAY_NEED_LANE.value | Concern.HAS_WISH.value | side
    traffic.sight.concerns[slot] = traffic.sight.concerns[slot] & ~Concern.MAY_OVERTAKE.value | wish
