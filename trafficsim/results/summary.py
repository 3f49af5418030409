"""Builds `summary.json`."""

import math
from typing import Any

from trafficsim.engine.jit.codes import ACTIONS, Barring, Status
from trafficsim.engine.perception.situation import unpack
from trafficsim.policies.days.decision import resident_warnings
from trafficsim.policies.drivers.choices import observations
from trafficsim.policies.drivers.llm import LlmDriver
from trafficsim.policies.drivers.reasons import answered
from trafficsim.policies.drivers.usage import Use
from trafficsim.policies.routes.tally import navigation_warnings
from trafficsim.policies.sandbox.function import told
from trafficsim.policies.signals.decision import signal_warnings
from trafficsim.policies.styles.decision import style_warnings
from trafficsim.results.cost import cost_report
from trafficsim.results.ending import Ending
from trafficsim.results.influence import influence_warnings
from trafficsim.results.metrics import reports, scores
from trafficsim.results.record import FORMAT, RunRecord, package_versions
from trafficsim.scenarios.events.late_starts import late_start_warnings
from trafficsim.scenarios.schema.scenario import Scenario

MOST_FAULTS_TOLD = 3
WARN_FROM_SHARE = 0.001  # red lights are under a tenth of all ticks, so a small share can matter


def summarise(record: RunRecord) -> dict[str, Any]:
    engine, scenario = record.engine, record.scenario
    summary = {
        "format": FORMAT,
        "version": package_versions()["trafficsim"],
        "scenario": record.name,
        "map": record.assembly.about_map,
        "driver": scenario.driver.name,
        "navigator": scenario.navigator.name,
        "style": scenario.style.name,
        "signal_controller": scenario.signals.controller,
        "seed": scenario.seed,
        "duration_s": scenario.duration_s,
        "simulated_s": engine.tick,
        "partial": not Ending(engine, scenario).is_over,
        "state_hash": engine.state_hash(),
        **scores(engine, scenario),
        **reports(engine, record.assembly, record.decisions.values()),
        "instructed_trips": record.instructed_trips(),
        "counts": record.count_stations and record.count_stations.report(),
        "situations": len(engine.entries),
        "watchdog": {"handovers": int(engine.totals["handovers"]), "situations": _banned_situations(record)},
        "sandbox_faults": [
            {"function": name, **vars(fault)}
            for decision in record.decisions.values()
            for name, function in decision.sandboxed.items()
            for fault in function.faults.values()
        ],
        "clock": {
            "mode": scenario.clock.mode,
            "delay_ticks": scenario.clock.wait_ticks,
            "while_late": scenario.clock.while_late,
            "missed_deadlines": record.missed_deadlines,
        },
        "model": _model(record, record.llm),
        "other_models": [_model(record, llm) for llm in record.llms[1:]],
        "reasons": record.review and record.review.scores,
        "timing": record.timing.report(engine),
        "engine_revision": scenario.revision,
        "packages": dict(package_versions()),
    }
    warnings = _map_warnings(record, summary) + _warnings(summary, scenario) + influence_warnings(record)
    warnings += _tuning_warnings(record)
    return {"warnings": warnings + late_start_warnings(scenario, engine.tick) * (not summary["partial"]), **summary}


def own_scores(summary: dict[str, Any]) -> dict[str, Any]:
    """Returns the driver's scores, which in a mixed fleet are those of its trips alone."""
    return summary["own"] or summary


def another_drives_while_late(scenario: Scenario) -> bool:
    return scenario.clock.while_late == "fallback" and scenario.driver.fallback != scenario.driver.name


def _model(record: RunRecord, llm: LlmDriver | None) -> dict[str, Any]:
    used, tuning = (llm.uses(record.engine), record.tunings.get(llm.client.name)) if llm else ([], None)
    return {
        "name": llm and llm.client.name,
        "identity": llm and llm.client.terms.identity,
        "wording": llm and record.scenario.llm.wording,
        "teacher": tuning and tuning.record.teacher,
        **_likeness(llm, used),
        **cost_report(record, llm, used),
    }


def _likeness(llm: LlmDriver | None, used: list[Use]) -> dict[str, float | None]:
    """Returns the shares of the model's decisions that agree with the rule, and that match an example."""
    counts = dict.fromkeys(("rule_agreement", "example_matches", "exact_example_matches"), 0)
    decisions = 0
    for use in answered(llm, used) if llm else ():
        assert llm
        reading, decisions = llm.exchanges[use.description].reading, decisions + use.decisions
        if reading.action is not None and reading.exists:
            counts["rule_agreement"] += use.rule_actions[ACTIONS[reading.action]]
        for name, is_exact in (("example_matches", False), ("exact_example_matches", True)):
            counts[name] += use.decisions * llm.prompter.is_like_example(use.observation, with_memory=is_exact)
    return {name: count / decisions if decisions else None for name, count in counts.items()}


def _tuning_warnings(record: RunRecord) -> list[str]:
    return [
        f"{name} was tuned to the wording.toml in its folder, but was asked in another wording."
        for name, tuning in record.tunings.items()
        if not tuning.has_own_wording
    ]


def _map_warnings(record: RunRecord, summary: dict[str, Any]) -> list[str]:
    """What a map's run lacks of what its files asked for."""
    if not record.scenario.map:
        return []
    warnings, requested = [*record.assembly.map_warnings], int(record.engine.totals["requested"])
    if not requested and not summary["partial"] and record.scenario.demand.trips:
        warnings.append("No trip ran: none of the files' vehicles departs between the run's begin and its end.")
    outcomes = record.engine.trip_outcomes() if record.engine.totals["rejected"] else ()
    unrouted = sum(((each["status"] == Status.REJECTED) & (each["barring"] == Barring.NONE)).sum() for each in outcomes)
    if unrouted:
        warnings.append(f"{unrouted:,} of {requested:,} trips didn't run: no route is open to their class of vehicle.")
    return warnings


def _warnings(summary: dict[str, Any], scenario: Scenario) -> list[str]:
    """What a reader must know before the scores."""
    warnings, ledger, model = [], own_scores(summary)["ledger"], summary["model"]
    if ledger["driver"] is not None and (own := ledger["driver"] + ledger["cache"]) < 0.5:
        others = max(("late", "invalid", "watchdog", "shield", "fork"), key=lambda row: ledger.get(row, 0))
        who = f"the {others}" if others in ("shield", "fork") else "the fallback"
        if others == "late" and summary["clock"]["while_late"] != "fallback" and not model["failed_batches"]:
            who = "vehicles with no answer yet"
        warnings.append(
            f"The driver made only {math.floor(100 * own)}% of the decisions, so these scores aren't its own. "
            f"Most of the rest were made by {who} ({others} in the ledger)."
        )
    elif another_drives_while_late(scenario) and (ledger["late"] or 0) >= WARN_FROM_SHARE:
        warnings.append(
            f"{scenario.driver.fallback} drove while answers were late, in {ledger['late']:.1%} of ticks. Those are "
            "the ticks when something had changed, so these scores may be more its than the driver's."
        )
    for name, group in (summary["groups"] or {}).items():
        if not group["is_own"] and sum(group["ledger"][each] or 0 for each in ("late", "invalid", "watchdog")) > 0.5:
            warnings.append(
                f"The driver of {name} made under half of its decisions, so that group's scores aren't its own."
            )
    warnings += navigation_warnings(summary) + signal_warnings(summary) + style_warnings(summary)
    warnings += resident_warnings(summary)
    for fault in sorted(summary["sandbox_faults"], key=lambda fault: -fault["calls"])[:MOST_FAULTS_TOLD]:
        warnings.append(
            f"Sandboxed code failed in {fault['calls']:,} of its calls, and the fallback answered. "
            + told(fault["message"], fault["given"])
        )
    for each in (model, *summary["other_models"]):
        if each["last_fault"]:
            warnings.append(f"The model didn't always answer. The last fault: {each['last_fault']}")
    if summary["warm_up_s"] and not summary["trips"]["requested"]:
        warnings.append(f"No trip is scored: none was requested after the warm-up of {summary['warm_up_s']:,} s.")
    if summary["partial"]:
        in_overtime = summary["simulated_s"] >= summary["duration_s"]
        when = "s, in overtime" if in_overtime else f"of {summary['duration_s']:,} s"
        warnings.append(f"PARTIAL: stopped after {summary['simulated_s']:,} {when}")
    if gridlock := summary["gridlock"]:
        warnings.append(f"GRIDLOCK since {gridlock['since_s']:,} s: {', '.join(gridlock['roads'])}")
    return warnings


def _banned_situations(record: RunRecord) -> list[dict[str, Any]]:
    """Returns the situations that the watchdog took from the driver, the most used first."""
    banned = record.engine.entries[record.engine.entries["banned"]]
    ranked = sorted(zip(banned["decisions"].tolist(), observations(banned), strict=True), reverse=True)
    prompters = {group: llm.prompter for llm in record.llms for group in llm.groups}
    return [
        {
            "facts": str(unpack(observation.facts, observation.memory)),
            "question": prompters[observation.group].describe(observation) if observation.group in prompters else None,
            "decisions": decisions,
        }
        for decisions, observation in ranked
    ]
