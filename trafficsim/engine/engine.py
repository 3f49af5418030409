"""The engine as Python sees it: this allocates the arrays, and the kernels do the work."""

import hashlib
from dataclasses import dataclass, field

import numpy as np

from trafficsim.engine import state
from trafficsim.engine.codes import NOTHING, Body, Status, Urgency
from trafficsim.engine.kernel import Array, Records, record
from trafficsim.engine.network import MOST_EXITS, City, Network
from trafficsim.engine.routing import plan_trips
from trafficsim.engine.state import Physics, Plans, Routes, Rules, Sight, Traffic
from trafficsim.engine.table import UNSEEN, grown, new_table
from trafficsim.engine.tick import advance

REVISION = 1  # goes up whenever the same trips and answers would give another state hash
FIRST_TABLE_SIZE = 4096
TRIPS_PLANNED_AT_ONCE = 2000  # Ctrl-C is only heard between kernel calls
CLOSING_M = 20.0  # obstacles this close together in every lane leave no way through

PLACE = record(lane=np.int32, position_m=np.float64, length_m=np.float64)


@dataclass(frozen=True)
class Trips:
    """Sorted by departure. The first `len(under_way)` start on the road, at those places."""

    depart_s: Array
    origins: Array
    stop_counts: Array
    stops: Array  # each trip's junctions to pass and then its destination, end to end
    under_way: Records = field(default_factory=lambda: np.zeros(0, PLACE))


class Engine:
    """Call `advance`; while it returns False, answer what is unanswered and call it again."""

    def __init__(
        self, city: City, trips: Trips, obstacles: Records, physics: Physics, rules: Rules, ticks: int
    ) -> None:
        self.city, self.physics, self.rules = city, physics, rules
        self.traffic = _empty_traffic(city.network, len(trips.depart_s) + len(obstacles) + 1)
        self.routes = _unplanned_routes(city.network, trips, obstacles, rules.seed)
        self.table = new_table(FIRST_TABLE_SIZE)
        self.history = np.zeros(ticks, state.TOTALS)
        self.clock = self.traffic.clock[0]
        self.clock["entries"] = self.clock["answered"] = UNSEEN + 1
        for first in range(0, len(trips.depart_s), TRIPS_PLANNED_AT_ONCE):
            end = min(first + TRIPS_PLANNED_AT_ONCE, len(trips.depart_s))
            plan_trips(city.network, self.routes, self.traffic.clock, first, end)
        self._place(trips.under_way, obstacles)
        self.advance(0)

    @property
    def tick(self) -> int:
        return int(self.clock["tick"])

    @property
    def totals(self) -> Records:
        return self.traffic.totals[0]

    @property
    def bodies(self) -> Records:
        return self.traffic.bodies[: self.clock["bodies"]]

    @property
    def trips(self) -> Records:
        """Those due so far."""
        return self.routes.trips[: self.totals["requested"]]

    @property
    def entries(self) -> Records:
        """The situations met so far."""
        return self.table.entries[UNSEEN + 1 : self.clock["entries"]]

    @property
    def answers(self) -> Records:
        """The driver's answer to each of `entries`."""
        return self.table.answers[UNSEEN + 1 : self.clock["entries"]]

    @property
    def unanswered(self) -> slice:
        """The table's entries that need an answer and a fallback."""
        return slice(int(self.clock["answered"]), int(self.clock["entries"]))

    def mark_answered(self) -> None:
        self.clock["answered"], self.clock["asking"] = self.clock["entries"], False

    def deciding_slots(self, least: Urgency = Urgency.DUE) -> Array:
        """Mid-tick, the vehicles that need an action at least this urgently."""
        slots = self.traffic.deciders[: self.clock["deciders"]]
        return slots[self.traffic.plans.urgency[slots] >= least] if self.rules.timed else slots

    def advance(self, until_tick: int) -> bool:
        """Whether it got there."""
        until_tick = min(until_tick, len(self.history))
        while True:
            advance(
                self.city.network,
                self.traffic,
                self.routes,
                self.table,
                self.history,
                self.physics,
                self.rules,
                until_tick,
            )
            if not self.clock["table_full"]:
                return self.tick >= until_tick
            self.table = grown(self.table)

    def state_hash(self) -> str:
        """A digest of where everything is and how each trip stands, but not of who decided."""
        digest = hashlib.sha256(str(self.tick).encode())
        for name in ("trip", "kind", "lane", "position_m", "speed_mps"):
            digest.update(self.bodies[name].tobytes())
        for name in ("status", "start_tick", "end_tick", "distance_m"):
            digest.update(self.trips[name].tobytes())
        return digest.hexdigest()[:32]

    def _place(self, under_way: Records, obstacles: Records) -> None:
        trips = self.routes.trips[: len(under_way)]
        routed = np.flatnonzero(trips["status"] != Status.REJECTED)
        self.totals["requested"], self.totals["rejected"] = len(trips), len(trips) - len(routed)
        trips["start_tick"][routed] = 0
        limits_mps = self.city.network.lanes["limit_mps"][under_way["lane"]]
        trips["free_flow_s"] -= under_way["position_m"] / limits_mps

        places = np.concatenate([under_way[routed], obstacles], dtype=PLACE)
        bodies = self.traffic.moved[: len(places)]
        for name in ("lane", "position_m", "length_m"):
            bodies[name] = places[name]
        bodies["trip"] = bodies["movement"] = bodies["came_by"] = NOTHING
        bodies["trip"][: len(routed)] = routed
        bodies["kind"][len(routed) :] = Body.OBSTACLE
        self.clock["newcomers"] = len(places)


def _empty_traffic(network: Network, slots: int) -> Traffic:
    """There is a slot for every trip, but the system only commits the pages that get used. One slot is spare."""
    traffic = Traffic(
        clock=np.zeros(1, state.CLOCK),
        totals=np.zeros(1, state.TOTALS),
        bodies=np.zeros(slots, state.BODY),
        moved=np.zeros(slots, state.BODY),
        sight=Sight._make(np.zeros(slots, dtype) for dtype in 6 * [np.float64] + 3 * [np.int64]),
        plans=Plans._make(np.zeros(slots, dtype) for dtype in (np.int64, np.float64, np.float64, np.uint8)),
        orders=np.zeros(slots, state.CHOICE),
        deciders=np.zeros(slots, np.uint32),
        crossers=np.zeros(slots, np.uint32),
        joiners=np.zeros(slots, np.uint32),
        worklists=np.zeros((3, slots), np.uint32),
        requests=np.zeros(slots, state.REQUEST),
        occupants=np.zeros(2 * slots, state.OCCUPANT),
        lanes=np.zeros(len(network.lanes), state.LANE_STATE),
        movements=np.zeros(len(network.movements), state.MOVEMENT_STATE),
        junctions=np.zeros(len(network.junctions), state.JUNCTION_STATE),
        busy_origins=np.zeros(len(network.roads), np.int32),
    )
    traffic.movements["claimed_tick"] = traffic.movements["clearing_tick"] = NOTHING
    traffic.junctions["phase"] = NOTHING
    return traffic


def _unplanned_routes(network: Network, demand: Trips, obstacles: Records, seed: int) -> Routes:
    trips = np.zeros(len(demand.depart_s), state.TRIP)
    trips["depart_s"], trips["origin"] = demand.depart_s, demand.origins
    trips["last_stop"] = np.cumsum(demand.stop_counts) - 1
    trips["next_stop"] = trips["last_stop"] + 1 - demand.stop_counts
    trips["road"] = trips["start_tick"] = trips["end_tick"] = NOTHING
    trips["road"][: len(demand.under_way)] = network.lanes["road"][demand.under_way["lane"]]

    roads = np.zeros(len(network.roads), state.ROAD_STATE)
    roads["first_waiting"] = NOTHING
    roads["closed"][_closed_roads(network, obstacles)] = True
    frontier = np.zeros(network.roads["exit_count"].sum() + MOST_EXITS, state.FRONTIER)
    exits_taken = np.zeros(len(roads), np.int64)
    return Routes(trips, demand.stops.astype(np.int32), roads, frontier, exits_taken, _top_speed_mps(network), seed)


def _closed_roads(network: Network, obstacles: Records) -> list[int]:
    roads = network.lanes["road"][obstacles["lane"]]
    rears_m = obstacles["position_m"] - obstacles["length_m"]
    closed = []
    for road, rear_m in zip(roads, rears_m, strict=True):
        level = (roads == road) & (rears_m <= rear_m) & (obstacles["position_m"] > rear_m - CLOSING_M)
        if len(set(obstacles["lane"][level])) == network.roads["lane_count"][road]:
            closed.append(int(road))
    return closed


def _top_speed_mps(network: Network) -> float:
    """Cutting a corner can beat the speed limit as the crow flies, and A* must never overestimate."""
    movements, junctions = network.movements, network.junctions
    lanes = network.lanes[movements["to_lane"]]
    centres_m = junctions["x_m"] + 1j * junctions["y_m"]
    spans_m = np.abs(centres_m[network.roads["end"]] - centres_m[network.roads["start"]])[lanes["road"]]
    times_s = movements["length_m"] / movements["limit_mps"] + lanes["length_m"] / lanes["limit_mps"]
    return float(np.max(spans_m / times_s, initial=1.0))
