"""A rough count of a kernel's cycles, by which lanes and tiles are chosen. Reported cycles never come from here."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from fortlift.decompose.coral.instructions import FUNCTIONS
from fortlift.decompose.coral.kernel import ByValue, Kernel, view_of
from fortlift.decompose.coral.plan import ROW_BYTES, DtcmTiling, Lanes
from fortlift.decompose.windows import Window
from fortlift.devices import CORAL, CoralDevice
from fortlift.ops import READS, Op
from fortlift.tensor.graph import Access, Axis, Node

FUNCTION_OPERATIONS = 24  # in a function of the maths library
DIVISION = 14  # cycles for each register; integers take as long only if all their bits are in use

RATES = CORAL.rates  # which all of its cores share

# These are the cycles of the code that runs the schedule.
TILE_START = 80
RUN_START = 12  # of one contiguous run of a copy
DESCRIPTOR = 30  # for the core to write one


def passes(kernel: Kernel, lanes: Lanes) -> list[int]:
    """How often the code at each depth of the loops runs."""
    counts = [1]
    for axis in lanes.loops(kernel.graph):
        counts.append(counts[-1] * math.ceil(kernel.typical[axis] / lanes.step(axis)))
    return counts


def depth_of(axes: Iterable[Axis], loops: Sequence[Axis]) -> int:
    """How many of the loops lie around a value that varies along the axes."""
    return max((loops.index(axis) + 1 for axis in axes), default=0)


def repeats(kernel: Kernel, lanes: Lanes, axes: frozenset[Axis]) -> int:
    """How often the code for a value that varies along the axes runs."""
    depth = depth_of(axes, lanes.loops(kernel.graph))
    return passes(kernel, lanes)[depth] * (lanes.block if lanes.rows in axes else 1)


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


def rows_touched(kernel: Kernel, lanes: Lanes, access: Access) -> float:
    """The rows of memory that one load or store touches, on average."""
    if not lanes.axis or lanes.axis not in access.axes:
        return 1
    extent, step = max(kernel.typical[lanes.axis], 1), lane_step(access, lanes.axis)
    active = extent / math.ceil(extent / lanes.width)
    if step is None:
        return active
    return min(active, math.ceil(active * abs(step) * view_of(access).element_bytes / ROW_BYTES))


def kernel_cycles(
    kernel: Kernel,
    nodes: Sequence[Node],
    lanes: Lanes,
    spilled: int,
    waits: Mapping[int, float] | None = None,
    integer_division: int = DIVISION,
) -> float:
    """`nodes` are the kernel's, and `spilled` the register groups that it lacks.

    All data is in DTCM, but for `waits`: the cycles that memory adds to a pass, by the depth of its loop.
    """
    graph, loops = kernel.graph, lanes.loops(kernel.graph)
    # Both are for one pass, by the depth of the loop.
    issue = defaultdict(float, waits or {})  # loads, stores and scalar work, which go one after the other
    arithmetic: dict[int, float] = defaultdict(float)
    carried = (node for carry in graph.carries for node in (carry.next, *carry.next.args))
    summing = {node for node in carried if node.op in (Op.ADD, Op.MUL)}
    for node in nodes:
        depth, copies = depth_of(node.axes, loops), lanes.block if lanes.rows in node.axes else 1
        if node.op in READS and not isinstance(node.access.array, ByValue):
            issue[depth] += copies * (RATES.load + rows_touched(kernel, lanes, node.access))
        elif node.args and lanes.axis in node.axes:
            each = max(lanes.lmul, 2) / 4 if node in summing else _vector_cycles(node, lanes.lmul, integer_division)
            arithmetic[depth] += copies * each
        elif node.args:
            issue[depth] += copies * _scalar_cycles(node)
    folding = 12 + RATES.latency * (1 + math.log2(lanes.lmul))
    for store in graph.stores:
        depth = depth_of(store.access.axes if store.combiner else store.axes, loops)
        issue[depth] += lanes.block * (RATES.store + rows_touched(kernel, lanes, store.access))
        if store.combiner and lanes.axis in set(store.axes) - store.access.axes:
            issue[depth] += folding
    if lanes.axis in graph.serial:
        issue[len(graph.parallel)] += lanes.block * folding * len(graph.carries)
    if lanes.axis and graph.carries:
        arithmetic[len(loops)] = max(arithmetic[len(loops)], RATES.latency)
    arithmetic[len(loops)] += spilled * (RATES.load + RATES.store + 2 * lanes.lmul)
    # The two kinds of work overlap, but for a quarter of the lesser.
    return sum(
        count * (RATES.branch + max(issue[depth], arithmetic[depth]) + min(issue[depth], arithmetic[depth]) / 4)
        for depth, count in enumerate(passes(kernel, lanes))
    )


def _vector_cycles(node: Node, lmul: int, integer_division: int) -> float:
    """Most operations wait for the one before, and that takes as long whatever the LMUL."""
    if node.op in FUNCTIONS:
        return FUNCTION_OPERATIONS * (RATES.latency - 1 + lmul / 8)
    if node.op in (Op.DIV, Op.REM, Op.SQRT):
        return lmul * (DIVISION if node.type.is_real else integer_division)
    return max(lmul / 2, RATES.latency - 2 if node.args[-1].type.is_real else 2)


def _scalar_cycles(node: Node) -> float:
    if node.op in FUNCTIONS:
        return 2 * FUNCTION_OPERATIONS
    if node.op in (Op.DIV, Op.SQRT):
        return 15
    return 2 if node.type.is_real else 0.5


def external_cycles(kernel: Kernel, lanes: Lanes, access: Access, device: CoralDevice) -> float:
    """What an access takes over the whole kernel in external memory, beyond what it would in DTCM."""
    is_scalar = lanes.axis not in access.axes
    each = rows_touched(kernel, lanes, access) * (RATES.external_row - 1 + device.external_wait) + is_scalar
    return repeats(kernel, lanes, access.axes) * each


def runs_and_rows(tiling: DtcmTiling, window: Window) -> tuple[int, int]:
    """A window's contiguous runs, and the rows of memory in each."""
    sizes, inner = tiling.sizes(window), tiling.whole_dimensions(window) + 1
    return math.prod(sizes[inner:]), math.ceil(math.prod(sizes[:inner]) * window.element_bytes / ROW_BYTES)


def core_copy_cycles(rows: int, device: CoralDevice) -> int:
    """The cycles for the core to load and store one run, eight rows at a time."""
    return rows * (RATES.external_row + device.external_wait + 1) + (RATES.load + RATES.store) * math.ceil(rows / 8)


def copies_of(kernel: Kernel, tiling: DtcmTiling, window: Window) -> float:
    """A window is copied again only when an axis that it lies along, or one outside that, moves on."""
    counts = [kernel.typical[axis] / tiling.tile[axis] for axis in tiling.split]
    depth = depth_of(window.axes.intersection(tiling.split), tiling.split)
    return min(math.prod(counts[:depth]) * tiling.buffers(window), math.prod(counts))
