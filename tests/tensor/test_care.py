"""Which sums and products a program can tell the last bits of."""

import pytest

from fortlift.tensor.arithmetic import Rounding
from fortlift.tensor.care import care_needed
from fortlift.tensor.passes.pipeline import optimize_nest
from tests.tensor.fortran import lift_all


def needs(statements, arithmetic=Rounding.DEFAULT):
    """Each operation that needs care, in the order of the text."""
    source = f"""
    subroutine loop(n, a, b, c, x, r, w)
      real :: a(n), b(n), c(n), x(n, n), r(n), w, s, t
      !$omp target teams distribute parallel do private(s, t)
      do i = 1, n
        {statements}
      end do
    end subroutine
    """
    (program,), _ = lift_all(source)
    (graph,) = optimize_nest(program, ["default"]).graphs
    found = sorted(care_needed(graph, arithmetic).items(), key=lambda item: item[0].number)
    return ", ".join(f"{care.name.lower()} {node.op.label}" for node, care in found)


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ("r(i) = w*a(i) + b(i)", ""),
        ("r(i) = (a(i)*w + 0.3)*b(i) - c(i)*c(i)", ""),
        ("r(i) = w/sqrt(a(i)**2 + b(i)**2 + 1e-6)", ""),
        ("s = 0; do k = 1, n; s = s + x(i, k)*a(k); end do; r(i) = b(i) + s", ""),
        ("s = 0; do k = 1, n; s = s + abs(x(i, k)); end do; r(i) = w/s", ""),
        ("r(i) = a(i) - b(i)", "exact sub"),
        ("r(i) = a(i) + b(i)", "exact add"),
        ("r(i) = 1 - a(i)", "close sub"),
        ("r(i) = 2*a(i) - b(i)", "close sub"),
        ("r(i) = w*(a(i) - b(i))", "close sub"),
        ("r(i) = 0.25*(a(i) + b(i) + c(i) + w)", "close add"),
        ("r(i) = a(i) + b(i) - c(i)", "close add, close sub"),
        ("r(i) = a(i) + b(i) + w - 4*c(i)", "close add"),
        ("s = 0; do k = 1, n; s = s + x(i, k); end do; r(i) = s", "close add"),
        ("r(i) = c(i)/(w*a(i) - b(i))", "exact mul, exact sub"),
        ("r(i) = c(i)/(1 - a(i))", "close sub"),
        ("r(i) = 1/(a(i)*a(i) - b(i)*b(i))", "exact mul, exact mul, exact sub"),
        ("r(i) = acos(a(i)/sqrt(a(i)**2 + b(i)**2))", "exact mul, exact mul"),
        ("r(i) = sign(1.0, w*a(i) - b(i))", "exact mul, exact sub"),
        ("r(i) = c(i)/(w*(w*a(i) + b(i)))", "exact mul, exact add"),
        ("r(i) = sqrt(a(i)**2 - b(i)**2)", "exact mul, exact mul, close sub"),
        ("r(i) = merge(1., 0., w*a(i) + b(i) > 0)", "exact mul, exact add"),
        ("r(i) = int(a(i)*w)", "exact mul"),
        ("t = a(i) + b(i); r(i) = w*((t - a(i)) - b(i))", "exact add, exact sub, exact sub, exact mul"),
        ("t = 4097*a(i); r(i) = t - (t - a(i))", "exact mul, exact sub, exact sub"),
        ("r(i) = (w*a(i) + 12582912.) - 12582912.", "exact mul, exact add, exact sub"),
    ],
)
def test_care_is_taken_where_a_program_can_tell(statements, expected):
    assert needs(statements) == expected


def test_the_flags_ask_for_all_care_or_for_none():
    assert needs("r(i) = w*a(i) + b(i)", Rounding.STRICT) == "exact mul, exact add"
    assert needs("r(i) = 1/(a(i) - b(i))", Rounding.FAST) == ""
