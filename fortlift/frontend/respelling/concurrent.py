"""DO CONCURRENT: what gfortran 12 lacks of it becomes plain Fortran, and `--offload` puts it in a region."""

import re
from collections.abc import Sequence

from fortlift.diagnostics import FortliftError
from fortlift.frontend.directives.directives import Clause, Directive, read_clauses
from fortlift.frontend.directives.environment import is_device_procedure, is_variable
from fortlift.frontend.directives.regions import directive_of, read_region, target_regions
from fortlift.frontend.directives.usage import usage_of
from fortlift.frontend.fortran.source import Source
from fortlift.frontend.fortran.splice import Splicer, labelled, omp
from fortlift.frontend.fortran.statements import Kind, Statement, do_label, is_concurrent
from fortlift.frontend.fortran.symbols import Category, Symbol
from fortlift.frontend.fortran.text import NAME, bracketed, split

_LOCALITY = ("local", "local_init", "shared", "default", "reduce")
_INDEX = re.compile(rf"({NAME})=(?!=)")


def respell_concurrent(source: Source, splicer: Splicer, offers: bool) -> None:
    loops = list(filter(is_concurrent, source.statements))
    plain = not offers and not any(_parts(loop)[0] or _parts(loop)[2] for loop in loops)
    if plain or not loops:
        return
    regions = [(each.first.index, each.last.index) for each in target_regions(source)]
    for loop in loops:
        type, controls, locality = _parts(loop)
        end = source.end_of(loop)
        reductions = tuple(Clause("reduction", clause.argument) for clause in locality if clause.name == "reduce")
        own = _own_directive(loop)
        first, last = (own, read_region(source, own).last) if own else (loop, end)
        before, after = _declaring_indices(loop, type, controls)
        if type or locality:
            splicer.replace(loop, [_header(loop, controls, is_labelled=not before)])
        if before:
            splicer.before(first, [labelled(loop, "continue"), *before])
        if own or any(start < loop.index <= stop for start, stop in regions):
            _permit(reductions, loop, own, splicer)
        elif offers and _can_be_offered(loop):
            offer = Directive(("target", "loop"), (Clause("ompx_offer", "concurrent"), *reductions))
            splicer.before(loop, [omp(offer)])
            regions.append((loop.index, end.index))
        _make_local(loop, locality, splicer)
        if after:
            splicer.first_after(last, after)
            splicer.end_shared_loops(first, end, last)


def with_locality(loop: Statement, clauses: Sequence[Clause], splicer: Splicer) -> None:
    """Gives the loop what a directive's `private` and `reduction` clauses say, unless it says so itself."""
    type, controls, locality = _parts(loop)
    said = Directive((), locality).listed(*_LOCALITY) | set(_indices(controls))
    for clause in clauses:
        name = "local" if clause.name == "private" else "reduce"
        prefix = f"{clause.modifier}:" * bool(clause.modifier)
        locality += tuple(Clause(name, prefix + item) for item in clause.items if item not in said)
    header = _header(loop, f"{type}::{controls}" if type else controls, is_labelled=True)
    splicer.replace(loop, [" ".join([header, *map(str, locality)])])


def _permit(reductions: tuple[Clause, ...], loop: Statement, own: Statement | None, splicer: Splicer) -> None:
    """A directive tells the device that it may add in any order. The rewriter drops it from the CPU's text."""
    if reductions and own:
        splicer.replace(own, [omp(" ".join([own.text, *map(str, reductions)]))])
    elif reductions:
        splicer.before(loop, [omp(Directive(("loop",), (Clause("bind", "thread"), *reductions)))])


def _parts(loop: Statement) -> tuple[str, str, tuple[Clause, ...]]:
    """The type of the indices, their controls with the mask, and the locality."""
    header, rest = bracketed(loop.code)
    *type, controls = split(header, "::") or [""]
    try:
        locality = read_clauses(rest)
    except ValueError as error:
        raise FortliftError(f"invalid DO CONCURRENT statement: {error}", loop.position) from None
    if unknown := [clause for clause in locality if clause.name not in _LOCALITY]:
        raise FortliftError(f"{unknown[0]} is not a locality of DO CONCURRENT", loop.position)
    return "".join(type), controls, locality


def _header(loop: Statement, controls: str, is_labelled: bool) -> str:
    line = f"{f'{loop.name}: ' if loop.name else ''}do {do_label(loop) or ''} concurrent ({controls})"
    return labelled(loop, line) if is_labelled else line


def _indices(controls: str) -> list[str]:
    return [found[1] for control in split(controls) if (found := _INDEX.match(control))]


def _own_directive(loop: Statement) -> Statement | None:
    before = loop.scope.source.statements[loop.index - 1]
    directive = directive_of(before)
    return before if directive and directive.is_loop and not directive.is_end else None


def _can_be_offered(loop: Statement) -> bool:
    """No directive may stand in a pure procedure, or in a `simd` loop. A device's procedure runs there anyway."""
    source, unit = loop.scope.source, loop.scope.unit
    if unit.is_pure or is_device_procedure(unit):
        return False
    around = (each for each in source.statements[unit.first : loop.index] if each.kind is Kind.DO)
    directives = (_own_directive(each) for each in around if source.end_of(each).index >= loop.index)
    return not any(each and (found := directive_of(each)) and found.has("simd", "loop") for each in directives)


def _declaring_indices(loop: Statement, type: str, controls: str) -> tuple[list[str], list[str]]:
    """An index only borrows the type of a variable of its name, so one that has the right type will do."""
    wanted = loop.scope.data_type(type) if type else None
    symbols = {name: loop.scope.lookup(name) for name in _indices(controls) if wanted}
    new = [name for name, each in symbols.items() if not _is_plain(each) or each.type != wanted]
    if not new:
        return [], []
    return [*_mentioning_implied(loop, new), "block", f"{type} :: {', '.join(new)}"], ["end block"]


def _is_plain(symbol: Symbol) -> bool:
    is_local = symbol.category is Category.VARIABLE and symbol.declared and not symbol.attributes
    return is_local and not symbol.rank and bool(symbol.type and symbol.type.kind)


def _mentioning_implied(loop: Statement, declared: Sequence[str]) -> list[str]:
    """gfortran would make a BLOCK the home of an implicitly typed variable that is first mentioned there."""
    changed = {name for each in loop.scope.source.construct(loop) for name in usage_of(each).changes}
    symbols = (loop.scope.lookup(name) for name in sorted(changed.difference(declared)))
    return [f"if (.false.) {each.name} = {each.name}" for each in symbols if is_variable(each) and not each.declared]


def _make_local(loop: Statement, locality: Sequence[Clause], splicer: Splicer) -> None:
    """Each iteration gets a BLOCK with variables of the same names."""
    names = {
        name: clause.name == "local_init" for clause in locality if "local" in clause.name for name in clause.items
    }
    if not names:
        return
    end = loop.scope.source.end_of(loop)
    if end.kind not in (Kind.END_DO, Kind.CONTINUE):
        raise FortliftError("a DO CONCURRENT with LOCAL must end with END DO or CONTINUE", loop.position)
    outer = {name: f"fortlift_outer_{number}" for number, name in enumerate(names, 1)}
    lines = [_declaration(name, outer[name], loop) for name in names]
    for name in (name for name, is_copied in names.items() if is_copied):
        lines.append(f"{name} {'=>' if 'pointer' in loop.scope.lookup(name).attributes else '='} {outer[name]}")
    pairs = ", ".join(
        f"{alias} => {name}" for name, alias in outer.items() if re.search(rf"{alias}\b", " ".join(lines))
    )
    opening, closing = ([f"associate ({pairs})"], ["end associate"]) if pairs else ([], [])
    splicer.after(loop, [*_mentioning_implied(loop, list(names)), *opening, "block", *lines])
    splicer.first_before(end, ["end block", *closing])


def _declaration(name: str, outer: str, loop: Statement) -> str:
    """`outer` names the variable outside, for what only a run knows of it."""
    symbol = loop.scope.lookup(name)
    if not is_variable(symbol) or symbol.type is None or "allocatable" in symbol.attributes:
        raise FortliftError(f"{name} cannot be local to a DO CONCURRENT", loop.position)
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
