! Loops on arrays of 1-byte and 2-byte elements. Each array is printed as a checksum of all of it, neighbours included.
module loops
  implicit none
contains
  subroutine add(n, a, b, c, flags)
    integer :: n, i
    integer(1) :: a(n), c(n)
    integer(2) :: b(n)
    logical(1) :: flags(n)
    !$omp target teams distribute parallel do
    do i = 1, n  ! whole arrays
      c(i) = int(a(i)/2 + b(i)/600, 1)
      b(i) = b(i)/3_2 - a(i)*7_2
      flags(i) = flags(i) .neqv. a(i) < 0
    end do
  end subroutine

  subroutine part(n, first, last, step, a, b, c)
    integer :: n, first, last, step, i
    integer(1) :: a(n), c(n)
    integer(2) :: b(n)
    !$omp target teams distribute parallel do
    do i = first, last, step  ! any section
      c(i) = ieor(c(i), a(i))
      b(i) = b(i)/2_2 + a(i)
    end do
  end subroutine

  subroutine blur(ld, m, n, a, b, c, mask)
    integer :: ld, m, n, i, j
    integer(1) :: a(ld + 4, n + 2), c(ld, n)
    integer(2) :: b(ld + 4, n + 2)
    logical(2) :: mask(ld, n)
    !$omp target teams distribute parallel do collapse(2)
    do j = 1, n  ! rows with halos
      do i = 1, m
        c(i, j) = int((int(a(i, j + 1)) + a(i + 2, j + 1) + a(i + 1, j) + a(i + 1, j + 2))/4, 1)
        mask(i, j) = b(i, j) < b(i + 1, j + 1) .or. mask(i, j)
      end do
    end do
  end subroutine

  subroutine turn(n, a, c, total)
    integer :: n, i, total
    integer(1) :: a(n), c(n)
    !$omp target teams distribute parallel do reduction(+:total)
    do i = 1, n  ! backwards
      c(n + 1 - i) = a(i)
      total = total + int(a(n + 1 - i))*a(i)
    end do
  end subroutine

  subroutine matvec(m, n, a, x, y)
    integer :: m, n, i, k, s
    integer(1) :: a(m, n), x(n)
    integer(2) :: y(m)
    !$omp target teams distribute parallel do private(s)
    do i = 1, m  ! an inner loop
      s = 0
      do k = 1, n
        s = s + int(a(i, k))*x(k)
      end do
      y(i) = int(mod(s, 30000), 2)
    end do
  end subroutine
end module

program main
  use loops
  implicit none
  integer, parameter :: most = 60000, sizes(*) = [1, 2, 3, 4, 17, 4001, 50002, 59999]
  integer(1) :: a(most), c(most)
  integer(2) :: b(most)
  logical(1) :: flags(most)
  logical(2) :: mask(most)
  integer :: i, k, total = 0
  character(8) :: which

  a = [(int(mod(i*37, 256) - 128, 1), i = 1, most)]
  b = [(int(mod(i*7919, 65536) - 32768, 2), i = 1, most)]
  c = a(most:1:-1)
  flags = mod(b, 3_2) == 0
  mask = mod(b, 5_2) == 0
  call get_command_argument(1, which)
  if (which == "plain") then
    do k = 1, size(sizes)
      call add(sizes(k), a, b, c, flags); call show
    end do
    call part(most, 5, 50004, 1, a, b, c); call show
    call blur(300, 300, 41, a, b, c, mask); call show
    call blur(300, 20, 150, a, b, c, mask); call show
    call matvec(200, 77, a, c, b); call show
  else
    ! The arrays are on the device, so each section has neighbours there that must not change.
    !$omp target data map(a, b, c, flags, mask)
    do k = 1, size(sizes)
      do i = 1, 4
        call add(min(sizes(k), most - 3), a(i), b(5 - i), c(i), flags(i)); call show
        call part(most, i, min(i + sizes(k), most), 1, a, b, c); call show
      end do
    end do
    do k = -4, 4
      if (k /= 0) call part(most, merge(3, 9001, k > 0), merge(9001, 3, k > 0), k, a, b, c); call show
    end do
    do k = 0, 3
      call blur(300, 257 + k, 41, a, b, c, mask); call show
      call blur(297 + k, 297, 5, a, b, c, mask); call show
      call blur(8, 1 + k, 700, a, b, c, mask); call show
      call turn(5000 + k, a, c, total); call show
      call matvec(40 + k, 300 + k, a, c, b); call show
    end do
    !$omp end target data
  end if
contains
  subroutine show
    integer(8), save :: weights(most) = 0
    integer :: n
    if (weights(1) == 0) weights = [(mod(1_8*n*n, 1009_8) + 1, n = 1, most)]
    !$omp target update from(b, c, flags, mask)
    print *, sum(b*weights), sum(c*weights), sum(weights, flags), sum(weights, mask), total
  end subroutine
end program
