"""Prints the tables of docs/coral.md. It exits with 1 if the first misses a target."""

import argparse
import sys
from statistics import geometric_mean

from benchmarks.coral import estimates, kernels
from benchmarks.coral.measure import FAST_MATH, O3, generated, plain_c, prepare
from fortlift.tensor.passes.pipeline import DEFAULT

LEAST_SPEED_UP = 2
LEAST_SHARE_OF_BOUND = 0.9


def row(*cells: object) -> None:
    print("| " + " | ".join(f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in cells) + " |", flush=True)


def table(title: str, *headings: str) -> None:
    print(f"\n{title}\n")
    row(*headings)
    print("|---" + "|--:" * (len(headings) - 1) + "|")


def against_c() -> list[str]:
    """Gives the targets that were missed."""
    headings = ("Kernel", "fortlift", "clang -O3", "Speed-up", "with fast maths", "Speed-up", "Load/store bound")
    table("Modelled cycles from reset to mpause, with all data in DTCM", *headings)
    plain, fast, missed = [], [], []
    for kernel in kernels.in_dtcm():
        case = prepare(kernel)
        ours, theirs, reckless = generated(case), plain_c(case, O3), plain_c(case, FAST_MATH)
        plain.append(theirs.cycles / ours.cycles)
        fast.append(reckless.cycles / ours.cycles)
        share = ours.counters.load_store_cycles / ours.cycles
        bound = f"{share:.0%}" * kernel.streams
        row(kernel.name, ours.cycles, theirs.cycles, f"{plain[-1]:.2f}", reckless.cycles, f"{fast[-1]:.2f}", bound)
        missed += [f"{kernel.name} is slower than plain C"] * (plain[-1] < 1)
        missed += [f"{kernel.name} reaches {share:.1%} of its bound"] * (
            kernel.streams and share < LEAST_SHARE_OF_BOUND
        )
    row("geometric mean", "", "", f"{geometric_mean(plain):.2f}", "", f"{geometric_mean(fast):.2f}", "")
    return missed + [f"the mean speed-up is under {LEAST_SPEED_UP}"] * (geometric_mean(plain) < LEAST_SPEED_UP)


def passes() -> list[str]:
    table("With each of the optimiser's passes off", "Model, --passes", "Cycles", "ITCM", "DTCM", "External")
    for kernel in (kernels.network(), kernels.convolution(16, 8, 16), kernels.gelu(1024)):
        case = prepare(kernel)
        for chosen in ("default", *(f"default,no-{each.name}" for each in DEFAULT), "none"):
            run = generated(case, "--passes", chosen)
            name = f"{kernel.name}, {chosen.removeprefix('default,')}"
            row(name, run.cycles, run.layout.itcm, run.layout.dtcm, run.layout.external)
    return []


def ladder() -> list[str]:
    title = "With data in external memory. The DMA engine's timing is assumed, and so are the last two columns"
    table(title, "Kernel", "Scalar", "Vec", "Vec + DMA, one buffer", "Vec + DB")
    for kernel in kernels.in_external_memory():
        case = prepare(kernel)
        rungs = (["--no-vectorize"], [], ["--dma", "--no-double-buffer"], ["--dma"])
        row(kernel.name, *(generated(case, *words).cycles for words in rungs))
    return []


def estimated() -> list[str]:
    table("The compiler's estimate against the simulator", "Kernel", "Estimated", "Modelled", "Ratio")
    for each in estimates.comparisons():
        row(each.name, round(each.estimated), each.simulated, f"{each.ratio:.2f}")
    return []


def main() -> int:
    tables = {"against-c": against_c, "passes": passes, "ladder": ladder, "estimate": estimated}
    parser = argparse.ArgumentParser(prog="python -m benchmarks.coral", description=__doc__)
    parser.add_argument("--only", choices=tables)
    only = parser.parse_args().only
    missed = [miss for name, show in tables.items() if only in (None, name) for miss in show()]
    print("".join(f"\nmissed: {miss}" for miss in missed))
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
