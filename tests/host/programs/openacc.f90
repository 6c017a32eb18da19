! A mark says where a loop runs. The device's memory is separate, so each check also shows what has been copied.
module fields
  implicit none
  real :: weights(3) = [1.0, 2.0, 3.0]
  real, allocatable :: store(:)
  !$acc declare copyin(weights) create(store)
  type grid
    real, allocatable :: u(:)
    real :: h = 2
  end type
contains
  real function weighted(x, k)
    !$acc routine seq
    real, intent(in) :: x
    integer, intent(in) :: k
    weighted = x*weights(k)
  end function

  subroutine scaled(a, b, n, early)
    integer, intent(in) :: n
    real :: a(n), b(n)
    logical, intent(in) :: early
    integer :: i
    !$acc declare copyin(a) copyout(b)
    !$acc parallel loop present(a, b)
    do i = 1, n  ! device
      b(i) = weighted(a(i), 2)
      a(i) = 0
    end do
    if (early) return
    !$acc kernels
    b = b + 1  ! device
    !$acc end kernels
  end subroutine

  pure subroutine doubled(x, n)
    !$acc routine vector
    integer, intent(in) :: n
    real, intent(inout) :: x(*)
    integer :: i
    !$acc declare present(x)
    !$acc loop vector
    do i = 1, n
      !$acc atomic
      x(i) = x(i)*2
    end do
  end subroutine

  subroutine filled(x, y, n)
    integer, intent(in) :: n
    real :: x(*), y(*)
    integer :: i
    !$acc declare present(x)
    !$acc parallel loop present(x) default(present)
    do i = 1, n  ! device
      x(i) = i
      call doubled(x(i), 1)
      y(i) = x(i)
    end do
  end subroutine

  real function forgetful(x)
    real, intent(in) :: x
    real :: own(4)
    own = x
    !$acc enter data copyin(own)
    !$acc update self(own)
    forgetful = own(1)
  end function
end module

program openacc_constructs
  use fields
  use openacc
  implicit none
  integer, parameter :: n = 40
  real :: a(n), b(n), m(n, n), work(3), s, t, factor
  type(grid) :: g
  integer :: i, j, k, count

  call counts
  call scalars
  call loops
  call sequential_loops
  call with_threads
  call structures
  call declared
  call routines
  print '(a)', 'ok'

contains

  subroutine check(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (holds) return
    print '(a)', what
    error stop
  end subroutine

  subroutine counts
    a = 1
    !$acc data pcopy(a) async(1)
    !$acc exit data delete(a) finalize
    call check(acc_is_present(a), 'exit data ended a data construct')
    !$acc enter data copyin(a)
    !$acc enter data copyin(a) wait(1)
    !$acc serial default(present)
    a = a + 1  ! device
    !$acc end serial
    !$acc end data
    !$acc exit data copyout(a)
    call check(all(a == 1), 'it came back too early')
    !$acc enter data create(a)
    !$acc exit data copyout(a) finalize
    call check(all(a == 2) .and. .not. acc_is_present(a), 'finalize')
    !$acc update self(a) if_present
    !$acc parallel loop no_create(a) self(a(1) < 0)
    do i = 1, n  ! device
      a(i) = 3
    end do
    !$acc wait
    call check(all(a == 3), 'no_create')
  end subroutine

  subroutine scalars
    factor = 1
    !$acc enter data copyin(factor)
    factor = 5
    t = -1
    !$acc parallel loop gang vector vector_length(32) device_type(nvidia) num_gangs(8)
    do i = 1, n  ! device
      t = factor*i
      a(i) = t
    end do
    call check(a(2) == 10 .and. t == -1, 'a scalar of parallel is firstprivate')
    !$acc kernels
    do i = 1, n  ! device
      t = factor*i
      a(i) = t
    end do
    !$acc end kernels
    call check(a(2) == 2 .and. t == n, 'a scalar of kernels is copied')
    !$acc data present(factor)
    !$acc parallel loop
    do i = 1, n  ! device
      a(i) = 2*factor
    end do
    !$acc end parallel
    !$acc end data
    call check(a(1) == 2, 'a data construct in sight')
    !$acc exit data delete(factor)
  end subroutine

  subroutine loops
    a = 1
    s = 2
    count = 0
    !$acc parallel reduction(+: s) private(work(1:3))
    !$acc loop gang
    do i = 1, n  ! device
      do k = 1, 3
        work(k) = k*a(i)
      end do
      s = s + work(3)
    end do
    !$acc loop reduction(max: count)
    do i = 1, n  ! device
      count = max(count, i)
    end do
    !$acc end parallel
    call check(s == 2 + 3*n .and. count == n, 'reductions')
    !$acc parallel loop tile(8, 8) &
    !$acc   copyout(m)
    !$omp parallel do
    do j = 1, n  ! device
      do i = 1, n
        m(i, j) = i
      end do
    end do
    !$omp end parallel do
    !$acc parallel loop gang
    !$omp target teams distribute private(t)
    do j = 1, n  ! device
      t = 0
      !$acc loop vector reduction(+: t)
      do i = 1, n
        t = t + m(i, j)
      end do
      a(j) = a(j) + t
    end do
    call check(all(a == 1 + n*(n + 1)/2), 'two sets of directives')
    !$acc kernels
    !$acc loop seq
    do k = 1, 2  ! device
      !$acc loop independent private(t)
      do concurrent (i = 1:n)
        t = k
        b(i) = t
      end do
    end do
    !$acc end kernels
    call check(all(b == 2), 'a loop on do concurrent')
  end subroutine

  subroutine sequential_loops
    work = 0
    !$acc parallel loop firstprivate(n) copy(work)
    rows: do i = 1, n  ! device
      a(i) = 0
      !$acc loop seq private(work)
      do k = 1, 3
        work(k) = k
        a(i) = a(i) + work(k)
        if (k == i) exit
        if (k == 2) cycle rows
      end do
    end do rows
    call check(a(1) == 1 .and. all(a(2:) == 3) .and. all(work == 0), 'a loop that is left early')
    s = 10
    !$acc parallel reduction(+: s) num_gangs(1)
    s = 1
    !$acc end parallel
    call check(s == 11, 'a reduction starts afresh')
    !$acc data copyin(a) copyout(b)
    !$acc wait
    block
      call filled(a, b, n)
    end block
    !$acc parallel loop default(present) reduction(+: work)
    do i = 1, n  ! device
      work(1) = work(1) + b(i)
    end do
    !$acc end data
    call check(work(1) == n*(n + 1) .and. a(1) == 1, 'what need not be present')
  end subroutine

  subroutine with_threads
    a = 0
    !$omp parallel default(none) shared(a)
    !$omp do private(t)
    !$acc parallel
    !$acc loop
    do i = 1, n  ! device
      t = 1
      a(i) = a(i) + t
    end do
    !$acc end parallel
    !$omp end do
    !$omp end parallel
    !$omp parallel workshare
    !$acc kernels
    a = a + 1  ! device
    !$acc end kernels
    !$omp end parallel workshare
    call check(all(a == 2), 'a team around a construct')
  end subroutine

  subroutine structures
    g%u = [(1.0, i = 1, n)]
    !$acc enter data copyin(g)
    g%u = 2
    !$acc parallel loop copy(g%u) present(g)
    do i = 1, n  ! device
      g%u(i) = g%u(i)*g%h
    end do
    call check(all(g%u == 4), 'a structure comes without its components')
    g%u = [g%u, g%u]
    !$acc exit data copyout(g)
    call check(size(g%u) == 2*n, 'a descriptor came back')
    !$acc kernels default(present) copy(g%u)
    g%u(:) = 5  ! device
    !$acc end kernels
    call check(all(g%u == 5), 'a component without its structure')
  end subroutine

  subroutine declared
    if (.not. allocated(store)) allocate (store(n), source=1.0)
    weights = 7
    !$acc update device(store)
    !$acc parallel loop present(store)
    do i = 1, n  ! device
      store(i) = weighted(store(i), 3)
    end do
    call check(store(1) == 1, 'declare create')
    !$acc update host(store(2:))
    call check(store(1) == 1 .and. all(store(2:) == 3), 'update')
    deallocate (store)
    a = 1
    call scaled(a, b, n, .true.)
    call check(all(a == 1 .and. b == 2), 'a return ends the data region')
    call scaled(a, b, n, .false.)
    call check(all(b == 3), 'and so does the end')
    t = forgetful(1.0)
    t = forgetful(2.0)
    call check(t == 2, 'a variable outlived its procedure')
  end subroutine

  subroutine routines
    logical :: is_there
    call check(acc_get_num_devices(acc_get_device_type()) == 1 .and. acc_get_device_type() /= acc_device_host, 'devices')
    !$acc init
    a = 1
    call acc_copyin(a)
    call acc_create_async(b(1), 4*n, 1)
    a = 2
    call acc_update_device(a(1:2))
    !$acc parallel loop present(a, b)
    do i = 1, n  ! device
      b(i) = a(i)
    end do
    call acc_wait_all
    !$acc host_data use_device(b)
    t = sum(b)
    !$acc end host_data
    call acc_copyout(b)
    call acc_delete_finalize(a)
    call check(t == n + 2 .and. sum(b) == t .and. .not. acc_is_present(a), 'routines')
    !$acc serial copyout(is_there)
    is_there = acc_on_device(acc_device_not_host)  ! cpu
    !$acc end serial
    call check(is_there .and. acc_on_device(acc_device_host), 'acc_on_device')
    !$acc set device_type(host)
    !$acc kernels copyin(a)
    a = 9  ! cpu
    !$acc end kernels
    call check(all(a == 9), 'the host was chosen')
  end subroutine
end program
