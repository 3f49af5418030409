"""Reads and checks a run folder's summary, scenario and transcripts."""

import json
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from trafficsim._input.files import numbered_lines, read_json, reading_line
from trafficsim._input.folders import check_contained
from trafficsim._input.validation import validate
from trafficsim.engine.jit.codes import ACTIONS, MANOEUVRES
from trafficsim.errors import InputError
from trafficsim.policies.kinds import groups_by_model
from trafficsim.results.folder import QUESTIONS_FILE, SCENARIO_FILE, SUMMARY_FILE
from trafficsim.results.record import FORMAT, city_files, has_includes
from trafficsim.revisions import FIRST_REVISION
from trafficsim.scenarios.loading import load_saved_scenario, table_at
from trafficsim.scenarios.schema.scenario import Scenario

_Action = Annotated[str, Field(pattern=f"^({'|'.join(ACTIONS)})$")]
_Share = Annotated[float, Field(ge=0, le=1)]


class _Saved(BaseModel):
    """The keys that are read or shown, rather than worked out again."""

    model_config = ConfigDict(strict=True)


class _SavedBan(_Saved):
    facts: str
    question: str | None


class _SavedWatchdog(_Saved):
    handovers: int
    situations: list[_SavedBan]


class _SavedClock(_Saved):
    mode: str
    delay_ticks: int
    while_late: str
    missed_deadlines: int | None


class _SavedModel(_Saved):
    name: str | None
    wording: str | None
    teacher: str | None = None
    questions: int
    cache_hit_rate: float | None


class _SavedReview(_Saved):
    sampled: int
    fit_both: float | None


class _SavedQuestion(_Saved):
    model: str
    question: str
    reply: str
    action: _Action | None
    valid: bool
    probabilities: Annotated[dict[_Action, _Share], Field(min_length=len(MANOEUVRES))] | None
    reason: str | None
    decisions: int
    vetoes: int
    rule_actions: dict[_Action, int]


class _SavedReason(_Saved):
    description: str
    facts: str
    action: _Action
    reason: str | None
    rarity: str
    decisions: int
    claims: list[str]
    fits_facts: bool | None
    fits_action: bool | None


class _SavedInstructedTrip(_Saved):
    constraints_held: bool | None
    replans: int


class _SavedCounts(_Saved):
    compared: int
    geh_under_5: float | None
    observed: float
    simulated: int


class _SavedSummary(_Saved):
    warnings: list[str]
    version: str
    engine_revision: int
    packages: dict[str, str | None]
    scenario: str
    driver: str
    navigator: str
    instructed_trips: list[_SavedInstructedTrip]
    seed: int
    simulated_s: int = Field(ge=0)
    state_hash: str
    watchdog: _SavedWatchdog
    reasons: _SavedReview | None
    clock: _SavedClock
    model: _SavedModel
    other_models: list[_SavedModel]
    counts: _SavedCounts | None = None


def read_summary(folder: Path) -> dict[str, Any]:
    path = folder / SUMMARY_FILE
    if not folder.is_dir():
        raise InputError(f"There is no run folder {folder}.")
    check_contained(folder)
    if not path.exists():
        raise InputError(f"{folder} has no {SUMMARY_FILE}, so it isn't a run folder, or its run was killed.")
    summary = read_json(path, "the summary")
    if not isinstance(summary, dict) or not isinstance(summary.get("format"), int):
        raise InputError(f"{path} isn't a run's summary.")
    if summary["format"] > FORMAT:
        raise InputError(f"{folder} has format {summary['format']}, from trafficsim {summary.get('version')}. Upgrade.")
    validate(_SavedSummary, summary, lambda place: str(path))
    try:
        json.dumps(summary, allow_nan=False)
    except ValueError:
        raise InputError(f"{path} is damaged: one of its figures isn't a finite number.") from None
    return summary


def read_lines(path: Path) -> list[dict[str, Any]]:
    """Reads questions.jsonl or reasons.jsonl. A run with no model may lack either."""
    shape, lines = _SavedQuestion if path.name == QUESTIONS_FILE else _SavedReason, []
    for number, text in numbered_lines(path) if path.exists() else ():
        with reading_line(path, number):
            lines.append(shape.model_validate_json(text).model_dump())
    return lines


def read_scenario(folder: Path) -> Scenario:
    """Reads a run's scenario. Whatever files it names, its map, trips and wording are the folder's own copies."""
    check_contained(folder)
    scenario = load_saved_scenario(folder / SCENARIO_FILE, {"revision": FIRST_REVISION})
    data = scenario.as_given()
    for place, (_, copy_name) in city_files(scenario).items():
        table_at(data, place)[place[-1]] = str(folder / copy_name)
        if has_includes(scenario, place, folder / copy_name):
            raise InputError(f"{folder / copy_name} has an <include>, but a run folder may use only its own files.")
    if scenario.llm.wording.lower().endswith(".toml") and groups_by_model(scenario):
        data["llm"]["wording"] = str(folder / "wording.toml")
    elif scenario.llm.wording.lower().endswith(".toml"):  # it wasn't used, so there is no copy
        del data["llm"]["wording"]
    return validate(Scenario, data, lambda place: str(folder / SCENARIO_FILE))
