"""Prefetches what a worklist's next slots will need, since a large city is far bigger than the CPU's cache."""

import numpy as np

from trafficsim.engine.jit.kernel import LINE_BYTES, Array, Record, Records, intrinsic, kernel
from trafficsim.engine.network.graph import Network
from trafficsim.engine.state import Routes, Traffic

STEP = 4  # places in the list between one link of a chain of look-ups and the next
FITS_IN_CACHE = 5000  # lanes
prefetch = intrinsic("prefetch")


@kernel
def prefetch_ahead(network: Network, traffic: Traffic, bodies: Records, slots: Array, index: int, count: int) -> None:
    """Prefetch the bodies, lanes and movements that a loop over `slots[:count]` will need after `index`."""
    if is_large(network) and index + 3 * STEP < count:
        prefetch(bodies, slots[index + 3 * STEP])
        body = bodies[slots[index + 2 * STEP]]
        prefetch(network.lanes, body.lane)
        prefetch(traffic.lanes, body.lane)
        prefetch(network.movements, body.movement)
        prefetch(traffic.movements, body.movement)
        prefetch(network.movements, body.came_by)
        body = bodies[slots[index + STEP]]
        prefetch(traffic.junctions, network.lanes[body.lane].junction)
        if body.movement >= 0:
            prefetch(traffic.lanes, network.movements[body.movement].to_lane)
            prefetch(network.lanes, network.movements[body.movement].to_lane)


@kernel
def is_large(network: Network) -> bool:
    return len(network.lanes) > FITS_IN_CACHE


@kernel
def prefetch_trip(routes: Routes, car: Record) -> None:
    """Prefetch the part of a vehicle's trip that the tick uses most, which lies in two cache lines."""
    prefetch(routes.trips, car.row)
    prefetch(routes.trips[np.uint32(car.row)].route, LINE_BYTES)


@kernel
def prefetch_block(network: Network, traffic: Traffic, first_slot: int, end_slot: int) -> None:
    """Prefetch a block of slots' bodies and lanes."""
    if is_large(network):
        for slot in range(first_slot, end_slot):
            prefetch(traffic.bodies, slot)
        for lane in range(traffic.bodies[first_slot].lane, traffic.bodies[end_slot - 1].lane + 1):
            prefetch(network.lanes, lane)
            prefetch(traffic.lanes, lane)
