"""A plan: how one kernel uses the vector registers, and how it is streamed through DTCM."""

from dataclasses import dataclass, field

from fortlift.decompose.coral.kernel import Kernel, needs_two_passes, view_of
from fortlift.decompose.schedule import Switches
from fortlift.decompose.tiles import Tiling, round_up
from fortlift.decompose.windows import Window
from fortlift.devices import CORAL, CoralDevice
from fortlift.diagnostics import require
from fortlift.ops import Op, Type
from fortlift.tensor.arithmetic import Rounding
from fortlift.tensor.graph import Axis, Carry, Graph
from fortlift.tensor.patterns import made_from, term_of

ROW_BYTES = CORAL.vector_bytes
LANES_PER_REGISTER = CORAL.vector_bytes // Type.F32.bytes


@dataclass(frozen=True)
class CoralChoices:
    """What the user fixed. The planner chooses the rest."""

    device: CoralDevice = CORAL
    vectorize: bool = True
    reassociate: bool = False  # whether a serial loop's sum of reals may be taken in any order
    arithmetic: Rounding = Rounding.DEFAULT  # by default, only the products that a loop sums are fused
    switches: Switches = field(default_factory=Switches)
    compact: bool = False  # small code before fast code
    tile: tuple[int, ...] = ()  # the extents along the innermost loops, from the inside out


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
class DtcmTiling(Tiling):
    """Tiles whose windows are copied, as they lie, between external memory and DTCM. Lists run from the inside out."""

    windows: tuple[Window, ...] = ()

    def sizes(self, window: Window) -> list[int]:
        return [span.reach(self.tile) for span in reversed(window.spans)]

    def whole_dimensions(self, window: Window) -> int:
        """How many dimensions the window spans from end to end, and so can be copied in one run with the next."""
        count = 0
        for span, size in zip(reversed(window.spans), view_of(window.in_memory).sizes[:-1], strict=False):
            if span.reach(self.tile) != size or any(move.axis in self.split for move in span.moves):
                break
            count += 1
        return count

    def pitches(self, window: Window) -> list[int]:
        """The pitches in elements, with the buffer's size last. Each run starts a row of memory."""
        pitches, run = [1], self.whole_dimensions(window)
        for dimension, size in enumerate(self.sizes(window)):
            per_row = ROW_BYTES // window.element_bytes if dimension == run else 1
            pitches.append(round_up(pitches[-1] * size, per_row))
        return pitches

    def buffer_bytes(self, window: Window) -> int:
        return round_up(self.pitches(window)[-1] * window.element_bytes, ROW_BYTES)

    def state_bytes(self, graph: Graph, carry: Carry) -> int:
        """The size of the values that wait from one tile of the serial axes to the next."""
        size = carry.value.type.bytes * self.points(graph.parallel)
        return round_up(size, ROW_BYTES) if self.splits_serial(graph) else 0

    def scratch_bytes(self, graph: Graph) -> int:
        windows = sum(self.buffers(window) * self.buffer_bytes(window) for window in self.windows)
        return windows + sum(self.state_bytes(graph, carry) for carry in graph.carries)


@dataclass(frozen=True)
class CoralPlan:
    kernel: Kernel
    lanes: Lanes
    tiling: DtcmTiling | None  # without one, the kernel works on its operands where they lie
    choices: CoralChoices
    room: int  # the DTCM that is free for its tiles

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
    return not any(store.value in running for store in graph.stores if graph.is_in_loop(store))


def verify(plan: CoralPlan) -> None:
    graph, lanes, tiling = plan.kernel.graph, plan.lanes, plan.tiling
    require(lanes.lmul in (1, 2, 4, 8), "LMUL is not a power of two up to 8")
    require(lanes.axis in (None, *graph.parallel, *graph.serial[-1:]), "the lanes lie along an outer serial axis")
    in_order = lanes.axis not in graph.serial or may_reorder_serial(graph, plan.choices.reassociate)
    require(in_order, "the lanes reorder a recurrence")
    require(lanes.rows is None or lanes.rows in set(graph.parallel) - {lanes.axis}, "the rows are not parallel")
    require(not (lanes.rows and any(store.combiner for store in graph.stores)), "a row might be reduced twice")
    require(all(store.guard.detail is True for store in graph.stores if store.combiner), "a reduction has a guard")
    require(plan.scratch_bytes <= max(plan.room, 0), "the tiles overflow DTCM")
    if tiling:
        require(not (tiling.splits_serial(graph) and needs_two_passes(graph)), "a tile needs a later tile's result")
        for outer, inner in zip(graph.serial, graph.serial[1:], strict=False):
            later = graph.serial[graph.serial.index(inner) :]
            require(tiling.tile[outer] == 1 or set(later).isdisjoint(tiling.split), "tiles reorder the serial axes")
