"""reduce and reduce_window: serial axes, with a carried value for each input."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from fortlift.frontend.stablehlo.literals import MOST_ELEMENTS
from fortlift.frontend.stablehlo.module import Block, TensorType
from fortlift.lifting.stablehlo.elements import Arithmetic, converted
from fortlift.lifting.stablehlo.layout import dilated, read_padded
from fortlift.lifting.stablehlo.tensors import Space, Subscripts, Tensor, scaled
from fortlift.lifting.stablehlo.use import Lifter, Use
from fortlift.tensor import index
from fortlift.tensor.graph import Index, Node
from fortlift.tensor.ops import Op


@dataclass(frozen=True)
class Slide:
    """How a window moves along one dimension."""

    extent: int  # of what it moves over, without the padding
    size: int
    stride: int
    dilation: int
    low: int
    high: int

    @property
    def places(self) -> int:
        span, padded = max((self.size - 1) * self.dilation + 1, 0), self.low + self.extent + self.high
        return (padded - span) // self.stride + 1 if padded >= max(span, 1) else 0

    @property
    def reach(self) -> tuple[int, int]:
        return -self.low, (self.places - 1) * self.stride + (self.size - 1) * self.dilation - self.low

    def subscript(self, place: Index, within: Index) -> Index:
        return index.add(scaled(place, self.stride), scaled(within, self.dilation, -self.low))


def slides(use: Use, extents: Sequence[int], sizes: Sequence[int], dilations: str) -> list[Slide]:
    strides, spacings = (use.integers(name, len(extents), default=1, least=1) for name in ("window_strides", dilations))
    padding = use.integers("padding", 2 * len(extents), default=0)
    found = list(map(Slide, extents, sizes, strides, spacings, padding[::2], padding[1::2]))
    use.expect(all(abs(s.low) + s.extent + abs(s.high) <= MOST_ELEMENTS for s in found), "the padding is too wide")
    return found


def _operands(use: Use) -> tuple[Sequence[Tensor], list[Node]]:
    """The inputs and their initial values."""
    count = len(use.instruction.results)
    use.expect(count and len(use.instruction.regions) == 1, "expected a result and a body")
    inputs, initial = use.take(2 * count)[:count], use.operands[count:]
    for each, start in zip(inputs, initial, strict=True):
        use.expect(each.type.shape == inputs[0].type.shape, f"its inputs differ: {inputs[0].type} and {each.type}")
        use.expect(start.type == TensorType((), each.type.element), f"{each.type} cannot start from a {start.type}")
    return inputs, [use.tensors.read(start, ()) for start in initial]


def _reduced(
    use: Use, space: Space, at: Subscripts, shape: Sequence[int], initial: Sequence[Node], elements: Sequence[Node]
) -> list[Tensor]:
    (block,) = use.instruction.regions
    kinds = [type.element for type in use.instruction.result_types]
    # The body may work in a wider type than the inputs have.
    initial, elements = (
        [
            converted(use.build, x, source.type.element, kind)
            for x, source, kind in zip(values, use.operands, kinds, strict=False)
        ]
        for values in (initial, elements)
    )
    use.apply_body(kinds * 2, [*initial, *elements], kinds)  # checks it, even where it is never applied
    if kinds[0].is_real and (op := _extreme(block)):
        finals: Sequence[Node] = [_extreme_or_nan(use, space, op, initial[0], elements[0])]
    else:
        finals = space.fold(initial, lambda carried: use.apply_body(kinds * 2, [*carried, *elements], kinds))
    return use.results(space, at, [TensorType(tuple(shape), kind) for kind in kinds], finals)


def _extreme(block: Block) -> Op | None:
    first, last = block.body[0], block.body[-1]
    plain = len(block.body) == len(block.parameters) == 2 and last.operands == first.results and not first.attributes
    plain = plain and sorted(first.operands) == sorted(name for name, _ in block.parameters)
    return {"maximum": Op.MAX, "minimum": Op.MIN}.get(first.name) if plain else None


def _extreme_or_nan(use: Use, space: Space, op: Op, initial: Node, element: Node) -> Node:
    """NaNs are looked for on the side, which leaves two plain reductions that a back end can take in any order."""
    do = Arithmetic(use.build)
    extreme, all_numbers = space.fold(
        [initial, do(Op.EQ, initial, initial)],
        lambda carried: [do(op, carried[0], element), do(Op.AND, carried[1], do(Op.EQ, element, element))],
    )
    return do(Op.SELECT, all_numbers, extreme, math.nan)


def _reduce(use: Use) -> list[Tensor]:
    inputs, initial = _operands(use)
    shape = inputs[0].type.shape
    across = sorted(use.dimensions("dimensions", len(shape)))
    kept = [d for d in range(len(shape)) if d not in across]
    space = use.space()
    at = space.over([shape[d] for d in kept])
    source = dict(zip(kept + across, at + space.through([shape[d] for d in across]), strict=True))
    elements = [use.tensors.read(each, [source[d] for d in range(len(shape))]) for each in inputs]
    return _reduced(use, space, at, [shape[d] for d in kept], initial, elements)


def _reduce_window(use: Use) -> list[Tensor]:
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
