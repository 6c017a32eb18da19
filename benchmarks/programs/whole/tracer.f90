! Upwind advection of a tracer: a stencil, and a copy back.
subroutine simulate(n, steps, field, words)
  implicit none
  integer, intent(in) :: n, steps
  real, allocatable, intent(out) :: field(:)
  integer(8), intent(out) :: words
  real, allocatable :: c(:, :), moved(:, :)
  real :: east, north
  integer :: i, j, step

  east = 0.3
  north = 0.45
  allocate (c(0:n, 0:n), moved(n, n))
  do concurrent (i = 0:n, j = 0:n)
    c(i, j) = 2.0 + sin(0.05*i)*cos(0.03*j)
  end do
  !$omp target data map(tofrom: c) map(alloc: moved)
  do step = 1, steps
    !$omp target teams loop collapse(2)
    do j = 1, n
      do i = 1, n
        moved(i, j) = c(i, j) - east*(c(i, j) - c(i-1, j)) - north*(c(i, j) - c(i, j-1))
      end do
    end do
    !$omp target teams loop collapse(2)
    do j = 1, n
      do i = 1, n
        c(i, j) = moved(i, j)
      end do
    end do
  end do
  !$omp end target data
  field = pack(c, .true.)
  words = 4_8*n*n*steps
end subroutine
