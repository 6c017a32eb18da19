"""Fortran values, as recipes for the nest's expressions. An array is a function from subscripts to an element."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.fortran.symbols import DataType
from fortlift.frontend.lowering.algebra import (
    ONE,
    ZERO,
    apply,
    at_least_zero,
    constant,
    known,
    linear,
    minus,
    plus,
    select,
    times,
    trip_count,
    widened,
    widest,
)
from fortlift.frontend.lowering.emitter import Emitter
from fortlift.frontend.nest import Const, Expr
from fortlift.ops import Op, Type

LOGICAL = DataType("logical", 4)
MAX_UNROLLED = 16  # elements of an array that are spelled out, in place of a loop over them
MAX_TABLE = 512  # elements of a constant array that a run-time subscript may choose from
CHARACTER_DATA = (
    "character data is used, which the device does not have; turn it into integers or logicals before the loop"
)

Subscripts = tuple[Expr, ...]
Span = tuple[Expr, Expr]  # a lower and an upper bound


@dataclass(frozen=True, eq=False)
class Scalar:
    type: DataType
    parts: tuple[Expr, ...]  # two for a complex value
    is_variable: bool = False  # then each part is a Ref
    origin: tuple[ArrayValue, Subscripts] | None = (
        None  # of an array element, which as an argument stands for the rest too
    )

    @property
    def expr(self) -> Expr:
        return self.parts[0]

    def map(self, change: Callable[[Expr], Expr]) -> Scalar:
        return Scalar(self.type, tuple(change(part) for part in self.parts))


@dataclass(frozen=True, eq=False)
class Record:
    type: DataType
    component: Callable[[str], Value]
    is_variable: bool = False


@dataclass(frozen=True, eq=False)
class ArrayValue:
    type: DataType
    rank: int
    span: Callable[[int], Span]  # of a dimension; asked only when needed, as an assumed size has none
    at: Callable[[Subscripts], Element]  # may emit statements, which go where it is called
    is_variable: bool = False
    is_fixed: bool = False  # no assignment can change it
    is_allocatable: bool = False
    alike: tuple[ArrayValue, ...] = ()  # operands that have the same shape
    assumed_from: Expr | None = None  # the last lower bound, if the size is assumed

    def lower(self, dimension: int) -> Expr:
        return self.assumed_from if self.assumed_from and dimension == self.rank - 1 else self.span(dimension)[0]

    def extent(self, dimension: int) -> Expr:
        """The extent is zero or negative if the dimension is empty."""
        return trip_count(*self.span(dimension))

    @property
    def extents(self) -> tuple[Expr, ...]:
        return tuple(self.extent(dimension) for dimension in range(self.rank))

    def element(self, positions: Sequence[Expr]) -> Element:
        """The element at positions that count from 1, whatever the bounds."""
        return self.at(tuple(linear((1, at), (1, self.lower(d)), (-1, ONE)) for d, at in enumerate(positions)))


Element = Scalar | Record
Value = Scalar | Record | ArrayValue


def machine_type(type: DataType) -> Type:
    """The type of each part of a scalar."""
    if type.base == "character":
        raise KeepOnCpu(CHARACTER_DATA)
    if type.kind is None:
        raise KeepOnCpu(
            f"the kind of some {type.base} data cannot be worked out; "
            "give it as a plain PARAMETER, in a module that fortlift compiles"
        )
    if type.base == "logical" and type.kind <= 8:
        return Type.BOOL
    if type.base in ("integer", "boz") and type.kind in (1, 2, 4, 8):
        return Type.I64 if type.kind == 8 else Type.I32
    if type.base in ("real", "complex") and type.kind in (4, 8):
        return Type.F64 if type.kind == 8 else Type.F32
    raise KeepOnCpu(f"{type} data is used, which the device does not have; use kind 4 or 8")


def rank_of(value: Value) -> int:
    return value.rank if isinstance(value, ArrayValue) else 0


def element_of(value: Value, positions: Sequence[Expr]) -> Element:
    """A scalar stands for every element."""
    return value.element(positions) if isinstance(value, ArrayValue) else value


def scalar(value: Value, *bases: str) -> Scalar:
    if not isinstance(value, Scalar) or (bases and value.type.base not in bases):
        found = f"an array of {value.type}" if isinstance(value, ArrayValue) else str(value.type)
        raise KeepOnCpu(f"{found} stands where only a scalar {' or '.join(bases) or 'number'} is understood")
    return value


def integer(value: Value) -> Expr:
    return scalar(value, "integer").expr


def condition(value: Value) -> Expr:
    return scalar(value, "logical").expr


def known_integer(value: Value, what: str) -> int:
    number = known(integer(value))
    if number is None:
        raise KeepOnCpu(f"{what} is not a constant; make it a literal or a PARAMETER")
    return number


def array(type: DataType, extents: Sequence[Expr], at: Callable[[Subscripts], Element]) -> ArrayValue:
    """The value of an expression, whose lower bounds are 1."""
    return ArrayValue(type, len(extents), lambda dimension: (ONE, extents[dimension]), at)


def known_size(extents: Sequence[Expr]) -> int | None:
    sizes = [known(extent) for extent in extents]
    return None if None in sizes else math.prod(max(size or 0, 0) for size in sizes)


def positions(extents: Sequence[Expr]) -> Iterator[Subscripts]:
    """All those of an array with constant extents, in their order."""
    ranges = [range(1, (known(extent) or 0) + 1) for extent in reversed(extents)]
    if not all(ranges):  # `product` would first list the others, however long
        return
    for backward in itertools.product(*ranges):
        yield tuple(Const(at, Type.I32) for at in reversed(backward))


def offset_of(places: Sequence[Expr], extent: Callable[[int], Expr]) -> Expr:
    """How many elements come before the one at these positions."""
    offset: Expr = ZERO
    for dimension in reversed(range(len(places))):
        outer = ZERO if offset == ZERO else times(offset, extent(dimension))
        offset = plus(outer, minus(places[dimension], ONE))
    return offset


def element_after(out: Emitter, source: ArrayValue, offset: Expr) -> Element:
    """The element that `offset` others come before."""
    return source.element(places_after(out, source, offset))


def places_after(out: Emitter, source: ArrayValue, offset: Expr) -> list[Expr]:
    size = None if source.assumed_from else known_size(source.extents)
    if source.rank > 1 and (size is None or size >= 2**31):
        offset = widened(offset)
    places = []
    for dimension in range(source.rank - 1):
        offset, extent = widest(out.share(offset), at_least_zero(source.extent(dimension)))
        places.append(plus(apply(Op.REM, offset, extent), ONE))
        offset = apply(Op.DIV, offset, extent)
    return [*places, plus(offset, ONE)]


def rebased(source: ArrayValue, lowers: Sequence[Expr]) -> ArrayValue:
    """The same elements, with other lower bounds."""

    def span(dimension: int) -> Span:
        return lowers[dimension], linear((1, lowers[dimension]), (1, source.extent(dimension)), (-1, ONE))

    def at(subscripts: Subscripts) -> Element:
        return source.element([plus(minus(at, lower), ONE) for lower, at in zip(lowers, subscripts, strict=True)])

    return replace(source, span=span, at=at, is_allocatable=False, assumed_from=None)


def table(out: Emitter, type: DataType, elements: Sequence[Element]) -> ArrayValue:
    """An array of values that are already worked out. A run-time subscript chooses among them by halving."""

    def choose(at: Expr, first: int, last: int) -> tuple[Expr, ...]:
        if first == last:
            return scalar(elements[first - 1]).parts
        middle = (first + last) // 2
        halves = zip(choose(at, first, middle), choose(at, middle + 1, last), strict=True)
        return tuple(select(apply(Op.LE, at, constant(middle, at.type)), low, high) for low, high in halves)

    def at(subscripts: Subscripts) -> Element:
        out.spend()
        place = known(subscripts[0])
        if not elements:
            return _filled(type, constant(0, machine_type(type)))
        if place is not None:
            return elements[min(max(place, 1), len(elements)) - 1]  # out of range only in code that cannot run
        if len(elements) > MAX_TABLE:
            raise KeepOnCpu(f"a constant array has more than {MAX_TABLE} elements; make it a variable, and map that")
        return Scalar(type, choose(out.share(subscripts[0]), 1, len(elements)))

    return replace(array(type, [Const(len(elements), Type.I32)], at), is_fixed=True)


def elementwise(out: Emitter, function: Callable[..., Value], operands: Sequence[Value]) -> Value:
    """Applies a function of scalars to operands of which some may be arrays."""
    arrays = [operand for operand in operands if isinstance(operand, ArrayValue)]
    if not arrays:
        return function(*operands)
    if any(other.rank != arrays[0].rank for other in arrays):
        raise KeepOnCpu("arrays of different ranks are combined")
    operands = [operand.map(out.hoist) if isinstance(operand, Scalar) else operand for operand in operands]

    def at(places: Subscripts) -> Element:
        result = function(*(element_of(each, places) for each in operands))
        assert not isinstance(result, ArrayValue)
        return result

    with out.collect():  # only to learn the type
        type = function(*(_sample(out, each) if isinstance(each, ArrayValue) else each for each in operands)).type
    extents = next((each.extents for each in arrays if known_size(each.extents) is not None), arrays[0].extents)
    alike = tuple(other for each in arrays for other in each.alike or (each,))
    return replace(array(type, extents, at), alike=alike)


def _sample(out: Emitter, source: ArrayValue) -> Element:
    if source.type.is_derived:
        return source.element([ONE] * source.rank)
    return _filled(source.type, out.local("sample", machine_type(source.type)))


def _filled(type: DataType, part: Expr) -> Scalar:
    return Scalar(type, (part, part) if type.base == "complex" else (part,))
