"""Functions that between them use every kind of operation: the parameters, the body and the results of each."""
# ruff: noqa: E501

ZERO = "%z = s.constant dense<0.0> : <f32>\n"
GROUPS = "{{batch_group_count = {} : i64, feature_group_count = {} : i64}}"
NHWC = "dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]"


def body_of(operation: str) -> str:
    return f"({{\n^bb0(%x: <f32>, %y: <f32>):\n%v = s.{operation} %x, %y : <f32>\ns.return %v : <f32>\n}})"


def chain(type: str, *steps: str) -> tuple[str, str, str]:
    """Each step is an operation on %a, %b and `$`, the step before."""
    lines = [f"%{n} = {step.replace('$', f'%{n - 1}')} : <{type}>" for n, step in enumerate(steps)]
    return f"{type} {type}", "\n".join(lines).replace(f"%{len(steps) - 1} =", "%r ="), type


def convolution(image: str, kernel: str, result: str, window: str, layout: str = NHWC, groups=(1, 1)):
    attributes = f"{layout}, window = {{{window}}} {GROUPS.format(*groups)}"
    return (
        f"{image} {kernel}",
        f"%r = s.convolution(%a, %b) {attributes} : (<{image}>, <{kernel}>) -> <{result}>",
        result,
    )


def single(operation: str, operands: str, result: str, before: str = "") -> tuple[str, str, str]:
    types = ", ".join(f"<{type}>" for type in operands.split())
    return operands, f"{before}%r = {operation} : ({types}) -> <{result}>", result


CASES = {
    "arithmetic": chain("19xf32", "s.add %a, %b", "s.multiply $, %a", "s.subtract $, %b", "s.divide $, %b", "s.negate $"),
    "extremes": chain("19xf32", "s.sign %a", "s.maximum $, %b", "s.minimum %a, $", "s.remainder $, %b", "s.abs $"),
    "roundings": chain("19xf32", "s.divide %a, %b", "s.floor $", "s.multiply $, %b", "s.ceil $", "s.add $, %a", "s.round_nearest_afz $"),
    "exponentials": chain("19xf32", "s.exponential %a", "s.log_plus_one $", "s.power $, %b", "s.log $", "s.tanh $", "s.exponential_minus_one $"),
    "roots": chain("19xf32", "s.logistic %a", "s.sqrt $", "s.rsqrt $", "s.multiply $, %b", "s.cbrt $"),
    "angles": chain("19xf32", "s.atan2 %a, %b", "s.sine $", "s.tan $", "s.cosine $"),
    **{
        f"wrapping_{type}": chain(f"40x{type}", "s.multiply %a, %b", "s.add $, %a", "s.divide $, %b", "s.subtract $, %a", "s.remainder %b, $", "s.negate $", "s.maximum $, %a")
        for type in ("i8", "i16", "i32")
    },
    **{
        f"bits_{type}": chain(f"40x{type}", "s.popcnt %a", "s.shift_right_logical %b, $", "s.xor $, %a", "s.count_leading_zeros $", "s.shift_right_arithmetic %a, $", "s.not $", "s.shift_left $, %1", "s.or $, %3", "s.and $, %2")
        for type in ("i8", "i16")
    },
    "choices": (
        "9xf32 9xf32 f32",
        """%0 = s.compare GE, %a, %b, FLOAT : (<9xf32>, <9xf32>) -> <9xi1>
        %1 = s.is_finite %a : (<9xf32>) -> <9xi1>
        %2 = s.and %0, %1 : <9xi1>
        %3 = s.clamp %c, %a, %b : (<f32>, <9xf32>, <9xf32>) -> <9xf32>
        %r = s.select %2, %a, %3 : <9xi1>, <9xf32>""",
        "9xf32",
    ),
    "conversions": (
        "3x5xi16",
        """%0 = s.convert %a : (<3x5xi16>) -> <3x5xi8>
        %1 = s.convert %0 : (<3x5xi8>) -> <3x5xf32>
        %2 = s.iota dim = 1 : <3x5xf32>
        %3 = s.constant dense<"0x0000803E"> : <3x5xf32>
        %4 = s.multiply %1, %3 : <3x5xf32>
        %5 = s.add %4, %2 : <3x5xf32>
        %r = s.convert %5 : (<3x5xf32>) -> <3x5xi32>""",
        "3x5xi32",
    ),
    "batch_norm": (
        "2x3x4xf32 3xf32 3xf32",
        """%v = s.constant dense<[1.0, 2.5e-1, 0x40400000]> : <3xf32>
        %r = "s.batch_norm_inference"(%a, %b, %c, %b, %v) {epsilon = 1.0e-3 : f32, feature_index = 1 : i64}
          : (<2x3x4xf32>, <3xf32>, <3xf32>, <3xf32>, <3xf32>) -> <2x3x4xf32>""",
        "2x3x4xf32",
    ),
    "layouts": (
        "2x3x4xf32",
        """%0 = s.transpose %a, dims = [2, 0, 1] : (<2x3x4xf32>) -> <4x2x3xf32>
        %1 = s.reshape %0 : (<4x2x3xf32>) -> <2x1x12xf32>
        %2 = s.broadcast_in_dim %1, dims = [2, 1, 0] : (<2x1x12xf32>) -> <12x3x2xf32>
        %3 = s.reverse %2, dims = [0, 2] : <12x3x2xf32>
        %4 = s.reshape %3 : (<12x3x2xf32>) -> <8x9xf32>
        %r = s.slice %4 [1:8:3, 2:9] : (<8x9xf32>) -> <3x7xf32>""",
        "3x7xf32",
    ),
    "concatenate": single("s.concatenate %a, %b, %c, dim = 1", "2x3xi8 2x1xi8 2x4xi8", "2x8xi8"),
    "pad": single("s.pad %a, %b, low = [1, -2], high = [2, 1], interior = [0, 2]", "3x4xf32 f32", "6x9xf32"),
    "dynamic_slice": single("s.dynamic_slice %a, %b, %c, sizes = [2, 3]", "5x6xf32 i32 i32", "2x3xf32"),
    "dynamic_update": single("s.dynamic_update_slice %a, %b, %c, %d", "5x6xf32 2x3xf32 i32 i32", "5x6xf32"),
    "gather": single(
        '"s.gather"(%a, %b) <{dimension_numbers = #s.gather<offset_dims = [0, 3], collapsed_slice_dims = [1], '
        "start_index_map = [2, 1], index_vector_dim = 1>, slice_sizes = array<i64: 3, 1, 2>}>",
        "3x5x6xf32 4x2x2xi32",
        "3x4x2x2xf32",
    ),
    "erf": ("9xf32", "%r = chlo.erf %a : <9xf32> -> <9xf32>", "9xf32"),
    "dot": single("s.dot %a, %b", "3x7xf32 7xf32", "3xf32"),
    "dot_general": single(
        "s.dot_general %a, %b, batching_dims = [1] x [2], contracting_dims = [3, 0] x [0, 1], precision = [DEFAULT, HIGHEST]",
        "2x3x4x5xf32 5x2x3x6xf32",
        "3x4x6xf32",
    ),
    "dot_widening": single("s.dot_general %a, %b, contracting_dims = [1] x [0]", "3x9xi8 9x4xi8", "3x4xi32"),
    "strided": convolution("2x7x6x3xf32", "3x2x3x4xf32", "2x4x5x4xf32", "stride = [2, 1], pad = [[1, 1], [0, 1]], rhs_dilate = [1, 2]"),
    "grouped": convolution("1x5x5x4xf32", "2x2x2x6xf32", "1x4x4x6xf32", "", groups=(1, 2)),
    "depthwise": convolution("1x5x5x4xf32", "3x3x1x4xf32", "1x5x5x4xf32", "pad = [[1, 1], [1, 1]]", groups=(1, 4)),
    "transposed": convolution("1x2x4xf32", "3x2x3xf32", "1x3x9xf32", "pad = [[2, 2]], lhs_dilate = [2], reverse = [true]", "dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0]"),
    "reduce": single("s.reduce(%a init: %b) applies s.maximum across dimensions = [0, 2]", "3x4x5xf32 f32", "4xf32"),
    "reduce_narrow": single("s.reduce(%a init: %b) applies s.add across dimensions = [0]", "50xi8 i8", "i8"),
    "argmax": (
        "4x9xf32",
        """%i = s.iota dim = 1 : <4x9xi32>
        %low = s.constant dense<0xFF800000> : <f32>
        %first = s.constant dense<0> : <i32>
        %r:2 = s.reduce(%a init: %low), (%i init: %first) across dimensions = [1]
          : (<4x9xf32>, <4x9xi32>, <f32>, <i32>) -> (<4xf32>, <4xi32>)
        reducer(%x: <f32>, %y: <f32>) (%m: <i32>, %n: <i32>) {
          %more = s.compare GT, %x, %y : (<f32>, <f32>) -> <i1>
          %value = s.select %more, %x, %y : <i1>, <f32>
          %place = s.select %more, %m, %n : <i1>, <i32>
          s.return %value, %place : <f32>, <i32>
        }""",
        "4xf32 4xi32",
    ),
    "pooling": (
        "2x7x6xf32",
        ZERO + '%r = "s.reduce_window"(%a, %z) <{window_dimensions = array<i64: 1, 3, 2>, '
        "window_strides = array<i64: 1, 2, 1>, window_dilations = array<i64: 1, 1, 2>, "
        f"padding = dense<[[0, 0], [1, 1], [0, 1]]> : <3x2xi64>}}> {body_of('add')} : (<2x7x6xf32>, <f32>) -> <2x4x5xf32>",
        "2x4x5xf32",
    ),
    "scatter": (
        "5x3xf32 4x3xf32",
        "%i = s.constant dense<[[3], [0], [3], [1]]> : <4x1xi32>\n"
        '%r = "s.scatter"(%a, %i, %b) <{scatter_dimension_numbers = #s.scatter<update_window_dims = [1], '
        f"inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}}> {body_of('add')} "
        ": (<5x3xf32>, <4x1xi32>, <4x3xf32>) -> <5x3xf32>",
        "5x3xf32",
    ),
    "sort": (
        "3x7xi32",
        """%r = "s.sort"(%a) <{dimension = 1 : i64}> ({
        ^bb0(%x: <i32>, %y: <i32>):
          %more = s.compare GT, %x, %y : (<i32>, <i32>) -> <i1>
          s.return %more : <i1>
        }) : (<3x7xi32>) -> <3x7xi32>""",
        "3x7xi32",
    ),
    "control": (
        "6xf32 i32",
        """%one = s.constant dense<1> : <i32>
        %four = s.constant dense<4> : <i32>
        %0:2 = s.while(%i = %one, %x = %a) : <i32>, <6xf32>
        cond {
          %more = s.compare LT, %i, %four : (<i32>, <i32>) -> <i1>
          s.return %more : <i1>
        } do {
          %next = s.add %i, %one : <i32>
          %y = s.multiply %x, %a : <6xf32>
          s.return %next, %y : <i32>, <6xf32>
        }
        %r = "s.case"(%b) ({
          s.return %a : <6xf32>
        }, {
          %minus = s.negate %0#1 : <6xf32>
          s.return %minus : <6xf32>
        }) : (<i32>) -> <6xf32>""",
        "6xf32",
    ),
}  # fmt: skip
