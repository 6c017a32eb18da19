"""The fast forms are right wherever they have no doubt, and have none about everyday operands."""

import math

import numpy as np
import pytest

from tests.maths.harness import FAST_CALLS, NUMPY, FastLibrary
from tests.maths.samples import assert_same, bits, operands, runs_of_bits, ulps
from tests.maths.test_functions import REFERENCES, arguments

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

FUNCTIONS = ("exp", "log", "log10", "pow", "sin", "cos", "tan", "atan", "atan2", "sinh", "cosh", "tanh", "erf")
IEEE = {"add_exactly_f32": np.add, "sub_exactly_f32": np.subtract, "mul_exactly_f32": np.multiply}
IEEE |= {"div_f32": np.divide, "sqrt_f32": np.sqrt}
IEEE |= {"div_f64": np.divide, "sqrt_f64": np.sqrt, "floor_f32": np.floor, "ceil_f32": np.ceil, "trunc_f32": np.trunc}
IEEE |= {"halved_f32": lambda x: x / 256}
IEEE |= {"round_f32": lambda x: np.copysign(np.floor(abs(x.astype(np.float64)) + 0.5), x)}


def corners(name: str, count: int = 20_000) -> list[np.ndarray]:
    call, rng = FAST_CALLS[name], np.random.default_rng(7)
    general = operands(*[call.type] * call.arity, count=count // 5)
    return [np.append(x, runs_of_bits(call.type, 5 * count, rng)) for x in general]


def worst_fast_error(fast: FastLibrary, op: str, count: int) -> tuple[float, list[float]]:
    rng = np.random.default_rng(8)
    inputs = [np.append(x, runs_of_bits("f32", count, rng)) for x in arguments(op, "f32", count)]
    got, sure = fast.run(f"{op}_f32", *inputs)
    errors = np.where(
        sure, ulps(got, (REFERENCES | {"erf": np.vectorize(math.erf)})[op](*(x.astype(np.float64) for x in inputs))), 0
    )
    return float(errors.max()), [x[errors.argmax()] for x in inputs]


@pytest.mark.parametrize("name", FAST_CALLS)
def test_everyday_operands_are_in_no_doubt(fast, name):
    x = np.random.default_rng(9).uniform(0.01, 9, (FAST_CALLS[name].arity, 5000))
    if not name.startswith("log"):
        x[0, ::7] = 0
    assert fast.run(name, *x)[1].all()


@pytest.mark.parametrize("name", IEEE)
def test_ieee_to_the_bit(fast, name):
    inputs = corners(name)
    got, sure = fast.run(name, *inputs)
    assert_same(got[sure], IEEE[name](*inputs)[sure], *(x[sure] for x in inputs))


@pytest.mark.parametrize("type", ["f32", "f64"])
def test_results_beside_a_rounding_boundary(fast, type):
    x, y = np.random.default_rng(2).uniform(1, 4, (2, 200_000)).astype(NUMPY[type])
    halfway = x.astype(np.longdouble) + np.spacing(x) / 2
    square, product = (halfway * halfway).astype(x.dtype), (halfway * y).astype(x.dtype)
    assert_same(fast.run(f"sqrt_{type}", square)[0], np.sqrt(square), square)
    assert_same(fast.run(f"div_{type}", product, y)[0], product / y, product, y)


@pytest.mark.parametrize(("op", "sign"), [("add", 1), ("sub", -1)])
def test_sums_keep_their_bounds(fast, op, sign):
    a, b = corners(f"{op}_f32")
    exact = a.astype(np.float64) + sign * b
    got, sure = fast.run(f"{op}_f32", a, b)
    assert (abs(got - exact) <= 1.5 * np.spacing(np.maximum(abs(a), abs(b))))[sure].all()
    got, sure = fast.run(f"{op}_closely_f32", a, b)
    assert ulps(got, exact + 0)[sure].max() <= 2
    cancels = sure & (abs(exact) < np.minimum(abs(a), abs(b)) / 2)
    assert cancels.sum() > 1000
    assert (got == exact)[cancels].all()
    whole = np.random.default_rng(3).integers(-(2**23), 2**23, (2, 50_000)) >> np.arange(50_000) % np.array(
        [[23], [19]]
    )
    assert (fast.run(f"{op}_closely_f32", *whole)[0] == whole[0] + sign * whole[1]).all()


@pytest.mark.parametrize("pieces", [1, 2, 3])
def test_products_of_pieces(fast, pieces):
    a, b = corners("mul3_f32")
    b = (bits(b) >> 24 - 8 * pieces << 24 - 8 * pieces).view(np.float32)
    exact = a.astype(np.float64) * b
    got, sure = fast.run(f"mul{pieces}_f32", a, b)
    assert ulps(got, exact)[sure].max() < 1.03
    assert (got == exact)[sure & (a * b == exact)].all()


@pytest.mark.parametrize("op", FUNCTIONS)
def test_functions_are_within_three_ulp(fast, op):
    error, where = worst_fast_error(fast, op, 20_000)
    assert error < 3, where


def test_representable_results_are_exact(fast):
    def check(name, want, *inputs):
        got, sure = fast.run(f"{name}_f32", *inputs)
        assert sure.all()
        assert_same(got, np.asarray(want), *inputs)

    x, y, power = np.array([(x, y, x**y) for x in range(4097) for y in range(25) if x**y <= 2**24]).T
    check("pow", power, x, y)
    k = np.arange(1, 4097)
    check("pow", k, k * k, np.full(len(k), 0.5))
    check("pow", 2.0 ** np.arange(-31, 32), np.full(63, 2), np.arange(-31, 32))
    check("log10", np.arange(11), 10 ** np.arange(11))
    check("log", [0], [1])
    check("exp", [1, 1], [-1e-9, 1e-9])
    for name, want in (("exp", [1, 1, 1]), ("cos", [1, 1, 1]), ("sin", [0, -0.0, 1e-40]), ("tanh", [0, -0.0, 1e-40])):
        check(name, want, [0, -0.0, 1e-40])
    check("cosh", [1, 1], [0, -1e-9])
    check("atan2", [0, -0.0, np.pi, -np.pi / 2, np.pi / 4], [0, -0.0, 0, -2, 3], [1, 2, -1, 0, 3])
    for name in ("sinh", "tan", "atan"):
        check(name, [0, -0.0, 1e-20], [0, -0.0, 1e-20])
    check("erf", [0, -0.0, 1, -1], [0, -0.0, 4, -1e30])
    check("tanh", [1, -1, 1], [10, -1e30, np.inf])


def test_nothing_passes_one(fast):
    peaks = np.add.outer(np.arange(40) * np.pi / 2, np.linspace(-1e-3, 1e-3, 501)).ravel()
    for name, x in (("sin", peaks), ("cos", peaks), ("tanh", np.linspace(5, 12, 20_000)), ("exp", -abs(peaks))):
        got, sure = fast.run(f"{name}_f32", x)
        assert abs(got[sure]).max() == 1
