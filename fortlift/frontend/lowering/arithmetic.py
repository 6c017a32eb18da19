"""Fortran's intrinsic operators and conversions, on scalars."""

from __future__ import annotations

from functools import partial

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.fortran.symbols import DataType
from fortlift.frontend.lowering.algebra import apply, constant, convert, known, select
from fortlift.frontend.lowering.emitter import Emitter
from fortlift.frontend.lowering.values import LOGICAL, Scalar, machine_type
from fortlift.frontend.nest import Const, Expr
from fortlift.ops import Op, Type

_ARITHMETIC = {"+": Op.ADD, "-": Op.SUB, "*": Op.MUL, "/": Op.DIV}
_LOGIC = {".and.": Op.AND, ".or.": Op.OR, ".eqv.": Op.EQ, ".neqv.": Op.XOR}
_LESS = {"<": Op.LT, "<=": Op.LE}
_GREATER = {">": Op.LT, ">=": Op.LE}  # with the operands exchanged
_MAX_COMPLEX_POWER = 64


def is_intrinsic(operator: str, types: list[DataType]) -> bool:
    """Whether Fortran itself defines an operator for these operands. Then no user can."""
    if operator in _LOGIC or operator == ".not.":
        return all(type.base == "logical" for type in types)
    if operator in _LESS or operator in _GREATER:
        return all(type.base in ("integer", "real") for type in types)
    is_numeric = all(type.base in ("integer", "real", "complex") for type in types)
    return is_numeric and operator in (*_ARITHMETIC, "**", "==", "/=")


def narrowed(expr: Expr, kind: int | None) -> Expr:
    """Kinds 1 and 2 compute in 32 bits, with the sign extended."""
    if kind not in (1, 2):
        return expr
    spare = constant(32 - 8 * kind, Type.I32)
    return apply(Op.SAR, apply(Op.SHL, expr, spare), spare)


def converted(value: Scalar, type: DataType) -> Scalar:
    """The value as an assignment would convert it."""
    machine = machine_type(type)
    if (value.type.base == "logical") != (type.base == "logical") or (value.type.base == "boz" and machine.is_real):
        raise KeepOnCpu(
            f"{value.type.base} data is used as {type.base}; convert it explicitly, with a comparison or MERGE"
        )
    parts = [convert(part, machine) for part in value.parts]
    if type.base == "complex":
        return Scalar(type, (parts[0], parts[1] if len(parts) == 2 else constant(0, machine)))
    if value.type.base in ("integer", "boz") and machine.is_integer and (type.kind or 0) < (value.type.kind or 0):
        return Scalar(type, (narrowed(parts[0], type.kind),))
    return Scalar(type, (parts[0],))


def common_type(*types: DataType) -> DataType:
    """The type of an operation whose operands have these."""
    floating = [type for type in types if type.base in ("real", "complex")]
    deciding = floating or [type for type in types if type.base != "boz"] or [DataType("integer", 8)]
    base = "complex" if any(type.base == "complex" for type in types) else deciding[0].base
    return DataType(base, max(type.kind or 0 for type in deciding))


def promoted(*values: Scalar) -> list[Scalar]:
    type = common_type(*(value.type for value in values))
    return [converted(value, type) for value in values]


def unary(operator: str, value: Scalar) -> Scalar:
    if operator == "+":
        return Scalar(value.type, value.parts)  # no longer a variable
    return value.map(partial(apply, Op.NEG if operator == "-" else Op.NOT))


def binary(out: Emitter, operator: str, left: Scalar, right: Scalar) -> Scalar:
    if operator in _LOGIC:
        return Scalar(common_type(left.type, right.type), (apply(_LOGIC[operator], left.expr, right.expr),))
    if operator == "**":
        return _power(out, left, right)
    a, b = promoted(left, right)
    if operator in _LESS:
        return Scalar(LOGICAL, (apply(_LESS[operator], a.expr, b.expr),))
    if operator in _GREATER:
        return Scalar(LOGICAL, (apply(_GREATER[operator], b.expr, a.expr),))
    if operator in ("==", "/="):
        same = [apply(Op.EQ, x, y) for x, y in zip(a.parts, b.parts, strict=True)]
        equal = apply(Op.AND, *same) if len(same) == 2 else same[0]
        return Scalar(LOGICAL, (equal if operator == "==" else apply(Op.NOT, equal),))
    op = _ARITHMETIC[operator]
    if a.type.base != "complex" or op in (Op.ADD, Op.SUB):
        return Scalar(a.type, tuple(apply(op, x, y) for x, y in zip(a.parts, b.parts, strict=True)))
    a, b = a.map(out.share), b.map(out.share)
    if right.type.base != "complex":
        return a.map(lambda part: apply(op, part, b.expr))
    if left.type.base != "complex" and op is Op.MUL:
        return b.map(lambda part: apply(op, a.expr, part))
    return Scalar(a.type, _product(*a.parts, *b.parts) if op is Op.MUL else _quotient(out, *a.parts, *b.parts))


def _product(a: Expr, b: Expr, c: Expr, d: Expr) -> tuple[Expr, Expr]:
    """(a + bi)(c + di)."""
    real = apply(Op.SUB, apply(Op.MUL, a, c), apply(Op.MUL, b, d))
    return real, apply(Op.ADD, apply(Op.MUL, a, d), apply(Op.MUL, b, c))


def _quotient(out: Emitter, a: Expr, b: Expr, c: Expr, d: Expr) -> tuple[Expr, Expr]:
    """(a + bi)/(c + di) by Smith's method, which does not overflow on the way, as gfortran does it."""
    steep = out.share(apply(Op.LT, apply(Op.ABS, c), apply(Op.ABS, d)))
    small, large = out.share(select(steep, c, d)), out.share(select(steep, d, c))
    ratio = out.share(apply(Op.DIV, small, large))
    scale = out.share(apply(Op.ADD, apply(Op.MUL, small, ratio), large))
    a_ratio, b_ratio = out.share(apply(Op.MUL, a, ratio)), out.share(apply(Op.MUL, b, ratio))
    real = select(steep, apply(Op.ADD, a_ratio, b), apply(Op.ADD, b_ratio, a))
    imaginary = select(steep, apply(Op.SUB, b_ratio, a), apply(Op.SUB, b, a_ratio))
    return apply(Op.DIV, real, scale), apply(Op.DIV, imaginary, scale)


def _power(out: Emitter, base: Scalar, exponent: Scalar) -> Scalar:
    if "complex" in (base.type.base, exponent.type.base):
        return _complex_power(out, base, exponent)
    if exponent.type.base == "integer":
        base = promoted(base, exponent)[0]
        return Scalar(base.type, (_integer_power(out, base.expr, exponent.expr),))
    base, exponent = promoted(base, exponent)
    if isinstance(exponent.expr, Const) and exponent.expr.value in (2, 1, -1):
        return Scalar(base.type, (apply(Op.POWI, base.expr, convert(exponent.expr, Type.I32)),))
    return Scalar(base.type, (apply(Op.POW, base.expr, exponent.expr),))


def _integer_power(out: Emitter, base: Expr, count: Expr) -> Expr:
    number = known(count)
    if count.type is Type.I32 or (number is not None and -(2**31) <= number < 2**31):
        return apply(Op.POWI, base, convert(count, Type.I32))
    if base.type is Type.F64:
        return apply(Op.POW, base, convert(count, Type.F64))
    # Past 32 bits, only the exponent's sign and parity can matter to these types.
    count, limit = out.share(count), (1 << 31) - 1
    clamped = apply(Op.MAX, apply(Op.MIN, count, constant(limit, Type.I64)), constant(-limit, Type.I64))
    odd, even = apply(Op.AND, count, constant(1, Type.I64)), apply(Op.AND, clamped, constant(-2, Type.I64))
    return apply(Op.POWI, base, convert(apply(Op.OR, even, odd), Type.I32))


def _complex_power(out: Emitter, base: Scalar, exponent: Scalar) -> Scalar:
    count = known(exponent.expr)
    if count is None or abs(count) > _MAX_COMPLEX_POWER:
        raise KeepOnCpu(
            f"a complex power is understood only for a constant integer exponent up to {_MAX_COMPLEX_POWER}; "
            "work it out from the modulus and the phase"
        )
    base = base.map(out.share)
    one = converted(Scalar(DataType("integer", 4), (constant(1, Type.I32),)), base.type)
    if count < 0:  # first, as gfortran does, since the power may overflow where its reciprocal is merely small
        base = binary(out, "/", one, base).map(out.share)
    result = base if count else one
    for bit in f"{abs(count):b}"[1:]:
        result = result.map(out.share)
        result = binary(out, "*", result, result)
        if bit == "1":
            result = binary(out, "*", result, base)
    return result
