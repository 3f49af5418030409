"""Compares two run folders, by replaying them side by side."""

import hashlib
import os
from typing import Any

from trafficsim._input.files import read_bytes
from trafficsim._util.progress import Progress, silent
from trafficsim.policies.kinds import groups_by_model
from trafficsim.results.record import city_files, driver_files
from trafficsim.runtime.what_if.disagreements import AnswerTally, disagreements
from trafficsim.runtime.what_if.effects import city_figures
from trafficsim.runtime.what_if.parting import have_same_bodies, parting
from trafficsim.runtime.what_if.watching import WatchedReplay
from trafficsim.scenarios.loading import flattened, table_at, value_at

COMPARING = "Replaying both runs"
PathLike = str | os.PathLike[str]


def diff_runs(
    one: PathLike, other: PathLike, *, threads: int | None = None, progress: Progress = silent
) -> dict[str, Any]:
    a, b = runs = [WatchedReplay(folder, progress, threads) for folder in (one, other)]
    tallies, end_s = [*map(AnswerTally, runs)], max(each.recorded["simulated_s"] for each in runs)
    parted = None if _start_alike(a, b) else _parted_at(0, "start")
    while not (a.is_over and b.is_over):
        if not parted and (a.is_over or b.is_over):
            parted = _parted_at(a.engine.tick, "end")
        for tally in tallies:
            if not tally.run.is_over:
                tally.run.step()
                tally.add_last_tick()
        parted = parted or parting(a.last, b.last)
        progress(COMPARING, max(a.engine.tick, b.engine.tick), end_s)
    for run in runs:
        run.step()  # for a run of no ticks, whose commands are still to give
        run.check()
    is_same, (settings_a, settings_b) = a.engine.state_hash() == b.engine.state_hash(), map(_settings, runs)
    return {
        "a": _about(a),
        "b": _about(b),
        "is_same": is_same,
        "settings": {
            key: {"a": settings_a.get(key), "b": settings_b.get(key)}
            for key in settings_a | settings_b
            if settings_a.get(key) != settings_b.get(key)
            and (key != "llm.wording" or key in settings_a.keys() & settings_b)
        },
        "parted": parted or (None if is_same else _parted_at(end_s, "traffic")),
        **disagreements(*tallies),
    }


def _start_alike(a: WatchedReplay, b: WatchedReplay) -> bool:
    """If not, a trip's number doesn't mean the same trip in both."""
    cities = [(list(each.engine.city.junction_names), len(each.engine.city.network.lanes)) for each in (a, b)]
    return a.scenario.seed == b.scenario.seed and cities[0] == cities[1] and have_same_bodies(a.engine, b.engine)


def _parted_at(time_s: int, cause: str) -> dict[str, Any]:
    return {"time_s": time_s, "cause": cause, "junctions": [], "junction_count": 0, "trips": [], "trip_count": 0}


def _about(run: WatchedReplay) -> dict[str, Any]:
    recorded = run.recorded
    return {
        "folder": str(run.folder),
        **{key: recorded[key] for key in ("scenario", "seed", "driver", "simulated_s", "state_hash")},
        "model": recorded["model"]["name"],
        "is_fork": "fork" in recorded,
        "city": city_figures(run.engine, run.scenario),
    }


def _settings(run: WatchedReplay) -> dict[str, Any]:
    """Each key of its scenario. A file goes by its content, wherever it was, and a wording only if it was used."""
    data, has_model = run.scenario.model_dump(mode="json"), bool(groups_by_model(run.scenario))
    copies = {place: name for place, (_, name) in (city_files(run.scenario) | driver_files(run.scenario)).items()}
    if not has_model:
        del data["llm"]["wording"]
    for place, name in (copies | ({("llm", "wording"): "wording.toml"} if has_model else {})).items():
        function = ":" + value_at(data, place).rpartition(":")[2] if name.endswith(".py.txt") else ""
        digest = hashlib.sha256(read_bytes(run.folder / name, "the run's copy")).hexdigest()[:8]
        table_at(data, place)[place[-1]] = f"{name}{function} ({digest})"
    return dict(flattened(data))
