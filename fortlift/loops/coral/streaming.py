"""Divides a kernel's work into tiles, and follows the schedule over them: copies, waits and calls."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce

from fortlift.decompose.coral.costs import depth_of
from fortlift.decompose.coral.kernel import Identifiers, name_of, view_of
from fortlift.decompose.coral.plan import CoralPlan, DtcmTiling
from fortlift.decompose.schedule import Step
from fortlift.decompose.tiles import ceil_div
from fortlift.decompose.windows import Content, Window
from fortlift.loops import ir
from fortlift.loops.ir import Address, Expr, Local, Name, Pointer, Statement, Statements, Sum
from fortlift.loops.materialize import Pause, Trip, Work
from fortlift.loops.walks import copied
from fortlift.ops import Op, Type
from fortlift.tensor.graph import Axis

_DIRECTIONS = {"in": Sum(0), "out": Sum(1)}  # as fortlift_dma.h numbers them


class Streamer:
    """The locals that place a tile are parameters of its procedure, and each step of the schedule works them out."""

    def __init__(self, plan: CoralPlan, tiling: DtcmTiling, work: Work) -> None:
        self._tiling, self._work, self._graph, self._dma = tiling, work, plan.kernel.graph, plan.choices.device.dma
        fresh = Identifiers(plan.kernel.parameters).fresh
        self.scratch = Pointer("scratch", Type.I32, 1, written=True, restrict=False)
        self._whole = {trip.axis: trip.extent for trip in (*work.parallel, *work.serial)}
        self._tile = Local("tile")
        self._origins = {axis: Local(fresh(f"{axis.name}_start")) for axis in tiling.split}
        self._counts = {axis: self._count(axis) for axis in tiling.split}
        ragged = (a for a in tiling.split if self._whole[a].terms or self._whole[a].constant % tiling.tile[a])
        self._sizes = {axis: Local(fresh(f"{axis.name}_size")) for axis in ragged}
        self._first, self._last = (Local(fresh(name), Type.BOOL) for name in ("is_first", "is_last"))
        self._buffers = {
            window: Pointer(fresh(f"{window.name}_tile"), window.type, window.element_bytes, bool(window.store))
            for window in tiling.windows
        }
        self._states = {
            carry: Pointer(fresh(f"{name_of(carry)}_kept"), carry.value.type, carry.value.type.bytes, written=True)
            for carry in (work.carries if tiling.splits_serial(self._graph) else ())
        }
        # The schedule has pointers of its own, to both of a window's buffers.
        self._homes = {
            pointer: replace(pointer, written=True, restrict=False)
            for pointer in (*self._buffers.values(), *self._states.values())
        }

    @property
    def names(self) -> list[Name]:
        """That a tile's procedure may take, besides the kernel's parameters."""
        return [*self._homes, *self._sizes.values(), *self._origins.values(), self._first, self._last]

    def _count(self, axis: Axis) -> Expr:
        whole = self._whole[axis]
        return Local(f"{axis.name}_tiles") if whole.terms else Sum(ceil_div(whole.constant, self._tiling.tile[axis]))

    def _size(self, axis: Axis) -> Sum:
        return Sum.of(self._sizes.get(axis) or self._tiling.tile[axis])

    def _tiles_along(self, axes: Iterable[Axis]) -> Sum:
        return reduce(lambda total, axis: total * self._counts[axis], axes, Sum(1))

    # One tile

    def one_tile(self) -> Work:
        work, given, places = self._work, dict(self._work.given), {}
        for window in self._buffers:
            if window.store:
                places[window.store.access] = self._in_buffer(window, window.contents[0])
            else:
                given |= {content.node: ir.Load(self._in_buffer(window, content)) for content in window.contents}
        results = [
            replace(result, place=places.get(store.access, store.access))
            for result, store in zip(work.results, self._graph.stores, strict=True)
        ]
        point = reduce(lambda outer, trip: outer * self._tiling.tile[trip.axis] + trip.counter, work.parallel, Sum())
        pause = Pause(self._first, self._last, {carry: Address(state, point) for carry, state in self._states.items()})
        pauses = [*work.pauses, pause] if self._tiling.splits_serial(self._graph) else work.pauses
        parallel, serial = (list(map(self._shortened, trips)) for trips in (work.parallel, work.serial))
        return replace(work, parallel=parallel, serial=serial, results=results, given=given, pauses=pauses)

    def _shortened(self, trip: Trip) -> Trip:
        return replace(trip, extent=self._size(trip.axis), origin=Sum.of(self._origins.get(trip.axis) or 0))

    def _in_buffer(self, window: Window, content: Content) -> Address:
        counters = {trip.axis: trip.counter for trip in (*self._work.parallel, *self._work.serial)}
        index, pitches = Sum(), self._tiling.pitches(window)[-2::-1]
        for span, offset, pitch in zip(window.spans, content.offsets, pitches, strict=True):
            index += (
                sum((Sum(move.step) * counters[move.axis] for move in span.moves), Sum(offset - span.first)) * pitch
            )
        return Address(self._buffers[window], index)

    # The schedule

    def schedule(self, tile: ir.Procedure) -> Statements:
        schedule, tiles, t = self._tiling.schedule, Local("tiles"), Local("t")

        def steps(some: Sequence[Step], base: Sum) -> Iterator[Statement]:
            for step in some:
                number, new = base + step.offset, dict[Name, Expr]()
                if actions := list(self._actions(step, tile)):
                    body = tuple(copied(each, new) for each in (ir.Let(self._tile, number), *self._place(), *actions))
                    exists = _is(number, Op.LT, tiles) if step.offset > 0 else _is(Sum(0), Op.LE, number)
                    yield from (ir.When(exists, body),) if step.offset else body

        return (
            *self._carve(),
            *(
                ir.Let(count, _integer(Op.DIV, self._whole[axis] + (size := self._tiling.tile[axis]) - 1, Sum(size)))
                for axis, count in self._counts.items()
                if isinstance(count, Local)
            ),
            ir.Let(tiles, self._tiles_along(self._tiling.split)),
            *steps(schedule.before, Sum(0)),
            ir.For(t, Sum.of(tiles), tuple(steps(schedule.each, Sum.of(t)))),
            *steps(schedule.after, Sum.of(tiles) - 1),
        )

    def _carve(self) -> Iterator[Statement]:
        tiling, offset = self._tiling, 0
        sizes = {pointer: tiling.buffers(w) * tiling.buffer_bytes(w) for w, pointer in self._buffers.items()}
        sizes |= {pointer: tiling.state_bytes(self._graph, carry) for carry, pointer in self._states.items()}
        for pointer, size in sizes.items():
            yield ir.Let(self._homes[pointer], ir.Invoke("fl_at", (self.scratch, Sum(offset)), pointer.type))
            offset += size

    def _place(self) -> Iterator[Statement]:
        """Works out the tile's place from its number. What a step does not use is dropped later."""
        split, tile = self._tiling.split, self._tile
        for depth, axis in enumerate(split):
            number = _integer(Op.DIV, tile, self._tiles_along(split[depth + 1 :])) if split[depth + 1 :] else tile
            number = _integer(Op.REM, number, self._counts[axis]) if depth else number
            origin, most = self._origins[axis], Sum(self._tiling.tile[axis])
            yield ir.Let(origin, most * number)
            if axis in self._sizes:
                yield ir.Let(self._sizes[axis], _integer(Op.MIN, self._whole[axis] - origin, most))
        stretches = self._tiles_along(axis for axis in split if axis in self._graph.serial)
        yield ir.Let(stretch := Local("stretch"), _integer(Op.REM, tile, stretches))
        yield ir.Let(self._first, _is(stretch, Op.EQ, Sum(0)))
        yield ir.Let(self._last, _is(stretch, Op.EQ, stretches - 1))

    def _actions(self, step: Step, tile: ir.Procedure) -> Iterator[Statement]:
        if not step.direction:
            passed: dict[Name, Expr] = {state: self._homes[state] for state in self._states.values()}
            passed |= {pointer: self._in_use(window) for window, pointer in self._buffers.items()}
            if self._tiling.schedule.overlaps:
                yield _call("fl_dma_start")
            yield _call(tile.name, *(passed.get(each, each) for each in tile.parameters))
        elif windows := [window for window in self._buffers if bool(window.store) == (step.direction == "out")]:
            if step.action != "wait":
                yield from map(self._copy, windows)
            if step.action != "copy":
                function = "fl_dma_mark" if step.action == "start" else "fl_dma_await"
                yield _call(function, _DIRECTIONS[step.direction], self._tile)
            elif self._dma:
                yield _call("fl_dma_finish")

    def _in_use(self, window: Window) -> Address:
        elements = self._tiling.buffer_bytes(window) // window.element_bytes
        which = _integer(Op.AND, self._tile, Sum(1)) if self._tiling.buffers(window) > 1 else 0
        return Address(self._homes[self._buffers[window]], Sum(elements) * which)

    def _copy(self, window: Window) -> Statement:
        """One call copies rows of contiguous runs. The next dimension gives the rows, and each further one a loop."""
        array, size, spans = self._work.arrays[view_of(window.in_memory)], window.element_bytes, window.spans[::-1]
        sizes = [sum(((self._size(m.axis) - 1) * m.step for m in span.moves), Sum(span.halo + 1)) for span in spans]
        run = self._tiling.whole_dimensions(window)
        outer = [dimension for dimension in range(run + 1, len(spans)) if sizes[dimension] != Sum(1)]
        walkers = {dimension: Local(f"d{dimension}") for dimension in outer[1:]}

        def end(start: Address, pitches: Sequence[Sum]) -> tuple[Expr, Expr]:
            """The address of the first row, and the bytes from row to row."""
            index = sum((pitches[dimension] * walker for dimension, walker in walkers.items()), start.index)
            return replace(start, index=index), pitches[outer[0]] * size if outer else Sum()

        corner = Sum()
        for span, pitch in zip(spans, array.pitches, strict=True):
            moved = (Sum(move.step) * self._origins[move.axis] for move in span.moves if move.axis in self._origins)
            corner += sum(moved, Sum(span.first)) * pitch
        pitches = list(map(Sum, self._tiling.pitches(window)))
        far, near = end(Address(array.pointer, corner), array.pitches), end(self._in_use(window), pitches)
        ends = (*far, *near) if window.store else (*near, *far)
        rows, length = sizes[outer[0]] if outer else Sum(1), sizes[run] * pitches[run] * size
        copy: Statement = _call("fl_dma_rows" if self._dma else "fl_copy_rows", *ends, rows, length)
        for dimension, walker in walkers.items():
            copy = ir.For(walker, sizes[dimension], (copy,))
        return self._if_due(window, copy)

    def _if_due(self, window: Window, copy: Statement) -> Statement:
        """A buffer keeps an operand until an axis that it lies along moves on, and has a result only at the end."""
        split = self._tiling.split
        if not (inner := split[depth_of(window.axes.intersection(split), split) :]):
            return copy
        is_new = _is(_integer(Op.REM, self._tile, self._tiles_along(inner)), Op.LT, Sum(self._tiling.buffers(window)))
        return ir.When(self._last if window.store else is_new, (copy,))


def _integer(op: Op, left: Expr, right: Expr) -> Expr:
    return ir.Compute(op, Type.I32, (left, right))


def _is(left: Expr, op: Op, right: Expr) -> Expr:
    return ir.Compute(op, Type.BOOL, (left, right))


def _call(function: str, *args: Expr) -> Statement:
    return ir.Perform(ir.Invoke(function, args))
