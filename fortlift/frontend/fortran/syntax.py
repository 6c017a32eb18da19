"""The syntax tree of an expression. Names are not yet resolved, so `f(x)` may be an array element or a call."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True, eq=False)
class Literal:
    base: str  # integer, real, logical, character or boz
    digits: str
    kind: str | None = None


@dataclass(frozen=True, eq=False)
class Triplet:
    start: Syntax | None
    stop: Syntax | None
    step: Syntax | None


@dataclass(frozen=True, eq=False)
class Argument:
    value: Syntax | Triplet
    keyword: str | None = None


@dataclass(frozen=True, eq=False)
class Segment:
    name: str
    arguments: tuple[Argument, ...] | None = None  # None without parentheses


@dataclass(frozen=True, eq=False)
class Designator:
    segments: tuple[Segment, ...]  # divided by %


@dataclass(frozen=True, eq=False)
class Unary:
    operator: str  # "()" for parentheses
    operand: Syntax


@dataclass(frozen=True, eq=False)
class Binary:
    operator: str  # comparisons are spelled as in ==; "," makes a complex literal
    left: Syntax
    right: Syntax


@dataclass(frozen=True, eq=False)
class ImpliedDo:
    items: tuple[Syntax | ImpliedDo, ...]
    index: str
    limits: tuple[Syntax, ...]


@dataclass(frozen=True, eq=False)
class Constructor:
    items: tuple[Syntax | ImpliedDo, ...]
    type_code: str | None = None


Syntax = Literal | Designator | Unary | Binary | Constructor


def plain_name(syntax: Syntax | Triplet) -> str | None:
    match syntax:
        case Designator((Segment(name, None),)):
            return name
    return None
