"""Makes stored machine code callable. This needs only two of numba's C modules, and none of its slow imports."""

import builtins
import ctypes
import marshal
import sys
from collections.abc import Callable
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite.binding as llvm

WRAPPER, NATIVE, ENVIRONMENT = "entry_point", "native_entry_point", "environment"  # the symbols that `load` looks for
# As in numba, these come from the C library that Python uses. Windows may have loaded several.
_C_MATHS = """acos acosh asin asinh atan atan2 atanh ceil cos cosh exp expm1 fabs floor fmod log log10 log1p pow round
sin sinh sqrt tan tanh trunc"""


class Loaded(NamedTuple):
    call: Callable[..., Any]
    address: int  # for compiled code to call, for as long as `call` lives


def load(function: Callable[..., Any], code: bytes) -> Loaded:
    """The function in what `machine_code.build` returned."""
    dynfunc = _prepare_llvm()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
    empty = llvm.parse_assembly(f'target triple = "{llvm.get_process_triple()}"')
    linker = llvm.create_mcjit_compiler(empty, machine)
    for object_file in marshal.loads(code):
        linker.add_object_file(llvm.ObjectFileRef.from_data(object_file))
    linker.finalize_object()
    environment = dynfunc.Environment(function.__globals__)
    ctypes.c_void_p.from_address(linker.get_global_value_address(ENVIRONMENT)).value = id(environment)
    address = linker.get_function_address(WRAPPER)
    call = dynfunc.make_function(dynfunc, function.__name__, "", address, environment, (linker,))
    return Loaded(call, linker.get_function_address(NATIVE))


@cache
def numba_folder() -> Path:
    spec = find_spec("numba")
    if not (spec and spec.origin):
        raise ModuleNotFoundError("No module named 'numba'", name="numba")
    return Path(spec.origin).parent


@cache
def _prepare_llvm() -> Any:
    """Tells LLVM where the things that compiled code refers to are. Returns numba's `_dynfunc`."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    dynfunc, helpers = _c_module("_dynfunc"), _c_module("_helperlib").c_helpers
    symbols = {f"numba_{name}": address for name, address in (helpers | dynfunc.c_helpers).items()}
    symbols |= {name + single: helpers[name + single] for name in _C_MATHS.split() for single in ("", "f")}
    for name, value in vars(builtins).items():
        if isinstance(value, type) and issubclass(value, BaseException):
            symbols[f"PyExc_{name}"] = id(value)  # numba takes these for the classes, and not for pointers to them
    for name, address in (symbols | {"_Py_NoneStruct": id(None)}).items():
        llvm.add_symbol(name, address)
    return dynfunc


def _c_module(name: str) -> Any:
    """One of numba's, loaded without running `numba/__init__.py`."""
    if module := sys.modules.get(full_name := f"numba.{name}"):
        return module
    spec = PathFinder.find_spec(full_name, [str(numba_folder())])
    assert spec
    module = module_from_spec(spec)  # which initialises it, since numba's do so in a single phase
    sys.modules.pop(full_name, None)  # or a later `import numba` would leave it out of the package's attributes
    return module
