"""A scheduler and its workers on an event loop of their own, for callers that aren't async."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path

from trafficsim.scheduler.messages import Answer, Model, Question, Reply
from trafficsim.scheduler.meter import Budget
from trafficsim.scheduler.queues import InProcessQueue
from trafficsim.scheduler.scheduler import Scheduler
from trafficsim.scheduler.store import Store
from trafficsim.scheduler.worker import serve


class Service:
    """Having its own loop, it works the same in a script, a notebook or another program's loop.

    Whoever made the model closes it.
    """

    def __init__(
        self,
        model: Model,
        store: Path | None,
        is_readable: Callable[[Question, Reply], bool],
        budget: Budget,
        workers: int,
    ) -> None:
        self.model = model
        self._store = Store(store, model.identity) if store else None
        self._queue = InProcessQueue()
        self.scheduler = Scheduler(self._queue, self._store, is_readable, model, budget, workers)
        self._loop = asyncio.new_event_loop()
        self._closing = asyncio.Event()
        self._thread = threading.Thread(target=self._run, name="trafficsim-scheduler", daemon=True)
        self._thread.start()

    def submit(self, questions: Sequence[tuple[Question, int]], *, afresh: bool = False) -> Future[list[Answer]]:
        return asyncio.run_coroutine_threadsafe(self.scheduler.ask(questions, afresh=afresh), self._loop)

    def close(self) -> None:
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._closing.set)
            self._thread.join()
        if self._store:
            self._store.close()

    def _run(self) -> None:
        # On leaving, the runner cancels every task that is left.
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve_until_closed())

    async def _serve_until_closed(self) -> None:
        workers = [serve(self._queue, self.model) for _ in range(self.scheduler.workers)]
        tasks = [asyncio.create_task(work) for work in (*workers, self.scheduler.collect())]
        await self._closing.wait()
        for task in tasks:
            task.cancel()
