"""Runs sequences through gfortran and through fortlift, and cuts one that differs down to the steps that matter."""

import itertools
import random
import re
import subprocess
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tests import support
from tests.fuzz.compare import Kind, Outcome
from tests.fuzz.sequences.kernels import build, source
from tests.fuzz.sequences.steps import PER_BUILD, Script, generate

_FLAGS = ("-fwrapv", "-ffree-line-length-none")
_MOST_SHRUNK = 3


def _seeds(rng: random.Random, count: int) -> range:
    first = rng.randrange(10**6) * PER_BUILD
    return range(first, first + count)


def _source(scripts: list[Script]) -> str:
    inputs = (f"! The input of {each.seed}:\n" + re.sub(r"(?m)^(?=.)", "! ", each.text) for each in scripts)
    return source(build(scripts[0].seed // PER_BUILD)) + "".join(inputs)


class Pair:
    """One build's two programs. Without OpenMP, gfortran gives the meaning of every sequence."""

    def __init__(self, folder: Path, number: int, options: Sequence[str]) -> None:
        settings = [each for each in options if re.match(r"[A-Z_]+=", each)]
        self.folder, self.env = folder, dict(each.split("=", 1) for each in ("OMP_NUM_THREADS=1", *settings))
        words = (*_FLAGS, support.write(folder, "sequences.f90", source(build(number)).encode()).name)
        support.execute(folder, "gfortran", *words, "-fcheck=bounds", "-o", "reference").succeeded()
        own = (*build(number).options, *(each for each in options if each not in settings))
        self.built = support.fortlift(folder, "fc", *own, *words, "-o", "program")

    def run(self, script: Script) -> tuple[support.Result, str | None]:
        """Also gives what is wrong with the result."""
        expected = support.execute(self.folder, "./reference", stdin=script.text).succeeded()
        try:
            result = support.execute(self.folder, "./program", env=self.env, stdin=script.text)
        except subprocess.TimeoutExpired:
            return expected, "it hangs"
        if result.status or "simulator: warning" in result.stderr:
            return result, f"exit {result.status}: {result.stderr[-1000:]}"
        lines = itertools.zip_longest(result.stdout.splitlines(), expected.stdout.splitlines())
        return result, next((f"printed {found}, not {right}" for found, right in lines if found != right), None)

    def shrunk(self, script: Script) -> Script:
        length = len(script.steps)
        while length := length // 2:
            for first in reversed(range(0, len(script.steps), length)):
                kept = (each for k, each in enumerate(script.steps) if each.is_needed or not 0 <= k - first < length)
                shorter = replace(script, steps=tuple(kept))
                if shorter != script and self.run(shorter)[1]:
                    script = shorter
        return script


def _count(script: Script, result: support.Result, outcome: Outcome) -> None:
    """An empty loop needs no launch, and must not pass for one that shared another's."""
    loops = sum(bool(step.iterations) for step in script.steps)
    outcome.loops += loops
    outcome.on_device += max(0, loops - sum(entry["host_runs"] for entry in result.loops))
    outcome.launches += sum(entry["launches"] for entry in result.loops)
    for entry in result.loops:
        if entry["host_runs"]:
            outcome.reasons[re.sub(r"-?\d+", "", entry["reason"])] += entry["host_runs"]


def _attempt(folder: Path, scripts: list[Script], options: Sequence[str], outcome: Outcome) -> support.Result:
    for number, sharing in itertools.groupby(scripts, lambda each: each.seed // PER_BUILD):
        pair = Pair(folder, number, options)
        if pair.built.status or "itself failed" in pair.built.stderr:
            outcome.fault(next(sharing).seed, options, pair.built.stderr[-2000:])
            continue
        for script in sharing:
            result, fault = pair.run(script)
            if not fault:
                _count(script, result, outcome)
            elif len(outcome.faults) < _MOST_SHRUNK and fault != "it hangs":
                shortest = pair.shrunk(script)
                outcome.fault(script.seed, options, f"{pair.run(shortest)[1]}\nwith the input\n{shortest.text}")
            else:
                outcome.fault(script.seed, options, fault)
    return support.Result("", "", 0)  # each fault is known by now, and halving the batch would only build it again


SEQUENCES = Kind("sequences", generate, _source, _attempt, ((),), seeds=_seeds, batch=PER_BUILD)
