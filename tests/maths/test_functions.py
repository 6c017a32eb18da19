"""The maths functions, against the C library's in long double."""

import numpy as np
import pytest

from tests.maths.harness import NUMPY, Library
from tests.maths.samples import assert_same, operands, ulps

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

REFERENCES = {"exp": np.exp, "log": np.log, "log10": np.log10, "pow": np.power, "hypot": np.hypot}
REFERENCES |= {"sin": np.sin, "cos": np.cos, "tan": np.tan}
REFERENCES |= {"asin": np.arcsin, "acos": np.arccos, "atan": np.arctan, "atan2": np.arctan2}
REFERENCES |= {"sinh": np.sinh, "cosh": np.cosh, "tanh": np.tanh}
REFERENCES |= {"asinh": np.arcsinh, "acosh": np.arccosh, "atanh": np.arctanh}
FUNCTIONS = (*REFERENCES, "erf", "erfc")


def hard_cases(op: str, type: str, count: int) -> list[np.ndarray]:
    rng, info = np.random.default_rng(6), np.finfo(NUMPY[type])
    reach = np.log(float(info.max)) * 1.1
    if op == "pow":  # results all over the range, where an error in the logarithm is magnified most
        x = np.concatenate([rng.uniform(0.5, 2, count), 2 ** rng.uniform(-100, 100, count)]).astype(info.dtype)
        return [x, rng.uniform(-reach, reach, 2 * count) / np.log(x)]
    if op in ("sin", "cos", "tan"):  # the values of each type that come closest to a multiple of pi/2
        closest = 16367173 * 2.0**72 if type == "f32" else 6381956970095103 * 2.0**797
        return [np.array([closest, 2 * closest, *(np.arange(count) * np.pi / 2)])]
    if op in ("atan2", "hypot"):
        return list(rng.uniform(-1, 1, (2, count)))
    return [rng.uniform(-1, 1, count) * (np.sqrt(reach) if op == "erfc" else reach)]


def arguments(op: str, type: str, count: int) -> list[np.ndarray]:
    hard = hard_cases(op, type, count)
    general = operands(*[type] * len(hard), count=count)
    return [np.append(x, y.astype(x.dtype)) for x, y in zip(general, hard, strict=True)]


def worst_error(library: Library, op: str, type: str, count: int) -> tuple[float, list[float]]:
    """In ulps, and the operands where it is."""
    inputs = arguments(op, type, count)
    if op in REFERENCES:
        exact = REFERENCES[op](*(x.astype(np.longdouble) for x in inputs))
    else:
        exact = library.long_double(op, *inputs)
    if op == "pow":  # glibc's long double pow is wrong at (-inf, -2^63)
        exact = np.where(np.isinf(inputs[0]), np.power(*inputs), exact)
    errors = ulps(library.run("vector", f"{op}_{type}", *inputs), exact)
    return float(errors.max()), [x[errors.argmax()] for x in inputs]


@pytest.mark.parametrize("type", ["f32", "f64"])
@pytest.mark.parametrize("op", FUNCTIONS)
def test_within_an_ulp(library, op, type):
    error, where = worst_error(library, op, type, 2000)
    assert error < 1, where


@pytest.mark.parametrize("type", ["f32", "f64"])
@pytest.mark.parametrize("op", FUNCTIONS)
def test_scalar_is_the_same(library, op, type):
    inputs = [x[:: len(x) // 50] for x in operands(*library.calls[f"{op}_{type}"].operands, count=100)]
    assert_same(library.run("scalar", f"{op}_{type}", *inputs), library.run("vector", f"{op}_{type}", *inputs), *inputs)


@pytest.mark.parametrize("type", ["f32", "f64"])
def test_representable_results_are_exact(library, type):
    limit = 2 ** (np.finfo(NUMPY[type]).nmant + 1)
    x, y, power = np.array([(x, y, x**y) for x in range(-40, 41) for y in range(54) if abs(x**y) <= limit]).T
    assert_same(library.run("vector", f"pow_{type}", x, y), power, x, y)
    k = np.arange(-120, 121)
    assert_same(library.run("vector", f"pow_{type}", np.full(len(k), 2), k), 2.0**k, k)
    assert_same(library.run("vector", f"pow_{type}", k * k, np.full(len(k), 0.5)), np.abs(k), k)
    assert_same(library.run("vector", f"hypot_{type}", 3 * k, 4 * k), np.abs(5 * k), k)
    assert_same(library.run("vector", f"log10_{type}", 10 ** np.arange(11)), np.arange(11))
