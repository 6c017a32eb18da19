"""Builds a batch of mapping programs once, and runs each in a process of its own."""

import itertools
from collections.abc import Sequence
from pathlib import Path

from tests import support
from tests.fuzz.compare import Kind, Outcome
from tests.fuzz.mapping.programs import FILES, WIDTH, Program, generate, sources
from tests.fuzz.mapping.steps import ALIAS_OF_STRUCTURES

# A word with -- is an option of fortlift's, one in capitals sets a variable for the run, and the rest are gfortran's.
_OPTIONS = (
    ("-O0",),
    ("-O2", "-std=f2008", "-fsecond-underscore"),
    ("-O0", "-fcheck=all", "-ffpe-trap=invalid,zero,overflow"),
    ("-O0", "-fdefault-real-8", f"-ffree-line-length-{WIDTH}"),
    ("-O1", "FORTLIFT_CPU_SHARE=0.4", "-fno-underscoring"),
    ("-O0", "-fdefault-integer-8", "-std=f2018"),
    ("-O0", "-fno-automatic", "FORTLIFT_CPU_SHARE=auto"),
    ("-O3", "-fdefault-real-8", "-fdefault-double-8", "-fdefault-integer-8", "-fstack-arrays"),
)
_THREADS = {"OMP_NUM_THREADS": "2", "OMP_WAIT_POLICY": "passive"}


def _attempt(folder: Path, programs: list[Program], options: Sequence[str], outcome: Outcome) -> support.Result:
    for name, text in sources(programs).items():
        support.write(folder, name, text)
    own = " ".join(word for word in options if word.startswith("--"))
    settings = dict(word.split("=") for word in options if word[0].isupper())
    flags = [word for word in options if word[0] == "-" and word[1] != "-"]
    built = support.execute(folder, support.FORTLIFT_FC, *flags, *FILES, env={"FORTLIFT_FLAGS": own} if own else {})
    for program in programs if built.status == 0 else ():
        result = support.execute(folder, "./a.out", env=_THREADS | settings, stdin=str(program.seed))
        if result.status:
            outcome.fault(program.seed, options, f"exit {result.status}\n{result.stderr[-1000:]}")
        elif wrong := _difference(result, program.expected):
            outcome.fault(program.seed, options, wrong)
        else:
            outcome.count(program.seed, options, result.loops if result.report else [])
    return built


def _check_oracle(folder: Path, programs: list[Program], options: Sequence[str], outcome: Outcome) -> support.Result:
    """Without OpenMP, gfortran must accept each program and print what the oracle's third memory holds."""
    support.write(folder, "oracle.f90", _source(programs))
    built = support.execute(folder, "gfortran", *options, "oracle.f90")
    for program in programs if built.status == 0 else ():
        result = support.execute(folder, "./a.out", stdin=str(program.seed))
        # A temporary would have another address than the array that the oracle maps.
        if wrong := result.stderr or _difference(result, program.without_openmp):
            outcome.fault(program.seed, options, wrong)
    return built


def _difference(result: support.Result, expected: Sequence[str]) -> str:
    found = (line.removesuffix(".") for line in result.stdout.splitlines())
    pairs = [pair for pair in itertools.zip_longest(found, expected) if pair[0] != pair[1]]
    return "wrong answer: the check, variable and sum are '{}', and should be '{}'".format(*pairs[0]) if pairs else ""


def _source(programs: list[Program]) -> str:
    return "".join(sources(programs).values())


def _fits(program: Program, options: Sequence[str]) -> bool:
    """Even without OpenMP, gfortran 12 crashes on an associate name for an array of structures under -fno-automatic."""
    unfit = [
        word for flag, word in {"-std=f2008": "(..)", "-fno-automatic": ALIAS_OF_STRUCTURES}.items() if flag in options
    ]
    return not any(word in text for word in unfit for text in program.texts)


MAPPING = Kind("mapping", generate, _source, _attempt, _OPTIONS, _fits)
ORACLE = Kind("oracle", generate, _source, _check_oracle, (("-fcheck=all", "-std=f2018"),))
