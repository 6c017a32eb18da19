"""A matrix product on all 16 cores, with the structure of AMD's whole-array example. The code is this project's.

A is broadcast along rows of cores and B along columns. The memory tiles cut both into the instruction's tiles. A tile
of C stays in its core for all of K, and each column's four are joined. All three matrices are row-major.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from benchmarks.validation import text
from benchmarks.validation.harness import Array, Case, Usage, simulate

_SIDE = 4  # of the array of cores
_ROWS_PER_BATCH = 2
_STACK = 0xD00


@dataclass(frozen=True)
class Precision:
    """The types in MLIR and in C++, the shape of one product, and the columns of tiles in a block of four rows."""

    operand: str
    result: str
    cxx_operand: str
    cxx_result: str
    shape: tuple[int, int, int]
    block_columns: int

    def encode(self, values: Array) -> Array:
        if self.operand == "i8":
            return values.astype(np.int8)
        return (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)

    def decode(self, stored: Array) -> Array:
        return stored if self.operand == "i8" else (stored.astype(np.uint32) << 16).view(np.float32)

    def buffers(self, m: int, k: int, n: int) -> list[Array]:
        """Small integers, whose sums are exact."""
        random = np.random.default_rng(0)
        a, b = (self.encode(random.integers(-8, 8, shape, np.int8)) for shape in ((m, k), (k, n)))
        return [a, b, np.ones((m, n), np.int32 if self.operand == "i8" else np.float32)]

    def kernels(self, m: int, k: int, n: int) -> dict[str, str]:
        """The names and definitions of the kernel that clears C, and of the one that adds a product to it."""
        if m % 16 or k % 8 or n % (self.block_columns * self.shape[2]):
            raise ValueError(f"a tile of {m} x {k} x {n} is not made of whole blocks")
        clear, multiply = f"clear_{self.result}_{m * n}", f"matmul_{self.operand}_{m}x{k}x{n}"
        parameters = f"{self.cxx_operand}* a, {self.cxx_operand}* b, {self.cxx_result}* c"
        return {
            clear: f"void {clear}({self.cxx_result}* c) {{ clear<{m * n}>(c); }}",
            multiply: f"void {multiply}({parameters}) {{ matmul<{m}, {k}, {n}>(a, b, c); }}",
        }


BF16 = Precision("bf16", "f32", "bfloat16", "float", (4, 8, 4), 4)
INT8 = Precision("i8", "i32", "int8", "int32", (4, 8, 8), 2)


@dataclass(frozen=True)
class Gemm:
    """The defaults are the structure that was fastest on hardware at this size, for square tiles."""

    size: tuple[int, int, int] = (2048, 2048, 2048)  # M, K, N
    tile: tuple[int, int, int] = (64, 64, 64)
    c_buffers: int = 1
    precision: Precision = BF16

    def __post_init__(self) -> None:
        if any(whole % (part * cores) for whole, part, cores in zip(self.size, self.tile, (4, 1, 4), strict=True)):
            raise ValueError(f"{self.size} is not made of whole rounds of {self.tile} on 4 x 4 cores")

    @property
    def operations(self) -> int:
        return 2 * self.size[0] * self.size[1] * self.size[2]

    def case(self) -> Case:
        kernels = self.precision.kernels(*self.tile)
        design = text.device([*_array(self, *kernels), sequence(self)])
        return Case(design, tuple(kernels.values()), lambda: self.precision.buffers(*self.size), self._is_right)

    def run(self) -> Usage:
        """Builds and simulates the design, and checks its result."""
        (usage,) = simulate([self.case()])
        return usage

    def _is_right(self, a: Array, b: Array, c: Array) -> bool:
        probe = np.random.default_rng(1).integers(1, 1000, self.size[2]).astype(np.float64)
        return np.array_equal(c @ probe, self.precision.decode(a) @ (self.precision.decode(b) @ probe))


def _array(gemm: Gemm, clear: str, multiply: str) -> Iterator[str]:
    (m, k, n), (r, s, t) = gemm.tile, gemm.precision.shape
    a, b = (text.memref(count, gemm.precision.operand) for count in (m * k, k * n))
    c, joined = (text.memref(count * m * n, gemm.precision.result) for count in (1, _SIDE))
    yield text.declare(clear, c)
    yield text.declare(multiply, a, b, c)
    for i in range(_SIDE):
        shim, memory = f"%t{i}_0", f"%t{i}_1"
        row, column = [f"%t{j}_{2 + i}" for j in range(_SIDE)], [f"%t{i}_{2 + j}" for j in range(_SIDE)]
        yield text.fifo(f"a{i}", shim, [memory], a)
        yield text.fifo(f"a{i}_row", memory, row, a, layout=[(m // r, r * k), (k // s, s), (r, k), (s, 1)])
        yield text.link([f"a{i}"], f"a{i}_row")
        yield text.fifo(f"b{i}", shim, [memory], b)
        yield text.fifo(f"b{i}_column", memory, column, b, layout=[(k // s, s * n), (n // t, t), (s, n), (t, 1)])
        yield text.link([f"b{i}"], f"b{i}_column")
        for j, tile in enumerate(column):
            yield text.fifo(f"c{i}_{j}", tile, [memory], c, f"[{gemm.c_buffers}, 2]")
        yield text.fifo(f"c{i}", memory, [shim], joined, layout=[(m // r, r * n), (r, t), (n // t, r * t), (t, 1)])
        yield text.link([f"c{i}_{j}" for j in range(_SIDE)], f"c{i}", m * n)
    for i, j in np.ndindex(_SIDE, _SIDE):
        step = text.holding("b", f"b{i}_column", "Consume", b, text.call(multiply, a=a, b=b, c=c))
        steps = text.repeat("k", gemm.size[1] // k, text.holding("a", f"a{j}_row", "Consume", a, step))
        tile = text.holding("c", f"c{i}_{j}", "Produce", c, text.call(clear, c=c), steps)
        yield text.core(f"%t{i}_{2 + j}", text.repeat("tile", 2**32 - 1, tile), stack=_STACK)


def sequence(gemm: Gemm) -> str:
    """Batches use two sets of descriptors in turn. As in the example, only the first two are in flight together."""
    (rows, depth, columns), (m, k, n) = gemm.size, gemm.tile
    a, b = (text.memref(count, gemm.precision.operand) for count in (rows * depth, depth * columns))
    c = text.memref(rows * columns, gemm.precision.result)
    height, width = _SIDE * m, _SIDE * n  # of the part of C that the array holds
    across = columns // width
    steps: list[str] = []
    waits: list[str] = []
    for batch, top in enumerate(range(0, rows, _ROWS_PER_BATCH * height)):
        count, first = min(_ROWS_PER_BATCH, (rows - top) // height), batch % 2 * 8
        for i in range(_SIDE):
            window = [(count, height * columns), (across, width), (height, columns), (n, 1)]
            steps.append(text.transfer(f"c{i}", "C", c, first, top * columns + i * n, window, token=True))
            waits.append(text.wait(f"c{i}"))
            for row in range(count):
                start = (top + row * height + i * m) * depth
                window = [(across, 0), (depth // k, k), (m, depth), (k, 1)]
                steps.append(text.transfer(f"a{i}", "A", a, first + 2 * row + 1, start, window))
                window = [(across, width), (depth // k, k * columns), (k, columns), (n, 1)]
                steps.append(text.transfer(f"b{i}", "B", b, first + 2 * row + 2, i * n, window))
        if batch > 0:
            steps, waits = steps + waits, []
    return text.sequence(steps + waits, A=a, B=b, C=c)
