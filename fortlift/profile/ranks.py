"""Adds up the reports of several MPI ranks."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from fortlift.diagnostics import FortliftError
from fortlift.report import LoopRuns, RunReport, Seconds

_COUNTERS = ["runs", "host_runs", "launches", "reconfigurations", "bytes_in", "bytes_out", "bytes_staged", "cycles"]
_COUNTERS += ["seconds", "cpu_bytes", "cpu_seconds", "cpu_arithmetic"]
_COUNTERS += ["chained_runs", "chained_cycles", "estimated_cycles", "alone"]


def merged(reports: Sequence[RunReport]) -> RunReport:
    """A loop gets one entry. Chains and copies are listed rank after rank."""
    leader = next((each for each in reports if any(loop.device_runs for loop in each.loops)), reports[0])
    for report in reports:
        _require_alike(report, leader)
    entries: dict[object, list[LoopRuns]] = {}
    for report in reports:
        seen: Counter[object] = Counter()  # different files may have been compiled under one name
        for loop in report.loops:
            seen[place := (loop.position, loop.routine)] += 1
            entries.setdefault((place, seen[place]), []).append(loop)
    sums = [(_added(loops), loops) for loops in entries.values()]
    sum_of = {loop: whole for whole, loops in sums for loop in loops}
    chains = (chain for report in reports for chain in report.chains)
    return replace(
        leader,
        reconfigurations=sum(report.reconfigurations for report in reports),
        seconds=leader.seconds and sum((report.seconds for report in reports if report.seconds), Seconds()),
        loops=tuple(whole for whole, _ in sums),
        chains=tuple(replace(chain, loops=tuple(sum_of[loop] for loop in chain.loops)) for chain in chains),
        copies=tuple(copies for report in reports for copies in report.copies),
    )


def _require_alike(report: RunReport, leader: RunReport) -> None:
    """A rank that ran nothing on the device does not know which chip it was built for."""
    is_idle = not any(loop.device_runs for loop in report.loops)
    differences = {
        "one is of a simulator and one of a chip": report.runtime != leader.runtime,
        f"one is of {leader.chip} and one of {report.chip}": report.chip != leader.chip and not is_idle,
        "different releases wrote them": (report.is_early, report.is_detailed) != (leader.is_early, leader.is_detailed),
    }
    for difference, is_so in differences.items():
        if is_so:
            raise FortliftError(f"{leader.path} and {report.path} are not ranks of one run: {difference}")


def _added(loops: Sequence[LoopRuns]) -> LoopRuns:
    busiest = max(loops, key=lambda loop: loop.device_runs)
    sums = {name: _sum(getattr(loop, name) for loop in loops) for name in _COUNTERS}
    return replace(busiest, reason=next((loop.reason for loop in loops if loop.reason), None), **sums)


def _sum(values: Iterable[Any]) -> Any:
    """None if all are."""
    known = [value for value in values if value is not None]
    return sum(known[1:], known[0]) if known else None
