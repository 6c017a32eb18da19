"""Runs a batch of generated programs through gfortran and through fortlift, and finds those that differ."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import hypothesis
from hypothesis import HealthCheck, strategies

from tests import support
from tests.fuzz.programs import Program, generate, source

OPTIONS = (
    (),
    ("--strategy", "iterations", "--tile", "16,2,3"),
    ("--strategy", "operations", "--cores", "5"),
    ("--strategy", "mixed", "--columns", "5", "--tile", "32,3,4"),
    ("--no-vectorize", "--cores", "3", "--tile", "16,4,2"),
    ("--no-double-buffer", "--columns", "1"),
    ("--strategy", "mixed", "--no-double-buffer", "--cores", "7", "--tile", "48"),
    ("--columns", "5", "--strategy", "iterations"),
)
_FLAGS = ("-fwrapv", "-ffree-line-length-none")

# A program is named by its seed, so that it can be run again alone.
PROGRAMS = strategies.integers(0, 2**32).map(generate)


def draw(count: int, seed: int) -> list[Program]:
    """Hypothesis only draws here. A build is too slow to shrink by, so `compare` narrows a failure down itself."""
    programs: dict[int, Program] = {}

    @hypothesis.seed(seed)
    @hypothesis.settings(max_examples=count, database=None, deadline=None, suppress_health_check=list(HealthCheck))
    @hypothesis.given(PROGRAMS)
    def keep(program: Program) -> None:
        programs[program.seed] = program

    keep()
    return list(programs.values())


@dataclass
class Outcome:
    programs: int = 0
    on_device: int = 0  # in at least one run that was compared
    rounded: int = 0  # programs with no run to compare, because gfortran's results were not exact
    reasons: Counter[str] = field(default_factory=Counter)  # why the others stayed on the CPU
    faults: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return (
            f"{self.programs} programs: {self.on_device} ran on the device, {self.reasons.total()} did not, "
            f"{self.rounded} were not exact, {len(self.faults)} faults"
        )

    def fault(self, program: Program, options: Sequence[str], what: str) -> None:
        again = " ".join(["python -m tests.fuzz --only", str(program.seed), "--", *options])
        self.faults.append(f"{again}\n{what}\n{program.text.partition('end subroutine')[0]}")


def compare(folder: Path, programs: list[Program], options: Sequence[str], outcome: Outcome) -> None:
    """Without OpenMP, gfortran gives the meaning of every generated program."""
    text = source(programs)
    expected = _checksums(support.run_gfortran(folder, text, *_FLAGS, "-fcheck=bounds", openmp=False).succeeded())
    result = support.run(folder, text, *options, *_FLAGS, env={"OMP_NUM_THREADS": "1"})
    if result.status and len(programs) > 1:
        faults, half = len(outcome.faults), len(programs) // 2
        for part in (programs[:half], programs[half:]):
            compare(folder, part, options, outcome)
        if len(outcome.faults) == faults:
            outcome.faults.append(f"{[each.seed for each in programs]} fail only together\n{result.stderr[-2000:]}")
        return
    outcome.programs += len(programs)
    if result.status:
        return outcome.fault(programs[0], options, f"exit {result.status}\n{result.stderr[-1000:]}")
    found, entries = _checksums(result), _entries(text, result)
    for program in programs:
        exact = [key for key, (_, rounded) in expected.items() if key[0] == program.seed and not rounded]
        entry = entries[program.seed]
        if wrong := [key[1] for key in exact if found[key][0] != expected[key][0]]:
            outcome.fault(program, options, f"wrong answer in runs {wrong}: {entry}")
        elif "itself failed" in (entry["reason"] or ""):
            outcome.fault(program, options, entry["reason"])
        elif not exact:
            outcome.rounded += 1
        elif entry["launches"]:
            outcome.on_device += 1
        else:
            outcome.reasons[re.sub(r"-?\d+", "", entry["reason"] or "no iterations")] += 1


def _checksums(result: support.Result) -> dict[tuple[int, int], tuple[str, bool]]:
    rows = map(str.split, result.stdout.splitlines())
    return {(int(seed), int(run)): (checksum, rounded == "T") for seed, run, checksum, rounded in rows}


def _entries(text: str, result: support.Result) -> dict[int, dict]:
    """The report's entry for each seed."""
    lines = text.splitlines()
    return {int(re.findall(r"nest_(\d+)", "".join(lines[: entry["line"]]))[-1]): entry for entry in result.loops}
