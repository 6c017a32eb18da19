! The sum of two arrays of 64 rows.
subroutine kernel(n, a, b, c, s)
  real :: a(n, 64), b(n, 64), c(n, 64), s
  !$omp target teams distribute parallel do collapse(2)
  do j = 1, 64
    do i = 1, n
      c(i, j) = a(i, j) + b(i, j)
    end do
  end do
end subroutine
