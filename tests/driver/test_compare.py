"""`fortlift compare`."""

import re
import shutil

import pytest

from fortlift.commands.compare.figures import lines_of_code
from tests import support

SAXPY = support.EXAMPLES / "saxpy.f90"


@pytest.fixture
def compare(tmp_path):
    """Compares with the example design, after replacements in its files."""

    def compare(edits=(), *options, source=SAXPY):
        folder = shutil.copytree(support.EXAMPLES / "saxpy_design", tmp_path / "mine")
        for file in folder.iterdir():
            for old, new in edits:
                file.write_text(file.read_text().replace(old, new))
        return support.fortlift(tmp_path, "compare", source, "--against", "mine", *options)

    return compare


def row(result, title):
    return [int(each.replace(",", "")) for each in re.search(rf"{title} +(\S+) +(\S+)", result.stdout).groups()]


def test_the_example_agrees_and_is_slower(compare):
    result = compare().succeeded()
    assert "%y_out against y: agrees" in result.stdout
    ours, theirs = row(result, "modelled cycles")
    assert ours < theirs
    assert row(result, "bytes in")[1] == 2 * 4 * 262144
    assert row(result, "cores") == [16, 1]
    assert row(result, "lines of code") == [17, 39]


def test_buffers_with_other_names_match_in_order_and_a_wrong_kernel_differs(compare):
    result = compare([("%y_out", "%c"), ("%x", "%a"), ("%y", "%b"), ("2.5f", "2.51f")])
    assert result.status == 1
    assert re.search(r"%c against y: DIFFERS, .* absolute 1\.00e-02", result.stdout)


def test_a_kernel_may_carry_chess_loop_hints(compare):
    result = compare([("i += 16)", "i += 16) chess_prepare_for_pipelining chess_loop_range(64, )")]).succeeded()
    assert "%y_out against y: agrees" in result.stdout


def test_partial_results_are_combined(compare, tmp_path):
    dot = SAXPY.read_text().replace("y(i) = alpha*x(i) + y(i)", "total = total + (alpha*x(i) + y(i))")
    dot = dot.replace("map(tofrom: y)", "reduction(+: total)").replace(
        "integer :: i", "integer :: i; real :: total = 9e3"
    )
    result = compare([("%y_out", "%total")], source=support.write(tmp_path, "dot.f90", dot)).succeeded()
    assert "%total against total: agrees" in result.stdout


def test_a_design_that_hangs_is_told_so(compare):
    result = compare([("aie.objectfifo.release @y(Consume, 1)", "")])
    assert result.status == 1
    assert "tile (0, 2)" in result.stderr


def test_wrong_requests(tmp_path):
    assert support.fortlift(tmp_path, "compare", SAXPY).status == 2
    assert "expected one .mlir design" in support.fortlift(tmp_path, "compare", SAXPY, "--against", ".").stderr


def test_lines_of_code_leave_out_comments_but_not_directives(tmp_path):
    fortran = support.write(tmp_path, "a.f90", "! no\n  !$omp target\n\nx = 1  ! yes\n")
    kernel = support.write(tmp_path, "k.cc", "/* no\n no */\n// no\nint x;  // yes\n")
    assert (lines_of_code([fortran]), lines_of_code([kernel])) == (2, 1)
