"""Softmax in the same three passes as the Fortran, but in one launch.

After a pass each core's partial result goes to main memory, and all 16 are broadcast back for the next.
"""

from collections.abc import Iterator

import numpy as np

from benchmarks.reference import columns
from benchmarks.reference.columns import SIDE, VECTOR, data, floats
from benchmarks.validation import text
from benchmarks.validation.harness import Case

WORDS = 1024
TILE, PARTIALS = floats(WORDS), floats(16 * SIDE * SIDE)


def _design(size: int) -> Iterator[str]:
    def core(c: int, r: int) -> list[str]:
        def tiles(counter: str, work: str) -> str:
            return text.repeat(
                counter, size // (SIDE * SIDE * WORDS), text.holding("x", f"x{c}_{r}", "Consume", TILE, work)
            )

        def result(name: str, kernel: str, **operands: str) -> str:
            return text.holding(name, f"z{c}_{r}", "Produce", TILE, text.call(kernel, **operands, **{name: TILE}))

        exponentials = tiles("second", result("e", "softmax_exp", x=TILE, tops=PARTIALS, sum=VECTOR))
        scaled = tiles("third", result("p", "softmax_scale", x=TILE, totals=PARTIALS))
        return [
            text.call("softmax_start", sum=VECTOR),
            tiles("first", text.call("softmax_max", x=TILE, sum=VECTOR)),
            result("top", "softmax_give", sum=VECTOR),
            text.holding("tops", f"all{c}", "Consume", PARTIALS, exponentials),
            result("total", "softmax_give", sum=VECTOR),
            text.holding("totals", f"all{c}", "Consume", PARTIALS, scaled),
        ]

    yield from (text.declare("softmax_start", VECTOR), text.declare("softmax_max", TILE, VECTOR))
    yield from (text.declare("softmax_give", VECTOR, TILE), text.declare("softmax_scale", TILE, PARTIALS, TILE))
    yield text.declare("softmax_exp", TILE, PARTIALS, VECTOR, TILE)
    for column in range(SIDE):
        yield from (*columns.split("x", column, WORDS), *columns.broadcast("all", column, 16 * SIDE * SIDE))
        yield from columns.join("z", column, WORDS)
    yield from columns.each_core(core)

    scratch = SIDE * SIDE * WORDS
    partials = columns.quarters("z", "S", scratch, 1, token=True)
    shared = [
        text.transfer(f"all{c}", "S", floats(scratch), 2, 0, [(SIDE * SIDE, WORDS), (16, 1)]) for c in range(SIDE)
    ]
    results, done = columns.quarters("z", "Z", size, 3, token=True), columns.waits("z")
    steps = [*columns.quarters("x", "X", size, 0), *partials, *columns.quarters("x", "X", size, 4), *done]
    steps += [*shared, *results, *partials, *done, *done]
    steps += [*shared, *columns.quarters("x", "Z", size, 0), *results, *done]
    yield text.sequence(steps, X=floats(size), Z=floats(size), S=floats(scratch))


def case(size: int) -> Case:
    return Case(
        text.device(_design(size)),
        columns.kernels_of(__file__),
        lambda: [data(size, 0), data(size, 1), data(SIDE * SIDE * WORDS, 2)],
        lambda x, z, _: np.allclose(z, np.exp(x) / np.exp(x.astype(float)).sum(), rtol=1e-4, atol=0),
    )
