"""DO CONCURRENT: what gfortran 12 lacks of it becomes plain Fortran, and `--offload` puts it in a region."""

import re
from collections.abc import Sequence

from fortlift.diagnostics import FortliftError
from fortlift.frontend.directives.directives import Clause, Directive, read_clauses
from fortlift.frontend.directives.environment import is_device_procedure, is_threadprivate
from fortlift.frontend.directives.regions import directive_of, read_region, target_regions
from fortlift.frontend.directives.usage import mentioned_in
from fortlift.frontend.fortran.source import Source
from fortlift.frontend.fortran.splice import Splicer, labelled, omp
from fortlift.frontend.fortran.statements import Kind, Statement, do_label, is_concurrent
from fortlift.frontend.fortran.symbols import Category, Symbol
from fortlift.frontend.fortran.text import NAME, bracketed, split
from fortlift.frontend.respelling.local_copies import block_with_copies, mention_implied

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
        is_in_a_region = any(start < loop.index <= stop for start, stop in regions)
        is_offered = offers and not own and not is_in_a_region and _can_be_offered(loop)
        indices = _new_indices(loop, type, controls)
        # A jump to the loop's label must lead to what now comes before it.
        moves_label = bool(indices) or (is_offered and loop.label is not None)
        if type or locality or moves_label:
            splicer.replace(loop, [_header(loop, controls, is_labelled=not moves_label)])
        if moves_label:
            splicer.before(first, [labelled(loop, "continue")])
        if indices:
            mention_implied(loop, indices, splicer)
            splicer.before(first, ["block", f"{type} :: {', '.join(indices)}"])
            splicer.first_after(last, ["end block"])
            splicer.end_shared_loops(first, end, last)
        if is_offered:
            offer = Directive(("target", "loop"), (Clause("ompx_offer", "concurrent"), *reductions))
            splicer.before(loop, [omp(offer)])
            regions.append((loop.index, end.index))
        elif own or is_in_a_region:
            _permit(reductions, loop, own, splicer)
        _make_local(loop, Directive((), locality), splicer)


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
    if reductions and own and (directive := directive_of(own)):
        said = directive.listed("reduction")
        new = [Clause("reduction", f"{c.modifier}:{item}") for c in reductions for item in c.items if item not in said]
        splicer.replace(own, [omp(" ".join([own.text, *map(str, new)]))])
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
    """No region may stand in a pure procedure or a `simd` loop, or use a thread's own variable.

    A device's procedure runs there anyway.
    """
    source, unit = loop.scope.source, loop.scope.unit
    if unit.is_pure or is_device_procedure(unit):
        return False
    if any(is_threadprivate(loop.scope.lookup(name)) for name in mentioned_in(source.construct(loop))):
        return False
    around = (each for each in source.statements[unit.first : loop.index] if each.kind is Kind.DO)
    directives = (_own_directive(each) for each in around if source.end_of(each).index >= loop.index)
    return not any(each and (found := directive_of(each)) and found.has("simd", "loop") for each in directives)


def _new_indices(loop: Statement, type: str, controls: str) -> list[str]:
    """An index only borrows the type of a variable of its name, so one that has the right type will do."""
    wanted = loop.scope.data_type(type) if type else None
    symbols = {name: loop.scope.lookup(name) for name in _indices(controls) if wanted}
    return [name for name, each in symbols.items() if not _is_plain(each) or each.type != wanted]


def _is_plain(symbol: Symbol) -> bool:
    is_local = symbol.category is Category.VARIABLE and symbol.declared and not symbol.attributes
    return is_local and not symbol.rank and bool(symbol.type and symbol.type.kind)


def _make_local(loop: Statement, locality: Directive, splicer: Splicer) -> None:
    """Each iteration gets a BLOCK."""
    if not (names := sorted(locality.listed("local", "local_init"))):
        return
    source = loop.scope.source
    end = source.end_of(loop)
    is_shared = any(source.ends.get(each.index) == end.index for each in source.construct(loop)[1:])
    if is_shared or end.kind not in (Kind.END_DO, Kind.CONTINUE):
        raise FortliftError("a DO CONCURRENT with LOCAL must end with its own END DO or CONTINUE", loop.position)
    opening, closing = block_with_copies(names, loop, sorted(locality.listed("local_init")))
    mention_implied(loop, names, splicer)
    splicer.after(loop, opening)
    splicer.first_before(end, closing)
