"""What a model cost, and what it would."""

from typing import Any

import numpy as np

from trafficsim.engine.kernel import Records
from trafficsim.policies.llm import LlmDriver
from trafficsim.scheduler.messages import Question, Tokens
from trafficsim.scheduler.meter import Budget, Meter

PERCENTILES = (50, 90, 99)


def cost_report(llm: LlmDriver | None, entries: Records) -> dict[str, Any]:
    meter = llm.service.scheduler.meter if llm else Meter(Budget())
    return {
        "questions": llm.question_count if llm else 0,
        **_use(meter.budget, meter.calls, meter.tokens),
        "unreadable_replies": meter.unreadable_replies,
        "latency_s": _latency_s(meter),
        "answers_per_s": meter.calls / meter.busy_s if meter.calls else None,
        "cache_hit_rate": llm and _hit_rate(llm.decisions_asked, entries),
        "audit": llm and llm.audit_result,
    }


def estimate(llm: LlmDriver, entries: Records, answers: Records) -> dict[str, Any]:
    """For a model that meets the situations in `entries`, and acts as in `answers` where the store has none."""
    prompter, scheduler = llm.prompter, llm.service.scheduler
    situations = entries[["situation", "surroundings"]].tolist()
    likely = {
        prompter.describe(*situation): action
        for situation, action in zip(situations, answers["action"].tolist(), strict=True)
    }
    ranked = prompter.by_use(entries)
    asked: list[tuple[Question, int]] = []
    reasons: list[tuple[Question, int]] = []
    for rank, (description, decisions) in enumerate(ranked):
        question = prompter.question(description)
        known = llm.recall(description) if llm.cache else None
        if not known:
            asked.append((question, 1 if llm.cache else decisions))
        action = known.reading.action if known else likely[description]
        has_reason = known.reason if known else not llm.service.model.chooses
        if rank < llm.most_reasons and action is not None and not has_reason:
            reason = prompter.reason_question(question, action)
            if not scheduler.recall(reason):
                reasons.append((reason, 1))
    calls = sum(times for _, times in asked + reasons)
    tokens = sum((llm.service.model.likely_tokens(question) * times for question, times in asked + reasons), Tokens())
    budget = scheduler.meter.budget
    return {
        "identity": llm.service.model.identity,
        "questions": len(ranked),
        **_use(budget, calls, tokens),
        "cache_hit_rate": _hit_rate(sum(times for _, times in asked), entries),
        "over_budget": budget.limit_passed(calls, tokens),
    }


def _use(budget: Budget, calls: int, tokens: Tokens) -> dict[str, Any]:
    return {
        "calls": calls,
        "prompt_tokens": tokens.prompt,
        "completion_tokens": tokens.completion,
        "money": budget.money(tokens),
    }


def _hit_rate(decisions_asked: int, entries: Records) -> float | None:
    decisions = int(entries["decisions"].sum())
    return max(0.0, 1 - decisions_asked / decisions) if decisions else None


def _latency_s(meter: Meter) -> dict[str, float] | None:
    if not meter.latencies_ms:
        return None
    latencies_ms, calls = zip(*meter.latencies_ms.items(), strict=True)
    values_ms = np.percentile(latencies_ms, PERCENTILES, weights=calls, method="inverted_cdf")
    return {
        f"p{percentile}": float(value_ms) / 1000 for percentile, value_ms in zip(PERCENTILES, values_ms, strict=True)
    }
