"""The length of x. Each core gives 16 partial sums, which the host adds up."""

from collections.abc import Iterator

import numpy as np

from benchmarks.reference import columns
from benchmarks.reference.columns import SIDE, VECTOR, data, floats
from benchmarks.validation import text
from benchmarks.validation.harness import Case

WORDS = 1024
TILE = floats(WORDS)


def _design(size: int) -> Iterator[str]:
    def core(c: int, r: int) -> list[str]:
        work = text.call("l2norm", x=TILE, z=VECTOR)
        tiles = text.repeat(
            "tile", size // (SIDE * SIDE * WORDS), text.holding("x", f"x{c}_{r}", "Consume", TILE, work)
        )
        return [text.holding("z", f"z{c}_{r}", "Produce", VECTOR, text.call("l2norm_clear", z=VECTOR), tiles)]

    yield from (text.declare("l2norm_clear", VECTOR), text.declare("l2norm", TILE, VECTOR))
    for column in range(SIDE):
        yield from (*columns.split("x", column, WORDS), *columns.join("z", column, 16))
    yield from columns.each_core(core)
    steps = columns.quarters("x", "X", size, 0) + columns.quarters("z", "Z", 256, 2, token=True)
    yield text.sequence(steps + columns.waits("z"), X=floats(size), Z=floats(256))


def case(size: int) -> Case:
    return Case(
        text.device(_design(size)),
        columns.kernels_of(__file__),
        lambda: [data(size, 0), data(256, 1)],
        lambda x, z: bool(np.isclose(np.sqrt(z.sum()), np.linalg.norm(x.astype(float)), rtol=1e-4)),
    )
