"""Each of SKaiNET's fused forms against the standard operations that it stands for."""

import pytest

from fortlift import FortliftError
from tests.stablehlo.cases import GROUPS, NHWC
from tests.stablehlo.modules import assert_same_bits, function, lifted, random_inputs, results

T = "<4x5xf32>"
THREE = "4x5xf32 4x5xf32 4x5xf32"
ADD_RELU = f"%0 = s.add %a, %b : {T}\n%z = s.constant dense<0.0> : {T}\n%r = s.maximum %0, %z : {T}"
ADD_MULTIPLY = f"%0 = s.add %a, %b : {T}\n%r = s.multiply %0, %c : {T}"
NCHW = "dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1]"


def assert_equivalent(parameters: str, fused: str, unfused: str, result: str) -> None:
    short, long = (function(parameters, body, result) for body in (fused, unfused))
    inputs = random_inputs(lifted(long))
    assert_same_bits(results(short, *inputs), results(long, *inputs))


@pytest.mark.parametrize(
    ("fused", "unfused"),
    [
        (f'%r = s.add %a, %b {{fused_activation = "relu"}} : {T}', ADD_RELU),
        (f'%r = "s.add"(%a, %b) {{fused_activation = "relu"}} : ({T}, {T}) -> {T}', ADD_RELU),
        (f"%r = s.add %a, %b : {T} // fused with relu", ADD_RELU),
        (f'%r = s.custom %a, %b, %c {{fusion_type = "fused_add_mul"}} : {T}', ADD_MULTIPLY),
        (f'%r = "s.custom"(%a, %b, %c) {{fusion_type = "fused_add_mul"}} : ({T}, {T}, {T}) -> {T}', ADD_MULTIPLY),
        (f"%r = s.add %a, %b : {T} // fused with multiply %c\r", ADD_MULTIPLY),
        (
            f"%r = s.add %a, %b : {T} // fused with multiply %late\n%late = s.negate %c : {T}",
            f"%0 = s.add %a, %b : {T}\n%late = s.negate %c : {T}\n%r = s.multiply %0, %late : {T}",
        ),
        (f'%r = s.add %a, %b {{my.note = "// fused with relu"}} : {T} // input 0', f"%r = s.add %a, %b : {T}"),
    ],
)
def test_element_wise_forms(fused, unfused):
    assert_equivalent(THREE, fused, unfused, "4x5xf32")


@pytest.mark.parametrize("stated", [False, True])
@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize(
    ("layout", "image", "kernel", "result", "features"),
    [(NCHW, "1x3x6x5xf32", "4x3x2x2xf32", "1x4x5x4xf32", 1), (NHWC, "1x6x5x3xf32", "2x2x3x4xf32", "1x5x4x4xf32", 3)],
)
def test_convolution_with_a_bias(layout, image, kernel, result, features, whole, stated):
    bias, places = (result, [0, 1, 2, 3]) if whole else ("4xf32", [features])
    attributes = f"{layout}, window = {{}} {GROUPS.format(1, 1)}"
    unfused = f"""%0 = s.convolution(%a, %b) {attributes} : (<{image}>, <{kernel}>) -> <{result}>
    %1 = s.broadcast_in_dim %c, dims = {places} : (<{bias}>) -> <{result}>
    %r = s.add %0, %1 : <{result}>"""
    fused = f'%r = s.convolution(%a, %b, %c) {attributes * stated} {{bias = "true"}} : <{result}>'
    assert_equivalent(f"{image} {kernel} {bias}", fused, unfused, result)


@pytest.mark.parametrize(
    ("body", "complaint"),
    [
        (f"%r = s.add %a, %b : {T} // fused with gelu", "in an unknown way"),
        (f"%r = s.add %a, %b : {T} // fused with multiply %gone", "%gone is not defined"),
        (f"// fused with relu\n%r = s.add %a, %b : {T}", "cannot tell which operation"),
        (f"// Unsupported op 'gelu' for node n3\n%r = s.add %a, %b : {T}", "left an operation out"),
        (f"// Conversion failed for node n3\n%r = s.add %a, %b : {T}", "left an operation out"),
        (f'%r = s.add %a, %b {{fused_activation = "tanh"}} : {T}', 'only "relu" is known'),
        (f'%r = s.custom %a, %b, %c {{fusion_type = "other"}} : {T}', 'only "fused_add_mul" is known'),
        (f"%r = s.convolution(%a, %b, %c) : {T}", "expected 2 operands, found 3"),
        (f'%r = s.convolution(%a, %b, %c) {{bias = "true"}} : {T}', "do not settle the layout"),
    ],
)
def test_what_cannot_be_honoured_is_refused(body, complaint):
    with pytest.raises(FortliftError, match=rf"^model\.mlir:2: .*{complaint}"):
        lifted(function(THREE, body, "4x5xf32"))
