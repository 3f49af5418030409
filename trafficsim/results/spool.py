"""Somewhere other than memory for what piles up during a run."""

import shutil
import tempfile
import weakref
from pathlib import Path
from typing import IO


class Spool:
    """A file with no name, so that a run that is killed leaves nothing behind."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None

    def __bool__(self) -> bool:
        return self._file is not None

    def write(self, data: bytes) -> None:
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115, since it lives as long as this does
            weakref.finalize(self, self._file.close)
        self._file.write(data)

    def copy_to(self, path: Path) -> None:
        with path.open("wb") as copy:
            if self._file:
                self._file.seek(0)
                shutil.copyfileobj(self._file, copy)
