"""A typed loop nest: the little of Fortran that is left once names are resolved and sugar is gone.

Named constants are folded, conversions are explicit, procedures are inlined, complex values are pairs of reals,
and array syntax, WHERE, SELECT CASE and DO CONCURRENT are loops and IFs. Expressions have no side effects.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from fortlift.diagnostics import Position
from fortlift.ops import Number, Op, Type


@dataclass(frozen=True)
class Part:
    """One name of a designator, and how many of the variable's subscripts it takes."""

    name: str
    rank: int
    fixed: tuple[int | str, ...] = ()  # subscripts that are the host's, as in `tiles(t)%u`: numbers, or scalars' names

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(str, self.fixed))})" if self.fixed else self.name


@dataclass(frozen=True)
class Home:
    """Where host code finds a variable. `p(i)%v(k)` is one variable of rank 2, with the parts p and v.

    An element's address is linear in its subscripts.
    """

    parts: tuple[Part, ...]
    size: int  # bytes of one value
    offset: int = 0  # bytes from the element's start, for an imaginary part
    module: str | None = None  # set when only an inlined procedure can see the first name
    inquiry: str | None = None  # `present`, `allocated` or `associated`: the variable is that function of the names
    # The last part lies elsewhere for each element. The host copies those to one array, its subscripts first.
    is_gathered: bool = False
    bound: int = 0  # of such a part, the variable is the upper bound in this dimension; if negative, the lower

    @property
    def picked_by(self) -> list[str]:
        """The scalars among the fixed subscripts."""
        return [each for part in self.parts for each in part.fixed if isinstance(each, str)]


@dataclass(frozen=True)
class Variable:
    """A scalar or array. Without a home it lives only inside the nest, and starts undefined."""

    name: str  # an identifier, unique in the nest: the Fortran name where possible
    type: Type
    rank: int = 0
    home: Home | None = None
    bounds: tuple[tuple[Expr, Expr], ...] = ()  # of an array that has no home, or is private to a loop
    spelling: str = field(default="", compare=False)  # as the user wrote it, such as `p%v`; empty for one of our own


@dataclass(frozen=True)
class Const:
    value: Number
    type: Type
    spelling: str = field(default="", compare=False)  # of the real(8) literal or named constant that it comes from


@dataclass(frozen=True)
class Ref:
    variable: Variable
    subscripts: tuple[Expr, ...] = ()

    @property
    def type(self) -> Type:
        return self.variable.type


@dataclass(frozen=True)
class Bound:
    """A declared bound of an array with a home, known at run time. An empty dimension has upper < lower."""

    variable: Variable
    dimension: int  # from 0
    upper: bool
    type: Type = Type.I64


@dataclass(frozen=True)
class Apply:
    op: Op
    args: tuple[Expr, ...]
    type: Type


Expr = Const | Ref | Bound | Apply


@dataclass(frozen=True)
class Assign:
    target: Ref
    value: Expr
    position: Position
    # With this, the value is a condition that only opens a shortcut. It may be taken as false; or as true, behind a
    # guard that gives this reason when it fails.
    objection: str = ""
    is_required: bool = False  # the condition is no shortcut: the nest is right only behind that guard


@dataclass(frozen=True)
class If:
    condition: Expr
    then: tuple[Stmt, ...]
    otherwise: tuple[Stmt, ...]
    position: Position


@dataclass(frozen=True)
class Loop:
    """A counted DO loop, with its sequential meaning.

    Bounds and step have the type of the index, but a loop over an array's elements may stop at a 64-bit extent.
    """

    index: Variable
    start: Expr
    stop: Expr
    step: Expr
    body: tuple[Stmt, ...]
    position: Position
    private: tuple[Variable, ...] = ()  # undefined whenever an iteration starts: by a clause, or as its locals
    unordered: bool = False  # array syntax or FORALL: right only if no iteration depends on another
    is_uncounted: bool = False  # DO WHILE, or a bare DO: only a jump ends it, and nothing uses its index or its limits


@dataclass(frozen=True)
class Block:
    """Statements that a `Leave` can jump out of: the form of CYCLE, EXIT, RETURN and a forward GO TO."""

    label: str  # unique in the nest
    body: tuple[Stmt, ...]


@dataclass(frozen=True)
class Leave:
    label: str


Stmt = Assign | If | Loop | Block | Leave


FEW_ELEMENTS = 256  # of a reduction: so few that each iteration can be offered to each of them


@dataclass(frozen=True)
class Reduction:
    variable: Variable
    op: Op  # ADD, MUL, MIN, MAX, AND, OR, XOR; or EQ, for .eqv.
    may_be_large: bool = False  # an array that is not known to have FEW_ELEMENTS or fewer


@dataclass(frozen=True)
class Alias:
    """A pointer that may have just the elements of another array."""

    pointer: Variable
    target: Variable
    flag: Variable  # whether it has
    is_shifted: bool  # their lower bounds may differ


@dataclass(frozen=True)
class Nest:
    """An outermost loop of a target region, or an array statement that stands in one."""

    body: tuple[Stmt, ...]  # the loop, after any statements that work out its bounds
    position: Position
    reductions: tuple[Reduction, ...] = ()  # may be combined in any order, into the variable's present value
    live_out: frozenset[Variable] = frozenset()  # scalars whose last value may be read after the nest
    # Updates that have no fixed order, as atomic ones and an intrinsic's own total do. They may also run as written.
    may_reduce: tuple[Reduction, ...] = ()
    aliases: tuple[Alias, ...] = ()
