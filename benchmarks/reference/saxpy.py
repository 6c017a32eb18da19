"""z = 2.5 x + y."""

from collections.abc import Iterator

import numpy as np

from benchmarks.reference import columns
from benchmarks.reference.columns import SIDE, data, floats
from benchmarks.validation import text
from benchmarks.validation.harness import Case

WORDS = 1024
TILE, FOUR = floats(WORDS), floats(SIDE * WORDS)


def _design(size: int) -> Iterator[str]:
    def core(c: int, r: int) -> list[str]:
        work = text.holding("z", f"z{c}_{r}", "Produce", TILE, text.call("saxpy", x=TILE, y=FOUR, z=TILE, row="i32"))
        return [text.holding("x", f"x{c}_{r}", "Consume", TILE, text.holding("y", f"y{c}", "Consume", FOUR, work))]

    yield text.declare("saxpy", TILE, FOUR, TILE, "i32")
    for column in range(SIDE):
        yield from (*columns.split("x", column, WORDS), *columns.broadcast("y", column, SIDE * WORDS))
        yield from columns.join("z", column, WORDS)
    yield from columns.each_core(core)
    steps = columns.quarters("x", "X", size, 0) + columns.quarters("y", "Y", size, 1)
    steps += columns.quarters("z", "Z", size, 2, token=True)
    yield text.sequence(steps + columns.waits("z"), X=floats(size), Y=floats(size), Z=floats(size))


def case(size: int) -> Case:
    return Case(
        text.device(_design(size)),
        columns.kernels_of(__file__),
        lambda: [data(size, seed) for seed in range(3)],
        lambda x, y, z: np.allclose(z, 2.5 * x + y, atol=1e-5),
    )
