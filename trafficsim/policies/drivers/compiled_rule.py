"""`rule` on packed facts, so that a run in which only it drives needn't stop to ask. A test holds the two alike."""

from trafficsim.engine.jit.codes import Action, Kind, Side, Signal, Source, StopSign, Turn
from trafficsim.engine.jit.kernel import entry_point, kernel
from trafficsim.engine.perception.situation import BIT, MASK
from trafficsim.engine.state import DecisionTable


@entry_point
def answer_by_rule(table: DecisionTable, entry: int) -> None:
    for choice in (table.answers[entry], table.fallbacks[entry]):
        choice.action, choice.source = _rule(table.entries[entry].facts), Source.DRIVER


@kernel
def _rule(facts: int) -> int:
    if facts & MASK.needed_lane and facts & MASK.gap_safe and not facts & MASK.solid_line:
        return _change_to((facts & MASK.needed_lane) // BIT.needed_lane)
    kind, stop_sign = (facts & MASK.kind) // BIT.kind, (facts & MASK.stop_sign) // BIT.stop_sign
    if kind == Kind.JUNCTION or kind == Kind.KERB:
        if stop_sign == StopSign.AWAITED and facts & MASK.pedestrian:
            return Action.FLASH.value
        signal, lane_exit = (facts & MASK.signal) // BIT.signal, (facts & MASK.lane_exit) // BIT.lane_exit
        held = facts & (MASK.junction_busy | MASK.must_yield | MASK.exit_full | MASK.pedestrian)
        told_to = signal == Signal.RED or signal == Signal.YELLOW or stop_sign == StopSign.AHEAD
        return Action.STOP.value if held or told_to or lane_exit == Turn.NONE else int(lane_exit - 1)
    if facts & (MASK.last_chance | MASK.neighbour_waiting | MASK.own_stop):
        return Action.STOP.value
    if facts & MASK.faster_lane:
        return _change_to((facts & MASK.faster_lane) // BIT.faster_lane)
    return Action.FORWARD.value


@kernel
def _change_to(side: int) -> int:
    return Action.CHANGE_LEFT.value if side == Side.LEFT else Action.CHANGE_RIGHT.value
