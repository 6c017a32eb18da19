"""A program whose chains need two designs, which take turns in one context."""

import pytest

from fortlift.devices import PHOENIX
from tests.support import FORTLIFT_FC, execute, write

# Its reduction ends a launch.
STEP = """\
subroutine {name}(n, a, total)
  integer :: n, i, a(n), total
  !$omp target teams distribute parallel do
  do i = 1, n
    a(i) = {formula}
  end do
  total = 0
  !$omp target teams distribute parallel do reduction(+: total)
  do i = 1, n
    total = total + a(i)
  end do
end subroutine
"""
MAIN = """\
program main
  integer :: a(20000), k, total
  character(80) :: order
  read *, order
  a = 1
  !$omp target data map(a)
  do k = 1, len_trim(order)
    if (order(k:k) == 'a') call add(size(a), a, total)
    if (order(k:k) == 'f') call flip(size(a), a, total)
    print '(i0)', total / size(a)
  end do
  !$omp end target data
end program
"""


def build(folder, runtime):
    """Loops with other options share no design."""
    write(folder, "add.f90", STEP.format(name="add", formula="a(i) + 3"))
    write(folder, "flip.f90", STEP.format(name="flip", formula="ieor(a(i), 5)"))
    write(folder, "main.f90", MAIN)
    execute(folder, FORTLIFT_FC, f"--runtime={runtime}", "-c", "-ffast-math", "flip.f90").succeeded()
    execute(folder, FORTLIFT_FC, f"--runtime={runtime}", "add.f90", "main.f90", "flip.o").succeeded()
    return folder


def run(folder, order):
    value, expected = 1, []
    for letter in order:
        expected.append(value := value + 3 if letter == "a" else value ^ 5)
    result = execute(folder, "./a.out", stdin=order).succeeded()
    assert list(map(int, result.stdout.split())) == expected
    return result.report


@pytest.fixture(scope="module")
def simulated(tmp_path_factory):
    return build(tmp_path_factory.mktemp("turns"), "sim")


@pytest.mark.parametrize(
    ("order", "code_changes", "new_contexts"),
    [
        ("afafa", 4, 0),
        ("aaa", 0, 0),
        ("affaa", 3, 0),  # the NPU might forget any code but the context's own
        ("a" + 12 * "f", 7, 1),  # by then a context would have been as cheap
    ],
)
def test_what_changes_of_design_cost(simulated, order, code_changes, new_contexts):
    report, rates = run(simulated, order), PHOENIX.rates
    assert report["reconfigurations"] == 1 + code_changes + new_contexts
    assert sum(loop["launches"] for loop in report["loops"]) == len(order)
    cycles = code_changes * rates.code_change + new_contexts * rates.reconfiguration
    assert report["modelled_seconds"]["reconfigurations"] == pytest.approx(cycles / rates.hertz, rel=0.02)


def test_the_configurations_come_from_amds_tools(tmp_path, working_tools):
    assert run(build(tmp_path, "xrt"), "affa")["reconfigurations"] == 4
    assert sum("--get-txn" in words for words in working_tools.calls("aiecc")) >= 2
