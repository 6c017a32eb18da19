"""A user's own passes: making one from a rule, and holding any to the contract that fortlift's own keep."""

from collections.abc import Callable, Sequence

from fortlift.diagnostics import FortliftError, InvalidIR
from fortlift.ops import Op
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Graph, Node, walk
from fortlift.tensor.model import Model
from fortlift.tensor.passes.editing import builder_for, with_graphs
from fortlift.tensor.passes.pipeline import Pass, chosen
from fortlift.tensor.rewrite import rewrite
from fortlift.tensor.verify import verify


def rule(function: Callable[[Builder, Node], Node | None]) -> Pass:
    """Makes a pass of a function that gives a node's replacement, or None to keep it.

    The function sees each value that the device computes once, after its operands, which are already rewritten.
    """

    def swept(build: Builder, graph: Graph) -> Graph:
        new: dict[Node, Node] = {}
        for node in walk(graph.roots):
            with build.at(node.position):
                current = _with_operands(build, node, [new[arg] for arg in node.args])
                answer = function(build, current)
            if answer is not None and not isinstance(answer, Node):
                raise TypeError(f"a rule returns a Node or None, not {type(answer).__name__}")
            new[node] = answer or current
            if new[node].type is not node.type:
                raise TypeError(f"{node.op.label} gives {node.type.value}, but its replacement {new[node].type.value}")
        return rewrite(build, graph, {old: now for old, now in new.items() if now is not old})

    def run(model: Model) -> Model:
        build = builder_for(model.program)
        return with_graphs(model, build, [swept(build, graph) for graph in model.program.graphs])

    return Pass(getattr(function, "__name__", "rule"), run)


def _with_operands(build: Builder, node: Node, operands: list[Node]) -> Node:
    if tuple(operands) == node.args:
        return node
    return build.convert(operands[0], node.type) if node.op is Op.CONVERT else build.apply(node.op, *operands)


def guarded(passes: Sequence[Pass | str]) -> tuple[Pass | str, ...]:
    """The same passes, but a fault in a user's is the user's error, and never a reason to keep a loop on the CPU."""
    listed = passes.split(",") if isinstance(passes, str) else [passes] if isinstance(passes, Pass) else list(passes)
    for each in listed:
        if not isinstance(each, Pass | str):
            raise FortliftError(f"{each!r} is not a pass; give a name, a fortlift.Pass or a fortlift.rule")
    chosen(listed)
    return tuple(_guarded(each) if isinstance(each, Pass) else each for each in listed)


def _guarded(own: Pass) -> Pass:
    def run(model: Model) -> Model:
        position = model.program.position
        try:
            result = own.run(model)
            if not isinstance(result, Model):
                raise TypeError(f"a pass returns a Model, not {type(result).__name__}")
            verify(result.program)
        except InvalidIR as fault:
            raise FortliftError(f"the pass {own.name} made an invalid graph: {fault}", position) from None
        except Exception as fault:
            raise FortliftError(f"the pass {own.name} failed: {type(fault).__name__}: {fault}", position) from fault
        return result

    return Pass(own.name, run)
