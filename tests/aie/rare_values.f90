! Ordinary values, with a few that send their tiles to the careful body. Each loop is run again on the CPU.
program rare_values
  use ieee_arithmetic
  implicit none
  integer, parameter :: n = 333, m = 70
  real :: a(n), b(n), x(n, m), got(n), want(n), s, p, t, lost, total, expected
  integer :: i, k

  a = [(1 + 0.37*mod(7*i, 13), i = 1, n)]
  b = nearest(a, -1.0)
  a(1:2) = 1
  b(1:2) = [nearest(1.0, -1.0), 1.0]
  a(150:153) = [3e-39, 2e-38, 1e-30, ieee_value(s, ieee_positive_inf)]
  b(150:153) = [1e-39, 1.9e-38, 3e-31, 2.0]
  x = reshape([(0.1 + 0.01*mod(i, 17), i = 1, n*m)], shape(x))
  x(200, 40) = 1e-41
  x(300, m) = 1e-35

  !$omp target teams distribute parallel do
  do i = 1, n
    got(i) = 0
    if (a(i) /= b(i)) got(i) = b(i)/(a(i) - b(i)) + 1e30*a(i)*b(i)*1e-20
  end do
  want = merge(b/(a - b) + 1e30*a*b*1e-20, 0.0, a /= b)
  call compare('quotients', 1e-6)

  ! A tile that is done again must not add its terms twice, nor start from what the first try carried.
  total = 0
  !$omp target teams distribute parallel do private(p) reduction(+: total)
  do i = 1, n
    p = 1
    do k = 1, m
      total = total + p
      p = p*x(i, k) + x(i, k)
    end do
    got(i) = p
  end do
  expected = 0
  want = 1
  do k = 1, m
    expected = expected + sum(want)
    want = want*x(:, k) + x(:, k)
  end do
  call compare('recurrences', 1e-6)
  if (.not. abs(total - expected) < 1e-5*expected) error stop 'the total'

  !$omp target teams distribute parallel do private(s, t, lost)
  do i = 1, n
    s = 0
    lost = 0
    do k = 1, m
      t = s + x(i, k)
      lost = lost + ((s - t) + x(i, k))
      s = t
    end do
    got(i) = lost
  end do
  do i = 1, n
    s = 0
    want(i) = 0
    do k = 1, m
      t = s + x(i, k)
      want(i) = want(i) + ((s - t) + x(i, k))
      s = t
    end do
  end do
  call compare('what the sums lost', 0.0)
  print '(a)', 'ok'
contains
  subroutine compare(what, tolerance)
    character(*) :: what
    real :: tolerance
    if (all(got == want .or. abs(got - want) <= tolerance*min(abs(want), huge(want)))) return
    error stop what
  end subroutine
end program
