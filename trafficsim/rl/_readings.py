"""Reads lanes and lights for the environments. It is compiled, since it is most of what a step does but driving."""

from typing import NamedTuple

import numpy as np

from trafficsim.engine.engine import Engine
from trafficsim.engine.jit.codes import NOTHING, Body, Signal
from trafficsim.engine.jit.kernel import (
    Array,
    Records,
    by_pointer,
    entry_point,
    kernel,
    phase,
    record,
    unchecked_entry_point,
)
from trafficsim.engine.junctions.signal_control import has_had_least_green, switch_if_allowed
from trafficsim.engine.junctions.signals import signal_for
from trafficsim.engine.movement.halts import waiting_s
from trafficsim.engine.network.graph import Network
from trafficsim.engine.network.green_phases import GreenPhases
from trafficsim.engine.perception.detectors import is_queuing

AGENT = record(
    junction=np.int64,
    phase_count=np.int64,
    lane_count=np.int64,
    phase=np.int64,
    queue=np.int64,
    waiting_s=np.float64,
    waiting_fall_s=np.float64,  # since the last reading
    may_switch=np.bool_,
)
# The agents' lanes, end to end. `SignalState` says what the readings mean.
APPROACH = record(
    lane=np.int64, vehicles=np.int64, queue=np.int64, density=np.float64, queue_density=np.float64, waiting_s=np.float64
)


@by_pointer
class SignalArrays(NamedTuple):
    """What setting and reading one city's lights needs. The default observations lie end to end in `features`."""

    phases: GreenPhases
    lanes: Records
    states: Records
    bodies: Records
    trips: Records
    gap_m: float
    lights: Records
    controls: Records
    junctions: Array
    wanted: Array
    approaches: Records
    agents: Records
    features: Array


def signal_arrays(engine: Engine, *own: Array) -> SignalArrays:
    """`own` are the last five."""
    city, traffic = engine.city, engine.traffic
    lanes = city.network.lanes, traffic.lanes, traffic.bodies, engine.trip_rows, engine.physics.min_gap_m
    return SignalArrays(city.green_phases, *lanes, traffic.junctions, traffic.signal_controls, *own)


def lane_lights(engine: Engine) -> Array:
    """The `Signal` that each lane has for its usual way on, which is straight if it can be."""
    lights = np.zeros(len(engine.traffic.lanes), np.int64)
    _read_lights(engine.city.network, engine.traffic.junctions, lights)
    return lights


def lane_state(engine: Engine) -> Array:
    """Every lane's density, then every lane's queue density, then whether each has a yellow or a red light."""
    traffic, lanes = engine.traffic, np.zeros(len(engine.traffic.lanes), APPROACH)
    lanes["lane"] = np.arange(len(lanes))
    _read_lanes(
        engine.city.network.lanes, traffic.lanes, traffic.bodies, engine.trip_rows, engine.physics.min_gap_m, lanes
    )
    must_stop = lane_lights(engine) >= Signal.YELLOW
    return np.concatenate([lanes["density"], lanes["queue_density"], must_stop], dtype=np.float32)


@entry_point
def _read_lights(network: Network, junctions: Records, lights: Array) -> None:
    for index in range(len(lights)):
        lane = network.lanes[index]
        if lane.own_exit != NOTHING:
            lights[index] = signal_for(
                network.movements[lane.first_movement + lane.own_exit], junctions[lane.junction]
            ).value


@entry_point
def _read_lanes(
    lanes: Records, states: Records, bodies: Records, trips: Records, gap_m: float, approaches: Records
) -> None:
    _measure_lanes(lanes, states, bodies, trips, gap_m, approaches)


@kernel
def _measure_lanes(
    lanes: Records, states: Records, bodies: Records, trips: Records, gap_m: float, approaches: Records
) -> None:
    for each in approaches:
        state, length_m = states[each.lane], lanes[each.lane].length_m
        each.vehicles = each.queue = 0
        each.waiting_s = taken_m = queue_m = 0.0
        for slot in range(state.first, state.end):
            car = bodies[slot]
            if car.kind == Body.VEHICLE and car.position_m <= length_m:
                each.vehicles += 1
                each.queue += is_queuing(car)
                each.waiting_s += trips[car.row].road_waiting_s + waiting_s(car, trips[car.row])
                taken_m += car.length_m + gap_m
                queue_m += (car.length_m + gap_m) * is_queuing(car)
        each.density, each.queue_density = min(taken_m / length_m, 1.0), min(queue_m / length_m, 1.0)


@entry_point
def switch_city(city: SignalArrays, ticks: Array, place: int) -> None:
    """`SwitchPhases`, as a batched call."""
    switch_if_allowed(city.phases, city.lights, city.controls, city.junctions, city.wanted, ticks[place])


@entry_point
def read_city(city: SignalArrays, ticks: Array, place: int) -> None:
    _read_agents(city, ticks[place])


@unchecked_entry_point
def read_signals(city: SignalArrays, tick: int) -> None:
    _read_agents(city, tick)


@phase
def _read_agents(city: SignalArrays, tick: int) -> None:
    """Fills in the agents, their lanes, and their default observations."""
    lights, controls, approaches, features = city.lights, city.controls, city.approaches, city.features
    _measure_lanes(city.lanes, city.states, city.bodies, city.trips, city.gap_m, approaches)
    first_lane = first = 0
    for agent in city.agents:
        control, total_s, agent.queue = controls[agent.junction], 0.0, 0
        agent.phase, agent.may_switch = control.wanted, has_had_least_green(lights[agent.junction], control, tick)
        features[first + agent.phase], features[first + agent.phase_count] = 1, agent.may_switch
        first += agent.phase_count + 1
        for place in range(agent.lane_count):
            each = approaches[first_lane + place]
            features[first + place], features[first + agent.lane_count + place] = each.density, each.queue_density
            total_s += each.waiting_s
            agent.queue += each.queue
        agent.waiting_fall_s, agent.waiting_s = agent.waiting_s - total_s, total_s
        first_lane, first = first_lane + agent.lane_count, first + 2 * agent.lane_count
