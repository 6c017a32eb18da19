"""Writes a nest as the tables of the runtime's fortlift_nest.h, which its guards and a back end's launches read."""

from collections.abc import Iterable, Sequence

from fortlift.hostcode.functions import HostFunctions
from fortlift.hostcode.names import Names, comment, quoted
from fortlift.ops import Op, Type
from fortlift.tensor import index
from fortlift.tensor.graph import Access, Array, Axis, Footprint, Graph, Node, Program
from fortlift.tensor.text import access_text

MOST_LOOP_AXES = 63  # the runtime has room for 64, and keeps the last to mean none
_RUNTIME_NAMES = ("v", "at", "s", "index", "element", "loop", "run")


def loop_axes(program: Program, graphs: Iterable[Graph]) -> list[Axis]:
    """Every axis that the host needs the extent of, each after those that its bounds vary along."""
    ordered: dict[Axis, None] = {}

    def add(axes: Iterable[Axis]) -> None:
        for axis in axes:
            add(sorted(axis.varies_along, key=lambda outer: outer.name))
            ordered[axis] = None

    add(axis for graph in graphs for axis in graph.axes)
    add(axis for footprint in program.footprints for axis in footprint.axes)
    add(axis for array in program.temporaries for axis in array.shape)
    return list(ordered)


def braced(items: Iterable[object]) -> str:
    """A C++ initializer list."""
    return "{" + ", ".join(str(item).lower() if isinstance(item, bool) else str(item) for item in items) + "}"


def field(name: str, lines: Sequence[str]) -> list[str]:
    """A member of an aggregate, named in a comment, since C++17 has no designated initializers."""
    return [f"/* {name} */ {{", *(f"  {line}" for line in lines), "},"] if lines else [f"/* {name} */ {{}},"]


def combiner(op: Op | None) -> str:
    if op is None:
        return "Combiner::none"
    return f"Combiner::bit_{op.label}" if op in (Op.AND, Op.OR, Op.XOR) else f"Combiner::{op.label}"


class NestTables:
    """`graphs` are the program's, as the back end has reshaped them."""

    def __init__(self, program: Program, graphs: Iterable[Graph]) -> None:
        self._program = program
        names = Names(_RUNTIME_NAMES)
        self.variables = {array: names.fresh(array.name) for array in program.arguments + program.temporaries}
        self.axes = {axis: names.fresh(axis.name) for axis in loop_axes(program, graphs)}
        self._functions = HostFunctions(names, self.variables, self.axes)

    def definitions(self) -> list[str]:
        """The names and functions that the tables written so far refer to."""
        return [
            f"enum {{ {', '.join(self.variables.values())} }};  // the variables",
            f"enum {{ {', '.join(self.axes.values())} }};  // the axes",
            *(f"\n{function}" for function in self._functions.definitions),
        ]

    def nest(self) -> list[str]:
        program = self._program
        place = {footprint: number for number, footprint in enumerate(program.footprints)}
        doubts = (braced([place[each.write], place[each.other], self._list(each.axes)]) for each in program.doubts)
        lines = [
            *field("variables", [f"{self._variable(array)}," for array in self.variables]),
            f"/* arguments */ {len(program.arguments)},",
            *field("axes", [f"{self._axis(axis)}," for axis in self.axes]),
            *field("footprints", list(map(self._footprint, program.footprints))),
            *field("doubts", [f"{doubt}," for doubt in doubts]),
        ]
        return field("nest", lines)

    def access(self, access: Access, guard: Node | None = None) -> str:
        subscripts = self._functions.subscripts(access) if access.subscripts else "nullptr"
        guarded = guard if guard and guard.detail is not True else None
        condition = [self._functions.guard(guarded), bool(guarded.axes)] if guarded else ["nullptr", False]
        return braced([self.variables[access.array], subscripts, index.is_linear(access), *condition])

    def scalar(self, node: Node) -> str:
        """Of a read or a bound that does not vary."""
        if node.op is Op.BOUND:
            return ", ".join(braced(["{}", word]) for word in self._functions.words(node))
        return braced([self.access(node.access), "nullptr"])

    def _list(self, axes: Iterable[Axis]) -> str:
        return braced(self.axes[axis] for axis in axes)

    def _variable(self, array: Array) -> str:
        kind = "Kind::" + ("logical" if array.type is Type.BOOL else "real" if array.type.is_real else "integer")
        shape = array.shape if array in self._program.temporaries else ()
        return braced([quoted(array.shown), kind, array.element_bytes, array.type.words, self._list(shape)])

    def _axis(self, axis: Axis) -> str:
        outer = self._list(each for each in self.axes if each in axis.varies_along)
        return braced(
            [quoted(axis.shown), self._functions.trips(axis), outer, axis.most or 0, self._functions.room(axis)]
        )

    def _footprint(self, each: Footprint) -> str:
        fields = [self.access(each.access, each.guard), self._list(each.axes), each.writes, each.certain, each.order]
        return f"{braced(fields)},  // {'writes' if each.writes else 'reads'} {comment(access_text(each.access))}"
