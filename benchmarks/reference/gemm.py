"""c = a b in f32, with the transfers of the whole-array product in benchmarks/validation.

A core cuts each pair of panels into bfloat16 pieces once. That frees their buffers, so the next pair arrives during the
products.
"""

from collections.abc import Iterator

import numpy as np

from benchmarks.reference import columns
from benchmarks.reference.columns import FOREVER, SIDE, data, floats
from benchmarks.validation import text
from benchmarks.validation.gemm import Gemm, Precision, sequence
from benchmarks.validation.harness import Array, Case

M, K = 64, 32  # a tile of c is M x M, and a panel M x K
PANEL, TILE, PIECES = floats(M * K), floats(M * M), text.memref(6 * M * K, "bf16")
SINGLE = Precision("f32", "f32", "float", "float", (4, 8, 4), 4)


def _streams(i: int) -> Iterator[str]:
    shim, memory = f"%t{i}_0", f"%t{i}_1"
    row, column = [f"%t{j}_{2 + i}" for j in range(SIDE)], columns.cores(i)
    layouts = {"a": [(K // 8, 8), (M, K), (8, 1)], "b": [(K // 8, 8 * M), (M // 4, 4), (8, M), (4, 1)]}
    for name, cores in ("a", row), ("b", column):
        yield text.fifo(f"{name}{i}", shim, [memory], PANEL, "4")
        yield text.fifo(f"{name}{i}_shared", memory, cores, PANEL, "[4, 1, 1, 1, 1]", layouts[name])
        yield text.link([f"{name}{i}"], f"{name}{i}_shared")
    for j, tile in enumerate(column):
        yield text.fifo(f"c{i}_{j}", tile, [memory], TILE, "[1, 2]")
    rows = [(M // 4, 4 * M), (4, 4), (M // 4, 16), (4, 1)]
    yield text.fifo(f"c{i}", memory, [shim], floats(SIDE * M * M), layout=rows)
    yield text.link([f"c{i}_{j}" for j in range(SIDE)], f"c{i}", M * M)


def _design(size: int) -> Iterator[str]:
    yield from (text.declare("gemm_clear", TILE), text.declare("gemm", PIECES, TILE))
    yield text.declare("gemm_cut", PANEL, PANEL, PIECES)
    for i in range(SIDE):
        yield from _streams(i)
    for i, j in np.ndindex(SIDE, SIDE):
        tile, own = columns.cores(i)[j], {f"pieces{i}_{j}": PIECES}
        yield f'%pieces{i}_{j} = aie.buffer({tile}) {{sym_name = "pieces{i}_{j}"}} : {PIECES}'
        cut = text.holding("b", f"b{i}_shared", "Consume", PANEL, text.call("gemm_cut", a=PANEL, b=PANEL, **own))
        step = text.holding("a", f"a{j}_shared", "Consume", PANEL, cut), text.call("gemm", **own, c=TILE)
        work = text.call("gemm_clear", c=TILE), text.repeat("k", size // K, *step)
        yield text.core(tile, text.repeat("tile", FOREVER, text.holding("c", f"c{i}_{j}", "Produce", TILE, *work)))
    yield sequence(Gemm((size, size, size), (M, K, M), 1, SINGLE))


def _is_right(a: Array, b: Array, c: Array) -> bool:
    probe = data(len(c), 3).astype(float)
    wanted = a @ (b @ probe)
    return bool(np.linalg.norm(c @ probe - wanted) < 2e-6 * np.linalg.norm(wanted))


def case(size: int) -> Case:
    return Case(
        text.device(_design(size)),
        columns.kernels_of(__file__),
        lambda: [data(size**2, seed).reshape(size, size) for seed in range(3)],
        _is_right,
    )
