"""`--target coral` on the command line, for models and for Fortran."""

import numpy as np
import pytest

from fortlift.backend_coral.layout import read_layout
from tests.coral import layers
from tests.coral.models import assert_close
from tests.support import FORTLIFT_FC, ROOT, execute, fortlift, run, write

CORAL = ("--target", "coral")

SAXPY = """
    program saxpy
      real :: x(1000), y(1000)
      x = 1; y = 2
      !$omp target teams distribute parallel do
      do i = 1, 1000
        y(i) = 3*x(i) + y(i)
      end do
      print '(i0)', nint(sum(y))
    end
"""

# Whole numbers, so that sums are exact in any order.
LARGE = """
    program large
      integer :: n = 1300000, m = 70, l = 16000
      real, allocatable :: x(:), a(:, :), v(:), y(:), want(:), b(:, :), c(:, :)
      allocate(x(n), a(m, l), v(l), y(m), want(m), b(300, 50), c(m, 50))
      x = [(mod(i, 7), i = 1, n)]; v = x(:l); a = reshape(x(:m*l), [m, l]) - 3; b = reshape(x(:15000), [300, 50])
      total = 5
      !$omp target teams distribute parallel do reduction(+: total)
      do i = 1, n
        total = total + x(i)
        x(i) = i - x(i)
      end do
      if (total /= 5 + sum([(mod(i, 7), i = 1, n)]) .or. any(x /= [(i - mod(i, 7), i = 1, n)])) error stop 1
      !$omp target teams distribute parallel do private(s)
      do i = 1, m
        s = i
        do k = 1, l
          s = a(i, k)*v(k) - s
        end do
        y(i) = s
      end do
      want = [(i, i = 1, m)]
      do k = 1, l
        want = a(:, k)*v(k) - want
      end do
      if (any(y /= want)) error stop 2
      c = 1
      !$omp target teams distribute parallel do collapse(2)
      do j = 1, 50
        do i = 1, m
          do k = 1, 300
            c(i, j) = c(i, j) + a(i, k)*b(k, j)
          end do
        end do
      end do
      if (any(c /= 1 + matmul(a(:, :300), b))) error stop 3
    end
"""


def run_model(folder, text, inputs, *options):
    write(folder, "model.mlir", text)
    for number, values in enumerate(inputs):
        np.save(folder / f"{number}.npy", values)
        options += ("--input", f"{number}.npy")
    result = fortlift(folder, "run", "model.mlir", *CORAL, "--output", "result.npy", *options).succeeded()
    return result, np.load(folder / "result.npy")


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def test_a_model_is_reported_as_one_launch(tmp_path):
    a, b = normal(5, 40), normal(40, 33)
    result, got = run_model(tmp_path, layers.matmul(5, 40, 33), [a, b])
    assert_close(got, a @ b)
    (entry,) = result.loops
    assert (entry["device"], entry["launches"], entry["vectorized"]) == ("coral", 1, True)
    assert (entry["bytes_in"], entry["bytes_out"]) == (a.nbytes + b.nbytes, got.nbytes)


def test_a_model_beyond_external_memory_takes_several_launches(tmp_path):
    a, b = normal(3, 40000), normal(40, 40000)
    result, got = run_model(tmp_path, layers.matmul(3, 40000, 40, transposed=True), [a, b])
    assert_close(got, a @ b.T)
    assert "runs in several launches: it needs" in result.stderr
    assert result.loops[0]["device"] == "coral" and result.loops[0]["launches"] > 1


def test_compile_leaves_a_model_that_make_builds_again(tmp_path):
    write(tmp_path, "net.mlir", layers.conv(8, 8, 3, 16))
    plan = fortlift(tmp_path, "compile", "net.mlir", *CORAL, "-o", "out", "--emit", "plan").succeeded().stdout
    assert "register block" in plan
    elf = tmp_path / "out" / "net.elf"
    layout = read_layout(elf)
    assert {layout.symbols[name].section for name in ("input_0", "input_1", "output_0")} == {".data"}
    assert f"ITCM: {layout.itcm} of 8192 bytes" in elf.with_suffix(".map").read_text()
    assert "__riscv_vfmacc" in elf.with_suffix(".c").read_text()
    elf.unlink()
    execute(elf.parent, "make").succeeded()
    assert read_layout(elf) == layout


@pytest.mark.parametrize(
    "name",
    ["core/softmax", "language/gather_and_wrap", "language/masks_and_reductions", "language/tridiagonal_columns"],
)
def test_conformance_program(name, tmp_path):
    program = ROOT / "tests" / "conformance" / f"{name}.f90"
    result = fortlift(tmp_path, "run", *CORAL, program).succeeded()
    assert result.stdout.split()[-1:] == ["ok"]
    for line, text in enumerate(program.read_text().splitlines(), 1):
        if "! expect: npu" in text:
            assert (result.loop(line)["device"], result.loop(line)["host_runs"]) == ("coral", 0)


@pytest.mark.parametrize("options", [(), ("--dma",)], ids=["by the core", "by DMA"])
def test_loops_beyond_dtcm_and_beyond_external_memory(options, tmp_path):
    reduction, recurrence, product = run(tmp_path, LARGE, *CORAL, "--require-offload", *options).succeeded().loops
    assert reduction["launches"] > 1 and recurrence["launches"] > 1 and product["launches"] == 1
    assert all(loop["vectorized"] and not loop["host_runs"] for loop in (reduction, recurrence, product))
    assert 0 <= reduction["bytes_in"] - 4 * 1300000 < 100


def test_arrays_may_have_the_names_of_the_generated_code(tmp_path):
    names = "flags, axes, stream_tile, tile, scratch, workspace"
    source = f"""
        real, dimension(9000) :: {names}
        flags = 1; axes = 2; stream_tile = 3; tile = 4; scratch = 5
        !$omp target teams distribute parallel do
        do i = 1, 9000
          workspace(i) = flags(i) + axes(i) + stream_tile(i) + tile(i) + scratch(i)
        end do
        if (any(workspace /= 15)) error stop
        end
    """
    (entry,) = run(tmp_path, source, *CORAL, "--dma", "--require-offload").succeeded().loops
    assert not entry["host_runs"]


def test_a_loop_with_too_much_code_is_split(tmp_path):
    steps = "\n".join(f"t = ieor(t*{2 * n + 1} + {n}, ishft(t, -{n % 9 + 1}))/{n % 5 + 3} + k(i)" for n in range(400))
    loop = f"do i = 1, 40\nt = k(i)\n{steps}\nRESULT(i) = t\nend do\n"
    source = "integer :: k(40), got(40), want(40), t\nk = [(i*i, i = 1, 40)]\n"
    source += f"!$omp target teams distribute parallel do private(t)\n{loop.replace('RESULT', 'got')}"
    source += f"{loop.replace('RESULT', 'want')}if (any(got /= want)) error stop\nend\n"
    (entry,) = run(tmp_path, source, *CORAL, "-fwrapv", "--require-offload").succeeded().loops
    assert entry["launches"] > 1 and not entry["host_runs"]


def test_an_object_links_without_the_option_and_check_finds_no_difference(tmp_path):
    write(tmp_path, "saxpy.f90", SAXPY)
    execute(tmp_path, FORTLIFT_FC, *CORAL, "-c", "saxpy.f90").succeeded()
    execute(tmp_path, FORTLIFT_FC, "saxpy.o", "-o", "saxpy").succeeded()
    result = execute(tmp_path, "./saxpy").succeeded()
    assert result.stdout == "5000\n"
    assert [result.loop(5)[key] for key in ("device", "bytes_in", "bytes_out")] == ["coral", 8000, 4000]
    fortlift(tmp_path, "check", *CORAL, "saxpy.f90").succeeded()


def test_make_sim_runs_the_kernel_as_it_was_edited(tmp_path):
    write(tmp_path, "saxpy.f90", SAXPY)
    plan = fortlift(tmp_path, "compile", *CORAL, "saxpy.f90", "-o", "out", "--emit", "plan").succeeded().stdout
    assert "32 lanes (LMUL 8) along i" in plan
    (kernel,) = (tmp_path / "out").glob("*.c")
    kernel.write_text(kernel.read_text().replace("3.0f", "4.0f"))
    execute(kernel.parent, "make", "sim").succeeded()
    assert execute(kernel.parent, "./program-sim").succeeded().stdout == "6000\n"
