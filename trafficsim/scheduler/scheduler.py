"""Gets questions answered: from the store if possible, else in batches, the most awaited first."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import count

from trafficsim.errors import TrafficsimError
from trafficsim.scheduler.backlog import ATTEMPTS, Backlog, Job, Outcome, Request
from trafficsim.scheduler.faults import Health, Rejected, Unreachable, pause_s
from trafficsim.scheduler.messages import Answer, Batch, BatchResult, Question, Reply, Terms
from trafficsim.scheduler.meter import Budget, BudgetSpent, Meter
from trafficsim.scheduler.queues import Queue
from trafficsim.scheduler.replies import without_thoughts
from trafficsim.scheduler.store import Store
from trafficsim.scheduler.tasks import together

MORE_ROOM = 4  # by which the token limit grows for a model that spends it on thinking
log = logging.getLogger("trafficsim")


class Scheduler:
    """Without a store nothing is shared or kept: each asker's question goes to the model."""

    def __init__(
        self, queue: Queue, store: Store | None, model: Terms, budget: Budget, tell: Callable[[Request, Outcome], None]
    ) -> None:
        self.meter, self.health = Meter(budget), Health()
        self._queue, self._store, self._model, self._tell = queue, store, model, tell
        self._answered: dict[Question, Answer] = {}
        self._rejected: dict[Question, Rejected] = {}
        self._open: dict[Question, Job] = {}
        self._backlog = Backlog(self._close)
        self._in_flight: dict[int, tuple[list[Job], float]] = {}  # with the time it was sent
        self._numbers = count()
        self._changed = asyncio.Event()
        self._room = 1

    def recall(self, question: Question) -> Answer | None:
        """An answer that needs no model. Any thread may call this, so a known question costs no hop to the loop."""
        if question not in self._answered:
            self._load([question])
        return self._answered.get(question)

    @property
    def is_busy(self) -> bool:
        return bool(self._in_flight)

    def submit(self, requests: Sequence[Request]) -> None:
        """Queues requests, whose outcomes are told while `run` runs. With none, it applies changes to earlier ones."""
        self._load([request.question for request in requests if request.question not in self._open])
        for request in requests:
            question, shared = request.question, self._store is not None and not request.afresh
            job = self._open.get(question) if shared else None
            if known := self._rejected.get(question) or (shared and not job and self._answered.get(question)):
                self._tell(request, known)
                continue
            if job is None:
                job = Job(question, shared)
                self._backlog.add(job)
                if shared:
                    self._open[question] = job
            job.requests.append(request)
            if fault := self.health.outage or (job.failures and Unreachable(self.health.last_fault or "")):
                self._tell(request, fault)
        self._backlog.reorder()
        self._changed.set()

    async def run(self) -> None:
        """Sends batches and collects their results, until cancelled."""
        await together(self._queue.maintain(), self._send(), self._collect())

    def _load(self, questions: list[Question]) -> None:
        for question, answer in self._store.get_all(questions).items() if self._store else ():
            self._answered.setdefault(question, answer)
            self.health.has_answered = True

    async def _send(self) -> None:
        while True:
            self._changed.clear()
            self._backlog.tidy()
            while self._has_room() and (jobs := self._next_batch()):
                number, questions = next(self._numbers), tuple(map(_as_sent, jobs))
                self._in_flight[number] = jobs, time.monotonic()
                self.meter.note_busy(True)
                await self._queue.put_batch(Batch(number, questions, jobs[0].attempt, all(job.shared for job in jobs)))
            now_s = time.monotonic()
            pauses_s = [at_s - now_s for at_s in (self._backlog.next_due_s, self.health.next_try_s) if at_s]
            with suppress(TimeoutError):
                async with asyncio.timeout(min([1.0, *(pause for pause in pauses_s if pause > 0)])):
                    await self._changed.wait()

    def _has_room(self) -> bool:
        if self.health.outage:  # one batch at a time finds out whether it is over
            return not self._in_flight and time.monotonic() >= self.health.next_try_s
        if self.meter.is_untested:
            return not self._in_flight
        return len(self._in_flight) <= self._queue.capacity  # one ready, since more would fix the order too early

    def _next_batch(self) -> list[Job]:
        """Takes as much of the next batch as the budget allows."""
        jobs = self._backlog.take(self._model.batch_size, time.monotonic(), new_first=bool(self.health.outage))
        for index, job in enumerate(jobs):
            try:
                if job.held is None:
                    job.room = self._room
                    self.meter.hold(most := self.meter.worst_case(self._model.most_tokens(_as_sent(job))))
                    job.held = most
            except BudgetSpent as spent:
                self._backlog.add_again(jobs[index:])
                if not index and not self._in_flight:  # else what those don't use may yet pay for it
                    self._end(self._backlog.clear(), spent)
                return jobs[:index]
        return jobs

    async def _collect(self) -> None:
        while True:
            result = await self._queue.take_result()
            if result.number not in self._in_flight:  # a duplicate
                continue
            jobs, sent_s = self._in_flight.pop(result.number)
            self.meter.note_busy(self.is_busy)
            try:
                self._take_in(jobs, result, time.monotonic() - sent_s)
            except Exception as error:
                self._end([*jobs, *self._backlog.clear()], error)
            self._changed.set()

    def _take_in(self, jobs: list[Job], result: BatchResult, latency_s: float) -> None:
        match result.error:
            case None:
                if self.health.outage:
                    self._backlog.hurry()
                self.health.note_success()
                self._settle(jobs, result.replies, latency_s)
            case Rejected() if len(jobs) > 1:  # halving finds the one at fault
                self._send_in_halves(jobs, 0)
            case Rejected() as fault:
                self.health.note_rejection(fault)
                self._rejected[jobs[0].question] = fault
                self._end(jobs, fault)
            case Unreachable() as fault:
                self._postpone(jobs, fault)
            case error:
                raise error

    def _settle(self, jobs: list[Job], replies: Sequence[Reply], latency_s: float) -> None:
        answers, unread = {}, []
        for job, reply in zip(jobs, replies, strict=True):
            assert job.held
            if not reply.shared:
                self.meter.settle(job.held, reply, latency_s)
            elif not job.failures:  # else this run may have paid for it, in a batch that then failed
                self.meter.release(job.held)
            is_blank = reply.cut_off and not without_thoughts(reply.text).strip()
            readable = not is_blank and job.requests[0].is_readable(job.question, reply)
            self.meter.unreadable_replies += not (readable or reply.shared)
            job.held = None
            if not readable and reply.cut_off == "thinking":
                self._make_room(job)
                unread.append(job)
                continue
            job.attempt += 1
            if readable or job.attempt == ATTEMPTS:
                answers[job] = Answer(reply, readable, from_store=reply.shared)
            else:
                unread.append(job)
        if cut_off := [job for job, answer in answers.items() if answer.reply.cut_off and not answer.readable]:
            self.health.note_cut_off()
            self._answered |= {job.question: answers[job] for job in cut_off if job.shared}  # for this run alone
        if self._store is not None:
            shared = [job for job in answers if job.shared and job not in cut_off]
            kept = self._store.put([(job.question, answers[job]) for job in shared])
            for job, answer in zip(shared, kept, strict=True):
                answers[job] = self._answered[job.question] = answer
        self._backlog.add_again(unread)
        for job, answer in answers.items():
            self._end([job], answer)

    def _make_room(self, job: Job) -> None:
        """Raises the token limit for every later call, or else ends the run."""
        limit = self._model.most_tokens(_as_sent(job)).completion
        if job.room >= getattr(self._model, "most_room", 1):
            raise TrafficsimError(
                f"The model used up its {limit:,} tokens before it answered. Raise server.max_tokens, or if it thinks "
                "first, have it think less, as with --set server.extra.reasoning_effort=low."
            )
        if job.room == self._room:
            self._room *= MORE_ROOM
            log.warning(
                "The model used up its %s tokens before it answered, so it now gets %s. See server.max_tokens.",
                f"{limit:,}",
                f"{limit * MORE_ROOM:,}",
            )

    def _postpone(self, jobs: list[Job], fault: Unreachable) -> None:
        now_s, was_out = time.monotonic(), self.health.outage
        self.health.note_failure(fault, now_s, first_try=not jobs[0].failures)
        for job in jobs:
            job.failures += 1
        self._send_in_halves(jobs, now_s + pause_s(jobs[0].failures))
        if self.health.outage and not was_out:
            self._tell_all([*self._backlog, *(job for others, _ in self._in_flight.values() for job in others)], fault)
        elif not was_out:
            self._tell_all(jobs, fault)

    def _send_in_halves(self, jobs: list[Job], due_s: float) -> None:
        for half in (jobs[: len(jobs) // 2], jobs[len(jobs) // 2 :]):
            self._backlog.add_again(half, due_s)

    def _end(self, jobs: list[Job], outcome: Outcome) -> None:
        for job in jobs:
            self._close(job)
        self._tell_all(jobs, outcome)

    def _close(self, job: Job) -> None:
        if job.shared:
            self._open.pop(job.question, None)
        if job.held and not job.failures:  # a server may bill for a call that timed out
            self.meter.release(job.held)
        job.held = None

    def _tell_all(self, jobs: Iterable[Job], outcome: Outcome) -> None:
        for job in jobs:
            for request in job.requests:
                self._tell(request, outcome)


def _as_sent(job: Job) -> Question:
    return job.question if job.room == 1 else job.question._replace(room=job.room)
