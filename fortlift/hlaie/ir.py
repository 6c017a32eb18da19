"""The hlaie level. Its six operations are kernel, memory, external, stream, stream_read and stream_write.

A kernel's body holds objects of its streams while it calls its firmware, which runs a procedure of the loop level.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from fortlift.devices import AieDevice, Coordinates
from fortlift.diagnostics import Position
from fortlift.loops.ir import Name, Procedure

BufferName = Literal["scalars", "in", "out", "scratch", "operands"]
Period = Literal["step", "tile", "launch"]
LEAST_STACK_BYTES = 1024


@dataclass(frozen=True)
class Binding:
    """Where one of a procedure's parameters lies while it runs. A command's `operands` count in half words."""

    parameter: Name
    buffer: BufferName
    offset: int
    bytes: int
    note: str = ""  # the elements that it has, as Fortran


@dataclass(frozen=True)
class StreamParcel:
    """One packet that a routine takes or gives."""

    every: Period
    bytes: int  # that are worth copying
    held: int | None  # its place in scratch, unless it is used where it lies
    windows: tuple[Binding, ...]


@dataclass(frozen=True)
class Scale:
    """What each term of a matrix product is multiplied by: a constant, and perhaps one of the scalars."""

    constant: float
    scalar: int | None  # its offset
    applies_to: Literal["product", "left", "right"]
    origins: frozenset[Position]  # the statements that multiply and add


@dataclass(frozen=True)
class Routine:
    """What one core does for one graph."""

    procedure: Procedure
    position: Position
    tile: tuple[int, ...]  # the parallel axes from the lanes outward, and then the serial ones likewise
    parallel: int
    lanes: int
    takes: tuple[StreamParcel, ...]  # in order of arrival
    gives: tuple[StreamParcel, ...]
    keeps: tuple[Binding, ...]  # the scalars, and the carried values between chunks
    stack_bytes: int
    scratch_bytes: int
    scale: Scale | None = None  # then the procedure only turns a tile of finished sums into results

    @property
    def bindings(self) -> list[Binding]:
        return [*(window for parcel in self.takes + self.gives for window in parcel.windows), *self.keeps]


@dataclass(frozen=True)
class Multiplier:
    """The inner kernel of a matrix product, which adds the product of two panels to a tile of sums."""

    precision: Literal["f32", "bf16"]
    depth: int
    left_transposed: bool
    right_transposed: bool


@dataclass(frozen=True)
class Firmware:
    """The code on each core of one stage. A launch's parameters pick one of the routines."""

    symbol: str
    routines: tuple[Routine, ...]
    in_bytes: int  # of an object
    out_bytes: int
    multiplier: Multiplier | None = None
    chain_bytes: int = 0  # of scratch, if it runs chains: then commands in its stream pick the routines

    @property
    def stack_bytes(self) -> int:
        """The stack's size is also the address of the parameters, which lie just above it."""
        return max((routine.stack_bytes for routine in self.routines), default=LEAST_STACK_BYTES)

    @property
    def scratch_bytes(self) -> int:
        return self.chain_bytes or max(routine.scratch_bytes for routine in self.routines)

    @property
    def library(self) -> str:
        """The part of the kernel library that drives it."""
        return "chain" if self.chain_bytes else "product" if self.multiplier else "core"


@dataclass(frozen=True)
class StreamReadOp:
    """Waits for the stream's next object, and holds it under a name while the body runs."""

    stream: str
    name: str
    body: Operations


@dataclass(frozen=True)
class StreamWriteOp:
    """Waits for room on the stream. The body fills that, and then it is sent."""

    stream: str
    name: str
    body: Operations


@dataclass(frozen=True)
class CallOp:
    """Calls the firmware, with objects, counters, and the core's `parameters`, `state` and `scratch`."""

    function: str
    operands: tuple[str, ...]


@dataclass(frozen=True)
class RepeatOp:
    """Runs the body as often as the firmware has asked for, in that word of its state."""

    word: int
    counter: str
    body: Operations


Operation = StreamReadOp | StreamWriteOp | CallOp | RepeatOp
Operations = tuple[Operation, ...]
OWN_BUFFERS = ("parameters", "state", "scratch")


def operations_in(body: Iterable[Operation]) -> Iterator[Operation]:
    for operation in body:
        yield operation
        yield from () if isinstance(operation, CallOp) else operations_in(operation.body)


@dataclass(frozen=True)
class KernelOp:
    """One core, which runs its body for ever."""

    name: str
    stage: int
    body: Operations
    place: Coordinates | None = None

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(op.stream for op in operations_in(self.body) if isinstance(op, StreamReadOp)))

    @property
    def outputs(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(op.stream for op in operations_in(self.body) if isinstance(op, StreamWriteOp)))


@dataclass(frozen=True)
class Junction:
    """Splits each object of one stream among several, or joins those of several into one."""

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]


@dataclass(frozen=True)
class MemoryOp:
    """A memory tile."""

    name: str
    junctions: tuple[Junction, ...]
    place: Coordinates | None = None

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(name for junction in self.junctions for name in junction.inputs)

    @property
    def outputs(self) -> tuple[str, ...]:
        return tuple(name for junction in self.junctions for name in junction.outputs)


@dataclass(frozen=True)
class ExternalOp:
    """A connection to the host."""

    name: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    place: Coordinates | None = None


@dataclass(frozen=True)
class Stride:
    """One dimension of a walk through an object, in elements."""

    size: int
    stride: int


@dataclass(frozen=True)
class Channels:
    producer: int
    consumer: int


@dataclass(frozen=True)
class StreamOp:
    """A FIFO of objects, with buffers at each end. Every consumer gets every object."""

    name: str
    producer: str
    consumers: tuple[str, ...]
    bytes: int
    producer_depth: int
    consumer_depth: int
    layout: tuple[Stride, ...] = ()  # in which the producer sends each object, outermost first
    channels: Channels | None = None  # of DMA; neighbouring cores share memory, and need none


@dataclass(frozen=True)
class Design:
    name: str
    device: AieDevice
    firmware: tuple[Firmware, ...]  # for each stage
    externals: tuple[ExternalOp, ...]
    memories: tuple[MemoryOp, ...]
    kernels: tuple[KernelOp, ...]
    streams: tuple[StreamOp, ...]

    @property
    def parts(self) -> dict[str, ExternalOp | MemoryOp | KernelOp]:
        parts: tuple[ExternalOp | MemoryOp | KernelOp, ...] = (*self.externals, *self.memories, *self.kernels)
        return {part.name: part for part in parts}
