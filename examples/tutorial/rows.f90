! Lesson 4 of docs/tutorial: a sum for each row of a table.
program rows
  implicit none
  integer, parameter :: m = 4096, n = 64
  real, allocatable :: a(:, :)
  real :: sums(m)
  integer :: i, j
  allocate (a(m, n))
  a = 0.5
  sums = 0.0

  !$omp target teams distribute parallel do map(to: a) map(tofrom: sums)
  do i = 1, m
    do j = 1, n
      sums(i) = sums(i) + a(i, j)
    end do
  end do

  print '(a, f5.1)', 'sums(m) =', sums(m)
end program
