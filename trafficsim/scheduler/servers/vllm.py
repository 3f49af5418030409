"""vLLM: a batch goes in one request, as plain text, and the reply is held to the options."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

from trafficsim.scheduler.messages import Question, Reply, Tokens
from trafficsim.scheduler.servers.endpoint import Endpoint, ServerModel, token_counts

TokenIds = tuple[int, ...]


class Fork(NamedTuple):
    """A place where options that began alike part ways."""

    text: str  # what they have in common
    options_by_token: dict[int, list[int]]


@dataclass
class _Draft:
    prompt: str
    text: str = ""
    probabilities: list[float] | None = None
    prompt_tokens: int = 0
    completion_tokens: int = 0


class VllmModel(ServerModel):
    chooses = True

    def __init__(self, endpoint: Endpoint, key: str | None) -> None:
        super().__init__(endpoint, key)
        self.batch_size = endpoint.batch_size
        self._forks: dict[tuple[str, ...], list[Fork] | None] = {}  # None where probabilities can't be had

    def most_tokens(self, question: Question) -> Tokens:
        """A pass to write and one for each fork. Until those are known: as many as can be, and one to fall back on."""
        known = question.options in self._forks
        choosing = len(self._forks[question.options] or ()) + 1 if known else len(question.options)
        return question.most_tokens() * (bool(question.write_tokens) + choosing)

    def likely_tokens(self, question: Question) -> Tokens:
        first_words = [option.split()[0] for option in question.options]
        forks = bool(first_words) + len({word for word in first_words if first_words.count(word) > 1})
        one_pass = question.likely_tokens()
        return Tokens(one_pass.prompt * (bool(question.write_tokens) + forks), one_pass.completion + max(forks - 1, 0))

    async def reply(self, questions: Sequence[Question], attempt: int) -> list[Reply]:
        def form(question: Question) -> tuple[tuple[str, ...], int, str]:
            return question.options, question.write_tokens, question.option_cue

        drafts = {question: _Draft(question.prefix + question.text) for question in questions}
        # One constraint holds for a whole request.
        for (options, write_tokens, cue), alike in groupby(sorted(drafts, key=form), key=form):
            group = [drafts[question] for question in alike]
            if write_tokens:
                await self._write(group, write_tokens, cue, attempt)
            if options:
                await self._choose(group, options, cue)
        return [
            Reply(
                draft.text,
                (draft.probabilities and tuple(draft.probabilities)) or None,
                draft.prompt_tokens,
                draft.completion_tokens,
            )
            for draft in map(drafts.__getitem__, questions)
        ]

    async def _write(self, drafts: list[_Draft], tokens: int, cue: str, attempt: int) -> None:
        stops = ["\n", cue.strip()] if cue.strip() else ["\n"]
        choices = await self._complete(drafts, "", max_tokens=tokens, stop=stops, **self._sampling(attempt))
        for draft, choice in zip(drafts, choices, strict=True):
            draft.text = choice["text"].rstrip()

    async def _choose(self, drafts: list[_Draft], options: tuple[str, ...], cue: str) -> None:
        for draft in drafts:
            draft.text += cue
        if options not in self._forks:
            self._forks[options] = await self._find_forks(drafts[0].prompt + drafts[0].text, options)
        forks = self._forks[options]
        if forks and await self._weigh(drafts, options, forks):
            return
        self._forks[options] = None
        longest = max(len(option.encode()) for option in options) + 1
        constraint = {"structured_outputs": {"choice": list(options)}, "max_tokens": longest, "temperature": 0}
        # An older server ignores the constraint, so this text is read like any free text.
        for draft, choice in zip(drafts, await self._complete(drafts, "", **constraint), strict=True):
            draft.text += choice["text"]

    async def _weigh(self, drafts: list[_Draft], options: tuple[str, ...], forks: list[Fork]) -> bool:
        """An option's probability is the product of its shares at each fork. False if the server won't tell."""
        weights = [[1.0] * len(options) for _ in drafts]
        for fork in forks:
            tokens = list(fork.options_by_token)
            wanted = {"allowed_token_ids": tokens, "logprob_token_ids": tokens, "logprobs": len(tokens)}
            choices = await self._complete(
                drafts, fork.text, max_tokens=1, temperature=0, return_tokens_as_token_ids=True, **wanted
            )
            names = [f"token_id:{token}" for token in tokens]
            for own, choice in zip(weights, choices, strict=True):
                shares = _shares(choice, names)
                if shares is None:
                    return False
                for token, share in zip(tokens, shares, strict=True):
                    for option in fork.options_by_token[token]:
                        own[option] *= share
        for draft, own in zip(drafts, weights, strict=True):
            draft.probabilities = own
            draft.text += options[own.index(max(own))]
        return True

    async def _find_forks(self, prompt: str, options: tuple[str, ...]) -> list[Fork] | None:
        """None if an option runs into the prompt's last token, starts another, or forks inside a character."""
        before = await self._tokens(prompt)
        wholes = [await self._tokens(prompt + option) for option in options]
        if any(whole[: len(before)] != before for whole in wholes):
            return None
        branches: dict[TokenIds, dict[int, list[int]]] = {}
        endings = [whole[len(before) :] for whole in wholes]
        for option, tokens in enumerate(endings):
            for depth, token in enumerate(tokens):
                branches.setdefault(tokens[:depth], {}).setdefault(token, []).append(option)
        if any(tokens in branches for tokens in endings):
            return None
        forks = []
        for shared, options_by_token in branches.items():
            if len(options_by_token) > 1:
                text = (
                    await self._spelling(prompt, before + shared, options[min(options_by_token.values())[0]])
                    if shared
                    else ""
                )
                if text is None:
                    return None
                forks.append(Fork(text, options_by_token))
        return forks

    async def _spelling(self, prompt: str, tokens: TokenIds, option: str) -> str | None:
        """The start of the option that, after the prompt, gives exactly these tokens."""
        for length in range(len(option) - 1, 0, -1):
            if await self._tokens(prompt + option[:length]) == tokens:
                return option[:length]
        return None

    async def _tokens(self, text: str) -> TokenIds:
        url, body = f"{self.endpoint.url.removesuffix('/v1')}/tokenize", {"model": self.endpoint.model, "prompt": text}
        return await self._client.call(url, body, lambda reply: tuple(map(int, reply["tokens"])))

    async def _complete(self, drafts: list[_Draft], ending: str, **fields: Any) -> list[Any]:
        """A choice for each draft, in order. The server counts tokens for the whole request, so they are shared out."""

        def read(reply: Any) -> tuple[list[Any], tuple[int, int]]:
            choices = sorted(reply["choices"], key=lambda choice: choice["index"])
            whole = [choice["index"] for choice in choices] == list(range(len(drafts)))
            if not whole or not all(isinstance(choice["text"], str) for choice in choices):
                raise ValueError
            return choices, token_counts(reply)

        prompts = [draft.prompt + draft.text + ending for draft in drafts]
        body = {"model": self.endpoint.model, "prompt": prompts, **fields, **self.endpoint.extra}
        choices, (prompt_tokens, completion_tokens) = await self._client.call(
            f"{self.endpoint.url}/completions", body, read
        )
        for index, draft in enumerate(drafts):
            draft.prompt_tokens += (prompt_tokens + index) // len(drafts)
            draft.completion_tokens += (completion_tokens + index) // len(drafts)
        return choices


def _shares(choice: Any, names: list[str]) -> list[float] | None:
    """The tokens' probabilities among themselves, or None if any is missing."""
    try:
        top = choice["logprobs"]["top_logprobs"][0]
        logs = [float(top[name]) for name in names]
    except (LookupError, TypeError, ValueError):
        return None
    highest = max(logs)
    weights = [math.exp(log - highest) for log in logs]
    total = sum(weights)
    return [weight / total for weight in weights] if math.isfinite(total) else None
