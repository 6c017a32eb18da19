"""Calls of intrinsic functions: finding the row for a name, and matching the arguments to it."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import TypeVar

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.fortran.intrinsic_names import SINCE
from fortlift.frontend.fortran.symbols import DataType
from fortlift.frontend.lowering.arithmetic import converted
from fortlift.frontend.lowering.elementals import ELEMENTALS, Elemental
from fortlift.frontend.lowering.inquiries import INQUIRIES
from fortlift.frontend.lowering.reductions import REDUCTIONS
from fortlift.frontend.lowering.sites import Site
from fortlift.frontend.lowering.transformations import TRANSFORMATIONS
from fortlift.frontend.lowering.values import Scalar, Value, elementwise, known_integer, scalar

T = TypeVar("T")

STATUSES = ("present", "allocated")  # they ask about a variable, which may have no value
_OF_WHOLE_VALUES = REDUCTIONS | TRANSFORMATIONS | INQUIRIES
SUPPORTED = frozenset({*ELEMENTALS, *_OF_WHOLE_VALUES, *STATUSES})


def is_intrinsic_name(name: str) -> bool:
    """Whether gfortran prefers an intrinsic to an external procedure of this name that is not declared EXTERNAL."""
    return name in SINCE


def by_keyword(arguments: Sequence[tuple[str | None, T]], keywords: Sequence[str]) -> dict[str, T] | None:
    """Each argument under its dummy's name, or None if they do not fit."""
    if len(arguments) > len(keywords):
        return None
    named = {keyword or default: value for (keyword, value), default in zip(arguments, keywords, strict=False)}
    return named if len(named) == len(arguments) and named.keys() <= set(keywords) else None


def call_intrinsic(site: Site, name: str, arguments: Sequence[tuple[str | None, Value]]) -> Value:
    if name in ELEMENTALS:
        return _elemental(site, name, ELEMENTALS[name], arguments)
    if name not in _OF_WHOLE_VALUES:
        raise KeepOnCpu(
            f"the intrinsic {name.upper()} is not available on the device; "
            "work it out before the loop, or write it with DO loops and arithmetic"
        )
    function = _OF_WHOLE_VALUES[name]
    _, *parameters = inspect.signature(function).parameters.values()
    keywords = [each.name + ("" if each.default is each.empty else "?") for each in parameters]
    return function(site, **_match(name, arguments, keywords))


def _match(name: str, arguments: Sequence[tuple[str | None, Value]], keywords: list[str]) -> dict[str, Value]:
    plain = [keyword.rstrip("?") for keyword in keywords]
    named = by_keyword(arguments, plain)
    if named is None or any(keyword not in named for keyword in keywords if not keyword.endswith("?")):
        raise KeepOnCpu(f"{name.upper()} is not available on the device with these arguments; write it with DO loops")
    return {keyword: named[keyword] for keyword in plain if keyword in named}


def _elemental(site: Site, name: str, row: Elemental, arguments: Sequence[tuple[str | None, Value]]) -> Value:
    numbered = [f"a{at + 1}" for at in range(max(2, len(arguments)))]
    named = _match(name, arguments, numbered if row.keywords == "*" else row.keywords.split())
    kind = known_integer(named.pop("kind"), "KIND") if "kind" in named else None
    operands = list(named.values())
    for operand in operands:
        if operand.type.base not in row.bases.split():
            raise KeepOnCpu(
                f"{name.upper()} of {operand.type.base} data is not available on the device; "
                "write it out with arithmetic"
            )
    type = _result_type(site, row.result, kind, operands[0].type)

    def each(*elements: Value) -> Scalar:
        result = row.rule(site.out, *(scalar(element) for element in elements))
        return converted(result, type) if type else Scalar(result.type, result.parts)  # never a variable

    return elementwise(site.out, each, operands)


def _result_type(site: Site, base: str | None, kind: int | None, first: DataType) -> DataType | None:
    if base is None:
        return DataType(first.base, kind) if kind else None
    if base.startswith("double"):
        return DataType("complex" if base == "doublecomplex" else "real", site.options.default_kind("double"))
    if base == "real" and first.base == "complex":
        return DataType(base, kind or first.kind)
    return DataType(base, kind or site.options.default_kind(base))
