"""A program whose arrays all have constant shapes, with the values of those that never change."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from fortlift.frontend.nest import Home, Part, Variable
from fortlift.ops import Type
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Array, Axis, Program

if TYPE_CHECKING:
    from numpy.typing import NDArray


@dataclass(frozen=True)
class Model:
    """The program's arguments are the inputs, the outputs and the constants, all distinct.

    Each has a `shape`, like a temporary, and subscripts that start at 0. Dimensions are in Fortran's order, which is
    the reverse of NumPy's, so that memory is laid out as NumPy lays it out. Inputs and constants are only read, and
    every element of an output is written. No variable overlaps another, and there is nothing to check at run time.

    The optimiser also takes a Fortran nest in this form. It has no inputs, outputs or constants, and those promises
    do not hold for it.
    """

    name: str
    program: Program
    inputs: tuple[Array, ...]
    outputs: tuple[Array, ...]
    constants: Mapping[Array, NDArray[Any]]  # contiguous, with the array's `numpy_shape` and `numpy_type`
    # NumPy's names for the types that the source gave its inputs and outputs. A uint8 lies in memory as an int8 does,
    # and a float16 as a float32.
    dtypes: Mapping[Array, str] = field(default_factory=dict)


def counted_axis(builder: Builder, name: str, extent: int) -> Axis:
    """An axis that runs from 0 to one less than its extent."""
    start, stop, step = (builder.splat(value, Type.I32) for value in (0, extent - 1, 1))
    return Axis(name, start, stop, step)


def constant_extent(axis: Axis) -> int | None:
    start, stop, step = (node.detail for node in axis.bounds)
    if isinstance(start, int) and isinstance(stop, int) and isinstance(step, int) and step:
        return max((stop - start + step) // step, 0)
    return None


def argument(name: str, type: Type, shape: tuple[Axis, ...], size: int) -> Array:
    """An input, output or constant, whose elements take `size` bytes each in memory."""
    home = Home((Part(name, len(shape)),), size)
    return Array(name, type, len(shape), Variable(name, type, len(shape), home), shape)


def numpy_shape(array: Array) -> tuple[int, ...]:
    return tuple(constant_extent(axis) or 0 for axis in reversed(array.shape))


def numpy_type(array: Array) -> str:
    """The name of the elements' dtype."""
    if array.type is Type.BOOL:
        return "bool"
    return f"{'float' if array.type.is_real else 'int'}{8 * array.element_bytes}"
