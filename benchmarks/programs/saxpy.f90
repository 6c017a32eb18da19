! c = 2.5 a + c.
subroutine kernel(n, a, b, c, s)
  real :: a(n), b(n), c(n), s
  !$omp target teams distribute parallel do simd
  do i = 1, n
    c(i) = 2.5*a(i) + c(i)
  end do
end subroutine
