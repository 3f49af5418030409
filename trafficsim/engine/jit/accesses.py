"""Lowers the reads and writes of arrays and records, which are most of a kernel, in place of numba's general forms.

Each one is labelled with its record's type and field, or its array's type, so LLVM knows that a write to one can't
change another. A kernel must therefore never be given two views of the same memory with different types.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils, lowering
from numba.core import ir as numba_ir


class LabellingLower(lowering.Lower):  # type: ignore[misc]
    def lower_inst(self, statement: Any) -> None:
        super().lower_inst(statement)
        if isinstance(statement, numba_ir.SetAttr):
            self._label_field(ir.StoreInstr, statement.target, statement.attr)

    def lower_expr(self, result: Any, expression: Any) -> Any:
        if expression.op == "static_getitem" and isinstance(self.typeof(expression.value.name), types.Array):
            signature = self.fndesc.calltypes[expression]  # numba would get here only after a slow search
            return self.lower_getitem(result, expression, expression.value, expression.index_var, signature)
        value = super().lower_expr(result, expression)
        if expression.op == "getattr":
            self._label_field(ir.LoadInstr, expression.value, expression.attr)
        return value

    def lower_getitem(self, result: Any, expression: Any, target: Any, index: Any, signature: Any) -> Any:
        if (address := self._address(target, index)) is None:
            return super().lower_getitem(result, expression, target, index, signature)
        item = signature.args[0].dtype
        value = self.context.unpack_value(self.builder, item, address)
        if not isinstance(item, types.Record):  # which is only pointed at
            self._label(ir.LoadInstr, item)
        return self.context.cast(self.builder, value, item, result)

    def lower_setitem(self, target: Any, index: Any, value: Any, signature: Any) -> Any:
        if (address := self._address(target, index)) is None:
            return super().lower_setitem(target, index, value, signature)
        item = signature.args[0].dtype
        if isinstance(item, types.Record):  # numba would copy it byte by byte
            cgutils.raw_memmove(self.builder, address, self._cast_var(value, item), cgutils.intp_t(1), item.size)
            return self._label(ir.CallInstr, item)
        self.context.pack_value(self.builder, item, self._cast_var(value, item), address)
        return self._label(ir.StoreInstr, item)

    def _address(self, target: Any, index: Any) -> ir.Value | None:
        """Where an item of a contiguous array is. None for any other subscript."""
        kind, index_kind, builder = self.typeof(target.name), self.typeof(index.name), self.builder
        index_kinds = [*index_kind] if isinstance(index_kind, types.BaseTuple) else [index_kind]
        is_plain = isinstance(kind, types.Array) and kind.layout == "C" and kind.aligned
        if not (is_plain and [isinstance(each, types.Integer) for each in index_kinds] == [True] * kind.ndim):
            return None
        array, given = self.loadvar(target.name), self.loadvar(index.name)
        numbers = cgutils.unpack_tuple(builder, given) if isinstance(index_kind, types.BaseTuple) else [given]
        place, offset = self.context.data_model_manager[kind].get_field_position, None
        for axis, (number, number_kind) in enumerate(zip(numbers, index_kinds, strict=True)):
            length = builder.extract_value(array, [place("shape"), axis])
            number = self.context.cast(builder, number, number_kind, types.intp)
            if number_kind.signed:
                is_negative = builder.icmp_signed("<", number, number.type(0))
                number = builder.select(is_negative, builder.add(number, length), number)
            if self.context.enable_boundscheck:
                cgutils.do_boundscheck(self.context, builder, number, length)
            offset = number if offset is None else builder.add(builder.mul(offset, length), number)
        return builder.gep(builder.extract_value(array, place("data")), [offset])

    def _label_field(self, access: type, target: Any, field: str) -> None:
        kind = self.typeof(target.name)
        if isinstance(kind, types.Record) and isinstance(kind.typeof(field), types.Number | types.Boolean):
            self._label(access, kind, field)

    def _label(self, access: Any, kind: Any, *field: str) -> None:
        """Labels the latest such instruction, for type-based alias analysis. A record overlaps each of its fields."""
        node, zero = self.module.add_metadata(["trafficsim"]), ir.IntType(64)(0)
        for name in (f"type {kind._code}", *field):
            node = self.module.add_metadata([name, node, zero])
        latest = next(each for each in reversed(self.builder.block.instructions) if isinstance(each, access))
        latest.set_metadata("tbaa", self.module.add_metadata([node, node, zero]))
