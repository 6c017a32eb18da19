"""Variables of a loop's own, made with a BLOCK where no directive can make them."""

import re
from collections.abc import Collection, Sequence

from fortlift.diagnostics import FortliftError
from fortlift.frontend.directives.environment import is_variable
from fortlift.frontend.directives.usage import usage_of
from fortlift.frontend.fortran.splice import Splicer, start_of
from fortlift.frontend.fortran.statements import Statement
from fortlift.frontend.fortran.symbols import Symbol
from fortlift.frontend.fortran.text import split


def block_with_copies(
    names: Sequence[str], loop: Statement, initialised: Collection[str] = ()
) -> tuple[list[str], list[str]]:
    """The lines that open and close a BLOCK with variables of the same names."""
    outer = {name: f"fortlift_outer_{number}" for number, name in enumerate(names, 1)}
    lines = [_declaration(name, outer[name], loop) for name in names]
    for name in initialised:
        lines.append(f"{name} {'=>' if 'pointer' in loop.scope.lookup(name).attributes else '='} {outer[name]}")
    pairs = ", ".join(
        f"{alias} => {name}" for name, alias in outer.items() if re.search(rf"{alias}\b", " ".join(lines))
    )
    opening, closing = ([f"associate ({pairs})"], ["end associate"]) if pairs else ([], [])
    return [*opening, "block", *lines], ["end block", *closing]


def mention_implied(loop: Statement, declared: Collection[str], splicer: Splicer) -> None:
    """gfortran would make a BLOCK the home of an implicitly typed variable that is first mentioned there.

    The mention stands at the start of the procedure, where no variable is a running loop's index.
    """
    unit = loop.scope.unit
    changed = {name for each in loop.scope.source.construct(loop) for name in usage_of(each).changes}
    symbols = (loop.scope.lookup(name) for name in sorted(changed.difference(declared)))
    names = (each.name for each in symbols if is_variable(each) and not each.declared and each.scope is unit)
    splicer.first_before(start_of(unit), [f"if (.false.) {name} = {name}" for name in names])


def _declaration(name: str, outer: str, loop: Statement) -> str:
    """`outer` names the variable outside, for what only a run knows of it."""
    symbol = loop.scope.lookup(name)
    if not is_variable(symbol) or symbol.type is None or "allocatable" in symbol.attributes:
        raise FortliftError(f"{name} cannot be local to this loop", loop.position)
    type, kind = symbol.type, symbol.type.kind or f"kind({outer})"
    if type.is_derived:
        spelling = str(symbol.type_code)
    else:
        spelling = f"character(len({outer}), {kind})" if type.base == "character" else f"{type.base}({kind})"
    if "pointer" in symbol.attributes:
        spelling, bounds = f"{spelling}, pointer", [":"] * symbol.rank
    else:
        spelling += ", target" * ("target" in symbol.attributes)
        bounds = [_bounds(symbol, dimension, outer) for dimension in range(symbol.rank)]
    return f"{spelling} :: {name}({', '.join(bounds)})" if bounds else f"{spelling} :: {name}"


def _bounds(symbol: Symbol, dimension: int, outer: str) -> str:
    written = split(symbol.dimensions[dimension], ":") if symbol.dimensions else [""]
    values = [symbol.scope.integer_constant(bound) if bound else None for bound in written]
    if None in values:
        return f"lbound({outer}, {dimension + 1}):ubound({outer}, {dimension + 1})"
    return ":".join(map(str, values))
