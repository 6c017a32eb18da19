"""Explains a loop's plans for the AIE array."""

from collections.abc import Mapping, Sequence

from fortlift.decompose import plan as planned
from fortlift.decompose.cuts import Operations, code_bytes
from fortlift.decompose.estimate import Estimate, estimate, typical_extents
from fortlift.decompose.packets import is_direct
from fortlift.decompose.payoff import payoff
from fortlift.decompose.plan import PARAMETER_WORDS, RESERVED_BYTES, Plan, Traffic, Window
from fortlift.decompose.product import LIBRARY_CODE_BYTES, TYPICAL_POINTS
from fortlift.decompose.search import Decomposition
from fortlift.devices import KIB, LAPTOP_CPU
from fortlift.driver.offload.aie import COSTS, AieOffloader, Member
from fortlift.driver.offload.base import Loop
from fortlift.explain import excerpts
from fortlift.explain.explanation import Block, Built, Launch, MemoryUse, Mesh, Pace, Payoff, Phase, Stage
from fortlift.explain.graphs import has_fixed_size, operation_count, origins, users_of
from fortlift.explain.words import about, counted
from fortlift.hlaie import printer
from fortlift.hlaie.ir import Design
from fortlift.hlaie.lower import lower
from fortlift.hostcode.citations import Origins
from fortlift.tensor.graph import Program
from fortlift.tensor.model import element_size
from fortlift.tensor.text import access_text

ALTERNATIVES = {
    "Split the iterations": "--strategy iterations",
    "Split the operations": "--strategy operations",
    "Split both": "--strategy mixed",
    "One buffer": "--no-double-buffer",
}
PREMISE = (
    f"Payoff is against an assumed laptop CPU ({LAPTOP_CPU.cores} cores, {LAPTOP_CPU.hertz / 1e9:g} GHz, "
    f"{LAPTOP_CPU.bytes_per_second / 1e9:g} GB/s), with the data already on the device."
)
MATRIX_OPERATIONS = 256  # in a cycle of one core: 128 multiply-adds of bfloat16


def built(offloader: AieOffloader, loop: Loop[Decomposition], files: Mapping[str, bytes]) -> Built:
    designs = [lower(name, [member]) for name, member in offloader.members(loop)]
    plans = [design.routines[0][0].plan for design in designs]
    kernels = excerpts.file_ending("_kernels.cc", files)
    routines = (routine for design in designs for (routine,) in design.routines)
    functions = [excerpts.kernel_function(routine.name, kernels) for routine in routines]
    functions += [excerpts.kernel_function(f"{each.name}_step", kernels) for each in designs if each.wiring.panels]
    code = {
        "hlaie": "\n\n".join(map(printer.show, designs)),
        "kernel": "\n\n".join(functions),
        "host": excerpts.host_tables(offloader.symbol(loop), excerpts.file_ending("_host.cc", files)),
    }
    sharing = [_sharing(loop.program, offloader.designs[design.name]) for design in designs]
    return Built(tuple(map(_launch, plans, designs, sharing)), _payoff(plans), code)


def _launch(plan: Plan, design: Design, sharing: Sequence[str]) -> Launch:
    wiring, (first, *_), (*_, last) = plan.wiring, plan.stages, plan.stages
    stages = tuple(_stage(plan, stage) for stage in plan.stages)
    fullest, pace = max(plan.stages, key=plan.memory_bytes), _pace(plan, stages)
    return Launch(
        strategy=plan.strategy,
        cores=wiring.replicas * wiring.stages,
        tile={axis.name: plan.size(axis) for axis in plan.axes},
        lanes=plan.lanes,
        lanes_along=plan.tiling.lane.name if plan.lanes > 1 else None,
        reasons=(*_code_limit(plan), _division(plan), _streams(plan), *[_buffering(plan)] * (pace.steps > 1), *sharing),
        inputs=tuple(_window(window, plan) for window in _windows(first.receives)),
        outputs=tuple(_window(window, plan) for window in _windows(last.sends)),
        memories=(_memory(plan, fullest), _program_memory(plan, stages)),
        pace=pace,
        mesh=Mesh(design, stages),
    )


def _stage(plan: Plan, stage: planned.Stage) -> Stage:
    graph, is_last = plan.graph, stage is plan.stages[-1]
    nodes = [*stage.cut.nodes, *(carry.next for carry in graph.carries if plan.product)]
    working = [node for node in nodes if node.args]
    labels = [node.op.label for node in working]
    labels += [store.combiner.label for store in graph.stores if store.combiner and is_last]
    return Stage(("mmul",) if plan.product else tuple(labels), origins(working, graph.stores if is_last else ()))


def _code_limit(plan: Plan) -> list[str]:
    limit = plan.wiring.device.program_bytes
    if plan.wiring.stages == 1 or len(Operations(plan.graph, COSTS, limit).cut(1)) == 1:
        return []
    return [f"by an estimate, all its code would fill over half of one core's {limit // KIB} KiB, which is unsafe"]


def _division(plan: Plan) -> str:
    wiring, stages = plan.wiring, plan.wiring.stages
    if wiring.panels:
        sums = " x ".join(map(str, plan.tile[:2]))
        return f"a matrix product in {wiring.panels.precision}: each core keeps {sums} sums through all of the terms"
    if stages == 1:
        return (
            "one core does all the work" if wiring.replicas == 1 else "each core does all the operations, on its tiles"
        )
    pipelines = "one pipeline" if wiring.replicas == 1 else f"each of {wiring.replicas} pipelines"
    return f"in {pipelines}, {stages} cores share the operations, and pass values through the memory of neighbours"


def _streams(plan: Plan) -> str:
    if plan.product:
        return "a core has two ports in: its column shares one operand on the first, and its row the other"
    receives, device = plan.stages[0].receives, plan.wiring.device
    windows = [window for packet in receives.per_step for window in packet.windows]
    if len(windows) < 2:
        return f"a step needs {'one window' if windows else 'no array'}, so one of a core's two ports in is enough"
    packets = "in one packet" if len(receives.per_step) == 1 else f"as {len(receives.per_step)} packets"
    ports = f"a core has only {device.core.channels} ports in, and a memory tile only {device.memory.channels} out"
    return f"{len(windows)} windows share one stream, {packets}: {ports}"


def _buffering(plan: Plan) -> str:
    if _overlaps(plan):
        return "the next tile travels while a core computes"
    return (
        "a core waits for each copy" if plan.traits.buffers > 1 else "with one buffer, copies and computing take turns"
    )


def _sharing(program: Program, members: Sequence[Member]) -> list[str]:
    others = {each.position for _, each, _ in members} - {program.position}
    milliseconds = 1e3 * (rates := members[0][2].wiring.device.rates).reconfiguration / rates.hertz
    saving = f"since loading another takes {milliseconds:.1f} ms"
    return [f"it shares its design with {counted(len(others), 'other loop')}, {saving}"] * bool(others)


def _overlaps(plan: Plan) -> bool:
    return plan.traits.buffers > 1 and plan.traits.asynchronous


def _windows(traffic: Traffic) -> list[Window]:
    """In the order of the text."""
    windows = (window for packet in traffic.packets for window in packet.windows)
    return sorted(windows, key=lambda window: window.values[0][0].number)


def _window(window: Window, plan: Plan) -> str:
    access, spans, is_bf16 = window.in_memory, window.spans[::-1], plan.is_rounded(window)
    sizes = " x ".join(str(plan.size(span.axis) + span.halo) for span in spans) or "1"
    notes = [f"{sizes} {'bf16' if is_bf16 else window.type.value}"]
    if any(span.halo for span in spans):
        notes.append("the tile with its halo")
    if window.transposed:
        notes.append("transposed on the core")
    if window.store and window.store.combiner:
        notes.append("as each core's share, which the host combines")
    elif is_bf16 or (access and element_size(access.array) != 4 * window.type.words):
        notes.append("converted by the host")
    elif not is_direct(window):
        notes.append("staged by the host, since DMA cannot describe it")
    others = f" and {counted(len(window.values) - 1, 'neighbour')}" * (len(window.values) > 1)
    return f"{access_text(access) if access else window.name}{others}: {', '.join(notes)}"


def _users(traffic: Traffic, plan: Plan) -> Origins:
    accesses = (window.in_memory for window in _windows(traffic))
    return frozenset().union(*(users_of(access.array, plan.graph) for access in accesses if access))


def _memory(plan: Plan, stage: planned.Stage) -> MemoryUse:
    buffers_in, buffers_out = plan.buffers
    blocks = (
        Block(
            f"{counted(buffers_in, 'buffer')} in",
            4 * buffers_in * stage.receives.words,
            "in",
            _users(stage.receives, plan),
        ),
        Block(
            f"{counted(buffers_out, 'buffer')} out",
            4 * buffers_out * stage.sends.words,
            "out",
            _users(stage.sends, plan),
        ),
        Block("scratch", 4 * stage.scratch_words),
        Block("stack", stage.cut.stack_bytes),
        Block("parameters, tables", 4 * PARAMETER_WORDS + RESERVED_BYTES),
    )
    name = "each core" if len(plan.stages) == 1 else "the fullest core"
    return MemoryUse(name, plan.wiring.device.core.memory_bytes, tuple(block for block in blocks if block.bytes))


def _program_memory(plan: Plan, stages: Sequence[Stage]) -> MemoryUse:
    """The planner keeps half of it free, in case the estimate is low."""
    sizes = [code_bytes([stage.cut], COSTS) + LIBRARY_CODE_BYTES * bool(plan.product) for stage in plan.stages]
    code = Block("code, by an estimate", max(sizes), "code", stages[sizes.index(max(sizes))].origins)
    return MemoryUse("its program memory", plan.wiring.device.program_bytes, (code,), is_estimated=True)


def _limit(plan: Plan, guess: Estimate) -> str:
    return guess.limit if _overlaps(plan) or guess.steps == 1 else "the waits for its copies"


def _pace(plan: Plan, stages: Sequence[Stage]) -> Pace:
    graph, device = plan.graph, plan.wiring.device
    is_cubic = (len(graph.parallel), len(graph.serial)) == (2, 1)  # as a product is, whichever plan it has
    extents = typical_extents(graph, TYPICAL_POINTS) if is_cubic else typical_extents(graph)
    guess = estimate(plan, extents)
    inward, outward = _copy_cycles(plan, guess)
    names = ["compute"] if len(stages) == 1 else [f"stage {number}" for number in range(1, len(stages) + 1)]
    computing = zip(names, guess.stage_cycles, stages, strict=True)
    phases = (
        Phase("DMA in", "in", inward, _users(plan.stages[0].receives, plan)),
        *(Phase(name, "compute", cycles, stage.origins) for name, cycles, stage in computing),
        Phase("DMA out", "out", outward, _users(plan.stages[-1].sends, plan)),
    )
    return Pace(
        extents={axis.name: extents[axis] for axis in plan.axes},
        is_assumed=not has_fixed_size(graph),
        cycles=guess.cycles,
        limit=_limit(plan, guess),
        steps=guess.steps,
        phases=phases,
        overlaps=_overlaps(plan),
        operations=operation_count(graph, extents),
        compute_cycles=guess.cores,
        bytes=4 * max(guess.inward.words, guess.outward.words),
        peak_operations=device.cores * (MATRIX_OPERATIONS if plan.product else device.lanes),
        peak_bytes=4 * device.rates.dram_words,
    )


def _copy_cycles(plan: Plan, guess: Estimate) -> tuple[float, float]:
    """For a step, in and out. Waiting for the shims to start a task counts as copying."""
    inward, outward = guess.inward.cycles, guess.outward.cycles
    if _overlaps(plan):
        return max(inward, guess.tasks) / guess.steps, outward / guess.steps
    waiting = max(0.0, guess.cycles - inward - outward - guess.steps * sum(guess.stage_cycles)) / 2
    return (inward + waiting) / guess.steps, (outward + waiting) / guess.steps


def _payoff(plans: Sequence[Plan]) -> Payoff:
    found, rates = payoff(plans), plans[0].wiring.device.rates
    speed = f"{about(found.speedup, 3 if 0.9 < found.speedup < 1.1 else 2)} times the CPU's speed"
    is_fixed = all(has_fixed_size(plan.graph) for plan in plans)
    if found.break_even:
        text = f"yes: {speed}" if is_fixed else f"from about {about(found.break_even, 2)} iterations, and up to {speed}"
        return Payoff(True, None if is_fixed else found.break_even, found.speedup, text, PREMISE)
    largest = ((plan, estimate(plan, typical_extents(plan.graph, 2**30))) for plan in plans)
    slowest, guess = max(largest, key=lambda pair: pair[1].cycles)
    if guess.cycles < rates.launch:
        cause = f"starting it takes {1e6 * rates.launch / rates.hertz:.0f} us, longer than its work"
    else:
        cause = f"it is limited by {_limit(slowest, guess)}"
    return Payoff(False, None, found.speedup, f"no{', at any size' * (not is_fixed)}: {speed}; {cause}", PREMISE)
