"""python -m benchmarks [PART...] [--output DIR]: prints the tables, and writes them as JSON and as plots."""

import argparse
import json
import os
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from benchmarks import plots
from benchmarks.kernels import products, six_kernels
from benchmarks.ladder import ladder
from benchmarks.planner import planner
from benchmarks.results import Table, markdown, verdicts
from benchmarks.simulator_speed import simulator_speed
from benchmarks.split import cpu_and_npu
from benchmarks.transfers import transfers
from benchmarks.whole_programs import whole_programs

PARTS: dict[str, Callable[[], list[Table]]] = {
    "whole": whole_programs,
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
    os.environ["FORTLIFT_FLAGS"] = os.environ.get("FORTLIFT_FLAGS", "") + " --runtime=sim"  # even beside an NPU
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
