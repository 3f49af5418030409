"""Lists every run that a study needs. Making a plan checks all of the input."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

from trafficsim._input.files import read_bytes
from trafficsim._input.secrets import SecretUrl
from trafficsim._input.validation import unused_added_keys
from trafficsim.errors import InputError, suggestion
from trafficsim.maps.formats import short_name
from trafficsim.policies.drivers.dqn import SHIPPED_WEIGHTS
from trafficsim.policies.drivers.prompter import Prompter
from trafficsim.policies.drivers.selection import DQN, Drivers
from trafficsim.policies.kinds import groups_by_model, needs_a_model
from trafficsim.policies.routes.decision import RouteChoices
from trafficsim.policies.signals.decision import SignalChoices
from trafficsim.results.folder import SCENARIO_FILE
from trafficsim.results.record import InputFile, named_drivers, package_versions, read_inputs
from trafficsim.revisions import FIRST_REVISION, REVISION
from trafficsim.scenarios.assembly import Assembly
from trafficsim.scenarios.city.loading import city_of
from trafficsim.scenarios.city.street_names import StreetNames, street_and_ends
from trafficsim.scenarios.groups import LLM
from trafficsim.scenarios.loading import flattened, load_scenario, table_at, value_at
from trafficsim.scenarios.schema.city import PLAN, Event
from trafficsim.scenarios.schema.scenario import Scenario
from trafficsim.scenarios.tuned_models import read_tuning
from trafficsim.scheduler.settings import Cost
from trafficsim.studies.schema import CLOSE, CONTROLLER, NAVIGATOR, SCENARIO, Study, StudyDriver, Sweep

CONTROLS = ("random", "forward")
DEFAULTS = {
    "safety.watchdog": False,
    "overtime": True,
    "review.questions": 16,
    "review.trips": 3,
    "llm.reasons": "none",
}
MOST_TRIALS = 100_000
_FOR_MODELS = ("llm.", "server.", "redis.", "cost.", "review.", "driver.cache")
_FOR_DRIVERS = (*_FOR_MODELS, "driver.")
_FOR_OTHER_DECISIONS = ("navigator.", CONTROLLER)
_OUTSIDE_THE_CITY = (
    *_FOR_DRIVERS,
    *_FOR_OTHER_DECISIONS,
    "safety.",
    "clock.",
    "metrics.",
    "style.",
    "output.",
    "overtime",
)
# These change how a run's answers are fetched, and not its result.
_NOT_IN_DIGEST: dict[str, Any] = {
    "cost": {"max_calls", "max_tokens", "max_money"},
    "server": {"key_variable", "concurrency", "batch_size", "timeout_s", "attempts"},
    "redis": {"wait_s", "dead_after_s"},
}
# The bundled wordings have grown since release 1, but ask the same under its revision. These were their hashes.
_FIRST_WORDINGS = {"guided": "9766e982f4", "neutral": "a0b291e64e", "chinese": "583683bc33"}
Condition = Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class StudyArm:
    driver: str
    condition: Condition
    scenario: Scenario
    inputs: list[InputFile]

    @property
    def is_model(self) -> bool:
        return self.scenario.driver.name == LLM

    @property
    def asks_a_model(self) -> bool:
        """Whether any group asks a model. A persona may, whoever drives the rest."""
        return bool(groups_by_model(self.scenario))

    @property
    def condition_text(self) -> str:
        return ", ".join(f"{key}={value_text(value, key)}" for key, value in self.condition.items())

    @property
    def label(self) -> str:
        return f"{self.driver}, {self.condition_text}" if self.condition else self.driver

    @cached_property
    def digest(self) -> str:
        """A hash of all that decides the arm's results. A file counts by its contents, and not by its path."""
        left_out: dict[str, Any] = unused_added_keys(self.scenario) | {"seed": True, "revision": True}
        left_out |= {table: left_out[table] | dict.fromkeys(names, True) for table, names in _NOT_IN_DIGEST.items()}
        settings = self.scenario.model_dump(exclude=left_out)
        for key, value in self.condition.items():
            table, _, name = key.partition(".")
            if name in _NOT_IN_DIGEST.get(table, ()):  # unless it is what the study is about
                settings[table][name] = value
        for file in self.inputs:
            holder, last = table_at(settings, file.key), file.key[-1]
            as_released = (
                self.scenario.revision == FIRST_REVISION and last == "wording" and _FIRST_WORDINGS.get(holder[last])
            )
            holder[last] = as_released or _digest(file.content) + (
                holder[last].rpartition(":")[2] if file.is_for_the_record else ""
            )
        if tuning := read_tuning(self.scenario, self.scenario.llm.model):  # more rounds change it under the same name
            settings["llm"]["model"] += _digest(tuning.record.model_dump_json().encode())
        has_dqn = DQN in named_drivers(self.scenario).values()
        weights = has_dqn and _digest(read_bytes(SHIPPED_WEIGHTS, "the weights"))
        version = package_versions()["trafficsim"]
        return _digest(json.dumps([self.driver, settings, weights, self.scenario.revision, version]).encode())


@dataclass(frozen=True)
class Trial:
    arm: StudyArm
    seed: int
    fresh_store: bool

    @property
    def key(self) -> str:
        """The name of the trial's run folder."""
        words = re.sub(r"[^A-Za-z0-9.]+", "-", self.arm.driver)[-40:].strip("-.")
        fresh = "-fresh" * (self.fresh_store and self.arm.asks_a_model)
        return f"{words or 'driver'}-{self.arm.digest}{fresh}-seed{self.seed}"


@dataclass(frozen=True)
class SweptArms:
    """Each driver's arm at each point of a sweep. At a point that changes nothing, that is its unswept arm."""

    keys: list[str]
    points: list[dict[str, Any]]
    arms: dict[str, list[StudyArm]]

    def __iter__(self) -> Iterator[tuple[str, Condition, StudyArm]]:
        """Yields each driver's name with each point and its arm there."""
        return ((name, *each) for name, arms in self.arms.items() for each in zip(self.points, arms, strict=True))

    @property
    def changes_the_city(self) -> bool:
        return bool(_without(self.points[0], _OUTSIDE_THE_CITY))


class StudyPlan:
    def __init__(self, study: Study, revision: int = REVISION) -> None:
        """Its runs have this revision of the engine, unless their scenario names another."""
        self.study, self.name, self.revision = study, scenario_name(study.scenario), revision
        self._drivers = _with_controls(study.drivers, are_run=study.controls)
        self.baseline = self._known(study.baseline or ("rule" if "rule" in self._drivers else study.drivers[0].name))
        self.arms: list[StudyArm] = []
        self._checked_scenarios: set[str] = set()
        self.unswept = {name: self._arm(name, {}) for name in self._drivers}
        self.sweeps = [self._sweep(sweep) for sweep in study.sweeps if sweep.drivers != []]
        self.trials = [Trial(arm, seed, study.fresh_store) for arm in self.arms for seed in study.seeds]
        self._check_corridors()
        if study.judge:
            self._check_prices("The judge", study.judge.cost, is_served=bool(study.judge.server.url))

    def baseline_for(self, arm: StudyArm) -> StudyArm:
        """Returns the baseline driver's arm under the same conditions, with any model for routes or signals."""
        is_asked = arm.scenario.navigator.asks_a_model or arm.scenario.signals.controller == LLM
        apart = ("driver.",) if is_asked else _FOR_DRIVERS
        return self._arm(self.baseline, _without(arm.condition, apart))

    def existing(self, name: str, condition: Condition) -> StudyArm | None:
        """Returns a driver's arm under these conditions, if the study has one."""
        return self._with_scenario(name, self._scenario(name, condition))

    def departures(self, name: str, condition: Condition) -> Condition:
        """Returns a condition without the values that this driver's unswept arm has anyway."""
        own = self.unswept[name].scenario.model_dump() | {SCENARIO: self.study.scenario, CLOSE: []}
        return {key: value for key, value in condition.items() if value != value_at(own, key.split("."))}

    def static_twin(self, arm: StudyArm) -> StudyArm | None:
        """Returns the same driver's arm under the same conditions with no navigator, if the study has one."""
        return self._twin(arm, {"navigator": True}, lambda scenario: scenario.navigator.name == "static")

    def plan_twin(self, arm: StudyArm) -> StudyArm | None:
        """The same, with the city's own signal plans in place of a controller."""
        own_keys = dict.fromkeys(("controller", "decide_every_s", "at"), True)
        return self._twin(arm, {"signals": own_keys}, lambda scenario: scenario.signals.controller == PLAN)

    def _twin(self, arm: StudyArm, apart: dict[str, Any], is_plain: Callable[[Scenario], bool]) -> StudyArm | None:
        apart = apart | dict.fromkeys(() if arm.is_model else ("llm", "server", "redis", "cost"), True)
        twins = (each for each in self.arms if each.driver == arm.driver and is_plain(each.scenario))
        same = arm.scenario.model_dump(exclude=apart)
        return next((twin for twin in twins if twin.scenario.model_dump(exclude=apart) == same), None)

    @property
    def paying_arms(self) -> list[StudyArm]:
        return [arm for arm in self.arms if arm.asks_a_model and arm.driver not in CONTROLS]

    @property
    def digest(self) -> str:
        return _digest(" ".join(trial.key for trial in self.trials).encode())

    def _known(self, name: str) -> str:
        if name not in self._drivers:
            hint = suggestion(name, self._drivers) or f" It has {', '.join(self._drivers)}."
            raise InputError(f"The study has no driver {name!r}.{hint}")
        return name

    def _sweep(self, sweep: Sweep) -> SweptArms:
        named = {value_text(each, SCENARIO): each for each in sweep.vary.get(SCENARIO, ())}
        if twins := [each for each in sweep.vary.get(SCENARIO, ()) if each not in named.values()]:
            raise InputError(f"Two scenarios are called {value_text(twins[0], SCENARIO)!r}. Rename {twins[0]}.")
        points, arms = [], {name: list[StudyArm]() for name in self._swept_drivers(sweep)}
        for values in product(*sweep.vary.values()):
            points.append(point := dict(zip(sweep.vary, values, strict=True)))
            for name, listed in arms.items():
                if sweep.drivers is not None and name not in sweep.drivers:  # only there to be compared with
                    listed.append(self._arm(name, _without(point, _FOR_DRIVERS)))
                else:
                    asks_a_model = self.unswept[name].asks_a_model or LLM in (
                        point.get(NAVIGATOR),
                        point.get(CONTROLLER),
                        point.get("style.name"),
                    )
                    listed.append(self._arm(name, point if asks_a_model else _without(point, _FOR_MODELS)))
                self.baseline_for(listed[-1])
        return SweptArms(list(sweep.vary), points, arms)

    def _swept_drivers(self, sweep: Sweep) -> list[str]:
        named = [*map(self._known, sweep.drivers or self._drivers)]
        if not _without(sweep.vary, _FOR_MODELS):
            if not (named := [name for name in named if self.unswept[name].asks_a_model]):
                raise InputError(f"The sweep of {', '.join(sweep.vary)} is only for models, and has none.")
        elif _without(sweep.vary, (*_FOR_DRIVERS, *_FOR_OTHER_DECISIONS)):
            named += [self.baseline, *CONTROLS]
        elif sweep.drivers is None:  # the city is the same, so the controls have nothing to add
            named = [name for name in named if name not in CONTROLS]
        return [name for name in self._drivers if name in named]

    def _scenario(self, name: str, condition: Condition) -> Scenario:
        own = dict(flattened(self._drivers[name].model_dump(exclude={"name"})))
        source = condition.get(SCENARIO, self.study.scenario)
        swept = {key: value for key, value in condition.items() if key not in (SCENARIO, CLOSE)}
        defaults = DEFAULTS | {"revision": self.revision}
        if any(CONTROLLER in sweep.vary for sweep in self.study.sweeps):
            defaults["overtime"] = False  # signal control is judged over one fixed period
        scenario = load_scenario(source, self.study.settings, own, swept, defaults=defaults)
        closures = [*map(_closure, condition.get(CLOSE, ()))]
        return scenario.model_copy(update={"events": [*scenario.events, *closures]}) if closures else scenario

    def _with_scenario(self, name: str, scenario: Scenario) -> StudyArm | None:
        return next((arm for arm in self.arms if arm.driver == name and arm.scenario == scenario), None)

    def _arm(self, name: str, condition: Condition) -> StudyArm:
        try:
            if same := self._with_scenario(name, scenario := self._scenario(name, condition)):
                return same
            self._check(scenario)
            self.arms.append(StudyArm(name, condition, scenario, read_inputs(scenario)))
        except InputError as error:
            closing = f", with {value_text(condition[CLOSE], CLOSE)} closed" if condition.get(CLOSE) else ""
            raise InputError(f"For the driver {name}{closing}: {error}") from None
        if len(self.arms) * len(self.study.seeds) > MOST_TRIALS:
            raise InputError(f"The study is over the limit of {MOST_TRIALS:,} runs.")
        return self.arms[-1]

    def _check(self, scenario: Scenario) -> None:
        if None in Drivers(scenario).of_groups or needs_a_model(scenario):
            Prompter(scenario)
            self._check_prices("It", scenario.cost, is_served=is_served(scenario))
            if self.study.fresh_store and scenario.redis.url:
                raise InputError("fresh_store can't be used with Redis, whose workers share their replies.")
        shared = scenario.model_dump_json(exclude={table.split(".")[0] for table in _FOR_DRIVERS})
        if shared not in self._checked_scenarios:
            SignalChoices(assembly := Assembly.of(scenario)).load(None)
            if learned := RouteChoices(assembly).learned:
                learned.load()
            self._checked_scenarios.add(shared)

    def _check_corridors(self) -> None:
        """Each must be in the study's own city, or else in one that a sweep makes."""
        arms = [arm for arm in self.arms if arm.driver == self.baseline]
        for corridor in self.study.corridors:
            errors = []
            for arm in arms:
                try:
                    StreetNames.of(arm.scenario, city_of(arm.scenario)).corridor(corridor, "The corridor")
                    break
                except InputError as error:
                    errors.append(error)
            else:
                raise errors[0]
        if (from_s := self.study.corridors_from_s) and from_s >= (
            until_s := max(arm.scenario.duration_s for arm in arms)
        ):
            raise InputError(f"The corridors' diagrams are to begin at {from_s:,} s, but duration_s is {until_s:,}.")

    def _check_prices(self, who: str, cost: Cost, *, is_served: bool) -> None:
        given = [price is not None for price in (cost.prompt_price, cost.completion_price)]
        if self.study.budget.max_money is not None and (is_served or any(given)) and not all(given):
            raise InputError(f"{who} needs cost.prompt_price and cost.completion_price, for budget.max_money.")


def is_served(scenario: Scenario) -> bool:
    return bool(scenario.server.url or scenario.redis.url)


def outside_the_city(condition: Condition) -> Condition:
    """The part of a condition that leaves the roads, their rules and the demand as they are."""
    return {key: value for key, value in condition.items() if key.startswith(_OUTSIDE_THE_CITY)}


def scenario_name(source: str) -> str:
    """A scenario that a command wrote goes by its folder, since all of those have one file name."""
    return Path(source).absolute().parent.name if Path(source).name == SCENARIO_FILE else short_name(source)


def value_text(value: Any, key: str = "") -> str:
    if key == SCENARIO:
        return scenario_name(value)
    if key == CLOSE:
        return " and ".join(value) or "nothing"
    return str(value) if isinstance(value, str | SecretUrl) else json.dumps(value, default=str)


def point_text(point: Condition) -> str:
    return ", ".join(value_text(value, key) + " closed" * (key == CLOSE) for key, value in point.items())


def _closure(text: str) -> Event:
    street, ends = street_and_ends(text)
    if street is None:
        return Event(kind="closed_road", from_s=0, road=ends, both_ways=True)
    return Event(kind="closed_road", from_s=0, street=street, between=ends)


def _with_controls(entries: list[StudyDriver], *, are_run: bool) -> dict[str, StudyDriver]:
    named = {entry.name: entry for entry in entries}
    for name in CONTROLS:
        control = StudyDriver.model_validate(name)
        if named.get(name, control) != control:
            raise InputError(f"The name {name!r} is kept for the control. Give your driver another.")
        if are_run:
            named[name] = control
    return named


def _without(condition: Condition, prefixes: tuple[str, ...]) -> Condition:
    return {key: value for key, value in condition.items() if not key.startswith(prefixes)}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:10]
