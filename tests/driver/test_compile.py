"""`fortlift compile`: the levels that it prints, and the folder that it writes."""

import json
import sys
from pathlib import Path

import pytest

from tests.driver.programs import DOUBLING, PROJECT
from tests.support import execute, fortlift, write


@pytest.mark.parametrize(
    ("level", "mark"),
    [
        ("host", "launch line 6"),
        ("nest", "do i = 1, 100, 1"),
        ("tensor", "func.func"),
        ("plan", "prog.f90:6"),
        ("loops", "for i < tile.size[0] by 16"),
        ("hlaie", "kernel"),
    ],
)
def test_each_level_is_printed(tmp_path, level, mark):
    write(tmp_path, "prog.f90", DOUBLING)
    assert mark in fortlift(tmp_path, "compile", "prog.f90", "--emit", level).succeeded().stdout
    assert [path.name for path in tmp_path.iterdir()] == ["prog.f90"]


@pytest.fixture
def written(tmp_path):
    for name, text in PROJECT.items():
        write(tmp_path, f"it's #1/{name}", text)
    fortlift(tmp_path, "compile", *(f"it's #1/{name}" for name in PROJECT), "-o", "out").succeeded()
    return tmp_path / "out"


def units(folder):
    return json.loads((folder / "fortlift.json").read_text())["units"]


def test_make_sim_builds_the_files_as_they_stand(written):
    main = written / [unit["fortran"] for unit in units(written) if unit["fortran"]][-1]
    main.write_text(main.read_text().replace("a(50) = 1", "a(50) = 4"))
    execute(written, "make", "sim").succeeded()
    result = execute(written, "./program-sim").succeeded()
    assert result.stdout == "400.0\n" and result.loop(9)["device"] == "aie"


def test_make_sim_builds_a_folder_of_an_earlier_release(tmp_path):
    """Commit 0c2ebb1 wrote it, for the sum of 3*i up to 1000. The maths that its kernel does not call is left out."""
    execute(tmp_path, "tar", "xf", Path(__file__).with_name("earlier_folder.tar.xz")).succeeded()
    execute(tmp_path / "folder", "make", "sim", f"PYTHON={sys.executable}").succeeded()
    result = execute(tmp_path / "folder", "./program-sim").succeeded()
    assert (result.stdout, result.loop(7)["device"], result.loop(7)["host_runs"]) == ("1501500\n", "aie", 0)


def test_a_second_compile_replaces_only_the_first(tmp_path):
    write(tmp_path, "prog.f90", "end\n")
    fortlift(tmp_path, "compile", "prog.f90", "-o", "out").succeeded()
    notes = write(tmp_path, "out/notes.txt", "mine")
    write(tmp_path, "prog.f90", "print *, 1\nend\n")
    fortlift(tmp_path, "compile", "prog.f90", "-o", "out").succeeded()
    assert len(list(tmp_path.glob("out/*.f90"))) == 1 and notes.exists()


def test_the_users_makefile_is_safe(tmp_path):
    write(tmp_path, "prog.f90", "end\n")
    makefile = write(tmp_path, "Makefile", "mine:\n")
    result = fortlift(tmp_path, "compile", "prog.f90", "-o", ".")
    assert result.status == 1 and makefile.read_text() == "mine:\n"
