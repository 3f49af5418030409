import heapq

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.engine.test_invariants import random_street
from tests.streets import LIMIT_MPS, Street, city_of, crossroads
from trafficsim.engine.jit.kernel import entry_point
from trafficsim.engine.routing.live_times import _median
from trafficsim.policies.drivers.builtin import rule

BLOCK = {"a": (0, 0), "b": (200, 0), "c": (200, 200), "d": (0, 200), "e": (400, 0), "f": (400, 200)}
STREETS = ["ab", "bc", "cd", "da", "be", "ef", "fc"]


def roads_driven(street, until_s=600):
    roads = []
    for _ in street.each_tick(until_s):
        if not street.arrived and street.car().road not in roads[-1:]:
            roads.append(street.car().road)
    return roads


def fastest_s(network, origin, goal):
    """Plain Dijkstra."""
    lanes, roads = network.lanes, network.roads
    road_s = (lanes["length_m"] / lanes["limit_mps"])[roads["first_lane"]]
    frontier = sorted((road_s[road], road) for road in np.flatnonzero((roads["start"] == origin) & ~roads["wrong_way"]))
    done = set()
    while frontier:
        time_s, road = heapq.heappop(frontier)
        if roads["end"][road] == goal:
            return time_s
        if road not in done:
            done.add(road)
            moves = network.movements[lanes["road"][network.movements["from_lane"]] == road]
            moves = moves[(moves["lawful_side"] == 0) & ~moves["wrong_way"]]
            # From the rightmost lane that allows each turn.
            for onward, first in zip(*np.unique(lanes["road"][moves["to_lane"]], return_index=True), strict=True):
                crossing_s = moves[first]["length_m"] / moves[first]["limit_mps"]
                heapq.heappush(frontier, (time_s + crossing_s + road_s[onward], onward))
    return None


@pytest.mark.slow
@settings(max_examples=8)
@given(st.integers(0, 10**6))
def test_free_flow_time_is_that_of_the_fastest_route_there_is(seed):
    engine = random_street(seed, rule).engine
    for trip in engine.trip_rows[:40]:
        expected_s = fastest_s(engine.city.network, trip["origin"], trip["destination"])
        assert (None if trip["road"] < 0 else pytest.approx(trip["free_flow_s"])) == expected_s


def test_drivers_spread_over_two_almost_equal_routes():
    street = Street(city_of(BLOCK, STREETS), trips=[(number, "a", "c") for number in range(200)])
    _, counts = np.unique(street.engine.trip_rows["road"], return_counts=True)
    assert len(counts) == 2 and counts.min() > 60


@pytest.mark.slow
def test_a_route_that_loops_is_driven_as_given():
    street = Street(city_of(BLOCK, STREETS), trips=[(0, "a", "bcdabe")])
    assert roads_driven(street) == ["ab", "bc", "cd", "da", "ab", "be"]


def test_a_route_longer_than_one_stretch_is_followed_to_its_end():
    street = Street(city_of(BLOCK, STREETS), trips=[(0, "a", "bcda" * 7)])
    assert roads_driven(street) == ["ab", "bc", "cd", "da"] * 7
    assert street.scores["missed_turns"] == 0


@pytest.mark.slow
def test_a_car_that_leaves_its_route_is_routed_afresh():
    def left_first(situation):
        return "left" if situation.kind == "junction" and not situation.memory else rule(situation)

    street = Street(city_of(BLOCK, STREETS), trips=[(0, "a", "e")], drive=left_first)
    assert roads_driven(street) == ["ab", "bc", "cf", "fe"]
    assert street.scores["missed_turns"] == 1


def test_a_road_closed_by_an_obstacle_is_avoided():
    street = Street(city_of(BLOCK, STREETS), trips=[(0, "a", "e")], obstacles=[("be", 0, 100)])
    assert roads_driven(street) == ["ad", "dc", "cf", "fe"]  # as long as by b and c, with one turn fewer


def test_reachability_follows_turns_and_an_unreachable_trip_is_counted():
    street = Street(crossroads(), [("CN", 0, 50, "S")], trips=[(0, "N", "S")]).run(60)  # there are no U-turns
    assert street.trips["status"].tolist() == ["rejected", "arrived"]


def test_an_empty_road_takes_its_free_flow_time():
    street = Street(crossroads(), trips=[(0, "S", "N")]).run(60)
    assert street.trips["free_flow_s"][0] == pytest.approx((400 - 2 * 7.2) / LIMIT_MPS)
    assert street.trips["trip_s"][0] == pytest.approx(street.trips["free_flow_s"][0], abs=1.5)


@entry_point
def median_of(values):
    return _median(values, len(values))


@given(st.lists(st.sampled_from([0.0, 1.0, 2.5]) | st.floats(0, 1e4), min_size=1, max_size=30))
def test_the_usual_delay_is_the_median(delays_s):
    assert median_of(np.array(delays_s)) == np.median(delays_s)
