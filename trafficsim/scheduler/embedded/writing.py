"""Generates one line of free text after each question, a token at a time for all of them together."""

import hashlib
import re
from collections.abc import Iterator, Sequence

import numpy as np

from trafficsim.scheduler.embedded.cancellation import CancelToken
from trafficsim.scheduler.embedded.passes import Floats
from trafficsim.scheduler.embedded.predictor import Context, Predictor
from trafficsim.scheduler.embedded.tree import Tokens
from trafficsim.scheduler.embedded.vocabulary import Vocabulary
from trafficsim.scheduler.messages import Question

RETRY_TEMPERATURE = 0.7
DRAFTED_TOKENS = 9  # the most in a pass that has drafts
LONGEST_MATCH = 32  # tokens
FIRST_LINE = re.compile(r"(?:\s*[\r\n])?(?P<words>[^\r\n]*)(?P<rest>.*)", re.DOTALL)  # after any blank ones


class Generation:
    """The line being generated after one question."""

    def __init__(self, question: Question, attempt: int, vocabulary: Vocabulary) -> None:
        prompt = vocabulary.encode_after(question.prefix, question.text)
        self.context = vocabulary.context(question.prefix, prompt)
        self.prompt_length = len(prompt)
        self.limit = min(question.write_tokens, vocabulary.context_length - len(prompt))
        self.tokens: Tokens = ()
        self.words = ""
        self.finished = self.limit <= 0
        self._vocabulary, self._cue, self._stop = vocabulary, question.option_cue, question.stop
        self._random = _seeded(question, attempt) if attempt or question.draw else None

    def likely_contexts(self, most_drafted: int) -> list[Context]:
        """Returns its context, and those that would follow if its draft were right."""
        most_drafted = min(most_drafted, self.limit - len(self.tokens) - 1)
        guess = draft(self.context.prefix + self.context.branch, most_drafted) if most_drafted > 0 else ()
        return [self.context.then(*guess[:length]) for length in range(len(guess) + 1)]

    def advance(self, log_probabilities: Floats) -> None:
        token = self._pick(log_probabilities)
        if token in self._vocabulary.end_tokens:
            self.finished = True
            return
        words, rest = self._split(self._vocabulary.decode((*self.tokens, token)))
        if not rest or words != self.words:  # a bare line break isn't part of the line
            self.tokens += (token,)
        self.words = words
        self.context = self.context.then(token)
        self.finished = bool(rest) or len(self.tokens) == self.limit
        if self._cue.strip() and self._cue.strip() in self.words:  # it has gone on to the choice by itself
            self.words, self.finished = self.words.partition(self._cue.strip())[0].rstrip(), True

    def _split(self, text: str) -> tuple[str, str]:
        """Returns the words, and whatever follows their end: a line break, or the stop string."""
        if self._stop is None:
            line = FIRST_LINE.match(text)
            assert line  # the pattern matches any text
            return line["words"], line["rest"]
        words, stop, _ = text.partition(self._stop) if self._stop else (text, "", "")
        return words, stop

    def _pick(self, log_probabilities: Floats) -> int:
        if self._random is None:
            return int(log_probabilities.argmax())
        # The largest after adding Gumbel noise is a draw from the distribution.
        noise = self._random.gumbel(size=len(log_probabilities))
        return int((log_probabilities / RETRY_TEMPERATURE + noise).argmax())


def write(lines: Sequence[Generation], predictor: Predictor, stop: CancelToken) -> None:
    """Advance the lines until all are finished.

    A pass over a few tokens takes little longer than over one, since both read all the weights. So when few lines are
    left, it also predicts after a draft of their next tokens. A line goes as far as its draft was right.
    """
    for group in _groups(lines, predictor.capacity):
        while unfinished := [line for line in group if not line.finished]:
            room = max(DRAFTED_TOKENS // len(unfinished) - 1, 0)
            contexts = [context for line in unfinished for context in line.likely_contexts(room)]
            for predicted, log_probabilities in predictor.predict(contexts, stop):
                for line in unfinished:
                    if line.context == predicted and not line.finished:
                        line.advance(log_probabilities)


def draft(tokens: Tokens, most: int) -> Tokens:
    """Guesses that the text goes on as it did where it last ended most alike. A longer match earns a longer guess."""
    text, matched = np.array(tokens), 0
    ends = np.arange(len(text) - 1)
    while matched < min(LONGEST_MATCH, len(text)):
        longer = ends[(ends >= matched) & (text[ends - matched] == text[-1 - matched])]
        if not len(longer):
            break
        ends, matched = longer, matched + 1
    return tokens[ends[-1] + 1 :][: min(most, 2 * matched - 1)] if matched else ()


def _groups(lines: Sequence[Generation], capacity: int) -> Iterator[list[Generation]]:
    """Yields groups of lines whose states the predictor can hold together, so that no step evicts the last."""
    group: list[Generation] = []
    nodes = 0
    for line in sorted(lines, key=lambda line: line.context):
        needed = len(line.context.branch) + line.limit
        if group and (nodes + needed > capacity or line.context.prefix != group[0].context.prefix):
            yield group
            group, nodes = [], 0
        group.append(line)
        nodes += needed
    yield group


def _seeded(question: Question, attempt: int) -> np.random.Generator:
    draw = [question.draw] if question.draw else []
    digest = hashlib.sha256(repr((tuple(question)[:5], attempt, *draw)).encode()).digest()
    return np.random.default_rng(int.from_bytes(digest))
