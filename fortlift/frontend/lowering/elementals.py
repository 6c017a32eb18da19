"""The elemental intrinsic functions, in one table, each in terms of the tensor graph's operations."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.fortran.symbols import DataType
from fortlift.frontend.lowering import bits, complexes, reals
from fortlift.frontend.lowering.algebra import apply, constant, is_nan, known, select
from fortlift.frontend.lowering.arithmetic import converted, promoted
from fortlift.frontend.lowering.emitter import Emitter
from fortlift.frontend.lowering.values import LOGICAL, Scalar
from fortlift.frontend.nest import Expr
from fortlift.ops import Op

Rule = Callable[..., Scalar]  # takes the emitter and the arguments


@dataclass(frozen=True)
class Elemental:
    keywords: str  # of its arguments; "?" marks an optional one, and "*" stands for a1, a2, a3 ...
    bases: str  # the types that its arguments may have
    rule: Rule
    result: str | None = None  # the type that the rule's result is converted to: of KIND, or else of default kind


def _op(op: Op) -> Rule:
    """One operation, or a chain of them for MIN and MAX."""

    def rule(out: Emitter, *values: Scalar) -> Scalar:
        first, *rest = promoted(*values)
        if not rest:
            return Scalar(first.type, (apply(op, first.expr),))
        return Scalar(first.type, (reduce(lambda x, value: apply(op, x, value.expr), rest, first.expr),))

    return rule


def _formula(formula: Callable[..., Expr]) -> Rule:
    """A formula that may use its arguments several times, after they are given one type."""

    def rule(out: Emitter, *values: Scalar) -> Scalar:
        same = promoted(*values)
        result = formula(out, *(out.share(value.expr) for value in same))
        return Scalar(same[0].type if result.type is same[0].expr.type else LOGICAL, (result,))

    return rule


def _zero(like: Expr) -> Expr:
    return constant(0, like.type)


def _modulo(out: Emitter, a: Expr, p: Expr) -> Expr:
    zero, rest = _zero(a), out.share(apply(Op.REM, a, p))
    if (known(p) or 0) > 0:
        return select(apply(Op.LT, rest, zero), apply(Op.ADD, rest, p), rest)
    signs_differ = apply(Op.XOR, apply(Op.LT, a, zero), apply(Op.LT, p, zero))
    exact = apply(Op.COPYSIGN, zero, p) if a.type.is_real else zero
    return select(apply(Op.EQ, rest, zero), exact, select(signs_differ, apply(Op.ADD, rest, p), rest))


def _sign(out: Emitter, a: Expr, b: Expr) -> Expr:
    if a.type.is_real:
        return apply(Op.COPYSIGN, a, b)
    return select(apply(Op.LT, b, _zero(b)), apply(Op.NEG, apply(Op.ABS, a)), apply(Op.ABS, a))


def _dim(out: Emitter, x: Expr, y: Expr) -> Expr:
    difference = out.share(apply(Op.SUB, x, y))
    return select(apply(Op.LE, difference, _zero(x)), _zero(x), difference)


def _is_finite(out: Emitter, x: Expr) -> Expr:
    return apply(Op.LT, apply(Op.ABS, x), constant(float("inf"), x.type))


def _same(out: Emitter, value: Scalar) -> Scalar:
    return value


def _real_part(value: Scalar, part: Expr) -> Scalar:
    return Scalar(DataType("real", value.type.kind), (part,))


def _abs(out: Emitter, a: Scalar) -> Scalar:
    return _real_part(a, apply(Op.HYPOT, *a.parts)) if a.type.base == "complex" else _op(Op.ABS)(out, a)


def _real_or_complex(op: Op, of_parts: Callable[[Emitter, Expr, Expr], complexes.Parts]) -> Elemental:
    def rule(out: Emitter, x: Scalar) -> Scalar:
        return Scalar(x.type, of_parts(out, *x.map(out.share).parts)) if x.type.base == "complex" else _op(op)(out, x)

    return Elemental("x", "real complex", rule)


def _cmplx(out: Emitter, x: Scalar, y: Scalar | None = None) -> Scalar:
    """Each part keeps its own type until the result is converted, so that it is rounded only once."""
    return x if y is None else Scalar(DataType("complex", 8), (x.expr, y.expr))


def _atan(out: Emitter, y: Scalar, x: Scalar | None = None) -> Scalar:
    return _op(Op.ATAN)(out, y) if x is None else _op(Op.ATAN2)(out, y, x)


def _dprod(out: Emitter, x: Scalar, y: Scalar) -> Scalar:
    return _op(Op.MUL)(out, converted(x, DataType("real", 8)), y)


def _merge(out: Emitter, yes: Scalar, no: Scalar, mask: Scalar) -> Scalar:
    if mask.type.base != "logical" or yes.type.base != no.type.base:
        raise KeepOnCpu("the arguments of MERGE do not agree")
    chosen = out.share(mask.expr) if len(yes.parts) > 1 else mask.expr
    pairs = zip(yes.parts, converted(no, yes.type).parts, strict=True)
    return Scalar(yes.type, tuple(select(chosen, first, second) for first, second in pairs))


def _plain(op: Op) -> Elemental:
    bases = sorted({"real" if type.is_real else "integer" for type in op.types})
    return Elemental("x" if op.arity == 1 else "x y", " ".join(bases), _op(op))


_NUMBER = "integer real"
_NUMERIC = "integer real complex"
_BITS = "integer boz"

# Each generic name, with its specific names.
_ROWS = {
    **{op.row.fortran: _plain(op) for op in Op if op.row.fortran},
    "abs iabs dabs cabs cdabs zabs": Elemental("a", _NUMERIC, _abs),
    "mod amod dmod": Elemental("a p", _NUMBER, _op(Op.REM)),
    "modulo": Elemental("a p", _NUMBER, _formula(_modulo)),
    "sign isign dsign": Elemental("a b", _NUMBER, _formula(_sign)),
    "dim idim ddim": Elemental("x y", _NUMBER, _formula(_dim)),
    "dprod": Elemental("x y", "real", _dprod, "double"),
    "max max0 amax1 dmax1": Elemental("*", _NUMBER, _op(Op.MAX)),
    "min min0 amin1 dmin1": Elemental("*", _NUMBER, _op(Op.MIN)),
    "amax0": Elemental("*", "integer", _op(Op.MAX), "real"),
    "amin0": Elemental("*", "integer", _op(Op.MIN), "real"),
    "max1": Elemental("*", "real", _op(Op.MAX), "integer"),
    "min1": Elemental("*", "real", _op(Op.MIN), "integer"),
    "merge": Elemental("tsource fsource mask", f"{_NUMERIC} logical", _merge),
    "int ifix idint": Elemental("a kind?", f"{_NUMERIC} boz", _same, "integer"),
    "nint idnint": Elemental("a kind?", "real", _op(Op.ROUND), "integer"),
    "floor": Elemental("a kind?", "real", _op(Op.FLOOR), "integer"),
    "ceiling": Elemental("a kind?", "real", _op(Op.CEIL), "integer"),
    "aint dint": Elemental("a kind?", "real", _op(Op.TRUNC)),
    "anint dnint": Elemental("a kind?", "real", _op(Op.ROUND)),
    "real float sngl": Elemental("a kind?", _NUMERIC, _same, "real"),
    "dble dfloat dreal": Elemental("a", _NUMERIC, _same, "double"),
    "logical": Elemental("l kind?", "logical", _same, "logical"),
    "cmplx": Elemental("x y? kind?", _NUMERIC, _cmplx, "complex"),
    "dcmplx": Elemental("x y?", _NUMERIC, _cmplx, "doublecomplex"),
    "aimag imag dimag imagpart": Elemental("z", "complex", lambda out, z: _real_part(z, z.parts[1])),
    "conjg dconjg": Elemental("z", "complex", lambda out, z: Scalar(z.type, (z.expr, apply(Op.NEG, z.parts[1])))),
    "exp dexp cexp cdexp zexp": _real_or_complex(Op.EXP, complexes.exp),
    "log alog dlog clog cdlog zlog": _real_or_complex(Op.LOG, complexes.log),
    "sqrt dsqrt csqrt cdsqrt zsqrt": _real_or_complex(Op.SQRT, complexes.sqrt),
    "sin dsin csin cdsin zsin": _real_or_complex(Op.SIN, complexes.sin),
    "cos dcos ccos cdcos zcos": _real_or_complex(Op.COS, complexes.cos),
    "sinh dsinh": _real_or_complex(Op.SINH, complexes.sinh),
    "cosh dcosh": _real_or_complex(Op.COSH, complexes.cosh),
    "atan datan": Elemental("y x?", "real", _atan),
    "atan2 datan2": Elemental("y x", "real", _op(Op.ATAN2)),
    "isnan": Elemental("x", "real", _formula(lambda out, x: is_nan(x)), "logical"),
    "ieee_is_nan": Elemental("x", "real", _formula(lambda out, x: is_nan(x))),  # of kind 4, whatever the default
    "ieee_is_finite": Elemental("x", "real", _formula(_is_finite)),
    "exponent": Elemental("x", "real", reals.exponent, "integer"),
    "fraction": Elemental("x", "real", reals.fraction),
    "set_exponent": Elemental("x i", _NUMBER, reals.set_exponent),
    "scale": Elemental("x i", _NUMBER, reals.scale),
    "spacing": Elemental("x", "real", reals.spacing),
    "rrspacing": Elemental("x", "real", reals.rrspacing),
    "nearest": Elemental("x s", "real", reals.nearest),
    "iand and": Elemental("i j", _BITS, _op(Op.AND)),
    "ior or": Elemental("i j", _BITS, _op(Op.OR)),
    "ieor xor": Elemental("i j", _BITS, _op(Op.XOR)),
    "not": Elemental("i", "integer", _op(Op.NOT)),
    "ishft": Elemental("i shift", "integer", bits.rule(bits.shift)),
    "ishftc": Elemental("i shift size?", "integer", bits.rule(bits.rotate)),
    "shiftl lshift": Elemental("i shift", "integer", bits.rule(bits.shift_left)),
    "shiftr": Elemental("i shift", "integer", bits.rule(bits.shift_right)),
    "shifta rshift": Elemental("i shift", "integer", bits.rule(bits.shift_signed)),
    "btest": Elemental("i pos", "integer", bits.rule(bits.test), "logical"),
    "ibset": Elemental("i pos", "integer", bits.rule(bits.set_bit)),
    "ibclr": Elemental("i pos", "integer", bits.rule(bits.clear_bit)),
    "ibits": Elemental("i pos len", "integer", bits.rule(bits.field)),
    "merge_bits": Elemental("i j mask", "integer", bits.rule(bits.merge)),
    "dshiftl": Elemental("i j shift", "integer", bits.rule(bits.pair_left)),
    "dshiftr": Elemental("i j shift", "integer", bits.rule(bits.pair_right)),
    "popcnt": Elemental("i", "integer", bits.rule(bits.ones), "integer"),
    "poppar": Elemental("i", "integer", bits.rule(bits.parity), "integer"),
    "leadz": Elemental("i", "integer", bits.rule(bits.leading_zeros), "integer"),
    "trailz": Elemental("i", "integer", bits.rule(bits.trailing_zeros), "integer"),
}
ELEMENTALS = {name: row for names, row in _ROWS.items() for name in names.split()}
