"""Where pedestrians can walk: a pavement on each side of every street, and a crossing over each arm of a junction."""

from dataclasses import dataclass, field

import numpy as np

from trafficsim.engine.jit.codes import NOTHING
from trafficsim.engine.jit.kernel import Array, Records
from trafficsim.engine.junctions.crossings import PAVEMENT_M
from trafficsim.engine.network.graph import LANE_WIDTH_M, City, rounded
from trafficsim.engine.state import HALF, WALK, WAY, Pavements


@dataclass(frozen=True)
class Footpaths:
    """The ways, and each pedestrian's walk along them."""

    ways: Records = field(default_factory=lambda: np.zeros(0, WAY))
    legs: Array = field(default_factory=lambda: np.zeros(0, np.int32))
    leg_counts: Array = field(default_factory=lambda: np.zeros(0, np.int32))

    def pavements(self, roads: int) -> Pavements:
        walks = np.zeros(len(self.leg_counts), WALK)
        walks["end_leg"] = np.cumsum(self.leg_counts)
        walks["leg"] = walks["end_leg"] - self.leg_counts
        halves = np.full((roads if len(walks) else 0, 2), NOTHING, HALF)
        return Pavements(self.ways, self.legs.astype(np.int32), walks, halves)


@dataclass(frozen=True)
class WayGraph:
    """Each road has three nodes at its end: the kerb beside it, the kerb opposite, and the corner to its right."""

    ways: Records
    from_nodes: Array
    to_nodes: Array
    corner_junctions: Array  # the nodes from 0 to this array's length are the corners

    @classmethod
    def of(cls, city: City) -> "WayGraph":
        roads, count = city.network.roads, len(city.network.roads)
        keys = roads["end"].astype(np.int64) << 32 | roads["start"]  # roads are sorted by these
        opposite = np.searchsorted(keys, roads["start"].astype(np.int64) << 32 | roads["end"])
        start_m, end_m = (city.lane_shapes_m[roads["first_lane"]] @ [1, 1j]).T  # of the rightmost lanes
        along = (end_m - start_m) / np.abs(end_m - start_m)
        beside_m = end_m + along * (PAVEMENT_M - 1j * (LANE_WIDTH_M / 2 + PAVEMENT_M))
        width_m = (roads["lane_count"] + roads["lane_count"][opposite]) * LANE_WIDTH_M + 2 * PAVEMENT_M
        across_m = beside_m + 1j * along * width_m
        following = _next_arms(roads, along)
        places_m = np.concatenate([_corners_m(beside_m, across_m[following], along, following), beside_m, across_m])

        corner, beside, across = np.arange(3 * count).reshape(3, count)
        ones = np.concatenate([beside, beside, beside, corner])
        others = np.concatenate([across, across[opposite], corner, across[following]])
        from_nodes, to_nodes = np.concatenate([ones, others]), np.concatenate([others, ones])
        ways = np.zeros(len(from_nodes), WAY)
        ways["from_m"], ways["to_m"], ways["junction"] = places_m[from_nodes], places_m[to_nodes], NOTHING
        ways["length_m"] = rounded(np.abs(ways["to_m"] - ways["from_m"]))
        groups = _walk_groups(city, along)
        for crossings in (ways[:count], ways[len(ones) :][:count]):
            crossings["junction"], crossings["signal_group"] = roads["end"], groups
            crossings["road_in"], crossings["road_out"] = np.arange(count), opposite
        ways["starts_over_road_in"][:count] = True
        return cls(ways, from_nodes, to_nodes, roads["end"])


def _next_arms(roads: Records, along: Array) -> Array:
    """For each road, the next one anticlockwise into the same junction, which is the one on its right."""
    order = np.lexsort((np.angle(-along), roads["end"]))
    firsts = np.searchsorted(roads["end"], roads["end"])
    arms = np.searchsorted(roads["end"], roads["end"], side="right") - firsts
    following = np.zeros(len(roads), np.int64)
    following[order] = order[firsts + (np.arange(len(roads)) - firsts + 1) % arms]
    return following


def _corners_m(beside_m: Array, next_across_m: Array, along: Array, following: Array) -> Array:
    """Where the two pavements' lines meet. At a dead end, or where they run straight on, it lies between them."""
    sines = (along.conj() * along[following]).imag
    is_bent = np.abs(sines) > 0.1
    reach_m = ((next_across_m - beside_m).conj() * along[following]).imag / np.where(is_bent, sines, 1)
    is_dead_end = following == np.arange(len(along))
    between_m = (beside_m + next_across_m) / 2 + is_dead_end * along * np.abs(next_across_m - beside_m)
    return np.asarray(np.where(is_bent, beside_m + along * reach_m, between_m))


def _walk_groups(city: City, along: Array) -> Array:
    """For the crossing over each road's end, the signal group of the traffic that runs most nearly alongside it."""
    network = city.network
    roads, movements = network.roads, network.movements
    groups = np.full(len(roads), np.iinfo(np.int8).max)  # a road's lowest group is that of its through traffic
    lit = movements["signal_group"] != NOTHING
    np.minimum.at(groups, network.lanes["road"][movements["from_lane"][lit]], movements["signal_group"][lit])
    has_lights = groups < np.iinfo(np.int8).max
    walk_groups, best = np.full(len(roads), NOTHING), np.full(len(roads), 0.5)
    firsts, ends = (np.searchsorted(roads["end"], roads["end"], side=side) for side in ("left", "right"))
    for arm in range(int((ends - firsts).max())):
        other = np.minimum(firsts + arm, ends - 1)
        sines = np.abs((along.conj() * along[other]).imag) * has_lights[other]
        walk_groups, best = np.where(sines > best, groups[other], walk_groups), np.maximum(sines, best)
    for road in np.flatnonzero(has_lights & (walk_groups == NOTHING)):  # the other street only leads away
        first, count = network.junctions[roads["end"][road]][["first_phase", "phase_count"]].tolist()
        greens = [green for green in network.phases["green"][first : first + count].tolist() if green]
        others = [green for green in greens if not green >> int(groups[road]) & 1]
        walk_groups[road] = min(((green & -green).bit_length() - 1 for green in others), default=NOTHING)
    return walk_groups
