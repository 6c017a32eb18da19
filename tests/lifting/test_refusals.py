"""The remark for each nest that cannot be lifted."""

import pytest

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.sharing import Sharing
from fortlift.lifting.lift import lift
from tests.frontend.helpers import marked_loop, nest_of, read
from tests.lifting.loops import subroutine

TANGLED = "must run in order, and holds more than one plain nest of work; split it if its parts are independent"
CHANGES = "; if the old values will do, which can change the result, read them from a copy of u"
CARRIES = "carries a value from one iteration of i to the next; "


def remark(body, reductions=(), live_out=(), private=()):
    source = read(subroutine("refused", "!$omp target\n" + body.replace(";", "\n") + "\n!$omp end target"))
    sharing = Sharing(tuple(reductions), frozenset(live_out), {marked_loop(source).index: frozenset(private)})
    nest = nest_of(source, sharing)
    with pytest.raises(KeepOnCpu) as refusal:
        lift(nest)
    return str(refusal.value)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            "do i = 2, n; u(i) = u(i - 1)",
            f"iteration i=3 reads u(2), which iteration i=2 writes{CHANGES}",
        ),
        (
            "do i = 1, n; u(i) = u(i + 2)",
            "iteration i=1 reads u(3), which iteration i=3 writes; copy u to a second array before the loop",
        ),
        ("do i = 2, n; u(i) = u(i + 1) + u(i - 1)", CHANGES),
        ("do i = n, 1, -1; u(i) = u(i + 1)", CHANGES),
        ("do i = n, 2, -1; u(i) = u(i - 1)", "; copy u to a second array"),
        ("do i = 2, n; if (v(i) > 0) u(i) = u(i - 1)", "i=3 may read u(2), which iteration i=2 may write"),
        ("do i = 1, n; u(i / 2) = u(i / 2) + v(i)", "; name u in a reduction clause"),
        ("do i = 1, n; w = v(i); u(i) = sum(w)", "or, if w is only scratch space, make it private"),
        ("do i = 9, 1, -2; u(i) = u(i + 2)", "iteration i=7 reads u(9), which iteration i=9 writes"),
        ("do i = 1, n; u(i / 2) = v(i)", "both write u(1); if u is only scratch space, make it private"),
        ("do i = 1, n; g(1, 2) = v(i)", "both write g(1, 2)"),
        ("do i = 1, n; u(mod(i, 4) + 1) = 0", "iterations i=1 and i=5 both write u(2)"),
        ("do i = 1, n; if (v(i) > 0) u(p(1)) = 1", "may both write u("),
        ("do i = 1, n, s; u(1) = v(i)", "every iteration of i writes the same elements of u"),
        (
            "do i = 1, n; t = t + v(i); u(i) = t",
            f"t {CARRIES}if some of the work is independent of t, move that",
        ),
        ("do i = 1, n; t = 2 * t + v(i); u(i) = t", f"t {CARRIES}if some of the work"),
        ("do i = 1, n; do j = 1, m; t = t + g(j, i); end do; u(i) = t", f"t {CARRIES}if some of the work"),
        (
            "do i = 1, n; block; complex :: mode(2); mode(1) = 1; u(i) = real(mode(2)); end block",
            "mode is used before it has a value",
        ),
        ("do i = 1, n; u(i) = t; t = v(i)", f"t {CARRIES}if its old value is never needed, set it"),
        ("do i = 1, n; if (v(i) > 0) exit; u(i) = 0", "an iteration can end the whole loop"),
        ("do i = 1, n; u(int(v(i))) = 1", "which elements of u it touches depends on values that it computes"),
        ("do i = 1, n; u(i) = v(i) * 1d0 / 3", "the constant 1d0 is real(8), which the cores lack; write 1.0, or"),
        ("do i = 1, n; do j = 1, int(v(i)); g(j, i) = 0; end do", "the bounds of the loop at line 7 come from real"),
        (
            "do i = 1, n; p(i) = i; do j = 1, list(p(i)) + p(s); g(j, i) = 0; end do",
            "values that the nest itself stores",
        ),
        (
            "do i = 1, n; do j = 6, m; g(i, j) = g(i, j - 5); end do",
            "the inner loop over j may come back to an element of g that line 8 wrote, and not at a fixed distance",
        ),
        (
            "do i = 1, n; k = 1; do j = 1, m; k = p(k); end do; list(i) = k",
            "a subscript depends on k, which an inner loop changes as it goes",
        ),
        (
            "do i = 1, n; t = 0; do j = 1, m; t = t + 1; do k = 1, m; t = t * h(k, j); end do; end do; u(i) = t",
            f"the loop at line 8 {TANGLED}",
        ),
        ("do i = 1, n; do j = 1, m; t = g(j, i); do k = j + 1, m; g(k, i) = g(k, i) - t; end do; end do", TANGLED),
        (
            "do i = 1, n; g(2:m, i) = g(1:m - 1, i)",
            "an array statement assigns g(2, 1), and reads it for another element",
        ),
    ],
)
def test_remark(body, expected):
    assert expected in remark(f"{body}; end do")


def test_reduction_with_another_operator():
    found = remark("do i = 1, n; total = total * v(i); end do", reductions=[("+", "total")])
    assert found.startswith("line 7 does not update total with the operator of its reduction alone; ")


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("last = last + v(i)", "line 7 converts last to another type and back for each term"),
        ("last = p(i)", "line 7 overwrites last"),
        ("last = last + last * p(i)", "line 7 uses last in the term"),
    ],
)
def test_statement_that_is_no_step_of_a_reduction(statement, expected):
    assert remark(f"do i = 1, n; {statement}; end do", reductions=[("+", "last")]).startswith(expected)


@pytest.mark.parametrize(
    ("body", "fits"),
    [
        ("total = total + v(i)", True),
        ("do j = 1, m; total = total * g(j, i); end do", True),
        ("if (v(i) > total) total = v(i)", True),
        ("total = total + v(i); u(i) = total", False),
        ("total = v(i) - total", False),
        ("last = last + v(i)", False),
    ],
)
def test_reduction_clause_is_suggested_only_where_it_fits(body, fits):
    assert ("reduction" in remark(f"do i = 1, n; {body}; end do", live_out=["total", "last"])) is fits


def test_running_value_of_a_reduction():
    found = remark("do i = 1, n; total = total + v(i); u(i) = total; end do", reductions=[("+", "total")])
    assert found.startswith("it uses the value that total has partway through a loop; ")


def test_last_value_set_by_no_certain_iteration():
    found = remark("do i = 1, n; do j = 1, i; last = j; end do; end do", live_out=["last"])
    assert found.startswith("the value of last may be used after the loop, and no one iteration is sure to set it last")


def test_private_variable_with_no_value():
    found = remark("do i = 1, n; u(i) = t; end do", private=["t"])
    assert found.startswith("t is private, and is used before it has a value; ")


def test_local_array_whose_size_varies():
    found = remark("do i = 1, n; block; real :: own(i); own = 1; u(i) = own(1); end block; end do")
    assert found.startswith("the size of the private array own is not known before the loop; ")


def test_question_that_is_too_hard(monkeypatch):
    monkeypatch.setattr("fortlift.lifting.dependence.MOST_OPERATIONS", 10)
    assert "too intricate to analyse" in remark("do i = 1, n; u(i) = u(i + s); end do")


def test_body_that_is_too_long(monkeypatch):
    monkeypatch.setattr("fortlift.lifting.execute.MOST_NODES", 30)
    found = remark("do i = 1, n; " + "u(i) = u(i) * v(i) + 1; " * 20 + "end do")
    assert found == "its body has more than 30 operations; move independent parts to other loops"
