! Short real(8) regions beside much mapped data.    thin_regions edges|tiles|callee
module fields
  implicit none
  type tile
    real(8), allocatable :: u(:)
  end type
  real(8), allocatable :: table(:, :)
  !$omp declare target(table)
contains
  real(8) function corner(j)
    !$omp declare target
    integer, intent(in) :: j
    corner = table(1, j)
  end function
end module

program thin_regions
  use fields
  implicit none
  integer, parameter :: n = 800, steps = 2000, count = 4000
  real(8), pointer :: a(:, :)
  type(tile), allocatable :: tiles(:)
  character(6) :: which
  integer :: i, k

  call get_command_argument(1, which)
  allocate (a(n, n), table(n, n), source=1d0)
  allocate (tiles(count))
  do k = 1, count
    allocate (tiles(k)%u(32), source=1d0)
  end do
  !$omp target enter data map(to: a, table)
  do k = 1, count
    call send(tiles(k)%u)
  end do

  do k = 1, merge(count, steps, which == 'tiles')
    if (which == 'edges') then
      !$omp target teams distribute parallel do
      do i = 1, n
        a(1, i) = a(1, i) + a(n, i)
      end do
    else if (which == 'callee') then
      !$omp target teams distribute parallel do
      do i = 1, n
        a(1, i) = a(1, i) + corner(i)
      end do
    else
      !$omp target teams distribute parallel do
      do i = 1, 32
        tiles(k)%u(i) = 2*tiles(k)%u(i)
      end do
    end if
  end do
  !$omp target update from(a(:, n))
  if (a(1, n) /= merge(1, 1 + steps, which == 'tiles')) error stop 'wrong'
contains
  subroutine send(u)
    real(8) :: u(:)
    !$omp target enter data map(to: u)
  end subroutine
end program
