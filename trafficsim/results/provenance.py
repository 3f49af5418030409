"""What made a run."""

import platform
from functools import cache
from importlib.metadata import PackageNotFoundError, version

# Those that take part in moving a vehicle or choosing its action.
PACKAGES = ("trafficsim", "numpy", "numba", "llvmlite", "onnxruntime", "tokenizers")


@cache
def package_versions() -> dict[str, str | None]:
    return {"python": platform.python_version(), "machine": platform.machine()} | {
        name: _version(name) for name in PACKAGES
    }


def _version(name: str) -> str | None:
    try:
        return version(name)
    except PackageNotFoundError:
        return None
