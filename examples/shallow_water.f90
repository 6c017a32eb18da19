! A mound of water collapses in a square basin, on a staggered grid.    shallow_water [SIZE [STEPS]]
program shallow_water
  implicit none
  real, parameter :: g = 9.81, dt = 0.1  ! cells are one unit wide
  real, allocatable, dimension(:, :) :: h, next, u, v
  integer :: n, steps, step, i, j
  integer(8) :: started, ended, rate

  n = argument(1, 512)
  steps = argument(2, 20)
  ! u(i, j) lies between h(i, j) and h(i+1, j), and v likewise. Both stay 0 at the walls.
  allocate (u(0:n+1, 0:n+1), v(0:n+1, 0:n+1), source=0.0)
  allocate (h(0:n+1, 0:n+1), next(0:n+1, 0:n+1), source=1.0)
  do concurrent (i = 1:n, j = 1:n)
    h(i, j) = 1.0 + 0.2*max(0.0, 1.0 - 40.0*((real(i)/n - 0.4)**2 + (real(j)/n - 0.6)**2))**2
  end do

  !$omp target data map(tofrom: h, next, u, v)
  call system_clock(started, rate)
  do step = 1, steps
    if (mod(step, 2) == 1) call advance(n, h, next, u, v)
    if (mod(step, 2) == 0) call advance(n, next, h, u, v)
  end do
  call system_clock(ended)
  !$omp end target data
  if (mod(steps, 2) == 1) h = next

  print '(a, es16.8)', 'volume ', sum(real(h(1:n, 1:n), 8))/n/n
  print '(a, es16.8)', 'speed  ', sqrt(sum(real(u, 8)**2 + real(v, 8)**2))/n
  print '(a, es16.8)', 'seconds', real(ended - started)/rate
contains
  subroutine advance(n, h, next, u, v)
    integer, intent(in) :: n
    real, intent(in) :: h(0:n+1, 0:n+1)
    real, intent(inout), dimension(0:n+1, 0:n+1) :: next, u, v
    integer :: i, j
    !$omp target teams distribute parallel do
    do j = 1, n
      do i = 1, n
        u(i, j) = u(i, j) - merge(g*dt, 0.0, i < n)*(h(i+1, j) - h(i, j))
        v(i, j) = v(i, j) - merge(g*dt, 0.0, j < n)*(h(i, j+1) - h(i, j))
      end do
    end do
    !$omp target teams distribute parallel do
    do j = 1, n
      do i = 1, n
        next(i, j) = h(i, j) - 0.5*dt*(u(i, j)*(h(i+1, j) + h(i, j)) - u(i-1, j)*(h(i, j) + h(i-1, j)) &
                                       + v(i, j)*(h(i, j+1) + h(i, j)) - v(i, j-1)*(h(i, j) + h(i, j-1)))
      end do
    end do
  end subroutine

  integer function argument(number, default)
    integer, intent(in) :: number, default
    character(20) :: text
    integer :: status
    argument = default
    if (number > command_argument_count()) return
    call get_command_argument(number, text)
    read (text, *, iostat=status) argument
    if (status /= 0 .or. argument < 1) error stop 'usage: shallow_water [SIZE [STEPS]]'
  end function
end program
