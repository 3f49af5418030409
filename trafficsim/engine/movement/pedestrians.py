"""Pedestrians: what they perceive, and how they walk. One who is at a crossing belongs to its junction's region."""

from trafficsim.engine.decisions.memory import cause_to_stop, remember
from trafficsim.engine.decisions.watchdog import count_stall, count_veto, count_violation
from trafficsim.engine.jit import codes
from trafficsim.engine.jit.codes import NOTHING, Action, Body, Cause, Claim, Kind, Signal, Source, Status, Turn
from trafficsim.engine.jit.kernel import Record, kernel, phase
from trafficsim.engine.jit.random import speed_factor
from trafficsim.engine.jit.worklist import note_if
from trafficsim.engine.junctions.crossings import END, PAVEMENT_M, START, from_centre_m, has_traffic, walk_signal
from trafficsim.engine.junctions.right_of_way import use_junction
from trafficsim.engine.junctions.signals import lets_go
from trafficsim.engine.movement.halts import REMEMBERED, STANDING_S, end_wait, halts, stalled_s
from trafficsim.engine.network.graph import Network
from trafficsim.engine.perception.situation import BIT, MASK, MEMORY_BITS
from trafficsim.engine.state import Routes, Rules, Traffic
from trafficsim.engine.trips.groups import totals_for
from trafficsim.engine.trips.vehicle_types import physics_of

BODY_M = 0.5  # a pedestrian has left a half once it is this far past the edge


@kernel
def way_of(routes: Routes, slot: int) -> Record:
    pavements = routes.pavements
    return pavements.ways[pavements.legs[pavements.walks[slot].leg]]


@phase
def start_walk(traffic: Traffic, routes: Routes, row: int, rules: Rules) -> None:
    """Start a pedestrian's trip. The pedestrian appears when the tick ends."""
    trip, region = routes.trips[row], traffic.region[0]
    walker = traffic.bodies[trip.walk]
    trip.status, trip.start_tick = Status.DRIVING, region.tick + 1
    walker.kind, walker.trip, walker.row, walker.memory = Body.WALKER, trip.number, row, trip.group << MEMORY_BITS
    walker.vehicle_type = trip.vehicle_type
    own = physics_of(traffic, walker)
    walker.length_m, walker.speed_factor = own.length_m, speed_factor(trip.number, own.speed_spread, rules.seed)
    walker.speed_mps = own.top_mps * walker.speed_factor
    totals_for(traffic, walker).driving += 1
    region.walking = note_if(True, trip.walk, traffic.walking, region.walking)


@phase
def perceive_on_foot(network: Network, traffic: Traffic, routes: Routes) -> None:
    """Give pedestrians their situations. This runs first, since vehicles see what it notes at crossings."""
    region, pavements = traffic.region[0], routes.pavements
    for slot in traffic.walking[: region.walking]:
        walker, way = traffic.bodies[slot], way_of(routes, slot)
        if walker.kind != Body.WALKER:
            continue
        if walker.claim != Claim.NONE:
            _occupy_halves(network, routes, way, walker.position_m, region.tick)
            continue
        facts = codes.RoadUser.PEDESTRIAN.value * BIT.road_user | (walker.speed_mps >= codes.STANDING_MPS) * BIT.moving
        if way.junction == NOTHING:
            facts |= Kind.PAVEMENT.value * BIT.kind
        else:
            signal = walk_signal(network, traffic, way)
            facts |= Kind.KERB.value * BIT.kind | signal.value * BIT.signal
            facts |= Turn.FORWARD.value * (BIT.route | BIT.lane_exit)
            facts |= (signal != Signal.RED and has_traffic(network, traffic, way)) * BIT.junction_busy
            if lets_go(signal) and stalled_s(walker) == 0:  # drivers don't wait for one who lets a chance go by
                pavements.halves[way.road_in, END].waited_tick = region.tick
                pavements.halves[way.road_out, START].waited_tick = region.tick
            if way.signal_group != NOTHING:
                use_junction(traffic, way.junction).buttons |= 1 << way.signal_group
        traffic.plans.situation[slot], traffic.sight.memory[slot] = facts, walker.memory
        region.deciders = note_if(True, slot, traffic.deciders, region.deciders)


@kernel
def _occupy_halves(network: Network, routes: Routes, way: Record, position_m: float, tick: int) -> None:
    over_in, over_out = routes.pavements.halves[way.road_in, END], routes.pavements.halves[way.road_out, START]
    first, second = (over_in, over_out) if way.starts_over_road_in else (over_out, over_in)
    if from_centre_m(network, way, position_m) < BODY_M:
        first.walked_tick = tick
    if position_m < way.length_m - PAVEMENT_M + BODY_M:
        second.walked_tick = tick


@phase
def precheck_on_foot(network: Network, traffic: Traffic, routes: Routes, rules: Rules) -> None:
    """Check each pedestrian's action. This runs before arbitration, so a pedestrian wins a tie."""
    region, pavements = traffic.region[0], routes.pavements
    for slot in traffic.walking[: region.walking]:
        walker, way, situation = traffic.bodies[slot], way_of(routes, slot), traffic.plans.situation[slot]
        if walker.kind != Body.WALKER or walker.claim != Claim.NONE:
            continue
        steps_out = walker.action == Action.FORWARD and way.junction != NOTHING
        vetoed = not (walker.action == Action.FORWARD or halts(walker.action))  # nowhere else can be walked to
        if vetoed or (steps_out and rules.shield and has_traffic(network, traffic, way)):
            walker.action, vetoed = Action.STOP, True
        elif steps_out:
            walker.claim = Claim.THROUGH
            pavements.halves[way.road_in, END].stepped_tick = region.tick
            pavements.halves[way.road_out, START].stepped_tick = region.tick
            totals_for(traffic, walker).crossings += 1
            if situation & MASK.signal == Signal.RED.value * BIT.signal:
                count_violation(traffic, routes, walker, codes.Violation.RED_LIGHT, rules)
        if not situation & MASK.moving:
            if halts(walker.action) and not walker.halt & REMEMBERED:
                walker.halt |= REMEMBERED
                remember(routes, walker, Action.STOP, Cause.VETO if vetoed else cause_to_stop(situation), rules)
            count_stall(traffic, slot, rules)
        if vetoed:
            count_veto(traffic, routes, slot, rules)


@phase
def walk(traffic: Traffic, routes: Routes) -> None:
    region, walking, still_out = traffic.region[0], traffic.walking, 0
    for slot in walking[: region.walking]:
        walker = traffic.bodies[slot]
        if walker.kind == Body.WALKER and routes.trips[walker.row].start_tick <= region.tick:
            _step(traffic, routes, slot)
        traffic.moved[slot] = walker
        if walker.kind == Body.WALKER and len(traffic.regions) > 1 and _is_elsewhere(region, way_of(routes, slot)):
            region.walked_off = note_if(True, slot, traffic.walked_off[region.number], region.walked_off)
        else:
            still_out = note_if(walker.kind == Body.WALKER, slot, walking, still_out)
    region.walking = still_out


@phase
def take_over_walkers(traffic: Traffic, routes: Routes) -> None:
    """List those who have come to this region's crossings. The list stays in order of trip, as with one region."""
    region, walking = traffic.region[0], traffic.walking
    for other in traffic.regions:
        for slot in traffic.walked_off[other.number, : other.walked_off]:
            if not _is_elsewhere(region, way_of(routes, slot)):
                place, region.walking = region.walking, region.walking + 1
                while place and traffic.bodies[walking[place - 1]].trip > traffic.bodies[slot].trip:
                    walking[place], place = walking[place - 1], place - 1
                walking[place] = slot


@kernel
def _is_elsewhere(region: Record, way: Record) -> bool:
    return bool(
        (way.junction != NOTHING) & ((way.junction < region.first_junction) | (way.junction >= region.end_junction))
    )


@kernel
def _step(traffic: Traffic, routes: Routes, slot: int) -> None:
    """Move a pedestrian for one tick. It stops at a kerb, where it must decide."""
    walker, progress = traffic.bodies[slot], routes.pavements.walks[slot]
    trip, totals = routes.trips[walker.row], totals_for(traffic, walker)
    goes = walker.action == Action.FORWARD
    walker.speed_mps = left_m = goes * physics_of(traffic, walker).top_mps * walker.speed_factor
    while left_m:
        way = way_of(routes, slot)
        if way.junction != NOTHING and walker.claim == Claim.NONE:
            break
        if walker.position_m + left_m < way.length_m:
            walker.position_m, left_m = walker.position_m + left_m, 0.0
            break
        left_m -= way.length_m - walker.position_m
        trip.distance_m += way.length_m
        walker.position_m, walker.claim = 0.0, Claim.NONE
        if progress.leg + 1 == progress.end_leg:
            walker.kind, walker.position_m = Body.GONE, way.length_m
            trip.status, trip.end_tick = Status.ARRIVED, traffic.region[0].tick + 1
            totals.driving, totals.arrived = totals.driving - 1, totals.arrived + 1
            break
        progress.leg += 1
    if goes:
        end_wait(walker, trip)
    walker.halt = (walker.halt + STANDING_S) * (not goes)
    totals.ledger_ticks[walker.source] += 1
    totals.ledger_mm[walker.source] += int(1000 * (walker.speed_mps - left_m) + 0.5)
    trip.fallback_ticks += walker.source > Source.CACHE and walker.source != Source.SHIELD
