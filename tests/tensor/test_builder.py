"""Simplification, constant folding and subscripts' normal form change no value."""

import math

import numpy as np
import pytest
from hypothesis import given as for_all
from hypothesis import settings
from hypothesis import strategies as st

from fortlift.constants import exact_integer, exact_reciprocal, fold, representable
from fortlift.ops import DTYPES, Op, Type, identity
from fortlift.tensor import index
from fortlift.tensor.builder import constant_of
from fortlift.tensor.evaluate import evaluate
from fortlift.tensor.graph import Index, walk
from tests.tensor.graphs import Sketch, given

repeatable = settings(deadline=None, derandomize=True, max_examples=150)

ARITHMETIC = [Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.REM, Op.NEG, Op.ABS]
KINDS = {
    Type.BOOL: ([Op.AND, Op.OR, Op.XOR, Op.NOT, Op.EQ, Op.SELECT], [False, True]),
    Type.I32: ([*ARITHMETIC, Op.MIN, Op.MAX, Op.AND, Op.OR, Op.XOR, Op.NOT], [0, 1, -1, 2, -7, 2**31 - 1, -(2**31)]),
    Type.F32: (ARITHMETIC, [0.0, -0.0, 1.0, -4.0, 0.1, 3.0, 3e38, 1e-45, math.inf, math.nan]),
    Type.F64: (ARITHMETIC, [0.0, -0.0, 1.0, 0.5, 0.1, -3.0, 1e308, 5e-324, -math.inf, math.nan]),
}


def trees(ops, constants):
    """An expression is a variable's name, a constant, or a tuple of an operation and its operands."""
    leaves = st.sampled_from(["x", "y"]) | st.sampled_from(constants)
    return st.recursive(
        leaves, lambda arg: st.one_of(st.tuples(st.just(op), *[arg] * op.arity) for op in ops), max_leaves=6
    )


def build(s, tree, leaves, type):
    if isinstance(tree, tuple):
        return s.apply(tree[0], *(build(s, each, leaves, type) for each in tree[1:]))
    return leaves[tree] if isinstance(tree, str) else s.splat(tree, type)


def compute(tree, leaves, dtype):
    if isinstance(tree, tuple):
        with np.errstate(all="ignore"):
            return np.asarray(tree[0].row.evaluate(*(compute(each, leaves, dtype) for each in tree[1:])), dtype)
    return np.asarray(leaves[tree] if isinstance(tree, str) else tree, dtype)


def values_of(tree, type, samples, change=lambda s, node: node):
    """The tree's values at each pair of samples: through the builder, and without it."""
    s, dtype = Sketch(), DTYPES[type]
    (rows, i), (columns, j) = s.loop("i", 1, len(samples)), s.loop("j", 1, len(samples))
    node = build(s, tree, {"x": s.element(s.array("x", 1, type), i), "y": s.element(s.array("y", 1, type), j)}, type)
    program = s.parallel(s.store(s.access(s.array("z", 2, type), i, j), change(s, node), rows, columns))
    x, y = np.meshgrid(samples, samples, indexing="ij")
    built = evaluate(program, {"x": given(samples, dtype), "y": given(samples, dtype), "z": given(x, dtype)})["z"]
    return built, np.broadcast_to(compute(tree, {"x": x, "y": y}, dtype), x.shape)


@pytest.mark.parametrize("type", KINDS)
@repeatable
@for_all(st.data())
def test_simplifying_keeps_every_bit(type, data):
    ops, constants = KINDS[type]
    built, plain = values_of(data.draw(trees(ops, constants)), type, constants)
    assert repr(built.tolist()) == repr(plain.tolist())  # tells -0.0 from 0.0


@repeatable
@for_all(trees([Op.ADD, Op.SUB, Op.MUL, Op.NEG, Op.ABS], [0, 1, -1, 3]))
def test_multiplying_out_keeps_the_value(tree):
    built, plain = values_of(tree, Type.I32, [-3, 0, 2, 5], lambda s, node: s.from_index(index.of(node)))
    assert built.tolist() == plain.tolist()


def test_equal_nodes_are_one_object():
    s = Sketch()
    x = s.scalar("x", Type.F32)
    assert s.apply(Op.SQRT, x) is s.apply(Op.SQRT, x)
    assert s.splat(0.0, Type.F32) is not s.splat(-0.0, Type.F32)
    assert s.splat(math.nan, Type.F32) is s.splat(math.nan, Type.F32)


def test_simplifications():
    s = Sketch()
    x, n, c = s.scalar("x", Type.F32), s.scalar("n"), s.scalar("c", Type.BOOL)
    half, zero = s.splat(0.5, Type.F32), s.splat(0, Type.F32)
    assert s.plus(n, 0) is s.apply(Op.MUL, s.integer(1), n) is n
    assert s.apply(Op.ADD, x, zero) is not x  # -0.0 + 0.0 is 0.0
    assert s.apply(Op.DIV, x, s.splat(2, Type.F32)) is s.apply(Op.MUL, x, half)
    assert s.apply(Op.DIV, x, s.splat(3, Type.F32)).op is Op.DIV
    assert s.negation(s.negation(c)) is s.select(c, s.true, s.false) is s.both(c, s.true) is c
    assert s.select(s.negation(c), x, half) is s.select(c, half, x)
    assert s.apply(Op.POWI, x, s.integer(2)) is s.apply(Op.MUL, x, x)
    assert s.apply(Op.POWI, x, s.integer(-1)) is s.apply(Op.DIV, s.splat(1, Type.F32), x)
    assert sum(node.op is Op.MUL for node in walk([s.apply(Op.POWI, x, s.integer(64))])) == 6


def test_constants_round_and_wrap_as_their_types_do():
    s = Sketch()
    assert representable(2**31, Type.I32) == -(2**31)
    assert representable(0.1, Type.F32) == float(np.float32(0.1))
    assert representable(-1e39, Type.F32) == -math.inf
    assert constant_of(s.convert(s.splat(-2.9, Type.F32), Type.I32)) == -2
    assert constant_of(s.apply(Op.DIV, s.integer(1), s.integer(0))) is None
    assert constant_of(s.convert(s.splat(2**60 + 2**36 + 1, Type.I64), Type.F32)) == 2**60 + 2**37  # rounded only once
    assert [exact_reciprocal(x) for x in (-4.0, 3.0, 0.0, 2.0**-127, math.inf)] == [-0.25, None, None, None, None]


def test_a_function_of_a_constant_is_rounded_correctly():
    assert fold(Op.ATANH, Type.F64, [0.5]) == float("0.54930614433405484570")  # the C library is an ulp lower
    assert fold(Op.SHR, Type.I32, [-1, 1]) == 2**31 - 1
    assert [fold(op, Type.F32, [x]) for op, x in [(Op.SQRT, -1.0), (Op.LOG, 0.0)]] == [None, None]


def test_exact_integers_never_wrap():
    cases = [(Op.POWI, 2, 62), (Op.POWI, 2, 64), (Op.MUL, 2**32, 2**32), (Op.DIV, -7, 2), (Op.REM, 1, 0), (Op.LT, 1, 2)]
    assert [exact_integer(*case) for case in cases] == [2**62, None, None, -3, None, 1]


@pytest.mark.parametrize("type", KINDS)
def test_an_identity_changes_nothing(type):
    samples = np.array([x for x in KINDS[type][1] if x == x], DTYPES[type])
    for op in (Op.ADD, Op.MUL, Op.MIN, Op.MAX, Op.AND, Op.OR, Op.XOR):
        if type in op.types:
            result = op.row.evaluate(samples, DTYPES[type](identity(op, type)))
            assert result.tobytes() == samples.tobytes(), op


@repeatable
@for_all(st.integers(-9, 9), st.integers(-9, 9), st.integers(-4, 4).filter(bool))
def test_trip_count(start, stop, step):
    s = Sketch()
    axis, _ = s.loop("i", start, stop, step)
    assert constant_of(s.trip_count(axis)) == len(range(start, stop + np.sign(step), step))


def test_subscripts_have_a_normal_form():
    s = Sketch()
    n = s.scalar("n")
    (rows, i), (columns, j) = s.loop("i", 1, n), s.loop("j", 0, n, 2)
    assert index.of(s.plus(s.plus(i, 1), -1)) == index.of(i)
    assert index.of(s.plus(i, j)) == index.of(s.plus(j, i))
    assert index.subtract(index.of(s.plus(i, 3)), index.of(i)) == Index(3)
    flat = index.of(s.plus(i, s.apply(Op.MUL, n, j)))
    assert index.split(flat) == (Index(1), {rows: Index(1), columns: index.multiply(index.of(n), Index(2))})
    assert index.split(index.of(s.apply(Op.MUL, i, j))) is None
    assert index.substitute(flat, {n: s.integer(0)}) == index.of(i)


def test_a_huge_product_stays_one_factor():
    s = Sketch()
    node = s.plus(s.scalar("m"), s.scalar("n"))
    for _ in range(30):
        node = s.plus(s.apply(Op.MUL, node, node), 1)
    assert len(index.of(node).terms) <= index.MOST_TERMS


def test_a_read_is_a_slice_only_if_each_subscript_has_its_own_axis():
    s = Sketch()
    a, places = s.array("a", 2), s.array("places", type=Type.I32)
    (_, i), (_, j) = s.loop("i", 1, 9), s.loop("j", 9, 1, s.scalar("step"))
    assert {s.element(a, *each).op for each in [(i, j), (j, i), (2, i), (1, 1)]} == {Op.EXTRACT_SLICE}
    assert {s.element(a, *each).op for each in [(i, i), (s.plus(i, j), 1), (s.element(places, i), j)]} == {Op.GATHER}
