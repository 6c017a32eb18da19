"""The work of lifting grows about as a loop's text does. It is counted in calls, which no other process can disturb."""

import cProfile
import pstats

import pytest

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.sharing import Sharing
from fortlift.lifting.lift import lift
from tests.frontend.helpers import nest_of, read
from tests.lifting.loops import subroutine


def nest(statement, count, around="{}"):
    body = around.format("\n".join(statement.format(k=k, before=k - 1) for k in range(1, count + 1)))
    loop = f"!$omp target; do i = 1, n; t0 = v(i); {body}; end do; !$omp end target"
    return nest_of(read(subroutine("long", loop.replace("; ", "\n"))), Sharing())


def calls(long_nest):
    profile = cProfile.Profile()
    profile.runcall(lift, long_nest)
    return pstats.Stats(profile).total_calls


@pytest.mark.parametrize(
    ("statement", "around"),
    [
        ("g(i, {k}) = t0 + {k}", "{}"),
        ("g(i, m + {k}) = g(i, m + {k}) + g(i, m + {before})", "{}"),
        ("u(100 * i + {k}) = {k}", "{}"),
        ("if (t0 > {k}) g(i, {k}) = {k}", "{}"),
        ("if (v(i) == {k}) cycle", "{}; u(i) = 0"),
        ("t{k} = 1; if (t{before} > {k}) t{k} = 2; u(i) = t{k}", "{}"),
        ("do j = 1, m; g(j, i) = g(j, i) + {k}; end do", "{}"),
        ("g(i, {k}) = g(i, {k}) + t0", "do j = 1, m; t0 = t0 + h(i, j); {}; end do"),
    ],
)
def test_four_times_the_text_is_about_four_times_the_work(statement, around):
    assert calls(nest(statement, 80, around)) < 6 * calls(nest(statement, 20, around))


@pytest.mark.parametrize(
    ("statement", "count", "limit"), [("u(i + m * {k}) = 1", 200, 20000), ("u(i + m * {k}) = u(i + s * {k})", 90, 3000)]
)
def test_too_many_pairs_are_refused_before_isl_is_asked(statement, count, limit, monkeypatch):
    monkeypatch.delattr("fortlift.lifting.dependence.across")
    with pytest.raises(KeepOnCpu, match=f"more than {limit} pairs of its accesses to u "):
        lift(nest(statement, count))
