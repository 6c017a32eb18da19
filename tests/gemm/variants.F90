! Matrix products as people write them, each against sums in real(8). The arguments are extents, three at a time.
! With BF16 defined, the reference rounds its operands likewise.
module products
  implicit none
contains
  subroutine plain(m, n, l, a, b, c)
    integer :: m, n, l, i, j, k
    real :: a(m, l), b(l, n), c(m, n), acc
    !$omp target teams distribute parallel do collapse(2) private(acc)
    do i = 1, m
      do j = 1, n
        acc = 0
        do k = 1, l
          acc = acc + b(k, j)*a(i, k)
        end do
        c(i, j) = acc
      end do
    end do
  end subroutine

  subroutine in_place(m, n, l, a, b, c)
    integer :: m, n, l, i, j, k
    real :: a(m, l), b(l, n), c(m, n)
    !$omp target teams distribute parallel do
    do j = 1, n
      do k = 1, l
        do i = 1, m
          c(i, j) = c(i, j) - a(i, k)*b(k, j)
        end do
      end do
    end do
  end subroutine

  ! As the reference BLAS has it, on the inside of arrays with other bounds.
  subroutine blas(m, n, l, alpha, a, b, beta, c)
    integer :: m, n, l, i, j, k
    real :: alpha, beta, a(-1:m + 1, 0:l), b(0:l + 3, n), c(0:m + 1, 0:n + 1), temp
    !$omp target teams distribute parallel do private(temp)
    do j = 1, n
      do i = 1, m
        c(i, j) = beta*c(i, j)
      end do
      do k = 1, l
        temp = alpha*b(k, j)
        do i = 1, m
          c(i, j) = c(i, j) + temp*a(i, k)
        end do
      end do
    end do
  end subroutine

  subroutine transposed(m, n, l, alpha, at, bt, beta, c)
    integer :: m, n, l, i, j, k
    real :: alpha, beta, at(l, m), bt(n, l), c(m, n), acc
    !$omp target teams distribute parallel do collapse(2) private(acc)
    do j = 1, n
      do i = 1, m
        acc = 0
        do k = 1, l
          acc = acc + at(k, i)*bt(j, k)
        end do
        c(i, j) = alpha*acc + beta*c(i, j)
      end do
    end do
  end subroutine

  subroutine layer(m, n, l, at, b, u, v, c)
    integer :: m, n, l, i, j, k
    real :: at(l, m), b(l, n), u(m), v(n), c(m, n), acc
    !$omp target teams distribute parallel do collapse(2) private(acc)
    do j = 1, n
      do i = 1, m
        acc = u(i)
        do k = 1, l
          acc = acc + 0.5*at(k, i)*b(k, j)
        end do
        c(i, j) = max(acc + v(j), 0.0) + real(i - 2*j)/1024
      end do
    end do
  end subroutine

  ! DMA cannot walk k backwards, nor store under a condition, so the host stages these.
  subroutine flat_backwards(m, n, l, a, b, c)
    integer :: m, n, l, i, j, k
    real :: a(m*l), b(l*n), c(m, n), acc
    !$omp target teams distribute parallel do collapse(2) private(acc)
    do j = 1, n
      do i = 1, m
        acc = 0
        do k = l, 1, -1
          acc = acc + a(i + (k - 1)*m)*b(k + (j - 1)*l)
        end do
        if (i >= j) c(i, j) = acc
      end do
    end do
  end subroutine
end module

program variants
  use, intrinsic :: ieee_arithmetic
  use products
  implicit none
  integer :: extents(3), first, n
  character(16) :: word
  do first = 1, command_argument_count(), 3
    do n = 1, 3
      call get_command_argument(first + n - 1, word)
      read (word, *) extents(n)
    end do
    call trial(extents(1), extents(2), extents(3))
  end do
  print '(a)', 'ok'
contains
  subroutine trial(m, n, l)
    integer :: m, n, l, i, j
    real :: a(m, l), b(l, n), start(m, n), c(m, n), u(m), v(n)
    real :: wide_a(-1:m + 1, 0:l), wide_b(0:l + 3, n), wide_c(0:m + 1, 0:n + 1)
    real(8) :: sums(m, n), sizes(m, n), place(m, n)
    a = reshape([(sin(0.83*i), i = 1, m*l)], [m, l])
    b = reshape([(0.3 + cos(0.47*i), i = 1, l*n)], [l, n])
    start = reshape([(cos(0.11*i), i = 1, m*n)], [m, n])
    u = [(sin(0.3*i), i = 1, m)]
    v = [(cos(0.7*j), j = 1, n)]
    place = reshape([(((i - 2*j)/1024d0, i = 1, m), j = 1, n)], [m, n])
    sums = matmul(operand(a), operand(b))
    sizes = matmul(abs(operand(a)), abs(operand(b)))

    c = start
    call plain(m, n, l, a, b, c)
    call compare('plain', c, sums, sizes)
    c = start
    call in_place(m, n, l, a, b, c)
    call compare('in place', c, start - sums, sizes + 1)

    wide_a = ieee_value(0.0, ieee_quiet_nan)
    wide_b = ieee_value(0.0, ieee_quiet_nan)
    wide_c = 555
    wide_a(1:m, 1:l) = a
    wide_b(1:l, :) = b
    wide_c(1:m, 1:n) = start
    call blas(m, n, l, -1.75, wide_a, wide_b, 0.625, wide_c)
    call compare('blas', wide_c(1:m, 1:n), 0.625d0*start - 1.75d0*sums, 2*sizes + 1)
    wide_c(1:m, 1:n) = 555
    if (any(wide_c /= 555)) error stop 'blas wrote past an edge'

    c = start
    call transposed(m, n, l, 1.25, transpose(a), transpose(b), -0.5, c)
    call compare('transposed', c, 1.25d0*sums - 0.5d0*start, 2*sizes + 1)
    call layer(m, n, l, transpose(a), b, u, v, c)
    call compare('layer', c, max(sums/2 + spread(u, 2, n) + spread(v, 1, m), 0d0) + place, sizes + 2 + abs(place))
    c = start
    call flat_backwards(m, n, l, a, b, c)
    call compare('flat', c, merge(sums, dble(start), reshape([((i >= j, i = 1, m), j = 1, n)], [m, n])), sizes)
  end subroutine

  elemental real(8) function operand(x)
    real, intent(in) :: x
#ifdef BF16
    integer :: bits
    bits = transfer(x, 0)
    operand = transfer(iand(bits + 32767 + ibits(bits, 16, 1), -65536), 0.0)
#else
    operand = x
#endif
  end function

  subroutine compare(name, got, wanted, sizes)
    character(*) :: name
    real :: got(:, :)
    real(8) :: wanted(:, :), sizes(:, :)
    if (all(abs(got - wanted) <= 4*epsilon(1.0)*sizes)) return
    print *, name, shape(got), findloc(abs(got - wanted) <= 4*epsilon(1.0)*sizes, .false.)
    error stop 'wrong product'
  end subroutine
end program
