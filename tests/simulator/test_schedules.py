"""The model of a core gives a loop the interval that Peano's rules would."""

import numpy as np
import pytest

from tests.simulator.helpers import HERE
from tests.simulator.one_core import OneCore


@pytest.fixture(scope="module")
def core(tmp_path_factory):
    return OneCore(tmp_path_factory.mktemp("core"), [HERE / "schedules.cc"])


def cycles(core, kernel, trips):
    return core.cycles(kernel, *np.ones((2, 1024), np.float32), trips)


def interval(core, kernel):
    return round((cycles(core, kernel, 64) - cycles(core, kernel, 32)) / 32)


STORES = 2  # of 256 bits
ALONE = 7 + 2 + STORES  # a load, an addition and the stores

INTERVALS = {
    "pipelined": STORES,
    "constant_count": STORES,
    "two_stages": (ALONE + 1) // 2,
    "no_promise": ALONE,
    "restrict_on_copies": ALONE,
    "sets_a_mode": ALONE,
    "shifts": 2 + STORES,
    "long_wait": (ALONE + 3 * 7) // 3 + 1,
    "moves_27": 27,
    "moves_28": ALONE + 27,
    "one_sum": 4,
    "four_sums": 4,
    "sums_16": 16,
}


@pytest.mark.parametrize("kernel", INTERVALS)
def test_interval(core, kernel):
    assert interval(core, kernel) == INTERVALS[kernel]


@pytest.mark.parametrize("kernel", ["calls", "branches"])
def test_nothing_overlaps_a_call_or_a_branch(core, kernel):
    assert interval(core, kernel) > 2 * ALONE


def test_a_choice_between_scalars_is_no_branch(core):
    assert interval(core, "chooses_a_scalar") < ALONE


def test_sums_beyond_the_accumulators_are_spilled(core):
    assert interval(core, "sums_48") > 48


def test_a_dependent_product_of_floats(core):
    cutting, summing = 3 * 2 + 2 * 6, 8 * 4 + 6
    assert interval(core, "powers_16") == cutting + summing
    assert 26 <= interval(core, "powers_32") / 2 <= 48  # as traced, with two registers in flight


def test_a_call_may_be_longer_than_the_log(core):
    assert cycles(core, "one_sum", 100_064) - cycles(core, "one_sum", 64) == 4 * 100_000


def test_memory_may_be_cast_to_vectors(core):
    x, y = np.arange(64, dtype=np.int32), np.zeros(64, np.int32)
    core.cycles("casts", x, y, 4)
    assert (y == 2 * x).all()
