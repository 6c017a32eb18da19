! Structures with their components, items that overlap, and what generated code must not change.
module nested
  implicit none
  type :: leaf
    integer :: tag = 0
    real, allocatable :: v(:)
  end type
  type :: sealed
    private
    real, allocatable :: kept(:)
  contains
    procedure :: fill, first, double_kept
  end type
  type :: chain
    real, allocatable :: v(:)
    type(chain), allocatable :: next
  end type
  type :: tree
    type(leaf) :: pair(2)
    type(leaf), allocatable :: leaves(:)
    class(leaf), allocatable :: any
    type(sealed) :: box
    character(:), allocatable :: name
    real, allocatable :: never(:), one
    real, pointer :: aside(:) => null()
  end type
  integer :: factor = 3
  !$omp declare target(factor)
contains
  subroutine fill(self, value)
    class(sealed) :: self
    real :: value
    self%kept = [value, value]
  end subroutine

  real function first(self)
    class(sealed) :: self
    first = self%kept(1)
  end function

  subroutine double_kept(self)
    class(sealed) :: self
    call double(self%kept)
  end subroutine

  ! It loses its results unless its argument is on the device already.
  subroutine double(a)
    real :: a(:)
    integer :: i
    !$omp target teams distribute parallel do map(alloc: a)
    do i = 1, size(a)
      a(i) = 2*a(i)
    end do
  end subroutine

  integer function scaled(i)
    integer, intent(in) :: i
    scaled = factor*i
  end function
end module

program mapping
  use iso_c_binding
  use omp_lib
  use nested, only: leaf, chain, tree, double, scaled
  implicit none
  call at_any_depth
  call by_hand
  call crossing
  call of_any_rank
  call captured
  call missing_tile
  call deferred
  print '(a)', 'ok'
contains
  subroutine need(condition, what)
    logical, intent(in) :: condition
    character(*), intent(in) :: what
    if (condition) return
    print *, what
    error stop
  end subroutine

  subroutine at_any_depth
    type(tree), target :: t
    type(chain) :: c
    real, allocatable :: spare(:)
    allocate(t%leaves(3), t%any, t%aside(2), c%next)
    allocate(c%next%next)
    t%pair(2)%v = [1, 1]; t%leaves(3)%v = [2, 2]; t%any%v = [3, 3]; c%next%next%v = [4, 4]
    t%name = 'host'; t%one = 5; t%aside = 6
    call t%box%fill(7.0)
    !$omp target enter data map(to: t, c)
    call need(omp_target_is_present(c_loc(t%aside), 0) == 0, 'a pointer is not mapped with its structure')
    call double(t%pair(2)%v); call double(t%leaves(3)%v); call double(t%any%v); call double(c%next%next%v)
    call t%box%double_kept()
    !$omp target
    t%name(1:1) = 'm'
    t%one = -t%one
    t%leaves(1)%tag = 9
    !$omp end target
    call need(t%leaves(3)%v(1) == 2 .and. t%name == 'host' .and. t%one == 5 .and. t%leaves(1)%tag == 0, 'too early')
    !$omp target update from(t%leaves(2:3))
    call need(t%leaves(3)%v(1) == 4 .and. t%pair(2)%v(1) == 1 .and. t%leaves(1)%tag == 0, 'an update of a section')
    t%leaves(3)%v = 10
    !$omp target update to(t%leaves(3))
    ! The host's descriptors stay, and the data goes by its address.
    call move_alloc(t%pair(2)%v, spare); call move_alloc(t%any%v, t%pair(2)%v); call move_alloc(spare, t%any%v)
    !$omp target exit data map(from: t, c)
    call need(t%pair(2)%v(2) == 6 .and. t%any%v(2) == 2 .and. t%leaves(3)%v(2) == 10, 'arrays')
    call need(c%next%next%v(1) == 8 .and. t%box%first() == 14 .and. .not. allocated(t%never), 'recursive and private')
    call need(t%name == 'most' .and. t%one == -5 .and. t%leaves(1)%tag == 9, 'scalars')
    call need(omp_target_is_present(c_loc(t%any%v), 0) == 0, 'a component was left behind')

    !$omp target data map(to: t)
    call double(t%any%v)
    !$omp end target data
    !$omp target map(to: t)
    t%leaves(3)%v(1) = 0
    !$omp end target
    !$omp target map(to: c)
    c%next%next%v(:) = 0
    !$omp end target
    call need(t%any%v(1) == 2 .and. t%leaves(3)%v(1) == 10 .and. c%next%next%v(1) == 8, 'to')
  end subroutine

  ! As for compilers that do not map components.
  subroutine by_hand
    type(leaf) :: l
    l%v = [1, 2]
    !$omp target enter data map(alloc: l)
    !$omp target enter data map(to: l%v)
    call double(l%v)
    !$omp target exit data map(from: l%v)
    !$omp target exit data map(delete: l)
    call need(all(l%v == [2, 4]), 'each component by hand')
    !$omp target data map(alloc: l)
    !$omp target map(from: l%v)
    l%v = 0
    !$omp end target
    !$omp end target data
    call need(all(l%v == [2, 4]), 'the structure still held it')
  end subroutine

  subroutine crossing
    real :: m(4, 4)
    m = 1
    call add_to(m(2, :), m(:, 3))
    call need(all(m(2, :) == [2, 2, 2, 2]) .and. sum(m) == 20, 'in one directive')
    m = 1
    !$omp target data map(tofrom: m(2, :))
    call double(m(2, :))
    !$omp target data map(tofrom: m(:, 3))
    call double(m(:, 3))
    !$omp end target data
    call need(all(m(:, 3) == [2, 1, 2, 2]), 'the row still holds one element')
    !$omp end target data
    call need(all(m(2, :) == [2, 2, 4, 2]) .and. sum(m) == 25, 'in two directives')
  end subroutine

  subroutine add_to(row, column)
    real :: row(:), column(:), total
    integer :: i
    total = 0
    !$omp target teams distribute parallel do map(to: row, column) reduction(+: total)
    do i = 1, 4
      total = total + row(i)*column(i)
    end do
    !$omp target teams distribute parallel do map(row) map(to: column)
    do i = 1, 4
      row(i) = row(i) + total/4
    end do
  end subroutine

  subroutine of_any_rank
    real :: a(2, 3)
    type(leaf) :: l(2)
    a = 1
    l(2)%v = [5]
    call send(a(1, :), l)
    call double(a(1, :)); call double(l(2)%v)
    !$omp target exit data map(from: a(1, :), l)
    call need(all(a(1, :) == 2) .and. all(a(2, :) == 1) .and. l(2)%v(1) == 10, 'assumed rank')
  end subroutine

  subroutine send(a, l)
    real :: a(..)
    type(leaf) :: l(..)
    !$omp target enter data map(to: a, l)
  end subroutine

  subroutine captured
    integer :: a(5, 4), i, j
    !$omp parallel do default(private) shared(a) num_threads(2)
    do j = 1, 2
      !$omp target teams distribute parallel do map(from: a(:, j))
      do i = 1, 5
        a(i, j) = scaled(i)
      end do
    end do
    !$omp parallel do default(none) shared(a) private(i) num_threads(2)
    do j = 3, 4
      !$omp target map(from: a(:, j))
      !$omp parallel default(firstprivate) shared(a)
      !$omp do
      do i = 2, 5
        a(i, j) = scaled(i)
      end do
      !$omp end parallel
      a(1, j) = scaled(1)
      !$omp end target
    end do
    call need(all(a == spread([3, 6, 9, 12, 15], 2, 4)), 'default clauses')
  end subroutine

  subroutine missing_tile
    type(leaf), allocatable :: tiles(:)
    real :: a(2)
    integer :: i, left
    allocate(tiles(1))
    left = -huge(1)
    !$omp target teams distribute parallel do map(from: a)
    do i = 1, 2
      a(i) = 5
      if (left > 0) a(i) = tiles(left)%v(i) + tiles(left)%tag
    end do
    !$omp target update to(tiles(left)%v) if(left > 0)
    call need(all(a == 5), 'a tile that is not there')
  end subroutine

  subroutine deferred
    integer :: x(4), i, step
    integer(omp_event_handle_kind) :: event
    x = 0
    !$omp parallel num_threads(2)
    !$omp single
    !$omp task depend(out: x) detach(event)
    x = 1
    !$omp end task
    !$omp target enter data map(to: x) nowait depend(inout: x)
    do step = 1, 2
      !$omp target teams distribute parallel do nowait depend(inout: x)
      do i = 1, 4
        x(i) = 10*x(i) + step
      end do
    end do
    !$omp target exit data map(from: x) nowait depend(inout: x)
    call omp_fulfill_event(event)
    !$omp end single
    !$omp end parallel
    call need(all(x == 112), 'after a detached task')
  end subroutine
end program
