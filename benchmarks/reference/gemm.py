"""The whole-array product of benchmarks/validation, in f32 on the API's own float mmul."""

import numpy as np

from benchmarks.validation.gemm import Gemm, Precision
from benchmarks.validation.harness import Array, Case


class Single(Precision):
    def encode(self, values: Array) -> Array:
        return values.astype(np.float32)

    def decode(self, stored: Array) -> Array:
        return stored

    def kernels(self, m: int, k: int, n: int) -> dict[str, str]:
        blocks = f"aie::mmul<4, 8, 4, float, float>, 2, 2, {m // 4}, {k // 8}, {n // 4}"
        return {
            "gemm_clear": f"void gemm_clear(float* c) {{ clear<{m * n}>(c); }}",
            "gemm": f"void gemm(float* a, float* b, float* c) {{ multiply<{blocks}>(a, b, c); }}",
        }


def case(size: int) -> Case:
    return Gemm((size, size, size), (64, 32, 64), 1, Single("f32", "f32", "float", "float", (4, 8, 4), 2)).case()
