"""Holds each tile to its memory, locks and descriptors."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from fortlift.diagnostics import FortliftError, Position
from fortlift.simulator.aie.design import WORD_BYTES, ParsedDesign, Tile
from fortlift.simulator.aie.rings import Ring, Stream

LARGEST_LOCK_VALUE = 63


def allocate_memory(design: ParsedDesign, rings: Sequence[Ring]) -> dict[str, int]:
    """The stack lies at the bottom, pinned buffers where they ask, and the rest in the first gap that fits."""
    alignment = design.device.access_bytes
    used: dict[Tile, list[tuple[int, int, str]]] = defaultdict(list)

    def place(tile: Tile, size: int, what: str, position: Position, address: int | None = None) -> int:
        spans, limit = used[tile], tile.kind(design.device).memory_bytes
        if address is None:
            address = 0
            for start, end, _ in sorted(spans):
                if address + size > start:
                    address = -(-end // alignment) * alignment
        else:
            if address < 0 or address % WORD_BYTES:
                raise FortliftError(f"{tile}: {what} is pinned at the misaligned address {address}", position)
            for start, end, other in spans:
                if address < end and start < address + size:
                    raise FortliftError(f"{tile}: {what}, pinned at {address}, overlaps {other}", position)
        if address + size > limit:
            taken = sum(end - start for start, end, _ in spans)
            text = f"no room for the {size} bytes of {what}, with {taken} of {limit} bytes in use"
            raise FortliftError(f"{tile}: memory is overfull: {text}", position)
        spans.append((address, address + size, what))
        return address

    for core in design.cores:
        place(core.tile, core.stack_bytes, "the stack", core.position)
    addresses = {
        value: place(buffer.tile, buffer.type.bytes, f"@{buffer.name}", buffer.position, buffer.address)
        for value, buffer in sorted(design.buffers.items(), key=lambda entry: entry[1].address is None)
    }
    for ring in rings:
        if ring.depth > LARGEST_LOCK_VALUE:
            raise FortliftError(f"{ring.tile}: a lock cannot count {ring.depth} objects", ring.fifo.position)
        for _ in range(ring.depth):
            place(ring.tile, ring.bytes, f"an object of @{ring.fifo.name}", ring.fifo.position)
    return addresses


def check_locks(design: ParsedDesign, rings: Sequence[Ring]) -> None:
    locks: Counter[Tile] = Counter()
    for ring in rings:
        locks[ring.tile] += 2
        if locks[ring.tile] > (limit := ring.tile.kind(design.device).locks):
            text = f"too many locks: @{ring.fifo.name} needs two, and all {limit} are in use"
            raise FortliftError(f"{ring.tile}: {text}", ring.fifo.position)


def check_descriptors(design: ParsedDesign, streams: Mapping[str, Stream]) -> None:
    used: Counter[tuple[Tile, int]] = Counter()
    for stream in streams.values():
        position = design.fifos[stream.name].position
        for port in (stream.source, *stream.targets):
            kind = port.tile.kind(design.device)
            pools = 1 if port.tile.is_core else 2  # a memory tile's even and odd channels have half each
            pool = (port.tile, port.channel % pools)
            used[pool] += sum(ring.depth for ring in port.rings)
            if used[pool] > kind.descriptors // pools:
                text = f"with @{stream.name} it needs {used[pool]}, where there are {kind.descriptors // pools}"
                raise FortliftError(f"{port.tile}: too many descriptors: {text}", position)
            if any(ring.bytes > kind.longest_transfer_words * WORD_BYTES for ring in port.rings):
                raise FortliftError(f"{port.tile}: an object of @{stream.name} is too long for one transfer", position)
