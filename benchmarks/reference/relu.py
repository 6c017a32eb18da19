"""z = max(x, 0)."""

from collections.abc import Iterator

import numpy as np

from benchmarks.reference import columns
from benchmarks.reference.columns import SIDE, data, floats
from benchmarks.validation import text
from benchmarks.validation.harness import Case

WORDS = 1024
TILE = floats(WORDS)


def _design(size: int) -> Iterator[str]:
    def core(c: int, r: int) -> list[str]:
        work = text.holding("z", f"z{c}_{r}", "Produce", TILE, text.call("relu", x=TILE, z=TILE))
        return [text.holding("x", f"x{c}_{r}", "Consume", TILE, work)]

    yield text.declare("relu", TILE, TILE)
    for column in range(SIDE):
        yield from (*columns.split("x", column, WORDS), *columns.join("z", column, WORDS))
    yield from columns.each_core(core)
    steps = columns.quarters("x", "X", size, 0) + columns.quarters("z", "Z", size, 1, token=True)
    yield text.sequence(steps + columns.waits("z"), X=floats(size), Z=floats(size))


def case(size: int) -> Case:
    design, kernels = text.device(_design(size)), columns.kernels_of(__file__)
    return Case(design, kernels, lambda: [data(size, 0), data(size, 1)], lambda x, z: np.array_equal(z, x.clip(0)))
