! GELU, in its tanh form.
subroutine kernel(n, a, b, c, s)
  real :: a(n), b(n), c(n), s
  !$omp target teams distribute parallel do simd
  do i = 1, n
    c(i) = 0.5*a(i)*(1.0 + tanh(0.7978846*(a(i) + 0.044715*a(i)**3)))
  end do
end subroutine
