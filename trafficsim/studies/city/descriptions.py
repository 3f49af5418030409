"""Says in sentences how two arms' scenarios differ, and what their results rest on."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from trafficsim.scenarios.schema.city import Event, Notice, SpeedLimit
from trafficsim.scenarios.schema.scenario import Scenario
from trafficsim.studies.plan import StudyArm

MOST_SENTENCES = 20
_EVENTS = {
    "closed_road": "{place} is closed",
    "crash": "A crash blocks {place}",
    "road_works": "Road works are on {place}",
    "failed_signal": "The lights fail at {place}",
}
_ROUTES = {
    "static": "Each trip keeps the route that it was given, or the fastest on empty roads, and leaves it only to get "
    "round a closure.",
    "live": "Trips choose their routes by live travel times.",
    "learned": "The learned navigator that comes with trafficsim scores each trip's route, and looks for a better one.",
}


def differences(before: StudyArm, after: StudyArm) -> list[str]:
    """A file counts by its contents, and not by its name."""
    contents = [{tuple(file.key): file.content for file in arm.inputs} for arm in (before, after)]
    same_files = {key for key, content in contents[0].items() if contents[1].get(key) == content}
    found = [*_differences(before.scenario, after.scenario, (), same_files, {*contents[0], *contents[1]})]
    more = [f"And {len(found) - MOST_SENTENCES:,} more."] * (len(found) > MOST_SENTENCES)
    return found[:MOST_SENTENCES] + more or ["The two scenarios are alike."]


def assumptions(arm: StudyArm) -> list[str]:
    scenario, warm_up_s = arm.scenario, arm.scenario.metrics.warm_up_s
    period = f"Trips leave for {_time(scenario.duration_s)}"
    period += f", of which the first {_time(warm_up_s)} are a warm-up that no figure counts." if warm_up_s else "."
    ending = (
        "Each run goes on until its trips are over or overdue."
        if scenario.overtime
        else "The run then stops, and an unfinished trip counts with its time so far."
    )
    found = [f"{period} {ending}", _ROUTES.get(scenario.navigator.name, f"{scenario.navigator.name} picks the routes.")]
    if scenario.demand.trips_per_s or (scenario.map and not _has_listed_demand(scenario)):
        which = "Some trips" if _has_listed_demand(scenario) else "Trips"
        found.append(f"{which} run between random junctions, so the figures show a pattern and aren't a forecast.")
    if scenario.fixed_trips.file or scenario.demand.trips:
        found.append("Every seed has the listed trips, so the intervals don't cover any doubt about those.")
    return [*found, f"The driver is {arm.driver}."]


def _has_listed_demand(scenario: Scenario) -> bool:
    demand, in_map = scenario.demand, scenario.map and scenario.map.additional
    return any([demand.trips, demand.od, demand.flows, scenario.fixed_trips.file, scenario.has_residents, in_map])


def _differences(old: Any, new: Any, key: tuple[Any, ...], same_files: set[Any], files: set[Any]) -> Iterator[str]:
    name = ".".join(map(str, key))
    if within := {file for file in files if file[: len(key)] == key and len(file) <= len(key) + isinstance(new, list)}:
        if not within <= same_files:
            yield f"{name} is {_file_names(new)}, where it was {_file_names(old)}."
    elif isinstance(old, BaseModel) and isinstance(new, BaseModel):
        for field in type(old).model_fields:
            yield from _differences(getattr(old, field), getattr(new, field), (*key, field), same_files, files)
    elif isinstance(old, list) and isinstance(new, list) and any(isinstance(each, BaseModel) for each in old + new):
        yield from (_entry(name, each) for each in new if each not in old)
        yield from (f"No longer so: {_entry(name, each)}" for each in old if each not in new)
    elif old != new:
        yield f"{name} is {_value(new)}, where it was {_value(old)}."


def _entry(table: str, entry: BaseModel) -> str:
    if isinstance(entry, SpeedLimit):
        return f"The limit is {entry.speed_kmh:g} km/h for {_place(entry)}."
    if isinstance(entry, Notice):
        return f'Drivers are told "{entry.text}" for {_place(entry)}, {_period(entry.from_s, entry.duration_s)}.'
    if not isinstance(entry, Event):
        return f"[[{table}]] has {_value(entry)}."
    details = [_EVENTS[entry.kind].format(place=_place(entry))]
    details += ["in both directions"] * entry.both_ways + ["with no warning"] * (not entry.announced)
    details += [f"in lane {' and '.join(map(str, entry.lanes))}"] if entry.lanes else []
    if entry.per_hour:
        return ", ".join([*details, f"{entry.per_hour:g} times an hour, for {_time(entry.duration_s or 0)} each."])
    return " ".join([*details, _period(entry.from_s or 0, entry.duration_s)]) + "."


def _place(entry: Event | Notice | SpeedLimit) -> str:
    zone = f" in {entry.zone}" if entry.zone else ""
    if entry.street:
        return entry.street + (" between {} and {}".format(*entry.between) if entry.between else "") + zone
    if named := getattr(entry, "road", None) or getattr(entry, "junction", None):
        return named if isinstance(named, str) else " to ".join(named)
    return ("a place drawn at random" if isinstance(entry, Event) else "all roads") + zone


def _period(from_s: int, duration_s: int | None) -> str:
    if duration_s is None:
        return f"from {_time(from_s)} into the run" if from_s else "for the whole run"
    return f"for {_time(duration_s)} from " + (f"{_time(from_s)} into the run" if from_s else "the start")


def _time(time_s: int) -> str:
    return f"{time_s:,} s" if time_s % 60 else f"{time_s // 60:,} min"


def _file_names(value: Any) -> str:
    """With its folder, since each written scenario has files of the same names."""
    paths = [Path(each) for each in (value if isinstance(value, list) else [value]) if each]
    return ", ".join(f"{path.parent.name}/{path.name}".lstrip("/") for path in paths) or "unset"


def _value(value: Any) -> str:
    if isinstance(value, BaseModel):
        return ", ".join(f"{key} = {_value(each)}" for key, each in value.model_dump(exclude_defaults=True).items())
    if isinstance(value, float):
        return f"{value:g}"
    return (
        "unset"
        if value is None
        else value
        if isinstance(value, str)
        else json.dumps(value, default=str, ensure_ascii=False)
    )
