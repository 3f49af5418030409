"""Keeps the slots lane by lane, in driving order, as bodies come and go."""

import numpy as np

from trafficsim.engine.jit.codes import FAR_M, NOTHING, Body, Side
from trafficsim.engine.jit.kernel import Record, indices, kernel, phase
from trafficsim.engine.jit.prefetch import STEP, prefetch
from trafficsim.engine.jit.thread_pool import wait_for_threads
from trafficsim.engine.jit.worklist import BLOCK_LANES, has, note_having, note_if, note_lacking
from trafficsim.engine.network.graph import Network
from trafficsim.engine.perception.survey import begin_survey, clear_lane, survey_slots
from trafficsim.engine.state import Concern, Traffic


@kernel
def transfer(traffic: Traffic, slot: int, lane: int) -> None:
    """Send a slot of `traffic.moved` to another lane. That lane's region takes it in."""
    car, region = traffic.moved[slot], traffic.region[0]
    _leave_lane(traffic, slot)
    car.lane, car.indicating = lane, Side.NONE
    joiner = traffic.joiners[region.number, region.joiners]
    joiner.slot, joiner.lane = slot, lane
    region.joiners += 1


@kernel
def leave_road(traffic: Traffic, slot: int) -> None:
    region = traffic.region[0]
    if has(traffic.sight.concerns[slot], Concern.LEAVES_LANE):  # it changed lane in its last tick
        for place in range(region.joiners):
            if traffic.joiners[region.number, place].slot == slot:
                region.joiners -= 1
                traffic.joiners[region.number, place] = traffic.joiners[region.number, region.joiners]
                break
    else:
        _leave_lane(traffic, slot)
    traffic.moved[slot].kind = Body.GONE


@kernel
def _leave_lane(traffic: Traffic, slot: int) -> None:
    traffic.lane_contents[traffic.moved[slot].lane].population -= 1
    traffic.region[0].population -= 1
    traffic.sight.concerns[slot] |= Concern.LEAVES_LANE.value


@phase
def put_in_order(network: Network, traffic: Traffic, first_slot: int) -> None:
    """Copy `traffic.moved` back to `traffic.bodies` in order, surveying each block of lanes while it is cached."""
    region = traffic.region[0]
    concerns, staying = traffic.sight.concerns, traffic.worklists[0]
    stayers = note_lacking(Concern.LEAVES_LANE.value, concerns, region.first_slot, region.end_slot, staying, 0)
    region.population += region.newcomers
    wait_for_threads(traffic)
    joiners, placed = _list_joiners(traffic, first_slot), 0
    region.end_slot = region.first_slot
    begin_survey(traffic)
    for first in range(region.first_lane, region.end_lane, BLOCK_LANES):
        end, place = min(first + BLOCK_LANES, region.end_lane), traffic.last_joiners[_block(region, first)]
        first_of_block = region.end_slot
        _assign_slots(traffic, first, end)
        placed = _place_stayers(traffic, placed, stayers, end)
        while place != NOTHING:
            is_new = place >= joiners
            _insert(
                traffic, traffic.newcomers[place - joiners] if is_new else traffic.moved[traffic.worklists[1, place]]
            )
            place = np.int32(traffic.worklists[2, place])
        survey_slots(network, traffic, first_of_block, region.end_slot)


@kernel
def _list_joiners(traffic: Traffic, first_slot: int) -> int:
    """Find the region's first slot, and list in the second worklist those that join its lanes. Returns how many.

    The third worklist chains them, and the newcomers after them, block by block.
    """
    region, joiners = traffic.region[0], 0
    for block in range(len(traffic.last_joiners)):
        traffic.last_joiners[block] = NOTHING
    for other in traffic.regions:
        first_slot += other.population * (other.number < region.number)
        for place in range(other.joiners):
            prefetch(
                traffic.lane_contents, traffic.joiners[other.number, min(place + 2 * STEP, other.joiners - 1)].lane
            )
            joiner = traffic.joiners[other.number, place]
            first_slot += joiner.lane < region.first_lane
            if region.first_lane <= joiner.lane < region.end_lane:
                _note_joiner(traffic, joiner.lane, joiners)
                joiners = note_if(True, joiner.slot, traffic.worklists[1], joiners)
    for index in range(region.newcomers):
        _note_joiner(traffic, traffic.newcomers[index].lane, joiners + index)
    region.first_slot = first_slot
    return joiners


@kernel
def _note_joiner(traffic: Traffic, lane: int, place: int) -> None:
    block = _block(traffic.region[0], lane)
    traffic.lane_contents[lane].population += 1
    traffic.used_lanes[lane] = 1
    traffic.worklists[2, place], traffic.last_joiners[block] = traffic.last_joiners[block], place


@kernel
def _block(region: Record, lane: int) -> int:
    return int((lane - region.first_lane) // BLOCK_LANES)


@kernel
def _assign_slots(traffic: Traffic, first_lane: int, end_lane: int) -> None:
    end_slot = traffic.region[0].end_slot
    for place in indices(0, note_having(1, traffic.used_lanes, first_lane, end_lane, traffic.listed_places, 0)):
        index = traffic.listed_places[place]
        population = traffic.lane_contents[index].population
        traffic.lanes[index].first = traffic.lanes[index].end = end_slot
        clear_lane(traffic, index)
        traffic.used_lanes[index], end_slot = population > 0, end_slot + population
    traffic.region[0].end_slot = end_slot


@kernel
def _place_stayers(traffic: Traffic, first: int, end: int, end_lane: int) -> int:
    """Copy back the bodies that stay in lanes before `end_lane`. Returns where it got to in the first worklist."""
    last_lane, last_m = np.uint32(0), FAR_M
    for index in indices(first, end):
        body = traffic.moved[traffic.worklists[0, index]]
        if body.lane >= end_lane:
            return np.int64(index)  # type: ignore[return-value]
        state = traffic.lanes[body.lane]
        if (body.lane == last_lane) & (body.position_m > last_m):  # it has passed a vehicle that forked off
            _insert(traffic, body)
        else:
            traffic.bodies[state.end] = body
            state.end, last_lane, last_m = state.end + 1, body.lane, body.position_m
    return end


@kernel
def _insert(traffic: Traffic, body: Record) -> None:
    state = traffic.lanes[body.lane]
    place = state.end + 0
    state.end += 1
    while place > state.first and _is_behind(traffic.bodies[place - 1], body):
        traffic.bodies[place] = traffic.bodies[place - 1]
        place -= 1
    traffic.bodies[place] = body


@kernel
def _is_behind(one: Record, other: Record) -> bool:
    """Whether a body is behind another. Ties go by trip, so that the order doesn't depend on the regions."""
    return bool(one.position_m < other.position_m or (one.position_m == other.position_m and one.trip > other.trip))
