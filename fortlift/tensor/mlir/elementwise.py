"""Spells each element-wise operation, on tensors or scalars, so that no operand makes it undefined."""

import math
from collections.abc import Sequence
from dataclasses import replace

from fortlift.frontend.nest import Type
from fortlift.tensor.mlir.space import Space, Value
from fortlift.tensor.mlir.text import Typed, commas, listed, tensor_type
from fortlift.tensor.ops import COMPARISONS, Op

HIGHEST_TOSA_RANK = 6

# TOSA has no f64, and leaves integer overflow undefined. So these are for f32 and logicals.
_TOSA_REAL = {
    Op.ADD: "add",
    Op.SUB: "sub",
    Op.MUL: "mul",
    Op.ABS: "abs",
    Op.LT: "greater",
    Op.LE: "greater_equal",
    Op.EQ: "equal",
    Op.FLOOR: "floor",
    Op.CEIL: "ceil",
    Op.EXP: "exp",
    Op.LOG: "log",
    Op.SIN: "sin",
    Op.COS: "cos",
    Op.TANH: "tanh",
    Op.ERF: "erf",
    Op.SELECT: "select",
}
_TOSA = {
    Type.F32: _TOSA_REAL,
    Type.I32: {Op.LT: "greater", Op.LE: "greater_equal", Op.EQ: "equal", Op.SELECT: "select"},
    Type.BOOL: {Op.AND: "logical_and", Op.OR: "logical_or", Op.XOR: "logical_xor", Op.NOT: "logical_not"},
}

# The other operations on reals have the same name in the math dialect.
_REAL = {
    Op.ADD: "arith.addf",
    Op.SUB: "arith.subf",
    Op.MUL: "arith.mulf",
    Op.DIV: "arith.divf",
    Op.REM: "arith.remf",
    Op.NEG: "arith.negf",
    Op.ABS: "math.absf",
    Op.MIN: "arith.minnumf",
    Op.MAX: "arith.maxnumf",
    Op.POW: "math.powf",
    Op.LT: "arith.cmpf olt,",
    Op.LE: "arith.cmpf ole,",
    Op.EQ: "arith.cmpf oeq,",
}
_INTEGER = {
    Op.ADD: "arith.addi",
    Op.SUB: "arith.subi",
    Op.MUL: "arith.muli",
    Op.DIV: "arith.divsi",
    Op.REM: "arith.remsi",
    Op.ABS: "math.absi",
    Op.MIN: "arith.minsi",
    Op.MAX: "arith.maxsi",
    Op.LT: "arith.cmpi slt,",
    Op.LE: "arith.cmpi sle,",
    Op.EQ: "arith.cmpi eq,",
    Op.AND: "arith.andi",
    Op.OR: "arith.ori",
    Op.XOR: "arith.xori",
    Op.SHL: "arith.shli",
    Op.SHR: "arith.shrui",
    Op.SAR: "arith.shrsi",
}

# Outside a linalg operation, IREE runs the other operations on reals only on tensors, if need be of rank 0.
_ON_SCALARS = frozenset({Op.ADD, Op.SUB, Op.MUL, Op.DIV, Op.NEG, Op.ABS, Op.SQRT, Op.SELECT, *COMPARISONS})


def apply(space: Space, op: Op, *args: Value) -> Value:
    """Any element-wise operation but CONVERT. Operands are broadcast along the axes that they lack."""
    type = args[0].element
    match op, args:
        case Op.DIV | Op.REM, (x, y) if type.is_integer and y.constant in (None, 0, -1):
            return _spell(space, op, (x, _safe_divisor(space, x, y)))
        case Op.SHL | Op.SHR | Op.SAR, (x, count) if count.constant not in range(_bits(type)):
            return _spell(space, op, (x, apply(space, Op.AND, count, space.constant(_bits(type) - 1, type))))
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
        name = widen if type.words > source.words else narrow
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
    limit = 1 << _bits(type) - 1
    fits = apply(space, Op.LT, apply(space, Op.ABS, value), space.constant(limit, source))
    return apply(space, Op.SELECT, fits, result, space.constant(-limit, type))


def _bits(type: Type) -> int:
    return 32 * type.words


def _tosa_name(space: Space, op: Op, type: Type, rank: int) -> str | None:
    # Inside an scf.for, TOSA's broadcasting would hide from IREE that a carried tensor keeps its size.
    return _TOSA.get(type, {}).get(op) if 0 < rank <= HIGHEST_TOSA_RANK and not space.held else None


def _spell(space: Space, op: Op, args: Sequence[Value]) -> Value:
    axes, type = space.axes_of(args), args[-1].element
    result = Value("", Type.BOOL if op in COMPARISONS else type, axes)
    if name := _tosa_name(space, op, type, len(axes)):
        operation = _tosa(space, name, args[::-1] if op in (Op.LT, Op.LE) else args, result)
        return replace(result, name=space.block.emit(operation))
    operands = [space.spread(arg, axes) for arg in args]
    if op is Op.SELECT and axes:
        # arith.select takes no condition of dynamic size.
        inputs, output = listed([each.typed for each in operands]), listed([space.empty(axes, type)])
        return replace(result, name=space.block.emit(f"linalg.map {{ arith.select }} ins({inputs}) outs({output})"))
    name = "arith.select" if op is Op.SELECT else _REAL.get(op, f"math.{op.label}") if type.is_real else _INTEGER[op]
    if type.is_real and op not in _ON_SCALARS and not space.in_linalg:
        tensors = [space.boxed(each) for each in operands]
        return space.unboxed(
            space.block.emit(f"{name} {commas(x.name for x in tensors)} : {tensors[0].type}"), type, axes
        )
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
    overflows = apply(space, Op.AND, _equals(space, x, -1 << _bits(x.element) - 1), _equals(space, y, -1))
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
    """By repeated squaring: math.ipowi may divide by zero, and IREE runs neither it nor math.fpowi."""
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
        product = Value(point.repeat(_bits(Type.I32), [each.typed for each in state], hints, step)[0], type)
        if type.is_real:
            inverse = apply(point, Op.DIV, one, product)
        else:
            is_unit = _equals(point, apply(point, Op.ABS, state[1]), 1)
            inverse = apply(point, Op.SELECT, is_unit, product, point.constant(0, type))
        return apply(point, Op.SELECT, apply(point, Op.LT, power, point.constant(0, Type.I32)), inverse, product)

    return space.tabulate(space.axes_of([x, exponent]), type, element)
