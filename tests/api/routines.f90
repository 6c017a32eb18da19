! One routine for each way of passing an argument. The tests share one build of this file.
module kinds
  integer, parameter :: wp = selected_real_kind(12), short = selected_int_kind(4)
end module

module grid
  use kinds
  implicit none
  private
  public :: nx, resize, number, count_calls, locked, keep, peek, twin, report
  integer :: nx = 2, hidden = 2, calls = 0
  real, pointer :: kept(:)
contains
  subroutine resize(n)
    integer, intent(in) :: n
    nx = n
  end subroutine

  subroutine number(u)
    real(wp), intent(out) :: u(0:nx, 2)
    integer :: i
    u = reshape([(i, i = 1, size(u))], shape(u))
  end subroutine

  integer function count_calls()
    call secret
    count_calls = calls
  end function

  subroutine secret
    calls = calls + 1
  end subroutine

  subroutine locked(u)
    real :: u(hidden, hidden)
  end subroutine

  subroutine keep(x)
    real, target :: x(:)
    kept => x
  end subroutine

  real function peek(x)
    real :: x(:)
    peek = kept(1)
  end function

  integer function twin()
    twin = 1
  end function

  integer function report()
    report = 7
  end function
end module

module other
  interface either
    module procedure twin, turned
  end interface
contains
  integer function twin()
    twin = 2
  end function

  elemental complex function turned(z, lambda)
    complex, intent(in) :: z
    real, value :: lambda
    turned = z*cmplx(0, lambda)
  end function
end module

subroutine saxpy(n, alpha, x, y)
  integer, intent(in) :: n
  real, intent(in) :: alpha, x(n)
  real, intent(inout) :: y(n)
  !$omp target teams distribute parallel do map(to: x) map(tofrom: y)
  do i = 1, n
    y(i) = alpha*x(i) + y(i)
  end do
end subroutine

subroutine put(a)
  real, intent(in) :: a(:, :)
  !$omp target enter data map(to: a)
end subroutine

subroutine twice(n, a)
  real :: a(n)
  !$omp target teams distribute parallel do
  do i = 1, n
    a(i) = 2*a(i)
  end do
end subroutine

subroutine fetch(a)
  real, intent(inout) :: a(:, :)
  !$omp target exit data map(from: a)
end subroutine

subroutine smooth(u)
  real, intent(inout) :: u(:)
  !$omp target teams distribute parallel do
  do i = 2, size(u)
    u(i) = u(i - 1)
  end do
end subroutine

subroutine label(a, b)
  integer, intent(inout) :: a(:, :)
  integer, intent(out) :: b(size(a, 2), max(size(a, dim=1), 1))
  forall (i = 1:size(a, 1), j = 1:size(a, 2)) a(i, j) = a(i, j) + 10*i + j
  b = transpose(a)
end subroutine

subroutine corner(lda, n, a, value)
  real :: a(lda, *)
  intent(out) :: value
  value = a(lda, n)
end subroutine

subroutine scalars(small, big, wide, flag, z, total, negated)
  use kinds
  integer(short), value :: small
  integer(8), intent(inout) :: big
  real(wp), value :: wide
  logical, intent(in) :: flag
  complex(wp), intent(inout) :: z
  real(wp), intent(out) :: total
  logical(1), intent(out) :: negated
  big = big + small
  total = wide + small
  z = conjg(z)
  negated = .not. flag
end subroutine

subroutine flip(mask)
  logical, intent(inout) :: mask(:)
  mask = .not. mask
end subroutine

integer function given(a, b, c, d)
  integer, optional :: a, b(2), c(:), d(:)
  contiguous :: d
  given = 100*count([present(a), present(b), present(c), present(d)])
  if (present(a)) given = given + a
  if (present(b)) given = given + sum(b)
  if (present(c)) given = given + sum(c)
end function

function for_c(c, v) result(total) bind(c, name="Named_For_C")
  integer, optional :: c(:)
  integer :: total
  integer, value :: v
  total = sum(c) + v
end function

subroutine unbind(c)
  real, optional, value :: c
end subroutine

subroutine old(n, x, y, s)
  dimension x(n), y(n)
  s = dot_product(x, y)
end subroutine

subroutine talk(how, x)
  integer, intent(in) :: how
  real, intent(inout) :: x(1)
  x = 1
  print '(a)', 'to stdout'
  write (0, '(a)') 'to stderr'
  if (how == 1) stop
  if (how == 2) error stop 'no good'
  if (how == 3) open (9, file='no/such/file', status='old')
  if (how == 4) call abort
  do while (how == 6)
    call sleep(1)
  end do
  if (how == 5) then
    !$omp target update to(present: x)
  end if
end subroutine

subroutine roomy(total)
  real, intent(out) :: total
  real, volatile :: work(8000000)
  work = 1
  total = work(1) + work(size(work))
end subroutine

subroutine named(s)
  character(*) :: s
end subroutine

subroutine structured(t)
  type :: pair
    sequence
    real :: a, b
  end type
  type(pair) :: t
end subroutine

subroutine applied(f, x)
  x = f(x)
end subroutine

subroutine grown(a)
  real, allocatable :: a(:)
end subroutine

subroutine quad(q)
  real(16) :: q
end subroutine

program greet
  character(20) :: word
  call get_command_argument(1, word)
  print '(a)', 'hello '//trim(word)
  if (word == 'badly') stop 3
end program
