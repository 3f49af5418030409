import pytest

from tests.scheduler.embedded.tiny import CONFIG, TinyLlama
from trafficsim.scheduler.embedded import predictor, writing
from trafficsim.scheduler.messages import Question, Reply

END_OF_TEXT = CONFIG["vocab_size"] - 1


@pytest.fixture
def reciting(tmp_path, open_model):
    """Makes a model that continues ":" with the given tokens."""

    def opened(tokens, **changes):
        tiny = TinyLlama(tmp_path / "reciter", tie_word_embeddings=False, **changes)
        tiny.recite([*b":", *tokens])
        return open_model(tiny.name)

    return opened


@pytest.mark.parametrize(
    "tokens, limit, words, written",
    [
        (b" stop\nx", 20, " stop", 5),
        (b" stop\r\nx", 20, " stop", 5),
        ([*b" stop", END_OF_TEXT, *b"x"], 20, " stop", 5),
        (b" stop\n", 3, " st", 3),
        (b"\t\n stop\rx", 20, " stop", 7),
        ("左转\n".encode(), 20, "左转", 6),
        ("左转\n".encode(), 5, "左", 5),
        ([END_OF_TEXT], 20, "", 0),
        (b" stop", 0, "", 0),
    ],
    ids=[
        "line",
        "crlf",
        "end",
        "limit",
        "blank first line",
        "Chinese",
        "cut character",
        "nothing",
        "no room",
    ],
)
async def test_writing_ends_where_it_should(tokens, limit, words, written, reciting):
    replies = await reciting(tokens).reply([Question("Why", ":", write_tokens=limit)], 0)
    assert replies == [Reply(words, None, prompt_tokens=4, completion_tokens=written)]


@pytest.mark.parametrize(
    "tokens, stop, words",
    [
        (b"a\n b\rc#!x", "#!", "a\n b\rc"),
        ([*b"a\nb#c", END_OF_TEXT, *b"x"], "#!", "a\nb#c"),
        ([*b"a\nb", END_OF_TEXT, *b"x"], "", "a\nb"),
    ],
    ids=["stop string", "part of one", "none"],
)
async def test_with_a_stop_string_writing_goes_on_past_line_breaks(tokens, stop, words, reciting):
    [reply] = await reciting(tokens).reply([Question("Why", ":", write_tokens=20, stop=stop)], 0)
    assert reply.text == words


async def test_writing_ends_at_the_configs_end_token(reciting):
    [reply] = await reciting(b" stop", eos_token_id=[ord("o")]).reply([Question("", ":", write_tokens=9)], 0)
    assert reply.text == " st"


async def test_writing_ends_when_the_context_is_full(reciting):
    model = reciting(b" stop", max_position_embeddings=7)
    assert (await model.reply([Question("Why", ":", write_tokens=9)], 0))[0].text == " st"


async def test_words_come_first_then_the_cue_then_the_option(reciting):
    [reply] = await reciting(b"wet\n=b").reply([Question("Why", ":", ("a", "b"), 9, " so=")], 0)
    assert (reply.text, reply.prompt_tokens, reply.completion_tokens) == ("wet so=b", 4, 4)
    assert reply.probabilities == pytest.approx((0, 1), abs=1e-6)


async def test_a_batch_is_written_in_shared_passes(reciting, passes):
    questions = [Question("", f"{driver}:", write_tokens=limit) for driver, limit in zip("ABC", (4, 4, 2), strict=True)]
    replies = await reciting(b"stop\n").reply([*questions, questions[0]], 0)
    assert [reply.text for reply in replies] == ["stop", "stop", "st", "stop"]
    assert [len(work.wanted) for work in passes] == [3, 3, 2, 2]


@pytest.mark.parametrize(
    "text, guess",
    [
        (b"red light, green light, red li", b"ght, g"),
        (b"ab1 cb2 ab", b"1 c"),
        (b"a1a2a", b"2"),
        (b"abc", b""),
        (b"a", b""),
        (b"aaaa", b"a"),
    ],
)
def test_a_draft_follows_the_longest_and_then_the_latest_match(text, guess):
    assert bytes(writing.draft(tuple(text), most=6)) == guess


async def test_words_that_the_prompt_has_are_written_in_few_passes(reciting, passes):
    [reply] = await reciting(b"ABCDEFGHIJKLMNOP\n").reply([Question("", "Say:ABCDEFGHIJxy Say:", write_tokens=20)], 0)
    assert (reply.text, reply.completion_tokens) == ("ABCDEFGHIJKLMNOP", 16)
    # A lone token is passed again with a copy of itself.
    assert [len(work.wanted) for work in passes if len(work.tokens) > 1] == [8, 9, 1, 1, 1, 1, 1, 1]


@pytest.mark.parametrize("attempt", [0, 1])
async def test_drafts_change_no_word(attempt, tiny, open_model, monkeypatch, passes):
    questions = [Question("Go on. " * 9, text, write_tokens=40, stop="") for text in ("Why?", "How?")]
    drafted = await open_model(tiny.name).reply(questions, attempt)
    assert max(len(work.wanted) for work in passes) > len(questions)
    monkeypatch.setattr(writing, "DRAFTED_TOKENS", 0)
    assert await open_model(tiny.name).reply(questions, attempt) == drafted


async def test_lines_that_outgrow_the_tree_are_not_recomputed_at_every_step(reciting, passes, monkeypatch):
    monkeypatch.setattr(predictor, "MOST_NODES", 40)
    questions = [Question("", driver * 50 + ":", write_tokens=20) for driver in "XY"]
    replies = await reciting(b"abcdefghijklmnopqrstuvwxyz").reply(questions, 0)
    assert [reply.text for reply in replies] == ["abcdefghijklmnopqrst"] * 2
    assert sum(len(work.tokens) for work in passes) < 3 * 2 * 70


async def test_asking_again_samples_other_words_but_repeatably(tiny, open_model):
    model = open_model(tiny.name)
    question, other = (Question("", text, write_tokens=12) for text in ("Why?", "How?"))
    texts = [(await model.reply([question], attempt))[0].text for attempt in range(3)]
    assert len(set(texts)) == 3
    assert (await open_model(tiny.name).reply([other, question], 2))[1].text == texts[2]


async def test_each_draw_is_another_sample_but_a_repeatable_one(tiny, open_model):
    model, questions = open_model(tiny.name), [Question("", "Why?", write_tokens=12, draw=draw) for draw in range(3)]
    texts = [reply.text for reply in await model.reply(questions, 0)]
    assert len(set(texts)) == 3
    assert (await model.reply(questions[2:], 0))[0].text == texts[2]
