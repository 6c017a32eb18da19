"""Tables that tell the runtime where a structure's allocatable and pointer components are.

runtime/data/structure.cpp reads them. A table for a region's text has only the components that it can come to.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from fortlift.frontend.directives.references import ReferencePart
from fortlift.frontend.fortran.layout import Layout, Link, UnknownLayout, layout_of
from fortlift.frontend.fortran.symbols import Symbol
from fortlift.frontend.fortran.text import split
from fortlift.host.literals import string

_ATTRIBUTES = ("allocatable", "pointer", "inline")


@dataclass(eq=False)
class Use:
    """How a text uses a variable or a component."""

    is_whole: bool = False
    subscripts: set[str | None] = field(default_factory=set)
    components: dict[str, Use] = field(default_factory=dict)

    def add(self, parts: Iterable[ReferencePart], symbols: list[Symbol]) -> None:
        use, (first, *others) = self, parts
        use.subscripts.add(first.arguments)
        for part in others[: len(symbols) - 1]:
            use = use.components.setdefault(part.name, Use())
            use.subscripts.add(part.arguments)
        use.is_whole = True


def unknown_layout(symbol: Symbol) -> str | None:
    """Why it has components that cannot be found. A type that cannot be read at all is taken as plain bytes."""
    try:
        layout_of(symbol)
    except UnknownLayout as reason:
        return str(reason) if symbol.type and symbol.type.definition else None
    return None


def mapped_layout(symbol: Symbol) -> list[str]:
    """Follows an item that is mapped with its allocatable components."""
    return _Table(follows_pointers=False).statements(symbol, None)


def used_layout(symbol: Symbol, use: Use | None = None, is_steady: Callable[[str], bool] | None = None) -> list[str]:
    """Follows a variable of a text. Of an array that it uses only with steady subscripts, one element is picked."""
    return _Table(follows_pointers=True, is_steady=is_steady).statements(symbol, use)


@dataclass
class _Table:
    follows_pointers: bool
    is_steady: Callable[[str], bool] | None = None
    numbers: dict[tuple[Layout, Use | None], int] = field(default_factory=dict)
    waiting: list[tuple[Layout, Use | None, int]] = field(default_factory=list)
    picks: list[str] = field(default_factory=list)

    def statements(self, symbol: Symbol, use: Use | None) -> list[str]:
        try:
            layout = layout_of(symbol)
        except UnknownLayout:
            layout = None
        if layout is None or not _links(layout, use):
            return []
        self._number(layout, use, symbol.rank)
        is_exact = bool(symbol.type and symbol.type.base == "type")
        rows = [self._row(*each, is_exact and number == 0) for number, each in enumerate(self.waiting)]
        text = " ".join(str(int(number)) for row in ([len(rows)], *rows) for number in row)
        picks = [f"call fortlift_pick(0_8+({subscript}))" for subscript in self.picks]
        return [f"call fortlift_layout({string(text)})", *picks]

    def _number(self, layout: Layout, use: Use | None, rank: int) -> int:
        if (layout, use) not in self.numbers:
            self.numbers[layout, use] = len(self.waiting)
            self.waiting.append((layout, use, rank))
        return self.numbers[layout, use]

    def _row(self, layout: Layout, use: Use | None, rank: int, is_exact: bool) -> list[int]:
        links = _links(layout, use)
        row = [layout.bytes, is_exact, self._pick(use, rank), len(links)]
        for link, inner in links:
            is_followed = link.target and (self.follows_pointers or link.attribute != "pointer")
            target = self._number(link.target, inner, link.rank) if link.target and is_followed else -1
            length = -1 if link.length_offset is None else link.length_offset
            row += [_ATTRIBUTES.index(link.attribute), link.offset, link.rank, link.count, link.element_bytes]
            row += [link.polymorphic, length, target]
        return row

    def _pick(self, use: Use | None, rank: int) -> int:
        (only, *others) = use.subscripts if use else [None]
        subscripts = split(only or "")
        if others or not rank or len(subscripts) != rank or not self.is_steady:
            return -1
        if not all(re.fullmatch(r"[\w$+*-]+", each) and self.is_steady(each) for each in subscripts):
            return -1
        self.picks += subscripts
        return len(self.picks) - rank


def _links(layout: Layout, use: Use | None) -> list[tuple[Link, Use | None]]:
    if use is None or use.is_whole:
        return [(link, None) for link in layout.links]
    return [(link, use.components[link.name]) for link in layout.links if link.name in use.components]
