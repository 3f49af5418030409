"""Keeps the entry points' machine code on disk, so that it is compiled once for all processes and checkouts."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import numpy as np

from trafficsim._util.checksums import digest, read_checked, source_digest, write_checked
from trafficsim._util.paths import cache_folder
from trafficsim.engine.jit.linking import numba_folder
from trafficsim.engine.jit.reporting import WAITING, report

REPORT_EVERY_S = 0.2  # while another process compiles
KEPT_DAYS = 30  # since a build was last used
_NUMBA_SETTINGS = ("NUMBA_BOUNDSCHECK", "NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES", "NUMBA_ENABLE_AVX")


def stored_code(function: Callable[..., Any], signature: str, build: Callable[[], bytes]) -> bytes:
    """The stored code of a function for these argument types. If it is missing or damaged, it is built and stored."""
    own_source = Path(function.__code__.co_filename).read_bytes()  # it may be outside the engine
    name = digest(own_source, function.__qualname__.encode(), signature.encode())
    path = _build_folder() / f"{function.__name__}-{name}.bin"
    if code := read_checked(path):
        return code
    with _locked(path.with_suffix(".lock")):
        if not (code := read_checked(path)):
            write_checked(path, code := build())
            _delete_unused_builds(path.parents[1])
    return code


@cache
def _build_folder() -> Path:
    """It is named by all that the code depends on, found without importing numba."""
    versions = sys.implementation.cache_tag, llvmlite.__version__, np.__version__
    settings = f"{versions} {_cpu_description()} {[*map(os.environ.get, _NUMBA_SETTINGS)]}"
    files = (
        path.read_bytes() for path in (numba_folder() / "_version.py", Path(".numba_config.yaml")) if path.is_file()
    )
    folder = _ROOT / digest(ENGINE_SOURCES.encode(), settings.encode(), *files)
    with suppress(OSError):
        os.utime(folder)  # to show that it is in use
    return folder


def _cpu_description() -> str:
    features = ""
    with suppress(RuntimeError):  # where LLVM can't tell
        features = llvm.get_host_cpu_features().flatten()
    return f"{llvm.get_process_triple()} {llvm.get_host_cpu_name()} {features}"


def _delete_unused_builds(root: Path) -> None:
    """`NUMBA_CACHE_DIR` may hold other programs' files too, so this deletes only what has this cache's names."""
    name = "[0-9a-f]" * len(digest())
    for folder in root.glob(name):
        with suppress(OSError):
            if time.time() - folder.stat().st_mtime > KEPT_DAYS * 24 * 3600:
                for path in [*folder.glob(f"*-{name}.bin"), *folder.glob(f"*-{name}.lock")]:
                    path.unlink()
                folder.rmdir()


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """The system frees the lock of a process that is killed. Where no lock can be made, this goes on without."""
    from filelock import FileLock, Timeout  # slow to import, and only a compile needs it

    with ExitStack() as stack:
        has_waited = False
        while True:
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                stack.enter_context(FileLock(path).acquire(timeout=REPORT_EVERY_S))
                break
            except Timeout:
                has_waited = True
                report(WAITING, 0, None)
            except (OSError, NotImplementedError):
                break
        if has_waited:
            report(WAITING, 1, 1)
        yield


_ROOT = Path(os.environ.get("NUMBA_CACHE_DIR") or cache_folder() / "kernels").absolute()
ENGINE_SOURCES = source_digest(Path(__file__).parents[1])  # at import, since a file may be edited before the compile
