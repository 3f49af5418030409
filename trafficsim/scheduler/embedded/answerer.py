"""A loaded model, which replies to questions in the thread that calls it."""

from collections.abc import Sequence
from functools import cache, partial

from trafficsim._util.progress import Progress
from trafficsim.scheduler.chat_template import question_without_tokens
from trafficsim.scheduler.embedded.cancellation import CancelToken
from trafficsim.scheduler.embedded.checkpoint import Checkpoint
from trafficsim.scheduler.embedded.loading import load_predictor
from trafficsim.scheduler.embedded.scoring import OptionScores, score
from trafficsim.scheduler.embedded.template import chat_frame
from trafficsim.scheduler.embedded.vocabulary import Vocabulary
from trafficsim.scheduler.embedded.writing import Generation, write
from trafficsim.scheduler.messages import Question, Reply


class Answerer:
    def __init__(self, checkpoint: Checkpoint, threads: int, progress: Progress, stop: CancelToken) -> None:
        self._vocabulary = Vocabulary(checkpoint)
        self._chat_vocabulary, self._chat_frame = self._vocabulary.for_chat(), cache(partial(chat_frame, checkpoint))
        self._predictor = load_predictor(checkpoint, threads, progress, stop)

    def reply(self, questions: Sequence[Question], attempt: int, stop: CancelToken) -> list[Reply]:
        plain = {question: self._plain(question) for question in questions}
        lines = {
            question: Generation(asked, attempt, vocabulary)
            for question, (asked, vocabulary) in plain.items()
            if question.write_tokens > 0 or not question.options
        }
        write(list(lines.values()), self._predictor, stop)
        choices = {
            question: OptionScores(asked, lines[question].words if question in lines else "", vocabulary)
            for question, (asked, vocabulary) in plain.items()
            if question.options
        }
        score(list(choices.values()), self._predictor, stop)
        return [_reply(question, lines.get(question), choices.get(question)) for question in questions]

    def _plain(self, question: Question) -> tuple[Question, Vocabulary]:
        """Returns a question as the text to continue, and the vocabulary to read that with."""
        if question.reply_start is None:
            return question, self._vocabulary
        frame = self._chat_frame(with_system=bool(question.prefix))
        return frame.around(question_without_tokens(question, self._vocabulary.added_tokens)), self._chat_vocabulary


def _reply(question: Question, line: Generation | None, choice: OptionScores | None) -> Reply:
    words, written = (line.words, len(line.tokens)) if line else ("", 0)
    if choice is None:
        assert line
        return Reply(words, None, line.prompt_length, written)
    probabilities = choice.probabilities()
    best = probabilities.index(max(probabilities))
    return Reply(
        text=words + question.option_cue + question.options[best],
        probabilities=probabilities,
        prompt_tokens=(line or choice).prompt_length,
        completion_tokens=written + choice.option_lengths[best],
    )
