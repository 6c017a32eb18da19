! Gray and Scott's reaction and diffusion: periodic halos, and buffers that change hands by move_alloc.
subroutine simulate(n, steps, field, words)
  implicit none
  integer, intent(in) :: n, steps
  real, allocatable, intent(out) :: field(:)
  integer(8), intent(out) :: words
  real, allocatable, dimension(:, :) :: u, v, new_u, new_v
  real, parameter :: feed = 0.04, kill = 0.06
  real :: rate
  integer :: i, j, step

  allocate (u(0:n+1, 0:n+1), v(0:n+1, 0:n+1), new_u(0:n+1, 0:n+1), new_v(0:n+1, 0:n+1), source=0.0)
  do concurrent (i = 1:n, j = 1:n)
    u(i, j) = 0.7 + 0.2*sin(0.11*i)
    v(i, j) = 0.2 + 0.1*cos(0.07*j + 0.02*i)
  end do
  !$omp target enter data map(to: u, v, new_u, new_v)
  do step = 1, steps
    call join_edges(u)
    call join_edges(v)
    !$omp target teams loop collapse(2) private(rate)
    do j = 1, n
      do i = 1, n
        rate = u(i, j)*v(i, j)**2
        new_u(i, j) = (0.2 - feed)*u(i, j) + 0.2*(u(i-1, j) + u(i+1, j) + u(i, j-1) + u(i, j+1)) - rate + feed
        new_v(i, j) = (0.6 - feed - kill)*v(i, j) + 0.1*(v(i-1, j) + v(i+1, j) + v(i, j-1) + v(i, j+1)) + rate
      end do
    end do
    call swap(u, new_u)
    call swap(v, new_v)
  end do
  !$omp target exit data map(from: v) map(delete: u, new_u, new_v)
  field = pack(v(1:n, 1:n), .true.)
  words = 4_8*n*n*steps
contains
  subroutine join_edges(a)
    real, intent(inout) :: a(0:n+1, 0:n+1)
    integer :: k
    !$omp target teams loop
    do k = 1, n
      a(0, k) = a(n, k)
      a(n+1, k) = a(1, k)
    end do
    !$omp target teams loop
    do k = 1, n
      a(k, 0) = a(k, n)
      a(k, n+1) = a(k, 1)
    end do
  end subroutine

  subroutine swap(a, b)
    real, allocatable, intent(inout) :: a(:, :), b(:, :)
    real, allocatable :: held(:, :)
    call move_alloc(a, held)
    call move_alloc(b, a)
    call move_alloc(held, b)
  end subroutine
end subroutine
