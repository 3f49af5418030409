"""Caches converted graphs between runs, in a folder for each model identity."""

import hashlib
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout

from trafficsim._util.paths import cache_folder
from trafficsim._util.progress import Progress
from trafficsim.errors import TrafficsimError
from trafficsim.scheduler.embedded.cancellation import CancelToken
from trafficsim.scheduler.embedded.checkpoint import Checkpoint

CHECKSUM = "checksum"
READ_BYTES = 1 << 20
LOCK_POLL_S = 0.2


class GraphForm(NamedTuple):
    """One of the ways to convert a model."""

    file: str
    tag: str  # tells its folders from other forms'. Change it with the layout of the files
    write: Callable[[Checkpoint, Path, Callable[[int], None]], None]


def cached_graph(checkpoint: Checkpoint, form: GraphForm, progress: Progress, stop: CancelToken) -> Path:
    """Returns the file of the checkpoint's graph, which is converted first if it is absent or damaged."""
    folder = cache_folder() / "models" / hashlib.sha256((checkpoint.identity + form.tag).encode()).hexdigest()[:24]
    try:
        if not _is_intact(folder, stop):
            folder.parent.mkdir(parents=True, exist_ok=True)
            with _locked(folder, stop):
                if not _is_intact(folder, stop):  # whoever held the lock may have converted it
                    _convert(checkpoint, form, folder, progress, stop)
    except OSError as error:
        raise TrafficsimError(
            f"Can't convert the model {checkpoint.name} into {folder.parent}: {error.strerror or error}."
        ) from error
    return folder / form.file


@contextmanager
def _locked(folder: Path, stop: CancelToken) -> Iterator[None]:
    lock = FileLock(folder.with_suffix(".lock"))
    while not lock.is_locked:
        stop.check()
        with suppress(Timeout):
            lock.acquire(timeout=LOCK_POLL_S)
    try:
        yield
    finally:
        lock.release()


def _convert(checkpoint: Checkpoint, form: GraphForm, folder: Path, progress: Progress, stop: CancelToken) -> None:
    stage = f"Converting {checkpoint.name}"
    steps = checkpoint.config.num_hidden_layers + 1  # the last is the head

    def advance(layers_done: int) -> None:
        stop.check()
        progress(stage, layers_done, steps)

    draft = folder.with_suffix(".draft")
    shutil.rmtree(draft, ignore_errors=True)  # left by a process that was killed
    draft.mkdir()
    try:
        form.write(checkpoint, draft / form.file, advance)
        (draft / CHECKSUM).write_bytes(_checksum(draft, stop))
        shutil.rmtree(folder, ignore_errors=True)
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    progress(stage, steps, steps)


def _is_intact(folder: Path, stop: CancelToken) -> bool:
    """Checks every byte, since damaged weights would still load, and answer wrongly."""
    try:
        return (folder / CHECKSUM).read_bytes() == _checksum(folder, stop)
    except OSError:
        return False


def _checksum(folder: Path, stop: CancelToken) -> bytes:
    checksum = 0
    for file in sorted(folder.glob("graph.*")):
        with file.open("rb") as content:
            while piece := content.read(READ_BYTES):
                stop.check()
                checksum = zlib.crc32(piece, checksum)
    return b"%08x" % checksum
