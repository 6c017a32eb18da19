"""One program with a loop of each kind that `explain` tells apart."""

MIXED = """\
program mixed
  implicit none
  real :: x(5000), y(5000), t
  integer :: i, n, place(5000)
  n = 5000
  x = 0.25; y = 0.5
  place = [(n + 1 - i, i = 1, n)]
  !$omp target teams distribute parallel do private(t)
  do i = 1, n
    t = bell(x(i)) + &
        2.0*y(i)  ! </div><script>document.title = "broken"</script> & <b>é</b>
    if (t > 0.5) then
      y(i) = sqrt(t)
    else
      y(i) = t*x(i)
    end if
  end do
  !$omp target
  do i = 2, n
    x(i) = x(i-1) + 1
  end do
  !$omp end target
  !$omp target teams distribute parallel do
  do i = 1, n
    y(place(i)) = x(i)
  end do
  !$omp target
  do i = 1, n
    x(i) = 2*y(i)
  end do
  do i = 1, n
    y(i) = x(i) + 1
  end do
  !$omp end target
  !$omp target parallel do
  do i = 1, 1
    x(i) = 1
    print *, i
  end do
contains
  pure real function bell(z)
    real, intent(in) :: z
    bell = exp(-z*z)
  end function
end program
"""
BRANCHES, RECURRENCE, SCATTER, FUSED, FOLLOWER, PRINTING = 9, 19, 24, 28, 31, 36
BELL = 43

PRODUCT = """\
subroutine multiply(n, a, b, c)
  integer :: n, i, j, k
  real :: a(n, n), b(n, n), c(n, n)
  !$omp target teams distribute parallel do collapse(2)
  do j = 1, n
    do i = 1, n
      do k = 1, n
        c(i, j) = c(i, j) + a(i, k)*b(k, j)
      end do
    end do
  end do
end subroutine
"""

MODEL = """\
func.func @main(%x: tensor<8x64xf32>, %w: tensor<64x32xf32>) -> tensor<8x32xf32> {
  %0 = stablehlo.dot_general %x, %w, contracting_dims = [1] x [0] : (tensor<8x64xf32>, tensor<64x32xf32>) -> tensor<8x32xf32>
  %1 = stablehlo.tanh %0 : tensor<8x32xf32>
  return %1 : tensor<8x32xf32>
}
"""  # noqa: E501
