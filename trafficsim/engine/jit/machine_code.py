"""Turns an entry point into machine code.

numba would optimise each function and emit its machine code, and then do both again within each caller. Here a
kernel is optimised only where it is inlined, and a phase once, as an object file that its entry points share.
"""

import gc
import marshal
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import llvmlite.binding as llvm
from numba import typeof
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.core.runtime import rtsys

from trafficsim.engine.jit import linking, pointers
from trafficsim.engine.jit.reporting import tally
from trafficsim.engine.jit.translation import Translation, translate


def build(function: Callable[..., Any], arguments: tuple[Any, ...], by_pointer: Iterable[type]) -> bytes:
    """The object files of an entry point, for arguments of these types, and of the phases that it calls."""
    tally.report()
    with global_compiler_lock, _collector_paused():
        for named_tuple in by_pointer:
            pointers.register(named_tuple)
        cpu_target.typing_context.refresh()  # a module imported since the last build may have added a type
        cpu_target.target_context.refresh()
        entry = translate(function, tuple(map(typeof, arguments)), for_python=True)
        called = _with_callees(entry, only_inlined=False)
        return marshal.dumps([_object_file(unit) for unit in called if not unit.description.inline])


@cache
def _object_file(unit: Translation) -> bytes:
    module, machine = _linked(unit), cpu_target.target_context.codegen()._tm
    options = llvm.create_pipeline_tuning_options(speed_level=3)
    options.loop_vectorization, options.slp_vectorization = True, False
    passes = llvm.create_pass_builder(machine, options)
    passes.getModulePassManager().run(module, passes)
    tally.report()
    return bytes(machine.emit_object(module))


def _linked(unit: Translation) -> llvm.ModuleRef:
    """One module with a phase or entry point and, private to it, all that it inlines."""
    inlined = _with_callees(unit, only_inlined=True)
    others = dict.fromkeys(callee for part in inlined for callee in part.callees if not isinstance(callee, Translation))
    parts = [module for part in inlined for module in part.modules]
    parts += [library._get_module_for_linking() for library in others if library is not rtsys.library]
    whole = parts[0].clone()
    for part in parts[1:]:
        whole.link_in(part, preserve=True)
    names = unit.description
    exported = {names.llvm_func_name: names.llvm_func_name}
    if len(unit.modules) > 1:  # the wrapper never inlines its entry point, so no invariant load can precede its store
        exported = {
            names.llvm_func_name: linking.NATIVE,
            names.llvm_cpython_wrapper_name: linking.WRAPPER,
            names.env_name: linking.ENVIRONMENT,
        }
    for symbol in [*whole.functions, *whole.global_variables]:
        if symbol.name in exported:
            symbol.name, symbol.linkage = exported[symbol.name], "external"
        elif not symbol.is_declaration:
            symbol.linkage = "internal"
    whole.verify()
    return whole


def _with_callees(first: Translation, *, only_inlined: bool) -> list[Translation]:
    found = [first]
    for caller in found:
        for callee in caller.callees:
            if isinstance(callee, Translation) and callee not in found and callee.description.inline >= only_inlined:
                found.append(callee)
    return found


@contextmanager
def _collector_paused() -> Iterator[None]:
    """A compile makes millions of objects, which the garbage collector would scan again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
