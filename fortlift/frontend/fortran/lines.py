"""From physical lines to whole statements and directives.

fparser's reader cannot serve here. It neither joins continued directives nor applies line markers, it cannot say
where `;` divides a line, and importing it costs half of the time that a file without directives may take.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from fortlift.diagnostics import FortliftError, Position
from fortlift.encoding import MAX_BYTES, decode, encode, read_text, require_text
from fortlift.frontend.fortran.options import SourceOptions

MAX_INCLUDES = 20_000
MAX_INCLUDE_DEPTH = 64
OPENACC_WORD = "acc"  # starts the text of its directives, which tells them from OpenMP's

_MARKER = re.compile(r'#\s*(?:line\s+)?(\d{1,10})(?:\s+"((?:[^"\\]|\\.)*)")?')
_INCLUDE = re.compile(r"""\s*(?:!\$\s+)?include\s*(?:'([^']+)'|"([^"]+)")\s*(?:!.*)?$""", re.IGNORECASE)
_FREE_DIRECTIVE = re.compile(r"\s*!\$(omp|acc)(?=[\s&])", re.IGNORECASE)
_FREE_CONDITIONAL = re.compile(r"\s*!\$(?=[ \t]|&|$)")
_FIXED_CONDITIONAL = re.compile(r"[!cC*]\$(?:[ \d]{3}|[ \d]*\t)")
_FIXED_TAB = re.compile(r"([ \d]{0,5})\t([1-9]?)")
_SPECIAL = re.compile(r"""['"!;]""")
_OPENACC = re.compile(r"(?:\s*!|[c*])\$acc[ \t0]\s*(?:parallel|kernels|serial)", re.IGNORECASE)
_HOLLERITH = re.compile(r"[(,/=]\s*\d+[hH]")


@dataclass(frozen=True)
class Joined:
    """A statement or directive, without comments, continuation marks and sentinels."""

    text: str
    first: int
    last: int
    is_directive: bool


@dataclass(frozen=True)
class Listing:
    lines: tuple[str, ...]
    positions: tuple[Position, ...]  # of each line
    statements: tuple[Joined, ...]


@dataclass(frozen=True)
class _Code:
    """The part of a line that belongs to a statement."""

    text: str
    column: int
    sentinel: str  # omp or acc, for a directive
    continues: bool = False  # the statement before it; known from the line itself only in fixed form
    label: str = ""


def line_marker(position: Position) -> str:
    """The line that makes the Fortran compiler place the next line at `position`."""
    escaped = position.file.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "?").replace("\r", "?")
    return f'# {position.line} "{escaped}"'


def read_lines(text: str, file: str, options: SourceOptions) -> Listing:
    joiner = _Joiner(options)
    for line, position in _Includer(file, options).lines(text, file, 0):
        joiner.add(line, position)
    joiner.finish()
    return Listing(tuple(joiner.lines), tuple(joiner.positions), tuple(joiner.statements))


def starts_openacc_region(line: str, options: SourceOptions) -> bool:
    return _OPENACC.match(line) is not None and (options.fixed_form or line.lstrip()[0] == "!")


def as_seen(line: str, options: SourceOptions) -> str:
    """The line as the Fortran compiler takes it in: cut off at the line length, and perhaps padded to it."""
    length = options.line_length
    if length is None or line.startswith("#"):
        return line
    if options.fixed_form and (tab := line.find("\t", 0, 6)) >= 0:  # it leads to column 7, or with a digit to column 6
        length += tab - 5 + ("1" <= line[tab + 1 : tab + 2] <= "9")
    return decode(encode(line)[:length].ljust(length if options.pads_lines else 0))  # columns count bytes


class _Includer:
    """Follows line markers, and puts included files in place so that their directives are rewritten too."""

    def __init__(self, file: str, options: SourceOptions) -> None:
        self.options = options
        self.directories = (Path(file).parent, *map(Path, options.include_dirs), Path())
        self.size = 0
        self.files = 0

    def lines(self, text: str, file: str, depth: int) -> Iterator[tuple[str, Position]]:
        self.size += len(encode(text))
        self.files += 1
        if self.size > MAX_BYTES or self.files > MAX_INCLUDES:
            limits = f"{MAX_BYTES >> 20} MiB and {MAX_INCLUDES} included files"
            raise FortliftError(f"the source is too large: the limits are {limits}", Position(file, 1))
        require_text(text, file)
        number = 1
        for raw in text.removesuffix("\n").split("\n"):
            line = raw.replace("\r", "")
            position = Position(file, number)
            number += 1
            if marker := _MARKER.match(line):
                number = int(marker[1])
                file = file if marker[2] is None else re.sub(r"\\(.)", r"\1", marker[2])
            elif included := self._included(line, position):
                if depth == MAX_INCLUDE_DEPTH:
                    raise FortliftError(f"{included[0]} is included recursively", position)
                yield line_marker(Position(included[0], 1)), position
                yield from self.lines(included[1], included[0], depth + 1)
                line = line_marker(Position(file, number))
            yield line, position

    def _included(self, line: str, position: Position) -> tuple[str, str] | None:
        """The name and text of the file that a line includes. One that is not found is left to the compiler."""
        if self.options.fixed_form:
            code = _fixed_code(as_seen(line, self.options), self.options)
            line = code.text if code and not code.sentinel and not code.continues else line
        found = _INCLUDE.match(line[: self.options.line_length])
        if not found or (not self.options.openmp and line.lstrip().startswith("!")):
            return None
        for directory in self.directories:
            path = directory / (found[1] or found[2])
            try:
                if path.is_file():
                    return str(path), read_text(path)
            except (OSError, ValueError) as error:
                raise FortliftError(f"cannot read {path}: {error}", position) from None
        return None


def _is_read(sentinel: str, options: SourceOptions) -> bool:
    return {"omp": options.openmp, OPENACC_WORD: options.openacc}.get(sentinel.lower(), False)


def _free_code(line: str, options: SourceOptions) -> _Code | None:
    found = _FREE_DIRECTIVE.match(line)
    directive = found if found and _is_read(found[1], options) else None
    sentinel = (directive or _FREE_CONDITIONAL.match(line)) if options.openmp else None
    column = sentinel.end() if sentinel else 0
    if line[column:].lstrip(" \t\f")[:1] in ("", "!"):
        return None
    return _Code(line[column:], column, directive[1].lower() if directive else "")


def _fixed_code(line: str, options: SourceOptions) -> _Code | None:
    sentinel = line[2:5].lower() if line[:1] in "!cC*" and line[1:2] == "$" and _is_read(line[2:5], options) else ""
    if sentinel:
        line = "     " + line[5:]
    elif options.openmp and _FIXED_CONDITIONAL.match(line):
        line = "  " + line[2:]
    elif line[:1] in "dD" and options.d_lines_as_code:
        line = " " + line[1:]
    elif line[:1] in "cC*dD":
        return None
    column = 6
    if tab := _FIXED_TAB.match(line):
        column = tab.end()
        line = tab[1].ljust(5) + (tab[2] or " ") + line[column:]
    start = len(line) - len(line.lstrip(" \t\f"))
    if start == len(line) or (line[start] == "!" and start != 5):
        return None
    return _Code(line[6:], column, sentinel, line[5:6] not in " 0", line[:5].replace(" ", ""))


class _Joiner:
    """Gathers statements. A line with several is cut into one line for each, so that text can go between them."""

    def __init__(self, options: SourceOptions) -> None:
        self.options = options
        self.lines: list[str] = []
        self.positions: list[Position] = []
        self.statements: list[Joined] = []
        self.parts: list[str] = []  # of the statement that is being read
        self.first = self.last = 0
        self.sentinel = ""
        self.continued = False
        self.quote = ""

    def add(self, line: str, position: Position) -> None:
        fixed = self.options.fixed_form
        code = None
        if not line.startswith("#"):
            code = (_fixed_code if fixed else _free_code)(as_seen(line, self.options), self.options)
        if code is None or (self.continued and code.sentinel and not self.sentinel):
            self._emit(line, position)
            return
        joins = (code.continues if fixed else self.continued) and code.sentinel == self.sentinel
        if not joins:
            self.finish()
        self.sentinel = code.sentinel
        pieces, open_quote = self._pieces(code.text)
        start = 0
        for count, piece in enumerate(pieces, 1):
            is_last = count == len(pieces)
            end = None if is_last else start + len(piece)
            if count == 1:
                self._emit(line if end is None else line[: code.column + end], position)
            else:
                self._emit(line_marker(position), position)
                column = (6 if fixed else code.column) + len(encode(code.text[:start]))
                self._emit(" " * column + (line[code.column + start :] if is_last else piece), position)
            start += len(piece) + 1
            if not fixed:
                piece = self._without_ampersands(piece, joins and count == 1)
            self._extend(f"{code.label} {piece}" if count == 1 and not joins else piece)
            if not is_last:
                self.finish()
        self.quote = open_quote

    def finish(self) -> None:
        if text := "".join(self.parts).strip():
            text = f"{OPENACC_WORD} {text}" if self.sentinel == OPENACC_WORD else text
            self.statements.append(Joined(text, self.first, self.last, bool(self.sentinel)))
        self.parts = []
        self.continued = False
        self.quote = ""

    def _emit(self, line: str, position: Position) -> None:
        self.lines.append(line)
        self.positions.append(position)

    def _extend(self, piece: str) -> None:
        self.last = len(self.lines) - 1
        if not self.parts:
            self.first = self.last
        self.parts.append(piece)

    def _without_ampersands(self, piece: str, joins: bool) -> str:
        if joins:
            bare = piece.lstrip()
            piece = bare[1:] if bare[:1] == "&" else " " + bare
        bare = piece.rstrip()
        self.continued = bare.endswith("&")
        return bare[:-1] if self.continued else piece

    def _pieces(self, text: str) -> tuple[list[str], str]:
        """The statements of a line, without its comment, and the quote of a literal that runs on to the next."""
        may_split = not self.sentinel and not (";" in text and _HOLLERITH.search(text))
        pieces, start, end, quote = [], 0, len(text), self.quote
        for found in _SPECIAL.finditer(text):
            mark = found[0]
            if quote:
                quote = "" if mark == quote else quote
            elif mark == "!":
                end = found.start()
                break
            elif mark != ";":
                quote = mark
            elif may_split:
                pieces.append(text[start : found.start()])
                start = found.end()
        return [*pieces, text[start:end]], quote
