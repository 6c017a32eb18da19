! The device and the CPU take turns at the same device copies, in every way that the CPU can reach one.
! The argument is the number of steps of a time loop that leaves its data on the device.
program touches
  use iso_c_binding
  use omp_lib
  implicit none
  integer, parameter :: n = 20000
  integer, target :: a(n), b(n), k(n), spare(n), wanted(n)
  integer, pointer :: p(:)
  type(c_ptr) :: address
  integer :: i, step, steps, total
  character(8) :: word

  call get_command_argument(1, word)
  read (word, *) steps
  a = [(i, i = 1, n)]
  k = a
  wanted = a
  !$omp target enter data map(to: a, k) map(alloc: b)
  do step = 1, steps
    call advance(a)
  end do
  wanted = wanted + steps
  call expect('a time loop')

  call advance(a)
  a(101:107) = -5
  !$omp target update to(a(101:107))
  call advance(a)
  wanted = wanted + 2
  wanted(101:107) = -4
  call expect('an update of a part')

  call advance(a)
  !$omp target
  write (word, '(i8)') a(n)
  read (word, *) a(1)
  !$omp end target
  call advance(a)
  wanted = wanted + 2
  wanted(1) = wanted(n)
  call expect('a region on the CPU')

  call advance(a)
  !$omp target teams distribute parallel do
  do i = 1, n
    k(i) = n + 1 - i
  end do
  !$omp target teams distribute parallel do
  do i = 1, n
    b(i) = a(k(i))
  end do
  !$omp target teams distribute parallel do
  do i = 1, n
    a(k(i)) = 2*b(i)
  end do
  call advance(a)
  wanted = 2*(wanted + 1) + 1
  call expect('a gather and a scatter')

  call advance(a)
  total = 0
  !$omp target teams distribute parallel do reduction(+: total)
  do i = 1, n
    total = total + a(7) - a(i)/1000
  end do
  wanted = wanted + 1
  if (total /= n*wanted(7) - sum(wanted/1000)) print '(a)', 'wrong: an element as a scalar'

  call advance(a)
  i = omp_target_memcpy(c_loc(spare), c_loc(a), 4_c_size_t*n, 0_c_size_t, 0_c_size_t, omp_get_initial_device(), 0)
  spare = spare + 10
  i = omp_target_memcpy(c_loc(a), c_loc(spare), 4_c_size_t*n, 0_c_size_t, 0_c_size_t, 0, omp_get_initial_device())
  call advance(a)
  wanted = wanted + 12
  call expect('omp_target_memcpy')

  call c_address(a)
  call c_f_pointer(address, p, [n])
  call advance(a)
  p(3) = p(4)
  call advance(a)
  p(5) = p(6)
  call advance(a)
  wanted = wanted + 3
  wanted([3, 5]) = wanted([4, 6])
  call expect('a device address')
  print '(a)', 'done'
contains
  subroutine advance(x)
    integer :: x(n), i
    !$omp target teams distribute parallel do
    do i = 1, n
      x(i) = x(i) + 1
    end do
  end subroutine

  subroutine c_address(x)
    integer, target :: x(n)
    !$omp target data use_device_addr(x)
    address = c_loc(x)
    !$omp end target data
  end subroutine

  subroutine expect(what)
    character(*) :: what
    !$omp target update from(a)
    if (any(a /= wanted)) print '(2a)', 'wrong: ', what
    a = wanted
    !$omp target update to(a)
  end subroutine
end program
