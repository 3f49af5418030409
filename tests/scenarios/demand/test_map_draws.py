"""The draws behind a map's trips."""

import numpy as np
from scipy.stats import truncnorm

from trafficsim.scenarios.demand.trip_ends import _cut_normal
from trafficsim.scenarios.seeding import Stream, uniforms, uniforms_at


def test_single_draws_are_those_of_the_stream():
    places = [0, 1, 5, 1 << 70]
    assert [*uniforms_at(3, Stream.FLOWS, places)] == [uniforms(3, Stream.FLOWS, 1, place)[0] for place in places]


def test_speed_factors_are_a_cut_normal_distribution_to_its_very_ends():
    draws, ones = np.linspace(0, 1, 1001), np.ones(1001)
    for spread, least, most in [(0.1, 0.2, 2), (0.3, 1.1, 1.4), (0.01, 0.2, 2)]:
        expected = truncnorm.ppf(draws, (least - 1) / spread, (most - 1) / spread, 1, spread)
        drawn = _cut_normal(draws, ones, spread * ones, least * ones, most * ones)
        assert np.array_equal(drawn[1:-1], expected[1:-1].round(4)) and least <= drawn[0] < drawn[-1] <= most
