"""Everything that the engine needs, from a scenario."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from trafficsim._util.progress import Progress, silent
from trafficsim._util.spool import RowSpool
from trafficsim.engine.decisions.table import grown, new_table
from trafficsim.engine.engine import Engine
from trafficsim.engine.jit.codes import CAUSES, NOTHING, Control, Guidance, NavigatorKind, RoadUser, WhileLate
from trafficsim.engine.jit.kernel import Records
from trafficsim.engine.jit.reporting import reporting_compiles
from trafficsim.engine.network.footpaths import Footpaths
from trafficsim.engine.network.graph import City
from trafficsim.engine.perception.situation import FACTS, MANOEUVRE_BITS, MEMORY_BITS, QUOTE_BITS
from trafficsim.engine.routing.rerouter import NavigatorSettings
from trafficsim.engine.state import Rules
from trafficsim.engine.trips.pool import Trips
from trafficsim.engine.trips.vehicle_types import VehicleType, vehicle_type_table
from trafficsim.errors import InputError
from trafficsim.scenarios.city.loading import city_of, map_of
from trafficsim.scenarios.city.places import PlaceNames, place_obstacles
from trafficsim.scenarios.demand.instructed import Ends, given_ends, with_instructed
from trafficsim.scenarios.demand.trips import CarSources, build_trips, car_sources, read_fixed, trip_lists
from trafficsim.scenarios.events.notices import Notices
from trafficsim.scenarios.events.planning import EventPlanner
from trafficsim.scenarios.events.plate_rules import PlateRules
from trafficsim.scenarios.events.schedule import EventSchedule
from trafficsim.scenarios.groups import groups_of, vehicle_type_of
from trafficsim.scenarios.schema.road_users import NAVIGATORS
from trafficsim.scenarios.schema.scenario import Scenario

if TYPE_CHECKING:
    from trafficsim.scenarios.residents.loading import Township

MOST_LANE_INTERVALS = 50_000_000


@dataclass(frozen=True)
class EngineOptions:
    """What depends on the kind of driver, or in a replay, on the journal."""

    memory: bool = True  # without it there are fewer situations, for drivers that wouldn't tell them apart
    quotes: bool = False
    view: bool = False
    per_vehicle: tuple[int, ...] = ()  # the groups whose vehicles each get their own orders
    facts: tuple[str, ...] = tuple(FACTS.by_name)  # those that drivers are told
    causes: tuple[str, ...] = CAUSES  # those that they remember


@dataclass(frozen=True)
class Assembly:
    """Making one finds every error in a scenario, and needs no compiled code."""

    scenario: Scenario
    city: City
    obstacles: Records
    trips: Trips
    footpaths: Footpaths = field(default_factory=Footpaths)
    schedule: EventSchedule = field(default_factory=EventSchedule)
    map_vehicle_types: tuple[VehicleType, ...] = ()
    about_map: dict[str, Any] | None = None
    instructed_ends: Sequence[Ends] = ()
    notices: Notices = field(default_factory=Notices)
    map_warnings: Sequence[str] = ()
    township: "Township | None" = None
    counts: Records | None = None

    @classmethod
    def of(cls, scenario: Scenario, city: City | None = None, fixed: Trips | None = None) -> "Assembly":
        """`fixed` stands in for the trips of `fixed_trips.file`."""
        city = city or city_of(scenario)
        _check_intervals(scenario, city)
        place_names = PlaceNames.of(city, scenario.zones)
        obstacles, rules = place_obstacles(scenario, city, place_names), PlateRules(scenario, city, place_names)
        rules.add_to(schedule := EventPlanner(scenario, city, place_names, obstacles).schedule())
        sources = CarSources(scenario.demand.trips_per_s or 0, fixed=fixed) if fixed else car_sources(scenario, city)
        if scenario.fixed_trips.file and not fixed:
            sources = sources._replace(fixed=read_fixed(scenario, city, place_names, sources).trips)
        vehicle_types, about = tuple[VehicleType, ...](), None
        if loaded := map_of(scenario):
            generated = (sources.trips_per_s or None) if scenario.demand.trips_per_s is None else None
            vehicle_types, about = (*loaded.trips.vehicle_types,), loaded.about | {"generated_trips_per_s": generated}
        trips, footpaths = build_trips(scenario, city, place_names, obstacles, rules, sources)
        instructed_ends = given_ends(scenario, place_names)
        notices = Notices.of(scenario, city, place_names)
        parts = obstacles, trips, footpaths, schedule, vehicle_types, about, instructed_ends, notices
        counts = _counts(scenario, city, place_names, loaded.about["begin_s"] if loaded else 0)
        return cls(
            scenario, city, *parts, loaded.warnings(scenario) if loaded else (), _township(scenario, city), counts
        )

    def with_routes(self, routes: Mapping[int, Sequence[int]]) -> "Assembly":
        """With the instructed trips that have these routes."""
        return replace(self, trips=with_instructed(self.trips, self.scenario, self.city, routes)) if routes else self

    def with_seed(self, seed: int) -> "Assembly":
        return self.of(self.scenario.model_copy(update={"seed": seed}), self.city)

    def engine(self, options: EngineOptions | None = None, *, threads: int = 1, spool: Path | None = None) -> Engine:
        """Finished trips and past ticks go to nameless files in the folder `spool`, or the system's."""
        options = options or EngineOptions()
        scenario, driver, clock = self.scenario, self.scenario.driver, self.scenario.clock
        kinds, network = [group.road_user for group in groups_of(scenario)], self.city.network
        vehicle_types = self._vehicle_types(kinds)
        other_types = {*self.map_vehicle_types} - {vehicle_type_of(scenario, RoadUser.CAR)}
        has_calls = self.trips.calls is not None and self.trips.calls["dwell_s"].any()
        is_mixed = {RoadUser.BUS, RoadUser.RIDER} & {*kinds} or other_types or has_calls
        rules = Rules(
            seed=scenario.seed,
            memory_mask=(1 << MANOEUVRE_BITS * driver.memory) - 1,
            entry_facts_mask=FACTS.mask_of(options.facts),
            entry_memory_mask=-1 if options.memory else -1 << MEMORY_BITS,
            cause_count=len(options.causes),
            quote_mask=(1 << QUOTE_BITS * driver.memory) - 1 if options.quotes else 0,
            with_view=options.view,
            groups=len(kinds),
            is_mixed=bool(is_mixed or network.lanes["is_bus_lane"].any()),
            has_stop_signs=bool((network.junctions["control"] == Control.FOUR_WAY_STOP).any()),
            per_vehicle=sum(1 << group for group in options.per_vehicle),
            timed=clock.mode != "lockstep" or driver.decision_interval > 1,
            delay_ticks=clock.wait_ticks,
            decision_interval=driver.decision_interval,
            while_late=WhileLate[clock.while_late.upper()].value,
            keeps_left=bool(self.city.map_details and self.city.map_details.keeps_left),
            counts_conduct=bool(scenario.personas or scenario.notices or scenario.style.name != "none"),
            asks_ahead=clock.asks_ahead,
            **dict(scenario.safety),
        )
        return Engine(
            self.city,
            self.trips,
            self.obstacles,
            vehicle_type_table(vehicle_types),
            rules,
            has_closures=bool(self.schedule.closures),
            footpaths=self.footpaths,
            navigator=self.navigator,
            intervals_s=scenario.output.intervals_s,
            warm_up_s=scenario.metrics.warm_up_s,
            threads=threads,
            new_row_store=lambda dtype: RowSpool(dtype, spool),
        )

    @property
    def navigator(self) -> NavigatorSettings | None:
        """None if no route will ever depend on the traffic."""
        keys, is_guided = self.scenario.navigator, np.any(self.trips.guidances == Guidance.TIMES_AT_DEPARTURE)
        kind = NavigatorKind[keys.name.upper()] if keys.name in NAVIGATORS else NavigatorKind.FUNCTION
        settings = NavigatorSettings(kind, **keys.model_dump(include={*NavigatorSettings._fields}))
        if keys.is_learned:
            kind = NavigatorKind.LLM if keys.model_proposes else NavigatorKind.LEARNED
            settings = settings._replace(navigator=kind, every_s=keys.check_s)
        is_first = bool(is_guided) and self.scenario.corrections.map_trips_routed_first
        settings = settings._replace(routes_map_trips_first=is_first)
        return settings if is_guided or settings.navigator != NavigatorKind.STATIC else None

    def _vehicle_types(self, kinds: list[RoadUser]) -> list[VehicleType]:
        """Everyone allows for the worst of them, so `[vehicle]` isn't among them unless some trip has it."""
        scenario, demand, from_map = self.scenario, self.scenario.demand, self.map_vehicle_types
        is_used = trip_lists(scenario) or demand.initial_vehicles or demand.trips_per_s or demand.od or demand.flows
        is_plain = bool(scenario.fixed_trips.file and np.any(self.trips.labels == NOTHING))
        is_used = is_used or scenario.has_residents or is_plain
        car = from_map[0] if from_map and not is_used else vehicle_type_of(scenario, RoadUser.CAR)
        return [*(car if kind == RoadUser.CAR else vehicle_type_of(scenario, kind) for kind in kinds), *from_map]


def _check_intervals(scenario: Scenario, city: City) -> None:
    most, intervals_s = max(MOST_LANE_INTERVALS // len(city.network.lanes), 1), scenario.output.intervals_s
    if intervals_s and intervals_s < (least_s := math.ceil(scenario.duration_s / most)):
        raise InputError(
            f"output.intervals_s is {intervals_s:,}, which is over the limit of {MOST_LANE_INTERVALS:,} for lanes x "
            f"intervals. In this city and for this duration it must be at least {least_s:,}."
        )


def _counts(scenario: Scenario, city: City, place_names: PlaceNames, map_begin_s: float) -> Records | None:
    if not scenario.counts.file:
        return None
    from trafficsim.scenarios.counts import read_counts  # which imports the map readers

    return read_counts(scenario, city, place_names, map_begin_s)


def _township(scenario: Scenario, city: City) -> "Township | None":
    if not (scenario.has_residents or scenario.places or scenario.places_file):
        return None
    from trafficsim.scenarios.residents.loading import load_township  # scipy is slow to import

    return load_township(scenario, city)


def compile_engine(
    progress: Progress = silent, *, with_navigation: bool = False, with_log: bool = False, with_planner: bool = False
) -> None:
    """Compile every kernel, or load it from the cache, so that no run's timing includes that."""
    with reporting_compiles(progress):
        _compile("live" if with_navigation else "static", with_log, with_planner)


@cache
def _compile(navigator: str, with_log: bool, with_planner: bool) -> None:
    least = {"grid": {"size": [1, 2]}, "demand": {"initial_vehicles": 1}, "navigator": {"name": navigator}}
    engine = Assembly.of(Scenario.model_validate(least | {"output": {"intervals_s": 600 * with_log}})).engine()
    grown(new_table(2))
    if with_planner:
        from trafficsim.engine.routing.learned.planner import compile_planner

        assert engine.rerouter
        compile_planner(engine.city.network, engine.traffic, engine.routes(), engine.rerouter)
