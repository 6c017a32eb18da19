"""Tensors as arrays, and the graphs that fill them. Shapes and subscripts are in StableHLO's order here."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fortlift.diagnostics import Position
from fortlift.frontend.stablehlo.module import Element, TensorType
from fortlift.lifting.stablehlo.elements import computed_as, normalized
from fortlift.ops import Op
from fortlift.tensor import index
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Access, Array, Axis, Carry, Cell, Graph, Index, Node, Store
from fortlift.tensor.model import argument, counted_axis, numpy_type

Subscripts = Sequence[Index]


@dataclass(frozen=True)
class Tensor:
    type: TensorType
    source: Array | Node  # a node is the value of every element


def scaled(subscript: Index, factor: int, offset: int = 0) -> Index:
    return index.add(index.multiply(subscript, Index(factor)), Index(offset))


class Tensors:
    """The arrays and graphs of a model, as they are made."""

    def __init__(self) -> None:
        self.build = Builder()
        self.graphs: list[Graph] = []
        self.temporaries: list[Array] = []
        self.constants: dict[Array, NDArray[Any]] = {}

    def _shape(self, name: str, type: TensorType) -> tuple[Axis, ...]:
        return tuple(counted_axis(self.build, f"{name}_d{n}", extent) for n, extent in enumerate(type.shape))[::-1]

    def argument(self, name: str, type: TensorType) -> Array:
        element = type.element
        size = computed_as(element).bytes if element.is_real else max(element.bits // 8, 1)
        return argument(name, computed_as(element), self._shape(name, type), size)

    def temporary(self, operation: str, type: TensorType) -> Array:
        name = f"{re.sub(r'.*[.]', '', operation)}_{len(self.temporaries)}"
        self.temporaries.append(Array(name, computed_as(type.element), type.rank, shape=self._shape(name, type)))
        return self.temporaries[-1]

    def constant(self, values: NDArray[Any], type: TensorType) -> Tensor:
        if values.tobytes() == values.flat[:1].tobytes() * values.size:
            value = values.flat[0].item() if values.size else 0
            return Tensor(type, self.build.splat(value, computed_as(type.element)))
        array = self.argument(f"constant_{len(self.constants)}", type)
        self.constants[array] = np.ascontiguousarray(values.astype(numpy_type(array)))
        return Tensor(type, array)

    def read(self, tensor: Tensor, subscripts: Subscripts) -> Node:
        if isinstance(tensor.source, Node):
            return tensor.source
        value = self.build.read(Access(tensor.source, tuple(reversed(subscripts))))
        element = tensor.type.element
        # Memory gives narrow integers back with a sign, and holds a bf16 as whatever f32 it was given.
        if tensor.source.variable and (element.is_unsigned or element is Element.BF16):
            return normalized(self.build, value, element)
        return value


class IterationSpace:
    """One graph in the making. An extent of 1 needs no axis."""

    def __init__(self, tensors: Tensors, position: Position) -> None:
        self._tensors, self._build, self._position = tensors, tensors.build, position
        self._parallel: list[Axis] = []
        self._serial: list[Axis] = []
        self._carries: list[Carry] = []
        self._empty: set[Axis] = set()

    def over(self, shape: Sequence[int]) -> list[Index]:
        return [self._along(self._parallel, "i", extent) for extent in shape]

    def through(self, shape: Sequence[int]) -> list[Index]:
        """Makes the serial axes that `fold` walks."""
        return [self._along(self._serial, "k", extent) for extent in shape]

    def _along(self, axes: list[Axis], letter: str, extent: int) -> Index:
        if extent == 1:
            return Index()
        axes.append(counted_axis(self._build, f"{letter}{len(axes)}", extent))
        if extent == 0:
            self._empty.add(axes[-1])
        return index.atom(self._build.iota(axes[-1]))

    def fold(self, initial: Sequence[Node], step: Callable[[Sequence[Node]], Sequence[Node]]) -> Sequence[Node]:
        """What the values become when `step` is applied at every point of the serial axes."""
        if not self._serial:
            return step(initial)
        if not self._empty.isdisjoint(self._serial):
            return initial
        cells = [(Cell(f"acc{number or ''}"), node.type) for number, node in enumerate(initial)]
        values = [self._build.carried(Op.CARRY, *cell, self._parallel + self._serial) for cell in cells]
        finals = [self._build.carried(Op.FINAL, *cell, self._parallel) for cell in cells]
        self._carries += map(Carry, values, initial, step(values), finals)
        return finals

    def store(self, *results: tuple[Array, Subscripts, Node]) -> None:
        if self._empty.isdisjoint(self._parallel):
            parallel = tuple(self._parallel)
            stores = tuple(
                Store(Access(array, tuple(reversed(subscripts))), value, self._build.true, parallel, self._position)
                for array, subscripts, value in results
            )
            serial = tuple(self._serial) if self._carries else ()
            self._tensors.graphs.append(Graph(parallel, serial, tuple(self._carries), stores))
