"""Every failure is one clear message with the right status, and leaves nothing behind."""

import pytest

from tests.driver.programs import DOUBLING, RECURRENCE
from tests.support import FORTLIFT_FC, execute, fortlift, run, write


def names(folder):
    return sorted(path.name for path in folder.iterdir())


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("frobnicate", 2, "unknown command 'frobnicate'"),
        ("run", 2, "no Fortran file"),
        ("run --fast a.f90", 2, "unknown option --fast"),
        ("run --target gpu a.f90", 2, "--target must be aie or coral, not 'gpu'"),
        ("run a.f90 -o a", 2, "-o is for `fortlift fc`"),
        ("compile a.f90", 2, "-o DIR or --emit"),
        ("check --tolerance nan a.f90", 2, "--tolerance must be a number"),
        ("fc -c a.f90 -o a.f90", 2, "both an input and the output"),
        ("run --runtime xrt --columns 5 a.f90", 2, "only in the simulator"),
        ("fc --runtime xrt --target coral a.f90", 2, "coral has only a simulator"),
        ("compare --runtime xrt a.f90 --against .", 2, "cannot use --runtime xrt"),
        ("doctor --output x.json", 2, "goes with --selftest"),
        ("run absent.f90", 1, "absent.f90: No such file or directory"),
        ("fc -c absent.f90", 1, "absent.f90: No such file or directory"),
    ],
)
def test_one_line(tmp_path, line, status, message):
    write(tmp_path, "a.f90", "end\n")
    result = fortlift(tmp_path, *line.split())
    assert (result.status, result.stdout) == (status, "")
    (complaint,) = result.stderr.splitlines()
    assert complaint.startswith("fortlift: error: ") and message in complaint


@pytest.mark.parametrize(
    ("env", "message"),
    [
        ({"FORTLIFT_FC": "no-such-compiler"}, "cannot find the Fortran compiler 'no-such-compiler'"),
        ({"FORTLIFT_FC": FORTLIFT_FC}, "leads back to fortlift"),
        ({"FORTLIFT_CACHE": "prog.f90/cache"}, "cannot write the cache"),
    ],
)
def test_a_fault_in_the_set_up(tmp_path, env, message):
    result = run(tmp_path, "end\n", env=env)
    assert result.status == 1
    (complaint,) = result.stderr.splitlines()
    assert message in complaint


def test_doctor_names_what_is_missing(tmp_path):
    assert "GNU Fortran" in fortlift(tmp_path, "doctor").succeeded().stdout
    result = fortlift(tmp_path, "doctor", env={"FORTLIFT_FC": "no-such-compiler"})
    assert result.status == 1 and "no-such-compiler" in result.stdout


@pytest.mark.parametrize("command", ["run", "fc -c", "compile -o out"])
@pytest.mark.parametrize(
    ("good", "bad", "line"),
    [("2.0*i", "2.0*(i", 8), ("2.0*i", "undeclared", 8), ("  end do\n", "", 10), ("sum(a)", "sum(a", 10)],
    ids=["syntax", "name", "structure", "after"],
)
def test_invalid_fortran_gets_the_compilers_message(tmp_path, command, good, bad, line):
    write(tmp_path, "bad.F90", "#define UNUSED\n" + DOUBLING.replace(good, bad))
    result = fortlift(tmp_path, *command.split(), "bad.F90")
    assert result.status == 1
    assert f"bad.F90:{line}:" in result.stderr and "Error: " in result.stderr
    assert (tmp_path / "bad.F90").read_text().splitlines()[line - 1] in result.stderr
    assert "kept on the CPU" not in result.stderr and "fortlift" not in result.stderr
    assert names(tmp_path) == ["bad.F90"]


@pytest.mark.parametrize("command", ["run", "fc -c"])
def test_require_offload(tmp_path, command):
    write(tmp_path, "prog.f90", RECURRENCE)
    result = fortlift(tmp_path, *command.split(), "prog.f90", env={"FORTLIFT_FLAGS": "--require-offload"})
    assert (result.status, result.stdout) == (1, "")
    assert "prog.f90:6: kept on the CPU: " in result.stderr and "--require-offload" in result.stderr
    assert names(tmp_path) == ["prog.f90"]


def test_a_failed_link_leaves_no_program(tmp_path):
    write(tmp_path, "prog.f90", "call absent\nend\n")
    result = execute(tmp_path, FORTLIFT_FC, "prog.f90", "-o", "prog")
    assert result.status == 1 and "absent_" in result.stderr
    assert names(tmp_path) == ["prog.f90"]


def test_modules_that_use_each_other(tmp_path):
    write(tmp_path, "a.f90", "module a\nuse b\nend\n")
    write(tmp_path, "b.f90", "module b\nuse a\nend\n")
    result = fortlift(tmp_path, "run", "a.f90", "b.f90")
    assert result.status == 1 and "use each other's modules" in result.stderr
