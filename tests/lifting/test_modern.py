"""Atomics, whole-array reductions, declared reductions, bindings and a callee's directives, through the evaluator."""

import numpy as np
import pytest

from fortlift.frontend.fortran.options import SourceOptions
from fortlift.frontend.fortran.source import read_source
from fortlift.host.interface import each_loop
from fortlift.host.regions import nests_of, regions_of
from fortlift.lifting.lift import lift
from fortlift.tensor.evaluate import Argument, evaluate

MODULE = """
module m
type pair
  real :: low = huge(1.0), sums(2) = 0
end type
type base
  real :: k
contains
  procedure :: f => scaled
  procedure, pass(me) :: second
  procedure, nopass :: twice
  procedure :: from_integer, plus, bump, set
  procedure, non_overridable :: through
  generic :: either => f, from_integer
  generic :: operator(+) => plus
  generic :: assignment(=) => set
end type
type, extends(base) :: child
contains
  procedure :: f => shifted
end type
!$omp declare reduction(add: real, integer: omp_out = omp_in + omp_out)
!$omp declare reduction(most: real: omp_out = max(omp_out, omp_in)) initializer(omp_priv = omp_orig)
!$omp declare reduction(from_zero: real: omp_out = max(omp_out, omp_in))
!$omp declare reduction(odd: real: omp_out = omp_out + 2*omp_in)
!$omp declare reduction(+: pair: join(omp_out, omp_in))
contains
subroutine join(x, y)
  type(pair) :: x, y
  x = pair(min(x%low, y%low), x%sums + y%sums)
end
elemental real function scaled(me, x)
  class(base), intent(in) :: me
  real, intent(in) :: x
  scaled = me%k*x
end
elemental real function shifted(me, x)
  class(child), intent(in) :: me
  real, intent(in) :: x
  shifted = me%k + x
end
real function second(x, me, y)
  class(base) :: me
  second = 100*x + 10*me%k + y
end
real function twice(x)
  twice = 2*x
end
real function from_integer(me, j)
  class(base) :: me
  from_integer = me%k - j
end
real function plus(me, x)
  class(base), intent(in) :: me
  real, intent(in) :: x
  plus = me%f(x) + 1
end
real function through(me, x)
  class(base) :: me
  through = me%either(x)
end
subroutine bump(me, by)
  class(base) :: me
  me%k = me%k + by
end
subroutine set(me, x)
  class(base), intent(inout) :: me
  real, intent(in) :: x
  me%k = -x
end
subroutine tally(total, x)
  !$omp atomic
  total = total + x
end
subroutine shared_out(x, y, total)
  real :: x(:), y(:), w(200), offset
  offset = 3
  total = 0
  !$omp parallel firstprivate(offset)
  offset = offset + 1
  !$omp do private(w) reduction(+: total) schedule(static)
  do i = 1, size(x)
    w = y(i)
    x(i) = w(7) + offset
    total = total + y(i)
  end do
  !$omp end parallel
  total = total + offset
end
subroutine column(x)
  real :: x(:)
  j = 7
  !$omp parallel do num_threads(2)
  do j = 1, size(x)
    x(j) = x(j) + j
  end do
  x(1) = j
end
subroutine every_thread(x)
  !$omp parallel num_threads(2)
  !$omp atomic
  x = x + 1
  !$omp end parallel
end
end module
subroutine s(n, u, v, g, p, bins, total, last, a, c, each, any_base)
use m
real :: u(:), v(:), g(:, :), bins(:), few(0:3)
integer :: p(:)
type(base) :: a, each(:)
type(child) :: c
type(pair) :: both
class(base) :: any_base
real, target :: t(40)
real, pointer :: alias(:)
real, allocatable :: grown(:)
{}
end
"""
N = 40
U, V = np.arange(N) * 7 % 5 - 2.0, np.arange(N) * 5 % 7 - 3.0
P, G = np.arange(N) * 3 % 4 + 1, np.arange(3.0 * N).reshape(3, N)
DATA = {"n": N, "u": U, "v": V, "g": G, "p": P, "bins": np.ones(4), "few": np.ones(4), "total": 1.0, "last": 1}
DATA |= {"a_k": 3.0, "c_k": 5.0, "each_k": U, "grown": U, "both_low": 0.5, "both_sums": [1.0, 2.0]}
BY_BIN = 1 + np.bincount(P - 1, V)


def lifted(text, *flags):
    source = read_source(MODULE.format(text), "m.f90", SourceOptions.from_flags("m.f90", flags))
    return next(iter(each_loop(lift, nests_of(regions_of(source))).values()))


def results(text, **changes):
    program = lifted(text)
    assert not isinstance(program, Exception), program
    data = {name: np.asarray(value) for name, value in (DATA | changes).items()}
    return evaluate(program, {name: Argument(x, (int(name != "few"),) * x.ndim) for name, x in data.items()})


def loop(*lines, clauses=""):
    return "\n".join([f"!$omp target parallel do map(total, last) {clauses}", "do i = 1, n", *lines, "end do"])


def atomic(statement):
    return loop("!$omp atomic", statement)


def block(*lines):
    return "\n".join(["!$omp target map(total, last)", *lines, "!$omp end target"])


RIGHT = [
    (atomic("total = total - v(i)"), {"total": 1 - V.sum()}),
    (loop("!$omp atomic update seq_cst", "last = max(p(i), last)", "!$omp end atomic"), {"last": 4}),
    (atomic("few(p(i) - 1) = v(i) + few(p(i) - 1)"), {"few": BY_BIN}),
    (atomic("bins(p(i)) = bins(p(i)) + v(i)"), {"bins": BY_BIN}),
    (atomic("u(i) = u(i) / 2"), {"u": U / 2}),
    (loop("if (u(i) > 0) call tally(total, v(i))"), {"total": 1 + V[U > 0].sum()}),
    (block("total = total + sum(g)/2"), {"total": 1 + G.sum() / 2}),
    (block("total = dot_product(u, v) + maxval(v, u < 0)"), {"total": U @ V + V[U < 0].max()}),
    (
        block("last = count(u > v) + 100*maxloc(v, 1, u > 0)"),
        {"last": sum(U > V) + 100 * (np.argmax(V - 9 * (U <= 0)) + 1)},
    ),
    (block("total = norm2(1e30*v)/1e30"), {"total": np.linalg.norm(V)}),
    (block("grown = u + v"), {"grown": U + V}),
    (block("u = u - minval(u)"), {"u": U + 2}),
    (loop("total = total + v(i)", clauses="reduction(add: total)"), {"total": 1 + V.sum()}),
    (loop("total = max(total, v(i))", clauses="reduction(most: total)"), {"total": 3}),
    (
        loop("call join(both, pair(v(i), [u(i), 1.0]))", clauses="reduction(+: both)"),
        {"both_low": -3, "both_sums": [1 + U.sum(), 2 + N]},
    ),
    (loop("u(i) = a%f(v(i)) + c%f(x=v(i)) + c%base%f(1.0)"), {"u": 3 * V + 5 + V + 5}),
    (loop("u(i) = a%second(v(i), 2.0) + a%second(y=1.0, x=0.0) + a%twice(1.0)"), {"u": 100 * V + 32 + 31 + 2}),
    (loop("u(i) = c%either(i) + c%through(v(i)) + (c + 1.0)"), {"u": 4 - np.arange(N) + 5 + V + 7}),
    (loop("each(i) = v(i)", "call each(i)%bump(u(i))"), {"each_k": U - V}),
    (block("u = each%f(v)"), {"u": U * V}),
    (block("call shared_out(u, v, total)"), {"u": V + 4, "total": V.sum() + 3}),
    (loop("call column(g(:, i))"), {"g": np.vstack([np.full(N, 7), G[1:] + np.array([[2], [3]])])}),
]


@pytest.mark.parametrize(("text", "expected"), RIGHT, ids=range(len(RIGHT)))
def test_value(text, expected):
    found = results(text)
    assert found.keys() == expected.keys()
    for name, value in expected.items():
        np.testing.assert_allclose(found[name], value, rtol=1e-6)


def test_a_histogram_of_many_bins():
    found = results(atomic("bins(100*p(i)) = bins(100*p(i)) + v(i)"), bins=np.ones(400))["bins"]
    assert list(found[99::100]) == list(BY_BIN) and found.sum() == 400 + V.sum()


@pytest.mark.parametrize(
    ("v", "largest", "place"), [([], np.finfo("f").min, 0), ([np.nan] * 2, np.nan, 1), ([np.nan, 2, 2], 2, 2)]
)
def test_the_extreme_of_nothing_and_of_nans(v, largest, place):
    np.testing.assert_equal(results(block("total = maxval(v)"), v=v)["total"], largest)
    assert results(block("last = maxloc(v, 1)"), v=v)["last"] == place


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (loop("!$omp atomic capture", "last = last + 1", "p(i) = last", "!$omp end atomic"), "partway through"),
        (atomic("total = v(i) - total"), "does not update total with the operator"),
        (loop("!$omp atomic read", "u(i) = total"), "the directive `atomic`"),
        (loop("total = max(total, v(i))", clauses="reduction(from_zero: total)"), "may change the result"),
        (loop("total = total + v(i)", clauses="reduction(odd: total)"), "not one operator"),
        (loop("total = total*v(i)", clauses="reduction(add: total)"), "does not update total"),
        (loop("u(i) = any_base%f(v(i))"), "an extension of class(base) may override f"),
        (loop("call every_thread(u(i))"), "the clause num_threads(2)"),
    ],
    ids=lambda text: text[-20:],
)
def test_refusal(text, reason):
    assert reason in str(lifted(text))


@pytest.mark.parametrize(("is_same", "seen"), [(True, 3 * U), (False, U)])
def test_a_pointer_may_stand_for_its_target(is_same, seen):
    found = results(loop("alias(i) = 3*t(i)", "v(i) = t(i)"), t=U, alias=V, alias_is_t=is_same)
    assert list(found["v"]) == list(seen) and list(found["t" if is_same else "alias"]) == list(3 * U)


def test_a_strict_sum_keeps_its_order():
    assert "one after another" in str(lifted(block("total = sum(v)"), "-ffp-contract=off"))
