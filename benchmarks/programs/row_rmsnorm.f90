! RMSNorm of each of 64 rows.
subroutine kernel(n, a, b, c, s)
  real :: a(n, 64), b(n, 64), c(n, 64), s
  !$omp target teams distribute parallel do private(scale)
  do j = 1, 64
    scale = 1.0/sqrt(sum(a(:, j)**2)/n + 1e-6)
    c(:, j) = a(:, j)*scale*b(:, 1)
  end do
end subroutine
