"""Fusion of Fortran's graphs: the parts of one nest, and neighbouring nests."""

from functools import reduce

import numpy as np
import pytest

from fortlift.lifting.neighbours import join
from fortlift.tensor.addressing import arrays_read
from fortlift.tensor.dependences import Hazard, ProgramDependences
from fortlift.tensor.evaluate import Argument, evaluate
from fortlift.tensor.passes.pipeline import optimize_nest
from tests.lifting.loops import subroutine
from tests.tensor.fortran import lift_all

N = 6


def lifted(*nests):
    programs, _ = lift_all(subroutine("nests", "\n".join(nests).replace("; ", "\n")))
    assert len(programs) == len(nests)
    return programs


def results(*programs):
    """All the variables, after the programs have run in turn."""
    random = np.random.default_rng(0)
    values = {name: random.integers(-9, 9, (N + 2,) * rank) for name, rank in zip("uvgh", (1, 1, 2, 2), strict=True)}
    values |= {"p": random.permutation(N) + 1, "list": random.integers(1, 4, N)}
    values |= {name: np.int64(value) for name, value in {"n": N, "m": N, "s": 2, "total": 1, "last": 3}.items()}
    for program in programs:
        values |= evaluate(program, {name: Argument(each, (1,) * each.ndim) for name, each in values.items()})
    return values


def along(body, limits="1, n", clause=""):
    return f"!$omp parallel do {clause}\ndo i = {limits}; {body}; end do"


def square(body, limits="1, n"):
    return f"do j = 1, n; do i = {limits}; {body}; end do; end do"


SUM = along("total = total + u(i)", clause="reduction(+: total)")
# The nests, and the arrays that their one graph still reads; or None if they must stay apart.
NEIGHBOURS = {
    "chain": ([along("u(i) = v(i) + 1"), along("v(i) = u(i) * 2"), along("u(i) = u(i) + v(i)")], "v"),
    "array_statements": (["u(:n) = v(:n)", "g(:n, 1) = u(:n)"], "v"),
    "triangles": ([square("g(i, j) = i", "j, n"), square("h(i, j) = g(i, j)", "j, n")], ""),
    "other_columns": ([along("g(i, 1) = i"), along("g(i, 2) = g(i + 1, 3)")], "g"),
    "perhaps_that_column": ([along("g(i, 2) = i"), along("u(i) = g(i, s) + g(i, m)")], "g"),
    "guarded_store": ([along("if (i > 2) u(i) = 0"), along("v(i) = u(i)")], "u"),
    "guarded_overwrite": ([along("u(i) = 0"), along("if (i > 2) u(i) = v(i)")], "v"),
    "stored_subscripts": ([along("p(i) = n + 1 - i"), along("u(i) = v(p(i))")], "v"),
    "stored_mask": ([along("p(i) = int(u(i))"), along("if (p(i) > 0) u(i) = v(list(i))")], "list u v"),
    "private_array": ([along("u(i) = 1"), along("w(s) = u(i); w(m) = 2; v(i) = w(s)", clause="private(w)")], ""),
    "two_sums": ([SUM, along("u(i) = 3"), SUM], "u"),
    "flow_across_iterations": ([along("u(i) = 1"), along("v(i) = u(i + 1)")], None),
    "anti_across_iterations": ([along("v(i) = u(i + 1)"), along("u(i) = 1")], None),
    "output_across_iterations": ([along("u(i) = 1"), along("u(i + 1) = 2")], None),
    "perhaps_across_iterations": ([along("v(i) = u(i + s)"), along("u(i) = 1")], None),
    "transposed": ([square("h(i, j) = g(j, i)"), square("g(i, j) = 1")], None),
    "read_outside_the_inner_loop": (
        ["do j = 1, n; t = g(1, j); do i = 1, n; h(i, j) = t; end do; end do", square("g(i, j) = 1")],
        None,
    ),
    "other_bounds": ([along("u(i) = 1"), along("v(i) = 1", "1, m")], None),
    "overwritten_table": ([along("u(i) = v(p(i))"), along("p(i) = 1")], None),
    "sum_that_is_used": ([SUM, along("v(i) = total")], None),
    "sum_of_what_was_used": ([along("v(i) = total"), SUM], None),
    "sum_and_maximum": ([SUM, along("total = max(total, v(i))", clause="reduction(max: total)")], None),
    "last_value_that_is_used": ([along("last = p(i)", clause="lastprivate(last)"), along("u(i) = last")], None),
    "scatter": ([along("u(p(i)) = 1"), along("v(i) = 1")], None),
}


@pytest.mark.parametrize("name", NEIGHBOURS)
def test_neighbours(name):
    nests, reads = NEIGHBOURS[name]
    programs = lifted(*nests)
    joined = reduce(join, programs)
    if reads is None:
        assert joined is None
    else:
        (graph,) = joined.graphs
        assert sorted(array.name for array in arrays_read(graph) if array.rank) == reads.split()
        np.testing.assert_equal(results(joined), results(*programs))


def test_a_read_after_a_neighbours_store_may_not_alias_it():
    joined = join(*lifted(along("u(i) = g(i, 1)"), along("h(i, 1) = v(i)")))
    order = {each.access.array.name: each.order for each in joined.footprints}
    assert 0 <= order["g"] < order["u"] < order["v"] < order["h"]


CLEAR = "do i = 1, n; g(i, j) = {}; end do"
ADD_UP = "do i = 1, n; do k = 1, m; g(i, j) = g(i, j) + u(k); end do; {}; end do"
# What a loop over j holds, and the graphs that it has before and after fusion.
PARTS = {
    "sum_and_scale": ("t = 0; do k = 1, m; t = t + g(k, j); end do; u(j) = t / n", 2, 1),
    "clear_sum_and_scale": (f"{CLEAR.format(0)}; {ADD_UP.format('g(i, j) = g(i, j) / 2')}", 3, 1),
    "around_an_inner_loop": (f"u(j) = 1; {CLEAR.format(0)}; v(j) = u(j)", 3, 2),
    "through_an_inner_loop": (f"u(j) = 1; {CLEAR.format('u(j)')}; v(j) = g(1, j)", 3, 3),
    "a_neighbours_element_is_overwritten": (f"{CLEAR.format('h(i + 1, j)')}; {ADD_UP.format('h(i, j) = 0')}", 3, 2),
}


@pytest.mark.parametrize("name", PARTS)
def test_parts_of_a_nest(name):
    body, before, after = PARTS[name]
    (program,) = lifted(f"do j = 1, n; {body}; end do")
    fused = optimize_nest(program, ["aggressive"])
    assert (len(optimize_nest(program, ["default", "no-fusion"]).graphs), len(fused.graphs)) == (before, after)
    np.testing.assert_equal(results(fused), results(program))


def test_each_kind_of_dependence_is_an_edge():
    inner = ("g(i, j) = 1", "h(i, j) = g(i, j)", "g(i, j) = 2")
    (program,) = lifted(f"do j = 1, n; {'; '.join(f'do i = 1, n; {each}; end do' for each in inner)}; end do")
    dependences = ProgramDependences(program.graphs)
    edges = {(each.earlier, each.later, each.hazard) for _, _, each in dependences.network.edges}
    assert edges == {(0, 1, Hazard.FLOW), (1, 2, Hazard.ANTI), (0, 2, Hazard.OUTPUT)}
    assert [dependences.meeting_place(0, later) for later in (1, 2)] == [0, None]
    assert dependences.in_order() == list(program.graphs)
