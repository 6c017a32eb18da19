"""Writes designs and loops as the tables of runtime/fortlift_aie.h, from which the host derives each launch."""

from collections.abc import Sequence
from dataclasses import dataclass

from fortlift.backend_aie.design import stack_bytes
from fortlift.backend_aie.watchdog import slowest_cycles
from fortlift.decompose.aie.mesh import feeds
from fortlift.decompose.aie.plan import Plan, Traffic
from fortlift.decompose.windows import Window
from fortlift.hlaie.ir import Design
from fortlift.hostcode.tables import NestTables, braced, combiner, field
from fortlift.tensor.graph import Program


@dataclass(frozen=True)
class Launch:
    """One graph of a loop: its plan, and its place among the kernels of a design."""

    plan: Plan
    design: str
    kernel: int


def design_table(design: Design) -> dict[str, object]:
    places = ((kernel.place or (), stack_bytes(design, kernel.stage)) for kernel in design.kernels)
    if panels := design.wiring.panels:
        shims = [(column, 0, panels.rows) for column in range(panels.columns)]
    else:
        shims = [(feed.shim, feed.channel, len(feed.pipelines)) for feed in feeds(design.wiring)]
    return {
        "name": design.name,
        "wiring": design.wiring,
        "feeds": list(map(braced, shims)),
        "cores": [braced([*place, address]) for place, address in places],
    }


def loop_tables(program: Program, launches: Sequence[Launch]) -> list[str]:
    tables = NestTables(program, (launch.plan.graph for launch in launches))
    lines = tables.nest() + field("graphs", [line for launch in launches for line in _graph(tables, launch)])
    return [*tables.definitions(), "", "const Loop loop{", *(f"  {line}" for line in lines), "};"]


def _graph(tables: NestTables, launch: Launch) -> list[str]:
    plan, schedule = launch.plan, launch.plan.schedule
    copies = braced(braced([step.direction == "in", step.offset, step.action == "copy"]) for step in schedule.copies)
    lines = [
        f"&{launch.design}, /* kernel */ {launch.kernel},",
        f"/* dimensions */ {braced(braced([tables.axes[axis], plan.size(axis)]) for axis in plan.axes)},",
        f"/* parallel */ {len(plan.parallel)},",
        *field("scalars", [f"{tables.scalar(node)}," for node in plan.scalars]),
        *field("in", _traffic(tables, plan, plan.stages[0].receives)),
        *field("out", _traffic(tables, plan, plan.stages[-1].sends)),
        f"/* cyclic, forked, copies */ {braced([schedule.cyclic, schedule.forked, copies])},",
        f"/* slowest cycles of a step, and of a tile besides */ {braced(slowest_cycles(plan))},",
    ]
    return ["{", *(f"  {line}" for line in lines), "},"]


def _traffic(tables: NestTables, plan: Plan, traffic: Traffic) -> list[str]:
    lines = []
    for period, packets in (("step", traffic.per_step), ("tile", traffic.per_tile), ("launch", traffic.per_launch)):
        contents = (braced(_window(tables, plan, window) for window in packet.windows) for packet in packets)
        lines += field(f"per {period}", [f"Packet{windows}," for windows in contents])
    return lines


def _window(tables: NestTables, plan: Plan, window: Window) -> str:
    spans = braced(braced([plan.axes.index(s.axis), s.size, s.first, s.halo, s.mirrored]) for s in window.spans)
    if store := window.store:
        order = plan.graph.stores.index(store)
        return braced([tables.access(store.access, store.guard), spans, order, combiner(store.combiner)])
    assert window.access
    return braced([tables.access(window.access), spans, 0, combiner(None)])
