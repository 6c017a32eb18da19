"""Chooses what is copied from external memory into DTCM, and in what tiles.

The core reads external memory itself at three cycles a row instead of one, and a copy costs more than that. So without
a DMA engine only data that is used several times is copied, and the rest streams straight through the registers.
An engine or a tile that the user asks for is used, whether or not it pays.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

from fortlift.decompose import schedule
from fortlift.decompose.coral import costs
from fortlift.decompose.coral.kernel import ArrayView, Kernel, needs_two_passes
from fortlift.decompose.coral.plan import ROW_BYTES, CoralChoices, DtcmTiling, Lanes
from fortlift.decompose.tiles import round_up
from fortlift.decompose.windows import Window, by_subscript, is_box, written_box
from fortlift.diagnostics import KeepOnCpu
from fortlift.ops import READS
from fortlift.tensor import index
from fortlift.tensor.graph import Access, Axis, Store

WORTHWHILE = 200  # cycles; a smaller gain does not pay for the code


def choose_tiling(kernel: Kernel, lanes: Lanes, choices: CoralChoices, room: int) -> DtcmTiling | None:
    if choices.compact or not all(kernel.typical.values()):
        return None
    planner = _Planner(kernel, lanes, choices, room, _schedule(choices))
    if choices.tile:
        return planner.as_asked(tuple(_windows(kernel, choices)))
    useful = tuple(window for window in _windows(kernel, choices) if planner.may_pay(window))
    if not useful:
        return None
    subsets = dict.fromkeys([useful, *((window,) for window in useful[:4])])  # all of them, or one alone
    tilings = [tiling for windows in subsets for thrift in (0, 0.5, 1) if (tiling := planner.grow(windows, thrift))]
    best = max(tilings, key=planner.gain, default=None)
    return best if best and (choices.device.dma or planner.gain(best) > WORTHWHILE) else None


def _schedule(choices: CoralChoices) -> schedule.Schedule:
    """A second buffer is of use only if something other than the core fills it."""
    ping_pong = choices.switches.ping_pong and choices.device.dma
    switches = replace(choices.switches, forall=False, fork=False, ping_pong=ping_pong)
    return schedule.last(schedule.scheduled(switches))


def _windows(kernel: Kernel, choices: CoralChoices) -> list[Window]:
    """The windows that could be copied. Only an engine takes results: the core gains nothing by going through DTCM."""
    windows = by_subscript(node for node in kernel.nodes if node.op in READS and _is_external_box(node.access))
    if choices.device.dma:
        windows += [written_box(store) for store in kernel.graph.stores if _fills_a_box(store)]
    return windows


def _is_external_box(access: Access) -> bool:
    return isinstance(access.array, ArrayView) and access.array.external and is_box(access)


def _fills_a_box(store: Store) -> bool:
    """A buffer is copied out whole, so the store must write every element of it."""
    access = store.access
    is_dense = all(step == 1 for each in access.subscripts for _, step in each.terms) and index.is_slice(access)
    is_plain = store.guard.detail is True and not store.combiner
    return _is_external_box(access) and is_dense and is_plain and access.axes == set(store.axes)


class _Planner:
    def __init__(self, kernel: Kernel, lanes: Lanes, choices: CoralChoices, room: int, plan: schedule.Schedule) -> None:
        self._kernel, self._lanes, self._room, self._schedule = kernel, lanes, room, plan
        self._loops, self._device = lanes.loops(kernel.graph), choices.device
        self._overlaps = plan.overlaps
        self._two_passes = needs_two_passes(kernel.graph)
        self._savings: dict[Window, float] = {}
        self._asked = dict(zip(reversed(self._loops), choices.tile, strict=False))

    def _saving(self, window: Window) -> float:
        """What the kernel's own accesses gain by finding the window in DTCM."""
        if window not in self._savings:
            assert window.in_memory
            each = costs.external_cycles(self._kernel, self._lanes, window.in_memory, self._device)
            self._savings[window] = each * len(window.contents) * (2 if self._two_passes else 1)
        return self._savings[window]

    def may_pay(self, window: Window) -> bool:
        whole = DtcmTiling(self._kernel.typical, (), windows=(window,))
        return self._saving(window) > (0 if self._device.dma else self._copy(whole, window))

    def _copy(self, tiling: DtcmTiling, window: Window) -> float:
        """The core's time for one copy."""
        runs, rows = costs.runs_and_rows(tiling, window)
        moving = runs * costs.core_copy_cycles(rows, self._device)
        if not self._device.dma:
            return runs * costs.RUN_START + moving
        # The core waits for all but the last chain, and for that too unless there is a second buffer.
        awaited = max(runs - self._device.dma_chain / 2, 0) if self._overlaps else runs
        return (
            runs * costs.DESCRIPTOR
            + moving / 4
            + awaited * rows * (self._device.rates.dma_row + self._device.external_wait)
        )

    def gain(self, tiling: DtcmTiling) -> float:
        """The cycles that the tiling saves, against working in external memory."""
        graph = self._kernel.graph
        tiles = math.prod(self._kernel.typical[axis] / tiling.tile[axis] for axis in tiling.split)
        state_rows = sum(tiling.state_bytes(graph, carry) for carry in graph.carries) / ROW_BYTES
        exposed = 2 if self._overlaps else 0  # nothing hides the first copy and the last
        total = -tiles * (costs.TILE_START + 4 * state_rows)
        for window in tiling.windows:
            copies = costs.copies_of(self._kernel, tiling, window) + exposed
            total += self._saving(window) - copies * self._copy(tiling, window)
        return total

    def _tiling(self, tile: Mapping[Axis, int], windows: tuple[Window, ...]) -> DtcmTiling:
        extents = self._kernel.extents
        return DtcmTiling(
            tile, tuple(axis for axis in self._loops if tile[axis] != extents[axis]), self._schedule, windows
        )

    def as_asked(self, windows: tuple[Window, ...]) -> DtcmTiling | None:
        """The planner still chooses the extents that the user has left out."""
        if not windows or not self._smallest():
            return None
        tilings = [tiling for thrift in (0, 0.5, 1) if (tiling := self.grow(windows, thrift))]
        if not tilings:
            raise KeepOnCpu(f"the operands of one tile do not fit {self._device.dtcm.name}; choose a smaller --tile")
        return max(tilings, key=self.gain)

    def _smallest(self) -> dict[Axis, int] | None:
        """A tile holds whole vectors and register blocks, and keeps the order of the serial loops."""
        kernel, serial = self._kernel, self._kernel.graph.serial
        tile = {axis: min(self._lanes.step(axis), kernel.typical[axis]) for axis in self._loops}
        for axis, size in self._asked.items():
            whole, extent = round_up(size, self._lanes.step(axis)), kernel.extents[axis]
            tile[axis] = min(whole, extent) if isinstance(extent, int) else whole
        if self._two_passes:
            is_known = all(isinstance(kernel.extents[axis], int) for axis in serial)
            return tile | {axis: kernel.typical[axis] for axis in serial} if is_known else None
        for place, axis in enumerate(serial):
            if any(tile[inner] != kernel.extents[inner] for inner in serial[place + 1 :]):
                tile[axis] = 1
        return tile

    def grow(self, windows: tuple[Window, ...], thrift: float) -> DtcmTiling | None:
        """Starts from the smallest tile, and keeps enlarging it along the axis where that gains most.

        With a `thrift` of 1 the gain is counted for each byte that it takes, and with 0 whatever it takes.
        """
        graph = self._kernel.graph
        if (tile := self._smallest()) is None:
            return None
        tiling, best = self._tiling(tile, windows), None
        while tiling.scratch_bytes(graph) <= self._room:
            best = max(filter(None, [best, tiling]), key=self.gain)
            larger = [each for factor in (2, 1.25) for each in self._enlarged(tiling, factor)]
            if not larger:
                break
            before, gain = tiling.scratch_bytes(graph), self.gain(tiling)
            tiling = max(
                larger, key=lambda new: (self.gain(new) - gain) / max(new.scratch_bytes(graph) - before, 1) ** thrift
            )
        return best

    def _enlarged(self, tiling: DtcmTiling, factor: float) -> list[DtcmTiling]:
        graph, found = self._kernel.graph, []
        for axis in self._loops:
            inner = graph.serial[graph.serial.index(axis) + 1 :] if axis in graph.serial else ()
            step, extent = self._lanes.step(axis), self._kernel.typical[axis]
            if axis not in self._asked and tiling.tile[axis] < extent and set(inner).isdisjoint(tiling.split):
                size = min(math.ceil(tiling.tile[axis] * factor / step) * step, extent)
                found.append(self._tiling({**tiling.tile, axis: size}, tiling.windows))
        return [each for each in found if each.scratch_bytes(graph) <= self._room]
