! Each component that is allocatable, a pointer, or a structure that holds one, has a name that starts with l.
module shapes
  use iso_c_binding
  use omp_lib
  implicit none
  integer, parameter :: n = 3, dims(0:2) = [2, n, 5], ucs4 = selected_char_kind('ISO_10646')
  real, parameter :: weights(*) = [0.5, -0.25, 0.125, 1.0]
  character(*), parameter :: title = 'it''s' // " so  "
  character, parameter :: padded*9 = 'ab'
  enum, bind(c)
    enumerator :: red = 2, green, blue
  end enum
  abstract interface
    function naming() result(name)
      character(:), allocatable :: name(:)
    end function
  end interface

  type empty
  end type
  type, bind(c) :: for_c
    integer(c_short) :: a
    real(c_double) :: b
    character(kind=c_char) :: c(3)
  end type
  type leaf
    integer(1) :: a
    real, allocatable :: l1(:)
    integer(1) :: b
  end type
  type kinds
    integer(1) :: a
    real(selected_real_kind(17)) :: b
    integer(2), pointer :: l1
    integer(1) :: c
    integer(16) :: d
    complex(selected_real_kind(17)), allocatable :: l2(:, :)
    byte :: e
    complex :: f
    logical :: g
    double precision, allocatable :: l3
    logical(1) :: h
    real(16) :: i
    complex*16, pointer, contiguous :: l4(:, :, :)
    integer(omp_lock_kind) :: j(3)
    integer(omp_nest_lock_kind) :: k
    type(integer(2)) :: m
    double complex :: o
    real :: p
    integer, allocatable, dimension(:, :, :, :, :, :, :) :: l5, l6(:)
  end type
  type strings
    character :: a, b*9, c(3)*(n + 8)
    character(:), allocatable :: l1
    character*17 d, e*2
    character(len=5), pointer :: l2(:)
    character*(2*n) :: f(2)
    character(3, ucs4) :: g
    character(kind=4, len=:), pointer :: l3(:, :)
    character(kind=ucs4) :: h(5)
    character(7, kind=4), pointer :: l4
    character(len=-2) :: i
    type(character(len=11)) :: j = 'x,y*3'
    character*(:), allocatable :: l5
    character(len=7), allocatable :: l6(:)*4
    integer(1) :: k
  end type
  type folded
    integer(8) :: a(size(dims), -1:dims(2)), b(product(dims)), c(lbound(dims, 1):ubound(dims, dim=1))
    real, pointer :: l1
    integer(8) :: d(size(weights)), e(len(title)), f(len_trim(title)), g(len(padded) + len_trim(padded))
    real, pointer :: l2
    integer(8) :: h(mod(-7, n):modulo(-7, n)), i(ishft(1, n)), j(abs(1 - n)**2), k(blue), m(maxval(dims) + sum([1, n]))
    real, pointer :: l3
  end type
  type nothing_between
    integer(1) :: a
    type(empty) :: b(5)
    type(leaf) :: c(0)
    integer(1) :: d
    real(16) :: e(2:1)
    type(empty), allocatable :: l1(:)
  end type
  type addresses
    integer(1) :: a
    type(c_ptr) :: b
    procedure(naming), pointer, nopass :: c => null()
    type(c_funptr) :: d(2)
    type(for_c) :: e(3)
    procedure(real), pointer, nopass :: f, g
    type(c_ptr), allocatable :: l1(:)
  end type
  type in_sequence
    sequence
    integer(1) :: a
    real(8), pointer :: l1(:)
    integer(2) :: b
  end type
  type, extends(strings) :: longer
    integer(1) :: z
    character(:), allocatable :: l7
  end type
  type, extends(longer) :: longest
    type(leaf) :: l8(2, 0:2)
    type(in_sequence) :: l9
  contains
    procedure, nopass :: act
  end type
  type, extends(empty) :: from_nothing
    type(leaf), allocatable :: l1(:)
  end type
  type classes
    integer(1) :: a
    class(leaf), allocatable :: l1
    class(empty), pointer :: l2(:, :)
    class(*), allocatable :: l3
    class(*), pointer :: l4(:)
    integer(1) :: b
  end type
  type tree
    type(tree), pointer :: l1 => null()
    type(forest), pointer :: l2(:) => null()
  end type
  type forest
    type(tree) :: l1(2)
  end type
  type(longest) :: kept(2)
  class(leaf), allocatable :: chosen
  character(4) :: word
contains
  subroutine act
  end subroutine
end module
