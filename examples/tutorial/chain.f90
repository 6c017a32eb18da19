! Smooths a grid as many times as the input says.
program chain
  implicit none
  integer, parameter :: n = 700
  real :: u(0:n+1, 0:n+1), v(n, n)
  integer :: i, j, step, steps

  read *, steps
  u = 1.0
  u(n/2, n/2) = 9.0
  !$omp target data map(tofrom: u) map(alloc: v)
  do step = 1, steps
    !$omp target teams distribute parallel do collapse(2)
    do j = 1, n
      do i = 1, n
        v(i, j) = 0.25*(u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1))
      end do
    end do
    !$omp target teams distribute parallel do collapse(2)
    do j = 1, n
      do i = 1, n
        u(i, j) = v(i, j)
      end do
    end do
  end do
  !$omp end target data
  print '(a, f6.3)', 'peak', maxval(u)
end program
