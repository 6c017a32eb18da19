"""Prints a design in the manner of MLIR."""

from collections.abc import Iterable, Iterator

from fortlift.devices import Coordinates
from fortlift.hlaie import ir
from fortlift.loops import printer as loops_printer
from fortlift.loops.text import indented


def show(design: ir.Design) -> str:
    lines = [f"hlaie.external @{host.name} {_ports(host)}{_at(host.place)}" for host in design.externals]
    for memory in design.memories:
        links = (f"link {_ports(junction)}" for junction in memory.junctions)
        lines += _braced(f"hlaie.memory @{memory.name}{_at(memory.place)}", links)
    lines += map(_stream, design.streams)
    for kernel in design.kernels:
        head = f"hlaie.kernel @{kernel.name} {_ports(kernel)}{_at(kernel.place)}"
        lines += _braced(f"{head} runs @{design.firmware[kernel.stage].symbol}", _operations(kernel.body))
    for firmware in design.firmware:
        lines += _braced(f"firmware @{firmware.symbol}", _firmware(firmware))
    return "\n".join(_braced(f"design @{design.name} on {design.device.name}", lines))


def _braced(head: str, body: Iterable[str]) -> list[str]:
    return [f"{head} {{", *indented(body), "}"]


def _ports(part: ir.ExternalOp | ir.KernelOp | ir.Junction) -> str:
    return " -> ".join(f"({', '.join(f'@{name}' for name in side)})" for side in (part.inputs, part.outputs))


def _at(place: Coordinates | None) -> str:
    return f" at tile({place.column}, {place.row})" if place else ""


def _stream(stream: ir.StreamOp) -> str:
    text = f"hlaie.stream @{stream.name} @{stream.producer} -> @{', @'.join(stream.consumers)} : {stream.bytes} bytes"
    if stream.layout:
        text += f" layout({', '.join(f'{each.size} by {each.stride}' for each in stream.layout)})"
    text += f" fifo(depth = {stream.producer_depth} -> {stream.consumer_depth})"
    return f"{text} channels({stream.channels.producer} -> {stream.channels.consumer})" if stream.channels else text


def _operations(body: ir.Operations) -> Iterator[str]:
    for operation in body:
        match operation:
            case ir.StreamReadOp(stream, name, inner):
                yield from _braced(f"hlaie.stream_read @{stream} as %{name}", _operations(inner))
            case ir.StreamWriteOp(stream, name, inner):
                yield from _braced(f"hlaie.stream_write @{stream} as %{name}", _operations(inner))
            case ir.RepeatOp(word, counter, inner):
                yield from _braced(f"for %{counter} < %state[{word}]", _operations(inner))
            case ir.CallOp(function, operands):
                yield f"call @{function}(%{', %'.join(operands)})"


def _firmware(firmware: ir.Firmware) -> Iterator[str]:
    if multiplier := firmware.multiplier:
        yield f"%sums += mmul %left, %right : {multiplier.precision}, {multiplier.depth} terms in a step"
    for routine in firmware.routines:
        yield from _braced(f"routine @{routine.procedure.name} of {routine.position}", _routine(routine))


def _routine(routine: ir.Routine) -> Iterator[str]:
    yield f"tile {' x '.join(map(str, routine.tile))}" if routine.tile else "one row"
    if scale := routine.scale:
        scalar = "" if scale.scalar is None else f" and by scalars + {scale.scalar}"
        yield f"scale each {scale.applies_to} by {scale.constant:g}{scalar}"
    for verb, parcels in (("take", routine.takes), ("give", routine.gives)):
        yield from (f"{verb} every {parcel.every}: {_places(parcel.windows) or 'filler'}" for parcel in parcels)
    if routine.keeps:
        yield f"keep {_places(routine.keeps)}"
    yield from loops_printer.show(routine.procedure)


def _places(bindings: Iterable[ir.Binding]) -> str:
    return ", ".join(f"{each.parameter.name} at {each.buffer} + {each.offset}" for each in bindings)
