"""From a driver's name, or a function, to the driver."""

from collections.abc import Callable
from typing import Any

from trafficsim.errors import InputError, suggestion
from trafficsim.policies.builtin import BUILTIN
from trafficsim.policies.fleet import FleetDriver, PerVehicle
from trafficsim.policies.function import FunctionDriver
from trafficsim.policies.user_code import load_function

LLM = "llm"


def python_driver(name: str, function: Callable[..., Any] | None = None) -> FunctionDriver | FleetDriver:
    """Any driver but the language model."""
    if function is None and name in BUILTIN:
        return FunctionDriver(name, BUILTIN[name], builtin=True)
    if function is None and ".py:" not in name:
        known = [LLM, *BUILTIN]
        hint = suggestion(name, known) or f" Use {', '.join(known)} or FILE.py:FUNCTION."
        raise InputError(f"There is no driver {name!r}.{hint}")
    function = function or load_function(name)
    return FleetDriver(name, function.drive) if isinstance(function, PerVehicle) else FunctionDriver(name, function)


def fallback_driver(name: str) -> FunctionDriver:
    try:
        driver = None if name == LLM else python_driver(name)
    except InputError as error:
        raise InputError(f"driver.fallback: {error}") from error
    if not isinstance(driver, FunctionDriver):
        raise InputError(f"driver.fallback is {name!r}, but it must answer at once, from the situation alone.")
    return driver


def function_name(function: Callable[..., Any]) -> str:
    drive = function.drive if isinstance(function, PerVehicle) else function
    return f"{getattr(drive, '__name__', type(drive).__name__)}()"
