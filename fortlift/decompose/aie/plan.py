"""A plan: how one graph is cut into tiles, how its operations are shared among cores, and what travels between."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from fortlift.decompose.schedule import Schedule, Switches
from fortlift.decompose.tiles import Tiling, round_up
from fortlift.decompose.windows import Window
from fortlift.devices import AieDevice
from fortlift.ops import Op, Type
from fortlift.tensor.arithmetic import Care, Rounding
from fortlift.tensor.graph import Axis, Graph, Node
from fortlift.tensor.model import constant_extent
from fortlift.tensor.products import MatrixProduct

Precision = Literal["f32", "bf16"]  # of the operands of a matrix product
MOST_REDONE = 1.1  # times an odd row's vectors, where its last pass moves back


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
    arithmetic: Rounding = Rounding.DEFAULT

    @property
    def most_cores(self) -> int:
        return self.cores or self.device.cores


@dataclass(frozen=True)
class Costs:
    """What a back end's operations cost, by the labels of operation and type."""

    cycles: Callable[[str, str], float]  # for one vector
    latency: Callable[[str, str], float]
    slots: Callable[[str, str], tuple[int, int]]  # the uses of the vector slot and of the move slot
    code_bytes: Callable[[Iterable[tuple[str, str]]], int]
    offers: Callable[[str, str], bool]


def use_of(node: Node) -> tuple[str, str]:
    """An operation as the cost tables name it."""
    types = [node.type] if node.op is Op.SELECT else [node.args[0].type]
    if node.op is Op.CONVERT:
        types.append(node.type)
    return node.op.label, max(types, key=lambda type: (type.bytes, type.is_real)).value


@dataclass(frozen=True)
class Packet:
    """One object of a stream: windows back to back, then filler."""

    windows: tuple[Window, ...]

    @property
    def bytes(self) -> int:
        return sum(window.bytes for window in self.windows)


@dataclass(frozen=True)
class Traffic:
    """The packets on one of a stage's streams. A step is a tile, or one chunk of a tile's serial iterations."""

    bytes: int  # of each packet
    per_step: tuple[Packet, ...]
    per_tile: tuple[Packet, ...] = ()  # in before the first step; out after the last
    per_launch: tuple[Packet, ...] = ()  # out at the end: each core's share of the reductions

    @property
    def packets(self) -> tuple[Packet, ...]:
        return self.per_step + self.per_tile + self.per_launch

    @property
    def windows(self) -> list[Window]:
        return [window for packet in self.packets for window in packet.windows]


@dataclass(frozen=True)
class FastBody:
    """A second body for a stage, with no branch, that is right for ordinary values and notes any others."""

    arithmetic: Rounding
    care: Mapping[Node, Care]
    forms: frozenset[tuple[Op, Type]]  # the long operations that it has inline; it calls the others
    cycles: Mapping[frozenset[Axis], float]  # for one vector if nothing waits, by the axes that the work varies along
    latency: float  # of one vector's pass through the innermost loop, if nothing overlaps it
    code_bytes: int  # that it adds to the careful body's
    costs: Costs
    in_flight: int = 1  # vectors, at most
    spare_bytes: int = 0  # of the stack, in which values may wait between the parts of a loop
    routines: frozenset[tuple[str, str]] = frozenset()  # its uses that the careful body lacks, such as those for pairs
    spared: frozenset[tuple[str, str]] = frozenset()  # the careful body's uses that those leave no need of


@dataclass(frozen=True)
class Cut:
    """The operations that one core of a pipeline performs. Its cycles and code are those of the careful body."""

    nodes: tuple[Node, ...]  # each after its operands; those from earlier stages are not listed
    sends: tuple[Node, ...]  # to the next stage
    cycles: Mapping[frozenset[Axis], float]  # for one vector, by the axes that the work varies along
    uses: frozenset[tuple[str, str]]
    code_bytes: int  # an estimate, without the routines of `uses` that kernels share
    stack_bytes: int
    bodies: tuple[FastBody, ...] = ()  # that would fit a core beside it, from the fastest to the smallest

    @property
    def fast(self) -> FastBody | None:
        return self.bodies[0] if self.bodies else None


@dataclass(frozen=True)
class Stage:
    cut: Cut
    receives: Traffic
    sends: Traffic
    scratch_bytes: int  # for packets that it holds while others travel, and for carried values


@dataclass(frozen=True)
class Panels:
    """The wiring for matrix products: a column of cores shares a left panel, and a row a right one."""

    precision: Precision
    columns: int
    rows: int
    depth: int  # of a panel, along the serial axis
    left_transposed: bool  # against left(i, k)
    right_transposed: bool  # against right(k, j)


@dataclass(frozen=True)
class Wiring:
    """All that a design fixes. Plans with equal wiring can share a design."""

    device: AieDevice
    replicas: int  # of the pipeline
    packet_bytes: tuple[int, ...]  # into each stage, and out of the last
    feeds_per_column: int  # shim channels in each direction
    depth: int  # buffers at each end of a stream
    panels: Panels | None = None

    @property
    def stages(self) -> int:
        return len(self.packet_bytes) - 1


@dataclass(frozen=True)
class TileAxes:
    """The axes that a tile extends along. Along any other, it has one iteration."""

    lane: Axis  # vectors run along this
    row: Axis | None
    chunk: Axis | None  # the innermost serial axis

    @property
    def axes(self) -> tuple[Axis, ...]:
        return tuple(axis for axis in (self.lane, self.row, self.chunk) if axis)

    def tiling(self, graph: Graph, sizes: Sequence[int], schedule: Schedule) -> Tiling:
        """Tiles follow each other along the lanes, and then along the rows. Each goes through all its chunks."""
        inner = [axis for axis in (self.row, self.lane) if axis]
        split = (*(axis for axis in graph.parallel if axis not in inner), *inner, *graph.serial)
        return Tiling(dict.fromkeys(split, 1) | dict(zip(self.axes, sizes, strict=True)), split, schedule)


@dataclass(frozen=True)
class Plan:
    graph: Graph
    along: TileAxes
    tiling: Tiling
    history: Mapping[str, Schedule]  # after each pass; the tiling has the last
    lanes: int
    scalars: tuple[Node, ...]  # they travel once for each launch
    stages: tuple[Stage, ...]
    wiring: Wiring
    product: MatrixProduct | None = None  # then the stage has only the operations before and after the sum

    @property
    def device(self) -> AieDevice:
        return self.wiring.device

    @property
    def schedule(self) -> Schedule:
        return self.tiling.schedule

    def size(self, axis: Axis) -> int:
        return self.tiling.tile[axis]

    def in_flight(self, stage: Stage) -> int:
        """The vectors in each pass of a fast body's loop, which must not run past a row. Without one, 0."""
        row, vectors = self.size(self.along.lane), stage.cut.fast.in_flight if stage.cut.fast else 0
        most = MOST_REDONE * round_up(row, self.lanes) if self.has_odd_rows else row
        while vectors > 1 and not (vectors * self.lanes <= row and round_up(row, vectors * self.lanes) <= most):
            vectors //= 2
        return vectors

    @property
    def has_odd_rows(self) -> bool:
        """A row may be short of whole vectors, so that with its halo it is whole bursts of main memory."""
        return self.size(self.along.lane) % self.lanes != 0

    @property
    def parallel(self) -> tuple[Axis, ...]:
        """The axis along which tiles follow each other comes first."""
        return self.tiling.split[: len(self.graph.parallel)][::-1]

    @property
    def axes(self) -> tuple[Axis, ...]:
        return self.parallel + self.graph.serial[::-1]

    @property
    def strategy(self) -> str:
        if self.product:
            return "matrix product"
        return "iterations" if self.wiring.stages == 1 else "operations" if self.wiring.replicas == 1 else "mixed"

    @property
    def buffers_in(self) -> int:
        """A product has two streams in."""
        return 2 * self.wiring.depth if self.product else self.wiring.depth

    @property
    def buffers_out(self) -> int:
        """A product has one tile of sums."""
        return 1 if self.product else self.wiring.depth

    def is_rounded(self, window: Window) -> bool:
        """Whether the cores round it to bfloat16, in a launch before the product's."""
        panels, packets = self.wiring.panels, self.stages[0].receives.per_step
        return bool(panels and panels.precision == "bf16") and any(window in packet.windows for packet in packets)

    def memory_bytes(self, stage: Stage) -> int:
        """A stream between neighbours lies in one of the two. It is counted in both, so either may hold it."""
        buffers = self.buffers_in * stage.receives.bytes + self.buffers_out * stage.sends.bytes
        fixed = self.device.parameter_bytes + self.device.reserved_bytes
        return buffers + stage.scratch_bytes + stage.cut.stack_bytes + fixed


def has_chunks(graph: Graph, tiling: Tiling) -> bool:
    """Whether a tile may take several steps, between which its carried values wait in memory."""
    return any(not 0 < (constant_extent(axis) or 0) <= tiling.tile[axis] for axis in graph.serial)


def fit_one_core(plans: Sequence[Plan]) -> bool:
    """Whether plans of one stage can share a design, which has the largest stack and the largest data of them all."""
    stacks = [plan.stages[0].cut.stack_bytes for plan in plans]
    data = [plan.memory_bytes(plan.stages[0]) - stack for plan, stack in zip(plans, stacks, strict=True)]
    return max(stacks) + max(data) <= plans[0].device.core.memory_bytes
