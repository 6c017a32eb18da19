! A loop that reads eighteen arrays and writes two.
subroutine kernel(n, a, b, c, s)
  real :: a(n, 9), b(n, 9), c(n, 2), s
  call wide(n, a(:, 1), a(:, 2), a(:, 3), a(:, 4), a(:, 5), a(:, 6), a(:, 7), a(:, 8), a(:, 9), &
            b(:, 1), b(:, 2), b(:, 3), b(:, 4), b(:, 5), b(:, 6), b(:, 7), b(:, 8), b(:, 9), c(:, 1), c(:, 2))
end subroutine

subroutine wide(n, a1, a2, a3, a4, a5, a6, a7, a8, a9, b1, b2, b3, b4, b5, b6, b7, b8, b9, p, q)
  real, dimension(n) :: a1, a2, a3, a4, a5, a6, a7, a8, a9, b1, b2, b3, b4, b5, b6, b7, b8, b9, p, q
  !$omp target teams distribute parallel do
  do i = 1, n
    p(i) = a1(i) + a2(i) + a3(i) + a4(i) + a5(i) + a6(i) + a7(i) + a8(i) + a9(i)
    q(i) = b1(i)*b2(i) - b3(i) + b4(i) - b5(i) + b6(i) - b7(i) + b8(i) - b9(i)
  end do
end subroutine
