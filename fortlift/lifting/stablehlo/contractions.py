"""Matrix products and convolutions: a carried value of the form `acc + a * b`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from fortlift.frontend.stablehlo.module import Element, TensorType
from fortlift.lifting.stablehlo.elements import computed_as, converted, normalized
from fortlift.lifting.stablehlo.scalars import RULES
from fortlift.lifting.stablehlo.tensors import IterationSpace, Subscripts, Tensor, scaled
from fortlift.lifting.stablehlo.use import Lifter, OpUse
from fortlift.lifting.stablehlo.windows import Slide, dilated, read_padded, slides
from fortlift.ops import Op
from fortlift.tensor import index
from fortlift.tensor.graph import Index, Node


def _sum_of_products(use: OpUse, space: IterationSpace, *factors: Node) -> Node:
    """Sums products of the first two operands' elements. A narrow sum is wrapped or rounded once, at the end."""
    build, element = use.build, use.type.element
    sources = [operand.type.element for operand in use.operands[:2]]
    use.expect(element.is_real or not any(each.is_real for each in sources), f"reals cannot give {element.label}")
    wide = Element.F32 if element.is_real and element.bits < 32 else element
    left, right = (converted(build, factor, source, wide) for factor, source in zip(factors, sources, strict=True))
    add, multiply = (Op.OR, Op.AND) if element is Element.I1 else (Op.ADD, Op.MUL)
    product = build.apply(multiply, left, right)
    (total,) = space.fold([build.splat(0, product.type)], lambda carried: [build.apply(add, carried[0], product)])
    return normalized(build, total, element)


def _in_order(dimensions: Sequence[int], subscripts: Subscripts) -> list[Index]:
    return [subscripts[dimensions.index(d)] for d in range(len(dimensions))]


def _product(use: OpUse, batching: Sequence[tuple[int, ...]], contracting: Sequence[tuple[int, ...]]) -> list[Tensor]:
    """Each list has the dimensions of the left operand, and those of the right."""
    left, right = (operand.type for operand in use.operands)
    for kind, (ours, theirs) in (("batching", batching), ("contracting", contracting)):
        same = [left.shape[d] for d in ours] == [right.shape[d] for d in theirs]
        use.expect(same, f"{kind} dimensions {list(ours)} of {left} do not match {list(theirs)} of {right}")
    use.expect(
        all(set(b).isdisjoint(c) for b, c in zip(batching, contracting, strict=True)), "a dimension has two roles"
    )
    rows, columns = (
        [d for d in range(type.rank) if d not in batching[side] + contracting[side]]
        for side, type in enumerate((left, right))
    )
    use.gives([left.shape[d] for d in (*batching[0], *rows)] + [right.shape[d] for d in columns], use.type.element)
    space = use.space()
    at, along = space.over(use.type.shape), space.through([left.shape[d] for d in contracting[0]])
    batch, split = at[: len(batching[0])], len(batching[0]) + len(rows)
    places = (
        _in_order([*batching[0], *rows, *contracting[0]], at[:split] + along),
        _in_order([*batching[1], *columns, *contracting[1]], batch + at[split:] + along),
    )
    return use.result(space, at, _sum_of_products(use, space, *map(use.tensors.read, use.operands, places)))


def _dot_general(use: OpUse) -> list[Tensor]:
    sides = list(zip(("lhs", "rhs"), use.take(2), strict=True))
    batching, contracting = (
        [use.dimensions(f"{side}_{kind}_dimensions", operand.type.rank, optional=True) for side, operand in sides]
        for kind in ("batching", "contracting")
    )
    return _product(use, batching, contracting)


def _dot(use: OpUse) -> list[Tensor]:
    left, right = (operand.type.rank for operand in use.take(2))
    use.expect(left in (1, 2) and right in (1, 2), "its operands must be vectors or matrices")
    return _product(use, [(), ()], [(left - 1,), (0,)])


@dataclass(frozen=True)
class _Layout:
    """The dimensions of each tensor by role: batch or output features, then features, then the spatial ones."""

    input: tuple[int, ...]
    kernel: tuple[int, ...]
    output: tuple[int, ...]


def _layout(text: str) -> _Layout:
    lists = [re.findall(r"\w+", each) for each in re.findall(r"\[([^\]]*)\]", text)]
    spatial = [str(number) for number in range(len(lists[0]) - 2)] if lists else []
    roles = [[*letters, *spatial] for letters in ("bf", "oi", "bf")]
    if list(map(sorted, lists)) != list(map(sorted, roles)):
        raise ValueError("expected a layout such as [b, 0, 1, f]x[0, 1, i, o]->[b, 0, 1, f]")
    return _Layout(*(tuple(map(given.index, wanted)) for given, wanted in zip(lists, roles, strict=True)))


def _implied_layout(use: OpUse) -> _Layout:
    """SKaiNET's short form states none. Features come first or last, and the shapes must leave no doubt which."""
    image, kernel, result = (*(operand.type.shape for operand in use.operands[:2]), use.type.shape)
    rank = len(image)
    first, last = tuple(range(rank)), (0, rank - 1, *range(1, rank - 1))
    usual = (_Layout(first, first, first), _Layout(last, (rank - 1, rank - 2, *range(rank - 2)), last))

    def fits(layout: _Layout) -> bool:
        sizes = [kernel[d] for d in layout.kernel]
        moves = slides(use, [image[d] for d in layout.input[2:]], sizes[2:], "rhs_dilation")
        wanted = [image[0], sizes[0], *(move.places for move in moves)]
        return image[layout.input[1]] == sizes[1] and [result[d] for d in layout.output] == wanted

    fitting = list(filter(fits, usual)) if 2 <= rank == len(kernel) == len(result) else []
    use.expect(len(fitting) == 1, "it has no dim_numbers, and its shapes do not settle the layout")
    return fitting[0]


def _convolution(use: OpUse) -> list[Tensor]:
    biased = use.attribute("bias", lambda text: text.strip('"') == "true", False)
    image, kernel, *bias = use.take(3 if biased else 2)
    stated = "dimension_numbers" in use.instruction.attributes
    layout = use.attribute("dimension_numbers", _layout) if stated else _implied_layout(use)
    rank = len(layout.input)
    use.expect(image.type.rank == kernel.type.rank == rank, f"its operands must have {rank} dimensions")
    zero = use.build.splat(0, computed_as(image.type.element))
    dilations = (1, 1, *use.integers("lhs_dilation", rank - 2, default=1, least=1))
    image = dilated(use, image, [dilations[layout.input.index(d)] for d in range(rank)], zero)
    batch, features, *extents = (image.type.shape[d] for d in layout.input)
    outputs, inputs, *sizes = (kernel.type.shape[d] for d in layout.kernel)
    (by_feature,), (by_batch,) = (use.integers(f"{kind}_group_count", 1, 1, least=1) for kind in ("feature", "batch"))
    groups = by_feature * by_batch
    wanted = f"{groups} groups" if groups > 1 else "1 group"
    use.expect(
        1 in (by_feature, by_batch) and features == inputs * by_feature and not (batch % by_batch or outputs % groups),
        f"{use.operands[0].type} and {kernel.type} do not make {wanted} of features",
    )
    moves = slides(use, extents, sizes, "rhs_dilation")
    shape = [batch // by_batch, outputs, *(move.places for move in moves)]
    use.gives([shape[layout.output.index(d)] for d in range(rank)], use.type.element)

    # The output feature is two axes, the group and the place within it, which keeps every subscript linear.
    space, along = use.space(), layout.output[1]
    at = space.over([*use.type.shape[:along], groups, outputs // groups, *use.type.shape[along + 1 :]])
    group = at.pop(along)
    at[along] = index.add(scaled(group, outputs // groups), at[along])
    sample, feature, *places = (at[d] for d in layout.output)
    summed = sorted(layout.kernel[1:])  # in the order of the kernel's memory
    serial = dict(zip(summed, space.through([kernel.type.shape[d] for d in summed]), strict=True))
    channel, *taps = (serial[d] for d in layout.kernel[1:])
    turned = use.integers("window_reversal", rank - 2, default=0)
    within = [scaled(tap, -1, size - 1) if turn else tap for tap, size, turn in zip(taps, sizes, turned, strict=True)]
    source = [
        index.add(sample, scaled(group, batch // by_batch if by_batch > 1 else 0)),
        index.add(channel, scaled(group, inputs if by_feature > 1 else 0)),
        *map(Slide.subscript, moves, places, within),
    ]
    reach = dict(zip(layout.input[2:], (move.reach for move in moves), strict=True))
    pixel = read_padded(use, image, _in_order(layout.input, source), [reach.get(d, (0, 0)) for d in range(rank)], zero)
    weight = use.tensors.read(kernel, _in_order(layout.kernel, [feature, channel, *taps]))
    total = _sum_of_products(use, space, pixel, weight)
    if bias:
        total = RULES["add"](use.build, use.type.element, total, _bias(use, bias[0], at, along))
    return use.result(space, at, total)


def _bias(use: OpUse, bias: Tensor, at: Subscripts, along: int) -> Node:
    """A bias has a value for each feature, or the result's own shape, where an extent of 1 is broadcast."""
    type, shape = use.type, bias.type.shape
    if bias.type == TensorType((type.shape[along],), type.element):
        return use.tensors.read(bias, [at[along]])
    fits = len(shape) in (0, type.rank) and all(n in (1, m) for n, m in zip(shape, type.shape, strict=False))
    use.expect(fits and bias.type.element is type.element, f"cannot add a bias of {bias.type} to {type}")
    return use.tensors.read(bias, [Index() if extent == 1 else i for extent, i in zip(shape, at, strict=False)])


LIFTERS: dict[str, Lifter] = {"dot": _dot, "dot_general": _dot_general, "convolution": _convolution}
