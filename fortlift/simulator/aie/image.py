"""The bytes that stand in for an xclbin. machine/image.cc reads them, field for field.

Every number is a little-endian 32-bit word. A list or a string follows its length, and a string is padded to words.
"""

import struct

from fortlift.simulator.aie.design import ParsedDesign, Tile
from fortlift.simulator.aie.layout import lay_out
from fortlift.simulator.aie.program import CoreCode, translate
from fortlift.simulator.aie.rings import Port, Ring

MAGIC = b"fortaie2"


def build_image(design: ParsedDesign) -> bytes:
    """Raises FortliftError if the design cannot be put on its device."""
    layout = lay_out(design)
    rings = {ring: number for number, ring in enumerate(layout.rings)}
    buffers = {value: number for number, value in enumerate(design.buffers)}
    device = design.device
    parts = [MAGIC, _text(design.name), _words(device.columns, device.shim_columns, device.queued_tasks)]

    parts.append(_words(len(design.buffers)))
    for value, buffer in design.buffers.items():
        parts += [_text(buffer.name), _words(*buffer.tile, layout.addresses[value], buffer.type.bytes)]
        parts.append(_text(buffer.initial or b""))

    parts.append(_words(len(rings)))
    for ring in rings:
        parts += [_text(ring.fifo.name), _words(*ring.tile, ring.depth, ring.bytes)]

    parts.append(_words(len(layout.streams)))
    for stream in layout.streams.values():
        parts += [_text(stream.name), _port(stream.source, rings), _words(len(stream.targets))]
        parts += [_port(target, rings) for target in stream.targets]

    parts.append(_words(len(design.cores)))
    parts += [_core(core.tile, translate(core, design, layout), rings, buffers) for core in design.cores]
    return b"".join(parts)


def _port(port: Port, rings: dict[Ring, int]) -> bytes:
    dimensions = [number for dimension in reversed(port.dimensions) for number in dimension]
    served = [rings[ring] for ring in port.rings]
    return _words(*port.tile, port.channel, len(served), *served, len(port.dimensions), *dimensions)


def _core(tile: Tile, program: CoreCode, rings: dict[Ring, int], buffers: dict[str, int]) -> bytes:
    parts = [_words(*tile, len(program.registers)), struct.pack(f"<{len(program.registers)}q", *program.registers)]
    parts.append(_words(len(program.ports)))
    parts += [_words(rings[ring], produces) for ring, produces in program.ports]
    parts.append(_words(len(program.views)))
    parts += [
        _words(True, view.port, view.register) if view.buffer is None else _words(False, buffers[view.buffer], 0)
        for view in program.views
    ]
    parts.append(_words(len(program.calls)))
    for call in program.calls:
        parts += [_text(call.kernel), _words(len(call.arguments)), *(_words(*pair) for pair in call.arguments)]
    parts.append(_words(len(program.code), *(field for instruction in program.code for field in instruction)))
    return b"".join(parts)


def _words(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}I", *numbers)


def _text(text: str | bytes) -> bytes:
    data = text if isinstance(text, bytes) else text.encode(errors="replace")
    return _words(len(data)) + data + bytes(-len(data) % 4)
