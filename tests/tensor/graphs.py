"""Shorthand for making graphs without Fortran."""

import numpy as np

from fortlift.diagnostics import Position
from fortlift.frontend.nest import Variable
from fortlift.ops import Op, Type
from fortlift.tensor import index
from fortlift.tensor.builder import Builder
from fortlift.tensor.evaluate import Argument
from fortlift.tensor.graph import Access, Array, Axis, Carry, Cell, Footprint, Graph, Index, Node, Program, Store
from fortlift.tensor.verify import verify

HERE = Position("sketch.f90", 1)


def given(values, dtype=np.float32, lower=None) -> Argument:
    values = np.asarray(values, dtype)
    return Argument(values, (1,) * values.ndim if lower is None else lower)


class Sketch(Builder):
    """With `certain`, an access gets a footprint that promises that its elements exist."""

    def __init__(self) -> None:
        super().__init__()
        self.arguments: list[Array] = []
        self.temporaries: list[Array] = []
        self.footprints: list[Footprint] = []

    def array(self, name: str, rank: int = 1, type: Type = Type.F32, in_memory: Type | None = None) -> Array:
        self.arguments.append(Array(name, type, rank, Variable(name, in_memory or type, rank)))
        return self.arguments[-1]

    def temporary(self, name: str, *shape: Axis) -> Array:
        self.temporaries.append(Array(name, Type.F32, len(shape), shape=shape))
        return self.temporaries[-1]

    def scalar(self, name: str, type: Type = Type.I32) -> Node:
        return self.element(self.array(name, 0, type))

    def integer(self, value: Node | int) -> Node:
        return self.splat(value, Type.I32) if isinstance(value, int) else value

    def loop(self, name: str, start: Node | int, stop: Node | int, step: Node | int = 1) -> tuple[Axis, Node]:
        axis = Axis(name, self.integer(start), self.integer(stop), self.integer(step))
        return axis, self.index_value(axis)

    def plus(self, first: Node, second: Node | int) -> Node:
        return self.apply(Op.ADD, first, self.integer(second))

    def access(self, array: Array, *subscripts: Node | int, certain: bool = False) -> Access:
        access = Access(array, tuple(Index(x) if isinstance(x, int) else index.of(x) for x in subscripts))
        if certain:
            self.footprints.append(Footprint(access, self.true, tuple(access.axes), False, True, -1))
        return access

    def element(self, array: Array, *subscripts: Node | int, certain: bool = False) -> Node:
        return self.read(self.access(array, *subscripts, certain=certain))

    def store(self, access: Access, value: Node, *axes: Axis, guard: Node | None = None, combiner=None) -> Store:
        return Store(access, value, guard or self.true, axes, HERE, combiner)

    def carry(self, initial: Node, step, parallel: tuple[Axis, ...], serial: tuple[Axis, ...]) -> Carry:
        cell = Cell("carried")
        value = self.carried(Op.CARRY, cell, initial.type, parallel + serial)
        return Carry(value, initial, step(value), self.carried(Op.FINAL, cell, initial.type, parallel))

    def program(self, *graphs: Graph) -> Program:
        program = Program(HERE, tuple(self.arguments), tuple(self.temporaries), graphs, tuple(self.footprints))
        verify(program)
        return program

    def parallel(self, *stores: Store) -> Program:
        return self.program(Graph(stores[0].axes, (), (), stores))
