"""The instruction stream that loads a design. It stands in for what aiecc's `--get-txn` and aie-translate make.

The writes and their order are those of MLIR-AIE's AIERT.cpp, and the registers those of aie-rt's xaiemlgbl_params.h.
Only Peano knows a core's code and tables, so these fill all the room that they could take. In place of code, each
program memory holds a slice of the design's image, after the slice's length.
"""

import struct
from collections.abc import Iterator, Sequence
from itertools import count

from fortlift.diagnostics import FortliftError
from fortlift.simulator.aie.design import WORD_BYTES, ParsedDesign, Tile
from fortlift.simulator.aie.image import build_image
from fortlift.simulator.aie.layout import DesignLayout, lay_out
from fortlift.simulator.aie.rings import Port

_PROGRAM, _CORE_CONTROL, _DESCRIPTORS, _CHANNELS, _LOCKS = 0x20000, 0x32000, 0x1D000, 0x1DE00, 0x1F000
_SWITCH, _MEMORY_DESCRIPTORS = 0x3F000, 0xA0000
_ENABLE, _RESET = 1, 2


def build_configuration(design: ParsedDesign) -> bytes:
    device, layout = design.device, lay_out(design)
    tiles = sorted(core.tile for core in design.cores)
    records = [*_programs(design, tiles)]
    for tile in tiles:
        records += [_masked(tile, _CORE_CONTROL, value, _RESET) for value in (_RESET, 0)]
        records += [_write(tile, _LOCKS + 0x10 * lock, 0) for lock in range(device.core.locks)]
    for value, buffer in design.buffers.items():
        if buffer.initial:
            records.append(_block(buffer.tile, layout.addresses[value], _repeated(buffer.initial, buffer.type.bytes)))
    for tile in tiles:
        records += _fifos(layout, tile)
    records += _wiring(layout)
    records += [_masked(tile, _CORE_CONTROL, _ENABLE, _ENABLE) for tile in tiles]
    body, version = b"".join(records), device.rows << 24 | device.generation << 16 | 0x0100
    return _words(version, 1 << 8 | device.columns, len(records), 16 + len(body)) + body


def _programs(design: ParsedDesign, tiles: Sequence[Tile]) -> Iterator[bytes]:
    device, image = design.device, build_image(design)
    room = device.program_bytes - WORD_BYTES
    if len(image) > room * len(tiles):
        raise FortliftError(f"{design.name}: the cores' bodies do not fit in their program memories")
    channels = [_channel(sends, number) for sends in (True, False) for number in range(device.core.channels)]
    for number, tile in enumerate(tiles):
        own = image[number * room :][:room]
        yield _masked(tile, _CORE_CONTROL, 0, _ENABLE)
        yield from (_masked(tile, channel, _RESET, _RESET) for channel in channels)
        yield _block(tile, _PROGRAM, _words(len(own)) + own.ljust(room, b"\0"))
        yield _block(tile, device.core.memory_bytes - device.reserved_bytes, bytes(device.reserved_bytes))
        yield from (_masked(tile, channel, 0, _RESET) for channel in channels)


def _fifos(layout: DesignLayout, tile: Tile) -> Iterator[bytes]:
    """Each ring has a lock that counts its empty objects, and the next counts the full ones."""
    locks = dict(zip((ring for ring in layout.rings if ring.tile == tile), count(0, 2)))
    for ring, lock in locks.items():
        yield _write(tile, _LOCKS + 0x10 * lock, ring.depth)
        yield _write(tile, _LOCKS + 0x10 * (lock + 1), 0)
    first = 0
    for port, sends in _ports(layout):
        if port.tile != tile:
            continue
        (ring,) = port.rings
        takes, gives = locks[ring] + sends, locks[ring] + (not sends)
        for turn in range(ring.depth):
            chain = (first + (turn + 1) % ring.depth) << 27 | 1 << 26 | 1 << 25
            last = chain | 1 << 18 | gives << 13 | 1 << 12 | 0x7F << 5 | takes
            yield _block(tile, _DESCRIPTORS + 0x20 * (first + turn), _words(ring.bytes // WORD_BYTES, 0, 0, 0, 0, last))
        control = _channel(sends, port.channel)
        yield _write(tile, control + 4, first)
        yield _write(tile, control, _ENABLE)  # this generation's channels have no such bit
        first += ring.depth


def _wiring(layout: DesignLayout) -> Iterator[bytes]:
    """The machine refuses writes to switches and memory tiles, so these need only differ where designs do."""
    for port, sends in _ports(layout):
        sizes = [number for ring in port.rings for number in (ring.depth, ring.bytes)]
        sizes += [number for dimension in port.dimensions for number in dimension]
        register = _SWITCH if port.tile.is_core or port.tile.is_shim else _MEMORY_DESCRIPTORS
        yield _block(port.tile, register, _words(sends, port.channel, *sizes))


def _ports(layout: DesignLayout) -> Iterator[tuple[Port, bool]]:
    for stream in layout.streams.values():
        yield from ((port, port is stream.source) for port in (stream.source, *stream.targets))


def _channel(sends: bool, number: int) -> int:
    return _CHANNELS + 0x10 * sends + 8 * number


def _repeated(pattern: bytes, size: int) -> bytes:
    return (pattern * -(-size // len(pattern)))[:size] + bytes(-size % WORD_BYTES)


def _write(tile: Tile, offset: int, value: int) -> bytes:
    return _words(0, 0, _address(tile, offset), 0, value, 24)


def _masked(tile: Tile, offset: int, value: int, mask: int) -> bytes:
    return _words(3, 0, _address(tile, offset), 0, value, mask, 28)


def _block(tile: Tile, offset: int, data: bytes) -> bytes:
    return _words(1, 0, _address(tile, offset), 16 + len(data)) + data


def _address(tile: Tile, offset: int) -> int:
    return tile.column << 25 | tile.row << 20 | offset


def _words(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}I", *numbers)
