"""`summary.json`."""

import math
from typing import Any

from trafficsim.engine.engine import REVISION
from trafficsim.engine.facts import unpack
from trafficsim.policies.choices import sightings
from trafficsim.results.cost import cost_report
from trafficsim.results.metrics import scores
from trafficsim.results.provenance import package_versions
from trafficsim.results.record import FORMAT, RunRecord


def summarise(record: RunRecord) -> dict[str, Any]:
    engine, scenario, llm = record.engine, record.scenario, record.llm
    summary = {
        "format": FORMAT,
        "version": package_versions()["trafficsim"],
        "scenario": record.name,
        "driver": scenario.driver.name,
        "seed": scenario.seed,
        "duration_s": scenario.duration_s,
        "simulated_s": engine.tick,
        "partial": engine.tick < scenario.duration_s,
        "state_hash": engine.state_hash(),
        **scores(engine, scenario.metrics),
        "situations": len(engine.entries),
        "watchdog": {"handovers": int(engine.totals["handovers"]), "situations": _banned_situations(record)},
        "clock": {
            "mode": scenario.clock.mode,
            "delay_ticks": scenario.clock.wait_ticks,
            "while_late": scenario.clock.while_late,
            "missed_deadlines": record.missed_deadlines,
        },
        "model": {
            "name": llm and scenario.llm.model,
            "identity": llm and llm.service.model.identity,
            "wording": llm and scenario.llm.wording,
            **cost_report(record),
        },
        "timing": record.timing.report(engine),
        "engine_revision": REVISION,
        "packages": dict(package_versions()),
    }
    return {"warnings": _warnings(summary), **summary}


def _warnings(summary: dict[str, Any]) -> list[str]:
    """What a reader must know before the scores."""
    warnings, ledger, model = [], summary["ledger"], summary["model"]
    if ledger["driver"] is not None and (own := ledger["driver"] + ledger["cache"]) < 0.5:
        others = max(("late", "invalid", "watchdog", "shield"), key=ledger.__getitem__)
        who = "the shield" if others == "shield" else "the fallback"
        if others == "late" and summary["clock"]["while_late"] != "fallback" and not model["failed_batches"]:
            who = "vehicles with no answer yet"
        warnings.append(
            f"The driver made only {math.floor(100 * own)}% of the decisions, so these scores aren't its own. "
            f"Most of the rest were made by {who} ({others} in the ledger)."
        )
    if model["last_fault"]:
        warnings.append(f"The model didn't always answer. The last fault: {model['last_fault']}")
    if summary["partial"]:
        warnings.append(f"PARTIAL: stopped after {summary['simulated_s']:,} of {summary['duration_s']:,} s")
    if gridlock := summary["gridlock"]:
        warnings.append(f"GRIDLOCK since {gridlock['since_s']:,} s: {', '.join(gridlock['roads'])}")
    return warnings


def _banned_situations(record: RunRecord) -> list[dict[str, Any]]:
    """Those that the watchdog took from the driver, the most used first."""
    banned = record.engine.entries[record.engine.entries["banned"]]
    return [
        {
            "facts": str(unpack(sighting.situation)),
            "question": record.llm and record.llm.prompter.describe(sighting),
            "decisions": decisions,
        }
        for decisions, sighting in sorted(
            zip(banned["decisions"].tolist(), sightings(banned), strict=True), reverse=True
        )
    ]
