"""What there is to know about a run, gathered for its summary and its folder."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from trafficsim._files import read_text
from trafficsim._paths import user_path
from trafficsim.engine.engine import Engine
from trafficsim.policies.llm import LlmDriver
from trafficsim.policies.selection import LLM
from trafficsim.policies.wording import wording_path
from trafficsim.scenarios.schema import Scenario

FORMAT = 1


@dataclass
class Timing:
    """Wall time."""

    setup_s: float = 0.0
    compile_s: float = 0.0
    loop_s: float = 0.0
    reasons_s: float = 0.0

    @contextmanager
    def add(self, name: str) -> Iterator[None]:
        began = time.perf_counter()
        try:
            yield
        finally:
            setattr(self, name, getattr(self, name) + time.perf_counter() - began)


class InputFile(NamedTuple):
    """A file that the scenario refers to, as it was when the run began."""

    table: str
    key: str
    copy_name: str
    text: str


@dataclass(frozen=True)
class RunRecord:
    name: str
    scenario: Scenario
    inputs: list[InputFile]
    engine: Engine
    llm: LlmDriver | None
    timing: Timing


def read_inputs(scenario: Scenario) -> list[InputFile]:
    inputs = []
    if scenario.demand.trips:
        text = read_text(user_path(scenario.demand.trips), "the trip list")
        inputs.append(InputFile("demand", "trips", "demand.csv", text))
    if scenario.driver.name == LLM:
        text = read_text(wording_path(scenario.llm.wording), "the wording")
        inputs.append(InputFile("llm", "wording", "wording.toml", text))
    return inputs
