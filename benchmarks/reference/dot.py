"""x . y. Each core gives 16 partial sums, which the host adds up."""

from collections.abc import Iterator

import numpy as np

from benchmarks.reference import columns
from benchmarks.reference.columns import SIDE, VECTOR, data, floats
from benchmarks.validation import text
from benchmarks.validation.harness import Case

WORDS = 1024
TILE, FOUR = floats(WORDS), floats(SIDE * WORDS)


def _design(size: int) -> Iterator[str]:
    def core(c: int, r: int) -> list[str]:
        work = text.holding("y", f"y{c}", "Consume", FOUR, text.call("dot", x=TILE, y=FOUR, z=VECTOR, row="i32"))
        tiles = text.repeat(
            "tile", size // (SIDE * SIDE * WORDS), text.holding("x", f"x{c}_{r}", "Consume", TILE, work)
        )
        return [text.holding("z", f"z{c}_{r}", "Produce", VECTOR, text.call("dot_clear", z=VECTOR), tiles)]

    yield from (text.declare("dot_clear", VECTOR), text.declare("dot", TILE, FOUR, VECTOR, "i32"))
    for column in range(SIDE):
        yield from (
            *columns.split("x", column, WORDS),
            *columns.broadcast("y", column, SIDE * WORDS),
            *columns.join("z", column, 16),
        )
    yield from columns.each_core(core)
    steps = (
        columns.quarters("x", "X", size, 0)
        + columns.quarters("y", "Y", size, 1)
        + columns.quarters("z", "Z", 256, 2, token=True)
    )
    yield text.sequence(steps + columns.waits("z"), X=floats(size), Y=floats(size), Z=floats(256))


def case(size: int) -> Case:
    return Case(
        text.device(_design(size)),
        columns.kernels_of(__file__),
        lambda: [data(size, 0), data(size, 0) + data(size, 1), data(256, 2)],
        lambda x, y, z: bool(np.isclose(z.sum(), x.astype(float) @ y, rtol=1e-4)),
    )
