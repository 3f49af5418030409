"""Gathers a learned navigator's last check of one vehicle's plan: its steps' scores, and why it was kept or changed."""

from typing import Any, cast

from trafficsim.engine.engine import Engine
from trafficsim.engine.jit.codes import NOTHING, Occasion, RoutePlan, Source, Turn, names
from trafficsim.engine.jit.kernel import Record
from trafficsim.policies.routes.decision import RouteChoices
from trafficsim.viewer.feed.run_source import RunSource


def check_of(source: RunSource, trip: Record, road: int, tick: int) -> dict[str, Any] | None:
    """Returns the last check of a trip that is on this road. None unless a learned navigator has lately made one."""
    learned = cast(RouteChoices, source.decisions[RouteChoices.name]).learned
    if not (learned and (latest := learned.latest_check(int(trip["number"]), tick))):
        return None
    from trafficsim.engine.routing.learned import checks, layouts

    checked_tick, consultation, check = latest
    steps, proposer = _steps(source.engine, check), names(layouts.Proposer)[check["proposer"]]
    is_refused = trip["consulted_tick"] <= checked_tick and trip["chosen"] == 0 and trip["chosen_by"] == Source.LATE
    worths_s = zip(names(RoutePlan)[1:], check["worth_s"].tolist(), strict=True)
    thresholds = {"repair": checks.REPAIR_BELOW / 100, "afresh": checks.AFRESH_BELOW / 100}
    return {
        "s_ago": tick - checked_tick,
        "occasion": names(Occasion)[consultation["occasion"]],
        "last_scores": [score / 100 for score in reversed(check["own_scores"].tolist())],
        "action": names(RoutePlan)[check["action"]],
        "worths_s": None if check["by_threshold"] else dict(worths_s),
        "thresholds": thresholds if check["by_threshold"] else None,
        "searched": int(check["searched"]),
        "saving_s": int(check["saving_ds"]) / 10,
        "proposer": proposer if check["proposer"] else None,
        "was_too_late": bool(check["proposer"] and is_refused),
        "steps": steps,
        "step_now": next((place for place, step in enumerate(steps) if step["index"] == road), None),
        "skill": _skill(source, check, [step["index"] for step in steps]),
    }


def _steps(engine: Engine, check: Record) -> list[dict[str, Any]]:
    """They end early at an exit that doesn't exist, which only a damaged journal has."""
    from trafficsim.engine.routing.learned.layouts import EXIT_DIGIT_BITS

    links, road, exits, steps = engine.routes().router.links, int(check["first_road"]), int(check["exits"]), []
    for score in check["scores"][: check["steps"]].tolist():
        exits, way = divmod(exits, 1 << EXIT_DIGIT_BITS)
        onward = int(links["onward"][road, way]) if way < links.shape[1] else NOTHING
        if onward == NOTHING and way != links.shape[1]:
            break
        turn = "arrive" if onward == NOTHING else names(Turn)[max(links["turn"][road, way], Turn.FORWARD)]
        steps.append({"index": road, "road": engine.city.road_name(road), "turn": turn, "score": min(score / 100, 1)})
        if (road := onward) == NOTHING:
            break
    return steps


def _skill(source: RunSource, check: Record, roads: list[int]) -> dict[str, Any] | None:
    """Its words are shown only if the skill of that number has these very roads."""
    number, first = int(check["skill"]), int(check["skill_step"])
    if number < 0 or first >= len(roads):
        return None
    found = {"first_step": first, "steps": 1, "title": f"Skill {number}", "description": ""}
    skill = next((skill for skill in source.skills if skill.number == number), None)
    if skill and all(own == road for own, road in zip(skill.roads, roads[first:], strict=False)):
        found |= {"steps": len(skill.roads) - 1, "title": skill.title, "description": skill.description}
    return found
