"""Converts between text and tokens."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from trafficsim.errors import InputError
from trafficsim.scheduler.embedded.checkpoint import Checkpoint
from trafficsim.scheduler.embedded.config import unusable
from trafficsim.scheduler.embedded.predictor import Context
from trafficsim.scheduler.embedded.tree import Tokens
from trafficsim.scheduler.faults import Rejected

LOOSE_TOKENS = 4  # at the end of a prefix, which may merge with the text and so go into the branch
TAIL_CHARACTERS, AGREEING_TOKENS = 100, 8  # see `Vocabulary.extend`
KEPT_PREFIXES = 16
CUT_CHARACTER = "\N{REPLACEMENT CHARACTER}"


class _PromptTooLong(InputError, Rejected):
    pass


class Vocabulary:
    def __init__(self, checkpoint: Checkpoint) -> None:
        self._name = checkpoint.name
        self.context_length = checkpoint.config.max_position_embeddings
        try:
            self._tokenizer = load_tokenizer(checkpoint.tokenizer_file)
        except Exception as error:  # the library raises nothing narrower
            raise unusable(self._name, f"{checkpoint.tokenizer_file} is cut off or damaged ({error})") from error
        if self._tokenizer.get_vocab_size() > checkpoint.config.vocab_size:
            raise unusable(self._name, "tokenizer.json has more tokens than the weights have")
        special = [number for number, token in self._tokenizer.added_tokens.items() if token.special]
        self.end_tokens = frozenset(special + checkpoint.config.end_tokens)
        self.added_tokens = [token.content for token in self._tokenizer.added_tokens.values()]
        self._has_markup, self._prefixes = False, dict[str, Tokens]()
        self._letter = self._plain("a")
        # A tokenizer may put special tokens around a text. We want those that open it, and not those that close it.
        with_specials = self._tokenizer.encode("a", padding=None, truncation=None).ids
        self._start_tokens = tuple(with_specials[: with_specials.index(self._letter[0])])

    def for_chat(self) -> "Vocabulary":
        """Returns one that reads special tokens as such and adds none, since a chat template writes them all."""
        chat = copy.copy(self)
        chat._has_markup, chat._start_tokens, chat._prefixes = True, (), {}
        return chat

    def encode(self, text: str) -> Tokens:
        """Returns the tokens of a whole prompt, which must fit in the model's context."""
        return self._fitting(self._start_tokens + self._plain(text))

    def encode_after(self, prefix: str, text: str) -> Tokens:
        """Returns `encode(prefix + text)`, sooner if the prefix is known."""
        return self.extend(prefix, self._prefix_tokens(prefix), text)

    def extend(self, text: str, tokens: Tokens, more: str) -> Tokens:
        """Returns `encode(text + more)`, given the tokens of `text`.

        More words change only a text's last tokens, so this reads its tail again, with and without them. That holds if
        the tail by itself is split as the text is, from well before the change. If not, the whole is read.
        """
        if len(text) > TAIL_CHARACTERS:
            before, after = (self._plain(text[-TAIL_CHARACTERS:] + each) for each in ("", more))
            same = shared_length([before, after])
            if (
                same >= AGREEING_TOKENS
                and tokens[same - AGREEING_TOKENS - len(before) :] == before[same - AGREEING_TOKENS :]
            ):
                return self._fitting(tokens[: len(tokens) - len(before) + same] + after[same:])
        return self.encode(text + more)

    def _prefix_tokens(self, prefix: str) -> Tokens:
        if prefix not in self._prefixes:
            if len(self._prefixes) == KEPT_PREFIXES:
                self._prefixes.clear()
            self._prefixes[prefix] = self._start_tokens + self._plain(prefix)
        return self._prefixes[prefix]

    def _fitting(self, tokens: Tokens) -> Tokens:
        if len(tokens) > self.context_length:
            raise _PromptTooLong(
                f"A prompt of {len(tokens)} tokens is too long for the model {self._name}, "
                f"whose context is {self.context_length} tokens."
            )
        return tokens

    def context(self, prefix: str, tokens: Tokens) -> Context:
        """Splits the tokens of a text that starts with `prefix` into the shared prefix and a branch."""
        if not tokens:
            raise InputError(f"The model {self._name} can't continue an empty prompt.")
        split = shared_length([self._prefix_tokens(prefix)[:-LOOSE_TOKENS], tokens[:-1]])
        return Context(tokens[:split], tokens[split:])

    def decode(self, tokens: Tokens) -> str:
        """Returns the text of a continuation, less a last character whose bytes aren't all there."""
        # Some tokenizers drop the space that starts a text, so these tokens mustn't be the start.
        text: str = self._tokenizer.decode(self._letter + tokens)
        return text.removeprefix(self._tokenizer.decode(self._letter)).rstrip(CUT_CHARACTER)

    def _plain(self, text: str) -> Tokens:
        encoding = self._tokenizer.encode(
            text, add_special_tokens=False, encode_special_tokens=not self._has_markup, padding=None, truncation=None
        )
        return tuple(encoding.ids)


def shared_length(sequences: Sequence[Tokens]) -> int:
    """Returns the length of the sequences' common prefix."""
    first, last = min(sequences), max(sequences)  # the others sort between these, so agree wherever they do
    return next((index for index, token in enumerate(first) if token != last[index]), len(first))


def load_tokenizer(file: Path) -> Any:
    """Loads with either API: `tokenizers` 1.0 changed it, and an environment with vLLM has an older release."""
    tokenizer = Tokenizer.from_file(str(file))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else _OldTokenizerAdapter(tokenizer)


class _OldTokenizerAdapter:
    """Gives an older tokenizer as much of the newer API as we use."""

    def __init__(self, tokenizer: Any) -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        self._tokenizer, self.added_tokens = tokenizer, tokenizer.get_added_tokens_decoder()
        self.get_vocab_size, self.decode = tokenizer.get_vocab_size, tokenizer.decode

    def encode(
        self, text: str, *, add_special_tokens: bool = True, encode_special_tokens: bool = False, **unused: None
    ) -> Any:
        self._tokenizer.encode_special_tokens = encode_special_tokens
        return self._tokenizer.encode(text, add_special_tokens=add_special_tokens)
