"""A source file as lines, statements and scopes. Reading one parses no expression and does not import fparser."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from fortlift.diagnostics import FortliftError, Position
from fortlift.frontend.fortran.declarations import Header, read_header
from fortlift.frontend.fortran.intrinsic_names import hiding_names_of_2008
from fortlift.frontend.fortran.lines import Joined, line_marker, read_lines
from fortlift.frontend.fortran.modules import Modules
from fortlift.frontend.fortran.options import SourceOptions
from fortlift.frontend.fortran.scopes import Scope, ScopeKind
from fortlift.frontend.fortran.statements import Kind, Statement, classify, do_label
from fortlift.frontend.fortran.text import NAME, squeeze

MAX_SCOPE_DEPTH = 100

_LABEL = re.compile(r"(\d{1,5})\s+")
_CONSTRUCT_NAME = re.compile(rf"({NAME}):(?!:)")
_OLD_PARAMETER = re.compile(rf"parameter\s+{NAME}\s*=", re.IGNORECASE)  # without brackets
_DEC_PRINT = re.compile(r"type[*'\"\d]")
_OPENS = {
    Kind.BLOCK: ScopeKind.BLOCK,
    Kind.ASSOCIATE: ScopeKind.ASSOCIATE,
    Kind.SELECT_TYPE: ScopeKind.SELECT_TYPE,
    Kind.TYPE: ScopeKind.TYPE,
}
_CLOSES = {Kind.END_BLOCK: ScopeKind.BLOCK, Kind.END_ASSOCIATE: ScopeKind.ASSOCIATE, Kind.END_TYPE: ScopeKind.TYPE}
_ENDS = {
    Kind.IF_THEN: Kind.END_IF,
    Kind.SELECT_CASE: Kind.END_SELECT,
    Kind.SELECT_TYPE: Kind.END_SELECT,
    Kind.BLOCK: Kind.END_BLOCK,
    Kind.ASSOCIATE: Kind.END_ASSOCIATE,
    Kind.WHERE_CONSTRUCT: Kind.END_WHERE,
    Kind.FORALL_CONSTRUCT: Kind.END_FORALL,
    Kind.DO: Kind.END_DO,
}


@dataclass(eq=False)
class Source:
    """`lines` compile as the text did. INCLUDE is expanded and lines are cut at `;`, with line markers for both."""

    file: str
    options: SourceOptions
    lines: tuple[str, ...] = field(repr=False)  # without line ends
    positions: tuple[Position, ...] = field(repr=False)  # of each line
    modules: Modules = field(repr=False)
    is_respelled: bool = False  # so the file itself will not do for the Fortran compiler
    statements: list[Statement] = field(default_factory=list, repr=False)  # with the directives, in order
    units: list[Scope] = field(default_factory=list, repr=False)  # the outermost scopes
    ends: dict[int, int] = field(default_factory=dict, repr=False)  # for `end_of`, by statement index

    def marker(self, line: int) -> str:
        """The line marker to put before `lines[line]`, after spliced text."""
        return line_marker(self.positions[min(line, len(self.lines) - 1)])

    def end_of(self, statement: Statement) -> Statement:
        """The last statement of the DO, IF or other construct that a statement opens; else the statement itself.

        DO loops that share a label share their last statement.
        """
        if statement.kind not in _ENDS:
            return statement
        if statement.index not in self.ends:
            raise FortliftError("this construct has no end", statement.position)
        return self.statements[self.ends[statement.index]]

    def construct(self, statement: Statement) -> list[Statement]:
        """The statements from this one to its `end_of`, with the directives among them."""
        return self.statements[statement.index : self.end_of(statement).index + 1]


def read_source(text: str, file: str, options: SourceOptions, earlier: Sequence[Source] = ()) -> Source:
    """Reads text that needs no more preprocessing. Modules are sought in it, then in `earlier`, then on disk.

    Invalid Fortran is read as far as it makes sense, since the Fortran compiler's message for it is better.
    """
    listing = read_lines(text, file, options)
    modules = Modules(file, options, earlier, read_source)
    source = Source(file, options, listing.lines, listing.positions, modules)
    follower = _Placer(source)
    for joined in listing.statements:
        follower.add(joined)
    for unit in source.units if options.modules_private else ():
        unit.declarations.access.setdefault("", False)
    return source


class _Placer:
    """Places each statement in its scope, and matches the ends of constructs."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.scope: Scope | None = None
        self.depth = 0
        self.interfaces: dict[Scope, Statement] = {}  # the interface block that a scope has open
        self.constructs: list[Statement] = []

    def add(self, joined: Joined) -> None:
        index, position = len(self.source.statements), self.source.positions[joined.first]
        text, label, name, header = joined.text, None, None, None
        if not joined.is_directive and (found := _LABEL.match(text)):
            text, label = text[found.end() :], int(found[1])
        code = squeeze(text)
        if not joined.is_directive and (found := _CONSTRUCT_NAME.match(code)):
            code, name = code[found.end() :], found[1]
        if not self.source.options.fixed_form and _OLD_PARAMETER.match(text):
            code = f"parameter({code.removeprefix('parameter')})"
        kind = Kind.DIRECTIVE if joined.is_directive else classify(code)
        if kind is Kind.USE and self.source.options.standard < 2008:
            text += hiding_names_of_2008(code)
            code = squeeze(text)
        if kind is Kind.TYPE and _DEC_PRINT.match(code):
            kind = Kind.OTHER
        if kind in (Kind.OTHER, Kind.DECLARATION) and (header := self._header(code)):
            kind = Kind.HEADER
            self._open(ScopeKind(header.keyword), index, position, header)
        # A main program needs no PROGRAM statement.
        scope = self.scope or self._open(ScopeKind.PROGRAM, index, position)
        if kind is Kind.END_BLOCK and scope.kind is ScopeKind.BLOCK_DATA:
            kind = Kind.END
        if self._closes_construct(kind, scope):
            self._close(index)
            scope = scope.parent or scope
        opens = self._open(_OPENS[kind], index, position) if kind in _OPENS else None
        statement = Statement(kind, text, code, label, name, index, joined.first, joined.last, position, scope, opens)
        self.source.statements.append(statement)
        self._record(statement)
        self._match_ends(statement)

    def _header(self, code: str) -> Header | None:
        """`real function f(n)` would declare an array anywhere else, and `module procedure f` only names one."""
        scope = self.scope
        if scope is None:
            return read_header(code, outermost=True)
        if scope.kind is ScopeKind.TYPE or (scope.contains is None and scope not in self.interfaces):
            return None
        header = read_header(code, outermost=False)
        return None if header and header.keyword == "procedure" and scope in self.interfaces else header

    def _closes_construct(self, kind: Kind, scope: Scope) -> bool:
        if kind is Kind.END_SELECT and self.constructs:
            return self.constructs[-1].opens is scope
        return _CLOSES.get(kind) is scope.kind

    def _open(self, kind: ScopeKind, index: int, position: Position, header: Header | None = None) -> Scope:
        self.depth += 1
        if self.depth > MAX_SCOPE_DEPTH:
            raise FortliftError(f"scopes are nested more than {MAX_SCOPE_DEPTH} deep", position)
        parent = self.scope
        interface = self.interfaces.get(parent) if parent else None
        self.scope = Scope(kind, self.source, parent, header, interface, first=index, last=index)
        (parent.children if parent else self.source.units).append(self.scope)
        if parent is None:
            self.source.modules.define(self.scope)
        return self.scope

    def _close(self, index: int) -> None:
        if self.scope:
            self.scope.last = index
            self.scope = self.scope.parent
            self.depth -= 1

    def _record(self, statement: Statement) -> None:
        scope = statement.scope
        scope.last = statement.index
        if statement.kind is Kind.DECLARATION and scope in self.interfaces:
            scope.specifics.append((self.interfaces[scope], statement))
            return
        scope.statements.append(statement)
        if statement.kind is Kind.INTERFACE:
            self.interfaces[scope] = statement
        elif statement.kind is Kind.END_INTERFACE:
            self.interfaces.pop(scope, None)
        elif statement.kind is Kind.CONTAINS:
            scope.contains = statement.index
        elif statement.kind is Kind.END:
            while self.scope and self.scope is not scope.unit:
                self._close(statement.index)
            self._close(statement.index)
            if not scope.unit.interface:  # which may stand in a BLOCK
                self.constructs.clear()

    def _match_ends(self, statement: Statement) -> None:
        stack = self.constructs
        if statement.kind in _ENDS:
            stack.append(statement)
        elif stack and statement.label is not None and do_label(stack[-1]) == statement.label:
            while stack and do_label(stack[-1]) == statement.label:
                self.source.ends[stack.pop().index] = statement.index
        elif stack and _ENDS[stack[-1].kind] is statement.kind:
            self.source.ends[stack.pop().index] = statement.index
