"""Writes files, with errors that name the file. A full disk's own error names none."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from trafficsim.errors import TrafficsimError


@contextmanager
def writing(place: object) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise TrafficsimError(f"Can't write {place}: {error.strerror or error}.") from error


def write_whole(path: Path, content: str | bytes) -> None:
    """Replaces the file whole or not at all. If it was a link, what it led to is left alone."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    with writing(path):
        try:
            draft.unlink(missing_ok=True)
            draft.write_bytes(content.encode(errors="backslashreplace") if isinstance(content, str) else content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
