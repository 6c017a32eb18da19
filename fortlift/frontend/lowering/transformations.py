"""The intrinsic functions that give the same data another shape or type."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.lowering import values
from fortlift.frontend.lowering.algebra import (
    apply,
)
from fortlift.frontend.lowering.sites import Site, as_array, dimension_of
from fortlift.frontend.lowering.values import (
    ArrayValue,
    Element,
    Scalar,
    Subscripts,
    Value,
    integer,
    known_size,
    positions,
    scalar,
)
from fortlift.ops import Op


def _transpose(site: Site, matrix: Value) -> Value:
    source = as_array(matrix)
    return values.array(source.type, source.extents[::-1], lambda at: source.element(at[::-1]))


def _spread(site: Site, source: Value, dim: Value, ncopies: Value) -> Value:
    along, copies = dimension_of(dim, values.rank_of(source) + 1), site.out.hoist(integer(ncopies))
    if not isinstance(source, ArrayValue):
        repeated = scalar(source).map(site.out.hoist)
        return values.array(source.type, [copies], lambda at: repeated)
    extents = [*source.extents[:along], copies, *source.extents[along:]]
    return values.array(source.type, extents, lambda at: source.element([*at[:along], *at[along + 1 :]]))


def _reshape(site: Site, source: Value, shape: Value) -> Value:
    flat, sizes = as_array(source), as_array(shape)
    if known_size(sizes.extents) not in range(1, 16):
        raise KeepOnCpu("the rank that RESHAPE gives is not a constant; write its SHAPE as an array constructor")
    extents = [site.out.hoist(integer(sizes.element(at))) for at in positions(sizes.extents)]

    def at(places: Subscripts) -> Element:
        return values.element_after(site.out, flat, values.offset_of(places, extents.__getitem__))

    return replace(values.array(flat.type, extents, at), is_fixed=flat.is_fixed)


def _transfer(site: Site, source: Value, mold: Value) -> Value:
    given, type = scalar(source, "integer", "real"), scalar(mold, "integer", "real").type
    if given.type.kind != type.kind:
        raise KeepOnCpu("TRANSFER is available on the device only between numbers of one size; do it before the loop")
    return Scalar(type, (given.expr if given.type == type else apply(Op.BITCAST, given.expr),))


TRANSFORMATIONS: dict[str, Callable[..., Value]] = {
    "transpose": _transpose,
    "spread": _spread,
    "reshape": _reshape,
    "transfer": _transfer,
}
