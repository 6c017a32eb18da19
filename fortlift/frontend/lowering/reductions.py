"""The intrinsic functions that combine the elements of arrays: SUM, MAXLOC, MATMUL and their like."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.fortran.symbols import DataType
from fortlift.frontend.lowering import values
from fortlift.frontend.lowering.algebra import (
    ONE,
    TRUE,
    ZERO,
    apply,
    constant,
    convert,
    is_nan,
    known,
    select,
    widest,
)
from fortlift.frontend.lowering.arithmetic import binary, common_type, converted
from fortlift.frontend.lowering.elementals import ELEMENTALS
from fortlift.frontend.lowering.emitter import Emitter
from fortlift.frontend.lowering.inquiries import model_number
from fortlift.frontend.lowering.sites import Site, as_array, dimension_of, per_dimension
from fortlift.frontend.lowering.values import (
    MAX_UNROLLED,
    ArrayValue,
    Element,
    Scalar,
    Subscripts,
    Value,
    condition,
    elementwise,
    known_size,
    machine_type,
    positions,
    scalar,
)
from fortlift.frontend.nest import Expr, Ref
from fortlift.frontend.sharing import COMBINERS
from fortlift.ops import Op, Type

# What combines the elements of each: an operator, or an elemental function.
_OPERATORS = {"sum": "+", "product": "*", "any": ".or.", "all": ".and.", "parity": ".neqv."}
_FUNCTIONS = {"maxval": "max", "minval": "min", "iall": "iand", "iany": "ior", "iparity": "ieor", "norm2": "hypot"}


def _start(name: str, type: DataType) -> Scalar:
    """The value that a reduction starts from."""
    machine = machine_type(type)
    # MAX and MIN prefer any number to a NaN, so a NaN is left only if there is nothing else.
    largest = float("nan") if machine.is_real else 2 ** (8 * (type.kind or 4) - 1) - 1
    value = {"product": 1, "all": 1, "iall": -1, "minval": largest, "maxval": -largest - 1}.get(name, 0)
    start = constant(value, machine)
    return Scalar(type, (start, constant(0, machine)) if type.base == "complex" else (start,))


def _combine(out: Emitter, name: str, total: Scalar, term: Scalar) -> Scalar:
    if name in _OPERATORS:
        return binary(out, _OPERATORS[name], total, term)
    return ELEMENTALS[_FUNCTIONS[name]].rule(out, total, term)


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
    if out.in_loop or name == "norm2":
        return total
    # Outside any loop, this is the work that the cores share.
    out.may_reduce |= {each.variable: COMBINERS[(_OPERATORS | _FUNCTIONS)[name]] for each in targets}
    return total.map(out.copy)


def _store(out: Emitter, targets: list[Ref], value: Scalar) -> None:
    for target, part in zip(targets, value.parts, strict=True):
        out.assign(target, part)


def _reduce(out: Emitter, name: str, source: ArrayValue, dim: Value | None) -> Value:
    if dim is None or source.rank == 1:
        return _accumulate(out, name, source.type, source.extents, source.element)
    along, extents = dimension_of(dim, source.rank), source.extents

    def at(kept: Subscripts) -> Scalar:
        def term(moving: Subscripts) -> Element:
            return source.element([*kept[:along], *moving, *kept[along:]])

        return _accumulate(out, name, source.type, [extents[along]], term)

    return values.array(source.type, [*extents[:along], *extents[along + 1 :]], at)


def _numeric_reduction(
    name: str, site: Site, array: Value, dim: Value | None = None, mask: Value | None = None
) -> Value:
    out, source = site.out, as_array(array)
    if dim and dim.type.base == "logical":
        dim, mask = None, dim
    merge = partial(ELEMENTALS["merge"].rule, out)
    terms = as_array(elementwise(out, merge, [source, _start(name, source.type), mask])) if mask else source
    result = _reduce(out, name, terms, dim)
    if name not in ("maxval", "minval") or source.type.base != "real":
        return result
    # With no elements, the result is the largest finite number, not a NaN.
    found: Value
    if mask:
        found = _reduce(out, "any", as_array(elementwise(out, lambda _, chosen: chosen, [source, mask])), dim)
    else:
        any_element: Expr = TRUE
        for extent in [source.extent(dimension_of(dim, source.rank))] if dim else source.extents:
            any_element = apply(Op.AND, any_element, apply(Op.LT, *widest(ZERO, extent)))
        found = Scalar(values.LOGICAL, (any_element,))
    limit = model_number("huge", site, source)
    return elementwise(out, merge, [result, limit if name == "minval" else limit.map(partial(apply, Op.NEG)), found])


def _logical_reduction(name: str, site: Site, mask: Value, dim: Value | None = None) -> Value:
    return _reduce(site.out, name, as_array(mask), dim)


def _count(site: Site, mask: Value, dim: Value | None = None, kind: Value | None = None) -> Value:
    ones = elementwise(site.out, lambda chosen: site.integer(select(condition(chosen), ONE, ZERO), kind), [mask])
    return _reduce(site.out, "sum", as_array(ones), dim)


def _norm2(site: Site, x: Value, dim: Value | None = None) -> Value:
    """The squares might overflow. So it is a chain of HYPOTs, or else, for the cores to share, a scaled sum."""
    out = site.out
    sizes = as_array(elementwise(out, partial(ELEMENTALS["abs"].rule, out), [x]))
    if out.in_loop or (dim and sizes.rank > 1):
        return _reduce(out, "norm2", sizes, dim)
    largest = out.share(scalar(_reduce(out, "maxval", sizes, None)).expr)
    zero, infinity = (constant(value, largest.type) for value in (0, float("inf")))
    is_usable = apply(Op.AND, apply(Op.LT, zero, largest), apply(Op.LT, largest, infinity))
    scale = out.copy(select(is_usable, largest, constant(1, largest.type)), "scale")

    def square(at: Subscripts) -> Scalar:
        scaled = out.share(apply(Op.DIV, scalar(sizes.element(at)).expr, scale))
        return Scalar(sizes.type, (apply(Op.MUL, scaled, scaled),))

    total = _accumulate(out, "sum", sizes.type, sizes.extents, square)
    return total.map(lambda squares: apply(Op.MUL, scale, apply(Op.SQRT, squares)))


def _location(name: str, site: Site, array: Value, dim: Value | None = None, mask: Value | None = None) -> Value:
    """The first place of the extreme value. A NaN is chosen only if there is nothing else."""
    out, source = site.out, as_array(array)
    if dim and dim.type.base == "logical":
        dim, mask = None, dim
    if source.rank != 1:
        raise KeepOnCpu(f"{name.upper()} is available on the device only for rank 1; search one column at a time")
    chosen = as_array(elementwise(out, lambda _, each: each, [source, mask])) if mask else None
    if not out.in_loop:
        found = _shared_location(out, name, source, chosen)
        return per_dimension(site, source, dim, lambda _: site.integer(found))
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
    return per_dimension(site, source, dim, lambda _: site.integer(place))


def _shared_location(out: Emitter, name: str, source: ArrayValue, chosen: ArrayValue | None) -> Expr:
    """Two reductions: the extreme value, and then the least place that has it."""
    extreme, places = name.replace("loc", "val"), DataType("integer", 4)
    nowhere = _start("minval", places).expr

    def among_chosen(at: Subscripts, value: Expr, otherwise: Expr) -> Expr:
        return select(condition(chosen.element(at)), value, otherwise) if chosen else value

    def value(at: Subscripts) -> Scalar:
        return scalar(source.element(at)).map(lambda each: among_chosen(at, each, _start(extreme, source.type).expr))

    best = out.share(_accumulate(out, extreme, source.type, source.extents, value).expr)

    def place(at: Subscripts) -> Scalar:
        is_best = apply(Op.EQ, scalar(source.element(at)).expr, best)
        is_best = apply(Op.OR, is_best, is_nan(best)) if best.type.is_real else is_best
        return Scalar(places, (among_chosen(at, select(is_best, at[0], nowhere), nowhere),))

    least = out.share(_accumulate(out, "minval", places, source.extents, place).expr)
    return select(apply(Op.EQ, least, nowhere), ZERO, least)


def _inner_product(out: Emitter, types: list[DataType], extent: Expr, pair: Callable[[Expr], list[Element]]) -> Scalar:
    name, operator = ("any", ".and.") if types[0].base == "logical" else ("sum", "*")

    def term(at: Subscripts) -> Scalar:
        return binary(out, operator, *(scalar(factor) for factor in pair(at[0])))

    return _accumulate(out, name, common_type(*types), [extent], term)


def _dot_product(site: Site, vector_a: Value, vector_b: Value) -> Value:
    if vector_a.type.base == "complex":
        vector_a = elementwise(site.out, partial(ELEMENTALS["conjg"].rule, site.out), [vector_a])
    a, b = as_array(vector_a), as_array(vector_b)
    extent = a.extent(0) if known(b.extent(0)) is None else b.extent(0)
    return _inner_product(site.out, [a.type, b.type], extent, lambda at: [a.element([at]), b.element([at])])


def _matmul(site: Site, matrix_a: Value, matrix_b: Value) -> Value:
    a, b = as_array(matrix_a), as_array(matrix_b)
    extent = a.extent(a.rank - 1) if known(b.extent(0)) is None else b.extent(0)

    def at(kept: Subscripts) -> Scalar:
        def pair(inner: Expr) -> list[Element]:
            return [a.element([*kept[: a.rank - 1], inner]), b.element([inner, *kept[a.rank - 1 :]])]

        return _inner_product(site.out, [a.type, b.type], extent, pair)

    return values.array(common_type(a.type, b.type), [*a.extents[:-1], *b.extents[1:]], at)


_NUMERIC = ("sum", "product", "maxval", "minval", "iall", "iany", "iparity")
REDUCTIONS: dict[str, Callable[..., Value]] = {
    **{name: partial(_numeric_reduction, name) for name in _NUMERIC},
    **{name: partial(_logical_reduction, name) for name in ("any", "all", "parity")},
    **{name: partial(_location, name) for name in ("maxloc", "minloc")},
    "norm2": _norm2,
    "count": _count,
    "dot_product": _dot_product,
    "matmul": _matmul,
}
