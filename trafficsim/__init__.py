"""An urban traffic simulator in which language models drive.

Only the names in `__all__` are public. The modules below this one may change in any release.
"""

from importlib import import_module

TYPE_CHECKING = False  # not typing's: the command can't handle Ctrl-C until this module has been imported
if TYPE_CHECKING:
    from typing import Any

    from trafficsim.engine.jit.codes import Action
    from trafficsim.engine.perception.situation import Situation
    from trafficsim.errors import InputError, TrafficsimError
    from trafficsim.policies.drivers.fleet import Fleet, per_vehicle
    from trafficsim.runtime.api import Simulation, replay, run, run_async
    from trafficsim.runtime.runner import Result
    from trafficsim.runtime.sweeps import sweep

__all__ = [
    "Action",
    "Fleet",
    "InputError",
    "Result",
    "Simulation",
    "Situation",
    "TrafficsimError",
    "per_vehicle",
    "replay",
    "run",
    "run_async",
    "sweep",
]

# Imported on first use, so that `--help` doesn't wait for numba.
_HOMES = {
    "Action": "engine.jit.codes",
    "Fleet": "policies.drivers.fleet",
    "InputError": "errors",
    "Result": "runtime.runner",
    "Simulation": "runtime.api",
    "Situation": "engine.perception.situation",
    "TrafficsimError": "errors",
    "per_vehicle": "policies.drivers.fleet",
    "replay": "runtime.api",
    "run": "runtime.api",
    "run_async": "runtime.api",
    "sweep": "runtime.sweeps",
}


def __getattr__(name: str) -> "Any":
    if name not in _HOMES:
        raise AttributeError(f"module 'trafficsim' has no attribute {name!r}")
    return getattr(import_module(f"trafficsim.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
