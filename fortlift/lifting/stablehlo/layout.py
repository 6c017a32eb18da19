"""Operations that only move elements, by subscripts that are known when compiling."""

import itertools
import operator
from collections.abc import Callable, Sequence
from functools import reduce

from fortlift.frontend.stablehlo import literals
from fortlift.frontend.stablehlo.module import TensorType
from fortlift.lifting.stablehlo.elements import Arithmetic
from fortlift.lifting.stablehlo.tensors import Subscripts, Tensor, scaled
from fortlift.lifting.stablehlo.use import Lifter, OpUse
from fortlift.lifting.stablehlo.windows import dilated, read_padded
from fortlift.ops import Op
from fortlift.tensor import index
from fortlift.tensor.builder import Builder
from fortlift.tensor.graph import Index, Node


def _moved(use: OpUse, shape: Sequence[int], source: Callable[[Subscripts], Subscripts]) -> list[Tensor]:
    """`source` says where each element of the result lies in the one operand."""
    (operand,) = use.operands
    use.gives(shape, operand.type.element)
    if isinstance(operand.source, Node):
        return [Tensor(use.type, operand.source)]
    return use.tabulate(lambda at: use.tensors.read(operand, source(at)))


def _broadcast_in_dim(use: OpUse) -> list[Tensor]:
    shape = use.take(1)[0].type.shape
    places = use.dimensions("broadcast_dimensions", use.type.rank)
    use.expect(len(places) == len(shape), f"it needs a place for each of the operand's {len(shape)} dimensions")
    pairs = list(zip(places, shape, strict=True))
    fits = all(extent in (1, use.type.shape[place]) for place, extent in pairs)
    use.expect(fits, f"cannot broadcast {use.operands[0].type} to {use.type} along {list(places)}")
    return _moved(use, use.type.shape, lambda at: [Index() if extent == 1 else at[place] for place, extent in pairs])


def _broadcast(use: OpUse) -> list[Tensor]:
    sizes = use.attribute("broadcast_sizes", literals.integers)
    return _moved(use, sizes + use.take(1)[0].type.shape, lambda at: at[len(sizes) :])


def _transpose(use: OpUse) -> list[Tensor]:
    shape = use.take(1)[0].type.shape
    order = use.dimensions("permutation", len(shape))
    use.expect(len(order) == len(shape), f"the permutation must name all {len(shape)} dimensions")
    return _moved(use, [shape[d] for d in order], lambda at: [at[order.index(d)] for d in range(len(shape))])


def _reverse(use: OpUse) -> list[Tensor]:
    shape = use.take(1)[0].type.shape
    turned = use.dimensions("dimensions", len(shape))
    return _moved(use, shape, lambda at: [scaled(i, -1, shape[d] - 1) if d in turned else i for d, i in enumerate(at)])


def _slice(use: OpUse) -> list[Tensor]:
    type = use.take(1)[0].type
    starts, limits = use.integers("start_indices", type.rank), use.integers("limit_indices", type.rank)
    strides = use.integers("strides", type.rank, least=1)
    for start, limit, extent in zip(starts, limits, type.shape, strict=True):
        use.expect(0 <= start <= limit <= extent, f"{start}:{limit} is not within a dimension of {extent}")
    shape = [len(each) for each in map(range, starts, limits, strides)]
    return _moved(use, shape, lambda at: list(map(scaled, at, strides, starts)))


def _reshape(use: OpUse) -> list[Tensor]:
    """Where both shapes are groupings of one list of factors, an axis for each factor keeps all subscripts linear."""
    (operand,) = use.take(1)
    old, new = operand.type.shape, use.type.shape
    use.expect(operand.type.size == use.type.size, f"{operand.type} and {use.type} differ in size")
    use.gives(new, operand.type.element)
    if isinstance(operand.source, Node):
        return [Tensor(use.type, operand.source)]
    if not use.type.size:
        return [Tensor(use.type, use.temporary())]
    cuts = sorted({*_pitches(old), *_pitches(new)}, reverse=True)
    if any(outer % inner for outer, inner in itertools.pairwise(cuts)):
        return _moved(use, new, lambda at: _unravelled(use.build, _sum(at, _pitches(new)[1:]), old))
    space = use.space()
    digits = list(zip(space.over([outer // inner for outer, inner in itertools.pairwise(cuts)]), cuts[1:], strict=True))

    def place(shape: Sequence[int]) -> list[Index]:
        return [
            reduce(index.add, (scaled(i, pitch // inner) for i, pitch in digits if inner <= pitch < outer), Index())
            for outer, inner in itertools.pairwise(_pitches(shape))
        ]

    return use.result(space, place(new), use.tensors.read(operand, place(old)))


def _pitches(shape: Sequence[int]) -> list[int]:
    """The size, and then how far apart neighbours lie along each dimension."""
    return list(itertools.accumulate(reversed(shape), operator.mul, initial=1))[::-1]


def _sum(subscripts: Subscripts, factors: Sequence[int]) -> Index:
    return reduce(index.add, map(scaled, subscripts, factors), Index())


def _unravelled(build: Builder, offset: Index, shape: Sequence[int]) -> list[Index]:
    do, flat = Arithmetic(build), build.from_index(offset)
    pairs = zip(shape, _pitches(shape)[1:], strict=True)
    return [index.of(do(Op.REM, do(Op.DIV, flat, pitch), n)) if n > 1 else Index() for n, pitch in pairs]


def _concatenate(use: OpUse) -> list[Tensor]:
    """A graph for each operand, which fusion can join to the one that computes it."""
    use.expect(use.operands, "expected an operand")
    first = use.operands[0].type
    along = use.dimension("dimension", first.rank)

    def with_extent(extent: int) -> tuple[int, ...]:
        return (*first.shape[:along], extent, *first.shape[along + 1 :])

    for type in (operand.type for operand in use.operands):
        fits = type.rank == first.rank and type == TensorType(with_extent(type.shape[along]), first.element)
        use.expect(fits, f"cannot join {first} and {type} along dimension {along}")
    use.gives(with_extent(sum(operand.type.shape[along] for operand in use.operands)), first.element)
    result, start = use.temporary(), 0
    for operand in use.operands:
        space = use.space()
        at = space.over(operand.type.shape)
        target = [scaled(i, 1, start) if d == along else i for d, i in enumerate(at)]
        space.store((result, target, use.tensors.read(operand, at)))
        start += operand.type.shape[along]
    return [Tensor(use.type, result)]


def _pad(use: OpUse) -> list[Tensor]:
    operand, value = use.take(2)
    rank, element = operand.type.rank, operand.type.element
    use.expect(value.type == TensorType((), element), f"the padding value must be a {TensorType((), element)}")
    lows, highs = use.integers("edge_padding_low", rank), use.integers("edge_padding_high", rank)
    dilations = [gap + 1 for gap in use.integers("interior_padding", rank, least=0)]
    filler = use.tensors.read(value, ())
    spread = dilated(use, operand, dilations, filler)
    use.gives([sum(each) for each in zip(lows, spread.type.shape, highs, strict=True)], element)
    reach = [(-low, extent - 1 - low) for low, extent in zip(lows, use.type.shape, strict=True)]

    def padded(at: Subscripts) -> Node:
        source = [scaled(i, 1, -low) for i, low in zip(at, lows, strict=True)]
        return read_padded(use, spread, source, reach, filler)

    return use.tabulate(padded)


LIFTERS: dict[str, Lifter] = {
    "broadcast_in_dim": _broadcast_in_dim,
    "broadcast": _broadcast,
    "transpose": _transpose,
    "reverse": _reverse,
    "slice": _slice,
    "reshape": _reshape,
    "concatenate": _concatenate,
    "pad": _pad,
}
