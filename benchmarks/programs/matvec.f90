! A matrix times a vector.
subroutine kernel(n, a, b, c, s)
  real :: a(n, n), b(n), c(n), s
  !$omp target teams distribute parallel do
  do i = 1, n
    do j = 1, n
      c(i) = c(i) + a(i, j)*b(j)
    end do
  end do
end subroutine
