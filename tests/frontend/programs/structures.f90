module shapes
  implicit none
  type :: point
    real :: x, y = 2.0
  end type
  type :: pair
    real :: a, b
  end type
  type, extends(pair) :: body
    integer(2) :: tag
    real :: v(0:2)
    complex :: phase
  end type
  type :: field
    real, allocatable :: u(:, :)
    type(pair) :: corners(2)
  end type
  type(point), parameter :: origin = point(1.0)
  interface operator(+)
    module procedure add
  end interface
  interface operator(.dot.)
    module procedure dot
  end interface
  interface assignment(=)
    module procedure set
  end interface
contains
  elemental type(pair) function add(p, q)
    type(pair), intent(in) :: p, q
    add = pair(b=p%b + q%b, a=p%a + q%a)
  end function
  real function dot(p, q)
    class(pair), intent(in) :: p, q
    dot = p%a*q%a + p%b*q%b
  end function
  subroutine set(p, value)
    type(pair), intent(out) :: p
    real, intent(in) :: value
    p%a = 2*value
    p%b = -value
  end subroutine
end module

program structures
  use shapes, start => origin
  implicit none
  type(body), allocatable :: bodies(:)
  type(pair) :: pairs(4), one
  type(field), target :: f
  real, pointer :: column(:)
  real :: shared(4)
  integer :: i
  common /store/ shared
  allocate (bodies(2:5), f%u(0:3, 2))
  bodies = [(body(i, -i, i, [1, 2, 3]*i, (0, 1)), i = 1, 4)]
  pairs = [(pair(i, 0.5), i = 1, 4)]
  f%u = 1; f%corners = pairs(3:4); shared = 7
  column => f%u(:, 2)

  !$omp target
  do i = 1, 4
    one = pair(pairs(i)%b, pairs(i)%a) + f%corners(2)
    pairs(i) = pair(pairs(i)%b, pairs(i)%a)
    bodies(i + 1)%v = bodies(i + 1)%v(2:0:-1)*(one .dot. bodies(i + 1)) + start%y
    bodies(i + 1)%phase = bodies(i + 1)%phase*(1, 1)*bodies(i + 1)%tag
    f%u(i - 1, :) = f%corners%a + sum(bodies%v(1)) + size(bodies) + shared(i)
    column(i) = column(i) + lbound(bodies, 1)
    if (i == 4) bodies(2) = bodies(5)
    if (i == 3) pairs(1) = pairs(2)%a
  end do
  print *, bodies, pairs, f%u
  associate (u => f%u, a => pairs%a)
    !$omp target
    u(:, 1) = a*u(:, 2)
  end associate
  print *, f%u
end program
