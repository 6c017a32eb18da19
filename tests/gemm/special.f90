! Operands that the chip's own product gets wrong, against the same loops on the CPU.
program special
  use, intrinsic :: ieee_arithmetic
  implicit none
  integer, parameter :: m = 21, n = 19, l = 75
  real :: a(m, l), b(l, n), inf, nan
  inf = ieee_value(0.0, ieee_positive_inf)
  nan = ieee_value(0.0, ieee_quiet_nan)

  call ordinary(); a(3, 40) = inf; a(21, 75) = -inf; b(40, 2) = 0; b(33, 19) = nan
  call trial('Inf and NaN, after ordinary steps', 1.0)
  call trial('the same with a factor', -3.0)
  call ordinary(); a = a*1e-36; b = b*1e30
  call trial('tiny times large', 1.0)
  call ordinary(); a = a*1e-16; b = b*1e-16
  call trial('tiny products', 1.0)
  call ordinary(); a(:, 70) = 1e-41; b(70, :) = 3e38; a(:, :69) = 0; a(:, 71:) = 0
  call trial('denormal times huge', 1.0)
  call ordinary(); a = 0; a(:, 1) = 1e-20; b(1, :) = 3e-20
  call trial('a denormal sum, and then panels of zeros', 1.0)
  call ordinary(); a = 0; a(:, 1) = 1e-20; a(:, 2) = 2e-20; b(:2, :) = 3e-20
  call trial('a sum of denormals', 1.0)
  call ordinary(); a(5, 1) = huge(a); b(1, :) = 0.25; b(1, 7) = 4
  call trial('the largest number', 1.0)
  call ordinary(); a(:, 50) = 1e25; b(50, :) = 1e20
  call trial('a factor that prevents an overflow', 1e-10)
  call ordinary(); a = a*1e-22; b = b*1e-22
  call trial('a factor that prevents an underflow', 1e20)
  call ordinary(); a = abs(a); b = abs(b)
  call trial('an infinite factor', inf)
  call trial('a zero factor', 0.0)
  a(2, 60) = inf
  call trial('a zero factor and Inf', 0.0)
  print '(a)', 'ok'
contains
  subroutine ordinary()
    integer :: i
    a = reshape([(sign(0.5, sin(0.83*i)) + sin(0.83*i), i = 1, m*l)], [m, l])
    b = reshape([(1.5 + cos(0.47*i), i = 1, l*n)], [l, n])
  end subroutine

  subroutine trial(name, alpha)
    character(*) :: name
    real :: alpha, got(m, n, 3), wanted(m, n, 3), sizes(m, n, 3)
    call multiply(m, n, l, alpha, a, b, got, .true.)
    call multiply(m, n, l, alpha, a, b, wanted, .false.)
    call multiply(m, n, l, abs(alpha), abs(a), abs(b), sizes, .false.)
    sizes = merge(abs(sizes), 0.0, ieee_is_finite(wanted))
    if (all(got == wanted .or. (got /= got .and. wanted /= wanted) .or. abs(got - wanted) <= 8*epsilon(1.0)*sizes)) return
    print *, name
    error stop 'wrong product'
  end subroutine

  ! The factor in each of its three places.
  subroutine multiply(m, n, l, alpha, a, b, c, offload)
    integer :: m, n, l, i, j, k
    real :: alpha, a(m, l), b(l, n), c(m, n, 3)
    logical :: offload
    c = 0
    !$omp target teams distribute parallel do if(target: offload)
    do j = 1, n
      do i = 1, m
        do k = 1, l
          c(i, j, 1) = c(i, j, 1) + (alpha*a(i, k))*b(k, j)
        end do
      end do
    end do
    !$omp target teams distribute parallel do if(target: offload)
    do j = 1, n
      do i = 1, m
        do k = 1, l
          c(i, j, 2) = c(i, j, 2) - a(i, k)*(b(k, j)*alpha)
        end do
      end do
    end do
    !$omp target teams distribute parallel do if(target: offload)
    do j = 1, n
      do i = 1, m
        do k = 1, l
          c(i, j, 3) = c(i, j, 3) + alpha*(a(i, k)*b(k, j))
        end do
      end do
    end do
  end subroutine
end program
