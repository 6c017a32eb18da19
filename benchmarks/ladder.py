"""What vectors, threads and double buffering each gain."""

import contextlib
import itertools

from benchmarks.results import Cell, Table, at_least
from benchmarks.running import StayedOnCpu, Work, dram_bound, offloaded, progress

ROWS, COLUMNS = 64, 16384
POINTS = ROWS * COLUMNS
RUNGS = {
    "Scalar": ("--cores", "1", "--no-vectorize", "--no-double-buffer"),
    "Vec": ("--cores", "1", "--no-double-buffer"),
    "Vec+MT": ("--no-double-buffer",),
    "Vec+MT+DB": (),
}
# With the words that each must read from main memory.
WORKS = {
    "vector add": (Work("row_add", COLUMNS, POINTS), 2 * POINTS),
    "GELU": (Work("gelu", POINTS, POINTS), POINTS),
    "RMSNorm": (Work("row_rmsnorm", COLUMNS, POINTS), POINTS),
    "softmax": (Work("row_softmax", COLUMNS, POINTS), POINTS),
}


def ladder() -> list[Table]:
    rows: list[dict[str, Cell]] = []
    targets = []
    for name, (work, words) in WORKS.items():
        progress(f"ladder: {name}")
        cycles = {}
        for rung, options in RUNGS.items():
            with contextlib.suppress(StayedOnCpu):  # a long sum in scalar code might outlast the watchdog
                cycles[rung] = offloaded(work, *options).cycles
        cells = {rung: cycles.get(rung, "on the CPU") for rung in RUNGS}
        rows.append({"kernel": name, **cells, "DRAM bound": round(dram_bound(words, POINTS))})
        least = min(before / after for before, after in itertools.pairwise(cycles.values()))
        targets.append(at_least(f"ladder, {name}: the least gain of a rung", least, 1.0))
    return [
        Table("ladder", f"The ladder, on {ROWS} x {COLUMNS} elements, in modelled cycles.", rows, targets),
        _threading(),
    ]


def _threading() -> Table:
    progress("GELU's gain from threading")
    rows: list[dict[str, Cell]] = []
    for size in (4**power for power in range(5, 11)):
        one, every = (offloaded(Work("gelu", size, size), *options) for options in (["--no-forall"], []))
        gains = {"gain": one.cycles / every.cycles, "gain with the launch": one.seconds / every.seconds}
        rows.append({"elements": size, "one core": one.cycles, "forked": every.cycles, "cores": every.cores, **gains})
    return Table("threading", "GELU on one core and forked, fork and join included, in modelled cycles.", rows)
