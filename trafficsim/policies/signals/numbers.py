"""Counts the traffic that each phase would let go, and rates phases for the built-in controllers."""

import numpy as np

from trafficsim.engine.engine import Engine
from trafficsim.engine.jit.codes import NOTHING, Body, Side
from trafficsim.engine.jit.kernel import Array, Record, Records, entry_point, kernel, record
from trafficsim.engine.jit.random import Purpose, uniform
from trafficsim.engine.junctions.signal_control import is_deciding
from trafficsim.engine.movement.halts import standing_s
from trafficsim.engine.network.graph import City, Network
from trafficsim.engine.network.green_phases import GreenPhases
from trafficsim.engine.perception.detectors import is_queuing

BUILTIN = ("pressure", "queue", "random")
ARRIVING_S = 10.0
MEANINGS = {
    "queue": "The standing vehicles that the phase would let go. Any pedestrians who wait for it count as one",
    "arriving": f"The moving ones that are within {ARRIVING_S:g} s of the line, at the speed limit",
    "vehicles": "All that it would let go, however far down the road they are",
    "waiting_s": "The longest that one of them has been standing",
    "lanes": "The lanes that it lets go",
    "queue_beyond": "The mean queue in a lane of the road beyond, summed over its ways through the junction",
    "pressure": "The queue in the lane before, summed in the same way, less `queue_beyond`. Waiting pedestrians add 1",
    "is_green": "Whether it is green now",
    "green_s": "How long the junction's present green has lasted, whichever phase that is",
}
NUMBERS = record(**dict.fromkeys(MEANINGS, np.float64))
_TYPES = {"queue_beyond": float, "pressure": float, "is_green": bool}  # the rest are whole numbers
_ROUNDING = 2.0**20  # so that pressures that are equal but for the order of adding are a tie


def phase_numbers(city: City, bodies: Records, lanes: Records, lights: Records, junctions: Array, tick: int) -> Records:
    """A row of `NUMBERS` for each of the city's phases. Only those of these junctions are filled in."""
    numbers, queues = _nothing_counted(city)
    _count_phases(city.network, city.green_phases, bodies, lanes, lights, junctions, tick, queues, numbers)
    return numbers


def live_phase_numbers(engine: Engine, junctions: Array) -> Records:
    """The same as things stand, counted on all of the engine's threads."""
    city, traffic, tick, threads = engine.city, engine.traffic, engine.tick, engine.threads
    numbers, queues = _nothing_counted(city)
    state = city.network, city.green_phases, traffic.bodies, traffic.lanes, traffic.junctions

    def count(number: int) -> None:
        share = junctions[len(junctions) * number // threads : len(junctions) * (number + 1) // threads]
        _count_phases(*state, share, tick, queues, numbers)

    engine.on_threads(count)
    return numbers


def _nothing_counted(city: City) -> tuple[Records, Array]:
    return np.zeros(len(city.green_phases.greens), NUMBERS), np.full(len(city.network.lanes), NOTHING, np.int32)


def columns_of(numbers: Records) -> dict[str, Array]:
    return {name: numbers[name].astype(_TYPES.get(name, int)) for name in MEANINGS}


def deciding_junctions(lights: Records, controls: Records, tick: int) -> Array:
    """Those of the controller's that may switch at this tick, as things stand."""
    junctions = np.empty(len(lights), np.int64)
    return junctions[: _list_deciding(lights, controls, tick, junctions)]


def builtin_ratings(name: str, numbers: Records, seed: int, tick: int) -> Array:
    if name != "random":
        return np.array(numbers[name])
    ratings = np.empty(len(numbers))
    _draw(seed, tick, ratings)
    return ratings


@entry_point
def _list_deciding(lights: Records, controls: Records, tick: int, junctions: Array) -> int:
    count = 0
    for junction in range(len(controls)):
        if is_deciding(lights[junction], controls[junction], tick):
            junctions[count], count = junction, count + 1
    return count


@entry_point
def _draw(seed: int, tick: int, ratings: Array) -> None:
    for row in range(len(ratings)):
        ratings[row] = uniform(seed, row, tick, Purpose.SIGNAL)


@entry_point
def _count_phases(
    network: Network,
    phases: GreenPhases,
    bodies: Records,
    lanes: Records,
    lights: Records,
    junctions: Array,
    tick: int,
    queues: Array,
    numbers: Records,
) -> None:
    for junction in junctions:
        first, end, light = phases.firsts[junction], phases.firsts[junction + 1], lights[junction]
        own, greens, always = numbers[first:end], phases.greens[first:end], -1
        for place in range(len(own)):
            own[place].is_green = light.green == greens[place] and light.yellow == 0
            own[place].green_s = tick - light.phase_start_tick
            always &= greens[place]
        for lane in range(network.junctions[junction].first_lane, network.junctions[junction].end_lane):
            _count_vehicles(network, bodies, lanes[lane], network.lanes[lane], greens, always, own)
            _count_ways(network, bodies, lanes, lane, greens, always, queues, own)
        for place in range(len(own)):
            each, has_walkers = own[place], light.buttons & greens[place] & ~light.green != 0
            each.queue, each.pressure = each.queue + has_walkers, each.pressure + has_walkers
            each.pressure = np.rint((each.pressure - each.queue_beyond) * _ROUNDING) / _ROUNDING


@kernel
def _light_of(movement: Record, always: int) -> int:
    """The bit of a movement's signal group, or 0 if no choice of phase stops it."""
    return 0 if movement.signal_group == NOTHING else int(1 << movement.signal_group & ~always)


@kernel
def _count_vehicles(
    network: Network, bodies: Records, state: Record, lane: Record, greens: Array, always: int, numbers: Records
) -> None:
    for slot in range(state.first, state.end):
        car = bodies[slot]
        if car.kind == Body.VEHICLE and car.movement != NOTHING and car.position_m <= lane.length_m:
            light = _light_of(network.movements[car.movement], always)
            is_near = lane.length_m - car.position_m <= ARRIVING_S * lane.limit_mps
            for place in range(len(numbers)):
                if greens[place] & light:
                    each = numbers[place]
                    each.vehicles += 1
                    each.queue += is_queuing(car)
                    each.arriving += is_near and not is_queuing(car)
                    each.waiting_s = max(each.waiting_s, standing_s(car))


@kernel
def _count_ways(
    network: Network,
    bodies: Records,
    lanes: Records,
    lane: int,
    greens: Array,
    always: int,
    queues: Array,
    numbers: Records,
) -> None:
    """Add the queues before and beyond each lawful way from this lane to an exit."""
    first, counted = network.lanes[lane].first_movement, 0
    for index in range(first, first + network.roads[network.lanes[lane].road].exit_count):
        movement = network.movements[index]
        light = _light_of(movement, always)
        if light and movement.lawful_side == Side.NONE and not movement.wrong_way:
            onward, beyond = network.roads[network.lanes[movement.to_lane].road], 0
            for other in range(onward.first_lane, onward.first_lane + onward.lane_count):
                beyond += _queue(bodies, lanes, other, queues)
            for place in range(len(numbers)):
                if greens[place] & light:
                    each = numbers[place]
                    each.pressure += _queue(bodies, lanes, lane, queues)
                    each.queue_beyond += beyond / onward.lane_count
                    each.lanes += not greens[place] & counted
            counted |= light


@kernel
def _queue(bodies: Records, lanes: Records, lane: int, queues: Array) -> int:
    """A lane's queue, which `queues` keeps once it is counted. Two threads may both count it."""
    if queues[lane] == NOTHING:
        queue = 0
        for slot in range(lanes[lane].first, lanes[lane].end):
            queue += is_queuing(bodies[slot])
        queues[lane] = queue
    return int(queues[lane])
