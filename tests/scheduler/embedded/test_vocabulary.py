import random

import pytest

from trafficsim._util.progress import silent
from trafficsim.scheduler.embedded.checkpoint import locate
from trafficsim.scheduler.embedded.vocabulary import Vocabulary

PIECES = [
    "left",
    " left",
    " le",
    "ft",
    "red",
    " ",
    " " * 130,
    "\n",
    "\n" * 101,
    "7",
    "12" * 60,
    "左",
    "'s",
    ". ",
    "a" * 99,
]


@pytest.mark.parametrize("name", [None, pytest.param("HuggingFaceTB/SmolLM2-135M-Instruct", marks=pytest.mark.slow)])
def test_a_text_has_the_same_tokens_whether_or_not_its_start_is_known(name, tiny):
    vocabulary, draws = Vocabulary(locate(name or tiny.name, silent)), random.Random(0)
    for _ in range(1000):
        start, more = ("".join(draws.choices(PIECES, k=draws.randrange(most))) for most in (12, 4))
        assert vocabulary.encode_after(start, more) == vocabulary.encode(start + more)


def test_a_known_start_is_not_read_again(tiny, monkeypatch):
    vocabulary, start, read = Vocabulary(locate(tiny.name, silent)), "Stop at red. " * 100, []
    vocabulary.encode_after(start, "Go")
    plain = vocabulary._plain
    monkeypatch.setattr(vocabulary, "_plain", lambda text: read.append(text) or plain(text))
    assert vocabulary.encode_after(start, "left") == tuple(tiny.encode(start + "left"))
    assert 0 < sum(map(len, read)) < len(start) / 4
