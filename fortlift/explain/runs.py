"""What a report adds to the explanations: each loop's sizes, counters, chains and share of the host's work."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any

from fortlift.decompose.aie.payoff import Balance
from fortlift.diagnostics import Position
from fortlift.driver.offload.loop import PlannedLoop
from fortlift.driver.units import Translation
from fortlift.explain.aie.payoff import payoff_of_runs
from fortlift.explain.explanation import ChainAccount, RunAccount
from fortlift.explain.matching import loop_of, match
from fortlift.explain.setting import Setting, Size, axes_of, axis_names
from fortlift.hostcode.cpu_work import cpu_work
from fortlift.report import ChainRuns, LoopRuns, RunReport, RunSize, Seconds

Cycles = Callable[[PlannedLoop[Any], Setting], float]  # the estimate for one run on the loop's own design

_LIMITS = {"arithmetic": "the cores", "rows": "its short rows", "memory": "main memory", "tasks": "the DMA task rate"}


class Runs:
    """Loops are known by the numbers of their placements. Fused ones come together, with their leader first."""

    def __init__(self, report: RunReport, translations: Sequence[Translation], setting: Setting) -> None:
        self._report, self._setting = report, setting
        self._placements = [placement for each in translations for placement in each.placements]
        self._numbers = match(report, translations)
        self._loops = {entry: loop_of(entry, self._symbol(entry), report, setting.linked) for entry in self._numbers}
        self._copied = self._shares_of_copies()
        self._chains = {chain: self._chain(chain) for chain in report.chains}

    def size(self, numbers: Sequence[int]) -> Size:
        """That with the most work."""
        sizes = (self._size(entry, entry.sizes[0]) for entry in self._entries(numbers) if entry.sizes)
        return next(sizes, {})

    def account(self, numbers: Sequence[int], cycles: Cycles) -> RunAccount:
        if not (entries := [entry for entry in self._entries(numbers) if not entry.fused_into]):
            return RunAccount(0, 0, 0, 0, 0, None, None, None, None)
        leader, estimates = entries[0], [self._estimate(entry, cycles) for entry in entries]
        seconds = self._seconds(entries) if leader.device == "aie" and leader.seconds and leader.cycles else None
        cpu_seconds = sum(entry.cpu_seconds or 0 for entry in entries)
        return RunAccount(
            runs=leader.runs,
            host_runs=leader.host_runs,
            chained_runs=leader.chained_runs,
            launches=sum(entry.launches for entry in entries),
            sizes=len(leader.sizes),
            cycles=None if leader.cycles is None else sum(entry.cycles or 0 for entry in entries),
            estimate=None if None in estimates else sum(filter(None, estimates)),
            seconds=seconds.total if seconds else None,
            payoff=payoff_of_runs(Balance(asdict(seconds), cpu_seconds)) if seconds and cpu_seconds else None,
            refusal=leader.reason if self._loops[leader] and leader.host_runs else None,
        )

    def chains(self, numbers: Sequence[int]) -> tuple[ChainAccount, ...]:
        own = dict.fromkeys(chain for entry in self._entries(numbers) for chain in self._report.chains_of(entry))
        return tuple(self._chains[each] for each in sorted(own, key=lambda chain: -chain.estimated_cycles))

    def _entries(self, numbers: Sequence[int]) -> list[LoopRuns]:
        return [entry for wanted in numbers for entry, number in self._numbers.items() if number == wanted]

    def _symbol(self, entry: LoopRuns) -> str | None:
        """Fused loops run apart where a guard fails, or where the CPU takes a share."""
        placement = self._placements[self._numbers[entry]]
        fused = (self._placements[number].fused_call for each, number in self._numbers.items() if each.fused_into)
        call = placement.fused_call if placement.fused_call and placement.fused_call in fused else placement.call
        return call.symbol if call else None

    def _size(self, entry: LoopRuns, size: RunSize) -> Size:
        if not (loop := self._loops[entry]):
            return {}
        names = axis_names(axes_of(loop, self._setting.linked)).values()
        return {name: extent for name, (_, extent) in zip(names, size.extents, strict=True)}

    def _estimate(self, entry: LoopRuns, cycles: Cycles) -> float | None:
        """A chain is planned by the runtime, so for those runs the estimate is the runtime's too."""
        loop, alone = self._loops[entry], entry.device_runs - entry.chained_runs
        if not loop or not alone:
            return entry.estimated_cycles
        if not entry.sizes:
            return None
        settings = [(replace(self._setting, size=self._size(entry, size)), size.runs) for size in entry.sizes]
        total = sum(runs * cycles(loop, setting) for setting, runs in settings)
        if (unlisted := entry.device_runs - sum(runs for _, runs in settings)) > 0:
            # Of the other runs only the bytes are known. So their mean lies between one iteration and a listed size.
            listed, least = settings[-1][0], replace(self._setting, size=dict.fromkeys(settings[-1][0].size, 1))
            left = (entry.cpu_bytes or 0) - sum(runs * _cpu_bytes(loop, setting) for setting, runs in settings)
            share = max(left, 0) / unlisted / max(_cpu_bytes(loop, listed), 1)
            total += unlisted * (cycles(loop, least) + share * (cycles(loop, listed) - cycles(loop, least)))
        return entry.estimated_cycles + total * alone / entry.device_runs * (1 - (entry.cpu_share or 0))

    def _shares_of_copies(self) -> Counter[LoopRuns]:
        """A region's copies are its own loops'. All others are shared among all loops. Each pays by its traffic."""
        on_device = [entry for entry in self._report.loops if entry.cpu_bytes]
        in_region: dict[Position, list[LoopRuns]] = {}
        for entry in on_device:
            if entry in self._numbers and (region := self._placements[self._numbers[entry]].region):
                in_region.setdefault(Position(entry.position.file, region.line), []).append(entry)
        shares: Counter[LoopRuns] = Counter()
        for copies in self._report.copies:
            payers = in_region.get(copies.position) or ([] if copies.construct == "region" else on_device)
            traffic = sum(entry.cpu_bytes or 0 for entry in payers)
            shares.update({entry: copies.bytes * (entry.cpu_bytes or 0) // traffic for entry in payers})
        return shares

    def _seconds(self, entries: Sequence[LoopRuns]) -> Seconds:
        """Data is flushed because it is copied, so flushes are shared out as copies are."""
        own, whole = (
            sum((entry.seconds or Seconds() for entry in entries), Seconds()),
            self._report.seconds or Seconds(),
        )
        share = sum(self._copied[entry] for entry in entries) / max(sum(each.bytes for each in self._report.copies), 1)
        return replace(own, flushes=share * whole.flushes, copies=share * whole.copies)

    def _chain(self, chain: ChainRuns) -> ChainAccount:
        places = {entry: self._placements[number].position for entry, number in self._numbers.items()}
        return ChainAccount(
            loops=tuple(places.get(entry, entry.position) for entry in chain.loops),
            steps=math.ceil(chain.steps),
            passes=chain.runs,
            cycles=chain.cycles,
            estimate=chain.estimated_cycles,
            limit=_LIMITS.get(chain.limit, chain.limit),
            loaded=tuple(array.name for array in chain.arrays if array.loaded),
            stored=tuple(array.name for array in chain.arrays if array.stored),
            kept=tuple(array.name for array in chain.arrays if array.stays_on_chip),
        )


def _cpu_bytes(loop: PlannedLoop[Any], setting: Setting) -> int:
    extents = setting.extents(loop)
    return sum(work.bytes * math.prod(extents[axis] for axis in work.axes) for work in cpu_work(loop.program.graphs))
