"""Chooses the vector axis, LMUL and the register block, by a rough count of cycles.

The costs are those measured on the RTL: an access takes 2 cycles and one for each 16-byte row, a scalar load 3,
arithmetic half a cycle for each register, and a dependent floating-point result 6.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from fortlift.backend_coral.kernel import Kernel, Parameter, is_in_loop, needs, view_of
from fortlift.backend_coral.library import FASTEST_AT_LMUL_8
from fortlift.backend_coral.operations import FUNCTIONS
from fortlift.backend_coral.plan import ROW_BYTES, Choices, Lanes, may_reorder_serial
from fortlift.frontend.nest import Type
from fortlift.tensor import index
from fortlift.tensor.graph import Access, Axis, Graph, Node, operands, walk
from fortlift.tensor.ops import READS, Op

REGISTERS = 32
LATENCY = 6
FUNCTION_OPERATIONS = 24  # in a function of the maths library
LARGEST_BLOCK = 8
SHORT_LOOP, LONG_LOOP = 4, 24  # iterations
MOST_SPILLED_GROUPS = 2
MOST_BLOCKED_OPERATIONS = 240  # more would crowd ITCM


def choose_lanes(kernel: Kernel, choices: Choices, axes: Iterable[Axis]) -> Lanes:
    """The best of the axes, if any is better than scalar code."""
    nodes = kernel.nodes
    usable = [axis for axis in axes if choices.vectorize and _is_usable(kernel, nodes, axis, choices)]
    candidates = [each for axis in usable for each in _candidates(kernel, nodes, axis, choices)]
    if not any(isinstance(kernel.extents[axis], str) for axis in usable):
        candidates.append((Lanes(), 0))
    lanes, _ = min(candidates, key=lambda each: cycles(kernel, nodes, *each))
    return replace(lanes, unrolled=not choices.compact and _is_short(kernel, nodes, lanes))


def _is_short(kernel: Kernel, nodes: Sequence[Node], lanes: Lanes) -> bool:
    """Whether the innermost loop of a nest ends so often that its mispredicted branch matters."""
    loops = lanes.loops(kernel.graph)
    if not lanes.axis or len(loops) < 2 or not isinstance(extent := kernel.extents[loops[-1]], int):
        return False
    trips, inside = math.ceil(extent / lanes.step(loops[-1])), [node for node in nodes if loops[-1] in node.axes]
    is_small = trips * lanes.block * len(inside) <= MOST_BLOCKED_OPERATIONS / 2
    return 1 < trips <= SHORT_LOOP and is_small and not any(node.op in FUNCTIONS for node in inside)


def _is_usable(kernel: Kernel, nodes: Sequence[Node], axis: Axis, choices: Choices) -> bool:
    graph = kernel.graph
    if axis in graph.serial and not (axis is graph.serial[-1] and may_reorder_serial(graph, choices.reassociate)):
        return False
    if any(s.combiner and axis in s.access.axes and not index.is_slice(s.access) for s in graph.stores):
        return False  # two lanes might update one element
    types = {node.type for node in nodes if axis in node.axes} | {store.value.type for store in graph.stores}
    return types <= {Type.BOOL, Type.I32, *[Type.F32] * choices.device.vector_float}


def _candidates(kernel: Kernel, nodes: Sequence[Node], axis: Axis, choices: Choices) -> Iterator[tuple[Lanes, int]]:
    """Each with the register groups that it lacks."""
    graph = busiest = kernel.graph
    if math.prod(kernel.typical[each] for each in graph.serial) >= LONG_LOOP:  # a spill after it does not matter
        busiest = replace(graph, stores=tuple(store for store in graph.stores if is_in_loop(store, graph)))
    needed = groups_needed(busiest, axis)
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
    waits = store.value.args and any(axis in read.axes for read in reads)
    return bool(is_plain and index.is_linear(store.access) and waits) and all(
        read.array.name != store.access.array.name for read in reads
    )


def in_order_of_use(roots: Sequence[Node]) -> list[Node]:
    """Each node just before the first that needs it, which keeps few values alive."""
    height = heights(roots)
    ordered: list[Node] = []
    seen = set()
    pending = [(root, False) for root in reversed(roots)]
    while pending:
        node, ready = pending.pop()
        if ready:
            ordered.append(node)
        elif node not in seen:
            seen.add(node)
            pending.append((node, True))
            pending += [(arg, False) for arg in sorted(operands(node, True), key=height.__getitem__)]
    return ordered


def heights(roots: Sequence[Node]) -> dict[Node, tuple[int, int]]:
    """The operand with the longest chain behind it goes first, so that no other is kept waiting for it."""
    height: dict[Node, tuple[int, int]] = {}
    for node in walk(roots, through_subscripts=True):
        height[node] = (max((height[arg][0] + 1 for arg in node.args), default=0), -node.number)
    return height


def groups_needed(graph: Graph, axis: Axis) -> int:
    """The most vectors that are alive at once."""
    carried = [node for carry in graph.carries for node in (carry.initial, carry.next)]
    ordered = in_order_of_use([*carried, *needs(graph)])
    products = {
        arg for carry in graph.carries if carry.next.op is Op.ADD for arg in carry.next.args if arg.op is Op.MUL
    }
    sums = [store for store in graph.stores if store.combiner]
    products |= {store.value for store in sums if store.value.op is Op.MUL}
    last_use = {node: place for place, node in enumerate(ordered)}
    for place, node in enumerate(ordered):
        for operand in operands(node, through_subscripts=True):
            is_hoisted = operand.axes.isdisjoint(graph.serial) and not node.axes.isdisjoint(graph.serial)
            last_use[operand] = max(last_use[operand], len(ordered) if is_hoisted else place)
    own = {node for carry in graph.carries for node in (carry.value, carry.next, carry.final)} | products
    own |= {node for node in ordered if node.op is Op.IOTA} - {arg for node in ordered for arg in node.args}
    alive: set[Node] = set()
    most = 0
    for place, node in enumerate(ordered):
        alive = {each for each in alive if last_use[each] > place}
        if axis in node.axes and node.type is not Type.BOOL and node not in own:
            alive.add(node)
        most = max(most, len(alive) + _working_groups(node) * (axis in node.axes))
    # A mask must be in v0, which breaks up the first group.
    masks = any(axis in node.axes and (node.type is Type.BOOL or node.op in FUNCTIONS) for node in ordered)
    return most + len(graph.carries) + len(sums) + masks


def _working_groups(node: Node) -> int:
    """What a function needs besides its result."""
    return 0 if node.op not in FUNCTIONS else 2 if node.op in FASTEST_AT_LMUL_8 else 4


def lane_step(access: Access, axis: Axis) -> int | None:
    """Elements from lane to lane, if that is known."""
    total = 0
    for subscript, pitch in zip(access.subscripts, view_of(access).pitches, strict=True):
        for factors, coefficient in subscript.terms:
            if any(axis in factor.axes for factor in factors):
                if len(factors) > 1 or factors[0].op is not Op.IOTA or isinstance(pitch, str):
                    return None
                total += coefficient * pitch
    return total


def passes(kernel: Kernel, lanes: Lanes) -> list[int]:
    """How often the code at each depth of the loops runs."""
    counts = [1]
    for axis in lanes.loops(kernel.graph):
        counts.append(counts[-1] * math.ceil(kernel.typical[axis] / lanes.step(axis)))
    return counts


def depth_of(axes: Iterable[Axis], loops: Sequence[Axis]) -> int:
    return max((loops.index(axis) + 1 for axis in axes), default=0)


def rows_touched(kernel: Kernel, lanes: Lanes, access: Access) -> float:
    """By one access, on average."""
    if not lanes.axis or lanes.axis not in access.axes:
        return 1
    extent, step = max(kernel.typical[lanes.axis], 1), lane_step(access, lanes.axis)
    active = extent / math.ceil(extent / lanes.width)
    return (
        active
        if step is None
        else min(active, math.ceil(active * abs(step) * view_of(access).element_bytes / ROW_BYTES))
    )


def cycles(kernel: Kernel, nodes: Sequence[Node], lanes: Lanes, spilled: int) -> float:
    graph, loops = kernel.graph, lanes.loops(kernel.graph)
    issue: dict[int, float] = defaultdict(float)  # loads, stores and scalar work, which go one after the other
    arithmetic: dict[int, float] = defaultdict(float)
    summing = {
        node for carry in graph.carries for node in (carry.next, *carry.next.args) if node.op in (Op.ADD, Op.MUL)
    }
    for node in nodes:
        depth, copies = depth_of(node.axes, loops), lanes.block if lanes.rows in node.axes else 1
        if node.op in READS and not isinstance(node.access.array, Parameter):
            issue[depth] += copies * (2 + rows_touched(kernel, lanes, node.access))
        elif node.args and lanes.axis in node.axes:
            arithmetic[depth] += copies * (
                max(lanes.lmul, 2) / 4 if node in summing else _vector_cycles(node, lanes.lmul)
            )
        elif node.args:
            issue[depth] += copies * _scalar_cycles(node)
    folding = 12 + LATENCY * (1 + math.log2(lanes.lmul))
    for store in graph.stores:
        depth = depth_of(store.access.axes if store.combiner else store.axes, loops)
        issue[depth] += lanes.block * (3 + rows_touched(kernel, lanes, store.access))
        if store.combiner and lanes.axis in set(store.axes) - store.access.axes:
            issue[depth] += folding
    if lanes.axis in graph.serial:
        issue[len(graph.parallel)] += lanes.block * folding * len(graph.carries)
    if lanes.axis and graph.carries:
        arithmetic[len(loops)] = max(arithmetic[len(loops)], LATENCY)
    arithmetic[len(loops)] += spilled * (5 + 2 * lanes.lmul)
    return sum(
        count * (2 + max(issue[depth], arithmetic[depth]) + min(issue[depth], arithmetic[depth]) / 4)
        for depth, count in enumerate(passes(kernel, lanes))
    )


def _vector_cycles(node: Node, lmul: int) -> float:
    """Most operations wait for the one before, and that takes as long whatever the LMUL."""
    if node.op in FUNCTIONS:
        return FUNCTION_OPERATIONS * (LATENCY - 1 + lmul / 8)
    if node.op in (Op.DIV, Op.REM, Op.SQRT):
        return lmul * 14
    return max(lmul / 2, LATENCY - 2 if node.args[-1].type.is_real else 2)


def _scalar_cycles(node: Node) -> float:
    if node.op in FUNCTIONS:
        return 2 * FUNCTION_OPERATIONS
    return 15 if node.op in (Op.DIV, Op.SQRT) else 2 if node.type.is_real else 0.5
