"""A language model as a driver: it words situations, has the scheduler ask, and reads the replies."""

import math
import random
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from trafficsim._paths import cache_folder
from trafficsim.engine.codes import ACTIONS, Action, Source
from trafficsim.engine.kernel import Records
from trafficsim.errors import InputError
from trafficsim.policies.choices import Choice, Sighting, drawn
from trafficsim.policies.prompter import Prompter
from trafficsim.policies.reading import Reader, Reading
from trafficsim.scheduler.messages import BATCH_SIZE, Answer, Model, Question, Reply
from trafficsim.scheduler.meter import Budget
from trafficsim.scheduler.service import Service

STORE_FILE = "answers.sqlite"
Wait = Callable[[Future[list[Answer]]], list[Answer]]


@dataclass
class Exchange:
    """A distinct question, and what came of it."""

    question: Question
    answer: Answer
    reading: Reading
    choice: Choice | None  # None leaves it to the fallback
    reason: str | None


class LlmDriver:
    name = "llm"

    def __init__(
        self, prompter: Prompter, model: Model, *, cache: bool, wait: Wait, budget: Budget, workers: int
    ) -> None:
        """`wait` blocks until the answers are in: that is the lockstep clock."""
        self.prompter, self.cache, self._wait = prompter, cache, wait
        self._settings, self._reader = prompter.settings, Reader(prompter.wording)
        self._exchanges: dict[str, Exchange] = {}
        self.decisions_asked = 0  # decisions that took a call of their own
        self.audit_result: dict[str, Any] | None = None
        self.service = Service(
            model, cache_folder() / STORE_FILE if cache else None, self._is_readable, budget, workers
        )

    def answer(self, sightings: Sequence[Sighting], fallbacks: Sequence[Choice]) -> list[Choice]:
        descriptions = [self.prompter.describe(sighting.situation, sighting.view) for sighting in sightings]
        exchanges = [self.recall(description) if self.cache else None for description in descriptions]
        unknown = [index for index, exchange in enumerate(exchanges) if exchange is None]
        if unknown:
            asked = [(self.prompter.question(descriptions[index]), sightings[index].waiting) for index in unknown]
            answers = self._wait(self.service.submit(asked))
            self.decisions_asked += len(dict(asked)) if self.cache else len(asked)
            for index, (question, _), answer in zip(unknown, asked, answers, strict=True):
                exchanges[index] = exchange = self._exchange(question, answer)
                self._exchanges.setdefault(descriptions[index], exchange)
        return [
            (exchange and exchange.choice) or fallback._replace(source=Source.INVALID)
            for exchange, fallback in zip(exchanges, fallbacks, strict=True)
        ]

    @property
    def question_count(self) -> int:
        return len(self._exchanges)

    @property
    def most_reasons(self) -> int:
        """How many of the most used questions get a reason of their own."""
        if self._settings.reason_first or self._settings.free_text:  # each reply had its chance to give one
            return 0
        return {"common": self._settings.common_reasons, "all": sys.maxsize, "none": 0}[self.prompter.reasons]

    def write_reasons(self, entries: Records, report: Callable[[int, int], None]) -> None:
        wanted = [
            (exchange, self.prompter.reason_question(exchange.question, exchange.reading.action), decisions)
            for exchange, decisions in self._by_use(entries)[: self.most_reasons]
            if exchange.reason is None and exchange.reading.action is not None and exchange.reading.exists
        ]
        for first in range(0, len(wanted), BATCH_SIZE):
            report(first, len(wanted))
            batch = wanted[first : first + BATCH_SIZE]
            answers = self._wait(self.service.submit([(question, decisions) for _, question, decisions in batch]))
            for (exchange, _, _), answer in zip(batch, answers, strict=True):
                exchange.reason = answer.reply.text.strip() or None
            report(first + len(batch), len(wanted))

    def audit(self, count: int, seed: int) -> None:
        """Ask a sample of the run's questions again, past the store, which keeps its answers."""
        stored = [self._exchanges[text] for text in sorted(self._exchanges)]
        sample = random.Random(seed).sample(stored, min(count, len(stored)))
        answers = self._wait(self.service.submit([(exchange.question, 1) for exchange in sample], afresh=True))
        changes = [
            {"question": exchange.question.text, "stored": exchange.answer.reply.text, "now": answer.reply.text}
            for exchange, answer in zip(sample, answers, strict=True)
            if self._read(exchange.question, answer.reply).action != exchange.reading.action
        ]
        self.audit_result = {"asked": len(sample), "changed": len(changes), "changes": changes}

    def transcript(self, entries: Records) -> list[dict[str, Any]]:
        """Every distinct question with its reply, the most used first."""
        return [_row(exchange, decisions) for exchange, decisions in self._by_use(entries)]

    def _by_use(self, entries: Records) -> list[tuple[Exchange, int]]:
        """A run that was interrupted has situations with no answer."""
        ranked = self.prompter.by_use(entries)
        return [(self._exchanges[text], decisions) for text, decisions in ranked if text in self._exchanges]

    def recall(self, description: str) -> Exchange | None:
        exchange = self._exchanges.get(description)
        if exchange is None:
            question = self.prompter.question(description)
            if answer := self.service.scheduler.recall(question):
                exchange = self._exchanges[description] = self._exchange(question, answer)
        return exchange

    def _exchange(self, question: Question, answer: Answer) -> Exchange:
        reading, probabilities = self._read(question, answer.reply), answer.reply.probabilities
        source = Source.CACHE if answer.from_store else Source.DRIVER
        choice: Choice | None
        if reading.action is None:
            choice = None
        elif not reading.exists:
            choice = Choice(Action.STOP, Source.INVALID)
        elif self._settings.temperature:
            if not probabilities:
                raise InputError("llm.temperature is above 0, but this model gives no action probabilities.")
            top = max(probabilities)
            choice = drawn([math.pow(each / top, 1 / self._settings.temperature) for each in probabilities], source)
        else:
            choice = Choice(reading.action, source)
        return Exchange(question, answer, reading, choice, reading.reason)

    def _read(self, question: Question, reply: Reply) -> Reading:
        if reply.probabilities is None:
            return self._reader.read(reply.text, reason_first=self._settings.reason_first)
        action = reply.probabilities.index(max(reply.probabilities))
        written = reply.text.removesuffix(question.option_cue + question.options[action])
        return Reading(action, written.strip() or None)

    def _is_readable(self, question: Question, reply: Reply) -> bool:
        asks_for_action = question.options or self._settings.free_text
        return not asks_for_action or self._read(question, reply).action is not None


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
