! A polynomial in a, whose 41 coefficients begin b. Each element takes 40 multiplies, each with its add.
subroutine kernel(n, a, b, c, s)
  real :: a(n), b(n), c(n), s
  !$omp target teams distribute parallel do private(value)
  do i = 1, n
    value = b(1)
    do k = 2, 41
      value = value*a(i) + b(k)
    end do
    c(i) = value
  end do
end subroutine
