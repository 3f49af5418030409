"""Starts one scenario again and again, with no model and no journal, for environments, sweeps and training."""

import os
from collections.abc import Mapping
from typing import Any

import numpy as np

from trafficsim.engine.engine import Engine
from trafficsim.errors import InputError
from trafficsim.policies.drivers.function import FunctionDriver
from trafficsim.policies.drivers.selection import Drivers
from trafficsim.policies.kinds import needs_a_model
from trafficsim.runtime.loop import Loop
from trafficsim.scenarios.assembly import Assembly, EngineOptions
from trafficsim.scenarios.groups import groups_of
from trafficsim.scenarios.loading import load_scenario
from trafficsim.scenarios.schema.scenario import Scenario

SEEDS = 2**53
ScenarioName = str | os.PathLike[str]
Settings = Mapping[str, Any] | None


class Episodes:
    def __init__(self, scenario: Scenario, *, has_learners: bool = False) -> None:
        self.scenario, self.groups = scenario, groups_of(scenario)
        self._drivers, self._fallback = function_drivers(scenario, has_learners=has_learners)
        self.assembly = self.latest = Assembly.of(scenario)
        self._engine: Engine | None = None  # the last episode's

    @classmethod
    def of(cls, scenario: ScenarioName, *settings: Settings) -> "Episodes":
        """`rule` drives, unless the settings name another."""
        return cls(load_scenario(scenario, {"driver.name": "rule"}, *(each or {} for each in settings)))

    def start(self, seed: int, options: EngineOptions | None = None) -> tuple[Loop, Scenario]:
        if self.latest.scenario.seed != seed % SEEDS:
            self.latest = self.assembly.with_seed(seed % SEEDS)
        options = options or EngineOptions(memory=any(each.reads_memory for each in (*self._drivers, self._fallback)))
        loop = Loop.of_functions(self.latest, self._drivers, self._fallback, options)
        if self._engine and self._engine.is_between_ticks and not loop.engine.table.answerer:
            loop.engine.inherit_answers(self._engine)  # which spares a stop at each situation met before
        self._engine = loop.engine
        return loop, self.latest.scenario


def function_drivers(
    scenario: Scenario, *, has_learners: bool = False, user: str = "An environment"
) -> tuple[list[FunctionDriver], FunctionDriver]:
    """Each group's driver, and the fallback. With learners, `driver.others` drives whoever of theirs isn't one."""
    if scenario.clock.mode != "lockstep" or scenario.driver.decision_interval > 1:
        raise InputError(f"{user} needs the clock lockstep, and a driver.decision_interval of 1.")
    if needs_a_model(scenario):
        raise InputError(
            f"{user} asks no model, so it can't have the navigator llm, or instructed trips, or llm at the signals."
        )
    drivers, functions = Drivers(scenario), []
    for group, driver in zip(drivers.groups, drivers.of_groups, strict=True):
        is_learner = has_learners and group.is_own
        if not isinstance(driver := drivers.others if is_learner else driver, FunctionDriver):
            key = "driver.others" if is_learner else group.key
            raise InputError(f"In {user.lower()}, {key} must answer from the situation alone.")
        functions.append(driver)
    return functions, drivers.fallback


def next_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(SEEDS))
