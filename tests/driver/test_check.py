"""`fortlift check` tells whether a loss of precision matters."""

from tests.driver.programs import RECURRENCE
from tests.support import EXAMPLES, fortlift, write

# In f32, the first loop is a little off. The second loses all of b(7), by cancellation.
DEMOTED = """
program demoted
  real(8) :: a(40), b(40)
  integer :: i
  a = [(1 + i/3d0, i = 1, 40)]
  a(7) = 1 + 1d-9
  !$omp target teams distribute parallel do map(to: a) map(from: b)
  do i = 1, 40
    b(i) = a(i)*a(i)
  end do
  if (command_argument_count() == 0) stop
  !$omp target teams distribute parallel do map(to: a) map(from: b)
  do i = 1, 40
    b(i) = (a(i) - 1)*merge(1d9, 1d-3, i == 7)
  end do
end program
"""


def rows(result):
    return {row[0]: row[1:] for row in map(str.split, result.stdout.splitlines()) if row and row[0][-1].isdigit()}


def test_differences_are_measured_placed_and_judged(tmp_path):
    def check(*words):
        return fortlift(tmp_path, "check", "--real8=demote", "prog.f90", *words)

    write(tmp_path, "prog.f90", DEMOTED)
    runs, absolute, _, relative, element, verdict = rows(check().succeeded())["prog.f90:7"]
    assert (runs, verdict) == ("1", "ok") and element.startswith("b(")
    assert 0 < float(relative) < 3e-7 and float(relative) < float(absolute) < 1e-4

    assert check("--tolerance", "1e-12").status == 1
    assert check("--tolerance", "0", "--absolute-tolerance=1e-3").status == 0

    result = check("--", "both")
    assert result.status == 1
    assert rows(result)["prog.f90:12"] == ["1", "1.00e+00", "b(7)", "1.00e+00", "b(7)", "FAILED"]
    assert rows(result)["prog.f90:7"][-1] == "ok"


def test_nothing_to_compare(tmp_path):
    write(tmp_path, "prog.f90", RECURRENCE)
    assert "no loop ran on the device" in fortlift(tmp_path, "check", "prog.f90").succeeded().stdout


def test_a_failing_program_fails_the_check(tmp_path):
    write(tmp_path, "prog.f90", "call exit(3)\nend\n")
    result = fortlift(tmp_path, "check", "prog.f90")
    assert result.status == 1 and "exited with status 3" in result.stderr


def test_noise_near_zero_passes(tmp_path):
    """Far from the hot disc the demo's values are denormal, and the device flushes them."""
    assert "within the tolerance" in fortlift(tmp_path, "check", EXAMPLES / "heat.f90").succeeded().stdout
