"""Builds the engine's lane graph from a folded map."""

from collections.abc import Mapping, Sequence

import numpy as np

from trafficsim.engine.jit.codes import NOTHING, Room, Side, Turn
from trafficsim.engine.jit.kernel import Array, Records, aligned_zeros
from trafficsim.engine.network.builder import SignalPlan, share_out_phases, starts
from trafficsim.engine.network.graph import CONFLICT, JUNCTION, LANE, MOST_EXITS, MOVEMENT, ROAD, City, Network, rounded
from trafficsim.engine.network.junction_layout import CLEARANCE_M
from trafficsim.engine.network.map_details import MapDetails, Polylines
from trafficsim.engine.network.permissions import CARS_AND_BUSES, VehicleClass
from trafficsim.engine.perception.situation import BIT
from trafficsim.maps.conflicts import JunctionConflicts, find_conflicts
from trafficsim.maps.driving import MapRulesBuilder
from trafficsim.maps.folding import SHORTEST_ROAD_M, FoldedMap
from trafficsim.maps.paths import JunctionPath, paths_through
from trafficsim.maps.raw_map import RawMap, Road
from trafficsim.maps.signal_settings import JunctionSettings
from trafficsim.maps.signals import JunctionSignals, junction_signals
from trafficsim.revisions import Corrections

SHORT_OF_CONFLICT_M = 0.25
QUEUE_M = 30.0  # a few vehicles fill a shorter road
_PRIORITY_RANK = 4


def build_map(
    folded: FoldedMap,
    settings: Sequence[JunctionSettings],
    begin_s: float,
    limits_mps: Mapping[str, float],
    corrections: Corrections,
) -> tuple[City, int]:
    """The city, and how many of its signal programs were generated. `limits_mps` lowers the limits of some roads."""
    raw = folded.raw
    names = [name for junction in folded.junctions for name in junction.roads_in]
    plans = [raw.roads[name] for name in names]
    roads = _roads(folded, plans)
    lanes = _lanes(raw, plans, roads, [limits_mps.get(name, np.inf) for name in names])
    first_lanes = dict(zip(names, roads["first_lane"].tolist(), strict=True))

    movements, conflicts, movement_lines, signals = [np.zeros(0, MOVEMENT)], [np.zeros(0, CONFLICT)], [], {}
    conflict_count, generated, closures = 0, 0, list[int]()
    rules = MapRulesBuilder(raw, first_lanes, corrections)
    for number, junction in enumerate(folded.junctions):
        if paths := paths_through(raw, junction):
            lights = junction_signals(raw, junction, paths, settings[number], begin_s)
            found = find_conflicts(raw, paths, lights.sequences, corrections)
            movements.append(own := _movements(raw, paths, lights, found, first_lanes))
            rules.add_approaches(paths, found, own)
            rules.add_lights(number, paths, lights)
            if corrections.shared_waiting_points:
                _share_waiting_points(own)
            own["first_conflict"] += conflict_count
            np.maximum.at(lanes["fork_m"], own["from_lane"], found.forks_m)
            conflicts.append(found.conflicts)
            movement_lines += [path.line_m for path in paths]
            closures += [path.closed_to for path in paths]
            signals[number] = lights.plan
            conflict_count, generated = conflict_count + len(found.conflicts), generated + lights.is_generated
    all_movements = np.concatenate(movements, out=aligned_zeros(len(movement_lines), MOVEMENT))
    _join(roads, lanes, all_movements, closed_to := np.array(closures, np.uint32))

    junctions = _junctions(folded, roads, lanes)
    phases = share_out_phases(junctions, SignalPlan(()), signals)
    exits = np.argsort(roads["start"], kind="stable").astype(np.int32)
    all_conflicts = np.concatenate(conflicts, dtype=CONFLICT)
    map_rules = rules.finish(len(junctions), lanes, all_movements)
    network = Network(junctions, phases, roads, lanes, all_movements, all_conflicts, exits, closed_to, map_rules)
    lane_lines = [lane.line_m for plan in plans for lane in plan.lanes]
    ends_m = np.array([line_m[[0, -1]] for line_m in lane_lines])
    lines = Polylines.of(lane_lines)
    map_details = MapDetails(
        names,
        [plan.street for plan in plans],
        lines,
        Polylines.of(movement_lines),
        {node: number for node, number in folded.junction_of.items() if node != folded.junctions[number].name},
        folded.inner_roads,
        raw.keeps_left,
        raw.projection,
        np.stack(raw.projection.degrees(lines.points_m), axis=1) if raw.projection else None,
    )
    city = City(network, [each.name for each in folded.junctions], np.stack([ends_m.real, ends_m.imag], 2), map_details)
    return city, generated


def _roads(folded: FoldedMap, plans: list[Road]) -> Records:
    roads = np.zeros(len(plans), ROAD)
    roads["start"] = [folded.junction_of[plan.start] for plan in plans]
    roads["end"] = [folded.junction_of[plan.end] for plan in plans]
    roads["lane_count"] = [len(plan.lanes) for plan in plans]
    roads["first_lane"] = starts(roads["lane_count"])
    for name in ("closed_to", "is_roundabout", "is_access_only"):
        roads[name] = [getattr(plan, name) for plan in plans]
    return roads


def _lanes(raw: RawMap, plans: list[Road], roads: Records, lower_mps: list[float]) -> Records:
    """The lane records. No file tells where its lines are solid, so none is."""
    road = np.repeat(np.arange(len(roads)), roads["lane_count"])
    index, lanes = np.arange(len(road)) - roads["first_lane"][road], aligned_zeros(len(road), LANE)
    lanes["length_m"] = lanes["solid_from_m"] = rounded([max(plan.length_m, SHORTEST_ROAD_M) for plan in plans])[road]
    lanes["limit_mps"] = np.minimum([plan.limit_mps for plan in plans], lower_mps)[road]
    lanes["road"], lanes["junction"], lanes["fork_m"] = road, roads["end"][road], CLEARANCE_M
    lanes["lanes_left"], lanes["lanes_right"] = roads["lane_count"][road] - 1 - index, index
    lanes["facts"] = (lanes["lanes_left"] > 0) * BIT.lane_left | (lanes["lanes_right"] > 0) * BIT.lane_right
    closed_to = np.array([lane.closed_to for plan in plans for lane in plan.lanes], np.uint32)
    lanes["closed_to"] = closed_to & ~roads["closed_to"][road]
    is_for_buses = lanes["closed_to"] & CARS_AND_BUSES.value == VehicleClass.PASSENGER.value
    is_for_buses &= roads["closed_to"][road] & VehicleClass.BUS.value == 0
    lanes["is_bus_lane"] = is_for_buses & (lanes["lanes_left" if raw.keeps_left else "lanes_right"] == 0)
    return lanes


def _movements(
    raw: RawMap, paths: list[JunctionPath], lights: JunctionSignals, found: JunctionConflicts, firsts: dict[str, int]
) -> Records:
    """One junction's movement records. `firsts` has each road's first lane."""
    movements = np.zeros(len(paths), MOVEMENT)
    for name in ("length_m", "limit_mps", "way", "turn", "lawful_side"):
        movements[name] = [getattr(path, name) for path in paths]
    movements["from_lane"] = [firsts[path.road] + path.lane for path in paths]
    movements["to_lane"] = [firsts[path.onward[0]] + path.onward[1] for path in paths]
    movements["signal_group"], movements["bit"] = lights.groups, 1 << np.arange(len(paths)) % 63
    movements["first_conflict"], movements["conflict_count"] = starts(found.counts), found.counts
    lawful = {(path.road, path.lane, path.way) for path in paths if path.is_lawful}
    movements["lawful_on_left"] = [(path.road, path.lane + 1, path.way) in lawful for path in paths]
    movements["lawful_on_right"] = [(path.road, path.lane - 1, path.way) in lawful for path in paths]
    for index, (path, movement) in enumerate(zip(paths, movements, strict=True)):
        own = found.conflicts[movement["first_conflict"] :][: found.counts[index]]
        others = index + own["other"]
        movement["foes"], movement["yields"] = np.bitwise_or.reduce(movements["bit"][others]), own["gives_way"].any()
        movement["room"] = _room(raw, path, [paths[other] for other in others])
        if path.is_lawful:
            turn_rank = 3 if path.turn == Turn.FORWARD else 1 if path.crosses_traffic(raw.keeps_left) else 2
            movement["rank"] = turn_rank + _PRIORITY_RANK * (not movement["yields"])
            if (shown := lights.sequences[index]) and movement["yields"] and path.crosses_traffic(raw.keeps_left):
                is_live = [_go_together(paths[other], lights.sequences[other], shown) for other in others]
                movement["wait_m"] = max(own["enter_m"][is_live | own["gives_way"]].min() - SHORT_OF_CONFLICT_M, 0)
    return movements


def _share_waiting_points(movements: Records) -> None:
    """Gives a lane's ways to one exit the nearest of their waiting points.

    Otherwise one vehicle could claim its way through from behind another that still waits, and so hold up the very
    traffic that the first is waiting for.
    """
    waiting = np.flatnonzero(movements["wait_m"] > 0)
    _, exits = np.unique(movements["from_lane"][waiting] * MOST_EXITS + movements["way"][waiting], return_inverse=True)
    nearest_m = np.full(len(waiting), np.inf)
    np.minimum.at(nearest_m, exits, movements["wait_m"][waiting])
    movements["wait_m"][waiting] = nearest_m[exits]


def _go_together(other: JunctionPath, its_sequence: str, own_sequence: str) -> bool:
    """Whether two paths ever move in the same phase, so that a waiting vehicle must keep clear of the other."""
    is_going = (own != "r" and its != "r" for own, its in zip(own_sequence, its_sequence or own_sequence, strict=True))
    return other.is_lawful and any(is_going)


def _room(raw: RawMap, path: JunctionPath, foes: list[JunctionPath]) -> Room:
    if raw.roads[path.onward[0]].is_roundabout and not raw.roads[path.road].is_roundabout:
        return Room.FOR_TWO
    is_in_the_way = any(foe.is_lawful and foe.road != path.road for foe in foes)
    return Room.UNLESS_FLOWING if is_in_the_way else Room.NONE


def _join(roads: Records, lanes: Records, movements: Records, closed_to: Array) -> None:
    """Fill in what the roads and lanes know of their movements, and the other way round."""
    movements["limit_mps"] = np.minimum(movements["limit_mps"], lanes["limit_mps"][movements["to_lane"]])
    lanes["first_movement"] = np.searchsorted(movements["from_lane"], np.arange(len(lanes)))
    np.maximum.at(roads["exit_count"], lanes["road"][movements["from_lane"]], movements["way"] + 1)
    movements["room"][_may_have_to_wait(lanes, movements) & (movements["room"] == Room.UNLESS_FLOWING)] = Room.FOR_ONE
    is_closed_to_cars = closed_to & VehicleClass.PASSENGER.value
    dislikes = (movements["turn"] != Turn.FORWARD, is_closed_to_cars, movements["lawful_side"] != 0)
    best_first: Array = np.lexsort((*dislikes, movements["from_lane"]))
    has_exits = roads["exit_count"][lanes["road"]] > 0
    lanes["own_exit"] = NOTHING
    lanes["own_exit"][has_exits] = movements["way"][best_first[lanes["first_movement"][has_exits]]]


def _may_have_to_wait(lanes: Records, movements: Records) -> Array:
    """For each movement, whether traffic gives way at the end of the lane beyond, or just after that."""
    lawful, waits = movements[movements["lawful_side"] == Side.NONE], np.zeros(len(lanes), bool)
    waits[lawful["from_lane"][lawful["yields"]]] = True
    plain = lawful[(lawful["room"] == Room.NONE) & (lanes["length_m"][lawful["to_lane"]] < QUEUE_M)]
    waits[plain["from_lane"][waits[plain["to_lane"]]]] = True
    return np.asarray(waits[movements["to_lane"]])


def _junctions(folded: FoldedMap, roads: Records, lanes: Records) -> Records:
    junctions, places_m = np.zeros(len(folded.junctions), JUNCTION), [each.place_m for each in folded.junctions]
    junctions["x_m"], junctions["y_m"] = np.round(np.real(places_m), 3), np.round(np.imag(places_m), 3)
    junctions["exit_count"] = np.bincount(roads["start"], minlength=len(junctions))
    junctions["first_exit"] = starts(junctions["exit_count"])
    bounds = np.searchsorted(lanes["junction"], np.arange(len(junctions) + 1))
    junctions["first_lane"], junctions["end_lane"] = bounds[:-1], bounds[1:]
    return junctions
