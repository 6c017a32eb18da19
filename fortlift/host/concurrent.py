"""Tells the runtime what a bare DO CONCURRENT stores in, so that no copy from the device undoes it unnoticed."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from fortlift.frontend.directives.reach import written_arguments
from fortlift.frontend.directives.references import Reference, references_in
from fortlift.frontend.directives.regions import directive_of
from fortlift.frontend.directives.usage import action_of, usage_of
from fortlift.frontend.fortran.derived import is_indirect
from fortlift.frontend.fortran.scopes import Scope
from fortlift.frontend.fortran.statements import COUNTED_DO, Kind, Statement, is_concurrent
from fortlift.frontend.fortran.symbols import Category, Shape
from fortlift.frontend.fortran.text import NAME, bracketed, names_in, split
from fortlift.host.describe import describe
from fortlift.host.literals import string
from fortlift.host.output import Output

_MOST_DETAIL = 32  # iterations
_SHIFTED = re.compile(rf"({NAME})([-+]\d+)?")
_STRAIGHT = (Kind.DO, Kind.END_DO, Kind.CONTINUE, Kind.ASSIGNMENT, Kind.CALL, Kind.DIRECTIVE)

Ranges = dict[str, list[str] | None]  # the limits of each index; None if they are not known before the nest


@dataclass(frozen=True)
class _Store:
    code: str
    is_sure: bool  # that all of it is stored in


def mark_stores(loop: Statement, output: Output) -> None:
    before = directive_of(output.source.statements[loop.index - 1])
    if before and before.is_loop and not before.is_end:
        return
    if _is_a_detail(loop):
        return
    lines = []
    for store in dict.fromkeys(_stores(loop)):
        lines += describe(store.code, loop.scope.designator(store.code), "assigned" if store.is_sure else "", loop)
    if lines:
        lines = [
            "if (fortlift_may_compute()) then",
            *lines,
            f"call fortlift_computes({string(loop.position)})",
            "end if",
        ]
        output.splicer.before(loop, output.calling(loop, lines))


def _is_a_detail(loop: Statement) -> bool:
    """Such as a loop over the three parts of a vector, in a procedure that other loops call. Telling would slow it."""
    ranges = [[loop.scope.integer_constant(limit) for limit in limits[:2]] for limits in (_limits(loop) or {}).values()]
    trips = [last - first + 1 for first, last in ranges if first is not None and last is not None]
    is_short = bool(ranges) and len(trips) == len(ranges) and math.prod(trips) <= _MOST_DETAIL
    return is_short and bool(loop.scope.unit.prefixes & {"pure", "elemental"})


def _stores(loop: Statement) -> Iterator[_Store]:
    source = loop.scope.source
    statements = source.construct(loop)
    headers = {each: _limits(each) for each in statements if each.kind is Kind.DO}
    varying = set().union(*(usage_of(each).changes for each in statements), *(h or () for h in headers.values()))
    is_straight = all(each.kind in _STRAIGHT for each in statements) and None not in headers.values()
    for statement in statements:
        around = (h or {} for each, h in headers.items() if each.index < statement.index <= source.end_of(each).index)
        ranges: Ranges = {
            index: limits if varying.isdisjoint(names_in(",".join(limits))) else None
            for header in around
            for index, limits in header.items()
        }
        for target in _targets(statement):
            if statement.scope.lookup(target.parts[0].name) is not loop.scope.lookup(target.parts[0].name):
                continue
            is_exact = is_straight and statement.kind is Kind.ASSIGNMENT
            if section := _section(target, ranges, varying) if is_exact else None:
                yield from (_Store(section, True) for _ in loop.scope.designator(section)[:1])
            elif whole := _whole_array(target, loop.scope):
                yield _Store(whole, False)


def _limits(loop: Statement) -> dict[str, list[str]] | None:
    """The limits of each index. None unless the loop runs through all of them, and working them out has no effect."""
    if usage_of(loop).calls:
        return None
    if not is_concurrent(loop):
        counted = COUNTED_DO.match(loop.code)
        return {counted[1]: split(counted[2])} if counted else None
    controls = [split(control, "=") for control in split(split(bracketed(loop.code)[0], "::")[-1])]
    return {each[0]: split(each[1], ":") for each in controls} if all(len(each) == 2 for each in controls) else None


def _targets(statement: Statement) -> Iterator[Reference]:
    if action_of(statement) is Kind.CALL:
        yield from written_arguments(statement)
    changed = usage_of(statement).changes if action_of(statement) is not Kind.CALL else frozenset()
    for reference in references_in(statement) if statement.kind is not Kind.DO else ():
        if reference.parts[0].name in changed and reference.within is None:
            yield reference
            if statement.kind is Kind.ASSIGNMENT:
                return


def _section(target: Reference, ranges: Ranges, varying: set[str]) -> str | None:
    """The section that the loop covers, if each index is one subscript of one array, and the others do not vary."""
    unused, parts, arrays = dict(ranges), [], 0
    for part in target.parts:
        subscripts, before = split(part.arguments or ""), len(unused)
        for place, subscript in enumerate(subscripts):
            shifted = _SHIFTED.fullmatch(subscript)
            if shifted and (limits := unused.pop(shifted[1], None)):
                ends = (f"({limit}){shifted[2] or ''}" for limit in limits[:2])
                subscripts[place] = ":".join([*ends, *limits[2:]])
            elif "(" in subscript or " " in subscript or not varying.isdisjoint(names_in(subscript)):
                return None
        arrays += len(unused) < before
        parts.append(f"{part.name}({','.join(subscripts)})" if subscripts else part.name)
    return "%".join(parts) if arrays == 1 and not unused and (len(parts) == 1 or len(unused) < before) else None


def _whole_array(target: Reference, scope: Scope) -> str | None:
    """Up to its first array. None if what is stored in does not lie inside that."""
    symbols = target.symbols(scope)
    if symbols[0].category not in (Category.VARIABLE, Category.ASSOCIATE) or symbols[0].shape is Shape.ASSUMED_SIZE:
        return None
    end = next((number for number, symbol in enumerate(symbols, 1) if symbol.rank), 0)
    if not end or any(map(is_indirect, symbols[end:])):
        return None
    return "%".join(part.name for part in target.parts[:end])
