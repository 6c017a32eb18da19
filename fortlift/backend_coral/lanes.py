"""Chooses the vector axis, LMUL and the register block, by a rough count of cycles.

The costs are those measured on the RTL: an access takes 2 cycles and one for each 16-byte row, a scalar load 3,
arithmetic half a cycle for each register, and a dependent floating-point result 6.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from fortlift.backend_coral.kernel import Kernel, Parameter, is_in_loop, needs, view_of
from fortlift.backend_coral.library import FASTEST_AT_LMUL_8
from fortlift.backend_coral.operations import FUNCTIONS
from fortlift.backend_coral.plan import ROW_BYTES, Choices, Lanes, may_reorder_serial
from fortlift.frontend.nest import Type
from fortlift.tensor import index
from fortlift.tensor.graph import Access, Axis, Node, operands
from fortlift.tensor.ops import READS, Op

REGISTERS = 32
LATENCY = 6
FUNCTION_OPERATIONS = 24  # in a function of the maths library
LARGEST_BLOCK = 8
MOST_BLOCKED_OPERATIONS = 240  # more would crowd ITCM


def choose_lanes(kernel: Kernel, choices: Choices, axes: Iterable[Axis]) -> Lanes:
    """The best of the axes, if any is better than scalar code."""
    nodes = kernel.nodes
    usable = [axis for axis in axes if choices.vectorize and _is_usable(kernel, nodes, axis, choices)]
    candidates = [lanes for axis in usable for lanes in _candidates(kernel, nodes, axis, choices)]
    if not any(isinstance(kernel.extents[axis], str) for axis in usable):
        candidates.append(Lanes())
    return min(candidates, key=lambda lanes: cycles(kernel, nodes, lanes))


def _is_usable(kernel: Kernel, nodes: Sequence[Node], axis: Axis, choices: Choices) -> bool:
    graph = kernel.graph
    if axis in graph.serial and not (axis is graph.serial[-1] and may_reorder_serial(graph, choices.reassociate)):
        return False
    if any(s.combiner and axis in s.access.axes and not index.is_slice(s.access) for s in graph.stores):
        return False  # two lanes might update one element
    types = {node.type for node in nodes if axis in node.axes} | {store.value.type for store in graph.stores}
    return types <= {Type.BOOL, Type.I32, *[Type.F32] * choices.device.vector_float}


def _candidates(kernel: Kernel, nodes: Sequence[Node], axis: Axis, choices: Choices) -> Iterator[Lanes]:
    graph = kernel.graph
    masks = any(node.type is Type.BOOL and axis in node.axes for node in nodes)
    masks |= any(node.op in FUNCTIONS and axis in node.axes for node in nodes)
    needed = groups_needed(kernel, axis)
    may_block = graph.carries and not choices.compact and not any(store.combiner for store in graph.stores)
    for lmul in (8, 4, 2, 1):
        spare = REGISTERS // lmul - masks - needed  # a mask must be in v0, which breaks up the first group
        if spare < 0 and lmul > 1:
            continue
        yield Lanes(axis, lmul)
        for rows in graph.parallel if may_block else ():
            operations = sum(FUNCTION_OPERATIONS if n.op in FUNCTIONS else 1 for n in nodes if rows in n.axes)
            most = min(1 + spare // len(graph.carries), kernel.typical[rows], MOST_BLOCKED_OPERATIONS // operations)
            if rows is not axis:
                yield from (Lanes(axis, lmul, rows, block) for block in range(2, min(most, LARGEST_BLOCK) + 1))


def in_order_of_use(roots: Iterable[Node], known: Iterable[Node] = ()) -> list[Node]:
    """Each node just before the first that needs it, which keeps few values alive."""
    ordered: list[Node] = []
    seen = set(known)
    pending = [(root, False) for root in reversed(list(roots))]
    while pending:
        node, ready = pending.pop()
        if ready:
            ordered.append(node)
        elif node not in seen:
            seen.add(node)
            pending.append((node, True))
            # The operand with the longer history goes first, so that a leaf is not kept waiting for it.
            pending += [(arg, False) for arg in sorted(operands(node, True), key=lambda a: (bool(a.args), -a.number))]
    return ordered


def groups_needed(kernel: Kernel, axis: Axis) -> int:
    """The most vectors that are alive at once."""
    graph = kernel.graph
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
    alive: set[Node] = set()
    most = 0
    for place, node in enumerate(ordered):
        alive = {each for each in alive if last_use[each] > place}
        if axis in node.axes and node.type is not Type.BOOL and node not in own:
            alive.add(node)
        most = max(most, len(alive) + _working_groups(node) * (axis in node.axes))
    return most + len(graph.carries) + len(sums)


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


def cycles(kernel: Kernel, nodes: Sequence[Node], lanes: Lanes) -> float:
    graph, loops = kernel.graph, lanes.loops(kernel.graph)
    issue: dict[int, float] = defaultdict(float)  # loads, stores and scalar work, which go one after the other
    arithmetic: dict[int, float] = defaultdict(float)
    simple = max(1, lanes.lmul / 2)
    for node in nodes:
        depth, copies = depth_of(node.axes, loops), lanes.block if lanes.rows in node.axes else 1
        weight = FUNCTION_OPERATIONS if node.op in FUNCTIONS else 1
        if node.op in READS and not isinstance(node.access.array, Parameter):
            issue[depth] += copies * (2 + rows_touched(kernel, lanes, node.access))
        elif node.args and lanes.axis in node.axes:
            slow = node.op in (Op.DIV, Op.REM, Op.SQRT)
            arithmetic[depth] += copies * (
                9 * lanes.lmul if slow else weight * max(simple, 2) if weight > 1 else simple
            )
        elif node.args:
            issue[depth] += copies * (
                15 if node.op in (Op.DIV, Op.SQRT) else weight * (2 if node.type.is_real else 0.5)
            )
    folding = 12 + LATENCY * (1 + math.log2(lanes.lmul))
    for store in graph.stores:
        depth = depth_of(store.access.axes if store.combiner else store.axes, loops)
        issue[depth] += lanes.block * (3 + rows_touched(kernel, lanes, store.access))
        if store.combiner and lanes.axis in set(store.axes) - store.access.axes:
            issue[depth] += folding
    if lanes.axis in graph.serial:
        issue[len(graph.parallel)] += lanes.block * folding * len(graph.carries)
    if lanes.axis and (graph.carries or any(s.combiner and is_in_loop(s, graph) for s in graph.stores)):
        arithmetic[len(loops)] = max(arithmetic[len(loops)] / 2, LATENCY)
    counts = passes(kernel, lanes)
    return sum(
        count * (2 + max(issue[d], arithmetic[d]) + min(issue[d], arithmetic[d]) / 4) for d, count in enumerate(counts)
    )
