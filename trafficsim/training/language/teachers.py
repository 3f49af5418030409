"""The teacher: a driver or a model, which gives the probability of each action in any situation."""

import hashlib
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from trafficsim._input.files import read_bytes
from trafficsim._util.paths import user_path
from trafficsim._util.progress import Progress
from trafficsim.engine.jit.codes import ACTION_COUNT, NOTHING, Source
from trafficsim.engine.jit.kernel import Array
from trafficsim.errors import InputError, suggestion
from trafficsim.policies.decisions.policy import Observation
from trafficsim.policies.drivers.builtin import BUILTIN
from trafficsim.policies.drivers.function import FunctionDriver
from trafficsim.policies.drivers.prompter import Prompter
from trafficsim.policies.drivers.selection import DQN, python_driver
from trafficsim.scenarios.groups import LLM, groups_of, model_settings
from trafficsim.scenarios.loading import driver_file
from trafficsim.scenarios.schema.scenario import Scenario
from trafficsim.scheduler.client import ModelClient, raise_outage
from trafficsim.scheduler.messages import Question, Reply
from trafficsim.scheduler.store import user_store


class Teacher(Protocol):
    name: str
    identity: str | None  # a model's, or a digest of a driver's file
    reads_personas: bool

    def label(self, scenario: Scenario, observations: Sequence[Observation]) -> Array:
        """Returns (observations, actions). A row of zeros means that it gave no usable answer."""

    def close(self) -> None: ...


def is_driver(name: str) -> bool:
    return name in BUILTIN or name == DQN or bool(driver_file(name))


def open_teacher(name: str, scenario: Scenario, progress: Progress) -> Teacher:
    """If the teacher is a model, `scenario` is set up to ask it."""
    if is_driver(name):
        return DriverTeacher(name)
    if not (name == LLM or "/" in name or user_path(name).is_dir() or scenario.server.url or scenario.redis.url):
        known = [*BUILTIN, DQN, LLM]
        hint = suggestion(name, known) or " Use rule, dqn, FILE.py:FUNCTION, FILE.safetensors, or a model."
        raise InputError(f"--teacher: there is no driver or model {name!r}.{hint}")
    return ModelTeacher(scenario, progress)


class DriverTeacher:
    def __init__(self, name: str) -> None:
        driver = python_driver(name)
        if not isinstance(driver, FunctionDriver):
            raise InputError(
                f"--teacher {name} drives each vehicle itself. A teacher answers from the situation alone."
            )
        self.name, self._driver, self.reads_personas = name, driver, ".py:" in name
        file = driver_file(name)
        self.identity = file and "sha256:" + hashlib.sha256(read_bytes(user_path(file), "the teacher")).hexdigest()[:32]

    def label(self, scenario: Scenario, observations: Sequence[Observation]) -> Array:
        self._driver.personas = [group.persona for group in groups_of(scenario)]
        labels = np.zeros((len(observations), ACTION_COUNT))
        for row, choice in zip(labels, self._driver.answer(observations), strict=True):
            if choice.action == NOTHING:
                row[:] = np.diff(choice.cumulative, prepend=0)
            elif choice.source <= Source.CACHE:  # sandboxed code that fails gives none
                row[choice.action] = 1
        return labels

    def close(self) -> None:
        pass


class ModelTeacher:
    """Asked as in a run, so it shares that run's stored answers. Its label is its likeliest action."""

    reads_personas = True

    def __init__(self, scenario: Scenario, progress: Progress) -> None:
        self._asking, self._prompter = scenario.llm, (scenario, Prompter(scenario))
        store = user_store() if scenario.driver.cache else None
        self._client = ModelClient(model_settings(scenario), store=store, progress=progress)
        self.name = self._client.name
        self.identity: str | None = self._client.terms.identity

    def label(self, scenario: Scenario, observations: Sequence[Observation]) -> Array:
        if self._prompter[0] is not scenario:  # its examples and personas follow the scenario
            self._prompter = scenario, Prompter(scenario.model_copy(update={"llm": self._asking}))
        prompter = self._prompter[1]

        def action(question: Question, reply: Reply) -> int | None:
            reading = prompter.read(question, reply)
            return reading.action if reading.exists else None

        responses = self._client.ask([prompter.question(prompter.describe(each)) for each in observations], action)
        raise_outage(responses)
        labels = np.zeros((len(observations), ACTION_COUNT))
        for row, response in zip(labels, responses, strict=True):
            if response.value is not None:
                row[response.value] = 1
        return labels

    def close(self) -> None:
        self._client.close()
