"""A loop that a host drives: one program for each graph, which finds its sizes and windows in a `request`."""

from dataclasses import dataclass, replace
from functools import partial

from fortlift.backend_coral.binary import Binary, build_binary, fitted
from fortlift.backend_coral.layout import DoesNotFit
from fortlift.backend_coral.source import encoded, functions, main, preamble
from fortlift.backend_coral.spelling import element_type, scalar_type
from fortlift.decompose.coral import packed, split
from fortlift.decompose.coral.kernel import FIRST, LAST, needs_two_passes
from fortlift.decompose.coral.memory import HOSTED_RESERVE
from fortlift.decompose.coral.packed import Packed
from fortlift.decompose.coral.plan import CoralChoices, CoralPlan
from fortlift.decompose.coral.search import plan_kernel
from fortlift.decompose.remedies import SPLIT_THE_LOOP
from fortlift.devices import CORAL
from fortlift.diagnostics import KeepOnCpu
from fortlift.loops.coral.lower import lower
from fortlift.loops.ir import Procedure
from fortlift.loops.text import indented, wrapped
from fortlift.ops import Type
from fortlift.tensor.graph import Graph, Program
from fortlift.tensor.passes.editing import with_pieces
from fortlift.tensor.rounds import in_rounds

MOST_SPLITS = 6  # so up to 64 programs for one graph


@dataclass(frozen=True)
class HostedPart:
    packed: Packed
    plan: CoralPlan
    procedures: tuple[Procedure, ...]
    binary: Binary


def build(name: str, program: Program, choices: CoralChoices) -> tuple[Program, tuple[HostedPart, ...]]:
    """A graph whose code overfills ITCM is split, so the program may gain graphs and temporaries."""
    parts: list[HostedPart] = []

    def add(graph: Graph, splits: int) -> None:
        if needs_two_passes(graph):
            pieces = split.finals_first(graph)
        else:
            try:
                bound = packed.bind(graph, program.names, choices)
                attempt = partial(_attempt, f"{name}_{len(parts) + 1}", str(program.position), bound)
                parts.append(fitted(attempt, choices, HOSTED_RESERVE))
                return
            except DoesNotFit as overflow:
                halves = split.halves(graph) if splits < MOST_SPLITS else None
                if not halves and not program.passes and (rounds := in_rounds(graph)):
                    for piece in rounds:
                        add(piece, 0)
                    return
                if not halves:
                    larger = (
                        "use --high-memory for a core that has it, or " if choices.device.itcm == CORAL.itcm else ""
                    )
                    raise KeepOnCpu(f"{overflow}; {larger}{SPLIT_THE_LOOP}") from None
                pieces = halves
        for piece in pieces:
            add(piece, splits + 1)

    for graph in program.graphs:
        add(graph, 0)
    return with_pieces(program, (part.packed.graph for part in parts)), tuple(parts)


def _attempt(name: str, title: str, bound: Packed, choices: CoralChoices, budget: int) -> HostedPart:
    """Only the ELF shows whether a plan fits. The host has the kernel `compute` if all its windows are in DTCM."""
    plan = plan_kernel(bound.kernel, choices, filter(None, [bound.lane]), budget)
    resident = lower("compute", replace(plan, tiling=None))
    streamed = lower("stream", plan) if plan.tiling else ()
    source = [*preamble(title, choices, [plan]), "", *_request(bound), ""]
    source.append(_workspace("workspace", budget, ".noinit"))
    source.append(_workspace("external_workspace", choices.device.external.bytes, ".extbss"))
    source += ["", *functions(replace(plan, tiling=None), resident)]
    calls = _call(resident[-1], bound)
    if streamed:
        source += functions(plan, streamed)
        calls = ["if (request.flags.resident)", *indented(calls), "else", *indented(_call(streamed[-1], bound))]
    binary = build_binary(name, {f"{name}.c": encoded([*source, *main(calls)])}, choices)
    return HostedPart(bound, plan, resident + streamed, binary)


def _call(procedure: Procedure, bound: Packed) -> list[str]:
    places = {"scratch": "workspace", FIRST: "request.flags.first", LAST: "request.flags.last"}
    for number, (axis, start) in enumerate(bound.starts.items()):
        places[start] = f"request.axes[{number}].start"
        places[str(bound.kernel.extents[axis])] = f"request.axes[{number}].extent"
    arguments = [places.get(each.name, f"request.{each.name}") for each in procedure.parameters]
    return wrapped(f"{procedure.name}(", arguments, ");")


def _workspace(name: str, size: int, section: str) -> str:
    return f'int8_t {name}[{size}] __attribute__((section("{section}"), aligned(16)));'


def _request(bound: Packed) -> list[str]:
    """The request's members, in the order that runtime/fortlift_coral.h gives."""
    members = [
        f"{scalar_type(Type.I32 if n.type is Type.BOOL else n.type)} {name};" for n, name in bound.scalars.items()
    ]
    members += ["struct fl_flags flags;", f"struct fl_range axes[{len(bound.starts)}];"]
    for view in (parcel.view for parcel in bound.parcels):
        members += [f"{element_type(view)} *{view.name};", *(f"int32_t {pitch};" for pitch in view.pitches[1:])]
    return [
        "// The host fills this in before each launch.",
        "struct {",
        *indented(members),
        '} request __attribute__((section(".data")));',
    ]
