"""A language model as a driver: it puts situations into words, asks the model, and reads the replies."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from trafficsim.engine.engine import Engine
from trafficsim.engine.jit.codes import ACTION_COUNT, Action, Source
from trafficsim.errors import InputError
from trafficsim.policies.decisions.policy import Inquiry, Policy
from trafficsim.policies.drivers.choices import Choice, drawn
from trafficsim.policies.drivers.prompter import Prompter
from trafficsim.policies.drivers.usage import Use, uses
from trafficsim.scheduler.backlog import Outcome, Request
from trafficsim.scheduler.client import ModelClient
from trafficsim.scheduler.faults import Rejected
from trafficsim.scheduler.messages import Answer, Question, Reply
from trafficsim.scheduler.replies import Reading


@dataclass
class Exchange:
    """A distinct question, and what came of it."""

    question: Question
    answer: Answer
    reading: Reading
    choice: Choice | None  # None leaves it to the fallback
    reason: str | None
    reason_answer: Answer | None = None  # if the reason took a call of its own
    reason_asked: bool = False

    @property
    def is_valid(self) -> bool:
        return self.reading.action is not None and self.reading.exists

    def take_reason(self, answer: Answer | None) -> None:
        """Keeps the reason that the model gave. `answer` is None if it refused the question."""
        self.reason = (answer.reply.text.strip() or None) if answer else None
        self.reason_answer, self.reason_asked = answer, True


class LlmDriver(Policy[Choice]):
    client: ModelClient

    def __init__(self, prompter: Prompter, client: ModelClient, groups: tuple[int, ...] = (0,)) -> None:
        self.prompter, self.client, self.groups, self._settings = prompter, client, groups, prompter.settings
        self.exchanges: dict[str, Exchange] = {}  # by description
        self.decisions_asked = 0  # decisions that took a call of their own

    def ask(self, inquiries: Sequence[Inquiry[Choice]]) -> None:
        for inquiry in inquiries:
            description = self.prompter.describe(inquiry.observation)
            if exchange := self.recall(description):
                self._settle(inquiry, exchange)
            else:
                request = Request(self.prompter.question(description), self._is_readable, inquiry.waiting)
                self._send(inquiry, request, partial(self._take_action, inquiry, description, request.question))

    def poll(self) -> None:
        self.client.poll()

    def uses(self, engine: Engine) -> list[Use]:
        return uses(self.prompter, engine, self.groups)

    def other_answers(self) -> list[Answer]:
        """The model's answers to what isn't about a manoeuvre."""
        asked, own = self.client.outcomes.items(), (self.prompter.prefix, self.prompter.persona_prefix)
        return [answer for question, answer in asked if question.prefix not in own and isinstance(answer, Answer)]

    def recall(self, description: str) -> Exchange | None:
        if not self.client.has_store:
            return None
        exchange = self.exchanges.get(description)
        if exchange is None:
            question = self.prompter.question(description)
            if answer := self.client.stored(question):
                exchange = self.exchanges[description] = self._exchange(question, answer)
        return exchange

    def reason_question(self, exchange: Exchange) -> Question | None:
        """Returns the question for a reason, or None if it has one, has had its chance, or has no action."""
        action, had_chance = exchange.reading.action, self._settings.reason_first or self._settings.free_text
        if exchange.reason or exchange.reason_asked or had_chance or action is None or not exchange.reading.exists:
            return None
        return self.prompter.reason_question(exchange.question, action)

    def _send(self, inquiry: Inquiry[Choice], request: Request, take: Callable[[Answer | None], None]) -> None:
        """`take` gets None for a question that the model refuses."""

        def listen(outcome: Outcome) -> None:
            try:
                if isinstance(outcome, Answer | Rejected):
                    take(outcome if isinstance(outcome, Answer) else None)
                else:
                    inquiry.fail(outcome)
            except InputError as error:
                inquiry.fail(error)

        inquiry.request = request
        self.client.send(request, listen)

    def _take_action(
        self, inquiry: Inquiry[Choice], description: str, question: Question, answer: Answer | None
    ) -> None:
        if answer is None:
            inquiry.fail()
            return
        exchange = self.exchanges.get(description) if self.client.has_store else None
        if exchange is None:
            exchange = self._exchange(question, answer)
            self.exchanges.setdefault(description, exchange)
            self.decisions_asked += not answer.from_store
        self._settle(inquiry, exchange)

    def _settle(self, inquiry: Inquiry[Choice], exchange: Exchange) -> None:
        """A manoeuvre that will be quoted lands together with its reason."""
        if not (choice := exchange.choice):
            inquiry.fail()
        elif not self._settings.quote_reasons or choice.action == Action.FORWARD:
            inquiry.give(choice)
        elif not (question := self.reason_question(exchange)):
            inquiry.give(choice._replace(quote=self.prompter.quote_number(exchange.reason or "")))
        elif answer := self.client.stored(question):
            self._take_reason(inquiry, exchange, answer)
        else:
            request = Request(question, waiting=inquiry.waiting)
            self._send(inquiry, request, partial(self._take_reason, inquiry, exchange))

    def _take_reason(self, inquiry: Inquiry[Choice], exchange: Exchange, answer: Answer | None) -> None:
        exchange.take_reason(answer)
        self._settle(inquiry, exchange)

    def _exchange(self, question: Question, answer: Answer) -> Exchange:
        reading, probabilities = self.prompter.read(question, answer.reply), answer.reply.probabilities
        source = Source.CACHE if answer.from_store else Source.DRIVER
        choice: Choice | None
        if reading.action is None:
            choice = None
        elif not reading.exists:
            choice = Choice(Action.STOP, Source.INVALID)
        elif self._settings.temperature:
            if not probabilities:
                raise InputError("llm.temperature is above 0, but this model gives no action probabilities.")
            weights, top = [0.0] * ACTION_COUNT, max(probabilities)
            for action, probability in zip(self.prompter.offered, probabilities, strict=True):
                weights[action] = math.pow(probability / top, 1 / self._settings.temperature)
            choice = drawn(weights, source)
        else:
            choice = Choice(reading.action, source)
        return Exchange(question, answer, reading, choice, reading.reason)

    def _is_readable(self, question: Question, reply: Reply) -> bool:
        return self.prompter.read(question, reply).action is not None
