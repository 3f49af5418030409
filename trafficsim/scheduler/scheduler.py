"""Gets questions answered: from the store if possible, else in batches, the most awaited first."""

import asyncio
import heapq
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count, zip_longest

from trafficsim.scheduler.messages import Answer, Batch, BatchResult, Model, Question, Reply, Tokens
from trafficsim.scheduler.meter import Budget, BudgetSpent, Meter
from trafficsim.scheduler.queues import Queue
from trafficsim.scheduler.store import Store

ATTEMPTS = 3  # an unreadable reply is asked again twice at most


@dataclass(eq=False)
class _Job:
    question: Question
    waiting: int
    shared: bool  # its answer is stored, and given to all who ask
    attempt: int = 0
    most: Tokens = field(default_factory=Tokens)  # what is held for it against the budget
    answer: asyncio.Future[Answer] = field(default_factory=asyncio.Future)


class Scheduler:
    """Without a store nothing is shared or kept: each asker's question goes to the model."""

    def __init__(
        self,
        queue: Queue,
        store: Store | None,
        is_readable: Callable[[Question, Reply], bool],
        model: Model,
        budget: Budget,
        workers: int,
    ) -> None:
        """It asks `model` only about sizes and costs. Questions reach it through the queue."""
        self.workers, self.meter, self._model = workers, Meter(budget), model
        self._queue, self._store, self._is_readable = queue, store, is_readable
        self._answered: dict[Question, Answer] = {}
        self._open: dict[Question, _Job] = {}
        self._unsent: list[_Job] = []
        self._in_flight: dict[int, tuple[list[_Job], float]] = {}  # with the time it was sent
        self._numbers = count()

    def recall(self, question: Question) -> Answer | None:
        """An answer that needs no model. Any thread may call this, so a known question costs no hop to the loop."""
        answer = self._answered.get(question)
        if answer is None and self._store is not None and (answer := self._store.get(question)):
            return self._answered.setdefault(question, answer)
        return answer

    async def ask(self, questions: Sequence[tuple[Question, int]], *, afresh: bool = False) -> list[Answer]:
        """Each question comes with the number that wait for it. `afresh` passes the store by. `collect` must run."""
        shared = self._store is not None and not afresh
        futures = [self._future_answer(question, waiting, shared) for question, waiting in questions]
        await self._send()
        if futures:
            await asyncio.wait(futures)  # unlike gather, this leaves them to other askers if it is cancelled
        errors = [error for future in futures if (error := future.exception())]
        if errors:
            raise errors[0]
        return [future.result() for future in futures]

    async def collect(self) -> None:
        """Take in results until cancelled."""
        while True:
            result = await self._queue.take_result()
            if result.number not in self._in_flight:  # a duplicate
                continue
            jobs, sent_s = self._in_flight.pop(result.number)
            for job, reply in zip_longest(jobs, result.replies):
                self.meter.settle(job.most, reply, time.perf_counter() - sent_s)
            try:
                self._settle(jobs, result)
            except Exception as error:
                self._fail(jobs, error)
            await self._send()

    def _future_answer(self, question: Question, waiting: int, shared: bool) -> asyncio.Future[Answer]:
        if shared and (job := self._open.get(question)):
            job.waiting += waiting
            return job.answer
        job = _Job(question, waiting, shared)
        if shared and (known := self.recall(question)):
            job.answer.set_result(known)
            return job.answer
        self._unsent.append(job)
        if shared:
            self._open[question] = job
        return job.answer

    async def _send(self) -> None:
        # A batch for each worker and one ready. Any more would fix the order too early.
        while self._unsent and len(self._in_flight) <= self.workers and (jobs := self._next_batch()):
            taken = set(jobs)
            self._unsent = [job for job in self._unsent if job not in taken]
            number = next(self._numbers)
            self._in_flight[number] = jobs, time.perf_counter()
            await self._queue.put_batch(Batch(number, tuple(job.question for job in jobs), jobs[0].attempt))

    def _next_batch(self) -> list[_Job]:
        """As many of the most awaited as the budget can stand."""
        attempt = max(self._unsent, key=lambda job: job.waiting).attempt
        alike = (job for job in self._unsent if job.attempt == attempt)
        jobs: list[_Job] = []
        try:
            for job in heapq.nlargest(self._model.batch_size, alike, key=lambda job: job.waiting):
                job.most = self._model.most_tokens(job.question)
                self.meter.hold(job.most)
                jobs.append(job)
        except BudgetSpent as spent:
            if not jobs and not self._in_flight:  # else what those don't use may yet pay for it
                self._fail([], spent)
        return jobs

    def _settle(self, jobs: list[_Job], result: BatchResult) -> None:
        if result.error:
            raise result.error
        answers = {}
        for job, reply in zip(jobs, result.replies, strict=True):
            readable = self._is_readable(job.question, reply)
            self.meter.unreadable_replies += not readable
            job.attempt += 1
            if readable or job.attempt == ATTEMPTS:
                answers[job] = Answer(reply, readable, from_store=False)
            else:
                self._unsent.append(job)
        if self._store is not None:
            shared = [job for job in answers if job.shared]
            for job, kept in zip(
                shared, self._store.put([(job.question, answers[job]) for job in shared]), strict=True
            ):
                answers[job] = self._answered[job.question] = kept
                del self._open[job.question]
        for job, answer in answers.items():
            job.answer.set_result(answer)

    def _fail(self, jobs: list[_Job], error: Exception) -> None:
        """These, and all that haven't been sent."""
        for job in {*jobs, *self._unsent}:
            if job.shared:
                del self._open[job.question]
            job.answer.set_exception(error)
        self._unsent = []
