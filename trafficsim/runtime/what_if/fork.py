"""Takes a fork from a run folder and a change to its report, and to a run folder of its own."""

import os
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from trafficsim._util.interrupts import ctrl_c_held
from trafficsim._util.progress import Progress, silent
from trafficsim.engine.jit.codes import ACTIONS, Body, Source, Status, names
from trafficsim.errors import InputError, TrafficsimError
from trafficsim.policies.drivers.changes import ForkChange
from trafficsim.policies.drivers.choices import observations
from trafficsim.policies.drivers.decision import Manoeuvres
from trafficsim.policies.drivers.function import action_code
from trafficsim.results.folder import claim_folder, release_folder, write_folder
from trafficsim.results.summary import summarise
from trafficsim.runtime.what_if.deciders import Deciders, Permission
from trafficsim.runtime.what_if.effects import effects
from trafficsim.runtime.what_if.forked_run import ForkedRun
from trafficsim.runtime.what_if.situations import SituationNames, facts_text
from trafficsim.runtime.what_if.watching import WatchedReplay

FINDING, FORKING = "Finding the trip", "Running the original and the fork"
_AS_RECORDED = ("driver", "navigator", "style", "signal_controller")
# These are over all of a model's decisions, and a fork's model has seen only the new questions.
_UNKNOWN = ("rule_agreement", "example_matches", "exact_example_matches", "cache_hit_rate", "empty_store", "no_cache")


@dataclass(frozen=True)
class WhatIf:
    """With no `action`, nothing changes. An empty `situation` is the one that the trip is in."""

    at_s: int = 0
    action: str | None = None
    trip: int | None = None
    situation: str | None = None
    for_s: int = 1  # how long one trip keeps to the action

    def __post_init__(self) -> None:
        if self.action is None and (self.trip, self.situation) != (None, None):
            raise InputError(f"Give the --action to take instead: {', '.join(ACTIONS)}.")
        if self.action is not None and self.trip is None and not self.situation:
            raise InputError("Say whose decision changes, with --trip N or --situation TEXT.")
        if self.for_s != 1 and not self.is_for_one_trip:
            raise InputError("--for is for one trip's action. A situation's answer changes until the end.")
        if self.at_s < 0 or self.for_s < 1 or not 0 <= (self.trip or 0) < 2**31:
            raise InputError("--at and --trip are 0 or more, and --for is 1 or more.")
        try:
            action_code(ACTIONS[0] if self.action is None else self.action)
        except ValueError as error:
            raise InputError(f"--action: {error}") from None

    @property
    def is_for_one_trip(self) -> bool:
        return self.trip is not None and self.situation is None


def fork_run(
    folder: str | os.PathLike[str],
    what_if: WhatIf,
    *,
    permission: Permission | None = None,
    out: str | os.PathLike[str] | None = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Returns the report. The fork is saved only if there is an `out`."""
    original = WatchedReplay(folder, progress, threads)
    if what_if.action and what_if.at_s >= (end_s := original.recorded["simulated_s"]):
        raise InputError(f"--at is {what_if.at_s:,}, but the run ended at {end_s:,} s.")
    deciders = Deciders(original, permission)
    situations, tick, text = SituationNames(lambda: deciders.prompter), what_if.at_s, what_if.situation
    if what_if.trip is not None and not text:
        tick, own_situation = _next_decision(original, deciders, what_if.trip, tick, progress)
        text = None if text is None else own_situation
    met = original.journal.logs[Manoeuvres.name]
    changes = [situations.change(tick, what_if.action, text, met)] if what_if.action and text else []
    with ExitStack() as resources, ExitStack() as unless_saved:
        saved = None if out is None else claim_folder(out, "", "")
        if saved:
            unless_saved.callback(release_folder, saved)
        deciders.open_models(resources, threads, progress)
        fork = ForkedRun(original, deciders, changes, threads, saved)
        change = _run_both(original, fork, what_if, tick, progress)
        if changes:
            entries = fork.engine.entries
            matched = sum(map(situations.test(changes[0]), observations(entries[entries["decisions"] > 0])))
            change |= {"situation": text, "situations": matched}
        report = _report(original, fork, what_if, change, saved)
        if saved:
            with ctrl_c_held():
                write_folder(saved, fork.record, _summary(original, fork, report))
                unless_saved.pop_all()
    return report


def _next_decision(
    original: WatchedReplay, deciders: Deciders, trip: int, at_s: int, progress: Progress
) -> tuple[int, str]:
    """The tick of the trip's first decision from `at_s` on, and a name for its situation then."""
    engine = original.engine
    while engine.tick < at_s and not original.is_over:
        original.step()
        progress(FINDING, engine.tick, at_s)
    if not np.any((engine.bodies["trip"] == trip) & np.isin(engine.bodies["kind"], (Body.VEHICLE, Body.WALKER))):
        raise InputError(f"Trip {trip} isn't on the road at {at_s:,} s. {_whereabouts(original, trip)}")
    while not original.is_over:
        original.step()
        if seen := original.last.observation_of(trip):
            tick, is_models = engine.tick - 1, seen.group in deciders.model_names
            original.rewind()
            return tick, deciders.prompter.describe(seen) if is_models else facts_text(seen)
    raise InputError(f"Trip {trip} makes no decision from {at_s:,} s on.")


def _whereabouts(original: WatchedReplay, trip: int) -> str:
    original.advance(original.recorded["simulated_s"])
    for trips in original.engine.trip_outcomes():
        for start_s, end_s, status in trips[["start_tick", "end_tick", "status"]][trips["number"] == trip].tolist():
            if start_s < 0:
                return f"It never started, and is {names(Status)[status]}."
            return f"It drives from {start_s:,} s " + (f"to {end_s:,} s." if end_s >= 0 else "to the end.")
    return f"The run has {original.engine.totals['requested']:,} trips, and none with that number."


def _run_both(
    original: WatchedReplay, fork: ForkedRun, what_if: WhatIf, tick: int, progress: Progress
) -> dict[str, Any]:
    """Returns what was changed. Until the two part, an action that the trip took anyway stays its driver's."""
    trip, action = what_if.trip, what_if.action
    change: dict[str, Any] = {"time_s": tick, "action": action, "trip": trip, "for_s": None}
    change |= dict.fromkeys(("situation", "situations", "original", "fork"))
    while not fork.is_over:
        original.step()
        now, is_held = fork.engine.tick, what_if.is_for_one_trip and tick <= fork.engine.tick < tick + what_if.for_s
        if is_held and trip is not None and action:
            then = original.last.decision_of(trip)
            if fork.parted or (then and (then["action"] != action or then["decided_by"] == "shield")):
                fork.change_trip(ForkChange(tick=now, action=action, trip=trip))
        fork.step()
        if fork.parted and (now < tick or not action):
            raise TrafficsimError(
                f"The fork differs from {original.folder} at {now:,} s, before any change. "
                "If its navigator is `learned`, this release may have other weights than the one that made it."
            )
        if now == tick and trip is not None:
            change |= {"original": original.last.decision_of(trip), "fork": fork.last.decision_of(trip)}
        progress(FORKING, min(now + 1, original.recorded["simulated_s"]), original.recorded["simulated_s"])
    original.advance(original.recorded["simulated_s"])
    original.check()
    fork.close()
    return change | ({"for_s": what_if.for_s} if what_if.is_for_one_trip else {})


def _report(
    original: WatchedReplay, fork: ForkedRun, what_if: WhatIf, change: dict[str, Any], saved: Path | None
) -> dict[str, Any]:
    hashes, stand_ins = {"original": original.engine.state_hash(), "fork": fork.engine.state_hash()}, fork.stand_ins()
    ticks = [each.engine.totals["ledger_ticks"] for each in (original, fork)]
    return {
        "warnings": _warnings(stand_ins),
        "run": str(original.folder),
        "change": change if what_if.action else None,
        "changed_ticks": int(ticks[1][Source.FORK]),
        "is_same": hashes["original"] == hashes["fork"],
        "state_hash": hashes,
        "parted": fork.parted,
        **effects(original.engine, fork.engine, original.scenario, what_if.trip),
        "stand_ins": stand_ins
        | {"late_ticks": {"original": int(ticks[0][Source.LATE]), "fork": int(ticks[1][Source.LATE])}},
        "model_calls": sum(llm.client.meter.calls for llm in fork.record.llms),
        "folder": saved and str(saved),
    }


def _warnings(stand_ins: dict[str, Any]) -> list[str]:
    """Whatever may account for a part of the difference, beside the change."""
    warnings = [
        f"{count:,} {name} questions were new and weren't put to whoever answered the others, so "
        f"{stand_ins['fallback'] if name == Manoeuvres.name else 'the fallback'} answered (late in the ledger)."
        for name, count in stand_ins["left_to_fallback"].items()
        if count
    ]
    if kept := stand_ins["routes_kept"]:
        warnings.append(f"The navigator wasn't run, so in {kept:,} new choices of route the vehicle kept its own.")
    if stand_ins["lights_as_recorded"]:
        warnings.append("The signal controller wasn't run, so the lights changed when they did in the original.")
    if refused := stand_ins["commands_refused"]:
        warnings.append(f"{refused:,} of the original's commands no longer fitted the traffic, and were left out.")
    return warnings


def _summary(original: WatchedReplay, fork: ForkedRun, report: dict[str, Any]) -> dict[str, Any]:
    """The models are the original's, and their costs are only the fork's own."""
    summary, recorded = summarise(fork.record), original.recorded
    drove, costs = [recorded["model"], *recorded["other_models"]], [summary["model"], *summary["other_models"]]
    models = [
        cost | dict.fromkeys(_UNKNOWN) | {key: model.get(key) for key in ("name", "identity", "wording")}
        for model, cost in zip(drove, costs if fork.record.llms else costs * len(drove), strict=True)
    ]
    statuses: dict[int, str] = {}
    if recorded["instructed_trips"] and fork.parted:  # whose constraints only a model's plans could tell
        for trips in fork.engine.trip_outcomes():
            statuses |= {number: names(Status)[status] for number, status in trips[["number", "status"]].tolist()}
    instructed = [
        each | ({"status": statuses.get(each.get("trip")), "constraints_held": None} if statuses else {})
        for each in recorded["instructed_trips"]
    ]
    told = f"This is a fork of the run with the state hash {recorded['state_hash']}."
    return summary | {
        "warnings": [told, *report["warnings"], *summary["warnings"]],
        **{key: recorded[key] for key in _AS_RECORDED if key in recorded},
        "model": models[0],
        "other_models": models[1:],
        "instructed_trips": instructed,
        "fork": {"of": recorded["state_hash"], "change": report["change"], "stand_ins": report["stand_ins"]},
    }
