"""Scores how likely each of a question's options is to come next."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from trafficsim.scheduler.embedded.cancellation import CancelToken
from trafficsim.scheduler.embedded.predictor import Context, Predictor
from trafficsim.scheduler.embedded.tree import Tokens
from trafficsim.scheduler.embedded.vocabulary import Vocabulary, shared_length
from trafficsim.scheduler.messages import Question


class OptionScores:
    """The log-likelihoods of a question's options, after the words that were written and the cue."""

    def __init__(self, question: Question, words: str, vocabulary: Vocabulary) -> None:
        text = question.text + words + question.option_cue
        prompt = vocabulary.encode_after(question.prefix, text)
        # An option can merge with the end of the prompt, so each is tokenised together with it.
        wholes = [vocabulary.extend(question.prefix + text, prompt, option) for option in question.options]
        common = shared_length(wholes)  # what comes before is a common factor, which normalising would cancel
        self.prompt_length = len(prompt)
        self.option_lengths = [len(whole) - shared_length([prompt, whole]) for whole in wholes]
        self._stem = vocabulary.context(question.prefix, wholes[0][:common])
        self._endings = [whole[common:] for whole in wholes]
        self.log_likelihoods = dict.fromkeys(self._endings, 0.0)

    def steps(self) -> Iterator[tuple[Tokens, Context, int]]:
        """Yields each token of each option's ending, with the context that it follows."""
        for ending in self.log_likelihoods:
            for index, token in enumerate(ending):
                yield ending, self._stem.then(*ending[:index]), token

    def probabilities(self) -> tuple[float, ...]:
        """Normalises the scores. An option that starts another means "not the longer one"; duplicates share equally."""
        top = max(self.log_likelihoods.values())
        own: dict[Tokens, float] = {}
        for ending in sorted(self.log_likelihoods, key=lambda ending: (-len(ending), ending)):
            longer = sum(share for other, share in own.items() if other[: len(ending)] == ending)
            own[ending] = max(float(np.exp(self.log_likelihoods[ending] - top)) - longer, 0.0)
        total = sum(own.values())
        return tuple(own[ending] / total / self._endings.count(ending) for ending in self._endings)


def score(choices: Sequence[OptionScores], predictor: Predictor, stop: CancelToken) -> None:
    """Fill in the log-likelihoods of all the choices' options."""
    waiting = defaultdict(list)
    for choice in choices:
        for ending, context, token in choice.steps():
            waiting[context].append((choice, ending, token))
    for context, log_probabilities in predictor.predict(waiting, stop):
        for choice, ending, token in waiting[context]:
            choice.log_likelihoods[ending] += float(log_probabilities[token])
