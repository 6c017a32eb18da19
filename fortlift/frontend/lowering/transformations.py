"""The intrinsic functions of whole arrays. Parameters have Fortran's names, as callers may use them as keywords."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.lowering import values
from fortlift.frontend.lowering.algebra import (
    FALSE,
    ONE,
    TRUE,
    ZERO,
    apply,
    at_least_zero,
    constant,
    convert,
    is_nan,
    known,
    select,
    times,
    widest,
)
from fortlift.frontend.lowering.arithmetic import binary, common_type, converted
from fortlift.frontend.lowering.elementals import ELEMENTALS
from fortlift.frontend.lowering.emitter import Emitter
from fortlift.frontend.lowering.values import (
    Array,
    Element,
    Scalar,
    Subscripts,
    Value,
    condition,
    elementwise,
    integer,
    known_integer,
    known_size,
    machine_type,
    positions,
    scalar,
)
from fortlift.frontend.nest import Bound, Expr, Ref
from fortlift.frontend.options import SourceOptions
from fortlift.frontend.symbols import DataType
from fortlift.ops import Op, Type

MAX_UNROLLED = 16  # elements

_OPERATORS = {"sum": "+", "product": "*", "any": ".or.", "all": ".and.", "parity": ".neqv."}
_FUNCTIONS = {"maxval": "max", "minval": "min", "iall": "iand", "iany": "ior", "iparity": "ieor"}


@dataclass(frozen=True)
class Site:
    """Where an intrinsic function is called."""

    out: Emitter
    options: SourceOptions

    def whole(self, expr: Expr, kind: Value | None) -> Scalar:
        """An integer result, of the kind asked for."""
        type = DataType("integer", known_integer(kind, "KIND") if kind else self.options.default_kind("integer"))
        return Scalar(type, (convert(expr, machine_type(type)),))


def _array(value: Value) -> Array:
    if not isinstance(value, Array):
        raise KeepOnCpu("a scalar stands where an array is needed")
    return value


def _dimension(dim: Value, rank: int) -> int:
    number = known_integer(dim, "DIM")
    if not 1 <= number <= rank:
        raise KeepOnCpu(f"DIM is {number}, but the rank is {rank}")
    return number - 1


def _start(name: str, type: DataType) -> Scalar:
    """The value that a reduction starts from."""
    machine = machine_type(type)
    largest = float("inf") if machine.is_real else (1 << 8 * (type.kind or 4) - 1) - 1
    value = {"product": 1, "all": 1, "iall": -1, "minval": largest, "maxval": -largest - 1}.get(name, 0)
    return Scalar(type, (constant(value, machine), constant(0, machine))[: 2 if type.base == "complex" else 1])


def _combine(out: Emitter, name: str, total: Scalar, term: Scalar) -> Scalar:
    if name in _OPERATORS:
        return binary(out, _OPERATORS[name], total, term)
    return ELEMENTALS["hypot" if name == "norm2" else _FUNCTIONS[name]].rule(out, total, term)


def _accumulate(
    out: Emitter, name: str, type: DataType, extents: Sequence[Expr], term: Callable[[Subscripts], Element]
) -> Scalar:
    total = _start(name, type)
    size = known_size(extents)
    if size is not None and size <= MAX_UNROLLED:
        for count, at in enumerate(positions(extents)):
            total = _combine(out, name, total, scalar(term(at))) if count else converted(scalar(term(at)), type)
        return total
    targets = [out.local(name, part.type) for part in total.parts]
    _store(out, targets, total)
    total = Scalar(type, tuple(targets))
    with out.over(extents) as at:
        following = _combine(out, name, total, scalar(term(at)))
        _store(out, targets, following.map(out.share) if name == "product" and len(targets) > 1 else following)
    return total


def _store(out: Emitter, targets: list[Ref], value: Scalar) -> None:
    for target, part in zip(targets, value.parts, strict=True):
        out.assign(target, part)


def _reduce(out: Emitter, name: str, source: Array, dim: Value | None) -> Value:
    if dim is None or source.rank == 1:
        return _accumulate(out, name, source.type, source.extents, source.element)
    along, extents = _dimension(dim, source.rank), source.extents

    def at(kept: Subscripts) -> Scalar:
        def term(moving: Subscripts) -> Element:
            return source.element([*kept[:along], *moving, *kept[along:]])

        return _accumulate(out, name, source.type, [extents[along]], term)

    return values.array(source.type, [*extents[:along], *extents[along + 1 :]], at)


def _numeric_reduction(
    name: str, site: Site, array: Value, dim: Value | None = None, mask: Value | None = None
) -> Value:
    out, source = site.out, _array(array)
    if dim and dim.type.base == "logical":
        dim, mask = None, dim
    merge = partial(ELEMENTALS["merge"].rule, out)
    terms = _array(elementwise(out, merge, [source, _start(name, source.type), mask])) if mask else source
    result = _reduce(out, name, terms, dim)
    if name not in ("maxval", "minval") or source.type.base != "real":
        return result
    # Of no elements, the result is the largest finite number, not an infinity.
    found: Value
    if mask:
        found = _reduce(out, "any", _array(elementwise(out, lambda _, chosen: chosen, [source, mask])), dim)
    else:
        any_element: Expr = TRUE
        for extent in [source.extent(_dimension(dim, source.rank))] if dim else source.extents:
            any_element = apply(Op.AND, any_element, apply(Op.LT, *widest(ZERO, extent)))
        found = Scalar(values.LOGICAL, (any_element,))
    limit = model_number("huge", site, source)
    return elementwise(out, merge, [result, limit if name == "minval" else limit.map(partial(apply, Op.NEG)), found])


def _logical_reduction(name: str, site: Site, mask: Value, dim: Value | None = None) -> Value:
    return _reduce(site.out, name, _array(mask), dim)


def _count(site: Site, mask: Value, dim: Value | None = None, kind: Value | None = None) -> Value:
    ones = elementwise(site.out, lambda chosen: site.whole(select(condition(chosen), ONE, ZERO), kind), [mask])
    return _reduce(site.out, "sum", _array(ones), dim)


def _norm2(site: Site, x: Value, dim: Value | None = None) -> Value:
    """A chain of HYPOTs, since the squares might overflow."""
    sizes = elementwise(site.out, partial(ELEMENTALS["abs"].rule, site.out), [x])
    return _reduce(site.out, "norm2", _array(sizes), dim)


def _location(name: str, site: Site, array: Value, dim: Value | None = None, mask: Value | None = None) -> Value:
    """The first place of the extreme value. A NaN is chosen only if there is nothing else."""
    out, source = site.out, _array(array)
    if dim and dim.type.base == "logical":
        dim, mask = None, dim
    if source.rank != 1:
        raise KeepOnCpu(f"{name.upper()} is available on the device only for rank 1; search one column at a time")
    chosen = _array(elementwise(out, lambda _, each: each, [source, mask])) if mask else None
    best, place = out.local("best", machine_type(source.type)), out.local(name, Type.I32)
    out.assign(best, constant(0, best.type))
    out.assign(place, ZERO)
    with out.over(source.extents) as at, out.when(condition(chosen.element(at)) if chosen else TRUE):
        value = out.share(scalar(source.element(at)).expr)
        beats = apply(Op.LT, best, value) if name == "maxloc" else apply(Op.LT, value, best)
        if best.type.is_real:
            beats = apply(Op.OR, beats, apply(Op.AND, is_nan(best), apply(Op.EQ, value, value)))
        with out.when(apply(Op.OR, apply(Op.EQ, place, ZERO), beats)):
            out.assign(best, value)
            out.assign(place, convert(at[0], Type.I32))
    return _per_dimension(site, source, dim, lambda _: site.whole(place, None))


def _inner_product(out: Emitter, types: list[DataType], extent: Expr, pair: Callable[[Expr], list[Element]]) -> Scalar:
    name, operator = ("any", ".and.") if types[0].base == "logical" else ("sum", "*")

    def term(at: Subscripts) -> Scalar:
        return binary(out, operator, *(scalar(factor) for factor in pair(at[0])))

    return _accumulate(out, name, common_type(*types), [extent], term)


def _dot_product(site: Site, vector_a: Value, vector_b: Value) -> Value:
    if vector_a.type.base == "complex":
        vector_a = elementwise(site.out, partial(ELEMENTALS["conjg"].rule, site.out), [vector_a])
    a, b = _array(vector_a), _array(vector_b)
    extent = a.extent(0) if known(b.extent(0)) is None else b.extent(0)
    return _inner_product(site.out, [a.type, b.type], extent, lambda at: [a.element([at]), b.element([at])])


def _matmul(site: Site, matrix_a: Value, matrix_b: Value) -> Value:
    a, b = _array(matrix_a), _array(matrix_b)
    extent = a.extent(a.rank - 1) if known(b.extent(0)) is None else b.extent(0)

    def at(kept: Subscripts) -> Scalar:
        def pair(inner: Expr) -> list[Element]:
            return [a.element([*kept[: a.rank - 1], inner]), b.element([inner, *kept[a.rank - 1 :]])]

        return _inner_product(site.out, [a.type, b.type], extent, pair)

    return values.array(common_type(a.type, b.type), [*a.extents[:-1], *b.extents[1:]], at)


def _transpose(site: Site, matrix: Value) -> Value:
    source = _array(matrix)
    return values.array(source.type, source.extents[::-1], lambda at: source.element(at[::-1]))


def _spread(site: Site, source: Value, dim: Value, ncopies: Value) -> Value:
    along, copies = _dimension(dim, values.rank_of(source) + 1), site.out.hoist(integer(ncopies))
    if not isinstance(source, Array):
        repeated = scalar(source).map(site.out.hoist)
        return values.array(source.type, [copies], lambda at: repeated)
    extents = [*source.extents[:along], copies, *source.extents[along:]]
    return values.array(source.type, extents, lambda at: source.element([*at[:along], *at[along + 1 :]]))


def _reshape(site: Site, source: Value, shape: Value) -> Value:
    flat, sizes = _array(source), _array(shape)
    if known_size(sizes.extents) not in range(1, 16):
        raise KeepOnCpu("the rank that RESHAPE gives is not a constant; write its SHAPE as an array constructor")
    extents = [site.out.hoist(integer(sizes.element(at))) for at in positions(sizes.extents)]

    def at(places: Subscripts) -> Element:
        return values.element_after(site.out, flat, values.offset_of(places, extents.__getitem__))

    return replace(values.array(flat.type, extents, at), is_fixed=flat.is_fixed)


def _size(site: Site, array: Value, dim: Value | None = None, kind: Value | None = None) -> Value:
    source = _array(array)
    size = site.whole(ONE, kind).expr
    for extent in [source.extent(_dimension(dim, source.rank))] if dim else source.extents:
        size = times(size, at_least_zero(extent))
    return site.whole(size, kind)


def _per_dimension(site: Site, source: Array, dim: Value | None, each: Callable[[int], Scalar]) -> Value:
    if dim:
        return each(_dimension(dim, source.rank))
    elements = [each(dimension).map(site.out.hold) for dimension in range(source.rank)]
    return values.table(site.out, elements[0].type, elements)


def _shape(site: Site, source: Value, kind: Value | None = None) -> Value:
    whole = _array(source)
    return _per_dimension(site, whole, None, lambda dimension: site.whole(at_least_zero(whole.extent(dimension)), kind))


def _bound(upper: bool, site: Site, array: Value, dim: Value | None = None, kind: Value | None = None) -> Value:
    source = _array(array)

    def each(dimension: int) -> Scalar:
        if source.assumed_from and dimension == source.rank - 1 and not upper:
            return site.whole(source.assumed_from, kind)
        low, high = span = widest(*source.span(dimension))
        # The bounds of an empty dimension are 1 and 0. The host's are so already.
        is_empty = FALSE if isinstance(high, Bound) or (known(low) == 1 and not upper) else apply(Op.LT, high, low)
        return site.whole(select(is_empty, constant(not upper, low.type), span[upper]), kind)

    return _per_dimension(site, source, dim, each)


def model_number(name: str, site: Site, x: Value) -> Scalar:
    """HUGE, EPSILON and the like, which depend only on the type."""
    machine, width = machine_type(x.type), 8 * (x.type.kind or 4)
    if machine.is_real:
        digits, top, precision, span = (24, 128, 6, 37) if machine is Type.F32 else (53, 1024, 15, 307)
        same = {"huge": (2 - 2.0 ** (1 - digits)) * 2.0 ** (top - 1), "tiny": 2.0 ** (2 - top)}
        same["epsilon"] = 2.0 ** (1 - digits)
        whole = {"digits": digits, "maxexponent": top, "minexponent": 3 - top, "precision": precision, "range": span}
    else:
        same = {"huge": (1 << width - 1) - 1, "bit_size": width}
        whole = {"digits": width - 1, "range": len(str(1 << width - 1)) - 1}
    whole |= {"kind": width // 8, "radix": 2, "storage_size": width * (2 if x.type.base == "complex" else 1)}
    if name in same:
        return Scalar(x.type, (constant(same[name], machine),))
    if name not in whole:
        raise KeepOnCpu(f"{name.upper()} is asked of {x.type}")
    return site.whole(constant(whole[name], Type.I32), None)


_MODEL = "huge tiny epsilon digits maxexponent minexponent precision range radix kind bit_size storage_size"
TRANSFORMATIONS: dict[str, Callable[..., Value]] = {
    **{name: partial(_numeric_reduction, name) for name in ("sum", "product", *_FUNCTIONS)},
    **{name: partial(_logical_reduction, name) for name in ("any", "all", "parity")},
    **{name: partial(model_number, name) for name in _MODEL.split()},
    **{name: partial(_location, name) for name in ("maxloc", "minloc")},
    "norm2": _norm2,
    "count": _count,
    "dot_product": _dot_product,
    "matmul": _matmul,
    "transpose": _transpose,
    "spread": _spread,
    "reshape": _reshape,
    "size": _size,
    "shape": _shape,
    "lbound": partial(_bound, False),
    "ubound": partial(_bound, True),
}
