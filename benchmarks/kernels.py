"""The six standard kernels: fortlift, our reference designs, the hardware's bound, and the CPU."""

import statistics
from pathlib import Path

from benchmarks import energy
from benchmarks.reference import dot, gemm, l2norm, relu, saxpy, softmax
from benchmarks.results import Cell, Table, at_least, at_most
from benchmarks.running import RATES, Work, cpu_seconds, dram_bound, offloaded, on_cpu, progress
from benchmarks.validation.gemm import Gemm
from benchmarks.validation.harness import simulate
from fortlift.commands.compare.figures import lines_of_code

N, SIDE = 2**22, 2048
GEMM = Work("gemm", SIDE, SIDE**2)
BF16_PRODUCTS = 16 * 128  # in a cycle, on all cores
F32_PRODUCTS = BF16_PRODUCTS / 9

# With each one's bound in cycles. Softmax reads its data three times, since each pass needs all of the one before.
KERNELS = {
    "softmax": (softmax, Work("softmax", N, N), 3 * dram_bound(N, N)),
    "relu": (relu, Work("relu", N, N), dram_bound(N, N)),
    "saxpy": (saxpy, Work("saxpy", N, N), dram_bound(2 * N, N)),
    "dot": (dot, Work("dot", N, N), dram_bound(2 * N, 0)),
    "l2norm": (l2norm, Work("l2norm", N, N), dram_bound(N, 0)),
    "gemm": (gemm, GEMM, SIDE**3 / F32_PRODUCTS),
}


def _reference_lines(name: str) -> int:
    """Its design as a generator script with the pieces that it uses, its kernels, and the host program."""
    here = Path(__file__).parent
    shared = ["validation/gemm.py", "validation/kernels.h"] if name == "gemm" else ["reference/columns.py"]
    files = [here / each for each in (*shared, "validation/text.py", "validation/host.cc")]
    return lines_of_code([*files, *(here / "reference").glob(f"{name}.*")])


def six_kernels() -> list[Table]:
    progress("reference designs")
    references = list(simulate([design.case(work.n) for design, work, _ in KERNELS.values()]))
    rows: list[dict[str, Cell]] = []
    targets, ratios = [], []
    for (name, (_, work, bound)), reference in zip(KERNELS.items(), references, strict=True):
        progress(name)
        ours, joules = offloaded(work), on_cpu(work).joules
        ratios.append(ours.cycles / reference.cycles)
        rows.append(
            {
                "kernel": name,
                "fortlift cycles": ours.cycles,
                "reference cycles": reference.cycles,
                "bound cycles": round(bound),
                "NPU ms": 1e3 * ours.seconds,
                "CPU ms": 1e3 * cpu_seconds(work),
                "CPU J": joules or energy.NOT_MEASURED,
                "NPU J": energy.NOT_MEASURED,
                "Fortran lines": lines_of_code([work.source]),
                "reference lines": _reference_lines(name),
            }
        )
        targets.append(at_most(f"{name}: cycles over the reference design's", ratios[-1], 1.05))
        if name != "softmax":
            targets.append(at_least(f"{name}: share of the bound", bound / ours.cycles, 0.7 if name == "gemm" else 0.9))
        targets.append(at_most(f"{name}: bytes staged", ours.bytes_staged, 0))
    targets.append(at_most("six kernels: geometric mean over the references", statistics.geometric_mean(ratios), 1.0))
    title = (
        "Six kernels, f32, on 4,194,304 elements (gemm: 2048^3). Cycles and NPU times are modelled, with transfers and "
        "launches. CPU times are measured: the median of ten runs of gfortran -O3 -fopenmp; joules are for all ten."
    )
    return [Table("kernels", title, rows, targets)]


def products() -> list[Table]:
    progress("gemm in bf16")
    ours, single, tuned = offloaded(GEMM, "--matmul", "bf16"), offloaded(GEMM), Gemm().run()
    rows: list[dict[str, Cell]] = [
        {"design": name, "cycles": cycles, "GFLOPS": 2 * SIDE**3 * RATES.hertz / cycles / 1e9, "host conversion ms": ms}
        for name, cycles, ms in (
            ("fortlift, f32", single.cycles, 0.0),
            ("fortlift --matmul bf16", ours.cycles, 1e3 * ours.staging_seconds),
            ("the structure of AMD's tuned design, bf16", tuned.cycles, 0.0),
        )
    ]
    target = at_most("gemm in bf16: cycles over AMD's tuned structure", ours.cycles / tuned.cycles, 1.0)
    return [Table("gemm", "Matrix product, 2048^3. Cycles are modelled; the conversion is measured.", rows, [target])]
