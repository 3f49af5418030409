"""Which of a run folder's drivers, navigator, controller and models a fork may ask about new questions."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from trafficsim._input.files import read_bytes
from trafficsim._input.validation import validate
from trafficsim._util.paths import user_path
from trafficsim._util.progress import Progress
from trafficsim.errors import InputError
from trafficsim.policies.days.decision import ResidentDays
from trafficsim.policies.decisions.decision import Decision
from trafficsim.policies.decisions.policy import Models, Policy
from trafficsim.policies.drivers.decision import Manoeuvres
from trafficsim.policies.drivers.function import FunctionDriver
from trafficsim.policies.drivers.llm import LlmDriver
from trafficsim.policies.drivers.prompter import Prompter
from trafficsim.policies.drivers.selection import PythonDriver, python_driver
from trafficsim.policies.kinds import groups_by_model
from trafficsim.policies.routes.decision import RouteChoices
from trafficsim.policies.signals.decision import SignalChoices
from trafficsim.policies.styles.decision import DrivingStyles
from trafficsim.results.record import driver_files
from trafficsim.runtime.replay import Replay
from trafficsim.scenarios.groups import LLM, groups_of, model_settings
from trafficsim.scenarios.loading import WEIGHTS_SUFFIX, driver_file, table_at
from trafficsim.scenarios.schema.scenario import Scenario
from trafficsim.scheduler.client import ModelClient
from trafficsim.scheduler.messages import Model
from trafficsim.scheduler.store import user_store


@dataclass(frozen=True)
class Permission:
    """The user's leave to run the folder's Python files and ask its models, at these addresses and no others."""

    server: str | None = None
    redis: str | None = None
    model: Model | None = None  # stands in for `llm.model`


class Deciders:
    """With no `permission`, only what is built in or is a file of weights in the folder can be asked."""

    def __init__(self, original: Replay, permission: Permission | None) -> None:
        self._original, self._permission = original, permission
        self.scenario = scenario = _scenario_to_fork(original, permission)
        self.assembly, self.groups = replace(original.assembly, scenario=scenario), groups_of(scenario)
        self.names = {
            RouteChoices.name: scenario.navigator.name,
            SignalChoices.name: scenario.signals.controller,
            DrivingStyles.name: scenario.style.name,
            ResidentDays.name: scenario.days.planner,
        }
        self._drove = [original.recorded["model"], *original.recorded["other_models"]]
        shares = zip(groups_by_model(scenario).values(), self._drove, strict=False)
        self.model_names: dict[int, str] = {group: model["name"] for groups, model in shares for group in groups}
        self.models, self.llms = Models(), list[LlmDriver]()
        drivers = {name: self._driver(name) for name in {scenario.driver.fallback, *(g.driver for g in self.groups)}}
        self.drivers = [drivers[group.driver] for group in self.groups]
        fallback = drivers[scenario.driver.fallback] or python_driver("rule")
        if not isinstance(fallback, FunctionDriver):
            raise InputError("The run's driver.fallback doesn't answer from the situation alone.")
        self.fallback = fallback

    @cached_property
    def prompter(self) -> Prompter:
        return Prompter(self.scenario, self._original.journal.quotes)

    def can_ask(self, name: str) -> bool:
        if name.endswith("()"):  # a function that a script passed, of which the folder has only the name
            return False
        if name != LLM and driver_file(name) in (None, name):
            return True
        if self._permission and name != LLM:
            self._check_code(name)
        return bool(self._permission)

    def open_models(self, resources: ExitStack, threads: int | None, progress: Progress) -> None:
        if not self._permission:
            return
        store = user_store() if self.scenario.driver.cache else None
        for (name, groups), drove in zip(groups_by_model(self.scenario).items(), self._drove, strict=False):
            settings, model = model_settings(self.scenario, name), None if name else self._permission.model
            client = ModelClient(settings, store=store, model=model, threads=threads, progress=progress)
            resources.callback(client.close)
            if client.terms.identity != drove.get("identity"):
                raise InputError(f"The model here is {client.terms.identity}, but {drove.get('identity')} drove.")
            self.models[client] = groups
            client.meter.share_budget_with(next(iter(self.models)).meter)
            self.llms.append(LlmDriver(self.prompter, client, groups))

    def policies(self, decision: Decision[Any]) -> Sequence[Policy[Any] | None]:
        """One for each group, which is None if there is nobody to ask."""
        if isinstance(decision, Manoeuvres):
            by_model = {group: llm for llm in self.llms for group in llm.groups}
            return [each if isinstance(each, Policy) else by_model.get(n) for n, each in enumerate(self.drivers)]
        policies: Sequence[Policy[Any] | None] = ()
        if self.can_ask(self.names.get(decision.name, LLM)):
            loaded = type(decision)(self.assembly)  # since a loaded one would stop reading the journal
            loaded.load(None)
            policies = loaded.policies(self.models)
        return policies or [None] * len(self.groups)

    def _driver(self, name: str) -> PythonDriver | None:
        driver = python_driver(name) if name != LLM and self.can_ask(name) else None
        if isinstance(driver, FunctionDriver):
            driver.personas = [group.persona for group in self.groups]
        return driver

    def _check_code(self, name: str) -> None:
        folder, path = self._original.folder, user_path(driver_file(name) or "")
        if path.resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{path} is inside the run folder, and no code is ever run from there.")
        copy_name = next(copy for file, copy in driver_files(self.scenario).values() if file == path)
        if not path.is_file() or read_bytes(path, "the code") != read_bytes(folder / copy_name, "the run's copy"):
            raise InputError(
                f"The run used {path}, which is missing or has changed since. Its copy is {folder / copy_name}. "
                "Put it back, or leave out --ask."
            )


def _scenario_to_fork(original: Replay, permission: Permission | None) -> Scenario:
    """Its weights are the folder's copies. With `permission`, its addresses are those that the user gave."""
    scenario, data = original.scenario, original.scenario.as_given()
    for place, (_, copy_name) in driver_files(scenario).items():
        if copy_name.endswith(WEIGHTS_SUFFIX):
            table_at(data, place)[place[-1]] = str(original.folder.absolute() / copy_name)
    if permission and groups_by_model(scenario):
        named = scenario.model_dump(include={"server", "redis"})
        for table, url in (("server", permission.server), ("redis", permission.redis)):
            if named[table]["url"] and not url:
                raise InputError(f"The run's model was at {named[table]['url']}. To ask there, give --{table} with it.")
            data[table] = data.get(table, {}) | ({"url": url} if url else {})
    return validate(Scenario, data, lambda place: "The fork")
