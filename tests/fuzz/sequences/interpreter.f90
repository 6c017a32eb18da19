! Reads a sequence of steps, one on each line, and carries them out. It prints the same with and without OpenMP.
module pool
  use iso_c_binding
  implicit none
  type :: owner
    integer, allocatable :: words(:)
  end type
  type :: handle
    integer, pointer, contiguous :: words(:)
  end type
  ! How a kernel sees an array: from which word on, in what shape, which section of that, and with what lower bounds.
  type :: view
    integer :: array, skipped, extent(4), first(4), last(4), lower(4)
  end type
  type(owner), target :: owners(40)
  type(handle) :: arrays(40)
  type(view) :: views(8)
  integer :: n(40)  ! the numbers on the line
  integer :: jumps(0:7) = [2, 0, 1, 1, 0, 2, 2, 0]
contains
  type(c_ptr) function address(operand)
    integer, intent(in) :: operand
    address = c_loc(arrays(views(operand)%array)%words(views(operand)%skipped + 1))
  end function

  ! The numbers are: array, type, words in a row, first and last word, first and last row, seed, rarity of NaN.
  subroutine transfer_part(step, words, row, rows)
    character(*), intent(in) :: step
    integer, intent(in) :: row, rows
    integer :: words(row, rows), i0, i1, j0, j1
    i0 = n(4); i1 = n(5); j0 = n(6); j1 = n(7)
    select case (step)
    case ('fill')
      call fill(words(i0:i1, j0:j1))
    case ('write')
      call fill(words(i0:i1, j0:j1))
      !$omp target update to(words(i0:i1, j0:j1))
    case ('read')
      !$omp target update from(words(i0:i1, j0:j1))
      call show(words(i0:i1, j0:j1))
    case ('peek')
      !$omp target data map(tofrom: words) use_device_addr(words)
      call show(words(i0:i1, j0:j1))
      !$omp end target data
    case ('enter')
      !$omp target enter data map(to: words)
    case ('exit')
      !$omp target exit data map(from: words)
    case ('delete')
      !$omp target exit data map(delete: words)
    end select
  end subroutine

  ! The types are integer(4), real(4), integer(8) and real(8), in that order.
  subroutine fill(words)
    integer :: words(:, :), i, j, state, width
    real(8) :: number
    state = n(8)
    width = merge(2, 1, n(2) > 2)
    do j = 1, size(words, 2)
      do i = 1, size(words, 1), width
        state = state * 1664525 + 1013904223
        number = shifta(state, 26)
        if (n(9) > 0) then
          if (modulo(shifta(state, 8), n(9)) == 0) number = transfer(-1_8, number)
        end if
        select case (n(2))
        case (1); words(i, j) = state
        case (2); words(i, j) = transfer(real(number), 0)
        case (3); words(i:i + 1, j) = [state, state * 69069]
        case (4); words(i:i + 1, j) = transfer(number, [0])
        end select
      end do
    end do
  end subroutine

  ! All NaNs count as one, and so do both zeros.
  subroutine show(words)
    integer :: words(:, :), i, j
    integer(8) :: checksum, bits
    real(8) :: number
    checksum = 0
    do j = 1, size(words, 2)
      do i = 1, size(words, 1), merge(2, 1, n(2) == 4)
        bits = words(i, j)
        if (n(2) == 2) number = transfer(words(i, j), 0.0)
        if (n(2) == 4) number = transfer(words(i:i + 1, j), number)
        if (modulo(n(2), 2) == 0) bits = merge(1_8, transfer(number + 0, bits), number /= number)
        checksum = ieor(checksum, shiftr(checksum, 29)) * 6364136223846793005_8 + bits + 1
      end do
    end do
    print '(a, i0, 1x, z16.16)', 'array ', n(1), checksum
  end subroutine
end module

module kernels
  use pool
  implicit none
contains
! KERNELS
end module

program interpreter
  use kernels
  implicit none
  character(8) :: step
  integer, allocatable, target :: spare(:)
  integer, pointer, contiguous :: other(:)
  integer :: k, status
  do
    n = 0
    read (*, *, iostat=status) step, n
    if (status /= 0) exit
    select case (step)
    case ('allocate')
      allocate (owners(n(1))%words(n(2)))
      arrays(n(1))%words => owners(n(1))%words
    case ('free')
      owners = owner()
    case ('point')
      other => arrays(n(1))%words
      arrays(n(1))%words => arrays(n(2))%words
      arrays(n(2))%words => other
    case ('move')
      call move_alloc(owners(n(1))%words, spare)
      call move_alloc(owners(n(2))%words, owners(n(1))%words)
      call move_alloc(spare, owners(n(2))%words)
      do k = 1, size(owners)
        if (allocated(owners(k)%words)) arrays(k)%words => owners(k)%words
      end do
    case ('clock')
      call system_clock(k)
    case ('view')
      views(n(1)) = view(n(2), n(3), n(4:16:4), n(5:17:4), n(6:18:4), n(7:19:4))
    case ('call')
      call run_kernel()
    case default
      call transfer_part(step, arrays(n(1))%words, n(3), size(arrays(n(1))%words) / n(3))
    end select
  end do
end program
