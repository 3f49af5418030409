"""The learned navigator: its critic, its search, its policy, its file and its journal."""

import base64
import json
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import trafficsim
from tests.agents.skilled import write_navigator
from tests.policies.routes.driving import BLOCKED, EAST, GRID, SHORT, WEST, crash, navigated, rating, roads_of
from tests.policies.routes.test_map_trips import two_ways
from tests.scenarios.towns import Town, summary_of, write
from tests.scripted import ScriptedModel
from trafficsim import InputError, TrafficsimError
from trafficsim.engine.jit.codes import RoutePlan
from trafficsim.engine.routing.learned.facts import CHECK_FACTS
from trafficsim.engine.routing.learned.layouts import CHECK, HORIZON, NEW_ROUTE
from trafficsim.policies import dense
from trafficsim.policies.routes.learned.skills import Skill
from trafficsim.policies.routes.learned.weights import CRITIC_FACTS, NavigatorWeights
from trafficsim.scenarios.city.loading import city_of
from trafficsim.scenarios.loading import load_scenario

THRESHOLD = {"replanning": "threshold"}
UNLIT = {"grid": GRID, "signals": {"control": "priority"}, "duration_s": 400}


def made_up(critic=(), worth_s=(0, 0, 0), file="made-up.safetensors"):
    """Weights that add so many seconds for each fact at its most, and hold each action to be worth the same always."""
    rows = np.array([[name == fact for fact in CRITIC_FACTS] for name, _ in critic or [("", 0)]], float)
    seconds = np.array([[added_s for _, added_s in critic or [("", 0)]]], float)
    policy = [(np.zeros((1, len(CHECK_FACTS))), np.zeros(1)), (np.zeros((3, 1)), np.array(worth_s, float))]
    layers = [(rows, np.zeros(len(rows))), (seconds, np.zeros(1))]
    Path(file).write_bytes(NavigatorWeights(layers, (np.ones((1, 1)), np.zeros(1)), policy).to_bytes())
    return file


def town(name, trips=((30, WEST, EAST),), keys=None, **tables):
    return Town(trips, navigator={"name": name, **(keys or {})}, **{**UNLIT, "events": [crash()], **tables})


def check_of(its_town, trip=0):
    return its_town._run.decisions["route"].learned.latest_check(trip, its_town.engine.tick)[2]


def test_the_shipped_navigator_goes_round_a_crash_and_scores_the_new_plan_higher():
    around = town("learned").run(32)
    check = check_of(around)
    assert check["own_scores"][0] < 50 < check["scores"][check["steps"] - 1] and check["saving_ds"] > 500
    assert BLOCKED not in roads_of(around) and around.trips["status"] == ["arrived"]


@pytest.mark.parametrize("action", RoutePlan)
def test_the_policy_decides_whether_it_thinks_and_only_thinking_is_charged(action):
    thinker = town(made_up(worth_s=np.eye(3)[action]))
    assert (BLOCKED in roads_of(thinker)) == (action == RoutePlan.KEEP)
    report = thinker.scores["navigation"]["learned"]
    assert [name for name, count in report["checks"].items() if count] == [action.name.lower()]
    assert (report["steps_searched"] == 0) == (action == RoutePlan.KEEP)


def test_a_repair_rejoins_the_plan_and_searches_less_than_planning_afresh():
    tables = {"grid": {"size": [12, 3]}, "events": [crash()], "trips": [(30, WEST, "x11y1")]}
    repaired, afresh = (town(made_up(worth_s=worth_s), **tables).run(32) for worth_s in ((0, 1, 0), (0, 0, 1)))
    assert check_of(repaired)["searched"] < check_of(afresh)["searched"]
    roads = roads_of(repaired)
    assert BLOCKED not in roads and roads[-7:] == [f"x{column}y1 x{column + 1}y1" for column in range(4, 11)]


def test_a_step_is_scored_in_the_light_of_the_one_before():
    """No price can know of a turn after a left turn, so only the search by the critic avoids that."""
    corner_to_corner = {"trips": [(30, "x0y0", "x4y2")], "events": [], "keys": THRESHOLD}
    first_roads = [
        roads_of(town(made_up([(fact, 90)]), **corner_to_corner))[0] for fact in ("after_left", "after_right")
    ]
    assert first_roads == ["x0y0 x0y1", "x0y0 x1y0"]


def test_it_counts_those_that_it_has_just_sent_and_so_spreads_them():
    crowd = {"trips": [(30, "x0y0", "x1y1")] * 20, "events": [], "keys": THRESHOLD, "grid": {"size": [2, 2]}}

    def by_the_south(critic):
        return town(made_up(critic), **crowd).run().road("x0y0", "x1y0")["vehicles"]

    assert 8 <= by_the_south([("sent", 200)]) <= 12
    assert by_the_south([("turns_right", 30)]) == 20


def test_it_knows_a_fixed_timetable_but_not_what_actuated_lights_will_do():
    def score(control, depart_s):
        tables = {"events": [], "grid": {"size": [3, 3]}, "junctions": [{"at": ["x1y1"], "control": control}]}
        waiting = town(made_up([("red_s", 60)]), [(depart_s, WEST, "x2y1")], **tables).run(depart_s + 1)
        return check_of(waiting)["own_scores"][0]

    assert score("fixed", 50) + 30 < score("fixed", 25)  # east-west is green from 30 s to 57 s of each minute
    assert score("actuated", 50) == score("actuated", 25) == score("fixed", 25)


def test_a_new_plan_still_passes_the_trips_own_stops():
    with_stops = town("learned", [(30, WEST, EAST, "x1y2", "x2y1")], THRESHOLD)
    ends = [road.split()[1] for road in roads_of(with_stops)]
    assert "x2y1" in ends[ends.index("x1y2") :] and ends[-1] == EAST and with_stops.trips["status"] == ["arrived"]


def test_a_long_plan_is_scored_as_far_as_the_horizon_and_still_arrives():
    far = town("learned", [(30, WEST, "x19y1")], THRESHOLD, grid={"size": [20, 3]}, duration_s=600).run(32)
    assert check_of(far)["steps"] == HORIZON
    assert BLOCKED not in roads_of(far) and far.trips["status"] == ["arrived"]


def test_on_a_map_it_takes_trips_round_a_light_that_is_mostly_red():
    static, learned = (
        summary_of(**two_ways(), duration_s=300, navigator={"name": name}) for name in ("static", "learned")
    )
    assert learned["mean_trip_s"] < static["mean_trip_s"] - 2 and learned["missed_turns"] == 0


@pytest.mark.parametrize(
    ("most_delay_s", "keys", "is_used"), [(50, {}, True), (0, {}, False), (50, {"skills": False}, False)]
)
def test_a_skill_is_one_step_of_the_search_while_its_conditions_hold(most_delay_s, keys, is_used):
    trips = [(0, "x0y2", "x4y2"), (0, "x0y2", "x4y2"), (90, WEST, EAST)]
    tables = {"grid": GRID, "events": [crash(), {**crash(), "road": ["x2y0", "x3y0"]}], "duration_s": 100}
    city = city_of(load_scenario(write(trips, **tables)))
    names = [city.road_name(road) for road in range(len(city.network.roads))]
    roads = [names.index(name) for name in ("x1y2 to x2y2", "x2y2 to x3y2", "x3y2 to x4y2")]
    roads = [names.index("x0y2 to x1y2"), *roads]
    skill = Skill(number=7, roads=roads, most_delay_s=most_delay_s, most_sent=9, score=0.9, uses=9)
    skilled = Town(
        trips, navigator={"name": write_navigator([skill], city=city), **THRESHOLD, "beam": 9, **keys}, **tables
    )
    plain = Town(trips, navigator={"name": write_navigator([], city=city), **THRESHOLD, "beam": 9}, **tables)
    assert (check_of(skilled.run(91), 2)["searched"] != check_of(plain.run(91), 2)["searched"]) == is_used


@pytest.mark.parametrize("clock", [{}, {"clock.delay_ticks": 3}])
def test_a_models_route_is_a_proposal_that_the_critic_may_turn_down(clock):
    def run(file, is_good):
        scenario = write([(34, WEST, EAST)], **UNLIT, events=[crash()])
        settings = {"navigator.model_proposes": True, **clock}
        return navigated(ScriptedModel(rating(is_good), file), scenario, settings, made_up(file=file))

    helped = run("a.safetensors", lambda text: "is the quickest" in text)
    assert helped.summary["navigation"]["learned"]["new_plans"] == {"router": 0, "skill": 0, "model": 1}
    assert helped.summary["trips"]["arrived"] == 1 and helped.summary["model"]["calls"]
    assert trafficsim.replay(helped.folder).summary["navigation"] == helped.summary["navigation"]
    scenario = write([(34, "x0y0", "x4y2")], **UNLIT)
    restless = ScriptedModel(rating(lambda text: "new route" in text), "restless")
    misled = navigated(restless, scenario, {"navigator.model_proposes": True}, made_up()).summary["navigation"]
    assert misled["learned"]["steps_searched"] and not any(misled["learned"]["new_plans"].values())


@pytest.mark.slow
@pytest.mark.parametrize("scenario", ["rush-hour", "incident"])
def test_the_shipped_weights_beat_live_and_random(scenario):
    options = {"driver": "rule", "seed": 201, "save": False}
    trips_s = [
        trafficsim.run(scenario, navigator=name, **options).summary["mean_trip_s"]
        for name in ("learned", "live", "random")
    ]
    assert trips_s[0] < min(trips_s[1:]) - 3


@pytest.mark.slow
def test_a_run_is_the_same_on_two_threads_and_replays_without_its_weights():
    Path("mine.safetensors").write_bytes(NavigatorWeights.load("learned").to_bytes())
    settings = SHORT | {"grid.size": [12, 12], "duration_s": 450, "navigator.share": 0.7}
    one, two = (navigated(None, "incident", settings, "mine.safetensors", threads=threads) for threads in (1, 2))
    assert one.summary["state_hash"] == two.summary["state_hash"] and one.summary["navigation"]["detours"]
    for file in (Path("mine.safetensors"), *Path(one.folder).glob("*.safetensors")):
        file.unlink()
    assert trafficsim.replay(one.folder).summary["navigation"] == one.summary["navigation"]


@pytest.mark.parametrize(
    ("table", "name", "value"),
    [
        (0, "proposer", 0),
        (0, "action", 9),
        (0, "first_road", 10**6),
        (1, "first_road", -1),
        (1, "new_roads", 10**6),
        (1, "runs", 200),
        (1, "route", 255),
    ],
)
def test_a_replay_refuses_checks_that_were_edited(table, name, value):
    folder = navigated(None, write([(30, WEST, EAST)], **UNLIT, events=[crash()]), {}, "learned").folder
    journal = Path(folder) / "journal.jsonl"
    lines = [json.loads(line) for line in journal.read_text().splitlines()]
    given = next(line["arguments"] for line in lines if line.get("command") == "hand_checks")
    content = bytearray(zlib.decompress(base64.b64decode(given["checks"])))
    (np.frombuffer(content, CHECK, 1), np.frombuffer(content, NEW_ROUTE, 1, CHECK.itemsize))[table][name] = value
    given["checks"] = base64.b64encode(zlib.compress(content)).decode()
    journal.write_text("".join(json.dumps(line) + "\n" for line in lines))
    with pytest.raises(TrafficsimError, match="differs from the run"):
        trafficsim.replay(folder)


def test_the_journals_records_keep_their_bytes():
    assert [CHECK.fields[name][1] for name in CHECK.names] == [0, 8, 12, 14, 16, 18, 19, 20, 32, 35, 37, 38, 39]
    assert [NEW_ROUTE.fields[name][1] for name in NEW_ROUTE.names] == [0, 4, 36, 37, 66]
    assert (CHECK.itemsize, NEW_ROUTE.itemsize) == (40, 68)


def test_weights_from_before_a_fact_was_added_give_it_no_weight():
    weights = NavigatorWeights.load("learned")
    (first, biases), last = weights.critic
    older = replace(weights, critic=[(first[:, 1:], biases), last], critic_facts=dict([*CRITIC_FACTS.items()][1:]))
    Path("older.safetensors").write_bytes(older.to_bytes())
    columns = NavigatorWeights.load("older.safetensors").networks()[0].weights
    assert not columns[0].any() and (columns[1:] == first.T[1:]).all()


@pytest.mark.parametrize(
    ("layers", "note", "message"),
    [
        (slice(4), {}, "aren't a critic and a policy"),
        (slice(5), {"format": 2}, "newer trafficsim"),
        (slice(5), {"task": "signals"}, "trained for signals"),
        (slice(5), {"skills": {"city": {"scenario": "a", "skills": [{"number": -1}]}}}, "skills are damaged"),
        (slice(5), {"policy_facts": dict.fromkeys(CHECK_FACTS, 0)}, "scales aren't all above 0"),
        (slice(5), {"policy_facts": {"mood": 1}}, "'mood', which this trafficsim doesn't know"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(layers, note, message):
    weights = NavigatorWeights.load("learned")
    parts = [*weights.critic, weights.chance, *weights.policy][layers]
    Path("bad.safetensors").write_bytes(dense.to_bytes(parts, dense.note_of(weights.to_bytes()) | note))
    with pytest.raises(InputError, match=message):
        trafficsim.run("crossroads", driver="rule", navigator="bad.safetensors")
