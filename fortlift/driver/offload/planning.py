"""Whether a device can take a loop, and whether it takes neighbours better as one. Only a plan can show either."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

from fortlift.diagnostics import KeepOnCpu, Remark
from fortlift.driver.offload.loop import LoopGraphs, PlannedLoop
from fortlift.driver.options import Options
from fortlift.frontend.directives.loops import Candidate
from fortlift.host.decisions import Decision, Fused, neighbours
from fortlift.host.interface import DeviceCall, Outcomes, outcome
from fortlift.hostcode.tables import MOST_LOOP_AXES, loop_axes
from fortlift.lifting.neighbours import join
from fortlift.ops import Type
from fortlift.tensor.graph import Graph, Program, walk
from fortlift.tensor.passes.pipeline import optimize_nest

MOST_FUSED = 8  # since each loop that joins has all those before it planned again


def named(programs: Outcomes[Program], source: str, options: Options) -> Outcomes[LoopGraphs]:
    """Each is labelled by its line."""
    loops: dict[Candidate, LoopGraphs | KeepOnCpu] = {}
    on_line: Counter[int] = Counter()
    for candidate, program in programs.items():
        if isinstance(program, KeepOnCpu):
            loops[candidate] = program
            continue
        line = program.position.line
        on_line[line] += 1
        loops[candidate] = LoopGraphs(source, label_for(line, on_line[line]), program, options)
    return loops


def label_for(line: int, ordinal: int) -> str:
    return f"line{line}_{ordinal}" if ordinal > 1 else f"line{line}"


def plan(loop: LoopGraphs) -> PlannedLoop[Any]:
    """Raises KeepOnCpu. The link calls this again on the same value, so it accepts what the source accepted."""
    loop = replace(loop, options=loop.options.for_device, program=_for_cores(loop.program))
    _require_few_axes(loop.program, loop.program.graphs)  # before the search, which takes far longer
    planned: PlannedLoop[Any] = _target(loop.options).plan(loop)
    if loop.options.target == "aie":  # whose planner may add axes
        _require_few_axes(loop.program, [part.plan.graph for part in planned.parts])
    return planned


def _for_cores(program: Program) -> Program:
    """Terms that the host combines are plain results to a core."""

    def plain(graph: Graph) -> Graph:
        stores = (replace(each, combiner=None) if each.host_combiner else each for each in graph.stores)
        return replace(graph, stores=tuple(stores))

    return replace(program, graphs=tuple(map(plain, program.graphs)))


def optimize_and_plan(lifted: LoopGraphs) -> PlannedLoop[Any]:
    passes = lifted.options.passes
    try:
        return plan(replace(lifted, program=optimize_nest(lifted.program, passes)))
    except KeepOnCpu:  # apart, graphs may fit a core that they overfill together
        users_own = [each for each in passes if not isinstance(each, str)]
        return plan(replace(lifted, program=optimize_nest(lifted.program, users_own)))


def call_of(loop: PlannedLoop[Any]) -> DeviceCall:
    written = loop.program.written
    arguments = ((array.variable, array in written) for array in loop.program.arguments if array.variable)
    return DeviceCall(loop.graphs.symbol, tuple(arguments))


@dataclass(frozen=True)
class _Chain:
    """Neighbours that run as one loop."""

    members: tuple[Decision, ...]
    lifted: LoopGraphs
    planned: PlannedLoop[Any]


def fuse(
    decisions: Sequence[Decision], graphs: Outcomes[LoopGraphs], plans: Outcomes[PlannedLoop[Any]]
) -> dict[Fused, PlannedLoop[Any]]:
    """Each loop joins those before it where that is proven right, and the estimate says that one launch beats two."""
    fusions: dict[Fused, PlannedLoop[Any]] = {}
    for run in neighbours(decisions):
        chains: list[_Chain] = []
        for decision in run:
            lifted, planned = graphs[decision.candidate], plans[decision.candidate]
            assert isinstance(lifted, LoopGraphs) and isinstance(planned, PlannedLoop)
            alone = _Chain((decision,), lifted, planned)
            if chains and isinstance(longer := outcome(partial(_joined, chains[-1]), alone), _Chain):
                chains[-1] = longer
            else:
                chains.append(alone)
        fusions |= {Fused(each.members, call_of(each.planned)): each.planned for each in chains if each.members[1:]}
    return fusions


def _joined(first: _Chain, second: _Chain) -> _Chain | None:
    if len(first.members) == MOST_FUSED or any("fusion" not in each.planned.program.passes for each in (first, second)):
        return None
    if not (program := join(first.lifted.program, second.lifted.program)):
        return None
    label = f"{first.lifted.label.partition('_to_')[0]}_to_{second.lifted.label}"
    both = optimize_and_plan(lifted := replace(first.lifted, label=label, program=program))
    pays = _target(lifted.options).pays([*first.planned.parts, *second.planned.parts], both.parts)
    return _Chain(first.members + second.members, lifted, both) if pays else None


def launched(
    decisions: Sequence[Decision], loops: Outcomes[PlannedLoop[Any]], fusions: dict[Fused, PlannedLoop[Any]]
) -> Iterator[PlannedLoop[Any]]:
    """The loops that the rewritten text calls. A fused one follows its last member."""
    spares = {member for fused in fusions for member in fused.members}
    for decision in decisions:
        if decision.launch and isinstance(loop := loops[decision.candidate], PlannedLoop):
            yield replace(loop, graphs=replace(loop.graphs, is_spare=decision in spares))
            yield from (each for fused, each in fusions.items() if fused.members[-1] is decision)


def remarks_on_precision(loop: PlannedLoop[Any]) -> list[Remark]:
    program, target = loop.program, _target(loop.graphs.options)
    nodes = (node for graph in program.graphs for node in walk(graph.roots))
    doubles = [node for node in nodes if node.args and node.args[-1].type is Type.F64]
    texts = []
    if any(array.variable and array.variable.type is not array.type for array in program.arguments):
        texts.append("real(8) is computed in real(4); `fortlift check` shows what that loses")
    elif doubles:
        texts.append(target.emulation_remark(doubles))
    if loop.graphs.options.target == "aie" and target.may_round_to_bf16(loop):
        texts.append("the operands of this matrix product are rounded to bf16; `fortlift check` shows what that loses")
    return [Remark(program.position, text) for text in texts]


def summary(loop: PlannedLoop[Any]) -> str:
    """What a source already knows of how the loop runs. Its tiles and cores are the link's to settle."""
    target, graphs = _target(loop.graphs.options), loop.program.graphs
    facts, deepest = [], max((len(graph.axes) for graph in graphs), default=0)
    for graph, part in zip(graphs, loop.parts, strict=True):
        if len(graph.axes) < deepest:
            continue
        for axes, how in ((graph.parallel, "in parallel"), (graph.serial, "in order")):
            facts += [f"{', '.join(dict.fromkeys(axis.shown for axis in axes))} {how}"] if axes else []
        facts += target.summary(part) if graph.axes else []
        facts += [
            f"{each.access.array.shown} reduced by {each.combiner.label}" for each in graph.stores if each.combiner
        ]
    facts += [f"{len(graphs)} launches"] if graphs[1:] else []
    facts += ["the host repeats some of them"] if loop.program.rounds else []
    return "; ".join(dict.fromkeys(facts)) or ("one launch" if graphs else "nothing to compute")


def _target(options: Options) -> ModuleType:
    """Its `plan`, `pays`, `summary` and `emulation_remark`. It loads only once a loop has got this far."""
    return import_module(f"fortlift.driver.offload.{options.target}")


def _require_few_axes(program: Program, graphs: Sequence[Graph]) -> None:
    if len(loop_axes(program, graphs)) > MOST_LOOP_AXES:
        raise KeepOnCpu(
            f"it holds more than {MOST_LOOP_AXES} loops, array operations and private arrays; "
            "move independent parts to other loops"
        )
