"""Takes batches from a queue to a model."""

from trafficsim.errors import TrafficsimError
from trafficsim.scheduler.messages import BatchResult, Model
from trafficsim.scheduler.queues import Queue


async def serve(queue: Queue, model: Model) -> None:
    """Until cancelled. Every batch gets a result, so that nobody waits for ever."""
    while True:
        batch = await queue.take_batch()
        try:
            replies = await model.reply(batch.questions, batch.attempt)
            if len(replies) != len(batch.questions):
                raise TrafficsimError(f"The model gave {len(replies)} replies to {len(batch.questions)} questions.")
            result = BatchResult(batch.number, tuple(replies))
        except Exception as error:
            result = BatchResult(batch.number, error=error)
        await queue.put_result(result)
