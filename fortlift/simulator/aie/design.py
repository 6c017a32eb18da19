"""A design in MLIR-AIE's aie dialect, as its text states it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from fortlift.devices import MEMORY_ROW, SHIM_ROW, AieDevice, TileKind
from fortlift.diagnostics import Position
from fortlift.frontend.mlir import Operation

WORD_BYTES = 4
ELEMENT_BYTES = {"i8": 1, "ui8": 1, "i16": 2, "ui16": 2, "bf16": 2, "i32": 4, "ui32": 4, "f32": 4, "i64": 8}


class Tile(NamedTuple):
    column: int
    row: int

    def __str__(self) -> str:
        return f"tile ({self.column}, {self.row})"

    @property
    def is_shim(self) -> bool:
        return self.row == SHIM_ROW

    @property
    def is_core(self) -> bool:
        return self.row > MEMORY_ROW

    def kind(self, device: AieDevice) -> TileKind:
        return device.shim if self.is_shim else device.core if self.is_core else device.memory

    def reaches(self, other: "Tile") -> bool:
        """Whether this core can address that tile's memory: its own, or the west, north or south core's."""
        step = (other.column - self.column, other.row - self.row)
        return self.is_core and other.is_core and step in ((0, 0), (-1, 0), (0, 1), (0, -1))


class Memref(NamedTuple):
    shape: tuple[int, ...]
    element: str
    bytes: int

    def __str__(self) -> str:
        return f"memref<{'x'.join((*map(str, self.shape), self.element))}>"


class DmaDimension(NamedTuple):
    size: int
    stride: int


@dataclass(frozen=True)
class TileBuffer:
    name: str
    tile: Tile
    type: Memref
    address: int | None  # if pinned
    initial: bytes | None  # repeated to fill the buffer
    position: Position


@dataclass(frozen=True)
class FifoEnd:
    tile: Tile
    depth: int
    channel: int | None  # if pinned
    dimensions: tuple[DmaDimension, ...]  # outermost first, in elements


@dataclass(frozen=True)
class Fifo:
    name: str
    type: Memref
    producer: FifoEnd
    consumers: tuple[FifoEnd, ...]
    depths_are_exact: bool  # given as a list; otherwise the tools choose each core's depth
    via_dma: bool
    position: Position


@dataclass(frozen=True)
class FifoLink:
    inputs: tuple[Fifo, ...]
    outputs: tuple[Fifo, ...]
    offsets: tuple[int, ...]  # of the parts of a split or join, in elements
    position: Position


@dataclass(frozen=True)
class KernelSignature:
    name: str
    parameters: tuple[str, ...]  # MLIR types
    position: Position


@dataclass(frozen=True)
class Core:
    tile: Tile
    stack_bytes: int
    body: tuple[Operation, ...]
    position: Position


@dataclass(frozen=True)
class ParsedDesign:
    name: str
    device: AieDevice
    buffers: Mapping[str, TileBuffer]  # by the name of the value, such as %params
    fifos: Mapping[str, Fifo]
    links: tuple[FifoLink, ...]
    kernels: Mapping[str, KernelSignature]
    cores: tuple[Core, ...]
    constants: tuple[Operation, ...]  # those outside any core
    sequence: Operation | None
