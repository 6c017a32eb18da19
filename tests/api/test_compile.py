"""Sources, options, messages and the cache."""

import io
import subprocess
import sys
from contextlib import redirect_stderr

import numpy as np
import pytest

import fortlift
from fortlift import FortliftError
from fortlift.api.settings import Settings, as_words
from fortlift.driver.options import Options, read_options
from fortlift.driver.program import Workshop
from tests.support import write

SHIFT = """subroutine shift(u)
  real, intent(inout) :: u(:)
  integer :: i, unused
  !$omp target teams distribute parallel do
  do i = 2, size(u)
    u(i) = u(i - 1)
  end do
end
"""


def test_remarks_and_warnings_reach_any_stderr_also_from_the_cache(monkeypatch):
    said = []
    for _ in range(2):
        with redirect_stderr(io.StringIO()) as stream:
            shift = fortlift.compile(SHIFT, flags="-Wall -std=f2008")
        said.append(stream.getvalue())
        monkeypatch.setattr(Workshop, "compile", lambda *_: pytest.fail("it is compiled again"))
    assert said[0] == said[1]
    assert said[0].count("Warning") == 1 and "integer :: i, unused" in said[0]
    assert "<text>:5: kept on the CPU: iteration i=3 reads u(2)" in said[0]
    shift(np.zeros(3, np.float32))
    assert shift.report["loops"][0]["host_runs"] == 1


@pytest.mark.parametrize(
    ("source", "settings", "complaint"),
    [
        (SHIFT.replace("(i - 1)", "(i - 1"), {}, r"(?s)<text>:6:.*u\(i\) = u\(i - 1\n.*Error"),
        ("subroutine s; call nowhere; end", {}, "undefined reference to .nowhere_"),
        (SHIFT, {"require_offload": True}, "1 loop is kept on the CPU"),
        (SHIFT, {"target": "gpu"}, "must be aie or coral"),
        (SHIFT, {"vectorize": "no"}, "must be True or False"),
        (SHIFT, {"colour": 1}, "there is no option 'colour'"),
        (SHIFT, {"flags": "-c"}, "is for `fortlift fc`"),
        (SHIFT, {"passes": ["nope"]}, "there is no pass 'nope'"),
        (SHIFT, {"passes": [print]}, "is not a pass"),
        ("missing.f90", {}, "missing.f90: No such file"),
        ("missing", {}, "missing: No such file"),
        ("missing.mlir", {}, "cannot read missing.mlir"),
        (b"end", {}, "not bytes"),
        ("func.func @main(%a: tensor<2xf32>) {\n  %0 = stablehlo.nope %a : tensor<2xf32>\n  return\n}", {}, "<text>:2"),
        ("missing.mlir", {"flags": "-O2"}, "a model takes no -O2"),
    ],
)
def test_bad_input_is_an_error_that_says_why(source, settings, complaint, capfd):
    with pytest.raises(FortliftError, match=complaint):
        fortlift.compile(source, **settings)
    assert "rror" not in capfd.readouterr().err


def test_files_and_text_together(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, "scale.h", "#define SCALE (2*BASE)\n")
    old = write(tmp_path, "old.f", "      FUNCTION TRIPLE(I)\n      TRIPLE =\n     & 3*I\n      END\n")
    user = """#include "scale.h"
        subroutine use_all(i, x)
          use parts
          integer, intent(in) :: i
          real, intent(out) :: x
          x = SCALE*triple(i) + half(1.0)
          open (9, file='note.txt')
          write (9, '(i0)') i
        end"""
    parts = """module parts
          interface
            module real function half(x)
              real, intent(in) :: x
            end
          end interface
        end
        submodule (parts) bodies
        contains
          module procedure half
            half = x/2
          end
        end"""
    flags = ["-cpp", "-DBASE=5", "-O2", "-fdefault-integer-8", "-fdefault-real-8", "-fcheck=all"]
    with fortlift.compile(user, old, parts, flags=flags) as lib:
        assert (lib.half(0.1), lib.triple(2**40)) == (0.05, 3 * 2**40)
        (later := tmp_path / "later").mkdir()
        monkeypatch.chdir(later)
        assert lib.use_all(2) == 60.5
        assert (later / "note.txt").read_text() == "2\n"
    assert sorted(file.name for file in tmp_path.iterdir()) == ["later", "old.f", "scale.h"]


def test_a_call_that_the_compiler_rejects_costs_only_that_routine():
    lib = fortlift.compile("subroutine fortlift_1(x); end; integer function fine(); fine = 1; end")
    assert lib.fine() == 1
    with pytest.raises(FortliftError, match="the Fortran compiler rejects the call"):
        lib.fortlift_1(1)


def test_each_keyword_is_an_option_of_the_command_line():
    settings = {"tile": (64, 16), "vectorize": False, "fork": True, "dma": True, "coral_core": 2025, "cores": 3}
    wanted = Options(tile=(64, 16), vectorize=False, dma=True, coral_core="2025", cores=3)
    assert read_options(as_words("", settings)) == (wanted, [])
    assert Settings.__annotations__.keys() <= Options.__annotations__.keys()


def test_importing_the_package_loads_nothing_until_a_name_is_used():
    script = "import sys, fortlift; assert 'numpy' not in sys.modules; from fortlift import *; print(rule.__name__)"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "rule\n"


@pytest.mark.parametrize("wrong", [{"flags": None}, {"passes": 3}], ids=str)
def test_an_argument_of_the_wrong_type_is_our_own_error(wrong):
    with pytest.raises(fortlift.FortliftError):
        fortlift.compile("subroutine f\nend\n", **wrong)


@pytest.mark.parametrize(("given", "complaint"), [(np.ma.ones(2, "f4"), "masked"), ([[1.0], [1.0, 2.0]], "no array")])
def test_a_model_takes_only_plain_arrays(tmp_path, given, complaint):
    file = tmp_path / "same.mlir"
    file.write_text("func.func @main(%x: tensor<2xf32>) -> tensor<2xf32> {\nreturn %x : tensor<2xf32>\n}\n")
    with pytest.raises(fortlift.FortliftError, match=complaint):
        fortlift.evaluate_model(fortlift.load_model(file), [given])
