"""EXPONENT, SCALE and the other functions that take a real apart.

They use only integer operations on its bits, so they are exact, even on a device whose arithmetic flushes denormals.
"""

from __future__ import annotations

from dataclasses import dataclass

from fortlift.frontend.fortran.symbols import DataType
from fortlift.frontend.lowering.algebra import apply, constant, convert, select
from fortlift.frontend.lowering.emitter import Emitter
from fortlift.frontend.lowering.values import Scalar, integer, scalar
from fortlift.frontend.nest import Expr
from fortlift.ops import Op, Type


@dataclass(frozen=True)
class Format:
    """IEEE's layout of a real: a sign, a biased exponent in its field, and all of the digits but the first."""

    word: Type  # the integer of its size
    digits: int
    max_exponent: int

    @property
    def bias(self) -> int:
        """What the field holds for Fortran's exponent 0, which is that of 0.5."""
        return self.max_exponent - 2

    @property
    def first_digit(self) -> int:
        """The significand's first digit is also the exponent field's lowest bit, and so the bits of TINY."""
        return 1 << (self.digits - 1)

    @property
    def infinity(self) -> int:
        return (2 * self.max_exponent - 1) * self.first_digit

    @property
    def nan(self) -> int:
        return self.infinity + self.first_digit // 2

    @property
    def sign(self) -> int:
        return 1 << (self.word.bits - 1)


FORMATS = {Type.F32: Format(Type.I32, 24, 128), Type.F64: Format(Type.I64, 53, 1024)}

_FAR = 4096  # scaling by this power of 2 takes any real out of range


class _Real:
    """The bits of one argument. In the methods, a plain int stands for a constant."""

    def __init__(self, out: Emitter, x: Scalar) -> None:
        self.out, self.x, self.format = out, x, FORMATS[scalar(x, "real").expr.type]
        self.bits = out.share(apply(Op.BITCAST, x.expr))
        self.sign = self.do(Op.AND, self.bits, self.format.sign)
        self.size = self.do(Op.AND, self.bits, self.format.sign - 1)
        self.is_zero = self.do(Op.EQ, self.size, 0)
        self.is_finite = self.do(Op.LT, self.size, self.format.infinity)

    def word(self, value: Expr | int) -> Expr:
        return constant(value, self.format.word) if isinstance(value, int) else value

    def do(self, op: Op, *args: Expr | int) -> Expr:
        return self.out.share(apply(op, *map(self.word, args)))

    def either(self, condition: Expr, yes: Expr | int, no: Expr | int) -> Expr:
        return self.out.share(select(condition, self.word(yes), self.word(no)))

    def from_bits(self, bits: Expr) -> Scalar:
        return Scalar(self.x.type, (apply(Op.BITCAST, bits),))

    def count(self, i: Scalar) -> Expr:
        """A power of 2 to scale by, kept from overflowing. gfortran, too, takes only its low 32 bits."""
        count = convert(convert(integer(i), Type.I32), self.format.word)
        return self.do(Op.MAX, self.do(Op.MIN, count, _FAR), -_FAR)

    def split(self) -> tuple[Expr, Expr]:
        """The digits and the exponent of a finite value other than zero."""
        format, do = self.format, self.do
        # A denormal's bits count a tiny unit. Converting that count to a real is exact, and normalises it.
        is_denormal = do(Op.LT, self.size, format.first_digit)
        normal = self.either(is_denormal, do(Op.BITCAST, convert(self.size, self.x.expr.type)), self.size)
        bias = self.either(is_denormal, 2 * format.bias + format.digits - 1, format.bias)
        digits = do(Op.OR, do(Op.AND, normal, format.first_digit - 1), format.first_digit)
        return digits, do(Op.SUB, do(Op.SHR, normal, format.digits - 1), bias)

    def join(self, digits: Expr, exponent: Expr | int) -> Expr:
        """The reverse of `split`: the bits of the nearest real, without its sign."""
        format, do = self.format, self.do
        # Adding the digits adds the first of them to the field.
        field = do(Op.ADD, exponent, format.bias - 1)
        normal = do(Op.ADD, do(Op.SHL, field, format.digits - 1), digits)
        # A denormal drops some digits. Adding just under half a unit, and the last digit kept, sends a tie to even.
        dropped = do(Op.MIN, do(Op.NEG, field), format.digits + 1)
        under_half = do(Op.SUB, do(Op.SHL, 1, do(Op.SUB, dropped, 1)), 1)
        last_kept = do(Op.AND, do(Op.SHR, digits, dropped), 1)
        denormal = do(Op.SHR, do(Op.ADD, do(Op.ADD, digits, under_half), last_kept), dropped)
        finite = self.either(do(Op.LT, field, 0), denormal, normal)
        return self.either(do(Op.LE, exponent, format.max_exponent), finite, format.infinity)

    def with_exponent(self, exponent: Expr | int, sign: Expr | int) -> Scalar:
        size = self.either(self.is_zero, 0, self.join(self.split()[0], exponent))
        return self.from_bits(self.either(self.is_finite, self.do(Op.OR, sign, size), self.format.nan))


def exponent(out: Emitter, x: Scalar) -> Scalar:
    real = _Real(out, x)
    finite = real.either(real.is_zero, 0, real.split()[1])
    return Scalar(DataType("integer", x.type.kind), (real.either(real.is_finite, finite, 2**31 - 1),))


def fraction(out: Emitter, x: Scalar) -> Scalar:
    real = _Real(out, x)
    return real.with_exponent(0, real.sign)


def set_exponent(out: Emitter, x: Scalar, i: Scalar) -> Scalar:
    real = _Real(out, x)
    return real.with_exponent(real.count(i), real.sign)


def rrspacing(out: Emitter, x: Scalar) -> Scalar:
    real = _Real(out, x)
    return real.with_exponent(real.format.digits, sign=0)


def scale(out: Emitter, x: Scalar, i: Scalar) -> Scalar:
    real = _Real(out, x)
    digits, exponent = real.split()
    scaled = real.do(Op.OR, real.sign, real.join(digits, real.do(Op.ADD, exponent, real.count(i))))
    changes = real.do(Op.AND, real.is_finite, real.do(Op.NOT, real.is_zero))
    return real.from_bits(real.either(changes, scaled, real.bits))


def spacing(out: Emitter, x: Scalar) -> Scalar:
    """The worth of the last digit, but at least TINY."""
    real = _Real(out, x)
    format, do = real.format, real.do
    last_digit = do(Op.SUB, do(Op.AND, real.size, format.infinity), (format.digits - 1) * format.first_digit)
    return real.from_bits(real.either(real.is_finite, do(Op.MAX, last_digit, format.first_digit), format.nan))


def nearest(out: Emitter, x: Scalar, s: Scalar) -> Scalar:
    """Reals of one sign are in the order of their bits."""
    real = _Real(out, x)
    format, do = real.format, real.do
    direction = apply(Op.COPYSIGN, constant(1, s.expr.type), s.expr)  # a tiny s may have been flushed to zero
    toward = real.either(apply(Op.LT, direction, constant(0, s.expr.type)), format.sign, 0)
    outward = do(Op.OR, toward, do(Op.MIN, do(Op.ADD, real.size, 1), format.infinity))
    grows = do(Op.OR, real.is_zero, do(Op.EQ, real.sign, toward))
    moved = real.either(grows, outward, do(Op.SUB, real.bits, 1))
    return real.from_bits(real.either(do(Op.LE, real.size, format.infinity), moved, real.bits))
