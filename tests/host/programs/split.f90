! Each loop's results are compared with those of the same text on the host. A mark says whether it splits, runs
! whole on one side or the other, or is never given to the CPU.
program split
  implicit none
  integer, parameter :: n = 1003, m = 37
  real :: x(n), y(n), pair(n, 2), grid(-1:m, m), old(-1:m, m), wide(2*n), total, least
  complex :: z(n)
  integer, allocatable :: counts(:)
  integer :: i, j, bits, scale
  integer(8) :: k
  logical :: all_small, even

  x = [(mod(7*i, 23), i = 1, n)]
  y = 1
  scale = 2
  !$omp target data map(to: x, scale) map(tofrom: y)
  scale = 5
  !$omp target teams distribute parallel do default(none) shared(x, y, scale) map(scale)
  do i = 2, n  ! splits
    y(i) = y(i) + scale*x(i - 1)
  end do
  if (any(y /= 1)) error stop 'the host copy changed'
  !$omp end target data
  if (y(1) /= 1 .or. any(y(2:) /= 1 + 2*x(:n-1))) error stop 'mapped scalar'

  y = 0
  !$omp target parallel do
  backwards: do k = n - 1, 3, -3  ! splits
    y(k) = k
    pair(k, 1) = x(k)
    z(k) = cmplx(x(k), 1.0)
  end do backwards
  if (any(y /= [(merge(i, 0, mod(i, 3) == 0), i = 1, n)]) .or. any(pair(3::3, 1) /= x(3::3))) error stop 'step'
  if (any(z(3::3) /= cmplx(x(3::3), 1.0))) error stop 'complex'

  allocate (counts(0:n-1))
  total = 100
  least = 50
  bits = 5
  all_small = .true.
  even = .true.
  !$omp target teams distribute parallel do reduction(+: total) reduction(min: least) reduction(ieor: bits) &
  !$omp reduction(.and.: all_small) reduction(.eqv.: even)
  do i = 1, n  ! splits
    total = total + x(i)
    least = min(least, x(i) + i)
    bits = ieor(bits, i)
    all_small = all_small .and. i < n
    even = even .eqv. i > 3
    counts(i - 1) = i
  end do
  if (total /= 100 + sum(x) .or. least /= minval(x + counts) .or. bits /= ieor(5, iparity(counts))) error stop 'sums'
  if (all_small .or. even) error stop 'logicals'

  old = reshape([(i, i = 1, size(old))], shape(old))
  grid = -1
  total = 0
  !$omp target map(tofrom: total)
  old(0, 1) = 500
  !$omp parallel
  !$omp do collapse(2) reduction(+: total)
  do j = 1, m  ! splits
    do i = 0, m - 1
      grid(i, j) = old(i - 1, j) + old(i + 1, j)
      total = total + old(i, j)
    end do
  end do
  !$omp end parallel
  grid(m, 1) = grid(1, 1)
  !$omp parallel do
  do i = -1, m  ! whole
    do j = 1, m
      old(i, j) = grid(i, j)
    end do
  end do
  !$omp end target
  if (old(m, 1) /= 504 .or. any(old /= grid) .or. any(grid(-1, :) /= -1)) error stop 'block'
  if (grid(5, m) /= 2*((m + 2)*(m - 1) + 7) .or. total /= 498 + m*m*(size(old) + 1)/2) error stop 'collapse'

  ! These change what their own DO statements were worked out from.
  y = 0
  scale = n
  !$omp target
  i = 2
  do j = 1, scale  ! never
    scale = j + 1
    y(j) = y(j) + scale
  end do
  do i = i, n  ! never
    y(i) = y(i) - i
  end do
  !$omp end target
  if (y(1) /= 2 .or. any(y(2:) /= 1)) error stop 'changed limits'

  wide = 0
  call double(x, wide(::2), pair)
  if (any(wide(::2) /= 2*x) .or. any(wide(2::2) /= 0) .or. any(pair(:, 2) /= -pair(:, 1))) error stop 'strided'
  call double(x(:1), y(:1), pair(:1, :))
  call double(x(:0), y(:0), pair(:0, :))
  if (y(1) /= 2*x(1)) error stop 'short'
  print '(a)', 'ok'
contains
  subroutine double(from, to, both)
    real, intent(in), contiguous :: from(:)
    real, intent(inout) :: to(0:), both(:, :)
    integer :: i
    !$omp target teams loop
    do i = 1, size(from)  ! splits
      to(i - 1) = 2*from(i)
      both(i, 1) = i
      both(i, 2) = -i
    end do
  end subroutine
end program
