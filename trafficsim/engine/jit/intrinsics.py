"""What kernels need that Python can't say, in LLVM's IR. `kernel.intrinsic` gives one to the kernels that call it."""

import os
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

_BYTE, _WORDS = ir.IntType(8), ir.VectorType(ir.IntType(32), 8)
sleep = types.ExternalFunction("Sleep" if os.name == "nt" else "usleep", types.void(types.uint32))  # in ms, or in µs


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
def copy_words(context: Any, pointer: Any, words: Any) -> Any:
    """Copy a `by_pointer` tuple into an array, whose address can then stand in for it. Returns whether it fitted."""

    def generate(target: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> Any:
        room, count = cgutils.create_struct_proxy(words)(target, builder, values[1]), cgutils.intp_t(pointer.words)
        with builder.if_then(fits := builder.icmp_signed(">=", room.nitems, count)):
            cgutils.raw_memcpy(builder, room.data, values[0], count, 8)
        return fits

    return types.boolean(pointer, words), generate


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
def bits_where(context: Any, flags: Any, first: Any, mask: Any) -> Any:
    """A bit for each of eight 32-bit flags from `first` on, set if that has any of the mask's bits."""

    def generate(target: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        eight = builder.load(_eight(target, builder, flags, arguments[0], arguments[1]), align=4)
        masked = builder.and_(eight, _repeated(builder, arguments[2]))
        return builder.zext(builder.bitcast(builder.icmp_unsigned("!=", masked, _WORDS(None)), _BYTE), ir.IntType(64))

    return types.int64(flags, types.int64, types.int32), generate


@intrinsic  # type: ignore[untyped-decorator]
def note_eight(context: Any, bits: Any, first: Any, slots: Any, count: Any) -> Any:
    """`note_if` for eight slots from `first` on, with a bit for each. It always writes eight."""
    places = [[place for place in range(8) if byte >> place & 1] for byte in range(256)]
    table = b"".join(bytes(each).ljust(8, b"\0") for each in places)

    def generate(target: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        start = builder.bitcast(target.insert_const_bytes(builder.module, table), ir.VectorType(_BYTE, 8).as_pointer())
        wanted = builder.zext(builder.load(builder.gep(start, [arguments[0]]), align=1), _WORDS)
        noted = builder.add(wanted, _repeated(builder, arguments[1]))
        builder.store(noted, _eight(target, builder, slots, arguments[2], arguments[3]), align=4)
        return builder.add(arguments[3], builder.ctpop(arguments[0]))

    return types.int64(types.int64, types.int32, slots, types.int64), generate


def _eight(target: Any, builder: ir.IRBuilder, kind: Any, array: Any, first: Any) -> Any:
    words = cgutils.create_struct_proxy(kind)(target, builder, value=array)
    if target.enable_boundscheck:
        cgutils.do_boundscheck(target, builder, builder.add(first, first.type(7)), words.nitems)
    return builder.bitcast(builder.gep(words.data, [first]), _WORDS.as_pointer())


def _repeated(builder: ir.IRBuilder, word: ir.Value) -> ir.Value:
    one = builder.insert_element(_WORDS(None), word, word.type(0))
    return builder.shuffle_vector(one, one, _WORDS(None))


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
