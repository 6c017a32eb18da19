"""Named constants, and the constructors of arrays and structures."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from fparser.two import Fortran2003 as rules

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.fortran.derived import is_indirect
from fortlift.frontend.fortran.kinds import specified_type
from fortlift.frontend.fortran.parser import Tree, constructor_parts
from fortlift.frontend.fortran.scopes import Scope
from fortlift.frontend.fortran.symbols import DataType, Symbol
from fortlift.frontend.lowering.algebra import ONE, minus, plus, spelled, times, trip_count
from fortlift.frontend.lowering.arithmetic import converted
from fortlift.frontend.lowering.assignments import frozen
from fortlift.frontend.lowering.intrinsics import by_keyword
from fortlift.frontend.lowering.storage import type_of
from fortlift.frontend.lowering.understood import check_declarations
from fortlift.frontend.lowering.values import (
    ArrayValue,
    Element,
    Record,
    Scalar,
    Subscripts,
    Value,
    array,
    element_of,
    integer,
    known_size,
    offset_of,
    positions,
    rebased,
    scalar,
    table,
)
from fortlift.frontend.nest import Expr

if TYPE_CHECKING:
    from fortlift.frontend.lowering.expressions import Frame

MAX_ELEMENTS = 10_000  # of a constructor or a named constant


def named_constant(frame: Frame, symbol: Symbol) -> Value:
    if symbol not in frame.names.constants:
        with frame.out.collect() as statements:
            value = _as_declared(frame, symbol, frame.initial_value(symbol))
        if statements:
            raise KeepOnCpu(
                f"the value of the constant {symbol.name} cannot be worked out; copy it to a variable before the region"
            )
        frame.names.constants[symbol] = value
    return frame.names.constants[symbol]


def _as_declared(frame: Frame, symbol: Symbol, value: Value) -> Value:
    """The value as it is now, with the type and bounds of a constant or a component."""
    type = type_of(symbol)

    def named(element: Value) -> Element:
        typed = _element(frame, element, type)
        return typed.map(lambda part: spelled(part, symbol.name)) if isinstance(typed, Scalar) else typed

    if not symbol.rank:
        return named(value)
    spans = frame.within(symbol.scope).spans(symbol)
    is_implied = symbol.dimensions[-1].endswith("*") and isinstance(value, ArrayValue)
    extents = value.extents if isinstance(value, ArrayValue) and is_implied else [trip_count(*span) for span in spans]
    _check_size(extents)
    elements = [element_of(value, at) for at in positions(extents)]
    flat = table(frame.out, type, [named(element) for element in elements])
    shaped = array(type, extents, lambda at: flat.element([plus(offset_of(at, lambda d: extents[d]), ONE)]))
    return replace(rebased(shaped, [lower for lower, _ in spans]), is_fixed=True)


def _element(frame: Frame, value: Value, type: DataType) -> Element:
    if isinstance(value, Record) and value.type.definition is not type.definition:
        raise KeepOnCpu(f"a constructor is given {value.type} in the place of {type}; give each component by itself")
    result = frozen(frame.out, "item", value if isinstance(value, Record) else converted(scalar(value), type))
    assert not isinstance(result, ArrayValue)
    return result


def _check_size(extents: Sequence[Expr]) -> None:
    size = known_size(extents)
    if size is None or size > MAX_ELEMENTS:
        raise KeepOnCpu(
            f"the size of a constructor or constant is not known, or is over {MAX_ELEMENTS}; "
            "fill an array with it before the region"
        )


def construct_record(frame: Frame, definition: Scope, arguments: Sequence[tuple[str | None, Value]]) -> Record:
    check_declarations(definition)
    given = by_keyword(arguments, list(definition.components))
    values = {}
    for name, symbol in definition.components.items():
        if given is None or is_indirect(symbol) or (name not in given and symbol.value is None):
            raise KeepOnCpu(f"the constructor of type({definition.name}) is not understood")
        value = given.get(name) or frame.initial_value(symbol)
        values[name] = _as_declared(frame, symbol, value)
    return Record(DataType("type", None, definition), values.__getitem__)


def construct_array(frame: Frame, constructor: Tree) -> ArrayValue:
    specifier, items = constructor_parts(constructor)
    type = specified_type(specifier, frame.scope) if specifier else None
    match items:
        case (rules.Ac_Implied_Do(items=(rules.Ac_Value_List(items=(only,)), control)),):
            if not isinstance(only, rules.Ac_Implied_Do):
                index, limits = _control(frame, control)
                if known_size([trip_count(*limits)]) is None:
                    return _generated(frame, index, only, limits, type)
    elements = list(_items(frame, items))
    if type is None and not elements:
        raise KeepOnCpu("an array constructor is empty and has no type; give it one, as in [real ::]")
    type = type or elements[0].type
    return table(frame.out, type, [_element(frame, element, type) for element in elements])


def _control(frame: Frame, control: Tree) -> tuple[str, tuple[Expr, Expr, Expr]]:
    """The index and the limits of an implied DO."""
    index, limits = control.items
    start, stop, *step = (frame.out.hold(integer(frame.evaluate(limit))) for limit in limits)
    return str(index), (start, stop, step[0] if step else ONE)


def _with_index(frame: Frame, name: str, limits: tuple[Expr, Expr, Expr], place: Expr) -> Frame:
    value = plus(limits[0], times(minus(place, ONE), limits[2]))
    index = converted(Scalar(DataType("integer", 4), (value,)), type_of(frame.scope.lookup(name)))
    return frame.shadowing({name: index})


def _generated(
    frame: Frame, index: str, item: Tree, limits: tuple[Expr, Expr, Expr], type: DataType | None
) -> ArrayValue:
    """`[(f(i), i = 1, n)]`, whose elements are worked out where they are used."""

    def at(places: Subscripts) -> Scalar:
        value = scalar(_with_index(frame, index, limits, places[0]).evaluate(item))
        return converted(value, type or value.type)

    with frame.out.collect():  # only to learn the type
        first = at((ONE,))
    return array(first.type, [trip_count(*limits)], at)


def _items(frame: Frame, items: Sequence[Tree]) -> Iterator[Element]:
    for item in items:
        if isinstance(item, rules.Ac_Implied_Do):
            repeated, control = item.items
            index, limits = _control(frame, control)
            _check_size([trip_count(*limits)])
            for (place,) in positions([trip_count(*limits)]):
                frame.out.spend()
                yield from _items(_with_index(frame, index, limits, place), repeated.items)
        elif isinstance(value := frame.evaluate(item), ArrayValue):
            _check_size(value.extents)
            yield from (value.element(at) for at in positions(value.extents))
        else:
            yield value
