"""The kernels, each as StableHLO and as the C that one would write by hand.

The C has every size as a constant and separate arrays, so nothing keeps clang from vectorising it. Its exp and tanh are
the inline scalar forms from fortlift's own library, which clang can vectorise, as it could not calls to libm.
"""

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
    """Writes StableHLO, keeping track of the shapes."""

    def __init__(self, *inputs: Shape) -> None:
        self.inputs = [f"%arg{number}" for number in range(len(inputs))]
        self._shapes = dict(zip(self.inputs, inputs, strict=True))
        self._lines: list[str] = []

    def op(self, text: str, operands: Sequence[str], shape: Shape) -> str:
        """`$` in the text stands for the operands."""
        name = f"%{len(self._lines)}"
        types = f"({', '.join(tensor(self._shapes[each]) for each in operands)}) -> " * bool(operands) + tensor(shape)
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


def saxpy(n: int) -> Kernel:
    f = Function((n,), (n,))
    c = f"for (int i = 0; i < {n}; i++) output_0[i] = 2.5f * input_0[i] + input_1[i];"
    return f.kernel(f"saxpy {n}", f.each("add", f.each("multiply", f.inputs[0], 2.5), f.inputs[1]), c, streams=True)


def dot(n: int) -> Kernel:
    f = Function((n,), (n,))
    c = f"float sum = 0; for (int i = 0; i < {n}; i++) sum += input_0[i] * input_1[i]; output_0 = sum;"
    return f.kernel(f"dot {n}", f.product(*f.inputs), c, streams=True)


def relu(n: int) -> Kernel:
    f = Function((n,))
    c = f"for (int i = 0; i < {n}; i++) output_0[i] = input_0[i] <= 0 ? 0 : input_0[i];"
    return f.kernel(f"relu {n}", f.each("maximum", f.inputs[0], 0.0), c, streams=True)


def stencil(rows: int, columns: int) -> Kernel:
    f = Function((rows + 2, columns + 2))
    centre, total, *others = (
        f.op(f"slice $ [{j}:{j + rows}, {i}:{i + columns}]", f.inputs, (rows, columns))
        for j, i in ((1, 1), (1, 0), (1, 2), (0, 1), (2, 1))
    )
    for other in others:
        total = f.each("add", total, other)
    c = f"""
      for (int j = 0; j < {rows}; j++)
        for (int i = 0; i < {columns}; i++)
          output_0[j][i] = 0.6f * input_0[j + 1][i + 1] +
              0.1f * (input_0[j + 1][i] + input_0[j + 1][i + 2] + input_0[j][i + 1] + input_0[j + 2][i + 1]);"""
    result = f.each("add", f.each("multiply", centre, 0.6), f.each("multiply", total, 0.1))
    return f.kernel(f"stencil {rows}x{columns}", result, c, streams=True)


def softmax(rows: int, columns: int) -> Kernel:
    f = Function((rows, columns))
    powers = f.each("exponential", f.each("subtract", f.inputs[0], f.along_rows("maximum", f.inputs[0], "0xFF800000")))
    c = f"""
      for (int j = 0; j < {rows}; j++) {{
        float top = -__builtin_inff(), sum = 0;
        for (int i = 0; i < {columns}; i++) top = __builtin_fmaxf(top, input_0[j][i]);
        for (int i = 0; i < {columns}; i++) sum += output_0[j][i] = fl_expf(input_0[j][i] - top);
        for (int i = 0; i < {columns}; i++) output_0[j][i] /= sum;
      }}"""
    return f.kernel(f"softmax {rows}x{columns}", f.each("divide", powers, f.along_rows("add", powers, 0.0)), c)


def gelu(n: int) -> Kernel:
    f = Function((n,))
    (x,) = f.inputs
    inner = f.each("add", x, f.each("multiply", f.each("multiply", f.each("multiply", x, x), x), 0.044715))
    gate = f.each("multiply", f.each("add", f.each("tanh", f.each("multiply", inner, 0.7978846)), 1.0), 0.5)
    c = f"""
      for (int i = 0; i < {n}; i++) {{
        float x = input_0[i];
        output_0[i] = x * (0.5f * (1 + fl_tanhf(0.7978846f * (x + 0.044715f * (x * x * x)))));
      }}"""
    return f.kernel(f"GELU {n}", f.each("multiply", x, gate), c)


def matmul(m: int, k: int, n: int) -> Kernel:
    f = Function((m, k), (k, n))
    c = f"""
      for (int i = 0; i < {m}; i++) {{  // in the order that vectorises
        for (int j = 0; j < {n}; j++) output_0[i][j] = 0;
        for (int k = 0; k < {k}; k++)
          for (int j = 0; j < {n}; j++) output_0[i][j] += input_0[i][k] * input_1[k][j];
      }}"""
    return f.kernel(f"matmul {m}x{k}x{n}", f.product(*f.inputs), c)


def convolution(side: int, inputs: int, outputs: int) -> Kernel:
    f = Function((1, side, side, inputs), (3, 3, inputs, outputs), (outputs,))
    c = f"""
      for (int y = 0; y < {side}; y++)
        for (int x = 0; x < {side}; x++) {{
          float sum[{outputs}] = {{0}};
          for (int dy = 0; dy < 3; dy++)
            for (int dx = 0; dx < 3; dx++) {{
              if (y + dy < 1 || y + dy > {side} || x + dx < 1 || x + dx > {side}) continue;
              for (int c = 0; c < {inputs}; c++)
                for (int o = 0; o < {outputs}; o++)
                  sum[o] += input_0[0][y + dy - 1][x + dx - 1][c] * input_1[dy][dx][c][o];
            }}
          for (int o = 0; o < {outputs}; o++) {{
            float value = sum[o] + input_2[o];
            output_0[0][y][x][o] = value <= 0 ? 0 : value;
          }}
        }}"""
    return f.kernel(f"conv+bias+ReLU {side}x{side}x{inputs}>{outputs}", f.layer(*f.inputs), c)


def network() -> Kernel:
    """Work for each pass: weights that are scaled by constants, chains to fuse, and a result that nothing uses."""
    f = Function((1, 10, 10, 4))
    scales = f.each("rsqrt", f.each("add", f.each("abs", f.weights((8,))), 1.0))
    scaled = f.each("multiply", f.weights((3, 3, 4, 8)), f.spread(scales, [3], (3, 3, 4, 8)))
    hidden = f.layer(f.inputs[0], scaled, f.weights((8,)))
    f.each("tanh", hidden)
    rows = f.op("reshape $", [hidden], (100, 8))
    return f.kernel("small network", f.each("logistic", f.product(rows, f.weights((8, 4)))))


def in_dtcm() -> list[Kernel]:
    """Each nearly fills the 32 KiB."""
    streaming = [saxpy(2560), dot(3840), relu(3840), stencil(56, 64)]
    return [*streaming, softmax(20, 128), gelu(3840), matmul(48, 32, 64), convolution(16, 8, 16)]


def in_external_memory() -> list[Kernel]:
    return [saxpy(32768), stencil(126, 254), gelu(32768), matmul(96, 128, 128), convolution(32, 16, 32)]
