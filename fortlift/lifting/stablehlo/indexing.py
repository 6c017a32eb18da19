"""Operations whose subscripts are data. A start is moved as far as it takes for the whole slice to lie inside."""

from collections.abc import Sequence

from fortlift.frontend.stablehlo.module import Element, TensorType
from fortlift.lifting.stablehlo.elements import Arithmetic
from fortlift.lifting.stablehlo.tensors import Subscripts, Tensor
from fortlift.lifting.stablehlo.use import Lifter, OpUse
from fortlift.ops import Op, Type
from fortlift.tensor import index
from fortlift.tensor.graph import Index, Node, walk


def integer_at(use: OpUse, indices: Tensor, at: Subscripts, least: int, most: int) -> Index:
    """An element as a subscript, held within the limits."""
    use.expect(indices.type.element.is_integer, f"indices must be integers, not {indices.type}")
    if least == most:
        return Index(least)
    do, value = Arithmetic(use.build), use.tensors.read(indices, at)
    if any(node.type.is_real for node in walk([value])):  # a subscript must be integer work
        (stored,) = use.results(use.space(), (), [TensorType((), indices.type.element)], [value])
        value = use.tensors.read(stored, ())
    if indices.type.element is Element.UI32:
        value = do(Op.SELECT, do(Op.LT, value, 0), most, value)
    return index.of(use.build.convert(do(Op.MIN, do(Op.MAX, value, least), most), Type.I32))


def _starts(use: OpUse, operand: Tensor, given: Sequence[Tensor], sizes: Sequence[int]) -> list[Index]:
    shape = operand.type.shape
    use.expect(
        len(given) == len(shape) and not any(each.type.rank for each in given), "expected a scalar per dimension"
    )
    _fits(use, sizes, operand)
    return [integer_at(use, each, (), 0, extent - size) for each, extent, size in zip(given, shape, sizes, strict=True)]


def _fits(use: OpUse, sizes: Sequence[int], operand: Tensor) -> None:
    shape = operand.type.shape
    fits = len(sizes) == len(shape) and all(size <= extent for size, extent in zip(sizes, shape, strict=True))
    use.expect(fits, f"a slice of {list(sizes)} does not fit {operand.type}")


def _dynamic_slice(use: OpUse) -> list[Tensor]:
    use.expect(use.operands, "expected an operand")
    operand, *given = use.operands
    sizes = use.integers("slice_sizes", operand.type.rank, least=0)
    starts = _starts(use, operand, given, sizes)
    use.gives(sizes, operand.type.element)
    return use.tabulate(lambda at: use.tensors.read(operand, list(map(index.add, starts, at))))


def _dynamic_update_slice(use: OpUse) -> list[Tensor]:
    use.expect(len(use.operands) >= 2, "expected an operand and an update")
    operand, update, *given = use.operands
    starts = _starts(use, operand, given, update.type.shape)
    use.gives(operand.type.shape, operand.type.element)
    use.gives(operand.type.shape, update.type.element)
    result, whole, part = use.temporary(), use.space(), use.space()
    at = whole.over(operand.type.shape)
    whole.store((result, at, use.tensors.read(operand, at)))
    at = part.over(update.type.shape)
    part.store((result, list(map(index.add, starts, at)), use.tensors.read(update, at)))
    return [Tensor(use.type, result)]


def _gather(use: OpUse) -> list[Tensor]:
    operand, indices = use.take(2)
    shape, rank = operand.type.shape, operand.type.rank
    sizes = use.integers("slice_sizes", rank, least=0)
    _fits(use, sizes, operand)
    offsets = use.dimensions("offset_dims", use.type.rank, optional=True)
    collapsed, batching, mapped = (
        use.dimensions(name, rank, optional=True)
        for name in ("collapsed_slice_dims", "operand_batching_dims", "start_index_map")
    )
    partners = use.dimensions("start_indices_batching_dims", indices.type.rank, optional=True)
    (vector,) = use.integers("index_vector_dim", 1, default=0, least=0)
    kept = [d for d in range(rank) if d not in collapsed + batching]
    batch = [d for d in range(indices.type.rank) if d != vector]
    use.expect(
        vector <= indices.type.rank
        and len(mapped) == (*indices.type.shape, 1)[vector]
        and len(kept) == len(offsets) == use.type.rank - len(batch)
        and list(offsets) == sorted(offsets)
        and all(sizes[d] == 1 for d in collapsed + batching)
        and set(batching).isdisjoint(collapsed + mapped)
        and vector not in partners
        and [shape[d] for d in batching] == [indices.type.shape[d] for d in partners],
        f"its dimension numbers do not fit {operand.type}, {indices.type} and {use.type}",
    )
    places = [*(d for d in range(use.type.rank) if d not in offsets), *offsets]  # of the batch, then of the slice
    extents = [*(indices.type.shape[d] for d in batch), *(sizes[d] for d in kept)]
    use.gives([extent for _, extent in sorted(zip(places, extents, strict=True))], operand.type.element)

    def element(at: Subscripts) -> Node:
        in_batch = {d: at[place] for d, place in zip(batch, places, strict=False)}
        source = {d: at[place] for d, place in zip(kept, offsets, strict=True)}
        source |= {d: in_batch[partner] for d, partner in zip(batching, partners, strict=True)}
        for number, d in enumerate(mapped):
            where = [in_batch.get(each, Index(number)) for each in range(indices.type.rank)]
            source[d] = index.add(source.get(d, Index()), integer_at(use, indices, where, 0, shape[d] - sizes[d]))
        return use.tensors.read(operand, [source.get(d, Index()) for d in range(rank)])

    return use.tabulate(element)


LIFTERS: dict[str, Lifter] = {
    "dynamic_slice": _dynamic_slice,
    "dynamic_update_slice": _dynamic_update_slice,
    "gather": _gather,
}
