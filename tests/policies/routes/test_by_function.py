"""A user's own navigator, and navigators that only some trips have."""

from pathlib import Path

import pandas as pd
import pytest

import trafficsim
from tests.maps.sumo_maps import NET, ROUTES, Net, save, tag
from tests.runtime.simulation.towns import driven, empty_town, finish, town
from trafficsim import InputError, TrafficsimError

OWN_FILE = "def quickest(travel_s):\n    return -travel_s\n"


def test_the_best_rated_candidate_is_driven_and_is_as_it_was_described():
    seen = []

    def avoids_the_toll(**route):
        seen.append(route)
        return -route["travel_s"] - 1000 * (tolled in route["roads"])

    simulation = empty_town(navigator=avoids_the_toll)
    simulation.step(2)
    usual = simulation.route(trip := simulation.add_trip("x0y0", "x3y3"))
    tolled = usual[1]
    roads, (own, *others) = driven(simulation, trip), seen
    assert (own["plan"], own["turns"], own["occasion"], own["now_s"], own["trip"]) == ("keep", 1, "departure", 2, trip)
    assert own["roads"] == usual
    assert own["length_m"] == pytest.approx(6 * simulation.roads()["length_m"][0])
    assert tolled not in roads
    assert roads in [each["roads"] for each in others]


def test_a_function_that_rates_all_alike_changes_nothing():
    assert finish(town(navigator=lambda: float("-inf"))) == finish(town())


@pytest.mark.slow
def test_a_run_with_a_navigators_file_replays_without_it():
    Path("own.py").write_text(OWN_FILE)
    result = trafficsim.run("crossroads", driver="rule", navigator="own.py:quickest", settings={"grid.size": [4, 4]})
    Path("own.py").unlink()
    assert (result.folder / "navigator.py.txt").read_text() == OWN_FILE
    assert result.summary["navigation"]["quickest_share"] == 1
    assert result.summary["navigation"]["other_routes_at_departure"] > 0
    assert trafficsim.replay(result.folder).summary["navigation"] == result.summary["navigation"]

    journal = result.folder / "journal.jsonl"
    journal.write_text(journal.read_text().replace('"picks": "0', '"picks": "7'))
    with pytest.raises(TrafficsimError, match="other routes to choose among"):
        trafficsim.replay(result.folder)


@pytest.mark.parametrize(
    ("navigator", "cause"),
    [
        (lambda route: 0, "takes 'route'.*It can have travel_s, length_m"),
        (lambda turns: "good", "should return a number, not 'good'"),
        (lambda turns: 1 / 0, r"test_by_function.py, line \d+: ZeroDivisionError"),
        ("missing.py:rate", "no navigator file"),
        ("own.py", "isn't a navigator, FILE.safetensors or FILE.py:FUNCTION"),
    ],
)
def test_a_bad_navigator_is_named(navigator, cause):
    with pytest.raises(InputError, match=cause):
        town(20, navigator=navigator)


def test_only_its_share_of_the_trips_consult_a_navigator():
    def with_share(share):
        asked = set()
        simulation = town(10**6, {"navigator.share": share}, navigator=lambda trip: asked.add(trip) or 0)
        trips = pd.DataFrame(simulation.trips())
        return asked, set(trips.trip[trips.has_navigator == 1])

    (asked, few), (_, more) = with_share(0.25), with_share(0.5)
    assert set() < asked <= few < more
    assert (len(few) / 180, len(more) / 180) == pytest.approx((0.25, 0.5), abs=0.1)


@pytest.mark.slow
def test_with_a_share_of_none_a_maps_trips_are_routed_as_under_static():
    """Two ways lead from B to E, and the shorter takes only so many."""
    net = Net({"A": -200, "B": 0, "C": 150 + 100j, "D": 150 - 110j, "E": 300, "F": 500})
    for name in ("AB", "BC", "BD", "CE", "DE", "EF"):
        net.edge(name)
    for way in ("ABC", "ABD", "BCE", "BDE", "CEF", "DEF"):
        net.connect(way)
    net.save()
    save(ROUTES, "routes", tag("flow", id="cars", from_="AB", to="EF", begin=0, end=300, period=3))
    crash = {"kind": "crash", "road": "CE", "from_s": 20, "duration_s": 100}

    def run(navigator, share):
        settings = {"demand.trips": ROUTES, "navigator.share": share, "events": [crash]}
        return trafficsim.run(NET, driver="rule", navigator=navigator, duration_s=300, settings=settings, save=False)

    static, none = run("static", 1), run("random", 0)
    assert (static.roads["vehicles"] > 0).all()
    assert none.summary["state_hash"] == static.summary["state_hash"]
    assert none.summary["navigation"]["choices"] == 0
