"""Writes a benchmark's kernel as StableHLO."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Kernel:
    name: str
    inputs: tuple[Shape, ...]
    output: Shape
    stablehlo: str
    c: str = ""  # over input_0 ... and output_0
    streams: bool = False  # whether its loads and stores should bound it


def tensor(shape: Shape) -> str:
    return f"tensor<{'x'.join([*map(str, shape), 'f32'])}>"


class Function:
    """Keeps track of the shapes. Each method gives the name of its result."""

    def __init__(self, *inputs: Shape) -> None:
        self.inputs = [f"%arg{number}" for number in range(len(inputs))]
        self._shapes = dict(zip(self.inputs, inputs, strict=True))
        self._lines: list[str] = []

    def op(self, text: str, operands: Sequence[str], shape: Shape) -> str:
        """`$` in the text stands for the operands."""
        name = f"%{len(self._lines)}"
        given = ", ".join(tensor(self._shapes[each]) for each in operands)
        types = f"({given}) -> {tensor(shape)}" if operands else tensor(shape)
        self._lines.append(f"{name} = stablehlo.{text.replace('$', ', '.join(operands))} : {types}")
        self._shapes[name] = shape
        return name

    def constant(self, value: float | str, shape: Shape = ()) -> str:
        return self.op(f"constant dense<{value if isinstance(value, str) else f'{value:.9e}'}>", [], shape)

    def weights(self, shape: Shape) -> str:
        values = np.random.default_rng(len(self._lines)).normal(0, 0.3, math.prod(shape)).astype(np.float32)
        return self.constant(f'"0x{values.tobytes().hex()}"', shape)

    def each(self, name: str, first: str, *others: str | float) -> str:
        shape = self._shapes[first]
        return self.op(
            f"{name} $", [first, *(x if isinstance(x, str) else self.constant(x, shape) for x in others)], shape
        )

    def spread(self, value: str, dimensions: list[int], shape: Shape) -> str:
        return self.op(f"broadcast_in_dim $, dims = {dimensions}", [value], shape)

    def along_rows(self, name: str, value: str, initial: float | str) -> str:
        """Each row's reduction, spread over the row."""
        shape, start = self._shapes[value], self.constant(initial)
        text = f"reduce({value} init: {start}) applies stablehlo.{name} across dimensions = [1]"
        return self.spread(self.op(text, [value, start], shape[:1]), [0], shape)

    def product(self, left: str, right: str) -> str:
        a, b = self._shapes[left], self._shapes[right]
        return self.op(f"dot_general $, contracting_dims = [{len(a) - 1}] x [0]", [left, right], a[:-1] + b[1:])

    def layer(self, image: str, weights: str, bias: str) -> str:
        """A padded 3 by 3 convolution, a bias and a ReLU."""
        shape = (*self._shapes[image][:3], self._shapes[weights][3])
        layout = "dim_numbers = [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f], window = {pad = [[1, 1], [1, 1]]}"
        groups = "{batch_group_count = 1 : i64, feature_group_count = 1 : i64}"
        sums = self.op(f"convolution($) {layout} {groups}", [image, weights], shape)
        return self.each("maximum", self.each("add", sums, self.spread(bias, [3], shape)), 0.0)

    def kernel(self, name: str, result: str, c: str = "", streams: bool = False) -> Kernel:
        parameters = ", ".join(f"{each}: {tensor(self._shapes[each])}" for each in self.inputs)
        type = tensor(self._shapes[result])
        text = "\n".join(
            [f"func.func public @main({parameters}) -> {type} {{", *self._lines, f"return {result} : {type}", "}"]
        )
        return Kernel(name, tuple(self._shapes[each] for each in self.inputs), self._shapes[result], text, c, streams)
