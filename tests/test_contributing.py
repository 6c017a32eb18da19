"""The recipes of CONTRIBUTING.md are true of the code."""

import re
import shutil
import sys

import pytest

from tests.support import ROOT, execute, write

GUIDE = (ROOT / "CONTRIBUTING.md").read_text()

GAMMA = '    GAMMA = Row("gamma", 1, _REAL, _each(math.gamma), fortran="gamma dgamma")\n'
LOOPS = """
    subroutine s(x, n)
      real :: x(n)
      !$omp target parallel do
      do i = 1, n
        x(i) = gamma(x(i))
      end do
      !$omp target parallel do
      do i = 1, n - 1
        x(i) = x(i) + gamma(5.0)
      end do
    end
"""


def test_quoted_code_is_in_the_file_that_it_names():
    blocks = re.findall(r"```python\n# (\S+)\n(.*?)```", GUIDE, re.DOTALL)
    assert len(blocks) == GUIDE.count("```python") == 3
    for name, code in blocks:
        for piece in code.split("\n...\n"):
            assert piece in (ROOT / name).read_text(), name


def test_named_files_and_targets_exist():
    files = [path.as_posix() for folder in ("fortlift", "tests") for path in (ROOT / folder).rglob("*")]
    for name in re.findall(r"`([\w/]+(?:\.(?:py|h|f90)|/))`", GUIDE):
        assert name == "tests/" or any(file.endswith("/" + name.rstrip("/")) for file in files), name
    for target in re.findall(r"^make ([\w-]+)", GUIDE, re.MULTILINE):
        assert re.search(rf"^{target}:", (ROOT / "Makefile").read_text(), re.MULTILINE), target


@pytest.mark.parametrize(("target", "device"), [("aie", "the AIE"), ("coral", "Coral")])
def test_one_row_is_an_operation_that_waits_for_its_device_function(tmp_path, target, device):
    package = shutil.copytree(ROOT / "fortlift", tmp_path / "fortlift")
    table = package / "ops.py"
    table.write_text(table.read_text().replace("    ASINH = ", GAMMA + "    ASINH = "))
    write(tmp_path, "loops.f90", LOOPS)
    command = ("-c", "from fortlift.cli import main; main()", "compile", "loops.f90", "--emit", "tensor")
    result = execute(tmp_path, sys.executable, *command, "--target", target).succeeded()
    assert f"loops.f90:4: kept on the CPU: {device}'s kernel library has no gamma" in result.stderr
    assert "arith.constant 24.0 : f32" in result.stdout  # in the second loop it is folded
