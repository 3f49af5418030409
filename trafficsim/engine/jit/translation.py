"""Translates a Python function to LLVM's IR, with only those of numba's passes that a kernel needs.

This file, `accesses.py`, `machine_code.py` and `linking.py` hold every use of numba's private parts.
"""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba import types
from numba.core import bytecode, funcdesc, interpreter, ir_utils, ssa, typed_passes, typing
from numba.core.callconv import create_error_model
from numba.core.compiler import Flags, StateDict
from numba.core.registry import cpu_target
from numba.core.rewrites import rewrite_registry
from numba.core.targetconfig import ConfigStack
from numba.extending import models, register_model

from trafficsim.engine.jit.accesses import LabellingLower
from trafficsim.engine.jit.pointers import TuplePointer
from trafficsim.engine.jit.reporting import tally


@dataclass(eq=False)
class Translation:
    """One function's IR for one set of argument types. numba fills it in, taking it for a code library."""

    description: Any
    modules: list[llvm.ModuleRef] = field(default_factory=list)  # an entry point's second is its wrapper for Python
    callees: list[Any] = field(default_factory=list)  # translations, and numba's own libraries

    def create_ir_module(self, name: str) -> ir.Module:
        return _context().create_module(name)

    def add_ir_module(self, module: ir.Module) -> None:
        self.modules.append(llvm.parse_assembly(str(module)))

    def add_linking_library(self, library: Any) -> None:
        self.callees.append(library)


class Helper:
    """A kernel or phase: a function that only compiled code can call."""

    def __init__(self, function: Callable[..., Any], *, is_inlined: bool) -> None:
        self.function, self._is_inlined = function, is_inlined
        self._signatures: dict[tuple[Any, ...], Any] = {}

    def signature(self, arguments: tuple[Any, ...]) -> Any:
        """The types of a call with these arguments. The first such call translates the function."""
        if arguments not in self._signatures:
            translation = translate(self.function, arguments, is_inlined=self._is_inlined)
            _context().insert_user_function(self, translation.description, [translation])
            tally.compiled += not self._signatures
            self._signatures[arguments] = typing.signature(translation.description.restype, *arguments)
            tally.report()
        return self._signatures[arguments]


def helper_type(function: Callable[..., Any], *, is_inlined: bool) -> Any:
    return _HelperType(Helper(function, is_inlined=is_inlined))


def translate(
    function: Callable[..., Any], arguments: tuple[Any, ...], *, is_inlined: bool = False, for_python: bool = False
) -> Translation:
    """Hold numba's compiler lock while calling this."""
    context, flags = _context(), Flags()
    flags.nrt, flags.error_model = False, "numpy"  # for what numba compiles by itself, such as `min`
    with ConfigStack().enter(flags):
        identity = bytecode.FunctionIdentity.from_function(function)
        code = interpreter.Interpreter(identity).interpret(bytecode.ByteCode(identity))
        rewrite_registry.apply("before-inference", StateDict(func_ir=code, typemap=None, calltypes=None))
        code = ssa.reconstruct_ssa(code)
        code._definitions = ir_utils.build_definitions(code.blocks)
        variables, result, calls, _ = typed_passes.type_inference_stage(
            context.typing_context, context, code, arguments, None
        )
        code = typed_passes.PreLowerStripPhis()._strip_phi_nodes(code)
        description = funcdesc.PythonFunctionDescriptor.from_specialized_function(
            code, variables, result, calls, context.mangler, inline=is_inlined, noalias=False, abi_tags=()
        )
        translation = Translation(description)
        with context.push_code_library(translation):
            lower = _Lower(context, translation, description, code, metadata={})
            lower.lower()
            if for_python:
                lower.create_cpython_wrapper(release_gil=True)
    return translation


@cache
def _context() -> Any:
    """A copy of numba's context, which remembers the answers that numba would work out again for every line."""
    usual = cpu_target.target_context
    usual.typing_context.refresh()
    usual.refresh()
    typer = copy.copy(usual.typing_context)

    def type_of_value(value: Any) -> Any:
        kind = usual.typing_context.resolve_value_type(value)
        return _RememberingFunction(kind.templates) if type(kind) is types.Function else kind

    typer.resolve_value_type, typer.resolve_getattr = type_of_value, cache(typer.resolve_getattr)
    return usual.subtarget(
        typing_context=typer,
        get_abi_sizeof=cache(usual.get_abi_sizeof),
        error_model=create_error_model("numpy", usual),
        enable_nrt=False,  # without reference counting a kernel can't allocate, and arrays cost nothing to pass
    )


class _RememberingFunction(types.Function):  # type: ignore[misc]
    """The type of an operator or built-in function, each of which has dozens of overloads to try."""

    def get_call_type(self, context: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> Any:
        known, call = self.__dict__.setdefault("known", {}), (*arguments, *dict(named).items())
        if call not in known:
            known[call] = super().get_call_type(cpu_target.typing_context, arguments, named)
        return known[call]


class _HelperType(types.Callable, types.Dummy):  # type: ignore[misc]
    def __init__(self, helper: Helper) -> None:
        super().__init__(f"{helper.function.__name__}@{id(helper):x}")
        self.helper = helper

    def get_call_type(self, context: Any, arguments: tuple[Any, ...], named: dict[str, Any]) -> Any:
        """Without `unliteral`, a helper would be translated again for each constant that is passed to it."""
        return self.helper.signature(tuple(map(types.unliteral, arguments)))

    def get_call_signatures(self) -> tuple[list[Any], bool]:
        return [], True

    def get_impl_key(self, signature: Any) -> Helper:
        return self.helper


register_model(_RememberingFunction)(models.OpaqueModel)
register_model(_HelperType)(models.OpaqueModel)


class _Lower(LabellingLower):
    def pre_lower(self) -> None:
        super().pre_lower()
        for kind, argument in zip(self.fndesc.argtypes, self.fnargs, strict=True):
            if isinstance(kind, TuplePointer):
                kind.describe(argument)
