module precisions
  use, intrinsic :: iso_fortran_env, only: real32, long => int64
  use iso_c_binding
  integer, parameter :: wp = selected_real_kind(r=100, p=7), sp = merge(real32, c_double, wp > 4)
  integer, parameter :: ik = selected_int_kind(2*5)
  enum, bind(c)
    enumerator :: red = 4, green, blue
  end enum
  parameter (third = 1.0/3, half = 1/2, many = 2.9)
end module
program kinds
  use precisions
  implicit real*8 (a-b), integer(long) (l)
  dimension a(3)
  real(kind=wp) :: w(3)
  real(sp) s(3)
  real r(3)
  real*8 wide(3)
  double precision d(3)
  integer(ik) :: k(3)
  !$omp target
  do l = 1, 3
    a(l) = 0.1*l + third
    w(l) = 0.1_wp*l + half + many
    s(l) = 1.0_sp/l + blue
    r(l) = real(l)/7 + 1.e-3
    wide(l) = epsilon(r) + dble(l)/7
    d(l) = 1d0/3*l + kind(l) + kind(0)
    k(l) = huge(0) - l + 10_long**l/int(2.5)
  end do
  print *, a, w, s, r, wide, d, k
end program
