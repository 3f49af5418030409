"""The smallest real model, which is downloaded if it isn't in the Hugging Face cache."""

import pytest

from trafficsim.scheduler.embedded import avx2
from trafficsim.scheduler.embedded.model import EmbeddedModel
from trafficsim.scheduler.messages import Question

pytestmark = pytest.mark.slow

EXAMPLES = """What a careful driver does.

The route turns left. Action: left
The route goes forward. Action: forward
The route turns right. Action: right
The light is red. Action: stop
"""
ACTIONS = (" forward", " left", " right", " stop", " change left", " change right")


@pytest.fixture(scope="module")
def smollm2():
    model = EmbeddedModel("HuggingFaceTB/SmolLM2-135M-Instruct")
    yield model
    model.close()


async def test_it_follows_its_examples_alone_or_in_a_batch(smollm2):
    situations = ["The route now turns right.", "The route now turns left.", "The next light is red."]
    questions = [Question(EXAMPLES, text, ACTIONS, option_cue=" Action:") for text in situations]
    replies = await smollm2.reply(questions, 0)
    assert [reply.text for reply in replies] == [" Action: right", " Action: left", " Action: stop"]
    for question, reply in zip(questions, replies, strict=True):
        assert (await smollm2.reply([question], 0))[0].probabilities == pytest.approx(reply.probabilities)


async def test_it_chooses_among_chinese_options_that_start_alike(smollm2):
    examples = "路线:向左变道 动作:向左变道\n路线:直行 动作:直行\n路线:向右变道 动作:向右变道\n"
    options = ("直行", "左转", "向左变道", "向右变道")
    replies = await smollm2.reply([Question(examples, f"路线:{way} 动作:", options) for way in options], 0)
    assert tuple(reply.text for reply in replies) == options


async def test_it_writes_one_line(smollm2):
    capitals = "The capital of Italy is Rome.\nThe capital of Spain is Madrid.\n"
    questions = [Question(capitals, f"The capital of {land} is", write_tokens=16) for land in ("France", "Japan")]
    replies = await smollm2.reply(questions, 0)
    assert [(reply.text, reply.completion_tokens) for reply in replies] == [(" Paris.", 2), (" Tokyo.", 2)]


async def test_words_end_where_it_writes_the_cue_itself(smollm2):
    examples = "Red. Reason: It is red. Action: stop.\nGreen. Reason: It is green. Action: forward.\n" * 2
    (reply,) = await smollm2.reply([Question(examples, "Green. Reason:", ACTIONS, 24, " Action:")], 0)
    assert reply.text in {f" It is green. Action:{action}" for action in ACTIONS}


@pytest.mark.skipif(not avx2.suits_cpu(), reason="onnxruntime runs every model on this CPU")
async def test_our_kernels_and_onnxruntime_give_it_the_same_bits(smollm2, open_model, monkeypatch, passes):
    questions = [Question(EXAMPLES, f"The {sign} is red.", ACTIONS, 4, " Action:") for sign in ("light", "next car")]
    own = await smollm2.reply(questions, 0)
    assert not passes
    monkeypatch.setattr(avx2, "suits_cpu", lambda: False)
    assert await open_model(smollm2.name).reply(questions, 0) == own
