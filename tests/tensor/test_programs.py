"""The evaluator, and IREE running the export, against results that were worked out without either."""

import math
import re
import struct

import numpy as np
import pytest
from hypothesis import given as for_all
from hypothesis import settings
from hypothesis import strategies as st

from fortlift.diagnostics import Position
from fortlift.ops import Op, Type
from fortlift.tensor.evaluate import Argument, evaluate
from fortlift.tensor.graph import Graph, Program
from fortlift.tensor.mlir import export
from fortlift.tensor.mlir.text import literal
from fortlift.tensor.patterns import contractions
from tests.tensor.cases import CASES, CONTRACTIONS
from tests.tensor.executors import Compiled, check_with_mlir_opt
from tests.tensor.graphs import Sketch, given

BUILT = {name: list(case(Sketch())) for name, case in CASES.items()}


def check(name, run):
    for arguments, expected in BUILT[name][1:]:
        before = {name: each.values.copy() for name, each in arguments.items()}
        results = run(arguments)
        assert results.keys() == expected.keys()
        for variable, values in expected.items():
            # A NaN stands for an element that may be anything.
            np.testing.assert_array_equal(results[variable], np.where(np.isnan(values), results[variable], values))
            assert results[variable].dtype == arguments[variable].values.dtype
            np.testing.assert_array_equal(arguments[variable].values, before[variable])


@pytest.mark.parametrize("name", CASES)
def test_evaluator(name):
    check(name, lambda arguments: evaluate(BUILT[name][0], arguments))


@pytest.fixture(scope="module")
def compiled():
    """Two modules: with all of these functions in one, IREE's optimiser never settles."""
    halves = list(CASES)[:12], list(CASES)[12:]
    modules = [Compiled({name: BUILT[name][0] for name in half}) for half in halves]
    return {name: module for module in modules for name in module.programs}


@pytest.mark.parametrize("name", CASES)
def test_iree(compiled, name):
    check(name, lambda arguments: compiled[name].run(name, arguments))


def test_evaluator_wants_a_lower_bound_for_each_dimension():
    with pytest.raises(ValueError, match="a needs 2 dimensions"):
        evaluate(BUILT["bounds"][0], {"a": Argument(np.zeros((2, 2)), (1,))})


@pytest.mark.parametrize("name", CONTRACTIONS)
def test_a_contraction_is_one_operation(name):
    text = export([("f", BUILT[name][0])])
    assert f"linalg.{name} " in text
    assert "scf.for" not in text


def test_a_sum_whose_partial_values_are_stored_is_no_contraction():
    s = Sketch()
    a, (axis, k) = s.array("a"), s.loop("k", 1, 9)
    start, term = s.element(a, 0), s.element(a, k)
    total = s.carry(start, lambda x: s.apply(Op.ADD, s.apply(Op.MUL, term, term), x), (), (axis,))
    horner = s.carry(start, lambda x: s.apply(Op.ADD, x, s.apply(Op.MUL, x, term)), (), (axis,))
    last, each = s.store(s.access(a, 0), total.final), s.store(s.access(a, k), total.next, axis)
    assert [found.carry for found in contractions(Graph((), (axis,), (total, horner), (last,)))] == [total]
    assert contractions(Graph((), (axis,), (total,), (each,))) == []


@pytest.mark.parametrize("name", ["slices_that_leave_their_arrays", "backwards", "stride_known_at_run_time"])
def test_no_slice_is_taken_that_mlir_leaves_undefined(name):
    assert "extract_slice" not in export([("f", BUILT[name][0])])


def test_any_name_is_safe():
    s = Sketch()
    axis, i = s.loop("c1", 1, 4)
    names = ["c0", "c0_1", "a$b", "a_b", "p%v", "2d", "größe", "empty", "out", "c0.lower1", "func.func"]
    program = s.parallel(*(s.store(s.access(s.array(name), i), s.splat(1, Type.F32), axis) for name in names))
    nothing = Program(Position('odd\n"name".f90', 3), (), (), ())
    text = export([("a-b.f90:3", program), ("a-b.f90:3", program), ("9", nothing), ("", nothing)])
    check_with_mlir_opt(text)
    assert len(set(re.findall(r"func.func @(\S+)\(", text))) == 4


def test_a_deep_graph_needs_no_recursion():
    s = Sketch()
    a, (axis, i) = s.array("a"), s.loop("i", 1, 2)
    value = s.element(a, i, certain=True)
    for _ in range(3000):
        value = s.apply(Op.ADD, value, s.splat(1, Type.F32))
    program = s.parallel(s.store(s.access(a, i), value, axis))
    assert export([("f", program)]).count("tosa.add") == 3000
    assert list(evaluate(program, {"a": given([0, 5])})["a"]) == [3000, 3005]


@settings(deadline=None)
@for_all(st.floats(width=32))
def test_a_literal_keeps_every_bit(value):
    text = literal(value, Type.F32).removesuffix(" : f32")
    if math.isfinite(value):
        assert re.fullmatch(r"-?\d+\.\d+(e[-+]\d+)?", text)
    bits = struct.pack(">f", float(text)) if math.isfinite(value) else bytes.fromhex(text[2:])
    assert bits == struct.pack(">f", value)
