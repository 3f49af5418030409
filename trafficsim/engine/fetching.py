"""Asking memory early for what a worklist's next slots will need. A large city is far bigger than the cache."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from trafficsim.engine.kernel import Array, Records, kernel
from trafficsim.engine.network import Network
from trafficsim.engine.state import Traffic

STEP = 4  # places in the list between one link of a chain of look-ups and the next
FITS_IN_CACHE = 5000  # lanes


@kernel
def fetch_ahead(network: Network, traffic: Traffic, bodies: Records, slots: Array, index: int, count: int) -> None:
    """For a loop that is at this index of the first `count` of `slots`: body, then lane and movement, then beyond."""
    if len(network.lanes) > FITS_IN_CACHE and index + 3 * STEP < count:
        fetch(bodies, slots[index + 3 * STEP])
        body = bodies[slots[index + 2 * STEP]]
        fetch(network.lanes, body.lane)
        fetch(traffic.lanes, body.lane)
        fetch(network.movements, body.movement)
        fetch(traffic.movements, body.movement)
        fetch(network.movements, body.came_by)
        body = bodies[slots[index + STEP]]
        fetch(traffic.junctions, network.lanes[body.lane].junction)
        if body.movement >= 0:
            fetch(traffic.lanes, network.movements[body.movement].to_lane)
            fetch(network.lanes, network.movements[body.movement].to_lane)


@kernel
def fetch_lanes(network: Network, traffic: Traffic, first_slot: int, end_slot: int) -> None:
    if len(network.lanes) > FITS_IN_CACHE:
        for lane in range(traffic.bodies[first_slot].lane, traffic.bodies[end_slot - 1].lane + 1):
            fetch(network.lanes, lane)
            fetch(traffic.lanes, lane)


@intrinsic  # type: ignore[untyped-decorator]
def fetch(context: Any, array: Any, index: Any) -> Any:
    """Only a hint, so any index is safe."""

    def generate(target: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        rows, byte, word = (
            cgutils.create_struct_proxy(array)(target, builder, arguments[0]),
            ir.IntType(8),
            ir.IntType(32),
        )
        hint = builder.module.declare_intrinsic(
            "llvm.prefetch.p0", fnty=ir.FunctionType(ir.VoidType(), [byte.as_pointer(), word, word, word])
        )
        row = builder.bitcast(builder.gep(rows.data, [arguments[1]]), byte.as_pointer())
        builder.call(hint, [row, word(0), word(3), word(1)])  # to read, to keep, data

    return types.void(array, types.int64), generate
