"""`summary.json`."""

from dataclasses import asdict
from importlib.metadata import version
from typing import Any

from trafficsim.engine.facts import unpack
from trafficsim.results.cost import cost_report
from trafficsim.results.metrics import scores
from trafficsim.results.record import FORMAT, RunRecord


def summarise(record: RunRecord) -> dict[str, Any]:
    engine, scenario, llm = record.engine, record.scenario, record.llm
    return {
        "format": FORMAT,
        "version": version("trafficsim"),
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
        "model": {
            "name": llm and scenario.llm.model,
            "identity": llm and llm.service.model.identity,
            "wording": llm and scenario.llm.wording,
            **cost_report(llm, engine.entries),
        },
        "timing": {**asdict(record.timing), "vehicle_updates": int(engine.totals["ledger_ticks"].sum())},
    }


def _banned_situations(record: RunRecord) -> list[dict[str, Any]]:
    """Those that the watchdog took from the driver, the most used first."""
    banned = record.engine.entries[record.engine.entries["banned"]]
    return [
        {
            "facts": str(unpack(situation)),
            "question": record.llm and record.llm.prompter.describe(situation, view),
            "decisions": decisions,
        }
        for decisions, situation, view in sorted(
            banned[["decisions", "situation", "surroundings"]].tolist(), reverse=True
        )
    ]
