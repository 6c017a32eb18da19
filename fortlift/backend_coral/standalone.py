"""A whole model as one program, in Coral's own conventions: write `input_N`, run to `mpause`, read `output_N`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fortlift.backend_coral.binary import Binary, build_binary, fitted
from fortlift.backend_coral.layout import DoesNotFit
from fortlift.backend_coral.source import encoded, functions, main, preamble
from fortlift.backend_coral.spelling import element_type
from fortlift.decompose.coral import fixed, memory
from fortlift.decompose.coral.fixed import bytes_of
from fortlift.decompose.coral.kernel import Identifiers
from fortlift.decompose.coral.memory import MemoryPlan, MemoryRegion, plan_memory
from fortlift.decompose.coral.plan import CoralChoices, CoralPlan
from fortlift.decompose.coral.search import plan_kernel
from fortlift.diagnostics import KeepOnCpu, Position
from fortlift.hostcode.names import comment
from fortlift.loops.coral.lower import lower
from fortlift.loops.ir import Procedure
from fortlift.loops.text import wrapped
from fortlift.tensor.graph import Array, Graph
from fortlift.tensor.model import Model


class NeedsHost(Exception):
    """The model must go in several launches. The text says why."""


@dataclass(frozen=True)
class ModelStep:
    name: str
    position: Position
    graph: Graph
    plan: CoralPlan
    procedures: tuple[Procedure, ...]
    arrays: Mapping[str, Array]  # behind the kernel's pointers


@dataclass(frozen=True)
class Standalone:
    symbols: Mapping[Array, str]  # of the inputs, outputs and constants
    memory: MemoryPlan
    steps: tuple[ModelStep, ...]
    binary: Binary


def build(name: str, model: Model, choices: CoralChoices) -> Standalone:
    graphs = [graph for graph in model.program.graphs if all(fixed.extents_of(graph)[axis] for axis in graph.parallel)]
    if not all(map(fixed.can_store_as_it_goes, graphs)):
        raise NeedsHost("an operation overwrites elements that it also needs")
    try:
        return fitted(partial(_attempt, name, model, graphs), choices, memory.MODEL_RESERVE)
    except DoesNotFit as overflow:
        raise NeedsHost(f"as one program, {str(overflow).replace('the program', 'it', 1)}") from None
    except KeepOnCpu as refusal:  # a launch by a host has all of DTCM for its tiles
        raise NeedsHost(f"as one program, {refusal}") from None


def _attempt(name: str, model: Model, graphs: Sequence[Graph], choices: CoralChoices, budget: int) -> Standalone:
    device = choices.device
    places = plan_memory(graphs, model.inputs + model.outputs, model.constants, budget, apart=device.dma)
    memory.verify(places)
    if (needed := places.external.bytes) > device.external.bytes:
        raise NeedsHost(f"it needs {needed} bytes of {device.external.name}, which has {device.external.bytes}")
    symbols = {array: f"input_{number}" for number, array in enumerate(model.inputs)}
    symbols |= {array: f"output_{number}" for number, array in enumerate(model.outputs)}
    used = (array for array in (*places.dtcm.loaded, *places.external.loaded) if array in model.constants)
    symbols |= {array: f"constant_{number}" for number, array in enumerate(used)}

    steps, external, fresh = [], set(places.external.arrays), Identifiers().fresh
    for number, graph in enumerate(graphs):
        kernel, arrays = fixed.bind(graph, model.program.names, external)
        plan = plan_kernel(kernel, choices, kernel.graph.axes, places.room(number))
        last = graph.stores[-1]
        label = fresh(f"compute_{last.access.array.name}")
        steps.append(ModelStep(label, last.position, graph, plan, lower(label, plan), arrays))
    scratch = [places.dtcm.top(number) + step.plan.scratch_bytes for number, step in enumerate(steps)]
    data, weights = _data(name, model, symbols, places, max([places.dtcm.top(), *scratch]))
    sources = {f"{name}.c": encoded(_code(model, symbols, places, steps, choices)), f"{name}_data.S": encoded(data)}
    sources |= {f"{name}_constants.bin": weights} if weights else {}
    return Standalone(symbols, places, tuple(steps), build_binary(name, sources, choices))


def _code(
    model: Model, symbols: Mapping[Array, str], places: MemoryPlan, steps: Sequence[ModelStep], choices: CoralChoices
) -> list[str]:
    lines = preamble(Path(model.program.position.file).name, choices, [step.plan for step in steps])
    lines += ["", "extern int8_t arena[], external_arena[];"]
    for array, name in symbols.items():
        lines.append(f"extern {'const ' if array in model.constants else ''}{element_type(array)} {name}[];")
    addresses = dict(symbols)
    for region, arena in ((places.dtcm, "arena"), (places.external, "external_arena")):
        addresses |= {slot.array: f"({element_type(slot.array)} *)({arena} + {slot.offset})" for slot in region.arena}
    lines.append("")
    calls = []
    for number, step in enumerate(steps):
        place = f"{comment(Path(step.position.file).name)}:{step.position.line}"
        lines += [f"// {place}", *functions(step.plan, step.procedures)]
        arguments = {name: addresses[array] for name, array in step.arrays.items()}
        arguments["scratch"] = f"arena + {places.dtcm.top(number)}"
        calls += wrapped(f"{step.name}(", [arguments[each.name] for each in step.procedures[-1].parameters], ");")
    return [*lines, *main(calls)]


def _data(
    name: str, model: Model, symbols: Mapping[Array, str], places: MemoryPlan, arena_bytes: int
) -> tuple[list[str], bytes]:
    """In assembly, which unlike C promises the order of the arrays, and reads weights as they are."""
    weights = bytearray()

    def define(symbol: str, size: int, content: str) -> list[str]:
        return ["  .balign 16", f"  .global {symbol}", f"  .size {symbol}, {size}", f"{symbol}:", f"  {content}"]

    def margin(size: int) -> list[str]:
        return [f"  .zero {size}  // margin"] if size else []

    def section(region: MemoryRegion, loaded: str, unloaded: str, arena: str, size: int) -> list[str]:
        lines = ["", f'  .section {loaded}, "aw", @progbits', *margin(region.before)]
        for array in region.loaded:
            content = f".zero {bytes_of(array)}"
            if array in model.constants and bytes_of(array):
                content = f'.incbin "{name}_constants.bin", {len(weights)}, {bytes_of(array)}'
                weights.extend(model.constants[array].tobytes())
            lines += [*define(symbols[array], bytes_of(array), content), *margin(region.gap)]
        lines += ["", f'  .section {unloaded}, "aw", @nobits', *define(arena, size, f".zero {size}")]
        return lines + margin(region.after)

    lines = [f"// The arrays of {name}.c, written by fortlift."]
    lines += section(places.dtcm, ".data", ".noinit", "arena", arena_bytes)
    lines += section(places.external, ".extdata", ".extbss", "external_arena", places.external.top())
    return lines, bytes(weights)
