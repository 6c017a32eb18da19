"""Runs a batch of loop nests through gfortran and through fortlift, and finds those that differ."""

import re
from collections.abc import Sequence
from pathlib import Path

from tests import support
from tests.fuzz.compare import Kind, Outcome
from tests.fuzz.programs import Program, generate, source

_OPTIONS = (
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


def _attempt(folder: Path, programs: list[Program], options: Sequence[str], outcome: Outcome) -> support.Result:
    """Without OpenMP, gfortran gives the meaning of every generated program."""
    text = source(programs)
    expected = _checksums(support.run_gfortran(folder, text, *_FLAGS, "-fcheck=bounds", openmp=False).succeeded())
    result = support.run(folder, text, *options, *_FLAGS, env={"OMP_NUM_THREADS": "1"})
    if result.status:
        return result
    found, entries = _checksums(result), _entries(text, result)
    for program in programs:
        exact = [key for key, (_, rounded) in expected.items() if key[0] == program.seed and not rounded]
        entry, nest = entries[program.seed], program.text.partition("end subroutine")[0]
        if wrong := [key[1] for key in exact if found[key][0] != expected[key][0]]:
            outcome.fault(program.seed, options, f"wrong answer in runs {wrong}: {entry}\n{nest}")
        elif exact or "itself failed" in (entry["reason"] or ""):
            outcome.count(program.seed, options, [entry])
        else:
            outcome.rounded += 1
    return result


def _checksums(result: support.Result) -> dict[tuple[int, int], tuple[str, bool]]:
    rows = map(str.split, result.stdout.splitlines())
    return {(int(seed), int(run)): (checksum, rounded == "T") for seed, run, checksum, rounded in rows}


def _entries(text: str, result: support.Result) -> dict[int, dict]:
    """The report's entry for each seed."""
    lines = text.splitlines()
    return {int(re.findall(r"nest_(\d+)", "".join(lines[: entry["line"]]))[-1]): entry for entry in result.loops}


NESTS = Kind("nests", generate, source, _attempt, _OPTIONS)
