"""Loops whose code is too long for one core, or whose operations are too long to be inline."""

import re

from tests.support import run

SIDES = ("i+1, j", "i, j-1")
RESULTS = "abcdefghopqrstvw"


def wide_stencil(side):
    """Each result is a sum of products of its own."""
    statements = []
    for number, target in enumerate(RESULTS, 1):
        terms = (
            f"0.{number}{k}*(u({at}) + 0.{k}{number}*u(i, j))*(u({at}) - 1.{k}{number}*u(i, j))"
            for k, at in enumerate(SIDES, 1)
        )
        statements.append(f"      {target}(i, j) = {' + '.join(terms)}")
    body = "\n".join(statements)
    return f"""subroutine wide(u, {", ".join(RESULTS)})
  integer, parameter :: n = {side}
  integer :: i, j
  real, dimension(0:n+1, 0:n+1) :: u, {", ".join(RESULTS)}
  !$omp target teams distribute parallel do collapse(2)
  do j = 1, n
    do i = 1, n
{body}
    end do
  end do
end subroutine
"""


def test_a_loop_with_many_results_is_distributed(emit):
    plan = emit(wide_stencil(8000), "plan")
    assert len(re.findall(r"part \d of \d", plan)) == plan.count("strategy: iterations") > 1


def test_one_that_reads_a_result_is_a_pipeline_with_a_fast_body_in_each_stage(emit):
    plan = emit(wide_stencil(8000).replace("d(i, j) = ", "d(i, j) = d(i, j) + "), "plan")
    assert "strategy: mixed" in plan
    assert "fast body: none" not in plan


UNMAPPED = """program unmapped
  implicit none
  integer :: n, i, j
  real(8), allocatable :: u(:, :), a(:, :)
  n = 70
  allocate (u(0:n+1, 0:n+1), a(n, n))
  call random_number(u)
  u(9, 9) = tiny(u)/8
  u(30, 30) = huge(u)
  !$omp target teams distribute parallel do collapse(2)
  do j = 1, n
    do i = 1, n
      a(i, j) = point(i, j)
    end do
  end do
  if (any(a /= reshape([((point(i, j), i = 1, n), j = 1, n)], [n, n]))) error stop 1
  print '(a)', 'ok'
contains
  real(8) function point(i, j)
    integer, intent(in) :: i, j
    point = (u(i-1, j) + u(i+1, j))*u(i, j+1) - 0.25d0*u(i, j)
  end function
end program
"""


def test_a_stencil_on_unmapped_doubles_has_the_cpus_bits_and_stages_nothing(tmp_path):
    result = run(tmp_path, UNMAPPED, "--real8", "emulate", "-ffp-contract=off").succeeded()
    assert result.stdout == "ok\n"
    assert [(loop["host_runs"], loop["bytes_staged"]) for loop in result.loops] == [(0, 0)]


def test_two_vectors_of_doubles_share_each_call(emit):
    loops = emit(UNMAPPED, "loops", "--real8", "emulate")
    assert [loops.count(f"fl::{op}_both(") for op in ("add", "mul", "sub")] == [1, 1, 1]
    assert "doubt" not in loops
