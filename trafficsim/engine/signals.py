"""Traffic lights."""

from trafficsim.engine.codes import NOTHING, Signal
from trafficsim.engine.kernel import Record, indices, kernel, phase
from trafficsim.engine.network import Network
from trafficsim.engine.state import Traffic


@phase
def switch_signals(network: Network, traffic: Traffic) -> None:
    region = traffic.region[0]
    tick = region.tick
    for index in indices(region.first_junction, region.end_junction):
        plan, lights = network.junctions[index], traffic.junctions[index]
        if tick >= lights.phase_end_tick and plan.phase_count:
            lights.phase = (lights.phase + 1) % plan.phase_count
            showing = network.phases[plan.first_phase + lights.phase]
            lights.phase_end_tick = tick + showing.duration_s
            lights.green, lights.yellow = showing.green, showing.yellow


@kernel
def signal_for(movement: Record, lights: Record) -> Signal:
    if movement.signal_group == NOTHING:
        return Signal.NONE
    if lights.green >> movement.signal_group & 1:
        return Signal.GREEN
    return Signal.YELLOW if lights.yellow >> movement.signal_group & 1 else Signal.RED


@kernel
def lets_go(signal: Signal) -> bool:
    return signal == Signal.GREEN or signal == Signal.NONE
