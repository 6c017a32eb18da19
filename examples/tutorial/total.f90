! Lesson 4 of docs/tutorial: a million tenths, added on the NPU and then in order on the CPU.
program tenths
  implicit none
  integer, parameter :: n = 1000000
  real, allocatable :: x(:)
  real :: total
  integer :: i
  allocate (x(n))
  x = 0.1

  total = 0.0
  !$omp target teams distribute parallel do map(to: x) reduction(+: total)
  do i = 1, n
    total = total + x(i)
  end do
  print '(a, i7)', 'on the NPU:', nint(total)

  total = 0.0
  do i = 1, n
    total = total + x(i)
  end do
  print '(a, i7)', 'in order:  ', nint(total)
end program
