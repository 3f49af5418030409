"""Notes what the navigator saw at each check of a run, and afterwards labels it with what really happened."""

import numpy as np

from trafficsim.engine.engine import Engine
from trafficsim.engine.jit.codes import NOTHING, Status
from trafficsim.engine.jit.kernel import Array, Records
from trafficsim.engine.routing.learned.layouts import HORIZON, Proposer
from trafficsim.engine.routing.learned.planner import LearnedPlanner
from trafficsim.engine.state import EXIT_BITS, ONCE_MORE
from trafficsim.policies.routes.learned.navigator import CheckedPlans
from trafficsim.training.navigator.experience import LIVED_CHECK, LIVED_STEP, Experience

STUCK_S = 60  # a step that isn't over at the end counts for what it has taken, if that is at least this


class CheckLog:
    def __init__(self) -> None:
        self._batches: list[tuple[Records, ...]] = []

    def note(self, checked: CheckedPlans, planner: LearnedPlanner) -> None:
        is_scored = np.arange(HORIZON) < checked.checks["steps"][:, None]
        ticks, steps = np.full(len(checked.listed), checked.tick), planner.planning.step_notes[is_scored]
        self._batches.append((ticks, checked.listed, checked.checks, planner.planning.check_notes, steps))

    @property
    def trips(self) -> Array:
        return np.concatenate([np.zeros(0, np.int32), *(listed["trip"] for _, listed, *_ in self._batches)])

    def labelled(self, engine: Engine) -> Experience:
        if not self._batches:
            return Experience.joined([])
        ticks, listed, checks, notes, step_notes = (_joined(parts) for parts in zip(*self._batches, strict=True))
        lived = Experience(np.zeros(len(checks), LIVED_CHECK), np.zeros(len(step_notes), LIVED_STEP))
        lived.checks["trip"], lived.checks["tick"] = listed["trip"], ticks
        lived.checks["is_changed"] = checks["proposer"] != Proposer.NOBODY
        for rows, source in ((lived.checks, checks), (lived.checks, notes), (lived.steps, step_notes)):
            for name in {*rows.dtype.names} & {*source.dtype.names}:
                rows[name] = source[name]
        onward = np.pad(engine.routes().router.links["onward"], ((0, 0), (0, 1)), constant_values=NOTHING)
        roads = lived.steps["road"] = step_notes["step"] >> EXIT_BITS
        lived.steps["onward"] = onward[roads, step_notes["step"] % ONCE_MORE]
        lived.steps["score"] = checks["scores"][np.arange(HORIZON) < checks["steps"][:, None]]
        is_judged = _label_outcomes(engine, lived.checks, notes["own_s"])
        _label_steps(engine, lived, listed["slot"] == NOTHING)
        return lived.of_checks(np.flatnonzero(is_judged & (checks["steps"] > 0)))


def _joined(parts: tuple[Records, ...]) -> Records:
    """As bytes, since numpy compares the types of records field by field."""
    return np.frombuffer(b"".join(part.tobytes() for part in parts), parts[0].dtype)


def outcomes_of(engine: Engine, numbers: Array) -> tuple[Array, Array]:
    """The status and the last tick of each of these trips. One that isn't due yet is waiting."""
    status, end_tick = np.full(len(numbers), Status.WAITING.value), np.full(len(numbers), NOTHING)
    for trips in engine.trip_outcomes():
        if len(trips):
            order = np.argsort(trips["number"])
            places = order[np.searchsorted(trips["number"], numbers, sorter=order).clip(max=len(trips) - 1)]
            is_here = trips["number"][places] == numbers
            status[is_here], end_tick[is_here] = trips["status"][places[is_here]], trips["end_tick"][places[is_here]]
    return status, end_tick


def _label_outcomes(engine: Engine, checks: Records, expected_s: Array) -> Array:
    """Returns which can be judged: not a trip that was cancelled, or that is under way and may yet be timely."""
    status, end_tick = outcomes_of(engine, checks["trip"])
    checks["has_arrived"] = status == Status.ARRIVED
    took_s = np.where(checks["has_arrived"], end_tick, engine.tick) - checks["tick"]
    checks["saved_s"], checks["is_timely"] = expected_s - took_s, checks["has_arrived"] & (took_s <= checks["slack_s"])
    return np.asarray((status != Status.REJECTED) & ((status > Status.DRIVING) | (took_s > checks["slack_s"])))


def _label_steps(engine: Engine, lived: Experience, is_departure: Array) -> None:
    """A step has a time only if it, and every step before it, was driven as planned."""
    assert engine.recorder
    passages, (checks, steps) = np.concatenate([*engine.recorder.passages.rows()]), lived
    if not len(passages):
        steps["took_s"] = np.nan
        return
    entries = passages["trip"].astype(np.int64) << 32 | passages["entered_s"]
    asked = checks["trip"].astype(np.int64) << 32 | np.where(is_departure, 0, checks["tick"])
    present = np.where(is_departure, np.searchsorted(entries, asked), np.searchsorted(entries, asked, "right") - 1)
    of_check = np.repeat(np.arange(len(checks)), checks["steps"])
    depth = np.arange(len(steps)) - lived.first_steps[of_check]
    places = (present[of_check] + depth).clip(0, len(passages) - 1)
    next_roads = np.append(np.where(np.diff(passages["trip"]), NOTHING, passages["road"][1:]), NOTHING)
    driven = passages.take(places)
    began_s = np.where(depth, driven["entered_s"], (checks["tick"] + checks["ahead_s"])[of_check])
    is_over = driven["left_s"] != NOTHING
    took_s = np.where(is_over, driven["left_s"], engine.tick) - began_s
    is_as_planned = (driven["trip"] == checks["trip"][of_check]) & (driven["road"] == steps["road"])
    is_as_planned &= np.where(is_over, next_roads[places] == steps["onward"], took_s >= STUCK_S)
    misses = np.cumsum(~is_as_planned)
    misses_before = (misses - ~is_as_planned)[lived.first_steps[of_check]]
    steps["took_s"] = np.where(misses == misses_before, took_s, np.nan)
