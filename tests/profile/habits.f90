! A time loop with one of several habits that make it slow, as the input says.
module steps
  implicit none
contains
  subroutine smooth(n, from, to)
    integer :: n, i, from(0:n + 1), to(0:n + 1)
    !$omp target teams distribute parallel do
    do i = 1, n
      to(i) = from(i - 1) - from(i + 1)
    end do
  end subroutine

  integer function peak(n, field)
    integer :: n, i, field(0:n + 1)
    peak = 0
    !$omp target teams distribute parallel do reduction(max: peak)
    do i = 1, n
      peak = max(peak, field(i))
    end do
  end function

  subroutine accumulate(n, field)
    integer :: n, i, field(0:n + 1)
    !$omp target
    do i = 1, n
      field(i) = ieor(field(i), field(i - 1))
    end do
    !$omp end target
  end subroutine
end module

program habits
  use steps
  implicit none
  integer, parameter :: n = 20000
  integer :: u(0:n + 1), v(0:n + 1), spare(n), step, top
  character(20) :: habit
  real :: now

  read *, habit
  u = 0
  v = 0
  spare = 0
  u(100) = 1
  if (habit == 'maps' .or. habit == 'changes' .or. habit == 'sizes') then
    do step = 1, merge(12, 4, habit == 'sizes')
      if (habit == 'changes') u(1) = step
      call smooth(merge(100*step, n, habit == 'sizes'), u, v)
    end do
    stop
  end if
  !$omp target data map(tofrom: u) map(to: v, spare)
  do step = 1, 4
    call smooth(n, u, v)
    call smooth(n, v, u)
    !$omp target update from(u) if(habit == 'update')
    !$omp target update to(spare) if(habit == 'needless')
    if (habit == 'clock') call cpu_time(now)
    if (habit == 'reduction') top = peak(n, u)
    if (habit == 'cpu') call accumulate(n, u)
    if (habit /= 'region') cycle
    !$omp target
    top = n
    v(1:top) = u(1:top)
    !$omp end target
  end do
  !$omp end target data
end program
