"""The tensor graph: what a loop nest computes, with no word of how.

Axes have names, so an operand that lacks one is broadcast along it, and the order of an array's subscripts is its
transposition. Nodes come from a `Builder`, which makes equal nodes one object; they compare by identity.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from fortlift.diagnostics import Position
from fortlift.frontend.nest import Variable
from fortlift.ops import Number, Op, Type

_UNNAMED = "an intermediate result"


@dataclass(frozen=True, eq=False)
class Axis:
    """A DO loop's iterations, counted from 0.

    Bounds may vary along outer axes. The extent is then the largest trip count, and guards and selects in the
    graph mask the rest.
    """

    name: str
    start: Node
    stop: Node
    step: Node
    most: int | None = None  # with more iterations than this, the CPU is the better place for the nest
    spelling: str = ""  # of the DO variable, if the user wrote the loop

    @property
    def shown(self) -> str:
        """Messages use this, since `name` may be of our own making."""
        return self.spelling or "an array operation"

    @property
    def bounds(self) -> tuple[Node, Node, Node]:
        return self.start, self.stop, self.step

    @property
    def varies_along(self) -> frozenset[Axis]:
        return self.start.axes | self.stop.axes | self.step.axes

    @property
    def counts_in(self) -> Type:
        """Where the step varies, the longest loop's count times another's step may overflow the index's type."""
        return Type.I64 if self.step.axes else self.step.type

    def runs_like(self, other: Axis) -> bool:
        return (self.bounds, self.most) == (other.bounds, other.most)


@dataclass(frozen=True, eq=False)
class Array:
    """Memory that graphs read and write: a variable of the program, or a temporary. A scalar has rank 0."""

    name: str
    type: Type  # on the device; a demoted variable keeps its own in memory
    rank: int
    variable: Variable | None = None
    shape: tuple[Axis, ...] = ()  # of a temporary, whose subscripts start at 0
    spelling: str = ""  # of the user's variable that it is, or holds copies of

    @property
    def shown(self) -> str:
        return self.spelling or _UNNAMED

    @property
    def element_bytes(self) -> int:
        """The size of an element in memory. A temporary's elements are as wide as its type."""
        return self.variable.home.size if self.variable and self.variable.home else self.type.bytes

    @property
    def is_narrow(self) -> bool:
        """Whether a read widens each element, with its sign, and a store keeps the low bytes. A logical is 0 or 1."""
        return self.element_bytes < self.type.bytes


@dataclass(frozen=True)
class Index:
    """A subscript: a polynomial in integer nodes, in a normal form, so that equal sums compare equal."""

    constant: int = 0
    terms: tuple[tuple[tuple[Node, ...], int], ...] = ()  # (factors, coefficient)

    @property
    def atoms(self) -> tuple[Node, ...]:
        return tuple(dict.fromkeys(factor for factors, _ in self.terms for factor in factors))

    @property
    def axes(self) -> frozenset[Axis]:
        return frozenset().union(*(atom.axes for atom in self.atoms))


@dataclass(frozen=True)
class Access:
    """Elements of an array, by Fortran's subscripts.

    Under a condition that is false, they may lie outside the array. Reading those gives any value, and writing
    them does nothing.
    """

    array: Array
    subscripts: tuple[Index, ...] = ()
    epoch: int = 0  # while lifting, tells apart reads with a write between them; 0 in a finished graph

    @property
    def atoms(self) -> tuple[Node, ...]:
        return tuple(atom for subscript in self.subscripts for atom in subscript.atoms)

    @property
    def axes(self) -> frozenset[Axis]:
        return frozenset().union(*(atom.axes for atom in self.atoms))


@dataclass(frozen=True)
class ArrayBound:
    array: Array
    dimension: int
    upper: bool


@dataclass(frozen=True, eq=False)
class Cell:
    """Names a value that is carried along the serial axes."""

    name: str
    variable: Variable | None = None

    @property
    def shown(self) -> str:
        return (self.variable and self.variable.spelling) or _UNNAMED


Detail = Number | Axis | Access | ArrayBound | Cell | None


@dataclass(frozen=True, eq=False, repr=False)
class Node:
    op: Op
    type: Type
    args: tuple[Node, ...]
    detail: Detail  # of a leaf, as `Op` lists them
    axes: frozenset[Axis]  # those that the value varies along
    number: int  # in order of creation, so greater than that of every node it is made from
    position: Position | None = None  # of the first statement that needed it

    def __repr__(self) -> str:
        return f"%{self.number}={self.op.label}"

    @property
    def access(self) -> Access:
        assert isinstance(self.detail, Access)
        return self.detail

    @property
    def axis(self) -> Axis:
        assert isinstance(self.detail, Axis)
        return self.detail


@dataclass(frozen=True)
class Carry:
    """`value` starts as `initial`, becomes `next` after each serial iteration, and ends as `final`."""

    value: Node
    initial: Node
    next: Node
    final: Node


@dataclass(frozen=True)
class Store:
    """An insert_slice or scatter; with a combiner, a reduction into the elements' present values.

    It happens at each point of `axes` where `guard` holds. Those are the graph's parallel axes, and its serial
    ones too unless the store comes after the serial loop. Without a combiner, no two points name one element.
    """

    access: Access
    value: Node
    guard: Node  # like a subscript, it needs nothing that the device computes in the same graph
    axes: tuple[Axis, ...]
    position: Position
    combiner: Op | None = None
    # The host applies this as it scatters the terms. So to a planner, which drops `combiner`, it is a plain store.
    host_combiner: Op | None = None


@dataclass(frozen=True, eq=False)
class Rounds:
    """The host repeats the neighbouring graphs that share this.

    With counters there is a round for each point of the axes, in order. Otherwise there is another round while
    `unfinished` holds at any of those points.
    """

    axes: tuple[Axis, ...]
    counters: tuple[Array, ...] = ()  # for each axis, a temporary scalar in which the host puts the iteration
    unfinished: Node | None = None


@dataclass(frozen=True)
class Graph:
    """One iteration space. Every read sees memory as it was before the graph; then the stores happen, in order."""

    parallel: tuple[Axis, ...]  # outermost first
    serial: tuple[Axis, ...]  # walked in order, as nested loops, at each point of the parallel axes
    carries: tuple[Carry, ...]
    stores: tuple[Store, ...]
    live: Node | None = None  # set by a planner: where this is false, an iteration has no effect and may be skipped
    rounds: Rounds | None = None

    @property
    def axes(self) -> tuple[Axis, ...]:
        return self.parallel + self.serial

    @property
    def roots(self) -> tuple[Node, ...]:
        """The values that the device must compute. Subscripts, guards and bounds are the host's work."""
        carried = (node for carry in self.carries for node in (carry.initial, carry.next))
        roots = (*carried, *(store.value for store in self.stores))
        return (*roots, self.live) if self.live else roots

    def is_in_loop(self, store: Store) -> bool:
        """Whether the store happens in each serial iteration, and not after them all."""
        return store.axes != self.parallel


@dataclass(frozen=True)
class Footprint:
    """An access as the loop's text makes it, for the guards that run before the graphs do."""

    access: Access  # without its subscripts if only the device can work them out: then it may be any element
    guard: Node
    axes: tuple[Axis, ...]  # of the loops around it
    writes: bool
    certain: bool  # it happens wherever the guard holds
    order: int  # its place in the text, if the program is one graph without serial axes; else -1
    position: Position | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Doubt:
    """A write and another access to its array, which only run-time values can show to be independent."""

    write: Footprint
    other: Footprint
    axes: tuple[Axis, ...]  # they may meet only where all of these agree


@dataclass(frozen=True)
class Assumption:
    """A condition on the variables as they are before the nest. It varies along no axis."""

    condition: Node
    objection: str  # the reason why a run in which it fails stays on the CPU


@dataclass(frozen=True)
class Program:
    """A lifted loop nest: graphs that run one after the other.

    They mean what the nest does if every assumption holds, every doubt is cleared, and no written variable overlaps
    another. As lifted, two graphs with the same parallel axes then meet only within an iteration of those.
    """

    position: Position
    arguments: tuple[Array, ...]  # the variables, in the order that the host passes them
    temporaries: tuple[Array, ...]
    graphs: tuple[Graph, ...]
    footprints: tuple[Footprint, ...] = ()
    doubts: tuple[Doubt, ...] = ()
    names: Mapping[Node, str] = field(default_factory=dict)  # the Fortran scalars that held some of the values
    passes: tuple[str, ...] = ()  # those of the optimiser that it has been through, in order
    assumptions: tuple[Assumption, ...] = ()

    @property
    def rounds(self) -> list[Rounds]:
        return list(dict.fromkeys(graph.rounds for graph in self.graphs if graph.rounds))

    @property
    def written(self) -> frozenset[Array]:
        return frozenset(store.access.array for graph in self.graphs for store in graph.stores)


def operands(node: Node, through_subscripts: bool = False) -> Iterator[Node]:
    yield from node.args
    if through_subscripts and isinstance(node.detail, Access):
        yield from node.detail.atoms


def walk(roots: Iterable[Node], through_subscripts: bool = False) -> list[Node]:
    """The roots and all that they are made from, each after its operands."""
    seen = set(roots)
    pending = list(seen)
    while pending:
        for operand in operands(pending.pop(), through_subscripts):
            if operand not in seen:
                seen.add(operand)
                pending.append(operand)
    return sorted(seen, key=lambda node: node.number)
