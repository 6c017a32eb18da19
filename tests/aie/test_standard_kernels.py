"""The six standard kernels, and what the host does for them."""

import re

import pytest

from tests import support
from tests.aie import programs

STREAMING = {"saxpy": programs.SAXPY, "relu": programs.RELU, "dot": programs.DOT, "l2norm": programs.SQUARES}


def fifo_depths(emitted_hlaie):
    return set(re.findall(r"fifo\(depth = (\d)", emitted_hlaie))


@pytest.mark.parametrize(
    ("source", "size"),
    [*((source, 300_007) for source in STREAMING.values()), (programs.STENCIL, 500), (programs.GEMM, 260)],
    ids=[*STREAMING, "stencil", "gemm"],
)
def test_is_vectorised_and_double_buffered_on_16_cores_without_staging(run_checked, emit, source, size):
    loop = run_checked(source, size)
    assert (loop["vectorized"], loop["cores"], loop["bytes_staged"]) == (True, 16, 0)
    assert "2" in fifo_depths(emit(source, "hlaie"))


def test_softmax_is_vectorised_on_16_cores_in_one_design(tmp_path, emit):
    source = (support.ROOT / "tests/conformance/core/softmax.f90").read_text()
    source = source.replace("sizes(6) = [1, 15, 17, 1000, 4099, 100003]", "sizes(1) = [100003]")
    result = support.run(tmp_path, source).succeeded()
    assert [(loop["vectorized"], loop["cores"], loop["runs"]) for loop in result.loops] == [(True, 16, 1)] * 3
    assert result.report["reconfigurations"] == 1
    assert "1" not in fifo_depths(emit(source, "hlaie"))


def test_a_stencil_reads_little_more_than_it_must(run_checked):
    loop = run_checked(programs.STENCIL, 2048)
    assert loop["bytes_in"] + loop["bytes_out"] <= 1.15 * 2 * 4 * 2048**2


def test_twenty_arrays_share_one_stream_without_staging(run_checked):
    loop = run_checked(programs.TWENTY_ARRAYS, 50_003)
    assert (loop["vectorized"], loop["cores"], loop["bytes_staged"]) == (True, 16, 0)


@pytest.mark.parametrize(
    "statement",
    ["c(i, j) = a(j, i) + b(i, j)", "c(j, i) = a(i, j) + b(i, j)", "c(i, j) = sum(a(:, i)*b(:, j) + 1)"],
    ids=["read", "written", "summed"],
)
def test_windows_across_the_lanes_are_transposed_on_the_core(run_checked, emit, statement):
    source, options = programs.on_grids(statement), ("--tile", "32,16,16")
    assert "transposed on the core" in emit(source, "plan", *options)
    assert run_checked(source, 75, *options)["bytes_staged"] == 0


def test_a_stencils_rows_and_halo_fill_whole_bursts(run_checked, emit):
    (length,) = map(int, re.findall(r"tile: i = (\d+)", emit(programs.STENCIL, "plan")))
    assert (length + 2) % 16 == 0
    for size in (1, 15, 16, length - 1, length, length + 17):
        run_checked(programs.STENCIL, size)


@pytest.mark.parametrize(
    ("value", "options"),
    [("merge(a(i)/s, a(i)/b(i)/7.0, mod(i, 2) == 0)", ()), ("a(i)/s + a(i)/b(i)/7.0", ("-ffp-contract=off",))],
    ids=["alone", "summed"],
)
def test_division_by_an_invariant_is_correctly_rounded(run_checked, value, options):
    loop = f"do i = 1, n; c(i) = {value}; end do"
    fill = "s = 49; a = [(i*1.37**(mod(i, 400) - 200), i = 1, n)]; b = [(sin(1.0*i), i = 1, n)]; a(::9) = 0; c = a"
    run_checked(programs.checked(programs.VECTORS, loop, setup=fill), 50_000, *options)


def test_a_scalar_kernel_is_reported_as_scalar(run_checked):
    assert not run_checked(programs.SAXPY, 5000, "--no-vectorize")["vectorized"]


def test_a_gather_is_staged(run_checked):
    loop = run_checked(programs.on_vectors("c(i) = a(1 + mod(7*i, n))"), 1000)
    assert loop["bytes_staged"] == 4 * 1000


def test_a_time_loop_over_three_stencils_loads_one_design(tmp_path):
    source = """
        program steps
          implicit none
          real, dimension(:, :), allocatable :: h, u, v
          integer :: n, i, j, step
          n = 70
          allocate(h(0:n+1, 0:n+1), u(0:n+1, 0:n+1), v(0:n+1, 0:n+1), source=0.0)
          h(30, 40) = 1
          !$omp target data map(tofrom: h) map(to: u, v)
          do step = 1, 4
            !$omp target teams distribute parallel do collapse(2)
            do j = 1, n; do i = 1, n
              u(i, j) = h(i+1, j) - h(i, j)
            end do; end do
            !$omp target teams distribute parallel do collapse(2)
            do j = 1, n; do i = 1, n
              v(i, j) = h(i, j+1) - h(i, j)
            end do; end do
            !$omp target teams distribute parallel do collapse(2)
            do j = 1, n; do i = 1, n
              h(i, j) = h(i, j) + 0.125*(u(i, j) - u(i-1, j) + v(i, j) - v(i, j-1))
            end do; end do
          end do
          !$omp end target data
          print *, sum(h), h(30, 40), h(32, 41)
        end program
    """
    result = support.run(tmp_path, source).succeeded()
    assert result.stdout == support.run_gfortran(tmp_path, source).stdout
    assert [loop["launches"] for loop in result.loops] == [1, 0, 0]
    assert result.report["reconfigurations"] == 1
