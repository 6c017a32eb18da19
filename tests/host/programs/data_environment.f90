! Device memory is separate, whether a region's loops run on the device or on the CPU.
module fields
  implicit none
  type :: grid
    integer :: n
    real :: weights(4)
    real, allocatable :: u(:), v(:)
    real, pointer :: view(:) => null()
  contains
    procedure :: double_u
  end type
  type :: point
    real :: x, y
  end type
contains
  subroutine double_u(self)
    class(grid), intent(inout) :: self
    integer :: i
    !$omp target teams distribute parallel do
    do i = 1, self%n
      self%u(i) = 2*self%u(i)
    end do
  end subroutine
end module

program data_environment
  use fields
  use iso_c_binding
  use omp_lib
  implicit none
  integer, parameter :: fixed(4) = [1, 2, 3, 4]
  call counts_always_and_delete
  call sections
  call interleaved_rows
  call components
  call columns_of_structures
  call missing()
  call read_only(fixed)
  call scalars
  call private_copies
  call device_addresses
  call memory_routines
  call after_tasks
  call host_threads
  call hidden_routes
  print '(a)', 'ok'
contains
  subroutine need(condition, what)
    logical, intent(in) :: condition
    character(*), intent(in) :: what
    if (condition) return
    print *, what
    error stop
  end subroutine

  subroutine increment(a)
    real :: a(:)
    integer :: i
    !$omp target teams distribute parallel do
    do i = 1, size(a)
      a(i) = a(i) + 1
    end do
  end subroutine

  subroutine counts_always_and_delete
    real, target :: a(5), fresh(5)
    a = 1
    !$omp target enter data map(to: a)
    !$omp target enter data map(to: a) map(alloc: a(2:3))
    call increment(a)
    !$omp target exit data map(from: a)
    call need(all(a == 1), 'copied back while still mapped')
    a = 10
    !$omp target data map(always, tofrom: a)
    call increment(a)
    !$omp end target data
    call need(all(a == 11), 'always')
    !$omp target enter data map(to: a)
    !$omp target exit data map(delete: a)
    call need(omp_target_is_present(c_loc(a), 0) == 0, 'delete')
    !$omp target enter data map(to: a) if(a(1) < 0)
    !$omp target enter data map(to: a) device(omp_get_initial_device())
    call need(omp_target_is_present(c_loc(a), 0) == 0, 'if and device')
    fresh = 0
    !$omp target data map(from: fresh)
    !$omp end target data
    call need(all(fresh /= fresh), 'fresh memory is not poisoned')
  end subroutine

  subroutine sections
    real :: a(-2:7, 3)
    integer :: i
    a = 0
    !$omp target data map(to: a(:, 2))
    !$omp target teams distribute parallel do
    do i = -2, 7
      a(i, 2) = i
    end do
    !$omp target update from(a(7:1:-3, 2))
    !$omp end target data
    call need(all(a(:, 2) == [0, 0, 0, 1, 0, 0, 4, 0, 0, 7]) .and. sum(a) == 12, 'strided update')
  end subroutine

  subroutine interleaved_rows
    real :: a(3, 6)
    a = 0
    !$omp target data map(to: a(1, :)) map(tofrom: a(2, :))
    call increment(a(1, :))
    call increment(a(2, 6:1:-1))
    call need(all(a == 0), 'a row changed early')
    a(3, :) = 5
    !$omp end target data
    call need(all(a(1, :) == 0) .and. all(a(2, :) == 1) .and. all(a(3, :) == 5), 'rows')
  end subroutine

  subroutine components
    type(grid) :: g
    real, target :: store(8)
    integer :: i
    g%n = 4
    g%weights = 3
    store = 0
    !$omp target enter data map(to: g)
    allocate(g%u(4), source=1.0)
    g%view => store(2:8:2)
    !$omp target enter data map(to: g%u, g%v, g%view)
    g%weights = -1
    call g%double_u()
    !$omp target teams distribute parallel do
    do i = 1, g%n
      g%view(i) = g%u(i)*g%weights(i)
    end do
    call need(all(g%u == 1) .and. all(store == 0), 'a component changed early')
    !$omp target exit data map(from: g%u, g%view)
    !$omp target exit data map(from: g)
    call need(allocated(g%u) .and. .not. allocated(g%v), 'descriptors')
    call need(all(g%u == 2) .and. all(store(2:8:2) == 6) .and. all(g%weights == 3), 'components')
  end subroutine

  subroutine columns_of_structures
    type(point) :: p(5)
    complex :: z(5)
    integer :: i
    p = point(1, 2)
    !$omp target data map(to: p)
    !$omp target teams distribute parallel do map(from: z)
    do i = 1, 5
      p(i) = point(10, 20)
      z(i) = cmplx(i, -i)
    end do
    !$omp target update from(p(:)%y)
    !$omp end target data
    call need(all(p%x == 1) .and. all(p%y == 20) .and. z(5) == (5, -5), 'one component of each element')
  end subroutine

  subroutine missing(extra)
    real, optional :: extra(:)
    real, allocatable :: never(:)
    real :: a(3), empty(0)
    logical :: given
    integer :: i
    given = present(extra)
    !$omp target teams distribute parallel do map(from: a) map(to: extra, never, empty)
    do i = 1, 3
      a(i) = i
      if (given) a(i) = extra(i) + never(i)
    end do
    call need(all(a == [1, 2, 3]), 'absent and unallocated')
  end subroutine

  subroutine read_only(constants)
    integer :: constants(4), i, total
    total = 0
    !$omp target teams distribute parallel do map(tofrom: constants) reduction(+: total)
    do i = 1, 4
      total = total + constants(i)
    end do
    call need(total == 10, 'read-only data')
  end subroutine

  subroutine scalars
    real :: a(4), gain, last
    integer :: i
    !$omp target enter data map(alloc: gain)
    gain = 2
    last = -1
    !$omp target teams distribute parallel do
    do i = 1, 4
      last = i
      a(i) = gain*opaque(i)
    end do
    call need(all(a == [2, 4, 6, 8]) .and. last == -1, 'scalars are firstprivate')
    !$omp target exit data map(delete: gain)
    !$omp target defaultmap(tofrom: scalar) defaultmap(firstprivate: aggregate)
    do i = 1, 4
      a(i) = a(i) + 1
      last = a(i)
    end do
    !$omp end target
    call need(last == 9 .and. a(4) == 8, 'defaultmap')
  end subroutine

  integer function opaque(k)
    integer, intent(in) :: k
    opaque = k
  end function

  subroutine private_copies
    real, allocatable :: a(:)
    real :: seen
    integer :: i
    allocate(a(4), source=1.0)
    !$omp target data map(to: a)
    call increment(a)
    !$omp target firstprivate(a) map(from: seen)
    do i = 1, 4
      a(i) = a(i) + 10*opaque(1)
    end do
    seen = a(4)
    !$omp end target
    call need(seen == 11 .and. all(a == 1), 'firstprivate starts from the host and ends nowhere')
    !$omp target update from(a)
    !$omp end target data
    call need(all(a == 2), 'firstprivate reached the device copy')
  end subroutine

  subroutine device_addresses
    real, target :: a(4), member(4)
    real, allocatable :: held(:)
    type(c_ptr) :: outside, inside, converted
    common /addressed/ member
    a = 1
    member = 1
    held = [1, 1]
    converted = c_loc(a)
    !$omp target data map(to: a, member, held(2:))
    call increment(a); call increment(member); call increment(held(2:))
    !$omp target map(from: inside)
    inside = c_loc(a)
    !$omp end target
    !$omp target data use_device_addr(a, member, held) use_device_ptr(converted)
    call need(all(a == 2) .and. all(member == 2) .and. held(2) == 2, 'use_device_addr')
    outside = c_loc(a)
    call need(c_associated(outside, inside) .and. c_associated(converted, inside), 'one device address')
    call through_device_pointer(a)
    !$omp end target data
    call need(all(a == 1), 'the host copy after use_device_addr')
    !$omp target update from(a)
    !$omp end target data
    call need(all(a == 6), 'is_device_ptr')
  end subroutine

  subroutine through_device_pointer(a)
    real :: a(4)
    integer :: i
    !$omp target teams loop is_device_ptr(a)
    do i = 1, 4
      a(i) = 3*a(i)
    end do
    !$omp end target loop
  end subroutine

  subroutine memory_routines
    real(c_float), target :: a(4), b(4)
    real(c_float), pointer :: on_device(:)
    type(c_ptr) :: memory
    integer(c_size_t), parameter :: bytes = 16, zero = 0
    integer :: i
    a = 4
    memory = omp_target_alloc(bytes, 0)
    call need(omp_target_memcpy(memory, c_loc(a), bytes, zero, zero, 0, omp_get_initial_device()) == 0, 'memcpy')
    call c_f_pointer(memory, on_device, [4])
    !$omp target teams distribute parallel do has_device_addr(on_device)
    do i = 1, 4
      on_device(i) = on_device(i) + i
    end do
    call need(omp_target_associate_ptr(c_loc(b), memory, bytes, zero, 0) == 0, 'associate')
    !$omp target update from(b)
    call need(omp_target_disassociate_ptr(c_loc(b), 0) == 0, 'disassociate')
    call omp_target_free(memory, 0)
    call need(all(b == [5, 6, 7, 8]), 'device memory')
  end subroutine

  subroutine after_tasks
    real :: a(4)
    integer :: i
    a = 0
    !$omp parallel num_threads(1)
    !$omp task depend(out: a) shared(a)
    a = 1
    !$omp end task
    !$omp target teams distribute parallel do nowait depend(inout: a)
    do i = 1, 4
      a(i) = 2*a(i)
    end do
    !$omp end parallel
    call need(all(a == 2), 'depend')
  end subroutine

  subroutine host_threads
    real :: a(50, 12)
    logical :: inside(8, 12), outside(12)
    integer :: i, j
    a = 0
    !$omp parallel do num_threads(4) private(i)
    do j = 1, 12
      !$omp target data map(tofrom: a(:, j))
      !$omp target teams distribute parallel do map(a(:, j))
      do i = 1, 50
        a(i, j) = opaque(j)
      end do
      !$omp target parallel do map(from: inside(:, j)) num_threads(2)
      do i = 1, 8
        inside(i, j) = omp_is_initial_device()
      end do
      outside(j) = omp_is_initial_device()
      !$omp end target data
    end do
    call need(all(a == spread([(j, j = 1, 12)], 1, 50)), 'host threads')
    call need(all(outside) .and. .not. any(inside), 'omp_is_initial_device')
  end subroutine

  subroutine hidden_routes
    real :: whole(6), half(3), seen
    equivalence (whole(4), half(1))
    whole = 1
    !$omp target data map(to: whole)
    call increment(whole)
    !$omp target map(from: seen)
    seen = sum(half)
    !$omp end target
    !$omp end target data
    call need(seen == 6, 'equivalence')
  end subroutine
end program
