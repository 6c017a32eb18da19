! A damped ripple, at scattered points. It does enough work for each byte that offloading can pay:
!   fortlift explain examples/ripple.f90 --html ripple.html
program ripple
  implicit none
  real, allocatable :: x(:), y(:), height(:)
  real :: r2, fade, phase
  integer :: n, i

  n = 10000
  x = [(2.0*i/n, i = 1, n)]
  y = 1 - x
  phase = 0.5
  allocate (height(n))

  !$omp target teams loop private(r2, fade)
  do i = 1, n
    r2 = x(i)**2 + y(i)**2
    fade = exp(-r2)
    height(i) = fade*cos(8*r2 + phase)
  end do

  print '(a, f6.3)', 'highest:', maxval(height)
end program
