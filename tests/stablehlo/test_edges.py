"""Where StableHLO promises more than the graph's own operations do."""

import ml_dtypes
import numpy as np
import pytest

from tests.stablehlo.cases import GROUPS, convolution, single
from tests.stablehlo.modules import assert_same_bits, function, results, spelled_out

NAN, INF, LOWEST = np.nan, np.inf, -(2**31)
NAMES = {"float32": "f32", "float16": "f16", "bool": "i1"}


def type_of(values: np.ndarray) -> str:
    element = NAMES.get(values.dtype.name) or values.dtype.name.replace("int", "i")
    return "x".join([*map(str, values.shape), element])


def apply(operation: str, *operands: np.ndarray, gives: str | None = None) -> np.ndarray:
    names, types = ", ".join(f"%{letter}" for letter in "abc"[: len(operands)]), " ".join(map(type_of, operands))
    result = f"{operands[0].size}x{gives}" if gives else type_of(operands[0])
    return results(
        function(
            *single(f"s.{operation.format(names) if '{' in operation else f'{operation} {names}'}", types, result)
        ),
        *operands,
    )[0]


@pytest.mark.parametrize(
    ("operation", "dtype", "operands", "wanted"),
    [
        ("maximum", "f4", [[NAN, 1, 2], [0, NAN, -INF]], [NAN, NAN, 2]),
        ("minimum", "f4", [[NAN, 1, 2], [0, NAN, -INF]], [NAN, NAN, -INF]),
        ("clamp", "f4", [[0, 0, 5], [NAN, 9, 3], [1, 1, 4]], [NAN, 1, 4]),
        ("sign", "f4", [[NAN, -0.0, 0.0, -3]], [NAN, -0.0, 0.0, -1]),
        ("round_nearest_even", "f4", [[0.5, 1.5, 2.5, -0.5, -2.5, 2.6, INF]], [0, 2, 2, -0.0, -2, 3, INF]),
        ("log_plus_one", "f4", [[-1, -2, INF, -0.0]], [-INF, NAN, INF, -0.0]),
        ("exponential_minus_one", "f4", [[-INF, INF, -0.0]], [-1, INF, -0.0]),
        ("logistic", "f4", [[-200, 200, 0]], [0, 1, 0.5]),
        ("cbrt", "f4", [[-0.0, -INF, -27]], [-0.0, -INF, -3]),
        ("divide", "i4", [[7, -7, LOWEST], [0, 2, -1]], [-1, -3, LOWEST]),
        ("remainder", "i4", [[7, -7, LOWEST], [0, 2, -1]], [7, -1, 0]),
        ("divide", "i1", [[-128], [-1]], [-128]),
        ("divide", "u4", [[2**32 - 2, 5], [3, 0]], [(2**32 - 2) // 3, 2**32 - 1]),
        ("maximum", "u4", [[2**31], [1]], [2**31]),
        ("abs", "i2", [[-32768, -3]], [-32768, 3]),
        ("subtract", "u1", [[3, 200], [5, 100]], [254, 100]),
        ("power", "i1", [[3, 2, -1], [5, -1, -3]], [-13, 0, -1]),
        ("shift_left", "i4", [[1, 1, 1], [31, 32, -1]], [LOWEST, 0, 0]),
        ("shift_right_arithmetic", "u1", [[128, 128], [1, 9]], [192, 255]),
        ("shift_right_logical", "i2", [[-1, -1], [1, 16]], [32767, 0]),
        ("add", "?", [[1, 1, 0], [1, 0, 0]], [1, 1, 0]),
    ],
)
def test_special_values(operation, dtype, operands, wanted):
    assert_same_bits([apply(operation, *(np.array(each, dtype) for each in operands))], [np.array(wanted, dtype)])


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "int32", "uint32", "int64"])
def test_a_real_becomes_an_integer_by_saturation(dtype):
    limits = np.iinfo(dtype)
    got = apply("convert", np.float32([NAN, -INF, 1e30, 2.9, -0.9, 3e9]), gives=dtype.replace("int", "i"))
    assert got.tolist() == [0, limits.min, limits.max, 2, 0, min(3_000_000_000, limits.max)]


@pytest.mark.parametrize(("element", "dtype"), [("f16", np.float16), ("bf16", ml_dtypes.bfloat16)])
def test_narrow_reals_round_to_nearest_even(element, dtype):
    patterns = np.random.default_rng(0).integers(0, 2**32, 20000, np.uint32)
    values = np.concatenate([patterns, patterns & 0xFFFFF000, patterns & 0xFFFF8000]).view(np.float32)
    values = values[~(np.abs(values) < 1e-37) & ~np.isnan(values)]
    with np.errstate(over="ignore"):
        wanted = values.astype(dtype).astype(np.float32)
    assert_same_bits([apply("convert", values, gives=element).astype(np.float32)], [wanted])


@pytest.mark.parametrize(
    ("operation", "exact"), [("exponential_minus_one", np.expm1), ("log_plus_one", np.log1p), ("cbrt", np.cbrt)]
)
def test_composed_functions_keep_their_relative_accuracy(operation, exact):
    values = np.float32([*np.geomspace(1e-30, 80, 4000), *-np.geomspace(1e-30, 0.999, 4000)])
    np.testing.assert_array_max_ulp(apply(operation, values), exact(values.astype(np.float64)).astype(np.float32), 4)


def test_relu_and_pooling_pass_a_nan_on():
    values = np.float32([[-0.0, NAN, -1], [-2, 3, 1]])
    relu = function("2x3xf32", "%z = s.constant dense<0.0> : <2x3xf32>\n%r = s.maximum %z, %a : <2x3xf32>", "2x3xf32")
    assert_same_bits(results(relu, values), [np.float32([[0, NAN, 0], [0, 3, 1]])])
    largest = function(
        *single("s.reduce(%a init: %b) applies s.maximum across dimensions = [1]", "2x3xf32 f32", "2xf32")
    )
    assert_same_bits(results(largest, values, np.float32(-INF)), [np.float32([NAN, 3])])


def test_total_order():
    ascending = np.float32([-NAN, -INF, -1, -0.0, 0.0, 1, INF, NAN])
    left, right = (grid.ravel() for grid in np.meshgrid(np.arange(8), np.arange(8)))
    for direction, wanted in (("LT", left < right), ("EQ", left == right), ("GE", left >= right)):
        got = apply(f"compare {direction}, {{}}, TOTALORDER", ascending[left], ascending[right], gives="i1")
        np.testing.assert_array_equal(got, wanted)


def test_empty_tensors():
    body = """%0 = s.slice %a [0:2, 1:1] : (<2x3xf32>) -> <2x0xf32>
    %1 = s.reduce(%0 init: %b) applies s.add across dimensions = [1] : (<2x0xf32>, <f32>) -> <2xf32>
    %2 = s.concatenate %0, %a, dim = 1 : (<2x0xf32>, <2x3xf32>) -> <2x3xf32>
    %r:3 = s.optimization_barrier %0, %1, %2 : <2x0xf32>, <2xf32>, <2x3xf32>"""
    values = np.float32([[1, 2, 3], [4, 5, 6]])
    got = results(function("2x3xf32 f32", body, "2x0xf32 2xf32 2x3xf32"), values, np.float32(7))
    assert_same_bits(got, [values[:, :0], np.float32([7, 7]), values])


def test_batch_groups_pair_parts_of_the_batch_with_parts_of_the_kernel():
    image, kernel = np.arange(8, dtype="f4").reshape(4, 2), np.arange(12, dtype="f4").reshape(2, 6)
    text = function(*convolution("4x2xf32", "2x6xf32", "2x6xf32", "", "dim_numbers = [b, f]x[i, o]->[b, f]", (2, 1)))
    assert GROUPS.format(2, 1) in text
    assert_same_bits(results(text, image, kernel), [np.hstack([image[:2] @ kernel[:, :3], image[2:] @ kernel[:, 3:]])])


def test_calls_and_results_that_are_inputs_constants_or_repeated():
    text = spelled_out("""module @m {
      func.func private @twice(%x: <2xi16>) -> <2xi16> {
        %0 = s.add %x, %x : <2xi16>
        return %0 : <2xi16>
      }
      func.func public @"my model"(%a: <2xi16>) -> (<2xi16>, <2xi16>, <2xi16>, <2xi16>) {
        %c = arith.constant dense<"0x0100FFFF"> : <2xi16>
        %0 = call @twice(%a) : (<2xi16>) -> <2xi16>
        %1 = s.composite "my.double" %0 {decomposition = @twice} : (<2xi16>) -> <2xi16>
        return %1, %1, %a, %c : <2xi16>, <2xi16>, <2xi16>, <2xi16>
      }
    }""")
    got = results(text, np.int16([3, 10000]))
    assert [each.tolist() for each in got] == [[12, -25536], [12, -25536], [3, 10000], [1, -1]]
