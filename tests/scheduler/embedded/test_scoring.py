import json
from itertools import product

import numpy as np
import pytest

from tests.scheduler.embedded.tiny import END, TinyLlama, tokenizer_json
from trafficsim.errors import InputError
from trafficsim.scheduler.embedded import checkpoint, predictor, prefix_files
from trafficsim.scheduler.embedded.weights import quantise
from trafficsim.scheduler.messages import Question

PREFIX = "You drive a car. Stop when the light is red. " * 7  # several passes long
OPTIONS = (" left", " stop", " go", " gap", "左转", "左行")
SITUATIONS = [
    f"The road is {road}. You are {pace}. The light is {light}."
    for road, pace, light in product(["wet", "dry", "narrow"], ["early", "late"], ["red", "green", "out"])
]


def assert_close(reply, likelihoods, tolerance=1e-3):
    """In logarithms, so that unlikely options count too."""
    expected = np.log(likelihoods / likelihoods.sum())
    assert np.log(reply.probabilities) == pytest.approx(expected, abs=tolerance)
    assert sum(reply.probabilities) == pytest.approx(1)


@pytest.mark.slow
@pytest.mark.parametrize(
    "kind",
    [
        {},
        {"number_type": "bfloat16", "tie_word_embeddings": False},
        {"number_type": "float16", "shards": 3, "num_key_value_heads": 4},
        {"model_type": "qwen2", "biases": True, "sliding_window": 16, "use_sliding_window": False},
    ],
    ids=str,
)
async def test_probabilities_agree_with_a_plain_forward_pass(kind, tmp_path, open_model, exact):
    tiny = TinyLlama(tmp_path / "tiny", **kind)
    questions = [Question(prefix, text, OPTIONS) for prefix in (PREFIX, "") for text in SITUATIONS[:2]]
    replies = await open_model(tiny.name).reply(questions, 0)
    for question, reply in zip(questions, replies, strict=True):
        assert_close(reply, tiny.likelihoods(question.prefix + question.text, OPTIONS))


@pytest.mark.parametrize("most_at_8_bits, bits", [(10**6, 8), (1000, 4)])
async def test_int8_arithmetic_stays_close_at_either_width(most_at_8_bits, bits, tiny, open_model, monkeypatch):
    monkeypatch.setattr(checkpoint, "MOST_PARAMETERS_AT_8_BITS", most_at_8_bits)
    model = open_model(tiny.name)
    [reply] = await model.reply([Question(PREFIX, "Now:", tuple("abcdef"))], 0)
    assert f"{bits}-bit" in model.identity
    assert_close(reply, tiny.likelihoods(PREFIX + "Now:", "abcdef"), tolerance=0.1)


def test_quantising_moves_no_weight_by_more_than_a_step():
    matrix = np.random.default_rng(0).normal(size=(3, 64)).astype(np.float32)
    matrix[0] = 0
    codes, scales = quantise(matrix, bits=8)
    errors = (codes - 128.0) * scales[..., None] - matrix.reshape(3, 2, 32)
    assert (np.abs(errors) <= np.abs(scales)[..., None]).all()


@pytest.mark.parametrize("prefix, text", [("It is r", "ed. Turn "), ("Rules.\n\n", "Turn le"), ("Turn ", "")])
async def test_words_that_span_a_boundary_are_tokenised_whole(prefix, text, tiny, open_model, exact):
    options = ("left", "ft", "red")
    [reply] = await open_model(tiny.name).reply([Question(PREFIX + prefix, text, options)], 0)
    assert_close(reply, tiny.likelihoods(PREFIX + prefix + text, options))
    assert reply.prompt_tokens == len(tiny.encode(PREFIX + prefix + text))


async def test_the_reply_is_the_cue_and_the_likeliest_option(tiny, open_model, exact):
    [reply] = await open_model(tiny.name).reply([Question("Go. ", "Now", (" stop", " left"), 0, " do:")], 0)
    assert reply.text == " do: left"  # one token is far likelier than five
    assert (reply.prompt_tokens, reply.completion_tokens) == (len("Go. Now do:"), 1)
    assert_close(reply, tiny.likelihoods("Go. Now do:", (" stop", " left")))


async def test_an_option_that_starts_another_gives_up_that_ones_share(tiny, open_model, exact):
    options = (" left", " left!", " left", "a")
    [reply] = await open_model(tiny.name).reply([Question("", "Turn", options)], 0)
    left, longer, _, other = tiny.likelihoods("Turn", options)
    assert_close(reply, np.array([(left - longer) / 2, longer, (left - longer) / 2, other]))
    assert reply.probabilities[0] == reply.probabilities[2]


async def test_a_lone_option_is_certain_and_costs_no_pass(tiny, open_model, passes):
    [reply] = await open_model(tiny.name).reply([Question(PREFIX, "Now:", (" stop",))], 0)
    assert (reply.text, reply.probabilities, reply.completion_tokens, passes) == (" stop", (1.0,), 5, [])


async def test_a_special_token_in_the_text_stays_text(tiny, open_model):
    [reply] = await open_model(tiny.name).reply([Question("", END, OPTIONS)], 0)
    assert reply.prompt_tokens == len(END)


async def test_a_tokenizer_may_open_a_prompt_with_a_mark_but_not_close_it(tiny, open_model, passes):
    end = tiny.config["vocab_size"] - 1
    mark, text = {"SpecialToken": {"id": END, "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}}
    marks = {
        "type": "TemplateProcessing",
        "single": [mark, text, mark],
        "pair": [text, {"Sequence": {"id": "B", "type_id": 1}}],
        "special_tokens": {END: {"id": END, "ids": [end], "tokens": [END]}},
    }
    (tiny.folder / "tokenizer.json").write_text(json.dumps(tokenizer_json() | {"post_processor": marks}))
    await open_model(tiny.name).reply([Question("", "Go", ("a", "b"))], 0)
    assert passes[0].tokens == [end, *b"Go"]


@pytest.mark.slow
@pytest.mark.parametrize("threads, state_heads", [(1, 2), (2, 4), (8, 1)])
async def test_a_batch_gives_the_same_answers_as_one_by_one(threads, state_heads, tmp_path, open_model):
    tiny = TinyLlama(tmp_path / "tiny", num_key_value_heads=state_heads)
    questions = [Question(prefix, text, OPTIONS) for text in SITUATIONS for prefix in (PREFIX, "Drive on. ")]
    questions += [Question(PREFIX, text, OPTIONS, 5, " So:") for text in SITUATIONS[:4]] + questions[:2]
    together = await open_model(tiny.name, threads=threads).reply(questions, 0)
    model = open_model(tiny.name, threads=threads)
    for question, expected in zip(questions[::-1], together[::-1], strict=True):
        [alone] = await model.reply([question], 0)
        assert alone.text == expected.text
        assert alone.probabilities == pytest.approx(expected.probabilities, rel=1e-6)


async def test_shared_words_are_computed_once_even_between_batches(tiny, open_model, passes):
    model = open_model(tiny.name)
    await model.reply([Question(PREFIX, f"Lamp: {colour}", ("a", "b")) for colour in ("on", "off")], 0)
    assert sum(len(work.tokens) for work in passes) == len(tiny.encode(PREFIX + "Lamp: on")) + len("ff")
    assert sum(len(work.wanted) for work in passes) == 2
    assert max(len(work.tokens) for work in passes) == predictor.PASS_TOKENS
    passes.clear()
    await model.reply([Question(PREFIX, "Lamp: out", ("a", "b"))], 0)
    assert [bytes(work.tokens) for work in passes] == [b"ut"]


async def test_answers_stay_the_same_when_the_caches_overflow(tiny, open_model, monkeypatch, passes):
    texts = [*SITUATIONS[:6], SITUATIONS[0] * 5]
    questions = [Question(prefix, text, OPTIONS, 3) for text in texts for prefix in (PREFIX, "Drive on. ")]
    roomy = await open_model(tiny.name).reply(questions, 0)
    roomy_tokens = sum(len(work.tokens) for work in passes)
    passes.clear()
    monkeypatch.setattr(predictor, "MOST_NODES", 70)
    monkeypatch.setattr(predictor, "PREFIX_BYTES", 1)
    cramped = await open_model(tiny.name).reply(questions, 0)
    assert sum(len(work.tokens) for work in passes) > roomy_tokens
    assert [reply.text for reply in cramped] == [reply.text for reply in roomy]
    assert np.allclose(*([reply.probabilities for reply in replies] for replies in (cramped, roomy)))


async def test_a_long_prefix_is_computed_once_for_all_runs(tiny, open_model, passes, monkeypatch, cache):
    async def tokens_computed(prefix):
        passes.clear()
        replies.append(await open_model(tiny.name).reply([Question(prefix, "Now:", ("a", "b"))], 0))
        return sum(len(work.tokens) for work in passes)

    replies, whole, branch = [], len(tiny.encode(PREFIX + "Now:")), len(tiny.encode(" red. Now:"))
    monkeypatch.setattr(prefix_files, "LEAST_BYTES", 1)
    assert [await tokens_computed(PREFIX) for _ in range(2)] == [whole, branch]
    [file] = cache.glob("models/*/*.prefix")
    file.write_bytes(file.read_bytes()[:-1] + b"x")
    assert await tokens_computed(PREFIX) == whole
    assert replies[0] == replies[1] == replies[2]
    monkeypatch.setattr(prefix_files, "MOST_BYTES", 1.5 * file.stat().st_size)
    assert await tokens_computed("So " + PREFIX) == whole + len("So ")
    assert [other == file for other in cache.glob("models/*/*.prefix")] == [False]


async def test_a_prompt_beyond_the_context_is_refused_with_both_lengths(tiny, open_model):
    model = open_model(tiny.name)
    with pytest.raises(InputError, match=r"3000 tokens is too long .* context is 2048 tokens"):
        await model.reply([Question("x" * 2900, "y" * 100, OPTIONS)], 0)
    assert (await model.reply([Question("", "Go", ("a", "b"))], 0))[0].prompt_tokens == 2


async def test_an_empty_prompt_is_refused(tiny, open_model):
    with pytest.raises(InputError, match="empty prompt"):
        await open_model(tiny.name).reply([Question("", "", ("a", "b"))], 0)
