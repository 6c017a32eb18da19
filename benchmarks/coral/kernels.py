"""The kernels, each as StableHLO and as plain C.

The C has every size as a constant and separate arrays, so nothing keeps clang from vectorising it. Its exp and tanh are
the inline scalar forms from fortlift's own library, which clang can vectorise, as it could not calls to libm.
"""

from benchmarks.coral.writer import Function, Kernel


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
