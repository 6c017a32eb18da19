"""Modelled cycles, which are the same on every machine."""

import pytest

from benchmarks.coral import kernels
from benchmarks.coral.measure import O3, generated, plain_c, prepare

STREAMING = [kernel for kernel in kernels.in_dtcm() if kernel.streams]


@pytest.mark.parametrize("kernel", STREAMING, ids=lambda kernel: kernel.name)
def test_streaming_kernels_keep_the_memory_unit_busy(kernel):
    counters = generated(prepare(kernel)).counters
    assert counters.load_store_cycles >= 0.9 * counters.cycles


def test_a_stencil_with_ragged_rows_spills_no_vector():
    assert generated(prepare(kernels.stencil(20, 150))).layout.stack < 128


def test_a_product_beats_plain_c():
    case = prepare(kernels.matmul(48, 32, 64))
    assert 2 * generated(case).cycles < plain_c(case, O3).cycles
