from dataclasses import replace

from fortlift.backend_coral.kernel import Identifiers, Kernel, Parameter, View, is_in_loop, signature
from fortlift.backend_coral.plan import Lanes
from fortlift.backend_coral.spelling import Rvv
from fortlift.backend_coral.text import head, indented
from fortlift.loops import ir
from fortlift.loops.ir import Local, Pointer, Statements, Sum
from fortlift.loops.materialize import Result, Strided, Trip, Work, materialize
from fortlift.loops.passes.blocks import register_block
from fortlift.loops.passes.chunking import chunk
from fortlift.loops.passes.contraction import contract
from fortlift.loops.passes.hoisting import hoist, unswitch
from fortlift.loops.passes.late_stores import store_late
from fortlift.loops.passes.ordering import in_order_of_use, inline
from fortlift.loops.verify import verify
from fortlift.loops.walks import is_innermost, with_blocks
from fortlift.loops.writer import write
from fortlift.ops import READS, Type
from fortlift.tensor.graph import Axis


def function(name: str, kernel: Kernel, lanes: Lanes, fuses: bool) -> list[str]:
    graph = kernel.graph
    written = {store.access.array.name for store in graph.stores}
    parameters: dict[str, ir.Name] = {
        name: Pointer(name, array.type, array.element_bytes, name in written)
        if isinstance(array, View)
        else Local(name, array.type)
        for name, array in signature(kernel).items()
    }

    def size(value: int | str) -> Sum:
        return Sum.of(parameters[value] if isinstance(value, str) else value)

    counters = {axis: Local(axis.name) for axis in graph.axes}
    trips = [Trip(axis, counters[axis], size(kernel.extents[axis])) for axis in lanes.loops(graph)]
    work = Work(
        trips[: len(graph.parallel)],
        trips[len(graph.parallel) :],
        [
            Result(
                s.value,
                s.access,
                is_in_loop(s, graph),
                s.position,
                None if s.guard.detail is True else s.guard,
                s.combiner,
            )
            for s in graph.stores
        ],
        graph.carries,
        {
            n: parameters[n.access.array.name]
            for n in kernel.nodes
            if n.op in READS and isinstance(n.access.array, Parameter)
        },
        {
            view: Strided(pointer, tuple(map(size, view.pitches)))
            for access in kernel.accesses
            if isinstance(view := access.array, View) and isinstance(pointer := parameters[view.name], Pointer)
        },
        names=kernel.names,
    )
    procedure = ir.Procedure(name, tuple(parameters.values()), _optimized(materialize(work), lanes, counters, fuses))
    verify(procedure)
    return [*head(name, kernel), *indented(write(procedure, Rvv(lanes.width, lanes.lmul), Identifiers(kernel))), "}"]


def _optimized(body: Statements, lanes: Lanes, counters: dict[Axis, Local], fuses: bool) -> Statements:
    def may_fuse(product: ir.Compute, is_summed: bool) -> bool:
        return (is_summed or fuses) if product.type is Type.F32 else product.type is Type.I32 and product.vector

    if lanes.rows:
        body = register_block(body, counters[lanes.rows], lanes.block)
    if lanes.axis:
        body = chunk(body, counters[lanes.axis], lanes.width, unshared={Type.BOOL})
    body = hoist(body)
    if lanes.rows:
        body = unswitch(body)
    body = in_order_of_use(contract(body, may_fuse), scalars_first=True)
    if lanes.late_store:
        body = store_late(body, lanes.early_loads)
    return inline(_unrolled(body) if lanes.unrolled else body)


def _unrolled(body: Statements) -> Statements:
    return tuple(
        replace(each, unrolled=not each.extent.terms)
        if isinstance(each, ir.For) and is_innermost(each)
        else with_blocks(each, _unrolled)
        for each in body
    )
