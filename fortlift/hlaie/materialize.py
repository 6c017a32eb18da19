"""Turns a kernel's tensor operations into loops between its reads and its writes.

The loops are rows, then lanes, then the serial chunk. Each value is computed in the outermost loop that it can be.
"""

from dataclasses import replace

from fortlift.decompose.layout import held_words
from fortlift.hlaie.ir import (
    AfterLastChunk,
    Carried,
    For,
    Let,
    Load,
    Reduce,
    Routine,
    Save,
    SkipUnless,
    Statement,
    StreamRead,
    StreamWrite,
    TensorOps,
)
from fortlift.tensor.graph import Axis, Node, walk
from fortlift.tensor.ops import Op

OUTSIDE, ROW, LANE, SERIAL, AFTER_SERIAL = range(5)


def materialize(routine: Routine) -> Routine:
    plan, graph = routine.plan, routine.plan.graph
    reads = [each for each in routine.body if isinstance(each, StreamRead)]
    writes = [each for each in routine.body if isinstance(each, StreamWrite)]
    (work,) = (each for each in routine.body if isinstance(each, TensorOps))
    serial = graph.serial[-1] if graph.serial else None
    depths: dict[Axis | None, int] = {plan.tiling.row: ROW, plan.tiling.lane: LANE, serial: SERIAL}
    levels: list[list[Statement]] = [[] for _ in range(5)]
    level_of: dict[Node, int] = {}

    def place(node: Node, statement: Statement) -> None:
        own = AFTER_SERIAL if node.op is Op.FINAL else SERIAL if node.op is Op.CARRY else OUTSIDE
        operands = (level_of[arg] for arg in node.args if isinstance(statement, Let))
        # Between cores a value travels as whole vectors, even if it is the same in every lane.
        spanned = [span.axis for span in statement.slot.window.spans] if isinstance(statement, Load) else []
        level_of[node] = max([own, *(depths.get(axis, OUTSIDE) for axis in (*node.axes, *spanned)), *operands])
        if node.op not in (Op.CARRY, Op.FINAL):
            levels[level_of[node]].append(statement)

    for slot in (slot for read in reads for slot in read.slots):
        for node, offsets in slot.window.values:
            place(node, Load(node, slot, offsets))
    for node in work.nodes:
        if node not in level_of:
            place(node, Let(node))

    # An earlier stage skips nothing, since the last must at least be told what to skip.
    if graph.live and routine.stage is plan.stages[-1]:
        level = SERIAL if graph.live.axes.intersection(graph.serial) else LANE
        needed = set(walk([graph.live]))
        test: list[Statement] = [each for each in levels[level] if isinstance(each, Let | Load) and each.node in needed]
        levels[level] = [*test, SkipUnless(graph.live), *(each for each in levels[level] if each not in test)]

    folds: list[Statement] = []
    for slot in (slot for write in writes for slot in write.slots):
        ((node, _),), store = slot.window.values, slot.window.store
        level = max(LANE, level_of[node])
        if store and serial:
            level = SERIAL if serial in store.axes else AFTER_SERIAL
        if store and store.combiner:
            levels[OUTSIDE].append(Reduce("start", node, slot))
            folds.append(Reduce("fold", node, slot))
        levels[level].append(Reduce("add", node, slot) if store and store.combiner else Save(node, slot))

    lane = levels[LANE]
    if serial and (levels[SERIAL] or routine.stage is plan.stages[-1]):
        resume, advance, suspend = _carrying(routine)
        lane += [*resume, For(serial, (*levels[SERIAL], *advance)), *suspend]
        lane += [AfterLastChunk(tuple(levels[AFTER_SERIAL]))] if levels[AFTER_SERIAL] else []
    row = [*levels[ROW], For(plan.tiling.lane, tuple(lane))]
    loops = [For(plan.tiling.row, tuple(row))] if plan.tiling.row else row
    return replace(routine, body=(*reads, *levels[OUTSIDE], *loops, *folds, *writes))


def _carrying(routine: Routine) -> tuple[list[Statement], list[Statement], list[Statement]]:
    plan, stage = routine.plan, routine.stage
    carries = plan.graph.carries
    if not carries or stage is not plan.stages[-1]:
        return [], [], []
    points = plan.size(plan.tiling.lane) * (plan.size(plan.tiling.row) if plan.tiling.row else 1)
    offsets = [held_words(stage.receives, stage.sends)]
    for carry in carries[:-1]:
        offsets.append(offsets[-1] + points * carry.value.type.words)
    resume = Carried("resume", carries, tuple(offsets))
    return [resume], [replace(resume, phase="advance")], [replace(resume, phase="suspend")]
