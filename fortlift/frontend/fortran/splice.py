"""Puts generated statements among a source's own lines. Line markers keep every message at the user's line.

The user's lines are cut to the length that the user's flags give, so the result needs no limit on the length of a line.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from fortlift.diagnostics import Position
from fortlift.encoding import encode
from fortlift.frontend.fortran.lines import as_seen, line_marker
from fortlift.frontend.fortran.scopes import Scope
from fortlift.frontend.fortran.source import Source
from fortlift.frontend.fortran.statements import Kind, Statement

_SENTINEL = "!$omp "
_TOKEN = re.compile(r"""'[^']{0,60}'|"[^"]{0,60}"|[\w$]{1,60}|.""")
_CLINGING = re.compile(
    r"(?:\s*!|[c*])(?:gcc\$\s*(?:unroll|ivdep|vector|novector)|\$acc[ \t0]\s*(?:parallel|kernels|serial|loop|atomic))",
    re.IGNORECASE,
)
_LABEL = re.compile(r"(\d+) (.*)")
_DECLARATIVE = ("declare", "threadprivate", "requires", "accdeclare", "accroutine")
_IN_EITHER_PART = (Kind.FORMAT, Kind.DATA, Kind.ENTRY)

Lines = list[tuple[str, Position]]


def omp(directive: object) -> str:
    return f"{_SENTINEL}{directive}"


def labelled(statement: Statement, line: str) -> str:
    """The line, with the statement's label if it has one."""
    return line if statement.label is None else f"{statement.label} {line}"


def in_block(declarations: Sequence[str], lines: Sequence[str]) -> list[str]:
    """CONTINUE keeps a directive just before from taking the BLOCK for its whole construct."""
    return ["continue", "block", *declarations, *lines, "end block"]


def start_of(unit: Scope) -> Statement:
    """The statement or directive with which a unit's execution part starts."""
    start = unit.first_executable
    for statement in reversed(unit.source.statements[unit.first : start.index]):
        if statement.kind is Kind.DIRECTIVE and not statement.code.startswith(_DECLARATIVE):
            start = statement
        elif statement.kind not in _IN_EITHER_PART:
            break
    return start


class Splicer:
    """Statements are given without layout, one to a string. What is added later at a place comes later."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._first: dict[int, Lines] = defaultdict(list)
        self._before: dict[int, Lines] = defaultdict(list)
        self._instead: dict[int, Lines] = {}
        self._after: dict[int, Lines] = defaultdict(list)

    @property
    def has_changes(self) -> bool:
        return bool(self._instead) or any(any(each.values()) for each in (self._first, self._before, self._after))

    def first_before(self, statement: Statement, lines: Iterable[str]) -> None:
        """Ahead of all else that has been put before the statement."""
        self._first[statement.index][:0] = [(line, statement.position) for line in lines]

    def before(self, statement: Statement, lines: Iterable[str]) -> None:
        self._before[statement.index] += [(line, statement.position) for line in lines]

    def copy_before(self, statement: Statement, others: Iterable[Statement]) -> None:
        """Copies of statements that have no labels, each at its own line."""
        texts = ((omp(each.text) if each.kind is Kind.DIRECTIVE else each.text, each.position) for each in others)
        self._before[statement.index] += texts

    def replace(self, statement: Statement, lines: Iterable[str]) -> None:
        self._instead[statement.index] = [(line, statement.position) for line in lines]

    def after(self, statement: Statement, lines: Iterable[str]) -> None:
        self._after[statement.index] += [(line, statement.position) for line in lines]

    def first_after(self, statement: Statement, lines: Iterable[str]) -> None:
        """Ahead of all else that has been put after the statement."""
        self._after[statement.index][:0] = [(line, statement.position) for line in lines]

    def end_shared_loops(self, first: Statement, last: Statement, end: Statement) -> None:
        """A DO loop that starts before `first` may end at `last` too. It gets an END DO after `end` instead."""
        source = self._source
        if last.label is None:
            return
        for index in sorted(start for start, own_end in source.ends.items() if own_end == last.index):
            outer = source.statements[index]
            if index < first.index:
                self.replace(outer, [labelled(outer, re.sub(r"^do\d+,?", "do ", outer.code))])
                self.after(end, ["end do"])

    def text(self) -> str:
        source = self._source
        lines = [as_seen(line, source.options) for line in source.lines]
        output, done = [source.marker(0)] if lines else [], 0
        for index in sorted({*self._first, *self._before, *self._instead, *self._after}):
            statement = source.statements[index]
            start = self._start_of(statement)
            output += lines[done:start]
            output += self._laid_out([*self._first[index], *self._before[index]])
            output += [source.marker(start), *lines[start : statement.first]]
            if index in self._instead:
                output += self._laid_out(self._instead[index])
            else:
                output += lines[statement.first : statement.last + 1]
            output += self._laid_out(self._after[index])
            done = statement.last + 1
            output.append(source.marker(done))
        return "\n".join([*output, *lines[done:], ""])

    def _start_of(self, statement: Statement) -> int:
        """Its first line, or that of a directive for another compiler pass which nothing may part from it."""
        source = self._source
        comments = range(source.statements[statement.index - 1].last + 1 if statement.index else 0, statement.first)
        return next((at for at in comments if _CLINGING.match(source.lines[at])), statement.first)

    def _laid_out(self, lines: Lines) -> Iterator[str]:
        for line, position in lines:
            for physical in _fixed(line) if self._source.options.fixed_form else _free(line):
                yield line_marker(position)
                yield physical


def _pieces(code: str, width: int) -> list[str]:
    pieces = [""]
    for token in _TOKEN.findall(code):
        if len(encode(pieces[-1] + token)) > width:
            pieces.append("")
        pieces[-1] += token
    return pieces


def _free(line: str) -> list[str]:
    margin = "!$omp&" if line.startswith(_SENTINEL) else "&"
    return f"&\n{margin}".join(_pieces(line, 120)).split("\n")


def _fixed(line: str) -> list[str]:
    if line.startswith("!GCC$"):
        return [line]
    if line.startswith(_SENTINEL):
        start, margin, line = _SENTINEL, "!$omp&", line.removeprefix(_SENTINEL)
    elif found := _LABEL.fullmatch(line):
        start, margin, line = found[1].ljust(6), "     &", found[2]
    else:
        start, margin = " " * 6, "     &"
    return [(margin if count else start) + piece for count, piece in enumerate(_pieces(line, 66))]
