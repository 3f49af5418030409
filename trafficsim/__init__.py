"""An urban traffic simulator in which language models drive.

Only the names in `__all__` are public. The modules below this one may change in any release.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from trafficsim.errors import InputError, TrafficsimError

if TYPE_CHECKING:
    from trafficsim._api import Simulation, replay, run, run_async
    from trafficsim._runner import Result
    from trafficsim.engine.codes import Action
    from trafficsim.engine.facts import Situation
    from trafficsim.policies.fleet import Fleet, per_vehicle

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
]

# Imported on first use, so that `--help` doesn't wait for numba.
_HOMES = {
    "Action": "engine.codes",
    "Fleet": "policies.fleet",
    "Result": "_runner",
    "Simulation": "_api",
    "Situation": "engine.facts",
    "per_vehicle": "policies.fleet",
    "replay": "_api",
    "run": "_api",
    "run_async": "_api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'trafficsim' has no attribute {name!r}")
    return getattr(import_module(f"trafficsim.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
