import pytest

import trafficsim
from tests.maps.sumo_maps import crossroads, tag
from trafficsim import InputError

SCORES = ("state_hash", "trips", "mean_trip_s", "ledger", "signal_measures")


def check_against_runs(scenario, variants, settings, threads):
    results = trafficsim.sweep(scenario, variants, settings=settings, threads=threads)
    assert [each["variant"] for each in results] == variants
    for variant, result in zip(variants, results, strict=True):
        alone = trafficsim.run(scenario, settings={"driver.name": "rule"} | settings | variant, save=False).summary
        assert [result[key] for key in SCORES] == [alone[key] for key in SCORES], variant
    assert len({each["state_hash"] for each in results}) == len(variants)


@pytest.mark.slow
@pytest.mark.parametrize("threads", [1, 3])
def test_each_variant_ends_as_it_would_alone(monkeypatch, threads):
    monkeypatch.setattr("trafficsim.runtime.sweeps.CITIES_AT_ONCE", 6)
    variants = [
        {"seed": 1},
        {"seed": 2},
        {"duration_s": 1100},
        {"navigator.name": "live"},
        {"navigator.name": "random"},
        {"signals.controller": "pressure"},
        {"driver.name": "dqn"},
        {"overtime": True},
        {"style.name": "random", "metrics.warm_up_s": 100},
        {"pedestrians.trips_per_s": 0.5, "output.intervals_s": 100},
    ]
    check_against_runs("incident", variants, {"duration_s": 400}, threads)


def test_a_maps_trips_are_routed_as_they_leave():
    flow = tag("flow", id="f", from_="SC", to="CN", begin=0, end=100, period=4)
    tables = crossroads().tables(flow)
    check_against_runs(tables["map"]["file"], [{"seed": 1}, {"seed": 2}], tables | {"duration_s": 90}, 2)


def test_no_variants_give_no_results():
    assert trafficsim.sweep("crossroads", iter([])) == []


@pytest.mark.parametrize(
    ("variants", "message"),
    [
        ({"seed": [1, 2]}, "variants should be a list of settings"),
        (3, "variants should be a list of settings"),
        ([{}, 7], "Variant 2 is 7"),
        ([{}, {"grid.lane": 2}], "Variant 2: .*Did you mean 'lanes'"),
        ([{"navigator.name": "llm"}], "Variant 1: A sweep asks no model"),
        ([{}, {"driver.name": "llm"}], "Variant 2: In a sweep, driver.name must answer"),
    ],
)
def test_a_bad_variant_is_named_before_any_runs(monkeypatch, variants, message):
    monkeypatch.setattr("trafficsim.runtime.sweeps.CITIES_AT_ONCE", 1)
    monkeypatch.setattr("trafficsim.runtime.sweeps._run_to_end", lambda *_: pytest.fail("A variant ran."))
    with pytest.raises(InputError, match=message):
        trafficsim.sweep("crossroads", variants)
