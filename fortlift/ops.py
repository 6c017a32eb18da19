"""The types of values and the operations on them, which nests and graphs share. One row says all about an operation."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

Number = bool | int | float
Values = NDArray[Any]


class Type(Enum):
    """Integers and logicals of fewer bytes compute as I32 and BOOL, whatever their size in memory."""

    BOOL = "i1"
    I32 = "i32"
    I64 = "i64"
    F32 = "f32"
    F64 = "f64"

    @property
    def is_real(self) -> bool:
        return self in (Type.F32, Type.F64)

    @property
    def is_integer(self) -> bool:
        return self in (Type.I32, Type.I64)

    @property
    def bytes(self) -> int:
        """The size of a value as a kernel holds it. `Array.element_bytes` gives its size in memory."""
        return 8 if self in (Type.I64, Type.F64) else 4

    @property
    def bits(self) -> int:
        return 8 * self.bytes


DTYPES: dict[Type, type[np.generic]] = {
    Type.BOOL: np.bool_,
    Type.I32: np.int32,
    Type.I64: np.int64,
    Type.F32: np.float32,
    Type.F64: np.float64,
}

_REAL = frozenset({Type.F32, Type.F64})
_INTEGER = frozenset({Type.I32, Type.I64})
_NUMBER = _REAL | _INTEGER
_BITS = _INTEGER | {Type.BOOL}
_ANY = frozenset(Type)

# A type rule is given the types of the operands. It says which they must have, and which the result has.
Signature = tuple[list[Type], Type]


def _uniform(given: Sequence[Type]) -> Signature:
    return [given[0]] * len(given), given[0]


def _comparison(given: Sequence[Type]) -> Signature:
    return [given[0], given[0]], Type.BOOL


def _with_count(given: Sequence[Type]) -> Signature:
    return [given[0], Type.I32], given[0]


def _choice(given: Sequence[Type]) -> Signature:
    return [Type.BOOL, given[1], given[1]], given[1]


def _same_size(given: Sequence[Type]) -> Signature:
    counterparts = {Type.I32: Type.F32, Type.I64: Type.F64, Type.F32: Type.I32, Type.F64: Type.I64}
    return [given[0]], counterparts[given[0]]


# The evaluations that NumPy has no one function for.


def _divide(x: Values, y: Values) -> Any:
    return x / y if x.dtype.kind == "f" else (x - np.fmod(x, y)) // y


def _integer_power(x: Values, n: Values) -> Any:
    if x.dtype.kind == "f":
        return np.float_power(x, n)
    return np.where((n < 0) & (np.abs(x) != 1), 0, np.power(x, np.abs(n.astype(np.int64))))


def _shift_unsigned(x: Values, count: Values) -> Any:
    return x.astype(f"u{x.itemsize}") >> count.astype(f"u{x.itemsize}")


def _reinterpret(x: Values) -> Any:
    return x.view(f"{'i' if x.dtype.kind == 'f' else 'f'}{x.itemsize}")


def _round_half_away(x: Values) -> Any:
    return np.trunc(x) + np.copysign(np.abs(x - np.trunc(x)) >= 0.5, x)


def _each(function: Callable[[float], float]) -> Callable[..., Any]:
    return np.vectorize(function, otypes=[float])


@dataclass(frozen=True)
class Row:
    label: str  # in listings, and in the names of the devices' functions
    arity: int
    types: frozenset[Type]  # that the first operand may have, or a leaf itself
    evaluate: Callable[..., Any] = np.asarray  # on arrays; what it gives is then converted to the result's type
    real: str = ""  # MLIR's operation on reals. Without one, `tensor/mlir/elementwise.py` must build it from others
    integer: str = ""  # and on integers and logicals
    tosa: str = ""  # which the export prefers, for the types where it is exact
    fortran: str = ""  # the intrinsics of x, or of x and y, that are this operation and nothing more
    rule: Callable[[Sequence[Type]], Signature] = _uniform


class Op(Enum):
    """No operation traps. Outside its domain it gives some value, so both arms of an IF can be computed."""

    # The graph's leaves. `Node.detail` says which constant, axis, elements, bound or carried value.
    SPLAT = Row("splat", 0, _ANY)
    IOTA = Row("iota", 0, _INTEGER)  # 0, 1, 2 ... along an axis
    EXTRACT_SLICE = Row("extract_slice", 0, _ANY)  # each subscript walks evenly along at most one axis, its own
    GATHER = Row("gather", 0, _ANY)  # any other subscripts
    BOUND = Row("bound", 0, _INTEGER)
    CARRY = Row("carry", 0, _ANY)  # a carried value as an iteration of the serial axes starts
    FINAL = Row("final", 0, _ANY)  # and after the last iteration

    # Integers wrap, and their quotient rounds toward zero. REM is Fortran's MOD: exact, with the first operand's sign.
    ADD = Row("add", 2, _NUMBER, np.add, "arith.addf", "arith.addi", tosa="add")
    SUB = Row("sub", 2, _NUMBER, np.subtract, "arith.subf", "arith.subi", tosa="sub")
    MUL = Row("mul", 2, _NUMBER, np.multiply, "arith.mulf", "arith.muli", tosa="mul")
    DIV = Row("div", 2, _NUMBER, _divide, "arith.divf", "arith.divsi")
    REM = Row("rem", 2, _NUMBER, np.fmod, "arith.remf", "arith.remsi")
    NEG = Row("neg", 1, _NUMBER, np.negative, "arith.negf")
    ABS = Row("abs", 1, _NUMBER, np.abs, "math.absf", "math.absi", tosa="abs")
    MIN = Row("min", 2, _NUMBER, np.fmin, "arith.minnumf", "arith.minsi")  # of a NaN and a number, the number
    MAX = Row("max", 2, _NUMBER, np.fmax, "arith.maxnumf", "arith.maxsi")
    COPYSIGN = Row("copysign", 2, _REAL, np.copysign, "math.copysign")
    POW = Row("pow", 2, _REAL, np.power, "math.powf")
    POWI = Row("powi", 2, _NUMBER, _integer_power, rule=_with_count)

    # TOSA has these two only with their operands the other way round.
    LT = Row("lt", 2, _NUMBER, np.less, "arith.cmpf olt,", "arith.cmpi slt,", "greater", rule=_comparison)
    LE = Row("le", 2, _NUMBER, np.less_equal, "arith.cmpf ole,", "arith.cmpi sle,", "greater_equal", rule=_comparison)
    EQ = Row("eq", 2, _ANY, np.equal, "arith.cmpf oeq,", "arith.cmpi eq,", "equal", rule=_comparison)
    AND = Row("and", 2, _BITS, np.bitwise_and, integer="arith.andi", tosa="logical_and")
    OR = Row("or", 2, _BITS, np.bitwise_or, integer="arith.ori", tosa="logical_or")
    XOR = Row("xor", 2, _BITS, np.bitwise_xor, integer="arith.xori", tosa="logical_xor")
    NOT = Row("not", 1, _BITS, np.invert, tosa="logical_not")
    SHL = Row("shl", 2, _INTEGER, np.left_shift, integer="arith.shli")  # counts run from 0 to the width less one
    SHR = Row("shr", 2, _INTEGER, _shift_unsigned, integer="arith.shrui")  # fills with zeros
    SAR = Row("sar", 2, _INTEGER, np.right_shift, integer="arith.shrsi")  # fills with the sign
    SELECT = Row("select", 3, frozenset({Type.BOOL}), np.where, "arith.select", "arith.select", "select", rule=_choice)
    CONVERT = Row("convert", 1, _NUMBER)  # to any number, so it has no rule; a real is truncated to an integer
    BITCAST = Row("bitcast", 1, _NUMBER, _reinterpret, "arith.bitcast", "arith.bitcast", rule=_same_size)

    FLOOR = Row("floor", 1, _REAL, np.floor, "math.floor", tosa="floor")
    CEIL = Row("ceil", 1, _REAL, np.ceil, "math.ceil", tosa="ceil")
    TRUNC = Row("trunc", 1, _REAL, np.trunc, "math.trunc")
    ROUND = Row("round", 1, _REAL, _round_half_away, "math.round")
    SQRT = Row("sqrt", 1, _REAL, np.sqrt, "math.sqrt")
    HYPOT = Row("hypot", 2, _REAL, np.hypot, fortran="hypot")
    EXP = Row("exp", 1, _REAL, np.exp, "math.exp", tosa="exp")
    LOG = Row("log", 1, _REAL, np.log, "math.log", tosa="log")
    LOG10 = Row("log10", 1, _REAL, np.log10, "math.log10", fortran="log10 alog10 dlog10")
    SIN = Row("sin", 1, _REAL, np.sin, "math.sin", tosa="sin")
    COS = Row("cos", 1, _REAL, np.cos, "math.cos", tosa="cos")
    TAN = Row("tan", 1, _REAL, np.tan, "math.tan", fortran="tan dtan")
    ASIN = Row("asin", 1, _REAL, np.arcsin, "math.asin", fortran="asin dasin")
    ACOS = Row("acos", 1, _REAL, np.arccos, "math.acos", fortran="acos dacos")
    ATAN = Row("atan", 1, _REAL, np.arctan, "math.atan")
    ATAN2 = Row("atan2", 2, _REAL, np.arctan2, "math.atan2")
    SINH = Row("sinh", 1, _REAL, np.sinh, "math.sinh")
    COSH = Row("cosh", 1, _REAL, np.cosh, "math.cosh")
    TANH = Row("tanh", 1, _REAL, np.tanh, "math.tanh", tosa="tanh", fortran="tanh dtanh")
    ASINH = Row("asinh", 1, _REAL, np.arcsinh, "math.asinh", fortran="asinh dasinh")
    ACOSH = Row("acosh", 1, _REAL, np.arccosh, "math.acosh", fortran="acosh dacosh")
    ATANH = Row("atanh", 1, _REAL, np.arctanh, "math.atanh", fortran="atanh datanh")
    ERF = Row("erf", 1, _REAL, _each(math.erf), "math.erf", tosa="erf", fortran="erf derf")
    ERFC = Row("erfc", 1, _REAL, _each(math.erfc), "math.erfc", fortran="erfc derfc")

    def __init__(self, row: Row) -> None:
        self.row = row
        self.label = row.label
        self.arity = row.arity
        self.types = row.types

    def __repr__(self) -> str:
        return f"Op.{self.name}"

    def result(self, *operands: Type) -> Type:
        """The type that it gives. CONVERT and the leaves have no rule for that."""
        return self.row.rule(operands)[1]

    def fault(self, operands: Sequence[Type], result: Type) -> str | None:
        """What is wrong with these types, if anything."""
        if len(operands) != self.arity:
            return f"needs {self.arity} operands"
        if (operands[0] if operands else result) not in self.types:
            return "does not take that type"
        if self is Op.CONVERT or not operands:
            return None if result in self.types else f"cannot give {result.value}"
        expected, gives = self.row.rule(operands)
        if list(operands) != expected:
            return "has operands of the wrong types"
        return None if result is gives else f"cannot give {result.value}"


COMPARISONS = frozenset({Op.LT, Op.LE, Op.EQ})
READS = frozenset({Op.EXTRACT_SLICE, Op.GATHER})


def identity(combiner: Op, type: Type) -> Number:
    """The value that a reduction starts from: combined with any x, it gives x."""
    if type is Type.BOOL:
        return combiner is Op.AND
    if type.is_real:
        # x + -0.0 is x even where x is -0.0. MIN and MAX pass over a NaN, where an infinity would replace one.
        return {Op.ADD: -0.0, Op.MUL: 1.0, Op.MIN: math.nan, Op.MAX: math.nan}[combiner]
    largest = (1 << (type.bits - 1)) - 1
    return {Op.MUL: 1, Op.MIN: largest, Op.MAX: -largest - 1, Op.AND: -1}.get(combiner, 0)
