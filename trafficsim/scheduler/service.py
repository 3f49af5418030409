"""A scheduler on an event loop of its own, for callers that aren't async."""

import asyncio
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from queue import Empty
from weakref import WeakKeyDictionary

from trafficsim.scheduler.backlog import Inbox, News, Outcome, Request
from trafficsim.scheduler.messages import Terms
from trafficsim.scheduler.meter import Budget
from trafficsim.scheduler.queues import Queue
from trafficsim.scheduler.scheduler import Scheduler
from trafficsim.scheduler.store import Store
from trafficsim.scheduler.tasks import together


class Service:
    """Having its own loop, it works the same in a script, a notebook or another program's loop."""

    def __init__(self, model: Terms, queue: Queue, store: Path | None, budget: Budget) -> None:
        self._store = Store(store, model.identity, getattr(model, "template_digest", "")) if store else None
        self._inboxes = WeakKeyDictionary[Request, Inbox]()
        self._untold: dict[Inbox, News] = {}
        self.scheduler = Scheduler(queue, self._store, model, budget, self._tell)
        self._posted: asyncio.Queue[Sequence[Request]] = asyncio.Queue()
        self._failure: Exception | None = None
        self._loop = asyncio.new_event_loop()
        self._closing = asyncio.Event()
        self._thread = threading.Thread(target=self._run, name="trafficsim-scheduler", daemon=True)
        self._thread.start()

    def has_answers(self) -> bool:
        return bool(self._store and self._store.has_answers())

    def post(self, requests: Sequence[Request], inbox: Inbox) -> None:
        self._inboxes.update(dict.fromkeys(requests, inbox))
        self._loop.call_soon_threadsafe(self._posted.put_nowait, requests)

    def news(self, inbox: Inbox, wait_s: float = 0) -> News:
        """The outcomes since the last call. It waits this long for the first."""
        if self._failure:
            raise self._failure
        news = []
        with suppress(Empty):
            news += inbox.get(timeout=wait_s)
            while True:
                news += inbox.get_nowait()
        return news

    def close(self) -> None:
        if self._thread.is_alive():
            self._loop.call_soon_threadsafe(self._closing.set)
            self._thread.join()
        if self._store:
            self._store.close()

    def _tell(self, request: Request, outcome: Outcome) -> None:
        """A batch's outcomes go together, since waking another thread is slow."""
        if not self._untold:
            self._loop.call_soon(self._pass_on)
        self._untold.setdefault(self._inboxes[request], []).append((request, outcome))

    def _pass_on(self) -> None:
        for inbox, news in self._untold.items():
            inbox.put(news)
        self._untold = {}

    def _run(self) -> None:
        # On leaving, the runner cancels every task that is left.
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            try:
                runner.run(together(self._closing.wait(), self.scheduler.run(), self._submit()))
            except Exception as error:
                self._failure = error
                runner.run(self._closing.wait())

    async def _submit(self) -> None:
        while True:
            self.scheduler.submit(await self._posted.get())
