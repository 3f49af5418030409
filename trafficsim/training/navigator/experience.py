"""Experience: each check of each trip, with the steps that it planned and what came of them. And its bounded store."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors
from safetensors.numpy import load, save

from trafficsim._input.files import read_bytes
from trafficsim._util.writing import writing
from trafficsim.engine.jit.kernel import Array, Records
from trafficsim.engine.routing.learned.facts import CHECK_WIDTH, CONTEXT_WIDTH, STEP_WIDTH
from trafficsim.errors import InputError
from trafficsim.policies.dense import NOTE_KEY, note_of

FORMAT = 1
MOST_FILE_STEPS = 1_000_000  # of one run, so that its file can be read again
LIVED_CHECK = np.dtype(
    [
        ("facts", np.float16, CHECK_WIDTH),
        *((name, np.int32) for name in ("trip", "tick", "searched")),
        ("steps", np.uint8),
        ("action", np.uint8),
        ("is_forked", np.bool_),  # these come in threes: the same check, with each action
        ("is_changed", np.bool_),
        ("is_timely", np.bool_),
        ("has_arrived", np.bool_),
        *((name, np.float32) for name in ("ahead_s", "slack_s", "price_s")),
        ("saved_s", np.float32),  # how much sooner it arrived than the critic expected of the plan that it had
    ]
)
LIVED_STEP = np.dtype(
    [
        ("facts", np.float16, STEP_WIDTH + CONTEXT_WIDTH),
        *((name, np.float32) for name in ("free_s", "delay_s", "sent", "rest_s")),
        ("took_s", np.float32),  # NaN if the vehicle went another way
        ("road", np.int32),
        ("onward", np.int32),  # NOTHING for an arrival
        ("score", np.uint8),
    ]
)


class Experience(NamedTuple):
    checks: Records
    steps: Records  # those of each check in turn

    @classmethod
    def joined(cls, parts: Sequence["Experience"]) -> "Experience":
        checks = np.concatenate([np.zeros(0, LIVED_CHECK), *(each.checks for each in parts)])
        return cls(checks, np.concatenate([np.zeros(0, LIVED_STEP), *(each.steps for each in parts)]))

    @property
    def first_steps(self) -> Array:
        counts = self.checks["steps"].astype(np.int64)
        return np.asarray(counts.cumsum() - counts)

    def of_checks(self, places: Array) -> "Experience":
        counts = self.checks["steps"][places].astype(np.int64)
        steps = np.repeat(self.first_steps[places] - (counts.cumsum() - counts), counts) + np.arange(counts.sum())
        return Experience(self.checks.take(places), self.steps.take(steps))


class ExperienceStore:
    """A folder with a file for each run, named by its generation and its number in that."""

    def __init__(self, folder: Path, most_steps: int, generations: int) -> None:
        """It takes up what this many generations left, and drops what one that was cut short did."""
        self._folder, self._most_steps, self._runs = folder, most_steps, dict[tuple[int, int], Experience]()
        for path in sorted(folder.glob("[0-9][0-9][0-9]-[0-9][0-9][0-9][0-9][0-9][0-9].safetensors")):
            generation, number = map(int, path.stem.split("-"))
            if generation <= generations:
                self._runs[generation, number] = _read(path)
            else:
                path.unlink()
        self._dropped: list[Path] = []
        self._drop_oldest()

    def add(self, generation: int, number: int, run: Experience) -> None:
        """Of a run that is too large for the store, it keeps the checks of trips spread over all of it."""
        most_steps = min(self._most_steps, MOST_FILE_STEPS)
        while len(run.steps) > most_steps:
            kept_trips = np.unique(run.checks["trip"])[1::2]
            run = run.of_checks(np.flatnonzero(np.isin(run.checks["trip"], kept_trips)))
        tables = zip(run._fields, run, strict=True)
        columns = {
            f"{table}.{name}": np.ascontiguousarray(rows[name]) for table, rows in tables for name in rows.dtype.names
        }
        with writing(path := self._path(generation, number)):
            self._folder.mkdir(exist_ok=True)
            path.write_bytes(save(columns, {NOTE_KEY: json.dumps({"format": FORMAT})}))
        self._runs[generation, number] = run
        self._drop_oldest()

    def commit(self) -> None:
        """Deletes the files of what was dropped. Until then, a training that is cut short still has them."""
        for path in self._dropped:
            path.unlink(missing_ok=True)
        self._dropped.clear()

    def since(self, generation: int) -> Experience:
        return Experience.joined([run for (its_own, _), run in self._runs.items() if its_own >= generation])

    def _drop_oldest(self) -> None:
        while sum(len(run.steps) for run in self._runs.values()) > self._most_steps:
            del self._runs[oldest := next(iter(self._runs))]
            self._dropped.append(self._path(*oldest))

    def _path(self, generation: int, number: int) -> Path:
        return self._folder / f"{generation:03}-{number:06}.safetensors"


def _read(path: Path) -> Experience:
    content = read_bytes(path, "the experience")
    try:
        columns = load(content)
        if (version := note_of(content)["format"]) > FORMAT:
            raise InputError(f"The experience {path} has format {version}, from a newer trafficsim.")
        run = Experience(_table(columns, "checks", LIVED_CHECK), _table(columns, "steps", LIVED_STEP))
        if run.checks["steps"].sum() == len(run.steps):
            return run
    except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        if isinstance(error, InputError):
            raise
    raise InputError(f"The experience {path} is cut off or damaged. Remove it to go on without it.")


def _table(columns: dict[str, Array], table: str, kind: np.dtype[np.void]) -> Records:
    rows = np.zeros(len(columns[f"{table}.facts"]), kind)
    for name in kind.names or ():
        rows[name] = columns[f"{table}.{name}"]
    return rows
