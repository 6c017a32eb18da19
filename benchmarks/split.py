"""An advection stencil and a shallow-water step on the CPU, on the NPU, and split between them."""

import json
import math
import os
import statistics
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks import energy
from benchmarks.results import Cell, Table, at_least
from benchmarks.running import FORTLIFT, GFORTRAN, npu_seconds, progress

EXAMPLES = Path(__file__).parent.parent / "examples"
PROGRAMS = ("advection", "shallow_water")
SIZE, STEPS = 2046, 40  # with their edges, the arrays have 2048 x 2048 elements
ROUNDS = 5  # each measured figure is the median of so many runs
TARGET = 0.85
BUSY = 1.0  # load for each processor; the benchmark's own builds account for some


@dataclass(frozen=True)
class Figures:
    """Seconds for all the steps, without the copies before and after them and the loading of the design."""

    program: str
    cpu_seconds: float
    npu_seconds: float
    split_seconds: float  # with the steps in which `auto` learns
    cpu_share: float
    load: float  # the machine's load average beforehand, for each processor
    cpu_joules: float | None  # of the whole CPU run, where power counters can be read

    @property
    def efficiency(self) -> float:
        """The split rate, as a part of the CPU's measured rate plus the NPU's modelled rate."""
        return (1 / self.split_seconds) / (1 / self.cpu_seconds + 1 / self.npu_seconds)


def cpu_and_npu() -> list[Table]:
    with tempfile.TemporaryDirectory(prefix="fortlift-split-") as scratch:
        found = [_measure(program, Path(scratch)) for program in PROGRAMS]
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
        at_least(f"{each.program}: split rate over the sum of the rates", each.efficiency, TARGET) for each in found
    ]
    title = "CPU and NPU together. CPU times are measured, NPU times modelled, and a split time is a mixture of both."
    if any(each.load > BUSY for each in found):
        title += " The machine was busy, so the CPU and split figures cannot be trusted."
    return [Table("split", title, rows, targets)]


def _measure(program: str, folder: Path) -> Figures:
    source, report, arguments = EXAMPLES / f"{program}.f90", folder / "report.json", [str(SIZE), str(STEPS)]
    progress(f"{program}: building")
    _output([*GFORTRAN, source, "-o", "cpu"], folder)
    _output([FORTLIFT, "fc", "-O3", "--require-offload", source, "-o", "npu"], folder)

    def on_the_cpu() -> dict[str, float]:
        return _numbers(_output([folder / "cpu", *arguments], folder))

    progress(f"{program}: CPU")
    load = os.getloadavg()[0] / (os.cpu_count() or 1)
    with energy.Meter() as meter:
        expected = on_the_cpu()

    def loops_with(share: str) -> list[dict[str, Any]]:
        progress(f"{program}: FORTLIFT_CPU_SHARE={share}")
        variables = {"FORTLIFT_CPU_SHARE": share, "FORTLIFT_REPORT": str(report)}
        results = _numbers(_output([folder / "npu", *arguments], folder, variables))
        loops: list[dict[str, Any]] = json.loads(report.read_text())["loops"]
        agree = all(math.isclose(results[name], expected[name], rel_tol=1e-4) for name in expected.keys() - {"seconds"})
        if not agree or any(loop["host_runs"] for loop in loops):
            raise RuntimeError(f"{program} with share {share} gave {results} and not {expected}, or left the NPU")
        return loops

    # The two measured figures take turns, so that a change in the machine's pace falls on both.
    rounds = [(on_the_cpu()["seconds"], loops_with("auto")) for _ in range(ROUNDS)]
    mixed = sorted((loops for _, loops in rounds), key=_split_seconds)[ROUNDS // 2]
    alone = loops_with("0")
    return Figures(
        program,
        cpu_seconds=statistics.median(seconds for seconds, _ in rounds),
        npu_seconds=sum(npu_seconds(loop["cycles"], loop["launches"]) for loop in alone),
        split_seconds=_split_seconds(mixed),
        cpu_share=sum(loop["cpu_share"] for loop in mixed) / len(mixed),
        load=load,
        cpu_joules=meter.joules,
    )


def _split_seconds(loops: Sequence[Mapping[str, Any]]) -> float:
    return float(sum(loop["split_seconds"] for loop in loops))


def _output(command: Sequence[str | Path], folder: Path, variables: Mapping[str, str] | None = None) -> str:
    done = subprocess.run(command, cwd=folder, env={**os.environ, **(variables or {})}, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return done.stdout


def _numbers(output: str) -> dict[str, float]:
    return {name: float(value) for name, value in map(str.split, output.splitlines())}
