"""Passes a named tuple of arrays between kernels as one pointer.

numba would pass each array as seven words, so a call would have some 600 arguments for LLVM to optimise away.
Instead, an entry point copies the tuple to its stack once, and reading a field is a load from there.
"""

from functools import cache
from typing import Any

from llvmlite import ir
from numba import extending, typeof, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate

_WORD = ir.IntType(64)
_WORD_BYTES = 8


@cache
def register(named_tuple: type) -> None:
    extending.typeof_impl.register(named_tuple)(lambda value, _: _pointer_type(named_tuple, tuple(map(typeof, value))))


class TuplePointer(types.Type):  # type: ignore[misc]
    """Points at a row of words: one for a number, the address and shape for an array, and all of a nested tuple."""

    def __init__(self, name: str, fields: dict[str, Any]) -> None:
        super().__init__(name)
        self.fields, self.offsets, self.words = fields, {}, 0
        for field, kind in fields.items():
            self.offsets[field] = self.words
            self.words += _words(kind)

    def describe(self, argument: ir.Argument) -> None:
        """Tell LLVM that any field can be read early, so that it moves the loads out of loops."""
        argument.attributes.dereferenceable, argument.attributes.align = self.words * _WORD_BYTES, _WORD_BYTES


@cache
def _pointer_type(named_tuple: Any, kinds: tuple[Any, ...]) -> TuplePointer:
    name = f"{named_tuple.__name__}{_pointer_type.cache_info().currsize}"  # numba tells types apart by name
    return TuplePointer(name, dict(zip(named_tuple._fields, kinds, strict=True)))


def _words(kind: Any) -> int:
    if isinstance(kind, TuplePointer):
        return kind.words
    if isinstance(kind, types.Array):
        return int(1 + kind.ndim * (1 if kind.layout == "C" else 2))
    if isinstance(kind, types.Integer | types.Float | types.Boolean | types.IntEnumMember):
        return 1
    raise TypeError(f"A tuple that is passed by pointer can't hold {kind}.")


@extending.register_model(TuplePointer)
class _PointerModel(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: TuplePointer) -> None:
        super().__init__(manager, kind, _WORD.as_pointer())


@extending.infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = TuplePointer

    def generic_resolve(self, kind: TuplePointer, name: str) -> Any:
        return kind.fields.get(name)


@extending.lower_getattr_generic(TuplePointer)  # type: ignore[untyped-decorator]
def _read_field(context: Any, builder: ir.IRBuilder, kind: TuplePointer, start: ir.Value, name: str) -> ir.Value:
    field, offset = kind.fields[name], kind.offsets[name]
    if isinstance(field, TuplePointer):
        return _word(builder, start, offset, _WORD)

    def read(index: int, held: ir.Type = _WORD) -> ir.Value:
        value = builder.load(_word(builder, start, offset + index, held))
        value.set_metadata("invariant.load", builder.module.add_metadata([]))  # no write to an array can change it
        return value

    whole = context.get_value_type(field)
    if not isinstance(field, types.Array):
        return read(0, whole)
    place = context.data_model_manager[field].get_field_position
    shape = [read(1 + axis) for axis in range(field.ndim)]
    item_bytes = _WORD(context.get_abi_sizeof(context.get_data_type(field.dtype)))
    items, strides = shape[-1], [item_bytes]
    for length in reversed(shape[:-1]):
        items, strides = builder.mul(items, length), [builder.mul(items, item_bytes), *strides]
    if field.layout != "C":
        strides = [read(1 + field.ndim + axis) for axis in range(field.ndim)]
    array = builder.insert_value(whole(None), read(0, whole.elements[place("data")]), place("data"))
    array = builder.insert_value(array, items, place("nitems"))
    array = builder.insert_value(array, item_bytes, place("itemsize"))
    for axis in range(field.ndim):
        array = builder.insert_value(array, shape[axis], [place("shape"), axis])
        array = builder.insert_value(array, strides[axis], [place("strides"), axis])
    return array


@extending.unbox(TuplePointer)  # type: ignore[untyped-decorator]
def _copy_to_stack(kind: TuplePointer, source: ir.Value, unboxer: Any) -> Any:
    start = cgutils.alloca_once(unboxer.builder, _WORD, size=kind.words)
    return extending.NativeValue(start, is_error=_copy_fields(kind, source, start, unboxer))


def _copy_fields(kind: TuplePointer, source: ir.Value, start: ir.Value, unboxer: Any) -> ir.Value:
    """Returns whether any field failed to convert."""
    builder, failed = unboxer.builder, cgutils.false_bit
    for index, (name, field) in enumerate(kind.fields.items()):
        item, offset = unboxer.pyapi.tuple_getitem(source, index), kind.offsets[name]
        if isinstance(field, TuplePointer):
            failed = builder.or_(failed, _copy_fields(field, item, _word(builder, start, offset, _WORD), unboxer))
            continue
        native = unboxer.unbox(field, item)
        failed, values = builder.or_(failed, native.is_error), [native.value]
        if isinstance(field, types.Array):
            place = unboxer.context.data_model_manager[field].get_field_position
            axes = [[place(part), axis] for part in ("shape", "strides") for axis in range(field.ndim)]
            values = [builder.extract_value(native.value, path) for path in [place("data"), *axes][: _words(field)]]
        for word, value in enumerate(values, offset):
            builder.store(value, _word(builder, start, word, value.type))
    return failed


def _word(builder: ir.IRBuilder, start: ir.Value, index: int, held: ir.Type) -> ir.Value:
    return builder.bitcast(builder.gep(start, [_WORD(index)], inbounds=True), held.as_pointer())
