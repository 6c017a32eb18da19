"""Explains a loop's plans for the AIE array."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace

from fortlift.decompose.aie import plan as planned
from fortlift.decompose.aie.forecast import forecast
from fortlift.decompose.aie.payoff import Surroundings
from fortlift.decompose.aie.plan import Plan
from fortlift.decompose.tiles import ceil_div
from fortlift.driver.offload.aie import AieLoop, homes_of
from fortlift.driver.pipeline import Linked
from fortlift.explain import excerpts
from fortlift.explain.aie.pace import extents_for, pace_of
from fortlift.explain.aie.payoff import payoff_of
from fortlift.explain.aie.reasons import buffering, code_limit, division, shared_design, streams
from fortlift.explain.aie.windows import data_memory, program_memory, window_text, windows_of
from fortlift.explain.explanation import LaunchAccount, Mesh, Realization, StageWork
from fortlift.explain.graphs import has_points, origins
from fortlift.explain.setting import Setting
from fortlift.explain.words import counted
from fortlift.hlaie import printer
from fortlift.hlaie.ir import Design, KernelOp
from fortlift.tensor.graph import Axis

ALTERNATIVES = {
    "Split the iterations": "--strategy iterations",
    "Split the operations": "--strategy operations",
    "Split both": "--strategy mixed",
    "One buffer": "--no-double-buffer",
}


def built(loops: Sequence[AieLoop], setting: Setting) -> Realization:
    """The loops run in turn. There are several only where other options keep apart what is otherwise fused."""
    linked, known = setting.linked, {axis: size for loop in loops for axis, size in setting.extents(loop).items()}
    homes, files = [home for loop in loops for home in homes_of(loop, linked.designs)], linked.files
    designs = [_with_only(linked.arrays[home.name], home.tenants.index(tenant)) for home, tenant in homes]
    plans = [tenant.plan for _, tenant in homes]
    kernels = excerpts.file_ending("_kernels.cc", files)
    firmwares = [firmware for design in designs for firmware in design.firmware]
    functions = [excerpts.kernel_function(f"{each.routines[0].procedure.name}_loops", kernels) for each in firmwares]
    functions += [excerpts.kernel_function(f"{each.symbol}_step", kernels) for each in firmwares if each.multiplier]
    code = {
        "hlaie": "\n\n".join(map(printer.show, designs)),
        "kernel": "\n\n".join(functions),
        "host": excerpts.host_tables([loop.symbol for loop in loops], files),
    }
    launches = (
        _launch(tenant.plan, design, shared_design(tenant.loop, home), known)
        for (home, tenant), design in zip(homes, designs, strict=True)
    )
    surroundings = Surroundings(not setting.keeps_data, _changes([home.name for home, _ in homes], linked))
    can_chain = setting.keeps_data and all(loop.symbol in linked.links for loop in loops)
    return Realization(tuple(launches), payoff_of(plans, known, surroundings, can_chain), code)


def cycles(loop: AieLoop, setting: Setting) -> float:
    """For one run. A graph without iterations is not launched."""
    known, plans = setting.extents(loop), (tenant.plan for _, tenant in homes_of(loop, setting.linked.designs))
    return sum(forecast(plan, extents_for(plan, known)).cycles for plan in plans if has_points(plan.graph, known))


def _changes(own: Sequence[str], linked: Linked) -> int:
    """How many designs a run loads. If other loops have others, one of those is taken to have run before it."""
    used = {design.name for design in linked.designs if not all(each.loop.graphs.is_spare for each in design.tenants)}
    before = [own[-1] if used <= set(own) else None, *own]
    return sum(earlier != later for earlier, later in itertools.pairwise(before))


def _with_only(design: Design, kernel: int) -> Design:
    """Leaves out the routines of the other loops that share the design."""
    return replace(design, firmware=tuple(replace(each, routines=(each.routines[kernel],)) for each in design.firmware))


def _launch(plan: Plan, design: Design, sharing: Sequence[str], known: Mapping[Axis, int]) -> LaunchAccount:
    first, last = plan.stages[0], plan.stages[-1]
    stages = tuple(_stage(plan, stage) for stage in plan.stages)
    fullest, pace = max(plan.stages, key=plan.memory_bytes), pace_of(plan, stages, known)
    working = _working(plan, design, extents_for(plan, known))
    spare = len(design.kernels) - len(working)
    short = [f"at this size there is no tile for the other {counted(spare, 'core')}"] if spare else []
    return LaunchAccount(
        strategy=plan.strategy,
        cores=len(working),
        tile={axis.name: plan.size(axis) for axis in plan.axes if pace.extents[axis.name] > 1},
        lanes=plan.lanes,
        lanes_along=plan.along.lane.name if min(plan.lanes, pace.extents[plan.along.lane.name]) > 1 else None,
        reasons=(
            *code_limit(plan),
            division(plan),
            *short,
            streams(plan),
            *([buffering(plan)] if pace.steps > 1 else []),
            *sharing,
        ),
        inputs=tuple(window_text(window, plan) for window in windows_of(first.receives)),
        outputs=tuple(window_text(window, plan) for window in windows_of(last.sends)),
        memories=(data_memory(plan, fullest), program_memory(plan, stages)),
        pace=pace,
        mesh=Mesh(design, stages, working),
    )


def _working(plan: Plan, design: Design, extents: Mapping[Axis, int]) -> tuple[KernelOp, ...]:
    """The cores that the runtime deals a tile to."""
    panels = plan.wiring.panels
    if not panels:
        tiles = plan.tiling.count(plan.parallel, extents)
        return design.kernels[: tiles * plan.wiring.stages]
    # A small product's tiles shrink, down to one vector.
    columns, rows = (
        ceil_div(extents[axis], plan.lanes * ceil_div(extents[axis], plan.lanes * cores))
        for axis, cores in zip(plan.parallel, (panels.columns, panels.rows), strict=True)
    )
    places = (divmod(number, panels.rows) for number in range(len(design.kernels)))
    return tuple(k for k, (column, row) in zip(design.kernels, places, strict=True) if column < columns and row < rows)


def _stage(plan: Plan, stage: planned.Stage) -> StageWork:
    graph, is_last = plan.graph, stage is plan.stages[-1]
    nodes = [*stage.cut.nodes, *(plan.product.arithmetic if plan.product else ())]
    working = [node for node in nodes if node.args]
    labels = [node.op.label for node in working]
    labels += [store.combiner.label for store in graph.stores if store.combiner and is_last]
    return StageWork(("mmul",) if plan.product else tuple(labels), origins(working, graph.stores if is_last else ()))
