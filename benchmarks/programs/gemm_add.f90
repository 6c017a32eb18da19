! c = c + a b.
subroutine kernel(n, a, b, c, s)
  real :: a(n, n), b(n, n), c(n, n), s
  !$omp target teams distribute parallel do
  do j = 1, n
    do k = 1, n
      do i = 1, n
        c(i, j) = c(i, j) + a(i, k)*b(k, j)
      end do
    end do
  end do
end subroutine
