"""Batches go from the scheduler to workers, and results come back."""

import asyncio
from typing import Protocol

from trafficsim.scheduler.messages import Batch, BatchResult


class Queue(Protocol):
    async def put_batch(self, batch: Batch) -> None: ...

    async def take_batch(self) -> Batch: ...

    async def put_result(self, result: BatchResult) -> None: ...

    async def take_result(self) -> BatchResult: ...


class InProcessQueue:
    def __init__(self) -> None:
        self._batches: asyncio.Queue[Batch] = asyncio.Queue()
        self._results: asyncio.Queue[BatchResult] = asyncio.Queue()

    async def put_batch(self, batch: Batch) -> None:
        await self._batches.put(batch)

    async def take_batch(self) -> Batch:
        return await self._batches.get()

    async def put_result(self, result: BatchResult) -> None:
        await self._results.put(result)

    async def take_result(self) -> BatchResult:
        return await self._results.get()
