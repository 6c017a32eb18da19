! Lesson 5 of docs/tutorial: a loop whose iterations depend on each other, and one whose iterations do not.
program smooth
  implicit none
  integer, parameter :: n = 7
  real :: u(n), v(n)
  integer :: i

  u = [0, 0, 0, 8, 0, 0, 0]
  !$omp target map(tofrom: u)
  do i = 2, n - 1
    u(i) = 0.5*(u(i - 1) + u(i + 1))
  end do
  !$omp end target
  print '(a, 7f5.1)', 'in place:  ', u

  u = [0, 0, 0, 8, 0, 0, 0]
  v = u
  !$omp target map(to: u) map(tofrom: v)
  do i = 2, n - 1
    v(i) = 0.5*(u(i - 1) + u(i + 1))
  end do
  !$omp end target
  print '(a, 7f5.1)', 'two arrays:', v
end program
