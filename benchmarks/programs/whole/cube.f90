! Diffusion in a cube with as many points as the square. The host reads the largest change after every step.
subroutine simulate(n, steps, field, words)
  implicit none
  integer, intent(in) :: n, steps
  real, allocatable, intent(out) :: field(:)
  integer(8), intent(out) :: words
  real, allocatable, dimension(:, :, :) :: t, gain
  real :: largest
  integer :: m, i, j, k, step

  m = nint(real(n)**(2.0/3.0))
  allocate (t(0:m+1, 0:m+1, 0:m+1), gain(m, m, m))
  do concurrent (i = 0:m+1, j = 0:m+1, k = 0:m+1)
    t(i, j, k) = 3.0 + sin(0.3*i) + cos(0.2*j + 0.1*k)
  end do
  !$omp target data map(tofrom: t) map(alloc: gain)
  do step = 1, steps
    largest = 0.0
    !$omp target teams loop collapse(3) reduction(max: largest)
    do k = 1, m
      do j = 1, m
        do i = 1, m
          gain(i, j, k) = t(i-1, j, k) + t(i+1, j, k) + t(i, j-1, k) + t(i, j+1, k) + t(i, j, k-1) + t(i, j, k+1) &
                          - 6.0*t(i, j, k)
          largest = max(largest, abs(gain(i, j, k)))
        end do
      end do
    end do
    if (largest < 1e-5) exit
    !$omp target teams loop collapse(3)
    do k = 1, m
      do j = 1, m
        do i = 1, m
          t(i, j, k) = t(i, j, k) + 0.15*gain(i, j, k)
        end do
      end do
    end do
  end do
  !$omp end target data
  field = pack(t, .true.)
  words = 5_8*m*m*m*steps
end subroutine
