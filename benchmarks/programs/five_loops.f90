! Five loops of different shapes, which a link must fit to the array together.
subroutine kernel(n, a, b, c, s)
  real :: a(n), b(n), c(n), s
  !$omp target teams distribute parallel do map(to: a) map(tofrom: c)
  do i = 1, n
    c(i) = 1.5*a(i) + c(i)
  end do
  !$omp target teams distribute parallel do map(to: a) map(from: b)
  do i = 1, n
    b(i) = max(a(i), 0.0)
  end do
  !$omp target teams distribute parallel do map(to: b, c) reduction(+: s)
  do i = 1, n
    s = s + b(i)*c(i)
  end do
  !$omp target teams distribute parallel do map(to: a) reduction(+: s)
  do i = 1, n
    s = s + a(i)**2
  end do
  call smooth(int(sqrt(real(n))) - 2, a, c)
end subroutine

subroutine smooth(m, u, v)
  real :: u(0:m+1, 0:m+1), v(m, m)
  !$omp target teams distribute parallel do collapse(2) map(to: u) map(from: v)
  do j = 1, m
    do i = 1, m
      v(i, j) = 0.25*(u(i-1, j) + u(i+1, j) + u(i, j-1) + u(i, j+1))
    end do
  end do
end subroutine
