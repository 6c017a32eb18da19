"""Writes a loop as the tables of runtime/fortlift_aie.h, from which the host derives each launch's transfers."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fortlift.backend_aie.host_expressions import HostFunctions, element_bytes
from fortlift.backend_aie.names import Names, comment, quoted
from fortlift.decompose.estimate import estimate, typical_extents
from fortlift.decompose.plan import Packet, Plan, Traffic, Window
from fortlift.frontend.nest import Type
from fortlift.tensor import index
from fortlift.tensor.graph import Access, Array, Axis, Footprint, Node, Program
from fortlift.tensor.ops import Op
from fortlift.tensor.text import access_text

MOST_LOOP_AXES = 63
_RUNTIME_NAMES = ("v", "at", "s", "index", "element", "loop", "run")


@dataclass(frozen=True)
class Launch:
    """One graph of a loop: its plan, and its place among the kernels of a design."""

    plan: Plan
    design: str
    kernel: int


@dataclass(frozen=True)
class LoopTables:
    variables: list[str]
    axes: list[str]
    functions: list[str]
    table: list[str]


def loop_axes(program: Program, plans: Iterable[Plan]) -> list[Axis]:
    """Every axis that the host needs the extent of, each after those that its bounds vary along."""
    ordered: dict[Axis, None] = {}

    def add(axes: Iterable[Axis]) -> None:
        for axis in axes:
            add(sorted(axis.varies_along, key=lambda outer: outer.name))
            ordered[axis] = None

    for owner in (*(plan.graph for plan in plans), *program.footprints):
        add(owner.axes)
    add(axis for array in program.temporaries for axis in array.shape)
    return list(ordered)


def loop_tables(program: Program, launches: Sequence[Launch]) -> LoopTables:
    return _Writer(program, launches).tables()


def _braced(items: Iterable[object]) -> str:
    return "{" + ", ".join(str(item).lower() if isinstance(item, bool) else str(item) for item in items) + "}"


def _field(name: str, lines: Sequence[str]) -> list[str]:
    return [f"/* {name} */ {{", *(f"  {line}" for line in lines), "},"] if lines else [f"/* {name} */ {{}},"]


class _Writer:
    def __init__(self, program: Program, launches: Sequence[Launch]) -> None:
        self._program, self._launches = program, launches
        names = Names(_RUNTIME_NAMES)
        self._variables = {array: names.fresh(array.name) for array in program.arguments + program.temporaries}
        self._axes = {axis: names.fresh(axis.name) for axis in loop_axes(program, (each.plan for each in launches))}
        self._functions = HostFunctions(names, self._variables, self._axes)

    def tables(self) -> LoopTables:
        program = self._program
        place = program.footprints.index
        doubts = (_braced([place(each.write), place(each.other), self._list(each.axes)]) for each in program.doubts)
        table = [
            *_field("variables", [f"{self._variable(array)}," for array in self._variables]),
            f"/* arguments */ {len(program.arguments)},",
            *_field("axes", [f"{self._axis(axis)}," for axis in self._axes]),
            *_field("footprints", list(map(self._footprint, program.footprints))),
            *_field("doubts", [f"{doubt}," for doubt in doubts]),
            *_field("graphs", [line for launch in self._launches for line in self._graph(launch)]),
        ]
        return LoopTables(list(self._variables.values()), list(self._axes.values()), self._functions.definitions, table)

    def _list(self, axes: Iterable[Axis]) -> str:
        return _braced(self._axes[axis] for axis in axes)

    def _variable(self, array: Array) -> str:
        kind = "logical" if array.type is Type.BOOL else "real" if array.type.is_real else "integer"
        return _braced(
            [quoted(array.name), f"Kind::{kind}", element_bytes(array), array.type.words, self._list(array.shape)]
        )

    def _axis(self, axis: Axis) -> str:
        outer = self._list(each for each in self._axes if each in axis.varies_along)
        return _braced([quoted(axis.name), self._functions.trips(axis), outer, axis.most or 0])

    def _access(self, access: Access, guard: Node | None = None) -> str:
        subscripts = self._functions.subscripts(access) if access.subscripts else "nullptr"
        guarded = guard if guard and guard.detail is not True else None
        condition = [self._functions.value(guarded), bool(guarded.axes)] if guarded else ["nullptr", False]
        return _braced([self._variables[access.array], subscripts, index.is_linear(access), *condition])

    def _footprint(self, each: Footprint) -> str:
        fields = [self._access(each.access, each.guard), self._list(each.axes), each.writes, each.certain, each.order]
        return f"{_braced(fields)},  // {'writes' if each.writes else 'reads'} {comment(access_text(each.access))}"

    def _graph(self, launch: Launch) -> list[str]:
        plan = launch.plan
        scalars = (
            _braced(
                ["{}", self._functions.value(node)] if node.op is Op.BOUND else [self._access(node.access), "nullptr"]
            )
            for node in plan.scalars
        )
        lines = [
            f"&{launch.design}, /* kernel */ {launch.kernel},",
            f"/* dimensions */ {_braced(_braced([self._axes[axis], plan.size(axis)]) for axis in plan.axes)},",
            f"/* parallel */ {len(plan.parallel)},",
            *_field("scalars", [f"{scalar}," for scalar in scalars]),
            *_field("in", self._traffic(plan, plan.stages[0].receives)),
            *_field("out", self._traffic(plan, plan.stages[-1].sends)),
            f"/* step cycles */ {_step_cycles(plan)},",
        ]
        return ["{", *(f"  {line}" for line in lines), "},"]

    def _traffic(self, plan: Plan, traffic: Traffic) -> list[str]:
        periods = {"per step": traffic.per_step, "per tile": traffic.per_tile, "per launch": traffic.per_launch}
        return [
            line
            for name, packets in periods.items()
            for line in _field(name, [self._packet(plan, each) for each in packets])
        ]

    def _packet(self, plan: Plan, packet: Packet) -> str:
        return f"Packet{_braced(self._window(plan, window) for window in packet.windows)},"

    def _window(self, plan: Plan, window: Window) -> str:
        spans = _braced(_braced([plan.axes.index(s.axis), s.size, s.first, s.halo, s.mirrored]) for s in window.spans)
        if not (store := window.store):
            assert window.access
            return _braced([self._access(window.access), spans, 0, "Combiner::none"])
        combiner = "bit_" * (store.combiner in (Op.AND, Op.OR, Op.XOR)) + (
            store.combiner.label if store.combiner else "none"
        )
        return _braced(
            [self._access(store.access, store.guard), spans, plan.graph.stores.index(store), f"Combiner::{combiner}"]
        )


def _step_cycles(plan: Plan) -> int:
    extents = typical_extents(plan.graph)
    counts = {axis: math.ceil(extents[axis] / plan.size(axis)) for axis in plan.axes}
    rounds = math.ceil(math.prod(counts[axis] for axis in plan.parallel) / plan.wiring.replicas)
    return math.ceil(estimate(plan, extents).cycles / rounds / math.prod(counts[axis] for axis in plan.graph.serial))
