"""Sums up a study's runs as estimates, paired differences, a ranking and warnings."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any

from trafficsim.results.folder import QUESTIONS_FILE, REASONS_FILE
from trafficsim.results.summary import WARN_FROM_SHARE, another_drives_while_late
from trafficsim.scenarios.events.late_starts import late_start_warnings
from trafficsim.scenarios.groups import groups_of
from trafficsim.studies import measures
from trafficsim.studies.city.changes import changes_of
from trafficsim.studies.city.effects import Effects
from trafficsim.studies.city.layout import Layout
from trafficsim.studies.city.roads import CityState
from trafficsim.studies.folder import StudyFolder
from trafficsim.studies.judge import Case
from trafficsim.studies.measures import BySeed, Estimate, Measure, estimate, paired_difference, row_of
from trafficsim.studies.plan import CONTROLS, StudyArm, StudyPlan, Trial

NOT_RUN = "It hasn't been run."
FALLBACK_SOURCES = ("late", "invalid", "watchdog")
MOST_LATE_SHARE = 0.01  # for a rank, if the fallback drives meanwhile: late ticks are those when something had changed


@dataclass
class QuestionTotals:
    """One question and reply, with its counts over an arm's runs."""

    question: str
    reply: str
    action: str | None
    probability: float | None
    reason: str | None = None
    decisions: int = 0
    vetoes: int = 0
    rule_actions: Counter[str] = field(default_factory=Counter)  # where they differ from its own

    @property
    def differences(self) -> int:
        return self.rule_actions.total()


class Comparison:
    def __init__(self, plan: StudyPlan, folder: StudyFolder, errors: Mapping[Trial, str]) -> None:
        self.plan, self.folder, self.paid = plan, folder, folder.paid()
        self.rows = {trial: row_of(folder.summary(trial)) for trial in plan.trials if folder.is_done(trial)}
        self.errors = {trial: errors.get(trial, NOT_RUN) for trial in plan.trials if trial not in self.rows}
        self.reasons = {trial: folder.lines(trial, REASONS_FILE) for trial in self.rows if trial.arm.is_model}
        self.judge_error: str | None = None
        self._trials: dict[StudyArm, list[Trial]] = {arm: [] for arm in plan.arms}
        for trial in self.rows:
            self._trials[trial.arm].append(trial)
        self._layouts: dict[StudyArm, Layout] = {}

    @cached_property
    def effects(self) -> list[Effects]:
        """Of each change to the city or its signals, over the seeds that have a run on both sides."""
        found = []
        for change in changes_of(self.plan):
            trials = [{trial.seed: trial for trial in self._trials[arm]} for arm in (change.before, change.after)]
            if seeds := [seed for seed in trials[0] if seed in trials[1]]:
                before, after = (self._side([each[seed] for seed in seeds]) for each in trials)
                found.append(Effects(change, before, after))
        return found

    @property
    def is_about_the_city(self) -> bool:
        """Whether the drivers' scores are beside the point: the city changes, and there is only one driver."""
        return bool(self.effects) and len(self.plan.unswept) == 1

    def layout(self, arm: StudyArm) -> Layout:
        if arm not in self._layouts:
            self._layouts[arm] = Layout(arm.scenario)
        return self._layouts[arm]

    def run_folders(self, arm: StudyArm) -> dict[int, Path]:
        """By seed."""
        return {trial.seed: self.folder.run_folder(trial) for trial in self._trials[arm]}

    def _side(self, trials: list[Trial]) -> CityState:
        arm, rows = trials[0].arm, [self.rows[trial] for trial in trials]
        return CityState(arm.scenario, self.layout(arm), [*map(self.folder.run_folder, trials)], rows)

    def cases(self) -> list[Case]:
        return [case_of(line) for lines in self.reasons.values() for line in lines]

    def add_judge_labels(self, labels: Mapping[Case, bool | None], error: str | None) -> None:
        self.judge_error, self.paid = error, self.folder.paid()
        for trial, lines in self.reasons.items():
            for line in lines:
                line["judge"] = labels.get(case_of(line))
            if judged := [line for line in lines if line["judge"] is not None]:
                agreed = sum(line["judge"] == bool(line["fits_facts"] and line["fits_action"]) for line in judged)
                self.rows[trial]["judge.sound"] = sum(line["judge"] for line in judged) / len(judged)
                self.rows[trial]["judge.agrees_with_check"] = agreed / len(judged)

    def estimate(self, arm: StudyArm, measure: Measure) -> Estimate | None:
        return estimate(self.values(arm, measure))

    def difference(self, arm: StudyArm, reference: StudyArm, measure: Measure) -> Estimate | None:
        return paired_difference(self.values(arm, measure), self.values(reference, measure))

    def values(self, arm: StudyArm, measure: Measure) -> BySeed:
        values = {trial.seed: self.rows[trial].get(measure.key) for trial in self._trials[arm]}
        return {seed: value for seed, value in values.items() if value is not None}

    def runs(self, arm: StudyArm) -> int:
        return len(self._trials[arm])

    def own(self, measure: Measure) -> Measure:
        """Returns the measure for each driver's own vehicles if the whole study is of mixed fleets."""
        return measure.under("own") if self.is_mixed else measure

    @property
    def is_mixed(self) -> bool:
        return not all(group.is_own for group in groups_of(self.plan.unswept[self.plan.baseline].scenario))

    def share_under(self, arm: StudyArm, *sources: str) -> float:
        shares = [self.estimate(arm, each) for each in measures.LEDGER if each.title in sources]
        return sum(share.mean for share in shares if share)

    def identities(self, arm: StudyArm) -> list[str]:
        return sorted({self.rows[trial]["model.identity"] for trial in self._trials[arm]} - {None})

    def taught_by(self, arm: StudyArm) -> str:
        """Words to follow the name of a driver that is a tuned model, and otherwise none."""
        teachers = {self.rows[trial].get("model.teacher") for trial in self._trials[arm] if arm.is_model} - {None}
        return f", taught by {' and '.join(sorted(map(str, teachers)))}" if teachers else ""

    def ranking(self) -> list[tuple[int | None, StudyArm]]:
        """Ranks by trips on time, trip time and speed. An arm with missing or mostly fallback runs has no rank."""

        def sort_key(arm: StudyArm) -> list[float]:
            order = (measures.SUCCESS, -1), (measures.TRIP_TIME, 1), (measures.MEAN_SPEED, -1)
            return [sign * found.mean if (found := self.estimate(arm, self.own(each))) else 0 for each, sign in order]

        def is_comparable(arm: StudyArm) -> bool:
            is_whole = self.runs(arm) == len(self.plan.study.seeds) and len(self.identities(arm)) <= 1
            is_own = self.share_under(arm, *FALLBACK_SOURCES) <= 0.5 and self._late_by_fallback(arm) <= MOST_LATE_SHARE
            return is_whole and is_own

        arms = self.plan.unswept.values()
        ranked = sorted(filter(is_comparable, arms), key=sort_key)
        keys, unranked = [*map(sort_key, ranked)], [(None, arm) for arm in arms if arm not in ranked]
        return [*((keys.index(sort_key(arm)) + 1, arm) for arm in ranked), *unranked]

    def situations(self, arm: StudyArm) -> list[QuestionTotals]:
        found: dict[tuple[str, str], QuestionTotals] = {}
        for line in (line for trial in self._trials[arm] for line in self._questions(trial)):
            action = line["action"] if line["valid"] else None
            new = QuestionTotals(line["question"], line["reply"], action, (line["probabilities"] or {}).get(action))
            situation = found.setdefault((new.question, new.reply), new)
            situation.reason = situation.reason or line["reason"]
            situation.decisions += line["decisions"]
            situation.vetoes += line["vetoes"]
            situation.rule_actions.update({each: n for each, n in line["rule_actions"].items() if n and each != action})
        return list(found.values())

    def trials(self, arm: StudyArm) -> list[Trial]:
        """Returns the arm's finished trials."""
        return self._trials[arm]

    def _questions(self, trial: Trial) -> list[dict[str, Any]]:
        """Returns the questions put to the trial's own model, and not to a persona's."""
        lines = self.folder.lines(trial, QUESTIONS_FILE)
        return [line for line in lines if line["model"] == self.rows[trial]["model.name"]]

    def warnings(self) -> list[str]:
        """Returns what a reader should know before trusting the scores."""
        warnings = []
        for (label, error), count in Counter((trial.arm.label, error) for trial, error in self.errors.items()).items():
            warnings.append(f"{label}: {count} of {len(self.plan.study.seeds)} runs are missing. {error}")
        warnings += [f"{arm.label}: {warning}" for arm in self.plan.arms for warning in self._warnings_for(arm)]
        late_starts = (late_start_warnings(each.arm.scenario, row["simulated_s"]) for each, row in self.rows.items())
        warnings += dict.fromkeys(chain.from_iterable(late_starts))
        if self.judge_error:
            warnings.append(f"The judge didn't finish. {self.judge_error}")
        return warnings

    def _late_by_fallback(self, arm: StudyArm) -> float:
        return self.share_under(arm, "late") * another_drives_while_late(arm.scenario)

    def _warnings_for(self, arm: StudyArm) -> Iterator[str]:
        rows = [self.rows[trial] for trial in self._trials[arm]]
        if len(identities := self.identities(arm)) > 1:
            yield f"its runs were driven by different models: {', '.join(identities)}."
        if (share := self.share_under(arm, *FALLBACK_SOURCES)) > 0.5:
            most = max(FALLBACK_SOURCES, key=lambda source: self.share_under(arm, source))
            yield f"{share:.0%} of its ticks had no answer of its own, most of them {most}. Its scores aren't its own."
        elif (share := self._late_by_fallback(arm)) > MOST_LATE_SHARE:
            yield (
                f"{arm.scenario.driver.fallback} drove for it while its answers were late, in {share:.1%} of its "
                "ticks. Those are the ticks when something had changed, so its scores aren't its own."
            )
        elif (share := share + self.share_under(arm, "invalid", "watchdog")) >= WARN_FROM_SHARE:
            yield f"its fallback decided {share:.1%} of its ticks, which may flatter it."
        if (own := self.estimate(arm, measures.OWN_ROUTES)) and own.mean < 0.5:
            yield f"its navigator made only {own.mean:.0%} of the choices of route."
        if (own := self.estimate(arm, measures.OWN_GREENS)) and own.mean < 0.5:
            yield f"its signal controller made only {own.mean:.0%} of the choices of green."
        if faults := [row["model.last_fault"] for row in rows if row["model.last_fault"]]:
            yield f"in {len(faults)} of its runs the model didn't answer every question. {faults[-1]}"
        if arm.driver not in CONTROLS and (locked := sum("gridlock.since_s" in row for row in rows)):
            yield f"{locked} of its runs ended in gridlock."

    def notes(self) -> list[str]:
        """Returns the notes on how to read the scores."""
        study = self.plan.study
        notes = [
            f"Each figure is a mean over {len(study.seeds)} seeds, and ± gives its 95% interval. Differences are "
            f"paired by seed. {measures.INDISTINCT} marks one that isn't distinguishable from zero. No allowance is "
            "made for the number of comparisons."
            if len(study.seeds) > 1
            else "With one seed there are no intervals, so no difference is distinguishable from zero.",
        ]
        if not self.is_about_the_city:
            notes.append(
                "The rank is by trips on time, then trip time, then speed. It ignores the law, so read the violations."
            )
        if any(arm.asks_a_model and arm.scenario.driver.cache for arm in self.plan.arms):
            notes.append(
                "Each seed had a fresh answer store. A deterministic model still gives each the same answers."
                if study.fresh_store
                else "A model's runs share one answer store, so they aren't independent samples of the model: the "
                "intervals cover the traffic's chance alone. Set fresh_store to ask afresh for each seed."
            )
        return notes

    def as_data(self) -> dict[str, Any]:
        ranks = {arm: rank for rank, arm in self.ranking()}
        shown = [*measures.COMPARED, measures.OWN, *measures.LEDGER, *measures.NAVIGATION, measures.OWN_ROUTES]
        shown += [*measures.SIGNALS, measures.OWN_GREENS]

        def differences(arm: StudyArm, reference: StudyArm, *more: Measure) -> dict[str, Any]:
            found = {measure.key: self.difference(arm, reference, measure) for measure in (*measures.COMPARED, *more)}
            return {key: each and each._asdict() | {"verdict": each.verdict} for key, each in found.items()}

        arms = [
            {
                "driver": arm.driver,
                "condition": dict(arm.condition),
                "rank": ranks.get(arm),
                "runs": self.runs(arm),
                "scores": {each.key: (found := self.estimate(arm, each)) and found._asdict() for each in shown},
                "from_baseline": differences(arm, self.plan.baseline_for(arm)),
                "from_static": (twin := self.plan.static_twin(arm)) and differences(arm, twin),
                "from_plan": (twin := self.plan.plan_twin(arm)) and differences(arm, twin, *measures.SIGNALS),
            }
            for arm in self.plan.arms
        ]
        return {
            "format": 1,
            "warnings": self.warnings(),
            "notes": self.notes(),
            "folder": str(self.folder.path),
            "baseline": self.plan.baseline,
            "seeds": self.plan.study.seeds,
            "paid": self.paid.model_dump(),
            "arms": arms,
            "changes": [each.as_data() for each in self.effects],
        }


def case_of(line: dict[str, Any]) -> Case:
    return Case(line["description"], line["action"], line["reason"] or "")
