"""The most that the cores take over a tile, whatever the data. From that, runtime/watchdog.cc sizes launches."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace

from fortlift.backend_aie.library import costs
from fortlift.decompose.aie.chains import RowPlan
from fortlift.decompose.aie.estimate import step_cycles
from fortlift.decompose.aie.plan import Plan, Stage, use_of

# A routine is measured alone. In a kernel, the values that were made before its call must be loaded again.
ROUTINE_CYCLES = 24
TERM_MULTIPLY_CYCLES, TERM_ADD_CYCLES = 160, 60  # of fortlift_product_terms.h, with the loop around them
BF16_TERM_CYCLES = 1  # for one vector of a product's terms, which is over twice what the model takes
ESTIMATE_MARGIN = 2  # for a fast body's spills and waits
EDGE_CYCLES = 4  # for one word of a result that is moved together at an edge, in rows of one word


@dataclass(frozen=True)
class Slowest:
    step: int  # cycles for each step of a whole tile
    tile: int  # and those that the tile takes besides


def slowest_cycles(plan: Plan) -> Slowest:
    stages = [_stage_cycles(plan, stage) for stage in plan.stages]
    edges = EDGE_CYCLES * sum(packet.bytes for packet in plan.stages[-1].sends.packets) // plan.device.word_bytes
    if plan.product:
        return _product_cycles(plan, stages[0] + edges)
    step = max(stages) if plan.schedule.overlaps else sum(stages)
    return Slowest(step + edges, sum(stages)) if plan.stages[-1].sends.per_step else Slowest(step, sum(stages) + edges)


def slowest_row_cycles(plan: RowPlan) -> Slowest:
    """A step is a vector here, and a tile a row. It goes through the fast body, and then through the careful one."""
    if not (cut := plan.cut):
        return Slowest(0, 0)
    combined = [(store.combiner.label, store.value.type.value) for store in plan.graph.stores if store.combiner]
    slower = {node: _slowest(*use_of(node)) - costs.cycles(*use_of(node)) for node in cut.nodes if node.args}
    calls = [node for node in slower if cut.fast and (node.op, node.type) not in cut.fast.forms]
    careful = sum(cut.cycles.values()) + sum(slower.values()) + sum(_slowest(*use) for use in combined)
    vector, row = (ESTIMATE_MARGIN * each for each in plan.cycles)
    folds = sum(_slowest(op, type) + _slowest(f"reduce_{op}", type) for op, type in combined)
    return Slowest(math.ceil(careful + vector + sum(slower[node] for node in calls)), math.ceil(row + 2 * folds))


def _stage_cycles(plan: Plan, stage: Stage) -> int:
    cycles = defaultdict(float, stage.cut.cycles)
    for node in stage.cut.nodes:
        if node.args:
            cycles[node.axes] += _slowest(*use_of(node)) - costs.cycles(*use_of(node))
    for store in plan.graph.stores:
        if store.combiner:
            op, type = store.combiner.label, store.value.type.value
            cycles[frozenset(store.axes)] += _slowest(op, type)
            cycles[frozenset()] += _slowest(f"reduce_{op}", type)
    slowed = replace(stage, cut=replace(stage.cut, cycles=cycles, bodies=()))
    # A product's own code only finishes a tile, once its sums are there.
    extents = {axis: 1 if plan.product and axis in plan.graph.serial else plan.size(axis) for axis in plan.axes}
    careful = step_cycles(plan, slowed, extents)
    if not (fast := stage.cut.fast):
        return math.ceil(careful)
    # The fast body runs first. Only the routines that it calls take longer on some values.
    cycles = defaultdict(float, {axes: ESTIMATE_MARGIN * each for axes, each in fast.cycles.items()})
    for node in stage.cut.nodes:
        if node.args and (node.op, node.type) not in fast.forms:
            cycles[node.axes] += _slowest(*use_of(node)) - costs.cycles(*use_of(node))
    tried = replace(stage.cut, bodies=(replace(fast, cycles=cycles),))
    return math.ceil(careful + step_cycles(plan, replace(stage, cut=tried), extents))


def _slowest(op: str, type: str) -> int:
    return costs.slowest_cycles(op, type) + ROUTINE_CYCLES * bool(costs.cost(op, type).routines)


def _product_cycles(plan: Plan, finishing: int) -> Slowest:
    """With special values, each term is multiplied and added as the text has it. A factor may also wait for the end."""
    assert plan.wiring.panels
    assert plan.product
    multiply, vectors = TERM_MULTIPLY_CYCLES, plan.tiling.points(plan.parallel) // plan.lanes
    multiplies = 1 if plan.product.constant == 1 and not plan.product.factor else 2
    term = BF16_TERM_CYCLES if plan.wiring.panels.precision == "bf16" else multiplies * multiply + TERM_ADD_CYCLES
    return Slowest(vectors * plan.wiring.panels.depth * term, finishing + vectors * multiply)
