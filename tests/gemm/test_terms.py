"""The multiply and the add that a matrix product falls back on, over the whole range of floats."""

from pathlib import Path

import numpy as np
import pytest

from fortlift.backend_aie import library, watchdog
from tests.simulator.one_core import OneCore

LEAST = np.float32(2.0**-149)


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    return OneCore(tmp_path_factory.mktemp("terms"), [Path(__file__).with_name("terms.cc")], [library.DIRECTORY])


def operands():
    """Random bits, small numbers and denormals, and each pair of special values."""
    random = np.random.default_rng(0)
    words = random.integers(0, 2**32, (2, 2**16), np.uint32)
    ends = np.float32([0, LEAST, 2.0**-126 - LEAST, 2.0**-126, 2.0**-103, 1, np.finfo(np.float32).max, np.inf, np.nan])
    pairs = np.reshape(np.meshgrid(*[[*ends, *-ends, 0.5, 3]] * 2), (2, -1)).astype(np.float32)
    parts = [each.view(np.float32) for each in (words, words & 0x8FFFFFFF, words & 0x80FFFFFF)]
    return np.concatenate([*parts, pairs], axis=1)


def computed(core, name, a, b):
    got = np.zeros_like(a)
    return got, core.cycles(name, a, b, got, len(a)) / (len(a) / 16)


@np.errstate(all="ignore")
def test_a_product_is_ieees_but_for_the_last_bit_of_a_denormal(core):
    a, b = operands()
    (got, cycles), wanted = computed(core, "multiply", a, b), a * b
    is_denormal = (wanted != 0) & (abs(wanted) <= 2.0**-126)
    assert np.array_equal(got[~is_denormal], wanted[~is_denormal], equal_nan=True)
    assert np.all(abs(got - wanted)[is_denormal] <= LEAST)
    assert cycles <= watchdog.TERM_MULTIPLY_CYCLES


@np.errstate(all="ignore")
def test_a_sum_is_as_near_as_the_chips_and_keeps_denormals(core):
    a, b = operands()
    (got, cycles), wanted = computed(core, "add", a, b), a + b
    larger = np.maximum(abs(a), abs(b))
    is_exact = ~np.isfinite(wanted) | (larger < 2.0**-126)
    assert np.array_equal(got[is_exact], wanted[is_exact], equal_nan=True)
    assert np.all((abs(got - wanted) <= 2.0**-22 * larger.astype(float))[~is_exact])
    assert cycles <= watchdog.TERM_ADD_CYCLES
