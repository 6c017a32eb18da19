"""Columns, switches, loops with no count and interchange: the graphs' values are gfortran's."""

import numpy as np
import pytest

from fortlift.decompose.aie.overflow import in_passes
from fortlift.decompose.aie.sums import one_product_each
from fortlift.devices import LAPTOP_CPU
from fortlift.hostcode.cpu_work import cpu_work
from fortlift.ops import Op
from fortlift.tensor.addressing import all_reads
from fortlift.tensor.evaluate import Argument, evaluate
from fortlift.tensor.graph import walk
from fortlift.tensor.index import is_linear
from fortlift.tensor.mlir import export
from fortlift.tensor.passes.editing import with_pieces
from fortlift.tensor.passes.pipeline import optimize_nest
from fortlift.tensor.patterns import made_from
from fortlift.tensor.rounds import in_rounds
from fortlift.tensor.verify import verify
from tests import support
from tests.lifting.loops import subroutine, whole_program
from tests.tensor.executors import check_with_mlir_opt
from tests.tensor.fortran import lift_all

N, M, S = 20, 7, 4
SHAPES = {"u": (300,), "v": (300,), "g": (N, N), "h": (N, N), "p": (N,), "list": (N,), "total": (), "last": ()}

TWO_SWEEPS = """
    !$omp target
    do i = 1, n; call column(n, m, i, g, h); end do
    !$omp end target
    contains
    subroutine column(rows, levels, i, q, flux)
      integer, value :: rows, levels, i
      integer :: k
      real :: q(rows, levels), flux(rows, 0:levels), work(levels)
      do k = 1, levels
        if (q(i, k) > 0) q(i, k) = 2 * q(i, k) + k
        work(k) = q(i, k) + flux(i, k)
      end do
      do k = levels, 1, -1; flux(i, k - 1) = flux(i, k) + work(k); end do
    end subroutine
"""
TOP_OF_A_COLUMN = """
    !$omp target
    do i = 1, n; call choose(g, n, i); end do
    !$omp end target
    contains
    subroutine choose(all, rows, i)
      integer :: rows
      real :: all(rows, *)
      call scale(m, all(1, i))
    end subroutine
    subroutine scale(levels, q)
      real :: q(levels)
      q = 3 * q + 1
    end subroutine
"""
SHAPE_THAT_VARIES = """
    !$omp target
    do i = 1, n; u(i) = corner(1 + mod(i, 5), h); end do
    !$omp end target
    contains
    real function corner(rows, q)
      integer :: rows
      real :: q(rows, 9)
      corner = q(rows, 9)
    end function
"""
BLOCKS = (
    "do j = 1, n - 1, {0}; k = {1}; do i = 1, min({0}, n - j); g(i, k) = g(i, k) + j + mod(j - 1, {0}); end do; end do"
)
SWITCHED = """
    t = 5
    !$omp target
    do j = 1, n; do i = 1, n; if ({}) t = h(i, j); g(i, j) = t + i; end do; end do
    !$omp end target"""
HAILSTONE = "k = p(i) + 7; t = 0; do while (k > 1); k = merge(k / 2, 3 * k + 1, mod(k, 2) == 0); t = t + 1; end do"
BISECTION = """
    do i = 1, n
      j = 0; k = 300
      do while (k - j > 1)
        l = (j + k) / 2
        if (l + v(l) < 11 * i) then; j = l; else; k = l; end if
      end do
      p(i) = k
    end do
"""
SLICED = {
    "two_sweeps": TWO_SWEEPS,
    "top_of_a_column": TOP_OF_A_COLUMN,
    "block_number": BLOCKS.format("s", "(j - 1) / s + 1"),
    "block_number_rounded_up": BLOCKS.format("s", "(j + s - 1) / s"),
    "block_number_of_a_constant_size": BLOCKS.format("3", "(j + 4) / 3"),
    "switch_that_is_on": SWITCHED.format("s > 0"),
    "switch_that_is_off": SWITCHED.format("s < 0"),
    "switched_last_value": "do i = 1, n; if (s < 0) last = p(i); list(i) = last + i; end do",
    "transposed_product_of_a_product": """
        do i = 1, n
          v(i) = 0
          do j = 1, m; v(i) = v(i) + h(j, i) * p(j); end do
          do j = 1, m; u(j) = u(j) + h(j, i) * v(i); end do
        end do""",
    "both_products": """
        do i = 1, n
          v(i) = 0
          do j = 1, m; u(j) = u(j) + p(i) * h(j, i); v(i) = v(i) + h(j, i) * list(j); end do
        end do""",
    "product_through_a_scalar": """
        do i = 1, n
          t = 0
          do j = 1, m; t = t + h(j, i) * p(j); end do
          do j = 1, m; u(j) = u(j) + h(j, i) * t; end do
        end do""",
    "term_that_is_overwritten_later": "do i = 1, n; do j = 1, m; u(j) = u(j) + v(i) * j; end do; v(i) = 9; end do",
    "outer_sweep": "do j = 2, m; do i = 1, n; g(i, j) = g(i, j - 1) + i; h(i, j) = 2 * g(i, j); end do; end do",
    "triangular_terms": "do i = 1, n; do j = 1, i; u(j) = u(j) + h(j, i); end do; end do",
}
UNCOUNTED = {
    "hailstone": f"do i = 1, n; {HAILSTONE}; u(i) = t; end do",
    "not_reached": """
        do i = 1, n; k = p(i) - 9; if (k >= 0) then; do while (k /= 0)
        k = k - 1; end do; end if; p(i) = k; end do""",
    "in_a_triangle": """
        do j = 1, m; do i = 1, j; k = j - i; t = 0; do while (k /= 0)
        k = k - 1; t = t + 2; end do; g(i, j) = t; end do; end do""",
    "exit_and_cycle": """
        do i = 1, n; k = 0; t = 0; do; k = k + 1; if (mod(k, 3) == 0) cycle
        t = t + k; if (t > 40 * i) exit; end do; p(i) = k; end do""",
    "two_in_turn": f"do i = 1, n; {HAILSTONE}; do while (t > 5); t = t - 3; end do; u(i) = u(i) + t; end do",
    "in_place": "do i = 1, n; do while (u(i) < i); u(i) = u(i) + 3; end do; end do",
    "with_a_reduction": "do i = 1, n; k = 2 * i; do while (k > 0); k = k - 1; last = last + k; end do; end do",
    "stores_as_it_goes": "do i = 1, n; k = 1; do while (k * k < p(i)); g(k, i) = k + i; k = k + 1; end do; end do",
    "last_value": "do i = 1, n; last = i; do while (last < 50); last = last + 7; end do; end do",
    "bisection": BISECTION,
}
SWEEPS = {
    "sweep_in_a_ragged_block": """
        do j = 1, n - 1, s; do i = j, min(j + s - 1, n - 1); do k = 2, m
          g(i, k) = g(i, k - 1) + h(i, k)
        end do; end do; end do""",
    "sweep_with_a_result": """
        do i = 1, n; t = u(i); do j = 1, m; t = h(i, j) - t + j
        g(i, j) = t; end do; u(i) = t; end do""",
    "sweep_through_memory": """
        do i = 1, n; do j = 3, 2 + mod(i, m); g(i, j) = g(i, j - 1) - g(i, j - 2) + g(i, j + 1)
        end do; end do""",
    "nested_sweeps": "do i = 1, n; do j = 1, m; do k = 1, s; u(i) = h(j, k + i / 2) - u(i); end do; end do; end do",
}
LEVELS = {
    "two_nests_in_a_sweep": """
        do j = 0, 1; do k = 2, m
          do i = 1, 10; g(i + 10 * j, k) = g(i + 10 * j, k - 1) + h(i + 10 * j, k - 1); end do
          do i = 1, 10; h(i + 10 * j, k) = g(11 - i + 10 * j, k) - k; end do
        end do; end do""",
    "sections_and_a_private_level": """
        !$omp target parallel do private(w)
        do j = 1, 4
          w(:m) = j
          do k = 1, min(s, 4)
            g(:m, 4 * j + k) = g(:m, 4 * j + k) + w(:m)
            w(:m) = 2 * w(:m) - g(:m, 4 * j + k) * k
          end do
        end do""",
    "scalar_beside_the_nests": """
        do j = 1, n
          t = j; l = 1
          do k = 1, 1 + mod(j, s)
            do i = 1, m; g(i, j) = g(i, j) + t * v(i + l); end do
            t = t - g(2, j); l = l + k
            do i = 1, m; t = t + g(i, j); end do
            do i = 2, m; h(i, j) = h(i - 1, j) + k; end do
          end do
          u(j) = t + l
        end do""",
}
PRODUCTS = """
    do i = 1, n; do j = 1, m; do k = 1, s
      g(i, j) = g(i, j) + h(k, i) * h(j, k) - (2 * h(i, k) * h(k, j) - h(i, k + 1) * h(j, k))
    end do; end do; end do"""
BODIES = SLICED | UNCOUNTED | SWEEPS | LEVELS | {"shape_that_varies": SHAPE_THAT_VARIES, "products": PRODUCTS}


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    """The data after each body, under gfortran."""
    cases = {name: (body, {"m": str(M), "s": str(S)}) for name, body in ({"before": "continue"} | BODIES).items()}
    folder, found = tmp_path_factory.mktemp("columns"), {}
    done = support.run_gfortran(folder, whole_program(cases), "-O0", "-ffree-line-length-none", openmp=False)
    for name, *words in map(str.split, done.succeeded().stdout.splitlines()):
        parts = np.split(np.array(words, float), np.cumsum([np.prod(each, dtype=int) for each in SHAPES.values()]))
        found[name] = {key: part.reshape(SHAPES[key], order="F") for key, part in zip(SHAPES, parts, strict=False)}
    return found


def lifted(name):
    """Takes the name of a body, or its text."""
    text = subroutine("lifted", BODIES.get(name, name)).replace("; ", "\n")
    programs, rewritten = lift_all(text)
    assert len(programs) == 1, [each.reason for each in rewritten.loops]
    return programs[0]


def check(program, expected, name):
    before = expected["before"] | {"n": N, "m": M, "s": S, "t": 5, "k": 0, "j": 0, "l": 0}
    after = evaluate(program, {key: Argument(value, (1,) * np.ndim(value)) for key, value in before.items()})
    np.testing.assert_equal({key: after.get(key, before[key]) for key in SHAPES}, expected[name])


@pytest.mark.parametrize("name", BODIES)
def test_values_are_gfortrans(expected, name):
    program = lifted(name)
    check(program, expected, name)
    check(optimize_nest(program, ["default"]), expected, name)
    if name in SLICED:
        assert not program.doubts
        assert all(is_linear(read.access) for graph in program.graphs for read in all_reads(graph))


def by_rounds(name):
    program = lifted(name)
    program = with_pieces(program, [piece for graph in program.graphs for piece in in_rounds(graph) or [graph]])
    verify(program)
    return program


@pytest.mark.parametrize("name", SWEEPS)
def test_host_can_run_a_sweep_in_rounds(expected, name):
    program = by_rounds(name)
    assert program.rounds
    assert not any(graph.serial for graph in program.graphs)
    check(program, expected, name)


def test_rounds_leave_the_cpus_work_as_it_was():
    body = (
        "do i = 1, n; t = u(i); do j = 2, m; t = t * (h(i, j) - h(i, j - 1)) + sqrt(v(i)); g(i, j) = t; end do; end do"
    )
    whole, repeated = (
        {frozenset(axis.name for axis in work.axes): (work.cycles, work.bytes) for work in cpu_work(program.graphs)}
        for program in (lifted(body), by_rounds(body))
    )
    assert whole[frozenset("ij")] == (3 * LAPTOP_CPU.simple_cycles, 8)
    assert repeated == whole


@pytest.mark.parametrize("name", ["both_products", "sweep_with_a_result", "two_sweeps", "block_number"])
def test_passes_keep_every_value(expected, name):
    """Here each operation that needs no carried value is a pass."""
    program, pieces = lifted(name), []
    for graph in program.graphs:
        carried = made_from(Op.CARRY, graph.roots) | made_from(Op.FINAL, graph.roots)
        everywhere = (node for node in walk(graph.roots) if node.axes.issuperset(graph.serial))
        pieces += in_passes(graph, [[node] for node in everywhere if node.args and node not in carried])
    assert len(pieces) > len(program.graphs)
    verify(program := with_pieces(program, pieces))
    check(program, expected, name)


def test_a_sum_of_products_is_one_product_after_another(expected):
    program = lifted("products")
    verify(program := with_pieces(program, one_product_each(*program.graphs)))
    assert len(program.graphs) == 3
    check(program, expected, "products")


def test_private_arrays_of_one_size_share_their_axis():
    body = "do i = 1, n; block; real :: a(m), b(m); a = h(:m, i); b = a(m:1:-1); g(:m, i) = b; end block; end do"
    program = lifted(body)
    assert len(program.temporaries) == 2
    assert len({array.shape for array in program.temporaries}) == 1


def test_mlir_opt_accepts_rounds():
    programs = [by_rounds("nested_sweeps"), lifted("in_a_triangle"), lifted("bisection")]
    check_with_mlir_opt(export([("loop", program) for program in programs]))


@pytest.mark.parametrize(
    ("body", "places"),
    [
        ("do k = 1, m; do i = 1, n; v(i) = u(i + 1); end do; do i = 1, n; u(i) = v(i); end do; end do", [None, None]),
        ("do while (s > 0); do i = 1, n; u(i) = 0; end do; s = s - 1; end do", [None]),
        ("do k = 1, m; t = t * t; do i = 1, 3; g(i, k) = t; end do; end do", ["t carries a value"]),
        ("do k = 1, m; do i = 2, n; u(i) = u(i - 1); end do; end do", ["move the loop over k"]),
        ("do i = 1, n; if (v(i) > 0) t = 1; u(i) = t; end do", ["t carries a value"]),
        ("do i = 1, n; if (s > 0) t = t + 1; u(i) = t; end do", ["t carries a value"]),
        ("do i = 1, n; if (s > 0 .and. v(i) > 0) t = 1; u(i) = t; end do", ["t carries a value"]),
        ("do i = 1, n; do; u(i) = 1; end do; end do", ["nothing ends the loop"]),
        (
            "do i = 1, n; t = 0; do j = 1, m; do while (t < j); t = t + v(i); end do; end do; u(i) = t; end do",
            ["in order"],
        ),
    ],
)
def test_where_each_loop_runs(body, places):
    _, rewritten = lift_all(subroutine("placed", body).replace("; ", "\n"))
    reasons = [each.reason for each in rewritten.loops]
    assert len(reasons) == len(places), reasons
    assert all(want in reason if want else reason is None for want, reason in zip(places, reasons, strict=True)), (
        reasons
    )
