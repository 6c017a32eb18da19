"""Chooses the vector axis, LMUL and the register block, by a rough count of cycles."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from fortlift.decompose.coral.costs import FUNCTION_OPERATIONS, kernel_cycles, lane_step
from fortlift.decompose.coral.instructions import FUNCTIONS
from fortlift.decompose.coral.kernel import Kernel
from fortlift.decompose.coral.plan import CoralChoices, Lanes, may_reorder_serial
from fortlift.decompose.coral.registers import groups_needed
from fortlift.devices import CORAL
from fortlift.ops import READS, Type
from fortlift.tensor import index
from fortlift.tensor.graph import Axis, Node

REGISTERS = CORAL.vector_registers
LARGEST_BLOCK = 8
SHORT_LOOP, LONG_LOOP = 4, 24  # iterations
MOST_SPILLED_GROUPS = 2
MOST_BLOCKED_OPERATIONS = 240  # more would crowd ITCM


def choose_lanes(kernel: Kernel, choices: CoralChoices, axes: Iterable[Axis]) -> Lanes:
    """The best of the axes, if any is better than scalar code."""
    nodes = kernel.nodes
    usable = [axis for axis in axes if choices.vectorize and _is_usable(kernel, nodes, axis, choices)]
    candidates = [each for axis in usable for each in _candidates(kernel, nodes, axis, choices)]
    if not any(isinstance(kernel.extents[axis], str) for axis in usable):  # else the typical extent is only a guess
        candidates.append((Lanes(), 0))
    lanes, _ = min(candidates, key=lambda each: kernel_cycles(kernel, nodes, *each))
    return replace(lanes, unrolled=not choices.compact and _is_short(kernel, nodes, lanes))


def _is_short(kernel: Kernel, nodes: Sequence[Node], lanes: Lanes) -> bool:
    """Whether the innermost loop of a nest ends so often that its mispredicted branch matters."""
    loops = lanes.loops(kernel.graph)
    if not lanes.axis or len(loops) < 2 or not isinstance(extent := kernel.extents[loops[-1]], int):
        return False
    trips = math.ceil(extent / lanes.step(loops[-1]))
    inside = [node for node in nodes if loops[-1] in node.axes]
    is_small = trips * lanes.block * len(inside) <= MOST_BLOCKED_OPERATIONS / 2
    return 1 < trips <= SHORT_LOOP and is_small and not any(node.op in FUNCTIONS for node in inside)


def _is_usable(kernel: Kernel, nodes: Sequence[Node], axis: Axis, choices: CoralChoices) -> bool:
    graph = kernel.graph
    if axis in graph.serial and not (axis is graph.serial[-1] and may_reorder_serial(graph, choices.reassociate)):
        return False
    if any(s.combiner and axis in s.access.axes and not index.is_slice(s.access) for s in graph.stores):
        return False  # two lanes might update one element
    types = {node.type for node in nodes if axis in node.axes} | {store.value.type for store in graph.stores}
    if Type.F32 in types and not choices.device.vector_float:
        return False
    return types <= {Type.BOOL, Type.I32, Type.F32}


def busiest_groups(kernel: Kernel, axis: Axis) -> int:
    """The register groups that a kernel needs where a spill would matter, which after a long loop it would not."""
    graph = kernel.graph
    if math.prod(kernel.typical[each] for each in graph.serial) >= LONG_LOOP:
        graph = replace(graph, stores=tuple(store for store in graph.stores if graph.is_in_loop(store)))
    return groups_needed(graph, axis)


def _candidates(
    kernel: Kernel, nodes: Sequence[Node], axis: Axis, choices: CoralChoices
) -> Iterator[tuple[Lanes, int]]:
    """The choices of lanes, each with the register groups that it lacks."""
    graph, needed = kernel.graph, busiest_groups(kernel, axis)
    may_block = graph.carries and not choices.compact and not any(store.combiner for store in graph.stores)
    for lmul in (8, 4, 2, 1):
        spare = REGISTERS // lmul - needed
        if spare >= 0 or lmul == 1 or (spare >= -MOST_SPILLED_GROUPS and not choices.compact):
            late = spare > 0 and _may_store_late(kernel, nodes, axis, lmul)
            yield Lanes(axis, lmul, late_store=late, early_loads=late and spare > 1), max(-spare, 0)
        for rows in (rows for rows in graph.parallel if may_block and rows is not axis):
            operations = sum(FUNCTION_OPERATIONS if n.op in FUNCTIONS else 1 for n in nodes if rows in n.axes) or 1
            most = min(1 + spare // len(graph.carries), kernel.typical[rows], MOST_BLOCKED_OPERATIONS // operations)
            yield from ((Lanes(axis, lmul, rows, block), 0) for block in range(2, min(most, LARGEST_BLOCK) + 1))


def _may_store_late(kernel: Kernel, nodes: Sequence[Node], axis: Axis, lmul: int) -> bool:
    graph, reads = kernel.graph, [node.access for node in nodes if node.op in READS]
    if graph.serial or len(graph.stores) > 1 or math.prod(kernel.typical.values()) < 16 * lmul:
        return False
    (store,) = graph.stores
    is_plain = not store.combiner and store.guard.detail is True and lane_step(store.access, axis) == 1
    has_arithmetic = bool(store.value.args) and any(axis in read.axes for read in reads)
    in_place = any(read.array.name == store.access.array.name for read in reads)
    return is_plain and index.is_linear(store.access) and has_arithmetic and not in_place
