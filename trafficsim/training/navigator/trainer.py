"""Runs the generations, and keeps in a folder all that is needed to go on after the last whole one."""

import time
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import ValidationError

from trafficsim._input.validation import Table
from trafficsim._util.interrupts import ctrl_c_held
from trafficsim._util.progress import Progress
from trafficsim._util.writing import write_whole
from trafficsim.engine.routing.learned.facts import CHECK_FACTS
from trafficsim.errors import InputError
from trafficsim.maps.formats import short_name
from trafficsim.policies.routes.learned.skills import CitySkills, city_key
from trafficsim.policies.routes.learned.weights import CRITIC_FACTS, WEIGHTS_FILE, NavigatorWeights
from trafficsim.results.record import package_versions
from trafficsim.scenarios.assembly import compile_engine
from trafficsim.scenarios.groups import model_settings
from trafficsim.scheduler.client import ModelClient
from trafficsim.scheduler.store import user_store
from trafficsim.training.curve import write_curve
from trafficsim.training.navigator.experience import Experience, ExperienceStore
from trafficsim.training.navigator.fitting import fit_critic, fit_policy
from trafficsim.training.navigator.plots import (
    CALIBRATION_NAME,
    GenerationPoint,
    draw_calibration,
    draw_generations,
    measures_of,
)
from trafficsim.training.navigator.recipe import NavigatorRecipe
from trafficsim.training.navigator.rollouts import TrainingCity
from trafficsim.training.navigator.skill_library import revised

EXPERIENCE_FOLDER, GENERATIONS_FOLDER = "experience", "generations"
POLICY_GENERATIONS = 5  # an action's worth depends on the critic of its day, so older experience would mislead
MAY_CHANGE = {"steps", "name_skills"}  # when a training goes on
TRAINING = "Training"


class _Origin(Table):
    """How the weights were made. A training goes on from this."""

    command: str
    version: str | None
    scenarios: list[str]
    settings: dict[str, Any]
    recipe: dict[str, Any]
    curve: list[dict[str, float]] = []


class NavigatorTrainer:
    """One training. Its constructor checks all of the input."""

    def __init__(
        self, scenario: str, settings: Mapping[str, Any], recipe: NavigatorRecipe, *, start: str | None, command: str
    ) -> None:
        """`start` names weights to begin with."""
        self._cities, self._recipe = [TrainingCity(name, settings) for name in (scenario, *recipe.also)], recipe
        self.scenario, version = self._cities[0].scenario, package_versions()["trafficsim"]
        names, recipe_keys = [short_name(city.name) for city in self._cities], recipe.model_dump(exclude={"also"})
        self._origin = _Origin(
            command=command, version=version, scenarios=names, settings={**settings}, recipe=recipe_keys
        )
        self.weights = (
            NavigatorWeights.load(start) if start else NavigatorWeights.untrained(recipe.hidden, self._rng(0))
        )
        if (self.weights.critic_facts, self.weights.policy_facts) != (CRITIC_FACTS, CHECK_FACTS):
            raise InputError(f"The weights {start} read other facts than this trafficsim teaches. Start without them.")
        self.points: list[GenerationPoint] = []

    @property
    def kept(self) -> GenerationPoint | None:
        return self.points[-1] if self.points else None

    def resume(self, folder: Path) -> None:
        """Takes up the training in this folder, which must be the same but for its length."""
        self.weights = NavigatorWeights.load(folder / WEIGHTS_FILE)
        try:
            earlier = _Origin.model_validate(self.weights.origin)
            self.points = [GenerationPoint(**each) for each in self.weights.origin["curve"]]
        except (ValidationError, TypeError, KeyError):
            raise InputError(f"{folder / WEIGHTS_FILE} doesn't say how it was trained, so that can't go on.") from None
        then, now = (
            {"the scenarios": each.scenarios, **each.settings}
            | {f"train.{key}": value for key, value in each.recipe.items() if key not in MAY_CHANGE}
            for each in (earlier, self._origin)
        )
        for key in then | now:
            if then.get(key) != now.get(key):
                raise InputError(
                    f"The training in {folder} had {then.get(key, 'nothing')} for {key}, not {now.get(key, 'nothing')}."
                    " Give the same to go on with it, or name another folder."
                )

    def train(self, folder: Path, progress: Progress, on_point: Callable[[GenerationPoint], None]) -> None:
        compile_engine(progress, with_navigation=True, with_log=True, with_planner=True)
        self._store = ExperienceStore(folder / EXPERIENCE_FOLDER, self._recipe.experience, len(self.points))
        (folder / GENERATIONS_FOLDER).mkdir(exist_ok=True)
        self._progress, began_s = progress, time.monotonic() - (self.kept.elapsed_s if self.kept else 0)
        static_s, live_s = (np.mean([city.trip_s_under(name) for city in self._cities]) for name in ("static", "live"))
        threads, unseen = torch.get_num_threads(), None
        torch.set_num_threads(1)  # the networks are too small to gain from more, and one thread is repeatable
        try:
            for number in range(len(self.points) + 1, self._recipe.steps + 1):
                weights = self._next_generation(number)
                trips_s, lived = zip(*(city.evaluate(weights) for city in self._cities), strict=True)
                figures = static_s - np.mean(trips_s), static_s - live_s, *measures_of(Experience.joined(lived))
                skills = sum(len(weights.skills[key].skills) for key in self._by_key())
                elapsed_s = round(time.monotonic() - began_s, 1)
                point = GenerationPoint(number, elapsed_s, *(round(float(each), 4) for each in figures), skills)  # type: ignore[call-arg,arg-type]
                with ctrl_c_held():
                    self.points.append(point)
                    self.weights, unseen = weights, dict(zip(self._origin.scenarios, lived, strict=True))
                    self._save(folder)
                on_point(point)
        finally:
            torch.set_num_threads(threads)
            if unseen:
                with ctrl_c_held():
                    draw_generations(folder, self.points)
                    draw_calibration(folder / CALIBRATION_NAME, unseen)
        if self._recipe.name_skills:
            self._name_skills()
            self._save(folder)

    def _next_generation(self, number: int) -> NavigatorWeights:
        recipe, weights, rng = self._recipe, self.weights, self._rng(number)
        is_untaught = not weights.policy[-1][0].any()
        runs: dict[TrainingCity, list[Experience]] = {city: [] for city in self._cities}
        for run, city in enumerate(self._cities * recipe.runs):
            self._progress(TRAINING, number - 1 + run / (len(self._cities) * recipe.runs), recipe.steps)
            own, forks = city.explore(weights, rng, 1.0 if is_untaught else recipe.exploring, recipe.forks)
            self._store.add(number, run, Experience.joined([own, forks]))
            runs[city].append(own)
        if not len((recent := self._store.since(number - POLICY_GENERATIONS + 1)).checks):
            raise InputError("No trip here has the navigator, so there is nothing to learn from.")
        weights = fit_policy(fit_critic(weights, self._store.since(0), recipe, rng), recent, recipe, rng)
        skills = weights.skills.copy()
        for key, cities in self._by_key().items():
            known = skills.get(key) or CitySkills(scenario=short_name(cities[0].name))
            skills[key] = revised(known, [run for city in cities for run in runs[city]], recipe.skills)
        return replace(weights, skills=skills)

    def _name_skills(self) -> None:
        from trafficsim.agents.skill_names import named_skills

        skills, store = self.weights.skills.copy(), user_store() if self.scenario.driver.cache else None
        unnamed = {
            key: each
            for key, (each, *_) in self._by_key().items()
            if not all(skill.name for skill in skills[key].skills)
        }
        if unnamed:
            with closing(ModelClient(model_settings(self.scenario), store=store, progress=self._progress)) as client:
                for key, each in unnamed.items():
                    named = named_skills(client, each.scenario, each.city, skills[key].skills, self._progress)
                    skills[key] = skills[key].model_copy(update={"skills": named})
        self.weights = replace(self.weights, skills=skills)

    def _save(self, folder: Path) -> None:
        """The weights' own file comes last, since a training goes on from what that says."""
        origin = self._origin.model_dump() | {"curve": [point._asdict() for point in self.points]}
        content = replace(self.weights, origin=origin).to_bytes()
        write_whole(folder / GENERATIONS_FOLDER / f"{len(self.points)}.safetensors", content)
        write_curve(folder, self.points)
        write_whole(folder / WEIGHTS_FILE, content)
        self._store.commit()

    def _by_key(self) -> dict[str, list[TrainingCity]]:
        """Scenarios in the same city share its skills."""
        found: dict[str, list[TrainingCity]] = {}
        for each in self._cities:
            found.setdefault(city_key(each.city.network), []).append(each)
        return found

    def _rng(self, generation: int) -> np.random.Generator:
        return np.random.default_rng([self.scenario.seed, generation])
