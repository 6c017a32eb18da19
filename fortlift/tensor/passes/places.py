"""What subscripts say about the elements that a graph visits."""

import itertools
from collections.abc import Sequence
from functools import reduce

from fortlift.tensor import index
from fortlift.tensor.addressing import all_reads
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Access, Axis, Graph, Index
from fortlift.tensor.model import constant_extent, counted_axis
from fortlift.tensor.passes.editing import moved

Digits = list[tuple[Axis, int]]  # axes and their strides, the longest first


def _digits(subscript: Index) -> Digits | None:
    form = index.split(subscript)
    if form is None or any(stride.terms for stride in form[1].values()):
        return None
    return sorted(((axis, stride.constant) for axis, stride in form[1].items()), key=lambda digit: -abs(digit[1]))


def _numeral(subscript: Index, dimension: Axis) -> Digits | None:
    """The digits of a subscript that counts through the whole dimension, as `28*i + 4*j + k` does through 196."""
    digits = _digits(subscript)
    if digits is None or subscript.constant or len(subscript.terms) != len(digits):
        return None
    sizes = [stride * (constant_extent(axis) or -1) for axis, stride in digits]
    # The first digit spans the dimension, each other spans one step of the digit before, and the last steps by 1.
    is_dense = [*sizes, 1] == [constant_extent(dimension), *(stride for _, stride in digits)]
    return digits if is_dense or digits == [(dimension, 1)] else None


def _shape(digits: Digits) -> list[int | None]:
    return [constant_extent(axis) for axis, _ in digits]


def visits_once(access: Access, axes: Sequence[Axis]) -> bool:
    """Whether no two points of the axes name one element."""
    every_digits = (_digits(subscript) or [] for subscript in access.subscripts)
    told_apart = {axis for digits in every_digits if _never_overlap(digits) for axis, _ in digits}
    return all(axis in told_apart or constant_extent(axis) == 1 for axis in axes)


def _never_overlap(digits: Digits) -> bool:
    """Whether each stride is longer than all that the shorter ones reach together."""
    reach = 0
    for (inner, stride), (_, longer) in itertools.pairwise(reversed(digits)):
        extent = constant_extent(inner)
        if extent is None:
            return False
        reach += abs(stride) * (extent - 1)
        if reach >= abs(longer):
            return False
    return True


def solve(whole: Access, axes: Sequence[Axis], wanted: Access) -> dict[Axis, Index] | None:
    """The point of the axes at which `whole`, which visits each element once, names the element that `wanted` does.

    None if it is no such access, or if the answer would need a division.
    """
    point: dict[Axis, Index] = {}
    for subscript, value, dimension in zip(whole.subscripts, wanted.subscripts, whole.array.shape, strict=True):
        digits = _numeral(subscript, dimension)
        if digits is None or any(axis in point for axis, _ in digits):
            return None
        if len(digits) < 2:
            point |= {axis: value for axis, _ in digits}
        elif (theirs := _numeral(value, dimension)) and _shape(theirs) == _shape(digits):
            terms = {factors[0].axis: index.atom(factors[0]) for factors, _ in value.terms}
            point |= {axis: terms[other] for (axis, _), (other, _) in zip(digits, theirs, strict=True)}
        else:
            return None
    return point if point.keys() == set(axes) else None


def split_to_match(build: Builder, reader: Graph, stored: Access) -> Graph:
    """Where several axes store one dimension, and one axis reads it, that axis becomes as many, in the same order."""
    values: dict[Axis, Index] = {}
    parts: dict[Axis, list[Axis]] = {}
    for read in (node.access for node in all_reads(reader) if node.access.array is stored.array):
        for subscript, wanted, dimension in zip(stored.subscripts, read.subscripts, stored.array.shape, strict=True):
            match _numeral(subscript, dimension), _numeral(wanted, dimension):
                case [_, _, *_] as digits, [(axis, _)]:
                    extents = enumerate(_shape(digits))
                    parts[axis] = [counted_axis(build, f"{axis.name}_{n}", extent or 0) for n, extent in extents]
                    strides = (Index(stride) for _, stride in digits)
                    iotas = (index.atom(build.iota(part)) for part in parts[axis])
                    values[axis] = reduce(index.add, map(index.multiply, iotas, strides))
    if not parts or any(axis.varies_along for axis in reader.axes):
        return reader
    parallel, serial = (
        tuple(part for axis in axes for part in parts.get(axis, [axis])) for axes in (reader.parallel, reader.serial)
    )
    return moved(build, reader, values, parallel, serial)
