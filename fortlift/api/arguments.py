"""From the objects that a caller passes to arrays that fit a routine's dummy arguments exactly, or an error."""

import numbers
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from fortlift.api.bounds import Unknowable
from fortlift.api.interfaces import Dummy, Interface
from fortlift.frontend.fortran.symbols import Symbol

# The kinds of NumPy's numbers that each Fortran type can hold.
_KINDS = {"logical": "b", "integer": "iu", "real": "iuf", "complex": "iufc"}


class BadCall(Exception):
    """The text completes "NAME: ..."."""


@dataclass(frozen=True, eq=False)
class Actual:
    dummy: Dummy
    array: NDArray[Any]  # of the dummy's dtype and rank
    is_callers: bool  # and not made for this call


def actuals(
    routine: Interface, args: Sequence[object], keywords: Mapping[str, object], variable: Callable[[Symbol], int]
) -> dict[str, Actual]:
    """One for each operand that is present, by its name."""
    given = _by_name(routine, args, keywords)
    found = {each.name: _converted(each, given[each.name]) for each in routine.dummies if each.name in given}
    facts = _Facts({each.name: each for each in routine.operands}, found, variable)
    for dummy in routine.operands:
        if dummy.name not in given and not dummy.may_be_absent and not dummy.can_be_made:
            raise BadCall(f"{dummy.name} is missing; the call is {routine}")
    for dummy in routine.operands:
        if dummy.name in given:
            facts.check(found[dummy.name])
        elif not (dummy.may_be_absent and dummy.is_passed):
            shape = [len(subscripts) for subscripts in facts.bounds(dummy.name)]
            found[dummy.name] = Actual(dummy, np.zeros(shape, dummy.dtype, order="F"), is_callers=False)
    return found


def _by_name(routine: Interface, args: Sequence[object], keywords: Mapping[str, object]) -> dict[str, object]:
    names = [dummy.name for dummy in routine.dummies if dummy.is_passed]
    if len(args) > len(names):
        raise BadCall(f"{len(args)} arguments are too many; the call is {routine}")
    given = dict(zip(names, args, strict=False))
    for keyword, value in keywords.items():
        name = keyword.lower() if keyword.lower() in names else keyword.lower().removesuffix("_")  # as in lambda_
        if name not in names or name in given:
            raise BadCall(f"{keyword} is {'given twice' if name in given else 'no argument'}; the call is {routine}")
        given[name] = value
    return {name: value for name, value in given.items() if value is not None}


def _converted(dummy: Dummy, value: object) -> Actual:
    """Python's own numbers have no kind, and are converted. An array is not, since that could hide a mix-up."""
    if isinstance(value, np.ma.MaskedArray):
        _refuse(dummy, "a masked array, whose mask would be lost")
    if isinstance(value, np.ndarray) and (value.ndim or dummy.intent != "in" or value.dtype.name == dummy.dtype):
        actual = Actual(dummy, np.asarray(value), is_callers=True)
    elif dummy.rank and dummy.is_written:
        raise BadCall(f"{dummy.name} is written, so it must be a NumPy array, not {type(value).__name__}")
    elif dummy.rank and hasattr(value, "__array__"):
        actual = Actual(dummy, view := np.asarray(value), is_callers=not view.flags.owndata)
    else:
        actual = Actual(dummy, _from_numbers(dummy, value), is_callers=False)
    array = actual.array
    if array.ndim != dummy.rank:
        wanted = f"has rank {dummy.rank}" if dummy.rank else "is a scalar"
        raise BadCall(f"{dummy} {wanted}, but was given {f'the shape {array.shape}' if array.ndim else 'a scalar'}")
    if array.dtype.name != dummy.dtype:
        _refuse(dummy, f"an array of {array.dtype.name}; it needs dtype={dummy.dtype}")
    return actual


def _from_numbers(dummy: Dummy, value: object) -> NDArray[Any]:
    try:
        given = np.asarray(value)
    except ValueError:
        _refuse(dummy, "rows of different lengths")
    is_huge = given.dtype == object and all(isinstance(each, numbers.Integral) for each in given.flat)
    if given.size and ("i" if is_huge else given.dtype.kind) not in _KINDS[dummy.base]:
        _refuse(dummy, f"{given.dtype.name} values" if given.ndim else f"the {type(value).__name__} {value!r:.40}")
    if given.size and dummy.base == "integer":
        limits = np.iinfo(dummy.dtype)
        if outside := [each for each in (int(given.min()), int(given.max())) if not limits.min <= each <= limits.max]:
            raise BadCall(f"{dummy.name} is {dummy.type}, which cannot hold {outside[0]}")
    try:
        with np.errstate(all="ignore", over="raise"):
            return given.astype(dummy.dtype)
    except ArithmeticError:
        raise BadCall(f"{dummy.name} is {dummy.type}, which cannot hold so large a number") from None


def _refuse(dummy: Dummy, what: str) -> NoReturn:
    raise BadCall(f"{dummy.name} is {dummy.type}, but was given {what}")


@dataclass(frozen=True)
class _Facts:
    dummies: Mapping[str, Dummy]
    actuals: Mapping[str, Actual]
    variable: Callable[[Symbol], int]

    def integer(self, symbol: Symbol) -> int:
        return int(self.actuals[symbol.name].array) if "dummy" in symbol.attributes else self.variable(symbol)

    def bounds(self, array: str) -> list[range]:
        return [self._subscripts(self.dummies[array], number) for number in range(self.dummies[array].rank)]

    def _subscripts(self, dummy: Dummy, number: int) -> range:
        dimension = dummy.dimensions[number]
        try:
            lower = dimension.lower(self)
            if dimension.upper:
                subscripts = range(lower, dimension.upper(self) + 1)
            else:
                subscripts = range(lower, lower + self.actuals[dummy.name].array.shape[number])
            len(subscripts)  # which may overflow
        except (ArithmeticError, LookupError, Unknowable):
            raise BadCall(f"the bounds of {dummy} cannot be worked out from these arguments") from None
        return subscripts

    def check(self, actual: Actual) -> None:
        """An array may be longer than declared only in its last dimension, where that moves no element."""
        dummy, shape = actual.dummy, actual.array.shape
        wanted = [
            len(self._subscripts(dummy, n)) if each.upper else shape[n] for n, each in enumerate(dummy.dimensions)
        ]
        if dummy.rank and all(wanted) and (tuple(wanted[:-1]) != shape[:-1] or wanted[-1] > shape[-1]):
            raise BadCall(f"{dummy} has the shape {tuple(wanted)} in this call, but was given the shape {shape}")
