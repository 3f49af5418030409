"""Loads and checks a scenario, from a name or a file and any settings given beside it."""

import copy
import math
import os
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from trafficsim._input.typed_toml import TypedToml
from trafficsim._input.validation import Place, Schema, plain_number, validate
from trafficsim._util.paths import user_path
from trafficsim.errors import InputError, suggestion
from trafficsim.maps.formats import format_of
from trafficsim.maps.raw_map import OVERRUN_S, MapConfig
from trafficsim.revisions import REVISION, Corrections
from trafficsim.scenarios.schema.city import WEEK_S
from trafficsim.scenarios.schema.scenario import Scenario
from trafficsim.scenarios.schema.spelling import tidied, tidied_setting
from trafficsim.scenarios.tuned_models import add_own_settings

BUNDLED = Path(__file__).with_name("bundled")
WEIGHTS_SUFFIX = ".safetensors"
SANDBOX = "sandbox:"  # before FILE.py:FUNCTION
_EXCLUSIVE_KEYS = {"demand.trips": "trips_per_s", "demand.trips_per_s": "trips"}
_CITY_FILES = [("map", "file"), ("map", "additional"), ("demand", "trips"), ("demand", "od")]
_CITY_FILES += [("fixed_trips", "file"), ("counts", "file")]
USUAL_DURATION_S = 3600


def bundled_names() -> list[str]:
    return sorted(path.stem for path in BUNDLED.glob("*.toml"))


def load_scenario(
    source: str | os.PathLike[str], *layers: Mapping[str, Any], defaults: Mapping[str, Any] | None = None
) -> Scenario:
    """Each layer maps keys like "grid.lanes" to values, and wins over those before. `defaults` lose to the file.

    The layers' paths start from the working folder.
    """
    path = locate(os.fspath(source))
    file = None if format_of(path) else TypedToml(path, "the scenario", os.fspath(source), partial(tidied, Scenario))
    data = file.data if file else {"map": {"file": path.name}}
    anchor_paths(data, path.absolute().parent)
    for key, value in (defaults or {}).items():
        _set(data, key, value, replace=False)
    settings: dict[str, Any] = {}
    for layer in (dict(tidied_setting(Scenario, *each) for each in flattened(layer)) for layer in layers):
        if isinstance(clock := data.get("clock"), dict):  # an earlier half of a choice gives way to a later one
            if "clock.delay_ticks" in layer:
                clock.pop("mode", None)
            if layer.get("clock.mode", "delay") != "delay":
                clock.pop("delay_ticks", None)
        for key, value in layer.items():
            _set(data, key, value)
        settings |= layer
    expand_map(data)
    add_own_settings(data)
    return _validated(Scenario, data, settings, file.origin_of if file else lambda place: os.fspath(source))


def load_saved_scenario(path: Path, defaults: Mapping[str, Any]) -> Scenario:
    """Loads a scenario that a run wrote, in which nothing is left to fill in. It reads no other file."""
    file = TypedToml(path, "the scenario", str(path), partial(tidied, Scenario))
    return validate(Scenario, {**defaults, **file.data}, file.origin_of)


def load_settings(schema: type[Schema], settings: Mapping[str, Any]) -> Schema:
    data: dict[str, Any] = {}
    for key, value in flattened(settings):
        _set(data, key, value)
    return _validated(schema, data, dict(flattened(settings)), lambda place: "The settings")


def _validated(
    schema: type[Schema], data: dict[str, Any], settings: Mapping[str, Any], source: Callable[[Place], str]
) -> Schema:
    def origin_of(place: Place) -> str:
        for key in settings:
            if place and all(str(part) == name for part, name in zip(place, key.split("."), strict=False)):
                return f"The setting {key}"
        return source(place)

    return validate(schema, data, origin_of)


def locate(source: str) -> Path:
    if source in bundled_names():
        return BUNDLED / f"{source}.toml"
    path = user_path(source)
    if not path.suffix and not os.path.isfile(path):  # noqa: PTH113, since Path.is_file raises for an overlong name
        names = bundled_names()
        hint = suggestion(source, names) or f" The bundled ones are {', '.join(names)}."
        raise InputError(f"There is no scenario file or bundled scenario {source!r}.{hint}")
    return path


def driver_file(name: str) -> str | None:
    """The file that a driver's name refers to, if any."""
    if name.startswith(SANDBOX):
        file, _, function = name.removeprefix(SANDBOX).rpartition(":")
        if not file.endswith(".py") or not function:
            raise InputError(f"Write {name!r} as {SANDBOX}FILE.py:FUNCTION.")
        return file
    if name.lower().endswith(WEIGHTS_SUFFIX):
        return name
    return name.rpartition(":")[0] if ".py:" in name else None


def anchor_paths(data: dict[str, Any], folder: Path) -> None:
    """Make the scenario's relative paths start from this folder."""

    def is_folder(value: str) -> bool:
        return bool(value) and (folder / value).is_dir()

    looks_like_path: dict[Place, Callable[[str], object]] = {
        **dict.fromkeys(city_file_places(data), bool),
        **dict.fromkeys(driver_places(data), driver_file),
        ("llm", "wording"): lambda value: value.lower().endswith(".toml"),
        ("llm", "model"): is_folder,
        **{(*place[:2], "model"): is_folder for place in driver_places(data) if place[0] == "personas"},
    }
    for place, is_path in looks_like_path.items():
        if isinstance(value := value_at(data, place), str) and is_path(value):
            prefix = SANDBOX * (is_path is driver_file and value.startswith(SANDBOX))
            table_at(data, place)[place[-1]] = prefix + str(folder / user_path(value.removeprefix(prefix)))


def city_file_places(data: Mapping[str, Any]) -> list[Place]:
    """Every key, or place in a list, that names a map, or its places, demand or counts."""
    places: list[Place] = [(key,) for key in ("places_file", "plans_file") if data.get(key)]
    for place in _CITY_FILES:
        value = value_at(data, place)
        if value:
            places += [(*place, number) for number in range(len(value))] if isinstance(value, list) else [place]
    return places


def driver_places(data: Mapping[str, Any]) -> list[Place]:
    """Every key that can name a driver, or a file for another decision."""
    personas = data["personas"] if isinstance(data.get("personas"), list) else []
    return [
        *(("driver", role) for role in ("name", "fallback", "others")),
        *((table, "driver") for table in ("buses", "riders", "pedestrians")),
        ("signals", "controller"),
        ("navigator", "name"),
        ("style", "name"),
        *(("personas", number, "driver") for number in range(len(personas))),
    ]


def value_at(data: Any, place: Place) -> Any:
    holder = table_at(data, place)
    return holder.get(place[-1]) if isinstance(holder, dict) else holder[place[-1]]


def table_at(data: Any, place: Place) -> Any:
    """The table that has this key, or the list that has this place. If there is none, an empty table."""
    for part in place[:-1]:
        data = data[part] if isinstance(part, int) else data.get(part) if isinstance(data, dict) else None
    return data if isinstance(data, list if isinstance(place[-1], int) else dict) else {}


def flattened(settings: Mapping[str, Any], table: str = "") -> Iterator[tuple[str, Any]]:
    """Nested settings as pairs of a dotted key and a value, so that a table changes only the keys that it has."""
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{table}{key}.")
        else:
            yield f"{table}{key}", _plain(value)


def _plain(value: Any) -> Any:
    """The value in TOML's types. Sweeps produce paths, tuples and numpy's numbers."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    return plain_number(value) if isinstance(value, float) else copy.deepcopy(value)


def _set(data: dict[str, Any], key: str, value: Any, *, replace: bool = True) -> None:
    *tables, name = key.split(".")
    for table in tables:
        data = data.setdefault(table, {})
        if not isinstance(data, dict):
            raise InputError(f"Can't set {key}, because {table} is {data!r}, not a table.")
    if key in _EXCLUSIVE_KEYS:
        data.pop(_EXCLUSIVE_KEYS[key], None)
    if replace or name not in data:
        data[name] = value


def expand_map(data: dict[str, Any]) -> None:
    """Adds a config's keys to a scenario's data. Its own keys win, and wrong types are left for the schema."""
    if not isinstance(table := data.get("map"), dict) or not isinstance(table.get("file"), str):
        return
    if config := _read_config(table["file"]):
        table["file"] = str(config.network)
        table.setdefault("additional", [*map(str, config.additional)])
        table.setdefault("unused_options", [*config.unused_options])
        demand = data.setdefault("demand", {})
        if config.demand and isinstance(demand, dict) and not demand.keys() & {"trips_per_s", "od", "flows"}:
            demand.setdefault("trips", [*map(str, config.demand)])
        if config.scale != 1 and isinstance(demand, dict):
            demand.setdefault("scale", config.scale)
        if config.end_s is None and format_of(table["file"]) == "sumo":
            _fit_times_to_demand(data, config)
        begin_s = table.setdefault("begin_s", config.begin_s or 0)
        if config.end_s is not None:
            table.setdefault("end_s", config.end_s)
        if config.end_s is not None and isinstance(begin_s, int | float) and config.end_s > begin_s:
            data.setdefault("duration_s", min(math.ceil(config.end_s - begin_s), WEEK_S))
    data.setdefault("duration_s", USUAL_DURATION_S)


def _fit_times_to_demand(data: dict[str, Any], config: MapConfig) -> None:
    """With no end, a SUMO run goes on until its demand is done. With no begin, it skips the empty hours before that."""
    from trafficsim.maps.sumo.departures import departure_span_s
    from trafficsim.scenarios.city.map_cache import cached

    begin_s, revision = data["map"].get("begin_s", config.begin_s), data.get("revision", REVISION)
    if not (isinstance(begin_s, int | float | None) and isinstance(revision, int)):
        return
    corrections, is_timed = Corrections.of(revision), begin_s is not None and "duration_s" in data
    if is_timed or not corrections.whole_route_files or "end_s" in data["map"]:
        return
    files = (value_at(data, place) for place in city_file_places(data) if {*place} & {"additional", "trips"})
    paths = [user_path(file) for file in files if isinstance(file, str) and format_of(file) == "sumo"]
    read = partial(departure_span_s, paths, begin_s or 0, corrections)
    if span_s := cached(read, paths, f"departures {begin_s or 0} {corrections}"):
        begin_s = data["map"].setdefault("begin_s", span_s[0] // 3600 * 3600 if begin_s is None else begin_s)
        if span_s[1] - begin_s > USUAL_DURATION_S + OVERRUN_S and "duration_s" not in data:
            data["duration_s"] = int(min(span_s[1] - begin_s + 2, WEEK_S))
            data.setdefault("overtime", True)


def _read_config(file: str) -> MapConfig | None:
    if format_of(file) == "sumo_config":
        from trafficsim.maps.sumo.config import read_config

        return read_config(user_path(file))
    if format_of(file) == "cityflow":
        from trafficsim.maps import cityflow

        return cityflow.read_config(user_path(file))
    return None
