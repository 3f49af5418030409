"""Traffic lights. Every control goes through its phases in order, and chooses only how long each green lasts."""

from trafficsim.engine.jit.codes import FAR_M, NOTHING, Body, Claim, Control, Signal
from trafficsim.engine.jit.kernel import Record, indices, kernel, phase, signed
from trafficsim.engine.junctions.signal_control import change_lights
from trafficsim.engine.network.graph import Network
from trafficsim.engine.state import Traffic

GAP_S = 3.0  # an actuated green ends once no vehicle is this near the line, at the speed limit
CALL_S = 8.0  # and only if a vehicle this near waits for another phase


@phase
def switch_signals(network: Network, traffic: Traffic) -> None:
    """Start each next phase that is due. This runs before `put_in_order`, so all regions see the same bodies."""
    tick = traffic.region[0].tick
    for index in traffic.lit_junctions:
        plan, lights = network.junctions[index], traffic.junctions[index]
        if plan.control == Control.DETECTORS and not traffic.signal_controls[index].is_off_plan:
            _extend_green(network, traffic, index)
        if tick >= lights.phase_end_tick:
            if traffic.signal_controls[index].is_off_plan:
                change_lights(lights, traffic.signal_controls[index], tick)
                continue
            is_held = plan.control == Control.ACTUATED or plan.control == Control.MAX_PRESSURE
            if is_held and _holds_green(network, traffic, plan, lights):
                continue
            lights.phase = (lights.phase + 1) % plan.phase_count
            showing = network.phases[plan.first_phase + lights.phase]
            lights.phase_end_tick, lights.phase_start_tick = tick + showing.duration_s, tick
            lights.green, lights.yellow = showing.green, showing.yellow


@phase
def _extend_green(network: Network, traffic: Traffic, junction: int) -> None:
    """Put off the end of the phase for each vehicle that has just been over one of its detectors."""
    rules, lights = network.map_rules, traffic.junctions[junction]
    last_tick = (
        lights.phase_start_tick + network.phases[network.junctions[junction].first_phase + lights.phase].longest_s
    )
    for detector in rules.detectors[rules.first_detectors[junction] : rules.first_detectors[junction + 1]]:
        if detector.phase == lights.phase:
            state = traffic.lanes[detector.lane]
            for slot in range(state.first, state.end):
                body = traffic.bodies[slot]  # as it was before it moved
                if body.position_m + body.speed_mps < detector.position_m:
                    break
                past_m = body.position_m - body.length_m - detector.position_m
                if past_m <= body.speed_mps:  # or it passed in the tick before, perhaps as it entered the lane
                    until_tick = min(traffic.region[0].tick + detector.gap_s - (past_m > 0), last_tick)
                    lights.phase_end_tick = max(lights.phase_end_tick, until_tick)


@phase
def _holds_green(network: Network, traffic: Traffic, plan: Record, lights: Record) -> bool:
    """Whether a green that has had its least time goes on. It does while nobody waits for another phase."""
    showing = network.phases[plan.first_phase + lights.phase]
    if not showing.longest_s:
        return False
    has_time = traffic.region[0].tick < lights.phase_start_tick + showing.longest_s
    rivals = 0  # the signal groups of the other greens
    for other in network.phases[plan.first_phase : plan.first_phase + plan.phase_count]:
        rivals |= other.green * ((other.longest_s != 0) & (other.green != showing.green))
    has_walkers = lights.buttons & rivals & ~showing.green != 0
    if plan.control == Control.MAX_PRESSURE:
        rival = _highest_rival(network, traffic, plan, showing, 1.0 if has_walkers else -FAR_M)  # as one vehicle
        return bool(rival == -FAR_M or (has_time and _pressure(network, traffic, plan, showing.green) >= rival))
    if not (has_walkers or _is_called(network, traffic, plan, rivals, CALL_S)):
        return True
    return bool(has_time and _is_called(network, traffic, plan, showing.green, GAP_S))


@phase
def _is_called(network: Network, traffic: Traffic, plan: Record, green: int, reach_s: float) -> bool:
    """Whether these lights would let go a vehicle that is within this time of its line."""
    for index in indices(plan.first_lane, plan.end_lane):
        lane, state = network.lanes[index], traffic.lanes[index]
        for slot in indices(state.first, state.end):
            if lane.length_m - traffic.bodies[slot].position_m > reach_s * lane.limit_mps:
                break
            if _waits_for(network, traffic.bodies[slot], green):
                return True
        has_feeders = len(network.map_rules.feeders) > 0
        if has_feeders and _is_called_from_afar(network, traffic, signed(index), green, reach_s * lane.limit_mps):
            return True
    return False


@kernel
def _waits_for(network: Network, car: Record, green: int) -> bool:
    if car.kind != Body.VEHICLE or car.movement == NOTHING or car.claim == Claim.THROUGH:
        return False
    group = network.movements[car.movement].signal_group
    return bool(group != NOTHING and green >> group & 1)


@kernel
def _highest_rival(network: Network, traffic: Traffic, plan: Record, showing: Record, least: float) -> float:
    for other in network.phases[plan.first_phase : plan.first_phase + plan.phase_count]:
        if other.longest_s and other.green != showing.green:
            least = max(least, _pressure(network, traffic, plan, other.green))
    return least


@phase
def _pressure(network: Network, traffic: Traffic, plan: Record, green: int) -> float:
    """The vehicles that these lights would let go, less those in the lanes that they are bound for. -FAR_M if none."""
    pressure, is_called = 0.0, False
    for state in traffic.lanes[plan.first_lane : plan.end_lane]:
        for slot in range(state.first, state.end):
            car = traffic.bodies[slot]
            if _waits_for(network, car, green):
                beyond = traffic.lanes[network.movements[car.movement].to_lane]
                pressure, is_called = pressure + 1 - (beyond.end - beyond.first) / (state.end - state.first), True
    return pressure if is_called else -FAR_M


@phase
def _is_called_from_afar(network: Network, traffic: Traffic, index: int, green: int, reach_m: float) -> bool:
    """Whether a vehicle on a road before this lane is within reach of a light that would let the lane go."""
    lane, rules = network.lanes[index], network.map_rules
    group = NOTHING if lane.own_exit == NOTHING else network.movements[lane.first_movement + lane.own_exit].signal_group
    if group != NOTHING and green >> group & 1:
        for feeder in rules.feeders[rules.first_feeders[index] : rules.first_feeders[index + 1]]:
            before = network.movements[feeder.movement].from_lane
            for slot in range(traffic.lanes[before].first, traffic.lanes[before].end):
                car = traffic.bodies[slot]
                if network.lanes[before].length_m - car.position_m + feeder.upstream_m > reach_m:
                    break
                if car.kind == Body.VEHICLE and car.movement == feeder.movement:
                    return True
    return False


@kernel
def signal_for(movement: Record, lights: Record) -> Signal:
    if (movement.signal_group == NOTHING) | (lights.failures != 0):
        return Signal.NONE
    if lights.green >> movement.signal_group & 1:
        return Signal.GREEN
    return Signal.YELLOW if lights.yellow >> movement.signal_group & 1 else Signal.RED


@kernel
def lets_go(signal: Signal) -> bool:
    return bool(signal == Signal.GREEN or signal == Signal.NONE)
