! Steepest descent for a screened Poisson problem: small loops, and two sums for the host in every step.
subroutine simulate(n, steps, field, words)
  implicit none
  integer, intent(in) :: n, steps
  real, allocatable, intent(out) :: field(:)
  integer(8), intent(out) :: words
  real, allocatable, dimension(:, :) :: x, r, w
  real :: length
  integer :: i, j, step

  allocate (x(0:n+1, 0:n+1), r(0:n+1, 0:n+1), w(0:n+1, 0:n+1), source=0.0)
  do concurrent (i = 1:n, j = 1:n)
    r(i, j) = sin(0.37*i)*sin(0.23*j) + 0.1
  end do
  !$omp target data map(tofrom: x) map(to: r, w)
  do step = 1, steps
    !$omp target teams loop collapse(2)
    do j = 1, n
      do i = 1, n
        w(i, j) = 4.1*r(i, j) - r(i-1, j) - r(i+1, j) - r(i, j-1) - r(i, j+1)
      end do
    end do
    length = inner(r, w)
    length = inner(r, r)/length
    call add(x, length, r)
    call add(r, -length, w)
  end do
  !$omp end target data
  field = pack(x, .true.)
  words = 11_8*n*n*steps
contains
  ! Each row is summed first, so that the CPU's own sum keeps its digits.
  real function inner(a, b) result(total)
    real, intent(in), dimension(0:n+1, 0:n+1) :: a, b
    real :: part
    integer :: i, j
    total = 0.0
    !$omp target teams distribute parallel do private(part) reduction(+: total)
    do j = 1, n
      part = 0.0
      do i = 1, n
        part = part + a(i, j)*b(i, j)
      end do
      total = total + part
    end do
  end function

  subroutine add(a, factor, b)
    real, intent(inout) :: a(0:n+1, 0:n+1)
    real, intent(in) :: factor, b(0:n+1, 0:n+1)
    integer :: i, j
    !$omp target teams loop collapse(2)
    do j = 1, n
      do i = 1, n
        a(i, j) = a(i, j) + factor*b(i, j)
      end do
    end do
  end subroutine
end subroutine
