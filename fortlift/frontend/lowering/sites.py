"""What the intrinsic functions of whole arrays share.

Each takes a `Site`, and then parameters with Fortran's names, since a call may use those as keywords.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.fortran.options import SourceOptions
from fortlift.frontend.fortran.symbols import DataType
from fortlift.frontend.lowering import values
from fortlift.frontend.lowering.algebra import (
    convert,
)
from fortlift.frontend.lowering.emitter import Emitter
from fortlift.frontend.lowering.values import (
    ArrayValue,
    Scalar,
    Value,
    known_integer,
    machine_type,
)
from fortlift.frontend.nest import Expr


@dataclass(frozen=True)
class Site:
    """Where an intrinsic function is called."""

    out: Emitter
    options: SourceOptions

    def integer(self, expr: Expr, kind: Value | None = None) -> Scalar:
        """An integer result, of the kind asked for."""
        type = DataType("integer", known_integer(kind, "KIND") if kind else self.options.default_kind("integer"))
        return Scalar(type, (convert(expr, machine_type(type)),))


def as_array(value: Value) -> ArrayValue:
    if not isinstance(value, ArrayValue):
        raise KeepOnCpu("a scalar stands where an array is needed")
    return value


def dimension_of(dim: Value, rank: int) -> int:
    """The one that a DIM argument names, counted from 0."""
    number = known_integer(dim, "DIM")
    if not 1 <= number <= rank:
        raise KeepOnCpu(f"DIM is {number}, but the rank is {rank}")
    return number - 1


def per_dimension(site: Site, source: ArrayValue, dim: Value | None, each: Callable[[int], Scalar]) -> Value:
    """The result for the dimension that DIM names; without it, an array of them all."""
    if dim:
        return each(dimension_of(dim, source.rank))
    elements = [each(dimension).map(site.out.hold) for dimension in range(source.rank)]
    return values.table(site.out, elements[0].type, elements)
