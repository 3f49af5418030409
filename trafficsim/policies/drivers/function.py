"""A pure function of the situation as a driver. It is asked once, and the table does the rest."""

import math
from collections.abc import Callable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from trafficsim.engine.jit.codes import ACTION_COUNT, ACTIONS, MANOEUVRES, Source
from trafficsim.engine.perception.situation import Situation, unpack
from trafficsim.errors import InputError, suggestion
from trafficsim.policies.decisions.policy import Inquiry, Observation, Policy
from trafficsim.policies.drivers.builtin import rule
from trafficsim.policies.drivers.choices import Choice, drawn
from trafficsim.policies.user_code import call

Drive = Callable[[Situation], Any]
Key = tuple[int, int, str]  # packed facts and memory, and a persona


class FunctionDriver(Policy[Choice]):
    def __init__(self, name: str, drive: Drive, *, builtin: bool = False, reads_memory: bool = False) -> None:
        """Built-in functions are known to be pure, and it is known whether they read memory."""
        self.name, self._drive, self._builtin = name, drive, builtin
        self.reads_memory = reads_memory or not builtin
        self.personas: Sequence[str] = ()  # by group. Built-in functions ignore them
        self._known: dict[Key, Choice] = {}
        self._asked: list[Key] = []

    @property
    def is_rule(self) -> bool:
        """A subclass may hold `rule` too, but gives answers of its own."""
        return type(self) is FunctionDriver and self._builtin and self._drive is rule

    def ask(self, inquiries: Sequence[Inquiry[Choice]]) -> None:
        for inquiry, choice in zip(inquiries, self.answer([each.observation for each in inquiries]), strict=True):
            inquiry.give(choice)

    def answer(self, observations: Sequence[Observation]) -> list[Choice]:
        personas = () if self._builtin else self.personas
        keys = (
            (each.facts, each.memory * self.reads_memory, personas[each.group] if personas else "")
            for each in observations
        )
        return [self._known.get(key) or self._learn(key) for key in keys]

    def _learn(self, situation: Key) -> Choice:
        choice = self._known[situation] = self._call(situation)
        if not self._builtin:
            self._asked.append(situation)
            # Asking again at once catches chance; asking about an older situation catches state.
            for again in (situation, self._asked[len(self._asked) // 2]):
                if self._call(again) != self._known[again]:
                    raise InputError(
                        f"The driver {self.name} answered the same situation in two ways: {unpack(*again)}.\n"
                        "Its answers are shared by all vehicles, so it must be pure. For chance, return "
                        "probabilities. For state, use @trafficsim.per_vehicle, which takes arrays each tick."
                    )
        return choice

    def _call(self, key: Key) -> Choice:
        situation = unpack(*key)
        returned = call(self._drive, self.name, situation)
        try:
            return read_choice(returned)
        except ValueError as error:
            raise InputError(
                f"The driver {self.name} returned {returned!r}: {error}\nIt was given {situation}."
            ) from None


def action_code(action: object) -> int:
    if isinstance(action, str) and action in ACTIONS:
        return ACTIONS.index(action)
    if isinstance(action, Integral) and not isinstance(action, bool) and 0 <= int(action) < ACTION_COUNT:
        return int(action)
    hint = suggestion(str(action).lower(), ACTIONS) or f" The actions are {', '.join(ACTIONS)}."
    raise ValueError(f"{action!r} isn't an action.{hint}")


def read_choice(returned: Any) -> Choice:
    if isinstance(returned, Mapping):
        weights = [0.0] * ACTION_COUNT
        for action, probability in returned.items():
            weights[action_code(action)] = probability
    elif isinstance(returned, list | tuple) or (isinstance(returned, np.ndarray) and returned.ndim):
        weights = list(returned) + [0.0] * (ACTION_COUNT - len(returned)) * (len(returned) >= len(MANOEUVRES))
    else:
        return Choice(action_code(returned), Source.DRIVER)
    usable = len(weights) == ACTION_COUNT and all(isinstance(weight, Real) and weight >= 0 for weight in weights)
    if not usable or not math.isclose(sum(weights), 1, abs_tol=1e-3):
        raise ValueError(
            f"probabilities must be {len(MANOEUVRES)} numbers, or one more with flash, none negative, that sum to 1."
        )
    return drawn(weights, Source.DRIVER)
