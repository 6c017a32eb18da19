"""Writes a tiled kernel: a function for one tile, and one that follows the schedule over all of them."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from fortlift.backend_coral import body
from fortlift.backend_coral.costs import depth_of
from fortlift.backend_coral.kernel import (
    Identifiers,
    Kernel,
    Size,
    View,
    along,
    dense_pitches,
    name_of,
    parameter,
    signature,
)
from fortlift.backend_coral.plan import Plan, Tiling, Window
from fortlift.backend_coral.rewriting import restate, resumable
from fortlift.backend_coral.spelling import element_type
from fortlift.backend_coral.text import head, indented, wrapped
from fortlift.decompose.schedule import Step
from fortlift.ops import READS, Op, Type
from fortlift.tensor import index
from fortlift.tensor.graph import Access, Axis, Index, Node


def functions(name: str, plan: Plan, tiling: Tiling) -> list[str]:
    stream = _Stream(name, plan, tiling)
    tile = body.function(f"{name}_tile", stream.tile_kernel, plan.lanes, plan.choices.contract)
    return [*tile, "", *head(name, plan.kernel, ["char *scratch"]), *indented(stream.lines()), "}"]


class _Stream:
    def __init__(self, name: str, plan: Plan, tiling: Tiling) -> None:
        self._name, self._plan, self._tiling, self._kernel = name, plan, tiling, plan.kernel
        fresh = Identifiers(plan.kernel).fresh
        self._origins = {axis: fresh(f"{axis.name}_start") for axis in tiling.split}
        self._counts = {axis: fresh(f"{axis.name}_tiles") for axis in tiling.split}
        self._extents: dict[Axis, Size] = dict(tiling.tile)
        for axis in tiling.split:
            if isinstance(whole := plan.kernel.extents[axis], str) or whole % tiling.tile[axis]:
                self._extents[axis] = fresh(f"{axis.name}_size")
        self._first, self._last = fresh("is_first"), fresh("is_last")
        self._walkers = [fresh(f"d{dimension}") for dimension in range(max(w.view.rank for w in tiling.windows))]
        self._buffers = {window: self._buffer(window, fresh(f"{window.view.name}_tile")) for window in tiling.windows}
        carries = plan.kernel.graph.carries if tiling.splits_serial(plan.kernel.graph) else ()
        self._states = [self._state(fresh(f"{name_of(carry)}_kept"), carry.value.type) for carry in carries]
        self.tile_kernel = self._one_tile()

    def _buffer(self, window: Window, name: str) -> View:
        pitches = tuple(window.pitches(self._tiling.tile, self._tiling.split)[:-1])
        return replace(window.view, name=name, pitches=pitches, sizes=(), external=False)

    def _state(self, name: str, type: Type) -> View:
        sizes = [self._tiling.tile[axis] for axis in self._parallel]
        return View(name, type, len(sizes), element_bytes=4 * type.words, pitches=dense_pitches(sizes))

    @property
    def _parallel(self) -> list[Axis]:
        """Innermost first."""
        graph = self._kernel.graph
        return [axis for axis in reversed(self._plan.lanes.loops(graph)) if axis in graph.parallel]

    def _one_tile(self) -> Kernel:
        kernel, build = self._kernel, self._kernel.builder()
        local: dict[tuple[Access, bool], Access] = {}
        for window, buffer in self._buffers.items():
            for access in window.accesses:
                iotas = {atom: build.iota(atom.axis) for atom in access.atoms}
                pairs = zip(build.rewrite_access(access, iotas).subscripts, window.corner, strict=True)
                local[access, window.written] = Access(buffer, tuple(index.add(s, Index(-low)) for s, low in pairs))

        def leaf(node: Node) -> Node | None:
            if node.op is Op.IOTA and node.axis in self._origins:
                return build.apply(Op.ADD, build.iota(node.axis), parameter(build, self._origins[node.axis]))
            return build.read(local[node.access, False]) if node.op in READS and (node.access, False) in local else None

        graph = restate(build, kernel.graph, leaf)
        stores = zip(kernel.graph.stores, graph.stores, strict=True)
        graph = replace(
            graph, stores=tuple(replace(new, access=local.get((old.access, True), new.access)) for old, new in stores)
        )
        if self._tiling.splits_serial(graph):
            states = (Access(view, tuple(along(build, axis) for axis in self._parallel)) for view in self._states)
            first, last = (parameter(build, name, Type.BOOL) for name in (self._first, self._last))
            graph = resumable(build, graph, states, first, last)
        return Kernel(graph, self._extents, self._tiling.tile, build.names)

    def lines(self) -> list[str]:
        tiling, lines, offset = self._tiling, [], 0
        for window, view in self._buffers.items():
            elements, count = tiling.buffer_bytes(window) // view.element_bytes, tiling.buffers(window)
            lines.append(f"{element_type(view)} (*{view.name})[{elements}] = (void *)(scratch + {offset});")
            offset += count * tiling.buffer_bytes(window)
        for view, carry in zip(self._states, self._kernel.graph.carries, strict=False):
            lines.append(f"{element_type(view)} *{view.name} = (void *)(scratch + {offset});")
            offset += tiling.state_bytes(self._kernel.graph, carry)
        for axis, count_name in self._counts.items():
            size = tiling.tile[axis]
            lines.append(f"const int {count_name} = ({self._kernel.extents[axis]} + {size - 1}) / {size};")
        lines.append(f"const int tiles = {' * '.join(self._counts.values()) or 1};")
        if tiling.schedule.overlaps:
            lines.append("int in_tags[2], out_tags[2] = {FL_NO_TRANSFER, FL_NO_TRANSFER};")
        schedule = tiling.schedule
        loop = ["for (int t = 0; t < tiles; t++) {", *indented(self._steps(schedule.each, "t")), "}"]
        return [*lines, *self._steps(schedule.before, "0"), *loop, *self._steps(schedule.after, "tiles - 1")]

    def _steps(self, steps: Sequence[Step], base: str) -> list[str]:
        return [line for step in steps for line in self._step(step, base)]

    def _step(self, step: Step, base: str) -> list[str]:
        tile = f"{base} + {step.offset}".replace("+ -", "- ").removesuffix(" + 0")
        windows = [window for window in self._buffers if window.written == (step.direction == "out")]
        if step.action == "compute":
            title, lines = "compute", self._compute()
        elif not windows:
            return []
        elif step.action == "wait":
            return [f"fl_dma_wait({step.direction}_tags[({tile}) & 1]);"]
        else:
            title, lines = f"copy {step.direction}", [line for window in windows for line in self._copy(window)]
            if step.action == "start":
                lines.append(f"{step.direction}_tags[tile & 1] = fl_dma_tag();")
            elif self._plan.choices.device.dma:
                lines.append("fl_dma_wait(fl_dma_tag());")
        opening = f"if ({tile} < tiles) {{" if step.offset > 0 else "{"
        return [f"{opening}  // {title}", *indented([*self._coordinates(tile, lines), *lines]), "}"]

    def _coordinates(self, tile: str, users: Sequence[str]) -> list[str]:
        """Declares those of a tile's numbers that the lines use."""
        split, definitions = self._tiling.split, [("tile", tile)]
        for depth, axis in enumerate(split):
            number = "tile" + "".join(f" / {self._counts[inner]}" for inner in split[depth + 1 :])
            if depth:
                number += f" % {self._counts[axis]}"
            definitions.append((self._origins[axis], f"{number} * {self._tiling.tile[axis]}"))
            if isinstance(size := self._extents[axis], str):
                left = f"{self._kernel.extents[axis]} - {self._origins[axis]}"
                definitions.append((size, f"fl_least({left}, {self._tiling.tile[axis]})"))
        stretches = self._product(axis for axis in split if axis in self._kernel.graph.serial)
        definitions += [(self._first, f"tile % {stretches} == 0"), (self._last, f"(tile + 1) % {stretches} == 0")]
        declarations: list[str] = []
        for name, value in reversed(definitions):
            if any(re.search(rf"\b{name}\b", line) for line in (*declarations, *users)):
                declarations.insert(0, f"const int {name} = {value};")
        return declarations

    def _product(self, axes: Iterable[Axis]) -> str:
        counts = [self._counts[axis] for axis in axes]
        return f"({' * '.join(counts)})" if len(counts) > 1 else "".join(counts)

    def _in_use(self, window: Window) -> str:
        return f"{self._buffers[window].name}[{'tile & 1' if self._tiling.buffers(window) > 1 else 0}]"

    def _compute(self) -> list[str]:
        buffers = {view.name: self._in_use(window) for window, view in self._buffers.items()}
        call = wrapped(f"{self._name}_tile(", [buffers.get(name, name) for name in signature(self.tile_kernel)], ");")
        return ["fl_dma_start();", *call] if self._tiling.schedule.overlaps else call

    def _box(self, window: Window) -> tuple[list[Size], list[Size]]:
        """The sizes of a tile's window, and the subscripts of its first element."""
        sizes, corner = [], []
        for moves, low, halo in zip(window.moves, window.corner, window.halo, strict=True):
            reach = [(self._extents[axis], step) for axis, step in moves.items()]
            sizes.append(_sum([*reach, (halo + 1 - sum(moves.values()), 1)]))
            origins = [(self._origins[axis], step) for axis, step in moves.items() if axis in self._origins]
            corner.append(_sum([*origins, (low, 1)]))
        return sizes, corner

    def _copy(self, window: Window) -> list[str]:
        array, buffer = window.view, self._buffers[window]
        sizes, corner = self._box(window)
        # One call copies rows of contiguous runs. The innermost dimension beyond the run gives the rows, and each
        # further one a loop.
        run = window.whole_dimensions(self._tiling.tile, self._tiling.split)
        outer = [d for d in range(run + 1, array.rank) if sizes[d] != 1]
        walkers = [(self._walkers[d], d) for d in outer[1:]]
        rows = sizes[outer[0]] if outer else 1

        def end(name: str, view: View, start: Iterable[tuple[Size, Size]]) -> tuple[str, Size]:
            """The address of the first row, and the bytes from row to row."""
            offset = _sum([*start, *((walker, view.pitches[d]) for walker, d in walkers)])
            return f"&{name}[{offset}]", _sum([(view.pitches[outer[0]], view.element_bytes)]) if outer else 0

        far = end(array.name, array, zip(corner, array.pitches, strict=True))
        near = end(self._in_use(window), buffer, ())
        to, source = (far, near) if window.written else (near, far)
        length = _sum([(sizes[run], int(buffer.pitches[run]) * array.element_bytes)])
        mover = "fl_dma_rows" if self._plan.choices.device.dma else "fl_copy_rows"
        arguments = (*to, *source, rows, length)
        lines = wrapped(f"{mover}(", list(map(str, arguments)), ");")
        for name, d in walkers:
            lines = [f"for (int {name} = 0; {name} < {sizes[d]}; {name}++)", *indented(lines)]
        condition = self._when(window)
        return [f"if ({condition})", *indented(lines)] if condition else lines

    def _when(self, window: Window) -> str | None:
        """A buffer keeps an operand until an axis that it lies along moves on, and has a result only at the end."""
        split, axes = self._tiling.split, window.accesses[0].axes
        inner = self._product(split[depth_of(axes.intersection(split), split) :])
        if not inner:
            return None
        return self._last if window.written else f"tile % {inner} < {self._tiling.buffers(window)}"


def _sum(products: Iterable[tuple[Size, Size]]) -> Size:
    """A number if every factor is one, and otherwise C."""
    constant, terms = 0, []
    for pair in products:
        number = math.prod(each for each in pair if isinstance(each, int))
        names = [f"({each})" if " " in each else each for each in pair if isinstance(each, str)]
        if names and number:
            terms.append(" * ".join(names if number == 1 else [str(number), *names]))
        else:
            constant += number
    if not terms:
        return constant
    return " + ".join([*terms, str(constant)] if constant else terms).replace("+ -", "- ")
