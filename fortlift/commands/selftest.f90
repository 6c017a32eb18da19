! The kernels of `fortlift doctor --selftest`:  selftest KERNEL SIDE SECONDS FILE
!
! Runs the kernel once on about SIDE**2 elements, writes its results to FILE as real(8), and prints the seconds that it
! took. Then repeats it for SECONDS with the data on the device, and prints the number of runs and their seconds.
program selftest
  use iso_fortran_env, only: int64, output_unit, real64
  implicit none
  character(4096) :: kernel, file, word
  real, allocatable :: x(:), y(:), z(:), u(:, :), v(:, :), w(:, :)
  integer, allocatable :: p(:), q(:), g(:, :, :, :, :), h(:, :, :, :, :)
  real :: total
  real(real64) :: patience, began, first
  integer :: side, n, runs, unit, i

  call get_command_argument(1, kernel)
  call get_command_argument(2, word)
  read (word, *) side
  call get_command_argument(3, word)
  read (word, *) patience
  call get_command_argument(4, file)

  n = side*side
  p = [(mod(i, 1009)*mod(i, 997) - 250000, i = 1, n)]
  x = [(mod(i, 251)/251.0, i = 1, n)]
  y = [(1 + mod(i, 127)/127.0, i = 1, n)]
  z = 0*x
  q = 0*p
  u = reshape(x, [side, side])
  v = reshape(y, [side, side])
  w = 0*u
  total = 0
  allocate (g(72, 41, 3, 3, merge(48, 1, kernel == 'transfers')))
  g = reshape([(i, i = 1, size(g))], shape(g))
  h = 0*g

  !$omp target data map(to: x, y, u, v, p, g) map(tofrom: z, w, q, h)
  began = now()
  call run_kernel
  first = now() - began
  !$omp target update from(z, w, q, h)
  open (newunit=unit, file=file, access='stream', status='replace')
  select case (kernel)
  case ('saxpy', 'functions'); write (unit) real(z, real64)
  case ('stencil', 'product'); write (unit) real(w, real64)
  case ('integers'); write (unit) real(q, real64)
  case ('transfers'); write (unit) real(h, real64)
  case ('sum'); write (unit) real(total, real64)
  end select
  close (unit)
  print *, first
  flush (output_unit)

  runs = 0
  began = now()
  do while (now() - began < patience)
    call run_kernel
    runs = runs + 1
  end do
  print *, runs, now() - began
  flush (output_unit)
  !$omp end target data

contains

  subroutine run_kernel
    select case (kernel)
    case ('saxpy'); call saxpy(n, 2.5, x, y, z)
    case ('sum'); call sum_of_products(n, x, y, total)
    case ('functions'); call functions(n, x, y, z)
    case ('integers'); call integers(n, p, q)
    case ('stencil'); call stencil(side, u, w)
    case ('product'); call matrix_product(side, side/3, u, v, w)
    case ('transfers'); call transfers(2, size(g, 5), g, h)
    end select
  end subroutine

  real(real64) function now()
    integer(int64) :: ticks, rate
    call system_clock(ticks, rate)
    now = real(ticks, real64)/rate
  end function

  subroutine saxpy(n, alpha, x, y, z)
    integer :: n, i
    real :: alpha, x(n), y(n), z(n)
    !$omp target teams distribute parallel do
    do i = 1, n
      z(i) = alpha*x(i) + y(i)
    end do
  end subroutine

  subroutine sum_of_products(n, x, y, total)
    integer :: n, i
    real :: x(n), y(n), total
    total = 0
    !$omp target teams distribute parallel do reduction(+: total)
    do i = 1, n
      total = total + x(i)*y(i)
    end do
  end subroutine

  subroutine functions(n, x, y, z)
    integer :: n, i
    real :: x(n), y(n), z(n)
    !$omp target teams distribute parallel do
    do i = 1, n
      z(i) = exp(x(i))/sqrt(y(i))
    end do
  end subroutine

  subroutine integers(n, p, q)
    integer :: n, i, p(n), q(n)
    !$omp target teams distribute parallel do
    do i = 1, n
      q(i) = max(37*p(i), -1000) + iand(i, 255)
    end do
  end subroutine

  subroutine stencil(side, u, w)
    integer :: side, i, j
    real :: u(side, side), w(side, side)
    !$omp target teams distribute parallel do collapse(2)
    do j = 2, side - 1
      do i = 2, side - 1
        w(i, j) = 0.25*(u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1))
      end do
    end do
  end subroutine

  subroutine matrix_product(side, m, u, v, w)
    integer :: side, m, i, j, k
    real :: u(side, side), v(side, side), w(side, side), s
    !$omp target teams distribute parallel do collapse(2) private(s)
    do j = 1, m
      do i = 1, m
        s = 0
        do k = 1, m
          s = s + u(i, k)*v(k, j)
        end do
        w(i, j) = s
      end do
    end do
  end subroutine

  ! Four dimensions with gaps take all that a shim's descriptor has, of which the last is its iteration. The fifth then
  ! queues several such descriptors on each channel, which others have seen hang. SIDE has no part in this.
  subroutine transfers(used, n, g, h)
    integer :: used, n, g(72, 41, 3, 3, n), h(72, 41, 3, 3, n), i, j, k, l, m
    !$omp target teams distribute parallel do collapse(5)
    do m = 1, n
      do l = 1, used
        do k = 1, used
          do j = 1, 40
            do i = 1, 64
              h(i, j, k, l, m) = g(i, j, k, l, m) + 1
            end do
          end do
        end do
      end do
    end do
  end subroutine
end program
