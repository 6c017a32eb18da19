"""On random models, every pass keeps the meaning that the evaluator gives."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fortlift import Model, evaluate_model, optimize
from fortlift.ops import Op
from fortlift.tensor.graph import walk
from fortlift.tensor.passes.editing import points
from fortlift.tensor.passes.pipeline import DEFAULT, INEXACT
from tests.passes.random_models import random_model
from tests.stablehlo.modules import assert_same_bits, lifted, random_inputs

texts = st.randoms(use_true_random=True).map(random_model)
examples = settings(max_examples=50, deadline=None, derandomize=True)


def arithmetic(model: Model) -> int:
    """Real operations, if each is done at every point of its loops."""
    return sum(
        points(graph.parallel) * (points(graph.serial) if node in repeated else 1)
        for graph in model.program.graphs
        for repeated in [{n for n in walk(graph.roots) if not n.axes.isdisjoint(graph.serial)}]
        for node in walk(graph.roots)
        if node.type.is_real and node.op in (Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.SQRT) and node.axes
    )


@pytest.mark.parametrize("passes", [*(each.name for each in DEFAULT), "default", "aggressive"])
@examples
@given(texts)
def test_an_exact_pass_keeps_every_bit_and_adds_no_arithmetic(passes, text):
    model = lifted(text)
    optimized, inputs = optimize(model, [passes]), random_inputs(model)
    assert_same_bits(evaluate_model(optimized, inputs), evaluate_model(model, inputs))
    assert arithmetic(optimized) <= arithmetic(model)


@examples
@given(texts, st.lists(st.sampled_from(DEFAULT), max_size=5))
def test_in_any_order(text, passes):
    model = lifted(text)
    optimized, inputs = optimize(model, passes), random_inputs(model)
    assert_same_bits(evaluate_model(optimized, inputs), evaluate_model(model, inputs))
    assert optimized.program.passes == tuple(each.name for each in passes)


@examples
@given(texts)
def test_the_aggressive_pipeline_leaves_nothing_to_do(text):
    model = optimize(lifted(text), ["aggressive"])
    assert optimize(model).program.graphs == model.program.graphs


@pytest.mark.parametrize("inexact", INEXACT, ids=lambda each: each.name)
@examples
@given(texts)
def test_an_inexact_pass_changes_only_the_rounding(inexact, text):
    """Without the steps at which a rounding would show."""
    text = text.replace("floor", "abs").replace("sqrt", "abs")
    model = optimize(lifted(text))
    inputs = random_inputs(model)
    for got, wanted in zip(
        evaluate_model(optimize(model, [inexact]), inputs), evaluate_model(model, inputs), strict=True
    ):
        np.testing.assert_allclose(got, wanted, rtol=1e-3, atol=1e-4)
