program intrinsics
  use, intrinsic :: ieee_arithmetic, only: ieee_is_nan, ieee_is_finite
  implicit none
  integer, parameter :: n = 9
  real :: x(n) = [-2.5, -1.5, -0.3, 0.0, 0.5, 1.5, 2.49, 7.0, -6.0], f(12, n)
  real(8) :: d(6, n)
  integer :: k(n) = [-2000000007, -65, -8, -1, 0, 1, 7, 300, 2147483647], w(14, n), i, s
  integer(1) :: small(n), b(10, n)
  integer(2) :: h(4, n)
  integer(8) :: big(6, n)
  logical(1) :: t(6, n)
  complex :: z(n), c(6, n)
  complex(8) :: dc(n)
  small = int(k, 1)
  z = cmplx(x, x(n:1:-1) + 0.25)

  !$omp target
  do i = 1, n
    f(:, i) = [modulo(x(i), 2.0), modulo(x(i), -1.5), mod(x(i), 2.0), sign(3.0, x(i)), dim(x(i), 0.5), aint(x(i)), &
      anint(x(i)), amax1(x(i), 0.2, -x(i)), float(k(i)), x(i)**2.0, amin0(i, 3), 2**(-1) + 7/2*x(i) + 2.0**-i*3]
    d(:, i) = [dprod(x(i), 0.1), dble(x(i))*0.1, dsqrt(1d0*i), 0.1d0*x(i), huge(1d0)/i, real(k(i), kind(1d0))]
    w(:, i) = [nint(x(i)), floor(x(i)), ceiling(x(i)), int(x(i)), modulo(k(i), 7), modulo(k(i), i - 10), &
      mod(k(i), -7), isign(i, k(i)), idim(i, 4), (-2)**(i - 3), max1(x(i), 1.0), digits(x), range(k), precision(d)]
    t(:, i) = [isnan(x(i)/x(i)), ieee_is_finite(1/x(i)), ieee_is_nan(x(i)), x(i) >= 0.5 .eqv. i .gt. 3, &
      .not. i.eq.1.or.i/=2.and.x(i)<0, i < 3 .xor. z(i) == z(1)]
  end do
  print *, f, d, w, t

  do s = 0, 8
    !$omp target
    do i = 1, n
      w(:, i) = [ishft(k(i), 4*s), ishft(k(i), -4*s), shifta(k(i), min(4*s, 31)), ishftc(k(i), s - 4), &
        ishftc(k(i), 4 - s, 9), ibits(k(i), s, 3*s), ibset(k(i), 3*s), ibclr(k(i), 31 - s), popcnt(k(i)), &
        leadz(k(i)), trailz(k(i)), leadz(small(i)), trailz(small(i)) + poppar(small(i)), iand(k(i), z'ff0')]
      b(:, i) = [ishft(small(i), s), ishft(small(i), -s), shiftr(small(i), s), shifta(small(i), min(s, 7)), &
        not(small(i)), ishftc(small(i), s), ibits(small(i), 0, s), ibset(small(i), 7), ibclr(small(i), 7), int(k(i), 1)]
      h(:, i) = [ishft(int(k(i), 2), -s), shiftl(int(k(i), 2), 2*s), int(small(i), 2), ieor(int(k(i), 2), 255_2)]
      big(:, i) = [ishft(int(k(i), 8), 8*s), ishft(int(k(i), 8), -8*s), k(i)*3000000000_8, 2_8**(7*s), &
        int(popcnt(k(i)*5_8) + leadz(i*1_8), 8), nint(x(i)*1e12, 8)]
      t(1, i) = btest(small(i), min(s, 7))
    end do
    print *, w, b, h, big, t
  end do

  !$omp target
  do i = 1, n
    c(:, i) = [z(i)*z(1), z(i)/z(n + 1 - i), 2/z(i), z(i)*x(i) - (1, -2.5), conjg(z(i))/4, cmplx(i, aimag(z(i)))]
    z(i) = z(i)*cmplx(z(i)%im, real(z(i)))
    z(i)%re = -z(i)%re
    dc(i) = dcmplx(0.1d0*i, 0.3) + z(i) + cmplx(0.1d0, 0.1d0)
  end do
  print *, c, z, dc
  !$omp target
  do i = 1, n
    c(:, i) = [z(i)**3/100, z(i)**(-2), exp(z(i)/50), cmplx(abs(z(i))), dot_product(z(:2), z(:2)), product(z(3:5))]
    f(:, i) = [exp(x(i)), alog(1.0*i), log10(1.0*i), atan(x(i), 2.0), atan2(y=x(i), x=-1.0), hypot(x(i), 1.0), &
      tanh(x(i)), erf(x(i)), i**0.3, 4*atan(1.0), sngl(dcos(1d0*i)), epsilon(x) + tiny(x)]
  end do
  print *, 'roughly', c, f

  z = [(0.0, 0.0), (-4.0, 0.0), (-4.0, -0.0), (3e38, 3e38), (1e-30, -2e-30), (1.0, 1e-4), (-0.3, 0.8), (2.5, -1.5), z(1)]
  !$omp target
  do i = 1, n
    c(:2, i) = [sqrt(z(i)), log(z(max(i, 2)))]
    c(3:, i) = [sin(z(5 + i/3)), cos(z(5 + i/3)), sinh(z(5 + i/3)), cosh(z(5 + i/3))]
    f(:2, i) = [norm2(x(i:i)), norm2(x(:i)*1e30)]
  end do
  print *, 'roughly', c, f
  x(1) = x(4)/x(4)
  !$omp target
  do i = 1, n
    w(:7, i) = [maxloc(x(:i)), minloc(x(2:i), 1), maxloc(k/100, 1, k < 0 .and. i > 1), minloc(abs(k(i:)/9), mask=k(i:) > -9), &
      merge_bits(k(i), i, 6), dshiftl(k(i), -i, 4*i - 4), dshiftr(small(i), 5_1, i - 1) + 0]
  end do
  print *, w
end program
