"""Fetching the reason for an answer when somebody looks at it. No decision waits for one, or is changed by it."""

from collections.abc import Callable
from typing import Any

from trafficsim.engine.jit.codes import ACTIONS
from trafficsim.errors import TrafficsimError
from trafficsim.policies.decisions.rating import Rating
from trafficsim.policies.drivers.llm import LlmDriver
from trafficsim.policies.signals.decision import signals_in
from trafficsim.policies.signals.prompter import SignalPrompter
from trafficsim.scheduler.backlog import Outcome, Request
from trafficsim.scheduler.messages import Answer, Question
from trafficsim.viewer.feed.run_source import RunSource

ASKING = "Asking the model for its reason…"
NONE_GIVEN = "It gave no reason."
Asked = tuple[int, str]  # a model's number, and a description


class Reasons:
    def __init__(self, source: RunSource) -> None:
        self._source = source
        self._written: dict[Asked, str] = {}
        self._failures: dict[Asked, str] = {}
        self._is_asking = self._has_news = False
        self._is_allowed = bool(source.llms)  # a finished run's model is only reached when the user asks

    def allow(self) -> None:
        self._is_allowed, self._failures = True, {}

    def of(self, model: int, description: str, reply: dict[str, Any]) -> tuple[str | None, str | None]:
        """Returns an answer's reason, or else why there is none yet."""
        settings = self._source.scenario.llm
        if reply["reason"] or not reply["valid"] or settings.free_text or settings.reason_first:
            return (reply["reason"], None) if reply["reason"] else (None, NONE_GIVEN)

        def question(llm: LlmDriver) -> Question:
            return llm.prompter.reason_question(llm.prompter.question(description), ACTIONS.index(reply["action"]))

        return self._fetched((model, description), question)

    def of_rating(self, rating: Rating) -> tuple[str | None, str | None]:
        """The same, for the first model's rating of a signal's phase."""

        def question(llm: LlmDriver) -> Question:
            signals = signals_in(self._source.decisions)
            return SignalPrompter(signals.scenario, signals.assembly.notices).reason_question(
                rating.question, rating.reply
            )

        return (rating.reason, None) if rating.reason else self._fetched((0, rating.question), question)

    def _fetched(self, asked: Asked, question: Callable[[LlmDriver], Question]) -> tuple[str | None, str | None]:
        cost = self._source.scenario.cost
        if asked in self._written:
            return (self._written[asked], None) if self._written[asked] else (None, NONE_GIVEN)
        if not self._is_allowed:
            return None, "No reason was written. Press R to ask the run's model."
        if (cost.max_calls, cost.max_tokens, cost.max_money) != (None, None, None) and not self._source.is_over:
            return None, "No reason is fetched, since it would spend the run's budget."
        if not self._is_asking and asked not in self._failures:
            self._ask(*asked, question)
        return None, self._failures.get(asked, ASKING)

    def collect(self) -> bool:
        """Polls the models, and returns whether a reason or a failure has come."""
        for llm in [*self._source.llms.values()] * self._is_asking:
            llm.client.poll()
        has_news, self._has_news = self._has_news, False
        return has_news

    def _ask(self, model: int, description: str, question: Callable[[LlmDriver], Question]) -> None:
        self._is_asking = True  # already, since connecting listens to the window

        def take(outcome: Outcome) -> None:
            self._is_asking, self._has_news = False, True
            if not isinstance(outcome, Answer):
                self._failures[model, description] = f"No reason came. {outcome}"
                return
            self._written[model, description] = outcome.reply.text.strip()
            if exchange := self._source.llms[model].exchanges.get(description):
                exchange.take_reason(outcome)

        try:
            llm = self._source.connect(model)
        except TrafficsimError as error:
            take(error)
        else:
            llm.client.send(Request(question(llm), waiting=0), take)
