! Times `kernel` and prints a checksum of what it wrote:  main N ELEMENTS RUNS
program main
  implicit none
  real, allocatable :: a(:), b(:), c(:)
  real :: s
  real(8) :: cpu_start, cpu_finish
  integer(8) :: start, finish, rate
  integer :: n, elements, i, run
  n = argument(1)
  elements = argument(2)
  allocate(a(elements), b(elements), c(elements))
  do i = 1, elements
    a(i) = mod(i, 23)/8.0 - 1.25
    b(i) = mod(i, 7)/4.0
  end do
  do run = 1, argument(3)
    c = 1.0
    s = 0.0
    call cpu_time(cpu_start)
    call system_clock(start, rate)
    call kernel(n, a, b, c, s)
    call system_clock(finish)
    call cpu_time(cpu_finish)
    print '(a, 2es14.6)', 'seconds', dble(finish - start)/rate, cpu_finish - cpu_start
  end do
  print '(a, 2es18.10)', 'checksum', s, sum(abs(dble(c)))
contains
  integer function argument(number)
    integer, intent(in) :: number
    character(20) :: word
    call get_command_argument(number, word)
    read (word, *) argument
  end function
end program
