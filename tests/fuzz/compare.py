"""What the kinds of generated program share: seeds, batches, and narrowing a failed build down to one program."""

import itertools
import random
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tests import support


@dataclass(frozen=True)
class Kind:
    """A program is named by its `seed`, so that it can be run again alone."""

    name: str
    generate: Callable[[int], Any]
    source: Callable[[list[Any]], str]
    # Builds and runs a batch, and records what became of each program, unless the batch fails as a whole.
    attempt: Callable[[Path, list[Any], Sequence[str], "Outcome"], support.Result]
    options: tuple[tuple[str, ...], ...]  # the sets that the batches take in turn
    fits: Callable[[Any, Sequence[str]], bool] = lambda program, options: True
    seeds: Callable[[random.Random, int], Sequence[int]] = lambda rng, count: rng.sample(range(2**32), count)
    batch: int = 50


@dataclass
class Outcome:
    kind: Kind
    programs: int = 0
    loops: int = 0  # of the programs that were compared
    on_device: int = 0  # those that were launched
    launches: int = 0  # of those, where a kind counts each run of a loop. Chained loops share one
    rounded: int = 0  # programs with no run to compare, because gfortran's results were not exact
    reasons: Counter[str] = field(default_factory=Counter)  # why the other loops stayed on the CPU
    faults: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        shared = f", in {self.launches} launches" if self.launches else ""
        return (
            f"{self.kind.name}: {self.programs} programs, {self.rounded} not exact; "
            f"{self.on_device} of {self.loops} loops ran on the device{shared}; {len(self.faults)} faults"
        )

    def fault(self, seed: int, options: Sequence[str], what: str) -> None:
        again = " ".join([f"python -m tests.fuzz --kind {self.kind.name} --only {seed} --", *options])
        self.faults.append(f"{again}\n{what}")

    def count(self, seed: int, options: Sequence[str], entries: list[dict]) -> None:
        """Takes in the report's entries for a program whose answer was right."""
        for entry in entries:
            self.loops += 1
            if "itself failed" in (entry["reason"] or ""):
                self.fault(seed, options, entry["reason"])
            elif entry["launches"] or entry.get("fused_into"):
                self.on_device += 1
            else:
                self.reasons[re.sub(r"-?\d+", "", entry["reason"] or "no iterations")] += 1


def draw(kind: Kind, count: int, seed: int) -> list[Any]:
    """Not by Hypothesis, whose draws vary with the constants of the modules that happen to be loaded."""
    return list(map(kind.generate, kind.seeds(random.Random(seed), count)))


def batches(kind: Kind, programs: list[Any]) -> Iterator[tuple[list[Any], tuple[str, ...]]]:
    """Each with the next set of options, and with programs that are valid under it."""
    waiting = {program.seed: program for program in programs}
    for options in itertools.takewhile(lambda _: waiting, itertools.cycle(kind.options)):
        if seeds := [seed for seed, program in waiting.items() if kind.fits(program, options)][: kind.batch]:
            yield list(map(waiting.pop, seeds)), options


def compare(folder: Path, programs: list[Any], options: Sequence[str], outcome: Outcome) -> None:
    result = outcome.kind.attempt(folder, programs, options, outcome)
    if result.status and len(programs) > 1:
        faults, half = len(outcome.faults), len(programs) // 2
        for part in (programs[:half], programs[half:]):
            compare(folder, part, options, outcome)
        if len(outcome.faults) == faults:
            outcome.faults.append(f"{[each.seed for each in programs]} fail only together\n{result.stderr[-2000:]}")
        return
    outcome.programs += len(programs)
    if result.status:
        outcome.fault(programs[0].seed, options, f"exit {result.status}\n{result.stderr[-1000:]}")
