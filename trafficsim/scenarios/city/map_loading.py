"""Gives a scenario's real map: the one that this process loaded last, one from the disk's cache, or else a new one."""

import logging
from pathlib import Path
from typing import Any

from trafficsim._util.paths import user_path
from trafficsim.maps import left_out
from trafficsim.maps.formats import format_of
from trafficsim.maps.signal_settings import PLAN_TIMES, Signals
from trafficsim.scenarios.city.loaded_map import CLASSES, LoadedMap
from trafficsim.scenarios.city.map_cache import cached
from trafficsim.scenarios.schema.city import PLAN, Map
from trafficsim.scenarios.schema.scenario import Scenario

_KEYS_THAT_SHAPE_A_MAP: dict[str, Any] = {
    **dict.fromkeys(("junctions", "zones", "speed_limits", "vehicle"), True),
    "map": {*Map.model_fields} - {"file", "additional"},
    "signals": {*Signals.model_fields},
}
log = logging.getLogger("trafficsim.map")
_latest: dict[object, tuple[LoadedMap, list[object]]] = {}  # with the versions of the files that it includes


def load_map(scenario: Scenario) -> LoadedMap:
    """The latest is kept, since a study asks for each seed and driver and should warn once."""
    table = scenario.map
    assert table
    files = [*map(user_path, (table.file, *table.additional, *filter(format_of, scenario.demand.trip_files)))]
    keys = scenario.model_dump_json(include=_KEYS_THAT_SHAPE_A_MAP)
    settings = f"map {keys} {scenario.corrections} {len(table.additional)}"
    key = settings, *map(_version, files)
    if (latest := _latest.get(key)) and latest[1] == _versions_included(latest[0]):
        return latest[0]
    _latest.clear()
    loaded = cached(lambda: _read(scenario, table), files, settings, CLASSES)
    _latest[key] = loaded, _versions_included(loaded)
    is_timed = scenario.signals.model_dump(include=PLAN_TIMES, exclude_defaults=True)
    if is_timed and not loaded.about["generated_signals"] and scenario.signals.controller == PLAN:
        log.warning(
            "signals.yellow_s times no light of this map's own programs. Only a controller or set_phase uses it."
        )
    if loaded.about["left_out"]:
        log.warning("%s", left_out.sentence(loaded.left_out))
    return loaded


def _read(scenario: Scenario, table: Map) -> LoadedMap:
    from trafficsim.scenarios.city.map_city import read_map  # the readers are slow to import

    return read_map(scenario, table)


def _versions_included(loaded: LoadedMap) -> list[object]:
    return [_version(Path(file)) for file in loaded.included_files]


def _version(path: Path) -> object:
    try:
        return path.absolute(), (status := path.stat()).st_mtime_ns, status.st_size
    except OSError:
        return object()
