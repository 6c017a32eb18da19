! Under --matmul bf16, an outer product with ones shows what the cores make of each operand.
program rounding
  implicit none
  ! Halves that go down and up, their neighbours, a carry into the exponent and one to Inf, both Infs, and two NaNs,
  ! of which the second has all of its payload in the half that is dropped.
  integer, parameter :: given(*) = [int(z'3F808000'), int(z'3F818000'), int(z'3F808001'), int(z'3F817FFF'), &
    int(z'BF808000'), int(z'BF818000'), int(z'3FFFFFFF'), int(z'7F7FFFFF'), int(z'7F800000'), int(z'FF800000'), &
    int(z'7FFFFFFF'), int(z'7F800001')]
  integer, parameter :: rounded(*) = [int(z'3F800000'), int(z'3F820000'), int(z'3F810000'), int(z'3F810000'), &
    int(z'BF800000'), int(z'BF820000'), int(z'40000000'), int(z'7F800000'), int(z'7F800000'), int(z'FF800000')]
  integer, parameter :: n = size(given), numbers = size(rounded)
  real :: x(n), ones(n), c(n, n)
  x = transfer(given, x)
  ones = 1
  call multiply(n, 1, x, ones, c)
  call check(c(:, 3))
  call multiply(n, 1, ones, x, c)
  call check(c(5, :))
  print '(a)', 'ok'
contains
  subroutine check(got)
    real :: got(n)
    if (any(transfer(got(:numbers), rounded) /= rounded)) error stop 'wrong rounding'
    if (any(got(numbers + 1:) == got(numbers + 1:))) error stop 'a NaN is lost'
  end subroutine

  subroutine multiply(n, l, a, b, c)
    integer :: n, l, i, j, k
    real :: a(n, l), b(l, n), c(n, n)
    !$omp target teams distribute parallel do collapse(2)
    do j = 1, n
      do i = 1, n
        c(i, j) = 0
        do k = 1, l
          c(i, j) = c(i, j) + a(i, k)*b(k, j)
        end do
      end do
    end do
  end subroutine
end program
