"""How a kernel spells each operation."""

import math

from fortlift.hostcode.functions import integer_literal
from fortlift.ops import Number, Op, Type
from fortlift.tensor.graph import Node
from fortlift.tensor.text import number_text

ELEMENTS = {
    Type.BOOL: "fortlift::logical",
    Type.I32: "int32_t",
    Type.I64: "int64_t",
    Type.F32: "float",
    Type.F64: "double",
}
NARROW_ELEMENTS = {
    (Type.BOOL, 1): "fortlift::logical8",
    (Type.BOOL, 2): "fortlift::logical16",
    (Type.I32, 1): "int8_t",
    (Type.I32, 2): "int16_t",
}
# The AIE API has vectors of these types. The rest is the work of our library, `fl`.
NATIVE = frozenset({Type.I32, Type.F32})
_BITWISE = frozenset({Op.AND, Op.OR, Op.XOR, Op.NOT})
SHIFTS = frozenset({Op.SHL, Op.SHR, Op.SAR})


def function(op: Op, type: Type, vectorized: bool) -> str:
    if op is Op.CONVERT:
        return f"fl::convert<fl::{type.value}>"
    if vectorized and type in NATIVE and op in (Op.ADD, Op.SUB):
        return f"aie::{op.label}"
    return f"fl::bit_{op.label}" if op in _BITWISE else f"fl::{op.label}"


def splat(value: Number, type: Type) -> str:
    return f"fl::splat({literal(value, type)})"


def literal(value: Number, type: Type) -> str:
    suffix = "f" * (type is Type.F32)
    if type.is_real and not math.isfinite(value):
        return f'__builtin_nan{suffix}("")' if math.isnan(value) else "-" * (value < 0) + f"__builtin_inf{suffix}()"
    if not type.is_integer:
        return number_text(value, type) + suffix
    return integer_literal(int(value), type)


def takes_a_plain_count(node: Node) -> bool:
    """A shift by a constant is one instruction; a count for each lane is many."""
    return node.op in SHIFTS and node.args[1].op is Op.SPLAT
