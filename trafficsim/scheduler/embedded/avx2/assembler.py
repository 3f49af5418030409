"""A little language for vector code. Running a Python function in it writes that function's work in LLVM's language.

Python's own loops and calls are unrolled as they run; `Code.loop` makes one in the machine code. Floats are never
reordered or fused, so a kernel rounds exactly as it reads.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import llvmlite.binding as llvm
from llvmlite import ir

LANES = 8  # floats in a register. LLVM splits a longer vector among several
BYTE, SHORT, INT, LONG = map(ir.IntType, (8, 16, 32, 64))
FLOAT, DOUBLE = ir.FloatType(), ir.DoubleType()
Operand: TypeAlias = "Number | int | float"


class Number:
    """A scalar or a vector. In arithmetic, a Python number or a scalar takes the type of the other side."""

    def __init__(self, code: "Code", value: Any) -> None:
        self.code, self._value = code, value

    @property
    def value(self) -> Any:
        return self._value

    def __add__(self, other: Operand) -> "Number":
        return self._combine("add", "fadd", other)

    def __sub__(self, other: Operand) -> "Number":
        return self._combine("sub", "fsub", other)

    def __mul__(self, other: Operand) -> "Number":
        return self._combine("mul", "fmul", other)

    def __truediv__(self, other: Operand) -> "Number":
        return self._combine("udiv", "fdiv", other)

    def __mod__(self, other: Operand) -> "Number":
        return self._combine("urem", "frem", other)

    __floordiv__, __radd__, __rmul__ = __truediv__, __add__, __mul__

    def __lt__(self, other: Operand) -> "Number":
        return self._compare("<", other)

    def __gt__(self, other: Operand) -> "Number":
        return self._compare(">", other)

    def like(self, other: Operand) -> "Number":
        return Number(self.code, self._alike(other)[1])

    def where(self, is_so: "Number", otherwise: Operand) -> "Number":
        return Number(self.code, self.code.builder.select(is_so.value, *self._alike(otherwise)))

    def at_least(self, other: Operand) -> "Number":
        return self.where(self > other, other)

    def at_most(self, other: Operand) -> "Number":
        return self.where(self < other, other)

    def in_parts_of(self, size: Operand) -> "Number":
        """How many parts of this size hold it."""
        return (self + size - 1) // size

    def times_plus(self, factor: Operand, addend: Operand) -> "Number":
        """With one rounding."""
        return self.apply("fma", self.like(factor), self.like(addend))

    def apply(self, function: str, *others: "Number") -> "Number":
        """Calls one of LLVM's functions whose arguments and result are of one type."""
        kind = self.value.type
        lanes, element = (f"v{kind.count}", kind.element) if isinstance(kind, ir.VectorType) else ("", kind)
        return self.code.intrinsic(f"{function}.{lanes}{element.intrinsic_name}", kind, self, *others)

    def convert(self, instruction: str, element: ir.Type) -> "Number":
        kind = self.value.type
        target = ir.VectorType(element, kind.count) if isinstance(kind, ir.VectorType) else element
        return Number(self.code, getattr(self.code.builder, instruction)(self.value, target))

    def bits_as(self, element: ir.Type, lanes: int) -> "Number":
        return Number(self.code, self.code.builder.bitcast(self.value, ir.VectorType(element, lanes)))

    def spread(self, lanes: int = LANES) -> "Number":
        blank = ir.VectorType(self.value.type, lanes)(ir.Undefined)
        return Number(self.code, self.code.builder.insert_element(blank, self.value, INT(0))).pick([0] * lanes)

    def pick(self, lanes: Iterable[int], then: "Number | None" = None) -> "Number":
        """Returns these lanes, numbered as if those of `then` followed its own."""
        mask = [*lanes]
        order = ir.VectorType(INT, len(mask))(mask)
        return Number(self.code, self.code.builder.shuffle_vector(self.value, (then or self).value, order))

    def lanes(self) -> list["Number"]:
        vector = self.value
        return [
            Number(self.code, self.code.builder.extract_element(vector, INT(at))) for at in range(vector.type.count)
        ]

    def _combine(self, for_integers: str, for_floats: str, other: Operand) -> "Number":
        one, two = self._alike(other)
        return Number(self.code, getattr(self.code.builder, for_integers if _is_whole(one) else for_floats)(one, two))

    def _compare(self, sign: str, other: Operand) -> "Number":
        builder, (one, two) = self.code.builder, self._alike(other)
        return Number(self.code, (builder.icmp_signed if _is_whole(one) else builder.fcmp_ordered)(sign, one, two))

    def _alike(self, other: Operand) -> tuple[Any, Any]:
        one = self.value
        two = other.value if isinstance(other, Number) else getattr(one.type, "element", one.type)(other)
        if isinstance(one.type, ir.VectorType) and not isinstance(two.type, ir.VectorType):
            two = Number(self.code, two).spread(one.type.count).value
        return one, two


class Variable(Number):
    """A number that a loop can change."""

    def __init__(self, first: Number) -> None:
        super().__init__(first.code, first.code.on_stack(first.value.type))
        self.set(first)

    @property
    def value(self) -> Any:
        return self.code.builder.load(self._value)

    def set(self, number: Number) -> None:
        self.code.builder.store(number.value, self._value)


class Tensor:
    """An array at an address. `row_shape` is its shape without the first axis, and missing indices are 0."""

    def __init__(self, address: Number, element: ir.Type, *row_shape: Operand) -> None:
        self._code, self._address, self._element, self._row_shape = address.code, address, element, row_shape

    def __getitem__(self, indices: Any) -> Number:
        return Number(self._code, self._code.builder.load(self._pointer(indices, self._element), align=1))

    def __setitem__(self, indices: Any, number: Number) -> None:
        """A vector goes to the elements from there on."""
        self._code.builder.store(value := number.value, self._pointer(indices, value.type), align=1)

    def vector(self, *indices: Operand, lanes: int = LANES) -> Number:
        pointer = self._pointer(indices, ir.VectorType(self._element, lanes))
        return Number(self._code, self._code.builder.load(pointer, align=1))

    def address(self, *indices: Operand) -> Number:
        return Number(self._code, self._code.builder.ptrtoint(self.pointer(*indices), LONG))

    def pointer(self, *indices: Operand) -> Any:
        return self._pointer(indices, self._element)

    def _pointer(self, indices: Any, kind: ir.Type) -> Any:
        first, *rest = indices if isinstance(indices, tuple) else (indices,)
        builder, place = self._code.builder, self._address.like(first)
        for axis, length in enumerate(self._row_shape):
            place = place * length + (rest[axis] if axis < len(rest) else 0)
        start = builder.inttoptr(self._address.value, self._element.as_pointer())
        return builder.bitcast(builder.gep(start, [place.value]), kind.as_pointer())


class Code:
    """A function that is being written. Its arguments and its result are 64-bit integers."""

    def __init__(self, module: ir.Module, name: str, arguments: int) -> None:
        function = ir.Function(module, ir.FunctionType(LONG, [LONG] * arguments), name)
        self.builder = ir.IRBuilder(function.append_basic_block())
        self.arguments = [Number(self, argument) for argument in function.args]
        self.builder.branch(body := function.append_basic_block())
        self.builder.position_at_end(body)

    def constant(self, kind: ir.Type, number: float) -> Number:
        return Number(self, kind(number))

    def zeros(self, lanes: int = LANES) -> Number:
        return self.constant(FLOAT, 0).spread(lanes)

    def on_stack(self, kind: ir.Type) -> Any:
        with self.builder.goto_entry_block():
            return self.builder.alloca(kind)

    def intrinsic(self, name: str, result: ir.Type, *arguments: Number) -> Number:
        values = [argument.value for argument in arguments]
        signature = ir.FunctionType(result, [value.type for value in values])
        function = self.builder.module.declare_intrinsic(f"llvm.{name}", fnty=signature)
        return Number(self, self.builder.call(function, values))

    def prefetch(self, address: Number) -> None:
        """Starts to read that address into the second cache. It needn't exist."""
        pointer = Number(self, Tensor(address, BYTE).pointer(0))
        self.intrinsic("prefetch.p0", ir.VoidType(), pointer, *(self.constant(INT, flag) for flag in (0, 2, 1)))

    @contextmanager
    def loop(self, stop: Operand, step: int = 1, start: Operand = 0) -> Iterator[Number]:
        """As `for index in range(start, stop, step)`."""
        index = Variable(self.constant(LONG, 0).like(start))
        with self.as_long_as(lambda: index < stop):
            yield Number(self, index.value)
            index.set(index + step)

    @contextmanager
    def as_long_as(self, is_so: Callable[[], Number]) -> Iterator[None]:
        body, after = self.builder.append_basic_block(), self.builder.append_basic_block()
        self.builder.cbranch(is_so().value, body, after)
        self.builder.position_at_end(body)
        yield
        self.builder.cbranch(is_so().value, body, after)
        self.builder.position_at_end(after)

    @contextmanager
    def only_if(self, is_so: Number) -> Iterator[None]:
        with self.builder.if_then(is_so.value):
            yield

    def leave(self, result: Operand = 0) -> None:
        self.builder.ret(self.constant(LONG, 0).like(result).value)


def link(module: ir.Module) -> Any:
    """Compiles the module, and returns what owns the machine code."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()
    module.triple = llvm.get_process_triple()
    machine = llvm.Target.from_triple(module.triple).create_target_machine("haswell", jit=True)
    parsed, passes = llvm.parse_assembly(str(module)), llvm.create_new_module_pass_manager()
    passes.add_sroa_pass()  # puts variables in registers; the kernels need no more
    passes.run(parsed, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
    linker = llvm.create_mcjit_compiler(parsed, machine)
    linker.finalize_object()
    return linker


def _is_whole(value: Any) -> bool:
    return isinstance(getattr(value.type, "element", value.type), ir.IntType)
