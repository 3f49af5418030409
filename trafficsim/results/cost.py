"""Works out what a model cost, and estimates what it would cost."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from trafficsim.engine.engine import Engine
from trafficsim.engine.jit.codes import ACTIONS, Source
from trafficsim.policies.decisions.policy import Models, Observation
from trafficsim.policies.drivers.llm import LlmDriver
from trafficsim.policies.drivers.reasons import answered, most_reasons
from trafficsim.policies.drivers.usage import Use
from trafficsim.policies.routes.prompter import RoutePrompter
from trafficsim.results.record import RunRecord
from trafficsim.scenarios.schema.scenario import Scenario
from trafficsim.scheduler.backlog import ATTEMPTS
from trafficsim.scheduler.faults import Health
from trafficsim.scheduler.messages import Answer, Question, Tokens
from trafficsim.scheduler.meter import Budget, Meter

PERCENTILES = (50, 90, 99)
Asked = list[tuple[Question, int]]  # each with how many times


def cost_report(record: RunRecord, llm: LlmDriver | None, used: list[Use]) -> dict[str, Any]:
    """Reports one model's cost. The audit, and the count of all unanswered questions, go with the first model."""
    is_first = llm is record.llm
    meter, health = (llm.client.meter, llm.client.health) if llm else (Meter(Budget()), Health())
    return {
        "questions": len(llm.exchanges) + len(llm.other_answers()) if llm else 0,
        **_use(meter.budget, meter.calls, meter.tokens),
        "empty_store": llm and _use_if(llm, used, cached=True),
        "no_cache": llm and _use_if(llm, used, cached=False),
        "unreadable_replies": meter.unreadable_replies,
        "latency_s": _latency_s(meter),
        "answers_per_s": meter.calls / meter.busy_s if meter.calls else None,
        "cache_hit_rate": llm and _run_hit_rate(record.engine, llm, used),
        "audit": record.audit if is_first else None,
        "unanswered": record.unanswered * is_first,
        "failed_batches": health.failed_batches,
        "rejected_questions": health.rejected_questions,
        "last_fault": health.last_fault,
    }


def estimate(
    llms: Sequence[LlmDriver],
    engine: Engine,
    scenario: Scenario,
    met: Iterable[Observation],
    others: Iterable[Question] = (),
) -> dict[str, Any]:
    """Estimates the cost of the engine's situations, if models act as the rule where the store has no answer.

    `met` has the kinds of route that came up, and `others` any other questions for the first model.
    """
    used: list[Use] = []
    calls, decisions_asked, tokens = 0, 0, Tokens()
    prompter, models = RoutePrompter(scenario), Models((llm.client, llm.groups) for llm in llms)
    routes = {(models.of_group(each.group), prompter.question(each)) for each in met}
    routes |= {(llms[0].client, question) for question in others}
    for llm in llms:
        used += (ranked := llm.uses(engine))
        asked, reasons = _likely_questions(llm, ranked)
        decisions_asked += sum(times for _, times in asked)
        ratings = [(each, 1) for rater, each in routes if rater is llm.client and not llm.client.stored(each)]
        for question, times in asked + reasons + ratings:
            calls, tokens = calls + times, tokens + llm.client.terms.likely_tokens(question) * times
    budget = llms[0].client.meter.budget
    return {
        "identity": ", ".join(llm.client.terms.identity for llm in llms),
        "questions": len(used) + len(routes),
        **_use(budget, calls, tokens),
        "cache_hit_rate": _hit_rate(decisions_asked, used),
        "instructions_left_out": len(scenario.instructed_trips),
        "over_budget": budget.limit_passed(calls, tokens),
    }


def _likely_questions(llm: LlmDriver, ranked: list[Use]) -> tuple[Asked, Asked]:
    """Returns the questions likely to be asked for actions, and those for reasons."""
    prompter = llm.prompter
    asked: Asked = []
    reasons: Asked = []
    for rank, use in enumerate(ranked):
        question = prompter.question(use.description)
        known = llm.recall(use.description)
        if not known:
            asked.append((question, 1 if llm.client.has_store else use.decisions))
        action = known.reading.action if known else ACTIONS.index(use.rule_actions.most_common(1)[0][0])
        has_reason = known.reason if known else not llm.client.terms.chooses
        if rank < most_reasons(llm) and action is not None and not has_reason:
            reason = prompter.reason_question(question, action)
            if not llm.client.stored(reason):
                reasons.append((reason, 1))
    return asked, reasons


def _use_if(llm: LlmDriver, used: list[Use], *, cached: bool) -> dict[str, Any]:
    """What the same answers would take if each question were asked once, or else once for each decision."""
    calls, tokens = 0, Tokens()
    answers: list[tuple[Answer | None, int]] = [(answer, 1) for answer in llm.other_answers()]
    for use in answered(llm, used):
        exchange = llm.exchanges[use.description]
        answers += [(exchange.answer, 1 if cached else use.decisions), (exchange.reason_answer, 1)]
    for answer, times in answers:
        if answer:
            times *= 1 if answer.readable else ATTEMPTS
            calls += times
            tokens += Tokens(answer.reply.prompt_tokens, answer.reply.completion_tokens) * times
    return _use(llm.client.meter.budget, calls, tokens)


def _use(budget: Budget, calls: int, tokens: Tokens) -> dict[str, Any]:
    return {
        "calls": calls,
        "prompt_tokens": tokens.prompt,
        "completion_tokens": tokens.completion,
        "money": budget.money(tokens),
    }


def _run_hit_rate(engine: Engine, llm: LlmDriver, used: list[Use]) -> float | None:
    """A decision is a hit only if it got an answer that was asked for another. One that got none is a miss."""
    ticks = engine.totals_by_group["ledger_ticks"][[*llm.groups]]
    in_time = int(ticks.sum() - ticks[:, Source.LATE].sum())
    served = min(sum(use.decisions for use in answered(llm, used)), in_time) * llm.client.has_store
    return _hit_rate(sum(use.decisions for use in used) - served + llm.decisions_asked, used)


def _hit_rate(misses: int, used: list[Use]) -> float | None:
    decisions = sum(use.decisions for use in used)
    return max(0.0, 1 - misses / decisions) if decisions else None


def _latency_s(meter: Meter) -> dict[str, float] | None:
    if not meter.latencies_ms:
        return None
    latencies_ms, calls = zip(*meter.latencies_ms.items(), strict=True)
    values_ms = np.percentile(latencies_ms, PERCENTILES, weights=calls, method="inverted_cdf")
    return {
        f"p{percentile}": float(value_ms) / 1000 for percentile, value_ms in zip(PERCENTILES, values_ms, strict=True)
    }
