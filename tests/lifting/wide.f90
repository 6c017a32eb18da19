! Bounds, extents and counts past 32 bits. A marked loop must run where its comment says.
module wide
  implicit none
  integer(8), parameter :: far = 5000000000_8
contains
  pure integer function last_of(x)
    integer, intent(in) :: x(:)
    last_of = x(size(x)) + x(1)
  end function

  subroutine large_bounds(first)
    integer(8), intent(in) :: first
    integer(8) :: i, j, wide(first:first + 19), picks(20)
    integer :: a(first:first + 19), g(-first - 19:-first, first:first + 19), bins(first:first + 3), k
    picks = [(first + mod(7 * k, 20), k = 1, 20)]
    bins = 0
    !$omp target
    do i = lbound(a, 1, 8), ubound(a, 1, 8) ! device
      wide(i) = ubound(g, 1, 8) - i + size(g, kind=8)
      a(i) = int(i - lbound(a, 1, 8))**2
    end do
    !$omp end target
    !$omp target
    g = spread(a, 1, 20) + spread([(k, k = 0, 19)], 2, 20) ! device
    !$omp end target
    !$omp target
    do j = first, first + 19 ! device
      a(j) = sum(g(-j:, j)) + last_of(g(:, picks(j - first + 1))) + maxloc(g(:, j), 1) + count(g(:, j) > 9)
    end do
    !$omp end target
    !$omp target parallel do reduction(+: bins)
    do i = first, first + 19 ! device
      bins(first + iand(a(i), 3)) = bins(first + iand(a(i), 3)) + 1
    end do
    print '(*(1x, i0))', wide, a, g(:, first + 3), bins
  end subroutine

  subroutine rows(low, high)
    integer, intent(in) :: low(4), high(4)
    integer :: i, j, counts(4)
    !$omp target
    do i = 1, 4 ! overflows once
      counts(i) = 0
      do j = low(i), high(i)
        counts(i) = counts(i) + 1
      end do
    end do
    !$omp end target
    print '(*(1x, i0))', counts
  end subroutine

  subroutine sections(low, high)
    integer, intent(in) :: low, high
    integer :: i, a(8), sizes(4)
    a = 1
    !$omp target
    do i = 1, 4 ! device
      sizes(i) = size(a(low:high)) + sum(a(low:high)) + size(a(i:8:high))
    end do
    !$omp end target
    print '(*(1x, i0))', sizes
  end subroutine

  subroutine counted(first, last, step)
    integer(8), intent(in) :: first, last, step
    integer(8) :: i
    integer :: trips
    trips = 0
    !$omp target map(tofrom: trips)
    do i = first, last, step ! overflows once
      trips = trips + 1
    end do
    !$omp end target
    print '(i0)', trips
  end subroutine

  subroutine too_long(n)
    integer(8), intent(in) :: n
    integer :: i, found(2)
    !$omp target
    do i = 1, 2 ! too long
      found(i) = first_multiple(i + 4, n)
    end do
    !$omp end target
    print '(*(1x, i0))', found
  contains
    pure integer function first_multiple(of, n)
      integer, intent(in) :: of
      integer(8), intent(in) :: n
      integer(8) :: k
      first_multiple = 0
      do k = 1, n
        first_multiple = first_multiple + 1
        if (mod(k, int(of, 8)) == 0) return
      end do
    end function
  end subroutine

  subroutine small_kinds()
    integer(1) :: i, total
    integer(2) :: j
    integer :: g(-128:126, 32765:32766)
    !$omp target
    do j = 32765_2, 32766_2 ! device
      do i = -127_1 - 1_1, 126_1
        g(i, j) = i + j / 2_2
      end do
    end do
    !$omp end target
    total = 1
    !$omp target parallel do reduction(+: total)
    do j = 1, 100 ! device
      total = total + mod(g(j, 32765), 2)
    end do
    print '(*(1x, i0))', sum(g), g(-128, 32765), g(126, 32766), total
  end subroutine
end module

program main
  use wide
  implicit none
  call large_bounds(far)
  call large_bounds(-far)
  call large_bounds(2_8**31 - 10)
  call rows([1, 5, 3, 9], [9, 6, 2, 30])
  call rows([1, huge(0), huge(0) - 3, 9], [9, 0, huge(0) - 1, 30])
  call sections(huge(0), -huge(0))
  call sections(2, 5)
  call counted(huge(far) - 9, huge(far) - 1, 1_8)
  call counted(-3 * far, 3 * far, far)
  call counted(huge(far), -huge(far), 1_8)
  call too_long(2_8**32 + 2)
  call small_kinds()
end program
