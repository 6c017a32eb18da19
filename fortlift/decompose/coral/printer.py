"""A plan as text."""

from fortlift.decompose import schedule
from fortlift.decompose.coral.plan import CoralPlan, DtcmTiling


def show(plan: CoralPlan) -> list[str]:
    kernel, lanes, graph = plan.kernel, plan.lanes, plan.kernel.graph
    loops = []
    for axis in lanes.loops(graph):
        order = " in order" if axis in graph.serial and axis is not lanes.axis else ""
        loops.append(f"{axis.name} < {kernel.extents[axis]}{order}")
    lines = [f"loops: {', '.join(loops) or 'none'}"]
    if lanes.axis:
        folded = ", folded at the end" if lanes.axis in graph.serial else ""
        lines.append(f"vectors: {lanes.width} lanes (LMUL {lanes.lmul}) along {lanes.axis.name}{folded}")
    else:
        lines.append("vectors: none")
    if lanes.late_store:
        ahead = ", and loads run one ahead" if lanes.early_loads else ""
        lines.append(f"each store follows the next loads{ahead}")
    if lanes.unrolled:
        lines.append("the innermost loop is unrolled")
    if lanes.rows:
        lines.append(f"register block: {lanes.block} along {lanes.rows.name}")
    return lines + (_tiling(plan, plan.tiling) if plan.tiling else [])


def _tiling(plan: CoralPlan, tiling: DtcmTiling) -> list[str]:
    sizes = ", ".join(f"{tiling.tile[axis]} of {axis.name}" for axis in plan.lanes.loops(plan.kernel.graph))
    mover = "the DMA engine, whose timing is assumed" if plan.choices.device.dma else "the core"
    lines = [f"tiles: {sizes}; {plan.scratch_bytes} bytes of DTCM, copied by {mover}"]
    for window in tiling.windows:
        shape = " x ".join(map(str, tiling.sizes(window)))
        twice = ", in two buffers" if tiling.buffers(window) > 1 else ""
        lines.append(f"  {'out' if window.store else 'in'} {window.name}: {shape}{twice}")
    return [*lines, "schedule:", *(f"  {line}" for line in schedule.show(tiling.schedule))]
