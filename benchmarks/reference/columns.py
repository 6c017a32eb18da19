"""The wiring that the streaming designs share. Each column works on its own quarter of the arrays."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from benchmarks.validation import text

SIDE = 4
FOREVER = 2**32 - 1
VECTOR = text.memref(16, "f32")


def floats(count: int) -> str:
    return text.memref(count, "f32")


def cores(column: int) -> list[str]:
    return [f"%t{column}_{2 + row}" for row in range(SIDE)]


def split(name: str, column: int, words: int) -> Iterator[str]:
    yield text.fifo(f"{name}{column}", f"%t{column}_0", [f"%t{column}_1"], floats(SIDE * words))
    parts = [f"{name}{column}_{row}" for row in range(SIDE)]
    yield from (
        text.fifo(part, f"%t{column}_1", [core], floats(words)) for part, core in zip(parts, cores(column), strict=True)
    )
    offsets = [row * words for row in range(SIDE)]
    yield f"aie.objectfifo.link [@{name}{column}] -> [{', '.join('@' + part for part in parts)}] ([] {offsets})"


def broadcast(name: str, column: int, words: int) -> Iterator[str]:
    """A memory tile cannot split two streams four ways, so each core gets all of the second and picks its part."""
    yield text.fifo(f"{name}{column}", f"%t{column}_0", cores(column), floats(words))


def join(name: str, column: int, words: int) -> Iterator[str]:
    parts = [f"{name}{column}_{row}" for row in range(SIDE)]
    yield from (
        text.fifo(part, core, [f"%t{column}_1"], floats(words)) for part, core in zip(parts, cores(column), strict=True)
    )
    yield text.fifo(f"{name}{column}", f"%t{column}_1", [f"%t{column}_0"], floats(SIDE * words))
    yield text.link(parts, f"{name}{column}", words)


def each_core(body: Callable[[int, int], Sequence[str]]) -> Iterator[str]:
    """The body may use %row, and %sum, a vector of the core's own."""
    for column, row in np.ndindex(SIDE, SIDE):
        tile = cores(column)[row]
        yield f'%sum{column}_{row} = aie.buffer({tile}) {{sym_name = "sum{column}_{row}"}} : {VECTOR}'
        program = text.repeat("launch", FOREVER, *body(column, row)).replace("%sum", f"%sum{column}_{row}")
        yield text.core(tile, f"%row = arith.constant {row} : i32", program)


def quarters(name: str, buffer: str, size: int, descriptor: int, token: bool = False) -> list[str]:
    window = [(size // SIDE, 1)]
    return [
        text.transfer(f"{name}{c}", buffer, floats(size), descriptor, c * size // SIDE, window, token)
        for c in range(SIDE)
    ]


def waits(name: str) -> list[str]:
    return [text.wait(f"{name}{column}") for column in range(SIDE)]


def kernels_of(module: str) -> tuple[str, ...]:
    """The C++ beside a design's file, as one definition."""
    pieces = Path(__file__).with_name("pieces.h")
    return (f'{{}}\n#include "{pieces}"\n' + Path(module).with_suffix(".cc").read_text(encoding="utf-8"),)


def data(size: int, seed: int) -> np.typing.NDArray[np.float32]:
    return np.random.default_rng(seed).standard_normal(size, np.float32)
