"""Turns a graph's nodes into MLIR values: arithmetic, subscripts, extents and reads."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial, reduce

from fortlift.ops import READS, Op, Type
from fortlift.tensor import index as polynomial
from fortlift.tensor.builder import constant_of
from fortlift.tensor.graph import Access, Array, ArrayBound, Axis, Footprint, Index, Node, walk
from fortlift.tensor.mlir.elementwise import apply, convert
from fortlift.tensor.mlir.slices import Slice, element_at, runs_of
from fortlift.tensor.mlir.space import Axes, Space, Value
from fortlift.tensor.mlir.text import Typed, commas, tensor_type


def type_in_memory(array: Array) -> Type:
    return (array.variable or array).type


def tensor_of(array: Array, name: str) -> Typed:
    return Typed(name, tensor_type(array.rank, type_in_memory(array)))


@dataclass(frozen=True)
class GraphScope:
    """What a graph can see at one place in the function."""

    space: Space
    memory: Mapping[Array, str]  # the tensors as they were before the graph
    lower_bounds: Mapping[Array, Sequence[str]]  # of the arguments
    footprints: Sequence[Footprint]
    running: frozenset[Axis] = frozenset()  # the axes that are known to have an iteration
    known: dict[Node, Value] = field(default_factory=dict)
    outer: GraphScope | None = None  # inside a loop, the scope around it
    carried: frozenset[Node] = frozenset()  # inside a serial loop, the nodes that need a carried value

    def inside_loop(self, space: Space) -> GraphScope:
        return replace(self, space=space, known={}, outer=self) if space is not self.space else self

    def if_running(self, space: Space, axes: Axes) -> GraphScope:
        known = self.known if space is self.space else dict(self.known)
        return replace(self, space=space, running=self.running.union(axes), known=known)

    def runs(self, axes: Axes) -> str | None:
        """The condition that each axis has an iteration."""
        unsure = [axis for axis in axes if axis not in self.running and not _surely_runs(axis)]
        zero = self.space.block.index(0)
        return self.space.all_of(
            [self.space.compare("sgt", self.space.extents[axis], zero, f"{axis.name}.runs") for axis in unsure]
        )

    def value(self, root: Node) -> Value:
        # A stack of our own, since a graph may be deeper than Python's.
        pending = [root]
        while pending:
            node = pending[-1]
            if node in self.known:
                pending.pop()
            elif self.outer and self._is_from_outside(node):
                self.known[node] = self.space.pick(self.outer.value(node))
            elif missing := [arg for arg in node.args if arg not in self.known]:
                pending += reversed(missing)
            else:
                self.known[node] = self._compute(node)
        return self.known[root]

    def _is_from_outside(self, node: Node) -> bool:
        return node not in self.carried and (node.op in READS or node.axes.isdisjoint(self.space.held))

    def _compute(self, node: Node) -> Value:
        space, args = self.space, [self.known[arg] for arg in node.args]
        if (constant := constant_of(node)) is not None:
            return space.constant(constant, node.type)
        if node.op in READS:
            return convert(space, self._read(node.access), node.type)
        if isinstance(node.detail, ArrayBound):
            return _from_index(space, self._bound(node.detail), node.type)
        if node.op is Op.IOTA:
            axis = node.axis
            axes = () if axis in space.held else (axis,)
            return space.tabulate(axes, node.type, lambda at: _from_index(at, at.held[axis], node.type), axis.name)
        return convert(space, args[0], node.type) if node.op is Op.CONVERT else apply(space, node.op, *args)

    def size(self, array: Array, dimension: int) -> str:
        space = self.outer.space if self.outer else self.space
        tensor, number = tensor_of(array, self.memory[array]), space.block.index(array.rank - 1 - dimension)
        return space.block.emit(
            f"tensor.dim {tensor.name}, {number} : {tensor.type}", f"{array.name}.size{dimension + 1}"
        )

    def _bound(self, bound: ArrayBound) -> str:
        space, lower_bounds = self.space, self.lower_bounds.get(bound.array)
        lower = lower_bounds[bound.dimension] if lower_bounds else space.block.index(0)
        if not bound.upper:
            return lower
        return space.on_indices(
            "subi", space.on_indices("addi", lower, self.size(bound.array, bound.dimension)), space.block.index(1)
        )

    def _factor(self, node: Node) -> str:
        if node.op is Op.IOTA:
            return self.space.held[node.axis]
        if self.outer and not node.axes:
            return self.outer._factor(node)
        return _to_index(self.space, self.value(node))

    def index(self, index: Index) -> str:
        """A polynomial's value, where all its axes are held."""
        space, total = self.space, None
        for factors, coefficient in sorted([*index.terms, ((), index.constant)], key=lambda term: term[1] < 0):
            if not coefficient:
                continue
            subtracts = total is not None and coefficient < 0
            scale = -coefficient if subtracts else coefficient
            names = [self._factor(factor) for factor in factors]
            if scale != 1 or not names:
                names.append(space.block.index(scale))
            product = reduce(partial(space.on_indices, "muli"), names)
            total = space.on_indices("subi" if subtracts else "addi", total, product) if total else product
        return total or space.block.index(0)

    def places(self, array: Array, subscripts: Sequence[Index]) -> list[str]:
        """Fortran's subscripts, counted from 0."""
        places = [self.index(subscript) for subscript in subscripts]
        for dimension, lower in enumerate(self.lower_bounds.get(array, ())):
            places[dimension] = self.space.on_indices("subi", places[dimension], lower)
        return places

    def inside(self, array: Array, places: Sequence[str]) -> list[str]:
        # Compared without sign, a negative place is beyond any size.
        return [self.space.compare("ult", place, self.size(array, number)) for number, place in enumerate(places)]

    def measure(self, axis: Axis) -> None:
        """Work out an axis's extent, and first those of the axes that its bounds vary along."""
        space, bounds = self.space, axis.bounds
        if axis in space.extents:
            return
        outer = tuple(dict.fromkeys(node.axis for node in walk(bounds, through_subscripts=True) if node.op is Op.IOTA))
        for each in outer:
            self.measure(each)
        if outer:
            trips = space.tabulate(
                outer, Type.I64, lambda at: _from_index(at, self.inside_loop(at)._trips(axis), Type.I64)
            )
            most = space.reduce(trips, space.constant(0, Type.I64), lambda at, x, y: apply(at, Op.MAX, x, y))
            space.extents[axis] = _to_index(space, most, f"{axis.name}.trips")
        elif _surely_runs(axis):
            space.extents[axis] = self._trips(axis)
        else:
            space.extents[axis] = space.on_indices(
                "maxsi", self._trips(axis), space.block.index(0), f"{axis.name}.trips"
            )

    def _trips(self, axis: Axis) -> str:
        space, span, step = self.space, _span(axis), polynomial.of(axis.step)
        if step in (Index(1), Index(-1)):
            return self.index(polynomial.multiply(span, step))
        divisor = self.index(step)
        if step.terms or not step.constant:
            # A step may be zero in a loop that a condition skips.
            is_zero = space.compare("eq", divisor, space.block.index(0))
            divisor = space.choose(is_zero, space.block.index(1), divisor)
        return space.on_indices("divsi", self.index(span), divisor)

    def is_in_bounds(self, access: Access) -> bool:
        """Whether the Fortran is sure to touch all these elements, so that in a valid program they exist."""
        if access.array not in self.lower_bounds:
            pairs = zip(access.subscripts, access.array.shape, strict=True)
            return all(axis in self.running and _is_iota(subscript, axis) for subscript, axis in pairs)
        return not access.subscripts or any(
            footprint.access.array is access.array
            and footprint.access.subscripts == access.subscripts
            and footprint.certain
            and constant_of(footprint.guard) is True
            and all(axis in self.running and not axis.varies_along for axis in footprint.axes)
            for footprint in self.footprints
        )

    def window(self, access: Access) -> Slice | None:
        runs = runs_of(access)
        if runs is None or any(run.stride < 0 for run in runs) or not self.is_in_bounds(access):
            return None
        offsets = self.places(access.array, [run.offset for run in runs])
        runs.reverse()
        sizes = [self.space.extents[run.axis] if run.axis else 1 for run in runs]
        return Slice(offsets[::-1], sizes, [run.stride for run in runs], tuple(run.axis for run in runs if run.axis))

    def extract(self, array: Array, name: str, window: Slice) -> Value:
        tensor, part = tensor_of(array, name), Value("", type_in_memory(array), window.axes)
        operation = f"tensor.extract {name}[{commas(window.offsets)}] : {tensor.type}"
        if window.axes:
            operation = f"tensor.extract_slice {name}{window} : {tensor.type} to {part.type}"
        return replace(part, name=self.space.block.emit(operation, array.name))

    def _read(self, access: Access) -> Value:
        array, type = access.array, type_in_memory(access.array)
        axes = tuple(axis for axis in self.space.extents if axis in access.axes)
        if window := self.window(access):
            return self.extract(array, self.memory[array], window)

        def gather(space: Space) -> Value:
            point = self.inside_loop(space)
            places = point.places(array, access.subscripts)
            inside = None if self.is_in_bounds(access) else space.all_of(point.inside(array, places))

            def element(inner: Space) -> list[str]:
                return [replace(point, space=inner).extract(array, self.memory[array], element_at(places)).name]

            outside = [space.constant(0, type).typed] if inside else []
            return Value(space.when(inside, outside, [array.name], element)[0], type)

        return self.space.tabulate(axes, type, gather, array.name)


def _from_index(space: Space, name: str, type: Type) -> Value:
    return Value(space.block.emit(f"arith.index_cast {name} : index to {type.value}"), type)


def _to_index(space: Space, value: Value, hint: str = "") -> str:
    return space.block.emit(f"arith.index_cast {value.name} : {value.type} to index", hint)


def _span(axis: Axis) -> Index:
    """What the step divides, to give the trip count."""
    start, stop, step = map(polynomial.of, axis.bounds)
    return polynomial.add(polynomial.subtract(stop, start), step)


def _surely_runs(axis: Axis) -> bool:
    start, stop, step = map(constant_of, axis.bounds)
    if start is None or stop is None or not step:
        return False
    return (stop - start) * step >= 0


def _is_iota(subscript: Index, axis: Axis) -> bool:
    return polynomial.split(subscript) == (Index(), {axis: Index(1)})
