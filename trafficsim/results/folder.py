"""Claims and writes a run folder."""

import json
import logging
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import tomli_w

from trafficsim._util.paths import user_path
from trafficsim._util.writing import write_whole, writing
from trafficsim.errors import InputError
from trafficsim.policies.drivers.reasons import transcript
from trafficsim.results.by_place import junction_table, road_table
from trafficsim.results.diaries import write_diaries
from trafficsim.results.geojson import is_on_globe, write_geojson
from trafficsim.results.intervals import interval_count, interval_tables, turn_tables
from trafficsim.results.record import InputFile, RunRecord
from trafficsim.results.table_files import write_table
from trafficsim.results.tables import tick_tables, trip_tables
from trafficsim.scenarios.loading import anchor_paths, table_at
from trafficsim.scenarios.schema.scenario import Scenario

RUNS = Path("runs")
SCENARIO_FILE, SUMMARY_FILE = "scenario.toml", "summary.json"
QUESTIONS_FILE, REASONS_FILE, ROADS_FILE = "questions.jsonl", "reasons.jsonl", "roads.csv"
INTERVALS_FILE, TURNS_FILE = "intervals.csv", "turns.csv"
MOST_FEATURES = 500_000  # each repeats its road's shape
log = logging.getLogger("trafficsim")


def claim_folder(out: str | os.PathLike[str] | None, scenario: str, driver: str) -> Path:
    """Make a folder that no other run has written to, or will."""
    label = re.sub(r"\W+", "-", f"{scenario} {driver.rpartition(':')[2]} {datetime.now():%Y%m%d-%H%M%S}")
    folder = RUNS / label if out is None else user_path(out)
    try:
        attempt = 1
        while not _claim(folder):
            if out is not None and _is_only_claimed(folder):
                raise InputError(f"{folder} is of a run that is under way, or was killed. If it was, remove it.")
            if out is not None:
                raise InputError(
                    f"{folder} isn't empty, and a run never overwrites. Name another folder, or remove it."
                )
            attempt += 1
            folder = RUNS / f"{label}-{attempt}"
    except OSError as error:
        raise InputError(f"Can't make the run folder {folder}: {error.strerror}.") from error
    return folder


def release_folder(folder: Path) -> None:
    """Undo `claim_folder`, for a run that never started."""
    with suppress(OSError):
        (folder / SCENARIO_FILE).unlink()
        folder.rmdir()


def write_folder(folder: Path, record: RunRecord, summary: Mapping[str, Any]) -> None:
    """Writes the run folder. The summary comes last, so a folder that has one is whole."""
    with writing(f"the run folder {folder}"):
        write_scenario(folder, record.scenario, record.inputs)
        _write_tables(folder, record)
        write_diaries(folder, record)
        prompter = record.llm.prompter if record.llm else record.prompter
        asked = [line for each in record.llms for line in transcript(each, each.uses(record.engine))]
        _write_lines(folder / QUESTIONS_FILE, [*asked, *record.recorded_questions])
        if prompter:
            write_whole(folder / "prefix.txt", prompter.prefix)
            if prompter.persona_prefix != prompter.prefix:
                write_whole(folder / "persona-prefix.txt", prompter.persona_prefix)
        if record.review:
            _write_lines(folder / REASONS_FILE, record.review.sample)
        record.journal.write(folder, prompter.quotes if prompter else [])
        write_whole(folder / SUMMARY_FILE, json.dumps(summary, indent=2, allow_nan=False) + "\n")


def write_scenario(folder: Path, scenario: Scenario, inputs: Iterable[InputFile] = ()) -> None:
    resolved = scenario.model_dump(exclude_none=True)
    anchor_paths(resolved, Path.cwd())
    for file in inputs:
        if not file.is_for_the_record:
            table_at(resolved, file.key)[file.key[-1]] = file.copy_name
        (folder / file.copy_name).write_bytes(file.content)
    write_whole(folder / SCENARIO_FILE, tomli_w.dumps(resolved))


def _write_tables(folder: Path, record: RunRecord) -> None:
    engine, suffix, roads = record.engine, record.scenario.output.format, road_table(record.engine)
    write_table(folder / f"trips.{suffix}", trip_tables(engine, record.scenario))
    write_table(folder / "ticks.csv", tick_tables(engine))
    write_table(folder / ROADS_FILE, [roads])
    write_table(folder / "junctions.csv", [junction_table(engine)])
    if is_on_globe(engine.city):
        write_geojson(folder / "roads.geojson", engine.city, [roads])
    if engine.recorder:
        _write_intervals(folder, record, len(roads["road"]))
    if record.count_stations:
        record.count_stations.write(folder)
    if record.trajectories:
        write_table(folder / f"trajectories.{suffix}", record.trajectories.tables())


def _write_intervals(folder: Path, record: RunRecord, roads: int) -> None:
    engine, scenario = record.engine, record.scenario
    write_table(folder / INTERVALS_FILE, interval_tables(engine, scenario))
    write_table(folder / TURNS_FILE, turn_tables(engine, scenario))
    if not is_on_globe(engine.city):
        return
    if roads * interval_count(engine) <= MOST_FEATURES:
        write_geojson(folder / "intervals.geojson", engine.city, interval_tables(engine, scenario))
    else:
        log.warning("There is no intervals.geojson, since it would have over %s lines.", f"{MOST_FEATURES:,}")


def _claim(folder: Path) -> bool:
    folder.mkdir(parents=True, exist_ok=True)
    if any(folder.iterdir()):
        return False
    try:
        (folder / SCENARIO_FILE).touch(exist_ok=False)
    except FileExistsError:  # another run got there first
        return False
    return True


def _is_only_claimed(folder: Path) -> bool:
    return [(path.name, path.lstat().st_size) for path in folder.iterdir()] == [(SCENARIO_FILE, 0)]


def _write_lines(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    write_whole(path, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))
