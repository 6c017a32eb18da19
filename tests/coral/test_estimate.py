"""The static estimate, held loosely to the simulator."""

import pytest

from benchmarks.coral import estimates, kernels
from benchmarks.coral.measure import generated, prepare
from benchmarks.running import Work
from fortlift.decompose.coral.estimate import estimate, peaks
from fortlift.decompose.coral.payoff import payoff


def plan_of(kernel, *words):
    (plan,) = generated(prepare(kernel), *words).plans
    return plan


@pytest.mark.parametrize(
    ("kernel", "words"),
    [
        (kernels.saxpy(8), ()),
        (kernels.stencil(56, 64), ("--no-vectorize",)),
        (kernels.softmax(20, 128), ()),
        (kernels.saxpy(32768), ()),
        (kernels.gelu(32768), ("--dma",)),
        (kernels.matmul(96, 128, 128), ()),
    ],
    ids=lambda value: getattr(value, "name", None) or "".join(value),
)
def test_a_model_takes_about_the_estimated_cycles(kernel, words):
    assert 0.7 < estimates.of_model(kernel, *words).ratio < 1.4


@pytest.mark.parametrize("n", [2000, 65536], ids=["in DTCM", "in external memory"])
def test_so_does_a_loop(n):
    assert 0.7 < estimates.of_loop(Work("saxpy", n, n)).ratio < 1.4


def test_bytes_and_operations_lie_under_the_roof():
    plan = plan_of(kernels.matmul(48, 32, 64))
    guess = estimate(plan)
    assert (guess.bytes, guess.operations) == (4 * (48 * 32 + 32 * 64 + 48 * 64), 2 * 48 * 32 * 64)
    assert guess.operations / guess.cycles < peaks(plan.choices.device).operations


def test_only_an_engine_with_two_buffers_hides_the_copies():
    hidden = estimate(plan_of(kernels.gelu(32768), "--dma"))
    exposed = estimate(plan_of(kernels.gelu(32768), "--dma", "--no-double-buffer"))
    assert hidden.overlapped and not exposed.overlapped
    assert hidden.copy_in > 0 and hidden.copy_out > 0 and hidden.cycles < exposed.cycles


def test_vectors_pay_once_the_launch_is_amortised_and_scalar_code_never_does():
    vectors = payoff([plan_of(kernels.saxpy(2560))])
    assert 2 < vectors.break_even < 64 and vectors.speedup > 8
    for kernel in (kernels.saxpy(2560), kernels.matmul(96, 128, 128)):  # the second gains by its tiles
        scalar = payoff([plan_of(kernel, "--no-vectorize")])
        assert scalar.break_even is None and 0.99 < scalar.speedup < 1
