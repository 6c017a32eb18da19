"""The host code of a source's loops: the tables that runtime/fortlift_coral.h describes, with the ELFs embedded."""

import struct
from collections.abc import Sequence

from fortlift.backend_coral.hosted import HostedPart
from fortlift.backend_coral.source import encoded
from fortlift.decompose.coral.packed import Parcel
from fortlift.devices import CoralDevice
from fortlift.hostcode.names import comment
from fortlift.hostcode.tables import NestTables, braced, combiner, field, listed, record
from fortlift.loops.text import indented
from fortlift.ops import Type, identity
from fortlift.tensor.graph import Graph, Program

_FORMATS = {Type.BOOL: "i", Type.I32: "i", Type.I64: "q", Type.F32: "f", Type.F64: "d"}


def host_code(loops: Sequence[tuple[str, Program, Sequence[HostedPart]]]) -> bytes:
    """Each loop is given with the symbol of its DeviceLoop."""
    lines = [
        f"// The host code of {comment(loops[0][1].position.file)}, written by fortlift.",
        "// For each run, fortlift::coral::run checks the guards, moves the windows and launches the programs.",
        '#include "fortlift_coral.h"',
        "",
        "using namespace fortlift;",
        "using namespace fortlift::coral;",
        "using fortlift::index::element;",
    ]
    for symbol, program, parts in loops:
        tables = NestTables(program, program.graphs)
        device = _configuration(parts[0].binary.device) if parts else "{}"
        loop = [f".device = {device},", *tables.nest()]
        loop += field("graphs", [line for part in parts for line in _graph(tables, part)])
        lines += [
            "",
            f"// {comment(str(program.position))}",
            *(f"FORTLIFT_EMBED({part.binary.name});" for part in parts),
        ]
        lines += ["", "namespace {", f"namespace {symbol}_tables {{", "", "namespace index = fortlift::index;", ""]
        lines += [*tables.definitions(), "", "const Loop loop{", *indented(loop), "};", ""]
        lines += [f"}}  // namespace {symbol}_tables", "}  // namespace", ""]
        lines.append(f'extern "C" const char* {symbol}(const Argument* arguments, Usage* usage) {{')
        lines += [f"  return run({symbol}_tables::loop, arguments, usage);", "}"]
    return encoded(lines)


def _configuration(device: CoralDevice) -> str:
    memories: dict[str, object] = {}
    for name, memory in {"itcm": device.itcm, "dtcm": device.dtcm, "external": device.external}.items():
        memories |= {f"{name}_start": hex(memory.start), f"{name}_bytes": memory.bytes}
    return record(**memories, external_wait=device.external_wait, vector_float=device.vector_float, dma=device.dma)


def _graph(tables: NestTables, part: HostedPart) -> list[str]:
    graph, name = part.packed.graph, part.binary.name
    lines = [
        f".elf = {name}_elf, .elf_end = {name}_elf_end,",
        f".parallel = {braced(tables.axes[axis] for axis in graph.parallel)},",
        f".serial = {braced(tables.axes[axis] for axis in graph.serial)},",
        *listed("scalars", map(tables.scalar, part.packed.scalars)),
        *listed("windows", (_window(tables, graph, parcel) for parcel in part.packed.parcels)),
    ]
    return ["{", *indented(lines), "},"]


def _window(tables: NestTables, graph: Graph, parcel: Parcel) -> str:
    window, store, type = parcel.window, parcel.window.store, parcel.window.type
    access = tables.access(window.in_memory, store.guard if store else None) if window.in_memory else "{}"
    spans = braced(record(axis=tables.axes[span.axis], first=span.first, halo=span.halo) for span in window.spans[::-1])
    op = (store.combiner or store.host_combiner) if store else None
    at_the_end = store is not None and not graph.is_in_loop(store)
    bits = int.from_bytes(struct.pack(f"<{_FORMATS[type]}", identity(op, type)), "little") if op else 0
    return record(
        role=f"Role::{parcel.role}",
        access=access,
        spans=spans,
        element_bytes=window.element_bytes,
        at_the_end=at_the_end,
        combiner=combiner(op),
        identity=hex(bits) if op else None,
    )
