"""What kernels need that Python can't say, in LLVM's IR. `kernel.intrinsic` gives one to the kernels that call it."""

import os
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

yield_cpu = types.ExternalFunction("SwitchToThread" if os.name == "nt" else "sched_yield", types.int32())


def type_of(name: str) -> Any:
    """The numba type of one of this file's functions."""
    cpu_target.typing_context.refresh()
    return cpu_target.typing_context.resolve_value_type(globals()[name])


@intrinsic  # type: ignore[untyped-decorator]
def call_address(context: Any, address: Any, arguments: Any) -> Any:
    """Call what `address_of` gave, with a tuple of the very types that it was given. It must return nothing.

    So an entry point can be compiled apart, by only the runs that use it.
    """

    def generate(target: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> None:
        convention, kinds = target.call_conv, tuple(arguments)
        function = builder.inttoptr(values[0], convention.get_function_type(types.none, kinds).as_pointer())
        unpacked = cgutils.unpack_tuple(builder, values[1])
        status, _ = convention.call_function(builder, function, types.none, kinds, unpacked)
        with cgutils.if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)

    return types.void(types.int64, arguments), generate


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(context: Any, array: Any, index: Any) -> Any:
    """Hint that an array's row will be read soon. Any index is safe."""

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


@intrinsic  # type: ignore[untyped-decorator]
def store_release(context: Any, counter: Any, value: Any) -> Any:
    def generate(target: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        builder.store_atomic(arguments[1], _start(target, builder, counter, arguments[0]), "release", 8)

    return types.void(counter, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def load_acquire(context: Any, counter: Any) -> Any:
    def generate(target: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        return builder.load_atomic(_start(target, builder, counter, arguments[0]), "acquire", 8, typ=ir.IntType(64))

    return types.int64(counter), generate


def _start(target: Any, builder: ir.IRBuilder, kind: Any, array: Any) -> Any:
    return cgutils.create_struct_proxy(kind)(target, builder, value=array).data
