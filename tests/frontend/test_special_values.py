"""Complex functions, MAXVAL and MINVAL are NaN or infinite only where gfortran's are."""

import math

import pytest

from tests.support import run, run_gfortran

PROGRAM = """
    program special
      use ieee_arithmetic
      implicit none
      integer, parameter :: m = 16, n = m*m
      real :: v(m), g(20, 4), e(4, 5), inf, nan
      complex :: z(n), r(n, 8)
      integer :: i, j
      inf = ieee_value(inf, ieee_positive_inf)
      nan = ieee_value(nan, ieee_quiet_nan)
      v = [0.0, -0.0, 0.5, -2.0, 1.57, 1e-15, 81.0, 89.0, -89.3, 120.0, -300.0, 1e20, inf, -inf, nan, 3.14]
      z = [((cmplx(v(i), v(j)), i = 1, m), j = 1, m)]
      !$omp target teams distribute parallel do
      do i = 1, n
        r(i, 1) = exp(z(i))
        r(i, 2) = sqrt(z(i))
        r(i, 3) = log(z(i))
        r(i, 4) = z(i)**(-2)
      end do
      !$omp target teams distribute parallel do
      do i = 1, n
        r(i, 5) = sinh(z(i))
        r(i, 6) = cosh(z(i))
      end do
      !$omp target teams distribute parallel do
      do i = 1, n
        r(i, 7) = sin(z(i))
        r(i, 8) = cos(z(i))
      end do
      g = nan
      g(2, 2:) = [-inf, inf, 3.0]
      !$omp target teams distribute parallel do
      do i = 1, 4
        e(i, 1) = maxval(g(:, i))
        e(i, 2) = minval(g(:, i))
        e(i, 3) = maxval(g(1:3, i), mask=[.true., .false., .true.])
        e(i, 4) = minval(g(:, i), mask=g(:, i) > 5)
        e(i, 5) = maxval(g(1:3, i))
      end do
      print '(4(1x, es16.8e3))', ((z(i), r(i, j), i = 1, n), j = 1, 8)
      print '(4(1x, es16.8e3))', e
    end
"""


def rows(output):
    return [[float(word) for word in line.split()] for line in output.splitlines()]


def agree(found, expected):
    """An error must be small beside the modulus. C leaves some signs open, where the other part is a NaN."""
    if any(map(math.isnan, expected[2:])):
        found, expected = ([abs(each) for each in row] for row in (found, expected))
    size = max((abs(each) for each in expected[2:] if math.isfinite(each)), default=0)
    return found == pytest.approx(expected, rel=2e-6, abs=2e-6 * size + 1e-37, nan_ok=True)


def test_as_gfortran(tmp_path):
    """The formulas are the front end's, so the device that builds sooner serves."""
    expected = rows(run_gfortran(tmp_path, PROGRAM, openmp=False).succeeded().stdout)
    result = run(tmp_path, PROGRAM, "--target", "coral", "--require-offload").succeeded()
    found = rows(result.stdout)
    assert [loop["host_runs"] for loop in result.loops] == [0] * 4
    assert [pair for pair in zip(found[:-5], expected[:-5], strict=True) if not agree(*pair)] == []
    assert str(found[-5:]) == str(expected[-5:])
