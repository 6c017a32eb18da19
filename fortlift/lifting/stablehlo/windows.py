"""Padding, dilation and sliding windows, which pad, reduce_window and convolution share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from fortlift.frontend.stablehlo.literals import MOST_ELEMENTS
from fortlift.frontend.stablehlo.module import TensorType
from fortlift.lifting.stablehlo.tensors import Subscripts, Tensor, scaled
from fortlift.lifting.stablehlo.use import OpUse
from fortlift.ops import Op
from fortlift.tensor import index
from fortlift.tensor.graph import Index, Node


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


def slides(use: OpUse, extents: Sequence[int], sizes: Sequence[int], dilations: str) -> list[Slide]:
    strides, spacings = (use.integers(name, len(extents), default=1, least=1) for name in ("window_strides", dilations))
    padding = use.integers("padding", 2 * len(extents), default=0)
    found = list(map(Slide, extents, sizes, strides, spacings, padding[::2], padding[1::2]))
    use.expect(all(abs(s.low) + s.extent + abs(s.high) <= MOST_ELEMENTS for s in found), "the padding is too wide")
    return found


def read_padded(use: OpUse, tensor: Tensor, at: Subscripts, reach: Sequence[tuple[int, int]], filler: Node) -> Node:
    """The element, or the filler where there is none. `reach` has the least and greatest value of each subscript."""
    build, inside = use.build, use.build.true
    for subscript, (least, greatest), extent in zip(at, reach, tensor.type.shape, strict=True):
        place = build.from_index(subscript)
        if least < 0:
            inside = build.both(inside, build.apply(Op.LE, build.splat(0, place.type), place))
        if greatest >= extent:
            inside = build.both(inside, build.apply(Op.LT, place, build.splat(extent, place.type)))
    return build.select(inside, use.tensors.read(tensor, at), filler) if tensor.type.size else filler


def dilated(use: OpUse, tensor: Tensor, dilations: Sequence[int], filler: Node) -> Tensor:
    """The tensor with fillers between its elements."""
    pairs = zip(tensor.type.shape, dilations, strict=True)
    type = TensorType(tuple(max((extent - 1) * dilation + 1, 0) for extent, dilation in pairs), tensor.type.element)
    use.expect(math.prod(filter(None, type.shape)) <= MOST_ELEMENTS, "the dilated operand is too large")
    if type == tensor.type:
        return tensor
    array, whole, own = use.temporary(type), use.space(), use.space()
    whole.store((array, whole.over(type.shape), filler))
    at = own.over(tensor.type.shape)
    own.store((array, list(map(scaled, at, dilations)), use.tensors.read(tensor, at)))
    return Tensor(type, array)
