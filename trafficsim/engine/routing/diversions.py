"""Finding new routes when roads close or open, to everyone or to some plates."""

from trafficsim.engine.jit.codes import ALL_PLATES, FAR_M, NOTHING, Barring, Body, Claim, Status
from trafficsim.engine.jit.kernel import Record, entry_point, kernel, phase
from trafficsim.engine.network.graph import Network
from trafficsim.engine.routing.planning import (
    NEAR_MS,
    drop_barred_route,
    drop_given_roads,
    enter_road,
    meets_bar,
    plan_route,
)
from trafficsim.engine.routing.search import is_closed
from trafficsim.engine.state import Concern, Routes, Traffic
from trafficsim.engine.trips.departures import enqueue_trip


@entry_point
def divert_vehicles(network: Network, traffic: Traffic, routes: Routes) -> None:
    """Reroute every vehicle whose route meets a bar. A vehicle with a claim plans again beyond its junction."""
    for slot in range(traffic.regions[-1].end_slot):
        car = traffic.bodies[slot]
        if car.kind != Body.VEHICLE or car.arriving:
            continue
        trip = routes.trips[car.row]
        trip.signs_seen |= routes.router.junction_signs[network.lanes[car.lane].junction]
        if meets_bar(routes, trip, network.lanes[car.lane].road):
            drop_barred_route(trip)
            follow_new_route(network, traffic, routes, slot)


@entry_point
def follow_given_route(network: Network, traffic: Traffic, routes: Routes, slot: int) -> None:
    routes.trips[traffic.bodies[slot].row].was_diverted = False
    follow_new_route(network, traffic, routes, slot)


@phase
def follow_new_route(network: Network, traffic: Traffic, routes: Routes, slot: int) -> None:
    car = traffic.bodies[slot]
    if car.claim == Claim.NONE:
        enter_road(network, routes, car)
        is_blocked = traffic.lane_contents[car.lane].has_blockage
        traffic.sight.concerns[slot] = car.concerns | is_blocked * Concern.MAY_NEED_LANE.value
        traffic.plans.hold_m[slot] += car.arriving * FAR_M


@entry_point
def divert_trips(network: Network, traffic: Traffic, routes: Routes, first: int, end: int) -> None:
    """Reroute or cancel the waiting trips that meet a bar. If any may be queuing, call `queue_again` next."""
    for row in range(first, end):
        trip = routes.trips[row]
        if trip.status != Status.WAITING or trip.walk != NOTHING:
            continue
        trip.signs_seen |= routes.router.junction_signs[trip.origin]
        if _starts_in_zone(routes, trip):
            trip.road = NOTHING
        elif is_closed(routes.router, trip.road, trip.plate, trip.signs_seen) or meets_bar(routes, trip, trip.road):
            drop_given_roads(routes, trip)
            trip.road, _ = plan_route(network, routes, trip, NOTHING, True, NEAR_MS, trip.plate)
        if trip.road == NOTHING:
            trip.status, trip.barring = Status.REJECTED, Barring.CANCELLED
            traffic.totals[trip.group].rejected += row < traffic.region[0].next_row  # or else, when it is due


@entry_point
def queue_again(traffic: Traffic, routes: Routes) -> None:
    """Rebuild one region's queues of trips that are waiting to start."""
    region = traffic.region[0]
    for road in traffic.busy_origins[: region.busy_origins]:
        routes.origins[road].first_waiting = NOTHING
    region.busy_origins = 0
    for row in range(region.next_row):
        if routes.trips[row].status == Status.WAITING:
            enqueue_trip(traffic, routes, row)


@kernel
def _starts_in_zone(routes: Routes, trip: Record) -> bool:
    """Whether a plate rule bars the trip from the roads into its origin. A road closed to all doesn't count."""
    router, is_barred_here = routes.router, False
    for plates in router.bars[router.first_roads_in[trip.origin] : router.first_roads_in[trip.origin + 1]]:
        is_barred_here |= plates & trip.plate != 0 and plates != ALL_PLATES
    return is_barred_here
