"""A user's own passes, on Fortran and on models."""

from dataclasses import replace

import numpy as np
import pytest

import fortlift
from fortlift import FortliftError, Op, Pass, Type
from fortlift.diagnostics import KeepOnCpu
from fortlift.driver.offload import coral

FORTRAN = """subroutine both(x, y)
  real, intent(in) :: x(64)
  real, intent(out) :: y(64)
  !$omp target teams distribute parallel do
  do i = 1, 64
    y(i) = (x(i) + 1) + 2
  end do
end
"""
MODEL = """func.func @main(%a: tensor<64xf32>, %b: tensor<64xf32>) -> (tensor<64xf32>, tensor<64xf32>) {
  %0 = stablehlo.add %a, %b : tensor<64xf32>
  %1 = stablehlo.add %0, %b : tensor<64xf32>
  return %1, %0 : tensor<64xf32>, tensor<64xf32>
}
"""
X = np.arange(64, dtype=np.float32)


def adding_by(op):
    """It changes the meaning, so that results show what ran. Its name is the same for every op."""

    @fortlift.rule
    def swap(build, node):
        return build.apply(op, *node.args) if node.op is Op.ADD and node.type.is_real else None

    return swap


def test_a_rule_rewrites_nested_matches_and_the_cache_tells_namesakes_apart():
    for op, expected in [(Op.SUB, X - 3), (Op.MAX, np.maximum(X, 2))]:
        both = fortlift.compile(FORTRAN, target="coral", passes=["default", adding_by(op)])
        np.testing.assert_array_equal(both(X), expected)
        assert both.report["loops"][0]["device"] == "coral"


def test_a_rule_still_holds_where_the_optimised_nest_does_not_fit(monkeypatch):
    plan = coral.plan

    def picky(loop):
        if "fusion" in loop.program.passes:
            raise KeepOnCpu("it does not fit")
        return plan(loop)

    monkeypatch.setattr(coral, "plan", picky)
    both = fortlift.compile(FORTRAN, target="coral", passes=["default", adding_by(Op.SUB)])
    np.testing.assert_array_equal(both(X), X - 3)


@pytest.mark.parametrize("target", ["aie", "coral"])
def test_a_rule_on_a_model(target):
    model = fortlift.compile(MODEL, target=target, passes=["default", adding_by(Op.SUB)])
    np.testing.assert_array_equal(model(X, np.ones_like(X)), (X - 2, X - 1))
    assert {(loop["device"], loop["runs"]) for loop in model.report["loops"]} == {(target, 1)}
    with pytest.raises(FortliftError, match=r"<text>:1: input 1 of @main is float32 .* holds float64"):
        model(X, np.ones(64))


def test_a_rule_that_matches_its_own_result_is_applied_once(tmp_path):
    @fortlift.rule
    def doubled(build, node):
        return build.apply(Op.ADD, node, node) if node.op is Op.ADD else None

    (path := tmp_path / "model.mlir").write_text(MODEL)
    model = fortlift.optimize(fortlift.load_model(path), [doubled])
    np.testing.assert_array_equal(fortlift.evaluate_model(model, [X, X]), (10 * X, 4 * X))
    np.testing.assert_array_equal(fortlift.compile(model, target="coral")(X, X), (10 * X, 4 * X))


def _mixed(build, node):
    return build.apply(Op.ADD, node, build.splat(1, Type.I32)) if node.op is Op.ADD else None


BAD_PASSES = [
    (Pass("bad", lambda model: {}["key"]), "failed: KeyError"),
    (Pass("bad", lambda model: None), "a pass returns a Model, not NoneType"),
    (Pass("fusion", lambda model: replace(model, program=replace(model.program, arguments=()))), "invalid graph"),
    (fortlift.rule(_mixed), "invalid graph.*wrong types"),
    (fortlift.rule(lambda build, node: 1.0), "a rule returns a Node or None, not float"),
    (fortlift.rule(lambda build, node: build.convert(node, Type.I32)), "gives f32, but its replacement i32"),
]


@pytest.mark.parametrize("source", [FORTRAN, MODEL], ids=["Fortran", "model"])
@pytest.mark.parametrize(("bad", "complaint"), BAD_PASSES)
def test_a_bad_pass_is_the_callers_error(source, bad, complaint):
    with pytest.raises(FortliftError, match=rf"<text>:\d: the pass .*{complaint}"):
        fortlift.compile(source, passes=[bad])
