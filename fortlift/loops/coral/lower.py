"""A plan's procedures: one for a kernel that works where its operands lie, and two for a kernel with tiles."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from fortlift.decompose.coral.kernel import FIRST, LAST, ArrayView
from fortlift.decompose.coral.plan import CoralPlan
from fortlift.loops import ir
from fortlift.loops.coral.streaming import Streamer
from fortlift.loops.ir import Local, Name, Pointer, Procedure, Statements, Sum
from fortlift.loops.materialize import Pause, Result, Strided, Trip, Work, materialize
from fortlift.loops.passes.blocks import register_block, unroll
from fortlift.loops.passes.chunking import chunk
from fortlift.loops.passes.contraction import contract
from fortlift.loops.passes.hoisting import hoist, unswitch
from fortlift.loops.passes.late_stores import store_late
from fortlift.loops.passes.ordering import in_order_of_use, inline
from fortlift.loops.verify import verify
from fortlift.loops.walks import uses, with_blocks
from fortlift.ops import READS, Op, Type
from fortlift.tensor.arithmetic import Rounding
from fortlift.tensor.graph import Array


def lower(name: str, plan: CoralPlan) -> tuple[Procedure, ...]:
    """The last has the name. It takes some of the kernel's parameters, and `scratch` if the plan has tiles."""
    parameters = _parameters(plan)
    work = _work(plan, parameters)
    if not plan.tiling:
        return (_procedure(name, parameters.values(), _loops(work, plan)),)
    streamer = Streamer(plan, plan.tiling, work)
    tile = _procedure(f"{name}_tile", [*parameters.values(), *streamer.names], _loops(streamer.one_tile(), plan))
    schedule = inline(in_order_of_use(hoist(streamer.schedule(tile))))
    return tile, _procedure(name, [*parameters.values(), streamer.scratch], schedule)


def _loops(work: Work, plan: CoralPlan) -> Statements:
    lanes, counters = plan.lanes, {trip.axis: trip.counter for trip in (*work.parallel, *work.serial)}
    arithmetic = plan.choices.arithmetic

    def may_fuse(product: ir.Compute, is_summed: bool) -> bool:
        if product.type is Type.F32:
            return arithmetic is Rounding.FAST or (is_summed and arithmetic is Rounding.DEFAULT)
        return product.type is Type.I32 and product.vector

    body = materialize(work)
    if lanes.rows:
        body = register_block(body, counters[lanes.rows], lanes.block)
    if lanes.axis:  # no instruction on masks leaves the lanes past `vl` alone
        body = chunk(body, counters[lanes.axis], lanes.width, unshared={Type.BOOL})
    body = hoist(_with_exact_quotients(body) if arithmetic is Rounding.STRICT else body)
    if lanes.rows:
        body = unswitch(body)
    body = in_order_of_use(contract(body, may_fuse), scalars_first=True)
    if lanes.late_store:
        body = store_late(body, lanes.early_loads)
    return inline(unroll(body) if lanes.unrolled else body)


def _with_exact_quotients(body: Statements) -> Statements:
    """The scalar unit's quotient may be an ulp off. That of doubles, rounded again, is IEEE's."""

    def exact(statement: ir.Statement) -> ir.Statement:
        match statement:
            case ir.Let(name, ir.Compute(Op.DIV, Type.F32, args)) if not name.vector:
                quotient = ir.Compute(Op.DIV, Type.F64, tuple(ir.Compute(Op.CONVERT, Type.F64, (a,)) for a in args))
                return replace(statement, value=ir.Compute(Op.CONVERT, Type.F32, (quotient,)))
        return with_blocks(statement, _with_exact_quotients)

    return tuple(map(exact, body))


def _procedure(name: str, offered: Iterable[Name], body: Statements) -> Procedure:
    used = uses(body)
    procedure = Procedure(name, tuple(each for each in offered if each in used), body)
    verify(procedure)
    return procedure


def _parameters(plan: CoralPlan) -> dict[str, Name]:
    kernel = plan.kernel
    written = {access.array.name for access in (*(store.access for store in kernel.graph.stores), *kernel.states)}
    return {
        name: Pointer(name, array.type, array.element_bytes, name in written)
        if isinstance(array, ArrayView)
        else Local(name, array.type)
        for name, array in kernel.parameters.items()
    }


def _work(plan: CoralPlan, parameters: Mapping[str, Name]) -> Work:
    """All of the kernel's iterations, on its arrays where they lie."""
    kernel, graph = plan.kernel, plan.kernel.graph

    def size(value: int | str) -> Sum:
        return Sum.of(parameters[value] if isinstance(value, str) else value)

    trips = [Trip(axis, Local(axis.name), size(kernel.extents[axis])) for axis in plan.lanes.loops(graph)]
    results = [
        Result(store.value, store.access, graph.is_in_loop(store), store.position, combiner=store.combiner)
        if store.guard.detail is True
        else Result(store.value, store.access, graph.is_in_loop(store), store.position, guard=store.guard)
        for store in graph.stores
    ]
    arrays: dict[Array, Strided] = {
        view: Strided(pointer, tuple(map(size, view.pitches)))
        for access in (*kernel.accesses, *kernel.states)
        if isinstance(view := access.array, ArrayView) and isinstance(pointer := parameters[view.name], Pointer)
    }
    reads = (node for node in kernel.nodes if node.op in READS and node.access.array not in arrays)
    given = {node: parameters[node.access.array.name] for node in reads}
    parallel, serial = trips[: len(graph.parallel)], trips[len(graph.parallel) :]
    work = Work(parallel, serial, results, graph.carries, given, arrays, names=kernel.names)
    if not kernel.states:
        return work
    states = dict(zip(graph.carries, kernel.states, strict=True))
    return replace(work, pauses=[Pause(parameters[FIRST], parameters[LAST], states)])
