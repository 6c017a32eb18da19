"""Data directives around a bare DO CONCURRENT, as codes for compilers that offload such loops have them."""

import pytest

from tests.host import harness

# This file has no directive.
KERNELS = """
    module kernels
    contains
      pure subroutine twice(a, b, first, last)
        real, intent(in) :: a(:, :)
        real, intent(inout) :: b(:, :)
        integer, intent(in) :: first, last
        do concurrent (j = first:last, i = 1:size(a, 1))
          b(i, j) = 2*a(i, j)
        end do
      end subroutine
    end module
"""
MAIN = """
    use kernels
    character(9) :: action
    real :: a(2, 3), b(2, 3)
    call get_environment_variable('ACTION', action)
    a = 3
    b = 0
    !$omp target enter data map(to: a, b)
    call twice(a, b, 1, 2)
    if (action == 'send') then
      !$omp target update to(b(:, :2))
    else if (action == 'assign') then
      !$omp target
      b(:, 3) = 1
      !$omp end target
    end if
    if (action == 'apart') then
      !$omp target update from(b(:, 3))
    else
      !$omp target update from(b)
    end if
    print '(f3.0)', sum(b)
    end
"""


@pytest.fixture(scope="module")
def mixed(tmp_path_factory, runtime):
    return harness.build(tmp_path_factory.mktemp("mixed"), runtime, {"kernels.f90": KERNELS, "main.f90": MAIN}, "-O2")


def test_a_program_without_a_region_has_one_copy_of_its_data(build):
    main = MAIN.replace("!$omp target\n", "\n").replace("!$omp end target", "")
    result = build({"kernels.f90": KERNELS, "main.f90": main}).run().succeeded()
    assert (result.stdout, result.stderr) == ("24.\n", "")


def test_a_copy_that_would_undo_the_loop_stops_the_program(mixed):
    result = mixed.run()
    assert (result.status, result.stdout) == (1, "")
    assert (
        "main.f90:19: copying b from the device would overwrite what the DO CONCURRENT at kernels.f90:7"
        in result.stderr
    )


def test_a_copy_that_a_region_may_have_meant_gets_a_warning(mixed):
    result = mixed.run(ACTION="assign").succeeded()
    assert result.stdout == " 2.\n"
    assert result.stderr.startswith("main.f90:19: warning: copying b from the device may overwrite")


@pytest.mark.parametrize("action", ["send", "apart"])
def test_a_copy_that_loses_nothing_goes_on_in_silence(mixed, action):
    result = mixed.run(ACTION=action).succeeded()
    assert (result.stdout, result.stderr) == ("24.\n", "")
