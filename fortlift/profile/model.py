"""A profile: the costs of a run, from the dearest on."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from enum import Enum

from fortlift.diagnostics import Position
from fortlift.explain.words import about, listed
from fortlift.report import ChainArray, Ending, LoopRuns, RunReport, Seconds

MOST_NAMED = 6  # places or variables in one phrase


class Measure(Enum):
    """The best that a report has, by which to rank its loops."""

    SECONDS = "modelled seconds"
    CYCLES = "modelled cycles"  # Coral has no clock
    CPU_SECONDS = "seconds on the assumed CPU"  # a chip counts no cycles
    LAUNCHES = "launches"


@dataclass(frozen=True)
class Advice:
    change: str | None  # a word for it, or None if nothing would help
    text: str


@dataclass(frozen=True)
class ChainMember:
    loop: LoopRuns
    runs: int
    arithmetic: float  # its share of the chain's, by the runtime's estimate


@dataclass(frozen=True)
class Expense:
    """A chain, a loop's runs outside any chain, or copies."""

    kind: str
    title: str
    amount: float | None  # in the profile's measure, if it has one in that
    limit: str | None
    limit_words: str
    advice: Advice
    seconds: Seconds | None
    cpu_seconds: float | None = None
    facts: str = ""
    positions: tuple[Position, ...] = ()
    routines: tuple[str, ...] = ()
    members: tuple[ChainMember, ...] = ()  # of a chain, from the most arithmetic on
    arrays: tuple[ChainArray, ...] = ()  # of a chain
    endings: tuple[Ending, ...] = ()  # of a chain; or why a loop was in none


@dataclass(frozen=True)
class ProfiledRun:
    ranks: tuple[RunReport, ...]
    whole: RunReport  # their sum
    on_copies: Mapping[Position, Advice] = field(default_factory=dict)  # what would spare a directive its copies

    @property
    def measure(self) -> Measure:
        if self.whole.chip == "coral":
            return Measure.CYCLES
        if self.whole.seconds:
            return Measure.SECONDS
        return Measure.CPU_SECONDS if self.whole.is_detailed else Measure.LAUNCHES

    def amount_of(self, report: RunReport) -> float:
        loops = report.loops
        cycles, cpu = sum(loop.cycles or 0 for loop in loops), sum(loop.cpu_seconds or 0 for loop in loops)
        return self.amount(report.seconds, cycles, cpu, sum(loop.launches for loop in loops))

    def amount(self, seconds: Seconds | None, cycles: float, cpu_seconds: float | None, launches: int) -> float:
        return {
            Measure.SECONDS: seconds.total if seconds else 0,
            Measure.CYCLES: cycles,
            Measure.CPU_SECONDS: cpu_seconds or 0,
            Measure.LAUNCHES: launches,
        }[self.measure]

    def recurs(self, count: int) -> bool:
        """Whether so many times are more than a start and an end would explain."""
        return count > 2 * len(self.ranks)


@dataclass(frozen=True)
class Profile:
    run: ProfiledRun
    total: float  # in the run's measure
    once: float | None  # the modelled seconds of the first load, and of copies that are made once
    cpu_seconds: float | None
    expenses: tuple[Expense, ...]
    on_host: tuple[LoopRuns, ...]

    def share(self, expense: Expense) -> float | None:
        return expense.amount / self.total if expense.amount is not None and self.total else None


def time_text(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-4 or not seconds else ("us", 1e6)
    return f"{about(scale * seconds)} {unit}"


def bytes_text(size: float) -> str:
    return f"{about(size / 1e6)} MB" if size >= 1e5 else f"{about(size / 1e3)} KB"


def few(words: Iterable[str]) -> str:
    """A list in a sentence, which must not grow with the program."""
    distinct = list(dict.fromkeys(words))
    if len(distinct) > MOST_NAMED + 1:
        distinct[MOST_NAMED:] = [f"{len(distinct) - MOST_NAMED} more"]
    return listed(distinct)


def places(positions: Iterable[Position]) -> str:
    """A file is named once for all its lines."""
    ordered = sorted(set(positions))
    is_first = (not number or ordered[number - 1].file != each.file for number, each in enumerate(ordered))
    words = [str(each) if first else str(each.line) for each, first in zip(ordered, is_first, strict=True)]
    more = f" and {len(words) - MOST_NAMED} more" if len(words) > MOST_NAMED else ""
    return ", ".join(words[:MOST_NAMED]) + more
