! Ten steps of a time loop over three stencils.
subroutine kernel(n, a, b, c, s)
  real :: a(0:n+1, 0:n+1), b(0:n+1, 0:n+1), c(0:n+1, 0:n+1), s
  !$omp target data map(to: a, b) map(tofrom: c)
  do istep = 1, 10
    !$omp target teams distribute parallel do collapse(2)
    do j = 1, n
      do i = 1, n
        a(i, j) = c(i+1, j) - c(i, j)
      end do
    end do
    !$omp target teams distribute parallel do collapse(2)
    do j = 1, n
      do i = 1, n
        b(i, j) = c(i, j+1) - c(i, j)
      end do
    end do
    !$omp target teams distribute parallel do collapse(2)
    do j = 1, n
      do i = 1, n
        c(i, j) = c(i, j) + 0.2*(a(i, j) - a(i-1, j) + b(i, j) - b(i, j-1))
      end do
    end do
  end do
  !$omp end target data
end subroutine
