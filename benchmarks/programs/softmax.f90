! Softmax of the whole of a, in three passes.
subroutine kernel(n, a, b, c, s)
  real :: a(n), b(n), c(n), s
  top = -huge(top)
  !$omp target data map(to: a) map(from: c)
  !$omp target teams distribute parallel do simd reduction(max: top)
  do i = 1, n
    top = max(top, a(i))
  end do
  !$omp target teams distribute parallel do simd reduction(+: s)
  do i = 1, n
    c(i) = exp(a(i) - top)
    s = s + c(i)
  end do
  !$omp target teams distribute parallel do simd
  do i = 1, n
    c(i) = c(i)/s
  end do
  !$omp end target data
end subroutine
