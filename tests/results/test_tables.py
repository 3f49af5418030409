import json
from concurrent.futures import CancelledError
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import trafficsim
from trafficsim._util.spreadsheets import escape_formula
from trafficsim.engine.network.map_details import MapDetails, Polylines, Projection
from trafficsim.runtime.run import Run
from trafficsim.runtime.runner import Runner
from trafficsim.scenarios.assembly import Assembly
from trafficsim.scenarios.city.grid import build_grid
from trafficsim.scenarios.loading import load_scenario

SAMPLED = {"output.trajectories_every_s": 1}
TEXTS = {
    "group",
    "road_user",
    "origin",
    "destination",
    "status",
    "from_junction",
    "to_junction",
    "action",
    "decided_by",
}
EQUATOR = Projection("+proj=eqc +R=6378137", offset_m=-1000 + 0j)
METRES_PER_DEGREE = 6378137 * np.pi / 180
FORMULA = '=HYPERLINK("x")'


def run(duration_s=60, **settings):
    return trafficsim.run("crossroads", driver="rule", duration_s=duration_s, settings=settings)


def left_turn(**settings):
    """One car drives east from x0y1, and turns north at x1y1."""
    Path("one.csv").write_text("depart_s,origin,destination,via\n0,x0y1,x1y2,x1y1\n")
    alone = {"demand.trips": "one.csv", "demand.initial_vehicles": 0, "obstacles": [], "grid.lanes": 1}
    return run(**alone | {"grid.block_m": 200} | SAMPLED | settings).folder


@pytest.fixture
def on_a_map(monkeypatch):
    """The grid as a map whose lanes bend 10 m to the left, and whose movements are straight."""

    def mapped(scenario):
        city = build_grid(scenario)
        ends_m, roads = city.lane_shapes_m @ [1, 1j], range(len(city.network.roads))
        lanes = [np.array([a, (a + b) / 2 + 10j * (b - a) / abs(b - a), b]) for a, b in ends_m]
        joined = city.network.movements[["from_lane", "to_lane"]].tolist()
        movements = [np.array([ends_m[left, 1], ends_m[entered, 0]]) for left, entered in joined]
        ids, streets = [f"-{road}#0" for road in roads], [FORMULA, "Straße, 1", *[""] * (len(roads) - 2)]
        degrees = np.stack(EQUATOR.degrees((lines := Polylines.of(lanes)).points_m), axis=1)
        map_details = MapDetails(ids, streets, lines, Polylines.of(movements), {}, {}, False, EQUATOR, degrees)
        network = city.network._replace(closed_to=np.zeros(len(movements), city.network.closed_to.dtype))
        return replace(city, network=network, map_details=map_details)

    assemble = Assembly.of
    monkeypatch.setattr(Assembly, "of", lambda scenario, city=None: assemble(scenario, mapped(scenario)))


def test_pandas_opens_both_formats_as_they_are_and_they_agree(monkeypatch):
    monkeypatch.setattr("trafficsim.results.trajectories.ROWS_AT_ONCE", 500)
    as_csv, as_parquet = run(**SAMPLED).folder, run(**SAMPLED, **{"output.format": "parquet"}).folder
    for name in ("trips", "trajectories"):
        rounded, exact = pd.read_csv(as_csv / f"{name}.csv"), pd.read_parquet(as_parquet / f"{name}.parquet")
        assert not (as_parquet / f"{name}.csv").exists() and [*rounded] == [*exact]
        for column in rounded:
            if column in TEXTS:
                assert rounded[column].tolist() == exact[column].tolist()
            elif column in ("name", "plate", "barring", "road"):
                assert rounded[column].isna().all() and exact[column].isna().all()
            else:
                assert rounded[column].dtype.kind in "ifb" and exact[column].dtype.kind in "ifb"
                np.testing.assert_array_equal(rounded[column], exact[column].round(3))
    assert trafficsim.replay(as_parquet).summary["state_hash"] == trafficsim.replay(as_csv).summary["state_hash"]


def test_every_vehicle_has_a_row_at_each_sample_and_recording_changes_nothing():
    plain, sampled = run(), run(**{"output.trajectories_every_s": 7})
    rows, ticks = pd.read_csv(sampled.folder / "trajectories.csv"), pd.read_csv(sampled.folder / "ticks.csv")
    driving = {0: load_scenario("crossroads").demand.initial_vehicles, **ticks.set_index("time_s")["driving"][6::7]}
    assert rows.groupby("time_s").size().to_dict() == driving
    assert pd.MultiIndex.from_frame(rows[["time_s", "trip"]]).is_monotonic_increasing
    assert sampled.summary["state_hash"] == plain.summary["state_hash"]
    assert {path.name for path in sampled.folder.iterdir()} - {path.name for path in plain.folder.iterdir()} == {
        "trajectories.csv"
    }
    assert not (plain.folder / "roads.geojson").exists()


def test_a_car_follows_its_lane_and_curves_through_the_junction():
    rows = pd.read_csv(left_turn() / "trajectories.csv")
    turning = rows[rows["in_junction"]]
    before, after = (rows[~rows["in_junction"] & (rows["to_junction"] == end)] for end in ("x1y1", "x1y2"))
    assert {*zip(before["y_m"], before["heading_deg"], strict=True)} == {(198.4, 90)}
    assert {*zip(after["x_m"], after["heading_deg"], strict=True)} == {(201.6, 0)}
    assert len(turning) > 1 and (np.diff([90, *turning["heading_deg"], 0]) < 0).all()
    steps_m = np.abs(np.diff(rows["x_m"] + 1j * rows["y_m"]))
    assert steps_m == pytest.approx(rows["speed_mps"][1:], rel=0.04, abs=0.002)  # a chord is shorter than its arc


def test_a_simulation_saved_twice_has_the_rows_so_far_each_time():
    whole = (run(**SAMPLED).folder / "trajectories.csv").read_text()
    with trafficsim.Simulation("crossroads", driver="rule", duration_s=60, settings=SAMPLED) as simulation:
        simulation.step(25)
        early = (simulation.save() / "trajectories.csv").read_text()
        simulation.step(35)
        assert (simulation.save() / "trajectories.csv").read_text() == whole
    assert early == whole[: whole.index("\n26,") + 1]


def test_an_interrupted_run_has_its_rows_up_to_its_last_tick():
    def interrupt(stage, done, total):
        if done == 20:
            raise CancelledError

    scenario = load_scenario("crossroads", {"driver.name": "rule", "output.format": "parquet", **SAMPLED})
    with pytest.raises(CancelledError):
        Runner(Run("crossroads", scenario, progress=interrupt), "cut").run()
    assert pd.read_parquet("cut/trajectories.parquet")["time_s"].unique().tolist() == [*range(21)]


@pytest.mark.parametrize(("suffix", "read"), [("csv", pd.read_csv), ("parquet", pd.read_parquet)])
def test_a_run_with_no_vehicles_still_has_its_columns(on_a_map, suffix, read):
    folder = run(
        5, **SAMPLED, **{"demand.trips_per_s": 0, "demand.initial_vehicles": 0, "output.format": suffix}
    ).folder
    assert [read(folder / f"{name}.{suffix}").shape for name in ("trips", "trajectories")] == [(0, 29), (0, 18)]


def test_on_a_map_a_car_follows_the_lines_as_drawn_and_has_coordinates(on_a_map):
    folder = left_turn()
    rows, roads = pd.read_csv(folder / "trajectories.csv"), pd.read_csv(folder / "roads.csv")
    first, turning = rows[~rows["in_junction"] & (rows["to_junction"] == "x1y1")], rows[rows["in_junction"]]
    shares = first["position_m"] / roads.set_index("road")["length_m"][first["road"].iloc[0]]
    assert first["y_m"].tolist() == pytest.approx([*(198.4 + 10 * (1 - abs(2 * shares - 1)))], abs=0.001)
    assert {*turning["heading_deg"]} == {45}
    assert rows["longitude"].tolist() == pytest.approx([*((rows["x_m"] + 1000) / METRES_PER_DEGREE)], abs=1e-7)
    assert rows["latitude"].tolist() == pytest.approx([*(rows["y_m"] / METRES_PER_DEGREE)], abs=1e-7)
    assert len(rows.merge(roads, on=["road", "from_junction", "to_junction"])) == len(rows)


def test_a_maps_roads_are_geojson_with_exact_names(on_a_map):
    folder = left_turn(**{"grid.lanes": 3, "streets": [{"between": ["x0y2", "x1y2"], "one_way": True}]})
    collection, roads = json.loads((folder / "roads.geojson").read_text("utf-8")), pd.read_csv(folder / "roads.csv")
    properties = pd.DataFrame(feature["properties"] for feature in collection["features"])
    assert (collection["type"], len(roads)) == ("FeatureCollection", 23)
    reals = dict.fromkeys(roads.select_dtypes("number").columns.drop(["lanes", "vehicles"]), float)
    pd.testing.assert_frame_equal(properties.drop(columns="street"), roads.drop(columns="street").astype(reals))
    assert [*properties["street"][:2], *roads["street"][:2]] == [FORMULA, "Straße, 1", "'" + FORMULA, "Straße, 1"]
    assert [collection["features"][-1]["properties"][name] for name in ("street", "delay_s")] == [None, None]
    (eastwards,) = np.flatnonzero((roads["from_junction"] == "x0y1") & (roads["to_junction"] == "x1y1"))
    geometry = collection["features"][eastwards]["geometry"]
    assert geometry["type"] == "LineString"
    latitudes = [round(y_m / METRES_PER_DEGREE, 7) for y_m in (195.2, 205.2, 195.2)]
    assert [latitude for _, latitude in geometry["coordinates"]] == latitudes


@pytest.mark.parametrize(
    "text", ["-32038056#3", "-h11", "-E0.25", "-1#2-AddedOnRampEdge", ":J1_0", "A - B; C", "", "-1#0 2 -3"]
)
def test_an_id_is_left_alone(text):
    assert escape_formula(text) == text


@pytest.mark.parametrize(
    ("text", "cell"),
    [
        *(
            (text, "'" + text)
            for text in ("=A1", " +1", "@SUM(A1)", "-SUM(A1)", "-1 SUM(A1)", "-2+cmd|' /C calc'!A0", "＝1", "\tx")
        ),
        ("High Street;=A1", "High Street;'=A1"),
        ("\r=A1", r"\r=A1"),
    ],
)
def test_a_formula_becomes_text(text, cell):
    assert escape_formula(text) == cell
