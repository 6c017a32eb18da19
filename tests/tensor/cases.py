"""Small programs for the corners of the graph's meaning, with results worked out by plain Python or NumPy.

A case yields its program, then pairs of arguments and expected results.
"""

from dataclasses import replace

import numpy as np

from fortlift.ops import Op, Type
from fortlift.tensor.graph import ArrayBound, Graph
from tests.tensor.graphs import Sketch, given

CASES = {}


def case(function):
    CASES[function.__name__] = function
    return function


def numbers(*shape, lower=None):
    """Small whole numbers, so that sums are exact in any order."""
    return given(np.random.default_rng(shape).integers(-9, 10, shape), lower=lower)


def ints(values, lower=None):
    return given(values, np.int32, lower)


@case
def reads_see_old_memory_and_later_stores_win(s: Sketch):
    a = s.array("a")
    axis, i = s.loop("i", 0, 3)
    yield s.parallel(
        s.store(s.access(a, s.plus(i, 1), certain=True), s.element(a, i, certain=True), axis),
        s.store(s.access(a, s.plus(i, 3), certain=True), s.apply(Op.NEG, s.element(a, i)), axis),
    )
    yield {"a": given([9, 1, 2, 3, 4, 5, 6, 7, 8], lower=(-1,))}, {"a": [9, 1, 1, 2, -1, -2, -3, -4, 8]}


@case
def transposes_and_broadcasts(s: Sketch):
    a, b, c = s.array("a", 3), s.array("b"), s.array("c", 2)
    (outer, j), (inner, i) = s.loop("j", 1, s.scalar("m")), s.loop("i", 1, s.scalar("n"))
    value = s.apply(Op.SUB, s.element(a, j, 2, i, certain=True), s.element(b, j, certain=True))
    yield s.parallel(s.store(s.access(c, i, j, certain=True), value, outer, inner))
    a, b, c = numbers(3, 2, 4), numbers(3), numbers(4, 3)
    yield {"a": a, "b": b, "c": c, "m": ints(3), "n": ints(4)}, {"c": a.values[:, 1, :].T - b.values}
    yield (
        {"a": a, "b": b, "c": c, "m": ints(1), "n": ints(1)},
        {"c": np.where(np.arange(12).reshape(4, 3), c.values, a.values[0, 1, 0] - b.values[0])},
    )
    yield {"a": a, "b": b, "c": c, "m": ints(-2), "n": ints(10**6)}, {"c": c.values}


def _strided(s: Sketch, step, certain=True):
    a, b = s.array("a"), s.array("b")
    axis, i = s.loop("i", s.scalar("first"), s.scalar("last"), s.scalar("step") if step is None else step)
    value = s.apply(Op.ADD, s.element(a, i, certain=certain), s.convert(i, Type.F32))
    yield s.parallel(s.store(s.access(b, i, certain=certain), value, axis))
    a, b = numbers(12, lower=(-2,)), numbers(13, lower=(-3,))
    for by in [step] if step else [3, -2]:
        for first, last in [(-2, 9), (9, -2), (4, 4), (5, 4)] + [(-9, 30), (30, -9)] * (not certain):
            expected = b.values.copy()
            for i in range(first, last + np.sign(by), by):
                if -2 <= i <= 9:
                    expected[i + 3] = a.values[i + 2] + i
                elif i == -3:
                    expected[0] = np.nan
            yield {"a": a, "b": b, "first": ints(first), "last": ints(last), "step": ints(by)}, {"b": expected}


CASES["every_third"] = lambda s: _strided(s, 3)
CASES["backwards"] = lambda s: _strided(s, -2)
CASES["stride_known_at_run_time"] = lambda s: _strided(s, None)
CASES["slices_that_leave_their_arrays"] = lambda s: _strided(s, 1, certain=False)
CASES["scatter_that_leaves_its_array"] = lambda s: _strided(s, None, certain=False)


@case
def masked_lanes_may_read_nothing_and_divide_by_zero(s: Sketch):
    a, b, d = (s.array(name, type=Type.I32) for name in "abd")
    axis, i = s.loop("i", 1, 4)
    divisor = s.element(d, i, certain=True)
    guard = s.negation(s.apply(Op.EQ, divisor, s.integer(0)))
    yield s.parallel(s.store(s.access(b, i), s.apply(Op.DIV, s.element(a, i), divisor), axis, guard=guard))
    yield {"a": ints([-7, 1, -(2**31)]), "b": ints([5, 5, 5]), "d": ints([2, 0, -1, 0])}, {"b": [-3, 5, -(2**31)]}
    yield {"a": ints([]), "b": ints([5]), "d": ints([0, 0, 0, 0])}, {"b": [5]}


@case
def bounds(s: Sketch):
    a = s.array("a", 2, Type.I32)
    axis, i = s.loop("i", *(s.convert(s.bound(ArrayBound(a, 1, upper)), Type.I32) for upper in (False, True)))
    yield s.parallel(s.store(s.access(a, s.bound(ArrayBound(a, 0, True)), i, certain=True), i, axis))
    yield {"a": ints(np.zeros((2, 3)), (5, -1))}, {"a": [[0, 0, 0], [-1, 0, 1]]}


@case
def combiners_keep_some_axes(s: Sketch):
    a, rows, columns, top = s.array("a", 2), s.array("rows"), s.array("columns"), s.array("top", 0)
    some = s.array("some", 0, Type.BOOL)
    (outer, j), (inner, i) = s.loop("j", 1, s.scalar("m")), s.loop("i", 1, 4)
    value, odd = s.element(a, i, j, certain=True), s.apply(Op.EQ, s.apply(Op.AND, i, s.integer(1)), s.integer(1))
    yield s.parallel(
        s.store(s.access(rows, i, certain=True), value, outer, inner, combiner=Op.ADD),
        s.store(s.access(columns, j), value, outer, inner, guard=odd, combiner=Op.MUL),
        s.store(s.access(top), value, outer, inner, combiner=Op.MAX),
        s.store(s.access(some), s.apply(Op.LT, value, s.splat(0, Type.F32)), outer, inner, combiner=Op.OR),
    )
    start = {
        "a": numbers(4, 3),
        "rows": numbers(4),
        "columns": numbers(3),
        "top": given(-50),
        "some": given(False, bool),
    }
    a, rows, columns = (start[name].values for name in ("a", "rows", "columns"))
    yield (
        start | {"m": ints(3)},
        {"rows": rows + a.sum(1), "columns": columns * a[0] * a[2], "top": a.max(), "some": True},
    )
    yield start | {"m": ints(0)}, {"rows": rows, "columns": columns, "top": -50, "some": False}


@case
def histogram_and_scatter(s: Sketch):
    bins, place, seen = s.array("bins"), s.array("place", type=Type.I32), s.array("seen", type=Type.BOOL)
    last = s.array("last", 0, Type.I32)
    axis, i = s.loop("i", 1, 6)
    where = s.element(place, i, certain=True)
    yield s.parallel(
        s.store(s.access(bins, where), s.convert(i, Type.F32), axis, combiner=Op.ADD),
        s.store(s.access(seen, where), s.true, axis, guard=s.apply(Op.LT, i, s.integer(3))),
        s.store(s.access(last), where, axis, guard=s.apply(Op.EQ, i, s.integer(6))),
    )
    start = {
        "bins": given([10, 20, 30]),
        "place": ints([3, 1, 3, 0, 4, 3]),
        "seen": given([0, 0, 0], bool),
        "last": ints(0),
    }
    yield start, {"bins": [12, 20, 40], "seen": [True, False, True], "last": 3}


@case
def triangle(s: Sketch):
    a, x = s.array("a", 2), s.array("x")
    outer, j = s.loop("j", 1, s.scalar("n"))
    inner, i = s.loop("i", j, 4)
    yield s.parallel(s.store(s.access(a, i, j), s.element(x, i), outer, inner, guard=s.in_range(inner)))
    a, x = numbers(5, 4), numbers(5)
    below = np.tri(5, 4, dtype=bool) & (np.arange(5) < 4)[:, None]
    yield {"a": a, "x": x, "n": ints(4)}, {"a": np.where(below, x.values[:, None], a.values)}
    yield {"a": a, "x": x, "n": ints(0)}, {"a": a.values}


@case
def sparse_rows(s: Sketch):
    starts, column = s.array("starts", type=Type.I32), s.array("column", type=Type.I32)
    x, y = s.array("x"), s.array("y")
    rows, i = s.loop("i", 1, 3)
    entries, k = s.loop("k", s.element(starts, i), s.plus(s.element(starts, s.plus(i, 1)), -1))

    def step(total):
        return s.select(s.in_range(entries), s.apply(Op.ADD, total, s.element(x, s.element(column, k))), total)

    total = s.carry(s.splat(0, Type.F32), step, (rows,), (entries,))
    yield s.program(Graph((rows,), (entries,), (total,), (s.store(s.access(y, i, certain=True), total.final, rows),)))
    start = {"column": ints([2, 3, 1, 2]), "x": given([1, 10, 100]), "y": given([7, 7, 7])}
    yield start | {"starts": ints([1, 4, 4, 5])}, {"y": [111, 0, 10]}
    yield start | {"starts": ints([1, 1, 1, 1])}, {"y": [0, 0, 0]}


@case
def carries_step_together(s: Sketch):
    """Fibonacci's rule in each column, with a store inside the loop that also needs a final value."""
    seed, history, last = s.array("seed"), s.array("history", 2), s.array("last")
    (columns, i), (steps, k) = s.loop("i", 1, 2), s.loop("k", 1, s.scalar("n"))
    newer = s.carry(s.element(seed, i, certain=True), lambda value: value, (columns,), (steps,))
    older = s.carry(s.splat(0, Type.F32), lambda _: newer.value, (columns,), (steps,))
    newer = replace(newer, next=s.apply(Op.ADD, newer.value, older.value))
    stores = (
        s.store(s.access(history, k, i, certain=True), s.apply(Op.SUB, newer.final, newer.next), columns, steps),
        s.store(s.access(last, i, certain=True), newer.final, columns),
    )
    yield s.program(Graph((columns,), (steps,), (newer, older), stores))
    start = {"seed": given([1, 10]), "history": given(np.zeros((4, 2))), "last": given([0, 0])}
    yield start | {"n": ints(4)}, {"history": [[4, 40], [3, 30], [2, 20], [0, 0]], "last": [5, 50]}
    yield start | {"n": ints(0)}, {"history": np.zeros((4, 2)), "last": [1, 10]}


@case
def serial_axes_nest(s: Sketch):
    trail, code = s.array("trail", 2, Type.I32), s.array("code", 0, Type.I32)
    (outer, j), (inner, i) = s.loop("j", 1, 2), s.loop("i", 3, 1, -1)
    serial = (outer, inner)
    digits = s.carry(s.integer(0), lambda x: s.plus(s.apply(Op.MUL, x, s.integer(10)), s.plus(i, j)), (), serial)
    stores = s.store(s.access(trail, i, j, certain=True), digits.value, *serial), s.store(s.access(code), digits.final)
    yield s.program(Graph((), serial, (digits,), stores))
    yield (
        {"trail": ints(np.ones((3, 2))), "code": ints(0)},
        {"trail": [[43, 43254], [4, 4325], [0, 432]], "code": 432543},
    )


def _contraction(s: Sketch, formula: str):
    """The formula is einsum's. The result's last subscript is the outermost loop."""
    left, right, result = formula.replace("->", ",").split(",")
    sizes = {letter: size for letter, size in {"i": 3, "j": 5, "k": 4, "l": 2}.items() if letter in formula}
    loops = {letter: s.loop(letter, 1, s.scalar(f"n{letter}")) for letter in sizes}
    parallel = tuple(loops[letter][0] for letter in result[::-1])
    serial = tuple(axis for axis, _ in loops.values() if axis not in parallel)
    shapes = {"a": left, "b": right, "c": result}
    a, b, c = (s.access(s.array(n, len(x)), *(loops[each][1] for each in x), certain=True) for n, x in shapes.items())
    total = s.carry(s.read(c), lambda x: s.apply(Op.ADD, x, s.apply(Op.MUL, s.read(a), s.read(b))), parallel, serial)
    yield s.program(Graph(parallel, serial, (total,), (s.store(c, total.final, *parallel),)))
    start = {name: numbers(*(sizes[letter] for letter in letters)) for name, letters in shapes.items()}
    a, b, c = (each.values for each in start.values())
    start |= {f"n{letter}": ints(size) for letter, size in sizes.items()}
    yield start, {"c": c + np.einsum(formula, a, b)}
    yield start | {"nk": ints(0)}, {"c": c}


CONTRACTIONS = {"matmul": "ki,kj->ij", "matvec": "ki,k->i", "vecmat": "ik,k->i", "dot": "k,k->", "generic": "ikl,lk->i"}
CASES |= {name: lambda s, formula=formula: _contraction(s, formula) for name, formula in CONTRACTIONS.items()}


@case
def temporaries_pass_between_graphs(s: Sketch):
    a = s.array("a")
    axis, i = s.loop("i", 2, s.scalar("n"))
    mirror = s.apply(Op.SUB, s.element(s.arguments[1]), i)
    t = s.temporary("t", axis)
    first = s.store(s.access(t, s.iota(axis)), s.element(a, i, certain=True), axis)
    second = s.store(s.access(a, i), s.apply(Op.ADD, s.element(t, mirror), s.element(t, s.iota(axis))), axis)
    yield s.program(*(Graph((axis,), (), (), (store,)) for store in (first, second)))
    yield {"a": given([1, 2, 4, 8, 16]), "n": ints(4)}, {"a": [1, 10, 8, 10, 16]}
    yield {"a": given([1, 2]), "n": ints(0)}, {"a": [1, 2]}


@case
def demotion_rounds_only_what_is_written(s: Sketch):
    a, total, idle = s.array("a", in_memory=Type.F64), *(s.array(x, 0, in_memory=Type.F64) for x in ("total", "idle"))
    axis, i = s.loop("i", 1, 3)
    value = s.element(a, i, certain=True)
    yield s.parallel(
        s.store(s.access(a, i), s.apply(Op.NEG, value), axis, guard=s.apply(Op.EQ, i, s.integer(2))),
        s.store(s.access(total), value, axis, guard=s.apply(Op.EQ, i, s.integer(1)), combiner=Op.ADD),
        s.store(s.access(idle), value, axis, guard=s.apply(Op.EQ, i, s.integer(9)), combiner=Op.ADD),
    )
    tenth = np.float32(0.1)
    start = {"a": given([0.1] * 4, float), "total": given(0.1, float), "idle": given(0.1, float)}
    yield start, {"a": [0.1, -float(tenth), 0.1, 0.1], "total": float(tenth + tenth), "idle": 0.1}
