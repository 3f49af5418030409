"""A scenario's real map: its files read, and the scenario's policies applied to it."""

import math

import numpy as np

from trafficsim._util.paths import user_path
from trafficsim.engine.jit.codes import RoadUser
from trafficsim.errors import InputError
from trafficsim.maps import cityflow, left_out
from trafficsim.maps.builder import build_map
from trafficsim.maps.folding import FoldedJunction, fold
from trafficsim.maps.formats import format_of
from trafficsim.maps.raw_map import RawMap
from trafficsim.maps.raw_trips import MapTrip
from trafficsim.maps.signal_settings import PLAN_TIMES
from trafficsim.maps.sumo import network, routes
from trafficsim.maps.sumo.contents import signal_logics
from trafficsim.maps.sumo.network import Users
from trafficsim.revisions import Corrections
from trafficsim.scenarios.city.junction_settings import resolve_settings
from trafficsim.scenarios.city.loaded_map import HOUR_S, LoadedMap
from trafficsim.scenarios.city.places import PlaceNames
from trafficsim.scenarios.city.speed_limits import limits_kmh
from trafficsim.scenarios.demand.listed_trips import file_trips
from trafficsim.scenarios.groups import vehicle_type_of
from trafficsim.scenarios.schema.city import Map
from trafficsim.scenarios.schema.scenario import Scenario


def read_map(scenario: Scenario, settings: Map) -> LoadedMap:
    raw, listed = _read_files(scenario, settings)
    first_s = min((trip.departures.begin_s for trip in listed), default=0)
    begin_s = first_s // HOUR_S * HOUR_S if settings.begin_s is None else settings.begin_s
    folded = fold(raw, scenario.corrections)
    places_m = np.array([(each.place_m.real, each.place_m.imag) for each in folded.junctions])
    place_names = PlaceNames([each.name for each in folded.junctions], places_m, scenario.zones, folded.junction_of)
    controls = resolve_settings(scenario, place_names, [_has_crossing_paths(raw, each) for each in folded.junctions])
    starts = {name: number for number, each in enumerate(folded.junctions) for name in each.roads_out}
    ends = {name: (starts[name], number) for number, each in enumerate(folded.junctions) for name in each.roads_in}
    streets = [raw.roads[name].street for name in ends]
    limits_mps = {name: kmh / 3.6 for name, kmh in limits_kmh(scenario, place_names, ends, streets).items()}
    try:
        city, generated_signals = build_map(folded, controls, begin_s, limits_mps, scenario.corrections)
    except InputError as error:
        raise InputError(f"{settings.file}: {error}") from None
    changed = scenario.signals.model_dump(include=PLAN_TIMES, exclude_defaults=True)
    if (for_plans := changed.keys() - {"yellow_s"}) and not generated_signals:
        raise InputError(
            f"signals.{min(for_plans)} times no light on this map. "
            "To replace the file's programs, set map.generated_signals."
        )
    trips = file_trips(listed, city, begin_s, raw)
    raw.left_out.update(f"{name} option of the config" for name in settings.unused_options)
    about = {
        "format": format_of(settings.file),
        "junctions": len(city.network.junctions),
        "roads": len(city.network.roads),
        "lane_km": round(math.fsum(city.network.lanes["length_m"]) / 1000, 3),
        "signals": int(np.count_nonzero(city.network.junctions["phase_count"])),
        "generated_signals": generated_signals,
        "folded_roads": len(folded.inner_roads),
        "begin_s": begin_s,
        "left_out": left_out.commonest(raw.left_out),
    }
    included = sorted(raw.files - {*map(user_path, (*settings.additional, *scenario.demand.trip_files))})
    return LoadedMap(city, trips, about, raw.left_out, [*map(str, included)])


def _read_raw_map(settings: Map, corrections: Corrections, users: Users) -> RawMap:
    path, kind = user_path(settings.file), format_of(settings.file)
    if settings.additional and kind != "sumo":
        raise InputError(f"map.additional is for a SUMO network, which {path} isn't.")
    if kind == "osm":
        from trafficsim.maps import osm

        return osm.read_raw_map(path, keeps_left=settings.left_hand, corrections=corrections)
    if kind == "sumo":
        logics = signal_logics(map(user_path, settings.additional), corrections)
        raw = network.read_raw_map(path, logics, corrections, users)
    elif kind == "cityflow":
        raw = cityflow.read_raw_map(path)
    else:
        raise InputError(f"{path} should be a .net.xml, .json, .osm, .osm.bz2 or .osm.pbf file.")
    if settings.left_hand and not raw.keeps_left:
        raise InputError(f"map.left_hand is for OpenStreetMap. {path} draws its own lanes, for traffic on the right.")
    return raw


def _read_files(scenario: Scenario, settings: Map) -> tuple[RawMap, list[MapTrip]]:
    """The map for cars and buses, and its trips. It is read again if those need lanes that were left out."""
    raw = _read_raw_map(settings, scenario.corrections, Users())
    trips, users = _read_trips(scenario, settings, raw)
    if format_of(settings.file) == "sumo" and users.classes & ~raw.classes & raw.unserved:
        raw = _read_raw_map(settings, scenario.corrections, users)
        trips, _ = _read_trips(scenario, settings, raw)
    if not raw.roads:
        raise InputError(f"{settings.file} has no road for cars or buses.")
    raw.classes = users.classes
    return raw, trips


def _read_trips(scenario: Scenario, settings: Map, raw: RawMap) -> tuple[list[MapTrip], Users]:
    car = vehicle_type_of(scenario, RoadUser.CAR)
    reader = routes.RouteReader(raw, car, settings.begin_s or 0, settings.end_s, scenario.corrections)
    trips = [trip for file in settings.additional for trip in reader.read(user_path(file), is_additional=True)]
    for file in filter(format_of, scenario.demand.trip_files):
        path = user_path(file)
        trips += (
            cityflow.read_trips(path, raw, scenario.corrections) if format_of(file) == "cityflow" else reader.read(path)
        )
    return trips, reader.users


def _has_crossing_paths(raw: RawMap, junction: FoldedJunction) -> bool:
    beyond = {raw.roads[name].start for name in junction.roads_in}
    beyond |= {raw.roads[name].end for name in junction.roads_out}
    return len(beyond) > 2 and len(junction.roads_in) > 1
