"""What no decision waits for: reasons, the audit, and the transcript."""

import random
import sys
from collections.abc import Callable
from typing import Any

from trafficsim.engine.codes import ACTIONS
from trafficsim.engine.kernel import Records
from trafficsim.policies.llm import Exchange, LlmDriver
from trafficsim.scheduler.backlog import Request
from trafficsim.scheduler.messages import Answer


def most_reasons(llm: LlmDriver) -> int:
    """How many of the most used questions get a reason of their own."""
    settings = llm.prompter.settings
    if settings.reason_first or settings.free_text:  # each reply had its chance to give one
        return 0
    wanted = settings.reasons or ("all" if llm.service.model.is_served else "common")  # they are slow on a CPU
    return {"common": settings.common_reasons, "all": sys.maxsize, "none": 0}[wanted]


def write_reasons(llm: LlmDriver, entries: Records, report: Callable[[int, int], None]) -> None:
    wanted = [
        (exchange, Request(question, decisions))
        for exchange, decisions in _by_use(llm, entries)[: most_reasons(llm)]
        if (question := llm.reason_question(exchange))
    ]
    written = 0

    def take(index: int, answer: Answer) -> None:
        nonlocal written
        exchange, _ = wanted[index]
        exchange.reason, exchange.reason_asked = answer.reply.text.strip() or None, True
        written += 1
        report(written, len(wanted))

    if wanted:
        report(0, len(wanted))
        llm.post.ask([request for _, request in wanted], take)


def audit(llm: LlmDriver, count: int, seed: int) -> dict[str, Any]:
    """Ask a sample of the run's questions again, past the store, which keeps its answers."""
    stored = [llm.exchanges[text] for text in sorted(llm.exchanges)]
    sample = random.Random(seed).sample(stored, min(count, len(stored)))
    answers: dict[int, Answer] = {}
    llm.post.ask([Request(exchange.question, afresh=True) for exchange in sample], answers.__setitem__)
    changes = [
        {"question": exchange.question.text, "stored": exchange.answer.reply.text, "now": answers[index].reply.text}
        for index, exchange in enumerate(sample)
        if index in answers and llm.read(exchange.question, answers[index].reply).action != exchange.reading.action
    ]
    return {"asked": len(answers), "changed": len(changes), "changes": changes}


def transcript(llm: LlmDriver, entries: Records) -> list[dict[str, Any]]:
    """Every distinct question with its reply, the most used first."""
    return [_row(exchange, decisions) for exchange, decisions in _by_use(llm, entries)]


def _by_use(llm: LlmDriver, entries: Records) -> list[tuple[Exchange, int]]:
    """Some situations may have no answer."""
    ranked = llm.prompter.by_use(entries)
    return [(llm.exchanges[text], decisions) for text, decisions in ranked if text in llm.exchanges]


def _row(exchange: Exchange, decisions: int) -> dict[str, Any]:
    reading, reply = exchange.reading, exchange.answer.reply
    return {
        "question": exchange.question.text,
        "reply": reply.text,
        "action": None if reading.action is None else ACTIONS[reading.action],
        "valid": reading.action is not None and reading.exists,
        "probabilities": reply.probabilities and dict(zip(ACTIONS, reply.probabilities, strict=True)),
        "reason": exchange.reason,
        "from_store": exchange.answer.from_store,
        "decisions": decisions,
    }
