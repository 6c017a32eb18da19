! Maxwell's equations on a Yee grid: updates in place, and a line of current that changes with time.
subroutine simulate(n, steps, field, words)
  implicit none
  integer, intent(in) :: n, steps
  real, allocatable, intent(out) :: field(:)
  integer(8), intent(out) :: words
  real, allocatable, dimension(:, :) :: ez, hx, hy
  real :: courant, current
  integer :: i, j, step

  courant = 0.6
  allocate (ez(n, n), hx(n, n), hy(n, n), source=0.0)
  do concurrent (i = 2:n-1, j = 2:n-1)
    ez(i, j) = sin(0.21*i + 0.13*j)
  end do
  !$omp target data map(tofrom: ez) map(to: hx, hy)
  do step = 1, steps
    !$omp target teams loop collapse(2)
    do j = 1, n - 1
      do i = 1, n - 1
        hx(i, j) = hx(i, j) - courant*(ez(i, j+1) - ez(i, j))
        hy(i, j) = hy(i, j) + courant*(ez(i+1, j) - ez(i, j))
      end do
    end do
    !$omp target teams loop collapse(2)
    do j = 2, n - 1
      do i = 2, n - 1
        ez(i, j) = ez(i, j) + courant*(hy(i, j) - hy(i-1, j) - hx(i, j) + hx(i, j-1))
      end do
    end do
    current = cos(0.2*step)
    !$omp target teams loop
    do i = 2, n - 1
      ez(i, n/2) = ez(i, n/2) + current
    end do
  end do
  !$omp end target data
  field = pack(ez, .true.)
  words = 9_8*n*n*steps
end subroutine
