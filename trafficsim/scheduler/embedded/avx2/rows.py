"""The kernels that work on one token's row. A `stride` is the floats from one row to the next."""

from collections.abc import Sequence

from trafficsim.scheduler.embedded.avx2.assembler import FLOAT, INT, LANES, Code, Number, Tensor, Variable

# The logistic function is a ratio of these polynomials in the square, as in Eigen and onnxruntime.
LOGISTIC_LIMIT = 18
LOGISTIC_ABOVE = (
    4.37031012579801e-11,
    1.15627324459942e-7,
    6.08574864600143e-5,
    8.51377133304701e-3,
    0.248287947061529,
)
LOGISTIC_BELOW = (
    6.10247389755681e-13,
    5.76102136993427e-9,
    6.2910678501704e-6,
    1.70198817374094e-3,
    0.116817656904453,
    0.99315192102318,
)


def as_float(argument: Number) -> Number:
    """Reads an argument that holds a float's bits."""
    return argument.convert("trunc", INT).convert("bitcast", FLOAT)


def polynomial(at: Number, coefficients: Sequence[float]) -> Number:
    """The highest power's coefficient comes first."""
    total = at.like(coefficients[0])
    for coefficient in coefficients[1:]:
        total = total.times_plus(at, coefficient)
    return total


def add_row(code: Code, row: Number, _: Number, totals: Number, addends: Number, width: Number) -> None:
    target = Tensor(totals, FLOAT, width)
    with code.loop(width, LANES) as at:
        target[row, at] = target.vector(row, at) + Tensor(addends, FLOAT, width).vector(row, at)


def normalise_row(
    code: Code,
    row: Number,
    _: Number,
    inputs: Number,
    outputs: Number,
    stride: Number,
    scales: Number,
    width: Number,
    parts: Number,
    epsilon: Number,
) -> None:
    """Divides each of the row's first parts by its root mean square, and scales it."""
    source, target = Tensor(inputs, FLOAT, stride), Tensor(outputs, FLOAT, stride)
    with code.loop(parts) as part:
        squares, start = Variable(code.zeros()), part * width
        with code.loop(width, LANES) as at:
            vector = source.vector(row, start + at)
            squares.set(vector.times_plus(vector, squares))
        a, b, c, d = (squares.pick(range(4)) + squares.pick(range(4, 8))).lanes()
        size = (((a + c) + (b + d)) / width.convert("sitofp", FLOAT) + as_float(epsilon)).apply("sqrt")
        inverse = size.like(1) / size
        with code.loop(width, LANES) as at:
            target[row, start + at] = source.vector(row, start + at) * inverse * Tensor(scales, FLOAT).vector(at)


def rotate_row(
    code: Code,
    row: Number,
    _: Number,
    rows: Number,
    stride: Number,
    heads: Number,
    half: Number,
    cos: Number,
    sin: Number,
) -> None:
    """Turns the row's first heads to its token's position. `half` is half a head's size."""
    vectors = Tensor(Tensor(rows, FLOAT, stride).address(row), FLOAT, 2, half)
    with code.loop(heads) as head, code.loop(half, LANES) as at:
        x, y = vectors.vector(head, 0, at), vectors.vector(head, 1, at)
        cosine, sine = (Tensor(table, FLOAT, half).vector(row, at) for table in (cos, sin))
        vectors[head, 0, at], vectors[head, 1, at] = x.times_plus(cosine, y * sine * -1), x.times_plus(sine, y * cosine)


def gate_row(code: Code, row: Number, _: Number, gate_up: Number, outputs: Number, width: Number) -> None:
    """The row's first half through SiLU, times its second."""
    with code.loop(width, LANES) as at:
        gate, up = (Tensor(gate_up, FLOAT, 2, width).vector(row, half, at) for half in range(2))
        limited = gate.at_least(-LOGISTIC_LIMIT).at_most(LOGISTIC_LIMIT)
        above, below = (polynomial(limited * limited, each) for each in (LOGISTIC_ABOVE, LOGISTIC_BELOW))
        Tensor(outputs, FLOAT, width)[row, at] = gate * (above * limited / below + 0.5).at_least(0).at_most(1) * up
