! Every kind of variable, in regions that stay on the CPU. Each region must work on the device's copy, and leave the
! host's alone even while it runs: `peek` reads the host's memory from inside the region.
module looking
  use iso_c_binding
  implicit none
contains
  real function peek(where)
    integer(c_intptr_t), value :: where
    real, pointer :: there
    call c_f_pointer(transfer(where, c_null_ptr), there)
    peek = there
  end function

  subroutine need(condition, what)
    logical, intent(in) :: condition
    character(*), intent(in) :: what
    if (condition) return
    print *, what
    error stop
  end subroutine

  ! These go by address alone, so that the regions are tried apart from how their variables are mapped.
  subroutine put(a, n)
    integer :: n
    real :: a(n)
    a = 1
    !$omp target enter data map(to: a)
    a = 100
  end subroutine

  subroutine take(a, n, what)
    integer :: n
    real :: a(n)
    character(*) :: what
    call need(all(a == 100), what//': the host copy changed')
    !$omp target exit data map(from: a)
    call need(a(1) == 101 .and. all(a(2:) == 1), what)
  end subroutine
end module

module shapes
  implicit none
  type :: field
    integer :: n = 4
    real, allocatable :: u(:)
    real, pointer :: p(:) => null()
  end type
  type :: tile
    integer :: left = 0
    type(field) :: now
    type(field), allocatable :: before
  end type
  type :: cell
    real :: v(4)
  end type
  real :: fixed(4)
  real, allocatable :: grown(:)
  !$omp declare target(grown)
end module

module dummies
  use looking
  use shapes
  implicit none
contains
  subroutine arrays(explicit, assumed, sized, perhaps, held, pointed, any_rank, n)
    integer :: n
    real :: explicit(n), assumed(0:), sized(*), any_rank(..)
    real, optional :: perhaps(:)
    real, allocatable :: held(:)
    real, pointer :: pointed(:)
    integer(c_intptr_t) :: at(6)
    at = [loc(explicit), loc(assumed), loc(sized), loc(perhaps), loc(held), loc(pointed)]
    !$omp target map(sized(1:n))
    explicit(1) = explicit(1) + peek(at(1))
    assumed(0) = assumed(0) + peek(at(2))
    sized(1) = sized(1) + peek(at(3))
    if (present(perhaps)) perhaps(1) = perhaps(1) + peek(at(4))
    held(1) = held(1) + peek(at(5))
    pointed(1) = pointed(1) + peek(at(6))
    select rank (any_rank)
    rank (2)
      any_rank(1, 1) = any_rank(1, 1) + 100
    end select
    !$omp end target
  end subroutine

  subroutine scalars(plain, held, pointed)
    real :: plain
    real, allocatable :: held
    real, pointer :: pointed
    integer(c_intptr_t) :: at(3)
    at = [loc(plain), loc(held), loc(pointed)]
    !$omp target map(plain)
    plain = plain + peek(at(1))
    held = held + peek(at(2))
    pointed = pointed + peek(at(3))
    !$omp end target
  end subroutine

  subroutine objects(one, many, owned)
    class(field) :: one
    class(cell) :: many(:)
    class(cell), allocatable :: owned
    integer(c_intptr_t) :: at(3)
    at = [loc(one%u), loc(many(1)%v), loc(owned%v)]
    !$omp target
    one%u(1) = one%u(1) + peek(at(1))
    many(1)%v(1) = many(1)%v(1) + peek(at(2))
    owned%v(1) = owned%v(1) + peek(at(3))
    !$omp end target
  end subroutine

  ! The structure and its first component start at one address.
  subroutine aliased(whole, first)
    type(field) :: whole
    real, allocatable :: first(:)
    !$omp target
    first(1) = first(1) + 96 + whole%n
    !$omp end target
  end subroutine

  subroutine bump(f, by)
    type(field) :: f
    real :: by
    f%u(1) = f%u(1) + by
    f%p(1) = f%p(1) + by
  end subroutine

  subroutine with_host(a, n)
    integer :: n
    real :: a(n), automatic(n), own(4)
    integer(c_intptr_t) :: at(3)
    call put(automatic, n); call put(own, 4)
    at = [loc(a), loc(automatic), loc(own)]
    call inner
    call take(automatic, n, 'automatic'); call take(own, 4, 'of the host')
  contains
    subroutine inner
      !$omp target
      a(1) = a(1) + peek(at(1))
      automatic(1) = automatic(1) + peek(at(2))
      own(1) = own(1) + peek(at(3))
      !$omp end target
    end subroutine
  end subroutine
end module

program cpu_views
  use dummies
  implicit none
  call of_dummies
  call of_statics
  call of_structures
  !$omp parallel sections num_threads(2)
  call of_structures
  call reallocated
  !$omp end parallel sections
  call of_pointers
  call of_sections
  call reallocated
  call of_private_copies
  print '(a)', 'ok'
contains
  subroutine of_dummies
    real :: a(4), b(4), c(4), d(4), e(2, 2), s(1)
    real, allocatable :: held(:), one
    real, pointer :: pointed(:), other
    allocate(held(4), pointed(4), one, other)
    call put(a, 4); call put(b, 4); call put(c, 4); call put(d, 4); call put(e, 4); call put(held, 4)
    call put(pointed, 4)
    call arrays(a, b, c, d, held, pointed, e, 4)
    call take(a, 4, 'explicit'); call take(b, 4, 'assumed shape'); call take(c, 4, 'assumed size')
    call take(d, 4, 'optional'); call take(e, 4, 'assumed rank'); call take(held, 4, 'allocatable')
    call take(pointed, 4, 'pointer')

    call put(s, 1)
    one = 1; other = 1
    !$omp target data map(one, other)
    one = 100; other = 100
    call scalars(s(1), one, other)
    !$omp end target data
    call take(s, 1, 'scalar')
    call need(one == 101 .and. other == 101, 'indirect scalars')

    call put(a, 4)
    call with_host(a, 4)
    call take(a, 4, "the host's dummy")
  end subroutine

  subroutine of_statics
    real :: before(4), member(4), stored(4), overlay(4)
    real, save :: saved(4)
    character(5) :: word
    integer(c_intptr_t) :: at(4)
    common /both/ before, member
    equivalence (stored, overlay)
    allocate(grown(4))
    call put(fixed, 4); call put(grown, 4); call put(member, 4); call put(saved, 4); call put(stored, 4)
    call put(before, 4)
    at = [loc(fixed), loc(grown), loc(member), loc(saved)]
    word = 'first'
    !$omp target data map(word)
    word = 'host'
    !$omp target
    fixed(1) = fixed(1) + peek(at(1))
    grown(1) = grown(1) + peek(at(2))
    member(1) = member(1) + peek(at(3))
    saved(1) = saved(1) + peek(at(4))
    before(1) = before(1) + 100
    overlay(1) = stored(1) + 100
    word(1:1) = word(5:5)
    !$omp end target
    !$omp end target data
    call take(fixed, 4, 'module'); call take(grown, 4, 'declare target'); call take(member, 4, 'common')
    call take(saved, 4, 'saved'); call take(stored, 4, 'equivalence'); call take(before, 4, 'first in common')
    call need(word == 'tirst', 'string')
  end subroutine

  subroutine of_structures
    type(tile), allocatable, target :: t(:)
    type(cell) :: cells(1)
    class(cell), allocatable :: owned
    integer(c_intptr_t) :: at(3)
    integer :: k, j
    allocate(t(3), owned)
    do k = 1, 3
      allocate(t(k)%before)
      allocate(t(k)%now%u(4), t(k)%now%p(4), t(k)%before%u(4))
    end do
    k = 2
    call put(t(k)%now%u, 4); call put(t(k)%now%p, 4); call put(t(k)%before%u, 4)
    at = [loc(t(k)%now%u), loc(t(k)%now%p), loc(t(k)%before%u)]
    !$omp target
    t(k)%now%u(1) = t(k)%now%u(1) + peek(at(1))
    t(k)%now%p(1) = t(k)%now%p(1) + peek(at(2))
    t(k)%before%u(1) = t(k)%before%u(1) + peek(at(3))
    t(k)%left = 7
    !$omp end target
    call take(t(k)%now%u, 4, 'one tile'); call take(t(k)%now%p, 4, 'its pointer'); call take(t(k)%before%u, 4, 'deep')
    call need(all(t%left == [0, 7, 0]), 'a structure that is not mapped')

    do k = 1, 3
      call put(t(k)%now%u, 4); call put(t(k)%now%p, 4)
    end do
    !$omp target
    do j = 1, 3
      call bump(t(j)%now, peek(at(1)))
    end do
    !$omp end target
    do k = 1, 3
      call take(t(k)%now%u, 4, 'each tile'); call take(t(k)%now%p, 4, 'each pointer')
    end do

    call put(t(1)%now%u, 4); call put(t(3)%now%u, 4)
    k = 1
    !$omp target
    forall (k = 1:3:2) t(k)%now%u(1) = t(k)%now%u(1) + 100
    !$omp end target
    call take(t(1)%now%u, 4, 'an index of its own'); call take(t(3)%now%u, 4, 'its last value')

    call put(t(2)%now%u, 4); call put(t(2)%before%u, 4); call put(t(2)%now%p, 4)
    associate (u => t(2)%now%u, old => t(2)%before, first => t(2)%now%p(1))
      !$omp target map(first)
      u(1) = u(1) + peek(at(1))
      old%u(1) = old%u(1) + peek(at(3))
      first = first + peek(at(2))
      !$omp end target
    end associate
    call take(t(2)%now%u, 4, 'associated array'); call take(t(2)%before%u, 4, 'associated structure')
    call take(t(2)%now%p, 4, 'associated scalar')

    call put(t(1)%now%u, 4); call put(cells(1)%v, 4); call put(owned%v, 4)
    call objects(t(1)%now, cells, owned)
    call take(t(1)%now%u, 4, 'class'); call take(cells(1)%v, 4, 'class array'); call take(owned%v, 4, 'allocated class')

    call put(t(1)%now%u, 4)
    call aliased(t(1)%now, t(1)%now%u)
    call take(t(1)%now%u, 4, 'aliased')
  end subroutine

  subroutine of_pointers
    type(field), allocatable :: f
    real, target :: a(4)
    integer :: i
    allocate(f)
    f%u = [1, 2]
    call put(a, 4)
    !$omp target data map(f)
    !$omp target
    f%p => a
    !$omp end target
    !$omp target teams distribute parallel do
    do i = 1, 2
      !$omp critical
      f%p(1) = f%p(1) + 50
      !$omp end critical
      f%u(i) = -i
    end do
    !$omp end target data
    call take(a, 4, 'through a pointer that a region set')
    call need(associated(f%p, a) .and. all(f%u == [-1, -2]), 'an allocatable structure')
  end subroutine

  subroutine of_sections
    real, target :: a(4, 3), large(20000)
    real, pointer :: row(:)
    integer(c_intptr_t) :: at
    integer :: i
    large = 0
    a = 5
    call put(a(:, 2), 4)
    at = loc(a(1, 2))
    !$omp target
    a(1, 2) = a(1, 2) + peek(at)
    !$omp end target
    call take(a(:, 2), 4, 'a column')

    call put(large(9001), 4)
    at = loc(large(9001))
    !$omp target
    large(9001) = large(9001) + peek(at)
    !$omp end target
    call take(large(9001), 4, 'a section of a large array')

    call put(large, 4)
    !$omp target teams distribute parallel do reduction(+: large(1:4))
    do i = 1, 100
      large(1) = large(1) + 1
    end do
    call take(large, 4, 'a reduction into a section')

    call put(a(:, 1), 4); call put(a(:, 3), 4)
    at = loc(a)
    !$omp target
    a(1, 1) = a(1, 1) + peek(at)
    a(1, 3) = a(1, 3) + peek(at)
    a(2, 2) = -2
    !$omp end target
    call need(a(2, 2) == -2, 'between two pieces')
    call take(a(:, 1), 4, 'two pieces'); call take(a(:, 3), 4, 'the other piece')

    ! The region's own section is not there, and another is.
    call put(a(:, 3), 4)
    !$omp target map(a(:, 2))
    a(1, 2) = -1
    !$omp end target
    !$omp target
    a(1, 3) = a(1, 3) + 100
    !$omp end target
    call take(a(:, 3), 4, 'beside a section')
    call need(a(1, 2) == -1, 'the section itself')

    call put(a, 12)
    row => a(1, 3:1:-1)
    at = loc(a)
    !$omp target
    row(3) = row(3) + peek(at)
    !$omp end target
    call take(a, 12, 'backwards')
  end subroutine

  ! gfortran frees what is assigned to, although its shape stays.
  subroutine reallocated
    real, allocatable :: u(:), v(:), spare(:)
    type(tile) :: s, model
    allocate(u(4), v(4), s%before, model%before)
    allocate(s%before%u(4))
    model%before%u = [101, 1, 1, 1]
    call put(u, 4); call put(v, 4); call put(s%before%u, 4)
    !$omp target
    v(2) = 101
    u = cshift(v, 1)
    v = cshift(v, 1)
    s = model
    !$omp end target
    !$omp target
    call move_alloc(u, spare); call move_alloc(v, u); call move_alloc(spare, v)
    !$omp end target
    call take(u, 4, 'an array function'); call take(v, 4, 'of itself'); call take(s%before%u, 4, 'a structure')
  end subroutine

  subroutine of_private_copies
    type(field) :: f
    real :: a(4)
    real, allocatable :: held(:)
    f%u = [1, 2]
    a = 3
    call copying(f, a)
    call copying_among_threads(6)
    call writing_a_copy_among_threads(a)
    call writing_a_copy_among_threads(a(::2))
    held = [1, 2]
    !$omp target firstprivate(held) map(from: a(1))
    held = cshift(f%u, 1)
    a(1) = held(1)
    !$omp end target
    call need(a(1) == 2 .and. held(1) == 1, 'a private copy that is allocated anew')
  end subroutine

  subroutine copying_among_threads(n)
    integer :: n, count, i
    real :: automatic(n), seen(2)
    common /counted/ count
    automatic = 4
    count = 1
    !$omp parallel sections num_threads(2)
    !$omp target teams distribute firstprivate(automatic)
    do i = 1, 2
      count = 2
      seen(i) = automatic(n) + count
    end do
    !$omp end parallel sections
    call need(all(seen == 6) .and. count == 1, 'an automatic array, and a scalar in COMMON')
    !$omp target firstprivate(count) map(from: seen) if(n < 0)
    count = count + 2
    seen = count
    !$omp end target
    call need(all(seen == 3) .and. count == 1, 'a scalar in COMMON, in a region on the host')
  end subroutine

  subroutine writing_a_copy_among_threads(x)
    real :: x(0:), total
    integer :: i
    total = 0
    !$omp parallel sections num_threads(2)
    !$omp target teams distribute parallel do firstprivate(x) reduction(+: total)
    do i = 0, 1
      x(i) = 1
      total = total + x(i)
    end do
    !$omp end parallel sections
    call need(total == 2 .and. all(x == 3), 'an assumed-shape array that the region writes')
  end subroutine

  subroutine copying(f, a)
    type(field) :: f
    real :: a(:), seen(2)
    integer(c_intptr_t) :: at(2)
    at = [loc(f%u), loc(a)]
    !$omp target firstprivate(f, a) map(from: seen)
    f%u(1) = 10*f%u(1)
    a(1) = 10*a(1)
    seen = [f%u(1) + peek(at(1)), a(1) + peek(at(2))]
    !$omp end target
    call need(all(seen == [11, 33]) .and. f%u(1) == 1 .and. a(1) == 3, 'firstprivate')
  end subroutine
end program
