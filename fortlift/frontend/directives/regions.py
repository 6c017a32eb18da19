"""A target region as a tree of Fortran and OpenMP constructs."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from fortlift.diagnostics import FortliftError
from fortlift.frontend.directives.directives import Directive, parse_directive
from fortlift.frontend.fortran.scopes import Scope
from fortlift.frontend.fortran.source import Source
from fortlift.frontend.fortran.statements import Kind, Statement, is_openacc

MAX_NESTING = 150


@dataclass(frozen=True, eq=False)
class RegionNode:
    """A statement, or a construct from its first statement to its last.

    A Fortran construct's body has its ELSE, CASE and END statements too. An OpenMP construct's has no end directive.
    """

    first: Statement
    last: Statement
    directive: Directive | None = None
    body: tuple[RegionNode, ...] = ()

    @property
    def end_directive(self) -> Statement | None:
        ends_inside = self.last is (self.body[-1].last if self.body else self.first)
        return None if ends_inside or not self.directive else self.last

    def walk(self) -> Iterator[RegionNode]:
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            waiting += reversed(node.body)


def directive_of(statement: Statement) -> Directive | None:
    return parse_directive(statement.code, statement.position) if statement.kind is Kind.DIRECTIVE else None


def read_region(source: Source, statement: Statement) -> RegionNode:
    """The construct that a `target` directive, or a combined form of it, starts."""
    return _node(source, statement, len(source.statements) - 1, 0)


def target_regions(source: Source) -> Iterator[RegionNode]:
    """The outermost compute constructs."""
    done = -1
    for statement in source.statements:
        directive = directive_of(statement) if statement.index > done else None
        if directive and directive.is_compute and not directive.is_end:
            yield (node := read_region(source, statement))
            done = node.last.index


def read_unit(unit: Scope) -> RegionNode:
    """A procedure's own statements, as the body of its END."""
    source = unit.source
    end = source.statements[unit.last]
    first = unit.first + 1 if unit.header else unit.first
    return RegionNode(end, end, None, _sequence(source, first, (unit.contains or unit.last) - 1, 0))


def block_end(source: Source, statement: Statement, directive: Directive) -> Statement | None:
    """If a BLOCK follows the directive, it is the whole construct: its END BLOCK, or the optional end directive."""
    following = _after(source, statement)
    if not following or following.kind is not Kind.BLOCK:
        return None
    return _with_end_directive(source, source.end_of(following), directive)


def _node(source: Source, statement: Statement, limit: int, depth: int) -> RegionNode:
    """`limit` is the index of the last statement that the node may take."""
    if depth > MAX_NESTING:
        raise FortliftError(
            f"constructs in a target region are nested more than {MAX_NESTING} deep", statement.position
        )
    directive = directive_of(statement)
    if directive is None:
        last = source.end_of(statement)
        if last.index > limit:
            raise FortliftError("this construct does not end inside the construct around it", statement.position)
        return RegionNode(statement, last, None, _sequence(source, statement.index + 1, last.index, depth + 1))
    if directive.is_end or not (directive.is_loop or directive.is_block):
        return RegionNode(statement, statement, directive)
    following = _after(source, statement)
    following = following if following and following.index <= limit else None
    if directive.is_loop and not (following and following.kind is Kind.DO):
        raise FortliftError(f"a DO loop must follow the {directive.name} directive", statement.position)
    if following and (directive.is_loop or following.kind is Kind.BLOCK):
        inner = _node(source, following, limit, depth + 1)
        return RegionNode(statement, _with_end_directive(source, inner.last, directive), directive, (inner,))
    body: list[RegionNode] = []
    index = statement.index + 1
    while index <= limit and (current := source.statements[index]).kind not in (Kind.END, Kind.CONTAINS):
        if (end := directive_of(current)) and end.is_end and end.words == directive.words:
            return RegionNode(statement, current, directive, tuple(body))
        body.append(_node(source, current, limit, depth + 1))
        index = body[-1].last.index + 1
    raise FortliftError(f"the {directive.name} directive has no end {directive.name}", statement.position)


def _sequence(source: Source, first: int, last: int, depth: int) -> tuple[RegionNode, ...]:
    nodes: list[RegionNode] = []
    while first <= last:
        nodes.append(_node(source, source.statements[first], last, depth))
        first = nodes[-1].last.index + 1
    return tuple(nodes)


def _with_end_directive(source: Source, last: Statement, directive: Directive) -> Statement:
    """Other compilers let any `end target ...` close a combined form, and programs rely on it."""
    following = _after(source, last)
    if following and (end := directive_of(following)) and end.is_end:
        closes = end.words == directive.words or (end.is_compute and directive.is_compute)
        return following if closes else last
    return last


def _after(source: Source, statement: Statement) -> Statement | None:
    """The same code may have OpenACC's directives too, which are passed over."""
    following = (source.statements[index] for index in range(statement.index + 1, len(source.statements)))
    return next((each for each in following if not is_openacc(each)), None)
