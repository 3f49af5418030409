"""The kernels that multiply rows by 8-bit weights, which is three quarters of a pass.

With AVX2, onnxruntime spends most of its instructions on keeping 8-bit products from overflowing. These widen the
weights to 16 bits instead, once for a tile of rows. The order of the arithmetic is onnxruntime's:

1. A row of inputs is rounded to whole steps, with one scale for each block of 32.
2. Each run of 8 inputs gives an exact integer product, which is scaled and added to one of a vector's lanes:

       block           0           1           2           3
       run        [. . . .]   [. . . .]   [. . . .]   [. . . .]
       its lane    0 2 4 6     1 3 5 7     0 2 4 6     1 3 5 7

3. The result is (lanes 0 + 2 + 1 + 3) + (lanes 4 + 6 + 5 + 7) + any bias + a correction for the weights' zero code.

One instruction multiplies two neighbouring inputs in each lane. So both operands hold, for each pair of blocks:

    a tile of 9 rows        for each row: int16 steps (4, lanes, 2), and float32 scales (lanes)
                            then each block's scaled sum times minus the zero code: float32 (rows, 2)
    a panel of 32 columns   uint8 codes (columns, 4, lanes, 2), then float32 scales (columns, 2)
"""

from collections.abc import Iterator
from functools import reduce
from operator import add
from typing import NamedTuple

import numpy as np
from llvmlite import ir
from numpy.typing import NDArray

from trafficsim.scheduler.embedded.avx2.assembler import (
    BYTE,
    DOUBLE,
    FLOAT,
    INT,
    LANES,
    SHORT,
    Code,
    Number,
    Tensor,
    Variable,
)

BLOCK, RUN, PAIR = 32, 8, 64
ZERO_CODE, LARGEST_STEP = 128, 127
TILE_ROWS = 9  # as many sums as the 16 registers hold, beside a column's weights
PANEL_COLUMNS = 32
STRETCH_PAIRS = 8  # as much of a tile as stays in the first cache while the panel's columns pass
VECTOR_BYTES = 4 * LANES
ROW_BYTES = 5 * VECTOR_BYTES  # for a pair of blocks, as are the next four
CORRECTIONS_AT, SCALES_AT = TILE_ROWS * ROW_BYTES, PANEL_COLUMNS * PAIR
TILE_BYTES, PANEL_BYTES = CORRECTIONS_AT + 3 * VECTOR_BYTES, SCALES_AT + PANEL_COLUMNS * 8
SCRATCH_BYTES = TILE_ROWS * PANEL_COLUMNS * (VECTOR_BYTES + 4)


class _RoundedBlock(NamedTuple):
    steps: list[Number]  # a vector for each run
    scale: Number
    correction: Number


def as_panels(codes: NDArray[np.uint8], scales: NDArray[np.float32]) -> NDArray[np.uint8]:
    """From codes (columns, blocks, 32) and scales (columns, blocks) to (panels, pairs, bytes), the last one padded."""
    padding = (0, -len(scales) % PANEL_COLUMNS), (0, 0)
    codes, scales = np.pad(codes, (*padding, (0, 0))), np.pad(scales, padding)
    shape = len(scales) // PANEL_COLUMNS, scales.shape[1] // 2, -1
    # Its axes: panel, column, pair of blocks, block of the pair, run of the block, two codes of the run.
    twos = codes.view(np.uint16).reshape(shape[0], PANEL_COLUMNS, -1, 2, 4, 4)
    by_lane = twos.transpose(0, 2, 1, 5, 4, 3).reshape(shape)
    by_pair = scales.reshape(shape[0], PANEL_COLUMNS, -1, 2).swapaxes(1, 2).reshape(shape)
    return np.concatenate([by_lane.view(np.uint8), by_pair.view(np.uint8)], axis=2)


def round_row(code: Code, row: Number, _: Number, inputs: Number, tiles: Number, height: Number, pairs: Number) -> None:
    """Puts a row in its tile. `height` is how many rows each tile gets."""
    slot = row % height
    with code.loop(pairs) as pair:
        runs = [Tensor(inputs, FLOAT, pairs, PAIR).vector(row, pair, start) for start in range(0, PAIR, RUN)]
        first, second = _rounded(code, runs[:4]), _rounded(code, runs[4:])
        place = Tensor(tiles, BYTE, pairs, TILE_BYTES).address(row // height, pair)
        target = Tensor(place + slot * ROW_BYTES, INT, LANES)
        for run, (even, odd) in enumerate(zip(first.steps, second.steps, strict=True)):
            twos = even.pick(range(2 * RUN), odd).convert("trunc", SHORT).bits_as(INT, LANES)
            for two in range(4):
                target[two, 2 * run] = twos.pick((two, two + 4))
        target[4] = first.scale.spread().pick((0, LANES) * 4, second.scale.spread())
        for block, correction in enumerate((first.correction, second.correction)):
            Tensor(place + CORRECTIONS_AT, FLOAT, 2)[slot, block] = correction


def _rounded(code: Code, runs: list[Number]) -> _RoundedBlock:
    sizes = reduce(Number.at_least, (run.apply("fabs") for run in runs))
    for distance in (4, 2, 1):
        sizes = sizes.at_least(sizes.pick(lane ^ distance for lane in range(LANES)))
    largest, integers = sizes.lanes()[0], ir.VectorType(INT, LANES)
    steps_a_unit = (largest.like(LARGEST_STEP) / largest).where(largest > 0, 0)
    steps = [code.intrinsic("x86.avx.cvt.ps2dq.256", integers, run * steps_a_unit) for run in runs]
    total, scale = code.intrinsic("vector.reduce.add.v8i32", INT, reduce(add, steps)), largest / LARGEST_STEP
    return _RoundedBlock(steps, scale, scale * total.convert("sitofp", FLOAT) * -ZERO_CODE)


def multiply_panel(
    code: Code,
    number: Number,
    scratch: Number,
    tiles: Number,
    panels: Number,
    biases: Number,
    outputs: Number,
    rows: Number,
    height: Number,
    pairs: Number,
    panel_count: Number,
    threads: Number,
) -> None:
    """Computes a panel's columns of every row. `biases` is 0 if there are none."""
    sums = Tensor(scratch, FLOAT, TILE_ROWS, LANES)
    corrections = Tensor(sums.address(PANEL_COLUMNS), FLOAT, PANEL_COLUMNS)
    panel, tile_count = panels + number * pairs * PANEL_BYTES, rows.in_parts_of(height)
    # Meanwhile the panel that this thread is likely to get next is fetched from memory, at an even pace.
    ahead = Variable(panel + threads * pairs * PANEL_BYTES)
    pace = tile_count.like(PANEL_BYTES // PANEL_COLUMNS).in_parts_of(tile_count)
    with code.loop(tile_count) as index:
        tile, its_rows = tiles + index * pairs * TILE_BYTES, (rows - index * height).at_most(height)
        for count in range(1, TILE_ROWS + 1):
            with code.only_if(its_rows > count - 1), code.only_if(its_rows < count + 1):
                _sum_runs(code, range(count), tile, panel, pairs, sums, ahead, pace)
                _sum_corrections(code, range(count), tile, panel, pairs, corrections)
        with code.loop(its_rows) as row, code.loop(PANEL_COLUMNS, LANES) as column:
            total = Variable(_lane_totals(sums, column, row))
            with code.only_if(biases > 0):
                total.set(total + Tensor(biases, FLOAT, PANEL_COLUMNS).vector(number, column))
            total.set(total + corrections.vector(row, column))
            Tensor(outputs, FLOAT, panel_count, PANEL_COLUMNS)[index * height + row, number, column] = total


def _sum_runs(
    code: Code, rows: range, tile: Number, panel: Number, pairs: Number, sums: Tensor, ahead: Variable, pace: Number
) -> None:
    with code.loop(PANEL_COLUMNS) as column:
        for row in rows:
            sums[column, row] = code.zeros()
    with code.loop(pairs, STRETCH_PAIRS) as first, code.loop(PANEL_COLUMNS) as column:
        totals = [Variable(sums.vector(column, row)) for row in rows]
        with code.loop((first + STRETCH_PAIRS).at_most(pairs), start=first) as pair:
            code.prefetch(ahead)
            ahead.set(ahead + pace)
            place, inputs = panel + pair * PANEL_BYTES, tile + pair * TILE_BYTES
            codes = (Tensor(place, BYTE, PAIR).vector(column, start, lanes=16) for start in range(0, PAIR, 16))
            weights = [each.convert("zext", SHORT) for each in codes]
            scales = Tensor(place + SCALES_AT, DOUBLE)[column].spread(4).bits_as(FLOAT, LANES)  # two floats, four times
            for row, total in enumerate(totals):
                total.set(_plus_runs(code, total, inputs, row * ROW_BYTES, weights, scales))
        for row, total in enumerate(totals):
            sums[column, row] = total


def _plus_runs(code: Code, total: Number, inputs: Number, at: int, weights: list[Number], scales: Number) -> Number:
    """Adds a row's products for a pair of blocks. LLVM would interleave the rows, and so run out of registers."""
    lines = [f"vpmaddwd {at}($2), $3, %ymm14"]
    for two in range(1, 4):
        lines += [f"vpmaddwd {at + two * VECTOR_BYTES}($2), ${3 + two}, %ymm15", "vpaddd %ymm15, %ymm14, %ymm14"]
    lines += ["vcvtdq2ps %ymm14, %ymm14", f"vmulps {at + 4 * VECTOR_BYTES}($2), $7, %ymm15"]
    lines += ["vfmadd231ps %ymm14, %ymm15, $0"]
    values = [each.value for each in (total, inputs, *weights, scales)]
    signature, registers = ir.FunctionType(values[0].type, [each.type for each in values]), "=x,0,r,x,x,x,x,x"
    return Number(code, code.builder.asm(signature, "; ".join(lines), registers + ",~{ymm14},~{ymm15}", values, True))


def _sum_corrections(code: Code, rows: range, tile: Number, panel: Number, pairs: Number, corrections: Tensor) -> None:
    with code.loop(PANEL_COLUMNS, LANES) as column:
        totals = [Variable(code.zeros()) for _ in rows]
        with code.loop(pairs) as pair:
            scales = Tensor(panel + pair * PANEL_BYTES + SCALES_AT, FLOAT, 2).vector(column, lanes=2 * LANES)
            by_row = Tensor(tile + pair * TILE_BYTES + CORRECTIONS_AT, FLOAT, 2)
            for block in range(2):
                its_scales = scales.pick(range(block, 2 * LANES, 2))
                for row, total in enumerate(totals):
                    total.set(its_scales.times_plus(by_row[row, block], total))
        for row, total in enumerate(totals):
            corrections[row, column] = total


def _lane_totals(sums: Tensor, first: Number, row: Number) -> Number:
    """Adds up the lanes of each of 8 columns."""

    def by_lane(column: Number) -> Iterator[Number]:
        """Of four columns: lanes 0 and 4, then 1 and 5, and so on."""
        a, b, c, d = (sums.vector(column + each, row) for each in range(4))
        for low in (0, 2):
            ab, cd = (
                one.pick((low + at for at in (0, 8, 1, 9, 4, 12, 5, 13)), other) for one, other in ((a, b), (c, d))
            )
            yield from (ab.pick((high + at for at in (0, 1, 8, 9, 4, 5, 12, 13)), cd) for high in (0, 2))

    left, right = (zero + two + one + three for zero, one, two, three in (by_lane(first), by_lane(first + 4)))
    return left.pick((0, 1, 2, 3, 8, 9, 10, 11), right) + left.pick((4, 5, 6, 7, 12, 13, 14, 15), right)
