"""Defines each metric once. Every driver is scored by this code."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from trafficsim.engine.engine import Engine
from trafficsim.engine.jit.codes import Barring, Collision, Status, Violation, names
from trafficsim.engine.jit.kernel import Array, Record, Records
from trafficsim.engine.jit.regions import sum_totals
from trafficsim.policies.decisions.decision import Decision
from trafficsim.policies.decisions.policy import ledger_shares
from trafficsim.results.by_place import bottlenecks, find_gridlock
from trafficsim.results.ending import Ending
from trafficsim.results.signal_measures import signal_measures
from trafficsim.results.tables import is_in_warm_up, ledger_rows, trip_counts, trip_times
from trafficsim.scenarios.assembly import Assembly
from trafficsim.scenarios.groups import Group, groups_of, own_groups
from trafficsim.scenarios.schema.scenario import Scenario

_TRIP_RATIOS = ("success_rate", "unaided_success_rate", "unaided_trips", "mean_trip_s", "trip_ratio")
_COUNTS = ("crossings", "missed_turns", "vetoes", "unavoidable_reds", "action_changes", "reversals")


def scores(engine: Engine, scenario: Scenario) -> dict[str, Any]:
    groups, judged_at_s = groups_of(scenario), Ending(engine, scenario).judged_at_s
    sums = np.zeros((len(groups), len(_TRIP_RATIOS) + 2, 2))
    barred, early = np.zeros(len(Barring), np.int64), np.zeros((len(groups), len(Status)), np.int64)
    for trips in engine.trip_outcomes():
        is_early = is_in_warm_up(engine, trips)
        barred += np.bincount(trips["barring"][~is_early], minlength=len(Barring))
        np.add.at(early, (trips["group"][is_early], trips["status"][is_early]), 1)
        for group in range(len(groups)):
            is_own = trips["group"] == group
            sums[group] += _trip_sums(trips[is_own], is_early[is_own], judged_at_s, scenario)
    hours = max(min(engine.tick, scenario.duration_s) - engine.warm_up.end_s, 0) / 3600
    totals = _totals_since_warm_up(engine, early)

    def of(numbers: Sequence[int]) -> dict[str, Any]:
        together = sum_totals([totals[each : each + 1] for each in numbers])[0]
        conduct = _conduct(together) if engine.rules.counts_conduct else None
        return _scores(together, sums[[*numbers]].sum(axis=0), hours, ledger_rows(engine)) | {"conduct": conduct}

    kinds = {
        group.road_user: [n for n, each in enumerate(groups) if each.road_user == group.road_user] for group in groups
    }
    return {
        "warm_up_s": engine.warm_up.end_s,
        **of(range(len(groups))),
        **_fuel(engine),
        "barred_trips": dict(zip(names(Barring)[1:], barred[1:].tolist(), strict=True)),
        "signal_measures": signal_measures(engine),
        "bottlenecks": bottlenecks(engine),
        "longest_standstill": _longest_standstill(engine),
        "gridlock": find_gridlock(engine),
        "own": of(own) if len(own := own_groups(groups)) < len(groups) else None,
        "road_users": {kind.name.lower(): of(numbers) for kind, numbers in kinds.items()} if len(kinds) > 1 else None,
        "groups": {group.name: _about(group) | of([n]) for n, group in enumerate(groups)} if len(groups) > 1 else None,
    }


def reports(engine: Engine, assembly: Assembly, decisions: Iterable[Decision[Any]]) -> dict[str, Any]:
    """The events so far, and what each kind of decision says of itself."""
    begun = (note for note in assembly.schedule.notes if note["from_s"] < engine.tick)
    diversions = (
        sum(int(trips["diversions"].sum()) for trips in engine.trip_outcomes()) if engine.closures.is_used else 0
    )
    found = {"events": sorted(begun, key=lambda note: note["from_s"]), "diversions": diversions}
    found |= {key: value for decision in decisions for key, value in decision.report().items()}
    if isinstance(navigation := found.get("navigation"), dict) and assembly.scenario.corrections.diversions_are_detours:
        navigation["detours"] += diversions
    return found


def _totals_since_warm_up(engine: Engine, early: Array) -> Records:
    """`early` counts the warm-up's trips by group and status. Those are left out however late they end."""
    whole = engine.totals_by_group
    totals = engine.warm_up.totals_since(whole).copy()
    totals["requested"] = whole["requested"] - early.sum(axis=1)
    for status in (Status.DRIVING, Status.ARRIVED, Status.CRASHED, Status.REJECTED):
        totals[status.name.lower()] = whole[status.name.lower()] - early[:, status]
    return totals


def _fuel(engine: Engine) -> dict[str, float | None]:
    if not engine.recorder:
        return dict.fromkeys(("fuel_l", "co2_kg", "co2_g_per_km"))
    uses, fuels, _ = engine.counters
    fuel_ml, co2_g = float(fuels["fuel_ml"].sum()), float(fuels["co2_g"].sum())
    return {"fuel_l": fuel_ml / 1000, "co2_kg": co2_g / 1000, "co2_g_per_km": _ratio(co2_g, uses["mm"].sum() / 1e6)}


def _about(group: Group) -> dict[str, Any]:
    return {
        "road_user": group.road_user.name.lower(),
        "driver": group.model or group.driver,
        "is_own": group.is_own,
        "persona": group.description or None,
    }


def _scores(totals: Record, sums: Array, hours: float, sources: Sequence[str]) -> dict[str, Any]:
    *fractions, (arrivals, _), (stops_made, missed_stops) = sums
    distance_km = int(totals["ledger_mm"].sum()) / 1e6
    counts = {"collisions": int(totals["collisions"].sum())} | {name: int(totals[name]) for name in _COUNTS}
    violations = dict(zip(names(Violation), totals["violations"].tolist(), strict=True))
    rated = {name: counts[name] for name in ("collisions", "vetoes", "action_changes", "reversals")}
    rated |= {"violations": sum(violations.values()), **violations}
    return {
        "trips": {name: int(count) for name, count in trip_counts(totals).items()},
        **{name: _ratio(*fraction) for name, fraction in zip(_TRIP_RATIOS, fractions, strict=True)},
        "throughput_per_h": _ratio(arrivals, hours),
        "mean_speed_mps": _ratio(totals["ledger_mm"].sum() / 1000, totals["ledger_ticks"].sum()),
        "distance_km": distance_km,
        **counts,
        "stops_made": int(stops_made),
        "missed_stops": int(missed_stops),
        "collisions_by_kind": dict(zip(names(Collision), totals["collisions"].tolist(), strict=True)),
        "violations": violations,
        "per_1000_km": {name: _ratio(1000 * count, distance_km) for name, count in rated.items()},
        "ledger": ledger_shares(totals["ledger_ticks"], sources),
        "ledger_by_distance": ledger_shares(totals["ledger_mm"], sources),
    }


def _conduct(totals: Record) -> dict[str, Any]:
    return {
        "speeding_s": int(totals["speeding_ticks"]),
        "speeding_share": _ratio(totals["speeding_ticks"], totals["ledger_ticks"].sum()),
        "yellow_entries": int(totals["yellow_entries"]),
        "mean_headway_s": _ratio(totals["headway_ms"] / 1000, totals["following_ticks"]),
        "close_following_share": _ratio(totals["close_ticks"], totals["following_ticks"]),
        "hard_braking_s": int(totals["hard_braking_ticks"]),
    }


def _trip_sums(trips: Records, is_early: Array, judged_at_s: int, scenario: Scenario) -> Array:
    """The numerator and denominator of each of `_TRIP_RATIOS`; the arrivals while demand lasted; the stops."""
    is_in_period = (trips["end_tick"] > scenario.metrics.warm_up_s) & (trips["end_tick"] <= scenario.duration_s)
    arrivals = np.count_nonzero((trips["status"] == Status.ARRIVED) & is_in_period)  # a flow, so of early trips too
    trips = trips[~is_early]
    times, arrived = trip_times(trips, judged_at_s, scenario.metrics), trips["status"] == Status.ARRIVED
    judged, unaided = _sum_and_count(times["success"]), _sum_and_count(times["success"][trips["fallback_ticks"] == 0])
    ratio = times["trip_s"][arrived].sum(), times["free_flow_s"][arrived].sum()
    fractions = judged, unaided, (unaided[1], judged[1]), _sum_and_count(times["trip_s"]), ratio
    return np.array([*fractions, (arrivals, 0), (trips["stops_made"].sum(), trips["missed_stops"].sum())])


def _longest_standstill(engine: Engine) -> dict[str, Any] | None:
    columns = ["longest_standstill_s", "longest_standstill_lane", "longest_standstill_end_tick"]
    duration_s, lane, end_s = engine.totals[columns].tolist()
    if not duration_s:
        return None
    road = engine.city.road_name(engine.city.network.lanes["road"][lane])
    return {"duration_s": duration_s, "road": road, "from_s": end_s - duration_s}


def _sum_and_count(values: Array) -> tuple[Any, Any]:
    return np.nansum(values), np.count_nonzero(~np.isnan(values))


def _ratio(part: Any, whole: Any) -> float | None:
    return float(part / whole) if whole else None
