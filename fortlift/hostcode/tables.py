"""Writes a nest as the tables of the runtime's fortlift_nest.h, which its guards and a back end's launches read."""

from collections.abc import Iterable, Sequence

from fortlift.hostcode.cpu_work import CpuWork, cpu_work
from fortlift.hostcode.functions import HostFunctions
from fortlift.hostcode.names import CppNames, comment, quoted
from fortlift.ops import Op, Type
from fortlift.tensor import index
from fortlift.tensor.graph import Access, Array, Assumption, Axis, Footprint, Graph, Node, Program, Rounds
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
    add(axis for graph in program.graphs for axis in graph.axes)
    add(axis for rounds in program.rounds for axis in rounds.axes)
    return list(ordered)


def braced(items: Iterable[object]) -> str:
    """A C++ list."""
    return "{" + ", ".join(map(str, items)) + "}"


def record(**members: object) -> str:
    """A C++ struct, whose members must come in its own order. One that is None, False or empty is left as zero."""
    given = {name: value for name, value in members.items() if not (value is None or value is False or value == "{}")}
    return braced(f".{name} = {'true' if value is True else value}" for name, value in given.items())


def field(name: str, lines: Sequence[str]) -> list[str]:
    """A member of a struct that takes several lines. An empty one is left out."""
    return [f".{name} = {{", *(f"  {line}" for line in lines), "},"] if lines else []


def listed(name: str, items: Iterable[str]) -> list[str]:
    """A member that is a list, with a line for each item."""
    return field(name, [f"{item}," for item in items])


def combiner(op: Op | None) -> str | None:
    if op is None:
        return None
    return f"Combiner::bit_{op.label}" if op in (Op.AND, Op.OR, Op.XOR) else f"Combiner::{op.label}"


class NestTables:
    """`graphs` are the program's, as the back end has reshaped them."""

    def __init__(self, program: Program, graphs: Iterable[Graph]) -> None:
        self._program = program
        names = CppNames(_RUNTIME_NAMES)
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
        doubts = (record(write=place[d.write], other=place[d.other], axes=self._list(d.axes)) for d in program.doubts)
        lines = [
            *listed("variables", map(self._variable, self.variables)),
            f".arguments = {len(program.arguments)},",
            *listed("axes", map(self._axis, self.axes)),
            *field("footprints", list(map(self._footprint, program.footprints))),
            *listed("doubts", doubts),
            *listed("cpu_work", map(self._cpu_work, cpu_work(program.graphs))),
            *listed("assumptions", map(self._assumption, program.assumptions)),
            *listed("rounds", map(self._rounds, program.rounds)),
        ]
        return field("nest", lines)

    def access(self, access: Access, guard: Node | None = None) -> str:
        guarded = guard if guard and guard.detail is not True else None
        return record(
            variable=self.variables[access.array],
            subscripts=self._functions.subscripts(access) if access.subscripts else None,
            linear=index.is_linear(access),
            guard=self._functions.guard(guarded) if guarded else None,
            guard_varies=bool(guarded and guarded.axes),
        )

    def scalar(self, node: Node) -> str:
        """The records for a read or a bound that does not vary."""
        if node.op is Op.BOUND:
            return ", ".join(record(value=word) for word in self._functions.words(node))
        return record(access=self.access(node.access))

    def _list(self, axes: Iterable[Axis]) -> str:
        return braced(self.axes[axis] for axis in axes)

    def _variable(self, array: Array) -> str:
        kind = "Kind::" + ("logical" if array.type is Type.BOOL else "real" if array.type.is_real else "integer")
        shape = self._list(array.shape if array in self._program.temporaries else ())
        return record(
            name=quoted(array.shown), kind=kind, bytes=array.element_bytes, core_bytes=array.type.bytes, shape=shape
        )

    def _axis(self, axis: Axis) -> str:
        outer = self._list(each for each in self.axes if each in axis.varies_along)
        trips, room = self._functions.trips(axis), self._functions.room(axis)
        return record(name=quoted(axis.shown), trips=trips, varies_along=outer, most=axis.most, room=room)

    def _assumption(self, each: Assumption) -> str:
        return record(holds=self._functions.guard(each.condition), objection=quoted(each.objection))

    def _rounds(self, rounds: Rounds) -> str:
        places = [place for place, graph in enumerate(self._program.graphs) if graph.rounds is rounds]
        return record(
            first=places[0],
            end=places[-1] + 1,
            axes=self._list(rounds.axes),
            counters=braced(self.variables[counter] for counter in rounds.counters),
            unfinished=self._functions.guard(rounds.unfinished) if rounds.unfinished else None,
        )

    def _cpu_work(self, work: CpuWork) -> str:
        axes = self._list(each for each in self.axes if each in work.axes)
        return record(axes=axes, cycles=work.cycles, bytes=work.bytes)

    def _footprint(self, each: Footprint) -> str:
        access, axes = self.access(each.access, each.guard), self._list(each.axes)
        text = record(access=access, axes=axes, writes=each.writes, certain=each.certain, order=each.order)
        return f"{text},  // {comment(access_text(each.access))}"
