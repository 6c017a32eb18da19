"""Loops like those of weather codes, whose kernels are too long for one core and become pipelines."""

import pytest

from tests.support import run, run_gfortran

PROFILE = """
    program profile
      implicit none
      integer :: i, k
      real :: state(40, 9), background(9), answer(40, 9)
      state = reshape([(i, i = 1, 360)], shape(state))
      background = [(k, k = 1, 9)]
      !$omp target teams distribute parallel do collapse(2)
      do k = 1, 9
        do i = 1, 40
          answer(i, k) = ((state(i, k) + 1) * 3 - 2) * background(k) + (background(k) + 5) * 2
        end do
      end do
      print '(8f9.1)', answer
    end program
"""

FLUXES = """
    program fluxes
      implicit none
      integer :: i, field
      real(8) :: state(-1:42, 4), flux(40, 4), mean(4), slope(4), speed, pressure
      state = reshape([(2 + sin(0.1d0 * i), i = 1, size(state))], shape(state))
      !$omp target teams distribute parallel do private(field, mean, slope, speed, pressure)
      do i = 1, 40
        do field = 1, 4
          mean(field) = 0.6d0 * (state(i, field) + state(i + 1, field)) - state(i - 1, field) / 10 &
                        - state(i + 2, field) / 10
          slope(field) = 3 * state(i, field) - 3 * state(i + 1, field) + state(i + 2, field) - state(i - 1, field)
        end do
        speed = mean(2) / mean(1)
        pressure = 27.5d0 * mean(4)**1.4d0
        do field = 1, 4
          flux(i, field) = mean(field) * speed + field * pressure - 0.3d0 * slope(field)
        end do
      end do
      print *, flux
    end program
"""


def test_a_value_that_is_equal_in_all_lanes_passes_between_cores(tmp_path):
    result = run(tmp_path, PROFILE, "--strategy=operations").succeeded()
    assert result.stdout == run_gfortran(tmp_path, PROFILE).stdout
    assert result.loop(8)["host_runs"] == 0 and result.loop(8)["cores"] > 1


def test_one_long_library_routine_does_not_shorten_every_stage(tmp_path):
    result = run(tmp_path, FLUXES, "--real8=emulate", "--cores=8").succeeded()
    expected = [float(word) for word in run_gfortran(tmp_path, FLUXES).stdout.split()]
    assert [float(word) for word in result.stdout.split()] == pytest.approx(expected, rel=1e-14)
    assert (result.loop(7)["device"], result.loop(7)["host_runs"]) == ("aie", 0)
