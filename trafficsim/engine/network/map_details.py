"""What a real map knows that a grid doesn't: names, bends, and its place on the globe."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from trafficsim.engine.jit.kernel import Array

_APART_M = 1.0  # between one line's end and the next one's start, in `Polylines.along_m`


class Polylines(NamedTuple):
    """Many lines, end to end. Points are complex numbers, and each line has at least two."""

    points_m: Array
    firsts: Array  # each line's first point, and one more
    along_m: Array  # rises through all the lines, so that one search finds a place on any

    @classmethod
    def of(cls, lines: Sequence[Array]) -> "Polylines":
        points_m, firsts = np.concatenate([np.zeros(0, complex), *lines]), np.cumsum([0, *map(len, lines)])
        steps_m = np.abs(np.diff(points_m, prepend=0))
        steps_m[firsts[:-1]] = _APART_M
        return cls(points_m, firsts, np.cumsum(steps_m))

    def line(self, index: int) -> Array:
        return self.points_m[self.firsts[index] : self.firsts[index + 1]]

    def at(self, lines: Any, shares: Any) -> Any:
        """The points at these shares of the lines. A file may give a lane another length than it draws."""
        start_m, end_m = self.along_m[self.firsts[lines]], self.along_m[self.firsts[lines + 1] - 1]
        return np.interp(start_m + np.clip(shares, 0, 1) * (end_m - start_m), self.along_m, self.points_m)


class Projection(NamedTuple):
    """A map's metres are those of this PROJ definition, plus the offset."""

    definition: str
    offset_m: complex = 0j

    def degrees(self, places_m: Array) -> tuple[Array, Array]:
        """The longitudes and latitudes of these places."""
        plain_m = places_m - self.offset_m
        longitudes, latitudes = self._proj()(plain_m.real, plain_m.imag, inverse=True)
        return longitudes, latitudes

    def metres(self, longitudes: Array, latitudes: Array) -> Array:
        x_m, y_m = self._proj()(longitudes, latitudes)
        return np.asarray(np.round(x_m + 1j * y_m, 3) + self.offset_m)

    def _proj(self) -> Any:
        import pyproj

        pyproj.network.set_network_enabled(False)  # type: ignore[attr-defined]
        return pyproj.Proj(self.definition)


@dataclass(frozen=True)
class MapDetails:
    road_names: list[str]  # the file's ids
    street_names: list[str]  # for each road; empty where it has none
    lane_lines: Polylines  # down each lane's middle
    movement_lines: Polylines
    aliases: dict[str, int]  # the file's junctions that have become part of another
    inner_roads: dict[str, int]  # the file's roads that have, with that junction
    keeps_left: bool
    projection: Projection | None
    lane_degrees: Array | None = None  # with a projection, the longitude and latitude of each point of `lane_lines`
