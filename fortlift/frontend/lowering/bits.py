"""Bit functions for every integer kind. Fortran may shift by the whole width, which the graph's shifts may not."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from fortlift.frontend.lowering.algebra import apply, constant, convert, select
from fortlift.frontend.lowering.arithmetic import narrowed
from fortlift.frontend.lowering.emitter import Emitter
from fortlift.frontend.lowering.values import LOGICAL, Scalar
from fortlift.frontend.nest import Expr
from fortlift.ops import Op, Type


@dataclass(frozen=True)
class Word:
    """The width of the integer that a function works on, and the type that holds it."""

    out: Emitter
    width: int
    type: Type

    def number(self, value: int) -> Expr:
        return constant(value, self.type)

    def unsigned(self, value: Expr) -> Expr:
        return apply(Op.AND, value, self.number((1 << self.width) - 1)) if self.width < 32 else value

    def unless_whole(self, count: Expr, shifted: Expr) -> Expr:
        return select(apply(Op.LT, count, self.number(self.width)), shifted, self.number(0))

    def low_bits(self, count: Expr) -> Expr:
        return apply(Op.NOT, shift_left(self, self.number(-1), count))


def rule(function: Callable[..., Expr]) -> Callable[..., Scalar]:
    def lowered(out: Emitter, first: Scalar, *others: Scalar) -> Scalar:
        word = Word(out, 8 * (first.type.kind or 4), first.expr.type)
        result = function(word, *(out.share(convert(value.expr, word.type)) for value in (first, *others)))
        if result.type is Type.BOOL:
            return Scalar(LOGICAL, (result,))
        return Scalar(first.type, (narrowed(result, first.type.kind),))

    return lowered


def shift_left(word: Word, value: Expr, count: Expr) -> Expr:
    return word.unless_whole(count, apply(Op.SHL, value, count))


def shift_right(word: Word, value: Expr, count: Expr) -> Expr:
    return word.unless_whole(count, apply(Op.SHR, word.unsigned(value), count))


def shift_signed(word: Word, value: Expr, count: Expr) -> Expr:
    return apply(Op.SAR, value, apply(Op.MIN, count, word.number(word.width - 1)))


def shift(word: Word, value: Expr, count: Expr) -> Expr:
    rightward = apply(Op.LT, count, word.number(0))
    return select(rightward, shift_right(word, value, apply(Op.NEG, count)), shift_left(word, value, count))


def rotate(word: Word, value: Expr, count: Expr, size: Expr | None = None) -> Expr:
    size = size or word.number(word.width)
    left = word.out.share(select(apply(Op.LT, count, word.number(0)), apply(Op.ADD, count, size), count))
    mask = word.out.share(word.low_bits(size))
    low = word.out.share(apply(Op.AND, value, mask))
    turned = apply(Op.OR, shift_left(word, low, left), shift_right(word, low, apply(Op.SUB, size, left)))
    return apply(Op.OR, apply(Op.AND, value, apply(Op.NOT, mask)), apply(Op.AND, turned, mask))


def test(word: Word, value: Expr, at: Expr) -> Expr:
    return apply(Op.EQ, apply(Op.AND, apply(Op.SHR, value, at), word.number(1)), word.number(1))


def set_bit(word: Word, value: Expr, at: Expr) -> Expr:
    return apply(Op.OR, value, apply(Op.SHL, word.number(1), at))


def clear_bit(word: Word, value: Expr, at: Expr) -> Expr:
    return apply(Op.AND, value, apply(Op.NOT, apply(Op.SHL, word.number(1), at)))


def field(word: Word, value: Expr, at: Expr, length: Expr) -> Expr:
    return apply(Op.AND, shift_right(word, value, at), word.low_bits(length))


def merge(word: Word, first: Expr, second: Expr, mask: Expr) -> Expr:
    return apply(Op.OR, apply(Op.AND, first, mask), apply(Op.AND, second, apply(Op.NOT, mask)))


def pair_left(word: Word, high: Expr, low: Expr, count: Expr) -> Expr:
    rest = apply(Op.SUB, word.number(word.width), count)
    return apply(Op.OR, shift_left(word, high, count), shift_right(word, low, rest))


def pair_right(word: Word, high: Expr, low: Expr, count: Expr) -> Expr:
    return pair_left(word, high, low, word.out.share(apply(Op.SUB, word.number(word.width), count)))


def ones(word: Word, value: Expr) -> Expr:
    """Adds neighbouring groups of 1, 2, 4 ... bits."""
    total, group = word.unsigned(value), 1
    while group < word.width:
        total = word.out.share(total)
        mask = word.number((1 << 64) // ((1 << group) + 1))  # every other group: 0x5555..., 0x3333..., 0x0f0f...
        total = apply(Op.ADD, apply(Op.AND, total, mask), apply(Op.AND, apply(Op.SHR, total, word.number(group)), mask))
        group *= 2
    return total


def parity(word: Word, value: Expr) -> Expr:
    return apply(Op.AND, ones(word, value), word.number(1))


def leading_zeros(word: Word, value: Expr) -> Expr:
    smeared, group = word.unsigned(value), 1
    while group < word.width:
        smeared = word.out.share(smeared)
        smeared = apply(Op.OR, smeared, apply(Op.SHR, smeared, word.number(group)))
        group *= 2
    return apply(Op.SUB, word.number(word.width), ones(word, smeared))


def trailing_zeros(word: Word, value: Expr) -> Expr:
    return ones(word, apply(Op.AND, apply(Op.NOT, value), apply(Op.SUB, value, word.number(1))))
