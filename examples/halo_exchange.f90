! Diffusion on a ring of MPI ranks. Each keeps a strip of columns on its own device, and only the edge columns travel.
!   FORTLIFT_FC=mpif90 fortlift-fc -O2 halo_exchange.f90 -o halo_exchange
!   FORTLIFT_REPORT=report.json mpirun -n 2 ./halo_exchange
program halo_exchange
  use mpi_f08
  implicit none
  integer, parameter :: nx = 128, ny = 64, steps = 20
  real, parameter :: rate = 0.2, pi = acos(-1.0)
  real :: u(0:nx+1, 0:ny+1), next(nx, ny), start(nx, ny), decay, error
  integer :: rank, ranks, left, right, i, j, step

  call mpi_init()
  call mpi_comm_rank(mpi_comm_world, rank)
  call mpi_comm_size(mpi_comm_world, ranks)
  left = modulo(rank - 1, ranks)
  right = modulo(rank + 1, ranks)

  ! A single wave keeps its shape and shrinks by a known factor in each step.
  do concurrent (i = 1:nx, j = 1:ny)
    start(i, j) = sin(pi*i/(nx + 1))*sin(2*pi*(rank*ny + j)/(ranks*ny))
  end do
  decay = 1 - 2*rate*(2 - cos(pi/(nx + 1)) - cos(2*pi/(ranks*ny)))
  u = 0.0
  u(1:nx, 1:ny) = start

  !$omp target data map(tofrom: u) map(alloc: next)
  do step = 1, steps
    !$omp target update from(u(:, 1))
    !$omp target update from(u(:, ny))
    call shift(u(:, 1), left, u(:, ny+1), right)
    call shift(u(:, ny), right, u(:, 0), left)
    !$omp target update to(u(:, 0))
    !$omp target update to(u(:, ny+1))

    !$omp target teams distribute parallel do collapse(2)
    do j = 1, ny
      do i = 1, nx
        next(i, j) = u(i, j) + rate*(u(i-1, j) + u(i+1, j) + u(i, j-1) + u(i, j+1) - 4.0*u(i, j))
      end do
    end do
    !$omp target teams distribute parallel do collapse(2)
    do j = 1, ny
      do i = 1, nx
        u(i, j) = next(i, j)
      end do
    end do
  end do
  !$omp end target data

  error = maxval(abs(u(1:nx, 1:ny) - decay**steps*start))
  call mpi_allreduce(mpi_in_place, error, 1, mpi_real, mpi_max, mpi_comm_world)
  if (rank == 0) print '(i0, a, es9.2)', ranks, ' ranks; largest error', error
  call mpi_finalize()
  if (.not. error < 1e-5) error stop 'the wave lost its shape'
contains
  subroutine shift(edge, to, halo, from)
    real, intent(in) :: edge(nx+2)
    real, intent(out) :: halo(nx+2)
    integer, intent(in) :: to, from
    call mpi_sendrecv(edge, size(edge), mpi_real, to, 0, halo, size(halo), mpi_real, from, 0, &
                      mpi_comm_world, mpi_status_ignore)
  end subroutine
end program
