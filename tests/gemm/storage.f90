! Operands in unusual places. The values are small whole numbers, so every result is exact, even in bf16.
program storage
  implicit none
  integer, parameter :: m = 45, n = 70, l = 37
  real, allocatable :: x(:, :), y(:, :), z(:, :), wanted(:, :), d(:, :)
  real(8), allocatable :: wide(:, :)
  integer :: i, order(l), keep(m, n)
  x = reshape([(mod(7*i, 11) - 5, i = 1, 200*200)], [200, 200])
  y = reshape([(mod(5*i, 13) - 6, i = 1, 200*200)], [200, 200])

  z = x; wanted = x
  !$omp target data map(x, y, z)
  call sections(x(1:2*m:2, 3:3*l:3), y(l:1:-1, 5:n + 4), z(2:3*m:3, n:1:-1))
  !$omp end target data
  wanted(2:3*m:3, n:1:-1) = matmul(x(1:2*m:2, 3:3*l:3), y(l:1:-1, 5:n + 4))
  if (any(z /= wanted)) error stop 'sections'

  z = x; wanted = x
  call trailing(200, l, z)
  wanted(l + 1:, l + 1:) = x(l + 1:, l + 1:) - matmul(x(l + 1:, :l), x(:l, l + 1:))
  if (any(z /= wanted)) error stop 'trailing update'

  order = [(mod(17*i, 200) + 1, i = 1, l)]
  keep = reshape([(mod(i, 3), i = 1, m*n)], [m, n])
  d = y(:n, :m)
  z = x(:m, :n)
  call gathered(m, n, l, x, y, order, d, z)
  if (any(z /= matmul(x(:m, order), y(:l, :n)) + transpose(d) + spread(x(m:1:-1, 1), 2, n))) error stop 'gathered'

  allocate (wide(m, n))
  call demoted(m, n, l, dble(x(:m, :l)), dble(y(:l, :n)), keep, wide)
  if (any(wide /= merge(matmul(x(:m, :l), y(:l, :n)), -1.0, keep > 0))) error stop 'demoted'
  print '(a)', 'ok'
contains
  subroutine sections(a, b, c)
    real :: a(:, :), b(:, :), c(:, :)
    integer :: i, j, k
    !$omp target teams distribute parallel do collapse(2)
    do j = 1, size(c, 2)
      do i = 1, size(c, 1)
        c(i, j) = 0
        do k = 1, size(a, 2)
          c(i, j) = c(i, j) + a(i, k)*b(k, j)
        end do
      end do
    end do
  end subroutine

  ! All three are parts of one array, as in a blocked LU factorisation.
  subroutine trailing(n, l, a)
    integer :: n, l, i, j, k
    real :: a(n, n), acc
    !$omp target teams distribute parallel do collapse(2) private(acc)
    do j = l + 1, n
      do i = l + 1, n
        acc = a(i, j)
        do k = 1, l
          acc = acc - a(i, k)*a(k, j)
        end do
        a(i, j) = acc
      end do
    end do
  end subroutine

  subroutine gathered(m, n, l, a, b, order, d, c)
    integer :: m, n, l, order(l), i, j, k
    real :: a(200, 200), b(200, 200), d(n, m), c(m, n), acc
    !$omp target teams distribute parallel do collapse(2) private(acc)
    do j = 1, n
      do i = 1, m
        acc = 0
        do k = 1, l
          acc = acc + a(i, order(k))*b(k, j)
        end do
        c(i, j) = acc + d(j, i) + a(m + 1 - i, 1)
      end do
    end do
  end subroutine

  subroutine demoted(m, n, l, a, b, keep, c)
    integer :: m, n, l, keep(m, n), i, j, k
    real(8) :: a(m, l), b(l, n), c(m, n), acc
    !$omp target teams distribute parallel do collapse(2) private(acc)
    do j = 1, n
      do i = 1, m
        acc = 0
        do k = 1, l
          acc = acc + a(i, k)*b(k, j)
        end do
        c(i, j) = merge(acc, -1d0, keep(i, j) > 0)
      end do
    end do
  end subroutine
end program
