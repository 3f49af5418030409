"""Colours vehicles and roads by speed, action, driver, ledger or congestion, and gives the legends."""

from collections.abc import Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np

from trafficsim.engine.jit.codes import ACTIONS, Body, Source, names
from trafficsim.engine.jit.kernel import Array, Records
from trafficsim.engine.perception.situation import MEMORY_BITS
from trafficsim.viewer.drawing import theme
from trafficsim.viewer.drawing.theme import BLUE, BROWN, GREEN, INK, ORANGE, PALE_BLUE, PURPLE, SKY, VERMILION, YELLOW

MODES = {"speed": "Speed", "action": "Action", "driver": "Driver", "ledger": "Who decided"}
ACTION_COLOURS = dict(zip(ACTIONS, (BLUE, YELLOW, GREEN, VERMILION, INK, PURPLE, BROWN), strict=True))
LEDGER_COLOURS = dict(zip(names(Source), (BLUE, PALE_BLUE, YELLOW, PURPLE, VERMILION, GREEN, INK), strict=True))
DRIVER_COLOURS = (SKY, ORANGE, INK, PURPLE, BROWN)
SHADES = 64
WALKING_MPS = 1.8


class Legend(NamedTuple):
    title: str
    items: list[tuple[str, int]]  # for a ramp, its two ends
    ramp: Array | None = None


def _ramp(*colours: int) -> Array:
    channels = np.array([*map(theme.rgb, colours)]).T
    shades, stops = np.linspace(0, 1, SHADES), np.linspace(0, 1, len(colours))
    red, green, blue = (np.interp(shades, stops, channel).astype(np.int64) for channel in channels)
    return np.asarray(red << 16 | green << 8 | blue)


SPEED_RAMP = theme.themed(_ramp(0xF0641E, ORANGE, 0xF5EFD0, SKY), _ramp(0xC81E00, 0xE07B00, 0x3F8F8A, 0x0B4FA8))
CONGESTION_RAMP = theme.themed(  # ever further from the ground's lightness
    _ramp(0x44536A, 0x485878, 0x55588C, 0x7A569E, 0xB858A8, 0xF070A8, 0xFFD9E6),
    _ramp(0xB4BCC6, 0xB0B0CC, 0xB49CCC, 0xBC78BC, 0xB8489C, 0x981870, 0x5C0040),
)
CONGESTION_LEGEND = Legend("Roads", [("flowing", CONGESTION_RAMP[0]), ("jammed", CONGESTION_RAMP[-1])], CONGESTION_RAMP)


def shade(ramp: Array, shares: Array) -> Array:
    return ramp.take((shares * SHADES).astype(np.int64), mode="clip")


class Colouring:
    def __init__(self, mode: str, top_speed_mps: float) -> None:
        self.mode, self._top_speed_mps = mode, top_speed_mps

    def next_mode(self) -> None:
        self.mode = [*MODES, *MODES][[*MODES].index(self.mode) + 1]

    def of(self, cars: Records, own: Sequence[str], drivers: Sequence[str]) -> Array:
        """Returns each vehicle's colour. `own` names this pane's driver by group, and `drivers` all in the window."""
        if self.mode == "speed":
            is_on_foot = cars["kind"] == Body.WALKER  # at a car's scale, all would look as if they stood
            return shade(SPEED_RAMP, cars["speed_mps"] / np.where(is_on_foot, WALKING_MPS, self._top_speed_mps))
        if self.mode == "driver":
            by_group = [DRIVER_COLOURS[drivers.index(name) % len(DRIVER_COLOURS)] for name in own]
            return np.asarray(np.take(by_group, cars["memory"] >> MEMORY_BITS))
        colours, field = (ACTION_COLOURS, "action") if self.mode == "action" else (LEDGER_COLOURS, "source")
        return np.asarray(np.take([*colours.values()], cars[field]))

    def legend(self, drivers: Sequence[str]) -> Legend:
        if self.mode == "speed":
            ends = [("0", SPEED_RAMP[0]), (f"{3.6 * self._top_speed_mps:.0f} km/h", SPEED_RAMP[-1])]
            return Legend(MODES[self.mode], ends, SPEED_RAMP)
        by_driver = dict(zip(drivers, cycle(DRIVER_COLOURS)))
        colours = {"action": ACTION_COLOURS, "ledger": LEDGER_COLOURS, "driver": by_driver}[self.mode]
        return Legend(MODES[self.mode], [(name.replace("_", " "), colour) for name, colour in colours.items()])
