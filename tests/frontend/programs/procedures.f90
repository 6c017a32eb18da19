module tools
  implicit none
  private
  public :: swap, scale, smooth, biggest, total, fill, cross, shift, gain, clip, first_negative, flat
  real :: gain = 3.0
  real, parameter :: half = 0.5
  interface biggest
    module procedure biggest_real, biggest_integer
    procedure :: biggest_of_array
  end interface
contains
  subroutine swap(a, b)
    integer, intent(inout) :: a, b
    integer :: t
    t = a; a = b; b = t
  end subroutine
  elemental real function scale(x, by, plus) result(y)
    real, intent(in) :: x
    real, intent(in), optional :: by, plus
    y = x*gain
    if (present(by)) y = y*by
    if (.not. present(plus)) return
    y = y + plus
  end function
  real function shift(x, plus)
    real, value :: x
    real, optional :: plus
    x = x*half
    shift = scale(x, plus=plus)
  end function
  elemental subroutine clip(x, top)
    real, intent(inout) :: x
    real, intent(in) :: top
    x = min(x, top)
  end subroutine
  subroutine smooth(v)
    real :: v(0:), old(0:size(v) - 1)
    integer :: i
    old = v
    do i = lbound(v, 1) + 1, ubound(v, 1)
      v(i) = half*(old(i - 1) + old(i))
    end do
  end subroutine
  real function biggest_real(a, b)
    real, intent(in) :: a, b
    biggest_real = max(a, b)
  end function
  integer function biggest_integer(a, b)
    integer, intent(in) :: a, b
    biggest_integer = 100*max(a, b)
  end function
  real function biggest_of_array(a)
    real, intent(in) :: a(:)
    biggest_of_array = maxval(a)
  end function
  real function total(n, v)
    integer :: n
    real :: v(n)
    n = n + 1
    total = sum(v)
  end function
  subroutine fill(m, rows)
    integer, intent(in) :: rows
    real :: m(2:rows + 1, *)
    m(:, 2) = m(:, 1) + 100
  end subroutine
  real function flat(v)
    real :: v(12)
    flat = v(11) - v(2)
  end function
  pure function cross(a, b) result(c)
    real, intent(in) :: a(3), b(3)
    real :: c(0:2)
    c = a([2, 3, 1])*b([3, 1, 2]) - a([3, 1, 2])*b([2, 3, 1])
  end function
  integer function first_negative(v)
    real, intent(in) :: v(:)
    do first_negative = 1, size(v)
      if (v(first_negative) < 0) return
    end do
    first_negative = 0
  end function
end module

program procedures
  use tools, only: swap, scale, smooth, biggest, total, fill, cross, shift, clip, first_negative, flat
  real :: x(8, 5), y(8, 5)
  integer :: p(5) = [3, 1, 5, 2, 4]
  external outside
  blend(a, k) = a*k + offset
  twice(a) = blend(a, 2) + blend(a, i)
  x = reshape([(real(mod(5*i, 17)) - 4, i = 1, 40)], [8, 5])
  y = 0; offset = 0.25

  !$omp target
  do i = 1, 5
    k = i
    call swap(k, p(k))
    y(1, i) = scale(x(1, i)) + scale(plus=1.0, x=scale(x(2, i), 2.0)) + shift(x(3, i)) + shift(x(3, i), x(4, i))
    y(2, i) = biggest(x(1, i), 0.5) + biggest(k, 2) + biggest(x(:, i)*2)
    k = 3
    y(3, i) = total(k, x(2, i)) + twice(x(5, i)) + inner(i)
    y(4:6, i) = cross(x(1:3, i), cross(x(4:8:2, i), [1.0, 0.0, y(1, i)]))
    y(7:8, i) = scale(x(7:8, i), by=x(1, i)) + k + first_negative(x(:, i)) + outside(x(1, i), i)
  end do
  print *, p, x, y

  !$omp target
  do i = 1, 4
    call smooth(x(8:1:-i, i))
    call fill(x(4, i), 5)
    call clip(y(:, i), x(1, 1) + 0)
    y(i, 5) = flat(x(2:5, 2:4))
  end do
  print *, x, y
contains
  function inner(j)
    m = j*j
    inner = m + x(j, 1)
  end function
end program

function outside(a, n)
  implicit double precision (d)
  d = a
  outside = d/3 + n
end function
