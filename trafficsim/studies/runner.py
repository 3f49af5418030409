"""Runs a study: gives its trials to a pool, within the budget, and then writes the report."""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from trafficsim._util.cores import usable_cores
from trafficsim._util.interrupts import ctrl_c_held
from trafficsim._util.progress import Progress, silent
from trafficsim.errors import InputError, TrafficsimError
from trafficsim.policies.kinds import groups_by_model
from trafficsim.scenarios.assembly import compile_engine
from trafficsim.scenarios.groups import with_model
from trafficsim.scheduler.connection import open_model
from trafficsim.studies.budget import is_limited, within
from trafficsim.studies.comparison import Comparison
from trafficsim.studies.folder import StudyFolder
from trafficsim.studies.judge import judge_reasons
from trafficsim.studies.plan import StudyPlan, Trial, is_served, scenario_name
from trafficsim.studies.pools import DaskPool, LocalPool, Pool
from trafficsim.studies.report import write_report
from trafficsim.studies.schema import SCENARIO
from trafficsim.studies.trial_worker import JobFile, TrialJob, TrialResult, version

RUNNING = "Running the study"
POLL_S = 1.0
REPORTING = "Writing the report"


class _RunningTrial(NamedTuple):
    trial: Trial
    slot: int
    receipt: Path


class StudyRunner:
    def __init__(self, plan: StudyPlan, folder: StudyFolder) -> None:
        self._plan, self._folder = plan, folder
        missing = [trial for trial in plan.trials if not folder.is_done(trial)]
        self.waiting = sorted(missing, key=lambda trial: not trial.arm.asks_a_model)  # a model's runs take longest
        self.errors: dict[Trial, str] = {}
        self._cache_groups = {trial: _cache_group(trial) for trial in plan.trials if trial.arm.asks_a_model}
        self._warm = {self._cache_groups[trial] for trial in self._cache_groups if folder.is_done(trial)}
        self._running: dict[Future[bytes], _RunningTrial] = {}
        self._last_models: dict[int, str] = {}  # by slot

    def run(self, pool: Pool, progress: Progress, on_finish: Callable[[Trial, str | None], None]) -> None:
        """Runs the waiting trials, and calls `on_finish` with each one and its error."""
        total, groups = len(self._plan.trials), {self._cache_groups.get(trial) for trial in self.waiting} - {None}
        models_at_once = 1 if is_limited(self._plan.study.budget) else max(min(pool.size, len(groups)), 1)
        self._threads = max(pool.cores // pool.size, 1), max(pool.cores // models_at_once, 1)
        while self.waiting or self._running:
            for slot in sorted(set(range(pool.size)) - {each.slot for each in self._running.values()}):
                if trial := self._next_for(slot):
                    self._start(pool, slot, trial)
            progress(RUNNING, total - len(self.waiting) - len(self._running), total)
            for future in wait(self._running, POLL_S, FIRST_COMPLETED).done:
                with ctrl_c_held():
                    trial = self._finish(future)
                on_finish(trial, self.errors.get(trial))
        progress(RUNNING, total, total)

    def _next_for(self, slot: int) -> Trial | None:
        """Picks a slot's next trial. A slot keeps to the model that it has loaded, and leaves other slots theirs."""
        busy = {self._cache_groups[each.trial] for each in self._running.values() if each.trial.arm.asks_a_model}
        others = {model for other, model in self._last_models.items() if other != slot}

        def may_start(trial: Trial) -> bool:
            """Under a budget, one model runs at a time. Otherwise a group's first run fills the store alone."""
            if not trial.arm.asks_a_model:
                return True
            if is_limited(self._plan.study.budget):
                return not busy
            return self._cache_groups[trial] in self._warm or self._cache_groups[trial] not in busy

        def preference(trial: Trial) -> tuple[bool, ...]:
            model = trial.arm.scenario.llm.model
            return not trial.arm.asks_a_model, model != self._last_models.get(slot), model in others

        return min(filter(may_start, self.waiting), key=preference, default=None)

    def _start(self, pool: Pool, slot: int, trial: Trial) -> None:
        self.waiting.remove(trial)
        scenario, inputs, receipt = trial.arm.scenario, trial.arm.inputs, self._folder.new_receipt(trial.key)
        if trial.arm.asks_a_model:
            self._last_models[slot] = scenario.llm.model
            if is_limited(budget := self._plan.study.budget):
                scenario = scenario.model_copy(update={"cost": within(scenario.cost, budget, self._folder.paid())})
        files = [JobFile(place=[*file.key], copy_name=file.copy_name, content=file.content) for file in inputs]
        paced_s = scenario.duration_s / scenario.clock.speed * (scenario.clock.mode == "realtime")
        job = TrialJob(
            version=version(),
            name=scenario_name(trial.arm.condition.get(SCENARIO, self._plan.study.scenario)),
            scenario=scenario.as_given() | {"seed": trial.seed},
            files=files,
            engine_threads=self._threads[0],
            model_threads=self._threads[1],
            time_limit_s=self._plan.study.time_limit_s + paced_s,
            scratch=str(self._folder.scratch),
            receipt=str(receipt),
            fresh_store=str(self._folder.store_for(trial.seed)) if trial.fresh_store else None,
        )
        self._running[pool.submit(slot, job)] = _RunningTrial(trial, slot, receipt)

    def _finish(self, future: Future[bytes]) -> Trial:
        trial, _, receipt = self._running.pop(future)
        try:
            result = TrialResult.unpack(future.result())
        except Exception as error:
            cause = str(error) if isinstance(error, TrafficsimError) else f"{type(error).__name__}: {error}"
            result = TrialResult(error=cause)
        result.receipt.write(receipt)
        self._folder.save_run(trial, result.files, has_failed=result.error is not None)
        if result.error is not None:
            self.errors[trial] = result.error
        if trial.arm.asks_a_model:
            self._warm.add(self._cache_groups[trial])
        return trial


def _cache_group(trial: Trial) -> str:
    """Returns a key shared by the runs that would ask much the same questions of one store."""
    scenario = trial.arm.scenario
    asking = scenario.llm.model_dump_json(exclude={"temperature"}), scenario.server.url, scenario.driver.memory
    alone = None if scenario.driver.cache else trial.key
    return repr((asking, alone, trial.arm.condition.get(SCENARIO), trial.fresh_store and trial.seed))


def run_study(
    plan: StudyPlan,
    folder: StudyFolder,
    *,
    jobs: int | None,
    threads: int | None = None,
    dask: str | None,
    command: str,
    progress: Progress,
    on_finish: Callable[[Trial, str | None], None],
) -> Comparison:
    """Makes the runs that the folder lacks, has the judge rate the reasons, and writes the report."""
    if jobs is not None and (jobs < 1 or dask):
        raise InputError("--jobs is for this machine's cores, so it should be 1 or more, and not go with --dask.")
    if threads is not None and threads < 1:
        raise InputError(f"threads is {threads}, but should be 1 or more.")
    with folder.locked():
        runner, cores = StudyRunner(plan, folder), min(threads or usable_cores(), usable_cores())
        if not dask:
            _check_served_models(plan, folder)
        try:
            if runner.waiting:
                with closing(DaskPool(dask) if dask else _local_pool(runner.waiting, jobs, cores, progress)) as pool:
                    runner.run(pool, progress, on_finish)
        except KeyboardInterrupt:
            if any(map(folder.is_done, plan.trials)):
                progress(REPORTING, 0, None)
                write_report(Comparison(plan, folder, runner.errors), command)
            raise
        comparison, study = Comparison(plan, folder, runner.errors), plan.study
        if study.judge and (cases := comparison.cases()):
            comparison.add_judge_labels(*judge_reasons(study.judge, cases, study.budget, folder, progress))
        progress(REPORTING, 0, None)
        write_report(comparison, command)
        progress(REPORTING, 1, 1)
    return comparison


def _check_served_models(plan: StudyPlan, folder: StudyFolder) -> None:
    """Raises if a server now has another model than drove the finished runs. A silent one is left to the runs."""
    done = {trial.arm: trial for trial in plan.trials if trial.arm.asks_a_model and folder.is_done(trial)}
    for arm, trial in done.items():
        llm, server, then = arm.scenario.llm, arm.scenario.server, folder.summary(trial)["model"]["identity"]
        if not server.url or arm.scenario.redis.url or "model" in llm.model_fields_set:
            continue
        if None not in groups_by_model(arm.scenario):  # only a persona's model was asked
            continue
        try:
            with closing(open_model(llm, server.model_copy(update={"attempts": 1}), None, silent)) as model:
                now = model.identity
        except TrafficsimError:
            continue
        if now != then:
            raise InputError(
                f"In {folder.path}, {arm.driver} was driven by {then}, but its server now has {now}. "
                "Name the model, with --model or llm.model, or give another --out."
            )


def _local_pool(trials: list[Trial], jobs: int | None, cores: int, progress: Progress) -> Pool:
    """Makes a pool, after downloading and compiling what every process needs here, where progress can be shown."""
    arms = dict.fromkeys(trial.arm for trial in trials)
    scenarios = [with_model(arm.scenario, model) for arm in arms for model in groups_by_model(arm.scenario)]
    for scenario in {each.llm.model: each for each in scenarios if not is_served(each)}.values():
        open_model(scenario.llm, scenario.server, None, progress).close()
    navigators = [arm.scenario.navigator for arm in arms if arm.scenario.navigator.name != "static"]
    compile_engine(progress, with_navigation=bool(navigators), with_planner=any(each.is_learned for each in navigators))
    return LocalPool(min(jobs or cores, len(trials)), cores)
