"""The record in a tuned model's folder, and the settings that such a model brings to a run."""

import os
from typing import Any, Literal, NamedTuple

from pydantic import JsonValue

from trafficsim._input.files import read_bytes, read_json
from trafficsim._input.validation import Table, validate
from trafficsim._util.paths import user_path
from trafficsim.scenarios.schema.scenario import Scenario

RECORD_FILE, WORDING_FILE = "tuning.json", "wording.toml"


class KeptOut(Table):
    """How often the student answers as its teacher does, on questions that it wasn't trained on."""

    questions: int
    agreement: float | None
    agreement_by_use: float | None


class TuningRecord(Table):
    format: Literal[1]
    base_model: str
    base_identity: str
    teacher: str
    teacher_identity: str | None  # a model's, or a digest of a driver's file
    scenarios: list[str]
    wording: str  # the one whose sentences its own has
    rounds: int
    questions: int
    kept_out: KeptOut
    cpu_s: float
    recipe: dict[str, JsonValue]
    command: str
    version: str | None


class Tuning(NamedTuple):
    record: TuningRecord
    has_own_wording: bool  # in this scenario


def is_tuned(model: object) -> bool:
    return isinstance(model, str) and bool(model) and os.path.isfile(user_path(model) / RECORD_FILE)  # noqa: PTH113


def add_own_settings(data: dict[str, Any]) -> None:
    """Gives a scenario's data its tuned model's wording. Such a model hasn't learnt to give reasons."""
    llm = data.get("llm")
    if isinstance(llm, dict) and is_tuned(llm.get("model")):
        llm.setdefault("wording", str(user_path(llm["model"]) / WORDING_FILE))
        if not llm.get("quote_reasons"):
            llm.setdefault("reasons", "none")


def read_tuning(scenario: Scenario, model: str) -> Tuning | None:
    """How one of the scenario's models was tuned, if it was. A served one is known by the folder of its wording."""
    wording, is_served = user_path(scenario.llm.wording), scenario.server.url or scenario.redis.url
    if not is_tuned(model) and is_served and wording.name == WORDING_FILE:
        model = str(wording.parent)
    if not is_tuned(model):
        return None
    path, own = user_path(model) / RECORD_FILE, user_path(model) / WORDING_FILE
    record = validate(TuningRecord, read_json(path, "the tuned model's record"), lambda place: str(path))
    is_own = (
        own.is_file() and wording.is_file() and read_bytes(own, "the wording") == read_bytes(wording, "the wording")
    )
    return Tuning(record, is_own)
