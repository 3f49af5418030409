"""Weights as small integers, in the layout of onnxruntime's MatMulNBits."""

import numpy as np
from numpy.typing import NDArray

BLOCK = 32  # weights that share one scale


def quantise(matrix: NDArray[np.float32], bits: int) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """Codes (rows, blocks, bytes) and scales (rows, blocks): a weight is (code - 2**(bits-1)) * scale."""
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
