"""Turns a map's arrays and records into bytes, and back. Only the classes that the caller lists can come back."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any

import msgpack
import numpy as np

from trafficsim.engine.jit.kernel import Array, aligned_zeros

_TAGGED = 0  # msgpack's extension type for a list of a class's name and the arguments that make the value


def pack(value: Any) -> bytes:
    return bytes(msgpack.packb(value, default=_tagged, strict_types=True, unicode_errors="surrogatepass"))


def unpack(packed: bytes, classes: Iterable[type]) -> Any:
    """`classes` are the named tuples, dataclasses and enums that the value may hold."""
    makers = {each.__name__: each for each in (tuple, complex, Counter, *classes)} | {"ndarray": _array}

    def read(data: bytes) -> Any:
        return msgpack.unpackb(data, ext_hook=make, strict_map_key=False, unicode_errors="surrogatepass")

    def make(_: int, data: bytes) -> Any:
        name, *arguments = read(data)
        return makers[name](*arguments)

    return read(packed)


def _tagged(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    return msgpack.ExtType(_TAGGED, pack([type(value).__name__, *_arguments(value)]))


def _arguments(value: Any) -> Iterable[Any]:
    if isinstance(value, np.ndarray):
        return _layout(value.dtype), [*value.shape], value.tobytes()
    if isinstance(value, tuple):
        return value if hasattr(value, "_fields") else [[*value]]
    if is_dataclass(value):
        return [getattr(value, field.name) for field in fields(value)]
    if isinstance(value, Enum):
        return [value.value]
    if isinstance(value, complex):
        return value.real, value.imag
    if isinstance(value, Counter):
        return [dict(value)]
    raise TypeError(f"A {type(value).__name__} can't be packed.")


def _layout(dtype: np.dtype[Any]) -> Any:
    """What `np.dtype` takes. numpy's own formats forget that a record is aligned, which kernels are compiled for."""
    if dtype.subdtype:
        return _layout(dtype.base), dtype.shape
    if not dtype.fields:
        return dtype.str
    return {
        "names": [*dtype.fields],
        "formats": [_layout(field[0]) for field in dtype.fields.values()],
        "offsets": [field[1] for field in dtype.fields.values()],
        "itemsize": dtype.itemsize,
        "aligned": dtype.isalignedstruct,
    }


def _array(layout: Any, shape: list[int], content: bytes) -> Array:
    array = aligned_zeros(len(content), np.dtype(np.uint8))
    array[:] = np.frombuffer(content, np.uint8)
    return np.asarray(array.view(np.dtype(layout)).reshape(shape))
