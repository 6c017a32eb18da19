"""The six standard kernels: fortlift, our reference designs, the hardware's bound, and the CPU."""

import statistics
from dataclasses import replace
from pathlib import Path

from benchmarks import energy
from benchmarks.reference import dot, gemm, l2norm, relu, saxpy, softmax
from benchmarks.results import Cell, Table, at_least, at_most
from benchmarks.running import Work, cpu_seconds, dram_bound, offloaded, on_cpu, progress
from benchmarks.validation.gemm import Gemm
from benchmarks.validation.harness import simulate
from fortlift.commands.compare.figures import lines_of_code

N, SIDE = 2**22, 2048
GEMM = Work("gemm", SIDE, SIDE**2)
BF16_PRODUCTS = 16 * 128  # in a cycle, on all cores
F32_PRODUCTS = BF16_PRODUCTS / 9
HORNER, DEGREE = Work("horner", 2**20, 2**20), 40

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
    shared = ["validation/text.py", "validation/host.cc", *([] if name == "relu" else ["reference/pieces.h"])]
    shared.append("validation/gemm.py" if name == "gemm" else "reference/columns.py")
    return lines_of_code([*(here / each for each in shared), *(here / "reference").glob(f"{name}.*")])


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
                "over the reference": ratios[-1],
                "share of the bound": bound / ours.cycles,
                "NPU ms": 1e3 * ours.seconds,
                "with first load and copies": 1e3 * ours.total_seconds,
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
        "Six kernels, f32, on 4,194,304 elements (gemm: 2048^3). Cycles and NPU times are modelled, with launches and "
        "flushes. CPU times are measured: the median of ten runs of gfortran -O3 -fopenmp; joules are for all ten."
    )
    return [Table("kernels", title, rows, targets), _multiply_and_add()]


def _multiply_and_add() -> Table:
    progress("a polynomial")
    rows: list[dict[str, Cell]] = []
    costs = []
    for options in ((), ("-ffast-math",), ("-ffp-contract=off",)):
        ours = offloaded(HORNER, *options)
        costs.append(ours.cycles * ours.cores / (DEGREE * HORNER.n / 16))
        rows.append({"options": " ".join(options) or "none", "cycles": ours.cycles, "for 16 lanes": costs[-1]})
    title = f"A multiply with its add, in modelled cycles of one core: {DEGREE} of them on {HORNER.n:,} elements."
    return Table("arithmetic", title, rows, [at_most("a multiply with its add: cycles for 16 lanes", costs[0], 14)])


def products() -> list[Table]:
    rows: list[dict[str, Cell]] = []
    for name, work in ("c = a b", GEMM), ("c = c + a b", replace(GEMM, program="gemm_add")):
        for precision, options in ("f32", ()), ("bf16", ("--matmul", "bf16")):
            progress(f"{name} in {precision}")
            ours = offloaded(work, *options)
            rows.append(_product_row(f"{name}, {precision}", ours.cycles, ours.seconds, 1e3 * ours.total_seconds))
    tuned = Gemm().run()
    rows.append(_product_row("the structure of AMD's tuned design, given bf16", tuned.cycles, tuned.seconds, ""))
    ratio = offloaded(GEMM, "--matmul", "bf16").cycles / tuned.cycles
    target = at_most("gemm in bf16, with its conversion: cycles over AMD's tuned structure", ratio, 1.0)
    title = "Matrix product, 2048^3, modelled. Cycles include the conversion, and times the launches and flushes."
    return [Table("gemm", title, rows, [target])]


def _product_row(name: str, cycles: int, seconds: float, total_ms: Cell) -> dict[str, Cell]:
    figures = {"ms": 1e3 * seconds, "GFLOPS": 2 * SIDE**3 / seconds / 1e9}
    return {"design": name, "cycles": cycles, **figures, "ms with first load and copies": total_ms}
