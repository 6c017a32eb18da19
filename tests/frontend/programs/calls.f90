! What a call implies, and which procedure a generic name means.
module shapes
  implicit none
  type base
    integer :: x
    integer :: marks(2) = [7, 8]
  end type
  type, extends(base) :: wider
    integer :: hits = 5
  end type
  type box
    type(wider) :: inner(2)
    type(base) :: first = base(3, [1, 2])
    real :: plain
  end type
  type pair
    integer :: a, b
  contains
    procedure :: both
    generic :: operator(+) => both
  end type
  interface which
    module procedure of_base, of_wider
  end interface
  interface operator(+)
    module procedure shifted
  end interface
  interface assignment(=)
    module procedure from_number
  end interface
contains
  integer function of_base(b)
    type(base), intent(in) :: b
    of_base = 1
  end function
  integer function of_wider(b)
    type(wider), intent(in) :: b
    of_wider = 2
  end function
  integer function declared(b)
    class(base), intent(in) :: b
    declared = which(b)
  end function
  subroutine clear_all(b)
    class(base), intent(out) :: b
    b%x = 1
  end subroutine
  subroutine pass_on(b)
    class(base) :: b
    call clear_all(b)
  end subroutine
  subroutine clear_base(b)
    type(base), intent(out) :: b
    b%x = 2
  end subroutine
  subroutine pass_base(b)
    class(base) :: b
    call clear_base(b)
  end subroutine
  subroutine clear_boxes(b)
    type(box), intent(out) :: b(:)
    b%plain = 1
  end subroutine
  type(wider) function made(x)
    integer :: x
    type(box) :: scratch
    if (x > 2) scratch%inner(2)%hits = 50
    made%x = x + scratch%inner(2)%hits + scratch%first%marks(2)
  end function
  integer function both(p, q)
    class(pair), intent(in) :: p, q
    both = p%a + q%b
  end function
  integer function shifted(p, n)
    type(pair), intent(in) :: p
    integer, intent(in) :: n
    shifted = p%a + n
  end function
  subroutine from_number(p, n)
    type(pair), intent(out) :: p
    integer, intent(in) :: n
    p%a = n; p%b = -n
  end subroutine
end module

module exact
  interface pick
    module procedure of_vector
  end interface
  interface truth
    module procedure short_truth, long_truth
  end interface
  interface abs
    module procedure of_function
  end interface
  type range
    integer :: low, high
  end type
contains
  function of_vector(v)
    integer, intent(in) :: v(2)
    integer :: of_vector(2)
    of_vector = 100 + v
  end function
  integer function short_truth(l)
    logical(4) :: l
    short_truth = 4
  end function
  integer function long_truth(l)
    logical(8) :: l
    long_truth = 8
  end function
  real function of_function(f)
    real, external :: f
    of_function = -1
  end function
end module

module each
  use exact, only: range
  interface pick
    module procedure of_element
  end interface
  interface range
    module procedure around
  end interface
contains
  elemental integer function of_element(v)
    integer, intent(in) :: v
    of_element = 200 + v
  end function
  type(range) function around(x)
    real :: x
    around = range(int(x) - 1, int(x) + 1)
  end function
end module

module effects
  implicit none
contains
  subroutine reverse(old, new)
    integer, intent(in) :: old(3)
    integer, intent(inout) :: new(3)
    integer :: k
    do k = 1, 3
      new(k) = old(k)
    end do
  end subroutine
  integer function next(counter)
    integer :: counter
    counter = counter + 1
    next = counter
  end function
  integer function watched(n)
    integer :: n, t
    t = n
    block
      asynchronous :: t
      t = t + 1
    end block
    watched = t
  end function
end module

program calls
  use shapes
  use exact
  use effects
  implicit none
  interface
    integer function difference(a, b)
      integer :: a, b
    end function
  end interface
  type(wider) :: w(4)
  type(box) :: boxes(2, 2)
  type(pair) :: pairs(4)
  integer :: i, r(4), g(3, 4), counter, order(3) = [3, 2, 1]

  w = wider(0, [0, 0], 9)
  !$omp target
  do i = 1, 2
    call pass_on(w(i))
    call pass_base(w(i + 2))
    r(i) = declared(w(i))
    r(i + 2) = which(w(i)) + 10*which(w(i)%base)
    w(i)%base = base(i, [i, -i])
  end do
  print *, w, r

  boxes = box(w(3), base(0, [0, 0]), 0.0)
  !$omp target
  do i = 1, 2
    call clear_boxes(boxes(:, i))
    w(i) = made(2*i)
    block
      type(wider) :: fresh
      r(i) = fresh%hits
      fresh%hits = 0
    end block
  end do
  print *, boxes%inner(2)%hits, boxes%inner(1)%marks(2), boxes%first%x, w, r

  counter = 0
  !$omp target
  do i = 1, 4
    pairs(next(counter)) = i
    r(i) = (pairs(i) + 10) + 100*difference(b=i, a=1) + 1000*watched(i)
  end do
  print *, pairs, r, counter

  g = reshape([(i, i = 1, 12)], shape(g))
  !$omp target
  do i = 1, 4
    associate (before => g(order, i))
      call reverse(g(order, i), g(:, i))
      r(i) = before(1) + truth(i > 2) + truth(btest(i, 0)) + truth(isnan(1.0*i)) + int(abs(-2.0*i))
    end associate
  end do
  print *, g, r
  call inner
contains
  subroutine inner
    use each
    type(range) :: spans(4)
    !$omp target
    do i = 1, 4
      g(1:2, i) = pick(g(2:3, i))
      spans(i) = range(1.0*i)
      if (i > 2) spans(i) = range(i, 0)
    end do
    print *, g, spans
  end subroutine
end program

integer function difference(b, a)
  integer :: a, b
  difference = b - a
end function
