"""A plan: how one graph is cut into tiles, how its operations are shared among cores, and what travels between."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from fortlift.decompose.aie.schedule import PLAIN, Schedule, Switches, Traits, passes, traits
from fortlift.devices import AieDevice
from fortlift.ops import Type
from fortlift.tensor.graph import Access, Axis, Graph, Node, Store
from fortlift.tensor.products import MatrixProduct

PARAMETER_WORDS = 256  # of each core's memory, written by the host before a launch
SCALAR_WORDS = 236  # those of them that are left for the loop's scalars
RESERVED_BYTES = 2048  # for the library's tables, the words that count tiles, and gaps between buffers
MOST_AXES = 12  # of a graph, with the one that tiling may add
VECTOR_WORDS = 16

Precision = Literal["f32", "bf16"]  # of the operands of a matrix product


@dataclass(frozen=True)
class Choices:
    """What the user fixed. The planner chooses the rest."""

    device: AieDevice
    strategy: str = "auto"
    cores: int | None = None
    tile: tuple[int, ...] = ()
    vectorize: bool = True
    switches: Switches = field(default_factory=Switches)
    matmul: Precision = "f32"

    @property
    def most_cores(self) -> int:
        return self.cores or self.device.cores


@dataclass(frozen=True)
class Costs:
    """What a back end's operations cost, by the labels of operation and type."""

    cycles: Callable[[str, str], float]  # for one vector
    code_bytes: Callable[[Iterable[tuple[str, str]]], int]


@dataclass(frozen=True)
class Span:
    """One dimension of a window. It holds the tile's iterations from `first` on, and `halo` more."""

    axis: Axis
    size: int  # may exceed tile and halo, where reading too much is cheaper than sending filler
    first: int = 0
    halo: int = 0
    mirrored: bool = False  # last iteration first, because DMA cannot walk backwards


@dataclass(frozen=True)
class Window:
    """The part of an operand or a result that belongs to one tile.

    With an access it is read from main memory, with a store written there, and with neither it joins two cores.
    """

    name: str
    type: Type
    spans: tuple[Span, ...]  # outermost first
    values: tuple[tuple[Node, tuple[int, ...]], ...]  # what it holds, each at an offset in iterations along each span
    access: Access | None = None
    store: Store | None = None
    transposed: bool = False  # the lanes are the second span from the inside, and the core turns them to the first

    @property
    def in_memory(self) -> Access | None:
        """What it reads or writes of main memory."""
        return self.store.access if self.store else self.access

    @cached_property
    def words(self) -> int:
        return self.type.words * math.prod(span.size for span in self.spans)


@dataclass(frozen=True)
class Packet:
    """One object of a stream: windows back to back, then filler."""

    windows: tuple[Window, ...]

    @property
    def words(self) -> int:
        return sum(window.words for window in self.windows)


@dataclass(frozen=True)
class Traffic:
    """The packets on one of a stage's streams. A step is a tile, or one chunk of a tile's serial iterations."""

    words: int  # of each packet
    per_step: tuple[Packet, ...]
    per_tile: tuple[Packet, ...] = ()  # in before the first step; out after the last
    per_launch: tuple[Packet, ...] = ()  # out at the end: each core's share of the reductions

    @property
    def packets(self) -> tuple[Packet, ...]:
        return self.per_step + self.per_tile + self.per_launch


@dataclass(frozen=True)
class Cut:
    """The operations that one core of a pipeline performs."""

    nodes: tuple[Node, ...]  # each after its operands; those from earlier stages are not listed
    sends: tuple[Node, ...]  # to the next stage
    cycles: tuple[tuple[frozenset[Axis], float], ...]  # for one vector, by the axes that the work varies along
    uses: frozenset[tuple[str, str]]
    code_bytes: int  # an estimate, without the routines of `uses` that kernels share
    stack_bytes: int


@dataclass(frozen=True)
class Stage:
    cut: Cut
    receives: Traffic
    sends: Traffic
    scratch_words: int  # for packets that it holds while others travel, and for carried values


@dataclass(frozen=True)
class Panels:
    """The wiring for matrix products: a column of cores shares a left panel, and a row a right one."""

    precision: Precision
    columns: int
    rows: int
    depth: int  # of a panel, along the serial axis
    transposed: tuple[bool, bool]  # the left and the right, against left(i, k) and right(k, j)


@dataclass(frozen=True)
class Wiring:
    """All that a design fixes. Plans with equal wiring can share a design."""

    device: AieDevice
    replicas: int  # of the pipeline
    packet_words: tuple[int, ...]  # into each stage, and out of the last
    feeds_per_column: int  # shim channels in each direction
    depth: int  # buffers at each end of a stream
    panels: Panels | None = None

    @property
    def stages(self) -> int:
        return len(self.packet_words) - 1


@dataclass(frozen=True)
class Tiling:
    """Which axes a tile extends along. Along any other, it has one iteration."""

    lane: Axis  # vectors run along this
    row: Axis | None
    chunk: Axis | None  # the innermost serial axis

    @property
    def axes(self) -> tuple[Axis, ...]:
        return tuple(axis for axis in (self.lane, self.row, self.chunk) if axis)


@dataclass(frozen=True)
class Plan:
    graph: Graph
    tiling: Tiling
    tile: tuple[int, ...]  # along `tiling.axes`
    lanes: int
    scalars: tuple[Node, ...]  # they travel once for each launch
    stages: tuple[Stage, ...]
    wiring: Wiring
    switches: Switches
    product: MatrixProduct | None = None  # then the stage has only the operations before and after the sum

    @property
    def schedules(self) -> list[tuple[str, Schedule]]:
        """Of its tile loop: at first, and after each pass."""
        return [("tiling", PLAIN), *passes(self.switches, self.wiring.replicas, uneven=bool(self.graph.live))]

    @property
    def traits(self) -> Traits:
        return traits(self.schedules[-1][1])

    def size(self, axis: Axis) -> int:
        return self.tile[self.tiling.axes.index(axis)] if axis in self.tiling.axes else 1

    @property
    def has_odd_rows(self) -> bool:
        """A row may be short of whole vectors, so that with its halo it is whole bursts of main memory."""
        return self.tile[0] % self.wiring.device.lanes != 0

    @property
    def points(self) -> int:
        """The parallel iterations of a tile. Each has its own carried values."""
        return math.prod(self.size(axis) for axis in self.parallel)

    @property
    def parallel(self) -> tuple[Axis, ...]:
        """In the order that tiles are counted, fastest first."""
        tiled = [axis for axis in self.tiling.axes if axis is not self.tiling.chunk]
        return (*tiled, *(axis for axis in reversed(self.graph.parallel) if axis not in tiled))

    @property
    def axes(self) -> tuple[Axis, ...]:
        return self.parallel + self.graph.serial[::-1]

    @property
    def strategy(self) -> str:
        if self.product:
            return "matrix product"
        return "iterations" if self.wiring.stages == 1 else "operations" if self.wiring.replicas == 1 else "mixed"

    @property
    def buffers(self) -> tuple[int, int]:
        """Of a core, for what it receives and what it sends. A product has two streams in, and one tile of sums."""
        depth = self.wiring.depth
        return (2 * depth, 1) if self.product else (depth, depth)

    def is_rounded(self, window: Window) -> bool:
        """Whether the host converts it to bfloat16."""
        panels, packets = self.wiring.panels, self.stages[0].receives.per_step
        return bool(panels and panels.precision == "bf16") and any(window in packet.windows for packet in packets)

    def memory_bytes(self, stage: Stage) -> int:
        """A stream between neighbours lies in one of the two. It is counted in both, so either may hold it."""
        receiving, sending = self.buffers
        buffers = receiving * stage.receives.words + sending * stage.sends.words
        return 4 * (buffers + stage.scratch_words + PARAMETER_WORDS) + stage.cut.stack_bytes + RESERVED_BYTES


def fit_one_core(plans: Sequence[Plan]) -> bool:
    """Whether plans of one stage can share a design, which has the largest stack and the largest data of them all."""
    stacks = [plan.stages[0].cut.stack_bytes for plan in plans]
    data = [plan.memory_bytes(plan.stages[0]) - stack for plan, stack in zip(plans, stacks, strict=True)]
    return max(stacks) + max(data) <= plans[0].wiring.device.core.memory_bytes


def ceil_div(total: int, each: int) -> int:
    return -(-total // each)


def whole_vectors(words: int) -> int:
    return ceil_div(words, VECTOR_WORDS) * VECTOR_WORDS
