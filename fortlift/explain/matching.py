"""Finds the sources' loops in a report, and refuses a report of other sources or options."""

import itertools
import os
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from fortlift.decompose.extents import largest_extent
from fortlift.diagnostics import FortliftError, Position
from fortlift.driver.offload.loop import PlannedLoop
from fortlift.driver.pipeline import Linked
from fortlift.driver.units import Translation
from fortlift.explain.setting import axes_of
from fortlift.host.interface import Placement
from fortlift.report import LoopRuns, RunReport
from fortlift.tensor.model import constant_extent

_PLACES = {"host": "the CPU", "aie": "the AIE", "coral": "Coral"}


class Mismatch(FortliftError):
    def __init__(self, report: RunReport, difference: str) -> None:
        remedy = "run the program again, and give explain the same files and options"
        super().__init__(f"{report.path} does not match these sources: {difference}; {remedy}")


def match(report: RunReport, translations: Sequence[Translation]) -> dict[LoopRuns, int]:
    """The number of each entry's placement. Entries of other files than the sources' have none."""
    placements = [placement for each in translations for placement in each.placements]
    options = [each.options for each in translations for _ in each.placements]
    files = list(dict.fromkeys(position.file for each in translations for position in each.source.positions))
    own = {name: _file_for(name, files) for name in {entry.position.file for entry in report.loops}}
    if own and not any(own.values()):
        raise Mismatch(report, f"its loops are in {', '.join(sorted(own)[:3])}{', ...' if len(own) > 3 else ''}")
    found: dict[LoopRuns, int] = {}
    for entry in report.loops:
        if not (file := own[entry.position.file]):
            continue
        place = Position(file, entry.position.line)
        there = [number for number, each in enumerate(placements) if each.position == place]
        if not there:
            raise Mismatch(report, f"it has a loop at {place}, and there is none")
        # A line may hold several loops, and a file may be included in several routines.
        found[entry] = min(there, key=lambda n: (routine_of(placements[n]) != entry.routine, n in found.values()))
        if report.is_detailed and entry.options != (ours := options[found[entry]]):
            was, now = (" ".join(words) or "no options" for words in (entry.options, ours))
            raise Mismatch(report, f"{place} was compiled with {was}, and is now with {now}")
    return found


def routine_of(placement: Placement) -> str:
    return placement.first.scope.unit.name or "main"


def loop_of(entry: LoopRuns, symbol: str | None, report: RunReport, linked: Linked) -> PlannedLoop[Any] | None:
    """The loop of that symbol, once it is seen to be the entry's."""
    loop = linked.loops[symbol] if symbol else None
    device = loop.graphs.options.target if loop else "host"
    if entry.device not in (device, "host"):  # a guard may have kept every run on the CPU
        raise Mismatch(
            report, f"{entry.position} ran on {_PLACES.get(entry.device)}, and would run on {_PLACES[device]}"
        )
    for size in entry.sizes if loop else ():
        assert loop
        axes = axes_of(loop, linked)
        if [name for name, _ in size.extents] != [axis.shown for axis in axes]:
            raise Mismatch(report, f"{entry.position} had other loops in it")
        for axis, (name, extent) in zip(axes, size.extents, strict=True):
            fixed, most = constant_extent(axis), largest_extent(axis)
            if fixed not in (None, extent) or (most is not None and extent > most):
                raise Mismatch(report, f"{entry.position} had {extent:,} iterations of {name}, and would have {most:,}")
    return loop


def _file_for(name: str, files: Sequence[str]) -> str | None:
    """A build may have named the file from another folder. Then the one whose path ends most like it is meant."""
    if name in files:
        return name

    def shared_parts(file: str) -> int:
        pairs = zip(PurePath(name).parts[::-1], PurePath(os.path.abspath(file)).parts[::-1], strict=False)
        return len(list(itertools.takewhile(lambda pair: pair[0] == pair[1], pairs)))

    best = max(files, key=shared_parts, default=None)
    return best if best and shared_parts(best) else None
