"""`fortlift check`: runs each offloaded loop on the device and on the CPU, and tabulates the differences."""

import json
import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fortlift.commands.table import table
from fortlift.diagnostics import FortliftError, Position
from fortlift.driver.executable import build
from fortlift.driver.options import Option, take
from fortlift.driver.request import read_request, split_arguments
from fortlift.driver.tools import raise_stack_limit
from fortlift.host.interface import CHECK_VARIABLE

TOLERANCE = 1e-4


def read_tolerance(text: str) -> float:
    try:
        if 0 <= (value := float(text)) < math.inf:
            return value
    except ValueError:
        pass
    raise ValueError("a number that is not negative, such as 1e-5")


OWN_OPTIONS = (
    Option("--tolerance", "X", f"the largest relative difference that passes (default {TOLERANCE:g})", read_tolerance),
    Option("--absolute-tolerance", "X", "a loop also passes if no difference is larger (default 0)", read_tolerance),
)


@dataclass(frozen=True)
class Worst:
    """The largest difference of one kind, and the element that has it."""

    difference: float = 0.0
    element: str = ""
    device: float = 0.0
    cpu: float = 0.0
    is_chained: bool = False  # then `cpu` is the device's value when the loops run one by one

    @staticmethod
    def from_json(fields: dict[str, Any] | None) -> "Worst":
        if fields is None:
            return Worst()
        subscripts = f"({','.join(map(str, fields['index']))})" if fields["index"] else ""
        element = fields["variable"] + subscripts
        return Worst(fields["difference"], element, fields["device"], fields["cpu"], fields["chained"])

    @property
    def cells(self) -> tuple[str, str]:
        return (f"{self.difference:.2e}", self.element) if self.element else ("0", "-")


@dataclass(frozen=True)
class LoopDifferences:
    position: Position
    runs: int
    chains: int  # the arrays that it was the last of a chain to write
    absolute: Worst
    relative: Worst


def main(words: Sequence[str]) -> int:
    ours, arguments = split_arguments(words)
    own, others = take(OWN_OPTIONS, ours)
    relative, absolute = own.get("tolerance", TOLERANCE), own.get("absolute_tolerance", 0.0)
    status, comparisons = _measure(build(read_request(others)), arguments)
    failed = [
        each
        for each in comparisons
        if not (each.relative.difference <= relative or each.absolute.difference <= absolute)
    ]
    if comparisons:
        print(f"\n{_differences(comparisons, failed)}\n")
    for each in failed:
        worst = each.relative
        ours, theirs = ("in a chain", "loop by loop") if worst.is_chained else ("on the device", "on the CPU")
        print(f"{each.position}: {worst.element} is {worst.device!r} {ours} and {worst.cpu!r} {theirs}")
    if chains := sum(each.chains for each in comparisons):
        print(f"the table includes {chains} results of chains, against their loops run one by one")
    if failed:
        print(f"{len(failed)} of {len(comparisons)} offloaded loops differ by more than the tolerance, {relative:g}")
    elif comparisons:
        print(f"every offloaded loop is within the tolerance, {relative:g}")
    elif not status:
        print("no loop ran on the device, so there was nothing to compare")
    if status:
        sys.stdout.flush()
        raise FortliftError(
            f"the program was ended by signal {-status}" if status < 0 else f"the program exited with status {status}"
        )
    return 1 if failed else 0


def _measure(program: Path, arguments: Sequence[str]) -> tuple[int, list[LoopDifferences]]:
    raise_stack_limit()
    with tempfile.TemporaryDirectory(prefix="fortlift-") as scratch:
        variables = {**os.environ, CHECK_VARIABLE: str(Path(scratch, "check.json"))}
        status = subprocess.run([program, *arguments], env=variables).returncode
        # An MPI rank adds its number to the name.
        loops = [loop for file in Path(scratch).glob("*.json") for loop in json.loads(file.read_bytes())["loops"]]
    comparisons = [
        LoopDifferences(
            Position(loop["file"], loop["line"]),
            loop["runs"],
            loop["chains"],
            Worst.from_json(loop["absolute"]),
            Worst.from_json(loop["relative"]),
        )
        for loop in loops
        if loop["runs"]
    ]
    return status, sorted(comparisons, key=lambda each: each.position)


def _differences(comparisons: Sequence[LoopDifferences], failed: Sequence[LoopDifferences]) -> str:
    rows = [("loop", "runs", "absolute", "at", "relative", "at", "")]
    for each in comparisons:
        verdict = "FAILED" if each in failed else "ok"
        rows.append((str(each.position), str(each.runs), *each.absolute.cells, *each.relative.cells, verdict))
    return table(rows)
