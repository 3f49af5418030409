"""The rule driver, and the controls that show what a score is worth."""

from trafficsim.engine.codes import ACTIONS
from trafficsim.engine.facts import Situation


def rule(situation: Situation) -> str:
    """Follows the route and the law."""
    if situation.needed_lane != "none" and situation.gap_safe and not situation.solid_line:
        return f"change_{situation.needed_lane}"
    if situation.kind == "junction":
        held = situation.junction_busy or situation.must_yield or situation.exit_full
        if held or situation.signal in ("red", "yellow") or situation.lane_exit == "none":
            return "stop"
        return situation.lane_exit
    if situation.last_chance or situation.neighbour_waiting:
        return "stop"
    if situation.faster_lane != "none":
        return f"change_{situation.faster_lane}"
    return "forward"


def random(situation: Situation) -> dict[str, float]:
    """Any action, drawn afresh each tick."""
    return dict.fromkeys(ACTIONS, 1 / len(ACTIONS))


def forward(situation: Situation) -> str:
    """Straight on, whatever happens."""
    return "forward"


BUILTIN = {driver.__name__: driver for driver in (rule, random, forward)}
