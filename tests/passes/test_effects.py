"""What each pass achieves, and how passes are chosen."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import fortlift
from fortlift import Model, Pass, evaluate_model, optimize
from fortlift.diagnostics import InvalidIR
from fortlift.ops import Op
from fortlift.tensor.evaluate import Argument, evaluate
from fortlift.tensor.graph import walk
from fortlift.tensor.passes.pipeline import optimize_nest
from fortlift.tensor.patterns import contractions
from tests.stablehlo.cases import GROUPS, NHWC, chain
from tests.stablehlo.modules import assert_same_bits, function, lifted, random_inputs
from tests.tensor.fortran import lift_all


def optimized(parameters: str, body: str, results: str, passes: str = "default") -> Model:
    plain = lifted(function(parameters, body, results))
    model, inputs = optimize(plain, passes.split(",")), random_inputs(plain)
    if passes in ("default", "aggressive"):
        assert_same_bits(evaluate_model(model, inputs), evaluate_model(plain, inputs))
    return model


def operations(model: Model) -> list[list[str]]:
    return [[node.op.label for node in walk(graph.roots) if node.args] for graph in model.program.graphs]


@pytest.mark.parametrize("groups", [1, 2])
def test_convolution_bias_and_relu_need_no_memory(groups):
    model = optimized(
        f"1x8x8x4xf32 3x3x{4 // groups}x6xf32 6xf32",
        f"""%0 = s.convolution(%a, %b) {NHWC},
          window = {{pad = [[1, 1], [1, 1]]}} {GROUPS.format(1, groups)} : <1x8x8x6xf32>
        %1 = s.broadcast_in_dim %c, dims = [3] : (<6xf32>) -> <1x8x8x6xf32>
        %r = s.add %0, %1 {{fused_activation = "relu"}} : <1x8x8x6xf32>""",
        "1x8x8x6xf32",
    )
    (graph,) = model.program.graphs
    assert model.program.temporaries == ()
    assert len(contractions(graph)) == 1


def test_a_chain_with_a_shared_value_is_one_graph():
    model = optimized(*chain("9xf32", "s.exponential %a", "s.add $, %b", "s.multiply %0, %b", "s.divide $, %1"))
    assert sorted(*operations(model)) == ["add", "div", "exp", "mul"]


def test_a_long_chain_is_cut_to_fit_a_core():
    model = optimized(*chain("9xf32", "s.add %a, %b", *["s.add $, %b"] * 199))
    assert [len(each) for each in operations(model)] == [8, 96, 96]


def test_producers_and_layouts_go_into_a_reduction():
    body = """%0 = s.transpose %a, dims = [0, 2, 1] : (<3x4x5xf32>) -> <3x5x4xf32>
    %1 = s.reshape %0 : (<3x5x4xf32>) -> <3x20xf32>
    %2 = s.multiply %1, %1 : <3x20xf32>
    %r = s.reduce(%2 init: %b) applies s.add across dimensions = [1] : (<3x20xf32>, <f32>) -> <3xf32>"""
    assert operations(optimized("3x4x5xf32 f32", body, "3xf32")) == [["mul", "add"]]


def test_a_flattened_input_is_read_where_it_lies():
    body = "%0 = s.reshape %a : (<2x3x4xf32>) -> <2x12xf32>\n%r = s.dot %0, %b : (<2x12xf32>, <12x5xf32>) -> <2x5xf32>"
    assert optimized("2x3x4xf32 12x5xf32", body, "2x5xf32").program.temporaries == ()


def test_an_operand_that_a_product_reads_many_times_is_computed_once():
    body = "%0 = s.exponential %a : <3x4xf32>\n%r = s.dot %0, %b : (<3x4xf32>, <4x5xf32>) -> <3x5xf32>"
    assert operations(optimized("3x4xf32 4x5xf32", body, "3x5xf32")) == [["exp"], ["mul", "add"]]


WEIGHTS = "%w = s.constant dense<[[1, 2, 3], [4, 5, 6]]> : <2x3xi8>\n"


def test_whole_tensors_are_folded_and_stay_narrow():
    body = WEIGHTS + """%0 = s.transpose %w, dims = [1, 0] : (<2x3xi8>) -> <3x2xi8>
    %1 = s.dot %w, %0 : (<2x3xi8>, <3x2xi8>) -> <2x2xi8>
    %2 = s.concatenate %0, %1, dim = 0 : (<3x2xi8>, <2x2xi8>) -> <5x2xi8>
    %r = s.dot %2, %a : (<5x2xi8>, <2xi8>) -> <5xi32>"""  # fmt: skip
    model = optimized("2xi8", body, "5xi32")
    assert len(model.program.graphs) == 1
    assert_same_bits(list(model.constants.values()), [np.int8([[1, 4], [2, 5], [3, 6], [14, 32], [32, 77]])])


def test_functions_of_single_constants_are_folded():
    model = optimized(*chain("4xf32", "s.constant dense<2.0>", "s.exponential $", "s.sqrt $", "s.multiply $, %a"))
    assert operations(model) == [["mul"]]


def test_repeating_finds_the_constants_that_a_broadcast_hid():
    body = """%v = s.constant dense<[1.0, 2.0, 3.0]> : <3xf32>
    %0 = s.broadcast_in_dim %v, dims = [1] : (<3xf32>) -> <50x3xf32>
    %1 = s.negate %0 : <50x3xf32>
    %r = s.multiply %1, %a : <50x3xf32>"""
    assert operations(optimized("50x3xf32", body, "50x3xf32")) == [["neg", "mul"]]
    model = optimized("50x3xf32", body, "50x3xf32", "aggressive")
    assert operations(model) == [["mul"]]
    assert [values.tolist() for values in model.constants.values()] == [[-1, -2, -3]]


def test_dead_operations_and_their_constants_go():
    body = WEIGHTS + "%0 = s.add %a, %w : <2x3xi8>\n%1 = s.abs %0 : <2x3xi8>\n%r = s.not %a : <2x3xi8>"
    model = optimized("2x3xi8", body, "2x3xi8", "dead-code-elimination")
    assert (len(model.program.graphs), model.program.temporaries, model.constants) == (1, (), {})


def test_rounding_changes_only_when_asked():
    case = chain("4xf32", "s.constant dense<3.0>", "s.divide %a, $", "s.multiply $, %0")
    assert operations(optimized(*case, "aggressive")) == [["div", "mul"]]
    assert operations(optimized(*case, "default,reciprocals")) == [["mul", "mul"]]
    assert operations(optimized(*case, "default,reciprocals,reassociation")) == [[]]
    product = ("9xf32", "%r = s.dot %a, %a : (<9xf32>, <9xf32>) -> <f32>", "f32")
    graphs = optimized(*product, "parallel-reductions").program.graphs
    assert [store.combiner for graph in graphs for store in graph.stores] == [None, Op.ADD, None]


def test_a_users_pass_runs_in_its_place_and_is_verified():
    model, seen = lifted(function(*chain("4xf32", "s.abs %a", "s.negate $"))), []
    count = Pass("count", lambda model: seen.append(len(model.program.graphs)) or model)
    assert optimize(model, [count, "fusion", count]).program.passes == ("count", "fusion", "count")
    assert seen == [2, 1]
    forgetful = Pass("forgetful", lambda model: replace(model, program=replace(model.program, temporaries=())))
    with pytest.raises(InvalidIR, match="after the pass forgetful"):
        optimize(model, [forgetful])


def test_the_api_is_loaded_only_when_it_is_used():
    assert all(getattr(fortlift, name) for name in fortlift.__all__)
    subprocess.run([sys.executable, "-c", "import fortlift, sys; assert 'numpy' not in sys.modules"], check=True)


FORTRAN = """\
subroutine scale(a, b, n)
  integer :: n, i, k
  real :: a(n), b(n), t
  !$omp target teams distribute parallel do private(t)
  do i = 1, n
    t = 0
    do k = 1, 3
      t = t + b(i) * k
    end do
    a(i) = t + b(i) / 3
  end do
end
"""


def test_a_fortran_nest_keeps_its_variables_and_guards():
    (program,), _ = lift_all(FORTRAN)
    exact, inexact = optimize_nest(program, ["aggressive"]), optimize_nest(program, ["reciprocals"])
    assert (exact.arguments, exact.footprints, exact.doubts) == (program.arguments, program.footprints, program.doubts)
    assert Op.DIV not in {node.op for graph in inexact.graphs for node in walk(graph.roots)}
    arguments = {"a": Argument(np.zeros(4), (1,)), "b": Argument(np.arange(4.0), (1,)), "n": Argument(np.int32(4))}
    assert_same_bits([evaluate(exact, arguments)["a"]], [evaluate(program, arguments)["a"]])
