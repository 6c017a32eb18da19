"""The intrinsic functions that ask about an array's shape, or about a type."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from fortlift.diagnostics import KeepOnCpu
from fortlift.frontend.fortran.kinds import INTEGER_RANGES, REAL_MODELS, selected_int_kind, selected_real_kind
from fortlift.frontend.lowering.algebra import (
    FALSE,
    ONE,
    apply,
    at_least_zero,
    constant,
    known,
    select,
    times,
    widest,
)
from fortlift.frontend.lowering.reals import FORMATS
from fortlift.frontend.lowering.sites import Site, as_array, dimension_of, per_dimension
from fortlift.frontend.lowering.values import (
    Scalar,
    Value,
    known_integer,
    machine_type,
)
from fortlift.frontend.nest import Bound
from fortlift.ops import Op, Type


def _size(site: Site, array: Value, dim: Value | None = None, kind: Value | None = None) -> Value:
    source = as_array(array)
    size = site.integer(ONE, kind).expr
    for extent in [source.extent(dimension_of(dim, source.rank))] if dim else source.extents:
        size = times(size, site.integer(at_least_zero(extent), kind).expr)
    return site.integer(size, kind)


def _shape(site: Site, source: Value, kind: Value | None = None) -> Value:
    whole = as_array(source)
    return per_dimension(
        site, whole, None, lambda dimension: site.integer(at_least_zero(whole.extent(dimension)), kind)
    )


def _bound(upper: bool, site: Site, array: Value, dim: Value | None = None, kind: Value | None = None) -> Value:
    source = as_array(array)

    def each(dimension: int) -> Scalar:
        if source.assumed_from and dimension == source.rank - 1 and not upper:
            return site.integer(source.assumed_from, kind)
        low, high = widest(*source.span(dimension))
        # The bounds of an empty dimension are 1 and 0. The host's are so already.
        is_empty = FALSE if isinstance(high, Bound) or (known(low) == 1 and not upper) else apply(Op.LT, high, low)
        if_empty, bound = (0, high) if upper else (1, low)
        return site.integer(select(is_empty, constant(if_empty, low.type), bound), kind)

    return per_dimension(site, source, dim, each)


def model_number(name: str, site: Site, x: Value) -> Scalar:
    """HUGE, EPSILON and the like, which depend only on the type."""
    machine, kind = machine_type(x.type), x.type.kind or 4
    width = 8 * kind
    of_its_type: dict[str, float]
    integers = {"kind": kind, "radix": 2, "storage_size": 2 * width if x.type.base == "complex" else width}
    if machine.is_real:
        digits, top = FORMATS[machine].digits, FORMATS[machine].max_exponent
        epsilon = 2.0 ** (1 - digits)
        of_its_type = {"huge": (2 - epsilon) * 2.0 ** (top - 1), "tiny": 2.0 ** (2 - top), "epsilon": epsilon}
        integers |= {"digits": digits, "maxexponent": top, "minexponent": 3 - top, **REAL_MODELS[kind]._asdict()}
    else:
        of_its_type = {"huge": 2 ** (width - 1) - 1, "bit_size": width}
        integers |= {"digits": width - 1, "range": INTEGER_RANGES[kind]}
    if name in of_its_type:
        return Scalar(x.type, (constant(of_its_type[name], machine),))
    if name not in integers:
        raise KeepOnCpu(f"{name.upper()} is asked of {x.type}")
    return site.integer(constant(integers[name], Type.I32))


def _selected_int_kind(site: Site, r: Value) -> Value:
    return site.integer(constant(selected_int_kind(known_integer(r, "R")), Type.I32))


def _selected_real_kind(
    site: Site, p: Value | None = None, r: Value | None = None, radix: Value | None = None
) -> Value:
    given = {name: known_integer(each, name.upper()) for name, each in (("p", p), ("r", r), ("radix", radix)) if each}
    kind = selected_real_kind(**given)
    return site.integer(constant(kind, Type.I32))


_MODEL = "huge tiny epsilon digits maxexponent minexponent precision range radix kind bit_size storage_size"
INQUIRIES: dict[str, Callable[..., Value]] = {
    **{name: partial(model_number, name) for name in _MODEL.split()},
    "size": _size,
    "shape": _shape,
    "lbound": partial(_bound, False),
    "ubound": partial(_bound, True),
    "selected_int_kind": _selected_int_kind,
    "selected_real_kind": _selected_real_kind,
}
