"""The operations whose result is fixed to the bit, against NumPy."""

import numpy as np
import pytest

from tests.maths.harness import LANES, NUMBERS, NUMPY, SCALINGS
from tests.maths.samples import assert_same, bits, operands, random, runs_of_bits

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")
kinds = pytest.mark.parametrize("kind", ["vector", "scalar"])
reals = pytest.mark.parametrize("type", ["f32", "f64"])
integers = pytest.mark.parametrize("type", ["i32", "i64"])

SHARED = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "neg": np.negative, "abs": np.abs}
SHARED |= {"lt": np.less, "le": np.less_equal, "eq": np.equal}
BITWISE = {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor, "not": np.invert}
REAL = {"div": np.divide, "rem": np.fmod, "sqrt": np.sqrt, "copysign": np.copysign}
REAL |= {"floor": np.floor, "ceil": np.ceil, "trunc": np.trunc}


@kinds
@reals
@pytest.mark.parametrize("op", SHARED | REAL)
def test_reals_are_ieee(library, kind, type, op):
    function = (SHARED | REAL)[op]
    inputs = operands(*[type] * function.nin, count=2000 if kind == "vector" else 40)
    assert_same(library.run(kind, f"{op}_{type}", *inputs), function(*inputs), *inputs)


@reals
def test_results_beside_a_rounding_boundary(library, type):
    """Squares and products of random values, and their neighbours, have roots and quotients close to representable."""
    rng, kind = np.random.default_rng(2), NUMPY[type]
    x, y = rng.uniform(1, 4, (2, 20000)).astype(kind)
    halfway = x.astype(np.longdouble) + np.spacing(x) * rng.choice([0, 0.5], len(x))
    square, product = (halfway * halfway).astype(kind), (halfway * y).astype(kind)
    assert_same(library.run("vector", f"sqrt_{type}", square), np.sqrt(square), square)
    assert_same(library.run("vector", f"div_{type}", product, y), product / y, product, y)


def test_doubles_that_cancel_tie_or_underflow(library):
    rng = np.random.default_rng(3)
    a = random("f64", 4000, rng)
    near = -(bits(a) + rng.integers(0, 2**40, len(a), np.uint64) // rng.integers(1, 2**40, len(a), np.uint64)).view(
        "f8"
    )
    ties = np.spacing(a) * rng.choice([0.5, -0.5, -0.25, 0.5 + 2**-53, -0.25 - 2**-54, 1.5], len(a))
    for b in (near, ties):
        assert_same(library.run("vector", "add_f64", a, b), a + b, a, b)
    x, y = rng.uniform(1, 2, (2, 4000)) * 2.0 ** rng.integers(-545, -505, (2, 4000))
    assert_same(library.run("vector", "mul_f64", x, y), x * y, x, y)
    assert_same(library.run("vector", "div_f64", x, 1 / y), x / (1 / y), x, y)


@pytest.mark.parametrize("how", ["", "_first", "_second"])
@pytest.mark.parametrize("op", ["add", "sub", "mul"])
def test_doubles_on_each_path_of_their_routines(library, op, how):
    """A vector takes the long path if any lane needs it, so lanes that need the same are put together."""
    rng, count = np.random.default_rng(4), 16_000
    scales = 2.0 ** rng.choice([0, 0, -511, -1000, -1022, -1050, 511, 1015], count)
    dense = rng.uniform(-2, 2, (2, count)) * 2.0 ** rng.integers(-35, 2, (2, count))
    sparse = runs_of_bits("f64", 2 * count, rng).reshape(2, count)
    a, b = np.hstack([operands("f64", "f64", count=1000), dense, sparse, dense * scales, sparse * scales])
    want = (SHARED | REAL)[op](a, b)
    sizes = abs(np.array([a, b, want]))
    order = np.lexsort([np.signbit(a) == np.signbit(b), ~(sizes < 2.0**1023).all(0), (sizes < 2.0**-1021).any(0)])
    assert_same(library.run("vector", f"{op}_f64{how}", a[order], b[order]), want[order], a[order], b[order])


@pytest.mark.parametrize("how", SCALINGS)
def test_doubles_times_a_power_of_two(library, how):
    """Each value has a vector to itself, so no other sends it the long way."""
    ends = 1.3 * 2.0 ** np.r_[-1024:-1010, 1016:1024]
    x = np.repeat(np.concatenate([*operands("f64", count=50), ends, -ends]), LANES)
    assert_same(library.run("vector", f"scaled_f64_{how}", x), x * 2.0 ** SCALINGS[how], x)


def test_negative_integers_just_short_of_a_power_of_two_convert_exactly(library):
    x = np.add.outer(-(2 ** np.arange(24, 32)), np.arange(300)).ravel().astype(np.int32)
    assert_same(library.run("vector", "convert_i32_f32", x), x.astype(np.float32), x)


@kinds
@reals
def test_halves_round_away_from_zero(library, kind, type):
    (x,) = operands(type, count=400)
    want = np.copysign(np.trunc(x) + np.where(np.abs(x - np.trunc(x)) >= 0.5, np.sign(x), 0), x)
    assert_same(library.run(kind, f"round_{type}", x), want, x)


@kinds
@pytest.mark.parametrize("type", NUMBERS)
@pytest.mark.parametrize("op", ["min", "max"])
def test_extremes_prefer_a_number(library, kind, type, op):
    a, b = operands(type, type)
    better = b < a if op == "min" else b > a
    np.testing.assert_array_equal(library.run(kind, f"{op}_{type}", a, b), np.where(better | np.isnan(a), b, a))


@kinds
@integers
@pytest.mark.parametrize("op", SHARED | BITWISE)
def test_integers_wrap(library, kind, type, op):
    function = (SHARED | BITWISE)[op]
    inputs = operands(*[type] * function.nin)
    assert_same(library.run(kind, f"{op}_{type}", *inputs), function(*inputs), *inputs)


@kinds
@pytest.mark.parametrize("op", [*BITWISE, "eq"])
def test_logicals(library, kind, op):
    function = (SHARED | BITWISE)[op]
    inputs = operands(*["i1"] * function.nin, count=10)
    assert_same(library.run(kind, f"{op}_i1", *inputs), function(*(x != 0 for x in inputs)), *inputs)


@kinds
@integers
def test_division_truncates(library, kind, type):
    a, b = operands(type, type, count=8000)
    quotient, remainder = (library.run(kind, f"{op}_{type}", a, b)[b != 0] for op in ("div", "rem"))
    a, b = a[b != 0], b[b != 0]
    assert_same(remainder, np.fmod(a, np.where(b == -1, 1, b)), a, b)
    assert_same(quotient, (a - remainder) // b, a, b)


@kinds
@integers
@pytest.mark.parametrize("how", ["", "_alike"])
def test_shifts(library, kind, type, how):
    a, wild = operands(type, type)
    count = np.arange(len(a)) // (LANES if how else 1) % (8 * a.itemsize)
    for op, want in (("shl", a << count), ("sar", a >> count), ("shr", bits(a) >> count.astype(bits(a).dtype))):
        assert_same(library.run(kind, f"{op}_{type}{how}", a, count), want, a, count)
        library.run(kind, f"{op}_{type}{how}", a, wild)  # any count gives some value


@kinds
@pytest.mark.parametrize("type", NUMBERS)
@pytest.mark.parametrize("to", NUMBERS)
def test_conversions(library, kind, type, to):
    (x,) = operands(type, count=2000 if kind == "vector" else 100)
    got = library.run(kind, f"convert_{type}_{to}", x)
    if type.startswith("f") and to.startswith("i"):
        limit = 2.0 ** (8 * got.itemsize - 1)
        fits = (x >= -limit) & (x < limit)
        x, got = x[fits], got[fits]
    assert_same(got, x.astype(NUMPY[to]), x)


@kinds
@pytest.mark.parametrize("type", NUMBERS)
def test_integer_powers_square_and_multiply(library, kind, type):
    x, wild = operands(type, "i32", count=40)
    n = np.where(np.arange(len(x)) % 64 == 0, wild, np.fmod(wild, 20))
    want, square, left = np.ones_like(x), x, np.abs(n.astype(np.int64))
    while left.any():
        want, square, left = np.where(left % 2, want * square, want), square * square, left // 2
    inverse = 1 / want if type.startswith("f") else np.where(np.abs(x) == 1, want, 0)
    assert_same(library.run(kind, f"powi_{type}", x, n), np.where(n < 0, inverse, want), x, n)


@kinds
@pytest.mark.parametrize("type", NUMPY)
def test_select_and_the_ways_to_load(library, kind, type):
    condition, yes, no = operands("i1", type, type, count=20)
    values = [x != 0 if type == "i1" else x for x in (yes, no)]
    assert_same(library.run(kind, f"select_{type}", condition, yes, no), np.where(condition != 0, *values))
    assert_same(library.run(kind, f"load_unaligned_{type}", yes)[:-1], values[0][1:])
    lanes = LANES if kind == "vector" else 1
    assert_same(library.run(kind, f"load_splat_{type}", yes)[:160], np.repeat(values[0][1:161:lanes], lanes))


@kinds
def test_iota(library, kind):
    counting = np.arange(-40, 24)
    assert_same(library.run(kind, "iota_i32", counting), counting)


@kinds
def test_reductions(library, kind):
    functions = SHARED | BITWISE | {"min": np.minimum, "max": np.maximum}
    rng, lanes = np.random.default_rng(4), LANES if kind == "vector" else 1
    for call in (call for call in library.calls.values() if call.op.startswith("reduce")):
        x = random(call.type, 64, rng)
        if call.type.startswith("f"):  # values whose sum and product are exact in any order
            x = rng.choice([-2, -1, 0.5, 1, 1.5, 2], len(x)).astype(x.dtype)
        elif call.type == "i1":
            x = np.concatenate([x, np.zeros(LANES, bool), np.ones(LANES, bool)]) != 0
        want = functions[call.op.removeprefix("reduce_")].reduce(x.reshape(-1, lanes), axis=1, dtype=x.dtype)
        assert_same(library.run(kind, call.name, x)[::lanes], want)
