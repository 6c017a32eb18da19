"""Operands that reach the corners of a type, and ways to compare results."""

import numpy as np

from tests.maths.harness import NUMPY


def bits(x: np.ndarray) -> np.ndarray:
    return x.view(f"u{x.itemsize}")


def special(type: str) -> np.ndarray:
    kind = NUMPY[type]
    if type == "i1":
        return np.array([0, 1, -1, 2, -(2**31)], kind)
    if type.startswith("i"):
        limits = np.iinfo(kind)
        edges = [2**k + d for k in (1, 3, 15, 16, 24, 30, 31, 32, 33, 53, 62) for d in (-1, 0, 1)]
        sizes = [size for size in (0, 10, *edges, limits.max) if size <= limits.max]
        return np.array([*sizes, *(-size for size in sizes), limits.min], kind)
    info = np.finfo(kind)
    whole, eps = 2.0**info.nmant, float(info.eps)
    sizes = [
        0,
        info.smallest_subnormal,
        info.tiny * 0.75,
        info.tiny,
        info.tiny * 1234.567,
        eps,
        0.1,
        0.5 - eps / 4,
        0.5,
    ]
    sizes += [1 - eps / 2, 1, 1 + eps, 1.5, 2 - eps, 2, 2.5, 3, np.pi / 2, np.pi, 10, 49, 1e10, whole - 0.5, whole + 1]
    sizes += [2 * whole, 2.0**31, 2.0**63, info.max / 2, info.max, np.inf, np.nan]
    return np.array([*sizes, *(-size for size in sizes)], kind)


def random(type: str, count: int, rng: np.random.Generator) -> np.ndarray:
    """Parts of any bits at all, of everyday values, and of values with few bits set."""
    kind = np.dtype(NUMPY[type])
    anything = np.frombuffer(rng.bytes(count * kind.itemsize), kind)
    if type == "i1":
        return rng.integers(0, 2, count).astype(kind)
    if type.startswith("i"):
        return np.concatenate([anything, np.tile(anything, 4) >> rng.integers(0, 8 * kind.itemsize, 4 * count, kind)])
    signs = rng.choice([-1, 1], count)
    parts = [
        rng.uniform(-4, 4, count),
        signs * 2 ** rng.uniform(-30, 10, count),
        signs * (1 + rng.uniform(-1, 1, count) * 2 ** rng.uniform(-np.finfo(kind).nmant, 0, count)),
        rng.integers(-4096, 4096, count) * 2.0 ** rng.integers(-40, 20, count),
    ]
    return np.concatenate([anything, *(part.astype(kind) for part in parts)])


def operands(*types: str, count: int = 2000) -> list[np.ndarray]:
    """Every combination of special values, then random ones: like with like, and then shuffled."""
    rng = np.random.default_rng(1)
    grids = np.meshgrid(*map(special, types))
    columns = []
    for type, grid in zip(types, grids, strict=True):
        alike = np.resize(random(type, count, rng), 5 * count)
        columns.append(np.concatenate([grid.ravel(), alike, rng.permutation(alike)]))
    return columns


def assert_same(got: np.ndarray, want: np.ndarray, *inputs: np.ndarray) -> None:
    """To the bit, except that all NaNs are alike."""
    want = want.astype(got.dtype)
    wrong = np.flatnonzero((bits(got) != bits(want)) & ~(np.isnan(got) & np.isnan(want)))
    assert not wrong.size, [([x[i] for x in inputs], got[i], want[i]) for i in wrong[:4]]


def ulps(got: np.ndarray, exact: np.ndarray) -> np.ndarray:
    """The error against a more precise result. A wrong NaN, infinity or sign of zero is infinitely wrong."""
    info, rounded = np.finfo(got.dtype), exact.astype(got.dtype)
    exponent = np.maximum(np.where(exact == 0, info.minexp, np.frexp(exact)[1] - 1), info.minexp)
    error = np.abs(np.ldexp(got - exact, info.nmant - exponent))
    error = np.where(np.isnan(error) | (np.signbit(got) != np.signbit(exact)), np.inf, error)
    return np.where((np.isinf(got) & (got == rounded)) | (np.isnan(got) & np.isnan(exact)), 0, error)


def runs_of_bits(type: str, count: int, rng: np.random.Generator) -> np.ndarray:
    """Sums of a few powers of two. They lie beside powers of two, cancel, carry and tie."""
    digits = np.finfo(NUMPY[type]).nmant
    powers = rng.choice([-1, 0, 1], (3, count)) * 2.0 ** -rng.integers(0, digits + 2, (3, count))
    scale = 2.0 ** np.where(rng.random(count) < 0.5, rng.integers(-1, 2, count), rng.integers(-digits - 9, 8, count))
    return (rng.choice([-1, 1], count) * (1 + powers.sum(axis=0)) * scale).astype(NUMPY[type])
