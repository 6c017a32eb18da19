! The length of a.
subroutine kernel(n, a, b, c, s)
  real :: a(n), b(n), c(n), s
  !$omp target teams distribute parallel do simd reduction(+: s)
  do i = 1, n
    s = s + a(i)**2
  end do
  s = sqrt(s)
end subroutine
