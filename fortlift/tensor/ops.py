"""The operations of the tensor graph, one row each."""

from enum import Enum

from fortlift.frontend.nest import Type

_REAL = frozenset({Type.F32, Type.F64})
_INTEGER = frozenset({Type.I32, Type.I64})
_NUMBER = _REAL | _INTEGER
_BITS = _INTEGER | {Type.BOOL}
_ANY = frozenset(Type)


class Op(Enum):
    """A row gives the name, the number of operands, and the types that the first may have.

    Operands and result share one type, except where a comment says otherwise. No operation traps: outside its
    domain an integer operation gives some value, so both arms of an IF can be computed.
    """

    # Leaves. `Node.detail` says which constant, axis, elements, bound or carried value.
    SPLAT = ("splat", 0, _ANY)
    IOTA = ("iota", 0, _INTEGER)  # 0, 1, 2 ... along an axis
    EXTRACT_SLICE = ("extract_slice", 0, _ANY)  # each subscript walks evenly along at most one axis, its own
    GATHER = ("gather", 0, _ANY)  # any other subscripts
    BOUND = ("bound", 0, _INTEGER)
    CARRY = ("carry", 0, _ANY)  # a carried value as an iteration of the serial axes starts
    FINAL = ("final", 0, _ANY)  # and after the last iteration

    ADD = ("add", 2, _NUMBER)  # integers wrap
    SUB = ("sub", 2, _NUMBER)
    MUL = ("mul", 2, _NUMBER)
    DIV = ("div", 2, _NUMBER)  # integers round toward zero
    REM = ("rem", 2, _NUMBER)  # Fortran's MOD: exact, with the sign of the first operand
    NEG = ("neg", 1, _NUMBER)
    ABS = ("abs", 1, _NUMBER)
    MIN = ("min", 2, _NUMBER)  # of a NaN and a number, the number
    MAX = ("max", 2, _NUMBER)
    COPYSIGN = ("copysign", 2, _REAL)
    POW = ("pow", 2, _REAL)
    POWI = ("powi", 2, _NUMBER)  # the exponent is I32

    LT = ("lt", 2, _NUMBER)  # comparisons give BOOL
    LE = ("le", 2, _NUMBER)
    EQ = ("eq", 2, _ANY)
    AND = ("and", 2, _BITS)
    OR = ("or", 2, _BITS)
    XOR = ("xor", 2, _BITS)
    NOT = ("not", 1, _BITS)
    SHL = ("shl", 2, _INTEGER)  # counts run from 0 to one less than the width
    SHR = ("shr", 2, _INTEGER)  # fills with zeros
    SAR = ("sar", 2, _INTEGER)  # fills with the sign
    SELECT = ("select", 3, frozenset({Type.BOOL}))  # condition, value if true, value if false
    CONVERT = ("convert", 1, _NUMBER)  # to the node's type; a real becomes an integer by truncation

    FLOOR = ("floor", 1, _REAL)
    CEIL = ("ceil", 1, _REAL)
    TRUNC = ("trunc", 1, _REAL)
    ROUND = ("round", 1, _REAL)  # halves go away from zero
    SQRT = ("sqrt", 1, _REAL)
    HYPOT = ("hypot", 2, _REAL)
    EXP = ("exp", 1, _REAL)
    LOG = ("log", 1, _REAL)
    LOG10 = ("log10", 1, _REAL)
    SIN = ("sin", 1, _REAL)
    COS = ("cos", 1, _REAL)
    TAN = ("tan", 1, _REAL)
    ASIN = ("asin", 1, _REAL)
    ACOS = ("acos", 1, _REAL)
    ATAN = ("atan", 1, _REAL)
    ATAN2 = ("atan2", 2, _REAL)
    SINH = ("sinh", 1, _REAL)
    COSH = ("cosh", 1, _REAL)
    TANH = ("tanh", 1, _REAL)
    ASINH = ("asinh", 1, _REAL)
    ACOSH = ("acosh", 1, _REAL)
    ATANH = ("atanh", 1, _REAL)
    ERF = ("erf", 1, _REAL)
    ERFC = ("erfc", 1, _REAL)

    def __init__(self, label: str, arity: int, types: frozenset[Type]) -> None:
        self.label = label
        self.arity = arity
        self.types = types


BY_LABEL = {op.label: op for op in Op}
COMPARISONS = frozenset({Op.LT, Op.LE, Op.EQ})
READS = frozenset({Op.EXTRACT_SLICE, Op.GATHER})


def identity(combiner: Op, type: Type) -> bool | int | float:
    """The value that a reduction's operator leaves the other operand unchanged by."""
    if type is Type.BOOL:
        return combiner is Op.AND
    if type.is_real:
        # x + -0.0 is x even where x is -0.0.
        return {Op.ADD: -0.0, Op.MUL: 1.0, Op.MIN: float("inf"), Op.MAX: float("-inf")}[combiner]
    largest = (1 << 32 * type.words - 1) - 1
    return {Op.MUL: 1, Op.MIN: largest, Op.MAX: -largest - 1, Op.AND: -1}.get(combiner, 0)
