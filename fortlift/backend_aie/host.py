"""Writes designs and loops as the tables of runtime/fortlift_aie.h, from which the host derives each launch."""

import math
from collections.abc import Sequence
from dataclasses import asdict, dataclass

from fortlift.backend_aie.cpu_kernels import symbol_on_cpu
from fortlift.backend_aie.watchdog import slowest_cycles, slowest_row_cycles
from fortlift.decompose.aie.chains import RowPace, RowPlan
from fortlift.decompose.aie.estimate import estimate, typical_extents
from fortlift.decompose.aie.payoff import point_seconds
from fortlift.decompose.aie.plan import Plan, Traffic
from fortlift.decompose.windows import Window
from fortlift.hlaie.ir import Design
from fortlift.hostcode.tables import NestTables, braced, combiner, field, listed, record
from fortlift.tensor.graph import Program


@dataclass(frozen=True)
class Launch:
    """One graph of a loop: its plan, and its place among the kernels of a design."""

    plan: Plan
    design: str
    kernel: int


@dataclass(frozen=True)
class Company:
    """The program that a loop is in."""

    has_all: bool  # it has several loops, and all are in designs for chains
    keeps_data: bool  # on the device, from one region to the next
    is_crowded: bool  # one of its loops is much slower for sharing its own design


@dataclass(frozen=True)
class ChainLink:
    """A loop as a part of chains."""

    plan: RowPlan
    design: str
    kernel: int | None
    program: Company
    pace: RowPace


def design_table(design: Design) -> list[str]:
    name, first, last = design.name, design.firmware[0], design.firmware[-1]
    streams = {stream.name: stream for stream in design.streams}
    widths = {each.outputs: len(each.inputs) for memory in design.memories for each in memory.junctions}
    feeds = []
    for external in design.externals:
        channels = streams[external.inputs[0]].channels
        assert external.place and channels
        feeds.append(record(shim=external.place.column, channel=channels.consumer, pipelines=widths[external.inputs]))
    cores = []
    for kernel in design.kernels:
        assert kernel.place
        column, row = kernel.place
        cores.append(record(column=column, row=row, parameters=design.firmware[kernel.stage].stack_bytes))
    lines = [
        f".xclbin = {name}_xclbin, .xclbin_size = &{name}_xclbin_size,",
        f".columns = {design.device.columns}, .stages = {len(design.firmware)},",
        f".in_bytes = {first.in_bytes}, .out_bytes = {last.out_bytes},",
        *listed("feeds", feeds),
        *listed("cores", cores),
    ]
    if first.chain_bytes:
        lines.append(f".chain_bytes = {first.chain_bytes},")
        lines.append(f".configuration = {name}_configuration,")
    if first.multiplier:
        panels = record(rows=widths[design.externals[0].inputs], bf16=first.multiplier.precision == "bf16")
        lines.append(f".panels = {panels},")
    return [f"static constexpr Design {name}{{", *(f"  {line}" for line in lines), "};"]


def loop_tables(symbol: str, program: Program, launches: Sequence[Launch], link: ChainLink | None) -> list[str]:
    tables = NestTables(program, [*(launch.plan.graph for launch in launches), *([link.plan.graph] if link else [])])
    lines = tables.nest() + field("graphs", [line for launch in launches for line in _graph(tables, launch)])
    lines += field("link", _link(symbol, tables, link, launches[0].plan) if link else [])
    return [*tables.definitions(), "", "const Loop loop{", *(f"  {line}" for line in lines), "};"]


def _row_cycles(link: ChainLink, own: Plan) -> str:
    pace, slowest = link.pace, slowest_row_cycles(link.plan)
    extents = typical_extents(own.graph)
    vectors_on_a_core = math.prod(extents.values()) / (own.device.lanes * own.device.cores)
    alone = round(estimate(own, extents).cycles / vectors_on_a_core)
    usual = {"vector": round(pace.vector), "block": round(pace.block), "row": round(pace.row)}
    return record(**usual, slowest=slowest.step, slowest_row=slowest.tile, alone=alone)


def _link(symbol: str, tables: NestTables, link: ChainLink, own: Plan) -> list[str]:
    plan = link.plan
    reductions = (record(access=tables.access(s.access), combiner=combiner(s.combiner)) for s in plan.reductions)
    return [
        f".design = &{link.design},",
        f".program = {record(**asdict(link.program))},",
        f".kernel = {-1 if link.kernel is None else link.kernel},",
        f".on_cpu = {symbol_on_cpu(symbol) if plan.cut else 'nullptr'},",
        f".axes = {braced(tables.axes[axis] for axis in plan.graph.axes)},",
        *listed("reads", (tables.access(node.access) for node in plan.reads)),
        *listed("writes", (tables.access(store.access) for store in plan.writes)),
        *listed("reductions", reductions),
        *listed("scalars", map(tables.scalar, plan.scalars)),
        *listed("counted", (tables.axes[axis] for axis in plan.counted)),
        f".lanes = {plan.in_flight * plan.device.lanes}, .block = {link.pace.block_elements},",
        f".cycles = {_row_cycles(link, own)},",
    ]


def _graph(tables: NestTables, launch: Launch) -> list[str]:
    plan, schedule = launch.plan, launch.plan.schedule
    copies = (
        record(to_device=step.direction == "in", ahead=step.offset, blocks=step.action == "copy")
        for step in schedule.copies
    )
    slowest = slowest_cycles(plan)
    lines = [
        f".design = &{launch.design}, .kernel = {launch.kernel},",
        f".dimensions = {braced(record(axis=tables.axes[axis], tile=plan.size(axis)) for axis in plan.axes)},",
        f".parallel = {len(plan.parallel)},",
        *listed("scalars", map(tables.scalar, plan.scalars)),
        *field("in", _traffic(tables, plan, plan.stages[0].receives)),
        *field("out", _traffic(tables, plan, plan.stages[-1].sends)),
        f".schedule = {record(cyclic=schedule.cyclic, forked=schedule.forked, copies=braced(copies))},",
        f".slowest = {record(step=slowest.step, tile=slowest.tile)},",
        f".point_seconds = {point_seconds(plan):.3g},",
    ]
    return ["{", *(f"  {line}" for line in lines), "},"]


def _traffic(tables: NestTables, plan: Plan, traffic: Traffic) -> list[str]:
    lines = []
    for period, packets in (("step", traffic.per_step), ("tile", traffic.per_tile), ("launch", traffic.per_launch)):
        contents = (braced(_window(tables, plan, window) for window in packet.windows) for packet in packets)
        lines += listed(f"per_{period}", (f"Packet{windows}" for windows in contents))
    return lines


def _window(tables: NestTables, plan: Plan, window: Window) -> str:
    spans = (
        record(dimension=plan.axes.index(s.axis), size=s.size, first=s.first, halo=s.halo, mirrored=s.mirrored)
        for s in window.spans
    )
    access, store = window.in_memory, window.store
    assert access
    return record(
        access=tables.access(access, store.guard if store else None),
        element_bytes=window.element_bytes,
        spans=braced(spans),
        order=plan.graph.stores.index(store) if store else None,
        combiner=combiner((store.combiner or store.host_combiner) if store else None),
    )
