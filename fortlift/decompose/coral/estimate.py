"""Estimates a plan's cycles, bytes and operations, for `explain`.

Reported cycles come from the simulator, never from here; docs/coral.md says how far the two differ. Both leave out the
host's work.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from fortlift.decompose.coral import costs
from fortlift.decompose.coral.instructions import FUNCTIONS
from fortlift.decompose.coral.kernel import ArrayView, Kernel, needs_two_passes, view_of
from fortlift.decompose.coral.lanes import REGISTERS, busiest_groups
from fortlift.decompose.coral.memory import HOSTED_RESERVE, data_budget
from fortlift.decompose.coral.plan import LANES_PER_REGISTER, ROW_BYTES, CoralPlan, DtcmTiling, Lanes
from fortlift.devices import CoralDevice
from fortlift.ops import Op, Type
from fortlift.tensor.graph import Access, Axis, Node, walk

# In cycles, as the simulator counts them.
LAUNCH = 70  # the start-up code, reading the request, and the halt
INNER_LOOP = 10  # starting one whose extent is a parameter, and the branch that is predicted wrongly at its end
POINTER = 2  # moving one to the next row
INTEGER_DIVISION = 6  # for each register: 3 and a third of the dividend's bits, taken to be about ten
LONG_OPERATION, LONG_PRODUCT = 1, 3  # what the upper words of 64-bit integers add
DOUBLE_OPERATION = 150  # in software
DOUBLE_DIVISION = 300  # or root
DOUBLE_FUNCTION = 5000


@dataclass(frozen=True)
class CoralEstimate:
    """A kernel without tiles counts as one tile with no copies."""

    extents: Mapping[Axis, int]  # that it is for
    external: bool  # whether any data lies in external memory
    tiles: int
    copy_in: float  # cycles for one tile, on average; so are the next two
    compute: float
    copy_out: float
    overlapped: bool  # whether the copies run beside the compute
    bytes: int  # that it must read and write, if no element travels twice in one direction
    operations: int  # on elements; a multiply-add is two, and a function one
    launch: int = LAUNCH

    @property
    def cycles(self) -> float:
        """All the cycles, with those of the launch."""
        copies = self.copy_in + self.copy_out
        if self.overlapped:  # nothing hides the first tile's lesser share
            return self.launch + self.tiles * max(self.compute, copies) + min(self.compute, copies)
        return self.launch + self.tiles * (self.compute + copies)

    @property
    def iterations(self) -> int:
        return math.prod(self.extents.values())


@dataclass(frozen=True)
class Peaks:
    """The most that the core can do in a cycle: the roof of a roofline. Its clock depends on the SoC."""

    operations: float
    dtcm_bytes: float
    external_bytes: float


def peaks(device: CoralDevice) -> Peaks:
    """Arithmetic is at its peak when it is all vector multiply-adds, which the 2025 core has only for integers."""
    external = ROW_BYTES / (device.rates.external_row + device.external_wait)
    return Peaks(2 * device.rates.registers_per_cycle * LANES_PER_REGISTER, ROW_BYTES, external)


def estimate(plan: CoralPlan, extents: Mapping[Axis, int] | None = None) -> CoralEstimate:
    """The extents are by default those that the plan was chosen for. The axes are those of the plan's kernel."""
    sizes = {axis: max((extents or plan.kernel.typical)[axis], 1) for axis in plan.kernel.graph.axes}
    kernel, lanes, device = replace(plan.kernel, typical=sizes), plan.lanes, plan.choices.device
    external = _uses_external_memory(kernel, device)
    tiling = plan.tiling if external else None

    compute = _compute_cycles(kernel, lanes, _uncopied(kernel, tiling) if external else [], device)
    if needs_two_passes(kernel.graph):
        compute *= 2

    tiles, copy_in, copy_out, overlapped = 1, 0.0, 0.0, False
    if tiling:
        tiling = replace(tiling, tile={axis: min(size, sizes[axis]) for axis, size in tiling.tile.items()})
        tiles = tiling.count(tiling.split, sizes)
        copy_in = _copy_cycles(kernel, tiling, device, written=False) / tiles
        copy_out = _copy_cycles(kernel, tiling, device, written=True) / tiles
        compute = compute / tiles + costs.TILE_START
        overlapped = tiling.schedule.overlaps
    return CoralEstimate(
        sizes, external, tiles, copy_in, compute, copy_out, overlapped, _bytes(kernel), _operations(kernel)
    )


def _uses_external_memory(kernel: Kernel, device: CoralDevice) -> bool:
    """A host, whose kernels take their extents as parameters, puts the windows in DTCM if they all fit."""
    if any(isinstance(extent, str) for extent in kernel.extents.values()):
        return _bytes(kernel) > data_budget(device, HOSTED_RESERVE)
    return any(map(_is_external, kernel.accesses))


def _is_external(access: Access) -> bool:
    return isinstance(access.array, ArrayView) and access.array.external


def _uncopied(kernel: Kernel, tiling: DtcmTiling | None) -> list[Access]:
    """The loads and stores that go to external memory."""
    windows = tiling.windows if tiling else ()
    copied = {content.node.access for window in windows if not window.store for content in window.contents}
    loads = [access for access in kernel.reads if access not in copied]
    stores = [store.access for store in kernel.graph.stores if all(window.store != store for window in windows)]
    return list(filter(_is_external, loads + stores))


def _compute_cycles(kernel: Kernel, lanes: Lanes, distant: Sequence[Access], device: CoralDevice) -> float:
    """The core lowers LMUL to the least that holds a short vector, so a row's ragged end is counted by itself."""
    # The remainder of integers is an instruction, like their quotient.
    nodes = [replace(n, op=Op.DIV) if n.op is Op.REM and n.type.is_integer else n for n in kernel.nodes]
    is_a_chain = any(node.op in FUNCTIONS for node in nodes)  # which starts from the loads, and so hides no wait
    spilled = max(busiest_groups(kernel, lanes.axis) - REGISTERS // lanes.lmul, 0) if lanes.axis else 0
    loops = lanes.loops(kernel.graph)

    def straddles(access: Access) -> bool:
        """A stencil's neighbour starts within a row of memory, and so touches one more."""
        first = access.subscripts[0] if access.subscripts else None
        return bool(first and lanes.axis in first.axes and first.constant % LANES_PER_REGISTER)

    def cycles(part: Kernel, own: Lanes) -> float:
        passes, waits = costs.passes(part, own), defaultdict[int, float](float)
        outside = [(access, costs.external_cycles(part, own, access, device)) for access in distant]
        for access, wait in () if is_a_chain else outside:
            depth = costs.depth_of(access.axes, loops)
            waits[depth] += wait / max(passes[depth], 1)
        for access in filter(straddles, part.reads):
            waits[costs.depth_of(access.axes, loops)] += own.block if own.rows in access.axes else 1
        exposed = sum(wait for _, wait in outside) if is_a_chain else 0
        return exposed + costs.kernel_cycles(part, nodes, own, spilled, waits, INTEGER_DIVISION)

    def along_lanes(extent: int, own: Lanes = lanes) -> float:
        assert lanes.axis
        return cycles(replace(kernel, typical={**kernel.typical, lanes.axis: extent}), own)

    if lanes.axis and (end := kernel.typical[lanes.axis] % lanes.width):
        lowered = replace(lanes, lmul=1 << ((end - 1) // LANES_PER_REGISTER).bit_length())
        total = along_lanes(kernel.typical[lanes.axis] - end) + along_lanes(end, lowered) - along_lanes(0)
    else:
        total = cycles(kernel, lanes)
    arrays = len({access.array for access in kernel.accesses if access.axes})
    starts = zip(loops[1:], costs.passes(kernel, lanes)[1:], strict=False)
    entries = sum(count for axis, count in starts if isinstance(kernel.extents[axis], str))
    software = sum(costs.repeats(kernel, lanes, node.axes) * _software_cycles(node) for node in nodes)
    return total + entries * (INNER_LOOP + POINTER * arrays) + software


def _software_cycles(node: Node) -> int:
    if node.args and node.type is Type.I64:
        return LONG_PRODUCT if node.op is Op.MUL else LONG_OPERATION
    if not node.args or node.args[-1].type is not Type.F64 or node.op in (Op.SELECT, Op.NEG, Op.ABS):
        return 0
    if node.op in (Op.DIV, Op.SQRT):
        return DOUBLE_DIVISION
    return DOUBLE_FUNCTION if node.op in FUNCTIONS else DOUBLE_OPERATION


def _copy_cycles(kernel: Kernel, tiling: DtcmTiling, device: CoralDevice, written: bool) -> float:
    """The cycles that copying all tiles takes, in one direction."""
    total = 0.0
    for window in tiling.windows:
        if bool(window.store) == written:
            runs, rows = costs.runs_and_rows(tiling, window)
            if device.dma:
                each = costs.DESCRIPTOR + rows * (device.rates.dma_row + device.external_wait)
            else:
                each = costs.RUN_START + costs.core_copy_cycles(rows, device)
            total += costs.copies_of(kernel, tiling, window) * runs * each
    return total


def _points(kernel: Kernel, axes: frozenset[Axis]) -> int:
    return math.prod(kernel.typical[axis] for axis in axes)


def _bytes(kernel: Kernel) -> int:
    """However many offsets a stencil has, its array is read once."""
    total = 0
    for accesses in (kernel.reads, [store.access for store in kernel.graph.stores], kernel.states):
        moved = {(view_of(access), access.axes) for access in accesses if isinstance(access.array, ArrayView)}
        for view, axes in moved:
            elements = _points(kernel, axes)
            total += view.element_bytes * (min(elements, math.prod(view.sizes)) if view.sizes else elements)
    return total


def _operations(kernel: Kernel) -> int:
    graph = kernel.graph
    arithmetic = sum(_points(kernel, node.axes) for node in walk(graph.roots) if node.args)
    return arithmetic + sum(_points(kernel, frozenset(store.axes)) for store in graph.stores if store.combiner)
