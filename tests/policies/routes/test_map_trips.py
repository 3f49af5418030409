"""A map's trips with no route leave by the fastest way, whatever the navigator."""

from tests.maps.sumo_maps import Net, program, tag
from tests.scenarios.towns import Town, summary_of
from trafficsim.policies.routes.tally import RouteTally


def two_ways():
    """From I to O straight through a light that is mostly red, or round by D and C."""
    net = Net({"I": -100, "A": 0, "B": 100, "E": 200, "O": 300, "C": 200 + 60j, "D": 60j})
    for name in ("IA", "AB", "BE", "EO", "AD", "DC", "CE"):
        net.edge(name)
    for way in ("IAB", "BEO", "IAD", "ADC", "DCE", "CEO"):
        net.connect(way)
    net.connect("ABE", tl="lights", linkIndex=0).add(program((80, "r"), (8, "G")))
    return net.tables(*(tag("trip", id=f"t{each}", depart=8 * each, from_="IA", to="EO") for each in range(30)))


def test_a_navigator_that_changes_no_route_changes_nothing():
    idle = {"name": "live", "least_saving_s": 3600}

    def run(**keys):
        return summary_of(**two_ways(), duration_s=300, **keys)

    static, live = run(), run(navigator=idle)
    assert live["navigation"]["other_routes_at_departure"] == live["navigation"]["detours"] == 0
    assert live["state_hash"] == static["state_hash"]
    assert run(navigator=idle, revision=1)["mean_trip_s"] > run(revision=1)["mean_trip_s"] + 10


def test_rounds_that_the_engine_does_by_itself_give_the_routes_of_a_run_that_stops_at_every_tick():
    tables = two_ways() | {"duration_s": 300}
    stepped, whole = Town(**tables), Town(**tables).run()
    assert [*stepped.each_tick()] and stepped.engine.state_hash() == whole.engine.state_hash()
    assert whole.road("A", "B")["vehicles"] and whole.road("A", "D")["vehicles"]


def test_routing_them_leaves_no_candidate_that_learned_would_take_for_a_proposal(monkeypatch):
    counts = []
    monkeypatch.setattr(RouteTally, "count_occasions", lambda tally, listed: counts.extend(listed["count"].tolist()))
    summary_of(**two_ways(), duration_s=300, navigator={"name": "learned"})
    assert len(counts) >= 30 and not any(counts)
