"""An advection stencil and a shallow-water step on the CPU, on the NPU, and split between them.

    python -m benchmarks.split [--size N] [--steps N] [--json FILE]

The CPU's times are measured and the NPU's are modelled, so a split run's figure is a mixture of the two.
"""

import argparse
import json
import math
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from benchmarks import energy
from fortlift.devices import AieRates

EXAMPLES = Path(__file__).parent.parent / "examples"
FORTLIFT = Path(sys.executable).with_name("fortlift")
PROGRAMS = ("advection", "shallow_water")
SIZE, STEPS = 2046, 40  # with their edges, the arrays have 2048 x 2048 elements
ROUNDS = 5  # each measured figure is the median of so many runs
TARGET = 0.85
BUSY = 1.0  # load for each processor; the benchmark's own builds account for some
LABELS = {
    "cpu": "measured: gfortran -O3 -fopenmp on all cores",
    "npu": "modelled: cycles and launches",
    "split": "a mixture of measured CPU time and modelled NPU time, with the steps in which `auto` learns",
}


@dataclass(frozen=True)
class Figures:
    """Seconds for all the steps, without the copies before and after them and the loading of the design."""

    program: str
    size: int
    steps: int
    cpu_seconds: float
    npu_seconds: float
    split_seconds: float
    cpu_share: float
    load: float  # the machine's load average beforehand, for each processor
    cpu_joules: float | None  # of the whole CPU run, where power counters can be read

    @property
    def efficiency(self) -> float:
        """The split rate, as a part of the CPU's measured rate plus the NPU's modelled rate."""
        return (1 / self.split_seconds) / (1 / self.cpu_seconds + 1 / self.npu_seconds)

    def as_json(self) -> dict[str, Any]:
        return {**asdict(self), "efficiency": self.efficiency, "target": TARGET, "labels": LABELS}


def measure(size: int = SIZE, steps: int = STEPS, progress: Callable[[str], None] = lambda _: None) -> list[Figures]:
    with tempfile.TemporaryDirectory(prefix="fortlift-split-") as scratch:
        return [_measure(program, size, steps, Path(scratch), progress) for program in PROGRAMS]


def _measure(program: str, size: int, steps: int, folder: Path, progress: Callable[[str], None]) -> Figures:
    source, report, arguments = EXAMPLES / f"{program}.f90", folder / "report.json", [str(size), str(steps)]
    progress(f"{program}: building")
    _output(["gfortran", "-O3", "-fopenmp", "-foffload=disable", source, "-o", "cpu"], folder)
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
    alone, rates = loops_with("0"), AieRates()
    return Figures(
        program,
        size,
        steps,
        cpu_seconds=statistics.median(seconds for seconds, _ in rounds),
        npu_seconds=sum(loop["cycles"] + loop["launches"] * rates.launch for loop in alone) / rates.hertz,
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


def table(figures: Sequence[Figures]) -> str:
    lines = [f"{'million cells/s':16}{'CPU':>9}{'NPU':>9}{'split':>9}{'CPU share':>11}{'of CPU + NPU':>14}"]
    for each in figures:
        cells = each.size**2 * each.steps / 1e6
        rates = "".join(f"{cells / time:9.0f}" for time in (each.cpu_seconds, each.npu_seconds, each.split_seconds))
        lines.append(f"{each.program:16}{rates}{each.cpu_share:11.0%}{each.efficiency:14.0%}")
    if any(each.load > BUSY for each in figures):
        lines.append("The machine was busy, so the CPU and split figures cannot be trusted.")
    return "\n".join([*lines, "", *(f"{name:6}{label}" for name, label in LABELS.items())])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.split", description=__doc__.splitlines()[0])
    parser.add_argument("--size", type=int, default=SIZE, help="cells along each side")
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--json", type=Path, metavar="FILE")
    options = parser.parse_args()
    try:
        figures = measure(options.size, options.steps, lambda step: print(step, file=sys.stderr))
    except RuntimeError as error:
        sys.exit(str(error))
    print(table(figures))
    if options.json:
        options.json.write_text(json.dumps([each.as_json() for each in figures], indent=2) + "\n")


if __name__ == "__main__":
    main()
