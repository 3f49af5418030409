"""Puts vehicles on the road. A trip waits at its origin until there is safe room."""

from trafficsim.engine.jit.codes import FAR_M, NOTHING, Body, Claim, RoadUser, Room, Side, Status
from trafficsim.engine.jit.kernel import Record, kernel, phase
from trafficsim.engine.jit.random import speed_factor
from trafficsim.engine.jit.thread_pool import wait_for_threads
from trafficsim.engine.junctions.right_of_way import lacks_room, mark_committed
from trafficsim.engine.movement.blockages import place_blockages
from trafficsim.engine.movement.krauss import can_follow, safe_speed, stopping_speed
from trafficsim.engine.movement.pedestrians import start_walk
from trafficsim.engine.network.graph import Network
from trafficsim.engine.network.permissions import movement_open_to
from trafficsim.engine.perception.situation import MEMORY_BITS
from trafficsim.engine.routing.planning import enter_road, has_route, route_movement
from trafficsim.engine.state import Physics, Routes, Rules, Traffic
from trafficsim.engine.trips.entering import enter, every_lane
from trafficsim.engine.trips.groups import totals_for
from trafficsim.engine.trips.parking import parked_in, unpark
from trafficsim.engine.trips.vehicle_types import physics_in, physics_of

LAST_RESORT_M = 4 * FAR_M  # taken off the room in a lane that it would have to leave


@phase
def admit(network: Network, traffic: Traffic, routes: Routes, physics: Physics, rules: Rules) -> None:
    """Start the due trips that have room. Their vehicles appear when the tick ends."""
    region = traffic.region[0]
    region.newcomers = still_busy = 0
    if len(traffic.blockages):
        place_blockages(traffic, physics)
    _queue_due_trips(traffic, routes, rules)
    if len(routes.ends):
        _mark_busy_roads(network, traffic, routes)
        wait_for_threads(traffic)
        unpark(network, traffic, routes, physics)
    for index in range(region.busy_origins):
        road = traffic.busy_origins[index]
        _start_from_queue(network, traffic, routes, road, physics, rules)
        if routes.origins[road].first_waiting != NOTHING:
            traffic.busy_origins[still_busy] = road
            still_busy += 1
    region.busy_origins = still_busy


@kernel
def _mark_busy_roads(network: Network, traffic: Traffic, routes: Routes) -> None:
    region = traffic.region[0]
    for road in traffic.busy_origins[: region.busy_origins]:
        routes.origins[road].busy_tick = region.tick
    for car in parked_in(traffic):
        routes.origins[network.lanes[car.lane].road].busy_tick = region.tick


@kernel
def _start_from_queue(
    network: Network, traffic: Traffic, routes: Routes, road: int, physics: Physics, rules: Rules
) -> None:
    """Start a road's waiting trips in order. One with `ends` holds up only those that need the lane it waits for."""
    queue, all_lanes = routes.origins[road], every_lane(network.roads[road])
    before, row, full, wanted, last_held = NOTHING, queue.first_waiting, 0, 0, queue.last_held
    while row != NOTHING and full != all_lanes:
        trip = routes.trips[row]
        if trip.ends == NOTHING:
            found_full = 0 if _try_start(network, traffic, routes, row, physics, rules) else all_lanes
        elif trip.depart_s > traffic.region[0].tick:
            break
        elif trip.entry_lanes & all_lanes and not trip.entry_lanes & all_lanes & ~full:
            found_full = full
        else:
            found_full = _try_enter(network, traffic, routes, row, full, physics, rules)
        if row == last_held:
            last_held = NOTHING
        if found_full:
            before, full, wanted = row, found_full, wanted | (trip.entry_lanes & all_lanes or all_lanes)
            if last_held != NOTHING and not queue.held_lanes & ~full:  # so a long queue isn't walked in every tick
                before, trip, wanted = last_held, routes.trips[last_held], wanted | queue.held_lanes
                last_held = NOTHING
        elif before == NOTHING:
            queue.first_waiting = trip.next_waiting
        else:
            routes.trips[before].next_waiting = trip.next_waiting
            queue.last_waiting = before if queue.last_waiting == row else queue.last_waiting
        row = trip.next_waiting
    queue.last_held, queue.held_lanes = before, wanted


@phase
def _try_enter(
    network: Network, traffic: Traffic, routes: Routes, row: int, full: int, physics: Physics, rules: Rules
) -> int:
    """Start a trip by the rules of its `ends`. Returns what `enter` does."""
    region, trip = traffic.region[0], routes.trips[row]
    car = traffic.newcomers[region.newcomers]
    car.trip, car.row, car.vehicle_type = trip.number, row, trip.vehicle_type
    car.length_m, car.speed_factor = physics_of(traffic, car).length_m, routes.ends[trip.ends].speed_factor
    full = enter(network, traffic, routes, car, full, physics, rules)
    if not full:
        claim, movement = car.claim, car.movement
        region.newcomers, trip.start_tick = region.newcomers + 1, region.tick + 1
        start_trip(network, traffic, routes, car, rules)
        trip.distance_m += car.speed_mps  # it has driven through this tick
        if claim != Claim.NONE:
            car.claim, car.movement = claim, movement
            mark_committed(network, traffic, car, network.lanes[car.lane], physics)
    return full


@phase
def start_trip(network: Network, traffic: Traffic, routes: Routes, car: Record, rules: Rules) -> None:
    """Make a vehicle of a slot that has its trip, lane and position."""
    trip = routes.trips[car.row]
    trip.status, trip.distance_m = Status.DRIVING, -car.position_m
    car.memory, car.vehicle_type = trip.group << MEMORY_BITS, trip.vehicle_type
    totals_for(traffic, car).driving += 1
    car.kind, car.claim, car.indicating = Body.VEHICLE, Claim.NONE, Side.NONE
    own = physics_of(traffic, car)
    car.length_m, car.speed_factor = own.length_m, speed_factor(car.trip, own.speed_spread, rules.seed)
    if trip.ends != NOTHING:
        car.speed_factor = routes.ends[trip.ends].speed_factor
    car.came_by = NOTHING
    car.until_tick = car.halt = car.action = car.source = 0
    enter_road(network, routes, car)


@kernel
def starting_speed(
    lane: Record, trip: int, front_m: float, gap_m: float, leader_mps: float, physics: Physics, rules: Rules
) -> float:
    """The fastest speed from which a new vehicle can brake for its leader and for the stop line."""
    desired_mps = min(lane.limit_mps * speed_factor(trip, physics.speed_spread, rules.seed), physics.top_mps)
    return float(
        min(desired_mps, safe_speed(gap_m, leader_mps, physics), stopping_speed(lane.length_m - front_m, physics))
    )


@kernel
def _queue_due_trips(traffic: Traffic, routes: Routes, rules: Rules) -> None:
    region = traffic.region[0]
    while region.next_row < len(routes.trips) and routes.trips[region.next_row].depart_s < region.tick + 1:
        index = region.next_row
        region.next_row += 1
        trip = routes.trips[index]
        if region.number == 0:
            totals = traffic.totals[trip.group]
            totals.requested += 1
            totals.rejected += trip.road == NOTHING and trip.walk == NOTHING
        if trip.walk != NOTHING and region.first_junction <= trip.origin < region.end_junction:
            start_walk(traffic, routes, index, rules)
        enqueue_trip(traffic, routes, index)


@kernel
def enqueue_trip(traffic: Traffic, routes: Routes, row: int) -> None:
    """Add a trip to the queue for its first road, if that road is in this region."""
    region, trip = traffic.region[0], routes.trips[row]
    if region.first_road <= trip.road < region.end_road:
        queue = routes.origins[trip.road]
        if queue.first_waiting == NOTHING:
            queue.first_waiting, queue.last_held = row, NOTHING
            traffic.busy_origins[region.busy_origins] = trip.road
            region.busy_origins += 1
        else:
            routes.trips[queue.last_waiting].next_waiting = row
        queue.last_waiting, trip.next_waiting = row, NOTHING


@kernel
def _best_lane(network: Network, traffic: Traffic, trip: Record) -> int:
    """The lane with most room, of those that suit the route. Buses prefer a bus lane, and others avoid it."""
    road = network.roads[trip.road]
    best, most_m = road.first_lane, -2 * LAST_RESORT_M
    vehicle_type = traffic.vehicle_types[trip.vehicle_type]
    for index in range(road.first_lane, road.first_lane + road.lane_count):
        lane, suits = network.lanes[index], True
        if has_route(trip):
            movement = route_movement(lane, trip)
            if len(network.closed_to):
                movement = movement_open_to(network, movement, vehicle_type.vehicle_class)
            suits = network.movements[movement].lawful_side == Side.NONE
        is_last_resort = lane.closed_to & vehicle_type.vehicle_class != 0
        is_last_resort |= vehicle_type.road_user == RoadUser.BUS and not lane.is_bus_lane
        room_m = traffic.lanes[index].tail_m - LAST_RESORT_M * is_last_resort
        if suits and room_m > most_m:
            best, most_m = index, room_m
    return int(best)


@kernel
def _try_start(network: Network, traffic: Traffic, routes: Routes, index: int, physics: Physics, rules: Rules) -> bool:
    region, trip = traffic.region[0], routes.trips[index]
    best = _best_lane(network, traffic, trip)
    lane, state = network.lanes[best], traffic.lanes[best]
    own = physics_in(traffic.vehicle_types[trip.vehicle_type])
    front_m = min(own.length_m, lane.length_m)
    if state.tail_m - front_m < own.min_gap_m:
        return False
    if state.promised_m and lacks_room(network, traffic, best, own.length_m, Room.FOR_ONE.value, physics):
        return False  # it would leave a vehicle that is already committed stranded in the junction
    speed_mps = starting_speed(lane, trip.number, front_m, state.tail_m - front_m, state.tail_mps, own, rules)
    speed_mps *= not traffic.vehicle_types[trip.vehicle_type].starts_standing
    # To those behind, it is as if it drove to its place during this tick.
    rear_now_m = front_m - own.length_m - speed_mps
    if not can_follow(state.incoming_mps, state.incoming_m + rear_now_m, speed_mps, physics):
        return False
    state.tail_m, state.tail_mps = rear_now_m, speed_mps

    car = traffic.newcomers[region.newcomers]
    region.newcomers += 1
    car.trip, car.row = trip.number, index
    car.lane, car.position_m, car.speed_mps = best, front_m, speed_mps
    trip.start_tick = region.tick + 1
    start_trip(network, traffic, routes, car, rules)
    return True
