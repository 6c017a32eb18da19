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
  call mappers
  call iterators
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
    a = 1
    !$omp target data map(a)
    a = 2
    !$omp target update to(iterator(k = 1:4:3, integer :: l = 2:3): a(k, l))
    !$omp end target data
    if (sum(a) /= 20 .or. any(a(1:4:3, 2:3) /= 2)) error stop 'iterators'
  end subroutine
end program
