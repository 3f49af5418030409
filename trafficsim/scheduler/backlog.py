"""The questions that wait to be sent, and the order in which they go."""

import heapq
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import count
from queue import SimpleQueue

from trafficsim.scheduler.messages import Answer, Question, Reply, Tokens

ATTEMPTS = 3  # an unreadable reply is asked again twice at most

# After `Unreachable` the question is still being tried, and another outcome may follow. The others are final.
Outcome = Answer | Exception


@dataclass(eq=False)
class Request:
    """A question from one asker. The asker may change `waiting` and `withdrawn` later, from any thread."""

    question: Question
    is_readable: Callable[[Question, Reply], bool] = lambda question, reply: True  # or else it is asked again
    waiting: float = 1  # the more that wait for it, the sooner it goes
    afresh: bool = False  # passes all stored answers by
    withdrawn: bool = False


News = list[tuple[Request, Outcome]]
Inbox = SimpleQueue[News]


@dataclass(eq=False)
class Job:
    """A question on its way, for everyone who asked it."""

    question: Question
    shared: bool  # its answer is stored, and given to all who ask
    requests: list[Request] = field(default_factory=list)
    attempt: int = 0
    failures: int = 0
    room: int = 1  # the question's, as it is sent
    held: Tokens | None = None  # against the budget

    def waiting(self) -> float:
        return sum(request.waiting for request in self.requests)

    def is_wanted(self) -> bool:
        return not all(request.withdrawn for request in self.requests)


class Backlog:
    def __init__(self, drop: Callable[[Job], None]) -> None:
        """`drop` hears of each job that nobody wants any more."""
        self._drop = drop
        self._new: list[Job] = []  # the most awaited last, once sorted
        self._is_sorted = True
        self._again: list[tuple[float, int, list[Job]]] = []  # batches that were sent before, by the time they are due
        self._order = count()

    def add(self, job: Job) -> None:
        self._new.append(job)
        self.reorder()

    def add_again(self, jobs: list[Job], due_s: float = 0) -> None:
        if jobs:
            heapq.heappush(self._again, (due_s, next(self._order), jobs))

    def reorder(self) -> None:
        self._is_sorted = False

    def hurry(self) -> None:
        """Makes every batch that waits for a retry due now."""
        self._again = sorted((0.0, order, jobs) for _, order, jobs in self._again)

    @property
    def next_due_s(self) -> float | None:
        return self._again[0][0] if self._again else None

    def take(self, size: int, now_s: float, *, new_first: bool) -> list[Job]:
        """Removes and returns a batch whose jobs are all at one attempt. It is empty if none is due."""
        self.tidy()
        while self._again and self._again[0][0] <= now_s and not (new_first and self._new):
            if jobs := self._wanted(heapq.heappop(self._again)[2]):
                return jobs
        jobs = self._new[: -size - 1 : -1]
        del self._new[-size:]
        return jobs

    def tidy(self) -> None:
        if not self._is_sorted:
            self._new = sorted(self._wanted(self._new), key=Job.waiting)
            self._is_sorted = True

    def clear(self) -> list[Job]:
        jobs = list(self)
        self._new, self._again = [], []
        return jobs

    def __iter__(self) -> Iterator[Job]:
        yield from self._new
        for _, _, jobs in self._again:
            yield from jobs

    def _wanted(self, jobs: list[Job]) -> list[Job]:
        wanted = []
        for job in jobs:
            if job.is_wanted():
                wanted.append(job)
            else:
                self._drop(job)
        return wanted
