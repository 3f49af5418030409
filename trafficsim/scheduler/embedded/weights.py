"""Reads a checkpoint's tensors, quantises them, and writes them to one file."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO, NamedTuple

import ml_dtypes  # noqa: F401 (teaches numpy bfloat16)
import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from trafficsim.scheduler.embedded.checkpoint import Checkpoint
from trafficsim.scheduler.embedded.config import unusable

ROWS_AT_ONCE = 512  # of a tensor: reading holds Python's lock, which the event loop needs
ALIGNMENT = 4096  # bytes: lets a tensor be mapped rather than read
BLOCK = 32  # weights that share one scale


class StoredTensor(NamedTuple):
    offset: int  # in bytes, as is the next
    length: int
    number_type: str
    shape: tuple[int, ...]


class WeightWriter:
    def __init__(self, checkpoint: Checkpoint, file: BinaryIO, advance: Callable[[int], None]) -> None:
        """`advance` is told often how many layers are done, and may raise to stop the work."""
        self._checkpoint, self._file, self._advance = checkpoint, file, advance
        self.layers_done = 0

    def write(self, pieces: Iterable[NDArray[Any]]) -> StoredTensor:
        """Adds a tensor to the file, from consecutive runs of its rows."""
        self._file.write(bytes(-self._file.tell() % ALIGNMENT))
        offset, rows = self._file.tell(), 0
        for piece in pieces:
            self._file.write(piece.tobytes())
            rows += len(piece)
        return StoredTensor(offset, self._file.tell() - offset, piece.dtype.name, (rows, *piece.shape[1:]))

    def quantised(self, *matrices: str) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
        """Returns the codes and scales of these matrices, one below the other."""
        bits = self._checkpoint.bits
        pieces = [quantise(rows.astype(np.float32), bits) for name in matrices for rows in self.rows(name)]
        codes, scales = map(np.concatenate, zip(*pieces, strict=True))
        return codes, scales

    def vector(self, tensor: str) -> NDArray[np.float32]:
        return np.concatenate(list(self.rows(tensor))).astype(np.float32)

    def rows(self, tensor: str) -> Iterator[NDArray[Any]]:
        with safe_open(self._checkpoint.tensor_files[tensor], "numpy") as tensors:
            whole = tensors.get_slice(tensor)
            length = whole.get_shape()[0]
            for start in range(0, length, ROWS_AT_ONCE):
                self._advance(self.layers_done)
                rows = whole[start : min(start + ROWS_AT_ONCE, length)]
                if not np.isfinite(rows.astype(np.float32)).all():
                    raise unusable(self._checkpoint.name, f"{tensor} holds numbers that aren't finite")
                yield rows


def quantise(matrix: NDArray[np.float32], bits: int) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """Returns MatMulNBits' codes (rows, blocks, bytes) and scales. A weight is (code - 2**(bits-1)) * scale."""
    blocks = np.pad(matrix, ((0, 0), (0, -matrix.shape[1] % BLOCK))).reshape(len(matrix), -1, BLOCK)
    zero = 2 ** (bits - 1)
    # There is one more code below zero than above it, so a signed scale sends each block's extreme there.
    extremes = np.take_along_axis(blocks, np.abs(blocks).argmax(axis=-1, keepdims=True), axis=-1)
    scales = extremes / np.float32(-zero)
    steps = np.rint(blocks / np.where(scales == 0, np.float32(1), scales))
    codes = np.clip(steps + zero, 0, 2 * zero - 1).astype(np.uint8)
    if bits == 4:
        codes = codes[..., 0::2] | codes[..., 1::2] << 4
    return codes, scales[..., 0]
