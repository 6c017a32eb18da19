"""A derived type as the fields that gfortran stores, whether it was read from source or from a .mod file."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

Attribute = Literal["allocatable", "pointer", "inline"]


@dataclass(frozen=True)
class Plain:
    """A type that holds no allocatable or pointer."""

    bytes: int
    alignment: int
    name: str = ""  # tells c_ptr, c_funptr and class(*) from other types of their size


@dataclass(frozen=True)
class Unknown:
    """A type whose size is not known."""

    why: str
    may_have_links: bool = False
    within: Element | None = None  # the type of its elements, if only their number is not known


@dataclass(eq=False)
class TypeRecord:
    name: str
    fields: list[Field] = field(default_factory=list)  # without the hidden lengths
    doubt: Unknown | None = None  # why the fields do not tell the whole layout


@dataclass(frozen=True)
class Field:
    name: str
    element: Element  # of a deferred-length string, one character
    attribute: Attribute = "inline"
    rank: int = 0  # of an allocatable or pointer
    count: int = 1  # of inline elements
    polymorphic: bool = False
    deferred_length: bool = False
    is_parent: bool = False


Element = Plain | Unknown | TypeRecord

ADDRESS = Plain(8, 8)
ANY_TYPE = Plain(0, 1, "*")
C_TYPES = {name: Plain(8, 8, name) for name in ("c_ptr", "c_funptr")}


def intrinsic(base: str, kind: int, length: int = 1) -> Plain:
    """`length` is that of a string."""
    part = 16 if kind == 10 else kind
    return Plain(part * (2 if base == "complex" else max(length, 0)), part)
