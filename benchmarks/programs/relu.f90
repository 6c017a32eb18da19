! The positive part of a.
subroutine kernel(n, a, b, c, s)
  real :: a(n), b(n), c(n), s
  !$omp target teams distribute parallel do simd
  do i = 1, n
    c(i) = max(a(i), 0.0)
  end do
end subroutine
