! A mark says whether a loop is fused into the one before.
program fusion
  implicit none
  integer, parameter :: n = 101
  real :: a(n, 4), b(n, 4), c(n, 4), line(n + 1), t, total
  integer :: i, j, k

  a = reshape([(i, i = 1, 4*n)], shape(a))
  total = 0
  !$omp target teams map(tofrom: total) reduction(+: total)
  !$omp distribute parallel do private(t)
  do j = 1, 4  ! first
    do i = 1, n
      t = a(i, j) + 1
      b(i, j) = t*2
    end do
  end do
  !$omp distribute parallel do private(t)
  do i = 1, 4  ! fused
    do k = 1, n
      t = b(k, i)
      c(k, i) = t - a(k, i)
    end do
  end do
  !$omp distribute parallel do reduction(+: total)
  do j = 1, 4  ! fused
    do i = 1, n
      total = total + c(i, j)
    end do
  end do
  ! Together these would have a parallel outer loop, and a dependence along the inner one.
  !$omp distribute parallel do
  do j = 1, 4  ! first
    do i = 1, n - 1
      a(i, j) = 0
    end do
  end do
  !$omp distribute parallel do
  do j = 1, 4  ! first
    do i = 1, n - 1
      b(i, j) = a(i + 1, j)
    end do
  end do
  !$omp end target teams
  if (any(c /= reshape([(i + 2, i = 1, 4*n)], shape(c))) .or. total /= sum(c)) error stop 'fused'
  if (any(b(:n-2, :) /= 0) .or. any(b(n - 1, :) /= a(n, :))) error stop 'refused'

  line = 7
  call fill_and_copy(a, b, c)
  !$omp target data map(line)
  call fill_and_copy(line, line(2), c)
  !$omp end target data
  if (any(c(:n-1, 1) /= [(i + 1, i = 1, n - 1)]) .or. c(n, 1) /= 7) error stop 'overlapping'
  print '(a)', 'ok'
contains
  subroutine fill_and_copy(filled, from, to)
    real, target :: filled(n), from(n), to(n)
    integer :: i
    !$omp target
    !$omp parallel do
    do i = 1, n  ! first
      filled(i) = i
    end do
    !$omp parallel
    !$omp do
    do i = 1, n  ! fused
      to(i) = from(i)
    end do
    !$omp end parallel
    !$omp end target
  end subroutine
end program
