! Loops with no target directive. A mark says where one runs when all must go to the device.
module sweeps
  implicit none
  real :: mine
  !$omp threadprivate(mine)
  interface
    pure module subroutine clear(a)
      real, intent(out) :: a(:)
    end subroutine
  end interface
contains
  subroutine add_one(a)
    real :: a(:)
    integer :: i
    !$omp do
    do i = 1, size(a)  ! device
      a(i) = a(i) + 1
    end do
    !$omp end do nowait
  end subroutine

  subroutine fill(a)
    real :: a(:)
    integer :: i
    !$omp do schedule(static)
    do i = 1, size(a)  ! cpu
      a(i) = i
    end do
  end subroutine

  subroutine halve(a)
    real :: a(:)
    do concurrent (integer :: i = 1:size(a))
      a(i) = a(i)/2
    end do
  end subroutine
end module

submodule (sweeps) bodies
contains
  module procedure clear
    do concurrent (integer :: i = 1:size(a))
      a(i) = 0
    end do
  end procedure
end submodule

program offered
  use sweeps
  use omp_lib
  implicit none
  integer, parameter :: n = 30
  real :: a(n), b(n), m(n, n), work(2), own(n), s, t
  integer :: i, j, found, met, thread, owner(n)

  a = 1
  s = 1
  met = 0
  !$omp parallel default(none) shared(a, b, met) private(t, work, own, thread) reduction(+: s)
  call add_one(a)
  !$omp barrier
  !$omp do
  do i = 1, n  ! device, but for a check
    t = 2*a(i)
    work(1) = t
    work(2) = t
    s = s + work(1) + work(2)
  end do
  call fill(own)
  !$omp do schedule(static)
  do i = 1, n  ! cpu
    b(i) = own(i)
  end do
  !$omp atomic
  met = met + 1
  !$omp end parallel
  if (s /= 1 + 8*n .or. any(b /= [(i, i = 1, n)]) .or. met /= omp_get_max_threads()) error stop 'a team'

  !$omp parallel private(thread)
  thread = omp_get_thread_num()
  !$omp do schedule(static)
  do i = 1, n  ! cpu
    owner(i) = thread
  end do
  !$omp end parallel
  if (owner(1) /= 0 .or. owner(n) /= omp_get_max_threads() - 1) error stop 'owners'

  mine = 3
  !$omp parallel do copyin(mine)
  do i = 1, n  ! cpu
    b(i) = mine
  end do
  !$omp parallel workshare
  a = a + b  ! device
  t = 5
  where (a > 0) b = t  ! device
  !$omp end parallel workshare
  if (any(a /= 5 .or. b /= 5)) error stop 'workshare'

  ! The threads' loops are for the host's copy, and DO CONCURRENT for the device's.
  !$omp target enter data map(to: a)
  !$omp parallel do lastprivate(t)
  do i = 1, n  ! device
    t = i
    a(i) = t
  end do
  found = 0
  do concurrent (i = 1:n)  ! device
    b(i) = a(i)
    if (i == 7) found = i
  end do
  if (any(b /= 5) .or. a(3) /= 3 .or. t /= n .or. found /= 7) error stop 'two copies'
  do concurrent (i = 1:n)  ! always
    a(i) = 8
  end do
  !$omp target exit data map(from: a)
  if (any(a /= 8)) error stop 'the copy on the device'

  ! Each thread has a column, and must not undo what the others store meanwhile.
  m = 0
  !$omp parallel do
  do j = 1, n
    !$omp parallel do
    do i = 1, n  ! device, but for a check
      m(i, j) = m(i, j) + j
    end do
    m(1, j) = -1
  end do
  if (sum(m) /= (n - 1)*n*(n + 1)/2 - n) error stop 'columns'

  t = 1
  s = 0
  work = [2, 3]
  outer: do concurrent (integer(8) :: k = 1:n) local(t) local_init(work) shared(a) reduce(+: s)  ! device
    t = work(1) + k
    work(1) = t
    if (k > 2) cycle outer
    s = s + work(1)*work(2)
  end do outer
  if (s /= 21 .or. t /= 1 .or. work(1) /= 2) error stop 'locality'

  call clear(a)
10 do concurrent (i = 1:n)  ! device
    a(i) = a(i) + 1
  end do
  if (a(1) < 2) go to 10
  do concurrent (i = 1:n)
    a(i) = a(i)*mine
  end do
  !$omp parallel do lastprivate(j)
  do j = 1, n  ! device
    m(:, j) = a
    call halve(m(:, j))
  end do
  !$omp parallel
  !$omp do lastprivate(i)
  do i = 1, 2*n/3  ! device
    b(i) = m(i, i)
  end do
  !$omp end parallel
  if (b(1) /= 3 .or. j /= n + 1 .or. i /= 2*n/3 + 1) error stop 'labels, callees and last indices'
  print '(a)', 'ok'
end program
