"""Two nested loops that walk memory as one become one, which fills longer vectors. Every size must be a number."""

import math
from dataclasses import replace
from functools import cache
from itertools import pairwise

from fortlift.decompose.coral.kernel import ArrayView, Kernel, dense_pitches, steps, view_of
from fortlift.ops import Op
from fortlift.tensor import index
from fortlift.tensor.graph import Access, Axis, Index, walk
from fortlift.tensor.passes.editing import builder_on, moved
from fortlift.tensor.rewrite import rewrite


def collapsed(kernel: Kernel) -> Kernel:
    graph = kernel.graph
    for axes in (graph.parallel, graph.serial):
        for outer, inner in pairwise(axes):
            if joined := _joined(kernel, outer, inner):
                return collapsed(joined)
    return kernel


def _joined(kernel: Kernel, outer: Axis, inner: Axis) -> Kernel | None:
    graph, build, pair = kernel.graph, builder_on(kernel.graph, kernel.names), {outer, inner}
    values = walk([*graph.roots, *(store.guard for store in graph.stores)])
    if any(node.op is Op.IOTA and node.axis in pair for node in values):
        return None

    @cache
    def merged_view(view: ArrayView, low: int, high: int) -> ArrayView:
        sizes = (*view.sizes[:low], math.prod(view.sizes[low : high + 1]), *view.sizes[high + 1 :])
        return replace(view, rank=len(sizes), sizes=sizes, pitches=dense_pitches(sizes))

    def merged(access: Access) -> Access | None:
        """The access gets one dimension for all those from the first to the last that the pair moves in."""
        view, moving = view_of(access), [d for d, each in enumerate(access.subscripts) if each.axes & pair]
        low, high = moving[0], moving[-1]
        total = Index()
        for subscript, pitch in zip(access.subscripts[low : high + 1], dense_pitches(view.sizes[low:]), strict=False):
            total = index.add(total, index.multiply(subscript, Index(pitch)))
        moves = steps(total)
        if moves is None or moves.get(outer, 0) != moves.get(inner, 0) * kernel.typical[inner]:
            return None
        subscripts = (*access.subscripts[:low], total, *access.subscripts[high + 1 :])
        return Access(merged_view(view, low, high), subscripts)

    if not all(merged(access) for access in kernel.accesses if access.axes & pair):
        return None

    graph = rewrite(build, graph, {}, lambda access: (access.axes & pair and merged(access)) or access)
    parallel, serial = (tuple(axis for axis in axes if axis is not outer) for axes in (graph.parallel, graph.serial))
    extents = {axis: kernel.typical[axis] for axis in parallel + serial}
    extents[inner] *= kernel.typical[outer]
    return Kernel(moved(build, graph, {outer: Index()}, parallel, serial), extents, extents, build.names)
