import pytest

from fortlift.diagnostics import FortliftError, Position
from fortlift.frontend.mlir import Group, parse_mlir, tokens

MODULE = """#map = affine_map<(d0) -> (d0)>
module @jit attributes {mhlo.num_replicas = 1 : i32} {
  func.func public @main(%x: tensor<4xf32> {jax.name = "a } // b"}) -> tensor<f32> {  // a comment {
    %zero = stablehlo.constant dense<[[0.0],
                                      [1.5e-3]]> : tensor<2x1xf32> loc("f.py":1:2)
    %sum = stablehlo.reduce(%x init: %zero) applies stablehlo.add across dimensions = [0] : tensor<f32>
    %pair:2 = "stablehlo.sort"(%x, %x) <{dimension = 0 : i64}> ({
    ^bb0(%a: tensor<f32>, %b: tensor<f32>):
      stablehlo.return %a : tensor<f32>
    }) : (tensor<4xf32>, tensor<4xf32>) -> (tensor<4xf32>, tensor<4xf32>)
    return %pair#1 : tensor<f32>
  }
}
"""


def test_operations_of_a_dialect_that_the_reader_does_not_know():
    alias, module = parse_mlir(MODULE, "m.mlir")
    assert (alias.name, alias.items) == ("#map", ("=", "affine_map<(d0) -> (d0)>"))
    assert module.attributes == {"mhlo.num_replicas": ("1", ":", "i32")}
    ((function,),) = module.regions
    constant, reduce, sort, result = function.regions[0]
    assert constant.items[1:] == (":", "tensor<2x1xf32>")
    assert (reduce.results, reduce.position) == (("%sum",), Position("m.mlir", 6))
    assert reduce.groups("[") == [Group("[", ("0",))]
    assert (sort.name, sort.results) == ("stablehlo.sort", ("%pair#0", "%pair#1"))
    assert sort.attributes["dimension"][0] == "0"
    assert [op.name for op in sort.regions[0]] == ["^bb0", "stablehlo.return"]
    assert tokens(result.items, "%") == ["%pair#1"]


def test_line_breaks_do_not_separate_operations():
    first, second = parse_mlir("a.b %x,\n %y %p, %q = c.d {e.f}", "m.mlir")
    assert (first.items, second.results, second.regions[0][0].name) == (("%x", ",", "%y"), ("%p", "%q"), "e.f")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("module {\n a.b (]\n}", r"m.mlir:2: expected \), found \]"),
        ("module {\n a.b", "m.mlir:2: expected }, found the end of the file"),
        ("\nprogram main", "m.mlir:2: expected an operation"),
        ("a.b " + "(" * 10_000, "nested more than"),
    ],
    ids=["mismatched", "unclosed", "not MLIR", "deep"],
)
def test_bad_text_is_refused_at_its_line(text, complaint):
    with pytest.raises(FortliftError, match=complaint):
        parse_mlir(text, "m.mlir")
