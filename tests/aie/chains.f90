! Time loops of several kinds, each checked against the same loops on the host:  chains KIND SIDE STEPS
program chains
  implicit none
  integer, allocatable, target :: a(:, :), b(:, :), c(:, :), wanted_a(:, :), wanted_b(:, :), wanted_c(:, :)
  integer :: n, steps, total, wanted_total
  character(12) :: kind
  logical :: on_device

  read *, kind, n, steps
  on_device = .false.
  call simulate()
  call move_alloc(a, wanted_a)
  call move_alloc(b, wanted_b)
  call move_alloc(c, wanted_c)
  wanted_total = total
  on_device = .true.
  call simulate()
  if (any(a /= wanted_a) .or. any(b /= wanted_b) .or. any(c /= wanted_c) .or. total /= wanted_total) error stop 'wrong'
  print '(a)', 'ok'
contains
  subroutine simulate()
    integer, pointer, contiguous :: now(:, :), next(:, :), spare(:, :)
    integer :: step, side, i, j
    allocate (a(0:n+1, 0:n+1))
    do concurrent (i = 0:n+1, j = 0:n+1)
      a(i, j) = mod(7*i + 13*j, 31)
    end do
    b = a + 1
    c = a + 2
    now => a
    next => b
    total = 0
    !$omp target data map(tofrom: a, b, c) if(on_device)
    side = n
    do step = 1, steps
      select case (kind)
      case ('copying')
        call smooth(a, b, step)
        call copy(b, a)
      case ('swapping')
        call smooth(now, next, step)
        spare => now
        now => next
        next => spare
      case ('periodic')
        call wrap(a)
        call smooth(a, b, step)
        call copy(b, a)
      case ('summing')
        call smooth(a, b, step)
        call copy(b, a)
        call add_up(c)
      case ('converging')
        call smooth(a, b, step)
        call add_up(b)
        call copy(b, a)
      case ('looking back')
        call smooth(a, b, step)
        call add_up(b)
        if (step == 3) call add_up(a)
        if (step == 5) then
          !$omp target update from(a(:, 2)) if(on_device)
          total = total + a(3, 2)
        end if
        if (step == steps) exit
        call copy(b, a)
      case ('filling')
        call fill(c, step)
        call add_up(c)
      case ('shrinking')
        n = n - 1
        call smooth(a, b, step)
      case ('peeking')
        call smooth(a, b, step)
        call copy(b, a)
        !$omp target update from(a(:, 2)) if(on_device)
        total = total + a(3, 2)
        a(:, 2) = a(:, 2) + 1
        !$omp target update to(a(:, 2)) if(on_device)
      end select
    end do
    n = side
    !$omp end target data
  end subroutine

  subroutine smooth(old, new, step)
    integer :: old(0:n+1, 0:n+1), new(0:n+1, 0:n+1), step, i, j
    !$omp target teams loop collapse(2) if(target: on_device)
    do j = 1, n
      do i = 1, n
        new(i, j) = iand(old(i-1, j) + old(i+1, j) + old(i, j-1) - old(i, j+1) + step + i, 1023)
      end do
    end do
  end subroutine

  ! Its arrays have other bounds than the rest know them by.
  subroutine copy(from, to)
    integer :: from(n+2, n+2), to(n+2, n+2), i, j
    !$omp target teams loop collapse(2) if(target: on_device)
    do j = 2, n + 1
      do i = 2, n + 1
        to(i, j) = from(i, j)
      end do
    end do
  end subroutine

  ! Its loops share a region.
  subroutine wrap(field)
    integer :: field(0:n+1, 0:n+1), i, j
    !$omp target teams if(target: on_device)
    !$omp loop
    do j = 1, n
      field(0, j) = field(n, j)
      field(n+1, j) = field(1, j)
    end do
    !$omp loop
    do i = 1, n
      field(i, 0) = field(i, n)
      field(i, n+1) = field(i, 1)
    end do
    !$omp end target teams
  end subroutine

  ! No subscript of it is one that add_up has.
  subroutine fill(field, step)
    integer :: field(0:n+1, n+1:2*n+2), step, i, j
    !$omp target teams loop collapse(2) if(target: on_device)
    do j = n + 1, 2*n + 2
      do i = 0, n + 1
        field(i, j) = step + i
      end do
    end do
  end subroutine

  subroutine add_up(field)
    integer :: field(0:n+1, 0:n+1), i, j
    !$omp target teams loop collapse(2) reduction(+: total) if(target: on_device)
    do j = 1, n
      do i = 1, n
        total = total + field(i, j)
      end do
    end do
  end subroutine
end program
