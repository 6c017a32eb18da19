"""OpenACC's compute constructs, which run on the CPU. Each gets a remark and an entry in the report."""

import re
from collections.abc import Iterator

from fortlift.frontend.fortran.source import Source
from fortlift.frontend.fortran.statements import Kind, Statement

REASON = (
    "it is an OpenACC construct, and only OpenMP's target regions are offloaded; "
    "add a target directive that moves the same data"
)
_COMPUTES = re.compile(r"target(?!data|enter|exit|update)")


def untargeted(source: Source, placed: set[Statement]) -> Iterator[Statement]:
    """The first statement of each construct, unless it has a target directive too, or overlaps a `placed` loop."""
    covered = {each for first in placed for each in source.construct(first)}
    for index in source.openacc:
        first = next((each for each in source.statements[index:] if each.kind is not Kind.DIRECTIVE), None)
        if first and first.kind.is_executable and covered.isdisjoint(source.construct(first)):
            directives = source.statements[max(index - 1, 0) : first.index]
            if not any(_COMPUTES.match(each.code) for each in directives if each.kind is Kind.DIRECTIVE):
                yield first


def place_to_count(first: Statement) -> Statement | None:
    """Where a call can go: before the loop's own OpenMP directive, and in nothing that forbids calls."""
    statements, unit = first.scope.source.statements, first.scope.unit
    if any(scope and scope.prefixes & {"pure", "elemental"} for scope in (unit, unit.parent)):
        return None
    for each in statements[unit.first : first.index]:
        is_around = each.kind is Kind.DO and first.scope.source.end_of(each).index >= first.index
        if is_around and ("concurrent(" in each.code or _has_loop_directive(each)):
            return None
    return statements[first.index - 1] if _has_loop_directive(first) else first


def _has_loop_directive(statement: Statement) -> bool:
    before = statement.scope.source.statements[max(statement.index - 1, 0)]
    return before.kind is Kind.DIRECTIVE and not before.code.startswith("end")
