"""Procedures as libraries write them: with optional and aliased arguments, and early returns."""

from tests import support

SOURCE = """
module library
contains
  subroutine update(a, b, c)
    real :: a(:)
    real, optional :: b(:)
    real, allocatable, optional :: c(:)
    !$omp target teams distribute parallel do
    do i = 1, size(a)
      if (present(b)) a(i) = a(i) + b(i)
      if (present(c)) then
        if (allocated(c)) c(i) = a(i)
      end if
    end do
  end subroutine
  subroutine limit(n, slope, left, right)
    real :: slope(n), left(n), right(n)
    !$omp target teams distribute parallel do
    do i = 1, n
      slope(i) = minmod(left(i), right(i))
    end do
    !$omp target teams distribute parallel do map(to: left, right)
    do i = 1, n
      slope(i) = slope(i) + right(i) - left(i)
    end do
  end subroutine
  real function minmod(a, b)
    if (a * b <= 0) then
      minmod = 0
      return
    end if
    if (abs(a) < abs(b)) then
      minmod = a
      return
    end if
    minmod = b
  end function
end module

use library
real :: x(20), y(20)
real, allocatable :: z(:)
x = [(mod(i * 5, 7) - 2, i = 1, 20)]
y = 1
call update(y)
call update(y, x, z)
allocate (z(20))
call update(y, c=z)
call limit(19, y, x(:19), x(2:))
print *, y, z
end
"""


def test_every_run_is_right_and_on_the_device(tmp_path):
    result = support.run(tmp_path, SOURCE).succeeded()
    assert result.stdout == support.run_gfortran(tmp_path, SOURCE, openmp=False).stdout
    assert [(loop["runs"], loop["host_runs"], loop["reason"]) for loop in result.loops] == [
        (3, 0, None),
        (1, 0, None),
        (1, 0, None),
    ]
