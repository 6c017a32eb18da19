"""The kernels of traced.h, with the cycles that AMD's took for 1,024 elements, and what each must compute."""

import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from benchmarks.validation import small
from benchmarks.validation.harness import Array, Case

_COUNT = 1024
_X, _Z = (np.arange(_COUNT) % 61 - 25) / 4, np.arange(_COUNT) % 7 - 3.0  # exact as bfloat16s


def _encoded(values: Array, type: str) -> Array:
    if type == "bfloat16":
        return (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)
    return values.astype(np.float32 if type == "float" else np.int32)


def _decoded(stored: Array) -> Array:
    return (stored.astype(np.uint32) << 16).view(np.float32) if stored.dtype == np.uint16 else stored


@dataclass(frozen=True)
class Traced:
    title: str
    measured: int
    call: str  # of the inputs x and z, the output y and the count n
    wanted: Callable[[Array, Array], Array]  # the output, or its start
    operand: str = "float"
    result: str = "float"

    def case(self, calls: int) -> Case:
        name = re.sub(r"\W+", "_", f"kernel {self.title}")
        definition = f"void {name}({self.operand}* x, {self.operand}* z, {self.result}* y, int n) {{ {self.call}; }}"
        buffers = [_encoded(_X, self.operand), _encoded(_Z, self.operand), _encoded(np.zeros(_COUNT), self.result)]

        def is_right(x: Array, z: Array, y: Array) -> bool:
            wanted = self.wanted(_decoded(x), _decoded(z))
            return np.allclose(_decoded(y)[: wanted.size], wanted, rtol=1e-2, atol=1e-5)

        return small.calls_on_one_core({name: definition}, buffers, calls, is_right, n=_COUNT)


def _relu(x: Array, _: Array) -> Array:
    return np.asarray(np.maximum(x, 0))


def _normalised(x: Array, _: Array) -> Array:
    return np.asarray((x - x.mean()) / x.std())


def _exp2(title: str, measured: int, form: str) -> Traced:
    return Traced(title, measured, f"traced::exp2<traced::Exp2::{form}>(x, y, n)", lambda x, _: np.exp2(x))


_BF16 = ("bfloat16", "bfloat16")

FITTED = (
    Traced("Add 1024 bf16", 78, "traced::axpy(x, z, y, 1.0f, n)", np.add, *_BF16),
    Traced("Multiply 1024 bf16", 78, "traced::multiply(x, z, y, n)", np.multiply, *_BF16),
    Traced("Narrow 1024 float32 to bf16", 144, "traced::narrow(x, y, n)", lambda x, _: x, "float", "bfloat16"),
    Traced("Sum 1024 int32", 147, "traced::sum(x, y, n)", lambda x, _: x.sum(keepdims=True), "int32", "int32"),
)

# These were chosen before any rule was written. Do not fit on them.
SET_ASIDE = (
    Traced("ReLU, 1024 float32, by `aie::max`", 1490, "traced::relu_by_max(x, y, n)", _relu),
    Traced("ReLU, 1024 float32, by an integer select", 338, "traced::relu_by_select((int32*)x, (int32*)y, n)", _relu),
    Traced("Layer norm, 1024 float32, by `aie::mul`", 6611, "traced::layer_norm(x, y, n)", _normalised),
    Traced("Layer norm, 1024 float32, by pieces", 1962, "traced::layer_norm_by_pieces(x, y, n)", _normalised),
    _exp2("2^x, 1024 float32, Horner and a product", 16077, "scaled"),
    _exp2("2^x, 1024 float32, Horner", 13997, "added"),
    _exp2("2^x, 1024 float32, Estrin", 11981, "estrin"),
    Traced("axpy, 1024 bf16", 87, "traced::axpy(x, z, y, 3.0f, n)", lambda x, z: 3 * x + z, *_BF16),
    Traced("ReLU, 1024 bf16", 75, "traced::relu(x, y, n)", _relu, *_BF16),
)
