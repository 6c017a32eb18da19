"""Intrinsic assignment, which works out its whole right side before it stores anything."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial, reduce

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.fortran.derived import bound_specifics, is_finalised, is_indirect
from fortlift.frontend.fortran.symbols import DataType
from fortlift.frontend.lowering.algebra import ONE, ZERO, apply, linear, widest
from fortlift.frontend.lowering.arithmetic import converted
from fortlift.frontend.lowering.emitter import Emitter
from fortlift.frontend.lowering.storage import temporary
from fortlift.frontend.lowering.values import (
    MAX_UNROLLED,
    ArrayValue,
    Record,
    Scalar,
    Value,
    element_of,
    known_size,
    positions,
    rank_of,
    scalar,
)
from fortlift.frontend.nest import Expr, Ref
from fortlift.frontend.nest_walk import references
from fortlift.ops import Op

MAX_BUFFERED = 256  # elements of an array that is copied because the two sides overlap


def assign(out: Emitter, target: Value, value: Value) -> None:
    _check_assignable(out, target, value)
    if out.in_loop and isinstance(target, ArrayValue) and isinstance(value, ArrayValue):
        target = _conforming(target, value)
    size = known_size(target.extents) if isinstance(target, ArrayValue) else None
    if not isinstance(target, ArrayValue) or (out.in_loop and size is not None and size <= MAX_UNROLLED):
        store(out, target, value)
        return
    value = value.map(out.hoist) if isinstance(value, Scalar) else value
    with out.collect() as loops, out.over(target.extents, unordered=True) as at:
        stored = store(out, target.element(at), element_of(value, at))
    written = {ref.variable for ref in stored}
    overlaps = any(ref.variable in written and ref not in stored for ref in references(loops))
    if overlaps and out.in_loop and size is not None and size <= MAX_BUFFERED:
        assign(out, target, copy_of(out, "copy", value))
    else:
        out.statements += loops


def _conforming(target: ArrayValue, value: ArrayValue) -> ArrayValue:
    """Both sides have one shape, so `q(i, j, :) = [a, b, c]` needs no loop although only its right side shows that."""
    sizes = ((each, known_size(each.extents)) for each in (value, *value.alike))
    small = next((each for each, size in sizes if size is not None and size <= MAX_UNROLLED), None)
    if not small or known_size(target.extents) is not None:
        return target
    spans = [
        (target.lower(d), linear((1, target.lower(d)), (1, size), (-1, ONE))) for d, size in enumerate(small.extents)
    ]
    return replace(target, span=spans.__getitem__)


def _check_assignable(out: Emitter, target: Value, value: Value) -> None:
    if not target.is_variable or rank_of(value) not in (0, rank_of(target)):
        raise KeepOnCpu("the left side of an assignment is not a variable of the right side's rank")
    if not (isinstance(target, ArrayValue) and target.is_allocatable and isinstance(value, ArrayValue)):
        return
    if all(other.extents != target.extents for other in (value, *value.alike)):
        # An array that is not allocated looks empty.
        same = (apply(Op.EQ, *widest(*pair)) for pair in zip(target.extents, value.extents, strict=True))
        filled = (apply(Op.LT, *widest(ZERO, extent)) for extent in target.extents)
        out.require(
            reduce(partial(apply, Op.AND), (*same, *filled)),
            "an assignment may reallocate its left side; "
            f"if that always has the right side's shape already, write ({','.join(':' * target.rank)}) after its name",
        )


def store(out: Emitter, target: Value, value: Value) -> list[Ref]:
    """Assigns without a loop, and says to what."""
    pairs = list(paired_parts(out, target, value))
    targets = [ref for ref, _ in pairs]
    if len(pairs) > 1:
        # An earlier store must not change a later one's value or subscripts, whatever is aliased.
        pairs = [(Ref(ref.variable, tuple(map(out.hoist, ref.subscripts))), out.hold(expr)) for ref, expr in pairs]
    for ref, expr in pairs:
        out.assign(ref, expr)
    return targets


def paired_parts(out: Emitter, target: Value, value: Value) -> Iterator[tuple[Ref, Expr]]:
    out.spend()
    if isinstance(target, ArrayValue):
        size = known_size(target.extents)
        if size is None or size > MAX_BUFFERED:
            raise KeepOnCpu(
                f"a structure with an array of more than {MAX_BUFFERED} elements is assigned whole; "
                "assign each component"
            )
        value = value.map(out.hold) if isinstance(value, Scalar) else value
        for at in positions(target.extents):
            yield from paired_parts(out, target.element(at), element_of(value, at))
    elif isinstance(target, Record):
        definition = target.type.definition
        if not isinstance(value, Record) or definition is None or value.type.definition is not definition:
            raise KeepOnCpu(f"{value.type} is assigned to {target.type}")
        components = target.type.components
        if is_finalised(target.type) or bound_specifics(target.type, "assignment(=)"):
            raise KeepOnCpu(f"{target.type} is copied whole, which may call its final procedure or its own assignment")
        if target.type.base == "class" or any(map(is_indirect, components.values())):
            raise KeepOnCpu(
                f"{target.type} is copied whole, but is more than plain data; "
                "if no type, allocation or pointer has to change, assign each component"
            )
        for name in components:
            yield from paired_parts(out, target.component(name), value.component(name))
    else:
        for ref, part in zip(target.parts, converted(scalar(value), target.type).parts, strict=True):
            assert isinstance(ref, Ref)
            yield ref, part


def viewed_as(value: Value, type: DataType) -> Value:
    """A structure, or an array of them, under another type of its lineage."""
    if isinstance(value, Record):
        return replace(value, type=type)
    if isinstance(value, Scalar) or not type.is_derived:
        return value
    elements = value.at
    return replace(value, type=type, at=lambda subscripts: replace(elements(subscripts), type=type))


def as_dynamic(value: Value) -> Value:
    """A CLASS dummy under the type of its actual argument, if that is known."""
    return viewed_as(value, DataType("type", None, value.type.dynamic)) if value.type.dynamic else value


def copy_of(out: Emitter, name: str, value: Value, make: Callable[..., Value] = temporary) -> Value:
    """A local variable that holds the value as it is now."""
    spans = tuple((ONE, out.hold(extent)) for extent in value.extents) if isinstance(value, ArrayValue) else ()
    whole = as_dynamic(value)
    copy = make(out, name, whole.type, spans)
    assign(out, copy, whole)
    return viewed_as(copy, value.type)


def frozen(out: Emitter, name: str, value: Value) -> Value:
    """The value as it is now, at the least cost. It is not a variable."""
    if isinstance(value, Scalar):
        return value.map(lambda part: out.hold(part, name))
    if isinstance(value, ArrayValue) and value.is_fixed:
        return value
    if isinstance(value, Record) and not value.is_variable:
        return value
    return replace(copy_of(out, name, value), is_variable=False)
