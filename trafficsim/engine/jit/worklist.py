"""Lists of slots.

A mispredicted branch costs more than a vehicle's whole car-following. So each phase makes one pass over all
bodies with no branches, and lists the few that need more. Those are then handled together.
"""

import numpy as np

from trafficsim.engine.jit.kernel import Array, intrinsic, kernel, signed
from trafficsim.engine.state import Concern

BLOCK = 1024  # slots, so few that the second pass finds them in the cache
BLOCK_LANES = 256
PHYSICS_COLUMNS = 6  # of `Traffic.block_physics`
SPARE_SLOTS = 8  # a list is written, and concerns are read, this far past the end
_bits_where, _note_eight = intrinsic("bits_where"), intrinsic("note_eight")


@kernel
def has(concerns: int, concern: Concern) -> bool:
    return bool(concerns & concern.value != 0)


@kernel
def note_if(wanted: bool, slot: int, slots: Array, count: int) -> int:
    """Add the slot to the first `count` of `slots` if wanted, and return the new count."""
    slots[np.uint64(count)] = slot
    return count + wanted


@kernel
def note_having(mask: int, concerns: Array, first: int, end: int, slots: Array, count: int) -> int:
    """`note_if`, for each slot in the range that has any of these concerns."""
    return _note_range(mask, 0, concerns, first, end, slots, count)


@kernel
def note_lacking(mask: int, concerns: Array, first: int, end: int, slots: Array, count: int) -> int:
    return _note_range(mask, 0xFF, concerns, first, end, slots, count)


@kernel
def _note_range(mask: int, flipped: int, concerns: Array, first: int, end: int, slots: Array, count: int) -> int:
    slot = signed(first)
    while slot < end:
        in_range = (1 << min(signed(end) - slot, 8)) - 1
        count = _note_eight((_bits_where(concerns, slot, mask) ^ flipped) & in_range, slot, slots, count)
        slot += 8
    return count
