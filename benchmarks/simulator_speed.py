"""The simulator's own time and memory, against a serial build by gfortran."""

import statistics

from benchmarks.results import Cell, Table, at_most
from benchmarks.running import FORTLIFT, Work, built_and_run, progress

N, RUNS = 2**22, 5
ARRAY_BYTES = 3 * 4 * N


def simulator_speed() -> list[Table]:
    rows: list[dict[str, Cell]] = []
    targets = []
    for name in ("saxpy", "relu", "dot", "l2norm"):
        progress(f"simulator: {name}")
        work = Work(name, N, N)
        serial, simulated = (built_and_run([*fc, "-O2"], work, RUNS) for fc in (["gfortran"], [FORTLIFT, "fc"]))
        ours, theirs = (statistics.median(each.cpu_seconds) for each in (simulated, serial))
        memory = simulated.peak_bytes / ARRAY_BYTES
        times = {"simulated ms": 1e3 * ours, "serial ms": 1e3 * theirs, "ratio": ours / theirs}
        rows.append({"kernel": name, **times, "peak memory over the arrays'": memory})
        targets.append(at_most(f"simulator, {name}: time over serial gfortran -O2", ours / theirs, 20))
        targets.append(at_most(f"simulator, {name}: memory over the arrays'", memory, 4))
    title = "The simulator itself, on 4,194,304 elements. Measured CPU time of the kernel's call, with its map copies."
    return [Table("simulator", title, rows, targets)]
