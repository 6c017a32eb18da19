"""A fault in a module is an error with its place, never a traceback, a hang or a guess."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fortlift import FortliftError, evaluate_model, optimize
from fortlift.tensor.passes.editing import points
from tests.stablehlo.cases import CASES
from tests.stablehlo.modules import assert_same_bits, function, lifted, random_inputs, spelled_out

T = "<2x3xf32>"
TEXTS = [function(*case) for case in CASES.values()]
WORD = re.compile(r"(%?[\w#]+|\S)")
STRANGERS = [
    "-1",
    "0",
    "1",
    "2",
    "99999999999",
    "2147483647",
    "?",
    '"',
    "//",
    "1e999",
    "0x",
    "tensor<0xf32>",
    "\0",
    "٣",
]


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        (f"%r = s.cholesky %a : {T}", "stablehlo.cholesky: this operation is not supported"),
        (f'"check.expect_eq"(%a, %a) : ({T}, {T}) -> ()', "check.expect_eq: this operation is not supported"),
        (f"%r = s.add %a, %b : {T}", "its operands differ: tensor<2x3xf32> and tensor<3xi32>"),
        ("%r = s.negate %a : <3x2xf32>", "its operands give tensor<2x3xf32>, but its type is tensor<3x2xf32>"),
        (f"%r = s.negate %b : ({T}) -> {T}", "says that it takes tensor<2x3xf32>, but here that is tensor<3xi32>"),
        ("%r = s.sqrt %b : <3xi32>", "does not take elements of type i32"),
        (f"%r = s.negate %c : {T}", "%c is not defined"),
        (f"%a = s.negate %a : {T}", "%a is defined twice"),
        (f"%r = s.negate %a {{scale = 2}} : {T}", "the attribute scale is not supported"),
        (f"%r = s.negate %a twice : {T}", "did not expect 'twice'"),
        ("%r = s.negate %a : tensor<?x3xf32>", "has a dynamic shape"),
        ("%r = s.negate %a : tensor<2x3xcomplex<f32>>", "complex<f32> are not supported"),
        (f"%r = s.transpose %a, dims = [0, 0] : ({T}) -> {T}", "must be distinct dimensions below 2"),
        (f"%r = s.slice %a [0:2, 1:4] : ({T}) -> {T}", "1:4 is not within a dimension of 3"),
        (f"%r = s.reshape %b : (<3xi32>) -> {T}", "differ in size"),
        (f"%r = s.dot %a, %a : ({T}, {T}) -> {T}", r"contracting dimensions \[1\] of tensor<2x3xf32> do not match"),
        (f"%r = s.constant dense<[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]> : {T}", "do not have the shape"),
        (f'%r = s.constant dense<"0x0000803F0000"> : {T}', "has 6 bytes, but tensor<2x3xf32> takes 24"),
        ("%r = s.constant dense<300> : <i8>", "300 does not fit i8"),
        (f"%r = s.constant dense_resource<__elided__> : {T}", "with its weights in the text"),
        (f"%r = call @other(%a) : ({T}) -> {T}", "there is no function @other"),
    ],
)
def test_a_faulty_operation_is_named_with_its_line(body, complaint):
    with pytest.raises(FortliftError, match=rf"^model\.mlir:2: .*{complaint}"):
        lifted(function("2x3xf32 3xi32", body, "2x3xf32"))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "no public function"),
        (function("f32", "%r = call @main(%a) : (<f32>) -> <f32>", "f32"), "recursive"),
        (TEXTS[0].replace("@main", "@one") + TEXTS[0].replace("@main", "@two"), "several public functions"),
        (TEXTS[0] * 2, "@main is defined twice"),
        (spelled_out("func.func @main(%a: <f32>) -> <i32> { return %a : <f32> }"), "@main must give tensor<i32>"),
    ],
)
def test_a_faulty_module(text, complaint):
    with pytest.raises(FortliftError, match=rf"^model\.mlir:\d+: .*{complaint}"):
        lifted(text)


def test_a_file_cut_off_anywhere_is_refused():
    text = function(*CASES["argmax"]).rstrip()
    for end in range(len(text)):
        with pytest.raises(FortliftError, match=r"^model\.mlir:\d+: "):
            lifted(text[:end])


@settings(max_examples=600, deadline=None, derandomize=True)
@given(st.sampled_from(TEXTS), st.randoms(use_true_random=True))
def test_a_damaged_module_is_refused_or_else_runs(text, random):
    pieces = WORD.split(text)
    for _ in range(random.randint(1, 2)):
        place, other = random.randrange(1, len(pieces), 2), random.choice([*pieces[1::2], *STRANGERS])
        renumbered = re.sub(r"\d+", lambda _: random.choice(STRANGERS[:6]), pieces[place], count=1)
        pieces[place] = random.choice(["", other, f"{pieces[place]} {other}", renumbered, renumbered])
    try:
        model = lifted("".join(pieces))
    except FortliftError as error:
        assert error.position is not None
        return
    spaces = [graph.axes for graph in model.program.graphs] + [array.shape for array in model.program.arguments]
    if all(points(axes) < 10**5 for axes in spaces):
        inputs = random_inputs(model)
        assert_same_bits(evaluate_model(optimize(model), inputs), evaluate_model(model, inputs))
