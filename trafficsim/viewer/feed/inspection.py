"""Gathers all that is known of one vehicle in one tick, with how it came by its route."""

from functools import cache
from typing import Any, cast

import numpy as np

from trafficsim.engine.decisions.table import UNSEEN
from trafficsim.engine.engine import Engine
from trafficsim.engine.jit.codes import ACTIONS, NOTHING, Action, Body, Occasion, Source, Status, Turn, names
from trafficsim.engine.jit.kernel import Record
from trafficsim.engine.movement.style import SET_BY_SCRIPT
from trafficsim.engine.perception.situation import MEMORY_BITS, Situation, unpack, unpack_memory
from trafficsim.engine.perception.view import unpack_view, view_from
from trafficsim.engine.routing.facts import ROUTE_FACTS
from trafficsim.engine.state import EXIT_BITS, ONCE_MORE
from trafficsim.engine.trips.styles import Style
from trafficsim.policies.days.decision import ResidentDays
from trafficsim.policies.decisions.policy import Observation
from trafficsim.policies.drivers.builtin import rule
from trafficsim.policies.drivers.choices import observations
from trafficsim.policies.drivers.dqn import SHIPPED_WEIGHTS, Weights
from trafficsim.policies.routes.decision import RouteChoices
from trafficsim.policies.styles.decision import DrivingStyles
from trafficsim.results.table_files import values
from trafficsim.scenarios.demand.instructed import place_of
from trafficsim.viewer.feed.observer import Moment
from trafficsim.viewer.feed.plan_inspection import check_of
from trafficsim.viewer.feed.reasons import Reasons
from trafficsim.viewer.feed.run_source import RunSource

ACTIVITIES_AROUND = 7


def inspect(source: RunSource, reasons: Reasons, moment: Moment, trip: int) -> dict[str, Any]:
    """Describes one vehicle. One that isn't on the road has only a `status`."""
    engine = source.engine
    slots = np.flatnonzero((moment.before["trip"] == trip) & (moment.before["kind"] != Body.GONE))
    row, junctions = _row_of(engine, trip), engine.city.junction_names
    found: dict[str, Any] = {"trip": trip, "tick": moment.tick, "status": "over", "is_on_road": bool(len(slots))}
    if row is not None:
        found |= {"origin": junctions[row["origin"]], "destination": junctions[row["destination"]]}
        has_started = row["start_tick"] != NOTHING and row["start_tick"] < moment.tick
        found["status"] = names(Status)[row["status"] if has_started else Status.WAITING]
    elif trip >= engine.totals["requested"]:
        found["status"] = "waiting"
    if not len(slots):
        return found
    before, after, decision = (rows[slots[0]] for rows in (moment.before, moment.after, moment.decisions))
    group, memory = divmod(int(before["memory"]), 1 << MEMORY_BITS)
    is_on_foot = before["kind"] == Body.WALKER
    network = engine.city.network
    view = [] if is_on_foot else unpack_view(view_from(moment.before, moment.lanes, network.lanes, int(slots[0])))
    route = _route(engine, row, after) if row is not None and after["kind"] == Body.VEHICLE else []
    last_lane = network.movements["to_lane"][route[-1]] if route else after["lane"]
    found |= {
        "status": "crashed" if after["kind"] == Body.WRECK else "driving",
        "group": group,
        "road": "on foot" if is_on_foot else engine.city.road_name(network.lanes["road"][before["lane"]]),
        "speed_mps": float(after["speed_mps"]),
        "action": ACTIONS[after["action"]],
        "source": names(Source)[after["source"]],
        "memory": unpack_memory(memory),
        "view": [[cell.name.lower() for cell in cells] for cells in view],
        "lane": int(after["lane"]),
        "came_by": int(after["came_by"]),
        "route": route,
        "is_whole_route": bool(row is not None and network.lanes["junction"][last_lane] == row["destination"]),
        "consultation": None if row is None else consultation_of(source, row, moment.tick),
        "check": None if row is None else check_of(source, row, network.lanes["road"][before["lane"]], moment.tick),
        "style": None if row is None or is_on_foot else style_of(source, row),
        "instruction": None if row is None else instruction_of(source, row, moment.tick),
        "day": day_of(source, trip, moment.tick),
        "turns": [names(Turn)[turn] for turn in network.movements["turn"][route]],
    }
    return found | ({} if decision["entry"] == UNSEEN else _decision(source, reasons, decision, after, moment.tick))


def _decision(source: RunSource, reasons: Reasons, decision: Record, car: Record, tick: int) -> dict[str, Any]:
    engine, entry = source.engine, int(decision["entry"])
    (observation,), answer = observations(engine.table.entries[entry : entry + 1]), engine.table.answers[entry]
    situation = unpack(observation.facts, observation.memory)
    chosen = int(decision["order"] if engine.rules.per_vehicle >> observation.group & 1 else answer["action"])
    chances = np.diff(answer["cumulative"], prepend=0).tolist() if answer["action"] == NOTHING else None
    found: dict[str, Any] = {
        "decided_s_ago": tick - int(decision["tick"]),
        "facts": str(situation).removeprefix("Situation(").removesuffix(")"),
        "answer": ACTIONS[chosen] if chosen >= 0 else None,
        "chances": chances and dict(zip(ACTIONS, chances, strict=True)),
        "veto": _veto_cause(situation, chosen) if car["source"] == Source.SHIELD else None,
        "rule": rule(situation),
        "dqn": _dqn().drive(situation),
    }
    if source.prompter and (model := source.models.get(observation.group)) is not None:
        description = source.prompter.describe(observation)
        found["prefix"], found["question"], *_ = source.prompter.question(description)
        found["reply"] = source.reply_to(model, description)
        if found["reply"]:
            found["reason"], found["no_reason"] = reasons.of(model, description, found["reply"])
    return found


def _veto_cause(situation: Situation, action: int) -> str:
    """What the action would have hit."""
    if situation.road_user == "pedestrian":
        return "a vehicle is on the crossing, or can't stop" if action == Action.FORWARD else "there is no way there"
    if action in (Action.CHANGE_LEFT, Action.CHANGE_RIGHT):
        has_lane = situation.lane_left if action == Action.CHANGE_LEFT else situation.lane_right
        return "there was no safe gap in that lane" if has_lane else "there is no lane on that side"
    if action < 0:
        return "it would have crashed"
    if situation.kind == "road":
        return "there is only the kerb that way"
    if situation.pedestrian:
        return "somebody is on the crossing"
    return "that way through the junction is taken, or has no road"


def _route(engine: Engine, trip: Record, car: Record) -> list[int]:
    """The movements ahead, as planned by now, which may be a tick or two after the moment shown."""
    network, movements, lane = engine.city.network, list[int](), int(car["lane"])
    now = engine.bodies[engine.bodies["trip"] == car["trip"]]
    if not len(now):
        return movements
    if network.lanes["road"][now[0]["lane"]] != network.lanes["road"][lane]:
        if car["movement"] == NOTHING:
            return movements
        movements.append(int(car["movement"]))
        lane = int(network.movements["to_lane"][car["movement"]])
        if network.lanes["road"][now[0]["lane"]] != network.lanes["road"][lane]:
            return movements
    for run in trip["route"][trip["run"] : trip["runs"]].tolist():
        for _ in range(1 + (run >> EXIT_BITS)):
            movement = int(network.lanes["first_movement"][lane]) + run % ONCE_MORE
            is_next = not movements and car["movement"] != NOTHING
            if is_next and network.movements["way"][car["movement"]] == run % ONCE_MORE:
                movement = int(car["movement"])  # a lane may have several to one exit
            movements.append(movement)
            lane = int(network.movements["to_lane"][movement])
    return movements


def _row_of(engine: Engine, trip: int) -> Record:
    """Returns a trip's row, or None once it has been archived."""
    rows = np.flatnonzero(engine.trip_rows["number"] == trip)
    return engine.trip_rows[rows[0]] if len(rows) else None


@cache
def _dqn() -> Weights:
    return Weights.load(SHIPPED_WEIGHTS)


def style_of(source: RunSource, trip: Record) -> dict[str, Any] | None:
    """Returns a trip's style, who set it, and any questions behind it. None if it has the ordinary one."""
    if not trip["style"]:
        return None
    row, is_held = source.engine.traffic.styles.rows[trip["style"]], trip["style_lane"] == SET_BY_SCRIPT
    answer = None if is_held else cast(DrivingStyles, source.decisions[DrivingStyles.name]).answer_behind(trip["style"])
    return {
        "numbers": {name: float(row[name]) for name in Style.model_fields},
        "source": answer.source if answer else "script",
        "questions": [each.model_dump() for each in answer.questions] if answer else [],
    }


def day_of(source: RunSource, trip: int, tick: int) -> dict[str, Any] | None:
    """Returns the activities of the resident whose trip it is, around this one. None if it is nobody's."""
    days = cast(ResidentDays, source.decisions[ResidentDays.name])
    everyone = days.chains.diaries.activities if days.chains else None
    if everyone is None or not len(found := np.flatnonzero(everyone["trip"] == trip)):
        return None
    rows = days.activities(int(everyone["resident"][found[0]]), tick)
    columns = {name: values(name, column) for name, column in days.columns(rows).items()}
    activities = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    now = int(np.argmax(rows["trip"] == trip))
    return {
        "start_s": days.start_s,
        "activities": activities[max(now - ACTIVITIES_AROUND, 0) : now + ACTIVITIES_AROUND],
    }


def instruction_of(source: RunSource, trip: Record, tick: int) -> dict[str, Any] | None:
    """Returns a trip's instruction with its latest plan, or None if it has none."""
    instructed = source.scenario.instructed_trips
    place = int(place_of(np.array(trip["label"]), source.engine.trip_names, source.scenario))
    plans = [plan for plan in source.plans if plan.instruction == place and (plan.tick or 0) <= tick]
    return {"sentence": instructed[place].instruction, **plans[-1].model_dump(exclude={"roads"})} if plans else None


def consultation_of(source: RunSource, trip: Record, tick: int) -> dict[str, Any] | None:
    """Returns a trip's latest consultation, if it has had one with a navigator that chooses among candidates."""
    navigator = source.scenario.navigator
    if navigator.name == "static" or navigator.is_learned or trip["consulted_tick"] == NOTHING:
        return None
    options = [_option(source, trip, facts, tick) for facts in trip["options"].tolist() if facts != NOTHING]
    is_settled = trip["chosen"] != NOTHING
    return {
        "s_ago": max(tick - int(trip["consulted_tick"]), 0),
        "occasion": names(Occasion)[trip["occasion"]],
        "options": options,
        "chosen": int(trip["chosen"]) if is_settled else None,
        "source": names(Source)[trip["chosen_by"]] if is_settled and options[1:] else None,
        "detours": int(trip["detours"] + trip["diversions"]),
    }


def _option(source: RunSource, trip: Record, facts: int, tick: int) -> dict[str, Any]:
    """A trip doesn't keep its candidates' notices, so a rating is shown only if no other set of them could be meant."""
    wanted, log = Observation(facts, group=int(trip["group"])), source.decisions[RouteChoices.name].point.log
    alike = [logged for each, logged in log.items() if each._replace(notices=0) == wanted]
    logged = alike[0] if len(alike) == 1 else None
    ratings = [rating for landed_tick, rating in (logged.answers if logged else ()) if landed_tick <= tick]
    rated = ratings[-1].model_dump(include={"question", "reply", "rating", "source"}) if ratings else None
    return {"facts": ROUTE_FACTS.unpack(facts), "rated": rated}
