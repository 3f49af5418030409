"""The decorators that mark the engine's functions for compiling, and the arrays that those functions take.

Only a compile imports numba, so a start that finds all of its machine code stored does without.
"""

import threading
from collections.abc import Callable, Hashable
from enum import Enum
from functools import cached_property, lru_cache, update_wrapper
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from trafficsim.engine.jit import cache, linking
from trafficsim.engine.jit.reporting import tally

Function = TypeVar("Function", bound=Callable[..., Any])
Class = TypeVar("Class", bound=type)
Record: TypeAlias = Any  # one row of a structured array; kernels read its fields as attributes
Records: TypeAlias = Any  # a structured array
Array: TypeAlias = NDArray[Any]

signed: Any = np.int64  # for an argument of another integer type, for which a function would be compiled again
LINE_BYTES, PAGE_BYTES = 64, 4096
_BY_POINTER: list[type] = []


def record(**fields: Any) -> np.dtype[np.void]:
    """The type of a structured array's rows."""
    return np.dtype(list(fields.items()), align=True)


def aligned_zeros(count: int, dtype: Any, line: int = 0) -> Records:
    """Zeros that start on this cache line of a page, so that a row as long as a line lies in just one.

    Arrays that a loop goes through together should start on different lines, or they compete for the cache's sets.
    """
    size = count * np.dtype(dtype).itemsize
    room = np.zeros(size + PAGE_BYTES, np.uint8)
    return room[(line * LINE_BYTES - room.ctypes.data) % PAGE_BYTES :][:size].view(dtype)


def kernel(function: Function) -> Function:
    """Compile a small function into its callers. Python can't call it."""
    return cast(Function, _Marked(function, is_inlined=True))


def phase(function: Function) -> Function:
    """Compile a large or seldom used function on its own. Python can't call it."""
    return cast(Function, _Marked(function, is_inlined=False))


def intrinsic(name: str) -> Callable[..., Any]:
    """The function of this name in `intrinsics.py`. Python can't call it."""
    return cast(Callable[..., Any], _Intrinsic(name))


def by_pointer(named_tuple: Class) -> Class:
    """Kernels get this named tuple as a pointer. They can read its fields, but not build, index or return one."""
    _BY_POINTER.append(named_tuple)
    return named_tuple


def entry_point(function: Function) -> Function:
    """Compile a function that Python calls, and keep its machine code between runs."""
    return cast(Function, _EntryPoint(function))


def unchecked_entry_point(function: Function) -> Function:
    """An entry point that is called often, and always with the same types. Only its first call looks at them."""
    entry, compiled = _EntryPoint(function), list[Callable[..., Any]]()

    def call(*arguments: Any) -> Any:
        if not compiled:
            compiled.append(entry.compiled_for(arguments))
        return compiled[0](*arguments)

    return cast(Function, update_wrapper(call, function))


def specialised(function: Function, *arguments: Any) -> Function:
    """The entry point for arguments of these very types. It doesn't check them, which takes longer than a tick."""
    return cast(Function, cast(_EntryPoint, function).compiled_for(arguments))


def address_of(function: Callable[..., Any], *arguments: Any) -> int:
    """Where the entry point for arguments of these types is, for a kernel's `call_address`."""
    return cast(_EntryPoint, function).loaded_for(arguments).address


class _Marked:
    """A kernel or a phase. numba asks for its type when it first compiles a call."""

    def __init__(self, function: Callable[..., Any], *, is_inlined: bool) -> None:
        self.function, self._is_inlined = function, is_inlined
        tally.defined += 1

    @cached_property
    def _numba_type_(self) -> Any:
        from trafficsim.engine.jit.translation import helper_type

        return helper_type(self.function, is_inlined=self._is_inlined)


class _Intrinsic:
    def __init__(self, name: str) -> None:
        self._name = name

    @cached_property
    def _numba_type_(self) -> Any:
        from trafficsim.engine.jit.intrinsics import type_of

        return type_of(self._name)


class _EntryPoint:
    def __init__(self, function: Callable[..., Any]) -> None:
        update_wrapper(self, function)
        self._function = function
        self._compiled: dict[Hashable, linking.Loaded] = {}

    def __call__(self, *arguments: Any) -> Any:
        return self.compiled_for(arguments)(*arguments)

    def compiled_for(self, arguments: tuple[Any, ...]) -> Callable[..., Any]:
        return self.loaded_for(arguments).call

    def loaded_for(self, arguments: tuple[Any, ...]) -> linking.Loaded:
        signature = _type_of(arguments)
        if signature not in self._compiled:
            with _LOADING:
                if signature not in self._compiled:
                    code = cache.stored_code(self._function, _text(signature), lambda: self._build(arguments))
                    self._compiled[signature] = linking.load(self._function, code)
        return self._compiled[signature]

    def _build(self, arguments: tuple[Any, ...]) -> bytes:
        from trafficsim.engine.jit.machine_code import build

        return build(self._function, arguments, _BY_POINTER)


_LOADING = threading.Lock()
call_address = intrinsic("call_address")


def _type_of(value: Any) -> Hashable:
    """All that a value's numba type depends on. This is far quicker than `numba.typeof`."""
    if isinstance(value, np.ndarray):
        flags = value.flags
        return value.dtype, value.ndim, flags.c_contiguous, flags.c_contiguous or flags.f_contiguous, flags.writeable
    if isinstance(value, tuple):
        return type(value), *map(_type_of, value)
    return type(value) if isinstance(value, Enum) else np.asarray(value).dtype


@lru_cache(1024)
def _text(signature: Hashable) -> str:
    """As `repr`, which is slow for a record's type. Entry points share most of theirs."""
    return f"({', '.join(map(_text, signature))})" if isinstance(signature, tuple) else repr(signature)


@kernel
def indices(first: int, end: int) -> range:
    """An unsigned range, which spares numba's test for negative indices and lets a loop be vectorised."""
    return range(np.uint64(first), np.uint64(end))
