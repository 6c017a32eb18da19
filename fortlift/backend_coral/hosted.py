"""A loop that a host drives: one program for each graph, which finds its sizes and windows in a `request`."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from fortlift.backend_coral import packed, split
from fortlift.backend_coral.binary import Binary, build_binary, fitted
from fortlift.backend_coral.kernel import is_in_loop, needs_two_passes, signature
from fortlift.backend_coral.operations import element_type, scalar_type
from fortlift.backend_coral.packed import FLAGS, Packed, Transfer
from fortlift.backend_coral.plan import Choices, Plan
from fortlift.backend_coral.source import encoded, functions, plan_kernel, preamble
from fortlift.backend_coral.text import indented, wrapped
from fortlift.backend_coral.toolchain import DoesNotFit
from fortlift.devices import CoralDevice
from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.nest import Type
from fortlift.hostcode.names import comment
from fortlift.hostcode.tables import NestTables, braced, combiner, field
from fortlift.tensor.graph import Graph, Program
from fortlift.tensor.ops import identity

RESERVE = 1024  # bytes of DTCM, for the request too
MOST_SPLITS = 6  # so up to 64 programs for one graph
_FORMATS = {Type.BOOL: "i", Type.I32: "i", Type.I64: "q", Type.F32: "f", Type.F64: "d"}


@dataclass(frozen=True)
class Part:
    packed: Packed
    plan: Plan
    binary: Binary


def build(name: str, program: Program, choices: Choices) -> tuple[Program, tuple[Part, ...]]:
    """A graph whose code overfills ITCM is split, so the program may gain graphs and temporaries."""
    parts: list[Part] = []

    def add(graph: Graph, splits: int) -> None:
        if needs_two_passes(graph):
            pieces = split.finals_first(graph)
        else:
            try:
                bound = packed.bind(graph, program.names, choices)
                attempt = partial(_attempt, f"{name}_{len(parts) + 1}", str(program.position), bound)
                return parts.append(fitted(attempt, choices, RESERVE))
            except DoesNotFit as overflow:
                if splits == MOST_SPLITS or not (halves := split.halves(graph)):
                    raise KeepOnCpu(f"{overflow}; split the loop, or use --high-memory") from None
                pieces = halves
        for piece in pieces:
            add(piece, splits + 1)

    for graph in program.graphs:
        add(graph, 0)
    graphs = tuple(part.packed.graph for part in parts)
    stored = (store.access.array for graph in graphs for store in graph.stores)
    temporaries = dict.fromkeys([*program.temporaries, *(array for array in stored if array not in program.arguments)])
    return replace(program, graphs=graphs, temporaries=tuple(temporaries)), tuple(parts)


def _attempt(name: str, title: str, bound: Packed, choices: Choices, budget: int) -> Part:
    plan = plan_kernel(bound.kernel, choices, filter(None, [bound.lane]), budget)
    arguments = [f"request.{name}" for name in signature(plan.kernel)]
    lines = [*preamble(title, choices, [plan]), "", *_request(bound), ""]
    lines.append(f'char workspace[{budget}] __attribute__((section(".noinit"), aligned(16)));')
    lines.append(
        f'char external_workspace[{choices.device.external.bytes}] __attribute__((section(".extbss"), aligned(16)));'
    )
    lines += ["", *functions("compute", replace(plan, tiling=None))]
    calls = wrapped("compute(", arguments, ");")
    if plan.tiling:
        lines += ["", *functions("stream", plan)]
        streamed = wrapped("stream(", [*arguments, "workspace"], ");")
        calls = ["if (request.resident)", *indented(calls), "else", *indented(streamed)]
    lines += ["", "int main(void) {", *indented([*calls, "return 0;"]), "}"]
    return Part(bound, plan, build_binary(name, {f"{name}.c": encoded(lines)}, choices))


def _request(bound: Packed) -> list[str]:
    """In the order that runtime/fortlift_coral.h gives."""
    members = [
        f"{scalar_type(Type.I32 if n.type is Type.BOOL else n.type)} {name};" for n, name in bound.scalars.items()
    ]
    members.append(f"int32_t {', '.join(FLAGS)};")
    members += [f"int32_t {start}, {bound.kernel.extents[axis]};" for axis, start in bound.starts.items()]
    for view in (transfer.view for transfer in bound.transfers):
        members += [f"{element_type(view)} *{view.name};", *(f"int32_t {pitch};" for pitch in view.pitches[1:])]
    return [
        "// The host fills this in before each launch.",
        "struct {",
        *indented(members),
        '} request __attribute__((section(".data")));',
    ]


def host_code(loops: Sequence[tuple[str, Program, Sequence[Part]]]) -> bytes:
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
        loop = [f"/* device */ {device},", *tables.nest()]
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
    memories = (
        text for memory in (device.itcm, device.dtcm, device.external) for text in (hex(memory.start), memory.bytes)
    )
    return braced([*memories, device.external_wait, device.vector_float, device.dma])


def _graph(tables: NestTables, part: Part) -> list[str]:
    graph, name = part.packed.graph, part.binary.name
    lines = [
        f"{name}_elf, {name}_elf_end,",
        f"/* parallel */ {braced(tables.axes[axis] for axis in graph.parallel)},",
        f"/* serial */ {braced(tables.axes[axis] for axis in graph.serial)},",
        *field("scalars", [f"{tables.scalar(node)}," for node in part.packed.scalars]),
        *field("windows", [f"{_window(tables, graph, transfer)}," for transfer in part.packed.transfers]),
    ]
    return ["{", *indented(lines), "},"]


def _window(tables: NestTables, graph: Graph, transfer: Transfer) -> str:
    store, type = transfer.store, transfer.view.type
    access = tables.access(transfer.access, store.guard if store else None) if transfer.access else "{}"
    spans = braced(braced([tables.axes[span.axis], span.first, span.halo]) for span in transfer.spans)
    op, at_the_end = store.combiner if store else None, store is not None and not is_in_loop(store, graph)
    bits = int.from_bytes(struct.pack(f"<{_FORMATS[type]}", identity(op, type)), "little") if op else 0
    return braced([f"Role::{transfer.role}", access, spans, type.words, at_the_end, combiner(op), hex(bits)])
