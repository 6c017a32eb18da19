! Lesson 6 of docs/tutorial: a matrix product, which does much arithmetic for each byte that it moves.
program matrices
  implicit none
  integer, parameter :: n = 256
  real, allocatable :: a(:, :), b(:, :), c(:, :)
  integer :: i, j, k
  allocate (a(n, n), b(n, n), c(n, n))
  a = 0.1; b = 1.0; c = 0.0

  !$omp target teams distribute parallel do collapse(2) map(to: a, b) map(tofrom: c)
  do j = 1, n
    do i = 1, n
      do k = 1, n
        c(i, j) = c(i, j) + a(i, k)*b(k, j)
      end do
    end do
  end do

  print '(a, f7.3)', 'c(n, n) =', c(n, n)
end program
