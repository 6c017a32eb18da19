! A wind carries a cloud across a square, by Lax-Wendroff differences.    advection [SIZE [STEPS]]
program advection
  implicit none
  real, parameter :: cx = 0.3, cy = 0.2  ! the wind, in cells for each step
  real, allocatable :: q(:, :), next(:, :)
  integer :: n, steps, step, i, j
  integer(8) :: started, ended, rate

  n = argument(1, 512)
  steps = argument(2, 20)
  allocate (q(0:n+1, 0:n+1), next(0:n+1, 0:n+1), source=0.0)
  do concurrent (i = 1:n, j = 1:n)
    q(i, j) = max(0.0, 1.0 - 40.0*((real(i)/n - 0.3)**2 + (real(j)/n - 0.3)**2))**2
  end do

  !$omp target data map(tofrom: q) map(to: next)
  call system_clock(started, rate)
  do step = 1, steps
    if (mod(step, 2) == 1) call advect(n, q, next)
    if (mod(step, 2) == 0) call advect(n, next, q)
  end do
  call system_clock(ended)
  !$omp target update from(next) if(mod(steps, 2) == 1)
  !$omp end target data
  if (mod(steps, 2) == 1) q = next

  print '(a, es16.8)', 'mass   ', sum(real(q, 8))/n/n
  print '(a, es16.8)', 'centre ', sum([(i*sum(real(q(i, :), 8)), i = 1, n)])/sum(real(q, 8))
  print '(a, es16.8)', 'seconds', real(ended - started)/rate
contains
  subroutine advect(n, q, next)
    integer, intent(in) :: n
    real, intent(in) :: q(0:n+1, 0:n+1)
    real, intent(inout) :: next(0:n+1, 0:n+1)
    integer :: i, j
    !$omp target teams distribute parallel do
    do j = 1, n
      do i = 1, n
        next(i, j) = (1.0 - cx**2 - cy**2)*q(i, j) &
                     + 0.5*cx*(cx + 1.0)*q(i-1, j) + 0.5*cx*(cx - 1.0)*q(i+1, j) &
                     + 0.5*cy*(cy + 1.0)*q(i, j-1) + 0.5*cy*(cy - 1.0)*q(i, j+1) &
                     + 0.25*cx*cy*(q(i+1, j+1) - q(i-1, j+1) - q(i+1, j-1) + q(i-1, j-1))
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
    if (status /= 0 .or. argument < 1) error stop 'usage: advection [SIZE [STEPS]]'
  end function
end program
