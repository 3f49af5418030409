"""Gives the engine each file trip's `ENDS` record: how it starts and ends, and how fast its driver likes to go."""

import math
from statistics import NormalDist

import numpy as np

from trafficsim.engine.jit.codes import LaneRule, PlaceRule, SpeedRule
from trafficsim.engine.jit.kernel import Array, Records
from trafficsim.engine.state import ENDS
from trafficsim.maps.raw_map import MOST_LANES_A_ROAD
from trafficsim.maps.raw_trips import FACTOR_RANGE, TripEnds
from trafficsim.scenarios.demand.map_routes import RouteTable
from trafficsim.scenarios.groups import STREAM_STRIDE
from trafficsim.scenarios.seeding import Stream, uniforms

_NO_LANE = MOST_LANES_A_ROAD


def ends_table(given: Array, factors: Array, all_routes: RouteTable, routes: Array, seed: int) -> Records:
    """Each trip has a row of `given` and of `factors`, with the fields of `TripEnds` and of `SpeedFactors`.

    `routes` has each trip's route.
    """
    own, table = dict(zip(TripEnds._fields, given.T, strict=True)), np.zeros(len(routes), ENDS)
    draws = uniforms(seed, Stream.PLACES, 2 * len(routes), STREAM_STRIDE).reshape(-1, 2).T
    roads = all_routes.end_roads[routes].T
    (first_m, last_m), (first_mps, last_mps) = all_routes.road_lengths_m[roads], all_routes.road_limits_mps[roads]
    for name in ("lane_rule", "place_rule", "speed_rule", "depart_m", "depart_mps"):
        table[name] = own[name]
    is_given = own["lane_rule"] == LaneRule.GIVEN
    is_named = all_routes.lanes_in_file[roads[0, is_given]] == own["lane"][is_given, None]
    table["lane"][is_given] = np.where(is_named.any(axis=1), is_named.argmax(axis=1), _NO_LANE)
    table["place_rule"][first_m == 0] = PlaceRule.BASE

    arrival_m = np.where(own["is_arrival_random"], draws[0] * last_m, _from_start_m(own["arrival_m"], last_m))
    table["arrival_along"] = np.divide(arrival_m, last_m, out=np.ones(len(routes)), where=last_m > 0)
    table["undriven_s"] = _from_start_m(own["depart_m"], first_m) / first_mps + (last_m - arrival_m) / last_mps

    # A driver who is told to start faster than the limit is one of those who would like to.
    least = np.where(own["speed_rule"] == SpeedRule.GIVEN, own["depart_mps"] / first_mps, 0)
    mean, spread, usual_least, most = factors.T
    drawn = _cut_normal(draws[1], mean, spread, np.maximum(usual_least, least), np.maximum(most, least))
    table["speed_factor"] = np.clip(np.where(own["speed_factor"], own["speed_factor"], drawn), *FACTOR_RANGE)
    return table


def _from_start_m(place_m: Array, length_m: Array) -> Array:
    return np.asarray(np.clip(place_m + length_m * (place_m < 0), 0, length_m))


def _cut_normal(draws: Array, mean: Array, spread: Array, least: Array, most: Array) -> Array:
    """Normal values, as if any beyond the cut-offs were drawn again. Rounded, to be the same on every CPU."""
    scale = np.maximum(spread, 1e-9)
    low, high = _shares_below((least - mean) / scale), _shares_below((most - mean) / scale)
    values = np.clip(mean + scale * _quantiles(low + draws * (high - low)), least, most)
    return np.asarray(np.round(np.where(high > low, values, np.clip(mean, least, most)), 4))


def _shares_below(deviations: Array) -> Array:
    """The standard normal's distribution function. Importing scipy's would take longer than a small city's run."""
    distinct, places = np.unique(deviations, return_inverse=True)
    tails = np.array([math.erfc(abs(each) * math.sqrt(0.5)) / 2 for each in distinct.tolist()])
    return np.asarray(np.where(distinct > 0, 1 - tails, tails)[places])


def _quantiles(shares: Array) -> Array:
    deviations, is_finite = np.where(shares <= 0, -np.inf, np.inf), (shares > 0) & (shares < 1)
    deviations[is_finite] = [*map(NormalDist().inv_cdf, shares[is_finite].tolist())]
    return deviations
