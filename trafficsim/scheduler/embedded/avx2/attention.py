"""The kernels of attention. As in `graph`, the prefix is summed up in float32, and joins the branch in float64.

A column is a node that some token of the pass attends to. Keys and the prefix's values lie in strips, so that a
product reads them in order:

    keys      (state heads, strips of 16 tokens, head size, 16)
    values    (state heads, strips of 16 dimensions, tokens, 16) for the prefix
              (state heads, columns, head size) in float64 for the branches
"""

import math
from collections.abc import Callable
from functools import reduce
from operator import add

from trafficsim.scheduler.embedded.avx2.assembler import (
    DOUBLE,
    FLOAT,
    INT,
    LANES,
    LONG,
    Code,
    Number,
    Operand,
    Tensor,
    Variable,
)
from trafficsim.scheduler.embedded.avx2.rows import as_float, polynomial

STRIP = 16
TILE_QUERIES = 6  # as many sums as the 16 registers hold
SUMMED_AT_ONCE = 1024  # of the prefix's values, as in onnxruntime
# onnxruntime's exponential in float32: its least argument, log 2 in two parts, and its polynomial.
LEAST_EXPONENT, LOG_2 = -88.3762626647949, (0.693145752, 1.42860677e-6)
EXP_TERMS = (*map(float.fromhex, ("1.694p-10", "1.125edcp-7", "1.555b5ap-5", "1.55545p-3", "1.fffff6p-2")), 1, 1)
LEAST_DOUBLE_EXPONENT, DOUBLE_LOG_2 = -700, (math.log(2), 2.3190468138462996e-17)
DOUBLE_EXP_TERMS = tuple(1 / math.factorial(power) for power in range(13, -1, -1))


def scratch_bytes(head_size: int, prefix_length: int, columns: int) -> int:
    return 4 * TILE_QUERIES * (2 * head_size + prefix_length + columns + 2 * STRIP + 2) + 8 * (columns + STRIP)


def store_states(
    code: Code,
    row: Number,
    _: Number,
    rows: Number,
    stride: Number,
    states: Number,
    planes: Number,
    tokens: Number,
    size: Number,
) -> None:
    """Copies a token's keys and values. A plane is one head's keys, or its values."""
    with code.loop(planes) as plane, code.loop(size, LANES) as at:
        Tensor(states, FLOAT, tokens, size)[plane, row, at] = Tensor(rows, FLOAT, stride).vector(row, plane * size + at)


def gather_states(
    code: Code,
    item: Number,
    _: Number,
    places: Number,
    columns: Number,
    layer: Number,
    heads: Number,
    size: Number,
    keys: Number,
    values: Number,
) -> None:
    """Lays out one head's strip of columns. `places` has each column's address in plane 0, and a plane's bytes."""
    strips = columns.in_parts_of(STRIP)
    head, first = item // strips, item % strips * STRIP
    with code.loop((first + STRIP).at_most(columns), start=first) as column:
        start, plane_bytes = (Tensor(places, LONG, 2)[column, each] for each in range(2))
        key, value = (Tensor(start + ((layer * 2 + kind) * heads + head) * plane_bytes, FLOAT) for kind in range(2))
        with code.loop(size, LANES) as at:
            for lane in range(LANES):
                Tensor(keys, FLOAT, size, STRIP)[item, at + lane, column - first] = key[at + lane]
            Tensor(values, DOUBLE, columns, size)[head, column, at] = value.vector(at).convert("fpext", DOUBLE)


def attend_tile(
    code: Code,
    item: Number,
    scratch: Number,
    rows: Number,
    outputs: Number,
    tokens: Number,
    heads: Number,
    group: Number,
    size: Number,
    scale: Number,
    prefix: Number,
    prefix_length: Number,
    keys: Number,
    values: Number,
    columns: Number,
    path_starts: Number,
    paths: Number,
) -> None:
    """Attends for a few of the queries that share a state head. `paths` lists each token's columns, one after another.

    `prefix` has, for each state head, its keys and then its values, both padded to whole strips of tokens.
    """
    tiles = (tokens * group).in_parts_of(TILE_QUERIES)
    head, first = item // tiles, item % tiles * TILE_QUERIES
    count, padded = (tokens * group - first).at_most(TILE_QUERIES), prefix_length.in_parts_of(STRIP) * STRIP
    padded_columns, prefix_parts = columns.in_parts_of(STRIP) * STRIP, Tensor(prefix, FLOAT, 2, padded * size)
    queries = Tensor(scratch, FLOAT, size)
    means = Tensor(queries.address(TILE_QUERIES), FLOAT, size)
    scores = Tensor(means.address(TILE_QUERIES), FLOAT, padded + padded_columns)
    summaries = Tensor(scores.address(TILE_QUERIES), FLOAT, 2)
    weights = Tensor(summaries.address(TILE_QUERIES), DOUBLE)
    # Meanwhile the next head's prefix is fetched from memory, each tile its share.
    pace = tiles.like(4 * STRIP).in_parts_of(tiles)
    ahead = Variable(prefix_parts.address(head + 1) + item % tiles * pace * (2 * padded * size // STRIP))

    def fetch() -> None:
        code.prefetch(ahead)
        ahead.set(ahead + pace)

    def place(query: Number) -> tuple[Number, Number]:
        """Returns its token and where its head starts in a row. A short tile repeats its last query."""
        number = first + query.at_most(count - 1)
        return number // group, (head * group + number % group) * size

    with code.loop(TILE_QUERIES) as query:
        token, start = place(query)
        with code.loop(size, LANES) as at:
            queries[query, at] = Tensor(rows, FLOAT, heads * (group + 2) * size).vector(token, start + at)
            means[query, at] = code.zeros()
    branch_keys = Tensor(keys, FLOAT, padded_columns * size).address(head)
    _score(code, queries, size, scale, prefix_parts.address(head, 0), padded, scores, 0, fetch)
    _score(code, queries, size, scale, branch_keys, padded_columns, scores, padded, lambda: None)
    with code.loop(count) as query:
        summaries[query, 0], summaries[query, 1] = _soften(code, Tensor(scores.address(query), FLOAT), prefix_length)
    with code.loop(size, STRIP) as at, code.loop(prefix_length, SUMMED_AT_ONCE) as start:
        strip, stop = prefix_parts.address(head, 1, at * padded), (start + SUMMED_AT_ONCE).at_most(prefix_length)
        for index, part in enumerate(_strip_products(code, scores, strip, start, stop, fetch)):
            means[index, at] = means.vector(index, at, lanes=STRIP) + part
    with code.loop(count) as query:
        token, start = place(query)
        path_start, path_stop = (Tensor(path_starts, LONG)[token + each] for each in range(2))
        path, length = Tensor(Tensor(paths, LONG).address(path_start), LONG), path_stop - path_start
        with code.loop(length) as node:
            weights[node] = scores[query, padded + path[node]].convert("fpext", DOUBLE)
        prefix_weight, total = _weigh(code, weights, length, summaries[query, 0], summaries[query, 1])
        with code.loop(size, STRIP) as at:
            mix = Variable(means.vector(query, at, lanes=STRIP).convert("fpext", DOUBLE) * prefix_weight)
            with code.loop(length) as node:
                value = Tensor(values, DOUBLE, columns, size).vector(head, path[node], at, lanes=STRIP)
                mix.set(value.times_plus(weights[node], mix))
            Tensor(outputs, FLOAT, heads * group * size)[token, start + at] = (mix / total).convert("fptrunc", FLOAT)


def _score(
    code: Code,
    queries: Tensor,
    size: Number,
    scale: Number,
    keys: Number,
    length: Number,
    scores: Tensor,
    offset: Operand,
    meanwhile: Callable[[], None],
) -> None:
    with code.loop(length, STRIP) as at:
        strip = Tensor(keys, FLOAT, size).address(at)
        for query, total in enumerate(_strip_products(code, queries, strip, 0, size, meanwhile)):
            scores[query, at + offset] = total * as_float(scale)


def _strip_products(
    code: Code, rows: Tensor, strip: Number, start: Operand, stop: Number, meanwhile: Callable[[], None]
) -> list[Variable]:
    totals = [Variable(code.zeros(STRIP)) for _ in range(TILE_QUERIES)]
    starts = [Tensor(rows.address(row), FLOAT) for row in range(TILE_QUERIES)]
    with code.loop(stop, start=start) as at:
        meanwhile()
        line = Tensor(strip, FLOAT, STRIP).vector(at, lanes=STRIP)
        for row, total in zip(starts, totals, strict=True):
            total.set(line.times_plus(row[at], total))
    return totals


def _soften(code: Code, scores: Tensor, length: Number) -> tuple[Number, Number]:
    """Turns scores into shares. Returns the largest of each, which are minus infinity and 1 if there are none."""
    with code.loop(length.in_parts_of(STRIP) * STRIP, start=length) as at:
        scores[at] = code.constant(FLOAT, -math.inf)
    largest, sums = Variable(code.zeros(STRIP).like(-math.inf)), Variable(code.zeros())
    with code.loop(length, STRIP) as at:
        largest.set(largest.at_least(scores.vector(at, lanes=STRIP)))
    top = reduce(Number.at_least, largest.lanes())
    with code.loop(length, STRIP) as at:  # two vectors at once, since each waits long on its own arithmetic
        scores[at] = powers = _exp(scores.vector(at, lanes=STRIP) - top, is_double=False)
        sums.set(sums + powers.pick(range(LANES)) + powers.pick(range(LANES, STRIP)))
    a, b, c, d, e, f, g, h = sums.lanes()
    share = top.like(1) / (((a + b) + (c + d)) + ((e + f) + (g + h))).at_least(1)
    with code.loop(length, STRIP) as at:
        scores[at] = scores.vector(at, lanes=STRIP) * share
    return top, share


def _weigh(code: Code, weights: Tensor, length: Number, top_score: Number, top_share: Number) -> tuple[Number, Number]:
    """Turns a branch's scores into weights. Returns the whole prefix's weight, and the sum of all."""
    weights[length] = largest = Variable(top_score.convert("fpext", DOUBLE))
    weights[length + 1] = largest.like(-math.inf).spread()
    with code.loop(length) as node:
        largest.set(largest.at_least(weights[node]))
    sums = Variable(largest.like(0).spread())
    with code.loop(length + 1, LANES) as at:
        weights[at] = _exp(weights.vector(at) - largest, is_double=True)
    prefix_weight = weights[length] / top_share.convert("fpext", DOUBLE)
    weights[length] = prefix_weight
    with code.loop(length + 1, LANES) as at:
        sums.set(sums + weights.vector(at))
    return prefix_weight, reduce(add, sums.lanes())


def _exp(exponents: Number, *, is_double: bool) -> Number:
    """For exponents up to 0: a power of two, times a polynomial in what is left."""
    kind, integer, fraction_bits = (DOUBLE, LONG, 52) if is_double else (FLOAT, INT, 23)
    least, log_2, terms = (
        (LEAST_DOUBLE_EXPONENT, DOUBLE_LOG_2, DOUBLE_EXP_TERMS) if is_double else (LEAST_EXPONENT, LOG_2, EXP_TERMS)
    )
    rest, rounder = exponents.at_least(least), 1.5 * 2**fraction_bits  # adding this leaves no fraction
    shifted = rest.times_plus(1 / math.log(2), rounder)
    whole = shifted - rounder
    for part in log_2:
        rest = whole.times_plus(-part, rest)
    power: Number = shifted.convert("bitcast", integer) * 2**fraction_bits + rest.like(1).convert("bitcast", integer)
    return polynomial(rest, terms) * power.convert("bitcast", kind)
