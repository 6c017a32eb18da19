"""Matrix products: which loops get the whole-array design, and what that computes."""

import re
from pathlib import Path

import pytest

from fortlift.simulator.aie.sequence import instruction_words
from tests.support import execute, fortlift, run, run_gfortran, write

HERE = Path(__file__).parent
VARIANTS, SPECIAL, STORAGE = HERE / "variants.F90", HERE / "special.f90", HERE / "storage.f90"
# Ragged in every way, single elements, each extent zero, several rounds, and several whole steps.
EXTENTS = [(37, 53, 29), (1, 1, 1), (5, 3, 0), (0, 4, 4), (4, 0, 4), (130, 70, 67), (300, 17, 9), (3, 270, 128)]
WORDS = [str(extent) for extents in EXTENTS for extent in extents]
REMARK = "rounded to bf16"

PROGRAM = """
program product
  implicit none
  integer :: i, j, k
  {extents}
  real, allocatable :: a(:, :), b(:, :), c(:, :)
  real :: acc
  {read}
  allocate (a(n, l), b(l, n), c(n, n))
  a = 1; b = 2
  !$omp target teams distribute parallel do collapse(2) private(acc) map(to: a, b) map(from: c)
  do j = 1, n
    do i = 1, n
      acc = 0
      do k = 1, {last}
        acc = {step}
      end do
      c(i, j) = acc
    end do
  end do
  {after}
  print '(i0, 1x, i0)', nint(minval(c)), nint(maxval(c))
end program
"""
ANOTHER_LOOP = "!$omp target teams distribute parallel do\n  do i = 1, n\n    c(i, 1) = 2*c(i, 1)\n  end do"


def program(step="acc + a(i, k)*b(k, j)", last="l", size=None, after=""):
    extents = f"integer, parameter :: n = {size}, l = {size}" if size else "integer :: n, l"
    return PROGRAM.format(extents=extents, read="" if size else "read *, n, l", step=step, last=last, after=after)


def emitted(folder, level, source, *options):
    path = source if isinstance(source, Path) else write(folder, "prog.f90", source)
    return fortlift(folder, "compile", path, "--emit", level, *options).succeeded().stdout


def products(folder, source, *options):
    return re.findall(r"strategy: matrix product in (.*)", emitted(folder, "plan", source, *options))


def test_every_variant_is_right_in_f32(tmp_path):
    assert products(tmp_path, VARIANTS) == ["f32, 4 x 4 cores"] * 6
    result = fortlift(tmp_path, "run", VARIANTS, "--", *WORDS).succeeded()
    assert (result.stdout, result.stderr) == ("ok\n", "")
    assert [loop["host_runs"] for loop in result.loops] == [0] * 6
    assert [loop["bytes_staged"] > 0 for loop in result.loops] == [False] * 5 + [True]
    assert all(loop["vectorized"] for loop in result.loops)


def test_every_variant_is_right_in_bf16_on_fewer_cores(tmp_path):
    result = fortlift(tmp_path, "run", VARIANTS, "-DBF16", "--matmul=bf16", "--cores=6", "--", *WORDS).succeeded()
    assert result.stdout == "ok\n"
    assert result.stderr.count(REMARK) == 6
    assert [(loop["host_runs"], loop["cores"]) for loop in result.loops] == [(0, 6)] * 6
    assert [loop["bytes_staged"] > 0 for loop in result.loops] == [False] * 5 + [True]


def test_fast_math_on_one_core(tmp_path):
    result = fortlift(tmp_path, "run", VARIANTS, "-ffast-math", "--cores=1", "--", "70", "67", "45").succeeded()
    assert result.stdout == "ok\n"
    assert [loop["cores"] for loop in result.loops] == [1] * 6


@pytest.mark.parametrize("precision", ["f32", "bf16"])
def test_sections_gathers_and_parts_of_one_array(tmp_path, precision):
    options = "--real8=demote", f"--matmul={precision}"
    assert len(products(tmp_path, STORAGE, *options)) == 4
    result = fortlift(tmp_path, "run", STORAGE, *options).succeeded()
    assert result.stdout == "ok\n"
    assert [loop["host_runs"] for loop in result.loops] == [0] * 4


def test_special_values(tmp_path):
    assert len(products(tmp_path, SPECIAL)) == 3
    result = fortlift(tmp_path, "run", SPECIAL).succeeded()
    assert result.stdout == "ok\n"
    assert [loop["runs"] - loop["host_runs"] for loop in result.loops] == [13] * 3


def test_the_cores_round_to_even_and_keep_special_values(tmp_path):
    result = fortlift(tmp_path, "run", HERE / "rounding.f90", "--matmul=bf16").succeeded()
    assert result.stdout == "ok\n"
    assert [(loop["runs"], loop["launches"], loop["bytes_staged"]) for loop in result.loops] == [(2, 4, 0)]


@pytest.mark.parametrize(("precision", "gflops", "launches"), [("f32", 470, 1), ("bf16", 950, 2)])
def test_modelled_speed_of_one_round(tmp_path, precision, gflops, launches):
    """Each operand travels once as floats. In bf16 it comes again, rounded, and a filler starts each round of that."""
    result = run(tmp_path, program(), f"--matmul={precision}", stdin="256 8192").succeeded()
    (loop,) = result.loops
    assert result.stdout == "16384 16384\n"
    assert (loop["cores"], loop["launches"], loop["bytes_staged"]) == (16, launches, 0)
    assert loop["bytes_in"] == 2 * 4 * 256 * 8192 * (1 if precision == "f32" else 1 + 1 / 2 + 1 / 16)
    assert 2 * 256 * 256 * 8192 / loop["cycles"] * 1.8 >= gflops


def test_many_rounds_are_cut_into_launches(tmp_path):
    """With its slowest data a whole tile would outlast the watchdog, so it takes smaller ones, one to a launch."""
    source = program(step="acc - a(i, k)*b(k, j)").replace("do j = 1, n", "do j = 1, n/128").replace("(c)", "(c(:, 1))")
    result = run(tmp_path, source, "--cores=1", stdin="128 40000").succeeded()
    assert result.stdout == "-80000 -80000\n"
    assert result.loops[0]["launches"] == 4


def test_a_sum_too_long_for_the_watchdog_runs_on_the_cpu(tmp_path):
    result = run(tmp_path, program(), stdin="2 1000000").succeeded()
    assert result.stdout == "2000000 2000000\n"
    assert "watchdog" in result.loops[0]["reason"]


@pytest.mark.parametrize(
    "source",
    [
        program(last="j"),
        program(step="acc + a(i, k)*b(k, j)*b(k, j)"),
        program(step="acc + a(i, k)*b(k, i)"),
        program(step="acc + a(i, k)*abs(b(k, j))"),
        program(step="a(i, k)*b(k, j) - acc"),
        program(step="max(acc, a(i, k)*b(k, j))"),
        program(size=64, after=ANOTHER_LOOP),
    ],
    ids=["triangular", "three operands", "one axis", "function", "alternating", "max", "not worth a design"],
)
def test_other_loops_stay_on_the_general_path(tmp_path, source):
    assert products(tmp_path, source, "--matmul=bf16") == []


@pytest.mark.parametrize("option", ["--no-vectorize", "--strategy=operations", "--tile=32,8,8", "--no-double-buffer"])
def test_options_that_ask_for_another_plan(tmp_path, option):
    assert products(tmp_path, program(), option) == []


def test_loops_before_and_after_the_sum_join_it_unless_they_reach_other_elements(tmp_path):
    source = """
    program siblings
      integer :: i, j, k, n
      real :: a(40, 40), b(40, 40), c(0:40, 40)
      read *, n
      a = reshape([(mod(i, 7), i = 1, 1600)], [40, 40]); b = transpose(a); c = 1
      !$omp target teams distribute parallel do
      do j = 1, n
        do i = 1, n
          c(i, j) = 2*c(i, j) + i
        end do
        do k = 1, n
          do i = 1, n
            c(i, j) = c(i, j) + a(i, k)*b(k, j)
          end do
        end do
        do i = 1, n
          c(i, j) = c(i, j) - j
        end do
      end do
      !$omp target teams distribute parallel do
      do j = 1, n
        do i = 1, n
          a(i, j) = c(i - 1, j)
        end do
        do k = 1, n
          do i = 1, n
            c(i, j) = c(i, j) + b(i, k)*b(k, j)
          end do
        end do
      end do
      print *, nint(a), nint(c)
    end program
    """
    result = run(tmp_path, source, stdin="37").succeeded()
    assert result.stdout == run_gfortran(tmp_path, source.replace("read *, n", "n = 37"), openmp=False).stdout
    assert [loop["launches"] for loop in result.loops] == [1, 2]


def test_a_large_product_is_worth_a_design_of_its_own(tmp_path):
    assert products(tmp_path, program(size=1024, after=ANOTHER_LOOP), "--columns=3") == ["f32, 3 x 3 cores"]


def test_each_product_of_a_sum_gets_the_design_unless_the_order_must_stay(tmp_path):
    source = program(step="acc + a(i, k)*b(k, j) - b(i, k)*a(k, j)")
    assert products(tmp_path, source) == ["f32, 4 x 4 cores"] * 2
    assert products(tmp_path, source, "-ffp-contract=off") == []


def test_hlaie_shows_broadcasts_and_two_streams_in(tmp_path):
    text = emitted(tmp_path, "hlaie", program())
    assert "hlaie.kernel @core1_2 (@left1, @right2) -> (@out1_2) at tile(1, 4)" in text
    assert re.search(r"@right2 @mem2 -> @core0_2, @core1_2, @core2_2, @core3_2 : \d+ bytes layout\(", text)
    assert "mmul %left, %right" in text


def test_the_host_builds_the_sequence_that_the_design_shows(tmp_path):
    """Under unified shared memory every window is staged. The emitted runtime is made to print what it launches."""
    source = program().replace("  integer :: i,", "  !$omp requires unified_shared_memory\n  integer :: i,")
    fortlift(tmp_path, "compile", write(tmp_path, "prog.f90", source), "-o", "out").succeeded()
    (design,) = (tmp_path / "out").glob("*.mlir")
    assert "builds for 256 x 256 x 32 iterations" in design.read_text()
    npu = tmp_path / "out/support/backend_aie/runtime/npu.cc"
    launch = "  xrt::run launch(context.kernel);\n"
    spy = '  for (auto word : instructions) __builtin_printf("%u\\n", word);\n'
    npu.write_text(npu.read_text().replace(launch, spy + launch))
    execute(tmp_path / "out", "make", "sim").succeeded()
    printed = execute(tmp_path / "out", "./program-sim", stdin="256 32").succeeded().stdout.split()
    assert list(map(int, printed)) == [*instruction_words(design), 64, 64]


def test_the_option_takes_two_values(tmp_path):
    result = run(tmp_path, program(), "--matmul=f16")
    assert result.status == 2
    assert "--matmul must be f32 or bf16" in result.stderr
