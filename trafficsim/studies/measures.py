"""The measures that a comparison shows, and their means and paired differences, with the seed as the unit.

The run's summary defines each measure.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path
from statistics import fmean, stdev
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from trafficsim.engine.jit.codes import RUN_SOURCES, Violation, names
from trafficsim.engine.jit.kernel import Array
from trafficsim.errors import InputError
from trafficsim.policies.routes.tally import own_share
from trafficsim.results.summary import own_scores

CONFIDENCE = 0.95
BySeed = Mapping[int, float]
MISSING = "n/a"
INDISTINCT = "~"


class Estimate(NamedTuple):
    seeds: int
    mean: float
    margin: float | None  # half of Student's interval; None with one seed

    @property
    def verdict(self) -> str:
        """Whether this estimate, taken as a difference, can be told from zero."""
        if self.margin is None:
            return "one seed"
        if self.mean == self.margin == 0:
            return "identical"
        return "different" if abs(self.mean) > self.margin else "not distinguishable"


def estimate(values: BySeed) -> Estimate | None:
    if not values:
        return None
    count = len(values)
    if count == 1:
        return Estimate(1, fmean(values.values()), None)
    return Estimate(count, fmean(values.values()), _quantile(count) * stdev(map(float, values.values())) / count**0.5)


def estimate_of(values: Array) -> Estimate | None:
    """The same for an array by seed, with NaN for a seed that has no value."""
    return estimate(dict(enumerate(values[np.isfinite(values)].tolist())))


def margins(values: Array) -> Array:
    """The margin of each column's mean, for an array of (seeds, columns). With one seed they are NaN."""
    if (count := len(values)) == 1:
        return np.full(values.shape[1], np.nan)
    return np.asarray(_quantile(count) * values.std(axis=0, ddof=1) / count**0.5)


def _quantile(count: int) -> float:
    return float(stdtrit(count - 1, (1 + CONFIDENCE) / 2))


def paired_difference(values: BySeed, reference: BySeed) -> Estimate | None:
    """Estimates the difference over the seeds for which both have a value."""
    return estimate({seed: value - reference[seed] for seed, value in values.items() if seed in reference})


class Measure(NamedTuple):
    key: str  # a column of results.csv
    title: str
    digits: int = 1
    is_share: bool = False

    @property
    def scale(self) -> int:
        return 100 if self.is_share else 1

    @property
    def heading(self) -> str:
        return f"{self.title} (%)" if self.is_share else self.title

    def under(self, table: str) -> "Measure":
        """Returns the same measure, read from within this table of the summary."""
        return self._replace(key=f"{table}.{self.key}")

    def number(self, value: float, sign: str = "") -> str:
        """Formats a value so that it is never rounded to zero, nor a share to 100."""
        shown, least = value * self.scale, 10**-self.digits
        if 0 < abs(shown) < least / 2:
            return f"{shown:{sign}.1g}" if abs(shown) >= 1e-4 else f"{shown:{sign}.0e}"
        if self.is_share and not sign and 100 - least / 2 <= shown < 100 - 1e-9:
            return f">{100 - least:.{self.digits}f}"
        return f"{shown:{sign},.{self.digits}f}"

    def mean(self, found: Estimate | None) -> str:
        return self.number(found.mean) if found else MISSING

    def interval(self, found: Estimate | None) -> str:
        return f"{self.mean(found)} ± {self.number(found.margin)}" if found and found.margin else self.mean(found)

    def difference(self, found: Estimate | None) -> str:
        if found is None:
            return MISSING
        if found.margin is None or found.verdict == "identical":
            return self.number(found.mean, "+") if found.mean else "0"
        mark = f" {INDISTINCT}" * (found.verdict == "not distinguishable")
        return f"{self.number(found.mean, '+')} ± {self.number(found.margin)}{mark}"


def _share(key: str, title: str) -> Measure:
    return Measure(key, title, is_share=True)


def _rate(name: str, title: str | None = None) -> Measure:
    return Measure(f"per_1000_km.{name}", title or name.replace("_", " ").capitalize())


SUCCESS, TRIP_TIME = _share("success_rate", "On time"), Measure("mean_trip_s", "Mean trip (s)")
VIOLATIONS, VETOES = _rate("violations", "Violations /1,000 km"), _rate("vetoes", "Vetoes /1,000 km")
COLLISIONS = _rate("collisions", "Collisions /1,000 km")
MEAN_SPEED = Measure("mean_speed_mps", "Mean speed (m/s)")
OWN = _share("own_ticks", "Its own ticks")
REQUESTED, NOT_MADE = Measure("trips.requested", "Trips asked for", 0), Measure("trips.rejected", "Trips not made")
UNFINISHED = [Measure(f"trips.{status}", status) for status in ("driving", "waiting", "crashed")]
TASK = [
    SUCCESS,
    _share("unaided_success_rate", "On time, of unaided trips"),
    _share("unaided_trips", "Unaided trips"),
    TRIP_TIME,
    Measure("trip_ratio", "Over free flow", 2),
    Measure("throughput_per_h", "Arrivals an hour", 0),
    NOT_MADE,
]
SAFETY = [_rate("collisions"), _rate("vetoes"), *map(_rate, names(Violation))]
SMOOTHNESS = [
    Measure("per_1000_km.action_changes", "Action changes", 0),
    Measure("per_1000_km.reversals", "Reversals", 0),
]
COUNTS = [Measure("collisions", "Collisions"), Measure("vetoes", "Vetoes")] + [
    Measure(f"violations.{name}", _rate(name).title) for name in names(Violation)
]
LEDGER = [_share(f"own_ledger.{source}", source) for source in RUN_SOURCES]
AGREEMENT = [
    _share("model.rule_agreement", "Same action as the rule"),
    _share("model.example_matches", "Look-ups with an example's facts"),
    _share("model.exact_example_matches", "And its memory too"),
    Measure("model.questions", "Distinct questions", 0),
]
REASONS = [
    Measure("reasons.sampled", "Sampled", 0),
    _share("reasons.fit_facts", "Fit the facts"),
    _share("reasons.fit_action", "Fit the action"),
    _share("reasons.fit_both", "Fit both"),
    _share("reasons.rare_fit_both", "Both, if rare"),
    _share("reasons.unchecked", "No claim found"),
    _share("reasons.same_action", "Same action again"),
    _share("reasons.same_grounds", "Same grounds again"),
]
JUDGED = [
    _share("judge.sound", "Sound, to the judge"),
    _share("judge.agrees_with_check", "Judge agrees with the check"),
]
SPEED = [
    Measure("model.latency_s.p50", "Latency, p50 (s)", 2),
    Measure("model.latency_s.p99", "Latency, p99 (s)", 2),
    Measure("model.answers_per_s", "Answers a second"),
    Measure("model.cache_hit_rate", "Cache hits", 3, is_share=True),
]
_COST_TABLES = {"Paid now": "model", "From an empty store": "model.empty_store", "With no cache": "model.no_cache"}
_COSTS = Measure("calls", "Calls", 0), Measure("tokens", "Tokens", 0), Measure("money", "Money", 4)
COST = {way: [cost.under(table) for cost in _COSTS] for way, table in _COST_TABLES.items()}
NAVIGATION = [
    Measure("navigation.other_routes_at_departure", "Other routes at departure", 0),
    Measure("navigation.detours", "Detours", 0),
    _share("navigation.herding.share", "Herding"),
    _share("navigation.quickest_share", "Chose the quickest"),
]
OWN_ROUTES = _share("own_routes", "Its own choices")
SIGNALS = [
    Measure("signal_measures.mean_delay_s", "Delay (s)"),
    Measure("signal_measures.mean_waiting_s", "Waiting (s)"),
    Measure("signal_measures.mean_signal_queue", "Queue", 2),
    Measure("signal_measures.mean_halts", "Stops", 2),
    Measure("signal_measures.travel_time_s", "Travel time (s)"),
]
OWN_GREENS = _share("own_greens", "Its own choices")
COMPARED = [*TASK, MEAN_SPEED, VIOLATIONS, *SAFETY, *SMOOTHNESS]
BEFORE_AND_AFTER = [SUCCESS, TRIP_TIME, MEAN_SPEED._replace(digits=2), *TASK[-2:]]
BY_GROUP = [
    Measure("trips.requested", "Trips", 0),
    *(SUCCESS, TRIP_TIME, VIOLATIONS, VETOES),
    Measure("trips.crashed", "Crashed"),
]
DISTANCE, CO2 = Measure("distance_km", "Distance driven (km)", 0), Measure("co2_kg", "CO2 (kg)")
FOR_A_CITY = [
    Measure("signal_measures.mean_waiting_s", "Time standing, for a trip (s)"),
    Measure("signal_measures.mean_halts", "Stops, for a trip", 2),
    Measure("fuel_l", "Fuel (l)"),
    CO2,
    Measure("co2_g_per_km", "CO2 (g/km)"),
]
_LARGEST = 1e100


@cache
def _figure_keys() -> tuple[str, ...]:
    """How the key of each measure in this module ends, under whichever table."""
    listed = [each if isinstance(each, list) else [each] for each in (*globals().values(), *COST.values())]
    return tuple(f".{each.key}" for each in chain(*listed) if isinstance(each, Measure))


def row_of(summary: dict[str, Any]) -> dict[str, Any]:
    """Flattens a run's summary to dotted keys, and adds the columns that only a comparison has."""
    ledger = own_scores(summary)["ledger"]
    row = dict(_flat({**summary, "own_ticks": _own_ticks(ledger), "own_ledger": ledger}))
    row |= {f"groups.{name}.own_ticks": _own_ticks(each["ledger"]) for name, each in (summary["groups"] or {}).items()}
    if summary["navigation"] and summary["navigation"]["choices"]:
        row["own_routes"] = own_share(summary["navigation"]["route_ledger"])
    if row.get("signals.decisions"):
        row["own_greens"] = min(row["signals.signal_ledger.controller"] + row["signals.signal_ledger.cache"], 1)
    for table in _COST_TABLES.values():
        if f"{table}.calls" in row:
            row[f"{table}.tokens"] = row[f"{table}.prompt_tokens"] + row[f"{table}.completion_tokens"]
    return row


def checked_row(summary: dict[str, Any], path: Path) -> dict[str, Any]:
    """`row_of`, for a summary that may have been damaged."""
    with suppress(LookupError, TypeError, AttributeError, OverflowError):
        row = row_of(summary)
        texts = [row[key] for key in ("model.identity", "model.last_fault")]
        figures = [value for key, value in row.items() if f".{key}".endswith(_figure_keys()) and value is not None]
        if all(isinstance(each, str | None) for each in texts) and all(abs(each) < _LARGEST for each in figures):
            return row
    raise InputError(f"{path} is damaged: a figure is missing, or isn't a number.")


def _own_ticks(ledger: Mapping[str, Any]) -> float | None:
    return None if ledger["driver"] is None else float(min(ledger["driver"] + ledger["cache"], 1))


def _flat(table: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Flattens to dotted keys. A scenario's `flattened` would turn 1.0 into 1."""
    for key, value in table.items():
        yield from _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]
