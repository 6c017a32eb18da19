program constants
  implicit none
  integer, parameter :: none_so_precise = selected_real_kind(40), none_so_wide = selected_real_kind(r=9000)
  real, parameter :: gap = spacing(3.0), beyond = nearest(1.0, -1.0), scaled = scale(1.5, -140)
  real :: x(12)
  integer :: k(9), i

  ! By way of a double, each of the first five would round to the wrong neighbour.
  !$omp target
  do i = 1, 2
    x = [7.038531e-26, 1.00000005960464477539062500001, 1.0000001788139343261718749999, &
      real(1152921573326323713_8), real(-1152921710765277183_8), &
      gap, beyond, scaled, fraction(-10.0), set_exponent(3.3, 5), rrspacing(-0.1), transfer(1078530011, 1.0)]
    k = [none_so_precise, none_so_wide, selected_real_kind(40, 9000), selected_real_kind(6, radix=10), &
      selected_real_kind(7), selected_int_kind(r=10), selected_int_kind(50), exponent(1e-3), transfer(-2.5, 1)]
  end do
  print *, transfer(x, k), k
end
