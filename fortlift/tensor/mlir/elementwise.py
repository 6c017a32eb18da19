"""Spells each element-wise operation, on tensors or scalars, so that no operand makes it undefined."""

import math
from collections.abc import Sequence
from dataclasses import replace

from fortlift.diagnostics import FortliftError
from fortlift.ops import COMPARISONS, Op, Type
from fortlift.tensor.mlir.space import Space, Value
from fortlift.tensor.mlir.text import Typed, commas, listed, tensor_type

HIGHEST_TOSA_RANK = 6

# TOSA has no f64, and leaves integer overflow undefined. Apart from f32, it serves only for these.
_TOSA_ALSO = {Type.I32: {*COMPARISONS, Op.SELECT}, Type.BOOL: {Op.AND, Op.OR, Op.XOR, Op.NOT}}

# Outside a linalg operation, IREE runs the other operations on reals only on tensors, if need be of rank 0.
_ON_SCALARS = frozenset({Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.NEG, Op.ABS, Op.SQRT, Op.SELECT, *COMPARISONS})


def apply(space: Space, op: Op, *args: Value) -> Value:
    """Emits any element-wise operation but CONVERT. Operands are broadcast along the axes that they lack."""
    type = args[0].element
    match op, args:
        case Op.DIV | Op.REM, (x, y) if type.is_integer and y.constant in (None, 0, -1):
            return _spell(space, op, (x, _safe_divisor(space, x, y)))
        case Op.SHL | Op.SHR | Op.SAR, (x, count) if count.constant not in range(type.bits):
            return _spell(space, op, (x, apply(space, Op.AND, count, space.constant(type.bits - 1, type))))
        case Op.NEG, (x,) if type.is_integer:
            return apply(space, Op.SUB, space.constant(0, type), x)
        case Op.NOT, (x,) if not _tosa_name(space, op, type, len(x.axes)):
            return apply(space, Op.XOR, x, space.constant(-1, type))
        case Op.HYPOT, (x, y):
            return _hypot(space, x, y)
        case Op.POWI, (x, exponent):
            return _integer_power(space, x, exponent)
    return _spell(space, op, args)


def convert(space: Space, value: Value, type: Type) -> Value:
    source = value.element
    if source is type:
        return value
    if source.is_real == type.is_real:
        widen, narrow = ("extf", "truncf") if type.is_real else ("extsi", "trunci")
        name = widen if type.bytes > source.bytes else narrow
    else:
        name = "sitofp" if type.is_real else "fptosi"
    if source.is_real and type.is_real and not space.in_linalg:  # see _ON_SCALARS
        tensor, target = space.boxed(value), tensor_type(len(value.axes), type)
        return space.unboxed(space.block.emit(f"arith.{name} {listed([tensor])} to {target}"), type, value.axes)
    result = Value("", type, value.axes)
    result = replace(result, name=space.block.emit(f"arith.{name} {listed([value.typed])} to {result.type}"))
    if name != "fptosi":
        return result
    # A real that does not fit gives poison, which is harmless only while a select passes it over.
    limit = 1 << (type.bits - 1)
    fits = apply(space, Op.LT, apply(space, Op.ABS, value), space.constant(limit, source))
    return apply(space, Op.SELECT, fits, result, space.constant(-limit, type))


def _tosa_name(space: Space, op: Op, type: Type, rank: int) -> str | None:
    is_exact = type is Type.F32 or op in _TOSA_ALSO.get(type, ())
    # Inside an scf.for, TOSA's broadcasting would hide from IREE that a carried tensor keeps its size.
    return op.row.tosa if is_exact and 0 < rank <= HIGHEST_TOSA_RANK and not space.held else None


def _spell(space: Space, op: Op, args: Sequence[Value]) -> Value:
    axes, type = space.axes_of(args), args[-1].element
    result = Value("", op.result(*(arg.element for arg in args)), axes)
    if name := _tosa_name(space, op, type, len(axes)):
        operation = _tosa(space, name, args[::-1] if op in (Op.LT, Op.LE) else args, result)
        return replace(result, name=space.block.emit(operation))
    name = op.row.real if type.is_real else op.row.integer
    if not name:
        raise FortliftError(f"MLIR has no operation for {op.label} of {type.value}")
    operands = [space.spread(arg, axes) for arg in args]
    if op is Op.SELECT and axes:
        # arith.select takes no condition of dynamic size.
        inputs, output = listed([each.typed for each in operands]), listed([space.empty(axes, type)])
        return replace(result, name=space.block.emit(f"linalg.map {{ {name} }} ins({inputs}) outs({output})"))
    if op is Op.BITCAST:
        return replace(result, name=space.block.emit(f"{name} {listed([operands[0].typed])} to {result.type}"))
    if type.is_real and op not in _ON_SCALARS and not space.in_linalg:
        tensors = [space.boxed(each) for each in operands]
        operation = f"{name} {commas(x.name for x in tensors)} : {tensors[0].type}"
        return space.unboxed(space.block.emit(operation), type, axes)
    return replace(result, name=space.block.emit(f"{name} {commas(x.name for x in operands)} : {operands[-1].type}"))


def _tosa(space: Space, name: str, args: Sequence[Value], result: Value) -> str:
    def operand(value: Value) -> Typed:
        if value.axes or value.element is Type.BOOL:
            return space.spread(value, result.axes).typed
        # TOSA itself broadcasts along a dimension of size 1.
        tensor = f"tensor<{'1x' * len(result.axes)}{value.type}>"
        return Typed(space.block.emit(f"tensor.from_elements {value.name} : {tensor}"), tensor)

    operands = [operand(arg) for arg in args]
    if name == "mul":
        zero = '"tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>'
        operands.append(Typed(space.block.constant(zero, "no_shift"), "tensor<1xi8>"))
    return f'"tosa.{name}"({commas(x.name for x in operands)}) : ({commas(x.type for x in operands)}) -> {result.type}'


def _equals(space: Space, value: Value, constant: float) -> Value:
    return apply(space, Op.EQ, value, space.constant(constant, value.element))


def _safe_divisor(space: Space, x: Value, y: Value) -> Value:
    """1 in place of a divisor that would trap: zero, or -1 under the most negative number."""
    overflows = apply(space, Op.AND, _equals(space, x, -1 << (x.element.bits - 1)), _equals(space, y, -1))
    traps = apply(space, Op.OR, _equals(space, y, 0), overflows)
    return apply(space, Op.SELECT, traps, space.constant(1, y.element), y)


def _hypot(space: Space, x: Value, y: Value) -> Value:
    """MLIR has no such operation. Scaling by the larger operand keeps the squares from overflowing."""
    larger = apply(space, Op.MAX, apply(space, Op.ABS, x), apply(space, Op.ABS, y))
    scale = apply(space, Op.SELECT, _equals(space, larger, 0), space.constant(1, x.element), larger)
    ratios = [apply(space, Op.DIV, side, scale) for side in (x, y)]
    root = apply(space, Op.SQRT, apply(space, Op.ADD, *(apply(space, Op.MUL, ratio, ratio) for ratio in ratios)))
    return apply(space, Op.SELECT, _equals(space, larger, math.inf), larger, apply(space, Op.MUL, root, scale))


def _integer_power(space: Space, x: Value, exponent: Value) -> Value:
    """Squares repeatedly, since math.ipowi may divide by zero, and IREE runs neither it nor math.fpowi."""
    type, one = x.element, space.constant(1, x.element)

    def element(point: Space) -> Value:
        power = point.pick(exponent)
        state = [one, point.pick(x), apply(point, Op.ABS, power)]

        def step(inner: Space, names: list[str]) -> list[str]:
            product, square, rest = (Value(name, each.element) for name, each in zip(names, state, strict=True))
            bit = inner.constant(1, Type.I32)
            odd = apply(inner, Op.EQ, apply(inner, Op.AND, rest, bit), bit)
            product = apply(inner, Op.SELECT, odd, apply(inner, Op.MUL, product, square), product)
            return [product.name, apply(inner, Op.MUL, square, square).name, apply(inner, Op.SHR, rest, bit).name]

        hints = ["product", "square", "rest"]
        product = Value(point.repeat(Type.I32.bits, [each.typed for each in state], hints, step)[0], type)
        if type.is_real:
            inverse = apply(point, Op.DIV, one, product)
        else:
            is_unit = _equals(point, apply(point, Op.ABS, state[1]), 1)
            inverse = apply(point, Op.SELECT, is_unit, product, point.constant(0, type))
        return apply(point, Op.SELECT, apply(point, Op.LT, power, point.constant(0, Type.I32)), inverse, product)

    return space.tabulate(space.axes_of([x, exponent]), type, element)
