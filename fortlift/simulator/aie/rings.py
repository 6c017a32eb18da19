"""What object FIFOs are lowered to: rings of buffers, and DMA channels with streams between them."""

from dataclasses import dataclass
from typing import NamedTuple

from fortlift.simulator.aie.design import DmaDimension, Fifo, Tile


class EndKey(NamedTuple):
    """Names an end of a FIFO."""

    fifo: str
    tile: Tile
    produces: bool


@dataclass(frozen=True, eq=False)
class Ring:
    """Buffers in one tile under one pair of locks: one party fills them in turn, and one empties them."""

    fifo: Fifo
    tile: Tile
    depth: int
    bytes: int


@dataclass(frozen=True)
class Port:
    """A DMA channel. It serves one object of each ring in turn; a shim's has no rings."""

    tile: Tile
    channel: int
    rings: tuple[Ring, ...]
    dimensions: tuple[DmaDimension, ...]  # outermost first, in words


@dataclass(frozen=True)
class Stream:
    name: str
    source: Port
    targets: tuple[Port, ...]
