"""A kernel's fast body and its careful one, and what the compiler's flags make of them."""

from pathlib import Path

import pytest

from fortlift.loops import ir
from fortlift.loops.walks import everything, is_innermost, parts
from tests.aie.test_hlaie import planned
from tests.support import fortlift, run

SAME_BITS = """
program same_bits
  integer, parameter :: n = 40
  real :: a(n, n), b(n, n), got(n, n), want(n, n), s
  a = reshape([(sin(1.0*i)*2.0**mod(7*i, 23), i = 1, n*n)], shape(a))
  b = cos(a)
  a(3, :) = 1e-39*b(:, 1)
  !$omp target teams distribute parallel do collapse(2) private(s)
  do j = 1, n
    do i = 1, n
      s = 0
      do k = 1, n
        s = s + a(i, k)*b(k, j)
      end do
      got(i, j) = s/b(i, j) - a(i, j)/(b(1, 1)/3)
    end do
  end do
  want = 0
  do k = 1, n
    want = want + spread(a(:, k), 2, n)*spread(b(k, :), 1, n)
  end do
  print '(i0)', count(got /= want/b - a/(b(1, 1)/3))
end program
"""

NEIGHBOURS = """
program neighbours
  real :: a(64), b(64), d(64)
  a = 1
  b = 0.99999994
  !$omp target teams distribute parallel do
  do i = 1, 64
    d(i) = a(i) - b(i)
  end do
  print '(f3.1)', d(1)*2.0**24
end program
"""


def test_a_tile_with_rare_values_is_done_again(tmp_path):
    program = Path(__file__).with_name("rare_values.f90")
    result = fortlift(tmp_path, "run", program, "--require-offload", "--tile=64,32", "--cores=2").succeeded()
    assert result.stdout == "ok\n"


@pytest.mark.parametrize("target", ["aie", "coral"])
def test_without_contraction_a_product_has_the_cpus_bits(tmp_path, target):
    result = run(tmp_path, SAME_BITS, "-ffp-contract=off", "--require-offload", f"--target={target}").succeeded()
    assert result.stdout == "0\n"


@pytest.mark.parametrize(("flag", "units"), [("-O2", "1.0\n"), ("-ffast-math", "0.0\n")])
def test_only_fast_math_leaves_a_difference_to_the_chips_adder(tmp_path, flag, units):
    assert run(tmp_path, NEIGHBOURS, flag, "--require-offload").succeeded().stdout == units


def calls_in_the_fast_loop(statements):
    source = f"""
    subroutine loop(n, a, b, r, w, d)
      real :: a(n), b(n), r(n), w, p
      !$omp target teams distribute parallel do private(p)
      do i = 1, n
        {statements}
      end do
    end subroutine
    """
    plan, (routine,) = planned(source)
    loop = next(each for each in everything(routine.procedure.body) if isinstance(each, ir.For) and is_innermost(each))
    assert not any(isinstance(each, ir.When | ir.SkipUnless) for each in loop.body)
    calls = [part.function for each in loop.body for part in parts(each) if isinstance(part, ir.Invoke)]
    vectors = plan.in_flight(plan.stages[0])
    names = (call.removeprefix("fast::") for call in calls if call.startswith("fast::") and "::is_" not in call)
    return sorted(names)[::vectors], vectors


@pytest.mark.parametrize(
    ("statements", "calls"),
    [
        ("r(i) = w*a(i) + 3*b(i) - d*a(i)", ["cut", "cut", "mac", "msc", "mul"]),
        ("r(i) = a(i)/w", ["div"]),
    ],
)
def test_an_operand_is_cut_once_and_an_invariant_before_the_loop(statements, calls):
    assert calls_in_the_fast_loop(statements)[0] == calls


def test_a_recurrence_has_several_vectors_in_flight():
    horner = "p = 0; do k = 1, 50; p = p*a(i) + b(k); end do; r(i) = p"
    assert calls_in_the_fast_loop(horner) == (["cut", "mac"], 8)


EDGES = """
    integer, parameter :: n = 4000
    real, dimension(n) :: zero, one, y, z, polar, angle, pole, signed
    zero = 0; one = 1; y = [(1 + i*0.000731, i = 1, n)]; z = nearest(y, 1.0)
    !$omp target teams distribute parallel do
    do i = 1, n
      polar(i) = acos(y(i)/sqrt(zero(i)**2 + y(i)**2))
      angle(i) = sign(1.0, (-one(i))*zero(i) - zero(i)*y(i))
      pole(i) = 1/(z(i)*z(i) - y(i)*y(i))
      signed(i) = 1/((-zero(i))*y(i) - zero(i))
    end do
    print '(4(i0, 1x))', count(polar /= 0), count(angle /= -1), count(abs(pole) > huge(pole)), count(.not. signed < 0)
    end
"""


def test_rounding_never_crosses_the_edge_of_a_function_even_between_cores(tmp_path):
    result = run(tmp_path, EDGES, "--strategy", "operations").succeeded()
    assert result.stdout.split() == ["0"] * 4 and [loop["device"] for loop in result.loops] == ["aie"]
