! One step of five-point diffusion.
subroutine kernel(n, a, b, c, s)
  real :: a(0:n+1, 0:n+1), b(n), c(0:n+1, 0:n+1), s
  !$omp target teams distribute parallel do collapse(2)
  do j = 1, n
    do i = 1, n
      c(i, j) = a(i, j) + 0.2*(a(i-1, j) + a(i+1, j) + a(i, j-1) + a(i, j+1) - 4.0*a(i, j))
    end do
  end do
end subroutine
