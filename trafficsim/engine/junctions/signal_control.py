"""Lights that are told which green to show. They keep the minimum green, and show yellow before each change."""

from enum import IntEnum

import numpy as np

from trafficsim.engine.jit.codes import NOTHING
from trafficsim.engine.jit.kernel import Array, Record, Records, entry_point, kernel, phase, unchecked_entry_point
from trafficsim.engine.network.green_phases import GreenPhases

UNTIL_TOLD = 2**31 - 1  # in place of the tick when a phase ends


class SetBy(IntEnum):
    """Who chooses a junction's next green."""

    PLAN = 0
    CONTROLLER = 1
    SCRIPT = 2


@phase
def change_lights(lights: Record, control: Record, tick: int) -> None:
    """Start or end the yellow, if that is due."""
    if not control.is_changing and control.wanted != control.phase and has_had_least_green(lights, control, tick):
        control.phase, control.green, control.is_changing = control.wanted, control.wanted_green, True
        control.switches += 1
        lights.yellow |= lights.green & ~control.green
        lights.green &= control.green
        lights.phase, lights.phase_end_tick = control.wanted_plan_phase, tick + control.yellow_s
    if control.is_changing and tick >= lights.phase_end_tick:
        lights.green, lights.yellow, lights.phase_start_tick, control.is_changing = control.green, 0, tick, False
    if not control.is_changing:
        control.is_off_plan = control.wanted != control.phase or control.set_by != SetBy.PLAN
        is_held = control.wanted == control.phase and control.set_by != SetBy.PLAN
        lights.phase_end_tick = UNTIL_TOLD if is_held else lights.phase_start_tick + control.min_green_s


@kernel
def has_had_least_green(lights: Record, control: Record, tick: int) -> bool:
    has_had = not control.is_changing and tick >= lights.phase_start_tick + control.min_green_s
    return bool(has_had or control.phase == NOTHING)


@kernel
def _want(phases: GreenPhases, junction: int, lights: Record, control: Record, wanted: int, tick: int) -> None:
    row = phases.firsts[junction] + wanted
    control.wanted, control.wanted_green = wanted, phases.greens[row]
    control.wanted_plan_phase = phases.plan_phases[row]
    change_lights(lights, control, tick)


@entry_point
def want_phases(
    phases: GreenPhases, lights: Records, controls: Records, junctions: Array, wanted: Array, tick: int
) -> None:
    """Have each junction go to its wanted phase as soon as it may."""
    for place in range(len(junctions)):
        junction = junctions[place]
        _want(phases, junction, lights[junction], controls[junction], wanted[place], tick)


@unchecked_entry_point
def switch_phases(
    phases: GreenPhases, lights: Records, controls: Records, junctions: Array, wanted: Array, tick: int
) -> None:
    switch_if_allowed(phases, lights, controls, junctions, wanted, tick)


@kernel
def switch_if_allowed(
    phases: GreenPhases, lights: Records, controls: Records, junctions: Array, wanted: Array, tick: int
) -> None:
    """As `want_phases`, except that a junction that may not switch yet ignores its wanted phase."""
    for place in range(len(junctions)):
        junction = junctions[place]
        if has_had_least_green(lights[junction], controls[junction], tick):
            _want(phases, junction, lights[junction], controls[junction], wanted[place], tick)


@entry_point
def take_best_rated(
    phases: GreenPhases, lights: Records, controls: Records, ratings: Array, latest: Array, tick: int
) -> None:
    """Have each of the controller's junctions that may switch go to its best phase. A tie keeps the present one.

    A junction whose ratings are NaN has none this time. Those that are used are copied to `latest`.
    """
    for junction in range(len(controls)):
        control, first = controls[junction], phases.firsts[junction]
        if is_deciding(lights[junction], control, tick) and ratings[first] == ratings[first]:
            best = max(control.phase, 0)
            for row in range(first, phases.firsts[junction + 1]):
                latest[row] = ratings[row]
                if ratings[row] > ratings[first + best]:
                    best = row - first
            control.decisions, control.decided_tick = control.decisions + 1, tick
            _want(phases, junction, lights[junction], control, best, tick)


@kernel
def is_deciding(lights: Record, control: Record, tick: int) -> bool:
    return bool(control.set_by == SetBy.CONTROLLER and has_had_least_green(lights, control, tick))


def present_phases(phases: GreenPhases, lights: Records, controls: Records, junctions: Array) -> Array:
    """The green phase that each of these junctions shows, or between two greens, the one that comes next."""
    present = np.empty(len(junctions), np.int64)
    _find_present_phases(phases, lights, controls, junctions, present)
    return present


def take_over(phases: GreenPhases, lights: Records, controls: Records, junctions: Array, by: SetBy) -> Array:
    """Take these junctions off their plans, without changing any light yet. Returns their present phases."""
    present = present_phases(phases, lights, controls, junctions)
    greens, is_new = phases.greens[phases.firsts[junctions] + present], ~controls["is_off_plan"][junctions]
    is_showing = (greens == lights["green"][junctions]) & (lights["yellow"][junctions] == 0)
    controls["phase"][junctions[is_new]] = np.where(is_showing, present, NOTHING)[is_new]
    controls["is_off_plan"][junctions], controls["set_by"][junctions] = True, by
    return present


@entry_point
def _find_present_phases(
    phases: GreenPhases, lights: Records, controls: Records, junctions: Array, present: Array
) -> None:
    for place in range(len(junctions)):
        junction, soonest = junctions[place], UNTIL_TOLD
        light, first = lights[junction], phases.firsts[junction]
        for row in range(first, phases.firsts[junction + 1]):
            is_showing = light.green == phases.greens[row] and light.yellow == 0
            ahead = -1 if is_showing else (phases.plan_phases[row] - light.phase) % UNTIL_TOLD
            if ahead < soonest:
                soonest, present[place] = ahead, row - first
        if controls[junction].is_off_plan:
            present[place] = controls[junction].phase
