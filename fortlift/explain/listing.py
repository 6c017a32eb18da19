"""The lines of the user's files that a loop is made from."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from fortlift.diagnostics import Position
from fortlift.encoding import decode
from fortlift.explain.explanation import SourceLine
from fortlift.frontend.fortran.source import Source
from fortlift.frontend.fortran.statements import Kind, Statement

_SILENT = {Kind.DIRECTIVE, Kind.CONTINUE, Kind.ELSE, Kind.END_DO, Kind.END_IF, Kind.END_SELECT, Kind.END_WHERE}
_SILENT |= {Kind.END_FORALL, Kind.END_BLOCK, Kind.END_ASSOCIATE}
# Controls could steer a terminal, and bidirectional marks reorder what a reader sees.
_STRAY_BYTES = {0xDC00 + byte: byte for byte in range(0x80, 0x100)}  # each is shown as its letter in Latin-1
_UNPRINTABLE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
LONGEST_LINE = 500  # characters; a model's constants can fill megabytes


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 3] + "..."


def printable(text: str) -> str:
    return _UNPRINTABLE.sub("\ufffd", text)


class Listings:
    """Shows lines as the user wrote them, before preprocessing, where the file can still be read."""

    def __init__(self, sources: Sequence[Source] = (), files: Mapping[str, bytes] | None = None) -> None:
        """`files` holds those whose contents the caller already has."""
        self._files = {name: data.split(b"\n") for name, data in (files or {}).items()}
        self._statements = {each.position: each for source in sources for each in reversed(source.statements)}

    def of_loop(self, loop: Statement) -> list[SourceLine]:
        """The loop's lines, with the directives that stand before it."""
        source, first = loop.scope.source, loop.index
        while first and _opens_a_construct(source.statements[first - 1]):
            first -= 1
        return self._lines(source, source.statements[first : source.end_of(loop).index + 1])

    def inlined(self, positions: Iterable[Position]) -> list[SourceLine]:
        lines = []
        for position in sorted(positions):
            if statement := self._statements.get(position):
                lines += self._lines(statement.scope.source, [statement], is_inlined=True)
            else:
                lines.append(self.single(position, is_inlined=True))
        return lines

    def single(self, position: Position, is_inlined: bool = False) -> SourceLine:
        return SourceLine(position, self._text(position, ""), position, frozenset({position}), is_inlined)

    def _lines(self, source: Source, statements: Sequence[Statement], is_inlined: bool = False) -> list[SourceLine]:
        working = [each for each in statements if each.kind.is_executable and each.kind not in _SILENT]
        owners = {number: each for each in working for number in range(each.first, each.last + 1)}
        lines: dict[Position, SourceLine] = {}
        for number in range(statements[0].first, statements[-1].last + 1):
            position, owner = source.positions[number], owners.get(number)
            if source.lines[number].startswith("#") or (position in lines and lines[position].statement):
                continue
            covers = frozenset(each.position for each in source.construct(owner)) if owner else frozenset()
            text = self._text(position, source.lines[number])
            lines[position] = SourceLine(position, text, owner.position if owner else None, covers, is_inlined)
        return list(lines.values())

    def _text(self, position: Position, preprocessed: str) -> str:
        if position.file not in self._files:
            file = Path(position.file)
            self._files[position.file] = file.read_bytes().split(b"\n") if file.is_file() else []
        lines = self._files[position.file]
        text = decode(lines[position.line - 1]) if 0 < position.line <= len(lines) else preprocessed
        return printable(shortened(text.translate(_STRAY_BYTES).rstrip().expandtabs(), LONGEST_LINE))


def _opens_a_construct(statement: Statement) -> bool:
    is_data = re.match(r"end|target(data|enterdata|exitdata|update)|declare|barrier|taskwait", statement.code)
    return statement.kind is Kind.DIRECTIVE and not is_data


def margin(lines: Iterable[SourceLine]) -> int:
    """The indent that all the lines share."""
    return min((len(line.text) - len(line.text.lstrip()) for line in lines if line.text), default=0)
