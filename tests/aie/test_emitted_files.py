"""The simulator runs the files that are emitted, and those files agree with each other."""

import re
import shutil

import pytest

from fortlift.simulator.aie.sequence import instruction_words
from tests import support
from tests.aie import programs

SHIFTED = """
    program shifted
      integer :: n, i
      real, allocatable :: a(:), c(:)
      n = 5000
      a = [(i, i = 1, n + 9)]
      c = 0*a
      !$omp target teams distribute parallel do
      do i = 1, n
        c(i) = a(i) + 100
      end do
      print '(i0)', nint(c(77))
    end program
"""


@pytest.fixture(scope="module")
def emitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("emitted")
    support.write(folder, "prog.f90", SHIFTED)
    support.fortlift(folder, "compile", "prog.f90", "-o", "out").succeeded()
    return folder / "out"


def run_edited(emitted, tmp_path, pattern="*_host.cc", old="", new=""):
    folder = shutil.copytree(emitted, tmp_path / "out")
    (file,) = folder.glob(pattern)
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new, 1))
    support.execute(folder, "make", "sim").succeeded()
    return support.execute(folder, "./program-sim")


def test_the_files_as_they_stand(emitted, tmp_path):
    assert run_edited(emitted, tmp_path).stdout == "177\n"


def test_a_corrupt_kernel_changes_the_result(emitted, tmp_path):
    assert run_edited(emitted, tmp_path, "*_kernels.cc", "fast::add", "fast::sub").stdout == "-23\n"


def test_a_corrupt_transfer_changes_the_result(emitted, tmp_path):
    """The window of a starts five iterations late."""
    host = next(emitted.glob("*_host.cc")).read_text()
    (span,) = re.findall(r"Packet\{\{.access = \{.variable = a, .*?\.first = 0,", host)
    assert run_edited(emitted, tmp_path, "*_host.cc", span, span.removesuffix("0,") + "5,").stdout == "182\n"


def test_a_corrupt_design_changes_the_result(emitted, tmp_path):
    """The memory tile joins two cores' results the wrong way round."""
    result = run_edited(emitted, tmp_path, "*.mlir", "link [@out0_0, @out0_1", "link [@out0_1, @out0_0")
    assert result.stdout != "177\n"


def test_kernels_use_the_fortran_names(emitted):
    kernels = next(emitted.glob("*_kernels.cc")).read_text()
    assert "const float* __restrict a," in kernels
    assert "aie::store_v(&c_out[i], fl::add(aie::load_v<16>(&a[i]), fl::splat(100.0f)));" in kernels


@pytest.mark.parametrize("options", ["", "--strategy mixed --no-fork --no-double-buffer"])
def test_the_host_builds_the_sequence_that_the_design_shows(tmp_path, options):
    """Under unified shared memory every window is staged. The emitted runtime is made to print what it would launch."""
    source = programs.SCALED_SUM.replace("s = 3", "s = 0").replace(
        "  integer :: i", "  !$omp requires unified_shared_memory\n  integer :: i"
    )
    support.write(tmp_path, "prog.f90", source)
    support.fortlift(tmp_path, "compile", "prog.f90", programs.LONG_LINES, *options.split(), "-o", "out").succeeded()
    folder = tmp_path / "out"
    (design,) = folder.glob("*.mlir")
    (size,) = re.findall(r"builds for (\d+) iterations", design.read_text())

    npu = folder / "support/backend_aie/runtime/npu.cc"
    launch = "  xrt::run launch(context.kernel);\n"
    spy = '  for (auto word : instructions) __builtin_printf("%u\\n", word);\n'
    npu.write_text(npu.read_text().replace(launch, spy + launch))
    support.execute(folder, "make", "sim").succeeded()
    *words, verdict = support.execute(folder, "./program-sim", size).succeeded().stdout.split()
    assert (list(map(int, words)), verdict) == (instruction_words(design), "ok")
