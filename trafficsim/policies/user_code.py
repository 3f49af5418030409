"""Loading and calling a user's Python, so that its errors point to its own lines."""

import importlib.util
import sys
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

from trafficsim.errors import InputError, suggestion


def load_function(reference: str) -> Callable[..., Any]:
    """`reference` is FILE.py:FUNCTION. As with a script, the file can import the modules beside it."""
    file, _, name = reference.rpartition(":")
    path = Path(file).expanduser().resolve()
    spec = importlib.util.spec_from_file_location(f"_trafficsim_driver_{path.stem}", path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise InputError(f"There is no driver file {file}.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        # Not through the loader, whose bytecode cache misses an edit made within a second.
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"The driver file failed to load: {describe(error, str(path))}") from error
    function: Callable[..., Any] | None = getattr(module, name, None)
    if not callable(function):
        functions = [key for key, value in vars(module).items() if callable(value)]
        raise InputError(f"{file} has no function {name!r}.{suggestion(name, functions)}")
    return function


def call(function: Callable[[Any], Any], name: str, argument: object) -> Any:
    try:
        return function(argument)
    except (Exception, SystemExit) as error:
        file = getattr(getattr(function, "__code__", None), "co_filename", "")
        raise InputError(f"The driver {name} failed: {describe(error, file)}\nIt was given {argument}.") from error


def describe(error: BaseException, file: str) -> str:
    """The error, and the last line of the user's file that it passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    frame = next((frame for frame in reversed(frames) if frame.filename == file), frames[-1])
    place, message = f"{frame.filename}, line {frame.lineno}", str(error)
    if isinstance(error, SyntaxError):
        place, message = f"{error.filename}, line {error.lineno}", error.msg
    return f"{place}: {type(error).__name__}: {message}"
