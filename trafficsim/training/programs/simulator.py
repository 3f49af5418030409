"""Runs trials side by side, on threads: the engine's kernels and the sandbox both work without Python's lock."""

import inspect
import json
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from trafficsim._util.cores import default_threads
from trafficsim._util.progress import Progress, silent
from trafficsim.agents.write.folder import digest
from trafficsim.agents.write.kinds import DRIVER, NAVIGATOR, REWARD, SIGNALS, STYLE, ProgramKind
from trafficsim.agents.write.trials import PolicyTrial, TrialOutcome
from trafficsim.engine.perception.situation import FACTS
from trafficsim.errors import InputError, TrafficsimError
from trafficsim.policies.kinds import groups_by_model
from trafficsim.policies.sandbox.function import Sandboxed, told
from trafficsim.results.record import package_versions, read_inputs
from trafficsim.results.summary import summarise
from trafficsim.runtime.making import make_run
from trafficsim.runtime.run import Run
from trafficsim.scenarios.assembly import Assembly, compile_engine
from trafficsim.scenarios.groups import LLM
from trafficsim.scenarios.loading import SANDBOX, load_scenario, load_settings
from trafficsim.training.hyperparameters import Training
from trafficsim.training.programs.choices import watch_routes, watch_signals, watch_styles
from trafficsim.training.programs.driving import parts_asked, watch_driving

SHORT_TRAINING = {"train.steps": 200_000, "train.checks": 1, "train.target_every": 25, "train.learning_rate": 0.003}
LEAST_LIMIT_S, TIMES_THE_BASELINE = 120, 30  # a program's trial may take the longer of these
MOST_FAULTS = 2
_NOT_IN_TRIALS = {"llm", "server", "redis", "cost", "review"}
_WATCHERS = {"signals": watch_signals, "navigator": watch_routes, "style": watch_styles}
_COUNTS = ("missed_turns", "vetoes", "violations")


class _TooSlow(Exception):
    """A trial has reached its time limit."""


class RunSimulator:
    def __init__(
        self,
        kind: ProgramKind,
        source: str,
        settings: Mapping[str, Any],
        *,
        threads: int | None = None,
        progress: Progress = silent,
    ) -> None:
        """Checks the scenario. `settings` may have `train` keys, for a reward."""
        recipe = {key: value for key, value in settings.items() if key.startswith("train.") and kind is REWARD}
        self._training = load_settings(Training, SHORT_TRAINING | recipe).train
        self._settings = {key: value for key, value in settings.items() if key not in recipe}
        if kind in (DRIVER, REWARD):
            self._settings = {"safety.watchdog": False, **self._settings, "driver.name": "rule"}
        else:
            self._settings[kind.key] = kind.baselines[0]
        if load_scenario(source, self._settings).driver.name == LLM:
            self._settings["driver.name"] = "rule"
        self.scenario = scenario = load_scenario(source, self._settings)
        if groups_by_model(scenario) or scenario.clock.mode == "realtime":
            raise InputError(
                f"{source} asks a model as it runs, or keeps to real time, and a trial does neither. "
                "Change that with --set, as in --set style.name=none."
            )
        if kind is REWARD and not find_spec("stable_baselines3"):
            raise TrafficsimError("A reward is judged by training. In your clone, run: pip install '.[train]'")
        self._kind, self._source, self._threads, self._progress = kind, source, threads or default_threads(), progress
        self._cancelled, self._limit_s = threading.Event(), float(LEAST_LIMIT_S)
        self.seed = scenario.seed
        self.baselines: Sequence[str] = kind.baselines
        junctions = Assembly.of(scenario).city.network.junctions
        self.city = f"{len(junctions):,} junctions, {(junctions['phase_count'] > 0).sum():,} with lights"
        self.city += f", {scenario.duration_s:,} s"
        files = [digest(each.content.hex()) for each in read_inputs(scenario) if each.key[0] not in _NOT_IN_TRIALS]
        keys = scenario.model_dump(exclude=_NOT_IN_TRIALS, exclude_defaults=True)
        self.digest = digest(json.dumps([keys, files, recipe, package_versions()["trafficsim"]], default=str))

    def run(self, trials: Sequence[PolicyTrial]) -> Iterator[TrialOutcome]:
        if not trials:
            return
        compile_engine(self._progress, with_navigation=self._kind is NAVIGATOR)
        # Trainings take turns, since torch has one random generator.
        with ThreadPoolExecutor(1 if self._kind is REWARD else self._threads, "trafficsim-trial") as threads:
            try:
                yield from threads.map(self._outcome, trials)
            except BaseException:
                self._cancelled.set()
                raise

    def arguments_seen(self) -> TrialOutcome:
        kind, seen = self._kind, defaultdict[str, dict[str, set[Any]]](lambda: defaultdict(set))
        part = kind.parts[0]

        def note(values: Mapping[str, Any], names: Sequence[str] = tuple(part.arguments), of: str = part.name) -> None:
            for name in names:
                seen[of][name].add(values[name])

        def rate(**values: Any) -> Any:
            note(values)
            return values["queue"] if kind is SIGNALS else -values["travel_s"]

        def style(context: Any) -> dict[str, float]:
            note(vars(context))
            return {}

        wanted = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in part.arguments]
        vars(rate)["__signature__"] = inspect.Signature(wanted)
        functions: dict[str, Any] = {"signals": rate, "navigator": rate, "style": style}
        own = {kind.name: functions[kind.name]} if kind.name in functions else {}
        with closing(make_run(self._source, self._settings, threads=1, progress=self._progress, **own)) as run:
            run.start()
            run.step()
        if kind is DRIVER:
            for facts in map(FACTS.unpack, run.engine.entries["facts"].tolist()):
                for each in parts_asked(facts):
                    note(facts, [*each.arguments], each.name)
        elif kind is REWARD:
            seen[part.name] = {name: {0, 1, 2} if name in _COUNTS else {False, True} for name in part.arguments}
            seen[part.name]["distance_m"] = {0.0, round(float(run.engine.city.network.lanes["limit_mps"].max()), 1)}
        if not seen:
            raise InputError(f"In {self._source}, nothing is ever asked of a program that {kind.subject}.")
        values = {name: {key: _listed(each) for key, each in its.items()} for name, its in seen.items()}
        return TrialOutcome(summary=summarise(run.record), seen=values)

    def _outcome(self, trial: PolicyTrial) -> TrialOutcome:
        began_s, is_program = time.monotonic(), trial.policy.startswith(SANDBOX)

        def check() -> None:
            if self._cancelled.is_set():
                raise CancelledError
            if is_program and time.monotonic() > began_s + self._limit_s:
                raise _TooSlow

        try:
            outcome = self._train(trial, check) if self._kind is REWARD else self._drive(self._kind, trial, check)
        except _TooSlow:
            return TrialOutcome(faults=["It was so slow that its run was given up."])
        except InputError as error:
            if not is_program:
                raise
            outcome = TrialOutcome(faults=[str(error)])
        if not is_program:
            self._limit_s = max(self._limit_s, TIMES_THE_BASELINE * (time.monotonic() - began_s))
        file = trial.policy.removeprefix(SANDBOX).rpartition(":")[0]
        outcome.faults = [fault.replace(file, "The program") if file else fault for fault in outcome.faults]
        return outcome

    def _drive(self, kind: ProgramKind, trial: PolicyTrial, check: Callable[[], None]) -> TrialOutcome:
        settings: dict[str, Any] = {**self._settings, kind.key: trial.policy, "seed": trial.seed}
        own: dict[str, Any] = {"style": none} if kind is STYLE and trial.policy == "none" else {}
        with closing(make_run(self._source, settings, threads=1, check_cancelled=check, **own)) as run:
            run.start()
            function, is_baseline = _function_of(run, trial.policy), trial.policy in kind.baselines
            cases = list if is_baseline else _WATCHERS.get(kind.name, watch_driving)(run, trial.policy)
            run.step()
        outcome = TrialOutcome(summary=summarise(run.record), faults=_faults(function), cases=cases())
        if function:
            function.close()
        return outcome

    def _train(self, trial: PolicyTrial, check: Callable[[], None]) -> TrialOutcome:
        from trafficsim.rl._sandboxed_reward import SandboxedReward
        from trafficsim.training.trainer import WEIGHTS_FILE, Trainer

        if trial.policy == "random":
            return self._drive(DRIVER, trial, check)
        function = Sandboxed.load(trial.policy, "reward") if trial.policy.startswith(SANDBOX) else None
        reward = SandboxedReward(function, warns=False) if function else None
        trainer = Trainer(self._source, self._settings | {"seed": trial.seed}, self._training, reward=reward)
        with tempfile.TemporaryDirectory() as folder:
            trainer.train(Path(folder), lambda *progress: check(), lambda point: None)
            outcome = self._drive(DRIVER, trial._replace(policy=str(Path(folder) / WEIGHTS_FILE)), check)
        assert outcome.summary
        outcome.summary["driver"], outcome.faults = f"trained with {trial.policy}", _faults(function)
        return outcome


def none(context: object) -> dict[str, float]:
    """The style `none` as a function, so that conduct is counted for it too."""
    return {}


def _function_of(run: Run, policy: str) -> Sandboxed | None:
    return next((each.sandboxed[policy] for each in run.decisions.values() if policy in each.sandboxed), None)


def _faults(function: Sandboxed | None) -> list[str]:
    commonest = sorted(function.faults.values(), key=lambda fault: -fault.calls) if function else []
    return [told(fault.message, fault.given) for fault in commonest[:MOST_FAULTS]]


def _listed(values: set[Any]) -> list[Any]:
    """All of them, but of numbers only the least, the middle one and the most."""
    ordered = sorted(values)
    if isinstance(ordered[0], int | float) and len(ordered) > 3:
        return [round(ordered[place], 1) for place in (0, len(ordered) // 2, -1)]
    return [[*each] if isinstance(each, tuple) else each for each in ordered]
