"""How the loop level is spelled on the AIE API and our library, `fl`.

The core has no scalar float unit, so every value is a whole vector, also one that is the same in all lanes.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from fortlift.devices import ChainSizes
from fortlift.hostcode.functions import integer_literal
from fortlift.hostcode.names import CppNames
from fortlift.loops import ir
from fortlift.loops.walks import is_innermost
from fortlift.loops.writer import Code, Spelling, Spot
from fortlift.ops import Number, Op, Type, identity
from fortlift.tensor.text import number_text

PIPELINED_TRIPS = ChainSizes.least_passes  # the host leaves room for so many in a chain's rows
# An element's C++ type follows from its type and its size in memory.
ELEMENTS = {
    (Type.BOOL, 1): "fortlift::logical8",
    (Type.BOOL, 2): "fortlift::logical16",
    (Type.BOOL, 4): "fortlift::logical",
    (Type.I32, 1): "int8_t",
    (Type.I32, 2): "int16_t",
    (Type.I32, 4): "int32_t",
    (Type.I64, 8): "int64_t",
    (Type.F32, 4): "float",
    (Type.F64, 8): "double",
}
_NATIVE = frozenset({Type.I32, Type.F32})  # the AIE API has vectors of these
_BITWISE = frozenset({Op.AND, Op.OR, Op.XOR, Op.NOT})
_SHIFTS = frozenset({Op.SHL, Op.SHR, Op.SAR})


def literal(value: Number, type: Type) -> str:
    if type.is_integer:
        return integer_literal(int(value), type)
    suffix = "f" if type is Type.F32 else ""
    if math.isnan(value):
        return f'__builtin_nan{suffix}("")'
    if math.isinf(value):
        return f"-__builtin_inf{suffix}()" if value < 0 else f"__builtin_inf{suffix}()"
    return number_text(value, type) + suffix


@dataclass(frozen=True)
class AieSpelling(Spelling):
    lanes: int

    def declaration(self, name: ir.Name, identifier: str) -> str:
        return f"auto {identifier}" if name.mutable else f"const auto {identifier}"

    def reservation(self, pointer: ir.Pointer, identifier: str, count: int) -> str:
        return f"alignas(64) {ELEMENTS[pointer.type, pointer.element_bytes]} {identifier}[{count}];"

    def constant(self, value: Number, type: Type) -> str:
        return f"fl::splat({literal(value, type)})"

    def junk(self, type: Type, vector: bool) -> str:
        return f"fl::{'mask' if type is Type.BOOL else type.value}()"

    def spread(self, value: Code) -> Code:
        return replace(value, vector=True)

    def count(self, first: Code, vector: bool) -> str:
        return f"fl::{'iota' if vector else 'splat'}({first.text})"

    def compute(self, op: Op, type: Type, args: Sequence[Code]) -> str:
        texts = [arg.text for arg in args]
        if op in _SHIFTS and args[1].constant is not None:  # one count is one instruction, and one for each lane many
            texts[1] = str(int(args[1].constant) % type.bits)
        if op is Op.CONVERT:
            function = f"fl::convert<fl::{type.value}>"
        elif op in (Op.ADD, Op.SUB) and type is Type.I32 and self.lanes > 1:
            function = f"aie::{op.label}"
        else:
            function = f"fl::bit_{op.label}" if op in _BITWISE else f"fl::{op.label}"
        return f"{function}({', '.join(texts)})"

    def accumulate(self, op: Op, total: Code, term: Code) -> str:
        return self.compute(op, total.type, [total, self._active(op, term)])

    def fold(self, op: Op, value: Code) -> str:
        return f"fl::reduce_{op.label}({self._active(op, value).text})"

    def _active(self, op: Op, value: Code) -> Code:
        """The last vector may reach past the tile's end. Only a reduction would notice those lanes."""
        if not self.length:
            return value
        nothing = self.constant(identity(op, value.type), value.type)
        return Code(f"fl::select(core::lanes_below({self.length}), {value.text}, {nothing})", value.type, vector=True)

    def nowhere(self, condition: Code) -> str:
        return f"{condition.tight}.empty()" if self.lanes > 1 else f"!{condition.tight}"

    def load(self, spot: Spot) -> str:
        if not spot.address.vector:
            return f"fl::load_splat({spot.start})"
        function = self._mover(spot.address, f"aie::load_v<{self.lanes}>", "fl::load")
        if _is_mirrored(spot.address):
            return f"aie::reverse({function}({spot.start} - {self.lanes - 1}))"
        if (skipped := self._skipped(spot.address)) and _is_native(spot.address.pointer):
            function = f"fl::load_shifted<{skipped}>"
        return f"{function}({spot.start})"

    def save(self, spot: Spot, value: Code, mask: Code | None) -> str:
        assert not mask, "the host applies a store's guard"
        if not spot.address.vector:
            return f"fl::store_first({spot.start}, {value.text})"
        function = self._mover(spot.address, "aie::store_v", "fl::store")
        if _is_mirrored(spot.address):
            return f"{function}({spot.start} - {self.lanes - 1}, aie::reverse({value.text}))"
        return f"{function}({spot.start}, {value.text})"

    def _mover(self, address: ir.Address, native: str, own: str) -> str:
        if self._skipped(address) != 0:
            return f"{own}_unaligned"
        return native if _is_native(address.pointer) else own

    def _skipped(self, address: ir.Address) -> int | None:
        """How many elements past an aligned address a vector starts, if that is always the same."""
        lowest = address.index.constant - (self.lanes - 1 if _is_mirrored(address) else 0)
        return lowest % self.lanes if address.keeps_alignment(self.lanes) else None

    def lane_loop(self, loop: ir.For, counter: str, extent: Code, names: CppNames) -> tuple[list[str], str]:
        assert loop.most
        lines, end, promised = [], extent.text, min(PIPELINED_TRIPS, loop.most // loop.step)
        if promised > 1 and is_innermost(loop):
            lines.append(f"#pragma clang loop min_iteration_count({promised})")
            end = f"core::at_least({promised * loop.step}, {end})"
        stepped = names.fresh(f"next_{counter}") if loop.most % loop.step else counter
        step = "fl::lanes" if loop.step == self.lanes else f"{loop.step // self.lanes} * fl::lanes"
        lines.append(f"for (int {stepped} = 0; {stepped} < {end}; {stepped} += {step}) {{")
        if stepped != counter:
            lines.append(f"  const int {counter} = core::at_most({loop.most - loop.step}, {stepped});")
        return lines, f"{extent.text} - {counter}"


def _is_native(pointer: ir.Pointer) -> bool:
    return pointer.type in _NATIVE and pointer.element_bytes == pointer.type.bytes


def _is_mirrored(address: ir.Address) -> bool:
    assert address.stride in (ir.Sum(1), ir.Sum(-1)), "a core loads and stores only neighbours"
    return address.stride == ir.Sum(-1)
