"""The one way to ask a model. The store, budget, batching, queue, retries and the reading of replies are behind it."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar
from weakref import WeakSet

from trafficsim._util.interrupts import ctrl_c_held
from trafficsim._util.progress import Progress, silent
from trafficsim.scheduler import replies
from trafficsim.scheduler.backlog import Inbox, Outcome, Request
from trafficsim.scheduler.faults import Rejected, Unreachable
from trafficsim.scheduler.messages import Answer, Model, Question, Reply
from trafficsim.scheduler.meter import Budget
from trafficsim.scheduler.settings import ModelSettings

POLL_S = 0.1
Value = TypeVar("Value")


class AnswerPending(Exception):
    """A question that wasn't waited for has no outcome yet."""


class Response(NamedTuple, Generic[Value]):
    """What has come of one question so far."""

    question: Question
    outcome: Answer | Rejected | Unreachable | None  # after `Unreachable`, an answer may still come
    value: Value | None = None  # the answer as read; None if there is none, or it is unreadable

    def answer(self) -> Answer:
        """Returns the answer, or raises the fault, or `AnswerPending` if there is no outcome yet."""
        if not isinstance(self.outcome, Answer):
            raise self.outcome or AnswerPending
        return self.outcome


def raise_outage(responses: Iterable[Response[Any]]) -> None:
    """Raise if a wait ended because the model couldn't be reached."""
    for response in responses:
        if isinstance(response.outcome, Unreachable):
            raise response.outcome


class ModelClient:
    """One model, for one thread. With no `store`, answers aren't kept between runs.

    Each fork of a run has a copy, with its own questions. The copies share the model, which the last to close frees.
    """

    SHARED_WITH_FORKS = ("terms", "meter", "health", "_service", "_close_model", "_open_copies")

    def __init__(
        self,
        settings: ModelSettings,
        *,
        store: Path | None,
        model: Model | None = None,
        threads: int | None = None,
        progress: Progress = silent,
        check_cancelled: Callable[[], None] = lambda: None,
    ) -> None:
        """`model` stands in for the settings' own. `check_cancelled` is called during a wait, and may raise."""
        from trafficsim.scheduler.connection import connect  # these import asyncio, which only a model needs
        from trafficsim.scheduler.service import Service

        self.name, self.terms, queue, self._close_model = connect(settings, model, threads, progress)
        try:
            self._service = Service(self.terms, queue, store, Budget(**settings.cost.model_dump(exclude={"audit"})))
        except BaseException:
            self._close_model()
            raise
        self.meter, self.health = self._service.scheduler.meter, self._service.scheduler.health
        self.has_store, self._check_cancelled = store is not None, check_cancelled
        self.outcomes: dict[Question, Outcome | None] = {}  # of all that went through `ask`, which sends each once
        self._listeners: dict[Request, Callable[[Outcome], None]] = {}
        self._outbox: list[Request] = []
        self._news: deque[tuple[Request, Outcome]] = deque()
        self._has_changes, self._inbox, self._open_copies = False, Inbox(), WeakSet([self])

    def after_fork(self) -> None:
        """Asks again whatever is unanswered. With a store, that joins the original's question and costs nothing."""
        self._inbox, self._outbox, self._news = Inbox(), [*self._listeners], deque()
        self._open_copies.add(self)

    def choose(self, questions: Sequence[Question], **how: Any) -> list[Response[tuple[float, ...]]]:
        """Asks for the probability of each option. This, `rate` and `write` take `ask`'s keywords."""
        return self.ask(questions, replies.probabilities, **how)

    def rate(self, questions: Sequence[Question], **how: Any) -> list[Response[float]]:
        """Asks for a rating, from 1 for the first option to 0 for the last."""
        return self.ask(questions, replies.rating, **how)

    def write(self, questions: Sequence[Question], **how: Any) -> list[Response[str]]:
        """Asks for free text: one line, or all up to the question's `stop`."""
        return self.ask(questions, replies.line, **how)

    def ask(
        self,
        questions: Sequence[Question],
        read: Callable[[Question, Reply], Value | None],
        *,
        wait: bool = True,
        patience_s: float = 0,
        retry: bool = True,
        afresh: bool = False,
        priorities: Sequence[int] | None = None,
        on_answer: Callable[[Response[Value]], None] = lambda response: None,
    ) -> list[Response[Value]]:
        """A response to each question. Without `wait`, call it again later with the same questions.

        A wait ends once the model has been unreachable for `patience_s`, and withdraws what is left.
        With `retry`, a reply that `read` can't read is asked for again. `afresh` passes stored answers by.
        A fault that no later question could get past, such as a spent budget, is raised.
        """
        outcomes, requests = {} if afresh else self.outcomes, list[Request]()
        unanswered, give_up_s = set(questions), math.inf

        def response(question: Question) -> Response[Value]:
            outcome = outcomes[question]
            if not (outcome is None or isinstance(outcome, Answer | Rejected | Unreachable)):
                raise outcome
            return Response(question, outcome, read(question, outcome.reply) if isinstance(outcome, Answer) else None)

        def take(question: Question, outcome: Outcome) -> None:
            nonlocal give_up_s
            outcomes[question] = outcome
            if isinstance(outcome, Answer | Rejected):
                unanswered.discard(question)
            else:
                give_up_s = min(give_up_s, time.monotonic() + patience_s * isinstance(outcome, Unreachable))
            if isinstance(outcome, Answer):
                give_up_s = math.inf if patience_s else give_up_s
                on_answer(response(question))

        def is_readable(question: Question, reply: Reply) -> bool:
            return not retry or read(question, reply) is not None

        for question, priority in dict(zip(questions, priorities or repeat(1), strict=False)).items():
            known = outcomes.get(question) if afresh or wait or question in outcomes else self.stored(question)
            if isinstance(known, Answer | Rejected):
                take(question, known)
            elif wait or question not in outcomes:
                outcomes[question] = None
                requests.append(Request(question, is_readable, priority, afresh))
                self.send(requests[-1], partial(take, question))
        try:
            self.wait_until(lambda: not (wait and unanswered) or time.monotonic() >= give_up_s)
            return [*map(response, questions)]
        finally:
            if wait:
                self.withdraw(requests)
                for question in unanswered:
                    del outcomes[question]

    def warm_up(self, examples: Sequence[Question], *, wait: bool = False) -> None:
        """Start loading an embedded model now, unless the store has answers of its, which may be all that is needed.

        With `wait`, it is loaded in any case, and this returns when it is.
        """
        if hasattr(self.terms, "warm_up") and (wait or not self._service.has_answers()):
            loading = self.terms.warm_up(examples)
            self.wait_until(lambda: not wait or loading.done())

    def stored(self, question: Question) -> Answer | None:
        """The answer, if it is known without asking."""
        return self._service.scheduler.recall(question)

    def send(self, request: Request, listener: Callable[[Outcome], None]) -> None:
        """Ask without waiting. A later `poll` or wait calls the listener."""
        self._listeners[request] = listener
        self._outbox.append(request)

    def set_waiting(self, request: Request, waiting: float) -> None:
        self._has_changes |= request.waiting != waiting
        request.waiting = waiting

    def withdraw(self, requests: Iterable[Request]) -> None:
        """Withdraws requests. A question that is already with the model is still answered and stored."""
        for request in requests:
            if self._listeners.pop(request, None):
                request.withdrawn = self._has_changes = True
        self._flush()

    def poll(self, wait_s: float = 0) -> None:
        """Sends the new questions, and calls the listeners of the outcomes that have come.

        An outcome comes only once, so neither Ctrl-C nor a listener that raises may lose the others.
        """
        if not (self._listeners or wait_s):
            return
        with ctrl_c_held():
            self._flush()
            self._news += self._service.news(self._inbox, 0 if self._news else wait_s)
            while self._news:
                request, outcome = self._news.popleft()
                still_tried = isinstance(outcome, Unreachable)
                if listener := self._listeners.get(request) if still_tried else self._listeners.pop(request, None):
                    listener(outcome)
            self._flush()

    def wait_until(self, is_done: Callable[[], object]) -> None:
        self.poll()
        while not is_done():
            self._check_cancelled()
            self.poll(POLL_S)

    def wait_until_idle(self, longest_s: float) -> None:
        """Waits for the replies that have been paid for, so that they are stored."""
        until_s, scheduler = time.monotonic() + longest_s, self._service.scheduler
        self.wait_until(lambda: not scheduler.is_busy or self.health.outage or time.monotonic() >= until_s)

    def close(self) -> None:
        if self not in self._open_copies:
            return
        self._open_copies.remove(self)
        if self._open_copies:
            self.withdraw([*self._listeners])
        else:
            self._service.close()
            self._close_model()

    def _flush(self) -> None:
        if self._outbox or self._has_changes:
            self._service.post(self._outbox, self._inbox)
            self._outbox, self._has_changes = [], False
