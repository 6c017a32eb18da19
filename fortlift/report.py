"""Reads the report that a program writes, which docs/commands.md describes. Older reports lack some of its keys."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from dataclasses import astuple, dataclass, fields, replace
from pathlib import Path

from fortlift.devices import AIE_CHIPS, PHOENIX, AieDevice
from fortlift.diagnostics import FortliftError, Position
from fortlift.encoding import MAX_BYTES, read_text

LIMITS = ("arithmetic", "rows", "memory", "tasks")
_LARGEST = 2**80  # of a figure, so that no sum or product of them overflows
_CAUSES = {
    "reduction": "the reduction{at}",
    "update": "the update of {variable}{at}",
    "map": "the map of {variable}{at}",
    "unmap": "the end of a mapping{at}",
    "host_data": "the loop{at}, which uses data that the host can see",
    "loop": "the loop{at}, which cannot be in a chain",
    "cpu_region": "a region on the CPU{at}",
    "clock": "a clock",
    "exit": "the program's end",
    "queue_full": "a full queue",
    "pass_full": "the size that pays best",
    "design": "a change of design",
    "no_kernel": "having no kernel for chains",
    "shared_region": "sharing the region{at}",
    "host_memory": "{variable}, which the host can see",
    "layout": "the layout of its arrays",
}


@dataclass(frozen=True)
class Seconds:
    """Modelled time. On Coral, which has no clock, the first four are 0."""

    kernels: float = 0
    launches: float = 0
    reconfigurations: float = 0
    first_load: float = 0
    flushes: float = 0
    staging: float = 0
    copies: float = 0

    @property
    def total(self) -> float:
        total = 0.0
        for part in astuple(self):  # `sum` rounds in another way than the runtime
            total += part
        return total

    def __add__(self, other: Seconds) -> Seconds:
        return Seconds(*(own + others for own, others in zip(astuple(self), astuple(other), strict=True)))


@dataclass(frozen=True)
class Ending:
    """What made deferred loops run, or kept a loop from being deferred."""

    cause: str
    position: Position | None
    variable: str | None
    count: int

    @property
    def words(self) -> str:
        """They complete "ended by ..."."""
        words = _CAUSES.get(self.cause, "the host's use of device memory")
        return words.format(at=f" at {self.position}" if self.position else "", variable=self.variable or "an array")


@dataclass(frozen=True)
class RunSize:
    extents: tuple[tuple[str, int], ...]  # of each axis, in the order of the host's tables
    runs: int


@dataclass(frozen=True, eq=False)
class LoopRuns:
    """Sums over the runs of a loop, with its share of chains. What only a simulator sees is None on a chip."""

    position: Position
    routine: str | None
    options: tuple[str, ...]  # those that bear on its speed, and are not the default
    real8: bool
    device: str
    reason: str | None
    runs: int
    host_runs: int
    vectorized: bool | None
    cores: int | None
    launches: int
    reconfigurations: int
    bytes_in: int | None
    bytes_out: int | None
    bytes_staged: int
    staged: str | None  # the variable with the most of those
    cycles: int | None
    seconds: Seconds | None
    fused_into: int | None
    cpu_share: float | None
    sizes: tuple[RunSize, ...]  # the few that had the most work, from the most on
    cpu_bytes: int | None  # of its device runs, had the assumed CPU run them
    # Like the counters, these two leave out the share that the real CPU took.
    cpu_arithmetic: float | None  # cycles of one core
    cpu_seconds: float | None
    chained_runs: int
    chained_cycles: int | None
    estimated_cycles: int  # what the runtime had expected of those
    alone: tuple[Ending, ...]  # why other runs were in no chain

    @property
    def device_runs(self) -> int:
        return self.runs - self.host_runs


@dataclass(frozen=True)
class ChainArray:
    name: str
    loaded: int  # bytes, with the halos that tiles load again
    stored: int

    @property
    def stays_on_chip(self) -> bool:
        return not (self.loaded or self.stored)


@dataclass(frozen=True, eq=False)
class ChainRuns:
    """Sums over the runs of one pass. Its counters are also among those of its loops."""

    loops: tuple[LoopRuns, ...]  # of one time step
    length: int  # the runs of loops in one pass
    runs: int
    launches: int
    bytes_in: int | None
    bytes_out: int | None
    cycles: int | None
    estimated_cycles: int
    seconds: Seconds | None
    arrays: tuple[ChainArray, ...]
    fields: int
    row: int  # elements
    limit: str
    estimate: Mapping[str, int]  # the cycles of each of LIMITS, if it were all
    arithmetic: tuple[int, ...]  # an estimate of the cycles of each of `loops`
    ended_by: tuple[Ending, ...]

    @property
    def steps(self) -> float:
        return self.length / len(self.loops)

    def runs_of(self, loop: LoopRuns) -> int:
        period = len(self.loops)
        places = (place for place, each in enumerate(self.loops) if each is loop)
        return self.runs * sum((self.length - place + period - 1) // period for place in places)


@dataclass(frozen=True)
class Copies:
    """Those of one variable, in one direction, by one directive."""

    position: Position
    variable: str
    construct: str  # "region", "data", "update", or "always" for a clause with that modifier
    direction: str  # "to", "from", or "fill" for a device copy that gets no values
    count: int
    bytes: int
    unchanged: int  # how many of them carried the values that had crossed last, and that no loop has changed since


@dataclass(frozen=True, eq=False)
class RunReport:
    path: Path
    runtime: str
    chip: str
    reconfigurations: int
    seconds: Seconds | None
    is_early: bool  # it had no modelled seconds. They are worked out from its counters, which leave out copies
    is_detailed: bool  # it has sizes, chains and copies
    loops: tuple[LoopRuns, ...]
    chains: tuple[ChainRuns, ...]
    copies: tuple[Copies, ...]

    @property
    def device(self) -> AieDevice:
        """For its rates. The host's are the same beside any chip."""
        return next((chip for chip in AIE_CHIPS if chip.model == self.chip), PHOENIX)

    def at(self, position: Position) -> list[LoopRuns]:
        """Several only if different files were compiled under one name."""
        return [loop for loop in self.loops if loop.position == position]

    def chains_of(self, loop: LoopRuns) -> list[ChainRuns]:
        return [chain for chain in self.chains if loop in chain.loops]


def read_report(path: Path) -> RunReport:
    text = read_text(path)
    try:
        return _report(path, _Members(_parsed(text), ""))
    except _NoReport as fault:
        raise FortliftError(f"{path}: {fault}") from None


class _NoReport(Exception):
    pass


def _parsed(text: str) -> object:
    if not text.strip():
        raise _NoReport("it is empty; a program writes its report when it exits, but not if it is killed")
    if not text.lstrip().startswith("{") or len(text) > MAX_BYTES:
        raise _NoReport("this is no report; run the program with FORTLIFT_REPORT=FILE, and give that file")
    try:
        return json.loads(text)
    except json.JSONDecodeError as fault:
        is_cut = fault.pos >= len(text.rstrip()) or not text.rstrip().endswith("]}")
        cause = "it is cut short or damaged" if is_cut else "it is not valid JSON"
        raise _NoReport(f"{cause}, at line {fault.lineno}; run the program again") from None
    except (ValueError, RecursionError):
        raise _NoReport("it is not valid JSON; run the program again") from None


class _Members:
    """A JSON object, whose members are checked as they are taken. One that may be missing may also be null."""

    def __init__(self, value: object, name: str) -> None:
        if not isinstance(value, dict):
            raise _NoReport(f"this is no report: {name.removesuffix('.')} is not an object")
        self._values, self._name = value, name

    def __contains__(self, key: str) -> bool:
        return key in self._values

    def fault(self, key: str, wanted: str) -> _NoReport:
        return _NoReport(f"this is no report: {self._name}{key} is " + (f"not {wanted}" if key in self else "missing"))

    def optional_number(self, key: str) -> float | None:
        value = self._values.get(key)
        if value is None:
            return None
        if type(value) not in (int, float) or not 0 <= value <= _LARGEST:
            raise self.fault(key, "a number from 0 up")
        return float(value)

    def optional_count(self, key: str) -> int | None:
        return None if self.optional_number(key) is None else math.floor(self._values[key])

    def count(self, key: str, least: int = 0) -> int:
        value = self.optional_count(key)
        if value is None or value < least:
            raise self.fault(key, f"a number from {least} up")
        return value

    def optional_text(self, key: str) -> str | None:
        return None if self._values.get(key) is None else self.text(key)

    def text(self, key: str) -> str:
        if not isinstance(value := self._values.get(key), str):
            raise self.fault(key, "a string")
        return value

    def optional_truth(self, key: str) -> bool | None:
        if (value := self._values.get(key)) is not None and not isinstance(value, bool):
            raise self.fault(key, "true or false")
        return value

    def optional_part(self, key: str) -> _Members | None:
        return None if self._values.get(key) is None else self.part(key)

    def part(self, key: str) -> _Members:
        """An empty one if it is missing."""
        return _Members(self._values.get(key, {}), f"{self._name}{key}.")

    def listed(self, key: str) -> tuple[_Members, list[str]]:
        """An array, as an object and its keys. An empty one if it is missing."""
        if not isinstance(values := self._values.get(key, []), list):
            raise self.fault(key, "an array")
        items = {f"[{number}]": value for number, value in enumerate(values)}
        return _Members(items, self._name + key), list(items)

    def parts(self, key: str) -> list[_Members]:
        items, keys = self.listed(key)
        return [items.part(each) for each in keys]

    def counts(self, key: str) -> list[int]:
        items, keys = self.listed(key)
        return [items.count(each) for each in keys]

    def texts(self, key: str) -> list[str]:
        items, keys = self.listed(key)
        return [items.text(each) for each in keys]

    def position(self) -> Position:
        return Position(self.text("file"), self.count("line"))


def _report(path: Path, top: _Members) -> RunReport:
    if (format := top.count("format")) != 1:
        raise _NoReport(f"it has format {format}, and this fortlift reads format 1")
    runtime = top.text("runtime")
    if "loops" not in top:
        raise top.fault("loops", "an array")
    loops = tuple(map(_loop, top.parts("loops")))
    on_coral = any(loop.device == "coral" for loop in loops)
    report = RunReport(
        path=path,
        runtime=runtime,
        chip=top.optional_text("chip") or ("coral" if on_coral else PHOENIX.model),
        reconfigurations=top.count("reconfigurations"),
        seconds=_seconds(top),
        is_early="modelled_seconds" not in top,
        is_detailed="chains" in top,
        loops=loops,
        chains=tuple(_chain(each, loops) for each in top.parts("chains")),
        copies=tuple(map(_copies, top.parts("copies"))),
    )
    return _with_seconds_from_counters(report) if report.is_early and runtime == "sim" else report


def _with_seconds_from_counters(report: RunReport) -> RunReport:
    rates, host = report.device.rates, report.device.host

    def seconds_of(loop: LoopRuns) -> Seconds:
        staging = loop.bytes_staged / host.staging
        if loop.device == "coral":
            return Seconds(staging=staging)
        return Seconds((loop.cycles or 0) / rates.hertz, loop.launches * rates.launch / rates.hertz, staging=staging)

    loops = tuple(replace(loop, seconds=seconds_of(loop)) for loop in report.loops)
    loads, load = 0 if report.chip == "coral" else report.reconfigurations, rates.reconfiguration / rates.hertz
    changes = Seconds(reconfigurations=max(loads - 1, 0) * load, first_load=min(loads, 1) * load)
    return replace(report, loops=loops, chains=(), seconds=sum(map(seconds_of, loops), changes))


def _seconds(owner: _Members) -> Seconds | None:
    parts = owner.optional_part("modelled_seconds")
    return None if parts is None else Seconds(*(parts.optional_number(each.name) or 0.0 for each in fields(Seconds)))


def _loop(entry: _Members) -> LoopRuns:
    cpu, chained, host_runs = entry.part("assumed_cpu"), entry.part("chained"), entry.count("host_runs")
    share = entry.optional_number("cpu_share")

    def of_the_devices_part(key: str) -> float | None:
        whole = cpu.optional_number(key)
        return whole and whole * max(1 - (share or 0), 0)

    return LoopRuns(
        position=entry.position(),
        routine=entry.optional_text("routine"),
        options=tuple(entry.texts("options")),
        real8=bool(entry.optional_truth("real8")),
        device=entry.text("device"),
        reason=entry.optional_text("reason"),
        runs=entry.count("runs", least=host_runs),
        host_runs=host_runs,
        vectorized=entry.optional_truth("vectorized"),
        cores=entry.optional_count("cores"),
        launches=entry.count("launches"),
        reconfigurations=entry.optional_count("reconfigurations") or 0,
        bytes_in=entry.optional_count("bytes_in"),
        bytes_out=entry.optional_count("bytes_out"),
        bytes_staged=entry.count("bytes_staged"),
        staged=entry.optional_text("staged"),
        cycles=entry.optional_count("cycles"),
        seconds=_seconds(entry),
        fused_into=entry.optional_count("fused_into"),
        cpu_share=share,
        sizes=tuple(map(_size, entry.parts("sizes"))),
        cpu_bytes=cpu.optional_count("bytes"),
        cpu_arithmetic=of_the_devices_part("arithmetic"),
        cpu_seconds=of_the_devices_part("seconds"),
        chained_runs=chained.optional_count("runs") or 0,
        chained_cycles=chained.optional_count("cycles"),
        estimated_cycles=chained.optional_count("estimated_cycles") or 0,
        alone=tuple(map(_ending, entry.parts("alone"))),
    )


def _size(entry: _Members) -> RunSize:
    axes, keys = entry.listed("extents")
    pairs = (axes.listed(key)[0] for key in keys)
    return RunSize(tuple((pair.text("[0]"), pair.count("[1]")) for pair in pairs), entry.count("runs", least=1))


def _ending(entry: _Members) -> Ending:
    position = None if entry.optional_text("file") is None else entry.position()
    return Ending(entry.text("cause"), position, entry.optional_text("variable"), entry.count("count", least=1))


def _chain(entry: _Members, loops: tuple[LoopRuns, ...]) -> ChainRuns:
    numbers, arithmetic = entry.counts("loops"), entry.counts("arithmetic")
    if not numbers or max(numbers) >= len(loops):
        raise entry.fault("loops", "a list of the report's loops")
    if len(arithmetic) != len(numbers):
        raise entry.fault("arithmetic", "a figure for each loop")
    arrays = (
        ChainArray(each.text("name"), each.count("loaded"), each.count("stored")) for each in entry.parts("arrays")
    )
    return ChainRuns(
        loops=tuple(loops[number] for number in numbers),
        length=entry.count("length", least=len(numbers)),
        runs=entry.count("runs", least=1),
        launches=entry.count("launches"),
        bytes_in=entry.optional_count("bytes_in"),
        bytes_out=entry.optional_count("bytes_out"),
        cycles=entry.optional_count("cycles"),
        estimated_cycles=entry.count("estimated_cycles"),
        seconds=_seconds(entry),
        arrays=tuple(arrays),
        fields=entry.count("fields"),
        row=entry.count("row"),
        limit=entry.text("limit"),
        estimate={limit: entry.part("estimate").count(limit) for limit in LIMITS},
        arithmetic=tuple(arithmetic),
        ended_by=tuple(map(_ending, entry.parts("ended_by"))),
    )


def _copies(entry: _Members) -> Copies:
    return Copies(
        position=entry.position(),
        variable=entry.text("variable"),
        construct=entry.text("construct"),
        direction=entry.text("direction"),
        count=entry.count("count", least=1),
        bytes=entry.count("bytes"),
        unchanged=entry.count("unchanged"),
    )
