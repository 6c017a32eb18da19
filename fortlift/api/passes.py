"""A user's own passes: making one from a rule, and holding any to the contract that fortlift's own keep."""

from collections.abc import Callable, Iterable, Sequence

from fortlift.diagnostics import FortliftError, InvalidIR
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Node
from fortlift.tensor.model import Model
from fortlift.tensor.passes.editing import rewrite_everywhere
from fortlift.tensor.passes.pipeline import Pass, chosen
from fortlift.tensor.verify import verify


def rule(function: Callable[[Builder, Node], Node | None]) -> Pass:
    """Makes a pass of a function that gives a node's replacement, or None to keep it.

    The function sees each value that the device computes once, after its operands, which are already rewritten.
    """

    def checked(build: Builder, node: Node) -> Node | None:
        answer = function(build, node)
        if answer is not None and not isinstance(answer, Node):
            raise TypeError(f"a rule returns a Node or None, not {type(answer).__name__}")
        if answer and answer.type is not node.type:
            raise TypeError(f"{node.op.label} gives {node.type.value}, but its replacement {answer.type.value}")
        return answer

    return Pass(getattr(function, "__name__", "rule"), lambda model: rewrite_everywhere(model, checked))


def guarded(passes: Sequence[Pass | str]) -> tuple[Pass | str, ...]:
    """The same passes, but a fault in a user's is the user's error, and never a reason to keep a loop on the CPU."""
    listed = (
        passes.split(",") if isinstance(passes, str) else list(passes) if isinstance(passes, Iterable) else [passes]
    )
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
