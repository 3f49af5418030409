"""Works out flow, speed, queue and delay for each road and junction, and finds bottlenecks and gridlock."""

from graphlib import CycleError, TopologicalSorter
from typing import Any

import numpy as np

from trafficsim.engine.engine import Engine
from trafficsim.engine.jit.codes import NOTHING, Body, Claim, Side
from trafficsim.engine.jit.kernel import Array, Records
from trafficsim.engine.movement.halts import STANDING_S
from trafficsim.engine.network.graph import City, Network
from trafficsim.engine.recording.recorder import Counters
from trafficsim.engine.state import STANDING_SHIFT

BOTTLENECKS_NAMED = 5
LEAST_STUCK_S = 120
_BURNT = ("fuel_ml", "co2_g")


def road_table(engine: Engine) -> dict[str, Array]:
    """A road includes the way through the junction at its end. NaN stands for a figure that doesn't exist."""
    roads, junctions = engine.city.network.roads, engine.city.network.junctions
    lanes = engine.city.network.lanes[roads["first_lane"]]
    columns = {
        **road_names(engine.city),
        **{
            f"{side}_{axis}": junctions[axis][roads[end]]
            for side, end in (("from", "start"), ("to", "end"))
            for axis in ("x_m", "y_m")
        },
        "lanes": roads["lane_count"],
        "length_m": lanes["length_m"],
        "limit_mps": lanes["limit_mps"],
        **_figures(engine, "road"),
    }
    return {name: column[~roads["wrong_way"]] for name, column in columns.items()}


def road_names(city: City) -> dict[str, Array]:
    """Returns the columns that tell the roads apart."""
    roads, junctions, details = city.network.roads, np.array(city.junction_names), city.map_details
    return {
        "road": road_ids(city),
        "street": np.array(details.street_names, object) if details else np.full(len(roads), ""),
        "from_junction": junctions[roads["start"]],
        "to_junction": junctions[roads["end"]],
    }


def road_ids(city: City) -> Array:
    """Returns the roads' ids in the map's file. A grid's roads have none."""
    return np.array(city.map_details.road_names, object) if city.map_details else np.full(len(city.network.roads), "")


def junction_table(engine: Engine) -> dict[str, Array]:
    """A junction's figures are those of the roads that lead to it, together."""
    junctions = engine.city.network.junctions
    places = {"junction": np.array(engine.city.junction_names), "x_m": junctions["x_m"], "y_m": junctions["y_m"]}
    return places | _figures(engine, "junction")


def bottlenecks(engine: Engine) -> list[dict[str, Any]]:
    """The roads with the most delay in all."""
    roads = _figures(engine, "road")
    delays_s, queues = roads["total_delay_s"], roads["mean_queue"]
    worst = np.argsort(-delays_s, kind="stable")[:BOTTLENECKS_NAMED]
    return [
        {"road": engine.city.road_name(road), "total_delay_s": float(delays_s[road]), "mean_queue": float(queues[road])}
        for road in worst
        if delays_s[road] > 0
    ]


def _figures(engine: Engine, place: str) -> dict[str, Array]:
    return figures(engine.city.network, place, engine.counters, engine.counted_s)


def figures(network: Network, place: str, counters: Counters, period_s: int) -> dict[str, Array]:
    """Works out each `road`'s or `junction`'s figures from what was counted in a period."""
    lanes, uses, count = network.lanes, counters.lane_uses, len(network.roads if place == "road" else network.junctions)
    amounts = lane_amounts(uses, lanes)
    passed, time_s, standing_s, distance_m, free_flow_s = (np.bincount(lanes[place], each, count) for each in amounts)
    delay_s, run_s = np.maximum(time_s - free_flow_s, 0), np.full(count, float(period_s))
    columns = {
        "vehicles": passed.astype(np.int64),
        "flow_per_h": _ratio(3600 * passed, run_s),
        "mean_speed_mps": _ratio(distance_m, time_s),
        "mean_queue": _ratio(standing_s, run_s),
        "delay_s": _ratio(delay_s, passed),
        "total_delay_s": delay_s,
    }
    if not len(counters.lane_fuels):
        return columns
    if place == "road":
        columns["density_per_km"] = _ratio(1000 * time_s, run_s * _lengths_with_junction_m(network))
    fuel_l, co2_kg = (np.bincount(lanes[place], counters.lane_fuels[name] / 1000, count) for name in _BURNT)
    return columns | {"distance_km": distance_m / 1000, "total_time_s": time_s, "fuel_l": fuel_l, "co2_kg": co2_kg}


def lane_amounts(uses: Records, lanes: Records) -> Array:
    """Returns, by lane: vehicles passed, time, time standing, distance, and the time that would take at the limit."""
    distance_m = uses["mm"] / 1000
    standing_s, time_s = split_ticks(uses)
    return np.array([uses["passed"], time_s, standing_s, distance_m, distance_m / lanes["limit_mps"]])


def split_ticks(uses: Records) -> tuple[Array, Array]:
    """Returns each lane's vehicle-ticks of standing, and in all."""
    half = 1 << STANDING_SHIFT - 1  # a dwell in a tick that was cut short is taken off before the tick is counted
    standing_s, time_s = np.divmod(uses["ticks"] + half, 2 * half)
    return np.maximum(standing_s, 0), np.maximum(time_s - half, 0)


def _lengths_with_junction_m(network: Network) -> Array:
    """Each road's length, with the mean of its lawful ways through the junction at its end."""
    movements, count = network.movements[network.movements["lawful_side"] == Side.NONE], len(network.roads)
    roads = network.lanes["road"][movements["from_lane"]]
    through_m = np.bincount(roads, movements["length_m"], count) / np.maximum(np.bincount(roads, minlength=count), 1)
    return np.asarray(network.lanes["length_m"][network.roads["first_lane"]] + through_m)


def _ratio(parts: Array, wholes: Array) -> Array:
    return np.asarray(np.divide(parts, wholes, out=np.full(len(parts), np.nan), where=wholes > 0))


def find_gridlock(engine: Engine) -> dict[str, Any] | None:
    """Finds a ring of roads, each stuck because the next is full, and since when none has moved."""
    network, lanes = engine.city.network, engine.traffic.lanes
    heads = engine.bodies[lanes["first"][lanes["end"] > lanes["first"]]]
    ends_s = np.cumsum([0, *np.maximum(network.phases["duration_s"], network.phases["longest_s"])])
    plans = network.junctions
    cycles_s = ends_s[plans["first_phase"] + plans["phase_count"]] - ends_s[plans["first_phase"]]
    stuck_s = max(LEAST_STUCK_S, 2 * cycles_s.max())  # no mere wait for a light
    is_stuck = heads["halt"] // STANDING_S >= stuck_s
    heads = heads[(heads["kind"] == Body.VEHICLE) & (heads["movement"] != NOTHING) & is_stuck]
    if not len(heads):
        return None
    beyond = network.movements["to_lane"][heads["movement"]]
    space_m = engine.physics.length_m + engine.physics.min_gap_m
    full = lanes["tail_m"][beyond] - lanes["promised_m"][beyond] < space_m
    roads, onward = network.lanes["road"][heads["lane"]], network.lanes["road"][beyond]

    waits_for: dict[int, list[int]] = {}
    for road, next_road in np.unique(np.stack([roads[full], onward[full]], axis=1), axis=0).tolist():
        waits_for.setdefault(road, []).append(next_road)
    # A vehicle stranded inside a junction holds up the other roads into it too.
    stranded = full & (heads["claim"] == Claim.THROUGH)
    blocked_towards = dict(zip(network.roads["end"][roads[stranded]].tolist(), onward[stranded].tolist(), strict=True))
    for road in np.unique(roads[~full]).tolist():
        if (junction := network.roads["end"][road]) in blocked_towards:
            waits_for.setdefault(road, []).append(blocked_towards[junction])
    try:
        TopologicalSorter(waits_for).prepare()
    except CycleError as cycle:
        ring = cycle.args[1][:0:-1]
        since_s = engine.tick - int((heads["halt"][np.isin(roads, ring)] // STANDING_S).min())
        return {"roads": [engine.city.road_name(road) for road in ring], "since_s": since_s}
    return None
