"""Builds and runs the programs in programs/, with fortlift and with gfortran."""

import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from benchmarks import energy
from fortlift.devices import PHOENIX

PROGRAMS = Path(__file__).parent / "programs"
FORTLIFT = Path(sys.executable).with_name("fortlift")
GFORTRAN = ("gfortran", "-O3", "-fopenmp", "-foffload=disable")
RATES = PHOENIX.rates
CPU_RUNS = 10


class StayedOnCpu(RuntimeError):
    """A run has no modelled time, since the CPU took one of its loops."""


@dataclass(frozen=True)
class Work:
    program: str
    n: int
    elements: int  # in each of the three arrays

    @property
    def source(self) -> Path:
        return PROGRAMS / f"{self.program}.f90"

    @property
    def sources(self) -> list[Path]:
        return [PROGRAMS / "main.f90", self.source]


@dataclass(frozen=True)
class OnNpu:
    """Sums over the program's loops. Cycles and times are modelled."""

    cycles: int
    launches: int
    bytes_in: int
    bytes_out: int
    bytes_staged: int
    cycles_of_each: tuple[int, ...]
    cores: int
    reconfigurations: int
    seconds: float  # without the first load of a design and the host's `map` copies
    total_seconds: float


@dataclass(frozen=True)
class Output:
    seconds: list[float]  # of each run of the kernel, measured
    cpu_seconds: list[float]
    checksum: list[float]
    peak_bytes: int
    joules: float | None


def npu_seconds(cycles: int, launches: int) -> float:
    """With DMA transfers and launches; without loading the design, and without the host's `map` copies."""
    return (cycles + launches * RATES.launch) / RATES.hertz


def progress(text: str) -> None:
    print(f"... {text}", file=sys.stderr, flush=True)


def fits(work: Work, *options: str) -> bool:
    """Whether the compiler offloads every loop with those options."""
    command = [FORTLIFT, "compile", "--emit", "host", "--require-offload", *options, work.source]
    return subprocess.run(command, capture_output=True).returncode == 0


def execute(command: Sequence[str | Path], work: Work, runs: int, report: Path | None = None) -> Output:
    variables = {**os.environ, "FORTLIFT_REPORT": str(report)} if report else None
    words = [*command, str(work.n), str(work.elements), str(runs)]
    with energy.Meter() as meter, subprocess.Popen(words, env=variables, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        rows = [line.split() for line in process.stdout]
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{work.program} failed")
    wall, cpu = ([float(row[column]) for row in rows[:-1]] for column in (1, 2))
    return Output(wall, cpu, list(map(float, rows[-1][1:])), 1024 * usage.ru_maxrss, meter.joules)


def built_and_run(compiler: Sequence[str | Path], work: Work, runs: int) -> Output:
    with tempfile.TemporaryDirectory(prefix="fortlift-") as folder:
        subprocess.run([*compiler, *work.sources, "-o", "program"], cwd=folder, check=True)
        return execute([Path(folder, "program")], work, runs)


@cache
def on_cpu(work: Work, runs: int = CPU_RUNS) -> Output:
    return built_and_run(GFORTRAN, work, runs)


def cpu_seconds(work: Work) -> float:
    return statistics.median(on_cpu(work).seconds)


@cache
def offloaded(work: Work, *options: str) -> OnNpu:
    """The result is checked against gfortran's."""
    with tempfile.TemporaryDirectory(prefix="fortlift-") as folder:
        path = Path(folder, "report.json")
        output = execute([FORTLIFT, "run", *options, *work.sources, "--"], work, 1, path)
        report = json.loads(path.read_text(encoding="utf-8"))
    # The CPU's own sums of millions of terms lose digits.
    if not all(
        math.isclose(*pair, rel_tol=2e-2) for pair in zip(output.checksum, on_cpu(work, 1).checksum, strict=True)
    ):
        raise RuntimeError(f"{work.program} {' '.join(options)}: the result differs from gfortran's")
    loops = report["loops"]
    # Coral has no clock, and so no times.
    modelled = {part: math.nan if each is None else each for part, each in report["modelled_seconds"].items()}
    if any(loop["host_runs"] for loop in loops):
        raise StayedOnCpu(f"{work.program} {' '.join(options)}: a loop stayed on the CPU")
    counters = ("cycles", "launches", "bytes_in", "bytes_out", "bytes_staged")
    return OnNpu(
        **{counter: sum(loop[counter] for loop in loops) for counter in counters},
        cycles_of_each=tuple(loop["cycles"] for loop in loops),
        cores=max(loop["cores"] for loop in loops),
        reconfigurations=report["reconfigurations"],
        seconds=modelled["total"] - modelled["first_load"] - modelled["copies"],
        total_seconds=modelled["total"],
    )


def dram_bound(words_in: int, words_out: int) -> float:
    """Cycles for the compulsory traffic, at 27 GB/s each way."""
    return 4 * max(words_in, words_out) / RATES.dram_bytes
