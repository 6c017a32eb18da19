"""Turns a store into an array's next tensor, in the plainest of three ways that is right."""

import math
from collections.abc import Sequence
from dataclasses import replace

from fortlift.ops import Op, Type, identity
from fortlift.tensor.builder import constant_of
from fortlift.tensor.graph import Access, Array, Store
from fortlift.tensor.mlir.elementwise import apply, convert
from fortlift.tensor.mlir.scope import GraphScope, tensor_of, type_in_memory
from fortlift.tensor.mlir.slices import Run, Slice, element_at, runs_of
from fortlift.tensor.mlir.space import Axes, Space, Value


def perform(scope: GraphScope, store: Store, tensor: str) -> str:
    """What the tensor of the store's array becomes. Each of the store's axes must have an iteration."""
    value = scope.value(store.value)
    guard = None if constant_of(store.guard) is True else scope.value(store.guard)
    kept = tuple(axis for axis in store.axes if axis in store.access.axes)
    runs = runs_of(store.access)
    if runs is None or (kept != store.axes and not store.combiner):
        return _scatter(scope, store, tensor, value, guard)
    if store.combiner and kept != store.axes:
        value, guard = _reduce(scope.space, store, store.combiner, kept, value, guard)
    if not _is_shift(store) and (window := scope.window(store.access)):
        return _update(scope, store, tensor, window, value, guard)
    return _overlay(scope, store, tensor, runs, value, guard)


def _is_shift(store: Store) -> bool:
    """IREE would copy such a slice in place, and then refuse because the two ranges overlap."""
    source = store.value.detail
    if not isinstance(source, Access) or source.array is not store.access.array:
        return False
    return any(to.axes and to != read for to, read in zip(store.access.subscripts, source.subscripts, strict=True))


def _reduce(
    space: Space, store: Store, combiner: Op, kept: Axes, value: Value, guard: Value | None
) -> tuple[Value, Value | None]:
    """Combine the values that go to one element."""

    def fold(op: Op, operand: Value, start: Value) -> Value:
        whole, initial = space.spread(operand, store.axes), space.spread(start, kept)
        return space.reduce(whole, initial, lambda inner, x, y: apply(inner, op, x, y))

    type = value.element
    # MIN and MAX pass over a NaN, so unlike an infinity it leaves even a NaN as it is.
    start = math.nan if type.is_real and combiner in (Op.MIN, Op.MAX) else identity(combiner, type)
    neutral = space.constant(start, type)
    total = fold(combiner, apply(space, Op.SELECT, guard, value, neutral) if guard else value, neutral)
    if guard and type is not type_in_memory(store.access.array):
        # A demoted element that nothing goes to must not be rounded.
        return total, fold(Op.OR, guard, space.constant(False, Type.BOOL))
    return total, None


def _merge(space: Space, store: Store, old: Value, value: Value) -> Value:
    if store.combiner:
        value = apply(space, store.combiner, convert(space, old, value.element), value)
    return convert(space, value, old.element)


def _insert(space: Space, array: Array, tensor: str, window: Slice, value: Value) -> str:
    if not array.rank:
        return space.boxed(value, array.name).name
    source, type = space.boxed(space.spread(value, window.axes)), tensor_of(array, tensor).type
    operation = f"tensor.insert_slice {source.name} into {tensor}{window} : {source.type} into {type}"
    return space.block.emit(operation, array.name)


def _update(scope: GraphScope, store: Store, tensor: str, window: Slice, value: Value, guard: Value | None) -> str:
    """Replace elements that are known to exist."""
    space, array = scope.space, store.access.array
    if not guard and not store.combiner:
        return _insert(space, array, tensor, window, convert(space, value, type_in_memory(array)))
    old = scope.extract(array, tensor, window)
    new = _merge(space, store, old, value)
    return _insert(space, array, tensor, window, apply(space, Op.SELECT, guard, new, old) if guard else new)


def _overlay(
    scope: GraphScope, store: Store, tensor: str, runs: Sequence[Run], value: Value, guard: Value | None
) -> str:
    """Each element finds the iteration that writes it, since the slice runs backwards or may leave its array."""
    array = store.access.array
    offsets = scope.places(array, [run.offset for run in runs])

    def element(space: Space, position: list[str], old: Value) -> Value:
        held, conditions = {}, []
        for run, offset, place in zip(runs, offsets, reversed(position), strict=True):
            if not run.axis:
                conditions.append(space.compare("eq", place, offset))
                continue
            steps = space.on_indices("subi", *((place, offset) if run.stride > 0 else (offset, place)))
            if abs(run.stride) != 1:
                stride = space.block.index(abs(run.stride))
                conditions.append(space.compare("eq", space.on_indices("remsi", steps, stride), space.block.index(0)))
                steps = space.on_indices("divsi", steps, stride)
            held[run.axis] = steps
            conditions.append(space.compare("ult", steps, space.extents[run.axis]))

        def written(inner: Space) -> list[str]:
            new = _merge(inner, store, old, inner.pick(value))
            return [(apply(inner, Op.SELECT, inner.pick(guard), new, old) if guard else new).name]

        (name,) = replace(space, held=held).when(space.all_of(conditions), [old.typed], [""], written)
        return replace(old, name=name)

    return scope.space.generic(tensor_of(array, tensor), array.rank, type_in_memory(array), element, array.name)


def _scatter(scope: GraphScope, store: Store, tensor: str, value: Value, guard: Value | None) -> str:
    """Stores one element at a time, since tensor.scatter and tosa.scatter have neither a mask nor a combiner.

    IREE takes no scf.if inside the loop, so a point that writes nothing puts the first element back as it is.
    """
    array, zero = store.access.array, scope.space.block.index(0)
    in_bounds, unchanged = scope.is_in_bounds(store.access), [tensor_of(array, tensor)]
    has_elements = None if in_bounds else scope.space.all_of(scope.inside(array, [zero] * array.rank))

    def step(space: Space, current: list[str]) -> list[str]:
        point = scope.inside_loop(space)
        places = point.places(array, store.access.subscripts)
        conditions = [space.pick(guard).name] if guard else []
        happens = space.all_of(conditions if in_bounds else conditions + point.inside(array, places))
        if not in_bounds:
            places = [space.choose(str(happens), place, zero) for place in places]
        mask = Value(happens, Type.BOOL) if happens else None
        return [_update(point, store, current[0], element_at(places), space.pick(value), mask)]

    def walk(space: Space) -> list[str]:
        return space.walk(store.axes, unchanged, [array.name], step)

    return scope.space.when(has_elements, unchanged, [array.name], walk)[0]
