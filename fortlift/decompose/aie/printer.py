"""Prints a plan."""

from collections.abc import Mapping

from fortlift.decompose import schedule
from fortlift.decompose.aie.estimate import estimate, typical_extents
from fortlift.decompose.aie.mesh import feeds
from fortlift.decompose.aie.payoff import payoff
from fortlift.decompose.aie.plan import Plan, Stage, Traffic
from fortlift.decompose.aie.product import TYPICAL_POINTS
from fortlift.decompose.windows import Window
from fortlift.tensor.graph import Axis
from fortlift.tensor.text import access_text


def window_type(window: Window) -> str:
    return "x".join([*(str(span.size) for span in window.spans), window.type.value])


def show(plan: Plan) -> list[str]:
    if plan.product:
        return _product(plan)
    wiring, graph = plan.wiring, plan.graph
    lines = [
        f"strategy: {plan.strategy}, {wiring.replicas} x {wiring.stages} cores; shim channels: {len(feeds(wiring))}",
        f"tile: {_tile(plan)}; {plan.lanes} lanes along {plan.along.lane.name}; buffers: {wiring.depth}",
    ]
    if graph.serial:
        lines.append(f"in order: {', '.join(axis.name for axis in graph.serial)}")
    lines += [_estimate(plan, typical_extents(graph)), _verdict(plan)]
    pipelines = [pipeline for feed in feeds(wiring) for pipeline in feed.pipelines]
    for number, stage in enumerate(plan.stages):
        lines += [
            f"stage {number + 1}: {_operations(stage) or 'copy'}",
            f"  on: {' '.join('({},{})'.format(*pipeline[number]) for pipeline in pipelines)}",
            _memory(plan, stage),
            _bodies(plan, stage),
            *_traffic("in", stage.receives),
            *_traffic("out", stage.sends),
        ]
    return lines + _passes(plan)


def _product(plan: Plan) -> list[str]:
    (stage,), panels, block = plan.stages, plan.wiring.panels, plan.device.product
    assert panels
    left, right = (_window(packet.windows[0]) for packet in stage.receives.per_step)
    blocks = (
        "as bf16 blocks made by an earlier launch"
        if panels.precision == "bf16"
        else "as blocks made by the memory tile"
    )
    operations = _operations(stage) or "nothing"
    return [
        f"strategy: matrix product in {panels.precision}, {panels.columns} x {panels.rows} cores",
        f"tile: {_tile(plan)}; mmul blocks of {block.width} x {block.depth} x {block.width}",
        _estimate(plan, typical_extents(plan.graph, TYPICAL_POINTS)),
        _verdict(plan),
        f"each core: sums its tile over {plan.axes[-1].name}; before and after that: {operations}",
        _memory(plan, stage),
        f"  in each step, shared by a column: {left}, {blocks}",
        f"  in each step, shared by a row: {right}, {blocks}",
        *(f"  in each tile: {', '.join(map(_window, packet.windows))}" for packet in stage.receives.per_tile),
        f"  out each tile, joined by a column: {_window(stage.sends.per_tile[0].windows[0])}",
    ]


def _tile(plan: Plan) -> str:
    return ", ".join(f"{axis.name} = {plan.size(axis)}" for axis in plan.axes)


def _operations(stage: Stage) -> str:
    return ", ".join(node.op.label for node in stage.cut.nodes if node.args)


def _bodies(plan: Plan, stage: Stage) -> str:
    vectors = plan.in_flight(stage)
    if not stage.cut.fast:
        return "  fast body: none"
    inline = ", ".join(sorted({op.label for op, _ in stage.cut.fast.forms})) or "none"
    return f"  fast body: {vectors} x {plan.lanes} lanes in flight; long forms inline: {inline}"


def _memory(plan: Plan, stage: Stage) -> str:
    return f"  memory: {plan.memory_bytes(stage):,} of {plan.wiring.device.core.memory_bytes:,} bytes"


def _estimate(plan: Plan, extents: Mapping[Axis, int]) -> str:
    size, guess = " x ".join(str(extents[axis]) for axis in plan.axes), estimate(plan, extents)
    return f"estimate for {size}: {guess.cycles:,.0f} cycles, limited by {guess.limit}"


def _verdict(plan: Plan) -> str:
    found = payoff([plan])
    size = f"pays from {found.break_even:,} iterations" if found.break_even else "does not pay at any size"
    return f"offloading {size}, by an estimate against an assumed laptop CPU; speed-up when large: {found.speedup:.2g}"


def _passes(plan: Plan) -> list[str]:
    lines, before = [], None
    for name, after in plan.history.items():
        if after == before:
            lines.append(f"after {name}: unchanged, since there is one worker")
        else:
            lines += [f"after {name}:", *(f"  {line}" for line in schedule.show(after))]
        before = after
    return lines


def _traffic(direction: str, traffic: Traffic) -> list[str]:
    periods = {"step": traffic.per_step, "tile": traffic.per_tile, "launch": traffic.per_launch}
    return [
        f"  {direction} each {period}, {traffic.bytes:,} bytes: {', '.join(map(_window, packet.windows)) or 'filler'}"
        for period, packets in periods.items()
        for packet in packets
    ]


def _window(window: Window) -> str:
    access = window.in_memory
    text = f"{access_text(access) if access else window.name} {window_type(window)}"
    if any(span.halo for span in window.spans):
        text += " with a halo"
    return f"{text}, transposed on the core" if window.transposed else text
