"""Tunes a language model in rounds, and keeps its folder ready to run after each."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch

from trafficsim._util.interrupts import ctrl_c_held
from trafficsim._util.progress import Progress
from trafficsim._util.writing import write_whole
from trafficsim.engine.jit.codes import ACTION_COUNT
from trafficsim.engine.jit.kernel import Array
from trafficsim.errors import InputError
from trafficsim.maps.formats import short_name
from trafficsim.policies.decisions.policy import Observation
from trafficsim.policies.drivers.prompter import Prompter
from trafficsim.results.record import package_versions
from trafficsim.runtime.episodes import next_seed
from trafficsim.scenarios.groups import LLM
from trafficsim.scenarios.loading import load_scenario
from trafficsim.scenarios.schema.scenario import Llm, Scenario
from trafficsim.scenarios.tuned_models import RECORD_FILE, WORDING_FILE, KeptOut, TuningRecord
from trafficsim.scheduler.embedded.checkpoint import locate
from trafficsim.training.curve import write_curve
from trafficsim.training.language import folder as files
from trafficsim.training.language.curve import RoundPoint, draw_curve
from trafficsim.training.language.dataset import Dataset, agreement, batches
from trafficsim.training.language.driving import drive
from trafficsim.training.language.recipe import Recipe
from trafficsim.training.language.student import Student
from trafficsim.training.language.teachers import is_driver, open_teacher
from trafficsim.training.language.wording import student_wording

RUN_SETTINGS = {"driver.name": "rule", "safety.watchdog": False, "clock.mode": "lockstep", "clock.ask_ahead": False}
LEAST_ERROR = 0.01  # a question that the student has learnt is still drawn now and then, so that it stays learnt
WARM_UP_STEPS = 10
TEACHER_DRIVES, STUDENT_DRIVES, CHECKING = "The teacher drives", "The student drives", "Checking the student"
# On resuming. The models' identities are compared instead.
_FREE_TO_CHANGE: dict[str, Any] = {"llm": {"model"}, "cost": True, "server": True, "redis": True}
_DriverByScenario = Callable[[int, Sequence[Observation]], Array]


class ModelTrainer:
    """One training. Its constructor checks all of the input. Close it, to free a teacher that is a model."""

    def __init__(
        self,
        scenario: str,
        settings: Mapping[str, Any],
        recipe: Recipe,
        *,
        model: str,
        teacher: str,
        progress: Progress,
        command: str = "",
    ) -> None:
        self._recipe, self._progress, self._command = recipe, progress, command
        self.scenario = load_scenario(scenario, settings, {"llm.model": model}, RUN_SETTINGS)
        self._scenarios = [self.scenario, *(load_scenario(each, RUN_SETTINGS) for each in recipe.also)]
        self._names = [short_name(each) for each in (scenario, *recipe.also)]
        asking = {key: value for key, value in settings.items() if key not in ("llm.model", "llm.wording")}
        asking |= {} if teacher == LLM or is_driver(teacher) else {"llm.model": teacher}
        asking |= {"llm.wording": recipe.teacher_wording} if recipe.teacher_wording else {}
        self._teacher = open_teacher(teacher, load_scenario(scenario, asking), progress)
        try:
            self._wording = student_wording(
                self.scenario.llm.wording,
                manoeuvres=self.scenario.driver.memory * recipe.memory,
                personas=self._teacher.reads_personas,
            )
            self._base = locate(model, progress)
        except BaseException:
            self.close()
            raise
        self._plan = {
            "--model": self._base.origin,
            "--teacher": [self._teacher.name, self._teacher.identity],
            "llm.wording": self._wording,
            **{f"train.{key}": value for key, value in recipe.model_dump(exclude={"rounds"}).items()},
            "the scenario": self.scenario.model_dump_json(exclude=_FREE_TO_CHANGE, exclude_defaults=True),
        }
        self._dataset, self._saved = Dataset(), dict[str, torch.Tensor]()
        self.points: list[RoundPoint] = []

    def resume(self, folder: Path) -> bool:
        """Takes up the training that is in this folder. Returns whether there is one."""
        if not (state := files.read_state(folder)):
            return False
        if changed := [key for key, value in self._plan.items() if state.plan.get(key) != value]:
            raise InputError(
                f"{folder} has another training, in which {changed[0]} differs. To go on with it, change only "
                "train.rounds. Otherwise name another folder."
            )
        self.points, self._dataset, self._saved = state.points, state.dataset, state.adapters
        return True

    def train(self, folder: Path, on_point: Callable[[RoundPoint], None]) -> None:
        """Does the rounds that are left. Each depends only on the seed, and on what the one before it saved."""
        if len(self.points) >= self._recipe.rounds:
            return
        last = self.points[-1] if self.points else None
        self._began_s = time.monotonic() - (last.elapsed_s if last else 0)
        self._began_cpu_s = time.process_time() - (last.cpu_s if last else 0)
        write_whole(folder / WORDING_FILE, self._wording)
        asking = Llm(wording=str(folder / WORDING_FILE), flashing=True)
        self._prompters = [Prompter(each.model_copy(update={"llm": asking})) for each in self._scenarios]
        if not last:
            self._let_the_teacher_drive()
        self._load_student()
        for number in range(len(self.points) + 1, self._recipe.rounds + 1):
            rng = np.random.default_rng([self.scenario.seed, number])
            self._learn(number, rng)
            point = self._evaluate(number, rng)
            self._save(folder, point)
            on_point(point)

    def close(self) -> None:
        self._teacher.close()

    def _load_student(self) -> None:
        self._progress(stage := f"Loading {self._base.name}", 0, 1)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(self.scenario.seed)
            self._student = Student(self._base, self._recipe.layers, self._recipe.rank)
        if self._saved:
            self._student.set_adapters(self._saved)
        self._progress(stage, 1, 1)

    def _let_the_teacher_drive(self) -> None:
        rng = np.random.default_rng([self.scenario.seed, 0])
        for _ in range(self._recipe.teacher_runs):
            self._drive(self._teacher_drives, TEACHER_DRIVES, [next_seed(rng) for _ in self._scenarios])
        if not self._dataset.part(kept_out=False)[0]:
            raise InputError("There is nothing to learn from: the scenario has no trips, or the teacher no answers.")

    def _learn(self, number: int, rng: np.random.Generator) -> None:
        checking, steps = partial(self._progress, CHECKING), self._recipe.steps_in(number)
        if number > 1:  # one wrong answer can stop a city, so none that is known is left untaught
            self._student_actions([*self._dataset], checking)
            self._dataset.release_misses(self._student_actions(self._dataset.part(kept_out=True)[0]))
        recipe, (descriptions, decisions) = self._recipe, self._dataset.part(kept_out=False)
        questions, uses = [*map(self._prompters[0].question, descriptions)], decisions.sum(axis=1)
        self._student.prepare(questions, partial(self._progress, "Reading the questions"))
        targets, by_use = (decisions / uses[:, None])[:, self._prompters[0].offered], uses**recipe.use_exponent

        def weight(some: Array | slice, probabilities: Array) -> Array:
            return np.asarray(by_use[some] * (np.abs(probabilities - targets[some]).sum(axis=1) / 2 + LEAST_ERROR))

        weights = weight(slice(None), np.array(self._student.probabilities(questions))) if number > 1 else by_use.copy()
        optimiser = torch.optim.AdamW(self._student.parameters, betas=(0.9, 0.99), weight_decay=0)
        for step, some in enumerate(islice(batches(weights, recipe.batch_size, rng), steps)):
            share = min((step + 1) / WARM_UP_STEPS, 1) * (1 - step / steps)
            optimiser.param_groups[0]["lr"] = recipe.learning_rate * share / math.sqrt(number)
            weights[some] = weight(some, self._student.learn([questions[at] for at in some], targets[some], optimiser))
            self._progress(f"Round {number} of {recipe.rounds}", step + 1, steps)

    def _evaluate(self, number: int, rng: np.random.Generator) -> RoundPoint:
        """The student answers the questions so far, and then drives, which adds to them."""
        self._student_actions([*self._dataset], partial(self._progress, CHECKING))
        trained, decisions = self._dataset.part(kept_out=False)
        share, share_by_use = agreement(self._student_actions(trained), decisions)
        seeds = [next_seed(rng) for _ in self._scenarios]
        runs = self._drive(self._student_drives, STUDENT_DRIVES, seeds)
        crossings = sum(run["crossings"] for run in runs)
        return RoundPoint(
            number,
            sum(map(self._recipe.steps_in, range(1, number + 1))),
            round(time.monotonic() - self._began_s, 1),
            round(time.process_time() - self._began_cpu_s, 1),
            len(trained),
            share,
            share_by_use,
            *self._dataset.kept_out_agreement(self._student_actions(self._dataset.part(kept_out=True)[0])),
            _success_rate(runs),
            _success_rate(self._drive(self._teacher_drives, TEACHER_DRIVES, seeds, is_labelled=False)),
            sum(run["violations"]["red_light"] for run in runs) / crossings if crossings else None,
        )

    def _drive(
        self, driver: _DriverByScenario, stage: str, seeds: Sequence[int], *, is_labelled: bool = True
    ) -> list[dict[str, Any]]:
        """Runs each scenario with its seed, and has the teacher label what was met. Returns the runs' scores."""
        runs = []
        for place, (scenario, prompter, seed) in enumerate(zip(self._scenarios, self._prompters, seeds, strict=True)):
            seeded: Scenario = scenario.model_copy(update={"seed": seed})
            met = drive(seeded, partial(driver, place), lambda _, done, total: self._progress(stage, done, total))
            if is_labelled:
                decisions = self._teacher.label(scenario, met.observations) * met.decisions[:, None]
                self._dataset.add([*map(prompter.describe, met.observations)], decisions, self._recipe.kept_out)
            runs.append(met.scores)
        return runs

    def _teacher_drives(self, place: int, observations: Sequence[Observation]) -> Array:
        return self._teacher.label(self._scenarios[place], observations)

    def _student_drives(self, place: int, observations: Sequence[Observation]) -> Array:
        actions = self._student_actions([self._prompters[place].describe(each) for each in observations])
        return np.eye(ACTION_COUNT)[actions]

    def _student_actions(self, descriptions: Sequence[str], *report: Callable[[int, int], None]) -> Array:
        prompter = self._prompters[0]
        probabilities = self._student.probabilities([*map(prompter.question, descriptions)], *report)
        return np.array([prompter.offered[each.argmax()] for each in probabilities], int)

    def _save(self, folder: Path, point: RoundPoint) -> None:
        """The state comes last, so a round that is cut short here is done again."""
        record = TuningRecord(
            format=1,
            base_model=self._base.name,
            base_identity=self._base.origin,
            teacher=self._teacher.name,
            teacher_identity=self._teacher.identity,
            scenarios=self._names,
            wording=self.scenario.llm.wording,
            rounds=point.round,
            questions=point.questions,
            kept_out=KeptOut(
                questions=point.kept_out_questions,
                agreement=point.kept_out_agreement,
                agreement_by_use=point.kept_out_agreement_by_use,
            ),
            cpu_s=point.cpu_s,
            recipe=self._recipe.model_dump(),
            command=self._command,
            version=package_versions()["trafficsim"],
        )
        points = [*self.points, point]
        files.copy_settings(folder, self._base)
        with ctrl_c_held():
            files.write_model(folder, self._base, self._student.weight_changes())
            files.write_questions(folder, self._dataset)
            write_whole(folder / RECORD_FILE, record.model_dump_json(indent=2) + "\n")
            write_curve(folder, points)
            draw_curve(folder, points)
            files.write_state(folder, files.State(self._plan, points, self._dataset, self._student.adapters()))
            self.points = points


def _success_rate(runs: Sequence[dict[str, Any]]) -> float | None:
    rates = [run["success_rate"] for run in runs if run["success_rate"] is not None]
    return fmean(rates) if rates else None
