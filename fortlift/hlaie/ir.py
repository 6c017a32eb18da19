"""The hlaie level. Its six operations are kernel, memory, external, stream, stream_read and stream_write."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

from fortlift.decompose.aie.mesh import Place
from fortlift.decompose.aie.plan import Plan, Stage, Wiring
from fortlift.decompose.windows import Window
from fortlift.tensor.graph import Axis, Carry, Node, Program

Buffer = Literal["in", "out", "scratch"]
Period = Literal["step", "tile", "launch"]
Layout = tuple[tuple[int, int], ...]  # the sizes and strides of a walk through an object, outermost first
Link = tuple[tuple[str, ...], tuple[str, ...]]  # the streams into a memory tile, and those that their data leaves by
Member = tuple[str, Program, Plan]  # of a design: a graph's label, the program that it belongs to, and its plan


@dataclass(frozen=True, eq=False)
class Slot:
    """Where a window lies while a kernel computes."""

    window: Window
    buffer: Buffer
    offset: int  # in bytes


@dataclass(frozen=True)
class Transfer:
    """One packet that a kernel takes or puts. `held` is its place in scratch, unless it is used where it lies."""

    slots: tuple[Slot, ...]
    every: Period
    held: int | None
    bytes: int


class StreamRead(Transfer):
    """Takes a packet from the kernel's input."""


class StreamWrite(Transfer):
    """Puts a packet on the kernel's output."""


@dataclass(frozen=True)
class TensorOps:
    """A kernel's work on whole tiles, before materialisation."""

    nodes: tuple[Node, ...]


@dataclass(frozen=True)
class For:
    """Over the tile's iterations of an axis."""

    axis: Axis
    body: tuple[Statement, ...]
    step: int = 1


@dataclass(frozen=True)
class Lanes:
    """The inner loop that chunking leaves: as wide as a vector, so each of its statements is one vector operation."""

    body: tuple[Statement, ...]


@dataclass(frozen=True)
class AfterLastChunk:
    body: tuple[Statement, ...]


@dataclass(frozen=True)
class SkipUnless:
    """Goes on to the next iteration if the condition holds in no lane."""

    node: Node


@dataclass(frozen=True)
class Let:
    node: Node


@dataclass(frozen=True)
class Load:
    node: Node
    slot: Slot
    offsets: tuple[int, ...]  # in iterations, along each span


@dataclass(frozen=True)
class Save:
    node: Node
    slot: Slot


@dataclass(frozen=True)
class Reduce:
    """A reduction starts before the loops, adds a value inside them, and is folded into its slot after them."""

    phase: Literal["start", "add", "fold"]
    node: Node
    slot: Slot


@dataclass(frozen=True)
class Carried:
    """Carried values resume before the serial loop, advance inside it, and wait in scratch for the next chunk."""

    phase: Literal["resume", "advance", "suspend"]
    carries: tuple[Carry, ...]
    offsets: tuple[int, ...]  # of each in scratch, in bytes


@dataclass(frozen=True)
class Multiply:
    """For each chunk of a matrix product, reads a panel from both streams and adds their product to the sums."""

    plan: Plan
    sums: Slot


@dataclass(frozen=True)
class AddSums:
    """The final value of a matrix product's carry: its initial one, and the sum of the terms."""

    carry: Carry
    sums: Slot


Statement = (
    StreamRead
    | StreamWrite
    | TensorOps
    | For
    | Lanes
    | AfterLastChunk
    | SkipUnless
    | Let
    | Load
    | Save
    | Reduce
    | Carried
    | Multiply
    | AddSums
)


def values_used(statement: Statement) -> tuple[Node, ...]:
    """By the statement itself, not by those inside it."""
    match statement:
        case Let(node):
            return node.args
        case Save(node) | SkipUnless(node) | Reduce("add", node):
            return (node,)
        case AddSums(carry):
            return (carry.initial,)
        case Carried("resume" | "advance" as phase, carries):
            return tuple(carry.initial if phase == "resume" else carry.next for carry in carries)
    return ()


@dataclass(frozen=True, eq=False)
class Routine:
    """One stage of one graph."""

    name: str
    program: Program
    plan: Plan
    stage: Stage
    body: tuple[Statement, ...]


@dataclass(frozen=True)
class Kernel:
    """One core's work. Each launch picks one of its routines."""

    name: str
    stage: int
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    place: Place | None = None


@dataclass(frozen=True)
class Memory:
    """A memory tile. Each link splits one stream into several, or joins several into one."""

    name: str
    links: tuple[Link, ...]
    place: Place | None = None


@dataclass(frozen=True)
class External:
    """A connection to the host."""

    name: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    place: Place | None = None


@dataclass(frozen=True)
class Fifo:
    """What placement makes of a stream. Neighbouring cores share memory, and need no DMA channel."""

    depth: int
    channels: tuple[int, int] | None  # the producer's and the consumer's
    consumer_depth: int | None = None  # if it differs


@dataclass(frozen=True)
class Stream:
    name: str
    producer: str
    consumer: str
    bytes: int
    fifo: Fifo | None = None
    other_consumers: tuple[str, ...] = ()  # of a broadcast
    layout: Layout = ()  # in which the producer sends each object

    @property
    def consumers(self) -> tuple[str, ...]:
        return self.consumer, *self.other_consumers


@dataclass(frozen=True)
class Design:
    name: str
    wiring: Wiring
    routines: tuple[tuple[Routine, ...], ...]  # for each stage, one of each graph that shares the design
    externals: tuple[External, ...]
    memories: tuple[Memory, ...]
    kernels: tuple[Kernel, ...]
    streams: tuple[Stream, ...]

    @property
    def parts(self) -> dict[str, External | Memory | Kernel]:
        parts: tuple[External | Memory | Kernel, ...] = (*self.externals, *self.memories, *self.kernels)
        return {part.name: part for part in parts}
