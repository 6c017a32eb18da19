"""From a plan to the loops of each of its stages: where each value lies in a core's memory, and the work on a tile."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace

from fortlift.decompose.aie.plan import Packet, Plan, Stage, Traffic, has_chunks
from fortlift.decompose.tiles import round_up
from fortlift.decompose.windows import Content, Window, holding
from fortlift.diagnostics import statements_behind
from fortlift.hlaie.ir import Binding, BufferName, Period, Routine, Scale, StreamParcel
from fortlift.hostcode.names import CppNames
from fortlift.loops import ir
from fortlift.loops.aie.bodies import Drafts, optimized
from fortlift.loops.ir import Address, Local, Pointer, Statement, Sum
from fortlift.loops.materialize import Pause, Result, Trip, Work, materialize
from fortlift.loops.passes.chunking import chunk
from fortlift.loops.verify import verify
from fortlift.loops.walks import uses
from fortlift.ops import Type
from fortlift.tensor.graph import ArrayBound, Carry, Cell, Node, Program
from fortlift.tensor.text import access_text

STRUCTURES = ("tile", "buffers")  # through which the firmware gives a procedure its parameters
FIRST_STEP, FIRST_CHUNK, LAST_CHUNK = (
    Local(f"tile.{flag}", Type.BOOL) for flag in ("first_step", "first_chunk", "last_chunk")
)
MORE_CHUNKS = Local("!tile.last_chunk", Type.BOOL)


def routines(label: str, program: Program, plan: Plan) -> tuple[Routine, ...]:
    """A graph has a routine for each stage of its pipeline."""
    names = [label] if len(plan.stages) == 1 else [f"{label}_stage{n}" for n, _ in enumerate(plan.stages, 1)]
    return tuple(_Core(program, plan, stage).routine(name) for name, stage in zip(names, plan.stages, strict=True))


def scalar_bindings(scalars: Sequence[Node], fresh: Callable[[str], str]) -> dict[Node, Binding]:
    offsets = itertools.accumulate((node.type.bytes for node in scalars), initial=0)
    bindings = {}
    for node, offset in zip(scalars, offsets, strict=False):
        if isinstance(bound := node.detail, ArrayBound):
            name = f"{bound.array.name}_{'upper' if bound.upper else 'lower'}"
        else:
            name = node.access.array.name
        bindings[node] = Binding(Local(fresh(name), node.type), "scalars", offset, node.type.bytes)
    return bindings


class _Core:
    """A step's last packet in and first packet out are used where they lie. The others wait in scratch."""

    def __init__(self, program: Program, plan: Plan, stage: Stage) -> None:
        self._program, self._plan, self._stage = program, plan, stage
        self._is_last, self._fresh = stage is plan.stages[-1], CppNames(STRUCTURES).fresh
        self._sizes = {axis: Local(f"tile.size[{number}]") for number, axis in enumerate(plan.axes)}
        self._origins = {axis: Local(f"tile.origin[{number}]") for number, axis in enumerate(plan.axes)}
        self._counters = {axis: Local(axis.name) for axis in plan.axes}
        self._scratch = 0
        self._states: list[Binding] = []
        self._given: dict[Node, ir.Expr] = {}
        self._results: list[Result] = []
        self._opening: list[Statement] = []
        self._closing: list[Statement] = []

        receives, sends = stage.receives, stage.sends
        self._takes = [self._parcel(receives, packet, "tile") for packet in receives.per_tile]
        if not plan.product:  # whose panels go to its multiplier
            *earlier, last = receives.per_step
            self._takes += [self._parcel(receives, packet, "step") for packet in earlier]
            self._takes.append(self._parcel(receives, last, "step", "in"))
        self._gives = [self._parcel(sends, packet, "step", "out") for packet in sends.per_step[:1]]
        self._gives += [self._parcel(sends, packet, "step") for packet in sends.per_step[1:]]
        # A product's results take the place of its sums.
        self._gives += [self._parcel(sends, p, "tile", "out" if plan.product else "scratch") for p in sends.per_tile]
        self._gives += [self._parcel(sends, packet, "launch") for packet in sends.per_launch]

    def routine(self, name: str) -> Routine:
        plan, stage = self._plan, self._stage
        scalars = scalar_bindings(plan.scalars, self._fresh)
        self._given |= {node: binding.parameter for node, binding in scalars.items()}
        fast = stage.cut.fast and replace(stage.cut.fast, in_flight=plan.in_flight(stage))
        work = replace(self._work(), care=fast.care if fast else {})
        drafts = self._drafts() if fast else Drafts()
        loops = optimized(materialize(work), self._counters[plan.along.lane], plan.lanes, fast, drafts)
        body = (*self._opening, *loops, *self._closing)

        used = uses(body)
        keeps = tuple(binding for binding in (*scalars.values(), *self._states) if binding.parameter in used)
        bound = [*(window for parcel in self._takes + self._gives for window in parcel.windows), *keeps]
        facts = (*self._sizes.values(), *self._origins.values(), FIRST_STEP, FIRST_CHUNK, LAST_CHUNK, MORE_CHUNKS)
        procedure = ir.Procedure(name, (*(each.parameter for each in bound), *filter(used.get, facts)), body)
        verify(procedure)
        scale = None
        if product := plan.product:
            factor = scalars[product.factor].offset if product.factor else None
            origins = statements_behind(*(node.position for node in product.arithmetic))
            scale = Scale(product.constant, factor, product.scaled, origins)
        return Routine(
            procedure,
            self._program.position,
            tile=tuple(map(plan.size, plan.axes)),
            parallel=len(plan.parallel),
            lanes=plan.lanes,
            takes=tuple(self._takes),
            gives=tuple(self._gives),
            keeps=keeps,
            stack_bytes=stage.cut.stack_bytes,
            scratch_bytes=stage.scratch_bytes,
            scale=scale,
        )

    def _work(self) -> Work:
        """The loops are rows, then lanes, then the serial chunk. Any other axis has just the tile's one iteration."""
        plan, graph = self._plan, self._plan.graph
        looped = (*plan.along.axes, *graph.serial[-1:])
        trips = {}
        for axis, counter in self._counters.items():
            extent = Sum.of(self._sizes[axis] if axis in looped else 1)
            trips[axis] = Trip(axis, counter, extent, Sum.of(self._origins[axis]), plan.size(axis))
        parallel, serial = ([trips[axis] for axis in axes] for axes in (plan.parallel[::-1], graph.serial))
        work = Work(parallel, serial, self._results, given=self._given, names=self._program.names)
        if plan.product:
            (sums,) = (result.place for result in self._results if isinstance(result.place, Address))
            return replace(work, serial=(), summed={plan.product.carry: sums})
        if not self._is_last:  # it skips nothing, since the last stage must at least be told what to skip
            return work
        pauses = []
        if has_chunks(graph, plan.tiling):
            pauses.append(Pause(FIRST_CHUNK, LAST_CHUNK, {carry: self._state(carry) for carry in graph.carries}))
        return replace(work, carries=graph.carries, pauses=pauses, live=graph.live)

    # Memory

    def _reserve(self, size: int) -> int:
        start, self._scratch = self._scratch, self._scratch + size
        return start

    def _parcel(self, traffic: Traffic, packet: Packet, every: Period, buffer: BufferName = "scratch") -> StreamParcel:
        is_result, size = traffic is self._stage.sends, round_up(packet.bytes, self._plan.device.vector_bytes)
        held = self._reserve(size) if buffer == "scratch" else None
        offsets = itertools.accumulate((window.bytes for window in packet.windows), initial=held or 0)
        bindings = []
        for window, offset in zip(packet.windows, offsets, strict=False):
            pointer, access = self._pointer(window, offset, is_result), window.in_memory
            (self._write if is_result else self._read)(window, pointer, every)
            note = access_text(access) if access and access.subscripts else ""
            bindings.append(Binding(pointer, buffer, offset, window.bytes, note))
        return StreamParcel(every, max(packet.bytes, min(size, traffic.bytes)), held, tuple(bindings))

    def _pointer(self, window: Window, offset: int, written: bool) -> Pointer:
        plan, node = self._plan, window.contents[0].node
        name = window.name if window.in_memory else self._program.names.get(node, window.name)
        return Pointer(
            self._fresh(f"{name}_out" if written else name),
            window.type,
            window.element_bytes,
            written,
            restrict=not window.transposed,  # the library moves such a window about through a pointer of its own
            aligned=offset % plan.device.alignment(window.element_bytes) == 0 and not plan.has_odd_rows,
        )

    def _state(self, carry: Carry) -> Address:
        """Where the carried value of each parallel iteration waits for the next chunk."""
        assert isinstance(carry.value.detail, Cell)
        plan, type = self._plan, carry.value.type
        window = holding(carry.value, f"{carry.value.detail.name}_kept", plan.parallel[::-1]).sized(plan.tiling.tile)
        pointer = Pointer(self._fresh(window.name), type, type.bytes, written=True, aligned=True)
        self._states.append(Binding(pointer, "scratch", self._reserve(window.bytes), window.bytes))
        return self._address(window, pointer, window.contents[0])

    def _drafts(self) -> Drafts:
        places, copies = {}, list[Statement]()
        for state in tuple(self._states):
            kept = state.parameter
            assert isinstance(kept, Pointer)
            places[kept] = draft = replace(kept, name=self._fresh(f"{kept.name}_draft"))
            self._states.append(Binding(draft, "scratch", self._reserve(state.bytes), state.bytes))
            counter, count = Local("place"), state.bytes // kept.element_bytes
            copy = ir.Save(Address(kept, Sum.of(counter)), ir.Load(Address(draft, Sum.of(counter))))
            copies += chunk((ir.For(counter, Sum(count), (copy,), count),), counter, self._plan.lanes)
        return Drafts(places, (ir.When(MORE_CHUNKS, tuple(copies)),))

    # Windows

    def _read(self, window: Window, pointer: Pointer, every: Period) -> None:
        self._given |= {content.node: ir.Load(self._address(window, pointer, content)) for content in window.contents}
        if window.transposed:
            self._opening += _once_a_tile([_transposition(window, pointer)], every, FIRST_CHUNK)

    def _write(self, window: Window, pointer: Pointer, every: Period) -> None:
        (content,), store, graph = window.contents, window.store, self._plan.graph
        place = self._address(window, pointer, content)
        if not store:
            self._results.append(Result(content.node, place, not content.node.axes.isdisjoint(graph.serial)))
            return
        # A core's share of a whole reduction grows from step to step. Any other is sent after each.
        fresh: Local | bool = FIRST_STEP if every == "launch" else True
        result = Result(content.node, place, graph.is_in_loop(store), store.position)
        self._results.append(replace(result, combiner=store.combiner, fresh=fresh) if store.combiner else result)
        if window.spans:
            parts = (
                ir.Invoke("core::backwards" if span.mirrored else "core::forwards", (size, Sum(span.size)))
                for span in window.spans
                for size in [self._sizes[span.axis]]
            )
            calls = [_transposition(window, pointer)] if window.transposed else []
            calls.append(ir.Perform(ir.Invoke("core::make_dense", (pointer, *parts))))
            self._closing += _once_a_tile(calls, every, LAST_CHUNK)

    def _address(self, window: Window, pointer: Pointer, content: Content) -> Address:
        plan, index, pitch = self._plan, Sum(), 1
        spans = list(zip(window.spans, content.offsets, strict=True))
        if window.transposed:
            *spans, (lane, _), (run, _) = spans
            counters = self._counters[lane.axis], self._counters[run.axis]
            index, pitch = Sum.of(ir.Invoke("core::across", (*counters, Sum(run.size)))), lane.size * run.size
        for span, offset in reversed(spans):
            place = Sum.of(self._counters[span.axis]) + (offset - span.first)
            index += (Sum(span.reach(plan.tiling.tile) - 1) - place if span.mirrored else place) * pitch
            pitch *= span.size
        return Address(pointer, index, Sum(1) if window.transposed else None)


def _transposition(window: Window, pointer: Pointer) -> Statement:
    pitch = window.spans[-1].size
    rows = window.bytes // window.element_bytes // pitch
    return ir.Perform(ir.Invoke("core::transpose_blocks", (pointer, Sum(rows), Sum(pitch))))


def _once_a_tile(calls: list[Statement], every: Period, chunk: Local) -> list[Statement]:
    """A window that stays for all of a tile's chunks is rearranged in only one of them."""
    return [ir.When(chunk, tuple(calls))] if every == "tile" else calls
