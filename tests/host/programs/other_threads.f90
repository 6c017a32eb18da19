! One thread runs a region on the CPU, whose callee uses mapped data at its fixed address. Another works on the host's
! copy all the while. Each must find its own values, and neither may wait for the other for ever.
module fixed
  use iso_c_binding
  use omp_lib
  implicit none
  integer, parameter :: rounds = 40
  integer :: table(4) = 1, finished = 0
  integer(omp_lock_kind) :: lock
  integer, allocatable :: heap(:)
  integer :: shared(4), own
  common /both/ shared
  common /alone/ own
  !$omp declare target(table, heap, /both/)
  interface
    integer(c_int) function usleep(microseconds) bind(c)
      import
      integer(c_int), value :: microseconds
    end function
  end interface
contains
  ! It lasts for several turns, and needs a lock that the other thread often holds.
  integer function count_on_device() result(wrong)
    integer :: k
    wrong = 0
    do k = 1, rounds
      call omp_set_lock(lock)
      if (table(1) /= 1 .or. heap(1) /= 1 .or. shared(1) /= 1) wrong = wrong + 1
      table(3) = table(3) + 1
      heap(3) = heap(3) + 1
      shared(3) = shared(3) + 1
      call omp_unset_lock(lock)
      if (usleep(1000) /= 0) wrong = wrong + 1
    end do
  end function

  subroutine count_on_host(wrong, count)
    integer, intent(inout) :: wrong, count
    call omp_set_lock(lock)
    if (usleep(200) /= 0) wrong = wrong + 1
    if (table(1) /= 5 .or. heap(1) /= 5 .or. shared(1) /= 5 .or. own /= 5) wrong = wrong + 1
    table(2) = table(2) + 1
    heap(2) = heap(2) + 1
    shared(2) = shared(2) + 1
    count = count + 1
    call omp_unset_lock(lock)
    if (usleep(200) /= 0) wrong = wrong + 1
  end subroutine
end module

program other_threads
  use fixed
  implicit none
  integer :: on_device(2), on_host, count, i, done, pass

  call omp_init_lock(lock)
  allocate(heap(4), source=1)
  shared = 1
  !$omp target enter data map(to: heap)
  !$omp target update to(shared)
  table = 5
  heap = 5
  shared = 5
  own = 5
  on_host = 0
  count = 0
  !$omp parallel sections num_threads(2) private(done)
  !$omp target parallel do num_threads(2) map(from: on_device)
  do i = 1, 2
    on_device(i) = count_on_device()
  end do
  do pass = 1, 2
    !$omp target firstprivate(own) map(tofrom: on_device) if(pass == 1)
    own = 7
    if (usleep(25000) /= 0 .or. own /= 7) on_device(1) = -1
    !$omp end target
  end do
  !$omp atomic write
  finished = 1
  !$omp section
  done = 0
  do while (done == 0)
    call count_on_host(on_host, count)
    !$omp atomic read
    done = finished
  end do
  !$omp end parallel sections

  if (any(on_device /= 0)) print *, 'the region saw the data of the host', on_device
  if (on_host /= 0) print *, 'the host saw the data of the device', on_host
  if (any([table, heap, shared] /= [(5, 5 + count, 5, 5, i = 1, 3)])) print *, 'the host lost a write', table, heap, shared
  !$omp target update from(table, heap, shared)
  if (any([table, heap, shared] /= [(1, 1, 1 + 2 * rounds, 1, i = 1, 3)])) print *, 'the device lost a write', table, heap, shared
  call check_columns
  call check_critical
  print '(a)', 'ok'
contains
  ! Each thread asks for the device's address of its own column, and then reads the host's values of the other.
  subroutine check_columns
    integer, target :: grid(4, 2)
    integer, pointer :: host_grid(:, :)
    grid = 1
    host_grid => grid
    do i = 1, 2
      !$omp target enter data map(to: grid(:, i))
    end do
    grid = 5
    !$omp parallel do num_threads(2)
    do i = 1, 2
      !$omp target data use_device_addr(grid(:, i))
      if (any(grid(:, i) /= 1) .or. any(host_grid /= 5)) print *, 'use_device_addr of a column', grid(:, i), host_grid
      !$omp end target data
    end do
  end subroutine

  ! One thread waits for the device inside the host's critical constructs, while the other's region enters its own.
  subroutine check_critical
    integer :: first(1), second(1)
    first = 0
    second = 0
    !$omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) then
      !$omp critical
      !$omp critical (named)
      if (usleep(40000) /= 0) stop 1
      !$omp target map(tofrom: first)
      first(1) = first(1) + 1
      !$omp end target
      !$omp end critical (named)
      !$omp end critical
    else
      if (usleep(10000) /= 0) stop 1
      !$omp target parallel do num_threads(2) map(tofrom: second)
      do i = 1, 1000
        !$omp critical
        !$omp critical (named)
        second(1) = second(1) + 1
        !$omp end critical (named)
        !$omp end critical
      end do
    end if
    !$omp end parallel
    if (first(1) /= 1 .or. second(1) /= 1000) print *, 'critical', first, second
  end subroutine
end program
