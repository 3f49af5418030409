"""Keeps what was read from a map's files on disk, under a hash of their content."""

import hashlib
import sys
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar, cast

from trafficsim._input import files as limits
from trafficsim._input.files import MEGABYTE
from trafficsim._util.checksums import digest, read_checked, source_digest, trim, write_checked
from trafficsim._util.paths import cache_folder
from trafficsim.engine.jit.cache import ENGINE_SOURCES
from trafficsim.maps.formats import ending_of, format_of
from trafficsim.maps.sumo.contents import may_include
from trafficsim.scenarios.city.packing import pack, unpack

FORMAT = 1
MOST_BYTES = 1000 * MEGABYTE  # in all. Those that were used longest ago go first
Value = TypeVar("Value")


def cached(read: Callable[[], Value], files: Sequence[Path], settings: str, classes: Iterable[type] = ()) -> Value:
    """What `read` returns, which must follow from the files and `settings` alone. `classes` are as for `unpack`."""
    if (name := _name(files, settings)) is None:
        return read()
    path = cache_folder() / "maps" / f"{name}.bin"
    if packed := read_checked(path):
        with suppress(OSError):
            path.touch()
    else:
        packed = pack(read())
        is_whole = not any(may_include(file) for file in files if format_of(file) == "sumo")
        if is_whole and len(packed) < MOST_BYTES and _name(files, settings) == name:  # none was edited meanwhile
            write_checked(path, packed)
            trim(path.parent, "*.bin", MOST_BYTES)
    return cast(Value, unpack(packed, classes))


def _name(files: Sequence[Path], settings: str) -> str | None:
    """None if a file can't be read, for which its reader has the better message."""
    parts = [f"{FORMAT} {_READERS} {settings}".encode(errors="backslashreplace")]
    try:
        for path in files:
            if not path.is_file() or path.stat().st_size > limits.MOST_BYTES:
                return None
            with path.open("rb") as file:
                parts += ending_of(path).encode(), hashlib.file_digest(file, "sha256").digest()
    except OSError:
        return None
    return digest(*parts)


def _readers() -> str:
    """Our code that reads maps, and when each library that it uses was installed, which is quicker than its version."""
    package = Path(__file__).parents[2]
    sources = [source_digest(package / part) for part in ("_input", "maps", "scenarios")]
    specs = map(find_spec, ("numpy", "scipy", "pyproj", "osmium"))
    installed = [Path(spec.origin).stat().st_mtime_ns for spec in specs if spec and spec.origin]
    return f"{sys.version} {ENGINE_SOURCES} {sources} {installed}"


_READERS = _readers()
