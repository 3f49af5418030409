import asyncio
import threading

import numpy as np
import pytest

from tests.scheduler.embedded.record_transformers import ARCHITECTURES
from tests.scheduler.embedded.tiny import TinyLlama
from trafficsim._util.progress import silent
from trafficsim.scheduler.embedded import avx2, checkpoint
from trafficsim.scheduler.embedded.avx2 import rows, steps
from trafficsim.scheduler.embedded.cancellation import Cancelled, CancelToken
from trafficsim.scheduler.messages import Question

pytestmark = pytest.mark.skipif(not avx2.cpu_features() >= {"avx2", "fma"}, reason="needs a CPU with AVX2")
IS_CHOSEN_HERE = avx2.suits_cpu()
SIZES = {"hidden_size": 128, "intermediate_size": 640}  # more than one stretch of pairs
PREFIX, OPTIONS = "You drive a car. Stop when the light is red. ", (" left", " stop", " go", "左转")


@pytest.fixture(autouse=True)
def on_any_cpu_that_can(monkeypatch):
    monkeypatch.setattr(avx2, "suits_cpu", lambda: True)


def questions(repeats):
    """Their passes have every height of tile, and the prefixes end anywhere in a strip."""
    chosen = [Question(PREFIX * repeats, f"{number}" + "x" * number, OPTIONS) for number in range(12)]
    return [*chosen, Question("", "Go", OPTIONS), Question("Drive on. ", PREFIX * 4, OPTIONS, write_tokens=6)]


@pytest.mark.skipif(not IS_CHOSEN_HERE, reason="onnxruntime rounds differently on this CPU")
@pytest.mark.parametrize(
    "kind, repeats",
    [
        *((kind, 4) for kind in ARCHITECTURES.values()),
        ({"num_key_value_heads": 4, "number_type": "bfloat16", "tie_word_embeddings": False}, 30),
        ({"num_key_value_heads": 1, "number_type": "float16"}, 1),
    ],
    ids=str,
)
async def test_it_gives_the_same_bits_as_onnxruntime(kind, repeats, tmp_path, open_model, monkeypatch, passes):
    async def one_by_one():
        model = open_model(tiny.name, threads=1)
        return [await model.reply([question], 0) for question in questions(repeats)]

    tiny = TinyLlama(tmp_path / "tiny", **SIZES, **kind)
    own = await one_by_one()
    assert not passes
    monkeypatch.setattr(avx2, "suits_cpu", lambda: False)
    assert await one_by_one() == own
    assert passes


async def test_it_stays_close_to_a_plain_forward_pass(tmp_path, open_model, passes):
    tiny = TinyLlama(tmp_path / "tiny", intermediate_size=128)
    [reply] = await open_model(tiny.name).reply([Question(PREFIX * 4, "Now:", tuple("abcdef"))], 0)
    likelihoods = tiny.likelihoods(PREFIX * 4 + "Now:", "abcdef")
    assert np.log(reply.probabilities) == pytest.approx(np.log(likelihoods / likelihoods.sum()), abs=0.1)
    assert not passes


@pytest.mark.parametrize("threads", [1, 3, 8])
async def test_neither_threads_nor_batches_change_an_answer(threads, tmp_path, open_model):
    tiny = TinyLlama(tmp_path / "tiny", **SIZES)
    alone = open_model(tiny.name, threads=1)
    expected = [(await alone.reply([question], 0))[0] for question in questions(4)]
    assert await open_model(tiny.name, threads=threads).reply(questions(4), 0) == expected


def test_other_sizes_and_four_bits_are_left_to_onnxruntime(tmp_path, monkeypatch):
    even, odd = (TinyLlama(tmp_path / str(width), intermediate_size=width) for width in (128, 80))
    assert [avx2.suits(checkpoint.locate(each.name, silent)) for each in (even, odd)] == [True, False]
    monkeypatch.setattr(checkpoint, "MOST_PARAMETERS_AT_8_BITS", 1000)
    assert not avx2.suits(checkpoint.locate(even.name, silent))


@pytest.mark.parametrize("threads", [1, 3])
async def test_cancelled_steps_stop_between_two_steps_and_then_touch_nothing(threads):
    totals, ones, stop = np.zeros((64, 8192), np.float32), np.ones((64, 8192), np.float32), CancelToken()
    add_one = rows.add_row, len(totals), (totals.ctypes.data, ones.ctypes.data, ones.shape[1])

    def cancel_once_begun():
        while not totals[0, 0]:
            threading.Event().wait(0.001)
        stop.request()

    running = asyncio.to_thread(steps.StepRunner(threads).run, [add_one] * 20_000, 0, stop)
    with pytest.raises(Cancelled):
        await asyncio.gather(running, asyncio.to_thread(cancel_once_begun))
    [count] = np.unique(totals)
    assert 0 < count < 20_000
