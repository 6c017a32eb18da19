"""Prints the tables of docs/coral.md. It exits with 1 if a target is missed."""

import argparse
import sys
from statistics import geometric_mean

from benchmarks.coral import estimates, kernels
from benchmarks.coral.measure import FAST_MATH, O3, generated, plain_c, prepare
from benchmarks.results import Cell, Table, at_least, markdown, verdicts
from fortlift.tensor.passes.pipeline import DEFAULT

RUNGS = {
    "Scalar": ("--no-vectorize",),
    "Vec": (),
    "Vec + DMA, one buffer": ("--dma", "--no-double-buffer"),
    "Vec + DB": ("--dma",),
}


def against_c() -> Table:
    rows: list[dict[str, Cell]] = []
    targets, plain, fast = [], [], []
    for kernel in kernels.in_dtcm():
        case = prepare(kernel)
        ours, theirs, reckless = generated(case), plain_c(case, O3), plain_c(case, FAST_MATH)
        plain.append(theirs.cycles / ours.cycles)
        fast.append(reckless.cycles / ours.cycles)
        share = ours.counters.load_store_cycles / ours.cycles
        rows.append(
            {
                "Kernel": kernel.name,
                "fortlift": ours.cycles,
                "clang -O3": theirs.cycles,
                "Speed-up": f"{plain[-1]:.2f}",
                "with fast maths": reckless.cycles,
                "Speed-up over that": f"{fast[-1]:.2f}",
                "Load/store bound": f"{share:.0%}" if kernel.streams else "",
            }
        )
        targets.append(at_least(f"{kernel.name}: speed-up over plain C", plain[-1], 1))
        if kernel.streams:
            targets.append(at_least(f"{kernel.name}: share of the load/store bound", share, 0.9))
    means = {"Speed-up": f"{geometric_mean(plain):.2f}", "Speed-up over that": f"{geometric_mean(fast):.2f}"}
    rows.append({**dict.fromkeys(rows[0], ""), "Kernel": "geometric mean", **means})
    targets.append(at_least("geometric mean of the speed-ups", geometric_mean(plain), 2))
    return Table("against-c", "Modelled cycles from reset to mpause, with all data in DTCM.", rows, targets)


def passes() -> Table:
    rows: list[dict[str, Cell]] = []
    for kernel in (kernels.network(), kernels.convolution(16, 8, 16), kernels.gelu(1024)):
        case, seen = prepare(kernel), []
        for chosen in ("default", *(f"default,no-{each.name}" for each in DEFAULT), "none"):
            run = generated(case, "--passes", chosen)
            layout = run.layout
            figures = {"Cycles": run.cycles, "ITCM": layout.itcm, "DTCM": layout.dtcm, "External": layout.external}
            if figures not in seen:
                seen.append(figures)
                rows.append({"Model": kernel.name, "--passes": chosen.removeprefix("default,"), **figures})
    return Table("passes", "With each of the optimiser's passes off. Rows that would repeat one are left out.", rows)


def ladder() -> Table:
    rows: list[dict[str, Cell]] = []
    for kernel in kernels.in_external_memory():
        case = prepare(kernel)
        rows.append({"Kernel": kernel.name, **{rung: generated(case, *words).cycles for rung, words in RUNGS.items()}})
    title = "With data in external memory. The DMA engine's timing is assumed, and so are the last two columns."
    return Table("ladder", title, rows)


def estimated() -> Table:
    rows: list[dict[str, Cell]] = [
        {"Kernel": each.name, "Estimated": round(each.estimated), "Modelled": each.simulated, "Ratio": each.ratio}
        for each in estimates.comparisons()
    ]
    return Table("estimate", "The compiler's estimate against the simulator, in cycles.", rows)


PARTS = {"against-c": against_c, "passes": passes, "ladder": ladder, "estimate": estimated}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.coral", description=__doc__)
    parser.add_argument("--only", choices=PARTS)
    only = parser.parse_args().only
    tables = []
    for part in [only] if only else PARTS:
        tables.append(PARTS[part]())
        print(markdown(tables[-1]), end="\n\n", flush=True)
    print(markdown(verdicts(tables)))
    return int(not all(target.is_met for table in tables for target in table.targets))


if __name__ == "__main__":
    sys.exit(main())
