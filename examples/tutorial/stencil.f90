! Lesson 3 of docs/tutorial: each point becomes the mean of its four neighbours.
program stencil
  implicit none
  integer, parameter :: n = 512
  real, allocatable :: u(:, :), v(:, :)
  integer :: i, j
  allocate (u(0:n + 1, 0:n + 1), v(n, n))
  u = 0.0
  u(100, 100) = 8.0

  !$omp target teams distribute parallel do collapse(2) map(to: u) map(from: v)
  do j = 1, n
    do i = 1, n
      v(i, j) = 0.25*(u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1))
    end do
  end do

  print '(3f5.1)', v(99:101, 99:101)
end program
