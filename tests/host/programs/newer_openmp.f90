! Directives that gfortran 12 refuses, in a program whose own names are common words.
program loop
  implicit none
  integer :: a(4, 4), present(4), total, i, j
  integer, allocatable :: allocated_part(:)
  a = 0
  !$omp target teams distribute parallel do collapse(2)
  do j = 1, 4
    do i = 1 + mod(j, 2), 4, 2
      a(i, j) = 1
    end do
  end do
  !$omp target parallel do collapse(2) map(present, alloc: allocated_part)
  do j = 1, 4
    present(j) = j
    do i = 1, 4
      a(i, j) = 2*a(i, j)
    end do
  end do
  if (sum(a) /= 16 .or. sum(present) /= 10) error stop 'collapse'

  !$omp target loop reduction(+: present(2:3))
  do i = 1, 4
    present(2:3) = present(2:3) + i
  end do
  !$omp end target loop
  if (any(present /= [1, 12, 13, 4])) error stop 'a reduction into a section'

  !$omp target teams loop
  do concurrent (i = 1:4)
    a(i, 1) = i
  end do
  !$omp target teams workdistribute
  a(:, 2) = a(:, 1)
  !$omp end target teams workdistribute
  if (sum(a(:, :2)) /= 20) error stop 'concurrent'

  !$omp target teams loop map(i)
  do j = 3, 4
    block
      integer :: k
      do i = 1, 4
        a(i, j) = 0
        do k = 1, i
          a(i, j) = a(i, j) + k
        end do
      end do
    end block
  end do
  if (sum(a(:, 3:)) /= 40) error stop 'inner indices'

  call mappers
  call iterators
  call metadirectives
  call allocators
  call asynchronous_copy

  ! No host team may follow this: libgomp 12 would free it while its threads still wait in it.
  total = 1
  !$omp taskgroup task_reduction(+: total)
  !$omp target in_reduction(+: total)
  total = total + 2
  !$omp end target
  !$omp end taskgroup
  if (total /= 3) error stop 'in_reduction'
  !$omp target teams distribute parallel do simd collapse(2)
  do j = 1, 2, 2
    do i = 4, 1, -total
      a(i, j) = -1
    end do
  end do
  if (any(a(:4, 1) /= [-1, 2, 3, -1])) error stop 'simd with steps'
  call shadowed(present)
  print '(a)', 'ok'
contains
  subroutine shadowed(extra)
    integer, optional :: extra(:)
    !$omp target teams distribute parallel do
    do i = 1, 4
      extra(i) = 0
    end do
    if (any(extra /= 0)) error stop 'optional'
  end subroutine
  subroutine mappers
    type row
      integer :: used
      integer, pointer :: given(:), result(:)
    end type
    type table
      type(row), allocatable :: rows(:)
    end type
    integer, parameter :: first = 2
    !$omp declare mapper(row :: r) map(to: r, r%given) map(r%result(first:r%used))
    !$omp declare mapper(head: row :: r) map(r%given(1))
    type(table) :: t, empty
    type(row) :: one
    allocate (t%rows(0:2))
    do j = 0, 2
      allocate (t%rows(j)%given(4), t%rows(j)%result(4), source=j)
      t%rows(j)%used = 3
    end do
    !$omp target data map(t, empty)
    t%rows(1)%result = 9
    !$omp target
    do j = 0, 2
      t%rows(j)%result(2:3) = t%rows(j)%result(2:3) + t%rows(j)%given(1)
      t%rows(j)%given = -1
    end do
    !$omp end target
    !$omp target update from(t%rows(2))
    if (any(t%rows(2)%result /= [2, 4, 4, 2]) .or. any(t%rows(0)%given /= 0)) error stop 'update through a mapper'
    !$omp end target data
    if (any(t%rows(1)%result /= [9, 2, 2, 9]) .or. any(t%rows(2)%given /= 2)) error stop 'mapper of a component'

    one = t%rows(2)
    !$omp target nowait(one%used > 3)
    one%given(1) = 7
    one%result(2) = 8
    !$omp end target
    if (one%given(1) /= 2 .or. one%result(2) /= 8) error stop 'implicit mapper'
    !$omp target enter data map(mapper(head), to: one)
    one%given = 5
    !$omp target exit data map(mapper(head), from: one)
    if (any(one%given /= [2, 5, 5, 5])) error stop 'named mapper'
  end subroutine
  subroutine iterators
    integer :: a(4, 4)
    a = 1
    !$omp target data map(a)
    a = 2
    !$omp target update to(iterator(k = 1:4:3, integer :: l = 2:3): a(k, l))
    !$omp end target data
    if (sum(a) /= 20 .or. any(a(1:4:3, 2:3) /= 2)) error stop 'iterators'
  end subroutine
  subroutine metadirectives
    use omp_lib
    logical :: is_initial(2)
    integer :: threads(2)
    do j = 1, 2
      !$omp begin metadirective when(user={condition(j == 1)}: target map(is_initial)) &
      !$omp when(device={arch("nvptx")}: target) otherwise(nothing)
      is_initial(j) = omp_is_initial_device()
      !$omp end metadirective
    end do
    if (is_initial(1) .or. .not. is_initial(2)) error stop 'a choice at run time'
    total = 0
    !$omp target map(total)
    !$omp begin metadirective when(device={kind(host)}: parallel num_threads(2)) &
    !$omp when(construct={target}: parallel num_threads(3)) &
    !$omp when(construct={target}, user={condition(score(9): .true.)}: parallel num_threads(4))
    !$omp metadirective when(construct={target, parallel}: atomic update)
    total = total + 1
    !$omp end metadirective
    !$omp end target
    if (total /= 4) error stop 'the best selector'
    call count_threads(threads(1))
    !$omp target
    call count_threads(threads(2))
    !$omp end target
    if (any(threads /= [3, 2])) error stop 'a procedure for both sides'
  end subroutine
  subroutine count_threads(n)
    !$omp declare target
    integer :: n
    n = 0
    !$omp begin metadirective when(device={kind(nohost)}: parallel num_threads(2)) default(parallel num_threads(3))
    !$omp nothing
    !$omp atomic
    n = n + 1
    !$omp end metadirective
  end subroutine
  subroutine allocators
    use omp_lib
    real, allocatable :: x(:), y(:, :)
    integer(omp_allocator_handle_kind) :: paged
    paged = omp_init_allocator(omp_default_mem_space, 1, [omp_alloctrait(omp_atk_alignment, 4096)])
    !$omp allocate(x) allocator(paged)
    allocate (x(5), source=2.0)
    if (allocated(x)) then
      !$omp allocators allocate(align(1024): y)
      allocate (y(3, 3))
    end if
    !$omp target map(total)
    total = 0
    !$omp end target
    if (mod(loc(x), 4096) /= 0 .or. mod(loc(y), 1024) /= 0 .or. any(x /= 2)) error stop 'alignment'
  end subroutine
  subroutine asynchronous_copy
    use iso_c_binding
    use omp_lib, only: omp_depend_kind, omp_target_memcpy_async, omp_get_mapped_ptr
    integer, target :: sent(2), kept(2)
    integer(omp_depend_kind) :: ready(1)
    kept = 0
    !$omp target data map(kept)
    !$omp parallel num_threads(2)
    !$omp single
    !$omp depobj(ready(1)) depend(in: sent)
    !$omp task depend(out: sent)
    sent = [5, 6]
    !$omp end task
    total = omp_target_memcpy_async(omp_get_mapped_ptr(c_loc(kept), 0), c_loc(sent), 8_8, 0_8, 0_8, 0, 1, 1, ready)
    !$omp end single
    !$omp end parallel
    !$omp end target data
    if (total /= 0 .or. any(kept /= [5, 6])) error stop 'an asynchronous copy'
  end subroutine
end program
