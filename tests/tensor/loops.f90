! A loop of each kind. test_fortran.py finds them by the names of their subroutines.
subroutine saxpy(n, alpha, x, y)
  real :: x(n), y(n)
  !$omp target teams distribute parallel do
  do i = 1, n
    y(i) = alpha*x(i) + y(i)
  end do
end subroutine

subroutine stencil(m, n, u, v, w, total)
  real :: u(0:m+1, 0:n+1), v(0:m+1, 0:n+1), w(m, n)
  !$omp target teams distribute parallel do collapse(2) reduction(+: total)
  do j = 1, n
    do i = 1, m
      v(i, j) = u(i-1, j) + u(i+1, j) - u(i, j+1)
      w(i, j) = u(i, j-1)/4
      total = total + u(i, j)
    end do
  end do
end subroutine

subroutine conditional(n, x, y)
  real :: x(n), y(n)
  !$omp target teams distribute parallel do
  do i = 1, n
    if (i == 1) cycle
    if (x(i) > 0) y(i) = x(i-1)
  end do
end subroutine

subroutine reductions(n, x, y, dot, top)
  real :: x(n), y(n)
  !$omp target teams distribute parallel do reduction(+: dot) reduction(max: top)
  do i = 1, n
    dot = dot + x(i)*y(i)
    top = max(top, abs(x(i)))
  end do
end subroutine

subroutine gemm(m, n, l, a, b, c, d)
  real :: a(m, l), b(l, n), c(m, n), d(m, n)
  !$omp target teams distribute parallel do collapse(2) private(s, t)
  do j = 1, n
    do i = 1, m
      s = c(i, j)
      t = 0
      do k = 1, l
        s = s + a(i, k)*b(k, j)
        t = t + a(i, k)*abs(b(k, j))
      end do
      c(i, j) = s
      d(i, j) = t
    end do
  end do
end subroutine

subroutine gather(n, place, x, y)
  integer :: place(n)
  real :: x(n), y(n)
  !$omp target teams distribute parallel do
  do i = 1, n
    y(i) = x(place(i)) + x(mod(i, n) + 1)
  end do
end subroutine

subroutine recurrence(m, n, l, p, q)
  real :: p(m, n, l), q(m, n, l)
  !$omp target teams distribute parallel do collapse(2) private(s)
  do j = 1, n
    do i = 1, m
      s = 0
      do k = 2, l
        p(i, j, k) = p(i, j, k) + p(i, j, k-1)
        s = max(s, p(i, j, k))
        q(i, j, k) = s
      end do
    end do
  end do
end subroutine
