"""Subscripts, sections and components of values."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.fortran.symbols import DataType
from fortlift.frontend.lowering.algebra import ONE, minus, plus, times, trip_count
from fortlift.frontend.lowering.storage import type_of
from fortlift.frontend.lowering.values import ArrayValue, Element, Record, Scalar, Subscripts, Value, array, integer
from fortlift.frontend.nest import Expr


@dataclass(frozen=True)
class Range:
    start: Expr
    stop: Expr
    step: Expr


Selector = Expr | Range | ArrayValue


def section(source: ArrayValue, selectors: Sequence[Selector]) -> Value:
    moving = [selector for selector in selectors if isinstance(selector, Range | ArrayValue)]

    def subscripts(places: Subscripts) -> Subscripts:
        remaining = iter(places)
        return tuple(
            _subscript(each, next(remaining)) if isinstance(each, Range | ArrayValue) else each for each in selectors
        )

    if not moving:
        element = source.at(subscripts(()))
        return replace(element, origin=(source, subscripts(()))) if isinstance(element, Scalar) else element
    extents = [
        each.extent(0) if isinstance(each, ArrayValue) else trip_count(each.start, each.stop, each.step)
        for each in moving
    ]
    result = array(source.type, extents, lambda places: source.at(subscripts(places)))
    return replace(result, is_variable=source.is_variable)


def _subscript(selector: Range | ArrayValue, place: Expr) -> Expr:
    if isinstance(selector, ArrayValue):
        return integer(selector.element([place]))
    return plus(selector.start, times(minus(place, ONE), selector.step))


def component_type(type: DataType, name: str) -> DataType:
    if type.base == "complex" and name in ("re", "im"):
        return DataType("real", type.kind)
    if name not in type.components:
        raise KeepOnCpu(f"{name} is not a data component or a binding of {type}")
    return type_of(type.components[name])


def component(element: Element, name: str) -> Value:
    type = component_type(element.type, name)
    if isinstance(element, Record):
        return element.component(name)
    real, imaginary = element.parts
    return Scalar(type, (imaginary if name == "im" else real,), element.is_variable)


def component_of_each(source: ArrayValue, name: str, selectors: Sequence[Selector] | None) -> ArrayValue:
    """`p(:)%x`, or `p(:)%v(k)`."""

    def at(places: Subscripts) -> Element:
        value = component(source.element(places), name)
        value = section(value, selectors) if isinstance(value, ArrayValue) and selectors else value
        if isinstance(value, ArrayValue):
            raise KeepOnCpu(f"the component {name} of an array is itself an array")
        return value

    return replace(array(component_type(source.type, name), source.extents, at), is_variable=source.is_variable)
