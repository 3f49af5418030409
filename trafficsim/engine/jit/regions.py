"""Divides a city among threads, and makes the arrays that each works on."""

import itertools
from typing import Any

import numpy as np

from trafficsim.engine import state
from trafficsim.engine.jit.codes import NOTHING, Control
from trafficsim.engine.jit.kernel import Array, Records, aligned_zeros
from trafficsim.engine.jit.worklist import BLOCK, BLOCK_LANES, PHYSICS_COLUMNS, SPARE_SLOTS
from trafficsim.engine.network.graph import Network
from trafficsim.engine.state import Plans, Sight, Traffic
from trafficsim.engine.trips.styles import ordinary_styles

LEAST_LANES_A_THREAD = 3000  # with fewer, threads mostly wait for each other
HISTORY_TICKS = 1024
LINE_WORDS = 16  # two cache lines


def region_count(network: Network, threads: int) -> int:
    return max(1, min(threads, len(network.lanes) // LEAST_LANES_A_THREAD))


def empty_traffic(network: Network, count: int, groups: int, vehicle_types: Records) -> list[Traffic]:
    """A `Traffic` for each region, with no slots yet. They share all arrays but those marked as a region's own."""
    regions = _divide(network, count)
    shared: dict[str, Any] = {
        "regions": regions,
        "barrier": np.zeros((count, LINE_WORDS), np.int64),
        "lanes": aligned_zeros(len(network.lanes), state.LANE_STATE),
        "lane_contents": np.zeros(len(network.lanes), state.LANE_CONTENTS),
        "used_lanes": np.ones(len(network.lanes) + SPARE_SLOTS, np.int32),
        "used_junctions": np.ones(len(network.junctions) + SPARE_SLOTS, np.int32),
        "movements": np.zeros(len(network.movements), state.MOVEMENT_STATE),
        "junctions": _lights_at_start(network),
        "signal_controls": np.zeros(len(network.junctions), state.SIGNAL_CONTROL),
        "blockages": np.zeros(0, state.BLOCKAGE),
        "lane_uses": np.zeros(len(network.lanes), state.LANE_USE),
        "turns": np.zeros(len(network.lanes), state.TURN),
        "entrants": np.zeros(len(network.lanes) * network.map_rules.makes_room, state.ENTRANT),
        "vehicle_types": vehicle_types,
        "styles": ordinary_styles(),
        "batches": state.Batches(np.zeros((0, 2), np.int32), np.zeros(0, np.int64), np.zeros(0, np.uint32)),
        "log": _empty_log(count),
        **_shared_slots(count, 0),
    }
    shared["junctions"]["is_four_way_stop"] = network.junctions["control"] == Control.FOUR_WAY_STOP
    shared["turns"]["trip"] = shared["entrants"]["tick"] = NOTHING
    shared["movements"]["claimed_tick"] = shared["movements"]["waiting_tick"] = NOTHING
    lit = np.flatnonzero(network.junctions["phase_count"]).astype(np.uint32)
    return [
        Traffic(
            region=regions[number : number + 1],
            totals=np.zeros(groups + 2, state.TOTALS)[1:-1],  # clear of other threads' cache lines
            history=np.zeros((HISTORY_TICKS, groups), state.TOTALS),
            decisions=np.zeros(0, np.int64),
            vetoes=np.zeros(0, np.int64),
            last_joiners=np.zeros(len(network.lanes) // BLOCK_LANES + 1, np.int32),
            braking_mps=np.zeros(BLOCK),
            block_physics=np.zeros(PHYSICS_COLUMNS * BLOCK),
            recent=np.repeat(np.array([(NOTHING, 0, 0)], state.RECENT), state.RECENT_ROWS),
            listed_places=np.zeros(BLOCK_LANES + SPARE_SLOTS, np.uint32),
            lit_junctions=lit[(region["first_junction"] <= lit) & (lit < region["end_junction"])],
            busy_origins=np.zeros(len(network.roads), np.int32),
            **shared,
            **_own_slots(0),
        )
        for number, region in enumerate(regions)
    ]


def with_slots(old: list[Traffic], slots: int) -> list[Traffic]:
    """The same traffic with this many slots. Spare ones cost little, since only pages in use are committed."""
    shared, used = _shared_slots(len(old), slots), old[-1].region[0]["end_slot"]
    for new, before in zip(_columns(shared), _columns(old[0]._asdict()), strict=True):
        new[:used] = before[:used]
    parked = old[0].regions["parked"].max()
    shared["parked"][:, :parked] = old[0].parked[:, :parked]
    grown = [traffic._replace(**shared, **_own_slots(slots)) for traffic in old]
    for traffic, earlier, count in zip(grown, old, old[0].regions["walking"], strict=True):
        traffic.walking[:count] = earlier.walking[:count]
    return grown


def sum_totals(rows: list[Records]) -> Records:
    """The sum of several regions' or groups' `TOTALS`. Of equally long standstills, the first to end counts."""
    total = rows[0].take(np.arange(len(rows[0])))  # `copy` goes field by field
    standstill = ["longest_standstill_s", "longest_standstill_lane", "longest_standstill_end_tick"]
    duration, lane, end = standstill
    for more in rows[1:]:
        is_first = (more[end] < total[end]) | ((more[end] == total[end]) & (more[lane] < total[lane]))
        is_longer = (more[duration] > total[duration]) | ((more[duration] == total[duration]) & is_first)
        for name in total.dtype.names:
            total[name] = (
                np.where(is_longer, more[name], total[name]) if name in standstill else total[name] + more[name]
            )
    return total


def _empty_log(count: int) -> state.Log:
    """Its arrays have a recorder's types, so that one build of the tick serves both."""
    rates_ml = np.zeros(0, np.float32)
    rates_ml.flags.writeable = False
    return state.Log(
        address=0,
        passages=np.zeros((count, 0), state.PASSAGE),
        open_passages=np.zeros(0, state.PASSAGE),
        fuel_ml=np.zeros(0, np.float32),
        fuel_types=np.zeros(0, state.FUEL_TYPE),
        rates_ml=rates_ml,
        lane_fuels=np.zeros(0, state.LANE_FUEL),
        movement_counts=np.zeros(0, np.int32),
    )


def _lights_at_start(network: Network) -> Records:
    """Each junction's state at the start, as if its plan had already been running."""
    lights, plans = aligned_zeros(len(network.junctions), state.JUNCTION_STATE), network.junctions
    lit = np.flatnonzero(plans["phase_count"])
    starts_s, firsts = np.cumsum([0, *network.phases["duration_s"]]), plans["first_phase"][lit]
    cycles_s = starts_s[firsts + plans["phase_count"][lit]] - starts_s[firsts]
    now_s = starts_s[firsts] + -plans["offset_s"][lit] % cycles_s
    showing = np.searchsorted(starts_s, now_s, side="right") - 1
    lights["phase"][lit] = showing - firsts
    lights["phase_start_tick"][lit], lights["phase_end_tick"][lit] = (
        starts_s[showing] - now_s,
        starts_s[showing + 1] - now_s,
    )
    for colour in ("green", "yellow"):
        lights[colour][lit] = network.phases[colour][showing]
    return lights


def _divide(network: Network, count: int) -> Records:
    """The regions: runs of junctions, each with about the same length of lane leading to it."""
    lanes, regions = network.lanes, np.zeros(count, state.REGION)
    covered_m = np.cumsum(np.bincount(lanes["junction"], lanes["length_m"], len(network.junctions)))
    junctions = np.array([0, *np.searchsorted(covered_m, covered_m[-1] * np.arange(1, count) / count), len(covered_m)])
    first_lanes = np.searchsorted(lanes["junction"], junctions)
    bounds = {
        "junction": junctions,
        "road": np.searchsorted(network.roads["end"], junctions),
        "lane": first_lanes,
        "movement": np.append(lanes["first_movement"], len(network.movements))[first_lanes],
    }
    for name, firsts in bounds.items():
        regions[f"first_{name}"], regions[f"end_{name}"] = firsts[:-1], firsts[1:]
    regions["number"] = np.arange(count)
    for region in regions:
        outlets = network.movements["to_lane"][region["first_movement"] : region["end_movement"]]
        if len(outlets):
            region["first_outlet"], region["last_outlet"] = outlets.min(), outlets.max()
    return regions


def _shared_slots(count: int, slots: int) -> dict[str, Any]:
    lines = itertools.count(step=4)

    def column(dtype: Any) -> Records:
        return aligned_zeros(slots, dtype, next(lines))

    return {
        "bodies": column(state.BODY),
        "sight": Sight._make(map(column, 5 * [np.float64] + [np.int32, np.int64, np.int32, np.int32])),
        "moved": column(state.BODY),
        "plans": Plans._make(map(column, (np.int64, float, float, np.uint32, np.uint8))),
        "orders": np.zeros(slots, state.CHOICE),
        "settled_styles": np.zeros(slots, state.SETTLED_STYLE),
        "joiners": np.zeros((count, slots), state.JOINER),
        "leavers": np.zeros((count, slots), np.uint32),
        "walked_off": np.zeros((count, slots), np.uint32),
        "stalled": np.zeros((count, slots), np.uint32),
        "parked": np.zeros((count, slots), state.BODY),
        "crashes": np.zeros((count, 2 * slots), state.CRASH),
    }


def _own_slots(slots: int) -> dict[str, Any]:
    return {
        "newcomers": aligned_zeros(slots, state.BODY),
        "deciders": np.zeros(slots, np.uint32),
        "walking": np.zeros(slots, np.uint32),
        "crossers": np.zeros(slots, np.uint32),
        "irregulars": np.zeros(slots, np.uint32),
        "worklists": np.zeros((3, slots), np.uint32),
        "misses": np.zeros(slots, state.MISS),
        "requests": np.zeros(slots, state.REQUEST),
        "occupants": np.zeros(2 * slots, state.OCCUPANT),
    }


def _columns(arrays: dict[str, Any]) -> list[Array]:
    """The arrays of slots that carry over from one tick to the next."""
    return [arrays["bodies"], *arrays["sight"], arrays["plans"].hold_m]
