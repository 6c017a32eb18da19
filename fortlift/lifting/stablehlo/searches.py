"""scatter and sort. Each element of the result looks for its sources, which takes quadratic time but no ordering."""

from collections.abc import Sequence

from fortlift.frontend.stablehlo.module import Element, TensorType
from fortlift.lifting.stablehlo.elements import Arithmetic
from fortlift.lifting.stablehlo.indexing import integer_at
from fortlift.lifting.stablehlo.tensors import Subscripts, Tensor
from fortlift.lifting.stablehlo.use import Lifter, OpUse
from fortlift.ops import Op, Type
from fortlift.tensor import index
from fortlift.tensor.graph import Index, Node


def _scatter(use: OpUse) -> list[Tensor]:
    count = len(use.instruction.results)
    use.expect(count, "expected a result")
    inputs, indices, updates = use.take(2 * count + 1)[:count], use.operands[count], use.operands[count + 1 :]
    shape, given = inputs[0].type.shape, updates[0].type.shape
    windows = use.dimensions("update_window_dims", len(given), optional=True)
    inserted, batching, mapped = (
        use.dimensions(name, len(shape), optional=True)
        for name in ("inserted_window_dims", "input_batching_dims", "scatter_dims_to_operand_dims")
    )
    partners = use.dimensions("scatter_indices_batching_dims", indices.type.rank, optional=True)
    (vector,) = use.integers("index_vector_dim", 1, default=0, least=0)
    kept = [d for d in range(len(shape)) if d not in inserted + batching]
    batch = [d for d in range(indices.type.rank) if d != vector]
    scattered = [d for d in range(len(given)) if d not in windows]
    use.expect(
        [each.type for each in (*inputs, *updates)]
        == [TensorType(extents, each.type.element) for extents in (shape, given) for each in inputs]
        and vector <= indices.type.rank
        and len(mapped) == (*indices.type.shape, 1)[vector]
        and len(kept) == len(windows)
        and [given[d] for d in scattered] == [indices.type.shape[d] for d in batch]
        and set(batching).isdisjoint(inserted + mapped)
        and vector not in partners
        and [shape[d] for d in batching] == [indices.type.shape[d] for d in partners],
        f"its dimension numbers do not fit {inputs[0].type}, {indices.type} and {updates[0].type}",
    )

    do, space = Arithmetic(use.build), use.space()
    at = space.over(shape)
    entry = {partner: at[d] for d, partner in zip(batching, partners, strict=True)}
    searched = [d for d in batch if d not in partners]
    entry |= zip(searched, space.through([indices.type.shape[d] for d in searched]), strict=True)
    source = {d: entry[each] for d, each in zip(scattered, batch, strict=True)}
    window_of, hit = dict(zip(kept, windows, strict=True)), use.build.true
    for d in (d for d in range(len(shape)) if d not in batching):
        size, offset = given[window_of[d]] if d in window_of else 1, at[d]
        if d in mapped:
            where = [entry.get(each, Index(mapped.index(d))) for each in range(indices.type.rank)]
            offset = index.subtract(offset, integer_at(use, indices, where, -size, shape[d]))
        if d in mapped or size < shape[d]:
            place = use.build.from_index(offset)
            hit = do(Op.AND, hit, do(Op.AND, do(Op.LE, 0, place), do(Op.LT, place, size)))
        if d in window_of:
            source[window_of[d]] = offset
    news = [use.tensors.read(each, [source[d] for d in range(len(given))]) for each in updates]
    elements = [each.type.element for each in inputs]

    def step(olds: Sequence[Node]) -> list[Node]:
        combined = use.apply_body(elements * 2, [*olds, *news], elements)
        return [use.build.select(hit, new, old) for new, old in zip(combined, olds, strict=True)]

    finals = space.fold([use.tensors.read(each, at) for each in inputs], step)
    return use.results(space, at, [each.type for each in inputs], finals)


def _sort(use: OpUse) -> list[Tensor]:
    """An element's place is the number of those that go before it. The sort is always stable."""
    inputs = use.operands
    use.expect(inputs and all(each.type.shape == inputs[0].type.shape for each in inputs), "its inputs differ in shape")
    shape, do = inputs[0].type.shape, Arithmetic(use.build)
    (along,) = use.integers("dimension", 1, default=-1)
    use.expect(-len(shape) <= along < len(shape), f"dimension is {along}, but there are {len(shape)} dimensions")
    along %= len(shape)

    def goes_before(first: Subscripts, second: Subscripts) -> Node:
        values = [use.tensors.read(each, where) for each in inputs for where in (first, second)]
        return use.apply_body([each.type.element for each in inputs for _ in range(2)], values, [Element.I1])[0]

    counting = use.space()
    at = counting.over(shape)
    other = [*at[:along], *counting.through([shape[along]]), *at[along + 1 :]]
    earlier = do(Op.LT, use.build.from_index(other[along]), use.build.from_index(at[along]))
    before, after = goes_before(other, at), goes_before(at, other)
    first = do(Op.SELECT, do(Op.EQ, before, after), earlier, before)
    zero = use.build.splat(0, Type.I32)
    place = counting.fold([zero], lambda count: [do(Op.ADD, count[0], do(Op.SELECT, first, 1, zero))])
    (places,) = use.results(counting, at, [TensorType(shape, Element.I32)], place)

    picking = use.space()
    at = picking.over(shape)
    other = [*at[:along], *picking.through([shape[along]]), *at[along + 1 :]]
    hit = do(Op.EQ, use.tensors.read(places, other), use.build.from_index(at[along]))
    finals = picking.fold(
        [use.tensors.read(each, at) for each in inputs],
        lambda olds: [
            use.build.select(hit, use.tensors.read(each, other), old) for each, old in zip(inputs, olds, strict=True)
        ],
    )
    return use.results(picking, at, [each.type for each in inputs], finals)


LIFTERS: dict[str, Lifter] = {"scatter": _scatter, "sort": _sort}
