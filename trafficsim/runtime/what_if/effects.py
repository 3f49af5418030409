"""What a fork did to each trip and to the city, beside the original."""

from collections import Counter
from typing import Any

import numpy as np

from trafficsim.engine.engine import Engine
from trafficsim.results.metrics import scores
from trafficsim.results.table_files import values
from trafficsim.results.tables import trip_tables
from trafficsim.scenarios.schema.scenario import Scenario

TRIPS_NAMED = 5
_WHICH = ("group", "name", "origin", "destination")
_OUTCOME = ("trip", "status", "trip_s", "distance_m", "vetoes", "violations")
_OF_CITY = ("success_rate", "mean_trip_s", "mean_speed_mps", "collisions", "vetoes", "missed_turns")
Outcome = dict[str, Any]


def effects(original: Engine, fork: Engine, scenario: Scenario, trip: int | None) -> dict[str, Any]:
    """`trip` is told of by itself, and is left out of the others."""
    before, after = _outcomes(original, scenario), _outcomes(fork, scenario)
    own = next((key for key, outcome in before.items() if outcome["trip"] == trip), None)
    pairs = [(before[key], after[key]) for key in before if key in after and key != own]
    arrived = [(a, b) for a, b in pairs if a["status"] == b["status"] == "arrived"]
    later_s = np.array([b["trip_s"] - a["trip_s"] for a, b in arrived])
    most = [place for place in np.argsort(-abs(later_s), kind="stable")[:TRIPS_NAMED].tolist() if later_s[place]]
    return {
        "trip": own and {"original": before[own], "fork": after.get(own)},
        "others": {
            "trips": len(pairs),
            "arrived_in_both": len(arrived),
            "slower": int(np.count_nonzero(later_s > 0)),
            "faster": int(np.count_nonzero(later_s < 0)),
            "lost_s": float(later_s[later_s > 0].sum()),
            "saved_s": float(abs(later_s[later_s < 0].sum())),
            "other_status": sum(a["status"] != b["status"] for a, b in pairs),
            "in_one_only": len(before.keys() ^ after.keys()),
            "most_affected": [{"trip": arrived[place][0]["trip"], "later_s": float(later_s[place])} for place in most],
        },
        "city": {"original": city_figures(original, scenario), "fork": city_figures(fork, scenario)},
    }


def city_figures(engine: Engine, scenario: Scenario) -> dict[str, Any]:
    scored = scores(engine, scenario)
    counts = {"arrived": scored["trips"]["arrived"], "violations": sum(scored["violations"].values())}
    return {name: scored[name] for name in _OF_CITY} | counts


def _outcomes(engine: Engine, scenario: Scenario) -> dict[tuple[Any, ...], Outcome]:
    """By whose trip it is and between where, since residents' trips are numbered as they happen to leave."""
    found, seen = {}, Counter[tuple[Any, ...]]()
    for table in trip_tables(engine, scenario):
        for row in zip(*(values(name, table[name]) for name in (*_WHICH, *_OUTCOME)), strict=True):
            seen[which := row[: len(_WHICH)]] += 1
            found[(*which, seen[which])] = dict(zip(_OUTCOME, row[len(_WHICH) :], strict=True))
    return found
