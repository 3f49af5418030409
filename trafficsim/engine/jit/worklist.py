"""Lists of slots.

A mispredicted branch costs more than a vehicle's whole car-following. So each phase makes one pass over all
bodies with no branches, and lists the few that need more. Those are then handled together.
"""

import numpy as np

from trafficsim.engine.jit.kernel import Array, kernel
from trafficsim.engine.state import Concern

BLOCK = 1024  # slots, so few that the second pass finds them in the cache
BLOCK_LANES = 256
PHYSICS_COLUMNS = 6  # of `Traffic.block_physics`


@kernel
def has(concerns: int, concern: Concern) -> bool:
    return bool(concerns & concern.value != 0)


@kernel
def note_if(wanted: bool, slot: int, slots: Array, count: int) -> int:
    """Add the slot to the first `count` of `slots` if wanted, and return the new count."""
    slots[np.uint64(count)] = slot
    return count + wanted
