! Runs `simulate` and writes its field to result.bin:  main SIDE STEPS
! It prints the words that a CPU must move, if each loop nest streams each of its arrays once.
program main
  implicit none
  interface
    subroutine simulate(n, steps, field, words)
      integer, intent(in) :: n, steps
      real, allocatable, intent(out) :: field(:)
      integer(8), intent(out) :: words
    end subroutine
  end interface
  real, allocatable :: field(:)
  integer(8) :: words
  integer :: unit
  call simulate(argument(1), argument(2), field, words)
  print '(i0)', words
  open (newunit=unit, file='result.bin', access='stream')
  write (unit) field
contains
  integer function argument(number)
    integer, intent(in) :: number
    character(20) :: word
    call get_command_argument(number, word)
    read (word, *) argument
  end function
end program
