"""A plan: how one kernel uses the vector registers, and how it is streamed through DTCM."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from fortlift.backend_coral.kernel import Kernel, View, is_in_loop, needs_two_passes, round_up, steps, view_of
from fortlift.decompose.schedule import Schedule, Switches
from fortlift.devices import CORAL, CoralDevice
from fortlift.diagnostics import require
from fortlift.ops import Op
from fortlift.tensor.graph import Access, Axis, Carry, Graph
from fortlift.tensor.patterns import made_from, term_of

ROW_BYTES = 16
LANES_PER_REGISTER = 4


@dataclass(frozen=True)
class Choices:
    """What the user fixed. The planner chooses the rest."""

    device: CoralDevice = CORAL
    vectorize: bool = True
    reassociate: bool = False  # whether a serial loop's sum of reals may be taken in any order
    contract: bool = False  # whether any product may be fused with an addition, and not just those that a loop sums
    switches: Switches = field(default_factory=Switches)
    compact: bool = False  # small code before fast code


@dataclass(frozen=True)
class Lanes:
    """Vectors run along `axis`, in groups of `lmul` registers. Each pass of the loops does `block` of the `rows`."""

    axis: Axis | None = None
    lmul: int = 1
    rows: Axis | None = None
    block: int = 1
    late_store: bool = False  # each result is stored after the next pass's loads, so that memory need not wait for it
    early_loads: bool = False  # and each load goes before the arithmetic on the one before
    unrolled: bool = False  # the innermost loop, wholly

    @property
    def width(self) -> int:
        return LANES_PER_REGISTER * self.lmul

    def step(self, axis: Axis) -> int:
        return self.width if axis is self.axis else self.block if axis is self.rows else 1

    def loops(self, graph: Graph) -> tuple[Axis, ...]:
        """Outermost first."""
        return (*sorted(graph.parallel, key=lambda axis: axis is self.axis), *graph.serial)


@dataclass(frozen=True)
class Window:
    """The box of an external array that one tile's accesses fall in. They differ only by constants."""

    accesses: tuple[Access, ...]
    written: bool

    @property
    def view(self) -> View:
        return view_of(self.accesses[0])

    @property
    def moves(self) -> list[dict[Axis, int]]:
        """For each dimension, its step along each axis."""
        return [steps(subscript) or {} for subscript in self.accesses[0].subscripts]

    @property
    def corner(self) -> list[int]:
        """The lowest subscripts that the first iteration names."""
        return [min(each.subscripts[d].constant for each in self.accesses) for d in range(self.view.rank)]

    @property
    def halo(self) -> list[int]:
        return [max(each.subscripts[d].constant for each in self.accesses) - low for d, low in enumerate(self.corner)]

    def sizes(self, tile: Mapping[Axis, int]) -> list[int]:
        reaches = (sum(step * (tile[axis] - 1) for axis, step in moves.items()) for moves in self.moves)
        return [reach + halo + 1 for reach, halo in zip(reaches, self.halo, strict=True)]

    def whole_dimensions(self, tile: Mapping[Axis, int], split: tuple[Axis, ...]) -> int:
        """How many leading dimensions the box spans from end to end, and so can be copied in one run with the next."""
        sizes, count = self.sizes(tile), 0
        while count < len(self.view.sizes) - 1 and sizes[count] == self.view.sizes[count]:
            if not self.moves[count].keys().isdisjoint(split):
                break
            count += 1
        return count

    def pitches(self, tile: Mapping[Axis, int], split: tuple[Axis, ...]) -> list[int]:
        """In elements, with the buffer's size last. Each run starts a row of memory."""
        pitches, run = [1], self.whole_dimensions(tile, split)
        for dimension, size in enumerate(self.sizes(tile)):
            per_row = ROW_BYTES // self.view.element_bytes if dimension == run else 1
            pitches.append(round_up(pitches[-1] * size, per_row))
        return pitches


@dataclass(frozen=True)
class Tiling:
    tile: Mapping[Axis, int]
    split: tuple[Axis, ...]  # the axes that may have several tiles, outermost first
    windows: tuple[Window, ...]
    schedule: Schedule = field(default_factory=Schedule)

    def is_fixed(self, window: Window) -> bool:
        """Whether every tile has the same window, so that it is copied once."""
        return window.accesses[0].axes.isdisjoint(self.split)

    def buffers(self, window: Window) -> int:
        return 1 if self.is_fixed(window) else self.schedule.buffers

    def buffer_bytes(self, window: Window) -> int:
        return round_up(window.pitches(self.tile, self.split)[-1] * window.view.element_bytes, ROW_BYTES)

    def splits_serial(self, graph: Graph) -> bool:
        return not set(graph.serial).isdisjoint(self.split)

    def state_bytes(self, graph: Graph, carry: Carry) -> int:
        """Of the values that wait from one tile of the serial axes to the next."""
        if not self.splits_serial(graph):
            return 0
        elements = math.prod(self.tile[axis] for axis in graph.parallel)
        return round_up(4 * carry.value.type.words * elements, ROW_BYTES)

    def scratch_bytes(self, graph: Graph) -> int:
        windows = sum(self.buffers(window) * self.buffer_bytes(window) for window in self.windows)
        return windows + sum(self.state_bytes(graph, carry) for carry in graph.carries)


@dataclass(frozen=True)
class Plan:
    kernel: Kernel
    lanes: Lanes
    tiling: Tiling | None  # without one, the kernel works on its operands where they lie
    choices: Choices

    @property
    def scratch_bytes(self) -> int:
        return self.tiling.scratch_bytes(self.kernel.graph) if self.tiling else 0


def may_reorder_serial(graph: Graph, reassociate: bool) -> bool:
    """Whether each carry is a reduction, whose terms may be taken in any order."""
    running = made_from(Op.CARRY, graph.roots)
    for carry in graph.carries:
        rounds = carry.value.type.is_real and carry.next.op in (Op.ADD, Op.MUL)
        if (term := term_of(carry)) is None or term in running or (rounds and not reassociate):
            return False
    return not any(store.value in running for store in graph.stores if is_in_loop(store, graph))


def verify(plan: Plan, room: int) -> None:
    """`room` is the DTCM that is free for its tiles."""
    graph, lanes, tiling = plan.kernel.graph, plan.lanes, plan.tiling
    require(lanes.lmul in (1, 2, 4, 8), "LMUL is not a power of two up to 8")
    require(lanes.axis in (None, *graph.parallel, *graph.serial[-1:]), "the lanes lie along an outer serial axis")
    in_order = lanes.axis not in graph.serial or may_reorder_serial(graph, plan.choices.reassociate)
    require(in_order, "the lanes reorder a recurrence")
    require(lanes.rows is None or lanes.rows in set(graph.parallel) - {lanes.axis}, "the rows are not parallel")
    require(not (lanes.rows and any(store.combiner for store in graph.stores)), "a row might be reduced twice")
    require(all(store.guard.detail is True for store in graph.stores if store.combiner), "a reduction has a guard")
    require(plan.scratch_bytes <= max(room, 0), "the tiles overflow DTCM")
    if tiling:
        require(not (tiling.splits_serial(graph) and needs_two_passes(graph)), "a tile needs a later tile's result")
        for outer, inner in zip(graph.serial, graph.serial[1:], strict=False):
            later = graph.serial[graph.serial.index(inner) :]
            require(tiling.tile[outer] == 1 or set(later).isdisjoint(tiling.split), "tiles reorder the serial axes")
