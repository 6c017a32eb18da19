! The dot product of a and b.
subroutine kernel(n, a, b, c, s)
  real :: a(n), b(n), c(n), s
  !$omp target teams distribute parallel do simd reduction(+: s)
  do i = 1, n
    s = s + a(i)*b(i)
  end do
end subroutine
