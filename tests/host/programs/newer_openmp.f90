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
end program
