"""Shapes a learner's reward by a language model's probabilities for its actions."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

import numpy as np

from trafficsim._util.progress import Progress
from trafficsim.engine.jit.codes import ACTION_COUNT
from trafficsim.engine.jit.kernel import Array
from trafficsim.errors import InputError
from trafficsim.policies.decisions.policy import Observation
from trafficsim.policies.drivers.features import Features
from trafficsim.policies.drivers.prompter import Prompter
from trafficsim.scenarios.groups import model_settings
from trafficsim.scenarios.schema.scenario import Scenario
from trafficsim.scheduler.client import ModelClient, raise_outage
from trafficsim.scheduler.messages import Model, Question
from trafficsim.scheduler.store import user_store

PATIENCE_S = 60  # for a server that can't be reached


class ModelShaping:
    """An action costs `weight` times the probability by which it falls short of the model's likeliest.

    The likeliest costs nothing, so a learner that agrees with the model isn't paid for a longer or a shorter trip.
    """

    def __init__(self, scenario: Scenario, features: Features, weight: float, model: Model | None = None) -> None:
        """`model` stands in for the scenario's."""
        if scenario.llm.free_text:
            raise InputError("--reward-from-model needs the actions' probabilities, and llm.free_text gives none.")
        if scenario.llm.view or scenario.llm.quote_reasons:
            raise InputError(
                "--reward-from-model tells the model only what the network sees, so it can't have llm.view or "
                "llm.quote_reasons."
            )
        self._scenario, self._features, self._weight, self._model = scenario, features, weight, model
        self._prompter = Prompter(scenario)
        self._rewards: dict[tuple[int, int], Array] = {}  # for each action, by packed facts and memory
        self._is_read: dict[Question, bool] = {}

    @contextmanager
    def connected(self, progress: Progress) -> Iterator[None]:
        store = user_store() if self._scenario.driver.cache else None
        self._client = ModelClient(model_settings(self._scenario), store=store, model=self._model, progress=progress)
        with closing(self._client):
            yield

    def rewards(self, observations: Array, actions: Array) -> Array:
        """What to add to each learner's reward for the action that it took on this observation."""
        is_deciding = ~observations[:, -ACTION_COUNT:].any(axis=1)  # a committed vehicle's action is ignored
        seen = self._features.situations(observations[is_deciding, :-ACTION_COUNT])
        situations = [*zip(*seen.T.tolist(), strict=True)]
        if new := [each for each in dict.fromkeys(situations) if each not in self._rewards]:
            self._ask(new)
        rewards, taken = np.zeros(len(actions)), zip(situations, actions[is_deciding].tolist(), strict=True)
        rewards[is_deciding] = [self._rewards[situation][action] for situation, action in taken]
        return rewards

    def about(self) -> dict[str, Any]:
        """For the weights' metadata."""
        return {
            "model": self._client.name,
            "identity": self._client.terms.identity,
            "wording": self._scenario.llm.wording,
            "weight": self._weight,
            "questions": len(self._is_read),
            "unreadable": sum(not each for each in self._is_read.values()),
            "calls": self._client.meter.calls,
        }

    def shortfalls(self, question: Question, probabilities: Sequence[float]) -> Array:
        """By how much each action falls short of the likeliest. One that the model wasn't offered has no chance."""
        by_action = np.zeros(ACTION_COUNT)
        by_action[self._prompter.offered] = probabilities
        return np.asarray(by_action.max() - by_action)

    def _ask(self, situations: list[tuple[int, int]]) -> None:
        """Where the reply can't be read, the reward stays as it is."""
        questions = [self._prompter.question(self._prompter.describe(Observation(*each))) for each in situations]
        raise_outage(responses := self._client.choose(questions, patience_s=PATIENCE_S))
        for situation, (question, _, probabilities) in zip(situations, responses, strict=True):
            self._is_read[question] = bool(probabilities)
            shortfalls = self.shortfalls(question, probabilities) if probabilities else np.zeros(ACTION_COUNT)
            self._rewards[situation] = -self._weight * shortfalls
