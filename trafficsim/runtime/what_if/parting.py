"""Finds whether two runs differ after a tick, and in what."""

from typing import Any

import numpy as np

from trafficsim.engine.engine import Engine
from trafficsim.engine.jit.codes import NOTHING, Body
from trafficsim.engine.jit.kernel import Array, Records
from trafficsim.runtime.what_if.watching import LastTick

TRIPS_NAMED = 10
_MOTION = ("kind", "lane", "position_m", "speed_mps")
_OF_BODIES = ("trip", *_MOTION, "movement", "action")


def have_same_bodies(one: Engine, other: Engine) -> bool:
    return all(np.array_equal(one.bodies[name], other.bodies[name]) for name in _OF_BODIES)


def parting(a: LastTick, b: LastTick) -> dict[str, Any] | None:
    """For two runs in one city that were alike a tick ago. None if they still are."""
    lights_a, lights_b = a.engine.traffic.junctions, b.engine.traffic.junctions
    lit = np.flatnonzero((lights_a["green"] != lights_b["green"]) | (lights_a["yellow"] != lights_b["yellow"]))
    if not len(lit) and have_same_bodies(a.engine, b.engine) and np.array_equal(a.actions, b.actions):
        return None
    trips, in_a, in_b = np.intersect1d(a.trips, b.trips, return_indices=True)
    acts_otherwise = a.actions[in_a] != b.actions[in_b]
    sees_alike = a.engine.table.entries["facts"][a.entries[in_a]] == b.engine.table.entries["facts"][b.entries[in_b]]
    rerouted, moved = _differing_trips(_on_the_road(a.engine), _on_the_road(b.engine))
    first_roads = [_first_roads(each.engine, moved) for each in (a, b)]
    rerouted = np.union1d(rerouted, moved[(first_roads[0] != first_roads[1]) & (np.minimum(*first_roads) >= 0)])
    if (is_decided := acts_otherwise & sees_alike).any():
        cause, trips = "decisions", trips[is_decided]
    elif len(lit):
        cause, trips = "lights", trips[acts_otherwise]
    elif len(rerouted):
        cause, trips = "routes", rerouted
    else:
        cause, trips = "traffic", np.union1d(moved, trips[acts_otherwise])
    return {
        "time_s": a.engine.tick - 1,
        "cause": cause,
        "junctions": [a.engine.city.junction_names[each] for each in lit[:TRIPS_NAMED]],
        "junction_count": len(lit),
        "trips": [{"trip": trip, "a": _about(a, trip), "b": _about(b, trip)} for trip in trips[:TRIPS_NAMED].tolist()],
        "trip_count": len(trips),
    }


def _on_the_road(engine: Engine) -> Records:
    return engine.bodies[(engine.bodies["trip"] >= 0) & (engine.bodies["kind"] != Body.GONE)]


def _first_roads(engine: Engine, trips: Array) -> Array:
    """NOTHING for a trip that it doesn't have."""
    if not len(engine.trip_rows):
        return np.full(len(trips), NOTHING)
    rows = engine.trip_rows[engine.pool.rows_of(trips)]
    return np.where(rows["number"] == trips, rows["road"], NOTHING)


def _differing_trips(a: Records, b: Records) -> tuple[Array, Array]:
    """Those that are in one lane but go on by another way, and those that differ in motion or are in only one."""
    trips, in_a, in_b = np.intersect1d(a["trip"], b["trip"], return_indices=True)
    one, other = a[in_a], b[in_b]
    is_rerouted = (one["lane"] == other["lane"]) & (one["movement"] != other["movement"])
    is_moved = np.any([one[name] != other[name] for name in _MOTION], axis=0)
    return trips[is_rerouted], np.union1d(trips[is_moved], np.setxor1d(a["trip"], b["trip"]))


def _about(last: LastTick, trip: int) -> dict[str, Any]:
    """Its decision, and where that left it. Each is None if it had none, or isn't on the road."""
    engine, slot = last.engine, last.engine.slot_of(trip)
    about = last.decision_of(trip) or dict.fromkeys(("action", "decided_by", "situation"))
    if slot is None:
        return about | dict.fromkeys(("road", "next_road", "position_m", "speed_mps"))
    car, network = engine.bodies[slot], engine.city.network
    onward = network.lanes["road"][network.movements["to_lane"][car["movement"]]] if car["movement"] >= 0 else None
    return about | {
        "road": engine.city.road_name(network.lanes["road"][car["lane"]]),
        "next_road": None if onward is None else engine.city.road_name(onward),
        "position_m": float(car["position_m"]),
        "speed_mps": float(car["speed_mps"]),
    }
