"""Turns a kernel's tensor operations into loops between its reads and its writes.

The loops are rows, then lanes, then the serial chunk. Each value is computed in the outermost loop that it can be.
"""

import itertools
from collections.abc import Iterable
from dataclasses import replace
from enum import IntEnum
from typing import Literal

from fortlift.decompose.aie.layout import held_packets
from fortlift.decompose.tiles import round_up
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
    Slot,
    Statement,
    StreamRead,
    StreamWrite,
    TensorOps,
)
from fortlift.ops import Op
from fortlift.tensor.graph import Axis, Node, walk


class _Level(IntEnum):
    """Where a statement stands among the loops."""

    OUTSIDE = 0
    ROW = 1
    LANE = 2
    SERIAL = 3
    AFTER_SERIAL = 4


def materialize(routine: Routine) -> Routine:
    reads = [each for each in routine.body if isinstance(each, StreamRead)]
    writes = [each for each in routine.body if isinstance(each, StreamWrite)]
    (work,) = (each for each in routine.body if isinstance(each, TensorOps))
    loops = _Loops(routine)
    for slot in (slot for read in reads for slot in read.slots):
        loops.load(slot)
    for node in work.nodes:
        loops.compute(node)
    loops.skip_idle_iterations()
    for slot in (slot for write in writes for slot in write.slots):
        loops.save(slot)
    return replace(routine, body=(*reads, *loops.nested(), *writes))


class _Loops:
    """Collects the statements of each level, and then nests them."""

    def __init__(self, routine: Routine) -> None:
        self._plan, self._stage = routine.plan, routine.stage
        graph, tiling = routine.plan.graph, routine.plan.along
        self._is_last = routine.stage is routine.plan.stages[-1]
        self._serial = graph.serial[-1] if graph.serial else None
        self._loop_over = {tiling.row: _Level.ROW, tiling.lane: _Level.LANE, self._serial: _Level.SERIAL}
        self._statements: dict[_Level, list[Statement]] = {level: [] for level in _Level}
        self._level_of: dict[Node, _Level] = {}
        self._folds: list[Statement] = []

    def load(self, slot: Slot) -> None:
        # Between cores a value travels as whole vectors, even if it is the same in every lane.
        spanned = [span.axis for span in slot.window.spans]
        for each in slot.window.contents:
            self._define(each.node, self._inside([*each.node.axes, *spanned]), Load(each.node, slot, each.offsets))

    def compute(self, node: Node) -> None:
        if node in self._level_of:
            return
        if node.op in (Op.CARRY, Op.FINAL):  # `Carried` defines these
            self._level_of[node] = _Level.SERIAL if node.op is Op.CARRY else _Level.AFTER_SERIAL
        else:
            level = max([self._inside(node.axes), *(self._level_of[arg] for arg in node.args)])
            self._define(node, level, Let(node))

    def skip_idle_iterations(self) -> None:
        """An earlier stage skips nothing, since the last must at least be told what to skip."""
        graph = self._plan.graph
        if not graph.live or not self._is_last:
            return
        level = _Level.SERIAL if graph.live.axes.intersection(graph.serial) else _Level.LANE
        needed, statements = set(walk([graph.live])), self._statements[level]
        test: list[Statement] = [each for each in statements if isinstance(each, Let | Load) and each.node in needed]
        self._statements[level] = [*test, SkipUnless(graph.live), *(each for each in statements if each not in test)]

    def save(self, slot: Slot) -> None:
        node, store = slot.window.contents[0].node, slot.window.store
        level = max(_Level.LANE, self._level_of[node])
        if store and self._serial:
            level = _Level.SERIAL if self._serial in store.axes else _Level.AFTER_SERIAL
        if store and store.combiner:
            self._statements[_Level.OUTSIDE].append(Reduce("start", node, slot))
            self._statements[level].append(Reduce("add", node, slot))
            self._folds.append(Reduce("fold", node, slot))
        else:
            self._statements[level].append(Save(node, slot))

    def nested(self) -> list[Statement]:
        tiling, statements = self._plan.along, self._statements
        lane = For(tiling.lane, (*statements[_Level.LANE], *self._serial_loop()))
        row = (*statements[_Level.ROW], lane)
        return [*statements[_Level.OUTSIDE], *([For(tiling.row, row)] if tiling.row else row), *self._folds]

    def _inside(self, axes: Iterable[Axis]) -> _Level:
        return max((self._loop_over.get(axis, _Level.OUTSIDE) for axis in axes), default=_Level.OUTSIDE)

    def _define(self, node: Node, level: _Level, statement: Statement) -> None:
        self._level_of[node] = level
        self._statements[level].append(statement)

    def _serial_loop(self) -> list[Statement]:
        body, after = tuple(self._statements[_Level.SERIAL]), tuple(self._statements[_Level.AFTER_SERIAL])
        if not self._serial or not (body or self._is_last):
            return []
        loop: list[Statement] = [For(self._serial, body)]
        if self._is_last and self._plan.graph.carries:
            advancing = For(self._serial, (*body, self._carried("advance")))
            loop = [self._carried("resume"), advancing, self._carried("suspend")]
        return [*loop, AfterLastChunk(after)] if after else loop

    def _carried(self, phase: Literal["resume", "advance", "suspend"]) -> Carried:
        """In scratch, the carried values follow the packets that are held."""
        carries = self._plan.graph.carries
        sizes = (self._plan.tiling.points(self._plan.parallel) * carry.value.type.bytes for carry in carries[:-1])
        held = held_packets(self._stage.receives, self._stage.sends)
        start = sum(round_up(packet.bytes, self._plan.device.vector_bytes) for packet in held)
        return Carried(phase, carries, tuple(itertools.accumulate(sizes, initial=start)))
