"""Finds whether a run's personas and notices changed any decision, by comparing answers with and without them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from trafficsim.policies.decisions.decision import Decision
from trafficsim.results.record import RunRecord

_ABOUT_THE_ASKING = {"source", "model", "question", "questions", "reply", "reason"}


def influence_warnings(record: RunRecord) -> list[str]:
    scenario, warnings = record.scenario, []
    decisions = [each for each in record.decisions.values() if each.is_on and record.engine.tick]
    is_described = any(each.text or each.style.model_fields_set for each in scenario.personas)
    # A per-vehicle driver's answers aren't shared, so they can't be compared.
    if decisions and is_described and not (record.engine.rules.per_vehicle or _matters(decisions, "group")):
        warnings.append(
            "The personas changed no decision: every group got the same answers. "
            "For them to drive differently, use --style llm, or give each a style in numbers."
        )
    if decisions and scenario.notices and not _matters(decisions, "notices"):
        warnings.append(
            "The notices changed no decision. Only a model or a function reads them, "
            "as with --style llm, --navigator llm or --signals llm."
        )
    return warnings


def _matters(decisions: Iterable[Decision[Any]], field: str) -> bool:
    """Whether two observations that differ only in this got different answers, or none could be compared."""
    for decision in decisions:
        effects, has_it = defaultdict(list), False
        for observation, logged in decision.log.items():
            if logged.answers and (answer := logged.answers[-1][1].as_fields())["source"] in ("driver", "cache"):
                has_it |= bool(getattr(observation, field))
                effect = {name: value for name, value in answer.items() if name not in _ABOUT_THE_ASKING}
                effects[observation._replace(**{field: 0})].append(effect)
        compared = [each for each in effects.values() if each[1:]]
        if any(other != first for first, *others in compared for other in others) or (has_it and not compared):
            return True
    return False
