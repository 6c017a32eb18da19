"""Putting a procedure's body in the place of its call, with each dummy argument standing for its actual one."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import TYPE_CHECKING

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.fortran.derived import is_indirect, parts_of
from fortlift.frontend.fortran.scopes import Scope
from fortlift.frontend.fortran.symbols import Shape, Symbol
from fortlift.frontend.lowering.algebra import (
    FALSE,
    ONE,
    TRUE,
    ZERO,
    apply,
    known,
    minus,
    plus,
    select,
    trip_count,
    widest,
)
from fortlift.frontend.lowering.assignments import as_dynamic, copy_of, frozen, viewed_as
from fortlift.frontend.lowering.defaults import reset
from fortlift.frontend.lowering.emitter import Emitter
from fortlift.frontend.lowering.generics import Arguments, agree
from fortlift.frontend.lowering.intrinsics import by_keyword
from fortlift.frontend.lowering.storage import local, type_of
from fortlift.frontend.lowering.understood import check_procedure, check_usable
from fortlift.frontend.lowering.values import (
    ArrayValue,
    Element,
    Record,
    Scalar,
    Span,
    Subscripts,
    Value,
    element_of,
    elementwise,
    offset_of,
    places_after,
    rebased,
)
from fortlift.frontend.nest import Assign, Expr, Ref
from fortlift.frontend.nest_walk import statements_in
from fortlift.ops import Op

if TYPE_CHECKING:
    from fortlift.frontend.lowering.expressions import Frame

MAX_CALL_DEPTH = 24

_BINDING_ORDER = (Shape.SCALAR, Shape.DEFERRED, Shape.ASSUMED)  # the bounds of each may use those before


def inline(frame: Frame, procedure: Scope, actuals: Arguments) -> Value | None:
    """Emits a call, and gives a function's result."""
    assert procedure.header is not None
    named = by_keyword(actuals, procedure.header.dummies)
    if named is None:
        raise KeepOnCpu(f"the arguments do not match those of {procedure.name}")
    given = {name: value for name, value in named.items() if value is not None}
    for name, value in given.items():
        if "optional" in procedure.lookup(name).attributes and _may_be_absent(frame, value):
            raise KeepOnCpu(
                f"the argument {name} of {procedure.name} is optional, and whether it is present is known only at run "
                "time; test that before the region, and for each case call a procedure whose loop has no such doubt"
            )
    arrays = [value for value in given.values() if isinstance(value, ArrayValue)]
    if "elemental" not in procedure.prefixes or not arrays:
        return _expand(frame, procedure, given)
    if procedure.header.result:
        return elementwise(frame.out, partial(_element, frame, procedure, list(given)), list(given.values()))
    given = {name: value.map(frame.out.hold) if isinstance(value, Scalar) else value for name, value in given.items()}
    with frame.out.over(arrays[0].extents, unordered=True) as at:
        _expand(frame, procedure, {name: element_of(value, at) for name, value in given.items()})
    return None


def _element(frame: Frame, function: Scope, names: list[str], *elements: Value) -> Value:
    """An element is worked out wherever it is used, which may be never or often. So that must have no other effect."""
    is_impure, dummies = "impure" in function.prefixes, map(function.lookup, names)
    if not is_impure or all(dummy.intent == "in" or "value" in dummy.attributes for dummy in dummies):
        with frame.out.collect() as body:
            result = _expand(frame, function, dict(zip(names, elements, strict=True)))
        targets = (each.target.variable for each in statements_in(body) if isinstance(each, Assign))
        if result and not (is_impure and any(target.home for target in targets)):
            frame.out.statements += body
            return result
    raise KeepOnCpu(
        f"{function.name} is an impure elemental function that may change data; "
        "call it in a DO loop, once for each element in order"
    )


def _expand(caller: Frame, procedure: Scope, given: dict[str, Value]) -> Value | None:
    names, header = caller.names, procedure.header
    assert header is not None
    if procedure in names.open or names.root.is_within(procedure):
        raise KeepOnCpu(
            f"{procedure.name} is recursive, so it cannot be inlined; turn the recursion into a counted loop"
        )
    if len(names.open) >= MAX_CALL_DEPTH or procedure.declarations.entries:
        raise KeepOnCpu(
            f"{procedure.name} has an ENTRY, or is called more than {MAX_CALL_DEPTH} deep; "
            "write its statements out in its caller"
        )
    check_procedure(procedure)
    frame, position = caller.within(procedure), caller.out.position
    frame.out.spend()
    with names.entering(procedure) as bound:
        for dummy in sorted(map(procedure.lookup, header.dummies), key=_binding_order):
            if dummy.name not in given and "optional" not in dummy.attributes:
                raise KeepOnCpu(f"{procedure.name} is called without its argument {dummy.name}")
            bound[dummy] = _associate(frame, dummy, given[dummy.name]) if dummy.name in given else None
        frame.declare_locals()
        for dummy, value in list(bound.items()):
            if dummy.intent == "out" and value and value.type.is_derived:
                reset(frame, as_dynamic(value), f"the argument {dummy.name} of {procedure.name}")
        result = names.variable(procedure.lookup(header.result), header.result, procedure) if header.result else None
        frame.run_body(frame)
    frame.out.position = position
    if isinstance(result, ArrayValue):
        return replace(rebased(result, [ONE] * result.rank), is_variable=False, is_fixed=True)
    return replace(result, is_variable=False) if result else None


def _binding_order(dummy: Symbol) -> int:
    return _BINDING_ORDER.index(dummy.shape) if dummy.shape in _BINDING_ORDER else len(_BINDING_ORDER)


def _associate(frame: Frame, dummy: Symbol, actual: Value) -> Value:
    out, type = frame.out, type_of(dummy)
    check_usable(dummy)
    where = f"the argument {dummy.name} of {dummy.scope.name}"
    actual = as_dynamic(actual) if type.base == "class" else actual  # an overriding binding takes the extension
    if not agree(type, actual.type) and not type.base == actual.type.base == "logical":
        raise KeepOnCpu(f"{where} is {type}, but is given {actual.type}; make the two types agree")
    if dummy.intent == "out" and is_indirect(dummy):
        raise KeepOnCpu(
            f"{where} is INTENT(OUT), so a call deallocates it or makes it undefined; "
            "if it may stay as it is, make it INTENT(INOUT)"
        )
    if type.is_derived:
        # The callee resolves generics by the type that it declares.
        dynamic = actual.type.dynamic if actual.type.base == "class" else actual.type.definition
        actual = viewed_as(actual, replace(type, dynamic=dynamic) if type.base == "class" else type)
    if "value" in dummy.attributes:
        actual = copy_of(out, dummy.name, actual, local)
    elif not actual.is_variable:
        actual = frozen(out, dummy.name, actual)
    if not dummy.rank and not isinstance(actual, ArrayValue):
        return actual
    if dummy.shape in (Shape.EXPLICIT, Shape.ASSUMED_SIZE):
        return _sequence(out, actual, frame.spans(dummy), dummy, where)
    if not isinstance(actual, ArrayValue) or actual.rank != dummy.rank:
        raise KeepOnCpu(f"{where} is given data of another rank")
    return actual if dummy.shape is Shape.DEFERRED else rebased(actual, [lower for lower, _ in frame.spans(dummy)])


def _may_be_absent(frame: Frame, actual: Value) -> bool:
    """Whether it may be, or be part of, a host variable that is optional, unallocated or not associated."""
    if not actual.is_variable or (isinstance(actual, Scalar) and actual.origin):
        return False
    with frame.out.collect():
        element = actual.element([ONE] * actual.rank) if isinstance(actual, ArrayValue) else actual
    variable = element.expr.variable if isinstance(element, Scalar) and isinstance(element.expr, Ref) else None
    return any(
        "optional" in symbol.attributes or any(map(is_indirect, (symbol, *parts_of(symbol.type))))
        for symbol, storage in frame.names.homes.items()
        if (variable in storage.variables if variable else storage.type.is_derived)
    )


def _sequence(out: Emitter, actual: Value, spans: tuple[Span, ...], dummy: Symbol, where: str) -> ArrayValue:
    """An explicit-shape or assumed-size dummy takes the actual's elements in their order, whatever its shape."""
    if isinstance(actual, ArrayValue):
        source = actual
        start: Sequence[Expr] = [ONE] * actual.rank
    elif isinstance(actual, Record):
        raise KeepOnCpu(f"{where} is an array of structures, but is given one element; pass the section that it covers")
    elif actual.origin is None:
        raise KeepOnCpu(f"{where} is an array, but is given a scalar; pass an array of one element")
    else:
        source, subscripts = actual.origin
        start = [trip_count(source.lower(dimension), at) for dimension, at in enumerate(subscripts)]
    is_assumed = dummy.shape is Shape.ASSUMED_SIZE
    extents = [trip_count(*span) for span in spans]
    aligned = _alignment(source, start, extents, is_assumed)
    # Given the top of a column, a dummy is likely to keep to it. Others of lower rank often span several dimensions.
    is_top = source is not actual and all(known(at) == 1 for at in subscripts[: len(spans) - 1])
    is_likely = len(spans) == source.rank if source is actual else is_top and len(spans) >= source.rank - 1
    if aligned != TRUE and not is_likely:
        aligned = FALSE
    objection = f"{where} is given an array of another shape; if that is not meant, declare the two alike"
    aligned = out.expect(aligned, f"{dummy.name}_aligned", objection)

    def span(dimension: int) -> Span:
        if is_assumed and dimension == len(spans) - 1:
            raise KeepOnCpu(f"the size of {dummy.name} is assumed; declare its last upper bound")
        return spans[dimension]

    def at(subscripts: Subscripts) -> Element:
        steps = [minus(subscript, lower) for subscript, (lower, _) in zip(subscripts, spans, strict=True)]
        places = [*map(plus, start, steps), *start[len(steps) :]]
        if aligned == TRUE:
            return source.element(places)
        inner = offset_of([plus(step, ONE) for step in steps], extents.__getitem__)
        in_order = places_after(out, source, plus(offset_of(start, source.extent), inner))
        if aligned == FALSE:
            return source.element(in_order)
        return source.element([select(aligned, *widest(*pair)) for pair in zip(places, in_order, strict=True)])

    assumed_from = spans[-1][0] if is_assumed else None
    return ArrayValue(source.type, len(spans), span, at, source.is_variable, source.is_fixed, assumed_from=assumed_from)


def _alignment(source: ArrayValue, start: Sequence[Expr], extents: Sequence[Expr], is_assumed: bool) -> Expr:
    """The condition that each of the dummy's dimensions runs along the same dimension of the actual."""
    last = len(extents) - 1
    if last >= source.rank or (is_assumed and last < source.rank - 1):
        return FALSE
    pairs = [pair for d in range(last) for pair in ((start[d], ONE), (source.extent(d), extents[d]))]
    tests = [apply(Op.EQ, *widest(minus(one, other), ZERO)) for one, other in pairs]
    if last < source.rank - 1:
        spare = minus(trip_count(start[last], source.extent(last)), extents[last])
        tests.append(apply(Op.LE, *widest(ZERO, spare)))
    return reduce(partial(apply, Op.AND), tests) if tests else TRUE
