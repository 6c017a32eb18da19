! Heat spreads from a hot disc through a plate whose edges are kept cold.
program heat
  implicit none
  integer, parameter :: n = 256, steps = 100
  real, parameter :: rate = 0.24
  real :: u(0:n+1, 0:n+1), next(n, n), total, hottest
  integer :: i, j, step

  u = 0.0
  do concurrent (i = 1:n, j = 1:n, (i - n/2)**2 + (j - n/2)**2 < 12**2)
    u(i, j) = 100.0
  end do
  print '(a, f9.1, a, f6.1)', 'before: total heat', sum(u), ', hottest', maxval(u)

  !$omp target data map(tofrom: u) map(alloc: next)
  do step = 1, steps
    !$omp target teams distribute parallel do collapse(2)
    do j = 1, n
      do i = 1, n
        next(i, j) = u(i, j) + rate*(u(i-1, j) + u(i+1, j) + u(i, j-1) + u(i, j+1) - 4.0*u(i, j))
      end do
    end do
    !$omp target teams distribute parallel do collapse(2)
    do j = 1, n
      do i = 1, n
        u(i, j) = next(i, j)
      end do
    end do
  end do

  total = 0.0
  hottest = 0.0
  !$omp target teams distribute parallel do collapse(2) reduction(+: total) reduction(max: hottest)
  do j = 1, n
    do i = 1, n
      total = total + u(i, j)
      hottest = max(hottest, u(i, j))
    end do
  end do
  !$omp end target data

  print '(a, f9.1, a, f6.1)', 'after:  total heat', total, ', hottest', hottest
  call draw(u(n/2-24:n/2+24:1, n/2-24:n/2+24:2))
contains
  subroutine draw(plate)
    real, intent(in) :: plate(:, :)
    character(*), parameter :: shades = ' .:-=+*#%@'
    integer :: row, column, shade(size(plate, 1))
    do row = 1, size(plate, 2)
      shade = 1 + nint(9*plate(:, row)/hottest)
      print '(*(a))', (shades(shade(column):shade(column)), column = 1, size(shade))
    end do
  end subroutine
end program
