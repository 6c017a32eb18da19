! Softmax of each of 64 rows.
subroutine kernel(n, a, b, c, s)
  real :: a(n, 64), b(n, 64), c(n, 64), s
  !$omp target teams distribute parallel do private(top, total)
  do j = 1, 64
    top = maxval(a(:, j))
    c(:, j) = exp(a(:, j) - top)
    total = sum(c(:, j))
    c(:, j) = c(:, j)/total
  end do
end subroutine
