"""The loop level: what one core does, as loops over memory that it can address.

Expressions have no effects and never trap. Statements run in order, and no two pointers reach the same element.
Until `chunk` has run, nothing is a vector.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from fortlift.hostcode.citations import Origins
from fortlift.ops import Number, Op, Type
from fortlift.tensor.arithmetic import Care


@dataclass(frozen=True, eq=False)
class Local:
    """A parameter, a loop's counter, or what a `Let` declares. The writer numbers those that share a name."""

    name: str
    type: Type = Type.I32
    vector: bool = False
    mutable: bool = False  # a `Put` may change it
    named: bool = False  # by the user, so it keeps a line of its own


@dataclass(frozen=True, eq=False)
class Pointer:
    """Like a local, for memory. Elements that are narrower than their type widen as they are loaded."""

    name: str
    type: Type
    element_bytes: int
    written: bool = False
    restrict: bool = True  # whether the C compiler may be told that it is the only way to its elements
    aligned: bool = False  # to a whole vector
    mutable: bool = False
    vector = False


@dataclass(frozen=True, eq=False)
class Constant:
    """Compared by identity, since 0.0 == -0.0."""

    value: Number
    type: Type
    vector = False


class Term(NamedTuple):
    factors: tuple[Expr, ...]
    coefficient: int


@dataclass(frozen=True)
class Sum:
    """A polynomial in plain C integers, for subscripts and extents."""

    constant: int = 0
    terms: tuple[Term, ...] = ()
    type = Type.I32
    vector = False

    @staticmethod
    def of(value: Expr | int) -> Sum:
        if isinstance(value, int):
            return Sum(value)
        return value if isinstance(value, Sum) else Sum(0, (Term((value,), 1),))

    @staticmethod
    def collected(terms: Iterable[Term]) -> Sum:
        sums: Counter[tuple[Expr, ...]] = Counter()
        for factors, coefficient in terms:
            sums[factors] += coefficient
        return Sum(sums.pop((), 0), tuple(Term(*term) for term in sums.items() if term[1]))

    @property
    def all_terms(self) -> tuple[Term, ...]:
        return *self.terms, Term((), self.constant)

    def __add__(self, other: Expr | int) -> Sum:
        return Sum.collected(self.all_terms + Sum.of(other).all_terms)

    def __sub__(self, other: Expr | int) -> Sum:
        return self + Sum.of(other) * -1

    def __mul__(self, other: Expr | int) -> Sum:
        return Sum.collected(Term(f + g, c * d) for f, c in self.all_terms for g, d in Sum.of(other).all_terms)


@dataclass(frozen=True)
class Address:
    """The place of an element, or of a first lane. Other lanes follow at a stride, or at their own offsets."""

    pointer: Pointer
    index: Sum = Sum()
    stride: Sum | None = None  # in elements; `chunk` works it out, unless it is given
    offsets: Expr | None = None  # in bytes

    @property
    def type(self) -> Type:
        return self.pointer.type

    @property
    def vector(self) -> bool:
        return bool(self.stride or self.offsets)

    def keeps_alignment(self, lanes: int) -> bool:
        """Whether it is aligned but for its constant. The term that moves with the lanes goes by whole vectors."""
        return self.pointer.aligned and sum(bool(term.coefficient % lanes) for term in self.index.terms) <= 1


@dataclass(frozen=True)
class Load:
    address: Address

    @property
    def type(self) -> Type:
        return self.address.type

    @property
    def vector(self) -> bool:
        return self.address.vector


@dataclass(frozen=True)
class Count:
    """The number of an iteration, as a value to compute with. In a vector, each lane has one more than the last."""

    first: Sum
    vector: bool = False
    type = Type.I32


@dataclass(frozen=True)
class Compute:
    """Lane by lane. A scalar operand counts for every lane."""

    op: Op
    type: Type
    args: tuple[Expr, ...]
    care: Care = Care.PLAIN  # that it needs, on a device whose quickest sums and products are not IEEE's

    @property
    def vector(self) -> bool:
        return any(arg.vector for arg in self.args)


@dataclass(frozen=True)
class MultiplyAdd:
    """`left * right + addend`, rounded once."""

    left: Expr
    right: Expr
    addend: Expr

    @property
    def type(self) -> Type:
        return self.addend.type

    @property
    def vector(self) -> bool:
        return self.left.vector or self.right.vector or self.addend.vector


@dataclass(frozen=True)
class Fold:
    """Combines a vector's lanes: in a loop over vectors those that are active, and elsewhere all."""

    op: Op
    value: Expr
    vector = False

    @property
    def type(self) -> Type:
        return self.value.type


@dataclass(frozen=True)
class Invoke:
    """Calls a back end's own function. Only in a `Perform` or a `Save` may that have effects."""

    function: str
    args: tuple[Expr, ...] = ()
    type: Type = Type.I32
    vector: bool = False


@dataclass(frozen=True)
class Member:
    """One of the results of a function that has several."""

    of: Expr
    name: str
    type: Type

    @property
    def vector(self) -> bool:
        return self.of.vector


Name = Local | Pointer
Expr = Name | Constant | Sum | Address | Load | Count | Compute | MultiplyAdd | Fold | Invoke | Member


@dataclass(frozen=True)
class Let:
    """Declares a name for the rest of the block. Without a value, it holds junk."""

    name: Name
    value: Expr | None
    origins: Origins = frozenset()
    note: str = ""


@dataclass(frozen=True)
class Reserve:
    """Declares a pointer to that many elements on the stack, which hold junk."""

    name: Pointer
    count: int


@dataclass(frozen=True)
class Put:
    """`name = value`, or with a combiner `name = name op value`."""

    name: Name
    value: Expr
    combiner: Op | None = None
    origins: Origins = frozenset()
    keeps_tail: bool = False  # lanes that are not active keep their values; otherwise they become junk


@dataclass(frozen=True)
class Save:
    """Like `Put`, for memory. It writes where the guard holds."""

    address: Address
    value: Expr
    combiner: Op | None = None
    origins: Origins = frozenset()
    guard: Expr | None = None
    length: Expr | None = None  # of the vector, if that is not the loop's


class LoopCycles(NamedTuple):
    """An estimate of a loop's cycles."""

    start: float
    vector: float
    has_call: bool


@dataclass(frozen=True)
class For:
    """Counts from 0. In a loop over vectors, `length` says how many of the `step` lanes are active."""

    counter: Local
    extent: Sum
    body: Statements
    most: int | None = None  # iterations for which there is room, however few are wanted
    step: int = 1
    length: Local | None = None
    unrolled: bool = False
    pace: LoopCycles | None = None

    @property
    def even_length(self) -> int | None:
        """The length of every vector, if they are all alike."""
        extent = self.extent.constant
        is_even = not self.extent.terms and (extent % self.step == 0 or extent < self.step)
        return min(extent, self.step) if is_even else None


@dataclass(frozen=True)
class When:
    """The condition is one plain C truth value."""

    condition: Expr
    body: Statements
    otherwise: Statements = ()


@dataclass(frozen=True)
class SkipUnless:
    """Goes on to the next iteration if the condition holds in no lane. The rest would then have no effect."""

    condition: Expr


@dataclass(frozen=True)
class Perform:
    """It may write whatever its arguments point to."""

    call: Invoke


Statement = Let | Reserve | Put | Save | For | When | SkipUnless | Perform
Statements = tuple[Statement, ...]


@dataclass(frozen=True)
class Procedure:
    """A parameter's name is C as it stands, so it may be a member of a structure, such as `tile.size[0]`."""

    name: str
    parameters: tuple[Name, ...]
    body: Statements
