"""Launches end in time whatever the data. Simulating one that does not would take too long, so cycles are scaled up."""

from tests.support import FORTLIFT_FC, execute, write

LIMIT = 2 * 0.8e9 / 3  # cycles in 2 s at the slowest clock, with a model that is three times too low

# A power takes fifty times its usual cycles when the exponent has all its bits. The matrix is a section with gaps,
# which the compiler cannot know.
SUMS = """
    program sums
      real, allocatable :: x(:), y(:), a(:, :)
      read *, which, n, m, mask
      allocate (x(n), y(n), source=1.0)
      if (which == 1) then
        !$omp target teams distribute parallel do private(s)
        do i = 1, n
          s = 0
          do k = 1, m
            s = s + x(i)**iand(mask, -k)
          end do
          y(i) = s
        end do
      else
        allocate (a(2*n, 64), source=1.0)
        call add_rows(a(::2, :), y, m/64)
      end if
      if (any(y /= m)) error stop
    contains
      subroutine add_rows(a, y, times)
        real :: a(:, :), y(:)
        integer :: times
        !$omp target teams distribute parallel do private(s)
        do i = 1, size(a, 1)
          s = 0
          do l = 1, times
            do k = 1, size(a, 2)
              s = s + a(i, k)
            end do
          end do
          y(i) = s
        end do
      end subroutine
    end
"""


def test_launches_are_sized_for_the_slowest_data_and_strides(tmp_path):
    execute(tmp_path, FORTLIFT_FC, "-O2", "--cores=1", write(tmp_path, "sums.f90", SUMS)).succeeded()

    def run(which, n, m, mask=0):
        (loop,) = execute(tmp_path, "./a.out", stdin=f"{which} {n} {m} {mask}").succeeded().loops
        return loop

    slow_term = run(1, 64, 64, mask=2**31 - 1)["cycles"] / 64**2
    loop, slow_cycles = run(1, 2048, 2048), 2048**2 * slow_term
    assert loop["host_runs"] == 0 and slow_cycles / loop["launches"] < LIMIT < slow_cycles
    assert "watchdog" in run(1, 16, round(LIMIT / 16 / slow_term))["reason"]

    strided_row = run(2, 256, 640)["cycles"] / 640
    assert "watchdog" in run(2, 256, 64 * round(LIMIT / 64 / strided_row))["reason"]
