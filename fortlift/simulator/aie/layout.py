"""Lowers object FIFOs to buffers and DMA channels as MLIR-AIE does."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

from fortlift.diagnostics import FortliftError
from fortlift.frontend.mlir import Operation, tokens
from fortlift.simulator.aie.design import (
    ELEMENT_BYTES,
    WORD_BYTES,
    DmaDimension,
    Fifo,
    FifoEnd,
    FifoLink,
    ParsedDesign,
    Tile,
)
from fortlift.simulator.aie.limits import allocate_memory, check_descriptors, check_locks
from fortlift.simulator.aie.rings import EndKey, Port, Ring, Stream
from fortlift.simulator.aie.routing import check_routes


@dataclass(frozen=True)
class DesignLayout:
    rings: tuple[Ring, ...]
    streams: Mapping[str, Stream]
    core_ends: Mapping[EndKey, Ring]  # the ends that a core may acquire from
    addresses: Mapping[str, int]  # of the buffers, by the name of the value


def lay_out(design: ParsedDesign) -> DesignLayout:
    linked: dict[EndKey, tuple[Ring, ...]] = {}
    for link in design.links:
        for key, parts in _link_rings(link):
            if linked.setdefault(key, parts) is not parts:
                raise FortliftError(f"{key.tile}: @{key.fifo} is in two links", link.position)

    core_ends: dict[EndKey, Ring] = {}
    streamed = []
    for fifo in design.fifos.values():
        keys = [key for key, _ in _ends(fifo)]
        if (home := _shared_memory(fifo)) and not any(key in linked for key in keys):
            core_ends.update(dict.fromkeys(keys, Ring(fifo, home, fifo.producer.depth, fifo.type.bytes)))
            continue
        streamed.append(fifo)
        for key, end in _ends(fifo):
            if key in linked or end.tile.is_shim:
                continue
            if not end.tile.is_core:
                raise FortliftError(f"{end.tile}: @{fifo.name} ends here, but is in no link", fifo.position)
            core_ends[key] = Ring(fifo, end.tile, _core_depth(design, fifo, end), fifo.type.bytes)

    channels = _assign_channels(design, streamed)
    streams = {}
    for fifo in streamed:
        ports = []
        for key, end in _ends(fifo):
            served = (core_ends[key],) if key in core_ends else linked.get(key, ())
            ports.append(Port(end.tile, channels[key], served, _word_dimensions(design, fifo, end, served)))
        streams[fifo.name] = Stream(fifo.name, ports[0], tuple(ports[1:]))

    rings = tuple(dict.fromkeys([*core_ends.values(), *(ring for parts in linked.values() for ring in parts)]))
    addresses = allocate_memory(design, rings)
    check_locks(design, rings)
    check_descriptors(design, streams)
    check_routes(design.device, streamed)
    return DesignLayout(rings, streams, core_ends, addresses)


def _ends(fifo: Fifo) -> list[tuple[EndKey, FifoEnd]]:
    return [(EndKey(fifo.name, end.tile, end is fifo.producer), end) for end in (fifo.producer, *fifo.consumers)]


def _shared_memory(fifo: Fifo) -> Tile | None:
    """The tile that holds the objects, if the FIFO joins two neighbours and needs no DMA."""
    producer, consumer = fifo.producer, fifo.consumers[0]
    if len(fifo.consumers) > 1 or fifo.via_dma or producer.dimensions or consumer.dimensions:
        return None
    if consumer.tile.reaches(producer.tile):
        return producer.tile
    return consumer.tile if producer.tile.reaches(consumer.tile) else None


def _core_depth(design: ParsedDesign, fifo: Fifo, end: FifoEnd) -> int:
    """Unless the depths are listed, a core gets one buffer more than it ever holds."""
    if fifo.depths_are_exact:
        return end.depth
    bodies = [core.body for core in design.cores if core.tile == end.tile]
    most = max((held for body in bodies for held in _acquires(body, fifo.name)), default=0)
    return end.depth if most == 0 or most == end.depth == 1 else most + 1


def _acquires(body: Sequence[Operation], fifo: str) -> Iterator[int]:
    for op in body:
        if op.name == "aie.objectfifo.acquire" and f"@{fifo}" in op.items:
            yield from (int(word) for word in tokens(op.items) if word.isdecimal() and len(word) < 10)
        for region in op.regions:
            yield from _acquires(region, fifo)


def _link_rings(link: FifoLink) -> list[tuple[EndKey, tuple[Ring, ...]]]:
    """Each part of a split or join has locks of its own, so it is a ring of its own."""
    tile = link.outputs[0].producer.tile
    arrivals = [end for fifo in link.inputs for end in fifo.consumers if end.tile == tile]
    if len(arrivals) != len(link.inputs) or any(fifo.producer.tile != tile for fifo in link.outputs):
        raise FortliftError(f"{tile}: the FIFOs of this link do not all meet here", link.position)
    if tile.is_shim or (tile.is_core and len(link.offsets) > 1):
        raise FortliftError(f"{tile}: this link needs a memory tile", link.position)

    first, last = link.inputs[0], link.outputs[0]
    joins = len(link.inputs) > 1 or (len(link.outputs) == 1 and last.type.bytes > first.type.bytes)
    whole, depth = (last, last.producer.depth) if joins else (first, arrivals[0].depth)
    parts = link.inputs if joins else link.outputs
    bounds = [offset * ELEMENT_BYTES[whole.type.element] for offset in link.offsets] + [whole.type.bytes]
    rings = []
    for part, start, end in zip(parts, bounds, bounds[1:], strict=False):
        if bounds[0] != 0 or end <= start or (end - start) % part.type.bytes:
            raise FortliftError(
                f"{tile}: the offsets give @{part.name} bytes {start} to {end} of @{whole.name}, but they must start "
                f"at 0 and leave room for whole objects of {part.type.bytes} bytes",
                link.position,
            )
        rings.append(Ring(part, tile, depth, end - start))
    ends_of_parts = [(EndKey(ring.fifo.name, tile, produces=not joins), (ring,)) for ring in rings]
    return [(EndKey(whole.name, tile, produces=joins), tuple(rings)), *ends_of_parts]


def _assign_channels(design: ParsedDesign, fifos: Sequence[Fifo]) -> dict[EndKey, int]:
    """Pinned channels first; then each end takes the lowest that is free."""
    owners: dict[tuple[Tile, bool], dict[int, str]] = defaultdict(dict)
    channels = {}
    ends = [(fifo, key, end) for fifo in fifos for key, end in _ends(fifo)]
    for fifo, key, end in sorted(ends, key=lambda entry: entry[2].channel is None):
        taken, limit = owners[key.tile, key.produces], end.tile.kind(design.device).channels
        direction = "output" if key.produces else "input"
        channel = next(free for free in count() if free not in taken) if end.channel is None else end.channel
        if channel in taken:
            text = f"{direction} channel {channel} is pinned twice, by @{taken[channel]} and @{fifo.name}"
            raise FortliftError(f"{end.tile}: {text}", fifo.position)
        if not 0 <= channel < limit:
            text = f"too many channels: @{fifo.name} needs {direction} channel {channel}, and the tile has {limit}"
            raise FortliftError(f"{end.tile}: {text}", fifo.position)
        taken[channel] = fifo.name
        channels[key] = channel
    return channels


def _word_dimensions(design: ParsedDesign, fifo: Fifo, end: FifoEnd, rings: Sequence[Ring]) -> tuple[DmaDimension, ...]:
    if not end.dimensions:
        return ()

    def error(text: str) -> FortliftError:
        return FortliftError(f"{end.tile}: the re-layout of @{fifo.name} {text}", fifo.position)

    kind = design.device.core if end.tile.is_core else design.device.memory
    most_dimensions, largest_size, largest_stride = kind.dimensions, kind.largest_size, kind.longest_stride_words
    if len(end.dimensions) > most_dimensions:
        raise error(f"has more than {most_dimensions} dimensions")
    *outer, inner = end.dimensions
    if (element := ELEMENT_BYTES[fifo.type.element]) != WORD_BYTES:
        if inner.stride != 1 or any(n * element % WORD_BYTES for n in (inner.size, *(d.stride for d in outer))):
            raise error("must move whole 32-bit words")
        outer = [DmaDimension(size, stride * element // WORD_BYTES) for size, stride in outer]
        inner = DmaDimension(inner.size * element // WORD_BYTES, 1)
    dimensions = (*outer, inner)
    if not all(1 <= size <= largest_size and 1 <= stride <= largest_stride for size, stride in dimensions):
        raise error(f"needs sizes from 1 to {largest_size} and strides from 1 to {largest_stride} words")
    for ring in rings:
        # The outermost dimension has no size in the hardware: it runs until the object is done.
        words = ring.bytes // WORD_BYTES
        steps, last = words, 0
        for size, stride in reversed(dimensions[1:]):
            last += (min(size, steps) - 1) * stride
            steps = -(-steps // size)
        if last + (steps - 1) * dimensions[0].stride >= words:
            raise error(f"goes out of the bounds of its {ring.bytes}-byte buffer")
    return dimensions
