program arrays
  implicit none
  real, parameter :: weights(-1:1) = [0.25, 0.5, 0.25], turn(2, 2) = reshape([0., 1., -1., 0.5], [2, 2])
  integer, parameter :: squares(*) = [1, 4, (/9, 16/), 25], ones(3) = 1
  real :: x(0:19, 6), y(20, 6), v(3), m(3, 3), r(6), wide(40)
  real, allocatable :: z(:, :)
  integer :: i, j, order(3), counts(6)
  x = reshape([(real(mod(7*i, 23)) - 9, i = 1, 120)], [20, 6])
  y = 1; order = [3, 1, 2]; wide = [(i, i = 1, 40)]
  allocate (z(-2:17, 2:7), source=x)

  !$omp target
  y = 2*x + z(17:-2:-1, :)*x(3, 3)
  print *, y
  !$omp target
  z = z/z(0, 3) + y
  print *, z
  !$omp target
  where (x > 0) y = x
  print *, y
  !$omp target
  where (x > 5)
    x = -x
    where (y > 8) y = x + 1
  elsewhere (x < -5)
    y = 0
  elsewhere
    y = 0.5
  end where
  print *, x, y

  z = anint(z/8)  ! so that the order of a sum does not matter
  !$omp target
  do j = 1, 6
    v = x(1:3, j)
    v = v(3:1:-1) + v(order)*[1.0, real(j), v(1)]
    m = spread(v, 2, 3) - transpose(reshape(z(1:9, j + 1), [3, 3]))
    m = matmul(m, m)
    v(2:3) = matmul(turn, v(1:2))
    y(1:3, j) = matmul(v, m) + sum(m, dim=2) + maxval(m, 1)
    y(order + 3, j) = v
    y(7, j) = dot_product(weights, x(j:j + 2, j)) + weights(mod(j, 3) - 1) + squares(min(j, 5)) + sum(ones)
    y(8:, j) = y(8:, j)/y(9, j) + [(i*j, i = 8, size(y, 1))]
    y(20 - j:, j) = [(i, i = 0, j)]
    wide(2:) = wide(:39) + j
  end do
  print *, y, wide

  !$omp target
  do j = 1, 6
    r(j) = sum(x(:, j), x(:, j) > 0) + product(x(:2, j)) + minval(z(::j, j + 1)) + maxval(x(:, :j))
    counts(j) = count(z(:, 2:j) > 1) + minval(order(:j - 3)) / 2 + sum(iany(int(x(:, :j)), 2))
    if (any(x(:, j) > 4) .and. .not. all(x(:, j) < 5)) counts(j) = -counts(j)
    y(1:2, j) = [maxval(x(1:j - 3, 1)), minval(x(:, j), mask=x(:, j) > 99)]
    y(3:8, j) = [lbound(z), ubound(z(:, 3:j)), shape(x(::3, j:2))]
    y(9, j) = size(z(j:2, :)) + lbound(x, 1) + ubound(x(j:1, 1), 1) + lbound(x + 1, dim=1) + lbound((z), 1)
  end do
  print *, r, counts, y
end program
