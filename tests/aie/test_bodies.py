"""A kernel's fast body and its careful one, and what the compiler's flags make of them."""

import itertools
from pathlib import Path

import pytest

from fortlift.loops import ir
from fortlift.loops.walks import everything, is_innermost, names_in, parts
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


def fast_loops(statements, clauses=""):
    """The innermost loops of the fast body."""
    source = f"""
    subroutine loop(n, a, b, r, w, d)
      real :: a(n), b(n), r(n), w, p
      !$omp target teams distribute parallel do private(p) {clauses}
      do i = 1, n
        {statements}
      end do
    end subroutine
    """
    _, (routine,) = planned(source)
    trial = itertools.takewhile(lambda each: not isinstance(each, ir.When), routine.procedure.body)
    return [each for each in everything(trial) if isinstance(each, ir.For) and is_innermost(each)]


def calls_in(loop):
    """For one of its vectors."""
    assert not any(isinstance(each, ir.When | ir.SkipUnless) for each in loop.body)
    calls = [part.function for each in loop.body for part in parts(each) if isinstance(part, ir.Invoke)]
    return [call.removeprefix("fast::") for call in calls if call.startswith("fast::") and "lanes" not in call]


def arithmetic_in(loops):
    return sorted(call for loop in loops for call in calls_in(loop) if not call.startswith("is_"))


@pytest.mark.parametrize(
    ("statements", "calls"),
    [
        ("r(i) = w*a(i) - d*a(i)", "cut mul mul sub"),
        ("r(i) = 0.5*(4*a(i) + 3*b(i))", "add add add cut halved<1> mul"),
        ("r(i) = a(i)/w", "quotient quotient_digits"),
    ],
)
def test_an_operand_is_cut_once_and_an_invariant_before_the_loop(statements, calls):
    assert arithmetic_in(fast_loops(statements)) == calls.split()


def test_a_recurrence_has_several_vectors_in_flight():
    horner = "p = 0; do k = 1, 50; p = p*a(i) + b(k); end do; r(i) = p"
    assert arithmetic_in(fast_loops(horner)) == ["add"] * 8 + ["cut"] * 8 + ["mul"] * 8


def test_the_greatest_of_some_sums_is_not_tested_while_it_is_still_nan():
    loops = fast_loops("d = max(d, w*a(i) + b(i))", "reduction(max: d)")
    tests = (part for loop in loops for each in loop.body for part in parts(each) if isinstance(part, ir.Invoke))
    assert not any(name.mutable for test in tests if "::is_" in test.function for name in names_in(test))


LONG_BODY = """
    integer, parameter :: n = 5003
    real :: a(0:n+1), b(n), got(n), want(n), top, total
    a = [(1 + mod(7*i, 31)/31.0, i = 0, n + 1)]; b = sin(a(1:n))
    a(4000:4002) = 1e-39; b(4001) = 0; top = 0; total = 0
    !$omp target teams distribute parallel do reduction(max: top) reduction(+: total)
    do i = 1, n
      got(i) = 0.5*(a(i-1) + a(i+1))*(b(i) + 1) + sqrt(a(i))*b(i)/3 + i*b(i)
      top = max(top, got(i))
      total = total + got(i)
    end do
    want = 0.5*(a(:n-1) + a(2:))*(b + 1) + sqrt(a(1:n))*b/3 + [(i, i = 1, n)]*b
    print *, count(abs(got - want) > 1e-6*want), top == maxval(got), abs(total/sum(real(want, 8)) - 1) < 1e-5
    end
"""


def test_a_long_body_goes_in_parts_that_are_all_pipelined(tmp_path, monkeypatch):
    """A row has several blocks, the last tile ends within one, and another tile is done again."""
    monkeypatch.setenv("FORTLIFT_SCHEDULES", "1")
    result = run(tmp_path, LONG_BODY, "--require-offload", "--tile=1104", "--cores=2").succeeded()
    assert result.stdout.split() == ["0", "T", "T"]
    over_memory = [line for line in result.stderr.splitlines() if "load 0," not in line]  # and so no fold of lanes
    assert len(over_memory) > 5 and not any("too long" in line for line in over_memory)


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
