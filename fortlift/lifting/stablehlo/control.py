"""Control flow, of which a graph has none: every branch is computed, and loops are unrolled."""

from collections.abc import Sequence

from fortlift.frontend.stablehlo.module import Element, TensorType
from fortlift.lifting.stablehlo.elements import Arithmetic
from fortlift.lifting.stablehlo.tensors import Tensor
from fortlift.lifting.stablehlo.use import Lifter, OpUse
from fortlift.ops import Op
from fortlift.tensor.builder import constant_of
from fortlift.tensor.graph import Node

MOST_ITERATIONS = 1000


def _scalar(use: OpUse, tensors: Sequence[Tensor], element: Element, role: str) -> Node:
    wanted = TensorType((), element)
    use.expect([each.type for each in tensors] == [wanted], f"its {role} must be one {wanted}")
    return use.tensors.read(tensors[0], ())


def _branches(use: OpUse, conditions: Sequence[Node]) -> list[Tensor]:
    """The last branch is taken if no condition holds."""
    types = list(use.instruction.result_types)
    use.expect(len(use.instruction.regions) == len(conditions) + 1, "it has the wrong number of branches")
    branches = [use.inline(block, ()) for block in use.instruction.regions]
    use.expect(all([each.type for each in branch] == types for branch in branches), "its branches give other types")
    results = []
    for type, *choices, otherwise in zip(types, *branches, strict=True):
        space, array = use.space(), use.temporary(type)
        at = space.over(type.shape)
        value = use.tensors.read(otherwise, at)
        for condition, choice in zip(conditions, choices, strict=True):
            value = use.build.select(condition, use.tensors.read(choice, at), value)
        space.store((array, at, value))
        results.append(Tensor(type, array))
    return results


def _if(use: OpUse) -> list[Tensor]:
    return _branches(use, [_scalar(use, use.operands, Element.I1, "condition")])


def _case(use: OpUse) -> list[Tensor]:
    do, number = Arithmetic(use.build), _scalar(use, use.operands, Element.I32, "index")
    return _branches(use, [do(Op.EQ, number, each) for each in range(len(use.instruction.regions) - 1)])


def _while(use: OpUse) -> Sequence[Tensor]:
    use.expect(len(use.instruction.regions) == 2, "expected a condition and a body")
    (condition, body), values = use.instruction.regions, use.operands
    for _ in range(MOST_ITERATIONS + 1):
        goes_on = constant_of(_scalar(use, use.inline(condition, values), Element.I1, "condition"))
        use.expect(goes_on is not None, "only a loop whose number of iterations is known when compiling is supported")
        if not goes_on:
            return values
        values = use.inline(body, values)
    raise use.instruction.error(f"it has more than {MOST_ITERATIONS} iterations, which is too many to unroll")


LIFTERS: dict[str, Lifter] = {"if": _if, "case": _case, "while": _while}
