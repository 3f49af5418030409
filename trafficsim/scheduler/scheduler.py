"""Gets questions answered: from the store if possible, else in batches, the most awaited first."""

import asyncio
import heapq
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import count

from trafficsim.scheduler.messages import BATCH_SIZE, Answer, Batch, BatchResult, Question, Reply
from trafficsim.scheduler.queues import Queue
from trafficsim.scheduler.store import Store

ATTEMPTS = 3  # an unreadable reply is asked again twice at most


@dataclass
class Usage:
    """What was asked of the model. A call is one question, asked once."""

    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    unreadable_replies: int = 0


@dataclass(eq=False)
class _Job:
    question: Question
    waiting: int
    attempt: int = 0
    answer: asyncio.Future[Answer] = field(default_factory=asyncio.Future)


class Scheduler:
    """Without a store nothing is shared or kept: each asker's question goes to the model."""

    def __init__(
        self,
        queue: Queue,
        store: Store | None,
        is_readable: Callable[[Question, Reply], bool],
        *,
        batch_size: int = BATCH_SIZE,
        workers: int = 1,
    ) -> None:
        self.batch_size, self.workers = batch_size, workers
        self.usage = Usage()
        self._queue, self._store, self._is_readable = queue, store, is_readable
        self._answered: dict[Question, Answer] = {}
        self._open: dict[Question, _Job] = {}
        self._unsent: list[_Job] = []
        self._in_flight: dict[int, list[_Job]] = {}
        self._numbers = count()

    def recall(self, question: Question) -> Answer | None:
        """An answer that needs no model. Any thread may call this, so a known question costs no hop to the loop."""
        answer = self._answered.get(question)
        if answer is None and self._store is not None and (answer := self._store.get(question)):
            return self._answered.setdefault(question, answer)
        return answer

    async def ask(self, questions: Sequence[tuple[Question, int]]) -> list[Answer]:
        """Each question comes with the number that wait for it. `collect` must be running."""
        futures = [self._future_answer(question, waiting) for question, waiting in questions]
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
            jobs = self._in_flight.pop(result.number, None)
            if jobs is None:  # a duplicate
                continue
            try:
                self._settle(jobs, result)
            except Exception as error:
                self._fail([*jobs, *self._unsent], error)
                self._unsent = []
            await self._send()

    def _future_answer(self, question: Question, waiting: int) -> asyncio.Future[Answer]:
        if job := self._open.get(question):
            job.waiting += waiting
            return job.answer
        job = _Job(question, waiting)
        if known := self.recall(question):
            job.answer.set_result(known)
        else:
            self._unsent.append(job)
            if self._store is not None:
                self._open[question] = job
        return job.answer

    async def _send(self) -> None:
        # A batch for each worker and one ready. Any more would fix the order too early.
        while self._unsent and len(self._in_flight) <= self.workers:
            attempt = max(self._unsent, key=lambda job: job.waiting).attempt
            alike = (job for job in self._unsent if job.attempt == attempt)
            jobs = heapq.nlargest(self.batch_size, alike, key=lambda job: job.waiting)
            taken = set(jobs)
            self._unsent = [job for job in self._unsent if job not in taken]
            number = next(self._numbers)
            self._in_flight[number] = jobs
            await self._queue.put_batch(Batch(number, tuple(job.question for job in jobs), attempt))

    def _settle(self, jobs: list[_Job], result: BatchResult) -> None:
        if result.error:
            raise result.error
        done, answers = [], []
        for job, reply in zip(jobs, result.replies, strict=True):
            readable = self._is_readable(job.question, reply)
            self.usage.calls += 1
            self.usage.prompt_tokens += reply.prompt_tokens
            self.usage.completion_tokens += reply.completion_tokens
            self.usage.unreadable_replies += not readable
            job.attempt += 1
            if readable or job.attempt == ATTEMPTS:
                done.append(job)
                answers.append(Answer(reply, readable, from_store=False))
            else:
                self._unsent.append(job)
        if self._store is not None:
            questions = [job.question for job in done]
            answers = self._store.put(list(zip(questions, answers, strict=True)))
            self._answered.update(zip(questions, answers, strict=True))
        for job, answer in zip(done, answers, strict=True):
            self._open.pop(job.question, None)
            job.answer.set_result(answer)

    def _fail(self, jobs: list[_Job], error: Exception) -> None:
        for job in jobs:
            self._open.pop(job.question, None)
            if not job.answer.done():
                job.answer.set_exception(error)
