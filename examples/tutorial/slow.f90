! Smooths a grid 20 times, and prints its peak as often as the input says.
program slow
  implicit none
  integer, parameter :: n = 700, steps = 20
  real :: u(0:n+1, 0:n+1), v(n, n)
  integer :: i, j, step, every

  read *, every
  u = 1.0
  u(n/2, n/2) = 99.0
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
    if (mod(step, every) == 0) then
      print '(a, i3, a, f6.3)', 'step', step, ', peak', maxval(u)
    end if
  end do
end program
