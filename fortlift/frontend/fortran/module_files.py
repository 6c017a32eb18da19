"""What gfortran's own .mod file tells of a module that has no summary: its names, and its simple data."""

from __future__ import annotations

import gzip
import re
import zlib
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from fortlift.encoding import decode
from fortlift.frontend.fortran.symbols import Category, Symbol

if TYPE_CHECKING:
    from fortlift.frontend.fortran.scopes import Scope

_VERSIONS = ("GFORTRAN module version '15'", "GFORTRAN module version '16'")
_OPERATORS = "+ - + - * / ** // .and. .or. .eqv. .neqv. == == /= /= > > >= >= < < <= <= .not. =".split()  # noqa: SIM905
_ENTRY = re.compile(r"(\d+) '([^']*)' '([^']*)' '[^']*' \d+ \(\(")
_DATA = re.compile(
    r"(VARIABLE|PARAMETER) ([^()]*)\) \(\) \((INTEGER|REAL|COMPLEX|LOGICAL) (\d+) [^()]*\(\)\) 0 0 \(\) (.*)"
)
_CONSTANT = re.compile(r"\(CONSTANT \([^()]*\(\)\) 0 '?(-?[0-9a-f.]+(?:@-?\d+)?)'?(?: \(\))?\) \(\)")
_ARRAY = re.compile(r"\((\d+) 0 (EXPLICIT|DEFERRED)")
_EQUIVALENCED = re.compile(r"\(VARIABLE \([^()]*\(\)\) \d+ (\d+)")
_ATTRIBUTES = {"ALLOCATABLE", "POINTER", "TARGET", "VOLATILE"}


class ModuleFile:
    """Each name is turned into a Fortran declaration when it is first asked for."""

    def __init__(self, name: str, sections: list[str], read: Callable[[str], Scope | None]) -> None:
        self.name = name
        self._sections = sections
        self._read = read
        self._symbols: dict[str, Symbol] = {}
        self._numbers = dict(re.findall(r"'([^']+)' \d+ (\d+)", sections[-1]))
        self._generics = set(re.findall(r"\('([^']+)'", sections[2]))
        self._generics |= {f"operator(.{name}.)" for name in re.findall(r"\('([^']+)'", sections[1])}
        for operator, specifics in zip(_OPERATORS, re.findall(r"\(([^()]*)\)", sections[0]), strict=False):
            if specifics:
                self._generics.add("assignment(=)" if operator == "=" else f"operator({operator})")

    def exported(self, name: str) -> Symbol | None:
        if name not in self._numbers and name not in self._generics:
            return None
        if name not in self._symbols:
            original, module, body = self._entries.get(self._numbers.get(name, ""), (name, self.name, ""))
            declaration = _declaration(original, body)
            if declaration and self._numbers[name] in _EQUIVALENCED.findall(self._sections[4]):
                declaration += f"\nequivalence ({original})"
            scope = self._read(f"module {module if declaration else self.name}\n{declaration or ''}\nend")
            assert scope is not None
            origin = f"module {self.name}, which fortlift did not compile"
            self._symbols[name] = (
                scope.lookup(original) if declaration else Symbol(name, Category.UNKNOWN, scope, value=origin)
            )
        return self._symbols[name]

    @cached_property
    def _entries(self) -> dict[str, tuple[str, str, str]]:
        pieces = _ENTRY.split(self._sections[-2])
        return {pieces[at]: (pieces[at + 1], pieces[at + 2], pieces[at + 3]) for at in range(1, len(pieces), 4)}


def read_module_file(path: Path, read: Callable[[str], Scope | None]) -> ModuleFile | None:
    """Gives None if the file is not in a known format."""
    try:
        text = decode(gzip.decompress(path.read_bytes()))
    except (OSError, EOFError, zlib.error):
        return None
    title, _, body = text.partition("\n")
    sections = [" ".join(part.split()).replace("( ", "(").replace(" )", ")") for part in body.strip().split("\n\n")]
    if path.suffix != ".mod" or not title.startswith(_VERSIONS) or len(sections) < 7:
        return None
    return ModuleFile(path.stem, sections, read)


def _declaration(name: str, entry: str) -> str | None:
    """Declares a scalar constant or a variable of a numeric or logical type, and nothing else."""
    found = _DATA.match(entry)
    if not found:
        return None
    flavor, flags, base, kind, rest = found.groups()
    words = set(flags.split())
    if words & {"CRAY_POINTEE", "CODIMENSION", "IN_COMMON", "THREADPRIVATE"}:
        return None
    if flavor == "PARAMETER":
        value = _CONSTANT.match(rest)
        if not value or base == "COMPLEX":
            return None
        return f"{base}({kind}), parameter :: {name} = {_literal(value[1], base, kind)}"
    attributes = "".join(f", {word}" for word in sorted(words & _ATTRIBUTES))
    if "DIMENSION" not in words:
        return f"{base}({kind}){attributes} :: {name}"
    array = _ARRAY.match(rest)
    if not array:
        return None
    rank = int(array[1])
    bounds = re.findall(r"\(CONSTANT \([^()]*\(\)\) 0 '(-?\d+)'", rest)
    if array[2] == "EXPLICIT" and len(bounds) != 2 * rank:
        return None
    shape = [f"{bounds[2 * at]}:{bounds[2 * at + 1]}" if array[2] == "EXPLICIT" else ":" for at in range(rank)]
    return f"{base}({kind}){attributes} :: {name}({','.join(shape)})"


def _literal(value: str, base: str, kind: str) -> str:
    if base == "LOGICAL":
        return ".false." if value == "0" else ".true."
    if base == "INTEGER":
        return f"{value}_{kind}"
    digits, _, exponent = value.partition("@")
    in_range = abs(int(exponent or 0)) <= 256 and kind in ("4", "8")
    return f"{float.fromhex(f'{digits}p{4 * int(exponent or 0)}'):.17e}_{kind}" if in_range else "unknown()"
