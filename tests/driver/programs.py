"""Small Fortran texts that several of the driver's tests build."""

# The DO statement is on line 6.
DOUBLING = """\
program doubling
  implicit none
  real :: a(100)
  integer :: i
  !$omp target teams distribute parallel do map(from: a)
  do i = 1, 100
    a(i) = 2.0*i
  end do
  print '(f0.1)', sum(a)
end program
"""

# The DO statement is on line 6.
RECURRENCE = """\
program recurrence
  integer :: a(10)
  integer :: i
  a = 1
  !$omp target map(tofrom: a)
  do i = 2, 10
    a(i) = 2*a(i-1)
  end do
  !$omp end target
  print '(i0)', a(10)
end program
"""

KINDS = """\
module kinds
  implicit none
  integer, parameter :: wp = kind(1.0)
contains
  elemental function twice(x)
    !$omp declare target
    real(wp), intent(in) :: x
    real(wp) :: twice
    twice = 2*x
  end function
end module
"""

# The DO statement is on line 9.
SCALING = """\
module scaling
  use kinds
  implicit none
contains
  subroutine scale_up(a)
    real(wp), intent(inout) :: a(:)
    integer :: i
    !$omp target teams distribute parallel do map(tofrom: a)
    do i = 1, size(a)
      a(i) = twice(a(i))
    end do
  end subroutine
end module
"""

MAIN = """\
program main
  use kinds
  use scaling
  real(wp) :: a(50) = 1
  call scale_up(a)
  print '(f0.1)', sum(a)
end program
"""

PROJECT = {"kinds.f90": KINDS, "scaling.f90": SCALING, "main.f90": MAIN}
