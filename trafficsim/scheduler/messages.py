"""What goes to a model, and what comes back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

BATCH_SIZE = 32  # for a model that takes batches


@dataclass(frozen=True)
class Question:
    """A text for a model to continue: first with free words, then with one of the options.

    Either step may be absent. Everything here can change the answer, so all of it is in the store's key.
    """

    prefix: str  # the same for many questions, so a model computes it once
    text: str
    options: tuple[str, ...] = ()  # exact continuations, with any leading space
    write_tokens: int = 0  # the most free tokens to write; writing also ends at a line break or the cue
    option_cue: str = ""  # put between the free words and the option


@dataclass(frozen=True)
class Reply:
    """A model's continuation of a question: free words, the cue, then the likeliest option."""

    text: str
    probabilities: tuple[float, ...] | None = None  # of each option, summing to 1
    prompt_tokens: int = 0
    completion_tokens: int = 0


@dataclass(frozen=True)
class Answer:
    """The reply that counts: the first readable one, or the last attempt's."""

    reply: Reply
    readable: bool
    from_store: bool  # an earlier run paid for it


@dataclass(frozen=True)
class Batch:
    number: int
    questions: tuple[Question, ...]
    attempt: int


@dataclass(frozen=True)
class BatchResult:
    number: int
    replies: tuple[Reply, ...] = ()
    error: Exception | None = None  # the model gave no replies


class Model(Protocol):
    """Anything that replies to questions."""

    batch_size: int  # the most questions to give it at once

    @property
    def identity(self) -> str:
        """Changes whenever the model's answers could: name, revision, precision."""

    async def reply(self, questions: Sequence[Question], attempt: int) -> list[Reply]:
        """One reply for each question, in order. `attempt` is above 0 when the last was unreadable."""

    def close(self) -> None:
        """Stop work under way, and free what the model holds."""
