"""Names a cache's files by what they were made from, and notices when one is damaged."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def digest(*parts: bytes) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:16]


def source_digest(folder: Path) -> str:
    """A hash of the Python files in and below a folder, wherever that is."""
    parts = list[bytes]()
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted({*folders} - {"__pycache__"})
        for name in sorted(name for name in names if name.endswith(".py")):
            with open(path := f"{parent}/{name}", "rb", buffering=0) as file:  # noqa: PTH123 (pathlib is far slower)
                parts += os.fsencode(path.removeprefix(str(folder))), file.read()
    return digest(*parts)


def read_checked(path: Path) -> bytes | None:
    """What `write_checked` wrote, or None if the file is missing, damaged or still being written."""
    with suppress(OSError), path.open("rb") as file:
        if file.read(_CHECKSUM_BYTES) == hashlib.sha256(content := file.read()).digest():
            return content
    return None


def write_checked(path: Path, content: bytes) -> None:
    """A cache that can't be written only costs time, so this never fails."""
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            file.write(hashlib.sha256(content).digest())
            file.write(content)


def trim(folder: Path, pattern: str, most_bytes: int) -> None:
    """Deletes the files that were touched longest ago, until the rest fit."""
    with suppress(OSError):  # another process may be at it too
        statuses, kept_bytes = {path: path.stat() for path in folder.glob(pattern)}, 0
        for path in sorted(statuses, key=lambda path: -statuses[path].st_mtime_ns):
            if (kept_bytes := kept_bytes + statuses[path].st_size) > most_bytes:
                path.unlink()
