"""Layers of any size, as StableHLO."""

import random

from tests.stablehlo.cases import NHWC, ZERO, body_of, convolution, single
from tests.stablehlo.modules import function


def spelled(shape, type="f32") -> str:
    return "x".join([*map(str, shape), type])


def matmul(m: int, k: int, n: int, type="f32", transposed=False) -> str:
    operands = f"{spelled([m, k], type)} {spelled([n, k] if transposed else [k, n], type)}"
    operation = f"s.dot_general %a, %b, contracting_dims = [1] x [{int(transposed)}]"
    return function(*single(operation, operands, spelled([m, n], type)))


def conv(height: int, width: int, inputs: int, outputs: int, stride=1, pad=1, channels_first=False) -> str:
    places = [(extent + 2 * pad - 3) // stride + 1 for extent in (height, width)]
    window = f"stride = [{stride}, {stride}], pad = [[{pad}, {pad}], [{pad}, {pad}]]"
    if channels_first:
        shapes = [1, inputs, height, width], [outputs, inputs, 3, 3], [1, outputs, *places]
        layout = "dim_numbers = [b, f, 0, 1]x[o, i, 0, 1]->[b, f, 0, 1]"
    else:
        shapes, layout = ([1, height, width, inputs], [3, 3, inputs, outputs], [1, *places, outputs]), NHWC
    return function(*convolution(*map(spelled, shapes), window, layout))


def reduce(shape, across: list[int], operation="add") -> str:
    kept = spelled([extent for d, extent in enumerate(shape) if d not in across])
    applied = f"s.reduce(%a init: %z) applies s.{operation} across dimensions = {across}"
    return function(spelled(shape), f"{ZERO}%r = {applied} : (<{spelled(shape)}>, <f32>) -> <{kept}>", kept)


def pool(height: int, width: int, channels: int) -> str:
    image, result = spelled([height, width, channels]), spelled([height - 2, width - 2, channels])
    window = "{window_dimensions = array<i64: 3, 3, 1>}"
    body = f'{ZERO}%r = "s.reduce_window"(%a, %z) {body_of("maximum")} {window} : (<{image}>, <f32>) -> <{result}>'
    return function(image, body, result)


def transpose(shape, order: list[int], type="f32") -> str:
    result = spelled([shape[d] for d in order], type)
    return function(*single(f"s.transpose %a, dims = {order}", spelled(shape, type), result))


def chain(shape, *operations: str, type="f32") -> str:
    """Each operation takes the last result, and the second operand too if it ends in a comma."""
    each, lines = spelled(shape, type), []
    for number, operation in enumerate(operations):
        last = f"%{number - 1}" if number else "%a"
        operands = f"{last}, %b" if operation.endswith(",") else last
        name = "%r" if number == len(operations) - 1 else f"%{number}"
        lines.append(f"{name} = s.{operation.rstrip(',')} {operands} : <{each}>")
    return function(f"{each} {each}", "\n".join(lines), each)


def random_layer(choose: random.Random) -> str:
    def size(most: int, least: int = 1) -> int:
        return choose.randint(least, most)

    type, flip = choose.choice(["f32", "f32", "i32", "i16", "i8"]), choose.random() < 0.5
    return choose.choice(
        [
            matmul(size(40), size(90), size(70), type, flip),
            matmul(size(40), size(90), size(70), type, flip),
            conv(size(20, 3), size(40, 3), size(9), size(20), size(2), size(2, 0), flip),
            conv(size(20, 3), size(40, 3), size(9), size(20), size(2), size(2, 0), flip),
            reduce([size(20), size(20), size(70)], sorted(choose.sample(range(3), size(3))), ["add", "maximum"][flip]),
            pool(size(20, 3), size(20, 3), size(40)),
            transpose([size(20), size(20), size(40)], choose.sample(range(3), 3), type),
            chain([size(30), size(200)], "multiply,", "abs", "subtract,", type=type),
        ]
    )
