"""What a name stands for."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING

from fortlift.frontend.fortran.text import split

if TYPE_CHECKING:
    from fortlift.frontend.fortran.scopes import Scope


class Category(Enum):
    VARIABLE = "variable"  # also a name that only implicit typing covers, which may be a function: see `declared`
    CONSTANT = "named constant"
    ASSOCIATE = "associate name"  # of ASSOCIATE or SELECT TYPE; `value` is the selector
    PROCEDURE = "procedure"
    STATEMENT_FUNCTION = "statement function"  # `value` is the whole statement
    GENERIC = "generic procedure"
    TYPE = "derived type"
    NAMELIST = "namelist"
    INTRINSIC = "intrinsic procedure"  # by an INTRINSIC statement, or from an intrinsic module
    UNDECLARED = "undeclared name"  # under IMPLICIT NONE: an intrinsic or external procedure, or an error
    UNKNOWN = "unknown name"  # may come from a module or file that cannot be read; `value` names it


class Shape(Enum):
    SCALAR = "scalar"
    EXPLICIT = "explicit-shape"
    ASSUMED = "assumed-shape"
    ASSUMED_SIZE = "assumed-size"
    ASSUMED_RANK = "assumed-rank"
    DEFERRED = "deferred-shape"


@dataclass(frozen=True)
class DataType:
    base: str  # integer, real, complex, logical, character, type or class
    kind: int | None = None  # None for a derived type, or when it cannot be worked out
    definition: Scope | None = field(default=None, repr=False)  # of a derived type, if known
    dynamic: Scope | None = field(default=None, repr=False, compare=False)  # of a CLASS dummy, if the call shows it

    @property
    def components(self) -> dict[str, Symbol]:
        """Only a derived type whose definition is known has any."""
        return self.definition.components if self.definition else {}

    @property
    def is_derived(self) -> bool:
        return self.base in ("type", "class")

    def __str__(self) -> str:
        return f"{self.base}({self.definition.name if self.definition else self.kind or '?'})"


@dataclass(frozen=True, eq=False)
class Symbol:
    """There is one object for each entity, whatever it is renamed to, so symbols compare by identity.

    `attributes` holds Fortran's own, in lower case (allocatable, pointer, optional, parameter, save, value, volatile,
    target, contiguous, external ...), and dummy, result, equivalence, cray for a Cray pointer or pointee, entry for
    the name of an ENTRY, and incomplete for a generic name that an unknown module may add to.
    """

    name: str  # where it is declared
    category: Category
    scope: Scope = field(repr=False)  # that declares it
    type_code: str | None = None  # such as real(kind=wp)
    dimensions: tuple[str, ...] = ()  # such as ("0:n", ":")
    attributes: frozenset[str] = frozenset()
    intent: str | None = None  # in, out or inout
    common: str | None = None  # the block's name, which is "" for blank COMMON
    value: str | None = None  # the code of its initial value
    length: str | None = None  # of a string that has its own, as in `character name*8`
    declared: bool = True
    definition: Scope | None = field(default=None, repr=False)  # of a procedure (perhaps only its interface) or type
    specifics: tuple[tuple[Scope, str], ...] = field(default=(), repr=False)  # of a generic, and where to look each up
    outer: Symbol | None = field(default=None, repr=False)  # of a generic: the host's, which is tried after it

    @cached_property
    def type(self) -> DataType | None:
        """The symbol's type, or None if it has none that is known."""
        if self.category is Category.ASSOCIATE:
            return self.selected[-1].type if self.selected and self.scope.kind.value == "associate" else None
        return self.scope.data_type(self.type_code) if self.type_code else None

    @cached_property
    def integer_value(self) -> int | None:
        """The value of a scalar integer or logical constant, if it can be worked out."""
        is_whole = self.type_code and self.type_code.startswith(("integer", "logical"))
        is_constant = self.category is Category.CONSTANT and is_whole and not self.dimensions
        return self.scope.integer_constant(self.value) if is_constant and self.value else None

    @cached_property
    def selected(self) -> tuple[Symbol, ...]:
        """The variable and components that an associate name stands for; empty if its selector is an expression."""
        host = self.scope.parent
        return host.designator(self.value or "") if host and self.category is Category.ASSOCIATE else ()

    @property
    def is_of_any_type(self) -> bool:
        return self.type_code in ("class(*)", "type(*)")

    @property
    def rank(self) -> int:
        if not self.selected:
            return len(self.dimensions)
        return sum(
            _section_rank(part, symbol)
            for part, symbol in zip(split(self.value or "", "%"), self.selected, strict=True)
        )

    @property
    def shape(self) -> Shape:
        if not self.dimensions:
            return Shape.ASSUMED if self.rank else Shape.SCALAR
        last = self.dimensions[-1]
        if last == "..":
            return Shape.ASSUMED_RANK
        if last.endswith(":"):
            return Shape.DEFERRED if self.attributes & {"allocatable", "pointer"} else Shape.ASSUMED
        return Shape.ASSUMED_SIZE if last.endswith("*") and self.category is not Category.CONSTANT else Shape.EXPLICIT

    @property
    def module(self) -> str | None:
        """The module or submodule that owns it."""
        return self.scope.name if self.scope.kind.value in ("module", "submodule") else None


def _section_rank(part: str, symbol: Symbol) -> int:
    if "(" not in part or not symbol.rank:
        return symbol.rank
    subscripts = split(part[part.index("(") + 1 : -1])
    return sum(len(split(subscript.replace("::", ":1:"), ":")) > 1 for subscript in subscripts)
