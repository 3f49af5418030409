"""How a user names situations: as the product shows one, by some of their facts, or by some of their words."""

import re
from collections.abc import Callable, Collection
from functools import cache, cached_property

from trafficsim.engine.perception.situation import FACTS, unpack
from trafficsim.errors import InputError, suggestion
from trafficsim.policies.decisions.policy import Observation
from trafficsim.policies.drivers.changes import ForkChange
from trafficsim.policies.drivers.prompter import Prompter

LONGEST_NAME = 10_000  # characters
MOST_COMPARED = 2000  # situations, for a suggestion


def facts_text(observation: Observation) -> str:
    """As the viewer's inspector shows it."""
    return str(unpack(observation.facts, observation.memory)).removeprefix("Situation(").removesuffix(")")


class SituationNames:
    def __init__(self, prompter: Callable[[], Prompter]) -> None:
        """Facts need no wording, so the `prompter` is made only for words."""
        self._make_prompter = prompter

    @cached_property
    def _prompter(self) -> Prompter:
        return self._make_prompter()

    def change(self, tick: int, action: str, text: str, met: Collection[Observation]) -> ForkChange:
        """The text is taken for a whole situation if it is one of those that the run `met`, or else for a part."""
        if not 0 < len(_plain(text)) <= LONGEST_NAME:
            raise InputError(f"A situation's name has 1 to {LONGEST_NAME:,} characters.")
        for is_whole in (True, False):
            change = ForkChange(tick=tick, action=action, situation=text, is_whole=is_whole)
            if any(map(self.test(change), met)):
                return change
        if _is_facts(text):
            raise InputError(f"No vehicle of the run was ever in a situation with {text}.")
        known = dict.fromkeys(self._prompter.in_words(each) for each in [*met][:MOST_COMPARED])
        raise InputError(f"No question of the run has the words {text!r}.{suggestion(text, known)}")

    def test(self, change: ForkChange) -> Callable[[Observation], bool]:
        """Returns a function that tells whether the change is for a situation."""
        text = _plain(change.situation or "")
        if _is_facts(text) and change.is_whole:
            return cache(lambda each: text in (facts_text(each), facts_text(each._replace(memory=0))))
        if _is_facts(text):
            mask, bits = _pattern(text)
            return lambda each: each.facts & mask == bits
        if change.is_whole:
            return cache(lambda each: text in map(_plain, self._texts(each)))
        return cache(lambda each: text in _plain(self._prompter.describe(each)))

    def _texts(self, observation: Observation) -> tuple[str, ...]:
        prompter, description = self._prompter, self._prompter.describe(observation)
        sentences = map(prompter.in_words, (observation, observation._replace(memory=0)))
        return description, prompter.question(description).text, *sentences


def _plain(text: str) -> str:
    """Without what a terminal or JSON does to spaces, and in lower case unless it is facts."""
    text = re.sub(r"^Situation\((.*)\)$", r"\1", " ".join(text.replace("\\n", " ").split()))
    return text if _is_facts(text) else text.casefold()


def _is_facts(text: str) -> bool:
    first = re.match(r"\s*(?:Situation\()?(\w+)\s*(=|,|$)", text)
    return bool(first and (first[2] == "=" or first[1] in FACTS.by_name))


def _pattern(text: str) -> tuple[int, int]:
    """A mask, and the bits under it, from facts such as `signal=red, moving`."""
    values: dict[str, object] = {}
    for part in text.split(","):
        name, equals, value = (each.strip() for each in part.partition("="))
        if name == "memory":
            raise InputError("No vehicle of the run was ever in that situation with that memory. Leave the memory out.")
        value = value.strip("'\"").lower() if equals else "true"
        values[name] = {"true": True, "false": False}.get(value, value)
    try:
        FACTS.check(values)
    except ValueError as error:
        raise InputError(f"In the situation, {error}") from None
    return FACTS.mask_of(values), FACTS.pack(values)
