! Lesson 6 of docs/tutorial: a small difference of large numbers, in double precision.
program anomalies
  implicit none
  integer, parameter :: n = 65536
  real(8), allocatable :: pressure(:), anomaly(:)
  integer :: i
  allocate (pressure(n), anomaly(n))
  do i = 1, n
    pressure(i) = 101325d0 + 1d-6*i
  end do

  !$omp target teams distribute parallel do map(to: pressure) map(from: anomaly)
  do i = 1, n
    anomaly(i) = pressure(i) - 101325d0
  end do

  print '(a, f9.6)', 'anomaly(1000) =', anomaly(1000)
end program
