"""Each metric's one definition. Every driver is scored by this code."""

from typing import Any

import numpy as np

from trafficsim.engine.codes import ACTIONS, NOTHING, Body, Collision, Source, Status, Violation, names
from trafficsim.engine.engine import Engine
from trafficsim.engine.kernel import Array
from trafficsim.results.gridlock import find_gridlock
from trafficsim.scenarios.schema import Metrics


def trip_columns(engine: Engine, settings: Metrics) -> dict[str, Array]:
    """A row for each trip due so far. NaN stands for a figure that doesn't exist."""
    trips, junctions = engine.trips, np.array(engine.city.junction_names)
    status = trips["status"]
    arrived, rejected = status == Status.ARRIVED, status == Status.REJECTED
    free_flow_s = np.where(rejected, np.nan, trips["free_flow_s"])
    deadline_s = trips["depart_s"] + settings.deadline_factor * free_flow_s + settings.deadline_slack_s
    distance_m = trips["distance_m"].copy()
    driving = engine.bodies[engine.bodies["kind"] == Body.VEHICLE]
    distance_m[driving["trip"]] += driving["position_m"]
    return {
        "trip": np.arange(len(trips)),
        "origin": junctions[trips["origin"]],
        "destination": junctions[engine.routes.stops[trips["last_stop"]]],
        "status": np.array(names(Status))[status],
        "depart_s": trips["depart_s"],
        "start_s": np.where(trips["start_tick"] == NOTHING, np.nan, trips["start_tick"]),
        "end_s": np.where(trips["end_tick"] == NOTHING, np.nan, trips["end_tick"]),
        "trip_s": np.where(rejected, np.nan, np.where(arrived, trips["end_tick"], engine.tick) - trips["depart_s"]),
        "free_flow_s": free_flow_s,
        "deadline_s": deadline_s,
        "success": np.where(deadline_s <= engine.tick, arrived & (trips["end_tick"] <= deadline_s), np.nan),
        "distance_m": distance_m,
        **{name: trips[name] for name in ("vetoes", "violations", "missed_turns", "fallback_ticks")},
    }


def tick_columns(engine: Engine) -> dict[str, Array]:
    """A row for each tick. Trips stand as at its end; everything else is what happened within it."""
    history = engine.history[: engine.tick]

    def within(name: str) -> Array:
        return np.diff(history[name], axis=0, prepend=0)

    ledger = within("ledger_ticks")
    with np.errstate(invalid="ignore"):
        mean_speed_mps = within("ledger_m").sum(axis=1) / ledger.sum(axis=1)
    return {
        "time_s": np.arange(1, engine.tick + 1),
        **_trip_counts(history),
        "mean_speed_mps": mean_speed_mps,
        **{name: within(name) for name in ("crossings", "missed_turns", "vetoes")},
        **{name: within(name).sum(axis=1) for name in ("collisions", "violations")},
        **{f"ledger_{source}": ledger[:, code] for code, source in enumerate(names(Source))},
    }


def vehicle_columns(engine: Engine) -> dict[str, Array]:
    """A row for each vehicle on the road. `action` and `decided_by` are about its last tick."""
    cars = engine.bodies[engine.bodies["kind"] == Body.VEHICLE]
    network, junctions = engine.city.network, np.array(engine.city.junction_names)
    lanes = network.lanes[cars["lane"]]
    has_driven = engine.routes.trips["start_tick"][cars["trip"]] < engine.tick
    return {
        "trip": cars["trip"],
        "from_junction": junctions[network.roads["start"][lanes["road"]]],
        "to_junction": junctions[lanes["junction"]],
        "lane": lanes["lanes_right"],
        "position_m": cars["position_m"],
        "in_junction": cars["position_m"] > lanes["length_m"],
        "speed_mps": cars["speed_mps"],
        "action": np.where(has_driven, np.array(ACTIONS)[cars["action"]], "none"),
        "decided_by": np.where(has_driven, np.array(names(Source))[cars["source"]], "none"),
    }


def scores(engine: Engine, settings: Metrics) -> dict[str, Any]:
    trips, totals = trip_columns(engine, settings), engine.totals
    arrived = trips["status"] == "arrived"
    return {
        "trips": {name: int(count) for name, count in _trip_counts(totals).items()},
        "success_rate": _mean(trips["success"]),
        "mean_trip_s": _mean(trips["trip_s"]),
        "mean_speed_mps": _ratio(totals["ledger_m"].sum(), totals["ledger_ticks"].sum()),
        "trip_ratio": _ratio(trips["trip_s"][arrived].sum(), trips["free_flow_s"][arrived].sum()),
        "collisions": int(totals["collisions"].sum()),
        "collisions_by_kind": dict(zip(names(Collision), totals["collisions"].tolist(), strict=True)),
        **{name: int(totals[name]) for name in ("crossings", "missed_turns", "vetoes", "unavoidable_reds")},
        "violations": dict(zip(names(Violation), totals["violations"].tolist(), strict=True)),
        "longest_standstill": _longest_standstill(engine),
        "gridlock": find_gridlock(engine),
        "ledger": _shares(totals["ledger_ticks"]),
        "ledger_by_distance": _shares(totals["ledger_m"]),
    }


def _trip_counts(totals: Any) -> dict[str, Any]:
    placed = {name: totals[name] for name in ("driving", "arrived", "crashed", "rejected")}
    return {"requested": totals["requested"], "waiting": totals["requested"] - sum(placed.values()), **placed}


def _longest_standstill(engine: Engine) -> dict[str, Any] | None:
    duration_s, lane, end_s = engine.totals[
        ["longest_standstill_s", "longest_standstill_lane", "longest_standstill_end_tick"]
    ].tolist()
    if not duration_s:
        return None
    road = engine.city.road_name(engine.city.network.lanes["road"][lane])
    return {"duration_s": duration_s, "road": road, "from_s": end_s - duration_s}


def _mean(values: Array) -> float | None:
    return _ratio(np.nansum(values), np.count_nonzero(~np.isnan(values)))


def _ratio(part: Any, whole: Any) -> float | None:
    return float(part / whole) if whole else None


def _shares(amounts: Array) -> dict[str, float | None]:
    return {source: _ratio(amount, amounts.sum()) for source, amount in zip(names(Source), amounts, strict=True)}
