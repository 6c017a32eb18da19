! Procedures that a region on the CPU calls, and that use data which they are not given. They must find the device's
! copy of that. What they cannot reach must stay where it is: `host_value` reads it while the region runs.
module store
  use iso_c_binding
  implicit none
  private
  public :: other_meter, open_table, loose, counter, fill, secret_at, loose_at, host_value, meter, operator(.plus.), tiles, tile_at
  type :: meter
    integer :: offset = 0
  contains
    procedure :: reading
  end type
  type, extends(meter) :: other_meter
  contains
    procedure :: reading => other_reading
  end type
  type :: tile
    real, allocatable :: u(:)
  end type
  interface operator(.plus.)
    module procedure plus
  end interface
  real, allocatable :: open_table(:), secret(:), loose(:)
  type(tile), allocatable :: tiles(:)
  integer :: counter(1) = 0
  !$omp declare target(open_table, secret, counter, tiles)
contains
  subroutine fill
    allocate(tiles(2))
    tiles(2)%u = [5]
    open_table = [1]
    secret = [2]
    loose = [3]
    call send(open_table); call send(secret); call send(loose); call send(tiles(2)%u)
  end subroutine

  subroutine send(a)
    real :: a(:)
    !$omp target enter data map(to: a)
    a = -1
  end subroutine

  real function secret_at(k)
    integer, intent(in) :: k
    secret_at = secret(k)
    counter(1) = counter(1) + 1
  end function

  real function loose_at(k)
    integer, intent(in) :: k
    loose_at = loose(k)
  end function

  real function tile_at(k)
    integer, intent(in) :: k
    tile_at = tiles(k)%u(1)
  end function

  real function reading(self)
    class(meter), intent(in) :: self
    reading = open_table(1) + self%offset
  end function

  real function other_reading(self)
    !$omp declare target
    class(other_meter), intent(in) :: self
    other_reading = secret(1) + self%offset
  end function

  real function plus(a, b)
    real, intent(in) :: a, b
    plus = a + b + secret(1)
  end function

  real function host_value(where)
    integer(c_intptr_t), value :: where
    real, pointer :: there
    call c_f_pointer(transfer(where, c_null_ptr), there)
    host_value = there
  end function
end module

real function in_common()
  real :: other_name(2)
  common /shared/ other_name
  !$omp declare target
  !$omp declare target(/shared/)
  in_common = other_name(2)
end function

program callees
  use iso_c_binding
  use store, only: fill, secret_at, loose_at, host_value, meter, operator(.plus.), counter, tile_at, other_meter
  implicit none
  real :: pair(2), apart(1), seen(9), own(1), twice, x
  real, external :: in_common, elsewhere
  procedure(secret_at), pointer :: chosen
  type(meter) :: gauge
  integer(c_intptr_t) :: at
  common /shared/ pair
  !$omp declare target(/shared/)
  twice(x) = 2*x*own(1)

  call fill
  pair = 4; apart = 6; own = 7
  !$omp target update to(pair)
  !$omp target enter data map(to: apart, own)
  pair = -1; apart = -1; own = -1
  at = loc(apart)

  !$omp target map(from: seen)
  seen(1) = secret_at(1)
  seen(2) = loose_at(1)
  seen(3) = in_common()
  seen(4) = tile_at(2)
  seen(5) = inner()
  seen(6) = twice(1.0)
  seen(7) = 1.0 .plus. 1.0
  seen(8) = gauge%reading()
  seen(9) = host_value(at)
  !$omp end target
  if (any(seen /= [2, 3, 4, 5, 7, 14, 4, 1, -1])) error stop 'known callees'
  if (counter(1) /= 0 .or. any(pair /= -1) .or. own(1) /= -1 .or. loose_at(1) /= -1) error stop 'the host copies'
  !$omp target update from(counter)
  if (counter(1) /= 1) error stop 'what a callee wrote'

  !$omp target map(from: seen(:2))
  seen(1) = elsewhere()
  seen(2) = host_value(at)
  !$omp end target
  if (any(seen(:2) /= [3, -1])) error stop 'a callee in another file'

  chosen => secret_at
  call through(chosen)
  call overridden(other_meter())
  print '(a)', 'ok'
contains
  real function inner()
    inner = own(1)
  end function

  subroutine overridden(any)
    class(meter) :: any
    real :: got
    !$omp target map(from: got)
    got = any%reading()
    !$omp end target
    if (got /= 2) error stop 'a binding that an extension overrides'
  end subroutine

  subroutine through(given)
    procedure(secret_at) :: given
    real :: got(2)
    !$omp target map(from: got)
    got(1) = given(1)
    got(2) = host_value(at)
    !$omp end target
    if (any(got /= [2, -1])) error stop 'a dummy procedure'
  end subroutine
end program
