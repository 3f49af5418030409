import asyncio
from contextlib import asynccontextmanager, closing

import pytest

from tests.scripted import ScriptedModel
from trafficsim import TrafficsimError
from trafficsim.scheduler.messages import BATCH_SIZE, Question, Tokens
from trafficsim.scheduler.meter import Budget
from trafficsim.scheduler.queues import InProcessQueue
from trafficsim.scheduler.scheduler import Scheduler
from trafficsim.scheduler.store import Store
from trafficsim.scheduler.worker import serve


def echo(question, attempt):
    return question.text.upper()


def question(text):
    return Question("prefix", str(text))


@asynccontextmanager
async def scheduling(model, path):
    queue, store = InProcessQueue(), path and Store(path, model.identity)
    scheduler = Scheduler(queue, store, lambda question, reply: reply.text != "?", model, Budget(), workers=1)
    tasks = [asyncio.create_task(serve(queue, model)), asyncio.create_task(scheduler.collect())]
    try:
        async with asyncio.timeout(30):
            yield scheduler
    finally:
        for task in tasks:
            task.cancel()
        if store:
            store.close()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "answers.sqlite"


async def test_each_distinct_question_is_asked_once_and_each_asker_gets_its_own_answer(path):
    model = ScriptedModel(echo)
    async with scheduling(model, path) as scheduler:
        first, second = await asyncio.gather(
            scheduler.ask([(question(text), 1) for text in "abab"]),
            scheduler.ask([(question(text), 1) for text in "cb"]),
        )
    assert [answer.reply.text for answer in first + second] == list("ABABCB")
    assert sorted(asked.text for asked in model.asked) == list("abc")
    assert (scheduler.meter.calls, scheduler.meter.tokens) == (3, Tokens(300, 15))


async def test_questions_go_in_batches_with_the_most_awaited_first(path):
    model = ScriptedModel(echo)
    async with scheduling(model, path) as scheduler:
        await scheduler.ask([(question(number), number) for number in range(100)] + [(question(0), 1000)])
    assert [len(batch) for batch in model.batches] == [BATCH_SIZE] * 3 + [4]
    assert [int(asked.text) for asked in model.asked] == [0, *range(99, 0, -1)]


async def test_a_later_run_gets_its_answers_from_the_store(path):
    for from_store in (False, True):
        model = ScriptedModel(echo)
        async with scheduling(model, path) as scheduler:
            (answer,) = await scheduler.ask([(question("a"), 1)])
        assert (answer.reply.text, answer.from_store, len(model.asked)) == ("A", from_store, not from_store)


async def test_without_a_store_every_asker_goes_to_the_model():
    model = ScriptedModel(echo)
    async with scheduling(model, None) as scheduler:
        await scheduler.ask([(question("a"), 1)] * 3)
        await scheduler.ask([(question("a"), 1)])
    assert len(model.asked) == 4


async def test_an_unreadable_reply_is_asked_again_twice_at_most(path):
    model = ScriptedModel(lambda question, attempt: "fine" if attempt == int(question.text) else "?")
    async with scheduling(model, path) as scheduler:
        answers = await scheduler.ask([(question(good_attempt), 1) for good_attempt in range(4)])
    assert [answer.readable for answer in answers] == [True, True, True, False]
    assert (scheduler.meter.calls, scheduler.meter.unreadable_replies) == (1 + 2 + 3 + 3, 6)
    with closing(Store(path, "scripted")) as store:
        assert not store.get(question(3)).readable


async def test_a_failure_to_reach_the_model_is_raised_and_never_stored(path):
    def down(question, attempt):
        raise TrafficsimError("The model is down.")

    model = ScriptedModel(down)
    async with scheduling(model, path) as scheduler:
        with pytest.raises(TrafficsimError, match="is down"):
            await scheduler.ask([(question(number), 1) for number in range(200)])
        model.script = echo
        (answer,) = await scheduler.ask([(question(0), 1)])
    assert (answer.reply.text, answer.from_store) == ("0", False)


async def test_too_few_replies_are_an_error_and_never_somebody_elses_answer(path):
    class Forgetful(ScriptedModel):
        async def reply(self, questions, attempt):
            return (await super().reply(questions, attempt))[1:]

    async with scheduling(Forgetful(echo), path) as scheduler:
        with pytest.raises(TrafficsimError, match="1 replies to 2 questions"):
            await scheduler.ask([(question("a"), 1), (question("b"), 1)])
