"""python -m benchmarks [PART...] [--output DIR]: prints the tables, and writes them as JSON and as plots."""

import argparse
import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from benchmarks import energy, plots, split
from benchmarks.kernels import products, six_kernels
from benchmarks.ladder import ladder
from benchmarks.planner import planner
from benchmarks.results import Cell, Table, at_least, markdown, verdicts
from benchmarks.running import progress
from benchmarks.simulator_speed import simulator_speed
from benchmarks.transfers import transfers


def cpu_and_npu() -> list[Table]:
    found = split.measure(progress=progress)
    rows: list[dict[str, Cell]] = [
        {
            "program": each.program,
            "CPU ms": 1e3 * each.cpu_seconds,
            "NPU ms": 1e3 * each.npu_seconds,
            "split ms": 1e3 * each.split_seconds,
            "CPU share": each.cpu_share,
            "CPU J": each.cpu_joules or energy.NOT_MEASURED,
            "NPU J": energy.NOT_MEASURED,
        }
        for each in found
    ]
    targets = [
        at_least(f"{each.program}: split rate over the sum of the rates", each.efficiency, split.TARGET)
        for each in found
    ]
    title = "CPU and NPU together. CPU times are measured, NPU times modelled, and a split time is a mixture of both."
    return [Table("split", title, rows, targets)]


PARTS: dict[str, Callable[[], list[Table]]] = {
    "kernels": six_kernels,
    "gemm": products,
    "transfers": transfers,
    "ladder": ladder,
    "split": cpu_and_npu,
    "planner": planner,
    "simulator": simulator_speed,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Nothing here runs on an NPU.")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--output", type=Path, default=Path("build/benchmarks"))
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}")
    arguments.output.mkdir(parents=True, exist_ok=True)
    tables = []
    for table in (table for part in arguments.parts or PARTS for table in PARTS[part]()):
        print(markdown(table), end="\n\n", flush=True)
        plots.draw(table, arguments.output)
        tables.append(table)
    print(markdown(verdicts(tables)))
    results = json.dumps({"format": 1, "tables": list(map(asdict, tables))}, indent=1)
    (arguments.output / "results.json").write_text(results, encoding="utf-8")


if __name__ == "__main__":
    main()
