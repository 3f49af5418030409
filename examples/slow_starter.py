"""A driver with state: each vehicle takes two seconds to notice that its light has turned green.

trafficsim run crossroads --driver examples/slow_starter.py:drive
"""

import numpy as np

import trafficsim

NOTICING_S = 2
last_red_tick = np.zeros(1_000_000, int)  # by trip


@trafficsim.per_vehicle
def drive(fleet: trafficsim.Fleet) -> np.ndarray:
    if fleet.tick == 0:
        last_red_tick[:] = -NOTICING_S - 1
    last_red_tick[fleet.trip[fleet.signal == "red"]] = fleet.tick
    daydreaming = fleet.tick - last_red_tick[fleet.trip] <= NOTICING_S

    changes = (fleet.needed_lane != "none") & fleet.gap_safe & ~fleet.solid_line
    held_up = daydreaming | (fleet.signal == "yellow") | fleet.junction_busy | fleet.must_yield | fleet.exit_full
    at_junction = fleet.kind == "junction"
    return np.select(
        [changes, at_junction & held_up | fleet.last_chance, at_junction],
        ["change_" + fleet.needed_lane, "stop", fleet.lane_exit],
        "forward",
    )
