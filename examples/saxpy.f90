! y = alpha*x + y on the NPU. saxpy_design/ does the same on one core, written directly against the AIE API:
!   fortlift compare examples/saxpy.f90 --against examples/saxpy_design
program saxpy
  implicit none
  integer, parameter :: n = 262144
  real, parameter :: alpha = 2.5
  real, allocatable :: x(:), y(:)
  integer :: i

  allocate (x(n), y(n))
  do i = 1, n
    x(i) = sin(0.001*i)
    y(i) = cos(0.002*i)
  end do

  !$omp target teams distribute parallel do map(to: x) map(tofrom: y)
  do i = 1, n
    y(i) = alpha*x(i) + y(i)
  end do

  print '(a, f9.6)', 'y(n) =', y(n)
end program
