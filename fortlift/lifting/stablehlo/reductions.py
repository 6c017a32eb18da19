"""reduce and reduce_window: serial axes, with a carried value for each input."""

import math
from collections.abc import Sequence

from fortlift.frontend.stablehlo.module import HloBlock, TensorType
from fortlift.lifting.stablehlo.elements import Arithmetic, converted
from fortlift.lifting.stablehlo.tensors import IterationSpace, Subscripts, Tensor
from fortlift.lifting.stablehlo.use import Lifter, OpUse
from fortlift.lifting.stablehlo.windows import Slide, dilated, read_padded, slides
from fortlift.ops import Op
from fortlift.tensor.graph import Node


def _operands(use: OpUse) -> tuple[Sequence[Tensor], list[Node]]:
    """The inputs and their initial values."""
    count = len(use.instruction.results)
    use.expect(count and len(use.instruction.regions) == 1, "expected a result and a body")
    inputs, initial = use.take(2 * count)[:count], use.operands[count:]
    for each, start in zip(inputs, initial, strict=True):
        use.expect(each.type.shape == inputs[0].type.shape, f"its inputs differ: {inputs[0].type} and {each.type}")
        use.expect(start.type == TensorType((), each.type.element), f"{each.type} cannot start from a {start.type}")
    return inputs, [use.tensors.read(start, ()) for start in initial]


def _reduced(
    use: OpUse,
    space: IterationSpace,
    at: Subscripts,
    shape: Sequence[int],
    initial: Sequence[Node],
    elements: Sequence[Node],
) -> list[Tensor]:
    (block,) = use.instruction.regions
    kinds = [type.element for type in use.instruction.result_types]

    def widened(values: Sequence[Node]) -> list[Node]:
        """The body may work in a wider type than the inputs have."""
        rows = zip(values, use.operands, kinds, strict=False)
        return [converted(use.build, value, source.type.element, kind) for value, source, kind in rows]

    initial, elements = widened(initial), widened(elements)
    use.apply_body(kinds * 2, [*initial, *elements], kinds)  # checks it, even where it is never applied
    if kinds[0].is_real and (op := _extreme(block)):
        finals: Sequence[Node] = [_extreme_or_nan(use, space, op, initial[0], elements[0])]
    else:
        finals = space.fold(initial, lambda carried: use.apply_body(kinds * 2, [*carried, *elements], kinds))
    return use.results(space, at, [TensorType(tuple(shape), kind) for kind in kinds], finals)


def _extreme(block: HloBlock) -> Op | None:
    """MAX or MIN, if the body is just that of its two parameters."""
    first, last = block.body[0], block.body[-1]
    plain = len(block.body) == len(block.parameters) == 2 and last.operands == first.results and not first.attributes
    plain = plain and sorted(first.operands) == sorted(name for name, _ in block.parameters)
    return {"maximum": Op.MAX, "minimum": Op.MIN}.get(first.name) if plain else None


def _extreme_or_nan(use: OpUse, space: IterationSpace, op: Op, initial: Node, element: Node) -> Node:
    """NaNs are looked for on the side, which leaves two plain reductions that a back end can take in any order."""
    do = Arithmetic(use.build)
    extreme, all_numbers = space.fold(
        [initial, do(Op.EQ, initial, initial)],
        lambda carried: [do(op, carried[0], element), do(Op.AND, carried[1], do(Op.EQ, element, element))],
    )
    return do(Op.SELECT, all_numbers, extreme, math.nan)


def _reduce(use: OpUse) -> list[Tensor]:
    inputs, initial = _operands(use)
    shape = inputs[0].type.shape
    across = sorted(use.dimensions("dimensions", len(shape)))
    kept = [d for d in range(len(shape)) if d not in across]
    space = use.space()
    at = space.over([shape[d] for d in kept])
    source = dict(zip(kept + across, at + space.through([shape[d] for d in across]), strict=True))
    elements = [use.tensors.read(each, [source[d] for d in range(len(shape))]) for each in inputs]
    return _reduced(use, space, at, [shape[d] for d in kept], initial, elements)


def _reduce_window(use: OpUse) -> list[Tensor]:
    inputs, initial = _operands(use)
    rank = inputs[0].type.rank
    sizes = use.integers("window_dimensions", rank, least=1)
    dilations = use.integers("base_dilations", rank, default=1, least=1)
    inputs = [dilated(use, each, dilations, filler) for each, filler in zip(inputs, initial, strict=True)]
    moves = slides(use, inputs[0].type.shape, sizes, "window_dilations")
    shape, space = [move.places for move in moves], use.space()
    at = space.over(shape)
    source = list(map(Slide.subscript, moves, at, space.through(sizes)))
    reach = [move.reach for move in moves]
    elements = [read_padded(use, each, source, reach, filler) for each, filler in zip(inputs, initial, strict=True)]
    return _reduced(use, space, at, shape, initial, elements)


LIFTERS: dict[str, Lifter] = {"reduce": _reduce, "reduce_window": _reduce_window}
