"""The functions that take a real apart give gfortran's bits on each device, for special values too."""

import pytest

from tests.support import run, run_gfortran

PROGRAM = """
    program bits
      implicit none
      integer, parameter :: wp = {kind}, n = 3000
      real(wp), parameter :: step = spacing(1.0_wp), least = nearest(0.0_wp, 1.0)
      real(wp) :: x(n), r(n, 9), odd
      integer(wp) :: k(n, 4), word, infinity
      integer :: by(n), i, j, special
      integer(8) :: state = 88172645463325252_8

      infinity = transfer(huge(x), word) + 1
      odd = transfer(infinity + 5, odd)
      do i = 1, n
        state = ieor(state, ishft(state, 13)); state = ieor(state, ishft(state, -7))
        state = ieor(state, ishft(state, 17))
        word = int(shifta(state, 64 - 8*wp), wp)
        if (mod(i, 3) == 0) word = ishft(word, -mod(i, 8*wp))  ! many are denormal
        if (mod(i, 5) == 0) word = iand(word, ishft(-1_wp, mod(i/5, digits(x))))  ! and many round as ties
        x(i) = transfer(word, odd)
        by(i) = mod(i, 70) - 35
        if (mod(i, 4) == 0 .and. abs(x(i)) <= huge(x)) by(i) = minexponent(x) - exponent(x(i)) - mod(i/4, 60)
        if (mod(i, 4) == 1) by(i) = minexponent(x) - mod(i/4, 60)
      end do
      special = 0
      do j = 1, 8
        associate (counts => [0, 1, -1, maxexponent(x), maxexponent(x) + 1, -30, huge(i), -huge(i)])
          x(special + 1 : special + 9) = [0.0_wp, least, 3*least, tiny(x), tiny(x) - least, 1.0_wp, huge(x), &
            transfer(infinity, odd), odd]
          x(special + 10 : special + 18) = -x(special + 1 : special + 9)
          by(special + 1 : special + 18) = counts(j)
        end associate
        special = special + 18
      end do

      !$omp target teams distribute parallel do
      do i = 1, n
        k(i, 1) = exponent(x(i))
        r(i, 1) = fraction(x(i))
        r(i, 2) = spacing(x(i))
        r(i, 3) = rrspacing(x(i))
      end do
      !$omp target teams distribute parallel do
      do i = 1, n
        r(i, 4) = scale(x(i), by(i))
        r(i, 5) = set_exponent(i=by(i), x=x(i))
      end do
      !$omp target teams distribute parallel do
      do i = 1, n
        r(i, 6) = nearest(x(i), 2.0)
        r(i, 7) = nearest(x(i), by(i) - 0.5)
        r(i, 8) = merge(step, least, i > 9)
        r(i, 9) = transfer(int(by(i), wp), odd)
        k(i, 2) = transfer(x(i), word)
        k(i, 3) = transfer(odd, word) + i
        k(i, 4) = transfer(merge(transfer(-3_wp, odd), x(i), i > 9), word)
      end do

      do i = 1, n
        ! Which NaN a function gives is up to the processor.
        print '(*(z0, 1x))', x(i), by(i), k(i, :), merge(odd, r(i, :8), r(i, :8) /= r(i, :8)), r(i, 9)
      end do
    end
"""


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (4, "--target aie"),
        (4, "--target aie --no-vectorize"),
        (8, "--target aie --real8 emulate"),
        (4, "--target coral"),
        (8, "--target coral --real8 emulate"),
    ],
)
def test_every_bit_is_gfortrans(tmp_path, kind, options):
    text = PROGRAM.format(kind=kind)
    expected = run_gfortran(tmp_path, text, openmp=False).succeeded().stdout.splitlines()
    result = run(tmp_path, text, *options.split(), "--require-offload").succeeded()
    assert [loop["host_runs"] for loop in result.loops] == [0, 0, 0]
    wrong = [pair for pair in zip(result.stdout.splitlines(), expected, strict=True) if pair[0] != pair[1]]
    assert len(expected) == 3000 and wrong[:3] == []


@pytest.mark.parametrize("target", ["aie", "coral"])
def test_nearest_follows_the_sign_of_a_denormal_or_nan_direction(tmp_path, target):
    text = """
        program directions
          implicit none
          integer, parameter :: denormal = 1, nan = int(z'7FC00000')
          real :: s(4), r(4)
          integer :: i
          s = transfer([denormal, ibset(denormal, 31), nan, ibset(nan, 31)], s)
          !$omp target teams distribute parallel do
          do i = 1, 4
            r(i) = nearest(1.0, s(i))
          end do
          print '(*(z0, 1x))', r
        end
    """
    result = run(tmp_path, text, "--target", target, "--require-offload").succeeded()
    assert result.stdout.split() == ["3F800001", "3F7FFFFF"] * 2
    assert result.stdout == run_gfortran(tmp_path, text, openmp=False).succeeded().stdout


def test_a_demoted_real_has_other_bits_so_its_loop_stays_on_the_cpu(tmp_path):
    text = PROGRAM.format(kind=8)
    result = run(tmp_path, text, "--real8", "demote").succeeded()
    assert result.stdout == run_gfortran(tmp_path, text, openmp=False).stdout
    assert ["the bits of a real(8)" in loop["reason"] for loop in result.loops] == [True] * 3
