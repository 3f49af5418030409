"""Lays out a run as columns: by trip, by tick and by vehicle."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from trafficsim.engine.engine import Engine
from trafficsim.engine.jit.codes import ACTIONS, NOTHING, RUN_SOURCES, Barring, Body, RoadUser, Source, Status, names
from trafficsim.engine.jit.kernel import Array, Records
from trafficsim.engine.network.graph import City
from trafficsim.engine.routing.rerouting import have_navigators
from trafficsim.engine.state import BODY, TOTALS
from trafficsim.engine.trips.pool import COUNTED
from trafficsim.results.driven import driven_columns
from trafficsim.results.ending import Ending, deadlines_s, is_unjudged
from trafficsim.scenarios.groups import groups_of
from trafficsim.scenarios.schema.scenario import Metrics, Scenario

_FROM_BODY = ("position_m", "speed_mps", "trip", "lane", "movement", "action", "source")
# A vehicle at one moment.
SAMPLE = np.dtype(
    [*((name, BODY[name]) for name in _FROM_BODY), ("group", np.uint8), ("has_driven", np.bool_), ("time_s", np.int32)]
)


def trip_tables(engine: Engine, scenario: Scenario) -> Iterator[dict[str, Array]]:
    """Yields a row for each trip due so far, some at a time. NaN stands for a figure that doesn't exist."""
    junctions, statuses = np.array(engine.city.junction_names, object), np.array(names(Status), object)
    judged_at_s, trip_names = Ending(engine, scenario).judged_at_s, np.array([*engine.trip_names, ""], object)
    plates = np.array(["", "even", "odd", "", "exempt" * bool(scenario.plate_rules)], object)
    barrings = np.array(["", *names(Barring)[1:]], object)
    is_navigated = np.isin(engine.traffic.vehicle_types["road_user"], (RoadUser.CAR, RoadUser.RIDER))
    is_navigated &= scenario.navigator.name != "static"
    is_driving = np.isin(engine.bodies["kind"], (Body.VEHICLE, Body.WALKER))
    under_way = np.concatenate([engine.bodies[is_driving], *engine.parked])
    numbers, positions_m = under_way["trip"], under_way["position_m"]
    for trips in engine.trip_outcomes():
        distance_m, is_among = trips["distance_m"].copy(), np.isin(numbers, trips["number"])
        distance_m[np.searchsorted(trips["number"], numbers[is_among])] += positions_m[is_among]
        is_in_share = have_navigators(trips["number"], engine.rules.seed, scenario.navigator.share)
        times = trip_times(trips, judged_at_s, scenario.metrics)
        early = {"in_warm_up": is_in_warm_up(engine, trips)} if engine.warm_up.end_s else {}
        yield {
            "trip": trips["number"],
            "name": trip_names[trips["label"]],
            **_group_columns(scenario, trips["group"]),
            "road_user": np.array(names(RoadUser))[engine.traffic.vehicle_types["road_user"][trips["vehicle_type"]]],
            "origin": junctions[trips["origin"]],
            "destination": junctions[trips["destination"]],
            "status": statuses[trips["status"]],
            "plate": plates[trips["plate"]],
            "barring": barrings[trips["barring"]],
            "has_navigator": (is_navigated[trips["vehicle_type"]] & is_in_share).astype(np.int8),
            **times,
            "distance_m": distance_m,
            **{name: trips[name] for name in COUNTED},
            "detours": trips["detours"] + trips["diversions"] * scenario.corrections.diversions_are_detours,
            "time_loss_s": np.where(trips["status"] == Status.ARRIVED, times["trip_s"] - times["free_flow_s"], np.nan),
            **early,
            **driven_columns(engine, trips),
        }


def is_in_warm_up(engine: Engine, trips: Records) -> Array:
    return np.asarray(trips["depart_s"] < engine.warm_up.end_s)


def trip_times(trips: Records, tick: int, settings: Metrics) -> dict[str, Array]:
    arrived, rejected = trips["status"] == Status.ARRIVED, is_unjudged(trips)
    free_flow_s = np.where(rejected, np.nan, trips["free_flow_s"])
    deadline_s, is_done = deadlines_s(trips, settings), arrived & (trips["missed_stops"] == 0)
    return {
        "depart_s": trips["depart_s"],
        "start_s": np.where(trips["start_tick"] == NOTHING, np.nan, trips["start_tick"]),
        "end_s": np.where(trips["end_tick"] == NOTHING, np.nan, trips["end_tick"]),
        "trip_s": np.where(rejected, np.nan, np.where(arrived, trips["end_tick"], tick) - trips["depart_s"]),
        "free_flow_s": free_flow_s,
        "deadline_s": deadline_s,
        "success": np.where(deadline_s <= tick, is_done & (trips["end_tick"] <= deadline_s), np.nan),
    }


def ledger_rows(engine: Engine) -> tuple[str, ...]:
    """Only a run in which a fork has decided something has that row."""
    return names(Source) if engine.totals["ledger_ticks"][Source.FORK] else RUN_SOURCES


def tick_tables(engine: Engine) -> Iterator[dict[str, Array]]:
    """Yields a row for each tick. Trips stand as at its end; everything else is what happened within it."""
    before, first_tick, rows = np.zeros(1, TOTALS), 1, ledger_rows(engine)
    for history in engine.history():
        yield _tick_columns(history, before, first_tick, rows)
        before, first_tick = history[-1:], first_tick + len(history)


def _tick_columns(history: Records, before: Records, first_tick: int, rows: tuple[str, ...]) -> dict[str, Array]:
    def within(name: str) -> Array:
        return np.asarray(np.diff(history[name], axis=0, prepend=before[name]))

    ledger = within("ledger_ticks")
    with np.errstate(invalid="ignore"):
        mean_speed_mps = within("ledger_mm").sum(axis=1) / 1000 / ledger.sum(axis=1)
    return {
        "time_s": first_tick + np.arange(len(history)),
        **trip_counts(history),
        "mean_speed_mps": mean_speed_mps,
        **{name: within(name) for name in ("crossings", "missed_turns", "vetoes")},
        **{name: within(name).sum(axis=1) for name in ("collisions", "violations")},
        **{f"ledger_{source}": ledger[:, code] for code, source in enumerate(rows)},
    }


def vehicle_columns(engine: Engine, scenario: Scenario) -> dict[str, Array]:
    """Returns a row for each vehicle on the road."""
    return sample_columns(engine.city, scenario, sample_vehicles(engine))


def sample_vehicles(engine: Engine) -> Records:
    cars = engine.bodies.take(np.flatnonzero(engine.bodies["kind"] == Body.VEHICLE))
    samples, trips = np.zeros(len(cars), SAMPLE), engine.trip_rows
    for name in _FROM_BODY:
        samples[name] = cars[name]
    samples["time_s"], samples["group"] = engine.tick, trips["group"][cars["row"]]
    samples["has_driven"] = trips["start_tick"][cars["row"]] < engine.tick
    return samples


def sample_columns(city: City, scenario: Scenario, samples: Records) -> dict[str, Array]:
    """Returns samples as named columns. `action` and `decided_by` are about each vehicle's last tick."""
    junctions, lanes = np.array(city.junction_names), city.network.lanes.take(samples["lane"])
    return {
        "trip": samples["trip"],
        **_group_columns(scenario, samples["group"]),
        "from_junction": junctions[city.network.roads["start"][lanes["road"]]],
        "to_junction": junctions[lanes["junction"]],
        "lane": lanes["lanes_right"],
        "position_m": samples["position_m"],
        "in_junction": samples["position_m"] > lanes["length_m"],
        "speed_mps": samples["speed_mps"],
        "action": np.where(samples["has_driven"], np.array(ACTIONS)[samples["action"]], "none"),
        "decided_by": np.where(samples["has_driven"], np.array(names(Source))[samples["source"]], "none"),
    }


def _group_columns(scenario: Scenario, numbers: Array) -> dict[str, Array]:
    groups, kinds = np.transpose([(group.name, group.road_user.name.lower()) for group in groups_of(scenario)])
    return {"group": groups[numbers], "road_user": kinds[numbers]}


def trip_counts(totals: Any) -> dict[str, Any]:
    placed = {name: totals[name] for name in ("driving", "arrived", "crashed", "rejected")}
    return {"requested": totals["requested"], "waiting": totals["requested"] - sum(placed.values()), **placed}
