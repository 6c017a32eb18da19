! A flood by Lax and Friedrichs's scheme: quotients and roots, components, and a time step from a reduction.
subroutine simulate(n, steps, field, words)
  implicit none
  integer, intent(in) :: n, steps
  real, allocatable, intent(out) :: field(:)
  integer(8), intent(out) :: words
  real, parameter :: g = 9.81
  real, allocatable, dimension(:, :, :) :: q, f, h, next
  real :: fastest, dt, u, v, pressure
  integer :: i, j, c, step

  allocate (q(0:n+1, 0:n+1, 3), f(0:n+1, 0:n+1, 3), h(0:n+1, 0:n+1, 3), next(n, n, 3))
  do concurrent (i = 0:n+1, j = 0:n+1)
    q(i, j, :) = [2.0 + 0.5*sin(0.09*i)*sin(0.06*j), 0.3, -0.2]
  end do
  !$omp target data map(tofrom: q) map(alloc: f, h, next)
  do step = 1, steps
    fastest = 0.0
    !$omp target teams loop collapse(2) private(u, v, pressure) reduction(max: fastest)
    do j = 0, n + 1
      do i = 0, n + 1
        u = q(i, j, 2)/q(i, j, 1)
        v = q(i, j, 3)/q(i, j, 1)
        pressure = 0.5*g*q(i, j, 1)**2
        f(i, j, :) = [q(i, j, 2), q(i, j, 2)*u + pressure, q(i, j, 2)*v]
        h(i, j, :) = [q(i, j, 3), q(i, j, 3)*u, q(i, j, 3)*v + pressure]
        fastest = max(fastest, max(abs(u), abs(v)) + sqrt(g*q(i, j, 1)))
      end do
    end do
    dt = 0.2/fastest
    !$omp target teams loop collapse(3)
    do c = 1, 3
      do j = 1, n
        do i = 1, n
          next(i, j, c) = 0.25*(q(i-1, j, c) + q(i+1, j, c) + q(i, j-1, c) + q(i, j+1, c)) &
                          - dt*(f(i+1, j, c) - f(i-1, j, c) + h(i, j+1, c) - h(i, j-1, c))
        end do
      end do
    end do
    !$omp target teams loop collapse(3)
    do c = 1, 3
      do j = 1, n
        do i = 1, n
          q(i, j, c) = next(i, j, c)
        end do
      end do
    end do
  end do
  !$omp end target data
  field = pack(q, .true.)
  words = 27_8*n*n*steps
end subroutine
