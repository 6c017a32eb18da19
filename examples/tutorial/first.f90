! Lesson 1 of docs/tutorial: converts a million temperatures on the NPU.
program first
  implicit none
  integer, parameter :: n = 1048576
  real, allocatable :: celsius(:), kelvin(:)
  integer :: i
  allocate (celsius(n), kelvin(n))
  celsius = 20.0

  !$omp target teams distribute parallel do map(to: celsius) map(from: kelvin)
  do i = 1, n
    kelvin(i) = celsius(i) + 273.15
  end do

  print '(a, f7.2)', 'kelvin(n) =', kelvin(n)
end program
