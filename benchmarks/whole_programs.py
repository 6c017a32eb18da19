"""Time-stepping programs: their whole modelled time, against the best that a CPU could do loop by loop."""

import json
import os
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks.results import Cell, Table, at_least
from benchmarks.running import FORTLIFT, GFORTRAN, PROGRAMS, StayedOnCpu, progress
from fortlift.devices import LAPTOP_CPU

NAMES = ("tracer", "maxwell", "reaction", "descent", "cube", "flood")
SIDE, STEPS = 2000, 24
TOLERANCE = 1e-4  # of the largest value
RATIO = "times the CPU's bound"


def whole_programs() -> list[Table]:
    rows = [_measure(name) for name in NAMES]
    ratios = [float(row[RATIO]) for row in rows]
    targets = [
        at_least("whole programs: geometric mean over the CPU's bound", statistics.geometric_mean(ratios), 2),
        at_least("whole programs: least over the CPU's bound", min(ratios), 0.9),
    ]
    return [Table("whole", f"{STEPS} steps on {SIDE} x {SIDE} points. NPU times are modelled.", rows, targets)]


def _measure(name: str) -> dict[str, Cell]:
    progress(f"whole program: {name}")
    sources = [PROGRAMS / "whole" / f"{each}.f90" for each in ("main", name)]
    with tempfile.TemporaryDirectory(prefix="fortlift-") as scratch:
        folder = Path(scratch)
        subprocess.run([*GFORTRAN, *sources, "-o", "cpu"], cwd=folder, check=True)
        words, expected = _run([folder / "cpu"], folder)
        _, field = _run([FORTLIFT, "run", *sources, "--"], folder)
        report = json.loads((folder / "report.json").read_bytes())
    loops, modelled = report["loops"], report["modelled_seconds"]
    if any(loop["host_runs"] for loop in loops):
        raise StayedOnCpu(f"{name}: a loop stayed on the CPU")
    if not np.abs(field - expected).max() <= TOLERANCE * np.abs(expected).max():
        raise RuntimeError(f"{name}: the result differs from gfortran's")
    cpu_bytes = words * field.itemsize
    bound = cpu_bytes / LAPTOP_CPU.bytes_per_second
    seconds = modelled["total"] - modelled["first_load"] - modelled["copies"]
    return {
        "program": name,
        "NPU ms": 1e3 * seconds,
        "CPU bound ms": 1e3 * bound,
        RATIO: bound / seconds,
        "of the CPU's bytes": sum(loop["bytes_in"] + loop["bytes_out"] for loop in loops) / cpu_bytes,
        "launches": sum(loop["launches"] for loop in loops),
        "designs loaded": report["reconfigurations"],
    }


def _run(command: Sequence[str | Path], folder: Path) -> tuple[int, NDArray[np.float32]]:
    variables = {**os.environ, "FORTLIFT_REPORT": str(folder / "report.json")}
    words = subprocess.check_output([*command, str(SIDE), str(STEPS)], cwd=folder, env=variables)
    return int(words), np.fromfile(folder / "result.bin", np.float32)
