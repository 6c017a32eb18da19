"""From a loop's plan for chains to the routine that computes one row of it."""

from dataclasses import replace

from fortlift.decompose.aie.chains import RowPace, RowPlan
from fortlift.hlaie.ir import Binding, Routine
from fortlift.hlaie.routines import scalar_bindings
from fortlift.hostcode.names import CppNames
from fortlift.loops import ir
from fortlift.loops.aie.bodies import Drafts, optimized
from fortlift.loops.ir import Address, Local, Pointer, Sum
from fortlift.loops.materialize import Result, Trip, Work, materialize
from fortlift.loops.verify import verify
from fortlift.loops.walks import everything, uses
from fortlift.tensor.graph import Access, Axis, Node, Program
from fortlift.tensor.text import access_text

COUNT = Local("count")  # of the row's elements
RESERVED = (COUNT.name, "call", "scalars")
PART_CYCLES = 12  # to set up the pointers of one part of a fast body
HALO_ROOM = 1 / 8  # more room for waiting values, so that a halo does not take a block of its own


def row_routine(name: str, program: Program, plan: RowPlan) -> Routine:
    """A command gives it the places of the reads, the writes and the reductions, and then the first iterations."""
    cut, device, fresh = plan.cut, plan.device, CppNames(RESERVED).fresh
    assert cut
    any_axis = plan.graph.axes[0]
    lane = plan.lane or Axis("element", *any_axis.bounds)
    counter, bindings = Local(lane.name), list[Binding]()

    def place(access: Access, written: bool, is_row: bool) -> Address:
        array = access.array
        label = fresh(f"{array.name}_out" if written else array.name)
        pointer = Pointer(label, array.type, array.element_bytes, written, aligned=written and is_row)
        bindings.append(Binding(pointer, "operands", len(bindings), 1, access_text(access)))
        return Address(pointer, Sum.of(counter if is_row else 0))

    given: dict[Node, ir.Expr] = {}
    for node in plan.reads:
        given[node] = ir.Load(place(node.access, written=False, is_row=lane in node.axes or not plan.lane))
    results = [
        Result(store.value, place(store.access, True, not store.combiner), False, store.position, None, store.combiner)
        for store in (*plan.writes, *plan.reductions)
    ]
    firsts = {axis: Local(fresh(f"first_{axis.name}")) for axis in plan.counted}
    bindings += [Binding(first, "operands", len(bindings) + 2 * n, 2) for n, first in enumerate(firsts.values())]
    scalars = scalar_bindings(plan.scalars, fresh)
    given |= {node: binding.parameter for node, binding in scalars.items()}

    others = [Trip(axis, Local(axis.name), Sum(1), Sum.of(first)) for axis, first in firsts.items() if axis is not lane]
    row = Trip(lane, counter, Sum.of(COUNT), Sum.of(firsts.get(lane, 0)), device.chains.longest_row)
    work = Work([*others, row], (), results, given=given, names=program.names, care=cut.fast.care if cut.fast else {})
    more = round(HALO_ROOM * cut.fast.spare_bytes) if cut.fast else 0
    fast = cut.fast and replace(cut.fast, spare_bytes=cut.fast.spare_bytes + more)
    body = optimized(materialize(work), counter, device.lanes, fast, Drafts())
    used = uses(body)
    keeps = (*bindings, *(each for each in scalars.values() if each.parameter in used))
    procedure = ir.Procedure(name, (COUNT, *(each.parameter for each in keeps)), body)
    verify(procedure)
    return Routine(procedure, program.position, (), 0, device.lanes, (), (), keeps, cut.stack_bytes + more, 0)


def row_pace(routine: Routine, plan: RowPlan) -> RowPace:
    """Splitting its fast body into parts has told more than the plan knew, unless calls take its time."""
    vector, row = plan.cycles
    parts = [each for each in everything(routine.procedure.body) if isinstance(each, ir.For) and each.pace]
    if not parts or any(each.pace and each.pace.has_call for each in parts):
        return RowPace(vector, 0, row, plan.device.chains.longest_row)
    starts, vectors, _ = zip(*(each.pace for each in parts if each.pace), strict=True)
    return RowPace(sum(vectors), sum(starts) + PART_CYCLES * len(parts), row, min(each.most or 0 for each in parts))
