"""Explains a loop's plans for Coral."""

from collections.abc import Iterable, Mapping, Sequence

from fortlift.backend_coral.binary import Binary
from fortlift.backend_coral.hosted import HostedPart
from fortlift.decompose.coral import payoff, printer
from fortlift.decompose.coral.estimate import CoralEstimate, estimate, peaks
from fortlift.decompose.coral.kernel import ArrayView, view_of
from fortlift.decompose.coral.plan import CoralPlan
from fortlift.decompose.extents import largest_extent
from fortlift.decompose.windows import Window
from fortlift.driver.offload.coral import CoralLoop
from fortlift.explain import excerpts
from fortlift.explain.explanation import Allocation, LaunchAccount, MemoryUse, Pace, PayoffAccount, Phase, Realization
from fortlift.explain.graphs import graph_origins, has_fixed_size, has_points, users_of
from fortlift.explain.setting import Setting
from fortlift.explain.words import about, counted
from fortlift.hostcode.citations import Origins
from fortlift.tensor.graph import Array, Axis
from fortlift.tensor.text import access_text

ALTERNATIVES = {
    "Scalar code": "--no-vectorize",
    "DMA engine, one buffer": "--dma --no-double-buffer",
    "DMA engine, two buffers": "--dma",
    "High memory": "--high-memory",
}
PREMISE = f"Payoff is {payoff.PREMISE}."


def built(loops: Sequence[CoralLoop], setting: Setting) -> Realization:
    parts = [part for loop in loops for part in loop.parts]
    known = {axis: size for loop in loops for axis, size in setting.extents(loop).items()}
    code = {
        "plan": "\n\n".join("\n".join(printer.show(part.plan)) for part in parts),
        "kernel": "\n".join(excerpts.file_ending(".c", part.binary.sources) for part in parts),
        "host": excerpts.host_tables([loop.symbol for loop in loops], setting.linked.files),
    }
    extents = {axis: size for part in parts for axis, size in extents_for(part.plan, known).items()}
    fixed = [has_fixed_size(part.packed.graph, known) for part in parts]
    launches = tuple(
        launch_of(part.plan, part.binary, extents, is_fixed, _titles(part))
        for part, is_fixed in zip(parts, fixed, strict=True)
    )
    return Realization(launches, payoff_of([part.plan for part in parts], extents, all(fixed)), code)


def cycles(loop: CoralLoop, setting: Setting) -> float:
    """For one run. A graph without iterations is not launched."""
    known = setting.extents(loop)
    plans = (part.plan for part in loop.parts if has_points(part.packed.graph, known))
    return sum(estimate(plan, extents_for(plan, known)).cycles for plan in plans)


def extents_for(plan: CoralPlan, known: Mapping[Axis, int]) -> dict[Axis, int]:
    """The plan was made for typical extents, also where an axis has bounds that vary among constants."""
    typical = plan.kernel.typical.items()
    return {axis: max(known.get(axis, largest_extent(axis) or extent), 1) for axis, extent in typical}


def _titles(part: HostedPart) -> dict[Array, str]:
    """The kernel's arrays that stand for some of the user's."""
    parcels = part.packed.parcels
    return {each.view: access_text(each.window.in_memory) for each in parcels if each.window.in_memory}


def launch_of(
    plan: CoralPlan,
    binary: Binary,
    extents: Mapping[Axis, int],
    is_fixed: bool,
    titles: Mapping[Array, str],
    resident: Sequence[Allocation] = (),
) -> LaunchAccount:
    """`resident` is what a model keeps in DTCM throughout."""
    guess, lanes, graph = estimate(plan, extents), plan.lanes, plan.kernel.graph
    tiling = plan.tiling if guess.external else None
    written = dict.fromkeys(store.access.array for store in graph.stores)
    read = dict.fromkeys(access.array for access in plan.kernel.reads)
    return LaunchAccount(
        strategy="streamed" if guess.external else "resident",
        cores=1,
        tile={axis.name: tiling.tile[axis] for axis in reversed(lanes.loops(graph))} if tiling else {},
        lanes=lanes.width if lanes.axis else 1,
        lanes_along=lanes.axis.name if lanes.axis else None,
        reasons=tuple(_reasons(plan, guess)),
        inputs=tuple(f"{titles[each]}: {_travel(each, plan, guess, False)}" for each in read if each in titles),
        outputs=tuple(f"{titles[each]}: {_travel(each, plan, guess, True)}" for each in written if each in titles),
        memories=_memories(plan, binary, guess, resident),
        pace=_pace(plan, guess, is_fixed),
    )


def _reasons(plan: CoralPlan, guess: CoralEstimate) -> Iterable[str]:
    lanes, device = plan.lanes, plan.choices.device
    if lanes.axis:
        yield f"each vector takes {counted(lanes.lmul, 'register')} of the 32 (LMUL {lanes.lmul})"
    if lanes.rows:
        yield f"{lanes.block} of {lanes.rows.name} are computed at once, and share their loads"
    if guess.bytes > device.external.bytes:
        yield f"its data exceeds {device.external.name}, so the host brings it there in parts, with a launch for each"
    if not guess.external:
        yield f"at this size all of its data fits {device.dtcm.name}, so nothing is copied"
    elif not plan.tiling and plan.choices.compact:
        yield f"the core works in {device.external.name}, since the code for tiles would overfill {device.itcm.name}"
    elif not plan.tiling:
        yield f"the core works in {device.external.name}, since copying tiles to {device.dtcm.name} would save nothing"
    else:
        mover = "the DMA engine, whose timing is assumed," if device.dma else "the core"
        turns = "while the core computes" if guess.overlapped else "between steps"
        yield f"its data exceeds {device.dtcm.name}, so {mover} copies tiles {turns}"


def _windows(plan: CoralPlan, guess: CoralEstimate) -> tuple[Window, ...]:
    return plan.tiling.windows if plan.tiling and guess.external else ()


def _travel(array: Array, plan: CoralPlan, guess: CoralEstimate, written: bool) -> str:
    for window in _windows(plan, guess):
        if view_of(window.in_memory) is array and bool(window.store) == written:
            assert plan.tiling
            halo = ", the tile with its halo" if any(span.halo for span in window.spans) else ""
            return f"{' x '.join(map(str, plan.tiling.sizes(window))) or 1} {array.type.value}{halo}"
    device = plan.choices.device
    is_external = guess.external and isinstance(array, ArrayView) and array.external
    return f"{array.type.value}, where it lies in {(device.external if is_external else device.dtcm).name}"


def _memories(
    plan: CoralPlan, binary: Binary, guess: CoralEstimate, resident: Sequence[Allocation]
) -> tuple[MemoryUse, ...]:
    device, layout, graph = binary.device, binary.layout, plan.kernel.graph
    everything, data = graph_origins(graph), list(resident)
    for window in _windows(plan, guess):
        assert plan.tiling
        count = plan.tiling.buffers(window)
        name, size = f"{counted(count, 'tile')} of {window.name}", count * plan.tiling.buffer_bytes(window)
        data.append(Allocation(name, size, "out" if window.store else "in", users_of(view_of(window.in_memory), graph)))
    if not guess.external and not resident:
        data.append(Allocation("operands and results", guess.bytes, "in", everything))
    data += [Allocation("constants", layout.sections.get(".rodata", 0)), Allocation("stack", layout.stack)]
    # A host sends a loop that exceeds the memory in several launches.
    outside = min(guess.bytes, device.external.bytes) if guess.external else 0
    contents = {
        device.itcm: [Allocation("code", layout.itcm, "code", everything)],
        device.dtcm: data,
        device.external: [Allocation("operands and results", outside, "in", everything)],
    }
    return tuple(
        MemoryUse(memory.name, memory.bytes, tuple(block for block in blocks if block.bytes), memory.start)
        for memory, blocks in contents.items()
    )


def _pace(plan: CoralPlan, guess: CoralEstimate, is_fixed: bool) -> Pace:
    graph, device, roof = plan.kernel.graph, plan.choices.device, peaks(plan.choices.device)

    def users(written: bool) -> Origins:
        windows = (window for window in _windows(plan, guess) if bool(window.store) == written)
        return frozenset().union(*(users_of(view_of(window.in_memory), graph) for window in windows))

    mover = "DMA" if device.dma else "copy"
    phases = (
        Phase(f"{mover} in", "in", guess.copy_in, users(written=False)),
        Phase("compute", "compute", guess.compute, graph_origins(graph)),
        Phase(f"{mover} out", "out", guess.copy_out, users(written=True)),
    )
    return Pace(
        extents={axis.name: guess.extents[axis] for axis in reversed(plan.lanes.loops(graph))},
        is_assumed=not is_fixed,
        cycles=guess.cycles,
        limit="the copies" if guess.copy_in + guess.copy_out > guess.compute else "the core",
        steps=guess.tiles,
        phases=tuple(phase for phase in phases if phase.cycles),
        overlaps=guess.overlapped,
        operations=max(guess.operations, guess.iterations),
        compute_cycles=guess.tiles * guess.compute,
        bytes=guess.bytes,
        peak_operations=roof.operations,
        peak_bytes=roof.external_bytes if guess.external else roof.dtcm_bytes,
    )


def payoff_of(plans: Sequence[CoralPlan], extents: Mapping[Axis, int], is_fixed: bool) -> PayoffAccount:
    found = payoff.payoff(plans, extents)
    if not any(plan.lanes.axis for plan in plans):
        return PayoffAccount(False, None, found.speedup, "no: it is scalar code itself", PREMISE)
    speed = f"{about(found.speedup, 2)} times the speed of scalar code"
    launches = "its launch" if len(plans) == 1 else "its launches"
    sums = (f"{about(found.cycles)} cycles with {launches}, against {about(found.scalar_cycles)}",)
    if not found.break_even:
        return PayoffAccount(False, None, found.speedup, f"no: at that size, {speed}", PREMISE, sums)
    least = None if is_fixed else found.break_even
    text = f"from about {about(least, 2)} iterations; at the size above, {speed}" if least else f"yes: {speed}"
    return PayoffAccount(True, least, found.speedup, text, PREMISE, sums)
