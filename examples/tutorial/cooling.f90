! Lesson 1 of docs/tutorial: data that stays on the device while a loop runs ten times.
program cooling
  implicit none
  integer, parameter :: n = 65536
  real :: excess(n)
  integer :: i, step
  excess = 1024.0

  !$omp target data map(tofrom: excess)
  do step = 1, 10
    !$omp target teams distribute parallel do
    do i = 1, n
      excess(i) = 0.5*excess(i)
    end do
  end do
  print '(a, f7.1)', 'inside: ', excess(1)
  !$omp end target data
  print '(a, f7.1)', 'outside:', excess(1)
end program
