"""Whether a device can take a loop, and whether it takes neighbours better as one. Only a plan can show either."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from fortlift.diagnostics import KeepOnCpu, Remark
from fortlift.driver.offload import aie, coral
from fortlift.driver.offload.loop import LoopGraphs, PlannedLoop
from fortlift.driver.options import Options
from fortlift.frontend.directives.loops import Candidate
from fortlift.frontend.fusion import fuse_nests
from fortlift.frontend.nest import Nest
from fortlift.host.decisions import Decision, Fused, neighbours
from fortlift.host.interface import DeviceCall, Outcomes, outcome
from fortlift.hostcode.tables import MOST_LOOP_AXES, loop_axes
from fortlift.lifting.lift import lift
from fortlift.ops import Type
from fortlift.tensor.graph import Graph, Program, walk
from fortlift.tensor.passes.pipeline import optimize_nest

MOST_FUSED = 8  # since each loop that joins has all those before it planned again
_TARGETS = {"aie": aie, "coral": coral}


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
    loop = replace(loop, options=loop.options.for_device)
    _require_few_axes(loop.program, loop.program.graphs)  # before the search, which takes far longer
    planned: PlannedLoop[Any] = _TARGETS[loop.options.target].plan(loop)
    if loop.options.target == "aie":  # whose planner may add axes
        _require_few_axes(loop.program, [part.plan.graph for part in planned.parts])
    return planned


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


def fuse(
    decisions: Sequence[Decision], nests: Outcomes[Nest], loops: Outcomes[PlannedLoop[Any]], options: Options
) -> dict[Fused, PlannedLoop[Any]]:
    """Each loop joins those before it where that is proven right, and the estimate says that one launch beats two."""
    fusions: dict[Fused, PlannedLoop[Any]] = {}
    for run in neighbours(decisions):
        groups: list[tuple[tuple[Decision, ...], Nest, PlannedLoop[Any]]] = []
        for decision in run:
            nest, loop = nests[decision.candidate], loops[decision.candidate]
            assert isinstance(nest, Nest) and isinstance(loop, PlannedLoop)
            if groups and len(groups[-1][0]) < MOST_FUSED:
                members, ours, first = groups[-1]
                both = outcome(lambda pair: _joined(*pair, options), (ours, first, nest, loop))
                if isinstance(both, tuple):
                    groups[-1] = ((*members, decision), *both)
                    continue
            groups.append(((decision,), nest, loop))
        fusions |= {Fused(members, call_of(loop)): loop for members, _, loop in groups if len(members) > 1}
    return fusions


def _joined(
    ours: Nest, first: PlannedLoop[Any], theirs: Nest, second: PlannedLoop[Any], options: Options
) -> tuple[Nest, PlannedLoop[Any]] | None:
    if not (_is_parallel(first.program) and _is_parallel(second.program) and (fusion := fuse_nests(ours, theirs))):
        return None
    program = lift(fusion.nest, options.real8)
    if not _is_parallel(program) or not fusion.indices <= {axis.name for axis in program.graphs[0].parallel}:
        return None
    label = f"{first.graphs.label.partition('_to_')[0]}_to_{second.graphs.label}"
    both = optimize_and_plan(LoopGraphs(first.graphs.source, label, program, options))
    return (fusion.nest, both) if _TARGETS[options.target].pays([*first.parts, *second.parts], both.parts) else None


def _is_parallel(program: Program) -> bool:
    return len(program.graphs) == 1 and not program.graphs[0].serial and not program.doubts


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
    program, target = loop.program, _TARGETS[loop.graphs.options.target]
    nodes = (node for graph in program.graphs for node in walk(graph.roots))
    doubles = [node for node in nodes if node.args and node.args[-1].type is Type.F64]
    texts = []
    if any(array.variable and array.variable.type is not array.type for array in program.arguments):
        texts.append("real(8) is computed in real(4); `fortlift check` shows what that loses")
    elif doubles:
        texts.append(target.emulation_remark(doubles))
    if target is aie and aie.may_round_to_bf16(loop):
        texts.append("the operands of this matrix product are rounded to bf16; `fortlift check` shows what that loses")
    return [Remark(program.position, text) for text in texts]


def _require_few_axes(program: Program, graphs: Sequence[Graph]) -> None:
    if len(loop_axes(program, graphs)) > MOST_LOOP_AXES:
        raise KeepOnCpu(
            f"it holds more than {MOST_LOOP_AXES} loops, array operations and private arrays; "
            "move independent parts to other loops"
        )
