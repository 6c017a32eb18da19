! Lesson 2 of docs/tutorial: a loop that reads four arrays, on cores that have two streams in.
program streams
  implicit none
  integer, parameter :: n = 262144
  real, allocatable :: a(:), b(:), c(:), d(:), y(:)
  integer :: i
  allocate (a(n), b(n), c(n), d(n), y(n))
  a = 1.0; b = 2.0; c = 3.0; d = 4.0

  !$omp target teams distribute parallel do map(to: a, b, c, d) map(from: y)
  do i = 1, n
    y(i) = a(i)*b(i) + c(i)*d(i)
  end do

  print '(a, f5.1)', 'y(n) =', y(n)
end program
