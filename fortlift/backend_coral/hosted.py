"""A loop that a host drives: one program for each graph, which finds its sizes and windows in a `request`."""

from dataclasses import dataclass, replace
from functools import partial

from fortlift.backend_coral import packed, split
from fortlift.backend_coral.binary import Binary, build_binary, fitted
from fortlift.backend_coral.kernel import needs_two_passes, signature
from fortlift.backend_coral.layout import DoesNotFit
from fortlift.backend_coral.packed import FLAGS, Packed
from fortlift.backend_coral.plan import Choices, Plan
from fortlift.backend_coral.source import functions, plan_kernel, preamble
from fortlift.backend_coral.spelling import element_type, scalar_type
from fortlift.backend_coral.text import encoded, indented, wrapped
from fortlift.decompose.remedies import SPLIT_THE_LOOP
from fortlift.devices import CORAL
from fortlift.diagnostics import KeepOnCpu
from fortlift.ops import Type
from fortlift.tensor.graph import Graph, Program

RESERVE = 1024  # bytes of DTCM, for the request too
MOST_SPLITS = 6  # so up to 64 programs for one graph


@dataclass(frozen=True)
class Part:
    packed: Packed
    plan: Plan
    binary: Binary


def build(name: str, program: Program, choices: Choices) -> tuple[Program, tuple[Part, ...]]:
    """A graph whose code overfills ITCM is split, so the program may gain graphs and temporaries."""
    parts: list[Part] = []

    def add(graph: Graph, splits: int) -> None:
        if needs_two_passes(graph):
            pieces = split.finals_first(graph)
        else:
            try:
                bound = packed.bind(graph, program.names, choices)
                attempt = partial(_attempt, f"{name}_{len(parts) + 1}", str(program.position), bound)
                parts.append(fitted(attempt, choices, RESERVE))
                return
            except DoesNotFit as overflow:
                if splits == MOST_SPLITS or not (halves := split.halves(graph)):
                    is_small = choices.device.itcm == CORAL.itcm
                    remedy = "use --high-memory for a core that has it, or " * is_small + SPLIT_THE_LOOP
                    raise KeepOnCpu(f"{overflow}; {remedy}") from None
                pieces = halves
        for piece in pieces:
            add(piece, splits + 1)

    for graph in program.graphs:
        add(graph, 0)
    graphs = tuple(part.packed.graph for part in parts)
    stored = (store.access.array for graph in graphs for store in graph.stores)
    temporaries = dict.fromkeys([*program.temporaries, *(array for array in stored if array not in program.arguments)])
    return replace(program, graphs=graphs, temporaries=tuple(temporaries)), tuple(parts)


def _attempt(name: str, title: str, bound: Packed, choices: Choices, budget: int) -> Part:
    plan = plan_kernel(bound.kernel, choices, filter(None, [bound.lane]), budget)
    arguments = [f"request.{name}" for name in signature(plan.kernel)]
    lines = [*preamble(title, choices, [plan]), "", *_request(bound), ""]
    lines.append(_workspace("workspace", budget, ".noinit"))
    lines.append(_workspace("external_workspace", choices.device.external.bytes, ".extbss"))
    lines += ["", *functions("compute", replace(plan, tiling=None))]
    calls = wrapped("compute(", arguments, ");")
    if plan.tiling:
        lines += ["", *functions("stream", plan)]
        streamed = wrapped("stream(", [*arguments, "workspace"], ");")
        calls = ["if (request.resident)", *indented(calls), "else", *indented(streamed)]
    lines += ["", "int main(void) {", *indented([*calls, "return 0;"]), "}"]
    return Part(bound, plan, build_binary(name, {f"{name}.c": encoded(lines)}, choices))


def _workspace(name: str, size: int, section: str) -> str:
    return f'char {name}[{size}] __attribute__((section("{section}"), aligned(16)));'


def _request(bound: Packed) -> list[str]:
    """In the order that runtime/fortlift_coral.h gives."""
    members = [
        f"{scalar_type(Type.I32 if n.type is Type.BOOL else n.type)} {name};" for n, name in bound.scalars.items()
    ]
    members.append(f"int32_t {', '.join(FLAGS)};")
    members += [f"int32_t {start}, {bound.kernel.extents[axis]};" for axis, start in bound.starts.items()]
    for view in (transfer.view for transfer in bound.transfers):
        members += [f"{element_type(view)} *{view.name};", *(f"int32_t {pitch};" for pitch in view.pitches[1:])]
    return [
        "// The host fills this in before each launch.",
        "struct {",
        *indented(members),
        '} request __attribute__((section(".data")));',
    ]
