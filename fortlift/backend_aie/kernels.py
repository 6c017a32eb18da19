"""What the template needs to write a firmware as C++: its routines, their table, and its entry points."""

from collections.abc import Iterator, Sequence

from fortlift.backend_aie.spelling import ELEMENTS, AieSpelling, literal
from fortlift.decompose.tiles import ceil_div
from fortlift.hlaie import ir
from fortlift.hlaie.routines import STRUCTURES
from fortlift.hlaie.rows import COUNT, RESERVED
from fortlift.hostcode.citations import cite, cited
from fortlift.hostcode.names import CppNames, comment
from fortlift.hostcode.tables import braced, record
from fortlift.loops.ir import Pointer
from fortlift.loops.text import wrapped
from fortlift.loops.writer import write
from fortlift.ops import Type

_STRUCTURES = ("const core::Tile& tile", "const core::Buffers& buffers")


def firmware_fields(design: ir.Design, stage: int) -> dict[str, object]:
    firmware = design.firmware[stage]
    operations = list(ir.operations_in(next(kernel.body for kernel in design.kernels if kernel.stage == stage)))
    counters = {each.counter for each in operations if isinstance(each, ir.RepeatOp)}
    calls = dict.fromkeys(each for each in operations if isinstance(each, ir.CallOp))
    return {
        "symbol": firmware.symbol,
        "multiplier": firmware.multiplier,
        "multiplies": cited("", {origin for each in firmware.routines if each.scale for origin in each.scale.origins}),
        "scratch_bytes": firmware.scratch_bytes,
        "library": firmware.library,
        "routines": [_row(each) if firmware.chain_bytes else _routine(each, firmware) for each in firmware.routines],
        "entries": {
            call: [f"int32_t {name}" if name in counters else f"int32_t* {name}" for name in call.operands]
            for call in calls
        },
    }


def _routine(routine: ir.Routine, firmware: ir.Firmware) -> dict[str, object]:
    procedure = routine.procedure
    names = CppNames([*STRUCTURES, *(parameter.name for parameter in procedure.parameters)])
    windows = {each.parameter: each for each in routine.bindings if isinstance(each.parameter, Pointer)}
    scalars = [each for each in routine.bindings if each.parameter not in windows]
    return {
        "name": procedure.name,
        "position": cite(routine.position),
        "head": wrapped(f"void {procedure.name}_loops(", [*_STRUCTURES, *map(_parameter, windows)], ") {"),
        "arguments": [_argument(*window, is_last=window[0] is [*windows][-1]) for window in windows.items()],
        "body": [*map(_scalar, scalars), *write(procedure, AieSpelling(routine.lanes), names)],
        "held": braced(record(offset=each.held or 0, bytes=each.bytes) for each in routine.takes + routine.gives),
        "row": _product_row(routine, routine.scale, firmware) if routine.scale else _pipeline_row(routine),
    }


def _row(routine: ir.Routine) -> dict[str, object]:
    procedure = routine.procedure
    names = CppNames([*RESERVED, *(parameter.name for parameter in procedure.parameters)])
    parameters, arguments = [f"int {COUNT.name}", "const int32_t* scalars"], []
    for binding in (each for each in routine.keeps if each.buffer == "operands"):
        if isinstance(pointer := binding.parameter, Pointer):
            parameters.append(_parameter(pointer))
            arguments.append((f"call.row<{_element(pointer)}>({binding.offset})", comment(binding.note)))
        else:
            parameters.append(f"int {pointer.name}")
            arguments.append((f"call.integer({binding.offset})", pointer.name))
    scalars = [_scalar(each, "scalars") for each in routine.keeps if each.buffer == "scalars"]
    ends = [","] * (len(arguments) - 1) + [");"]
    return {
        "name": procedure.name,
        "position": cite(routine.position),
        "head": wrapped(f"void {procedure.name}_loops(", parameters, ") {"),
        "arguments": [f"{text}{end}  // {note}" for (text, note), end in zip(arguments, ends, strict=True)],
        "body": [*scalars, *write(procedure, AieSpelling(routine.lanes), names)],
    }


def _element(pointer: Pointer) -> str:
    element = ELEMENTS[pointer.type, pointer.element_bytes]
    return element if pointer.written else f"const {element}"


def _parameter(pointer: Pointer) -> str:
    """Peano heeds `__restrict` only on a parameter."""
    return (
        f"{_element(pointer)}* __restrict {pointer.name}"
        if pointer.restrict
        else f"{_element(pointer)}* {pointer.name}"
    )


def _argument(pointer: Pointer, binding: ir.Binding, is_last: bool) -> str:
    line = f"core::at<{_element(pointer)}>(buffers.{binding.buffer}, {binding.offset}){');' if is_last else ','}"
    return f"{line}  // {comment(binding.note)}" if binding.note else line


def _scalar(binding: ir.Binding, buffer: str = "") -> str:
    name, place = binding.parameter, f"{buffer or f'buffers.{binding.buffer}'}, {binding.offset}"
    return f"const auto {name.name} = fl::load_splat(core::at<{ELEMENTS[name.type, name.type.bytes]}>({place}));"


def _pipeline_row(routine: ir.Routine) -> list[str]:
    def counts(direction: str, parcels: Sequence[ir.StreamParcel], *periods: ir.Period) -> Iterator[str]:
        return (f".{direction}_per_{period} = {sum(each.every == period for each in parcels)}" for period in periods)

    name = routine.procedure.name
    packets = *counts("in", routine.takes, "tile", "step"), *counts("out", routine.gives, "step", "tile", "launch")
    shape = f".parallel_axes = {routine.parallel}, .axes = {len(routine.tile)}, .tile = {braced(routine.tile)}"
    return [f".run = {name}, {shape}", ", ".join(packets), f".held = {name}_held"]


def _product_row(routine: ir.Routine, scale: ir.Scale, firmware: ir.Firmware) -> list[str]:
    factor = record(
        constant=literal(scale.constant, Type.F32),
        scalar=-1 if scale.scalar is None else scale.scalar,
        place=f"product::Factor::on_{scale.applies_to}",
    )
    objects = sum(ceil_div(parcel.bytes, firmware.in_bytes) for parcel in routine.takes)
    return [f".finish = {routine.procedure.name}", f".factor = {factor}", f".objects = {objects}"]
