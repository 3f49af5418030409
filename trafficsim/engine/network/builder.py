"""Turn junctions and the straight roads between them into a lane graph."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from trafficsim.engine.jit.codes import NOTHING, Control
from trafficsim.engine.jit.kernel import Array, Records, aligned_zeros
from trafficsim.engine.network.graph import JUNCTION, LANE, MOST_EXITS, PHASE, ROAD, City, Network, rounded
from trafficsim.engine.network.junction_layout import Arm, JunctionLayout, lane_offset_m, lay_out
from trafficsim.engine.network.permissions import BUSES_ONLY
from trafficsim.engine.perception.situation import BIT
from trafficsim.errors import InputError

SOLID_LINE_M = 10.0


class RoadPlan(NamedTuple):
    start: int
    end: int
    lanes: int
    limit_mps: float
    signal_group: int = NOTHING  # its light at the end junction
    wrong_way: bool = False
    left_group: int = NOTHING  # its left turns' light, if they have their own
    is_major: bool = False  # it has priority at the end junction
    has_bus_lane: bool = False


class Phase(NamedTuple):
    duration_s: int
    green: int = 0  # a bit for each signal group
    yellow: int = 0
    longest_s: int = 0
    number: int = 0  # in its program, where some phases may be too short for a tick


class SignalPlan(NamedTuple):
    phases: tuple[Phase, ...]
    control: Control = Control.FIXED
    offset_s: int = 0


def build_city(
    names: list[str],
    places_m: Array,
    plans: Sequence[RoadPlan],
    phases: Sequence[Phase],
    signals: Mapping[int, SignalPlan] | None = None,
) -> City:
    """`places_m` is (junctions, 2). A junction with a signalised road runs its plan in `signals`, or else `phases`."""
    plans = sorted(_with_verges(plans), key=lambda plan: (plan.end, plan.start))
    roads = np.zeros(len(plans), ROAD)
    roads["start"], roads["end"], roads["lane_count"], limits_mps, groups, roads["wrong_way"], *_ = map(
        np.array, zip(*plans, strict=True)
    )
    roads["first_lane"] = starts(roads["lane_count"])
    centres_m = places_m @ [1, 1j]
    headings_rad = np.angle(centres_m[roads["end"]] - centres_m[roads["start"]])

    junctions = np.zeros(len(names), JUNCTION)
    junctions["x_m"], junctions["y_m"] = places_m.T
    junctions["exit_count"] = np.bincount(roads["start"], minlength=len(names))
    junctions["first_exit"] = starts(junctions["exit_count"])
    all_phases = share_out_phases(junctions, SignalPlan(tuple(phases)), signals or {})
    junctions["phase_count"] *= np.isin(np.arange(len(names)), roads["end"][groups != NOTHING])
    exits = np.argsort(roads["start"], kind="stable").astype(np.int32)
    if junctions["exit_count"].max() > MOST_EXITS:
        raise InputError(f"Junction {names[junctions['exit_count'].argmax()]} has over {MOST_EXITS} arms.")

    arms = [Arm(round(heading, 9), *plan[2:-1]) for heading, plan in zip(headings_rad.tolist(), plans, strict=True)]
    layouts = _layouts(arms, roads, junctions, exits)
    lanes, shapes_m = _lanes(roads, layouts, centres_m, headings_rad, limits_mps)
    lanes["is_bus_lane"][roads["first_lane"]] = [plan.has_bus_lane for plan in plans]
    lanes["closed_to"][lanes["is_bus_lane"]] = BUSES_ONLY
    roads["exit_count"] = np.concatenate([layout.exit_counts for layout in layouts])[roads["first_lane"]]
    movements, conflicts = _movements(layouts, junctions, roads, lanes, exits)
    bounds = np.searchsorted(lanes["junction"], np.arange(len(names) + 1))
    junctions["first_lane"], junctions["end_lane"] = bounds[:-1], bounds[1:]
    network = Network(junctions, all_phases, roads, lanes, movements, conflicts, exits)
    city = City(network, names, shapes_m)
    if lanes["length_m"].min() <= 0:
        road = city.road_name(lanes["road"][lanes["length_m"].argmin()])
        raise InputError(f"The road from {road} is too short to fit between its junctions.")
    return city


def starts(counts: Array) -> Array:
    return np.asarray(np.cumsum(counts) - counts)


def share_out_phases(junctions: Records, usual: SignalPlan, signals: Mapping[int, SignalPlan]) -> Records:
    firsts, phases = {usual.phases: 0}, list(usual.phases)
    junctions["phase_count"] = len(phases)
    fields = junctions[["first_phase", "phase_count", "offset_s", "control"]]
    for junction, plan in signals.items():
        if firsts.setdefault(plan.phases, len(phases)) == len(phases):
            phases += plan.phases
        fields[junction] = firsts[plan.phases], len(plan.phases), plan.offset_s, plan.control
    return np.array([(each.duration_s, each.green, each.yellow, each.longest_s) for each in phases], PHASE)


def _with_verges(plans: Sequence[RoadPlan]) -> list[RoadPlan]:
    """Add a wrong-way road to each one-way road, since only the law stops a driver from turning into it."""
    pairs = {(plan.start, plan.end) for plan in plans}
    one_way = [plan for plan in plans if (plan.end, plan.start) not in pairs]
    return [*plans, *(RoadPlan(plan.end, plan.start, 1, plan.limit_mps, wrong_way=True) for plan in one_way)]


def _layouts(arms: list[Arm], roads: Records, junctions: Records, exits: Array) -> list[JunctionLayout]:
    shared = cache(lay_out)
    bounds = np.searchsorted(roads["end"], np.arange(len(junctions) + 1)).tolist()
    leaving = [arms[road]._replace(signal_group=NOTHING, left_group=NOTHING, is_major=False) for road in exits.tolist()]
    return [
        shared(tuple(arms[bounds[index] : bounds[index + 1]]), tuple(leaving[first : first + count]))
        for index, (first, count) in enumerate(junctions[["first_exit", "exit_count"]].tolist())
    ]


def _lanes(
    roads: Records, layouts: list[JunctionLayout], centres_m: Array, headings_rad: Array, limits_mps: Array
) -> tuple[Records, Array]:
    road = np.repeat(np.arange(len(roads)), roads["lane_count"])
    start, end, lane_count = roads["start"][road], roads["end"][road], roads["lane_count"][road]
    index = np.arange(len(road)) - roads["first_lane"][road]
    setbacks_m = np.array([layout.setback_m for layout in layouts])

    lanes = aligned_zeros(len(road), LANE)
    lanes["length_m"] = rounded(np.abs(centres_m[end] - centres_m[start]) - setbacks_m[start] - setbacks_m[end])
    lanes["limit_mps"] = limits_mps[road]
    lanes["solid_from_m"] = lanes["length_m"] - SOLID_LINE_M
    lanes["fork_m"] = np.concatenate([layout.forks_m for layout in layouts])
    lanes["road"], lanes["junction"] = road, end
    lanes["first_movement"] = starts(np.concatenate([layout.exit_counts for layout in layouts]))
    lanes["own_exit"] = np.concatenate([layout.own_exits for layout in layouts])
    lanes["lanes_left"], lanes["lanes_right"] = lane_count - 1 - index, index
    lanes["facts"] = (lanes["lanes_left"] > 0) * BIT.lane_left | (lanes["lanes_right"] > 0) * BIT.lane_right

    along = np.exp(1j * headings_rad[road])
    first_m = centres_m[start] + along * (setbacks_m[start] - 1j * lane_offset_m(index, lane_count))
    ends_m = np.stack([first_m, first_m + along * lanes["length_m"]], axis=1)
    return lanes, np.stack([ends_m.real, ends_m.imag], axis=2)


def _movements(
    layouts: list[JunctionLayout], junctions: Records, roads: Records, lanes: Records, exits: Array
) -> tuple[Records, Records]:
    """Put every junction's copy of its layout's movements in the network's own indices."""
    distinct = {id(layout): layout for layout in layouts}
    kinds = {key: kind for kind, key in enumerate(distinct)}
    kind = np.array([kinds[id(layout)] for layout in layouts])
    templates = np.concatenate([layout.movements for layout in distinct.values()], dtype=layouts[0].movements.dtype)
    ways_out = np.concatenate([layout.ways_out for layout in distinct.values()])
    conflicts = np.concatenate([layout.conflicts for layout in distinct.values()], dtype=layouts[0].conflicts.dtype)
    sizes = np.array([len(layout.movements) for layout in distinct.values()])
    conflict_counts = np.array([len(layout.conflicts) for layout in distinct.values()])

    junction = np.repeat(np.arange(len(layouts)), sizes[kind])
    template = starts(sizes)[kind[junction]] + np.arange(len(junction)) - starts(sizes[kind])[junction]
    movements = templates.take(template, out=aligned_zeros(len(template), templates.dtype), mode="clip")
    first_lanes_out = roads["first_lane"][exits[junctions["first_exit"][junction] + ways_out[template]]]
    movements["from_lane"] = movements["from_lane"] + np.searchsorted(lanes["junction"], junction)
    movements["to_lane"] = movements["to_lane"] + first_lanes_out
    movements["first_conflict"] = movements["first_conflict"] + starts(conflict_counts)[kind[junction]]
    return movements, conflicts
