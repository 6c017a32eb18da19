"""Draws the tables that are easier to read as pictures."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from benchmarks.results import Table

# For each table: the columns to draw, and what they measure.
BARS = {
    "whole": (("times the CPU's bound",), "modelled speed; a CPU can reach at most 1"),
    "kernels": (("fortlift cycles", "reference cycles", "bound cycles"), "modelled cycles"),
    "ladder": (("Scalar", "Vec", "Vec+MT", "Vec+MT+DB", "DRAM bound"), "modelled cycles"),
    "threading": (("gain", "gain with the launch"), "modelled speed-up over one core"),
    "split": (("CPU ms", "NPU ms", "split ms"), "ms: CPU measured, NPU modelled"),
}


def draw(table: Table, folder: Path) -> None:
    if table.name not in BARS:
        return
    columns, quantity = BARS[table.name]
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    places, width = np.arange(len(table.rows)), 0.8 / len(columns)
    for number, column in enumerate(columns):
        heights = [np.nan if isinstance(cell := row[column], str) else cell for row in table.rows]
        axes.bar(places + (number + 0.5) * width - 0.4, heights, width, label=column)
    axes.set_xticks(places, [str(next(iter(row.values()))) for row in table.rows])
    axes.set(ylabel=quantity, yscale="log" if "cycles" in quantity else "linear", title=table.name)
    axes.legend()
    figure.savefig(folder / f"{table.name}.png", dpi=120)
